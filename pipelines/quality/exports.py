"""How often the rules and the model file give the model's own label, on real tables and texts.

A simulated analyst names rows for --minutes, among four fifths of each set. The columns:

rules, file  the match with the store's `predict` on the other fifth, which nothing was fitted on
stated       the match that the rules claim for themselves
n_rules      how many rules there are
file_own     the file's match with the labels of the rows that were clustered
file_MB      its size
"""

import contextlib
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipelines.quality import board
from pipelines.quality.analyst import seeded
from pipelines.quality.real_sets import RealTask, real_suites
from pipelines.quality.timed_analyst import OutOfTime, TimedAnalyst
from relcon_dask import RelCon

COLUMNS = ["rules", "stated", "n_rules", "file", "file_own", "file_MB"]
REFIT_EVERY = 15  # answers


def interviewed(x: Any, analyst: TimedAnalyst) -> RelCon:
    talk = RelCon().interview(x)
    with contextlib.suppress(OutOfTime):
        while question := talk.ask(wait=talk.revision_ % REFIT_EVERY == 0):
            talk.tell(question, analyst.name(*question.rows))
    return talk.finish()


def matches(model: RelCon, x: Any, new: Any) -> board.Cells:
    wanted = model.predict(new)
    with tempfile.TemporaryDirectory() as folder:
        [path] = model.export(folder, ["model.npz"])
        file, size = RelCon.load(path), Path(path).stat().st_size
        cells = {
            "file": np.mean(file.predict(new) == wanted),
            "file_own": np.mean(file.predict(x) == model.labels_),
            "file_MB": size / 1e6,
        }
    if isinstance(x, pd.DataFrame):  # rules are not for embeddings
        rules = model.rules()
        match = np.mean(rules.predict(new) == wanted)
        cells |= {"rules": match, "stated": rules.match, "n_rules": len(rules.table)}
    return cells


def main(argv: list[str] | None = None) -> None:
    parser = board.options(__doc__, draws=None)
    parser.add_argument("--minutes", type=float, default=10, help="15 answers to each (10)")
    args = parser.parse_args(argv)

    def measure(name: str, task: RealTask) -> board.Cells:
        x, y = task
        new = seeded(name, "exports", 0).permutation(len(y)) < len(y) // 5
        analyst = TimedAnalyst(y[~new], seeded(name, "ten_minutes", 0), 60 * args.minutes)
        return matches(interviewed(x[~new], analyst), x[~new], x[new])

    board.tabulate(board.chosen(real_suites(args.data), args), measure, COLUMNS, args.json)


if __name__ == "__main__":
    main()
