"""The [cluster] section of a job, checked."""

import importlib.util
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dask.utils import parse_bytes

from relcon_dask.errors import InputError, ResourceError
from relcon_dask.wording import install_hint

LOOPBACK = "127.0.0.1"
_OWN_WORKERS = {"workers", "max_workers", "threads", "memory_limit", "scratch", "dashboard"}
_ANY_WORKERS = {"wait", "dask_logs"}
_BATCH = {"account", "partition", "walltime", "interface", "driver_memory"}
_KEYS = {
    "threads": set(),
    "local": _OWN_WORKERS | _ANY_WORKERS,
    "scheduler": {"scheduler", "tls_ca_file", "tls_cert", "tls_key"} | _ANY_WORKERS,
    "slurm": _OWN_WORKERS | _ANY_WORKERS | _BATCH | {"setup", "directives", "logs"},
}


@dataclass(frozen=True)
class ClusterSpec:
    """The manual's page on clusters describes each field."""

    kind: str = "threads"
    workers: int | None = None
    max_workers: int | None = None
    threads: int | None = None
    memory_limit: str | None = None
    scratch: str | None = None
    dashboard: str | None = None
    wait: float | None = None
    dask_logs: bool = False
    scheduler: str | None = None
    tls_ca_file: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    account: str | None = None
    partition: str | None = None
    walltime: str | None = None
    interface: str | None = None
    driver_memory: str = "4GiB"
    setup: Sequence[str] = ()
    directives: Sequence[str] = ()
    logs: str | None = None
    folder: str = ""  # the job file's

    @classmethod
    def checked(cls, section: dict[str, Any], flags: dict[str, Any]) -> "ClusterSpec":
        """Flags overrule the section. If they ask for another kind of cluster, they replace it."""
        asked, kind = _kind(flags), _kind(section)
        if asked != "threads" and not flags.keys() <= _KEYS[kind]:
            section, kind = {key: section[key] for key in section.keys() & _KEYS[asked]}, asked
        values: dict[str, Any] = {**section, **flags, "kind": kind}
        if unsuited := values.keys() - _KEYS[kind] - {"kind"}:
            key = min(unsuited)
            others = " or ".join(f'"{other}"' for other in _KEYS if key in _KEYS[other])
            raise InputError(f'{key} is for a cluster of kind {others}, and this one is "{kind}".')
        spec = cls(**values)
        spec._check()
        return spec

    def _check(self) -> None:
        if self.kind == "scheduler" and not self.scheduler:
            raise InputError('A cluster of kind "scheduler" needs scheduler = "tcp://HOST:PORT".')
        if self.scheduler and "@" in self.scheduler:
            raise InputError("A scheduler's address takes no user or password. Use tls:// instead.")
        least = {
            "workers": 0 if self.max_workers else 1,
            "max_workers": max(1, self.workers or 0),
            "threads": 1,
            "wait": 1,
        }
        for name, minimum in least.items():
            value = getattr(self, name)
            if value is not None and not minimum <= value < math.inf:
                raise InputError(f"{name} must be {minimum} or more, not {value}.")
        for name in "memory_limit", "driver_memory":
            if (size := getattr(self, name)) is not None and _bytes(size) < 2**20:
                raise InputError(f'{name} must be a size such as "4GiB", not {size!r}.')
        if self.dashboard is not None:
            port = self.dashboard.rpartition(":")[2]
            if ":" not in self.dashboard or not port.isdecimal() or int(port) > 65535:
                raise InputError(f"dashboard must be HOST:PORT or :PORT, not {self.dashboard!r}.")

    @property
    def first_workers(self) -> int:
        """How many to start with. An adaptive cluster never has fewer."""
        return 1 if self.workers is None else self.workers

    @property
    def most_workers(self) -> int:
        return self.max_workers or self.first_workers

    @property
    def log_level(self) -> int:
        """Of Dask's own log."""
        return logging.INFO if self.dask_logs else logging.CRITICAL

    def dashboard_address(self, host: str) -> str:
        """Where the dashboard listens. It has no password, and shows errors that quote cells."""
        address = self.dashboard or f"{LOOPBACK}:8787"
        return host + address if address.startswith(":") else address


def require(module: str, purpose: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise ResourceError(f"{purpose} needs {module}. {install_hint('cluster')}")


def _kind(values: dict[str, Any]) -> str:
    if "kind" in values:
        return values["kind"]
    if "scheduler" in values:
        return "scheduler"
    return "local" if values.keys() & _OWN_WORKERS else "threads"


def _bytes(size: str) -> int:
    try:
        return parse_bytes(size)
    except (ValueError, OverflowError):
        return 0
