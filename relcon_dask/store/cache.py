"""Blocks that a process keeps in memory between tasks. Whatever is not here is read again."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

T = TypeVar("T")


class Share(NamedTuple):
    """One run's claim on each process's memory."""

    run: str
    limit: int


_lock = threading.Lock()
_held: dict[str, dict[Hashable, Any]] = {}
_used: dict[str, int] = {}
_lowered: dict[str, int] = {}  # limits that `shrink` has put below the runs' own


def fetch(share: Share, key: Hashable, load: Callable[[], T]) -> T:
    """The cached value, or `load()`, which is kept if there is room. Don't modify it.

    A run never evicts its own blocks: it scans them in cycles, where that would make every read
    a miss. It does evict those of other runs, whose drivers may be gone.
    """
    try:
        return _held[share.run][key]
    except KeyError:
        value = load()
    size = _size(value)
    with _lock:
        limit = _lowered.get(share.run, share.limit)
        if _used.get(share.run, 0) + size <= limit and key not in _held.get(share.run, ()):
            if sum(_used.values()) + size > share.limit:
                for run in set(_held) - {share.run}:
                    del _held[run], _used[run]
            _held.setdefault(share.run, {})[key] = value
            _used[share.run] = _used.get(share.run, 0) + size
    return value


def release(run: str) -> None:
    with _lock:
        _held.pop(run, None)
        _used.pop(run, None)
        _lowered.pop(run, None)


def shrink() -> None:
    """Memory is short: drop every block, and let each run keep half as much until its release."""
    with _lock:
        _lowered.update({run: used // 2 for run, used in _used.items()})
        _held.clear()
        _used.clear()


def _size(value: Any) -> int:
    if isinstance(value, tuple | list):
        return sum(map(_size, value))
    if sparse.issparse(value):
        return _size((value.data, value.indices, value.indptr))
    return value.nbytes if isinstance(value, np.ndarray) else 0
