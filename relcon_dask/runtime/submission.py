"""Hand a whole job to SLURM, and ask after it."""

import getpass
import os
import shutil
from typing import Any

from relcon_dask.errors import ResourceError
from relcon_dask.runtime import batch_scripts, slurm_commands
from relcon_dask.runtime.batch_scripts import Script
from relcon_dask.runtime.slurm_commands import JobId, QueuedJob
from relcon_dask.runtime.spec import ClusterSpec


def submit(spec: ClusterSpec, job_file: str) -> JobId:
    """Queue the driver, which will queue its workers."""
    script = batch_scripts.driver_script(spec, job_file)
    return slurm_commands.sbatch(script.text, script.options)


def check(spec: ClusterSpec, job_file: str) -> None:
    """Refuse a job whose driver or workers SLURM could never start."""
    prepare(spec)
    _try(batch_scripts.driver_script(spec, job_file), "The driver")


def prepare(spec: ClusterSpec) -> str:
    """Find out now whether SLURM could ever start a worker. Returns the cluster that would."""
    logs = batch_scripts.log_folder(spec)
    script = batch_scripts.worker_script(spec, "relcon-trial", logs, "", "0")
    try:
        os.makedirs(logs, exist_ok=True)  # without it SLURM fails the job, and logs nothing
    except OSError as error:
        raise ResourceError(f"Cannot make the folder for logs {logs}: {error.strerror}.") from None
    return _try(script, "A worker")


def _try(script: Script, role: str) -> str:
    """Queue a job for tomorrow, and cancel it. Returns its cluster.

    With --hold, SLURM would not compare the request with its nodes. With --test-only, it would also
    refuse a job that only has to wait for nodes to come up.
    """
    trial = slurm_commands.sbatch(script.text, [*script.options, "--begin=now+1days"])
    try:
        queued = slurm_commands.queue(trial.cluster).get(trial.number)
    finally:
        slurm_commands.cancel(trial)
    # Cores count as a partition's limit, which by default holds a job for good and refuses none.
    cores = slurm_commands.node_cores(queued.partition, trial.cluster) if queued else []
    if queued and cores and int(queued.cores) > max(cores):
        try:
            slurm_commands.sbatch(script.text, [*script.options, "--test-only"])
        except ResourceError as error:
            raise ResourceError(
                f"{error}\n{role} asks for {queued.cores} cores, and no node of the partition"
                f" {queued.partition} has more than {max(cores)}."
            ) from None
    return trial.cluster


def describe(job: JobId) -> dict[str, Any]:
    """What `queued_jobs` needs to find this job again."""
    return {"job": job.number, "cluster": job.cluster, "user": getpass.getuser()}


def queued_jobs(submitted: dict[str, Any]) -> tuple[QueuedJob | None, list[QueuedJob]]:
    """The driver and its workers, if they have not ended and this machine has SLURM's commands."""
    if shutil.which("squeue") is None:
        return None, []
    number = submitted["job"]
    jobs = slurm_commands.queue(submitted["cluster"], submitted["user"])
    workers = [job for job in jobs.values() if job.name == batch_scripts.worker_name(number)]
    return jobs.get(number), workers
