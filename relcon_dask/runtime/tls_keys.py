"""The TLS key of a run on SLURM, which its workers read from the folder of logs."""

import os
import shutil
import socket
from pathlib import Path

import distributed
import psutil

from relcon_dask.errors import ResourceError
from relcon_dask.runtime.batch_scripts import JOB_VARIABLE, worker_name
from relcon_dask.runtime.slurm_commands import QueuedJob

_PREFIX, _SUFFIX = ".relcon-", "-tls"


def run_name() -> str:
    """The driver's job id, or else its host and process, so that others can tell when it ends."""
    return os.environ.get(JOB_VARIABLE) or f"{socket.gethostname()}-{os.getpid()}"


def folder(logs: str, run: str) -> Path:
    return Path(logs, f"{_PREFIX}{run}{_SUFFIX}")


def write(security: distributed.Security, target: Path) -> None:
    """Put the workers' key and certificate where only this user can read them, if they are gone."""
    made = security.get_tls_config_for_role("worker")
    try:
        target.mkdir(mode=0o700, exist_ok=True)
        for part in "key", "cert":
            if not (path := target / f"{part}.pem").exists():
                path.touch(mode=0o600)
                path.write_text(made[part])
    except OSError as error:
        raise ResourceError(f"Cannot write the job's TLS key to {target}: {error}.") from None


def remove(target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)


def abandoned(logs: str, queue: dict[str, QueuedJob]) -> list[str]:
    """This user's runs that were killed before they could remove their keys."""
    own = (path for path in Path(logs).glob(f"{_PREFIX}*{_SUFFIX}") if _is_own(path))
    runs = (path.name.removeprefix(_PREFIX).removesuffix(_SUFFIX) for path in own)
    return [run for run in runs if _ended(run, queue)]


def _is_own(path: Path) -> bool:
    try:
        return path.lstat().st_uid == os.getuid()
    except FileNotFoundError:
        return False


def _ended(run: str, queue: dict[str, QueuedJob]) -> bool:
    if run.isdecimal():
        return run not in queue
    host, _, pid = run.rpartition("-")
    if host == socket.gethostname() and pid.isdecimal():
        return not psutil.pid_exists(int(pid))
    # A driver on another login node may be alive with no workers. It will write its key again.
    return all(job.name != worker_name(run) for job in queue.values())
