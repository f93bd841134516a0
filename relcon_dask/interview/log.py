"""An interview's steps, each stored as it is taken, and the answers that they add up to."""

import uuid
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from relcon_dask.errors import StoreError
from relcon_dask.inputs import Origins
from relcon_dask.manners import interview_place
from relcon_dask.params import ANSWER_KINDS, Answers, Manner
from relcon_dask.store import Store

_GROUP = "interview"
_OF_REPLY = {
    True: "must_link",
    False: "cannot_link",
    "all alike": "all_alike",
    "all different": "all_different",
}


@dataclass(frozen=True)
class Step:
    """What one key press or call did. It is undone as a whole."""

    kind: str  # a question's kind; "rename", "merge", "split" or "move"; or "undo"
    rows: list[int] = field(default_factory=list)  # of a question, in the order shown
    reply: Any = None  # None if it was skipped
    subject: int | None = None  # the row that the question set out to place
    examples: list[list[Any]] = field(default_factory=list)  # each a row, a name and a `Manner`
    drawn: bool = False  # whether the question's row was drawn at random
    guess: Any = None  # the reply that the model expected
    agreement: list[float] | None = None  # its estimate and interval, when it asked
    withdrawn: list[list[int]] = field(default_factory=list)  # the rows of comparisons it overturns
    summary: str = ""  # of a step that is no question, in words


class Log:
    """`steps` are those that stand. In the store nothing is changed: an undo is a step too."""

    def __init__(self, store: Store | None, table: str) -> None:
        """`table` is the fingerprint of the rows that the answers are about."""
        self._store, self._table, self.written = store, table, 0
        self.steps: list[Step] = []
        header = None if store is None else store.backend.attributes(_GROUP)
        if store is None or header is None:
            return
        if header["table"] != table:
            raise StoreError(
                f"The store {store.url} holds an interview about other rows. To carry its answers"
                " over, finish it and give it as previous (--previous), with a new store."
            )
        for name in sorted(store.folder.children(_GROUP)):
            if name[0].isdigit() and (saved := store.backend.attributes(f"{_GROUP}/{name}")):
                self._take(Step(**saved))

    def append(self, step: Step) -> None:
        """If the store can't be written, this raises, and the step has not been taken."""
        if self._store is not None:
            if not self.written:
                self._store.backend.set_attributes(_GROUP, {"table": self._table})
            # The random part keeps two processes from writing over each other.
            name = f"{_GROUP}/{self.written:08}-{uuid.uuid4().hex[:8]}"
            self._store.backend.set_attributes(name, asdict(step))
        self._take(step)

    def _take(self, step: Step) -> None:
        self.steps = self.steps[:-1] if step.kind == "undo" else [*self.steps, step]
        self.written += 1


def stored_steps(store: Store) -> list[Step]:
    """Those that stand, of the store's interview if it has one."""
    header = store.backend.attributes(_GROUP)
    return [] if header is None else Log(store, header["table"]).steps


def add_up(steps: list[Step], earlier: Answers, origins: Origins) -> tuple[Answers, Origins]:
    """The `earlier` answers, and then the steps'. Of those about the same rows, the last counts."""
    latest: dict[frozenset[int], tuple[str, list[int], str, Manner, int]] = {}
    for number, step in enumerate(steps):
        for rows in step.withdrawn:
            latest[frozenset(rows)] = "withdrawn", rows, "", Manner.SHOWN, number
        for row, name, manner in step.examples:
            latest[frozenset([row])] = "examples", [row], name, Manner(manner), number
        if step.kind in ("same", "odd_one_out") and step.reply is not None:
            rows, kind = list(step.rows), _OF_REPLY.get(step.reply, "triplets")
            if kind == "triplets":
                rows.append(rows.pop("abc".index(step.reply)))
            latest[frozenset(rows)] = kind, rows, "", Manner.SHOWN, number
    kept = np.array([question not in latest for question in earlier.questions()], bool)
    earlier, origins = earlier.only(kept), origins_only(origins, kept)
    new = {kind: [each for each in latest.values() if each[0] == kind] for kind in ANSWER_KINDS}
    rows_of: dict[str, Any] = {
        kind: np.r_[
            old, np.array([each[1] for each in new[kind]], np.int64).reshape(-1, old.shape[1])
        ]
        for kind, old in zip(ANSWER_KINDS, earlier.parts(), strict=True)
    }
    places: dict[str, Any] = {
        kind: getattr(origins, kind) + [interview_place(each[4], each[3]) for each in new[kind]]
        for kind in ANSWER_KINDS
    }
    manners = [
        [*earlier.manners_of(kind), *(each[3] for each in new[kind])] for kind in ANSWER_KINDS
    ]
    answers = Answers(
        **rows_of,
        weights=np.r_[earlier.weights, np.ones(len(new["triplets"]))],
        names=np.array([*earlier.names, *(each[2] for each in new["examples"])], object),
        manner=np.concatenate(manners).astype(np.int8),
    )
    return answers, replace(origins, **places, odd=origins.odd + [True] * len(new["triplets"]))


def origins_only(origins: Origins, kept: np.ndarray) -> Origins:
    """The origins of `Answers.only`."""
    flags = iter(kept)
    places: dict[str, Any] = {
        kind: [place for place in getattr(origins, kind) if next(flags)] for kind in ANSWER_KINDS
    }
    return replace(
        origins, **places, odd=[odd for odd, k in zip(origins.odd, kept, strict=False) if k]
    )
