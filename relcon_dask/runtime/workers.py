"""Tasks on the workers of a `distributed.Client`, which may come, go and die."""

import asyncio
import contextlib
import gc
import importlib.util
import pkgutil
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import Any

import distributed
from distributed.comm import CommClosedError
from distributed.system import memory_limit

from relcon_dask._version import __version__
from relcon_dask.errors import InputError, RelConError, ResourceError
from relcon_dask.numerics.jit import announce_compiling, compile_notice
from relcon_dask.plan import Resources
from relcon_dask.progress import logger
from relcon_dask.runtime.allocator import return_freed_memory, reuse_freed_memory
from relcon_dask.runtime.base import Runtime, Task, even_shares, shrinking_batches, task_graph
from relcon_dask.runtime.thread_limits import serial_blas
from relcon_dask.runtime.watch import KEPT, Stall, Watch, in_thread

SAME_PLACES = (
    "Every worker needs the store and the input at the same path (a shared file system) or URL"
    " (with credentials of its own)."
)
_REFRESH = 2  # seconds between looks at the workers, which come and go
_REFRESH_SWEEP = 2  # seconds between looks at whether a sweep's tasks still have their workers
_QUICK = 0.02  # seconds: about what the scheduler takes over a task, there and back
_DIRECT_IN_A_ROW = 9
# The standard library looks this up, so that it works where this package's functions would not.
_VERSION = "relcon_dask._version:__version__"
_COMPILING = "relcon-compiling"  # a topic of the scheduler's events


