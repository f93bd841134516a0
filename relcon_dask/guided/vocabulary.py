"""Texts as vectors of their words and word pairs, which come as codes."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

_N_CODES = 2**16
_MOST_TERMS = 8192
_FEWEST_TEXTS = 5  # so that a model file may hold them all


class Vocabulary(NamedTuple):
    codes: np.ndarray  # ascending
    rarities: np.ndarray  # the root of each one's inverse document frequency

    @classmethod
    def of(cls, words: np.ndarray) -> "Vocabulary":
        """The commonest codes in these rows, each of which is in five of them at least."""
        ordered = np.sort(words, axis=1)  # two columns of one row may have the same word
        times = np.bincount(ordered[np.diff(ordered, axis=1, prepend=np.uint16(0)) > 0])
        count = min(np.sum(times >= _FEWEST_TEXTS), _MOST_TERMS)
        codes = np.sort(np.argsort(-times, kind="stable")[:count])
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
