"""The command line of a scoreboard that takes one measure on the sets of `score`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pipelines.quality import board
from pipelines.quality.generators import Task
from pipelines.quality.suites import USUAL, shuffled, suites

ArrayMeasure = Callable[[str, np.ndarray, np.ndarray, int], board.Cells]  # name, x, y, draw


def on_each_set(about: str | None, measure: ArrayMeasure) -> None:
    args = board.options(about).parse_args()
    board.tabulate(args, suites(args.data), {"all": partial(_shuffled, measure)}, USUAL)


def _shuffled(measure: ArrayMeasure, name: str, task: Task, draw: int) -> board.Cells:
    return measure(name, *shuffled(task), draw)
