"""The record of how a user's columns became numbers, kept so that new rows get the same."""

import json
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from relcon_dask.errors import InputError
from relcon_dask.guided.layout import CODE, IGNORED, Layout
from relcon_dask.tables.kinds import KINDS, Kind
from relcon_dask.tables.kinds.number import Number
from relcon_dask.tables.kinds.prose import Prose

_NUMBER = Number()
_STORED_AS = {"width": "widths"}


def loose(name: str) -> str:
    """What the spellings of one column's name share."""
    return " ".join(name.casefold().replace("_", " ").split())


@dataclass(frozen=True)
class Encoding:
    """Each used column gives the encoded columns that its kind says."""

    columns: tuple[str, ...]  # the user's columns that are used, in order
    source_columns: tuple[str, ...]  # all that the table had
    named: bool = False  # False where the names are made up from positions
    id_column: str | None = None
    kinds: dict[str, Kind] = field(default_factory=dict)  # of those that are not plain numbers
    fills: tuple[float, ...] | None = None  # what a blank in each encoded column counts as
    id_is_inferred: bool = False  # whether the id column was found, and not asked for
    outcomes: tuple[str, ...] = ()  # with any of an earlier run's that this table lacks

    def kind(self, column: str) -> Kind:
        return self.kinds.get(column, _NUMBER)

    @cached_property
    def shown_columns(self) -> list[str]:
        """Those that someone who answers may see: all but the outcomes."""
        return [name for name in self.source_columns if name not in self.outcomes]

    def source(self, encoded: int) -> tuple[str, Kind]:
        """The user's column behind an encoded one."""
        name = self.columns[self.origins[encoded]]
        return name, self.kind(name)

    @cached_property
    def layout(self) -> Layout:
        if not self.kinds:  # as in a sparse matrix, which may be millions wide
            return Layout.plain(len(self.columns))
        roles = [self.kind(name).roles for name in self.columns]
        origins = np.repeat(np.arange(len(roles)), [*map(len, roles)])
        return Layout.of(origins, np.concatenate(roles))

    @property
    def origins(self) -> np.ndarray:
        """For each encoded column, the index in `columns` of the one that it came from."""
        return self.layout.origins

    def apart_from(self, names: list[str]) -> np.ndarray:
        """Flags for the encoded columns that came from none of these."""
        return ~pd.Index(self.columns, object).isin(names)[self.origins]

    @property
    def width(self) -> int:
        """The number of encoded columns."""
        return len(self.origins)

    @cached_property
    def spans(self) -> dict[str, slice]:
        """The encoded columns of each of the user's."""
        edges = self.origins.searchsorted(np.arange(len(self.columns) + 1)).tolist()
        return dict(zip(self.columns, map(slice, edges, edges[1:]), strict=True))

    @cached_property
    def display_names(self) -> list[str]:
        """For each encoded column, a name such as "age", "plan = gold" or "text[3]"."""
        return list(chain.from_iterable(self.kind(name).headings(name) for name in self.columns))

    @cached_property
    def keys(self) -> np.ndarray:
        """For each encoded column, an int64 by which another table's encoding knows it too."""
        names = self.display_names
        known = list(map(loose, names))
        if len(set(known)) < len(names):
            known = names
        if len(set(known)) < len(names):
            known = [f"{name} {place}" for place, name in enumerate(names)]
        return pd.util.hash_array(np.array(known, object), categorize=False).view(np.int64)

    @cached_property
    def prose(self) -> dict[str, Prose]:
        """The columns that are clustered by their texts. They share an embedder."""
        return {name: kind for name, kind in self.kinds.items() if isinstance(kind, Prose)}

    def text_columns(self, ignored: list[str]) -> np.ndarray:
        """For each column of prose but those, an encoded one that is 0 just where it is blank."""
        return np.array([self.spans[n].start for n in self.prose if n not in ignored], np.int64)

    def embeds_like(self, other: "Encoding") -> bool:
        """False if both have prose, and their embeddings can't be compared."""
        return all(map(Prose.is_like, self.prose.values(), other.prose.values()))

    @cached_property
    def derived(self) -> np.ndarray:
        """The encoded columns with the texts' words and embeddings.

        No row is known by them, since another machine may round an embedding differently.
        """
        if not self.prose:
            return np.empty(0, np.int64)
        return np.flatnonzero(~self.apart_from(list(self.prose)) & (self.layout.roles != IGNORED))

    @cached_property
    def has_codes(self) -> bool:
        return CODE in self.layout.roles

    def fill(self, block: Any) -> Any:
        """Encoded rows as a plain distance takes them: with `fills` for NaN, and with no codes."""
        if self.has_codes:
            block = np.where(self.layout.roles == CODE, 0, block)
        values = block.data if sparse.issparse(block) else block
        if self.fills is None or not (gaps := np.isnan(values)).any():
            return block
        fills, block = np.array(self.fills, values.dtype), block.copy()
        if sparse.issparse(block):
            block.data[gaps] = fills[block.indices[gaps]]
        else:
            np.copyto(block, fills, where=gaps)
        return block

    def decode(self, block: Any) -> pd.DataFrame:
        """Encoded rows as readable values. A blank stays one."""
        rows = block.toarray() if sparse.issparse(block) else np.asarray(block)
        if not self.kinds:
            return pd.DataFrame(rows, columns=list(self.columns))
        return pd.DataFrame({n: self.kind(n).decode(rows[:, at]) for n, at in self.spans.items()})

    def to_json(self) -> str:
        """Each field of the kinds is a mapping from column to value, if any column sets it."""
        saved: dict[str, Any] = {
            "columns": self.columns,
            "source_columns": self.source_columns,
            "named": self.named,
            "id_column": self.id_column,
            "kinds": {name: kind.name for name, kind in self.kinds.items()},
            "levels": {},
            "fills": self.fills,
            "widths": {},
        }
        for name, kind in self.kinds.items():
            for each in fields(kind):
                if value := getattr(kind, each.name):
                    saved.setdefault(_STORED_AS.get(each.name, each.name), {})[name] = value
        if self.id_is_inferred:
            saved["id_is_inferred"] = True
        if self.outcomes:
            saved["outcomes"] = self.outcomes
        return json.dumps(saved)

    @classmethod
    def from_json(cls, text: str) -> "Encoding":
        """The encoding that `to_json` wrote."""
        try:
            saved = json.loads(text)
            found = cls(
                columns=tuple(saved["columns"]),
                source_columns=tuple(saved["source_columns"]),
                named=saved["named"],
                id_column=saved["id_column"],
                kinds={name: _stored_kind(saved, name) for name in saved["kinds"]},
                fills=None if saved["fills"] is None else tuple(saved["fills"]),
                id_is_inferred=saved.get("id_is_inferred", False),
                outcomes=tuple(saved.get("outcomes", ())),
            )
            if found.fills is None or len(found.fills) == found.width:
                return found
            # Older stores have one fill for each of the user's columns.
            return replace(found, fills=tuple(found.fills[i] for i in found.origins))
        except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
            raise InputError(f"The stored column encoding is damaged: {error!r}.") from error


def _stored_kind(saved: dict[str, Any], column: str) -> Kind:
    kind, values = KINDS[saved["kinds"][column]], {}
    for each in fields(kind):
        value = saved.get(_STORED_AS.get(each.name, each.name), {}).get(column, each.default)
        values[each.name] = tuple(value) if isinstance(value, list) else value
    return kind(**values)
