"""Rules as SQL. sqlglot is slow to import, so this package is imported only when it is needed."""

from relcon_dask.explain.rules.sql.queries import case_sql, view_sql

__all__ = ["case_sql", "view_sql"]
