"""Names that different people seem to use for one segment."""

import numpy as np

from relcon_dask.guided.evidence import Evidence
from relcon_dask.guided.examples import Examples


def synonyms(evidence: Evidence, held_out: np.ndarray) -> np.ndarray:
    """(pairs, 2) names, with the more used of each first. `held_out` are the rows' chances.

    Each name has its main user. Two are synonyms if each one's user would give it to most of the
    other's examples. One more example is counted against that, since a single one may be a slip.
    """
    examples = Examples.of(evidence)
    if len(np.unique(examples.sources)) < 2:
        return np.empty((0, 2), np.int64)
    uses = np.zeros((examples.sources.max() + 1, examples.count))
    np.add.at(uses, (examples.sources, examples.labels), 1)
    user, votes = uses.argmax(axis=0), np.zeros((examples.count, examples.count))
    is_users = examples.sources == user[examples.labels]
    for source in np.unique(user):
        others = is_users & (examples.sources != source)
        chances = _would_say(examples, source, uses[source] / uses.sum(axis=0).clip(1), held_out)
        np.add.at(votes, examples.labels[others], chances[examples.rows[others]] * (user == source))
    is_most = 2 * votes > uses.max(axis=0)[:, None] + 1
    pairs, total = np.argwhere(np.triu(is_most & is_most.T)), uses.sum(axis=0)
    return np.where((total[pairs[:, 0]] >= total[pairs[:, 1]])[:, None], pairs, pairs[:, ::-1])


def _would_say(
    examples: Examples, source: int, shares: np.ndarray, held_out: np.ndarray
) -> np.ndarray:
    """(rows, names) the chance that a source would give each name to each row.

    `shares` are its own of each name's examples. Where it has named a row, that counts instead.
    """
    chances = held_out.astype(np.float64) + 1e-12
    chances[:, : examples.count] *= shares
    chances = chances[:, : examples.count] / chances.sum(axis=1, keepdims=True)
    own = examples.sources == source
    chances[examples.rows[own]] = np.eye(examples.count)[examples.labels[own]]
    return chances
