"""The numerics of method="guided". `memory.py` composes them, and reads as a map of the method."""
