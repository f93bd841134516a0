"""One stage's group in a store: the arrays that it declares, and the seal that it gets last."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relcon_dask.store.arrays import Array, Chunked, Parts, Whole, block_bounds
from relcon_dask.store.backends import Backend, Memory
from relcon_dask.store.cache import Share
from relcon_dask.store.fingerprint import fingerprint
from relcon_dask.store.schema import SCHEMA

SCRATCH = "scratch_"


@dataclass(frozen=True, eq=False)
class Stage:
    """A small handle that tasks can carry. `record` is the group's attributes."""

    backend: Backend
    share: Share
    record: dict[str, Any]

    @property
    def name(self) -> str:
        return self.record["stage"]

    @property
    def fingerprint(self) -> str:
        return self.record["fingerprint"]

    @property
    def path(self) -> str:
        return stage_path(self.name, self.fingerprint)

    @property
    def sealed(self) -> bool:
        return self.record["sealed"]

    def __contains__(self, name: str) -> bool:
        return name in self.record["arrays"]

    def __getitem__(self, name: str) -> Any:
        layout = self.record["arrays"][name]
        spec = SCHEMA.get(self.name, {}).get(name)
        dimensions = spec.dimensions.split() if spec else []
        common = self.backend, self.share, f"{self.path}/{name}", layout["dtype"], dimensions
        if "chunks" in layout:
            shape, chunks = tuple(layout["shape"]), tuple(layout["chunks"])
            return Chunked(*common, block_bounds(shape[0], chunks[0]), shape, chunks)
        if "bounds" in layout:
            return Parts(*common, np.array(layout["bounds"]))
        return Whole(*common)

    def arrays(self) -> list[Array]:
        return [self[name] for name in self.record["arrays"]]

    def is_intact(self) -> bool:
        return all(array.intact(i) for array in self.arrays() for i in range(array.pieces))

    def number(self, name: str) -> Any:
        """A stored scalar, as a Python number."""
        return self[name].read().item()

    def add_whole(self, name: str, dtype: str | None = None) -> Whole:
        return self._add(name, dtype)

    def add_chunked(
        self, name: str, shape: tuple[int, ...], chunks: tuple[int, ...], dtype: str | None = None
    ) -> Chunked:
        """Dimensions beyond those in `chunks` are not split."""
        sizes = [*chunks, *shape[len(chunks) :]]
        sizes = [max(1, int(min(size, n))) for size, n in zip(sizes, shape, strict=True)]
        return self._add(name, dtype, shape=list(map(int, shape)), chunks=sizes)

    def add_long(self, name: str, length: int, dtype: str | None = None) -> Chunked:
        """A vector with an entry for each row or point, which one task writes."""
        return self.add_chunked(name, (length,), (2**20,), dtype)

    def add_parts(self, name: str, bounds: np.ndarray, dtype: str | None = None) -> Parts:
        return self._add(name, dtype, bounds=bounds.tolist())

    def _add(self, name: str, dtype: str | None, **layout: Any) -> Any:
        """Only scratch arrays, which are deleted at the seal, may be absent from the schema."""
        if not name.startswith(SCRATCH):
            dtype = SCHEMA[self.name][name].dtype
        dtype = self.record["real"] if dtype in (None, "real") else dtype
        self.record["arrays"][name] = {"dtype": dtype, **layout}
        array = self[name]
        array.create()
        return array

    def save(self) -> None:
        self.backend.set_attributes(self.path, self.record)

    def copy_to(self, backend: Backend) -> None:
        copy = Stage(backend, self.share, self.record)
        for source, target in zip(self.arrays(), copy.arrays(), strict=True):
            target.create()
            for piece in range(source.pieces):
                target.write_piece(piece, source.read_piece(piece))
        copy.save()

    def in_memory(self, **arrays: np.ndarray) -> "Stage":
        """A stage of this name that belongs to no store, and has just these arrays."""
        record = self.record | {"fingerprint": fingerprint(arrays), "arrays": {}}
        made = Stage(Memory(), self.share, record)
        for name, values in arrays.items():
            made.add_chunked(name, values.shape, values.shape).write_piece(0, values)
        return made

    def scratch(self) -> list[str]:
        return [name for name in self.record["arrays"] if name.startswith(SCRATCH)]

    def seal(self, seconds: float) -> None:
        for name in self.scratch():
            self.backend.remove(f"{self.path}/{name}")
            del self.record["arrays"][name]
        self.record.setdefault("seconds", round(seconds, 3))
        self.record["sealed"] = True
        self.save()


def stage_path(name: str, fingerprint: str) -> str:
    return f"stages/{name}-{fingerprint}"
