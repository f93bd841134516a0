"""The text of SLURM scripts. Only `setup` is shell code: every other value stays text."""

import argparse
import os
import re
import shlex
import sys
from collections.abc import Sequence
from typing import NamedTuple

from dask.utils import parse_bytes

from relcon_dask.errors import InputError
from relcon_dask.runtime.spec import ClusterSpec

JOB_VARIABLE = "RELCON_JOB"  # the driver's job id, which a requeue keeps
_WORKER_MEMORY = "4GiB"
_DRIVER_CORES = 2
_DEATH_TIMEOUT = 60  # seconds for which a worker looks for a scheduler that may be gone
# To the batch process alone. SLURM looks every 30 s, so it comes 10 to 40 s before the limit.
_WALLTIME_WARNING = "--signal=B:USR1@10"


class Script(NamedTuple):
    name: str  # of the job
    options: list[str]  # its #SBATCH lines, as arguments of sbatch
    text: str


def driver_script(spec: ClusterSpec, job_file: str) -> Script:
    name = "relcon-" + os.path.splitext(os.path.basename(job_file))[0]
    command = [sys.executable, "-m", "relcon_dask", "run", os.path.abspath(job_file)]
    options = _options(spec, "relcon-%j.log", _DRIVER_CORES, parse_bytes(spec.driver_memory))
    before = [f'export {JOB_VARIABLE}="$SLURM_JOB_ID"']
    return _script(spec, name, [*options, _WALLTIME_WARNING], before, command)


def worker_script(spec: ClusterSpec, job_name: str, keys: str, scheduler: str, name: str) -> Script:
    """`keys` is the folder with the job's TLS credentials."""
    threads, memory = spec.threads or 1, worker_memory(spec)
    flags = {
        "name": name,
        "nthreads": threads,
        "memory-limit": memory,
        "death-timeout": _DEATH_TIMEOUT,
        "interface": spec.interface,
        "local-directory": spec.scratch and os.path.abspath(spec.scratch),
        "dashboard-address": "127.0.0.1:0",  # it serves plain HTTP even with no dashboard
        "protocol": "tls",
        "tls-ca-file": os.path.join(keys, "cert.pem"),
        "tls-cert": os.path.join(keys, "cert.pem"),
        "tls-key": os.path.join(keys, "key.pem"),
    }
    command = [sys.executable, "-m", "dask", "worker", scheduler, "--no-dashboard"]
    command += [f"--{flag}={value}" for flag, value in flags.items() if value is not None]
    options = _options(spec, f"{job_name}-%j.log", threads, memory)
    return _script(spec, job_name, options, [], command)


def worker_name(run: str) -> str:
    """The name of each worker job of a run."""
    return f"relcon-{run}-worker"


def log_folder(spec: ClusterSpec) -> str:
    return os.path.abspath(spec.logs or os.path.join(spec.folder, "logs"))


def worker_memory(spec: ClusterSpec) -> int:
    """Dask's limit for each worker: `memory_limit`, or else what the directives ask for."""
    asked = _memory_directives(spec)
    granted = _slurm_bytes(asked.get("mem_per_cpu")) * (spec.threads or 1)
    return parse_bytes(
        spec.memory_limit or granted or _slurm_bytes(asked.get("mem")) or _WORKER_MEMORY
    )


def driver_memory(spec: ClusterSpec) -> int:
    asked = _memory_directives(spec)
    granted = _slurm_bytes(asked.get("mem_per_cpu")) * _DRIVER_CORES
    return granted or _slurm_bytes(asked.get("mem")) or parse_bytes(spec.driver_memory)


def _memory_directives(spec: ClusterSpec) -> dict[str, str]:
    parser = argparse.ArgumentParser(
        add_help=False, allow_abbrev=False, argument_default=argparse.SUPPRESS
    )
    for option in "--mem", "--mem-per-cpu", "--mem-per-gpu":
        parser.add_argument(option, nargs="?")
    return vars(parser.parse_known_args(_directives(spec))[0])


def _slurm_bytes(size: str | None) -> int:
    """SLURM's units are binary, and M unless given. It will itself refuse what is not a size."""
    found = re.fullmatch(r"(\d+)(?:([KMGT])B?)?", (size or "").upper())
    return parse_bytes(f"{found[1]}{found[2] or 'M'}iB") if found else 0


def _directives(spec: ClusterSpec) -> list[str]:
    words = []
    for directive in spec.directives:
        _check_option(directive)
        try:
            words += shlex.split(directive, comments=True)
        except ValueError as error:
            raise InputError(f"The SLURM directive {directive!r} is not whole: {error}.") from None
    return words


def _check_option(option: str) -> None:
    if re.search(r"[\x00-\x1f]", option) or not option.startswith("-"):
        raise InputError(f"A SLURM directive is an option on one line, and not {option!r}.")


def _options(spec: ClusterSpec, log: str, cores: int, memory: int) -> list[str]:
    logs = log_folder(spec)
    if "\\" in logs:  # in a log's path it turns off %j, and no escape brings that back
        raise InputError(f"SLURM cannot log to {logs}, which has a backslash. Set logs elsewhere.")
    values = {
        "account": spec.account,
        "partition": spec.partition,
        "time": spec.walltime,
        "nodes": 1,
        "ntasks": 1,
        "cpus-per-task": cores,
        # SLURM takes only one of its three ways to ask for memory.
        "mem": None if _memory_directives(spec) else f"{-(-memory // 2**20)}M",
        "output": os.path.join(logs.replace("%", "%%"), log),
        "open-mode": "append",
    }
    return [*(f"--{key}={value}" for key, value in values.items() if value), "--requeue"]


def _script(
    spec: ClusterSpec, name: str, options: list[str], before: Sequence[str], command: Sequence[str]
) -> Script:
    options = [f"--job-name={name}", *options]
    for option in options:
        _check_option(option)
    # sbatch reads quotes as a shell does, but obeys a backslash even within single ones.
    quoted = [shlex.quote(option.replace("\\", "\\\\")) for option in options]
    lines = [
        "#!/usr/bin/env bash",
        *(f"#SBATCH {directive}" for directive in [*quoted, *spec.directives]),
        "",
        "set -e",
        shlex.join(["cd", os.path.abspath(spec.folder)]),
        *spec.setup,
        *before,
        # With exec, SLURM's signals reach Python and not just this shell.
        shlex.join(["exec", *command]),
    ]
    return Script(name, [*options, *_directives(spec)], "\n".join(lines) + "\n")
