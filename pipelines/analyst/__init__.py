"""The tutorial's simulated customers."""
