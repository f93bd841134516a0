"""What stages ask of a runtime, whether it is threads or a cluster."""

import contextlib
import functools
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import dask
from dask.delayed import Delayed

from relcon_dask.plan import Resources

Task = Callable[..., Any]
_LONGEST_BATCH = 16


class Runtime(ABC):
    """Tasks are named after their stage, which is how the dashboard groups them."""

    @property
    def dashboard(self) -> str | None:
        return None

    @abstractmethod
    def resources(self) -> Resources: ...

    @abstractmethod
    def map(
        self, name: str, task: Task, arguments: Sequence[tuple], done: Callable[[], None]
    ) -> list[Any]:
        """task(*each of `arguments`), which may hold Delayed values. Calls `done` after each."""

    @abstractmethod
    def sweep(self, name: str, task: Task, pieces: int, *arguments: Any) -> list[Any]:
        """task(a range of pieces, *arguments), once per worker thread, in the pieces' order.

        A worker gets the same range each time, so that its cache keeps serving it.
        """

    def batches(self, pieces: int) -> list[range]:
        """Which pieces one task should fill, where each needs nothing but the store."""
        return [range(i, i + 1) for i in range(pieces)]

    def repeated(self, name: str, task: Task, pieces: int) -> Callable[..., list[Any]]:
        """A `sweep` to call again and again, with arguments that each take about as long."""
        return functools.partial(self.sweep, name, task, pieces)

    @abstractmethod
    def everywhere(self, task: Task, *arguments: Any) -> dict[str, Any]:
        """Run a quick task in each worker process. The results are keyed by its address."""

    def span(self, name: str) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()


def task_graph(name: str, task: Task, arguments: Sequence[tuple]) -> list[Delayed]:
    token = uuid.uuid4().hex
    call = dask.delayed(task, name=f"{name}-{token}", traverse=False)
    # Dask takes equal tasks by their keys as text. Blocks in a row share neighbours in the cache.
    keys = [(f"{name}-{token}", f"{i:07}") for i in range(len(arguments))]
    return [call(*own, dask_key_name=key) for key, own in zip(keys, arguments, strict=True)]


def shrinking_batches(pieces: int, slots: int) -> list[range]:
    """Each is half a slot's share of what is left, so that all slots finish together."""
    batches, start = [], 0
    while start < pieces:
        size = min(max((pieces - start) // (2 * slots), 1), _LONGEST_BATCH)
        batches.append(range(start, start + size))
        start += size
    return batches


def even_shares(pieces: int, slots: int) -> list[range]:
    count = max(1, min(pieces, slots))
    return [range(i * pieces // count, (i + 1) * pieces // count) for i in range(count)]
