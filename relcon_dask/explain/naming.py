"""A name to offer for a segment that has none: its marking words, or its main traits."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.explain.vocabulary import WORD
from relcon_dask.tables.kinds import KINDS
from relcon_dask.tables.kinds.date import Date
from relcon_dask.taxonomy import SEPARATOR

_WORDS, _TRAITS = 3, 2


def offered_names(profiles: pd.DataFrame, taken: Collection[str]) -> dict[int, str]:
    """For each segment of which `profiles` say anything. No two are the same, and none is taken."""
    found: dict[int, str] = {}
    for cluster, lines in profiles.groupby("cluster"):
        is_word = lines["kind"] == WORD
        words, traits = lines[is_word], lines[~is_word]
        parts, fewest = words["column"].tolist(), _WORDS
        # A few words together mark a segment about twice as well as the best of them does.
        if not parts or traits["separation"].abs().max() > 2 * words["separation"].max():
            parts, fewest = [_phrase(line) for line in traits.itertuples()], _TRAITS
        for n_parts in range(fewest, 2 * fewest + 1):
            name = ", ".join(parts[:n_parts]).replace(SEPARATOR, " ")
            if name and name not in taken and name not in found.values():
                found[int(cluster)] = name
                break
    return found


def _phrase(line: Any) -> str:
    """Such as "high income", "age 20 to 35" or "plan = gold"."""
    kind, is_more = KINDS[line.kind], line.separation > 0
    if kind.is_share:
        if line.high <= 0:  # the shares are of the rows that lack it
            is_more = not is_more
        if is_more:
            return line.column
        column, has_level, level = line.column.partition(" = ")
        return f"{column} not {level}" if has_level else f"not {column}"
    if not np.isnan(line.low):
        ends = " to ".join(dict.fromkeys(map(kind.show, (line.low, line.high))))
        return f"{line.column} {ends}" if is_more else f"{line.column} not {ends}"
    lower, higher = ("early", "late") if kind is Date else ("low", "high")
    return f"{higher if is_more else lower} {line.column}"
