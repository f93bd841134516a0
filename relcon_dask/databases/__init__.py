"""Tables in databases. A driver is imported only when it is needed.

address                    one string for a database, and a table or a query in it
connection                 what reading and writing ask of a database
adbc, postgresql           how a server does that
duckdb_file, sqlite_file   how a file does
connecting                 from an address to a connection
own_sources                those that a store may send this user to
writing                    a table, in one transaction
"""

from relcon_dask.databases.address import Address, files_of, refuse_bare_database, relative_to
from relcon_dask.databases.connecting import check_source, connected
from relcon_dask.databases.connection import Connection
from relcon_dask.databases.own_sources import check_stored_source
from relcon_dask.databases.writing import check_destination, write_table

__all__ = [
    "Address",
    "Connection",
    "check_destination",
    "check_source",
    "check_stored_source",
    "connected",
    "files_of",
    "refuse_bare_database",
    "relative_to",
    "write_table",
]
