"""The segment of each island: its own, until answers put its rows with others."""

from dataclasses import replace

import numpy as np

from relcon_dask.guided.evidence import Evidence
from relcon_dask.guided.fit import Fitted

LEFT = -1  # an island's rows are left to the experts, as any others are
_UNNAMED = -2


def with_islands(
    fitted: Fitted, island: np.ndarray, count: int, mass: np.ndarray, evidence: Evidence, free: bool
) -> tuple[Fitted, np.ndarray]:
    """The fit with its islands' rows in their segments, and the segment of each of `count` islands.

    `island` is each sampled row's, or −1. If the number of segments is not `free`, an island needs
    a name.
    """
    likeliest, n_names = fitted.chances.argmax(axis=1), evidence.n_names
    segments, total = np.full(count, LEFT), fitted.model.count
    for number in np.unique(island[island >= 0]).tolist():
        segments[number] = _said_of(inside := island == number, evidence)
        if segments[number] != _UNNAMED:
            continue
        own, whole = (np.bincount(likeliest, mass * w, total) for w in (inside, 1))
        if own.argmax() >= n_names and 2 * own.max() > whole[own.argmax()]:
            segments[number] = own.argmax() if free else LEFT  # the experts have found it too
        else:
            segments[number], total = (total, total + 1) if free else (LEFT, total)
    if (segments == LEFT).all():
        return fitted, segments

    settled = np.append(segments, LEFT)[island]
    rows, names = _named(evidence)
    reserved = np.setdiff1d(
        segments[(segments >= 0) & (segments < n_names)], names[settled[rows] < 0]
    )
    # Something must be left for the other rows.
    model = replace(fitted.model, reserved=reserved[: fitted.model.count - 1])
    chances = np.pad(fitted.chances, [(0, 0), (0, total - model.count)]) + 1e-30
    chances[:, model.reserved] = 0
    chances[settled >= 0] = settled[settled >= 0, None] == np.arange(total)
    chances /= chances.sum(axis=1, keepdims=True)
    doubted = np.where(settled[evidence.rows[:, 0]] >= 0, -1, fitted.doubted)
    return replace(fitted, model=model, chances=chances, doubted=doubted), segments


def _named(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their names, from examples and from steering."""
    groups, examples = [each for each in evidence.groups if each.name >= 0], evidence.names >= 0
    rows = [evidence.rows[examples, 0], *(each.rows for each in groups)]
    names = [evidence.names[examples], *(np.full(len(g.rows), g.name) for g in groups)]
    return np.concatenate(rows), np.concatenate(names)


def _said_of(inside: np.ndarray, evidence: Evidence) -> int:
    """The name that answers give to the rows `inside` as a whole, or `_UNNAMED`, or `LEFT`.

    One example with a name that is common elsewhere says that the gap is of no interest, and
    nothing of the island's other rows. Merging it into a segment does speak for all of them.
    """
    together, apart = (inside[pairs].sum(axis=1) for pairs in evidence.pairs())
    rows, names = _named(evidence)
    if len(own := np.unique(names[inside[rows]])) == 1:
        merged = any(each.steered and inside[each.rows].any() for each in evidence.groups)
        mostly_here = inside[rows[names == own[0]]].mean() >= 0.5
        return int(own[0]) if merged or mostly_here else LEFT
    against = np.sum(together == 1) + np.sum(apart == 2)
    return LEFT if len(own) or against > np.sum(together == 2) else _UNNAMED
