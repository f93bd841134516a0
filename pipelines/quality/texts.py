"""More about the raw texts of `natural`. The analyst is simulated.

idle_listed  the ARI with a list of names that mean nothing, such as "class 1"
levels       the ARI at both levels, after ten minutes with names of the form parent::class
new_texts    after ten minutes on four fifths of the set, shares of new texts:
  file                that the model file labels as the store does
  unusual, off_topic  that are flagged: of the set's own, and of stackoverflow's
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from pipelines.quality import board, natural
from pipelines.quality.analyst import seeded
from pipelines.quality.measures import ari
from pipelines.quality.natural import Classified, interviewed
from relcon_dask import RelCon

TEN_MINUTES = natural.SECONDS["ten_minutes"]


def idle_listed(embedder: str | None, name: str, task: Classified, draw: int) -> board.Cells:
    idle = task._replace(names=[f"class {number + 1}" for number in range(len(task.names))])
    model, _ = interviewed(name, idle, draw, 0, embedder, listed=True)
    return {"idle_listed": ari(task.y, model.labels_)}


def levels(
    folder: Path, embedder: str | None, name: str, task: Classified, draw: int
) -> board.Cells:
    if name != "hwu64":  # no other set's names begin with their parents'
        return {}
    coarse = natural.load(folder / "hwu64.parquet", "class2")
    parents = [coarse.names[coarse.y[task.y == k][0] - 1] for k in np.unique(task.y)]
    pairs = zip(parents, task.names, strict=True)
    paths = [f"{parent}::{own.removeprefix(parent).strip()}" for parent, own in pairs]
    model, unseen = interviewed(name, task._replace(names=paths), draw, TEN_MINUTES, embedder)
    return {
        "fine": ari(task.y[unseen], model.labels_[unseen]),
        "coarse": ari(coarse.y[unseen], pd.factorize(model.labels_at(1))[0][unseen]),
    }


def new_texts(
    folder: Path, embedder: str | None, name: str, task: Classified, draw: int
) -> board.Cells:
    new = seeded(name, "exports", draw).permutation(len(task.y)) < len(task.y) // 5
    old = task._replace(x=task.x[~new].reset_index(drop=True), y=task.y[~new])
    model, _ = interviewed(name, old, draw, TEN_MINUTES, embedder)
    with tempfile.TemporaryDirectory() as results:
        file = RelCon.load(*model.export(results, ["model.npz"]))
    file.set_params(embedder=model.embedder)
    by_store, by_file = (each.predict_table(task.x[new]) for each in (model, file))
    others = pd.read_parquet(folder / "stackoverflow.parquet")["text"][: new.sum()].to_numpy()
    return {
        "file": np.mean(by_store["cluster"] == by_file["cluster"]),
        "unusual": by_file["unusual"].mean(),
        "off_topic": file.predict_table(task.x[new].assign(text=others))["unusual"].mean(),
    }


def main(argv: list[str] | None = None) -> None:
    parser = board.options(__doc__, ["idle_listed", "levels", "new_texts"])
    parser.add_argument("--embedder", help="as for RelCon")
    args = parser.parse_args(argv)
    measures = {
        "idle_listed": partial(idle_listed, args.embedder),
        "levels": partial(levels, args.data, args.embedder),
        "new_texts": partial(new_texts, args.data, args.embedder),
    }
    board.tabulate(args, {"texts": natural.natural_suites(args.data)["texts"]}, measures)


if __name__ == "__main__":
    main()
