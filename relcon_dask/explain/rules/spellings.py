"""How a table spells the cells that rules ask about, so that SQL can read them as the run did."""

import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask.plan import read_rows
from relcon_dask.results import Run
from relcon_dask.tables import Table
from relcon_dask.tables.kinds import Conventions, Kind
from relcon_dask.tables.kinds.number import PLAIN
from relcon_dask.tables.kinds.spelling import Contents, Spelling
from relcon_dask.tables.table import spans
from relcon_dask.wording import listed

# By pandas' word for a column's cells. Any others are taken as text.
_CONTENTS: dict[str, Contents] = {
    "empty": "unknown",
    "integer": "integers",
    "floating": "numbers",
    "mixed-integer-float": "numbers",
    "decimal": "decimals",
    "boolean": "booleans",
    "date": "dates",
    "datetime": "dates",
    "datetime64": "dates",
}


def read_spellings(run: Run, table: Table | None, names: list[str]) -> dict[str, Spelling]:
    """One pass over these columns of the whole table, if there is one."""
    encoding = run.encoding
    source = run if table is None else table
    fills, found = encoding.fills or np.zeros(encoding.width), {}
    for name in names:
        heading, *keys = source.headings.get(name, [name])
        found[name] = Spelling(
            heading,
            tuple(keys),
            decimal=source.decimal,
            fill=fills[encoding.spans[name].start],
            has_zone="tz=" in source.types.get(name, ""),
        )
    if table is None or not encoding.named or not names:
        return found
    for start, stop in spans([table.n_rows], 4 * read_rows(len(names), False)):
        for name, column in table.original(np.arange(start, stop), names).items():
            _take_in(found[name], encoding.kind(name), column)
    return found


def _take_in(seen: Spelling, kind: Kind, column: pd.Series) -> None:
    """Add what a stretch of the column shows."""
    holds = _CONTENTS.get(pd.api.types.infer_dtype(column, skipna=True), "text")
    if column.dtype == np.float64:
        holds = "doubles"
    if seen.holds == "unknown":
        seen.holds = holds
    elif holds not in ("unknown", seen.holds):
        seen.holds = "numbers" if seen.is_numeric and holds != "text" else "text"
    seen.has_zone |= getattr(column.dtype, "tz", None) is not None
    if seen.holds != "text":
        return
    if column.isna().any():  # a database may load a blank as ''
        seen.values[""] = np.nan
    text = column.dropna().astype(str).drop_duplicates()
    if not (kind.is_amount and text.str.fullmatch(PLAIN.pattern).all()):
        values = kind.read(pa.array(text.tolist(), pa.string()), Conventions(seen.decimal))
        seen.values.update(zip(text, values.tolist(), strict=True))


def can_read(kind: Kind, column: Spelling) -> bool:
    """Whether every dialect can. They have no common way to put a quote in a JSON path."""
    has_plain_keys = all(key.isprintable() and not {*key} & {*'"\\'} for key in column.keys)
    return has_plain_keys and kind.can_state(column)


def heading_notes(spellings: dict[str, Spelling]) -> list[str]:
    """On the columns that a database may know by other names."""
    notes, columns = [], spellings.values()
    if spaced := [each.heading for each in columns if each.heading != each.heading.strip()]:
        notes.append(
            f"The SQL keeps the spaces around {listed(spaced)}, as the table has them."
            " If your database trimmed them, as DuckDB's CSV reader does, trim them in the SQL too."
        )
    if nested := [name for name, each in spellings.items() if each.keys]:
        notes.append(f"The SQL reads {listed(nested)} from nested columns, as the table has them.")
    return notes
