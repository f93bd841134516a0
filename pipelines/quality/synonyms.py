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
from pipelines.quality.real_sets import HALVES, RealTask, real_suites
from pipelines.quality.timed_analyst import TimedAnalyst
from relcon_dask import RelCon

ANSWERS = 60
COLUMNS = ["pairs", "right", "wrong", "rows", "before", "after", "needless"]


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


def one_draw(name: str, task: RealTask, draw: int) -> list[float]:
    y, rng = task[1], seeded(name, "synonyms", draw)
    talk, unseen = interviewed(task, rng, "ab")
    given, offered = set(talk.answers()["name"]), talk.overview().team.synonyms
    pairs = sum({f"a{k}", f"b{k}"} <= given for k in np.unique(y))
    right = [int(line.name[1:]) for line in offered.itertuples() if line.name[1:] == line.other[1:]]
    before = ari(y[unseen], talk.finish().labels_[unseen])
    for line in offered.itertuples():
        talk.merge([line.name, line.other])
    after = ari(y[unseen], talk.finish().labels_[unseen])
    needless = len(interviewed(task, rng, "aa")[0].overview().team.synonyms)
    wrong = len(offered) - len(right)
    return [pairs, len(right), wrong, np.isin(y, right).mean(), before, after, needless]


def main(argv: list[str] | None = None) -> None:
    args = board.options(__doc__, draws=1).parse_args(argv)

    def measure(name: str, task: RealTask) -> board.Cells:
        draws = [one_draw(name, task, draw) for draw in range(args.draws)]
        return dict(zip(COLUMNS, np.mean(draws, axis=0), strict=True))

    board.tabulate(board.chosen(real_suites(args.data), args), measure, COLUMNS, args.json, HALVES)


if __name__ == "__main__":
    main()
