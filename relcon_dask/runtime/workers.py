"""Tasks on the workers of a `distributed.Client`, which may come, go and die."""

import asyncio
import contextlib
import importlib.util
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

import dask
import distributed
from distributed.comm import CommClosedError
from distributed.system import memory_limit

from relcon_dask.errors import RelConError, ResourceError
from relcon_dask.plan import Resources
from relcon_dask.runtime.allocator import reuse_memory
from relcon_dask.runtime.base import Runtime, Task, even_shares, task_graph
from relcon_dask.runtime.thread_limits import serial_blas

WAIT_SETTING = "relcon.worker-wait"  # in Dask's configuration: seconds to go without any worker
_DEFAULT_WAIT = 600
_ROLL_CALL = 2  # seconds between looks at the workers, which come and go
_QUICK = 0.02  # seconds: about what the scheduler takes over a task, there and back
_DIRECT_IN_A_ROW = 9


class Workers(Runtime):
    def __init__(self, client: distributed.Client) -> None:
        self.client = client
        self._address = client.scheduler.address if client.scheduler else "its last address"
        self._slots: list[str] = []
        self._slots_at = -float("inf")
        self._wait = float(dask.config.get(WAIT_SETTING, _DEFAULT_WAIT))
        self._awaited: list[distributed.Future] = []
        self._deserted = False
        self._vet: Callable[[], None] = lambda: None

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
        """Dask would wait for good once its last worker has gone. This gives up in time."""
        stop = threading.Event()
        threading.Thread(target=self._watch, args=[stop], name="relcon-watch", daemon=True).start()
        try:
            yield self
            self.everywhere(reuse_memory, False)
        except Exception as error:
            lost = isinstance(error, CommClosedError) or self.client.status != "running"
            if isinstance(error, RelConError) or not lost:
                raise
            raise ResourceError(
                f"The scheduler at {self._address} went away. With a store, finished work is kept."
            ) from error
        finally:
            stop.set()

    def _watch(self, stop: threading.Event) -> None:
        seen = time.monotonic()
        while not stop.wait(min(5, self._wait / 4)):
            with contextlib.suppress(Exception):  # a lost scheduler fails the tasks by itself
                if self.client.nthreads():
                    seen = time.monotonic()
                elif time.monotonic() - seen > self._wait:
                    self._deserted = True
                    self.client.cancel(self._awaited)

    def vet_with(self, check: Callable[[], None]) -> None:
        """Run `check` now, and again before more work is handed out if a worker has joined."""
        self._vet, self._slots, self._slots_at = check, [], -float("inf")
        self._roll_call()

    def _roll_call(self) -> None:
        if time.monotonic() - self._slots_at > _ROLL_CALL:
            workers = self._workers()
            if workers.keys() - set(self._slots):
                self._vet()
                self.everywhere(reuse_memory, True)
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
            with self._watching("waiting", [waiting]):
                waiting.result()
        return workers

    def map(
        self, name: str, task: Task, arguments: Sequence[tuple], done: Callable[[], None]
    ) -> list[Any]:
        self._roll_call()
        with warnings.catch_warnings():
            # An array in the driver's memory has no other way to the workers.
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = self.client.compute(task_graph(name, partial(_on_worker, task), arguments))
        with self._watching(name, futures):
            for future in distributed.as_completed(futures):
                if future.status != "finished":
                    future.result()
                done()
            return self.client.gather(futures)

    def sweep(self, name: str, task: Task, pieces: int, *arguments: Any) -> list[Any]:
        self._roll_call()
        shares, homes = self._shared_out(pieces)

        def submit(i: int, **where: Any) -> distributed.Future:
            call = partial(_on_worker, task, shares[i], *arguments)
            return self.client.submit(call, key=f"{name}-{uuid.uuid4().hex}-{i}", **where)

        futures = [submit(i, workers=[home], allow_other_workers=True) for i, home in homes.items()]
        with self._watching(name, futures):
            # If a task's worker goes while no other is there, Dask offers it to no newcomer.
            while not _all_done(futures, 2):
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
            direct = _DIRECT_IN_A_ROW * (max(seconds for _, seconds in results) < _QUICK)
            return [result for result, _ in results]

        return sweep

    def _directly(self, task: Task, pieces: int, arguments: tuple) -> list[Any] | None:
        """A sweep in one broadcast, or None if a worker failed or has gone."""
        shares, homes = self._shared_out(pieces)
        replies = self.client.run(_own_shares, task, shares, homes, arguments, on_error="return")
        found = {i: r for own in replies.values() if isinstance(own, dict) for i, r in own.items()}
        return [found[i] for i in homes] if len(found) == len(homes) else None

    @contextlib.contextmanager
    def _watching(self, name: str, futures: list[distributed.Future]) -> Iterator[None]:
        self._awaited = futures
        try:
            yield
        except CancelledError as error:
            if not self._deserted:
                raise ResourceError(
                    f"The scheduler at {self._address} went away, or cancelled the stage {name}."
                    " With a store, finished work is kept."
                ) from error
            raise ResourceError(
                f"No worker joined the scheduler at {self._address} within {self._wait:g} s. See"
                " whether they are still queued, or what their logs say; or wait longer (--wait, or"
                f" {WAIT_SETTING} in Dask's configuration). With a store, finished work is kept."
            ) from None
        except distributed.KilledWorker as error:
            raise ResourceError(
                f"Workers kept dying in a task of the stage {name}, most likely for lack of memory."
                " Give each more memory or fewer threads. With a store, finished work is kept."
            ) from error
        finally:
            self._awaited = []
            for future in futures:
                future.release()

    def everywhere(self, task: Task, *arguments: Any) -> dict[str, Any]:
        # On a thread, so that a slow import or server doesn't silence the worker's heartbeat.
        results = self.client.run(asyncio.to_thread, task, *arguments, on_error="return")
        # A worker that has just died is no fault: its tasks go elsewhere.
        return {name: r for name, r in results.items() if not isinstance(r, OSError)}

    def span(self, name: str) -> contextlib.AbstractContextManager[Any]:
        return distributed.span(name)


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
    with serial_blas():
        return task(*arguments)
