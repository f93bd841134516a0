"""What each part of the guided method earns: the mean ARI with that part taken out.

The scenarios are those of `real`, or with --classic those of `score`, on that scoreboard's sets.
Every variant gets the same answers. In an interview the whole method chose the questions, so a
part gets no credit for helping to choose them.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd

from pipelines.quality import analyst, board, real
from pipelines.quality.measures import ari
from pipelines.quality.methods import interviewed
from pipelines.quality.real_sets import real_suites
from pipelines.quality.suites import USUAL, shuffled, suites
from relcon_dask import RelCon, driver
from relcon_dask.estimator import run_of
from relcon_dask.guided import choice, fit, learning, partitions, training
from relcon_dask.guided.terms import Terms
from relcon_dask.inputs import Origins, open_table, read_answers
from relcon_dask.params import Answers
from relcon_dask.progress import Progress
from relcon_dask.store import Store

WHOLE = "everything"


class Variant(NamedTuple):
    patched: Callable[[], AbstractContextManager] = nullcontext
    alpha: float | None = None
    same_geometry: bool = True  # whether the patch leaves the stages before the model as they are


def _without_expert(name: str) -> Variant:
    others = {key: value for key, value in fit.EXPERTS.items() if key != name}
    return Variant(lambda: patch.dict(fit.EXPERTS, others, clear=True))


def _no_terms(values: np.ndarray, labels: np.ndarray) -> Terms:
    return Terms(np.empty((values.shape[1], 0), np.int8), np.empty(0, np.int64))


def _unlearned(tables: list, triplets: learning.Triplets) -> learning.Learned:
    return learning.learn(tables, learning.Triplets(*(part[:0] for part in triplets)))


VARIANTS = {
    WHOLE: Variant(),
    **{f"no_{name}": _without_expert(name) for name in fit.EXPERTS if name != "start"},
    "no_rule_starts": Variant(lambda: patch.object(partitions, "rules", lambda *_: [])),
    "no_voted_trees": Variant(lambda: patch.object(partitions, "LINKAGES", ())),
    "no_sums_or_ratios": Variant(lambda: patch.object(training, "find_terms", _no_terms)),
    "no_learned_metric": Variant(lambda: patch.object(choice, "learn", _unlearned), None, False),
    "no_v_features": Variant(alpha=0.0),
}


def labels_of_variants(
    x: Any, answers: Answers, origins: Origins, titles: Sequence[str]
) -> Iterator[np.ndarray]:
    """The variants share a store, so that the stages before the model are computed once."""
    table, shared = open_table(x), Store.in_memory()
    for variant in map(VARIANTS.__getitem__, titles):
        store = shared if variant.same_geometry else Store.in_memory()
        parameters = RelCon(alpha=variant.alpha).get_params() | {"store": store}
        with variant.patched():
            run = driver.fit(table, answers, origins, parameters, Progress())
        yield run.labels
        # No fingerprint knows of a patch, so the next variant would take these for its own.
        for path in [run[stage].path for stage in ("model", "labels")]:
            store.backend.remove(path)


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
    answers = (run.answers, run.origins) if run else read_answers(open_table(x), triplets=given)
    return [ari(y[scored], each[scored]) for each in labels_of_variants(x, *answers, titles)]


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
