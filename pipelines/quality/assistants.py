"""What an assistant adds to 30 of a person's names, on the real sets. Both are simulated.

The assistant names 1,000 rows, or a quarter of them if that is fewer. ARIs are over the rows that
nobody answered about.
  alone, ten_minutes  the person's 30 answers by themselves, and 150 of them
  noisy               with an assistant that gives one row in five another class, at random
  random, constant    with one that answers at random, or always names the largest class
  confused, mended    with one that calls the second largest class by the name of the largest; and
                      then after 30 more of the person's answers
  apart0, apart30     the share of rows that get the right name, in whichever of those two classes
                      has the lower: before the 30 more, and after
  apart_alone         the same after the person's 60 answers with no assistant
  overstated          under `confused`, `agreement_` less the share that the person would agree with
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pipelines.quality import board, methods, real
from pipelines.quality.analyst import seeded
from pipelines.quality.measures import ari
from pipelines.quality.real_sets import HALVES, RealTask, real_suites
from pipelines.quality.timed_analyst import TimedAnalyst
from relcon_dask import RelCon

ANSWERS, DELEGATED = 30, 1000
COLUMNS = [
    *("alone", "ten_minutes", "noisy", "random", "constant", "confused", "mended"),
    *("apart0", "apart30", "apart_alone", "overstated"),
]


def assistants(y: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """The class that each would give to each row. The classes are numbered from 1."""
    count, (first, second) = y.max(), largest_two(y)
    others = (y - 1 + rng.integers(1, count, len(y))) % count + 1
    return {
        "noisy": np.where(rng.random(len(y)) < 0.2, others, y),
        "random": rng.integers(1, count + 1, len(y)),
        "constant": np.full(len(y), first),
        "confused": np.where(y == second, first, y),
    }


def largest_two(y: np.ndarray) -> np.ndarray:
    return np.argsort(-np.bincount(y), kind="stable")[:2]


def answer(talk: Any, reply: Callable[[int], Any], count: int) -> None:
    for _ in range(count):
        question = talk.ask("name")
        talk.tell(question, reply(*question.rows))


def named(talk: Any) -> np.ndarray:
    model = talk.finish()
    return model.labels_at(1).astype(str)


def delegated(talk: Any, said: np.ndarray, by: str) -> np.ndarray:
    """Flags for the rows that the assistant has answered about."""
    seen = np.zeros(len(said), bool)

    def reply(question: Any) -> int:
        seen[list(question.rows)] = True
        return said[question.rows[0]]

    talk.delegate(reply, min(DELEGATED, len(said) // 4), by=by)
    return seen


def one_draw(name: str, task: RealTask, draw: int) -> board.Cells:
    (x, y), rng = task, seeded(name, "assistants", draw)
    person, talk, found = TimedAnalyst(y, rng), RelCon().interview(x), {}

    def score(names: np.ndarray, unseen: np.ndarray) -> float:
        return ari(y[unseen], np.unique(names[unseen], return_inverse=True)[1])

    def apart(names: np.ndarray, unseen: np.ndarray) -> float:
        return min(np.mean(names[unseen & (y == k)] == str(k)) for k in largest_two(y))

    answer(talk, person.name, ANSWERS)
    found["alone"] = score(named(talk), ~person.seen)
    for by, said in assistants(y, rng).items():
        unseen = ~(delegated(talk, said, by) | person.seen)
        found[by] = score(names := named(talk), unseen)
        if by != "confused":
            talk.withdraw(by=by)
    found["apart0"] = apart(names, unseen)
    found["overstated"] = talk.agreement_ - np.mean((names == person.believed.astype(str))[unseen])
    answer(talk, person.name, ANSWERS)
    names, unseen = named(talk), unseen & ~person.seen
    found["mended"], found["apart30"] = score(names, unseen), apart(names, unseen)

    person.seen[:], talk = False, RelCon().interview(x)
    answer(talk, person.name, 2 * ANSWERS)
    found["apart_alone"] = apart(named(talk), ~person.seen)
    return found


def main(argv: list[str] | None = None) -> None:
    args = board.options(__doc__, draws=2).parse_args(argv)

    def measure(name: str, task: RealTask) -> board.Cells:
        draws = [one_draw(name, task, draw) for draw in range(args.draws)]
        found = {column: float(np.mean([each[column] for each in draws])) for column in draws[0]}
        found["ten_minutes"] = real.score(methods.interview, name, task, "ten_minutes", args.draws)
        return {column: found[column] for column in COLUMNS}

    board.tabulate(board.chosen(real_suites(args.data), args), measure, COLUMNS, args.json, HALVES)


if __name__ == "__main__":
    main()
