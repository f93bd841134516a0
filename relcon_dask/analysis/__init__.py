"""The place of a class that pickles of release 0.2.0 name."""
