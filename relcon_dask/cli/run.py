"""Sort a table's rows into segments, steered by any files of answers."""

import argparse
import time
from typing import TYPE_CHECKING

from relcon_dask.cli import options
from relcon_dask.cli.display import summary
from relcon_dask.cli.startup import loading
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
    options.add_options(parser, "answers", [*options.ANSWERS, options.SEGMENTS, options.PREVIOUS])
    options.add_options(parser, "outputs", [options.STORE, *options.OUTPUTS, options.REPLACE])
    options.add_options(
        parser, "the method (the defaults suit most tables)", [*options.METHOD, options.GRAPH]
    )
    options.add_options(parser, "reading the table", [*options.COLUMNS, *options.FILE_FORMAT])
    options.add_cluster(parser)


def execute(arguments: argparse.Namespace) -> None:
    with loading():
        from relcon_dask.cli.job import Job
        from relcon_dask.cli.outputs import print_written
        from relcon_dask.cli.working import working_on
        from relcon_dask.estimator import run_of
        from relcon_dask.explain.audit import audit_summary
        from relcon_dask.explain.changes import describe_changes, flows_of
        from relcon_dask.export.labels import write_run_labels

    started = time.monotonic()
    job = Job.from_arguments(arguments)
    check_outputs(job)
    job.check_inputs()
    given = options.picked(
        job.values, [*options.ANSWERS, options.SEGMENTS, options.GRAPH, options.PREVIOUS]
    )
    with working_on(job.cluster, arguments.quiet, job.values.get("performance_report")) as console:
        model, table = job.opened()
        model.fit(table, **given)
        run = run_of(model)
        if "labels" in job.values:
            write_run_labels(run, job.values["labels"], job.values.get("replace", False))
        if "distances" in job.values:
            console.start("distances")
            begun = time.monotonic()
            model.write_distances(job.values["distances"])
            console.finish("distances", time.monotonic() - begun, "written")
    print(f"{summary(model.labels_)} Took {duration(time.monotonic() - started)}.")
    for sentence in describe_changes(run, flows_of(run)):
        print(sentence)
    if len(run.standing):
        print(audit_summary(model.audit()))
    if skipped := len(run.standing.skipped):
        print(f"Marked as not known: {count(skipped, 'question')}.")
    for name, path in options.picked(job.values, [*options.OUTPUTS, options.STORE]).items():
        print_written(name.replace("_", " ").capitalize(), path)


def check_outputs(job: "Job") -> None:
    """Refuse now, and change nothing, what would be refused after the workers have started."""
    from relcon_dask.cli.outputs import check_apart
    from relcon_dask.export.distances import check_target
    from relcon_dask.export.labels import check_destination
    from relcon_dask.locations import check_writable, is_database
    from relcon_dask.store import Store

    given = options.picked(job.values, [options.STORE, *options.OUTPUTS])
    if not given.keys() & {"store", "labels", "distances"}:
        raise InputError("The result would be lost. Give --labels FILE, --store PATH, or both.")
    files = [path for path in given.values() if not is_database(path)]
    check_apart(files, job.inputs)
    if "labels" in given:
        others = [path for path in files if path != given["labels"]]
        check_destination(given["labels"], job.inputs + others, job.values.get("replace", False))
    if "performance_report" in given:
        check_writable(given["performance_report"])
    if "store" in given:
        Store.check_place(given["store"])
    if "distances" in given:
        check_target(given["distances"])
