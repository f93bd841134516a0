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
    """For each cluster of which `profiles` say anything. No two are the same, and none is taken."""
    found: dict[int, str] = {}
    for cluster, lines in profiles.groupby("cluster"):
        words, traits = (lines[(lines["kind"] == WORD) == is_word] for is_word in (True, False))
        parts, count = words["column"].tolist(), _WORDS
        # A few words together mark a segment about twice as well as the best of them does.
        if not parts or traits["separation"].abs().max() > 2 * words["separation"].max():
            parts, count = [_phrase(line) for line in traits.itertuples()], _TRAITS
        options = (
            ", ".join(parts[:n]).replace(SEPARATOR, " ") for n in range(count, 2 * count + 1)
        )
        if name := next((n for n in options if n not in taken and n not in found.values()), None):
            found[int(cluster)] = name
    return found


def _phrase(line: Any) -> str:
    """Such as "high income", "age 20 to 35" or "plan = gold"."""
    kind, is_more = KINDS[line.kind], line.separation > 0
    if kind.is_share:
        is_more = is_more == (np.isnan(line.low) or line.high > 0)
        return line.column if is_more else f"not {line.column}"
    if not np.isnan(line.low):
        ends = " to ".join(dict.fromkeys(map(kind.show, (line.low, line.high))))
        return f"{line.column} {ends}" if is_more else f"{line.column} not {ends}"
    return f"{(('low', 'high'), ('early', 'late'))[kind is Date][is_more]} {line.column}"
