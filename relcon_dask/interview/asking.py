"""One person's open questions. Each stays as it is until they take a step."""

from relcon_dask.answers import Standing
from relcon_dask.answers.journal import Step
from relcon_dask.guided.evidence import NO_ROW
from relcon_dask.interview import choosing, selections
from relcon_dask.interview.choosing import Pick
from relcon_dask.interview.drafts import Draft
from relcon_dask.interview.questions import Asker, Question
from relcon_dask.interview.sitting import Sitting
from relcon_dask.interview.workspace import Workspace


class Asking:
    def __init__(self, workspace: Workspace, sitting: Sitting) -> None:
        self._workspace, self._sitting = workspace, sitting
        self._open: dict[str, Question | None] = {}  # of each kind

    def one(self, kind: str, wait: bool) -> Question | None:
        if kind not in self._open:
            self._open[kind] = next(iter(self.many(kind, 1, wait)), None)
        return self._open[kind]

    def many(self, kind: str, n: int, wait: bool) -> list[Question]:
        """Rows that were rejected from a segment come first."""
        workspace, by = self._workspace, self._sitting.by
        journal, key = workspace.timeline.journal, workspace.timeline.key
        journal.sync()
        draft = workspace.recent_draft() if wait else workspace.last_draft
        with journal.lock:  # so that a colleague's question can't be chosen meanwhile
            _, steps, standing = workspace.timeline.now()
            chosen = self._rejected(draft, steps)[:n] if kind == "name" else []
            taken = [*choosing.open_rows(journal, key, by), *(each.rows[0] for each in chosen)]
            fill, last = workspace.drafter.fills_blanks, self._last_compared(steps)
            chooser = choosing.chooser_for(
                draft, standing, fill=fill, seed=len(steps), by=by, taken=taken
            )
            chosen += choosing.picks(
                draft, standing, chooser, kind=kind, n=n - len(chosen), by=by, last=last
            )
            choosing.keep_open(journal, key, by, chosen)
        asker = self._asker(draft)
        return list(filter(None, (asker.posed(kind, each) for each in chosen)))

    def clear(self) -> None:
        self._open = {}

    def reopen(self, step: Step) -> None:
        """Ask the question of a step that has been undone, if it had one."""
        self._open, rows = {}, self._workspace.timeline.rows_of(step)
        if step.subject is None or None in rows:
            return
        pick = Pick(
            rows=list(rows),
            subject=step.subject,
            drawn=step.answers["sampling"][0] == "random",
            blind=step.guess is None and _is_answered(rows, self._sitting.now().standing),
        )
        if again := self._asker(self._workspace.last_draft).posed(step.kind, pick):
            self._open[step.kind] = again

    def _asker(self, draft: Draft) -> Asker:
        table = self._workspace.table
        return Asker(table, draft, self._sitting.now().standing, table.original)

    def _rejected(self, draft: Draft, steps: list[Step]) -> list[Pick]:
        rows = selections.still_to_name(self._sitting.now().standing, steps, self._sitting.by)
        return [Pick([row]) for row in rows[draft.pool.places_of_rows(rows) >= 0].tolist()]

    def _last_compared(self, steps: list[Step]) -> int | None:
        """The row that this person's last step set out to place, if that was a comparison."""
        last = next((step for step in reversed(steps) if step.by == self._sitting.by), None)
        if last is None or last.kind not in ("same", "odd_one_out") or last.reply is None:
            return None
        return self._workspace.timeline.rows_of(last)[last.subject or 0]


def _is_answered(rows: tuple[int, ...], standing: Standing) -> bool:
    """A step doesn't record that its question was blind, but the colleague's answer shows it."""
    return any({*rows} == {*each} - {NO_ROW} for each in standing.evidence.rows.tolist())
