"""The command line of a script that takes one measurement on each labelled set."""

from collections.abc import Callable, Sequence

import numpy as np

from pipelines.quality import board
from pipelines.quality.generators import Task
from pipelines.quality.suites import USUAL, shuffled, suites

Measure = Callable[[str, np.ndarray, np.ndarray, int], Sequence[float]]  # name, x, y, draw


def on_each_set(
    about: str | None, measure: Measure, columns: list[str], usual: Sequence[str] = USUAL
) -> None:
    args = board.options(about, draws=1).parse_args()

    def mean(name: str, task: Task) -> board.Cells:
        draws = [measure(name, *shuffled(task), draw) for draw in range(args.draws)]
        return dict(zip(columns, np.mean(draws, axis=0), strict=True))

    board.tabulate(board.chosen(suites(args.data), args, usual), mean, columns, args.json)
