"""A process that gets kill -9 once a table's old rows are gone and the new ones are in."""

import os
import signal

import numpy as np
import pyarrow as pa

from relcon_dask.databases import Address, write_table
from relcon_dask.databases.adbc import Adbc
from relcon_dask.databases.duckdb_file import DuckDB
from relcon_dask.databases.sqlite_file import SQLite

ROWS = 300_000  # more than SQLite keeps in memory, so that its file changes before the commit


def write(url):
    for kind in Adbc, DuckDB, SQLite:
        kind.commit = lambda _: os.kill(os.getpid(), signal.SIGKILL)
    rows = pa.table({"id": np.arange(ROWS), "cluster": np.zeros(ROWS, int)})
    write_table(Address.of(url), rows, replace=True, sources=[])