class Workers(Runtime):
    def __init__(self, client: distributed.Client) -> None:
        self.client = client
        self._address = client.scheduler.address if client.scheduler else "its last address"
        self._slots: list[str] = []
        self._slots_at = -float("inf")
        self._watch = Watch(client, self._address)
        self._stage = "preflight"
        self._check: Callable[[], None] = lambda: None
        self._free: Task = lambda: None
        self._relief: Future | None = None

    @property
    def dashboard(self) -> str | None:
        if self.client.cluster is not None and importlib.util.find_spec("bokeh") is None:
            return None
        try:
            return self.client.dashboard_link or None
        except KeyError:  # the scheduler serves none
            return None

    @contextlib.contextmanager
    def watched(self) -> Iterator["Workers"]:
        """Within this context, no wait for the workers lasts for good."""
        try:
            self.client.subscribe_topic(_COMPILING, lambda _: announce_compiling(logger.warning))
            with self._watch.running(self._relieve):
                yield self
        except Exception as error:
            lost = isinstance(error, CommClosedError) or self.client.status != "running"
            if isinstance(error, RelConError) or not lost:
                raise
            raise ResourceError(f"The scheduler at {self._address} went away. {KEPT}") from error

    def free_memory_with(self, task: Task) -> None:
        """Run `task` on each worker that pauses for lack of memory."""
        self._free = task

    def _relieve(self, paused: list[str]) -> None:
        if self._relief is None or self._relief.done():
            self._relief = in_thread(
                self.client.run, _freed, self._free, workers=paused, on_error="ignore"
            )

    def check_with(self, check: Callable[[], None]) -> None:
        """Run `check` now, and again before more work is handed out if a worker has joined."""
        self._check, self._slots, self._slots_at = check, [], -float("inf")
        self._refresh_slots()

    def check_releases(self) -> None:
        """The scheduler unpickles the task graph, so it needs this release too."""
        try:
            found = self.client.run_on_scheduler(pkgutil.resolve_name, _VERSION)
        except ImportError as error:
            found = error
        _check_release("The scheduler", found)
        for worker, found in self.everywhere(pkgutil.resolve_name, _VERSION).items():
            _check_release(f"The worker {worker}", found)

    def _refresh_slots(self) -> None:
        if time.monotonic() - self._slots_at > _REFRESH:
            workers = self._workers()
            if workers.keys() - set(self._slots):
                self.check_releases()
                self._check()
            self._slots = [a for a in sorted(workers) for _ in range(workers[a]["nthreads"])]
            self._slots_at = time.monotonic()

    def resources(self) -> Resources:
        workers = self._workers().values()
        return Resources(
            workers=len(workers),
            threads=max(worker["nthreads"] for worker in workers),
            memory=min(worker["memory_limit"] or memory_limit() for worker in workers),
            driver_memory=memory_limit(),
            in_process=False,
        )

    def _workers(self) -> dict[str, Any]:
        """The workers, once there is one. A waiting task is what wakes an adaptive cluster."""
        while not (workers := self.client.scheduler_info(n_workers=-1)["workers"]):
            waiting = self.client.submit(int, key=f"waiting-{uuid.uuid4().hex}")
            with self._awaiting("waiting", [waiting]):
                waiting.result()
        return workers

    def map(
        self, name: str, task: Task, arguments: Sequence[tuple], done: Callable[[], None]
    ) -> list[Any]:
        self._refresh_slots()
        with warnings.catch_warnings():
            # An array in the driver's memory has no other way to the workers.
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = self.client.compute(task_graph(name, partial(_on_worker, task), arguments))
        with self._awaiting(name, futures) as stall:
            for future in distributed.as_completed(futures):
                if future.status != "finished":
                    future.result()
                stall.task_finished(time.monotonic())
                done()
            return self.client.gather(futures)

    def batches(self, pieces: int) -> list[range]:
        """A task costs milliseconds, and blocks in a row share what a worker has cached."""
        self._refresh_slots()
        return shrinking_batches(pieces, len(self._slots))

    def sweep(self, name: str, task: Task, pieces: int, *arguments: Any) -> list[Any]:
        self._refresh_slots()
        shares, homes = self._shared_out(pieces)

        def submit(i: int, **where: Any) -> distributed.Future:
            call = partial(_on_worker, task, shares[i], *arguments)
            return self.client.submit(call, key=f"{name}-{uuid.uuid4().hex}-{i}", **where)

        futures = [submit(i, workers=[home], allow_other_workers=True) for i, home in homes.items()]
        with self._awaiting(name, futures):
            # If a task's worker goes while no other is there, Dask offers it to no newcomer.
            while not _all_done(futures, _REFRESH_SWEEP):
                running = {key for keys in self.client.processing().values() for key in keys}
                for i in [i for i in homes if not futures[i].done()]:
                    if futures[i].key not in running:
                        futures[i] = submit(i)
                        del homes[i]
            return self.client.gather(futures)

    def _shared_out(self, pieces: int) -> tuple[list[range], dict[int, str]]:
        """The shares of a sweep, and the worker that each belongs on."""
        shares, slots = even_shares(pieces, len(self._slots)), self._slots
        return shares, {i: slots[i * len(slots) // len(shares)] for i in range(len(shares))}

    def repeated(self, name: str, task: Task, pieces: int) -> Callable[..., list[Any]]:
        """Sweeps that take less time than scheduling them go straight to the same workers.

        Every tenth is made of tasks all the same. Those show on the dashboard and keep an adaptive
        cluster from retiring the workers. Tasks also take over after any failure.
        """
        direct = 0  # how many more may be

        def sweep(*arguments: Any) -> list[Any]:
            nonlocal direct
            if direct and (results := self._directly(task, pieces, arguments)):
                direct -= 1
                return results
            results = self.sweep(name, partial(_timed, task), pieces, *arguments)
            is_quick = max(seconds for _, seconds in results) < _QUICK
            direct = _DIRECT_IN_A_ROW if is_quick else 0
            return [result for result, _ in results]

        return sweep

    def _directly(self, task: Task, pieces: int, arguments: tuple) -> list[Any] | None:
        """A sweep in one broadcast, or None if a worker failed or has gone."""
        shares, homes = self._shared_out(pieces)
        replies = self._broadcast(_own_shares, task, shares, homes, arguments)
        found = {i: r for own in replies.values() if isinstance(own, dict) for i, r in own.items()}
        return [found[i] for i in homes] if len(found) == len(homes) else None

    @contextlib.contextmanager
    def _awaiting(self, name: str, futures: list[distributed.Future]) -> Iterator[Stall]:
        try:
            with self._watch.waiting(name, lambda: self.client.cancel(futures)) as stall:
                yield stall
        except CancelledError as error:
            raise ResourceError(
                f"The scheduler at {self._address} went away, or cancelled the stage {name}. {KEPT}"
            ) from error
        except InputError as error:
            if not isinstance(error.__context__, FileNotFoundError):
                raise
            raise InputError(f"On a worker: {error}\n{SAME_PLACES}") from None
        except distributed.KilledWorker as error:
            raise ResourceError(
                f"Workers kept dying in a task of the stage {name}, most likely for lack of memory."
                f" Give each more memory or fewer threads. {KEPT}"
            ) from error
        finally:
            for future in futures:
                future.release()

    def everywhere(self, task: Task, *arguments: Any) -> dict[str, Any]:
        # On a thread, so that a slow import or server doesn't silence the worker's heartbeat.
        results = self._broadcast(asyncio.to_thread, task, *arguments)
        # A worker that has just died is no fault: its tasks go elsewhere.
        return {name: r for name, r in results.items() if not isinstance(r, OSError)}

    def _broadcast(self, *call: Any) -> dict[str, Any]:
        replies = in_thread(self.client.run, *call, on_error="return")
        with self._watch.waiting(self._stage, replies.cancel):
            return replies.result()

    def span(self, name: str) -> contextlib.AbstractContextManager[Any]:
        self._stage = name
        return distributed.span(name)


def _check_release(who: str, found: object) -> None:
    if found != __version__:
        has = f"has relcon-dask {found}" if isinstance(found, str) else "cannot import relcon-dask"
        raise ResourceError(
            f"{who} {has}, and this process has {__version__}. Install the same release everywhere."
        )


def _freed(task: Task) -> None:
    task()
    gc.collect()
    return_freed_memory()


def _all_done(futures: list[distributed.Future], seconds: float) -> bool:
    try:
        distributed.wait(futures, seconds)
    except TimeoutError:
        return False
    return True


def _timed(task: Task, *arguments: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return task(*arguments), time.perf_counter() - started


async def _own_shares(
    task: Task,
    shares: list[range],
    homes: dict[int, str],
    arguments: tuple,
    dask_worker: distributed.Worker,
) -> dict[int, Any]:
    own = [i for i, home in homes.items() if home == dask_worker.address]
    calls = (asyncio.to_thread(_on_worker, task, shares[i], *arguments) for i in own)
    return dict(zip(own, await asyncio.gather(*calls), strict=True))


def _on_worker(task: Task, *arguments: Any) -> Any:
    reuse_freed_memory()
    with serial_blas(), compile_notice(_tell_of_compiling):
        return task(*arguments)


def _tell_of_compiling(text: str) -> None:
    with contextlib.suppress(ValueError):  # this thread is not running a task
        distributed.get_worker().log_event(_COMPILING, text)
