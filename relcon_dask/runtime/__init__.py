"""Where tasks run: on the active `distributed.Client`, or else on threads in this process."""

import contextlib
from collections.abc import Iterator

import distributed

from relcon_dask.runtime.base import Runtime, Task
from relcon_dask.runtime.thread_limits import serial_blas
from relcon_dask.runtime.threads import Threads, usable_cores
from relcon_dask.runtime.workers import Workers

__all__ = ["Runtime", "Task", "Workers", "active_runtime", "usable_cores"]


@contextlib.contextmanager
def active_runtime(local: bool = False) -> Iterator[Runtime]:
    """With `local`, threads even if there is a client: for data that workers cannot reach."""
    started: contextlib.AbstractContextManager[Runtime]
    if _in_task():  # a fit inside a task, as in a parameter sweep, has one of its worker's threads
        started = Threads.started(1)
    elif local or (client := _active_client()) is None:
        started = Threads.started(usable_cores())
    else:
        started = Workers(client).watched()
    with serial_blas(), started as runtime:
        yield runtime


def _active_client() -> distributed.Client | None:
    try:
        return distributed.get_client()
    except ValueError:
        return None


def _in_task() -> bool:
    try:
        return bool(distributed.get_worker())
    except ValueError:
        return False
