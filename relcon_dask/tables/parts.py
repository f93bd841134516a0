"""What every table with columns becomes: Arrow tables of consecutive rows, and work on each."""

import os
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import uuid4

import dask
import pyarrow as pa
from dask.delayed import Delayed

from relcon_dask.runtime import active_runtime

PART_CELLS = 2**22

# Gives some columns of its rows. Where a Dask frame has yet to compute them, it is a Delayed one.
Part = Callable[[list[str]], pa.Table]

_removals: list[Callable[[], Any]] = []


class Scratch:
    """A temporary folder for parsed text, which goes when the last reference to it does."""

    def __init__(self, needed_bytes: int) -> None:
        self.folder = None
        with suppress(OSError):
            parent = dask.config.get("temporary-directory", None) or tempfile.gettempdir()
            if shutil.disk_usage(parent).free > 2 * needed_bytes:
                self.folder = os.path.abspath(tempfile.mkdtemp(prefix="relcon-input-", dir=parent))
                _removals.append(weakref.finalize(self, shutil.rmtree, self.folder, True))


@contextmanager
def scratch_removed() -> Iterator[None]:
    """Remove such folders on leaving, for a command that a signal ends without any clean-up."""
    try:
        yield
    finally:
        while _removals:
            _removals.pop()()


def once(scratch: Scratch | None, name: str, make: Callable[[], Any]) -> Any:
    """What `make` gives, kept under `name`. A worker that cannot see the folder makes it again."""
    if scratch is None or scratch.folder is None:
        return make()
    path = os.path.join(scratch.folder, name)
    with suppress(OSError), open(path, "rb") as kept:
        return pickle.load(kept)
    made, draft = make(), f"{path}.{uuid4().hex}"
    with suppress(OSError):
        with open(draft, "wb") as file:
            pickle.dump(made, file, pickle.HIGHEST_PROTOCOL)
        os.replace(draft, path)
    return made


@dataclass(frozen=True)
class Columns:
    """A source whose cells have been parsed, but not yet interpreted."""

    name: str
    names: list[str]
    parts: Sequence[Part | Delayed]
    named: bool = True  # False where the names are made up from positions
    held: bool = True  # whether the driver reads it, and not the workers
    # For a part, such as "x.csv, line" and each row's number. By default, rows count from 0.
    numbering: Callable[[int], tuple[str, Sequence[int]]] | None = None
    notes: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    separator: str | None = None
    scratch: Scratch | None = None

    def map(self, function: Callable[[Part], Any]) -> list[Any]:
        return computed([task(function, part) for part in self.parts], self.held)


def select(table: pa.Table, names: list[str]) -> pa.Table:
    """Those columns. One that the table lacks, as an older file of a folder may, is empty."""
    own = set(table.column_names)
    return pa.table({n: table[n] if n in own else pa.nulls(len(table)) for n in names})


def arrays(part: Part, names: list[str]) -> list[pa.Array]:
    """Some columns of a part, each in one piece."""
    columns = part(names).columns
    return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in columns]


def task(function: Callable[..., Any], *inputs: Any, **constants: Any) -> Delayed:
    """A "read" task. Dask neither hashes nor searches what is not Delayed, however large."""
    if not any(isinstance(each, Delayed) for each in inputs):
        function, inputs = partial(function, *inputs), ()
    call = dask.delayed(partial(function, **constants), name="read", traverse=False)
    return call(*inputs, dask_key_name=f"read-{uuid4().hex}")


def computed(tasks: Sequence[Delayed], held: bool) -> list[Any]:
    """Their results: from the workers if there are any, unless the driver holds the input."""
    if held and len(tasks) == 1:
        return [tasks[0].compute(scheduler="sync")]
    with active_runtime(local=held) as runtime:
        return runtime.map("read", _same, [(each,) for each in tasks], lambda: None)


def _same(result: Any) -> Any:
    return result
