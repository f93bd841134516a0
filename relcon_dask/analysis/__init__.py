"""What is done with a finished run: audit it, ask about it, and label new rows by it."""
