"""Asking questions, taking steps, and carrying answers from one table to the next."""
