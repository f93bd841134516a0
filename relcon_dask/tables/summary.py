"""What the driver needs to know of the slots, from each part."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from relcon_dask.tables.medians import medians
from relcon_dask.tables.parts import Columns, task

_SAMPLE_CELLS = 2**24
_HEAD_ROWS = 2000


def sample_step(n_rows: int, n_slots: int) -> int:
    return -(-n_rows * n_slots // _SAMPLE_CELLS)


class Summary(NamedTuple):
    """Of each slot, ignoring NaN."""

    counts: np.ndarray
    least: np.ndarray
    greatest: np.ndarray
    sums: np.ndarray
    samples: list[np.ndarray]  # (slots, rows) evenly spaced rows: all, unless the table is large
    head: np.ndarray  # (slots, rows) the first rows
    last: np.ndarray  # the last row

    @classmethod
    def of(cls, slots: np.ndarray, step: int, is_first: bool) -> "Summary":
        slots = slots if slots.size else np.full((len(slots), 1), np.nan)
        counts, sums = np.full(len(slots), slots.shape[1]), slots.sum(axis=1, dtype=np.float64)
        gaps = np.isnan(sums)
        counts[gaps] -= np.isnan(slots[gaps]).sum(axis=1)
        sums[gaps] = np.nansum(slots[gaps], axis=1, dtype=np.float64)
        return cls(
            counts=counts,
            least=np.fmin.reduce(slots, axis=1),
            greatest=np.fmax.reduce(slots, axis=1),
            sums=sums,
            samples=[np.ascontiguousarray(slots[:, ::step])],
            head=slots[:, : _HEAD_ROWS if is_first else 0].copy(),
            last=slots[:, -1].copy(),
        )

    @classmethod
    def joined(cls, parts: Sequence["Summary"]) -> "Summary":
        return cls(
            counts=np.sum([part.counts for part in parts], axis=0),
            least=np.fmin.reduce([part.least for part in parts]),
            greatest=np.fmax.reduce([part.greatest for part in parts]),
            sums=np.sum([part.sums for part in parts], axis=0),
            samples=[sample for part in parts for sample in part.samples],
            head=parts[0].head,
            last=parts[-1].last,
        )

    def medians(self, source: Columns, slots: list[Any], wanted: list[int]) -> np.ndarray:
        """Exact for a column with blanks. The others' serve new rows only, and are the sample's."""
        found, n_sampled = np.zeros(len(self.counts)), sum(each.shape[1] for each in self.samples)
        ordered = np.sort(np.hstack([each[wanted] for each in self.samples]))  # blanks come last
        places = (np.minimum(self.counts[wanted], n_sampled) - 1).clip(0) // 2
        found[wanted] = ordered[np.arange(len(wanted)), places]
        gaps = [j for j in wanted if self.counts[j] < source.n_rows]
        if gaps and n_sampled < source.n_rows:
            parts = [task(np.take, each, indices=gaps, axis=0) for each in slots]
            found[gaps] = medians(parts, source.held)
        return np.nan_to_num(found) + 0.0  # -0.0 and 0.0 sort in either order
