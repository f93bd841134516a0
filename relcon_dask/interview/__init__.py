"""Choosing questions, and keeping the answers."""
