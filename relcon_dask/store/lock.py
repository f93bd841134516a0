"""One writer at a time, on any file system or object store, with nothing to clean up by hand.

A writer keeps a group `writer-<token>` at the store's root and rewrites it every few seconds.
A claim whose process is gone, or that stops changing, is taken over. Clocks need not agree.
"""

import contextlib
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import psutil

from relcon_dask.errors import StoreError
from relcon_dask.store.backends import Folder

HEARTBEAT = 2.0  # seconds between a writer's heartbeats
LEASE = 30.0  # a writer that is silent for so long counts as dead
STATUS = "status"  # the group that holds the last record of the last run
_PREFIX = "writer-"
_CLOCK_ERROR = 3600.0  # a claim that seems older than this is not worth watching

Record = dict[str, Any]
_released: set[str] = set()  # this process's claims that a failing store would not let it remove


class BusyError(StoreError):
    """A store that another process is writing."""


class Claim:
    """Holds the store within a `with` block. Each heartbeat includes `report()`."""

    def __init__(
        self, folder: Folder, say: Callable[[str], None], report: Callable[[], Record] = dict
    ) -> None:
        self.folder, self._say, self._report = folder, say, report
        self.path = _PREFIX + uuid.uuid4().hex
        self._who = {"host": socket.gethostname(), "pid": os.getpid(), "machine": _machine()}
        self._stop = threading.Event()
        self._thread = threading.Thread(
            target=self._send_heartbeats, name="relcon-writer", daemon=True
        )
        self._lost = False

    def __enter__(self) -> Self:
        try:
            while not self._try():
                time.sleep(random.uniform(0.05, 0.5))
        except BusyError:
            raise
        except BaseException:
            _released.add(self.path)
            raise
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        _released.add(self.path)
        with contextlib.suppress(StoreError):  # then it stays as a dead claim, and blocks nobody
            if not self._lost:
                self._remove(self.path, self._record())
            _released.discard(self.path)

    def check(self) -> None:
        if self._lost:
            raise BusyError(
                f"Another run took over the store {self.folder.url} while this one was stalled."
            )

    def _try(self) -> bool:
        """Claim, then look again: of two that start together, at least one sees the other."""
        for path, record in claims(self.folder).items():
            if self._died(path, record):
                self._remove(path, as_killed(record))
        self.folder.set_attributes(self.path, self._record())
        if claims(self.folder).keys() <= {self.path}:
            return True
        self.folder.remove(self.path)
        return False

    def _died(self, path: str, record: Record) -> bool:
        """False if the writer left by itself meanwhile. Raises if it is alive."""
        if path in _released or process_gone(record) or heartbeat_age(record) > _CLOCK_ERROR:
            return True
        started, told = time.monotonic(), False
        while (waited := time.monotonic() - started) < LEASE:
            if waited > 2 * HEARTBEAT and not told:
                self._say(f"Waiting up to {LEASE:g} s to see whether {writer(record)} is alive.")
                told = True
            time.sleep(HEARTBEAT / 8)
            if (now := self.folder.attributes(path)) is None:
                return False
            if now != record:
                raise BusyError(
                    f"The store {self.folder.url} is being written by {writer(record)}. Wait for"
                    " it, stop it, or use another store. `relcon status` shows how far it is."
                )
        return True

    def _remove(self, path: str, record: Record) -> None:
        if "state" in record:
            self.folder.set_attributes(STATUS, record)
        self.folder.remove(path)

    def _record(self) -> Record:
        return {**self._who, **self._report(), "updated": time.time()}

    def _send_heartbeats(self) -> None:
        while not self._stop.wait(HEARTBEAT):
            with contextlib.suppress(StoreError):  # an outage may pass; if not, the run will say
                self._lost = self.path not in self.folder.children()
                if self._lost:
                    return
                self.folder.set_attributes(self.path, self._record())


def claims(folder: Folder) -> dict[str, Record]:
    paths = [name for name in folder.children() if name.startswith(_PREFIX)]
    return {path: record for path in paths if (record := folder.attributes(path)) is not None}


def as_killed(record: Record) -> Record:
    """The record of a writer that is known to be dead."""
    return record | {"state": "killed"} if record.get("state") == "running" else record


def writer(record: Record) -> str:
    job = f" (SLURM job {record['job']})" if record.get("job") else ""
    return f"process {record.get('pid')} on {record.get('host')}{job}"


def heartbeat_age(record: Record) -> float:
    """Seconds since the writer's last heartbeat, if its clock and ours agree."""
    return time.time() - record.get("updated", 0)


def process_gone(record: Record) -> bool:
    """Whether the writer ran on this machine, and has ended."""
    if record.get("machine") != _machine():
        return False
    try:
        return psutil.Process(record["pid"]).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def process_alive(record: Record) -> bool:
    """Whether the writer ran on this machine, and has not ended. Of another, neither is known."""
    return record.get("machine") == _machine() and not process_gone(record)


def _machine() -> str:
    """Where a process id means one process. The host name won't do: containers may share it."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return socket.gethostname()
