"""The classic and generated sets, and which of them are scored together."""

from functools import partial
from pathlib import Path

import numpy as np

from pipelines.quality import generators as make
from pipelines.quality.board import Suite
from pipelines.quality.generators import Task

PUBLIC = {
    "shapes": "aggregation compound flame jain pathbased spiral r15 d31 twodiamonds engytime"
    " wingnut parabolic fuzzyx mk3 twosplashes",
    "tables": "iris wine wdbc ecoli glass ionosphere statlog yeast digits mnist5k",
    "large": "letter birch1 worms_2",
}
GENERATED: dict[str, Suite] = {
    "intent": {
        "view_strong": partial(make.two_views, 0),
        "view_weak": partial(make.two_views, 1),
        "level_coarse": partial(make.two_levels, False),
        "level_fine": partial(make.two_levels, True),
        "customers": make.customers,
    },
    "billing": {f"billing{seed}": partial(make.billing, seed=seed) for seed in range(3)},
    "raw": {
        f"amounts{dims}x{groups}": partial(make.amounts, dims, groups)
        for dims, groups in [(2, 3), (3, 4), (3, 6), (6, 5), (12, 6)]
    }
    | {f"units{seed}": partial(make.units, seed) for seed in range(4, 7)}
    | {f"survey{q}x{o}": partial(make.survey, q, o, 4) for q, o in [(8, 3), (10, 5), (14, 3)]},
    "fresh": {
        "ratings": make.ratings,
        "visits": make.visits,
        "overlap3": partial(make.overlapping, 3, 3),
        "overlap6": partial(make.overlapping, 6, 12),
        "unequal": make.unequal,
        "many60": make.many,
        "embeddings": make.embeddings,
        "units": make.units,
        "rings": make.rings,
    },
}
USUAL = "shapes", "tables", "other", "intent"


def shuffled(task: Task) -> Task:
    """NBC reads rows in order, and many files are sorted by class."""
    order = np.random.default_rng(0).permutation(len(task[1]))
    return task[0][order], task[1][order]


def stored(path: Path) -> Task:
    with np.load(path) as file:
        return file["X"].astype(np.float64), file["y"].astype(np.int64)


def suites(folder: Path | None) -> dict[str, Suite]:
    """The generated suites, and a folder's npz files; those of no public suite form "other"."""
    paths = [] if folder is None else sorted(folder.glob("*.npz"))
    files: Suite = {p.stem: partial(stored, p) for p in paths if not p.match("people_*")}
    public = {
        suite: {name: files.pop(name) for name in names.split() if name in files}
        for suite, names in PUBLIC.items()
    }
    return public | {"other": files} | GENERATED
