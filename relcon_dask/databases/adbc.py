"""Any database that has a driver for Arrow's ADBC."""

import importlib
import importlib.util
import warnings
from contextlib import suppress
from typing import Any

import pyarrow as pa

from relcon_dask.databases.address import Address
from relcon_dask.databases.connection import Batches, Connection, FromObjects, no_rows
from relcon_dask.errors import InputError


class Adbc(Connection):
    """It assumes no more than the standard: MySQL and Snowflake commit when a table is dropped."""

    can_undo_drop = False
    sort_suffix = ""

    def __init__(self, address: Address, writing: bool) -> None:
        super().__init__(address)
        with warnings.catch_warnings():
            # That is how the manager says that a driver has no transactions.
            warnings.filterwarnings("error" if writing else "ignore", "Cannot disable autocommit")
            self._connection = self._connect()
        if not writing:
            self._forbid_writing()

    def _forbid_writing(self) -> None:
        """By ADBC's option, and by standard SQL. With neither, closing still rolls back."""
        from adbc_driver_manager import Error

        with suppress(Error):
            self._connection.adbc_connection.set_options(**{"adbc.connection.readonly": "true"})
        try:
            self.execute("SET TRANSACTION READ ONLY")
        except Error:
            with suppress(Error):  # a driver with no transactions has none to roll back
                self.start_again()

    def _connect(self) -> Any:
        scheme = self.address.scheme
        package = f"adbc_driver_{scheme}"
        if importlib.util.find_spec(package):
            return importlib.import_module(f"{package}.dbapi").connect(self.address.uri)

        from adbc_driver_manager import AdbcStatusCode, Error, dbapi

        try:
            return dbapi.connect(driver=scheme, db_kwargs={"uri": self.address.uri})
        except Error as error:
            if error.status_code != AdbcStatusCode.NOT_FOUND or "Driver Manager" not in str(error):
                raise
        raise InputError(
            f"There is no ADBC driver for {scheme}://. Install the Python package {package}, or a"
            f' driver that the ADBC driver manager knows as "{scheme}".'
        )

    def execute(self, sql: str) -> None:
        with self._connection.cursor() as cursor:
            cursor.execute(sql)

    def fetch(self, sql: str) -> pa.Table:
        with self._connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetch_arrow_table()

    def schema(self, relation: str) -> pa.Schema:
        return self.fetch(no_rows(relation)).schema

    def batches(self, sql: str, n_rows: int, mixed: FromObjects) -> Batches:
        with self._connection.cursor() as cursor:
            cursor.execute(sql)
            yield from cursor.fetch_record_batch()

    def insert(self, table: list[str], rows: pa.Table, create: bool) -> None:
        catalog, schema, name = [None, None, *table][-3:]
        mode = "create" if create else "append"
        with self._connection.cursor() as cursor:
            cursor.adbc_ingest(name, rows, mode, catalog_name=catalog, db_schema_name=schema)
