"""A run's clusters as a few rules, in words and in SQL."""

from relcon_dask.explain.rules.rules import Rules, find_rules

__all__ = ["Rules", "find_rules"]
