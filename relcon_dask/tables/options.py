"""What the user asked of a reader, and which of a table's columns that picks."""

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
from relcon_dask.wording import count, did_you_mean, listed, quoted

Names = str | int | Sequence[str | int]


@dataclass(frozen=True)
class Options:
    """The settings of `open_table`. `RelCon` documents all but the last five."""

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
    earlier_outcomes: Sequence[str] = ()  # see `find_outcomes`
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


# The parameters of `RelCon` that say how a table is read.
TABLE_PARAMETERS = tuple(each.name for each in fields(Options)[:-5])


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
        alike = [name] if name in known else _spellings(name, names)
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


def find_id_column(options: Options, names: Sequence[str], named: bool, table: str) -> str | None:
    """The one that was asked for, or else the fitted table's, if this table has it."""
    if options.id_column is not None:
        return find_columns(options.id_column, names, named, table)[0]
    stored = options.encoding
    if stored is None or stored.id_column is None:
        return None
    if stored.id_column in names:
        return stored.id_column if named or len(names) == len(stored.source_columns) else None
    found = set(_spellings(stored.id_column, names)) - set(stored.source_columns)
    return found.pop() if len(found) == 1 else None


def find_outcomes(options: Options, names: Sequence[str], named: bool, table: str) -> list[str]:
    """Those that are asked for join an earlier run's, which only [] or `columns` ends.

    An earlier one stays though this table lacks it, since the next may have it.
    """
    earlier = options.earlier_outcomes if options.encoding is None else options.encoding.outcomes
    if options.encoding is not None:
        wanted = list(earlier)
    elif options.outcomes is not None and not names_in(options.outcomes):
        wanted = []
    else:
        picked = [] if options.columns is None else names_in(options.columns)
        wanted = [name for name in earlier if not _spellings(name, picked)]
        wanted += [] if options.outcomes is None else names_in(options.outcomes)
    found = []
    for name in wanted:
        try:
            found += find_columns(name, names, named, table)
        except MissingColumnError:
            if not _spellings(name, earlier):
                raise
            found.append(name)
    return list(dict.fromkeys(found))


def _spellings(name: str, names: Sequence[str]) -> list[str]:
    """Those of `names` that differ from `name` only in case, spacing and underscores."""
    return [other for other in names if loose(other) == loose(name)]


def pick_columns(
    options: Options,
    names: Sequence[str],
    named: bool,
    table: str,
    id_column: str | None = None,
    outcomes: Sequence[str] = (),
) -> tuple[list[str], list[str]]:
    """The columns to encode, in order, and notes on the rest."""
    stored = options.encoding
    if stored is not None:
        return _match_columns(stored, names, named, table, id_column)
    picked = names
    if options.columns is not None:
        picked = list(dict.fromkeys(find_columns(options.columns, names, named, table)))
    drop = [] if options.drop_columns is None else options.drop_columns
    dropped = {id_column, *outcomes, *find_columns(drop, names, named, table)}
    picked = [name for name in picked if name not in dropped]
    if not picked:
        raise InputError(f"{table} has no column left to cluster on.")
    notes = []
    if rest := _others(names, [*picked, *outcomes], id_column):
        notes.append(f"Left out {count(len(rest), 'column')}, as asked: {listed(rest)}.")
    if present := [name for name in outcomes if name in names]:
        notes.append(f"Outcomes, which are neither clustered nor shown: {listed(present)}.")
    if lacking := [name for name in outcomes if name not in names]:
        notes.append(f"Outcomes of the earlier run that this table lacks: {listed(lacking)}.")
    return picked, notes


def _match_columns(
    stored: Encoding, names: Sequence[str], named: bool, table: str, id_column: str | None
) -> tuple[list[str], list[str]]:
    if named and stored.named:
        try:
            picked = find_columns(stored.columns, names, named, table)
        except InputError as error:
            raise InputError(
                f"{error}\nEvery fitted column must be there, though its cells may be empty."
            ) from None
        seen = set(stored.source_columns)
        new = [name for name in _others(names, picked, id_column) if name not in seen]
        note = f"Ignored {count(len(new), 'column')} that the fitted table lacked: {listed(new)}."
        return picked, [note] if new else []
    notes = (
        [] if named == stored.named else ["Matched the columns to the fitted table's by position."]
    )
    if len(names) == len(stored.source_columns):
        ours = dict(zip(stored.source_columns, names, strict=True))
        return [ours[name] for name in stored.columns], notes
    rest = _others(names, [], id_column)
    if len(rest) == len(stored.columns):
        return rest, notes
    raise InputError(
        f"{table} has {len(names)} features, but RelCon is expecting "
        f"{len(stored.source_columns)} features as input."
    )


def _others(names: Sequence[str], picked: Sequence[str], id_column: str | None) -> list[str]:
    taken = {id_column, *picked}
    return [name for name in names if name not in taken]
