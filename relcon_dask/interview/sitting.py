"""One person's turn at an interview: the steps that they take, and the one that they may undo."""

from typing import Any

from relcon_dask.answers import Answers
from relcon_dask.answers.journal import UNDO, Step
from relcon_dask.answers.table import INTERVIEW
from relcon_dask.interview.restoring import RESTORE, rejoining, renames_in
from relcon_dask.interview.timeline import Moment, Timeline


class Sitting:
    def __init__(self, timeline: Timeline, by: str | None) -> None:
        self.timeline, self.journal, self.by = timeline, timeline.journal, by
        self._earlier = {step.name for step in self.journal.written}
        self._own: list[str] = []

    @property
    def revision(self) -> int:
        """Other sittings' steps don't count, since they leave this one's question as it is."""
        return len(self._earlier) + len(self._own)

    def now(self) -> Moment:
        return self.timeline.now()

    def take(self, kind: str, answers: Answers, **fields: Any) -> None:
        answers = answers.with_columns(by=self.by, source=INTERVIEW, origin=None)
        self.take_as_given(kind, answers, self.by, **fields)

    def take_as_given(self, kind: str, answers: Answers, by: str | None, **fields: Any) -> None:
        """The answers keep their own authors and sources, and their origins follow the step's."""
        with self.journal.lock:
            name, place = self.journal.next_name(), f"{INTERVIEW}[{len(self.now().steps)}]"
            origins = [f"{place} ({own})" if own else place for own in answers["origin"]]
            answers = answers.with_columns(step=name, origin=origins)
            step = Step(name, kind, by=by, table=self.timeline.key, answers=answers, **fields)
            self.journal.append(step)
            self._own.append(name)

    def last_own(self) -> Step | None:
        """This sitting's last step, or else its author's last from before it opened."""
        steps = [step for step in self.now().steps if step.kind != RESTORE]
        own = [step for step in steps if step.name in self._own]
        own = own or [step for step in steps if step.name in self._earlier and step.by == self.by]
        return own[-1] if own else None

    def undo(self) -> Step | None:
        with self.journal.lock:
            standing, step = self.timeline.latest().standing, self.last_own()
            if step is None:
                return None
            renames = rejoining(standing, step.name)
            if len(renames):
                pairs = ", ".join(f"{old} to {new}" for old, new in renames_in(renames))
                self.take(RESTORE, renames, replaces=step.name, reply=f"Renamed {pairs} by an undo")
            else:
                self.take(UNDO, Answers(), replaces=step.name)
            return step
