"""The text of SLURM scripts. Only `setup` is shell code: every other value stays text."""

import os
import re
import shlex
import sys
from collections.abc import Sequence

from dask.utils import parse_bytes

from relcon_dask.errors import InputError
from relcon_dask.runtime.spec import ClusterSpec

JOB_VARIABLE = "RELCON_JOB"  # the driver's job id, which a requeue keeps
WORKER_MEMORY = "4GiB"
_DEATH_TIMEOUT = 60  # seconds for which a worker looks for a scheduler that may be gone


def driver_script(spec: ClusterSpec, job_file: str) -> str:
    name = "relcon-" + os.path.splitext(os.path.basename(job_file))[0]
    command = [sys.executable, "-m", "relcon_dask", "run", os.path.abspath(job_file)]
    before = [f'export {JOB_VARIABLE}="$SLURM_JOB_ID"']
    return _script(spec, name, "relcon-%j.log", 2, spec.driver_memory, before, command)


def worker_script(spec: ClusterSpec, job_name: str, keys: str, scheduler: str, name: str) -> str:
    """`keys` is the folder with the job's TLS credentials."""
    threads, memory = spec.threads or 1, spec.memory_limit or WORKER_MEMORY
    flags = {
        "name": name,
        "nthreads": threads,
        "memory-limit": parse_bytes(memory),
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
    return _script(spec, job_name, f"{job_name}-%j.log", threads, memory, [], command)


def log_folder(spec: ClusterSpec) -> str:
    return os.path.abspath(spec.logs or os.path.join(spec.folder, "logs"))


def _script(
    spec: ClusterSpec,
    name: str,
    log: str,
    cores: int,
    memory: str,
    before: Sequence[str],
    command: Sequence[str],
) -> str:
    logs = log_folder(spec)
    if "\\" in logs:  # in a log's path it turns off %j, and no escape brings that back
        raise InputError(f"SLURM cannot log to {logs}, which has a backslash. Set logs elsewhere.")
    options = {
        "job-name": name,
        "account": spec.account,
        "partition": spec.partition,
        "time": spec.walltime,
        "nodes": 1,
        "ntasks": 1,
        "cpus-per-task": cores,
        "mem": f"{-(-parse_bytes(memory) // 2**20)}M",
        "output": os.path.join(logs.replace("%", "%%"), log),
        "open-mode": "append",
    }
    directives = [f"--{key}={_word(str(value))}" for key, value in options.items() if value]
    directives += ["--requeue", *spec.directives]
    for directive in directives:
        if re.search(r"[\x00-\x1f]", directive) or not directive.startswith("-"):
            raise InputError(f"A SLURM directive is an option on one line, and not {directive!r}.")
    lines = [
        "#!/usr/bin/env bash",
        *(f"#SBATCH {directive}" for directive in directives),
        "",
        "set -e",
        f"cd {_shell_word(os.path.abspath(spec.folder))}",
        *spec.setup,
        *before,
        # With exec, SLURM's SIGTERM reaches Python and not just this shell.
        "exec " + " ".join(map(_shell_word, command)),
    ]
    return "\n".join(lines) + "\n"


def _word(text: str) -> str:
    """Quoted for sbatch, which reads directives itself: it knows quotes and backslashes alone."""
    if re.fullmatch(r"[\w%+,./:=@-]+", text):
        return text
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _shell_word(text: str) -> str:
    """In double quotes, since shellcheck takes a $ within single ones for a slip."""
    if shlex.quote(text) == text:
        return text
    return '"' + re.sub(r'(["\\$`])', r"\\\1", text) + '"'
