"""Show which answers the segments bear out, which they overrule, and which conflict.

Where several have answered, it also shows how reliably, and where they differ.
"""

import argparse
import math
import shlex
from typing import TYPE_CHECKING, Any

from relcon_dask.cli import options
from relcon_dask.wording import count, few, percent, quoted

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_store(parser)
    parser.add_argument(
        "--out", metavar="FILE", help="also write a CSV file with a line for every answer"
    )


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.outputs import check_output, print_written
    from relcon_dask.explain.audit import (
        Clustering,
        audit,
        audit_summary,
        doubtful_answers,
        phrase_of,
    )
    from relcon_dask.interview.unfinished import Unfinished, team_of
    from relcon_dask.locations import without_secrets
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
        statement = phrase_of(line).format(
            *map(quoted, (line.a, line.b, line.c, getattr(line, "name", "")))
        )
        conflict = f"; contradicts {line.contradicts}" if line.contradicts else ""
        print(f"{line.origin}: {statement}: {line.verdict}{conflict}")
    if len(doubtful) > _SHOWN:
        print(f"... and {len(doubtful) - _SHOWN:,} more. --out FILE has them all.")
    standing = clustering.standing
    if len(set(standing.answers.authors[[*standing.lines, *standing.delegated_lines]])) > 1:
        team = team_of(run, unfinished)
        page = f"relcon ask --store {shlex.quote(without_secrets(arguments.store))}"
        _print_authors(team.authors)
        if not run.is_guided:
            print('These figures are by the guided method. method="paper" weighs all people alike.')
        _print_disputes(team.disputes, page)
        _print_synonyms(team.synonyms, page)
    if arguments.out:
        print_written("Audit", arguments.out)


def _print_authors(authors: "pd.DataFrame") -> None:
    print("Who answered:")
    for line in authors.itertuples():
        noun = "model-labelled answer" if line.model_labelled else "answer"
        reliability = "not known" if math.isnan(line.reliability) else percent(line.reliability)
        text = f"  {quoted(line.Index)}: {count(line.answers, noun)}, reliability {reliability}"
        if line.shared:
            others = "people" if line.model_labelled else "others"
            text += f"; agrees with {others} on {line.agreed:,} of {line.shared:,}"
        print(text)


def _print_disputes(disputes: "pd.DataFrame", page: str) -> None:
    if disputes.empty:
        return
    print(f"In dispute: {count(len(disputes), 'question')}.")
    for line in disputes.head(_SHOWN).itertuples():
        replies = (
            f"{quoted(by)} says {_in_words(reply, line.kind, line.ids)}"
            for by, reply in line.replies.items()
        )
        print(f"  {few(line.ids, 3, quoted)}: {'; '.join(replies)}")
    if len(disputes) > _SHOWN:
        print(f"  ... and {len(disputes) - _SHOWN:,} more.")
    print(f"Settle each on the page ({page}), or with talk.settle(rows, reply).")


def _in_words(reply: Any, kind: str, ids: tuple[Any, ...]) -> str:
    if kind == "name":
        return quoted(reply)
    if kind == "same":
        return "same" if reply else "different"
    return f"{quoted(ids['abc'.index(reply)])} is odd" if reply in ("a", "b", "c") else reply


def _print_synonyms(synonyms: "pd.DataFrame", page: str) -> None:
    if synonyms.empty:
        return
    print("Names that seem to mean one segment:")
    for line in synonyms.itertuples():
        print(
            f"  {quoted(line.name)} (by {quoted(line.by)}) and {quoted(line.other)} (by"
            f" {quoted(line.other_by)})"
        )
    print(f"Merge them on the page ({page}), or with talk.merge([name, other]).")
