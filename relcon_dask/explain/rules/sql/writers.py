"""What sqlglot leaves to us: where databases give the same SQL different meanings."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sqlglot import exp

from relcon_dask.explain.rules.dialects import checked_table, unquoted
from relcon_dask.tables.kinds.spelling import Spelling

Node = Any  # an expression of sqlglot's, whose base class differs between its releases


def call(function: str, *arguments: Node) -> Node:
    """One of a database's own functions, which sqlglot is not to translate."""
    return exp.Anonymous(this=function, expressions=list(arguments))


def number(value: float, as_double: bool = False) -> Node:
    text = repr(float(value) + 0.0)
    if not as_double:
        text = text.removesuffix(".0")
    if len(text) > 12 and "e" not in text:
        text += "e0"  # as a long decimal, it might be rounded to another double
    return exp.Literal(this=text, is_string=False)


def _json_path(keys: tuple[str, ...]) -> str:
    plain = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
    return "$" + "".join(f".{key}" if plain.fullmatch(key) else f'."{key}"' for key in keys)


def _backslashed(name: str) -> Node:
    """A name in backticks, with the escapes of a string, which older sqlglots leave out."""
    escapes = {"\\": "\\\\", "`": "\\`", "\n": "\\n", "\r": "\\r"}
    return exp.var("`" + "".join(escapes.get(letter, letter) for letter in name) + "`")


@dataclass(frozen=True)
class Writer:
    """Builds expressions as standard SQL means them. A subclass has one database's exceptions."""

    alias: str | None = None  # of the table, if columns are to be qualified

    generator: ClassVar[str]  # sqlglot's name for the dialect
    has_nan: ClassVar[bool] = True  # whether a number, as it is read, may be NaN or infinite
    has_typed_columns: ClassVar[bool] = True  # whether a column of numbers can hold nothing else
    casts_any_text: ClassVar[bool] = False  # whether text that is no number is cast to 0
    quotes_may_be_text: ClassVar[bool] = False  # whether a missing column's name is taken for text
    has_empty_text: ClassVar[bool] = True  # whether '' differs from NULL
    writes_booleans: ClassVar[bool] = True  # whether a boolean can be cast to text
    mixes_numbers: ClassVar[bool] = True  # whether a CASE may give an integer or a float
    folds_to_upper: ClassVar[bool] = False  # whether a name without quotes stands for its capitals

    def sql(self, node: Node) -> str:
        return node.sql(self.generator)

    def name(self, name: str) -> Node:
        return exp.to_identifier(name, quoted=True)

    def parts(self, given: list[str]) -> list[str]:
        """Of a table's name."""
        return given

    def string(self, text: str) -> Node:
        return exp.Literal.string(text)

    def cell(self, column: Spelling) -> Node:
        table = exp.to_identifier(self.alias) if self.alias else None
        whole = exp.Column(this=self.name(column.heading), table=table)
        return self.nested(whole, column.keys) if column.keys else whole

    def nested(self, record: Node, keys: tuple[str, ...]) -> Node:
        """A field of a struct."""
        return exp.Dot.build([record, *map(self.name, keys)])

    def text(self, value: Node) -> Node:
        return exp.cast(value, "text")

    def exact(self, value: Node) -> Node:
        """Text that equals only the same letters, whatever its column's collation."""
        return value

    def double(self, value: Node) -> Node:
        return exp.cast(value, "double")

    def has_digit(self, cell: Node) -> Node:
        """True of any number or date, and not of a word for a blank, NaN or an infinity."""
        return exp.RegexpLike(this=self.text(cell), expression=self.string(".*[0-9].*"))

    def is_finite(self, value: Node) -> Node:
        """Not true of NULL, nor of NaN, whether that is the greatest number or is unordered."""
        return exp.Abs(this=value) < exp.Literal(this="1e308", is_string=False)

    def compare_day(self, cell: Node, sign: Any, day: str) -> Node:
        """For a date, a moment with no zone, or either as ISO text. `sign` is `exp.GTE` or `LT`."""
        return sign(this=cell, expression=exp.Literal.string(day))

    def compare_moment(self, cell: Node, sign: Any, day: str) -> Node:
        """With the start of that day in UTC, whatever the zones of the cell and the session."""
        start = exp.Literal.string(f"{day} 00:00:00+00:00")
        return sign(this=cell, expression=exp.cast(start, "timestamptz"))


