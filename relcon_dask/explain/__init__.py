"""What a finished run says: its profiles, audit, changes, rules and report."""
