"""A client for each kind of cluster, active for the length of a job."""

import contextlib
import logging
import socket
import ssl
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import dask
import distributed

from relcon_dask.errors import InputError, ResourceError
from relcon_dask.locations import Location
from relcon_dask.plan import Resources
from relcon_dask.runtime import active_runtime, batch_scripts, local, slurm
from relcon_dask.runtime.spec import LOOPBACK, ClusterSpec, require
from relcon_dask.runtime.watch import WAIT_SETTING
from relcon_dask.runtime.workers import Workers
from relcon_dask.wording import install_hint

_CONNECT_WAIT = 30  # seconds
_LOGGERS = "distributed", "distributed.client", "tornado", "tornado.application", "asyncio", "bokeh"
_IDLE = 30  # seconds before an adaptive cluster lets a worker go, and with it the worker's cache


@contextlib.contextmanager
def connected(
    spec: ClusterSpec, say: Callable[[str], None], report: str | None = None
) -> Iterator[None]:
    """Fits within this context run on the cluster. `report` is a path for Dask's report on them."""
    if report is not None:
        if spec.kind == "threads":
            raise InputError("A performance report needs workers: give --workers or --scheduler.")
        require("bokeh", "A performance report")
    if spec.kind == "threads":
        yield
        return
    with contextlib.ExitStack() as stack:
        if not spec.dask_logs:
            stack.enter_context(_quiet_dask())
        if spec.wait:
            stack.enter_context(dask.config.set({WAIT_SETTING: spec.wait}))
        client = _remote(spec) if spec.kind == "scheduler" else _own(spec, stack)
        stack.enter_context(client)
        if link := Workers(client).dashboard:
            say(f"Dashboard: {link}")
            if spec.kind == "slurm" and (address := urlsplit(link)).hostname == LOOPBACK:
                tunnel = f"{address.port}:{address.netloc} {socket.gethostname()}"
                say(f"To reach it from another machine: ssh -N -L {tunnel}")
        elif spec.kind != "scheduler":
            say(f"The dashboard needs bokeh. {install_hint('cluster')}")
        client.subscribe_topic("all", partial(_tell_of_workers, say))
        if spec.kind == "slurm":
            say("Waiting for the first worker job to start.")
        if report is not None:
            stack.enter_context(_reported(report))
        yield


def _tell_of_workers(say: Callable[[str], None], event: tuple[float, Any]) -> None:
    verbs, message = {"add-worker": "joined", "remove-worker": "left"}, event[1]
    if isinstance(message, dict) and message.get("action") in verbs:
        say(f"The worker {message.get('worker')} {verbs[message['action']]}.")


def resources(spec: ClusterSpec) -> Resources:
    """What the cluster has or would have. No worker is started."""
    if spec.kind == "local":
        return local.resources(spec)
    if spec.kind == "slurm":
        memory, driver = batch_scripts.worker_memory(spec), batch_scripts.driver_memory(spec)
        return Resources(spec.most_workers, spec.threads or 1, memory, driver, in_process=False)
    if spec.kind == "threads":
        with active_runtime(local=True) as threads:
            return threads.resources()
    with _quiet_dask(), _remote(spec) as client:
        if not client.nthreads():
            raise ResourceError(
                f"The scheduler at {spec.scheduler} has no workers yet. Describe them in its place,"
                " with --workers, --threads and --memory-limit."
            )
        return Workers(client).resources()


@contextlib.contextmanager
def _reported(path: str) -> Iterator[None]:
    """A failed run is not reported: its scheduler may be gone, or its user in a hurry."""
    report = distributed.performance_report(path, storage_options={"encoding": "utf-8"})
    report.__enter__()
    yield
    with Location.of(path).explained("write"):
        report.__exit__(None, None, None)


def _own(spec: ClusterSpec, stack: contextlib.ExitStack) -> distributed.Client:
    start = slurm.cluster if spec.kind == "slurm" else local.cluster
    try:
        cluster = stack.enter_context(start(spec))
    except (OSError, RuntimeError) as error:
        raise ResourceError(f"The cluster did not start: {error.__cause__ or error}") from error
    if spec.max_workers:
        cluster.adapt(minimum=spec.first_workers, maximum=spec.max_workers, wait_count=_IDLE)
    return distributed.Client(cluster)


def _remote(spec: ClusterSpec) -> distributed.Client:
    files = {
        "tls_ca_file": spec.tls_ca_file,
        "tls_client_cert": spec.tls_cert,
        "tls_client_key": spec.tls_key,
    }
    given = {name: path for name, path in files.items() if path}
    try:
        security = distributed.Security(require_encryption=True, **given) if given else None
        timeout = min(spec.wait or _CONNECT_WAIT, _CONNECT_WAIT)
        connect = partial(distributed.Client, spec.scheduler, security=security, timeout=timeout)
        # A default client that fails to connect would stay the default, and later work would hang.
        connect(set_as_default=False).close()
        return connect()
    except (OSError, ValueError, TypeError, RuntimeError, ssl.SSLError) as error:
        raise ResourceError(
            f"Cannot connect to the scheduler at {spec.scheduler}: {str(error).rstrip('.')}. Check"
            " the address; a tls:// one also needs tls_ca_file, tls_cert and tls_key."
        ) from error


@contextlib.contextmanager
def _quiet_dask() -> Iterator[None]:
    """Dask logs a traceback for each fault, even those that it survives or that we explain."""
    loggers = [logging.getLogger(name) for name in _LOGGERS]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Port \d+ is already in use")
        try:
            for logger in loggers:
                logger.setLevel(logging.CRITICAL + 1)
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
