"""Islands: small groups of rows that a wide gap parts from all others, in some of the columns.

They are found with no metric, since one that suits the large segments may shrink those columns or
drop them.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from relcon_dask.guided.layout import IGNORED, Layout
from relcon_dask.guided.metric import dense_columns, no_columns
from relcon_dask.guided.sensitivity import Chart, offsets
from relcon_dask.numerics.rows import Rows

MOST_ISLANDS = 8
LARGEST_ISLAND = 0.04  # share of the table
_FEWEST_ROWS = 6  # distinct rows
MOAT = 2.0  # the nearest other row is so many times as far from an island's centre as its own are
SURPRISE = 8.0  # nats against an empty moat, if rows were strewn evenly along a line
_SEEDS = 32
_FOCUS = 0.6, -0.5  # of a seed's largest offset, that a column must exceed: a few count, or all
_MOST_COLUMNS = 48  # that set one island apart


def _empty_matrix() -> np.ndarray:
    return np.empty((0, 0))


@dataclass(frozen=True)
class Islands:
    """A row is on an island if Σ ((offset − centre) · stretch)² ≤ 1: see `offsets`."""

    columns: np.ndarray = field(default_factory=no_columns)  # encoded ones
    centres: np.ndarray = field(default_factory=_empty_matrix)  # (islands, columns)
    stretches: np.ndarray = field(default_factory=_empty_matrix)  # (islands, columns)
    medians: np.ndarray = field(default_factory=lambda: np.empty(0))
    spans: np.ndarray = field(default_factory=lambda: np.empty(0))
    texts: np.ndarray = field(default_factory=no_columns)  # if any, a last one is `are_wordless`

    def __len__(self) -> int:
        return len(self.centres) + (1 if len(self.texts) else 0)

    def heeded(self, layout: Layout, weights: np.ndarray) -> np.ndarray:
        """Flags for the islands that are far out even without the ignored columns.

        Rows with no text are one only under such `weights` that they have little else to go by.
        """
        squares = (self.centres * self.stretches) ** 2
        ignored = squares @ (layout.roles[self.columns] == IGNORED)
        is_far = squares.sum(axis=1) - ignored >= np.minimum(ignored, MOAT)
        return np.append(is_far, texts_prevail(self.texts, layout, weights))[: len(self)]

    def of(self, rows: Rows) -> np.ndarray:
        """Each row's island, or −1."""
        z, found = offsets(rows, self.columns, self.medians, self.spans), np.full(rows.shape[0], -1)
        for number, (centre, stretch) in enumerate(zip(self.centres, self.stretches, strict=True)):
            own = stretch > 0
            squares = (((z[:, own] - centre[own]) * stretch[own]) ** 2).sum(axis=1)
            found[(squares <= 1) & (found < 0)] = number
        found[are_wordless(rows, self.texts) & (found < 0)] = len(self.centres)
        return found


def are_wordless(rows: Rows, texts: np.ndarray) -> np.ndarray:
    """Flags for the rows that lack all of some texts, given a column of each one's hash."""
    if not len(texts):
        return np.zeros(rows.shape[0], bool)
    return np.count_nonzero(dense_columns(rows, texts), axis=1) == 0


def texts_prevail(texts: np.ndarray, layout: Layout, weights: np.ndarray) -> bool:
    """Whether they have most of the encoded columns' `weights`."""
    return bool(2 * weights[np.isin(layout.origins, layout.origins[texts])].sum() > weights.sum())


class _Ellipsoid(NamedTuple):
    centre: np.ndarray
    stretch: np.ndarray
    members: np.ndarray
    inner: float  # the distance of the farthest of those, but at least a residual
    outer: float  # that of the nearest other row
    columns: float  # the effective number that set it apart

    @property
    def has_moat(self) -> bool:
        """Whether the gap around it is wide, and unlikely to be there by chance.

        Distances are means over the columns, and those scatter less the more columns there are.
        """
        ratio = 1 + (self.outer / self.inner - 1) * np.sqrt(self.columns)
        return ratio >= MOAT and (len(self.members) - 2) * np.log(ratio) >= SURPRISE


def find_islands(chart: Chart, z: np.ndarray, shares: np.ndarray) -> Islands:
    """The most prominent first. `shares` are those of the table that the rows `z` stand for.

    The farthest row that no attempt has yet come near is the seed of the next.
    """
    waiting, found = chart.sensitivities(z), list[_Ellipsoid]()
    taken, by_column = np.zeros(len(z), bool), np.asfortranarray(z)
    for _ in range(_SEEDS):
        if not waiting.any() or len(z) < _FEWEST_ROWS / LARGEST_ISLAND:
            break
        seed = int(waiting.argmax())
        tried = [_around(seed, chart, by_column, shares, focus) for focus in _FOCUS]
        # The larger of two may be several islands, which only its columns don't tell apart.
        best = min(tried, key=lambda each: (not each.has_moat, len(each.members)))
        waiting[np.r_[seed, best.members]] = 0
        if best.has_moat and not taken[best.members].any():
            taken[best.members] = True
            found.append(best)
    found.sort(key=lambda each: -shares[each.members].sum() * each.outer**2)
    found = found[:MOST_ISLANDS]
    if not found:
        return Islands()
    centres = np.array([each.centre for each in found]) * chart.unit
    stretches = np.array([e.stretch * 2 / (e.inner + e.outer) for e in found]) / chart.unit
    used = stretches.any(axis=0)
    return Islands(
        columns=chart.columns[used],
        centres=centres[:, used],
        stretches=stretches[:, used],
        medians=chart.medians[used],
        spans=chart.spans[used],
    )


def _around(seed: int, chart: Chart, z: np.ndarray, shares: np.ndarray, focus: float) -> _Ellipsoid:
    """The rows nearest to a seed up to a gap, in the columns that set them apart."""
    members = np.array([seed])
    for _ in range(3):
        centre = z[members].mean(axis=0, keepdims=True)
        offset = np.abs(centre - chart.anchors[chart.anchor_of(centre)])[0] / chart.residual
        own = np.argsort(-offset, kind="stable")[:_MOST_COLUMNS]
        weights = (offset[own] - focus * offset.max()).clip(0) ** 2 + 1e-30 * (own == own[0])
        stretch = np.zeros(len(offset))
        stretch[own] = np.sqrt(weights / weights.sum()) / chart.residual[own]
        own = own[weights > 0]
        distances = np.linalg.norm((z[:, own] - centre[:, own]) * stretch[own], axis=1).clip(1)
        order = np.argsort(distances, kind="stable")
        most = int(np.searchsorted(shares[order].cumsum(), LARGEST_ISLAND))
        ordered = distances[order[: max(most, 1) + 1]]
        # The first gap that is sure to be one; or else the surest.
        gaps = np.diff(np.log(ordered)) * np.arange(-1, len(ordered) - 2).clip(0, 12)
        count = 1 + int(gaps.clip(0, SURPRISE).argmax())
        if count < _FEWEST_ROWS:
            members = np.array([seed])
            break
        members = order[:count]
    parts = (stretch * chart.residual * offset) ** 2 + 1e-30
    inner, outer = ordered[count - 1 : count + 1]
    return _Ellipsoid(
        centre=centre[0],
        stretch=stretch,
        members=members,
        inner=inner,
        outer=outer,
        columns=parts.sum() / parts.max(),
    )
