"""What a run tells the user about their input, answers and settings before it starts."""

from collections.abc import Iterator

import numpy as np

from relcon_dask.inputs import Origins, Table
from relcon_dask.numerics.contradictions import conflicts
from relcon_dask.params import Answers, Settings


def opening_notes(
    table: Table, answers: Answers, origins: Origins, settings: Settings
) -> list[str]:
    own = _unused(settings, answers) + _contradiction_note(answers, origins, settings)
    return [*table.notes, *origins.notes, *own]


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
            "the triplets' weights": (answers.weights != 1).any(),
        }
        ignored = [f'method="paper" does not use {name}.' for name, used in given.items() if used]
    if settings.kernel == "local" and settings.bandwidth is not None:
        ignored.append('kernel="local" does not use bandwidth: each point has its own scale.')
    return ignored
