"""Dask waits for good on workers that are gone, paused or stuck. A run says so, and gives up."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from typing import Any, NamedTuple

import dask
import distributed

from relcon_dask.errors import ResourceError
from relcon_dask.progress import logger
from relcon_dask.wording import duration, few, size

WAIT_SETTING = "relcon.worker-wait"  # in Dask's configuration: seconds to go without any worker
ABSENCE_KEY = "relcon-absence"  # in the scheduler's metadata: an `Absence`, as a list
KEPT = "With a store, finished work is kept."
# All in seconds.
_DEFAULT_WAIT = 600
_LOOK = 2.0  # between looks at the workers
_SAY_AFTER = 20.0  # with no work done; also how long a worker may miss its heartbeats
_GIVE_UP_AFTER = 45.0  # with no work done by paused workers; the least for those that are stuck
_LONG_TASK = 55.0
_BUSY = 15  # percent of a core. An idle worker uses about 3.

WorkerInfo = dict[str, dict[str, Any]]  # by address, as in `Client.scheduler_info`


class Absence(NamedTuple):
    """Why workers are missing, from whoever starts them. If it is `final`, none will come."""

    why: str
    final: bool


class Stall:
    """Judges one wait for workers, from how they look at each moment."""

    def __init__(self, stage: str, scheduler: str, wait: float, now: float) -> None:
        self._stage, self._scheduler, self._wait = stage, scheduler, wait
        self._finished_at = self._worked_at = now
        self._heartbeats: dict[str, tuple[float, float]] = {}  # the last, and when we first saw it
        self._said: set[str] = set()

    def task_finished(self, now: float) -> None:
        self._finished_at = self._worked_at = now

    def judge(self, now: float, workers: WorkerInfo, absence: Absence | None) -> str | None:
        """Why to give up, if it is time to. Before that, it logs a warning."""
        if workers.keys() - self._heartbeats.keys():
            self._worked_at = now
        silent = self._silent(now, workers)
        heard = [worker for address, worker in workers.items() if address not in silent]
        if any(map(_is_working, heard)):
            self._worked_at = now
            if (waited := now - self._finished_at) > _LONG_TASK:
                text = f"No task of the stage {self._stage} has finished for {duration(waited)}."
                self._say("long", f"{text} The workers are still computing.")
            return None
        idle = now - self._worked_at
        if not workers:
            return self._gone(idle, absence or Absence("", final=False))
        if paused := [worker for worker in heard if worker["status"] == "paused"]:
            return self._paused(idle, paused, len(workers))
        return self._stuck(idle, silent)

    def _silent(self, now: float, workers: WorkerInfo) -> list[str]:
        """By our own clock, which need not agree with the scheduler's."""
        before, self._heartbeats = self._heartbeats, {}
        for address, worker in workers.items():
            beat, since = before.get(address, (None, now))
            changed = beat != worker["last_seen"]
            self._heartbeats[address] = worker["last_seen"], now if changed else since
        return [address for address, (_, at) in self._heartbeats.items() if now - at > _SAY_AFTER]

    def _gone(self, idle: float, absence: Absence) -> str | None:
        if absence.final:
            return f"No worker will join the scheduler at {self._scheduler}. {absence.why}"
        if idle > self._wait:
            why = absence.why or "See whether they are still queued, or what their logs say."
            return (
                f"No worker joined the scheduler at {self._scheduler} within {self._wait:g} s."
                f" {why} To wait longer, set --wait, or {WAIT_SETTING} in Dask's configuration."
            )
        if idle > _SAY_AFTER:
            self._say("gone", f"There is no worker. Waiting up to {self._wait:g} s for one.")
        return None

    def _paused(self, idle: float, paused: list[dict[str, Any]], total: int) -> str | None:
        fullest = max(paused, key=lambda worker: worker["metrics"]["memory"])
        cause = (
            f"{len(paused)} of {total} workers paused for lack of memory in the stage"
            f" {self._stage}: one holds {size(fullest['metrics']['memory'])} of its"
            f" {size(fullest['memory_limit'] or 0)}."
        )
        if idle > _GIVE_UP_AFTER:
            return (
                f"{cause} Emptying their caches did not help. Give each more memory"
                " (--memory-limit) or fewer threads (--threads), or set a smaller block_size."
            )
        self._say("paused", f"{cause} Emptying their caches.")
        return None

    def _stuck(self, idle: float, silent: list[str]) -> str | None:
        limit = max(self._wait, _GIVE_UP_AFTER)
        cause = f"The stage {self._stage} has made no progress for {duration(idle)}: "
        if silent:
            cause += f"no heartbeat comes from {few(silent, 3)}, which may be suspended or cut off."
        else:
            cause += "the workers are idle, and may be waiting for the store or the input."
        if idle > limit:
            return f"{cause} To wait longer, set --wait, or {WAIT_SETTING} in Dask's configuration."
        if idle > _SAY_AFTER:
            self._say("stuck", f"{cause} Waiting up to {limit:g} s.")
        return None

    def _say(self, kind: str, text: str) -> None:
        if kind not in self._said:
            self._said.add(kind)
            logger.warning("%s", text)


