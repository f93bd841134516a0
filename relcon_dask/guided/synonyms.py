"""Names that different people seem to use for one segment."""

import numpy as np

from relcon_dask.guided.evidence import Evidence


def synonyms(evidence: Evidence, held_out: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(pairs, 2) names, the more used of each first. `held_out` are the rows' chances."""
    own = evidence.only(evidence.names >= 0).distinct()
    count = evidence.n_names
    same = (own.rows[:, :1] == own.rows[:, 0]) & (own.sources[:, None] != own.sources)
    named = np.eye(count)[own.names]
    both = named.T @ same @ named
    return np.argwhere(np.triu(2 * both > both.sum(axis=1), 1))