class DuckDB(Writer):
    generator = "duckdb"

    def nested(self, record: Node, keys: tuple[str, ...]) -> Node:
        """The arrow reads structs too."""
        path = self.string(_json_path(keys))
        return exp.paren(exp.JSONExtractScalar(this=record, expression=path))

    def is_finite(self, value: Node) -> Node:
        """It would settle a comparison by a Parquet file's range of values, which omits NaN."""
        return call("ISFINITE", value)


class SQLite(Writer):
    generator = "sqlite"
    has_nan, has_typed_columns, casts_any_text = False, False, True

    def has_digit(self, cell: Node) -> Node:
        return _glob_for_digit(self.text(cell))

    def nested(self, record: Node, keys: tuple[str, ...]) -> Node:
        return call("JSON_EXTRACT", record, self.string(_json_path(keys)))

    def name(self, name: str) -> Node:
        """In double quotes, the name of a missing column would be taken for text."""
        return exp.var("`" + name.replace("`", "``") + "`")

    def compare_moment(self, cell: Node, sign: Any, day: str) -> Node:
        return sign(this=_sqlite_day(cell), expression=self.string(day))


def _glob_for_digit(text: Node) -> Node:
    return exp.Glob(this=text, expression=exp.Literal.string("*[0-9]*"))


def _sqlite_day(text: Node) -> Node:
    """In UTC. A second's fraction is taken out, since DATE may round it up into the next day."""
    seconds = call("SUBSTR", text, number(1), number(19))
    zone = call("LTRIM", call("SUBSTR", text, number(20)), exp.Literal.string(".0123456789"))
    return call("DATE", exp.DPipe(this=seconds, expression=zone))


class DuckDBAndSQLite(DuckDB):
    has_nan, has_typed_columns, casts_any_text = False, False, True
    quotes_may_be_text = True

    def has_digit(self, cell: Node) -> Node:
        return _glob_for_digit(self.text(cell))

    def compare_moment(self, cell: Node, sign: Any, day: str) -> Node:
        """Only SQLite calls a type 'text'."""
        in_sqlite = sign(this=_sqlite_day(self.text(cell)), expression=self.string(day))
        in_duckdb = sign(this=cell, expression=self.string(f"{day} 00:00:00+00:00"))
        is_sqlite = call("TYPEOF", cell).eq(self.string("text"))
        return exp.case().when(is_sqlite, in_sqlite).else_(in_duckdb)


class PostgreSQL(Writer):
    generator = "postgres"

    def nested(self, record: Node, keys: tuple[str, ...]) -> Node:
        return call("JSON_EXTRACT_PATH_TEXT", exp.cast(record, "json"), *map(self.string, keys))


class MySQL(Writer):
    generator, has_nan, casts_any_text = "mysql", False, True

    def has_digit(self, cell: Node) -> Node:
        """MariaDB has no REGEXP_LIKE."""
        return call("REGEXP_INSTR", self.text(cell), self.string("[0-9]")) > number(0)

    def string(self, text: str) -> Node:
        """In hexadecimal if it needs a backslash, whose meaning depends on the session's mode."""
        if "\\" not in text and text.isprintable():
            return exp.Literal.string(text)
        return exp.Introducer(this="_utf8mb4", expression=exp.HexString(this=text.encode().hex()))

    def nested(self, record: Node, keys: tuple[str, ...]) -> Node:
        return call("JSON_VALUE", record, self.string(_json_path(keys)))

    def text(self, value: Node) -> Node:
        return call("CONVERT", value, exp.var("CHAR CHARACTER SET utf8mb4"))

    def exact(self, value: Node) -> Node:
        return exp.cast(self.text(value), "binary")

    def compare_moment(self, cell: Node, sign: Any, day: str) -> Node:
        start = exp.Literal.number(np.datetime64(day, "s").astype(np.int64))
        return sign(this=call("UNIX_TIMESTAMP", cell), expression=start)


