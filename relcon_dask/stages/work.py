"""What every stage shares: its fingerprint, its tasks, and skipping the pieces that are done."""

import functools
import inspect
import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Concatenate, ParamSpec

from relcon_dask.plan import Plan
from relcon_dask.progress import Progress
from relcon_dask.runtime import Runtime, Task
from relcon_dask.runtime.allocator import return_freed_memory
from relcon_dask.runtime.base import task_graph
from relcon_dask.store import Array, Stage, Store, cache, fingerprint
from relcon_dask.store.fingerprint import describe
from relcon_dask.store.stage import stage_path

P = ParamSpec("P")


@dataclass
class Context:
    """One run of the pipeline. `stages` collects what it has finished, by name."""

    store: Store
    runtime: Runtime
    plan: Plan
    progress: Progress
    real: str  # the dtype of its large arrays
    stages: dict[str, Stage] = field(default_factory=dict)

    def map(self, name: str, task: Task, arguments: list[tuple]) -> list[Any]:
        return self.runtime.map(name, task, arguments, self.counter(name, len(arguments)))

    def reduce(self, name: str, task: Task, pieces: int, combine: Task, then: Task) -> Any:
        """then(combine([task(i) for each piece])), on a worker, which drops the parts between."""
        parts = task_graph(name, task, [(i,) for i in range(pieces)])
        [combined] = task_graph(name, combine, [(parts,)])
        return self.map(name, then, [(combined,)])[0]

    def counter(self, name: str, total: int | None) -> Callable[[], None]:
        count = itertools.count(1)
        return lambda: self.progress.advance(name, next(count), total)


def stage(
    name: str, revision: int = 1
) -> Callable[[Callable[Concatenate["Work", P], None]], Callable[Concatenate[Context, P], Stage]]:
    """Turn `fill(work, ...)` into `run(context, ...)`, which gives the sealed stage.

    The fingerprint is that of fill's arguments, so fill must depend on nothing else. Raise
    `revision` when a change alters what fill writes, and stores will compute the stage afresh.
    """

    def decorate(
        fill: Callable[Concatenate[Work, P], None],
    ) -> Callable[Concatenate[Context, P], Stage]:
        signature = inspect.signature(fill)

        @functools.wraps(fill)
        def run(context: Context, /, *args: P.args, **kwargs: P.kwargs) -> Stage:
            named = list(signature.bind(context, *args, **kwargs).arguments.items())[1:]
            inputs = describe({"by": fill.__name__, "revision": revision, **dict(named)})
            return _complete(context, name, inputs, lambda work: fill(work, *args, **kwargs))

        return run

    return decorate


def _complete(context: Context, name: str, inputs: Any, fill: Callable[["Work"], None]) -> Stage:
    key, started = fingerprint(name, inputs), time.perf_counter()
    context.progress.start(name)
    context.progress.uses(stage_path(name, key))
    found = context.store.find(name, key)
    if found is None:
        work = Work(context, context.store.begin(name, key, inputs, context.real), begun=False)
        outcome = "computed"
    else:
        work = Work(context, found, begun=True)
        outcome = "repaired" if found.sealed else "resumed"
    with context.runtime.span(name):
        if work.stage.sealed and not work.lacks(*work.stage.arrays()):
            outcome = "reused"
        else:
            fill(work)
            work.delete_scratch()
            work.stage.seal(time.perf_counter() - started)
            work.drop_caches()
    context.progress.finish(name, time.perf_counter() - started, outcome)
    context.stages[name] = work.stage
    return work.stage


