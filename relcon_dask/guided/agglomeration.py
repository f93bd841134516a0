"""Joining clusters pair by pair, in time and memory that follow their links.

Each cluster knows its favourite partner, and thinks again only if that has changed by the time
its own turn comes. The best pair is still found, by whichever of the two was made last.
"""

from typing import NamedTuple

import numpy as np

from relcon_dask.numerics.jit import inline_kernel, kernel, vector_kernel

VOTE = 2.0  # the weight of the root of the answers' net votes
_FAINT = 1e-3  # of the links that chance would give: what unlinked clusters count as having
_END = -1


class Clusters(NamedTuple):
    mass: np.ndarray  # they sum to 1
    volume: np.ndarray  # of links; they sum to 1
    leaving: np.ndarray  # the part of the volume that goes to others
    centre: np.ndarray  # (clusters, d) float32
    axes: np.ndarray  # the same as (d, clusters), for measuring from one to all
    cell: np.ndarray  # from 0 up. Clusters of different cells join only when no others are left.


class Ties(NamedTuple):
    """Each is listed in both directions. Those between the same two clusters add up."""

    source: np.ndarray
    target: np.ndarray
    link: np.ndarray
    votes: np.ndarray


class Merges(NamedTuple):
    """In order, with the two sides of each as they were just before it."""

    pairs: np.ndarray  # (merges, 2)
    mass: np.ndarray  # (2, merges) this and the next two are as in `Clusters`
    volume: np.ndarray
    leaving: np.ndarray
    link: np.ndarray  # (merges,) between the two


@kernel
def agglomerate(clusters: Clusters, ties: Ties, power: float, least: float) -> Merges:
    """`power` and `least` are those of a `tree.Linkage`. The arrays are overwritten."""
    mass, volume, leaving, centre, axes, cell = clusters
    count, cells = len(mass), cell.max() + 1
    merges = Merges(
        pairs=np.full((count - 1, 2), 0),
        mass=np.zeros((2, count - 1)),
        volume=np.zeros((2, count - 1)),
        leaving=np.zeros((2, count - 1)),
        link=np.zeros(count - 1),
    )
    # A cluster's ties are a linked list, which begins at its head.
    head, following = np.full(count, _END), np.full(len(ties.link), _END)
    for tie in range(len(following)):
        following[tie], head[ties.source[tie]] = head[ties.source[tie]], tie
    parent, tie_to = np.arange(count), np.full(count, _END)
    partner, link = np.full(count, 0), np.zeros(count)
    chosen, made = np.full(count, -1), np.full(count, 0)  # at which step: its partner, and itself
    gain, lightness = np.zeros(count), np.zeros(count)
    by_gain, by_lightness = np.arange(-count, count) % count, np.arange(-count, count) % count

    step = 0
    while step < count - 1:
        if step == 0 or count - step == cells:  # at first, and when each cell has become whole
            if count - step <= cells:
                cell[:] = 0
            chosen[:] = -1
            for k in np.flatnonzero(parent == np.arange(count)):
                _enter(by_gain, gain, k, np.inf)
                _enter(by_lightness, lightness, k, -mass[k])
        while True:
            k, since = by_gain[1], made[partner[by_gain[1]]]
            if -lightness[by_lightness[1]] < least / (count - step):
                k, since = by_lightness[1], step
            if chosen[k] >= since:
                break
            _tidy(k, ties, head, following, parent, tie_to)
            partner[k], most, link[k] = _favourite(
                k, clusters, ties, head, following, parent, tie_to, power
            )
            chosen[k] = step
            _enter(by_gain, gain, k, most)
            if most == -np.inf:  # its cell is whole
                _enter(by_lightness, lightness, k, most)

        between, i, j = link[k], min(k, partner[k]), max(k, partner[k])
        merges.link[step] = between
        for side, own in enumerate((i, j)):
            merges.pairs[step, side] = own
            merges.mass[side, step] = mass[own]
            merges.volume[side, step] = volume[own]
            merges.leaving[side, step] = leaving[own]
        for axis in range(centre.shape[1]):
            centre[i, axis] += (centre[j, axis] - centre[i, axis]) * mass[j] / (mass[i] + mass[j])
            axes[axis, i] = centre[i, axis]
        mass[i], volume[i] = mass[i] + mass[j], volume[i] + volume[j]
        leaving[i] += leaving[j] - 2 * between
        while head[j] != _END:
            tie = head[j]
            head[j], following[tie], head[i] = following[tie], head[i], tie
        step += 1
        parent[j], made[i], made[j], chosen[i] = i, step, step, -1
        _enter(by_gain, gain, i, np.inf)
        _enter(by_gain, gain, j, -np.inf)
        _enter(by_lightness, lightness, i, -mass[i])
        _enter(by_lightness, lightness, j, -np.inf)
    return merges


@kernel
def _enter(winners: np.ndarray, values: np.ndarray, i: int, value: float) -> None:
    """Set a value, and replay its matches in a tournament. winners[1] has the first highest."""
    values[i], match = value, (len(values) + i) // 2
    while match:
        a, b = winners[2 * match], winners[2 * match + 1]
        winners[match] = a if values[a] > values[b] or (values[a] == values[b] and a < b) else b
        match //= 2


@kernel
def _tidy(
    i: int,
    ties: Ties,
    head: np.ndarray,
    following: np.ndarray,
    parent: np.ndarray,
    tie_to: np.ndarray,
) -> None:
    """Leave i one tie to each other cluster that it has any to, and note those in `tie_to`."""
    rest, head[i] = head[i], _END
    while rest != _END:
        tie = rest
        rest, k = following[tie], ties.target[tie]
        while parent[k] != k:
            parent[k] = parent[parent[k]]
            k = parent[k]
        if tie_to[k] != _END:
            ties.link[tie_to[k]] += ties.link[tie]
            ties.votes[tie_to[k]] += ties.votes[tie]
        elif k != i:
            ties.target[tie], following[tie], head[i], tie_to[k] = k, head[i], tie, tie


@vector_kernel
def _favourite(
    i: int,
    clusters: Clusters,
    ties: Ties,
    head: np.ndarray,
    following: np.ndarray,
    parent: np.ndarray,
    tie_to: np.ndarray,
    power: float,
) -> tuple[int, float, float]:
    """The best partner for i, their gain and their link. It clears `tie_to`."""
    mass, volume, _, centre, axes, cell = clusters
    best, most, link, firmest, tie = 0, -np.inf, 0.0, -np.inf, head[i]
    while tie != _END:
        k, votes = ties.target[tie], ties.votes[tie]
        gain = np.log(ties.link[tie] / (volume[i] * volume[k] + 1e-300) + _FAINT)
        gain += VOTE * np.copysign(np.sqrt(abs(votes) + 2.25) - 1.5, votes)
        square = np.float32(0)
        for axis in range(len(axes)):
            square += (centre[i, axis] - centre[k, axis]) ** 2
        net = gain - power * np.log(_ward(square, mass[i], mass[k]))
        if cell[k] == cell[i] and (net > most or (net == most and k < best)):
            best, most, link, firmest = k, net, ties.link[tie], gain
        tie = following[tie]
    if firmest < 0:  # or else, to win, a stranger would have to be a thousand times closer
        nearest, lowest, squares = 0, np.inf, np.zeros(len(mass), np.float32)
        for axis in range(len(axes)):
            own, theirs = centre[i, axis], axes[axis]
            for k in range(len(mass)):
                squares[k] += (theirs[k] - own) ** 2
        for k in range(len(mass)):
            stranger = parent[k] == k and k != i and tie_to[k] == _END and cell[k] == cell[i]
            cost = _ward(squares[k], mass[i], mass[k])
            if stranger and cost < lowest:
                nearest, lowest = k, cost
        unlinked = np.log(_FAINT) - power * np.log(lowest)
        if lowest < np.inf and unlinked > most:
            best, most, link = nearest, unlinked, 0.0
    tie = head[i]
    while tie != _END:
        tie_to[ties.target[tie]], tie = _END, following[tie]
    return best, most, link


@inline_kernel
def _ward(square: float, a: float, b: float) -> float:
    """The cost of joining the masses a and b."""
    return square * a * b / (a + b) + 1e-300
