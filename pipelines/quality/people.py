"""Scores with 0, 300 and 1,000 answers that people gave in published studies.

ari  against the set's classes, over all its rows
net  for a set with no classes: of 5,000 other answers, the share that the segments bear out less
     the share that they overrule. It favours few segments.
"""

from functools import partial
from pathlib import Path

import numpy as np

from pipelines.quality import board, methods
from pipelines.quality.measures import ari, net

COUNTS = 0, 300, 1000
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


def measure(method: methods.Method, name: str, study: Study, draw: int) -> board.Cells:
    x, y = study["X"].astype(float), study.get("y")
    classes = _ASSUMED_COUNT if y is None else len(np.unique(y))
    triplets = shuffled_triplets(study, np.random.default_rng(draw))
    labels = {count: methods.labels_of(method, x, triplets[:count], classes) for count in COUNTS}
    if y is None:
        return {f"net{count}": net(labels[count], triplets[-_HELD_OUT:]) for count in COUNTS}
    return {f"ari{count}": ari(y, labels[count]) for count in COUNTS}


def main(argv: list[str] | None = None) -> None:
    parser = board.options(__doc__, draws=8)
    parser.add_argument("--method", type=methods.named, default="methods:product")
    args = parser.parse_args(argv)
    board.tabulate(args, people_suites(args.data), {"all": partial(measure, args.method)})


if __name__ == "__main__":
    main()
