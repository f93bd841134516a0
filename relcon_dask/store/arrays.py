"""Handles on stored arrays. An array is made of pieces, and one task writes each piece whole."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import google_crc32c
import numpy as np

from relcon_dask.errors import DamageError
from relcon_dask.store import cache
from relcon_dask.store.backends import Backend, damage

# Dimensions that have one length throughout a stage.
_SHARED = {"row", "point"}


def block_bounds(n: int, size: int) -> np.ndarray:
    """Where each block of `size` rows starts, and where the last one ends."""
    return np.r_[0:n:size, n]


def take_rows(
    rows: np.ndarray, bounds: np.ndarray, load: Callable[[int], np.ndarray]
) -> np.ndarray:
    """The given rows of the blocks that `load` gives. It is called once for each that has any."""
    order = np.argsort(rows, kind="stable")
    ends = np.searchsorted(rows[order], bounds)
    blocks = np.flatnonzero(np.diff(ends)) if len(rows) else [0]  # one gives the shape and type
    out = None
    for block in blocks:
        values, places = load(int(block)), order[ends[block] : ends[block + 1]]
        if out is None:
            out = np.empty((len(rows), *values.shape[1:]), values.dtype)
        out[places] = values.take(rows[places] - bounds[block], axis=0)
    assert out is not None
    return out


@dataclass(frozen=True)
class Array(ABC):
    backend: Backend
    share: cache.Share
    path: str
    dtype: str
    dimensions: list[str]

    @property
    @abstractmethod
    def pieces(self) -> int: ...

    @abstractmethod
    def create(self) -> None:
        """Write what must exist before any piece does."""

    @abstractmethod
    def read_piece(self, piece: int) -> np.ndarray: ...

    @abstractmethod
    def write_piece(self, piece: int, values: Any) -> None: ...

    @abstractmethod
    def read(self) -> np.ndarray:
        """All of it, from the store."""

    def split(self, values: Any, piece: int) -> Any:
        """The part of the whole array's `values` that is this piece."""
        raise NotImplementedError

    def paths(self) -> list[str]:
        """The Zarr arrays that it is stored as."""
        return [self.path]

    def whole(self) -> np.ndarray:
        """All of it, through the worker's cache."""
        return self._cached("whole", self.read)

    def intact(self, piece: int) -> bool:
        try:
            self.read_piece(piece)
        except DamageError:
            return False
        return True

    def _cached(self, key: Any, load: Any) -> np.ndarray:
        if self.backend.url is None:
            return load()
        return cache.fetch(self.share, (self.path, key), load)

    def _read(self, path: str, where: Any = ...) -> np.ndarray:
        """Checksums cover the chunks alone, so their metadata is held against the stage's."""
        values = self.backend.read(path, where)
        if self.dtype != "str" and values.dtype != self.dtype:
            raise damage(self.backend.url, path, f"it holds {values.dtype}, not {self.dtype}")
        return values

    def _write_alone(self, path: str, values: Any) -> None:
        values = np.asarray(values, object if self.dtype == "str" else self.dtype)
        self._create(path, values.shape, values.shape)
        if values.size:
            self.backend.write(path, ..., values)

    def _create(self, path: str, shape: tuple[int, ...], chunks: tuple[int, ...]) -> None:
        """To xarray a name has one length in a group, so most names begin with their array's."""
        known = len(self.dimensions) == len(shape)
        names = self.dimensions if known else [f"dim{i}" for i in range(len(shape))]
        own = path.rpartition("/")[2]
        shared = _SHARED if path == self.path else ()  # a part has only some of the rows
        names = [name if name in shared else f"{own}_{name}" for name in names]
        self.backend.create(path, shape, chunks, self.dtype, names)


@dataclass(frozen=True)
class Whole(Array):
    """A small array of any shape, in one piece."""

    @property
    def pieces(self) -> int:
        return 1

    def create(self) -> None:
        """Its metadata is written with it, when its shape is known."""

    def read_piece(self, piece: int) -> np.ndarray:
        return self._read(self.path)

    def write_piece(self, piece: int, values: Any) -> None:
        self._write_alone(self.path, values)

    def read(self) -> np.ndarray:
        return self.read_piece(0)

    def split(self, values: Any, piece: int) -> Any:
        return values


@dataclass(frozen=True)
class _InBlocks(Array):
    bounds: np.ndarray

    @abstractmethod
    def read_block(self, block: int) -> np.ndarray: ...

    def block(self, block: int) -> np.ndarray:
        """One block of rows, through the worker's cache."""
        return self._cached(block, lambda: self.read_block(block))

    def take(self, rows: np.ndarray, keep: bool = True) -> np.ndarray:
        """The given rows, a block at a time. Without `keep` the cache is left alone."""
        return take_rows(rows, self.bounds, self.block if keep else self.read_block)


@dataclass(frozen=True)
class Chunked(_InBlocks):
    """An ordinary Zarr array, whose chunks are the pieces, in row-major order."""

    shape: tuple[int, ...]
    chunks: tuple[int, ...]

    @property
    def grid(self) -> tuple[int, ...]:
        return tuple(-(-n // size) for n, size in zip(self.shape, self.chunks, strict=True))

    @property
    def pieces(self) -> int:
        return math.prod(self.grid)

    def region(self, piece: int) -> tuple[slice, ...]:
        place = np.unravel_index(piece, self.grid)
        return tuple(
            slice(int(i) * size, min((int(i) + 1) * size, n))
            for i, size, n in zip(place, self.chunks, self.shape, strict=True)
        )

    def create(self) -> None:
        self._create(self.path, self.shape, self.chunks)

    def _read(self, path: str, where: Any = ...) -> np.ndarray:
        values = super()._read(path, where)
        if values.shape != np.broadcast_to(0, self.shape)[where].shape:
            raise damage(self.backend.url, path, f"its shape is no longer {self.shape}")
        return values

    def read_piece(self, piece: int) -> np.ndarray:
        return self._read(self.path, self.region(piece))

    def write_piece(self, piece: int, values: Any) -> None:
        values = np.asarray(values, object) if self.dtype == "str" else values
        self.backend.write(self.path, self.region(piece), values)

    def read_block(self, block: int) -> np.ndarray:
        return self._read(self.path, slice(*map(int, self.bounds[block : block + 2])))

    def read(self) -> np.ndarray:
        return self._read(self.path)

    def split(self, values: Any, piece: int) -> Any:
        region = self.region(piece)
        return values[region if len(region) > 1 else region[0]]  # Arrow takes no tuple


@dataclass(frozen=True)
class Parts(_InBlocks):
    """A group with an array for each block of rows, for data whose length is not known ahead."""

    @property
    def pieces(self) -> int:
        return len(self.bounds) - 1

    def _path(self, piece: int) -> str:
        return f"{self.path}/{self.bounds[piece]}-{self.bounds[piece + 1]}"

    def paths(self) -> list[str]:
        return list(map(self._path, range(self.pieces)))

    def create(self) -> None:
        self.backend.set_attributes(self.path, {})

    def read_piece(self, piece: int) -> np.ndarray:
        return self._read(self._path(piece))

    def write_piece(self, piece: int, values: Any) -> None:
        self._write_alone(self._path(piece), values)

    def read_block(self, block: int) -> np.ndarray:
        return self.read_piece(block)

    def read(self) -> np.ndarray:
        return np.concatenate([self.read_piece(piece) for piece in range(self.pieces)])

    def read_ranges(
        self, pieces: list[int], starts: list[int], stops: list[int], checksums: list[int]
    ) -> bytes:
        """Of a vector in parts: a range of bytes of each piece, checked against its CRC-32C."""
        paths = list(map(self._path, pieces))
        found = self.backend.read_ranges(paths, starts, stops)
        for path, content, checksum in zip(paths, found, checksums, strict=True):
            if google_crc32c.value(content) != checksum:
                raise damage(self.backend.url, path, "a checksum does not match")
        return b"".join(found)
