"""Working on a finished run: labelling new rows, cutting it, checking it, finding its table."""
