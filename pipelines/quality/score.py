"""ARI on classic shapes, small tables and generated sets, given simulated triplets.

It is taken over all rows, and on a small set the triplets name most of them.
"""

from functools import partial

import numpy as np

from pipelines.quality import analyst, board, methods
from pipelines.quality.generators import Task
from pipelines.quality.measures import ari
from pipelines.quality.suites import USUAL, shuffled, suites


def measure(scenario: str, method: methods.Method, name: str, task: Task, draw: int) -> board.Cells:
    if scenario == "none" and draw > 0:
        return {}
    x, y = shuffled(task)
    triplets = analyst.triplets(name, x, y, scenario, draw)
    return {scenario: ari(y, methods.labels_of(method, x, triplets, len(np.unique(y[y > 0]))))}


def main(argv: list[str] | None = None) -> None:
    parser = board.options(__doc__, analyst.SCENARIOS, list(analyst.SCENARIOS)[:6], draws=2)
    parser.add_argument("--method", type=methods.named, default="methods:product")
    args = parser.parse_args(argv)
    measures = {each: partial(measure, each, args.method) for each in analyst.SCENARIOS}
    board.tabulate(args, suites(args.data), measures, USUAL)


if __name__ == "__main__":
    main()
