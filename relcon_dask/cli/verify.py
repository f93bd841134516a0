"""Check a store for missing or damaged parts.

The command that made the run repairs its data, if you give it again. An interview's damaged answers
can be restored only from a copy of the store.
"""

import argparse

from relcon_dask.cli import options
from relcon_dask.cli.display import printable
from relcon_dask.errors import DamageError
from relcon_dask.wording import count, few


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_store(parser)
    options.add_cluster(parser)


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.working import flagged_cluster, working_on
    from relcon_dask.migrations import open_journal
    from relcon_dask.results import Run
    from relcon_dask.runs.verify import verify

    run, faults = Run.open(arguments.store), 0
    with working_on(flagged_cluster(arguments)):
        for stage, pieces, damaged in verify(run):
            verdict = "DAMAGED" if damaged else f"{count(pieces, 'chunk')} intact"
            print(printable(f"{stage:<11} {verdict}"), flush=True)
            for path, numbers in damaged.items():
                print(printable(f"  {path}: {_which(numbers)}"))
                faults += len(numbers) or 1
    journal = open_journal(run.store)
    if journal.written or journal.damaged:
        verdict = "DAMAGED" if journal.damaged else f"{count(len(journal.written), 'step')} intact"
        print(f"{'interview':<11} {verdict}")
    if journal.damaged:
        sentences = list(journal.notes)
        if faults:
            sentences.append(f"The same run again repairs the {count(faults, 'other part')}.")
        raise DamageError(" ".join(sentences))
    if faults:
        raise DamageError(
            f"Found {count(faults, 'missing or damaged part')}. The same run again repairs them."
        )
    print("The store is intact.")


def _which(numbers: list[int]) -> str:
    if not numbers:
        return "its record is missing or damaged"
    noun = "chunk" if len(numbers) == 1 else "chunks"
    return f"{noun} {few(numbers, 8)}"
