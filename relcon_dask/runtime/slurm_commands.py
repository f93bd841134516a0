"""SLURM's own commands. A `cluster` is one of a site's several, or "" for the default one."""

import getpass
import os
import subprocess
from typing import NamedTuple

from relcon_dask.errors import ResourceError

# Each of these would change what a command means: one job into many, or a list into part of it.
_IGNORED_VARIABLES = "SBATCH_ARRAY_INX", "SBATCH_WAIT", "SCANCEL_", "SINFO_", "SQUEUE_"
_FIELDS = "JobID", "State", "RestartCnt", "MinCpus", "Partition", "Reason", "Name"


class JobId(NamedTuple):
    number: str
    cluster: str

    def __str__(self) -> str:
        """As `sbatch --parsable` prints it."""
        return ";".join(filter(None, self))


class QueuedJob(NamedTuple):
    number: str
    state: str
    restarts: str
    cores: str
    partition: str
    reason: str
    name: str

    @property
    def has_reason(self) -> bool:
        """Whether it is pending, and SLURM has said why."""
        return self.state == "PENDING" and self.reason != "None"

    @property
    def state_text(self) -> str:
        """Such as "running" or "pending (Resources)"."""
        state = self.state.lower()
        return f"{state} ({self.reason})" if self.has_reason else state


def sbatch(script: str, options: list[str]) -> JobId:
    """`SBATCH_*` variables overrule a script's directives, and `options` overrule both."""
    output = _call(["sbatch", "--parsable", *options], "", script)
    number, _, cluster = output.strip().rpartition("\n")[2].partition(";")
    return JobId(number, cluster)


def cancel(job: JobId) -> None:
    _call(["scancel", "--quiet", job.number], job.cluster)


def cancel_named(name: str, cluster: str) -> None:
    _call(["scancel", "--quiet", f"--user={getpass.getuser()}", f"--name={name}"], cluster)


def queue(cluster: str, user: str | None = None) -> dict[str, QueuedJob]:
    """The jobs of a user, by default this one, that have not ended, by their numbers."""
    fields = "--Format=" + ",".join(f"{field}:|" for field in _FIELDS)
    command = ["squeue", "--noheader", "--all", f"--user={user or getpass.getuser()}", fields]
    rows = (line[:-1].split("|", len(_FIELDS) - 1) for line in _lines(command, cluster))
    jobs = [QueuedJob(*row) for row in rows if len(row) == len(_FIELDS)]
    return {job.number: job for job in jobs}


def node_cores(partition: str, cluster: str) -> list[int]:
    """The cores of each kind of node in a partition, whether or not it is up."""
    command = ["sinfo", "--noheader", "--exact", f"--partition={partition}", "--format=%c"]
    return [int(line) for line in _lines(command, cluster)]


def node_addresses(cluster: str) -> list[str]:
    """The name or address by which SLURM reaches each compute node."""
    return _lines(["sinfo", "--noheader", "--Node", "--format=%o"], cluster)


def _lines(command: list[str], cluster: str) -> list[str]:
    lines = _call(command, cluster).splitlines()
    return [line for line in lines if not line.startswith("CLUSTER: ")]


def _call(command: list[str], cluster: str, script: str = "") -> str:
    if cluster:
        command = [*command, f"--clusters={cluster}"]
    try:
        done = subprocess.run(
            command,
            input=script,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            env={k: v for k, v in os.environ.items() if not k.startswith(_IGNORED_VARIABLES)},
            start_new_session=True,  # Ctrl-C must not cut it short between a job and its id
        )
    except FileNotFoundError:
        raise ResourceError(
            f"There is no {command[0]} on this machine's PATH. Use a SLURM cluster's login node."
        ) from None
    if done.returncode:
        raise ResourceError(f"{command[0]} refused: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout
