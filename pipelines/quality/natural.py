"""ARI on tables and raw texts whose classes came with the data, over the rows that no answer named.

The analyst is simulated, and calls each class by its own name.
  none, two_minutes, ten_minutes  so long an interview
  listed, listed_two_minutes      the same, after giving the list of names; only for texts
  active_...                      plain active learning in the interview's place
  all_labels                      its classifier, given the classes of four rows in five
"""

import re
import zlib
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipelines.quality import board, methods, peers
from pipelines.quality.measures import ari
from pipelines.quality.timed_analyst import TimedAnalyst
from relcon_dask import RelCon

SETS = {  # "file:column" takes its classes from that column, in place of "class"
    "tables": "obesity dry_beans student_dropout network_attacks mice_proteins cnae9 music_genres",
    "texts": "banking77 clinc hwu64 hwu64:class2 trec trec:class2 airline_tweets:class2",
    "mixed": "grocery_products:class2 clothing_reviews:class2",
}
SECONDS = {"none": 0, "two_minutes": 120, "ten_minutes": 600}


class Classified(NamedTuple):
    x: pd.DataFrame
    y: np.ndarray  # from 1
    names: list[str]  # of the classes


def load(path: Path, column: str) -> Classified:
    frame = pd.read_parquet(path)
    y, classes = pd.factorize(frame[column].astype(str))
    x = frame.drop(columns=frame.filter(regex=r"^(class\d?|domain)$").columns)
    return Classified(x, y + 1, [re.sub("[_:]", " ", each) for each in classes])


def natural_suites(folder: Path | None) -> dict[str, board.Suite]:
    """The sets whose files the folder holds."""
    suites: dict[str, board.Suite] = {title: {} for title in SETS}
    for title, names in SETS.items():
        for name in names.split():
            file, _, column = name.partition(":")
            if folder is not None and (path := folder / f"{file}.parquet").exists():
                suites[title][name] = partial(load, path, column or "class")
    return suites


def analyst_of(name: str, task: Classified, draw: int, seconds: int) -> TimedAnalyst:
    rng = np.random.default_rng([zlib.crc32(name.encode()), draw])
    return TimedAnalyst(task.y, rng, seconds, names=task.names)


def interviewed(
    name: str, task: Classified, draw: int, seconds: int, embedder: str | None, listed: bool = False
) -> tuple[RelCon, np.ndarray]:
    """With flags for the rows that the analyst never saw."""
    analyst, segments = (
        analyst_of(name, task, draw, seconds),
        sorted(task.names) if listed else None,
    )
    model = methods.interviewed(task.x, analyst, segments, embedder=methods.remembering(embedder))
    return model, ~analyst.seen


def for_peers(x: pd.DataFrame, embedder: str | None) -> Any:
    """A text's embedding alone, or else the columns."""
    if "text" not in x:
        return x
    return methods.remembering(embedder)(x["text"].tolist()).astype(np.float32)


def measure(
    scenario: str, embedder: str | None, name: str, task: Classified, draw: int
) -> board.Cells:
    seconds, listed = (
        SECONDS.get(re.sub("^(active|listed)_", "", scenario), 0),
        "listed" in scenario,
    )
    if (draw > 0 and seconds == 0) or (listed and "text" not in task.x):
        return {}
    if scenario == "all_labels":
        x, cut = for_peers(task.x, embedder), len(task.y) * 4 // 5
        rows = peers.as_numbers(x)
        classifier = peers.classifier_for(x).fit(rows[:cut], task.y[:cut])
        return {scenario: ari(task.y[cut:], classifier.predict(rows[cut:]))}
    if scenario.startswith("active"):
        analyst = analyst_of(name, task, draw, seconds)
        labels = peers.active(for_peers(task.x, embedder), analyst)
        return {scenario: ari(task.y[~analyst.seen], labels[~analyst.seen])}
    model, unseen = interviewed(name, task, draw, seconds, embedder, listed)
    return {scenario: ari(task.y[unseen], model.labels_[unseen])}


def main(argv: list[str] | None = None) -> None:
    actives = [f"active_{each}" for each in SECONDS]
    scenarios = [*SECONDS, "listed", "listed_two_minutes", *actives, "all_labels"]
    parser = board.options(__doc__, scenarios, draws=2)
    parser.add_argument("--embedder", help="as for RelCon")
    args = parser.parse_args(argv)
    measures = {each: partial(measure, each, args.embedder) for each in scenarios}
    board.tabulate(args, natural_suites(args.data), measures)


if __name__ == "__main__":
    main()
