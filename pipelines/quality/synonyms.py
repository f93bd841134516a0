"""Which merges are offered to two simulated analysts, who give 60 names each on the real sets.

They answer at once, and each misreads other rows. Where each has a word of their own for a class:
  pairs        the classes that both have named
  right, wrong how many of the offered merges join the two words for one class, and how many don't
  rows         the share of all rows that are in a class whose merge is offered
  before, after  the ARI on rows that nobody answered about, before and after the offered merges
Where they use the same words:
  needless     the merges that are offered, all of which are wrong
"""

from typing import Any

import numpy as np

from pipelines.quality import board
from pipelines.quality.analyst import seeded
from pipelines.quality.measures import ari
from pipelines.quality.real_sets import RealTask, real_suites
from pipelines.quality.timed_analyst import TimedAnalyst
from relcon_dask import RelCon

ANSWERS = 60


def interviewed(task: RealTask, rng: np.random.Generator, words: str) -> tuple[Any, np.ndarray]:
    """The interview, and flags for the rows that nobody saw. A name is a letter and a class."""
    x, y = task
    first = RelCon().interview(x, by="first")
    talks, analysts = [first, first.colleague("second")], [TimedAnalyst(y, rng) for _ in words]
    for _ in range(ANSWERS):
        questions = [talk.ask() for talk in talks]
        for talk, question, analyst, word in zip(talks, questions, analysts, words, strict=True):
            talk.tell(question, f"{word}{analyst.name(*question.rows)}")
    return first, ~np.any([each.seen for each in analysts], axis=0)


def measure(name: str, task: RealTask, draw: int) -> board.Cells:
    y, rng = task[1], seeded(name, "synonyms", draw)
    talk, unseen = interviewed(task, rng, "ab")
    given, offered = set(talk.answers()["name"]), talk.overview().team.synonyms
    pairs = sum({f"a{k}", f"b{k}"} <= given for k in np.unique(y))
    right = [int(line.name[1:]) for line in offered.itertuples() if line.name[1:] == line.other[1:]]
    before = ari(y[unseen], talk.finish().labels_[unseen])
    for line in offered.itertuples():
        talk.merge([line.name, line.other])
    return {
        "pairs": pairs,
        "right": len(right),
        "wrong": len(offered) - len(right),
        "rows": np.isin(y, right).mean(),
        "before": before,
        "after": ari(y[unseen], talk.finish().labels_[unseen]),
        "needless": len(interviewed(task, rng, "aa")[0].overview().team.synonyms),
    }


def main(argv: list[str] | None = None) -> None:
    args = board.options(__doc__).parse_args(argv)
    board.tabulate(args, real_suites(args.data), {"all": measure})


if __name__ == "__main__":
    main()
