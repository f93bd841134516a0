"""What a run tells the user about their input, answers and settings, and about its result."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from relcon_dask.errors import StoreError
from relcon_dask.inputs import Origins, Table
from relcon_dask.numerics.contradictions import conflicts
from relcon_dask.params import Answers, Settings
from relcon_dask.results import Run
from relcon_dask.wording import count, few, quoted

_COORDINATES = 3  # columns
_DOMINANT = 0.9  # of the distance


def opening_notes(
    table: Table, answers: Answers, origins: Origins, settings: Settings
) -> list[str]:
    own = _unused(settings, answers) + _contradiction_note(answers, origins, settings)
    return [*table.notes, *origins.notes, *own, *_given_twice(answers, origins)]


def result_notes(run: Run) -> list[str]:
    """A column in large units can silence the rest. Up to three are taken for coordinates."""
    if "metric" not in run or run.scaling != "given" or len(run.encoding.columns) <= _COORDINATES:
        return []
    weights = run.column_weights()
    if weights.max() < _DOMINANT:
        return []
    return [
        f"The column {quoted(run.encoding.columns[weights.argmax()])} makes up"
        f" {weights.max():.0%} of the distance between rows. If that is only down to its units,"
        " set scaling (--scaling) or give more answers."
    ]


def replacement_notes(run: Run) -> list[str]:
    """What the store's last run had that `run`, which is about to replace it, lacks."""
    if (record := run.store.run_record()) is None:
        return []
    last = Run(run.store, record)
    try:
        if not _same_rows(last, run):
            return [
                "The store's last run was on other rows, and this one replaces it. To keep answers"
                " and cluster numbers from one table to the next, give it as previous"
                " (--previous), with a new store."
            ]
        kept = set(run.answers.questions())
        each = zip(last.answers.questions(), last.origins.sources, strict=True)
        lost = [source for question, source in each if question not in kept]
    except StoreError:  # its stages were damaged or pruned
        return []
    return [
        f"This run lacks {count(len(lost), 'answer')} that the store's last run had, from"
        f" {few(list(dict.fromkeys(lost)), 6)}. If they still hold, run again with them too."
    ] * bool(lost)


def _same_rows(last: Run, run: Run) -> bool:
    if last.record["stages"]["data"] == run.record["stages"]["data"]:
        return True
    if last.ids is not None and run.ids is not None:
        return last.ids.equals(run.ids)
    return last["labels"]["cluster"].shape == run["labels"]["cluster"].shape


def _given_twice(answers: Answers, origins: Origins) -> list[str]:
    if len(set(places := origins.places)) == len(places):
        return []
    seen = Counter(zip(origins.sources, origins.places, answers.questions(), strict=True))
    files = list(dict.fromkeys(source for (source, *_), times in seen.items() if times > 1))
    return [f"Given more than once: {few(files, 6)}."] * bool(files)


def contradictions(
    answers: Answers, origins: Origins, settings: Settings
) -> Iterator[tuple[int, list[int]]]:
    """Answers, as positions in `origins.places`, each with others that it cannot hold beside."""
    odd = np.array(origins.odd, bool) | (settings.answer_kind == "odd_one_out")
    return conflicts(answers, odd)


def _contradiction_note(answers: Answers, origins: Origins, settings: Settings) -> list[str]:
    if (first := next(contradictions(answers, origins, settings), None)) is None:
        return []
    involved = [origins.places[answer] for answer in sorted([first[0], *first[1]])]
    shown = "; ".join(involved[:6]) + ("; ..." if len(involved) > 6 else "")
    return [
        f"Some answers contradict each other, such as these {len(involved)}: {shown}."
        " All were used. The audit lists every contradiction."
    ]


def _unused(settings: Settings, answers: Answers) -> list[str]:
    """Say what the method will ignore. Raising would break sweeps over both methods."""
    ignored = []
    if settings.method == "paper":
        given = {
            "n_clusters": settings.n_clusters is not None,
            "outliers": settings.outliers,
            "warm_start": settings.warm_start,
            "scaling": settings.scaling != "auto",
            "examples": len(answers.examples) > 0,
            '"all alike" or "all different"': len(answers.all_alike) + len(answers.all_different)
            > 0,
            "the triplets' weights": (answers.weights != 1).any(),
        }
        ignored = [f'method="paper" does not use {name}.' for name, used in given.items() if used]
    if settings.kernel == "local" and settings.bandwidth is not None:
        ignored.append('kernel="local" does not use bandwidth: each point has its own scale.')
    return ignored
