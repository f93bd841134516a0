"""Questions that an assistant answers. Each reply is a step of its own, so that none is lost."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.journal import DELEGATED, Journal, Step
from relcon_dask.answers.spelling import Spellings
from relcon_dask.answers.table import INTERVIEW, MODEL_LABELLED, PROPOSAL, as_answer
from relcon_dask.errors import InputError
from relcon_dask.interview import proposals
from relcon_dask.interview.assigning import DESCRIBE, assigned
from relcon_dask.interview.choosing import QUESTION_WIDTHS, Pick
from relcon_dask.interview.drafts import Draft
from relcon_dask.interview.questions import Asker, Question, checked_reply
from relcon_dask.interview.review import DISMISS
from relcon_dask.interview.workspace import Workspace
from relcon_dask.tables.options import find_shown
from relcon_dask.taxonomy import SEPARATOR
from relcon_dask.wording import quoted

Answerer = Callable[[Question], Any]

KINDS = (*QUESTION_WIDTHS, DESCRIBE)
MOST = 100_000  # questions in one call
_COLUMNS = 40  # the most that an assistant is shown, unless they are named
_BATCH = 25, 200  # the fewest and the most questions between refits; else half as many as so far
_LONGEST_NAME = 80  # characters


class Delegated(NamedTuple):
    """What `Interview.delegate` came to, in questions."""

    answered: int = 0
    skipped: int = 0  # with the reply None
    unusable: int = 0  # with a reply that was no answer to the question


def shown_columns(workspace: Workspace, columns: Sequence[str] | str | None) -> list[str]:
    """By default the texts, and then the clustered columns that say most about the segments."""
    table, encoding = workspace.table, workspace.table.encoding
    if columns is None:
        ignored = workspace.timeline.now().standing.ignored
        telling = dict.fromkeys([*encoding.prose, *workspace.overview().columns])
        kept = [name for name in telling if name not in ignored and name != encoding.id_column]
        return [name for name in encoding.source_columns if name in kept[:_COLUMNS]]
    found = find_shown(columns, encoding, table.name)
    if encoding.id_column in found:
        raise InputError(f"An assistant is never shown ids, as under {quoted(encoding.id_column)}.")
    return found


def n_asked(journal: Journal, by: str) -> int:
    """All questions that an assistant has been asked in this store, withdrawn or not."""
    return sum(step.kind == DELEGATED and step.by == by for step in journal.written)


def is_dismissed(journal: Journal, by: str, earlier: Collection[str]) -> bool:
    """Whether a step that is not one of the `earlier` has withdrawn all of an author's answers."""
    return any(
        step.name not in earlier and step.answers.details(0)["of"][0] == by
        for step in journal.written
        if step.kind == DISMISS
    )


