"""`Interview`: ask, tell, and finish."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.errors import InputError
from relcon_dask.guided.likelihood import Evidence
from relcon_dask.inputs import Origins, Table
from relcon_dask.interview.chooser import Choice, Chooser
from relcon_dask.interview.log import Log, Step, add_up
from relcon_dask.interview.pool import Draft, Pool, draft
from relcon_dask.numerics.rows import Rows
from relcon_dask.params import Answers, Manner
from relcon_dask.results import Run
from relcon_dask.wording import listed, quoted

WIDTHS = {"name": 1, "same": 2, "odd_one_out": 3}  # the kinds of question, and their rows
_ODD_REPLIES = "a", "b", "c", "all alike", "all different"
_STALE = 0.03  # the draft is fitted again when the answers have grown by this share
_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Question:
    """One question of an `Interview`.

    Attributes
    ----------
    kind : {"name", "same", "odd_one_out"}
        Reply to "name" with any name for the row's segment; to "same" with whether the two rows
        share one; and to "odd_one_out" with "a", "b", "c", "all alike" or "all different".
    rows : tuple of int
        The rows' positions in the table.
    ids : tuple
        Their ids, or their positions if the table has none.
    guess : str, bool or None
        The reply that the model expects, if it has one.
    table : DataFrame
        The rows as the table has them.
    """

    kind: str
    rows: tuple[int, ...]
    ids: tuple[Any, ...]
    guess: Any
    _subject: int = field(repr=False)
    _drawn: bool = field(repr=False)
    _original: Callable[[Sequence[int]], pd.DataFrame] = field(repr=False, compare=False)

    @property
    def table(self) -> pd.DataFrame:
        return self._original(self.rows)


class Interview:
    """Questions that the model chooses, one at a time. `RelCon.interview` starts one.

    It may be stopped after any answer. Between questions it works on a sample of the rows, so
    their number doesn't slow it; `finish` labels them all.
    """

    def __init__(
        self,
        table: Table,
        run: Run,
        log: Log,
        earlier: tuple[Answers, Origins],
        kinds: list[str],
        finish: Callable[[Answers, Origins], Any],
    ) -> None:
        self._table, self._run, self._log, self._earlier = table, run, log, earlier
        self._kinds, self._finish, self._fitting = kinds, finish, threading.Lock()
        self._pool, self._drafted = Pool(run), log.steps
        self._draft = self._drafted_from(log.steps)

    def ask(self, kind: str | None = None) -> Question | None:
        """The next question, or None if nothing is left to ask. It is the same until it is told."""
        kind = self._kinds[0] if kind is None else checked_kinds([kind])[0]
        steps = self._log.steps
        if not len(self._drafted) <= len(steps) <= (1 + _STALE) * len(self._drafted):
            self._refit()
        return self._question(kind, steps)

    def tell(self, question: Question, reply: Any) -> None:
        """Answer a question; None skips it. With a store, the answer is there when this returns."""
        reply, examples = _checked_reply(question.kind, reply), []
        if question.kind == "name" and reply is not None:
            examples = [
                [question.rows[0], reply, int(Manner.DRAWN if question._drawn else Manner.SHOWN)]
            ]
        self._log.append(
            Step(question.kind, list(question.rows), reply, question._subject, examples)
        )

    def undo(self) -> bool:
        """Take back the last step. False if there was none."""
        if undone := bool(self._log.steps):
            self._log.append(Step("undo"))
        return undone

    @property
    def agreement_(self) -> float | None:
        """As `RelCon.agreement_`, from the answers so far."""
        agreement = self._refit().agreement
        return agreement[0] if agreement else None

    @property
    def agreement_interval_(self) -> tuple[float, ...] | None:
        agreement = self._refit().agreement
        return agreement[1:] if agreement else None

    def finish(self) -> Any:
        """The `RelCon` that began this, fitted to every row. The interview may go on afterwards."""
        return self._finish(*add_up(self._log.steps, *self._earlier))

    def _refit(self) -> Draft:
        """The draft for the steps as they stand. Another thread may ask and tell meanwhile."""
        with self._fitting:
            if (steps := self._log.steps) != self._drafted:
                self._draft, self._drafted = self._drafted_from(steps), steps
            return self._draft

    def _drafted_from(self, steps: list[Step]) -> Draft:
        pool, about = self._pool, {row for step in steps for row, *_ in step.examples}
        about |= {row for step in steps for row in step.rows}
        if outside := sorted(about - pool.place.keys()):
            self._pool = Pool(self._run, pool.more | {row: self._encoded(row) for row in outside})
        return draft(self._pool, add_up(steps, *self._earlier)[0], self._run.settings.n_clusters)

    def _encoded(self, row: int) -> Rows:
        block = next(
            each for each in self._table.blocks(_BLOCK_ROWS, fill=False) if row < each.stop
        )
        return block.data.compute()[[row - block.start]]

    def _question(self, kind: str, steps: list[Step]) -> Question | None:
        """By the last draft, however old it is."""
        current = self._draft
        pool, answers = current.pool, add_up(steps, *self._earlier)[0]
        seen = [pool.place[row] for step in steps for row in step.rows if row in pool.place]
        chooser = Chooser(
            current, Evidence.of(pool.local(answers)), np.array(seen, int), len(steps)
        )
        if kind == "name":
            choice = chooser.to_name()
        else:
            compared = (
                steps and steps[-1].kind in ("same", "odd_one_out") and steps[-1].reply is not None
            )
            choice = chooser.to_compare(
                WIDTHS[kind], pool.place.get(steps[-1].subject or 0) if compared else None
            )
        return None if choice is None else self._posed(kind, choice, current, chooser.rng)

    def _posed(
        self, kind: str, choice: Choice, current: Draft, rng: np.random.Generator
    ) -> Question:
        places = rng.permutation(choice.rows)  # in any fixed order, a row's place would be a hint
        rows, labels = current.pool.rows[places], current.labels[places].tolist()
        guess: Any = labels[0] == labels[-1]
        if kind == "name":
            guess = current.names[labels[0]] if labels[0] < current.n_named else None
        elif kind == "odd_one_out":
            alone = [
                letter
                for letter, label in zip("abc", labels, strict=True)
                if labels.count(label) == 1
            ]
            guess = "all alike" if not alone else alone[0] if len(alone) == 1 else "all different"
        ids, subject = tuple(self._run.names(rows).tolist()), int(current.pool.rows[choice.rows[0]])
        return Question(
            kind, tuple(rows.tolist()), ids, guess, subject, choice.drawn, self._table.original
        )


def checked_kinds(kinds: Sequence[str] | str | None) -> list[str]:
    """Those that are wanted, with the one that says most first."""
    wanted = list(WIDTHS) if kinds is None else [kinds] if isinstance(kinds, str) else list(kinds)
    if not wanted or not all(isinstance(kind, str) and kind in WIDTHS for kind in wanted):
        raise InputError(f"kinds must hold some of {listed(list(WIDTHS))}, not {kinds!r}.")
    return [kind for kind in ("name", "odd_one_out", "same") if kind in wanted]


def checked_name(name: Any) -> str:
    if name is None or not pd.api.types.is_scalar(name) or pd.isna(name) or not str(name).strip():
        raise InputError(f"A segment's name must be some text or a number, not {name!r}.")
    return str(name).strip()


def _checked_reply(kind: str, reply: Any) -> Any:
    if reply is None:
        return None
    if kind == "name":
        return checked_name(reply)
    if kind == "same":
        if not isinstance(reply, bool | np.bool_):
            raise InputError(f'The reply to "same" must be True, False or None, not {reply!r}.')
        return bool(reply)
    if not isinstance(reply, str) or reply.strip().lower() not in _ODD_REPLIES:
        wanted = ", ".join(map(quoted, _ODD_REPLIES))
        raise InputError(f'The reply to "odd_one_out" must be {wanted} or None, not {reply!r}.')
    return reply.strip().lower()
