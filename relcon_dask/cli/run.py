"""Cluster a table, steered by answers."""

import argparse
import time
from functools import partial
from typing import TYPE_CHECKING

from relcon_dask.cli import options
from relcon_dask.cli.display import Console, summary
from relcon_dask.errors import InputError
from relcon_dask.wording import count, duration

if TYPE_CHECKING:
    from relcon_dask.cli.job import Job


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (DATA | JOB.toml) [options]"
    parser.add_argument(
        "data", metavar="DATA", help=f"{options.DATA.help}; or a job file, which flags overrule"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    options.add_options(parser, "answers", [*options.ANSWERS, options.PREVIOUS])
    options.add_options(parser, "outputs", [options.STORE, *options.OUTPUTS])
    options.add_options(parser, "method", [*options.METHOD, options.GRAPH])
    options.add_options(parser, "reading the table", [*options.COLUMNS, *options.DIALECT])
    options.add_options(parser, "cluster", options.CLUSTER)


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask import driver
    from relcon_dask.analysis.audit import audit, audit_summary
    from relcon_dask.analysis.changes import changes, describe_changes
    from relcon_dask.analysis.export import write_distances
    from relcon_dask.analysis.previous import fit_after
    from relcon_dask.cli.job import Job
    from relcon_dask.cli.outputs import print_written
    from relcon_dask.inputs import write_labels
    from relcon_dask.runtime import connect

    started = time.monotonic()
    job = Job.from_arguments(arguments)
    check_outputs(job)
    table, answers, origins = job.read()
    graph = job.read_graph(table.n_rows)
    report = job.values.get("performance_report")
    with Console(arguments.quiet) as console, connect.connected(job.cluster, console.say, report):
        fit = driver.fit if job.previous is None else partial(fit_after, job.previous)
        run = fit(table, answers, origins, job.parameters, console, neighbor_graph=graph)
        if "labels" in job.values:
            write_labels(job.values["labels"], run.table())
        if "distances" in job.values:
            console.start("distances")
            begun = time.monotonic()
            write_distances(run, job.values["distances"])
            console.finish("distances", time.monotonic() - begun, "written")
    print(f"{summary(run.labels)} Took {duration(time.monotonic() - started)}.")
    if job.previous is not None:
        print(*describe_changes(changes(run)), sep="\n")
    if run.origins.places or run.origins.dropped:
        print(audit_summary(audit(run)))
    if run.origins.unsure:
        print(f"Marked as not known: {count(len(run.origins.unsure), 'question')}.")
    for name, path in options.picked(job.values, [*options.OUTPUTS, options.STORE]).items():
        print_written(name.replace("_", " ").capitalize(), path)


def check_outputs(job: "Job") -> None:
    """Refuse now, and change nothing, what would be refused after the workers have started."""
    from relcon_dask.analysis.export import check_target
    from relcon_dask.cli.outputs import check_apart, check_writable
    from relcon_dask.store import Store

    given = options.picked(job.values, [options.STORE, *options.OUTPUTS])
    if not given.keys() & {"store", "labels", "distances"}:
        raise InputError("The result would be lost. Give --labels FILE, --store PATH, or both.")
    check_apart(given.values(), job.inputs)
    for name in given.keys() & {"labels", "performance_report"}:
        check_writable(given[name])
    if "store" in given:
        Store.check_place(given["store"])
    if "distances" in given:
        check_target(given["distances"])
