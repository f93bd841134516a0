"""What each ingredient of the guided method earns: the mean ARI with that one taken out."""

from contextlib import AbstractContextManager, nullcontext
from unittest.mock import patch

import numpy as np

from pipelines.quality import score
from relcon_dask.guided import (
    choice,
    cut,
    evidence,
    graph,
    learning,
    levels,
    polish,
    scaling,
    shape,
    tree,
)


def _without_linkage(name: str) -> AbstractContextManager:
    """Ward's tree has other uses, so a tree is removed by making it a copy of another."""
    return patch.dict(tree.LINKAGES, {name: tree.LINKAGES["graph" if name == "blend" else "blend"]})


def _plain_metrics() -> AbstractContextManager:
    def plain(table: scaling.Scaled, lesson: object) -> object:
        return learning.plain_metric(table)

    return patch.multiple(
        learning,
        metric_from_answers=plain,
        metric_from_clusters=plain,
        metrics_beneath=lambda _: [],
    )


def variants() -> dict[str, AbstractContextManager]:
    scalings, propagate = scaling.scalings, polish.propagate
    silent = {name: linkage._replace(votes=0.0) for name, linkage in tree.LINKAGES.items()}
    found: dict[str, AbstractContextManager] = {
        "everything": nullcontext(),
        "no v-features": patch.object(graph, "ALPHA", 0.0),
        "no learned metric": _plain_metrics(),
        "no relearning": patch.object(choice, "RELEARNINGS", 0),
        "no rescaling": patch.object(scaling, "scalings", lambda *a: scalings(*a)[:1]),
        "no kind detection": patch.object(choice, "_detect_kind", lambda *a: "picked"),
        "no votes": patch.dict(tree.LINKAGES, silent),
        "no cross-fitting": patch.dict(levels.CROSS_FIT, dict.fromkeys(levels.CROSS_FIT, 0.0)),
        "no habits": patch.object(evidence, "MOST_FOR_HABITS", 0),
        "no stand-ins": patch.object(evidence, "STAND_INS", 1),
        "no blocks of columns": patch.object(learning, "FEW_ANSWERS", 0),
        "no unvoted trees": patch.dict(tree.UNVOTED, clear=True),
        "no gap": patch.multiple(shape, GAP=0.0, PER_DOUBLING=0.0),
        "no Gaussians": patch.multiple(
            cut, BLENDS=[polish.VOTES], BOTH=polish.VOTES, MIXTURE=polish.VOTES
        ),
        "no propagation": patch.object(
            polish,
            "propagate",
            lambda own, *a: propagate(own, *a)._replace(chance=polish.softmax(own)),
        ),
    }
    return found | {f"no {name} tree": _without_linkage(name) for name in tree.LINKAGES}


def main() -> None:
    parser = score.options(__doc__)
    parser.add_argument("--max-rows", type=int, default=2000, help="skip the sets that have more")
    parser.add_argument("--variants", nargs="+", choices=list(variants()), default=list(variants()))
    args = parser.parse_args()
    suites = score.chosen_suites(args).values()
    tasks = {name: load() for suite in suites for name, load in suite.items()}
    tasks = {name: task for name, task in tasks.items() if len(task[1]) <= args.max_rows}
    score.show_header(args.scenarios)
    for title in args.variants:
        with variants()[title]:
            cells = [
                [score.score(score.product, name, task, s, args.draws) for s in args.scenarios]
                for name, task in tasks.items()
            ]
        score.show(title, np.mean(cells, axis=0), f"  ({len(tasks)} sets)")


if __name__ == "__main__":
    main()
