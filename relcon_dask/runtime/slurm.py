"""A scheduler in this process and workers in SLURM jobs, over TLS that is made for this job."""

import contextlib
import os
import shutil
import socket
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import distributed
from dask_jobqueue.slurm import SLURMCluster, SLURMJob
from distributed.utils import get_ip_interface

from relcon_dask.errors import ResourceError
from relcon_dask.runtime import batch_scripts, sbatch
from relcon_dask.runtime.spec import ClusterSpec


class _WorkerJob(SLURMJob):
    """dask-jobqueue pastes paths into its scripts unquoted, so it is given a finished one."""

    def __init__(self, *args: Any, script: Callable[[str, str], str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._script = script

    def job_script(self) -> str:
        return self._script(self.scheduler, self.name)


class _Cluster(SLURMCluster):
    job_cls: Any = _WorkerJob


@contextlib.contextmanager
def cluster(spec: ClusterSpec) -> Iterator[SLURMCluster]:
    job = os.environ.get(batch_scripts.JOB_VARIABLE) or uuid.uuid4().hex[:8]
    name, host = f"relcon-{job}-worker", _own_address(spec.interface)
    keys = Path(batch_scripts.log_folder(spec), f".relcon-{job}-tls")
    with contextlib.ExitStack() as stack:
        sbatch.cancel_named(name)  # what this job left behind, if it was killed and requeued
        stack.callback(shutil.rmtree, keys, ignore_errors=True)
        started = _Cluster(
            script=partial(batch_scripts.worker_script, spec, name, str(keys)),
            cores=spec.threads or 1,
            memory=spec.memory_limit or batch_scripts.WORKER_MEMORY,
            processes=1,
            security=_credentials(keys),
            scheduler_options={"host": host, "dashboard_address": spec.dashboard_address(host)},
            silence_logs=spec.log_level,
        )
        stack.callback(_cancel, name)  # also those whose ids sbatch had not yet given
        stack.enter_context(started)
        stack.callback(_cancel, name)  # first of all, since SIGKILL soon follows SIGTERM
        started.scale(spec.first_workers)
        yield started


def _cancel(name: str) -> None:
    with contextlib.suppress(ResourceError):  # workers also end once their scheduler has
        sbatch.cancel_named(name)


def _own_address(interface: str | None) -> str:
    try:
        if interface is not None:
            return get_ip_interface(interface)
        return socket.gethostbyname(socket.gethostname())
    except (OSError, ValueError) as error:
        raise ResourceError(
            f"Cannot tell which address the scheduler should listen on: {error}. Set interface to"
            " the network that the compute nodes share."
        ) from None


def _credentials(folder: Path) -> distributed.Security:
    """A new key and a certificate signed by it, which only this user can read."""
    made = distributed.Security.temporary().get_tls_config_for_role("worker")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    paths: dict[str, str] = {}
    for part in "key", "cert":
        path = folder / f"{part}.pem"
        path.touch(mode=0o600)
        path.write_text(made[part])
        paths |= {f"tls_{role}_{part}": str(path) for role in ("client", "scheduler", "worker")}
    return distributed.Security(
        require_encryption=True, tls_ca_file=paths["tls_worker_cert"], **paths
    )
