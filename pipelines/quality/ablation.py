"""What each part of the guided method earns: the mean ARI with that part taken out.

The sets are those of `real`, or with --classic those of `score`, and either's scenarios will do.
Every variant gets the same answers. In an interview the whole method chose the questions, so a
part gets no credit for helping to choose them.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from pipelines.quality import analyst, board, real
from pipelines.quality.measures import ari
from pipelines.quality.methods import interviewed
from pipelines.quality.real_sets import real_suites
from pipelines.quality.suites import USUAL, shuffled, suites
from relcon_dask import RelCon, driver
from relcon_dask.answers import Answers, read_answers
from relcon_dask.estimator import run_of
from relcon_dask.guided.config import Config
from relcon_dask.progress import Quiet
from relcon_dask.results import Run
from relcon_dask.store import Store
from relcon_dask.tables import open_table

WHOLE = "everything"
NEVER = 10**9  # more nats than any answers give


class Variant(NamedTuple):
    config: Config
    alpha: float | None = None


def _without_expert(name: str) -> Variant:
    return Variant(Config(experts=tuple(each for each in Config().experts if each.name != name)))


VARIANTS = {
    WHOLE: Variant(Config()),
    **{f"no_{each.name}": _without_expert(each.name) for each in Config().experts[1:]},
    "no_topics": Variant(Config(topic_weights=(0, 0))),
    "no_rule_starts": Variant(Config(rule_prior=-NEVER)),
    "no_voted_trees": Variant(Config(voted_trees=())),
    "no_linked_sets": Variant(Config(linked_prior=-NEVER)),
    "no_sums_or_ratios": Variant(Config(longest_sum=1)),
    "no_categories": Variant(Config(most_categories=0)),
    "no_linear_map": Variant(Config(stiffness=NEVER)),
    "no_learned_metric": Variant(Config(gain=NEVER)),
    "no_v_features": Variant(Config(), alpha=0.0),
}


def runs_of_variants(x: Any, answers: Answers, titles: Sequence[str]) -> Iterator[Run]:
    """The variants share a store, so that a stage which they don't change is computed once."""
    table, store = open_table(x), Store.in_memory()
    for title in titles:
        config, alpha = VARIANTS[title]
        parameters = RelCon(alpha=alpha).get_params() | {"store": store}
        yield driver.fit(table, answers, parameters, Quiet(), config=config)


def measure(scenario: str, titles: list[str], name: str, task: Any, draw: int) -> board.Cells:
    """Each variant's ARI, for the answers and over the rows that the scoreboard would take."""
    if scenario not in real.PICKED | real.TIMED:
        x, y = shuffled(task)
        answers = read_answers(open_table(x), triplets=analyst.triplets(name, x, y, scenario, draw))
        scored = y > 0
    else:
        x, y = task
        asked, given = real.posed(name, y, scenario, draw)
        if scenario in real.TIMED:
            answers = run_of(interviewed(x, asked)).answers
        else:
            answers = read_answers(open_table(x), triplets=given)
        scored = ~asked.seen
    runs = zip(titles, runs_of_variants(x, answers, titles), strict=True)
    return {f"{scenario} {title}": ari(y[scored], run.labels[scored]) for title, run in runs}


def main(argv: list[str] | None = None) -> None:
    scenarios = real.PICKED | real.TIMED | analyst.SCENARIOS
    parser = board.options(__doc__, scenarios, ["picked30", "two_minutes"])
    parser.add_argument("--classic", action="store_true", help="the sets of `score`")
    parser.add_argument("--variants", nargs="+", choices=list(VARIANTS), default=list(VARIANTS))
    args = parser.parse_args(argv)
    titles = list(dict.fromkeys([WHOLE, *args.variants]))
    measures = {each: partial(measure, each, titles) for each in scenarios}
    if args.classic:
        board.tabulate(args, suites(args.data), measures, USUAL)
    else:
        board.tabulate(args, real_suites(args.data), measures)


if __name__ == "__main__":
    main()
