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
        inside = island == number
        segments[number] = _name_of(inside, evidence)
        if segments[number] != _UNNAMED:
            continue
        own, whole = (
            np.bincount(likeliest, mass * inside, total),
            np.bincount(likeliest, mass, total),
        )
        found = np.flatnonzero((2 * own > whole) & (np.arange(total) >= n_names))
        if not free or (len(found) > 1 and own[found].sum() > 0.9 * own.sum()):
            segments[number] = LEFT  # the second, if the experts have seen that it is several
        elif own.argmax() in found:
            segments[number] = own.argmax()
        else:
            segments[number], total = total, total + 1
    if (segments == LEFT).all():
        return fitted, segments

    settled = np.append(segments, LEFT)[island]
    rows, names, _ = _named(evidence)
    settled[rows[settled[rows] != names]] = LEFT  # a row with another name is an exception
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


def _named(evidence: Evidence) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, their names, and how each got it: by "example", "move" or "steering"."""
    shown, own = [each for each in evidence.shown if each.name >= 0], evidence.names >= 0
    rows = np.concatenate([evidence.rows[own, 0], *(each.rows for each in shown)])
    names = np.concatenate([evidence.names[own], *(np.full(len(s.rows), s.name) for s in shown)])
    kinds = [np.full(len(each.rows), "steering" if each.steered else "example") for each in shown]
    return rows, names, np.concatenate([evidence.kinds[own], *kinds])


def _name_of(inside: np.ndarray, evidence: Evidence) -> int:
    """The name that answers give to the rows `inside` as a whole, or `_UNNAMED`, or `LEFT`.

    An example with a name that is common elsewhere says that the gap is of no interest, and nothing
    of the island's other rows. A merge speaks for all of them, and a move for its row alone.
    """
    rows, names, kinds = _named(evidence)
    here = inside[rows]
    share = np.bincount(names, here) / np.bincount(names).clip(1)
    counted = here & ((kinds != "move") | (share[names] == 1))
    share[names[here & (kinds == "steering")]] = 2  # more than any example's name has
    own = np.unique(names[counted])
    if len(own):
        best = own[share[own] == share[own].max()]
        return int(best[0]) if len(best) == 1 and share[best[0]] >= 0.5 else LEFT
    together, apart = (inside[pairs].sum(axis=1) for pairs in evidence.pairs())
    against = np.sum(together == 1) + np.sum(apart == 2)
    return LEFT if against > np.sum(together == 2) else _UNNAMED
