"""ARI on classic shapes, small tables and generated sets, given simulated triplets.

It is taken over all rows, and on a small set the triplets name most of them.
"""

import numpy as np

from pipelines.quality import analyst, board, methods
from pipelines.quality.generators import Task
from pipelines.quality.measures import ari
from pipelines.quality.suites import USUAL, shuffled, suites


def score(method: methods.Method, name: str, task: Task, scenario: str, draws: int) -> float:
    (x, y), found = shuffled(task), []
    for draw in range(1 if scenario == "none" else draws):
        triplets = analyst.triplets(name, x, y, scenario, draw)
        found.append(ari(y, methods.labels_of(method, x, triplets, len(np.unique(y[y > 0])))))
    return float(np.mean(found))


def main(argv: list[str] | None = None) -> None:
    parser, scenarios = board.options(__doc__, draws=2), list(analyst.SCENARIOS)
    parser.add_argument("--scenarios", nargs="+", choices=scenarios, default=scenarios[:6])
    parser.add_argument("--method", type=methods.named, default="methods:product")
    args = parser.parse_args(argv)

    def measure(name: str, task: Task) -> board.Cells:
        return {each: score(args.method, name, task, each, args.draws) for each in args.scenarios}

    board.tabulate(board.chosen(suites(args.data), args, USUAL), measure, args.scenarios, args.json)


if __name__ == "__main__":
    main()
