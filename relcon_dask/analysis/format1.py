"""Predicting from a guided run in store format 1, exactly as the release that wrote it did."""

import numpy as np

from relcon_dask.guided.experts import softmax
from relcon_dask.guided.gaussians import Gaussians, log_densities
from relcon_dask.guided.outliers import isolation
from relcon_dask.guided.sample import VOTERS, neighborhood_shares
from relcon_dask.stages.labels import Assignment
from relcon_dask.stages.lookup import Lookup, in_range
from relcon_dask.store import Stage


def assign(x: np.ndarray, fragments: Stage, tree: Stage, lookup: Lookup) -> Assignment:
    """log p(cluster | point) = by_position × its Gaussian's log density + by_vote × log(votes)."""
    labels, pinned = (
        tree["of_fragment"].whole()[fragments["fragment"].whole()],
        tree["pinned"].whole(),
    )
    labels[tree["sampled"].whole()[pinned >= 0]] = pinned[pinned >= 0]
    gaussians = Gaussians(*(tree[name].whole() for name in Gaussians._fields))
    (near, apart), count, parts = lookup.nearest(x, VOTERS), len(gaussians.means), []
    for rows in np.array_split(np.arange(len(x)), -(-len(x) * count // 2**17)):
        chances = neighborhood_shares(labels[near[rows]], apart[rows], count).toarray()
        if by_position := tree.number("by_position"):
            with np.errstate(over="ignore"):
                density = by_position * log_densities(gaussians, in_range(x[rows]))
            chances = softmax(density + tree.number("by_vote") * np.log(chances + 0.02))
        parts.append((chances.argmax(axis=1), chances.max(axis=1)))
    best, chance = map(np.concatenate, zip(*parts, strict=True))
    beyond = np.maximum(isolation(apart) / tree["reach"].whole()[best], 1)
    return Assignment(best, (chance / beyond**2).astype(np.float32), beyond > 1)
