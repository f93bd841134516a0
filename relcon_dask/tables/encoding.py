"""The record of how a user's columns became numbers, kept so that new rows get the same."""

import json
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from relcon_dask.errors import InputError

# For notes. The guided method uses a median only in sheets and rules, and with the cosine metric.
OR_GUESSED = "or, under the guided method, from similar rows"
OTHER = "(other)"


def loose(name: str) -> str:
    """What the spellings of one column's name share."""
    return " ".join(name.casefold().replace("_", " ").split())


@dataclass(frozen=True)
class Encoding:
    """A used column gives one encoded column, or one per level, or one per item of an embedding."""

    columns: tuple[str, ...]  # the user's columns that are used, in order
    source_columns: tuple[str, ...]  # all that the table had
    named: bool = False  # False where the names are made up from positions
    id_column: str | None = None
    kinds: dict[str, str] = field(default_factory=dict)  # of those that are not numbers
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of each category
    fills: tuple[float, ...] | None = None  # what an empty cell of each encoded column becomes
    widths: dict[str, int] = field(default_factory=dict)  # of each embedding

    def kind(self, column: str) -> str:
        """One of "number", "boolean", "date", "duration", "category" and "embedding"."""
        return self.kinds.get(column, "number")

    @property
    def width(self) -> int:
        """The number of encoded columns."""
        wide = [*map(len, self.levels.values()), *self.widths.values()]
        return len(self.columns) + sum(wide) - len(wide)

    @cached_property
    def origins(self) -> np.ndarray:
        """For each encoded column, the index in `columns` of the one that it came from."""
        if not (self.levels or self.widths):  # as in a sparse matrix, which may be millions wide
            return np.arange(len(self.columns))
        widths = [len(self.levels.get(n, ())) or self.widths.get(n, 1) for n in self.columns]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def display_names(self) -> list[str]:
        """For each encoded column, a name such as "age", "plan = gold" or "text[3]"."""
        names = []
        for name in self.columns:
            levels = [f"{name} = {level}" for level in self.levels.get(name, ())]
            names += levels or [f"{name}[{i}]" for i in range(self.widths.get(name, 0))] or [name]
        return names

    @cached_property
    def keys(self) -> np.ndarray:
        """For each encoded column, an int64 by which another table's encoding knows it too."""
        names = self.display_names
        spellings = list(map(loose, names)), names
        known = next((each for each in spellings if len(set(each)) == len(each)), None)
        known = known or [f"{name} {place}" for place, name in enumerate(names)]
        return pd.util.hash_array(np.array(known, object), categorize=False).view(np.int64)

    def fill(self, block: Any) -> Any:
        """Encoded rows with their NaN filled: by the column's median, or by 0 in a category."""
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
        """Encoded rows as readable values. Imputed cells show the value that they were given."""
        rows = block.toarray() if sparse.issparse(block) else np.asarray(block)
        if not self.kinds:
            return pd.DataFrame(rows, columns=list(self.columns))
        starts = np.searchsorted(self.origins, np.arange(len(self.columns) + 1))
        return pd.DataFrame(
            {
                name: self._readable(name, rows[:, starts[i] : starts[i + 1]])
                for i, name in enumerate(self.columns)
            }
        )

    def _readable(self, name: str, values: np.ndarray) -> Any:
        match self.kind(name):
            case "category":
                which = np.where(values.max(axis=1) > 0.5, values.argmax(axis=1), -1)
                return np.array([*self.levels[name], OTHER], dtype=object)[which]
            case "boolean":
                return values[:, 0] > 0.5
            case "date":
                return np.rint(values[:, 0].astype(np.float64) * 86_400).astype("datetime64[s]")
            case "embedding":
                more = ", ..." * (values.shape[1] > 3)
                return [f"[{', '.join(f'{x:.3g}' for x in row[:3])}{more}]" for row in values]
        return values[:, 0]

    def to_json(self) -> str:
        """JSON text that `from_json` turns back into an equal encoding."""
        # Not `asdict`, which copies each name: seconds, for a million sparse columns.
        return json.dumps({each.name: getattr(self, each.name) for each in fields(self)})

    @classmethod
    def from_json(cls, text: str) -> "Encoding":
        """The encoding that `to_json` wrote."""
        try:
            saved = json.loads(text)
            found = cls(
                tuple(saved["columns"]),
                tuple(saved["source_columns"]),
                saved["named"],
                saved["id_column"],
                saved["kinds"],
                {name: tuple(levels) for name, levels in saved["levels"].items()},
                None if saved["fills"] is None else tuple(saved["fills"]),
                saved.get("widths", {}),
            )
            if found.fills is None or len(found.fills) == found.width:
                return found
            # The first release kept one fill for each of the user's columns.
            return replace(found, fills=tuple(found.fills[i] for i in found.origins))
        except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
            raise InputError(f"The stored column encoding is damaged: {error!r}.") from error
