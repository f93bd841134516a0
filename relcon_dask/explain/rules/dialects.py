"""The dialects of SQL that rules are written in, and the names of tables."""

import re

from relcon_dask.errors import InputError
from relcon_dask.wording import did_you_mean, quoted

DIALECTS = {
    "duckdb": "DuckDB",
    "sqlite": "SQLite",
    "postgres": "PostgreSQL",
    "mysql": "MySQL and MariaDB",
    "bigquery": "BigQuery",
    "snowflake": "Snowflake",
    "redshift": "Redshift",
    "databricks": "Databricks and Spark",
    "tsql": "SQL Server",
    "trino": "Trino",
    "oracle": "Oracle",
    "clickhouse": "ClickHouse",
}
DEFAULT_TITLE = "DuckDB and SQLite"
_ALIASES = {
    "postgresql": "postgres",
    "mariadb": "mysql",
    "spark": "databricks",
    "mssql": "tsql",
    "sqlserver": "tsql",
}
_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|\[(?:[^\]]|\]\])+\]|[^."`\[][^.]*'


def checked_dialect(name: str | None) -> str | None:
    """Its key in `DIALECTS`. None stays None, which is the SQL that DuckDB and SQLite share."""
    if name is None:
        return None
    key = str(name).strip().lower()
    key = _ALIASES.get(key, key)
    if key not in DIALECTS:
        hint = did_you_mean(key, [*DIALECTS, *_ALIASES])
        raise InputError(f"dialect must be one of {', '.join(DIALECTS)}, not {quoted(name)}.{hint}")
    return key


def checked_table(name: str, what: str = "table") -> list[str]:
    """The parts of a name such as sales.customers, each with the quotes that it was given."""
    pattern = rf"(?:{_PART})(?:\.(?:{_PART})){{0,2}}"
    if not (isinstance(name, str) and name.isprintable() and re.fullmatch(pattern, name.strip())):
        raise InputError(
            f"{what} must be a name such as customers or sales.customers, not {quoted(name)}."
            " Put double quotes around a part that has a dot in it."
        )
    return re.findall(_PART, name.strip())


def unquoted(part: str) -> str:
    """One of the parts of `checked_table`, as the database knows it."""
    if part[0] not in '"`[':
        return part
    return part[1:-1].replace(2 * part[-1], part[-1])
