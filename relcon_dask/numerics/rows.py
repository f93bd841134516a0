"""Telling rows apart by their content, whatever their dtype, format or place in the table."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from relcon_dask.numerics.jit import kernel

Rows: TypeAlias = np.ndarray | sparse.csr_array


class Distinct(NamedTuple):
    """A table's distinct rows, called points. The arrays are int32."""

    first: np.ndarray  # (points,) the first row that holds each point
    counts: np.ndarray  # (points,) how many rows hold it
    point_of_row: np.ndarray  # (rows,)

    def reordered(self, order: np.ndarray) -> "Distinct":
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order), dtype=np.int32)
        return Distinct(self.first[order], self.counts[order], rank[self.point_of_row])


def stacked(parts: Sequence[Rows]) -> Rows:
    dense = isinstance(parts[0], np.ndarray)
    return np.concatenate(parts) if dense else sparse.vstack(parts, format="csr")


def zeroed(rows: Rows, columns: np.ndarray) -> Rows:
    """With 0 in these columns. If there are any, the rows are dense."""
    if len(columns):
        rows = rows.copy()
        rows[:, columns] = 0
    return rows


def row_hashes(rows: Rows, keys: np.ndarray | None = None) -> np.ndarray:
    """(n, 2) uint64: 128 bits that are equal for rows of equal values. Zeros add nothing.

    A column is known by its place, or else by its int64 in `keys`.
    """
    hashes = np.zeros((rows.shape[0], 2), np.uint64)
    step = max(1, 2**16 * rows.shape[0] // max(rows.size, 1))  # keeps the float64 copy in cache
    for start in range(0, rows.shape[0], step):
        part = rows[start : start + step]
        if isinstance(part, np.ndarray):
            values, columns = part.ravel(), np.arange(part.shape[1])
            starts = np.arange(len(part) + 1) * part.shape[1]
            column_starts = np.zeros_like(starts)
        else:
            values, columns = part.data, part.indices.astype(np.int64)
            starts = column_starts = part.indptr.astype(np.int64)
        columns = columns if keys is None else keys[columns]
        bits = (values.astype(np.float64) + 0.0).view(np.uint64)  # -0.0 becomes 0.0
        _add_hashes(bits, starts, columns, column_starts, hashes[start : start + step])
    return hashes


@kernel
def _add_hashes(
    bits: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    column_starts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Sum two SplitMix64-style scrambles of each (column, value)."""
    golden, one, two = (
        np.uint64(0x9E3779B97F4A7C15),
        np.uint64(0xBF58476D1CE4E5B9),
        np.uint64(0x94D049BB133111EB),
    )
    half = np.uint64(31)
    for row in range(len(out)):
        low = high = np.uint64(0)
        values, where = bits[starts[row] : starts[row + 1]], columns[column_starts[row] :]
        for i in range(len(values)):
            if values[i]:
                column = np.uint64(where[i] + 1)
                z = (values[i] ^ (values[i] >> half)) * one + column * golden
                z = (z ^ (z >> half)) * two
                z ^= z >> half
                low += z
                z = (z + column) * one
                high += z ^ (z >> half)
        out[row, 0], out[row, 1] = low, high


def digest(hashes: np.ndarray, start: int) -> np.ndarray:
    """(2,) uint64, of the rows from `start` on in their order. Blocks' digests add up."""
    places = np.arange(start, start + len(hashes), dtype=np.uint64)[:, None]
    z = hashes + places * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    z ^= z >> np.uint64(29)
    return np.array([z[:, 0].sum(), z[:, 1].sum()])


def find_hashes(hashes: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of `hashes` are among the ascending `keys`, and their places there."""
    possible, low_bits = np.zeros(2**20, bool), np.uint64(2**20 - 1)
    possible[(keys & low_bits).view(np.int64)] = True  # rules out most, quicker than a search
    rows = np.flatnonzero(possible[(hashes & low_bits).view(np.int64)])
    places = np.minimum(np.searchsorted(keys, hashes[rows]), len(keys) - 1)
    same = keys[places] == hashes[rows]
    return rows[same], places[same]


def distinct(hashes: np.ndarray) -> Distinct:
    """The distinct rows, in the order of their hashes: one that no shuffle of rows changes."""
    order = np.argsort(hashes[:, 0]).astype(np.int32)
    new = _changes(hashes[order, 0])
    again = np.flatnonzero(~new)
    if (hashes[order[again], 1] != hashes[order[again - 1], 1]).any():  # the first halves collide
        order = np.lexsort(hashes.T[::-1]).astype(np.int32)
        new = _changes(hashes[order, 0]) | _changes(hashes[order, 1])
    starts = np.flatnonzero(new).astype(np.int32)
    point_of_row = np.empty(len(order), np.int32)
    point_of_row[order] = np.cumsum(new, dtype=np.int32) - 1
    counts = np.diff(starts, append=np.int32(len(order)))
    return Distinct(np.minimum.reduceat(order, starts), counts, point_of_row)


def _changes(values: np.ndarray) -> np.ndarray:
    return np.r_[True, values[1:] != values[:-1]]


def unit_rows(rows: Rows) -> Rows:
    """Rows scaled to length 1, in float64. Cosine distance is Euclidean distance on these.

    A row of zeros has no direction, and stays at the origin.
    """
    rows = rows.astype(np.float64)
    # Dividing by the largest entry first stops overflow, and makes multiples exact copies.
    if isinstance(rows, np.ndarray):
        rows /= _nonzero(np.abs(rows).max(axis=1))[:, None]
        rows /= _nonzero(np.sqrt((rows**2).sum(axis=1)))[:, None]
    else:
        lengths = np.diff(rows.indptr)
        rows.data /= np.repeat(_nonzero(abs(rows).max(axis=1).toarray().ravel()), lengths)
        rows.data /= np.repeat(_nonzero(np.sqrt(rows.power(2).sum(axis=1))), lengths)
    return rows


def _nonzero(divisors: np.ndarray) -> np.ndarray:
    return np.where(divisors > 0, divisors, 1.0)
