"""All the answers that a store holds, in order, as each step of its journal leaves them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.journal import CARRIED, DELEGATED, Journal, Step
from relcon_dask.answers.standing import Shape
from relcon_dask.answers.table import GONE
from relcon_dask.interview.restoring import renames_in

_NOT_TAKEN = CARRIED, DELEGATED  # kinds of step that no person took


def gathered(journal: Journal, of_run: Answers) -> Answers:
    """All of a store's answers, to be matched with a table."""

    def lines_of(step: Step) -> Answers:
        return _best(step, of_run, bool(step.answers.has("ids").all())) or step.answers

    return _in_order(journal, of_run, lines_of)


def _in_order(journal: Journal, of_run: Answers, lines_of: Callable[[Step], Answers]) -> Answers:
    """Last month's answers, then those of the last run's files, then people's steps.

    A run that carried other answers over than the journal has is the later, and takes their place.
    """
    taken = {name for step in journal.written if step.kind != CARRIED for name in step.held}
    others = of_run.only(
        np.where(of_run.filed, ~of_run.is_in("step", taken), ~of_run.is_in("step", journal.held))
    )
    steps = journal.steps
    carried = [] if others.carried.any() else [step for step in steps if step.kind == CARRIED]
    own = [step for step in steps if step.kind != CARRIED]
    return Answers.joined([*map(lines_of, carried), others, *map(lines_of, own)])


def _best(step: Step, of_run: Answers, will_do: bool) -> Answers | None:
    """The step's answers if they `will_do` and are whole, or else the run's copy of them.

    A copy that came through an answers.csv goes first, since it may have been corrected.
    """
    own, copy = step.answers, Answers()
    whole = will_do and own.has("cells").all()
    if not whole or of_run.filed.any():
        copy = of_run.only(
            of_run.is_in("step", step.held) & (of_run.carried == (step.kind == CARRIED))
        )
    if len(copy) == len(own) and copy.filed.any() and copy.has("cells").all():
        return copy
    if whole:
        return own
    return copy if copy["kind"].tolist() == own["kind"].tolist() else None


class Moment(NamedTuple):
    written: int  # the number of steps in the journal, undone or not
    steps: list[Step]  # the ones that people took, and that stand
    standing: Standing


class Timeline:
    def __init__(self, journal: Journal, known: Answers, shape: Shape, key: str) -> None:
        """`known` are answers whose rows have been found in the present table, which is `key`."""
        self.journal, self.key = journal, key
        self._known, self._shape, self._found = known, shape, dict[str, Answers]()
        self._moment: Moment | None = None

    def now(self) -> Moment:
        with self.journal.lock:
            if self._moment is None or self._moment.written != len(self.journal.written):
                steps = [each for each in self.journal.steps if each.kind not in _NOT_TAKEN]
                standing = Standing(
                    _in_order(self.journal, self._known, self.lines_of), self._shape
                )
                self._moment = Moment(len(self.journal.written), steps, standing)
            return self._moment

    def latest(self) -> Moment:
        """With what other processes have written."""
        self.journal.sync()
        return self.now()

    def present_name(self, name: str) -> str:
        """What has become of a name that was shown, even if its rename has been taken back."""
        standing = self.latest().standing
        name = standing.present_name(name)
        if name in standing.names:
            return name
        stand = {step.name for step in self.journal.steps}
        gone = [step.answers for step in self.journal.written if step.name not in stand]
        for old, new in reversed(renames_in(Answers.joined(gone))):
            if new == name:
                name = old
        return standing.present_name(name)

    def lines_of(self, step: Step) -> Answers:
        """Its answers, with their rows in the present table."""
        if step.name not in self._found:
            here = step.table == self.key
            own = step.answers
            found = _best(step, self._known, here)
            if not found:  # its sitting has another table open, or its cells are not known yet
                known = own.has("cells") & here
                rows = np.where(known, own["rows"], -1)
                found = own.with_columns(rows=rows, states=np.where(known, own["states"], GONE))
            self._found[step.name] = found
        return self._found[step.name]

    def rows_of(self, step: Step) -> tuple[Any, ...]:
        """A question's, in the order shown. One that has left the table is None."""
        if step.subject is None:
            return ()
        rows = [row if row >= 0 else None for row in self.lines_of(step).plain_rows]
        if step.kind == "odd_one_out" and step.reply in ("a", "b", "c"):
            rows.insert("abc".index(step.reply), rows.pop())
        return tuple(rows)
