"""Who a segment is, in a sentence made from its profile."""

from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.explain.vocabulary import WORD
from relcon_dask.tables.kinds import KINDS
from relcon_dask.tables.kinds.date import Date
from relcon_dask.wording import percent

_TRAITS, _WORDS = 3, 5
# Of the greatest separation: what a column needs if it decides, and if it only goes along.
_WEAKEST, _WEAK = 0.2, 0.6
_ALMOST_ALL = 0.95


def sentence(deciding: pd.DataFrame, profile: pd.DataFrame) -> str:
    """From the lines on the columns that make a segment, and then those that set it apart most.

    Both are as in `cluster_profiles`. It is empty if nothing stands out.
    """
    is_word = profile["kind"] == WORD
    words, traits = profile["column"][is_word].tolist()[:_WORDS], profile[~is_word]
    strength = traits["separation"].abs()
    deciding = deciding[deciding["separation"].abs() >= _WEAKEST * strength.max()]
    others = traits[
        (strength >= _WEAK * strength.max()) & ~traits["column"].isin(deciding["column"])
    ]
    lines = [*deciding.itertuples(), *others.itertuples()]
    parts = [f"Texts about {', '.join(words)}"] if words else []
    parts += map(_clause, lines[:_TRAITS])
    return f"{'; '.join(parts)}." if parts else ""


def _clause(line: Any) -> str:
    """Such as "income is high (typically 52,000, against 31,000)" or "plan is gold"."""
    kind = KINDS[line.kind]
    if kind.is_share:
        column, has_level, level = line.column.partition(" = ")
        inside, outside = line.inside, line.outside
        if line.high == 0:  # the shares are of the rows that lack it
            inside, outside = 1 - inside, 1 - outside
        if has_level:
            return _how_often(column, level.replace("(blank)", "blank"), inside, outside)
        if inside < outside and not line.blank:
            return _how_often(column, "no", 1 - inside, 1 - outside)
        return _how_often(column, "yes", inside, outside)
    if not np.isnan(line.low):
        ends = " to ".join(dict.fromkeys(map(kind.show, (line.low, line.high))))
        return _how_often(line.column, ends, line.inside, line.outside)
    lower, higher = ("early", "late") if kind is Date else ("low", "high")
    figures = f"typically {kind.show(line.inside)}, against {kind.show(line.outside)}"
    return f"{line.column} is {higher if line.separation > 0 else lower} ({figures})"


def _how_often(column: str, value: str, inside: float, outside: float) -> str:
    if inside > outside and inside >= _ALMOST_ALL:
        return f"{column} is {value}" if inside == 1 else f"{column} is nearly always {value}"
    if inside < outside and inside <= 1 - _ALMOST_ALL:
        return f"{column} is {'never' if inside == 0 else 'seldom'} {value}"
    return f"{column} is {value} for {percent(inside)} (against {percent(outside)})"
