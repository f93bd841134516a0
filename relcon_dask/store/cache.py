"""Blocks that a process keeps in memory between tasks. Whatever is not here is read again."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

T = TypeVar("T")


class Share(NamedTuple):
    """One run's claim on each process's memory."""

    run: str
    limit: int


@dataclass
class _Entry:
    value: Any
    size: int
    task: int  # the last that used it


_STALE = 4  # tasks

_lock = threading.Lock()
_held: dict[str, OrderedDict[Hashable, _Entry]] = {}  # the least recently used come first
_used: dict[str, int] = {}
_lowered: dict[str, int] = {}  # limits that `shrink` has put below the runs' own
_task = 0


def next_task() -> None:
    global _task
    _task += 1


def fetch(share: Share, key: Hashable, load: Callable[[], T]) -> T:
    """The cached value, or `load()`, which is kept if there is room. Don't modify it.

    A block gives way once several tasks have passed it by, and no sooner: some stages scan all
    blocks in cycles, where that would make every read a miss. Those of other runs, whose drivers
    may be gone, give way at once.
    """
    with _lock:
        if key in _held.get(share.run, ()):
            entry = _held[share.run][key]
            _held[share.run].move_to_end(key)
            entry.task = _task
            return entry.value
    value = load()
    entry = _Entry(value, _size(value), _task)
    with _lock:
        _admit(share, key, entry)
    return value


def _admit(share: Share, key: Hashable, entry: _Entry) -> None:
    room = _lowered.get(share.run, share.limit) - entry.size
    if room < 0 or key in _held.get(share.run, ()):
        return
    own = _held.setdefault(share.run, OrderedDict())
    while _used.setdefault(share.run, 0) > room:
        if _task - next(iter(own.values())).task <= _STALE:
            return
        _used[share.run] -= own.popitem(last=False)[1].size
    if sum(_used.values()) + entry.size > share.limit:
        for run in set(_held) - {share.run}:
            del _held[run], _used[run]
    own[key] = entry
    _used[share.run] += entry.size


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
