"""A stored kernel as an operator, whose pieces workers keep in memory as far as they fit."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from relcon_dask.numerics import graph
from relcon_dask.numerics.spectrum import add_tile_product
from relcon_dask.stages.edges import matrix_arrays, read_matrix
from relcon_dask.stages.kernel import tile_pairs
from relcon_dask.store import Chunked, Parts, Stage, cache


@dataclass(frozen=True)
class Tiles:
    tiles: Chunked
    n: int

    @property
    def pieces(self) -> int:
        return self.tiles.pieces

    @property
    def bytes(self) -> int:
        return 8 * int(np.prod(self.tiles.shape))

    def _starts(self, pieces: range) -> np.ndarray:
        side = self.tiles.shape[1]
        return tile_pairs(-(-self.n // side))[pieces.start : pieces.stop] * side

    def apply(self, pieces: range, x: np.ndarray) -> np.ndarray:
        y = np.zeros(self.n)
        for piece, (row, column) in zip(pieces, self._starts(pieces), strict=True):
            add_tile_product(self.tiles.block(piece)[0], x, y, row, column)
        return y

    def combine(self, results: list[np.ndarray]) -> np.ndarray:
        return np.sum(results, axis=0)

    def links(self, pieces: range) -> np.ndarray:
        links = np.empty((0, 2), np.int32)
        for piece, (row, column) in zip(pieces, self._starts(pieces), strict=True):
            tile = self.tiles.block(piece)[0, : self.n - row, : self.n - column]
            links = graph.spanning_links(*np.vstack([links, graph.tile_links(tile, row, column)]).T)
        return links


@dataclass(frozen=True)
class RowBlocks:
    arrays: list[Parts]

    @property
    def n(self) -> int:
        return int(self.arrays[0].bounds[-1])

    @property
    def pieces(self) -> int:
        return self.arrays[0].pieces

    @property
    def bytes(self) -> int:
        return 300 * self.n  # about 25 entries a row

    def rows(self, piece: int) -> sparse.csr_array:
        def load() -> sparse.csr_array:
            return read_matrix(self.arrays, piece).astype(np.float64, copy=False)

        return cache.fetch(self.arrays[0].share, (self.arrays[0].path, "matrix", piece), load)

    def apply(self, pieces: range, x: np.ndarray) -> np.ndarray:
        return np.concatenate([self.rows(piece) @ x for piece in pieces])

    def combine(self, results: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(results)

    def links(self, pieces: range) -> np.ndarray:
        bounds = self.arrays[0].bounds
        return np.vstack([graph.row_links(self.rows(i), int(bounds[i])) for i in pieces])


Operator = Tiles | RowBlocks


def kernel_operator(kernel: Stage, n_points: int) -> Operator:
    if "tiles" in kernel:
        return Tiles(kernel["tiles"], n_points)
    return RowBlocks(matrix_arrays(kernel))
