"""ARI on real tables and texts, over the rows that no answer named. The analyst is simulated.

none, picked30, picked300  so many triplets of the analyst's choice, given to --method
two_minutes, ten_minutes   so long an interview, with any kind of question, led by --loop
comparisons                ten minutes of odd-one-out questions alone
"""

from typing import Any

import numpy as np

from pipelines.quality import board, methods
from pipelines.quality.analyst import seeded
from pipelines.quality.measures import ari
from pipelines.quality.real_sets import HALVES, RealTask, real_suites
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


def score(method: methods.Method, name: str, task: RealTask, scenario: str, draws: int) -> float:
    (x, y), found = task, []
    for draw in range(1 if scenario == "none" else draws):
        analyst, given = posed(name, y, scenario, draw)
        labels = methods.labels_of(method, x, given, int(y.max()))
        found.append(ari(y[~analyst.seen], labels[~analyst.seen]))
    return float(np.mean(found))


def main(argv: list[str] | None = None) -> None:
    parser, scenarios = board.options(__doc__, draws=2), [*PICKED, *TIMED]
    parser.add_argument("--scenarios", nargs="+", choices=scenarios, default=scenarios)
    parser.add_argument("--method", type=methods.named, default="methods:product")
    parser.add_argument("--loop", type=methods.named, default="methods:interview")
    args = parser.parse_args(argv)

    def measure(name: str, task: RealTask) -> board.Cells:
        return {
            each: score(args.loop if each in TIMED else args.method, name, task, each, args.draws)
            for each in args.scenarios
        }

    suites = board.chosen(real_suites(args.data), args)
    board.tabulate(suites, measure, args.scenarios, args.json, HALVES)


if __name__ == "__main__":
    main()
