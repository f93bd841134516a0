"""From an address to a connection, and from a driver's errors to ours."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from relcon_dask.databases.adbc import Adbc
from relcon_dask.databases.address import FILE_SCHEMES, Address
from relcon_dask.databases.connection import Connection
from relcon_dask.databases.duckdb_file import DuckDB
from relcon_dask.databases.own_sources import remember
from relcon_dask.databases.postgresql import PostgreSQL
from relcon_dask.databases.sqlite_file import SQLite
from relcon_dask.errors import InputError, RelConError
from relcon_dask.locations import Location
from relcon_dask.wording import install_hint

_CONNECTIONS: dict[str, Callable[[Address, bool], Connection]] = {
    "postgresql": PostgreSQL,
    "duckdb": DuckDB,
    "sqlite": SQLite,
}
# What drivers put around the server's own words, such as the SQL that we wrapped a query in.
_WRAPPING = re.compile(
    r"^[A-Z_]+: |\[libpq\] |Failed to \w+( query)?: |ERROR: +|^LINE \d+:.*|^ *\^+$"
    r"|Query was:[\s\S]*|\.? SQLSTATE: \w+",
    re.MULTILINE,
)


@contextmanager
def connected(address: Address, writing: bool = False) -> Iterator[Connection]:
    """Whatever goes wrong meanwhile becomes an error that names the address, but no secret."""
    action = "write" if writing else "read"
    try:
        if address.scheme in FILE_SCHEMES:
            _prepare_file(address, writing)
        with closing(_CONNECTIONS.get(address.scheme, Adbc)(address, writing)) as connection:
            if not writing:
                remember(address)
            yield connection
        return
    except (RelConError, MemoryError):
        raise
    except ImportError as error:
        cause = f"{error}. {install_hint('databases')}"
    except Exception as error:  # each driver has its own, with no common base
        cause = _cause(address, error)
    # Raised out here, so that the driver's own error is not kept as its context.
    raise InputError(f"Cannot {action} {address.name}: {cause}")


def check_source(address: Address) -> None:
    """See that it could be read, without reading it."""
    with connected(address) as connection:
        connection.schema(connection.relation(address))


def _prepare_file(address: Address, writing: bool) -> None:
    """It is not opened here: closing it would give up any lock that this process has on it."""
    if writing:
        os.makedirs(os.path.dirname(address.path), exist_ok=True)
    else:
        Location.of(address.path).check_exists()


def _cause(address: Address, error: Exception) -> str:
    text = _WRAPPING.sub("", address.without_secrets(str(error)))
    cause = " ".join(text.split()).rstrip(".!") or type(error).__name__
    if not cause.endswith("?"):
        cause += "."
    if address.scheme == "postgresql" and "no password supplied" in cause:
        cause += " Set PGPASSWORD, or put the password in ~/.pgpass. A store never keeps it."
    return cause