@dataclass
class Work:
    """Fills one stage. If it was begun before, only missing or damaged pieces are written."""

    context: Context
    stage: Stage
    begun: bool

    def each(
        self,
        task: Task,
        *arguments: Any,
        writes: Sequence[Array],
        own: Sequence[Any] | None = None,
        batched: bool = False,
    ) -> None:
        """For each piece i, task(i, *arguments) gives piece i of every array in `writes`.

        With `own`, the task gets own[i], which may be a Delayed, in place of i. If `batched`, one
        Dask task may fill several pieces in turn. It would hold all their Delayed values at once.
        """
        lacking = self._lacking(writes)
        pieces = [
            (i, own[i] if own else i, [i in gaps for gaps in lacking])
            for i in sorted(set().union(*lacking))
        ]
        fill = functools.partial(_fill_piece, functools.partial(_call, task, arguments), writes)
        if batched:
            batches = self.context.runtime.batches(len(pieces))
            items = [(pieces[batch.start : batch.stop],) for batch in batches]
            self._map(functools.partial(_in_turn, fill), items)
        else:
            self._map(fill, pieces)

    def once(self, task: Task, *arguments: Any, writes: Sequence[Array]) -> None:
        """One task, on a worker, gives the whole of every array in `writes`."""
        lacking = self._lacking(writes)
        if any(lacking):
            self._map(functools.partial(_fill_arrays, task, arguments, writes, lacking), [()])

    def put(self, array: Array, values: Any) -> None:
        """Write a whole array from the driver."""
        _write(array, values, self._lacking([array])[0])

    def put_long(self, name: str, values: Any) -> None:
        """Declare and write a vector with an entry for each row or point."""
        self.put(self.stage.add_long(name, len(values)), values)

    def keep(self, **values: Any) -> None:
        """Declare and write small arrays."""
        for name, value in values.items():
            self.put(self.stage.add_whole(name), value)

    def lacks(self, *arrays: Array) -> bool:
        return any(self._lacking(arrays))

    def map(self, task: Task, items: Sequence[Any], *arguments: Any) -> list[Any]:
        """task(item, *arguments) for each item, for results that are small enough to gather."""
        return self._map(functools.partial(_call, task, arguments), [(item,) for item in items])

    def sweep(self, task: Task, pieces: int, *arguments: Any, step: str = "") -> list[Any]:
        """See `Runtime.sweep`. The dashboard shows `step` after the stage's name."""
        name = f"{self.stage.name}-{step}".rstrip("-")
        return self.context.runtime.sweep(name, task, pieces, *arguments)

    def repeated(self, task: Task, pieces: int, step: str) -> Callable[..., list[Any]]:
        """See `Runtime.repeated`. Each call counts as a round."""
        sweep = self.context.runtime.repeated(f"{self.stage.name}-{step}", task, pieces)
        tick = self.rounds()

        def counted(*arguments: Any) -> list[Any]:
            results = sweep(*arguments)
            tick()
            return results

        return counted

    def rounds(self) -> Callable[[], None]:
        """A function to call after each round of an iteration."""
        return self.context.counter(self.stage.name, None)

    def delete_scratch(self) -> None:
        """The seal would do it too, but alone, and a gigabyte takes it a second."""
        paths = [path for name in self.stage.scratch() for path in self.stage[name].paths()]
        if self.stage.backend.url is not None and paths:
            mixed = sorted(paths, key=fingerprint)  # so that each share has its part of the large
            self.sweep(_delete, len(mixed), self.stage, mixed, step="delete")

    def drop_caches(self) -> None:
        self.context.runtime.everywhere(release, self.context.store.share.run)

    def _map(self, task: Task, arguments: list[tuple]) -> list[Any]:
        return self.context.map(self.stage.name, task, arguments)

    def _lacking(self, arrays: Sequence[Array]) -> list[set[int]]:
        if not self.begun:
            return [set(range(array.pieces)) for array in arrays]
        return damaged_pieces(self.context.runtime, self.stage.name, arrays)


def damaged_pieces(runtime: Runtime, name: str, arrays: Sequence[Array]) -> list[set[int]]:
    """For each array, the pieces that are missing or fail their checksum, as workers find."""
    most = max((array.pieces for array in arrays), default=0)
    found = runtime.sweep(f"{name}-check", _damaged, most, arrays)
    return [set().union(*shares) for shares in zip(*found, strict=True)]


def _damaged(pieces: range, arrays: Sequence[Array]) -> list[set[int]]:
    return [{i for i in pieces if i < array.pieces and not array.intact(i)} for array in arrays]


def _delete(share: range, own: Stage, paths: list[str]) -> None:
    for i in share:
        own.backend.remove(paths[i])


def release(run: str) -> None:
    """Free what this process has kept for a run."""
    cache.release(run)
    return_freed_memory()


def _call(task: Task, arguments: tuple, item: Any) -> Any:
    return task(item, *arguments)


def _in_turn(fill: Task, pieces: list[tuple]) -> None:
    for piece in pieces:
        fill(*piece)


def _fill_piece(
    task: Task, writes: Sequence[Array], piece: int, item: Any, gaps: list[bool]
) -> None:
    cache.next_task()
    results = task(item) if len(writes) > 1 else [task(item)]
    for array, values, lacking in zip(writes, results, gaps, strict=True):
        if lacking:
            array.write_piece(piece, values)


def _fill_arrays(
    task: Task, arguments: tuple, writes: Sequence[Array], lacking: list[set[int]]
) -> None:
    results = task(*arguments) if len(writes) > 1 else [task(*arguments)]
    for array, values, pieces in zip(writes, results, lacking, strict=True):
        _write(array, values, pieces)


def _write(array: Array, values: Any, pieces: set[int]) -> None:
    for piece in sorted(pieces):
        array.write_piece(piece, array.split(values, piece))
