"""ARI after 60 suggested questions, asked in rounds of 10, and after 60 and 300 random ones."""

import zlib

import numpy as np
import pandas as pd

from pipelines.quality import analyst
from pipelines.quality.measures import ari
from pipelines.quality.measuring import on_each_set
from relcon_dask import RelCon


def answered(
    x: np.ndarray, y: np.ndarray, questions: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """The sheet of a simulated analyst, who pairs rows by their classes' centres, then by the rows
    themselves, errs once in ten, and doesn't know about rows of no class."""
    apart = analyst.apartness(x, y)

    def answer(rows: np.ndarray) -> str:
        odd = min(range(3), key=lambda left_out: apart(*np.delete(rows, left_out)))
        slip = rng.integers(1, 3) if rng.random() < 0.1 else 0
        return "abc"[(odd + slip) % 3] if y[rows].all() else "?"

    return pd.DataFrame(questions, columns=list("abc")).assign(odd=list(map(answer, questions)))


def suggested(x: np.ndarray, y: np.ndarray, rng: np.random.Generator, rounds: int = 6) -> RelCon:
    model, sheets = RelCon().fit(x), []
    for _ in range(rounds):
        sheets.append(answered(x, y, model.suggest(10)[list("abc")].to_numpy(), rng))
        model.fit(x, triplets=pd.concat(sheets))
    return model


def at_random(x: np.ndarray, y: np.ndarray, rng: np.random.Generator, count: int) -> RelCon:
    questions = np.array([rng.choice(np.flatnonzero(y), 3, replace=False) for _ in range(count)])
    return RelCon().fit(x, triplets=answered(x, y, questions, rng))


def measure(name: str, x: np.ndarray, y: np.ndarray, draw: int) -> dict[str, float]:
    rngs = np.random.default_rng([zlib.crc32(name.encode()), draw]).spawn(3)
    return {
        "random60": ari(y, at_random(x, y, rngs[0], 60).labels_),
        "random300": ari(y, at_random(x, y, rngs[1], 300).labels_),
        "suggested60": ari(y, suggested(x, y, rngs[2]).labels_),
    }


if __name__ == "__main__":
    on_each_set(__doc__, measure)
