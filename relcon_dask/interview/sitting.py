"""One person's turn at an interview: their steps, beside all the answers that the store holds."""

from collections.abc import Callable
from typing import Any, NamedTuple

from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.journal import CARRIED, UNDO, Journal, Step
from relcon_dask.answers.standing import Shape
from relcon_dask.answers.table import GONE, INTERVIEW


def gathered(journal: Journal, of_run: Answers) -> Answers:
    """All of a store's answers, to be matched with a table.

    Where a step knew less of its rows than the last run found out, such as their ids, the run's
    copy stands in for it.
    """

    def lines_of(step: Step) -> Answers:
        if step.answers.has("ids").all() and step.answers.has("cells").all():
            return step.answers
        return _copy_in(of_run, step) or step.answers

    return _in_order(journal, of_run, lines_of)


def _in_order(journal: Journal, of_run: Answers, lines_of: Callable[[Step], Answers]) -> Answers:
    """Last month's answers, then those of the last run's files, then people's steps."""
    steps = journal.steps
    carried = [lines_of(step) for step in steps if step.kind == CARRIED]
    own = [lines_of(step) for step in steps if step.kind != CARRIED]
    return Answers.joined([*carried, of_run.only(~of_run.is_in("step", journal.held)), *own])


def _copy_in(answers: Answers, step: Step) -> Answers | None:
    found = answers.only(answers.is_in("step", step.held))
    return found if found["kind"].tolist() == step.answers["kind"].tolist() else None


class Moment(NamedTuple):
    written: int  # the number of steps in the journal, undone or not
    steps: list[Step]  # the ones that people took, and that stand
    standing: Standing


class Sitting:
    def __init__(
        self, journal: Journal, known: Answers, shape: Shape, key: str, by: str | None
    ) -> None:
        """`known` are answers whose rows have been found in the present table, which is `key`."""
        self.journal, self.key, self.by = journal, key, by
        self._known, self._shape, self._found = known, shape, dict[str, Answers]()
        self._earlier = {step.name for step in journal.written}
        self._own: list[str] = []
        self._moment: Moment | None = None

    @property
    def revision(self) -> int:
        """Other sittings' steps don't count, since they leave this one's question as it is."""
        return len(self._earlier) + len(self._own)

    def now(self) -> Moment:
        with self.journal.lock:
            if self._moment is None or self._moment.written != len(self.journal.written):
                steps = [step for step in self.journal.steps if step.kind != CARRIED]
                standing = Standing(
                    _in_order(self.journal, self._known, self.lines_of), self._shape
                )
                self._moment = Moment(len(self.journal.written), steps, standing)
            return self._moment

    def lines_of(self, step: Step) -> Answers:
        """Its answers, with their rows in the present table."""
        if step.table == self.key:
            return step.answers
        if step.name not in self._found:
            # A step that is not known here is from a sitting that has another table open.
            found = _copy_in(self._known, step) or step.answers.with_columns(rows=-1, states=GONE)
            self._found[step.name] = found
        return self._found[step.name]

    def take(self, kind: str, answers: Answers, **told: Any) -> None:
        name, index = self.journal.next_name(), len(self.now().steps)
        place = {"source": INTERVIEW, "origin": f"{INTERVIEW}[{index}]"}
        answers = answers.with_columns(step=name, by=self.by, **place)
        self.journal.append(Step(name, kind, self.by, self.key, answers=answers, **told))
        self._own.append(name)

    def undo(self) -> Step | None:
        """This sitting's last step, or else its author's last from before it opened."""
        self.journal.sync()
        steps = self.now().steps
        own = [step for step in steps if step.name in self._own]
        own = own or [step for step in steps if step.name in self._earlier and step.by == self.by]
        if not own:
            return None
        self.take(UNDO, Answers(), replaces=own[-1].name)
        return own[-1]
