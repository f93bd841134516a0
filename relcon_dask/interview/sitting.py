"""One person's turn at an interview: their steps, beside all the answers that the store holds."""

from collections.abc import Callable
from typing import Any, NamedTuple

from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.journal import CARRIED, UNDO, Journal, Step
from relcon_dask.answers.standing import Shape
from relcon_dask.answers.table import GONE, INTERVIEW


def gathered(
    journal: Journal,
    of_run: Answers,
    lines_of: Callable[[Step], Answers] = lambda step: step.answers,
) -> Answers:
    """A store's answers in order: last month's, those of its last run's files, and people's."""
    steps = journal.steps
    carried = [lines_of(step) for step in steps if step.kind == CARRIED]
    own = [lines_of(step) for step in steps if step.kind != CARRIED]
    return Answers.joined([*carried, of_run.only(~of_run.is_in("step", journal.held)), *own])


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
                standing = Standing(gathered(self.journal, self._known, self.lines_of), self._shape)
                self._moment = Moment(len(self.journal.written), steps, standing)
            return self._moment

    def lines_of(self, step: Step) -> Answers:
        """Its answers, with their rows in the present table."""
        if step.table == self.key:
            return step.answers
        if step.name not in self._found:
            found = self._known.only(self._known.is_in("step", step.answers.distinct("step")))
            if len(found) != len(step.answers):  # from a sitting that has another table open
                found = step.answers.with_columns(rows=-1, states=GONE)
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
