"""Apply an `Encoding` to a part's cells, and say which were filled in or cannot be used."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from relcon_dask.inputs import cells
from relcon_dask.inputs.cells import Spelling
from relcon_dask.inputs.encoding import Encoding
from relcon_dask.inputs.parts import Part
from relcon_dask.wording import count, listed, quoted


class Encoded(NamedTuple):
    """A part as numbers, with what had to be done to it."""

    rows: np.ndarray
    filled: np.ndarray  # per column, the cells that were imputed
    other: np.ndarray  # per column, the cells of a category that match no level
    fault: tuple[int, str] | None  # the first bad cell's row, and what is wrong


def encode_part(
    part: Part,
    names: list[str],
    encoding: Encoding,
    spelling: Spelling,
    missing: str,
    keep: bool = True,
) -> Encoded:
    """`names` are the part's own for `encoding.columns`. Without `keep` it only checks."""
    rows = np.empty((part.n_rows, encoding.width))
    columns = rows.T
    filled, other = np.zeros((2, len(names)), np.int64)
    faults, at = [], 0
    for i, (name, fitted) in enumerate(zip(names, encoding.columns, strict=True)):
        column, kind = part.columns[name], encoding.kind(fitted)
        if kind == "category":
            levels = {
                cells.level_key(level): float(k) for k, level in enumerate(encoding.levels[fitted])
            }
            text = cells.filled_text(column)
            code = cells.read_each(text, partial(_level, levels))
            columns[at : at + len(levels)] = code == np.arange(len(levels))[:, None]
            if len(levels) > 1:  # beside a single value, such as "yes", a blank is the other one
                rows[text.is_null().to_numpy(zero_copy_only=False), at : at + len(levels)] = np.nan
            other[i], at = np.isnan(code).sum(), at + len(levels)
            continue
        found, strays = cells.values(column, kind, spelling)
        columns[at] = found
        if len(holes := np.flatnonzero(~np.isfinite(found))):
            fill = None if encoding.fills is None else encoding.fills[i]
            if fault := _fault(column, kind, found, strays, missing, fill is not None):
                faults.append((fault[0], f"column {quoted(name)}: {fault[1]}"))
            columns[at, holes], filled[i] = np.nan, len(holes)
        at += 1
    first = min(faults, key=lambda fault: fault[0], default=None)
    return Encoded(rows if keep else rows[:0].copy(), filled, other, first)


def _level(levels: dict[str, float], cell: str) -> float | None:
    return levels.get(cells.level_key(cell))


def _fault(
    column: pa.Array, kind: str, found: np.ndarray, strays: np.ndarray, missing: str, can_fill: bool
) -> tuple[int, str] | None:
    if len(strays):
        row = int(strays[0])
        expected = "yes or no" if kind == "boolean" else f"a {kind}"
        remedy = "Correct or empty the cell, or drop the column."
        if kind == "number" and any(cells.number(str(column[row]).strip(), m) for m in ".,"):
            remedy = "Use one decimal mark throughout, and set decimal if it was misjudged."
        return (
            row,
            f"expected {expected}, as in the rest, but found {quoted(column[row])}. {remedy}",
        )
    refused = ~np.isfinite(found)
    if can_fill and missing != "error":
        refused &= np.isinf(found) & (missing == "auto")
    if not refused.any():
        return None
    row = int(refused.argmax())
    what = "is empty or NaN" if np.isnan(found[row]) else "is infinity"
    remedy = "" if can_fill else "fit with "
    return row, (
        f'the cell {what}. Correct it, or {remedy or "set "}missing="impute" to use the '
        "column's median."
    )


def cell_notes(checked: list[Encoded], names: list[str], predicting: bool) -> list[str]:
    filled, other = sum(c.filled for c in checked), sum(c.other for c in checked)
    notes = []
    for counts, treatment in (
        (filled, f"Filled {{}} with the {'fitted ' * predicting}column's median"),
        (other, "Put {} with a rare, new or empty value in no category"),
    ):
        if total := int(np.sum(counts)):
            where = [names[i] for i in np.flatnonzero(counts)]
            cell = "missing cell" if counts is filled else "cell"
            notes.append(f"{treatment.format(count(total, cell))}, in {listed(where)}.")
    return notes
