"""Whether many people's answers add up: those of 44 crowd workers, about 700 of 1,000 songs.

Scores are the share of songs that get their true genre, of those that were answered about and of
the others.
  product   every answer is an example, with its author
  majority  a vote on each song, and a classifier for the songs that have none
  weighed   a slip rate for each person and a classifier, fitted in turns (Dawid and Skene's idea)
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from pipelines.quality import board
from relcon_dask import RelCon

Crowd = tuple[pd.DataFrame, pd.DataFrame]  # the songs; and answers, with row, segment and by


def load(folder: Path) -> Crowd:
    given = pd.read_parquet(folder / "music_genres_crowd.parquet")
    answers = given[["row"]].assign(
        segment=given["answer"], by=given["annotator"].map("p{}".format)
    )
    return pd.read_parquet(folder / "music_genres.parquet"), answers


def product(x: pd.DataFrame, answers: pd.DataFrame) -> np.ndarray:
    return RelCon().fit(x, examples=answers).labels_at(1)


def majority(x: pd.DataFrame, answers: pd.DataFrame) -> np.ndarray:
    voted = pd.crosstab(answers["row"], answers["segment"]).idxmax(axis=1)
    rows = scale(x)
    names = LogisticRegression(C=0.1, max_iter=500).fit(rows[voted.index], voted).predict(rows)
    names[voted.index] = voted
    return names


def weighed(x: pd.DataFrame, answers: pd.DataFrame) -> np.ndarray:
    (given, names), author = pd.factorize(answers["segment"]), pd.factorize(answers["by"])[0]
    rows, about, k = scale(x), answers["row"].to_numpy(), len(names)
    answered, reliability = np.unique(about), np.full(author.max() + 1, 0.6)
    log_chances = np.zeros((len(x), k))
    for _ in range(6):
        weights = np.log((k - 1) * reliability / (1 - reliability))
        np.add.at(log_chances, (about, given), weights[author])
        chances = softmax(log_chances, axis=1)
        reliability = (np.bincount(author, chances[about, given]) + 1.2) / (np.bincount(author) + 2)
        each_with_each = rows[answered].repeat(k, axis=0), np.tile(range(k), len(answered))
        classifier = LogisticRegression(C=0.1, max_iter=500)
        classifier.fit(*each_with_each, sample_weight=chances[answered].ravel())
        log_chances = classifier.predict_log_proba(rows)
    return names.to_numpy()[chances.argmax(axis=1)]


METHODS = {"product": product, "majority": majority, "weighed": weighed}


def measure(method: str, name: str, crowd: Crowd, draw: int) -> board.Cells:
    songs, answers = crowd
    right = METHODS[method](songs.drop(columns="class"), answers) == songs["class"].to_numpy()
    answered = songs.index.isin(answers["row"])
    return {
        f"{method}_answered": right[answered].mean(),
        f"{method}_others": right[~answered].mean(),
    }


def main(argv: list[str] | None = None) -> None:
    args = board.options(__doc__, METHODS).parse_args(argv)
    is_there = args.data is not None and (args.data / "music_genres_crowd.parquet").exists()
    suite = {"music_genres": partial(load, args.data)} if is_there else {}
    board.tabulate(args, {"crowd": suite}, {each: partial(measure, each) for each in METHODS})


if __name__ == "__main__":
    main()
