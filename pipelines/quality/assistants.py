"""What an assistant adds to 30 of a person's names, on the real sets. Both are simulated.

The assistant names 1,000 rows, or a quarter of them if that is fewer. ARIs are over the rows that
nobody answered about. Those are the easier ones, so two results are compared on the same rows.
  alone             the person's 30 answers by themselves
  noisy             with an assistant that gives one row in five another class, at random
  ten_minutes       the person's 150 answers by themselves, on the same rows as `noisy`
  random, constant  the change from `alone` with an assistant that answers at random, or that always
                    names the largest class
  confused, mended  with one that calls the second largest class by the name of the largest; and
                    then after 30 more of the person's answers
  apart0, apart30   the share of rows that get the right name, in whichever of those two classes has
                    the lower: before the 30 more, and after
  apart_alone       the same after the person's 60 answers by themselves
  overstated        under `confused`, `agreement_` less the share that the person would agree with,
                    of all the rows that they have not seen
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pipelines.quality import board
from pipelines.quality.analyst import seeded
from pipelines.quality.measures import ari
from pipelines.quality.real_sets import RealTask, real_suites
from pipelines.quality.timed_analyst import TimedAnalyst
from relcon_dask import RelCon

ANSWERS, TEN_MINUTES, DELEGATED = 30, 150, 1000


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
    return talk.finish().labels_at(1).astype(str)


def delegated(talk: Any, given: np.ndarray, by: str) -> np.ndarray:
    """Flags for the rows that the assistant has answered about."""
    seen = np.zeros(len(given), bool)

    def reply(question: Any) -> int:
        seen[list(question.rows)] = True
        return given[question.rows[0]]

    talk.delegate(reply, min(DELEGATED, len(given) // 4), by=by)
    return seen


def measure(name: str, task: RealTask, draw: int) -> board.Cells:
    (x, y), rng = task, seeded(name, "assistants", draw)
    person, talk = TimedAnalyst(y, rng), RelCon().interview(x)
    helped, unseen = {}, {}  # by assistant: each row's name, and flags for those with no answer
    answer(talk, person.name, ANSWERS)
    alone, unseen["alone"] = named(talk), ~person.seen
    for by, given in assistants(y, rng).items():
        unseen[by] = ~(delegated(talk, given, by) | person.seen)
        helped[by] = named(talk)
        if by != "confused":
            talk.withdraw(by=by)
    agreed = (helped["confused"] == person.believed.astype(str))[~person.seen]
    overstated = talk.agreement_ - agreed.mean()
    answer(talk, person.name, ANSWERS)
    mended, left = named(talk), unseen["confused"] & ~person.seen

    person.seen[:], talk = False, RelCon().interview(x)
    answer(talk, person.name, 2 * ANSWERS)
    after_more, left_alone = named(talk), left & ~person.seen
    answer(talk, person.name, TEN_MINUTES - 2 * ANSWERS)
    after_ten, in_common = named(talk), unseen["noisy"] & ~person.seen

    def score(names: np.ndarray, rows: np.ndarray) -> float:
        return ari(y[rows], np.unique(names[rows], return_inverse=True)[1])

    def change(by: str) -> float:
        return score(helped[by], unseen[by]) - score(alone, unseen[by])

    def apart(names: np.ndarray, rows: np.ndarray) -> float:
        return min(np.mean(names[rows & (y == k)] == str(k)) for k in largest_two(y))

    return {
        "alone": score(alone, unseen["alone"]),
        "noisy": score(helped["noisy"], in_common),
        "ten_minutes": score(after_ten, in_common),
        "random": change("random"),
        "constant": change("constant"),
        "confused": score(helped["confused"], left),
        "mended": score(mended, left),
        "apart0": apart(helped["confused"], left),
        "apart30": apart(mended, left),
        "apart_alone": apart(after_more, left_alone),
        "overstated": overstated,
    }


def main(argv: list[str] | None = None) -> None:
    args = board.options(__doc__).parse_args(argv)
    board.tabulate(args, real_suites(args.data), {"all": measure})


if __name__ == "__main__":
    main()
