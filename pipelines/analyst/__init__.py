"""The analyst's loop: its benchmarks, and the tutorial's simulated customers."""
