"""Texts as vectors of their words and word pairs, which come as codes."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

_N_CODES = 2**16
MOST_TERMS = 8192


class Vocabulary(NamedTuple):
    codes: np.ndarray  # ascending
    rarities: np.ndarray  # the root of each one's inverse document frequency

    @classmethod
    def of(cls, words: np.ndarray, fewest: int = 2, most: int = MOST_TERMS) -> "Vocabulary":
        """The commonest codes in these rows, of those that occur `fewest` times or more."""
        times = np.bincount(words[words > 0])
        codes = np.sort(np.argsort(-times, kind="stable")[: min(most, np.sum(times >= fewest))])
        return cls(codes, np.sqrt(np.log1p(len(words) / times[codes]), dtype=np.float32))


def word_vectors(words: np.ndarray, codes: np.ndarray, rarities: np.ndarray) -> sparse.csr_array:
    """(rows, codes) of length 1, or 0 for a text with no word that is known."""
    column = np.full(_N_CODES, -1)
    column[codes] = np.arange(len(codes))
    rows, places = np.nonzero(column[words] >= 0)
    columns = column[words[rows, places]]
    lengths = np.sqrt(np.bincount(rows, rarities[columns] ** 2)).astype(np.float32)
    entries = rarities[columns] / lengths[rows]
    return sparse.csr_array((entries, (rows, columns)), (len(words), len(codes)))
