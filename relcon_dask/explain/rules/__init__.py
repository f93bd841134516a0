"""A run's segments as a few rules, in words and in SQL."""

from relcon_dask.explain.rules.dialects import (
    DEFAULT_TITLE,
    DIALECTS,
    checked_dialect,
    checked_table,
)
from relcon_dask.explain.rules.finding import find_rules
from relcon_dask.explain.rules.rules import Rules

__all__ = ["DEFAULT_TITLE", "DIALECTS", "Rules", "checked_dialect", "checked_table", "find_rules"]
