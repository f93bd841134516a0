"""ARI on real tables and texts, over the rows that no answer named. The analyst is simulated.

none, picked30, picked300  so many triplets of the analyst's choice, given to --method
two_minutes, ten_minutes   so long an interview, with any kind of question, led by --loop
comparisons                ten minutes of odd-one-out questions alone
"""

from functools import partial
from typing import Any

import numpy as np

from pipelines.quality import board, methods
from pipelines.quality.analyst import seeded
from pipelines.quality.measures import ari
from pipelines.quality.real_sets import RealTask, real_suites
from pipelines.quality.timed_analyst import TimedAnalyst

PICKED = {"none": 0, "picked30": 30, "picked300": 300}
TIMED = {"two_minutes": 120, "ten_minutes": 600, "comparisons": 600}


def posed(name: str, y: np.ndarray, scenario: str, draw: int) -> tuple[TimedAnalyst, Any]:
    """The scenario's analyst, and what a method is given: their triplets, or the analyst."""
    if scenario in PICKED:
        analyst = TimedAnalyst(y, seeded(name, scenario, draw))
        return analyst, analyst.pick(PICKED[scenario])
    if scenario == "comparisons":  # the analyst of ten_minutes, who misreads the same rows
        rng = seeded(name, "ten_minutes", draw)
        analyst = TimedAnalyst(y, rng, TIMED[scenario], ["odd_one_out"])
    else:
        analyst = TimedAnalyst(y, seeded(name, scenario, draw), TIMED[scenario])
    return analyst, analyst


def measure(
    scenario: str, method: methods.Method, name: str, task: RealTask, draw: int
) -> board.Cells:
    if scenario == "none" and draw > 0:
        return {}
    x, y = task
    analyst, given = posed(name, y, scenario, draw)
    labels = methods.labels_of(method, x, given, int(y.max()))
    return {scenario: ari(y[~analyst.seen], labels[~analyst.seen])}


def main(argv: list[str] | None = None) -> None:
    parser = board.options(__doc__, [*PICKED, *TIMED], draws=2)
    parser.add_argument("--method", type=methods.named, default="methods:product")
    parser.add_argument("--loop", type=methods.named, default="methods:interview")
    args = parser.parse_args(argv)
    measures = {each: partial(measure, each, args.method) for each in PICKED}
    measures |= {each: partial(measure, each, args.loop) for each in TIMED}
    board.tabulate(args, real_suites(args.data), measures)


if __name__ == "__main__":
    main()