def _is_working(worker: dict[str, Any]) -> bool:
    """A paused worker finishes the tasks that it has begun, and otherwise just collects garbage."""
    metrics = worker["metrics"]
    may_work = worker["status"] != "paused" or metrics["task_counts"].get("executing")
    return bool(may_work) and metrics["cpu"] >= _BUSY


class Watch:
    """A thread that looks at the workers while the run waits for them."""

    def __init__(self, client: distributed.Client, scheduler: str) -> None:
        self._client, self._scheduler = client, scheduler
        self._wait = float(dask.config.get(WAIT_SETTING, _DEFAULT_WAIT))
        self._waits: dict[Stall, Callable[[str], None]] = {}

    @contextlib.contextmanager
    def running(self, relieve: Callable[[list[str]], None]) -> Iterator[None]:
        """`relieve` is given the workers that have paused. It must not block."""
        stop = threading.Event()
        arguments = stop, relieve
        threading.Thread(target=self._run, name="relcon-watch", args=arguments, daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    @contextlib.contextmanager
    def waiting(self, stage: str, interrupt: Callable[[], object]) -> Iterator[Stall]:
        """If the wait is in vain, calls `interrupt`, and explains the exception that follows."""
        stall, causes = Stall(stage, self._scheduler, self._wait, time.monotonic()), []

        def give_up(cause: str) -> None:
            causes.append(cause)
            interrupt()

        self._waits[stall] = give_up
        try:
            yield stall
        except Exception:
            if causes:
                raise ResourceError(f"{causes[0]} {KEPT}") from None
            raise
        finally:
            del self._waits[stall]

    def _run(self, stop: threading.Event, relieve: Callable[[list[str]], None]) -> None:
        while not stop.wait(min(_LOOK, self._wait / 4)):
            try:
                workers = self._client.scheduler_info(n_workers=-1)["workers"]
                noted = None if workers else self._client.get_metadata(ABSENCE_KEY, None)
            except Exception:  # a lost scheduler fails the tasks by itself
                continue
            if paused := [a for a, worker in workers.items() if worker["status"] == "paused"]:
                relieve(paused)
            for stall, give_up in self._waits.copy().items():
                if cause := stall.judge(time.monotonic(), workers, noted and Absence(*noted)):
                    with contextlib.suppress(Exception):
                        give_up(cause)


def in_thread(function: Callable[..., Any], *arguments: Any, **options: Any) -> Future:
    """Unlike an executor's, this call can be cancelled while it runs, and holds up no exit."""
    future: Future = Future()

    def run() -> None:
        with contextlib.suppress(InvalidStateError):  # it was cancelled
            try:
                future.set_result(function(*arguments, **options))
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
