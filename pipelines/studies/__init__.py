"""Sweeps over settings, data sets and answers, each described by a TOML study file."""
