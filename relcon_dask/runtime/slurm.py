"""A scheduler in this process and workers in SLURM jobs, over TLS that is made for this job."""

import asyncio
import contextlib
import ipaddress
import socket
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import dask
import distributed
from distributed.deploy.spec import ProcessInterface
from distributed.utils import get_ip_interface

from relcon_dask.errors import ResourceError
from relcon_dask.runtime import batch_scripts, slurm_commands, submission, tls_keys
from relcon_dask.runtime.spec import LOOPBACK, ClusterSpec
from relcon_dask.runtime.watch import ABSENCE_KEY, Absence
from relcon_dask.runtime.worker_jobs import WorkerJobs, clear_earlier_runs

_LOOK = 0.5  # seconds between looks at the scheduler's workers
_LONGEST_PAUSE = 30  # seconds between calls of squeue, which all of a site's users share


class _WorkerJob(ProcessInterface):
    """How a `SpecCluster` starts and stops one of its workers."""

    def __init__(self, scheduler: str, name: object, jobs: WorkerJobs) -> None:
        super().__init__()
        self._scheduler, self._name, self._jobs = scheduler, str(name), jobs

    async def start(self) -> None:
        await asyncio.to_thread(self._jobs.add, self._name, self._scheduler)
        await super().start()

    async def close(self) -> None:
        await asyncio.to_thread(self._jobs.remove, self._name)
        await super().close()


@contextlib.contextmanager
def cluster(spec: ClusterSpec) -> Iterator[distributed.SpecCluster]:
    site, logs = submission.prepare(spec), batch_scripts.log_folder(spec)
    host = _own_address(spec.interface, site)
    clear_earlier_runs(logs, site)
    security = _credentials(tls_keys.folder(logs, tls_keys.run_name()))
    options = {"host": host, "port": 0, "protocol": "tls://", "security": security}
    dashboard = spec.dashboard_address(host)
    options |= {"dashboard": True, "dashboard_address": dashboard}
    jobs, stop = WorkerJobs(spec, site, security), threading.Event()
    with contextlib.ExitStack() as stack:
        stack.callback(jobs.close)
        # Dask would cancel a lost worker's job after 15 s, while SLURM holds it for a requeue.
        stack.enter_context(dask.config.set({"distributed.deploy.lost-worker-timeout": "52 weeks"}))
        if dashboard.startswith(LOOPBACK):  # Dask's link would have the scheduler's address
            link = f"http://{LOOPBACK}:{{port}}/status"
            stack.enter_context(dask.config.set({"distributed.dashboard.link": link}))
        started = distributed.SpecCluster(
            scheduler={"cls": distributed.Scheduler, "options": options},
            worker={"cls": _WorkerJob, "options": {"jobs": jobs}},
            security=security,
            silence_logs=spec.log_level,
        )
        stack.enter_context(started)
        client = stack.enter_context(distributed.Client(started, set_as_default=False))
        stack.callback(jobs.close)  # first of all, since SIGKILL soon follows SIGTERM
        stack.callback(stop.set)
        threading.Thread(target=_supervise, args=[jobs, client, stop], daemon=True).start()
        started.scale(spec.first_workers)
        yield started


def _supervise(jobs: WorkerJobs, client: distributed.Client, stop: threading.Event) -> None:
    """Ask SLURM only while workers are missing, and less often the longer the same ones are."""
    missing: set[str] = set()
    pause, due = _LOOK, 0.0
    while not stop.wait(_LOOK):
        with contextlib.suppress(Exception):  # the run itself reports a lost scheduler
            workers = client.scheduler_info(n_workers=-1)["workers"].values()
            before, missing = missing, jobs.missing({str(worker["name"]) for worker in workers})
            if missing != before:
                pause, due = _LOOK, 0.0
                client.set_metadata(ABSENCE_KEY, None)
            if missing and time.monotonic() >= due:
                pause = min(1.5 * pause, _LONGEST_PAUSE)
                due = time.monotonic() + pause
                try:
                    absence = jobs.look_after(missing)
                except ResourceError as error:  # the controller may be restarting
                    absence = Absence(str(error), final=False)
                client.set_metadata(ABSENCE_KEY, list(absence))


def _credentials(folder: Path) -> distributed.Security:
    """A new key and a certificate signed by it, which workers find in `folder`."""
    security = distributed.Security.temporary()
    tls_keys.write(security, folder)
    return security


def _own_address(interface: str | None, site: str) -> str:
    """An address of this machine that the compute nodes can reach."""
    try:
        if interface is not None:
            return get_ip_interface(interface)
        named = socket.gethostbyname(socket.gethostname())
        if not _is_loopback(named):
            return named
        nodes = map(socket.gethostbyname, slurm_commands.node_addresses(site))
        other = next((node for node in nodes if not _is_loopback(node)), None)
        if other is None:  # this machine is the whole cluster
            return named
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect((other, 1))  # this picks a route, and sends nothing
            return probe.getsockname()[0]
    except (OSError, ValueError) as error:
        raise ResourceError(
            f"Cannot tell which address the scheduler should listen on: {error}. Set interface to"
            " the network that the compute nodes share."
        ) from None


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback
