"""Hand a whole job to SLURM, and call its commands."""

import getpass
import os
import subprocess

from relcon_dask.errors import ResourceError
from relcon_dask.runtime import batch_scripts
from relcon_dask.runtime.spec import ClusterSpec, require


def submit(spec: ClusterSpec, job_file: str) -> str:
    """Queue the driver, which will queue its workers. Returns the job's id."""
    prepare(spec)
    return _queue(batch_scripts.driver_script(spec, job_file))


def prepare(spec: ClusterSpec) -> None:
    """Find out now whether SLURM would take a worker job. Later, it would just never arrive."""
    require("dask_jobqueue", "A SLURM cluster")
    require("cryptography", "A SLURM cluster")
    logs = batch_scripts.log_folder(spec)
    try:
        os.makedirs(logs, exist_ok=True)  # without it SLURM fails the job, and logs nothing
    except OSError as error:
        raise ResourceError(f"Cannot make the folder for logs {logs}: {error.strerror}.") from None
    # Not --test-only, which also refuses a job that would only have to wait for nodes to come up.
    trial = _queue(batch_scripts.worker_script(spec, "relcon-trial", logs, "", "0"), "--hold")
    _call(["scancel", "--quiet", trial])


def cancel_named(name: str) -> None:
    _call(["scancel", "--quiet", f"--user={getpass.getuser()}", f"--name={name}"])


def _queue(script: str, *flags: str) -> str:
    output = _call(["sbatch", "--parsable", *flags], script)
    return output.strip().rpartition("\n")[2].partition(";")[0]  # "id" or "id;cluster"


def _call(command: list[str], script: str = "") -> str:
    try:
        done = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise ResourceError(
            f"There is no {command[0]} on this machine's PATH. Use a SLURM cluster's login node."
        ) from None
    if done.returncode:
        raise ResourceError(f"{command[0]} refused: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout
