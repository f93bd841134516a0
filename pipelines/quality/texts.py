"""Raw texts, with the names of their own classes. The analyst is simulated.

The first columns are ARIs, over the rows that no answer named:

none, two_minutes, ten_minutes  so long an interview
listed, listed_two              the same, after the analyst has given the list of names
idle_listed, idle_ten           with such names as "class 1": a list of them, or ten minutes
fine, coarse                    ten minutes with names of the form parent::class, at both levels

The last are shares of new texts, after ten minutes on four fifths of the set:

file                            those that the model file labels as the store does
unusual, off_topic              those that are flagged: of the set's own, and of another set's
"""

import argparse
import contextlib
import functools
import re
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipelines.quality import board
from pipelines.quality.analyst import seeded
from pipelines.quality.measures import ari
from pipelines.quality.timed_analyst import OutOfTime, TimedAnalyst
from relcon_dask import RelCon
from relcon_dask.tables.texts.embedders import DEFAULT, Embedder

SUITES = {  # each set's file, and its column of classes
    "texts": {
        "banking77": ("banking77", "class"),
        "clinc": ("clinc", "class"),
        "hwu64": ("hwu64", "class"),
        "hwu64_scenarios": ("hwu64", "class2"),
        "trec": ("trec", "class"),
        "trec_coarse": ("trec", "class2"),
        "airline_tweets": ("airline_tweets", "class2"),
    },
    "mixed": {
        "grocery_products": ("grocery_products", "class2"),
        "clothing_reviews": ("clothing_reviews", "class2"),
    },
}
PARENTS = {"hwu64": "class2"}
OFF_TOPIC = "stackoverflow"
# Seconds of questions, and whether the names are listed first.
INTERVIEWS = {
    "none": (0, False),
    "two_minutes": (120, False),
    "ten_minutes": (600, False),
    "listed": (0, True),
    "listed_two": (120, True),
    "idle_listed": (0, True),
    "idle_ten": (600, False),
}
COLUMNS = [*INTERVIEWS, "fine", "coarse", "file", "unusual", "off_topic"]


class Task(NamedTuple):
    x: pd.DataFrame
    y: np.ndarray  # from 1
    names: list[str]
    parents: list[str] | None  # of each name


def load(path: Path, column: str, parent: str | None) -> Task:
    frame = pd.read_parquet(path)
    y, classes = pd.factorize(frame[column].astype(str))
    names = [re.sub("[_:]", " ", each) for each in classes]
    parents = parent and frame[parent].groupby(y).first().tolist()
    x = frame.drop(columns=frame.filter(regex=r"^(class\d?|domain)$").columns)
    return Task(x, y + 1, names, parents)


def remembering(embedder: str) -> Any:
    """A function that embeds each text once for all interviews."""
    embed, known = Embedder.of(embedder, None), {}

    def vectors(texts: list[str]) -> np.ndarray:
        if new := [text for text in texts if text not in known]:
            known.update(zip(new, embed(new), strict=True))
        return np.array([known[text] for text in texts])

    return vectors


def interviewed(
    name: str, task: Task, embedder: Any, draw: int, seconds: int, is_listed: bool
) -> tuple[RelCon, np.ndarray]:
    """With flags for the rows that the analyst never saw."""
    analyst = TimedAnalyst(task.y, seeded(name, "texts", draw), seconds)
    segments = sorted(task.names) if is_listed else None
    talk = RelCon(embedder=embedder).interview(task.x, segments=segments)
    with contextlib.suppress(OutOfTime):
        while question := talk.ask():
            talk.tell(question, task.names[analyst.name(*question.rows) - 1])
    return talk.finish(), ~analyst.seen


def by_level(name: str, task: Task, embedder: Any, draw: int) -> board.Cells:
    each = zip(task.parents, task.names, strict=True)
    paths = [f"{parent}::{own.removeprefix(parent).strip()}" for parent, own in each]
    model, unseen = interviewed(name, task._replace(names=paths), embedder, draw, 600, False)
    above = pd.factorize(np.array(task.parents)[task.y - 1])[0] + 1
    coarse = pd.factorize(model.labels_at(1))[0]
    return {
        "fine": ari(task.y[unseen], model.labels_[unseen]),
        "coarse": ari(above[unseen], coarse[unseen]),
    }


def on_new_texts(name: str, task: Task, embedder: Any, draw: int, others: Path) -> board.Cells:
    new = seeded(name, "exports", draw).permutation(len(task.y)) < len(task.y) // 5
    old = task._replace(x=task.x[~new].reset_index(drop=True), y=task.y[~new])
    model = interviewed(name, old, embedder, draw, 600, False)[0]
    with tempfile.TemporaryDirectory() as folder:
        file = RelCon.load(*model.export(folder, ["model.npz"])).set_params(embedder=embedder)
    by_store, by_file = (each.predict_table(task.x[new]) for each in (model, file))
    cells = {
        "file": np.mean(by_store["cluster"] == by_file["cluster"]),
        "unusual": by_file["unusual"].mean(),
    }
    if others.exists():
        texts = pd.read_parquet(others)["text"][: new.sum()].to_numpy()
        cells["off_topic"] = file.predict_table(task.x[new].assign(text=texts))["unusual"].mean()
    return cells


def measure(name: str, task: Task, args: argparse.Namespace) -> board.Cells:
    embedder, cells = remembering(args.embedder), {}
    idle = task._replace(names=[f"class {number + 1}" for number in range(len(task.names))])
    for column in INTERVIEWS.keys() & args.columns:
        own, how, found = idle if "idle" in column else task, INTERVIEWS[column], []
        for draw in range(args.draws if how[0] else 1):
            model, unseen = interviewed(name, own, embedder, draw, *how)
            found.append(ari(task.y[unseen], model.labels_[unseen]))
        cells[column] = np.mean(found)
    if task.parents and {"fine", "coarse"} & {*args.columns}:
        lines = [by_level(name, task, embedder, draw) for draw in range(args.draws)]
        cells |= dict(pd.DataFrame(lines).mean())
    if {"file", "unusual", "off_topic"} & {*args.columns}:
        others = args.data / f"{OFF_TOPIC}.parquet"
        lines = [on_new_texts(name, task, embedder, draw, others) for draw in range(args.draws)]
        cells |= dict(pd.DataFrame(lines).mean())
    return cells


def main(argv: list[str] | None = None) -> None:
    parser = board.options(__doc__, draws=2)
    parser.add_argument("--columns", nargs="+", choices=COLUMNS, default=COLUMNS)
    parser.add_argument("--embedder", default=DEFAULT)
    args = parser.parse_args(argv)
    suites = {
        title: {
            name: functools.partial(load, path, column, PARENTS.get(name))
            for name, (file, column) in sets.items()
            if args.data is not None and (path := args.data / f"{file}.parquet").exists()
        }
        for title, sets in SUITES.items()
    }
    each = functools.partial(measure, args=args)
    board.tabulate(board.chosen(suites, args), each, args.columns, args.json)


if __name__ == "__main__":
    main()
