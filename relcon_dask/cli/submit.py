"""Send a whole job, driver included, to SLURM, and print its id."""

import argparse
import sys

from relcon_dask.cli import run
from relcon_dask.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="JOB.toml", help='a job file with kind = "slurm"')
    parser.add_argument("--dry-run", action="store_true", help="print the script, and stop")


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.job import Job
    from relcon_dask.runtime import batch_scripts, sbatch

    job = Job.from_arguments(arguments)
    if job.file is None or job.cluster.kind != "slurm":
        raise InputError('relcon submit needs a job file whose [cluster] has kind = "slurm".')
    if "store" not in job.values:
        raise InputError(f"{job.file} needs a store, at a path or URL that every node can reach.")
    if arguments.dry_run:
        print(batch_scripts.driver_script(job.cluster, job.file), end="")
        return
    run.check_outputs(job)  # now, and not after hours in the queue
    job.check_inputs()
    number = sbatch.submit(job.cluster, job.file)
    print(number)
    print(f"Its log: {batch_scripts.log_folder(job.cluster)}/relcon-{number}.log", file=sys.stderr)
