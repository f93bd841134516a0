"""Show which answers a finished run bears out, which it overrules, and which conflict."""

import argparse

_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE")
    parser.add_argument("--out", metavar="FILE", help="a CSV file with a line for every answer")


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.analysis.audit import DROPPED, OVERRULED, audit, audit_summary
    from relcon_dask.cli.outputs import check_apart, check_writable
    from relcon_dask.inputs import write_sheet
    from relcon_dask.inputs.wording import listed
    from relcon_dask.results import Run

    if arguments.out:
        check_apart([arguments.out], [arguments.store])
        check_writable(arguments.out)
    lines = audit(Run.open(arguments.store))
    if arguments.out:
        write_sheet(arguments.out, lines)
    print(audit_summary(lines))
    doubtful = lines[lines["verdict"].isin([OVERRULED, DROPPED]) | (lines["contradicts"] != "")]
    doubtful = doubtful.sort_values("contradicts", key=lambda cells: cells == "", kind="stable")
    for line in doubtful.head(_SHOWN).itertuples():
        rows = [line.a, line.b] if line.kind.endswith("link") else [line.a, line.b, line.c]
        conflict = f"; contradicts {line.contradicts}" if line.contradicts else ""
        print(f"{line.origin}: {line.kind} {listed(rows)}: {line.verdict}{conflict}")
    if len(doubtful) > _SHOWN:
        print(f"... and {len(doubtful) - _SHOWN:,} more. --out FILE has them all.")
