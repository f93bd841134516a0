"""How a table spells the cells that rules ask about, so that SQL can read them as the run did."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from relcon_dask.guided.metric import dense_columns
from relcon_dask.plan import read_rows
from relcon_dask.tables import Encoding, Table

PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


class Spelling(NamedTuple):
    """One of the user's columns. With no table to look at, it is taken to have the usual type."""

    is_text: bool = False
    # What each distinct text stands for: NaN if it is missing, and for a category its level's
    # number. Stretches of a numeric column with nothing but plain numbers are left out.
    values: dict[str, float] | None = None
    is_single: bool = False  # of float32, which some databases compare as such
    has_zone: bool = False


def read_spellings(table: Table, names: list[str]) -> dict[str, Spelling]:
    """One pass over these columns of the whole table."""
    encoding, found = table.encoding, {name: Spelling(values={}) for name in names}
    for block in table.blocks(read_rows(table.n_columns, False), fill=False) if names else ():
        cells, encoded = table.original(np.arange(block.start, block.stop), names), None
        for name, column in cells.items():
            kind, typed = encoding.kind(name), column.dtype.kind in "biufmM"
            seen = found[name] = found[name]._replace(
                is_text=found[name].is_text or not (typed or _holds_no_text(column)),
                is_single=column.dtype == np.float32,
                has_zone=str(getattr(column.dtype, "tz", None)) not in ("None", "UTC"),
            )
            assert seen.values is not None
            if seen.is_text and column.isna().any():  # a database may load a blank as ''
                seen.values[""] = np.nan
            if kind == "category" or seen.is_text:
                text = column.reset_index(drop=True).dropna().astype(str).drop_duplicates()
                if kind != "number" or not text.str.fullmatch(PLAIN_NUMBER.pattern).all():
                    encoded = block.data.compute() if encoded is None else encoded
                    values = _values(encoding, name, encoded[text.index.to_numpy()])
                    seen.values.update(zip(text, values.tolist(), strict=True))
    return found


def _holds_no_text(column: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(column, skipna=True)
    return kind in ("integer", "floating", "decimal", "boolean", "date", "datetime", "empty")


def _values(encoding: Encoding, name: str, encoded: np.ndarray) -> np.ndarray:
    own = dense_columns(encoded, np.flatnonzero(encoding.origins == encoding.columns.index(name)))
    if encoding.kind(name) != "category":
        return own[:, 0]
    return np.where((own == 1).any(axis=1), (own == 1).argmax(axis=1), np.nan)
