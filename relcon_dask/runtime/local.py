"""Worker processes on this machine, on loopback, over TLS that is made for this job."""

import contextlib
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from multiprocessing import forkserver, resource_tracker

import dask
import distributed
from dask.utils import parse_bytes
from distributed.system import memory_limit

from relcon_dask.plan import Resources
from relcon_dask.runtime import usable_cores
from relcon_dask.runtime.spec import LOOPBACK, ClusterSpec

_FORKS = sys.platform == "linux"  # macOS's libraries do not survive a fork, and Windows has none


def resources(spec: ClusterSpec) -> Resources:
    """By default the workers share this process's cores and memory evenly."""
    threads = spec.threads or max(1, usable_cores() // spec.most_workers)
    memory = parse_bytes(spec.memory_limit or memory_limit() // spec.most_workers)
    return Resources(spec.most_workers, threads, memory, memory_limit(), in_process=False)


def start_fork_server() -> None:
    """Begin to import what workers need, once for them all, while this process goes on."""
    if not _FORKS:
        return
    before = dict(os.environ)
    # A nanny would set these for its worker, and they must be there before NumPy is loaded.
    wanted = dask.config.get("distributed.nanny.pre-spawn-environ")
    added = {name: str(value) for name, value in wanted.items() if value is not None} | before
    # The server is a `python -c`, which would otherwise import from the working folder.
    added |= {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}
    multiprocessing.set_forkserver_preload(["relcon_dask.preload"])
    os.environ.update(added)
    try:
        with _children_deaf_to_ctrl_c():
            forkserver.ensure_running()
    finally:
        for name in added.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextlib.contextmanager
def cluster(spec: ClusterSpec) -> Iterator[distributed.LocalCluster]:
    each = resources(spec)
    start_fork_server()
    method = {"distributed.worker.multiprocessing-method": "forkserver"} if _FORKS else {}
    with dask.config.set(method), contextlib.ExitStack() as stack:
        with _children_deaf_to_ctrl_c():
            started = distributed.LocalCluster(
                n_workers=spec.first_workers,
                threads_per_worker=each.threads,
                memory_limit=each.memory,
                local_directory=spec.scratch,
                host=LOOPBACK,
                security=True,  # or the machine's other users could run code as this one
                dashboard_address=spec.dashboard_address(LOOPBACK),
                silence_logs=spec.log_level,
            )
            stack.enter_context(started)
        yield started


@contextlib.contextmanager
def _children_deaf_to_ctrl_c() -> Iterator[None]:
    """A terminal sends Ctrl-C to the workers too, and each would print a traceback.

    Threads and processes inherit the blocked signal. This thread gets it once the block is lifted.
    """
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it later would lift the block
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
