"""What each part of the guided method earns: the mean ARI with that part taken out.

The scenarios are those of `real`, or with --classic those of `score`, on that scoreboard's sets.
Every variant gets the same answers. In an interview the whole method chose the questions, so a
part gets no credit for helping to choose them.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipelines.quality import analyst, board, real
from pipelines.quality.measures import ari
from pipelines.quality.methods import interviewed
from pipelines.quality.real_sets import real_suites
from pipelines.quality.suites import USUAL, shuffled, suites
from relcon_dask import RelCon, driver
from relcon_dask.answers import Answers, read_answers
from relcon_dask.estimator import run_of
from relcon_dask.guided.config import Config
from relcon_dask.progress import Progress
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
    for config, alpha in map(VARIANTS.__getitem__, titles):
        parameters = RelCon(alpha=alpha).get_params() | {"store": store}
        yield driver.fit(table, answers, parameters, Progress(), config=config)


def scores(name: str, task: Any, scenario: str, draw: int, titles: Sequence[str]) -> list[float]:
    """Each variant's ARI, for the answers and over the rows that the scoreboard would take."""
    if scenario in real.PICKED or scenario in real.TIMED:
        x, y = task
        asked, given = real.posed(name, y, scenario, draw)
        run = run_of(interviewed(x, asked)) if scenario in real.TIMED else None
        scored = ~asked.seen
    else:
        x, y = shuffled(task)
        given, run, scored = analyst.triplets(name, x, y, scenario, draw), None, y > 0
    answers = run.answers if run else read_answers(open_table(x), triplets=given)
    return [ari(y[scored], each.labels[scored]) for each in runs_of_variants(x, answers, titles)]


def main(argv: list[str] | None = None) -> None:
    parser = board.options(__doc__, draws=1)
    parser.add_argument("--classic", action="store_true", help="the sets of `score`")
    parser.add_argument("--scenarios", nargs="+", help="some of that scoreboard's")
    parser.add_argument("--variants", nargs="+", choices=list(VARIANTS), default=list(VARIANTS))
    args = parser.parse_args(argv)
    if args.classic:
        known, scenarios = list(analyst.SCENARIOS), ["clean30", "forced300"]
        chosen = board.chosen(suites(args.data), args, USUAL)
    else:
        known, scenarios = [*real.PICKED, *real.TIMED], ["picked30", "picked300", "ten_minutes"]
        chosen = board.chosen(real_suites(args.data), args)
    scenarios, titles = args.scenarios or scenarios, list(dict.fromkeys([WHOLE, *args.variants]))
    if not set(scenarios) <= set(known):
        parser.error(f"--scenarios takes some of {', '.join(known)}")
    tables: dict[str, pd.DataFrame] = {}

    def measure(name: str, task: Any) -> board.Cells:
        found = {
            each: np.mean([scores(name, task, each, i, titles) for i in range(args.draws)], axis=0)
            for each in scenarios
        }
        tables[name] = pd.DataFrame(found, titles)
        if args.json:  # after each set, so that a run that is stopped leaves what it has
            args.json.write_text(json.dumps({key: t.to_dict() for key, t in tables.items()}))
        return dict(tables[name].loc[WHOLE])

    board.tabulate(chosen, measure, scenarios)
    print()
    for title in titles:
        lines = pd.DataFrame({name: table.loc[title] for name, table in tables.items()})
        board.show(title, lines.mean(axis=1))


if __name__ == "__main__":
    main()
