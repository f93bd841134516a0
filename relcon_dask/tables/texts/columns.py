"""A table's columns of prose, whose words and embeddings are filled in when they are needed."""

from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from relcon_dask.progress import current_progress
from relcon_dask.tables.encoding import Encoding
from relcon_dask.tables.kinds.prose import texts_of
from relcon_dask.tables.parts import Columns, Part, RowBlock, arrays, computed, task
from relcon_dask.tables.texts.vectors import Vectors


@dataclass(frozen=True)
class ProseColumns:
    source: Columns
    names: list[str]  # the source's own, for each of `encoding.prose`
    encoding: Encoding
    vectors: Vectors
    _keys: list[np.ndarray] = field(default_factory=list)  # of all rows, for each column

    def in_rows(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The bare `values` of these rows of the table, made whole."""
        keys = _keys_of(values, self.encoding)
        self._make(rows, keys)
        return _filled(values, self.encoding, [self.vectors.reader(each) for each in keys])

    def in_blocks(self, blocks: list[RowBlock]) -> list[RowBlock]:
        """The same for blocks that hold every row. No text is left to embed when this returns."""
        if not self._keys:
            tasks = [task(_keys_of, each.data, encoding=self.encoding) for each in blocks]
            self._keys.extend(np.hstack(computed(tasks, self.source.held)))
        self._make(np.arange(self.source.n_rows), self._keys)
        found = []
        for start, stop, data in blocks:
            readers = [self.vectors.reader(each[start:stop]) for each in self._keys]
            whole = task(_filled, data, encoding=self.encoding, readers=readers)
            found.append(RowBlock(start, stop, whole))
        return found

    def _make(self, rows: np.ndarray, keys: Any) -> None:
        order = np.argsort(rows)
        for name, own in zip(self.names, keys, strict=True):
            read = partial(self._texts, name, rows[order])
            self.vectors.make(own[order], read, current_progress(), local=False)

    def _texts(self, name: str, rows: np.ndarray, chunks: list[np.ndarray]) -> list[Any]:
        """Those of each chunk of places among the ascending `rows`. Each part is read once."""
        source, wanted = self.source, rows[np.concatenate(chunks)]
        cuts = np.searchsorted(wanted, source.edges)
        taken = [
            task(_taken, part, name=name, rows=wanted[low:high] - start)
            for part, start, (low, high) in zip(
                source.parts, source.edges, pairwise(cuts), strict=False
            )
        ]
        used = np.flatnonzero(np.diff(cuts))
        if source.held:
            for i, texts in zip(used, computed([taken[i] for i in used], held=True), strict=True):
                taken[i] = texts
        found, start = [], 0
        for stop in np.cumsum([*map(len, chunks)]):
            own = used[(cuts[used] < stop) & (cuts[used + 1] > start)]
            join = partial(_joined, span=slice(start - cuts[own[0]], stop - cuts[own[0]]))
            pieces, start = [taken[i] for i in own], stop
            if source.held:  # a worker is sent its own texts, and not their whole parts
                found.append(task(list, join(*pieces)))
            else:
                found.append(task(join, *pieces))
        return found


def _taken(part: Part, name: str, rows: np.ndarray) -> Any:
    return texts_of(arrays(part, [name])[0]).take(rows)


def _joined(*pieces: Any, span: slice) -> list[str]:
    return pa.chunked_array(pieces)[span].to_pylist()


def _keys_of(values: np.ndarray, encoding: Encoding) -> np.ndarray:
    """(columns, rows)"""
    each = encoding.prose.items()
    return np.array([kind.keys(values[:, encoding.spans[name]]) for name, kind in each])


def _filled(values: np.ndarray, encoding: Encoding, readers: list[Any]) -> np.ndarray:
    values = values.copy()
    values[:, encoding.derived] = np.hstack([read() for read in readers])
    return values
