"""Scores with 0, 300 and 1,000 answers that people gave in published studies.

ari  against the set's classes, over all its rows
net  for a set with no classes: of 5,000 other answers, the share that the clusters bear out less
     the share that they overrule. It favours few clusters.
"""

from functools import partial
from pathlib import Path

import numpy as np

from pipelines.quality import board, methods
from pipelines.quality.measures import ari, net

COUNTS = 0, 300, 1000
COLUMNS = [f"{measure}{count}" for measure in ("ari", "net") for count in COUNTS]
_HELD_OUT = 5000
_ASSUMED_COUNT = 3  # what a peer is told if the set has no classes

Study = dict[str, np.ndarray]  # X, triplets, their kind, and perhaps y


def people_suites(folder: Path | None) -> dict[str, board.Suite]:
    paths = [] if folder is None else sorted(folder.glob("people_*.npz"))
    return {"people": {path.stem.removeprefix("people_"): partial(_read, path) for path in paths}}


def _read(path: Path) -> Study:
    with np.load(path) as file:
        return dict(file)


def shuffled_triplets(study: Study, rng: np.random.Generator) -> np.ndarray:
    """A "central" answer puts its first row between the others, so either is nearer to that one."""
    rows = rng.permutation(study["triplets"])
    if str(study["kind"]) != "central":
        return rows
    return np.where(rng.random((len(rows), 1)) < 0.5, rows[:, [1, 0, 2]], rows[:, [2, 0, 1]])


def measure(method: methods.Method, draws: int, name: str, study: Study) -> board.Cells:
    x, y = study["X"].astype(float), study.get("y")
    classes = _ASSUMED_COUNT if y is None else len(np.unique(y))
    found = np.empty((draws, len(COUNTS)))
    for draw in range(draws):
        triplets = shuffled_triplets(study, np.random.default_rng(draw))
        for i, count in enumerate(COUNTS):
            labels = methods.labels_of(method, x, triplets[:count], classes)
            found[draw, i] = net(labels, triplets[-_HELD_OUT:]) if y is None else ari(y, labels)
    columns = [f"{'net' if y is None else 'ari'}{count}" for count in COUNTS]
    return dict(zip(columns, found.mean(axis=0), strict=True))


def main(argv: list[str] | None = None) -> None:
    parser = board.options(__doc__, draws=3)
    parser.add_argument("--method", type=methods.named, default="methods:product")
    args = parser.parse_args(argv)
    suites = board.chosen(people_suites(args.data), args)
    board.tabulate(suites, partial(measure, args.method, args.draws), COLUMNS, args.json)


if __name__ == "__main__":
    main()