class Delegation:
    """One call of `Interview.delegate`."""

    def __init__(
        self, workspace: Workspace, *, by: str, person: str | None, kind: str, columns: list[str]
    ) -> None:
        has_names = bool(workspace.timeline.now().standing.names)
        if kind == "name" and workspace.settings.n_clusters is not None and not has_names:
            raise InputError(
                "Under n_clusters an assistant may give only people's names, and there is none yet."
                " Name some rows, or list the segments."
            )
        self._person = person
        self._workspace, self._by, self._kind, self._columns = workspace, by, kind, columns
        self._journal = workspace.timeline.journal
        self._earlier = {step.name for step in self._journal.written}
        self._standing: Standing | None = None
        self._n_steps = 0  # of people's, that it takes in

    def run(self, answerer: Answerer, n: int) -> Delegated:
        """It stops early if no question is left, or if people withdraw the assistant's answers."""
        counts = Counter[str]()
        try:
            while counts.total() < n:
                draft = self._workspace.current()[0]
                size = int(np.clip(len(draft.pooled.delegated) // 2, *_BATCH))
                if not (batch := self._questions(draft, min(n - counts.total(), size))):
                    break
                spellings = Spellings([*batch[0].names, *draft.pooled.standing.names])
                known = {step.name for step in self._journal.written}
                for question in batch:
                    if self._was_asked(question, known):
                        continue
                    counts[self._keep(question, answerer(question), spellings)] += 1
                    if is_dismissed(self._journal, self._by, self._earlier):
                        return Delegated(**counts)
        finally:
            self._workspace.embed_names()
        return Delegated(**counts)

    def _questions(self, draft: Draft, n: int) -> list[Question]:
        """Their rows are read from the table at once."""
        table, standing = self._workspace.table, draft.pooled.standing
        fill = self._workspace.drafter.fills_blanks
        chosen = assigned(draft, fill=fill, by=self._by, person=self._person, kind=self._kind, n=n)
        asker = Asker(table, draft, standing, read=lambda rows: cells.loc[list(rows)])
        rows = [row for each in chosen for row in each]
        rows += draft.pool.rows[asker.examples.index].tolist()
        cells = table.original(np.unique(np.array(rows, np.int64)), self._columns)

        lines = standing.delegated_lines
        own = standing.values[lines[standing.answers["by"][lines] == self._by]]
        proposed = proposals.descriptions(standing, self._by)
        names = tuple(sorted({*asker.names, *proposed, *filter(None, own)}, key=_alphabetical))
        posed = (asker.posed(self._kind, Pick(each, blind=True)) for each in chosen)
        return [
            replace(question, names=names, descriptions=proposed | question.descriptions)
            for question in filter(None, posed)
        ]

    def _was_asked(self, question: Question, known: set[str]) -> bool:
        """By another call, in a step that was not `known` when the question was chosen."""
        return any(
            step.by == self._by and {*step.answers.plain_rows} == {*question.rows}
            for step in self._journal.written
            if step.name not in known
        )

    def _keep(self, question: Question, reply: Any, spellings: Spellings) -> str:
        """Store the reply, and give the field of `Delegated` that counts it."""
        with self._journal.lock:
            step = self._journal.next_name()  # which takes in the steps that came meanwhile
            if is_dismissed(self._journal, self._by, self._earlier):
                reply = None  # it must not outlive the withdrawal
            outcome = "skipped" if reply is None else "answered"
            try:
                answer = self._answer(question, reply, spellings)
            except InputError:
                answer, outcome = self._answer(question, None, spellings), "unusable"
            origin = f"{INTERVIEW}[{int(step[:8])}] ({MODEL_LABELLED})"
            answer = answer.with_columns(
                step=step, by=self._by, sampling="shown", source=MODEL_LABELLED, origin=origin
            )
            key = self._workspace.timeline.key
            self._journal.append(Step(step, DELEGATED, by=self._by, table=key, answers=answer))
        return outcome

    def _answer(self, question: Question, reply: Any, spellings: Spellings) -> Answers:
        record = self._workspace.record
        if question.kind == DESCRIBE and reply is not None:
            name, details = proposals.checked(reply)
            shown = np.array(question.rows)
            return record.one(shown, kind=PROPOSAL, value=_plain(name), details=details)
        if question.kind == "name" and isinstance(reply, bool | np.bool_ | bytes):
            raise InputError(f"{reply!r} is no name.")
        reply = checked_reply(question.kind, reply)
        kind, rows = as_answer(question.kind, question.rows, reply)
        value = self._admitted(reply, spellings) if kind == "example" else None
        return record.one(np.array(rows), kind=kind, value=value)

    def _admitted(self, name: str, spellings: Spellings) -> str:
        """A new name may not use up one of the segments that `n_clusters` leaves to people."""
        if (known := spellings.known(name)) is not None:
            return self._peoples_standing().present_name(known)
        if self._workspace.settings.n_clusters is not None:
            raise InputError(f"There is no segment {quoted(name)}.")
        return spellings.of(_plain(name))

    def _peoples_standing(self) -> Standing:
        """With all of people's steps. It is worked out again only when they have taken another."""
        n_steps = sum(step.kind != DELEGATED for step in self._journal.written)
        if self._standing is None or self._n_steps != n_steps:
            self._standing, self._n_steps = self._workspace.timeline.now().standing, n_steps
        return self._standing


def _alphabetical(name: str) -> tuple[str, str]:
    return name.casefold(), name


def _plain(name: str) -> str:
    """A new name is no path, no speech, no "?", and not such as an unnamed segment goes by."""
    is_worded = re.search(r"\w", name) and not re.fullmatch(r"cluster \d+", name, re.IGNORECASE)
    if SEPARATOR in name or len(name) > _LONGEST_NAME or not (name.isprintable() and is_worded):
        raise InputError(f"{quoted(name)} will not do for a name.")
    return name
