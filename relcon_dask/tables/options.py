"""What the user asked of a reader, and how their names for columns are looked up."""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from relcon_dask.errors import InputError, MissingColumnError
from relcon_dask.tables.encoding import Encoding, loose
from relcon_dask.tables.kinds import KINDS, Kind
from relcon_dask.wording import did_you_mean, listed, quoted

Names = str | int | Sequence[str | int]


@dataclass(frozen=True)
class Options:
    """The settings of `open_table`. `RelCon` documents those in `TABLE_PARAMETERS`."""

    id_column: str | int | None = None
    columns: Names | None = None
    drop_columns: Names | None = None
    outcomes: Names | None = None
    column_kinds: Mapping[str | int, str] | None = None
    missing: str = "auto"
    separator: str | None = None
    decimal: str | None = None
    text_encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    day_first: bool | None = None
    first_year: int | None = None
    embedder: Any = None
    encoding: Encoding | None = None  # a fitted table's, which this one must follow
    earlier_kinds: Mapping[str, Kind] = field(default_factory=dict)  # by `loose` names
    earlier_outcomes: Sequence[str] = ()  # see `picking.find_outcomes`
    store: Any = None  # for a large file's cells, and for embeddings
    earlier_store: Any = None  # whose embeddings may be used

    def __post_init__(self) -> None:
        is_named = isinstance(self.embedder, str | os.PathLike) and self.embedder != ""
        if not (is_named or self.embedder is None or callable(self.embedder)):
            raise InputError(
                'embedder must be the name of a model, a folder, "words", or a function such as a'
                f" model's encode, not {quoted(self.embedder)}."
            )
        if self.missing not in ("auto", "error", "impute"):
            raise InputError(f'missing must be "auto", "error" or "impute", not {self.missing!r}.')
        if not isinstance(self.column_kinds, Mapping | None):
            raise InputError('column_kinds must be a dict such as {"plan": "category"}.')
        for name, kind in (self.column_kinds or {}).items():
            if not isinstance(kind, str) or kind not in KINDS:
                raise InputError(
                    f"The kind of column {quoted(name)} must be one of {listed(list(KINDS), 99)},"
                    f" not {quoted(kind)}."
                )
        if self.decimal not in (None, ".", ","):
            raise InputError(f'decimal must be "." or ",", not {self.decimal!r}.')
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        for name in "header", "day_first":
            if getattr(self, name) not in (None, True, False):
                raise InputError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        if self.first_year is not None and self.first_year not in range(1000, 9900):
            raise InputError(f"first_year must be a year such as 1930, not {self.first_year!r}.")
        try:
            "".encode(self.text_encoding or "utf-8")
        except (LookupError, TypeError):
            raise InputError(f"There is no text_encoding {quoted(self.text_encoding)}.") from None
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(
                f"separator must be one character such as ';', not {self.separator!r}."
            )

    @property
    def dialect(self) -> list[Any]:
        """Those that say how a file is parsed."""
        return [self.separator, self.text_encoding, self.header, self.sheet]

    def as_json(self) -> str:
        """Those that the slots are stored under. No embedder changes them."""
        own = {name: getattr(self, name) for name in TABLE_PARAMETERS if name != "embedder"}
        own["earlier_outcomes"] = self.earlier_outcomes
        own["encoding"] = self.encoding and self.encoding.to_json()
        return json.dumps(own, default=lambda each: [*map(str, np.ravel(each))])


_FROM_THE_RUN = "encoding", "earlier_kinds", "earlier_outcomes", "store", "earlier_store"
# The parameters of `RelCon` that say how a table is read.
TABLE_PARAMETERS = tuple(each.name for each in fields(Options) if each.name not in _FROM_THE_RUN)


def made_up_names(width: int) -> list[str]:
    """Names for columns that have none, as scikit-learn gives them."""
    return [f"x{i}" for i in range(width)]


def distinct_names(names: list[str], table: str) -> list[str]:
    """The names, if no two are the same."""
    if repeated := [name for name, n in Counter(names).items() if n > 1]:
        raise InputError(f"{table} has more than one column named {listed(repeated)}. Rename them.")
    return names


def names_in(given: Any) -> list[str]:
    """Of a setting that takes one column or several."""
    return [str(name) for name in (given if is_list_like(given) else [given])]


def find_columns(wanted: Any, names: Sequence[str], named: bool, table: str) -> list[str]:
    """The table's own spelling of each wanted column. Unnamed columns also go by position."""
    known, found = set(names), []
    for name in names_in(wanted):
        alike = [name] if name in known else spellings_of(name, names)
        if not alike and not named and f"x{name}" in known:
            alike = [f"x{name}"]
        if len(alike) != 1:
            hint = did_you_mean(name, names) or f" Its columns are {listed(names)}."
            raise MissingColumnError(f"{table} has no column {quoted(name)}.{hint}", name)
        found += alike
    return found


def find_shown(wanted: Any, encoding: Encoding, table: str) -> list[str]:
    """`find_columns`, each once, of those that someone who answers may see."""
    found = find_columns(wanted, encoding.source_columns, encoding.named, table)
    if hidden := [name for name in found if name in encoding.outcomes]:
        raise InputError(
            f"The column {quoted(hidden[0])} is an outcome, and so is hidden while you answer."
        )
    return list(dict.fromkeys(found))


def spellings_of(name: str, names: Sequence[str]) -> list[str]:
    """Those of `names` that differ from `name` only in case, spacing and underscores."""
    return [other for other in names if loose(other) == loose(name)]
