"""Show which answers the segments bear out, which they overrule, and which conflict."""

import argparse

from relcon_dask.wording import quoted

_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE")
    parser.add_argument("--out", metavar="FILE", help="a CSV file with a line for every answer")


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.outputs import check_output, print_written
    from relcon_dask.explain.audit import (
        Clustering,
        audit,
        audit_summary,
        doubtful_answers,
        phrase_of,
    )
    from relcon_dask.interview.unfinished import Unfinished
    from relcon_dask.results import Run
    from relcon_dask.tables import write_sheet

    run = Run.open(arguments.store)
    if arguments.out:
        check_output(arguments.out, [arguments.store, *run.files])
    unfinished = Unfinished.of(run)
    clustering = unfinished.clustering if unfinished else Clustering.of(run)
    if arguments.out:
        write_sheet(arguments.out, audit(clustering))
    lines = audit(clustering, to_show=True)
    print(audit_summary(lines))
    doubtful = doubtful_answers(lines)
    for line in doubtful.head(_SHOWN).itertuples():
        said = phrase_of(line).format(
            *map(quoted, (line.a, line.b, line.c, getattr(line, "name", "")))
        )
        conflict = f"; contradicts {line.contradicts}" if line.contradicts else ""
        print(f"{line.origin}: {said}: {line.verdict}{conflict}")
    if len(doubtful) > _SHOWN:
        print(f"... and {len(doubtful) - _SHOWN:,} more. --out FILE has them all.")
    if arguments.out:
        print_written("Audit", arguments.out)
