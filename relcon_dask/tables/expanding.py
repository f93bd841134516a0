"""From the slots that each part keeps to blocks of encoded rows."""

from typing import Any, NamedTuple

import numpy as np

from relcon_dask.tables.encoding import Encoding
from relcon_dask.tables.kinds import Kind
from relcon_dask.tables.kinds.boolean import Boolean
from relcon_dask.tables.kinds.number import Number
from relcon_dask.tables.parts import RowBlock, task
from relcon_dask.tables.table import spans


class Expander(NamedTuple):
    """Most encoded columns are copies of slots. Only the kinds that differ need a turn each."""

    slots: np.ndarray  # the one behind each encoded column
    others: list[tuple[Kind, slice, slice]]  # with their slots and their encoded columns
    is_alone: bool  # whether the table has just one column

    @classmethod
    def of(cls, encoding: Encoding, starts: list[int]) -> "Expander":
        first = dict(zip(encoding.columns, starts, strict=True))
        others = [
            (kind, slice(first[name], first[name] + kind.n_slots), encoding.spans[name])
            for name, kind in encoding.kinds.items()
            if kind not in (Number(), Boolean())
        ]
        return cls(np.array(starts)[encoding.origins], others, is_alone=len(starts) == 1)

    def __call__(self, *parts: np.ndarray, rows: slice) -> np.ndarray:
        """Some encoded rows of the parts' slots."""
        slots = (np.hstack(parts) if len(parts) > 1 else parts[0])[:, rows]
        expanded = [kind.expand(slots[own], self.is_alone) for kind, own, _ in self.others]
        dtype = np.result_type(np.float32, slots.dtype, *{each.dtype for each in expanded})
        block = np.empty((slots.shape[1], len(self.slots)), dtype)
        for j in range(0, len(self.slots), 64):  # a few columns at a time stay in cache
            block[:, j : j + 64] = slots[self.slots[j : j + 64]].T
        for values, (_, _, columns) in zip(expanded, self.others, strict=True):
            block[:, columns] = values.T
        return block


def row_blocks(slots: list[Any], edges: np.ndarray, expand: Any, max_rows: int) -> list[RowBlock]:
    """`slots` has those of each part, or tasks. `expand` is an `Expander`."""
    blocks = []
    for start, stop in spans(np.diff(edges).tolist(), max_rows):
        first, last = np.searchsorted(edges, [start, stop - 1], side="right") - 1
        rows, own = slice(start - edges[first], stop - edges[first]), slots[first : last + 1]
        if isinstance(own[0], np.ndarray) and len(own) == 1:  # send a worker no more than it needs
            rows, own = slice(None), [own[0][:, rows]]
        blocks.append(RowBlock(start, stop, task(expand, *own, rows=rows)))
    return blocks
