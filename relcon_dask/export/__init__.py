"""What leaves a run for other programs: the model file, and the distances."""
