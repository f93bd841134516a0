"""Where tasks run: on the active `distributed.Client`, or else on threads in this process."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from relcon_dask.runtime.base import Runtime, Task
from relcon_dask.runtime.thread_limits import serial_blas
from relcon_dask.runtime.threads import Threads, usable_cores

__all__ = ["Runtime", "Task", "active_runtime", "usable_cores"]


@contextlib.contextmanager
def active_runtime(local: bool = False) -> Iterator[Runtime]:
    """With `local`, threads even if there is a client: for data that workers cannot reach."""
    import distributed  # slow to import, and reading a finished run seldom needs it

    from relcon_dask.runtime.workers import Workers

    started: contextlib.AbstractContextManager[Runtime]
    # A fit inside a task, as in a parameter sweep, has one of its worker's threads.
    if _found(distributed.get_worker) is not None:
        started = Threads.started(1)
    elif local or (client := _found(distributed.get_client)) is None:
        started = Threads.started(usable_cores())
    else:
        started = Workers(client).watched()
    with serial_blas(), started as runtime:
        yield runtime


def _found(get: Callable[[], Any]) -> Any:
    try:
        return get()
    except ValueError:
        return None
