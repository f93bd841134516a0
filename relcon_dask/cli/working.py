"""What surrounds a command's work: its cluster, its progress and its temporary files."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from relcon_dask.cli import options
from relcon_dask.cli.display import Console
from relcon_dask.cli.startup import loading
from relcon_dask.progress import reported_to
from relcon_dask.runtime import connect
from relcon_dask.runtime.spec import ClusterSpec
from relcon_dask.tables import temporary_copies_removed


def flagged_cluster(arguments: argparse.Namespace) -> ClusterSpec:
    """For a command that takes no job file."""
    return ClusterSpec.checked({}, options.picked(vars(arguments), options.CLUSTER))


@contextmanager
def working_on(
    cluster: ClusterSpec, quiet: bool = False, performance_report: str | None = None
) -> Iterator[Console]:
    with Console(quiet) as console, ExitStack() as stack:
        with loading():  # the dashboard
            stack.enter_context(connect.connected(cluster, console.say, performance_report))
        with reported_to(console), temporary_copies_removed():
            yield console
