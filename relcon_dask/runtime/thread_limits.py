"""Dask is the one level of parallelism, so BLAS and OpenMP are held to a thread while tasks run."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_users = 0
_process_wide = contextlib.ExitStack()


@contextlib.contextmanager
def serial_blas() -> Iterator[None]:
    """Some libraries take a limit per thread. For the rest, the last user to leave lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit_the_process()
        _users += 1
    try:
        with _limit():
            yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _process_wide.close()


def limit_this_thread() -> None:
    """For good: call it on a thread that starts and ends within `serial_blas`."""
    _limit()


def _limit_the_process() -> None:
    if all(each.num_threads == 1 for each in _libraries(len(sys.modules)).lib_controllers):
        return  # as on most workers, which would otherwise start a thread for each task
    # threadpoolctl lets only the thread that set OpenBLAS's limit lift it, and the last task to
    # end is seldom the first. So one thread does both.
    keeper = _process_wide.enter_context(ThreadPoolExecutor(1, thread_name_prefix="relcon-blas"))
    held = contextlib.ExitStack()
    _process_wide.callback(lambda: keeper.submit(held.close).result())
    keeper.submit(lambda: held.enter_context(_limit())).result()


def _limit() -> Any:
    return _libraries(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Looking takes milliseconds, so look again only after an import, which may have loaded one."""
    return ThreadpoolController()
