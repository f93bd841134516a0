"""The prior for a handful of compact segments, which decides where no level is clear-cut."""

import numpy as np

from relcon_dask.guided.config import Config
from relcon_dask.guided.sample import Sample
from relcon_dask.guided.tree import Tree, wideness


def handful_prior(tree: Tree, sample: Sample, config: Config) -> np.ndarray:
    """In nats, to add to `tree.prior`. A wide gap is worth ten or more, and so outweighs it.

    The exception is a lattice. Discrete columns leave a gap around each combination of their
    values, so a fine level forfeits its gap as far as those columns could account for it.
    """
    dimensions, (fewest, most) = sample.view.points.shape[1], config.handful
    too_few = np.maximum(np.log(fewest) - tree.entropy, 0) * tree.within
    too_many = np.log(np.maximum(np.arange(len(tree.prior)) / most, 1))
    tightest = np.min([each.within for each in sample.trees], axis=0)
    looseness = np.log((tree.within + 1e-6) / (tightest + 1e-6)).clip(0)
    lattice = np.minimum(sample.discreteness / (1 - tree.within + 1e-9), 1)
    # In a plane, clusters have all shapes, and even a faint gap is there to be seen.
    doubt = min(dimensions / config.faint_gaps_from, 1)
    return -(
        doubt * (config.too_few * too_few + config.too_loose * looseness)
        + config.too_many * too_many * np.maximum(doubt, lattice) * (1 - wideness(dimensions))
        + tree.prior.clip(0) * lattice * np.minimum(too_many, 1)
    )


def discreteness(values: np.ndarray) -> np.ndarray:
    """For each column, from 0 to 1: whether it parts the rows among a few common values."""
    ordered = np.sort(values.T)
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    shares = np.diff(starts, append=ordered.size) / len(values)
    first = np.flatnonzero(starts % len(values) == 0)
    same, commonest = np.add.reduceat(shares**2, first), np.maximum.reduceat(shares, first)
    return np.minimum(5 * same, 1) * np.minimum(10 * (1 - commonest), 1)
