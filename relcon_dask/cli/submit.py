"""Queue a job file's run on a SLURM cluster, and print its job's id."""

import argparse
import sys

from relcon_dask.cli import run
from relcon_dask.cli.status import queue_lines
from relcon_dask.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="JOB.toml", help='a job file with kind = "slurm"')
    parser.add_argument("--dry-run", action="store_true", help="print the script, and stop")


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.job import Job
    from relcon_dask.runtime import batch_scripts, submission
    from relcon_dask.store import Store, status

    job = Job.from_arguments(arguments)
    if job.file is None or job.cluster.kind != "slurm":
        raise InputError('relcon submit needs a job file whose [cluster] has kind = "slurm".')
    if "store" not in job.values:
        raise InputError(f"{job.file} needs a store, at a path or URL that every node can reach.")
    if arguments.dry_run:
        print(batch_scripts.driver_script(job.cluster, job.file).text, end="")
        return
    run.check_outputs(job)  # now, and not after hours in the queue
    job.check_inputs()
    submission.check(job.cluster, job.file)
    store = Store.create(job.values["store"])  # before the driver can, and for `relcon status`
    queued = submission.submit(job.cluster, job.file)
    print(queued.number, flush=True)
    submitted = submission.describe(queued)
    store.folder.set_attributes(status.SUBMITTED, submitted)
    log = f"{batch_scripts.log_folder(job.cluster)}/relcon-{queued.number}.log"
    print(f"Its log: {log}", file=sys.stderr)
    for line in queue_lines(submitted):
        print(line, file=sys.stderr)
