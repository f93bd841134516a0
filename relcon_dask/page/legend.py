"""A column's values as a few classes, by which to colour the map."""

import numpy as np
import pandas as pd

from relcon_dask.explain.report.facts import NOISE_COLOUR, colour, shown
from relcon_dask.page.cells import TableCells
from relcon_dask.page.request import Json

_RAMP = "#4b5fc4", "#2a8bb8", "#22a884", "#8cbd2c", "#f0a81c"  # each lighter than the last
_CATEGORIES = 10


def legend(cells: TableCells, rows: np.ndarray, column: str) -> Json:
    """Fifths of an amount, or the commonest values. `codes` has each row's place in `classes`."""
    texts = cells.texts(rows, column).str.strip()
    is_ordered = cells.scale(column) is not None
    if is_ordered:
        amounts = pd.Series(cells.amounts(rows, column), texts.index)
        names, codes = _ranges(amounts, texts)
        steps = np.linspace(0, len(_RAMP) - 1, len(names)).round().astype(int)
        colours, is_blank = [_RAMP[step] for step in steps], amounts.isna()
    else:
        common = texts[texts != ""].value_counts().index[:_CATEGORIES]
        names, codes = [shown(name, 40) for name in common], common.get_indexer(texts)
        colours, is_blank = list(map(colour, range(len(names)))), texts == ""
    for name, flags in ("other", (codes < 0) & ~is_blank), ("missing", is_blank):
        if flags.any():
            codes[flags] = len(names)
            names, colours = [*names, name], [*colours, NOISE_COLOUR]
    classes = [{"name": name, "colour": own} for name, own in zip(names, colours, strict=True)]
    return {
        "rows": rows.tolist(),
        "codes": codes.tolist(),
        "classes": classes,
        "ordered": is_ordered,
    }


def _ranges(amounts: pd.Series, texts: pd.Series) -> tuple[list[str], np.ndarray]:
    """Equal values share a range, and each range is named by the cells at its ends."""
    parts = amounts
    if amounts.nunique() > len(_RAMP):
        parts = np.floor(len(_RAMP) * (amounts.rank() - 1) / amounts.count())
    codes = pd.factorize(parts, sort=True)[0]
    ends = amounts[codes >= 0].groupby(codes[codes >= 0]).agg(["idxmin", "idxmax"])
    return [" to ".join(dict.fromkeys(texts[list(own)])) for own in ends.to_numpy()], codes