class BigQuery(Writer):
    generator = "bigquery"

    def name(self, name: str) -> Node:
        return _backslashed(name)

    def parts(self, given: list[str]) -> list[str]:
        """One pair of quotes may go around them all, as in `project.dataset.table`."""
        if len(given) > 1:
            return given
        return checked_table(unquoted(given[0]))


class Snowflake(Writer):
    generator, folds_to_upper = "snowflake", True

    def nested(self, record: Node, keys: tuple[str, ...]) -> Node:
        for key in keys:
            record = call("GET", record, self.string(key))
        return self.text(record)


class Redshift(Writer):
    generator, writes_booleans = "redshift", False

    def nested(self, record: Node, keys: tuple[str, ...]) -> Node:
        found = call("JSON_EXTRACT_PATH_TEXT", record, *map(self.string, keys))
        return exp.Nullif(this=found, expression=self.string(""))


class Spark(Writer):
    generator = "spark"

    def string(self, text: str) -> Node:
        """Spark fills in ${variables} even inside quotes."""
        pieces = [*map(exp.Literal.string, re.split(r"(?<=\$)(?=\{)", text))]
        return call("CONCAT", *pieces) if len(pieces) > 1 else pieces[0]


class SQLServer(Writer):
    generator, has_nan = "tsql", False

    def string(self, text: str) -> Node:
        return exp.National(this=text)

    def nested(self, record: Node, keys: tuple[str, ...]) -> Node:
        return call("JSON_VALUE", record, self.string(_json_path(keys)))

    def text(self, value: Node) -> Node:
        return exp.cast(value, "nvarchar(4000)")

    def has_digit(self, cell: Node) -> Node:
        return exp.Like(this=self.text(cell), expression=self.string("%[0-9]%"))

    def exact(self, value: Node) -> Node:
        return exp.Collate(this=self.text(value), expression=exp.var("Latin1_General_100_BIN2"))

    def compare_day(self, cell: Node, sign: Any, day: str) -> Node:
        """As ISO text, since a DATETIME reads 2024-01-02 by the session's language."""
        written = call("CONVERT", exp.var("NVARCHAR(10)"), cell, number(23))
        return super().compare_day(written, sign, day)


class Trino(Writer):
    generator = "trino"

    def compare_day(self, cell: Node, sign: Any, day: str) -> Node:
        """It doesn't compare a date with text."""
        return super().compare_day(self.text(cell), sign, day)


class Oracle(Writer):
    generator, has_empty_text, folds_to_upper = "oracle", False, True

    def nested(self, record: Node, keys: tuple[str, ...]) -> Node:
        return call("JSON_VALUE", record, self.string(_json_path(keys)))

    def text(self, value: Node) -> Node:
        return call("TO_CHAR", value)

    def double(self, value: Node) -> Node:
        return call("TO_BINARY_DOUBLE", value)

    def is_finite(self, value: Node) -> Node:
        return exp.Abs(this=value) < exp.var("BINARY_DOUBLE_INFINITY")

    def compare_day(self, cell: Node, sign: Any, day: str) -> Node:
        start = call("TO_DATE", self.string(day), self.string("YYYY-MM-DD"))
        return sign(this=cell, expression=start)

    def compare_moment(self, cell: Node, sign: Any, day: str) -> Node:
        written = self.string(f"{day} +00:00"), self.string("YYYY-MM-DD TZH:TZM")
        return sign(this=cell, expression=call("TO_TIMESTAMP_TZ", *written))


class ClickHouse(Writer):
    generator, mixes_numbers = "clickhouse", False

    def name(self, name: str) -> Node:
        return _backslashed(name)

    def compare_moment(self, cell: Node, sign: Any, day: str) -> Node:
        start = call("toDateTime64", self.string(day), number(0), self.string("UTC"))
        return sign(this=cell, expression=start)


WRITERS: dict[str | None, type[Writer]] = {
    None: DuckDBAndSQLite,
    "duckdb": DuckDB,
    "sqlite": SQLite,
    "postgres": PostgreSQL,
    "mysql": MySQL,
    "bigquery": BigQuery,
    "snowflake": Snowflake,
    "redshift": Redshift,
    "databricks": Spark,
    "tsql": SQLServer,
    "trino": Trino,
    "oracle": Oracle,
    "clickhouse": ClickHouse,
}
