"""How often the rules and the model file give the model's own label, on real tables and texts.

A simulated analyst names rows for --minutes, among four fifths of each set. The columns:

rules, file  the match with the store's `predict` on the other fifth, which nothing was fitted on
stated       the match that the rules claim for themselves
n_rules      how many rules there are
file_own     the file's match with the labels of the rows that were clustered
file_MB      its size
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from pipelines.quality import board
from pipelines.quality.analyst import seeded
from pipelines.quality.methods import interviewed
from pipelines.quality.real_sets import RealTask, real_suites
from pipelines.quality.timed_analyst import TimedAnalyst
from relcon_dask import RelCon


def measure(minutes: float, name: str, task: RealTask, draw: int) -> board.Cells:
    x, y = task
    is_new = seeded(name, "exports", draw).permutation(len(y)) < len(y) // 5
    old, new = x[~is_new], x[is_new]
    model = interviewed(old, TimedAnalyst(y[~is_new], seeded(name, "names", draw), 60 * minutes))
    wanted = model.predict(new)
    with tempfile.TemporaryDirectory() as folder:
        [path] = model.export(folder, ["model.npz"])
        file, size = RelCon.load(path), Path(path).stat().st_size
    cells = {
        "file": np.mean(file.predict(new) == wanted),
        "file_own": np.mean(file.predict(old) == model.labels_),
        "file_MB": size / 1e6,
    }
    if isinstance(x, pd.DataFrame):  # rules are not for embeddings
        rules = model.rules()
        match = np.mean(rules.predict(new) == wanted)
        cells |= {"rules": match, "stated": rules.match, "n_rules": len(rules.table)}
    return cells


def main(argv: list[str] | None = None) -> None:
    parser = board.options(__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="15 answers to each (10)")
    args = parser.parse_args(argv)
    board.tabulate(args, real_suites(args.data), {"all": partial(measure, args.minutes)})


if __name__ == "__main__":
    main()
