"""Tasks on a pool of threads in this process."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dask
from dask.system import cpu_count

from relcon_dask.plan import Resources
from relcon_dask.runtime.base import Runtime, Task, even_shares, task_graph
from relcon_dask.runtime.thread_limits import limit_this_thread


def usable_cores() -> int:
    """The cores that this process was given: by affinity, by its cgroup, or by SLURM."""
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return max(1, min(cpu_count(), int(granted))) if granted.isdigit() else cpu_count()


class Threads(Runtime):
    def __init__(self, pool: ThreadPoolExecutor, threads: int) -> None:
        self._pool, self._threads = pool, threads

    @classmethod
    @contextlib.contextmanager
    def started(cls, threads: int) -> Iterator["Threads"]:
        pool = ThreadPoolExecutor(
            threads, thread_name_prefix="relcon", initializer=limit_this_thread
        )
        try:
            yield cls(pool, threads)
        finally:
            interrupted = isinstance(sys.exception(), KeyboardInterrupt)
            pool.shutdown(wait=not interrupted, cancel_futures=True)

    def resources(self) -> Resources:
        from distributed.system import memory_limit  # slow to import

        memory = memory_limit()
        return Resources(1, self._threads, memory, memory, in_process=True)

    def map(
        self, name: str, task: Task, arguments: Sequence[tuple], done: Callable[[], None]
    ) -> list[Any]:
        lock = threading.Lock()

        def counted(*own: Any) -> Any:
            result = task(*own)
            with lock:
                done()
            return result

        graph = task_graph(name, counted, arguments)
        return list(dask.compute(*graph, scheduler="threads", pool=self._pool))

    def sweep(self, name: str, task: Task, pieces: int, *arguments: Any) -> list[Any]:
        shares = even_shares(pieces, self._threads)
        if len(shares) == 1:
            return [task(shares[0], *arguments)]
        return list(self._pool.map(lambda share: task(share, *arguments), shares))

    def everywhere(self, task: Task, *arguments: Any) -> dict[str, Any]:
        return {"this process": task(*arguments)}
