"""Questions that an assistant answers. Each reply is a step of its own, so that none is lost."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from relcon_dask.answers import Standing
from relcon_dask.answers.journal import DELEGATED, Journal, Step
from relcon_dask.answers.spelling import Spellings
from relcon_dask.answers.table import (
    INTERVIEW,
    MODEL_LABELLED,
    PROPOSAL,
    SKIP,
    as_answer,
)
from relcon_dask.errors import InputError
from relcon_dask.interview import choosing, proposals
from relcon_dask.interview.choosing import WIDTHS, Pick
from relcon_dask.interview.drafts import Draft
from relcon_dask.interview.questions import Asker, Question, checked_reply
from relcon_dask.interview.review import DISMISS
from relcon_dask.interview.workspace import Workspace
from relcon_dask.tables.options import find_shown
from relcon_dask.taxonomy import SEPARATOR
from relcon_dask.wording import quoted

Answerer = Callable[[Question], Any]

DESCRIBE = "describe"  # a kind of question
KINDS = (*WIDTHS, DESCRIBE)
MOST = 100_000  # questions in one call
CHECK_EVERY = 4  # one question in so many is about rows that people have answered about
_COLUMNS = 40  # the most that an assistant is shown, unless they are named
_BATCH = 100  # questions whose rows are read from the table at once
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


def refuse_namesake(standing: Standing, by: str | None, is_assistant: bool) -> None:
    answers = standing.answers
    others = answers.is_in("by", [by]) & (answers.model_labelled != is_assistant)
    if by is not None and others.any():
        whose = "a person's" if is_assistant else "an assistant's"
        raise InputError(f"{quoted(by)} is {whose} name in this interview. Choose another.")


def n_asked(journal: Journal, by: str) -> int:
    """All questions that an assistant has been asked in this store, withdrawn or not."""
    return sum(step.kind == DELEGATED and step.by == by for step in journal.written)


class Delegation:
    """One call of `Interview.delegate`."""

    def __init__(self, workspace: Workspace, by: str, kind: str, columns: list[str]) -> None:
        self._workspace, self._by, self._kind, self._columns = workspace, by, kind, columns
        self._journal = workspace.timeline.journal
        self._earlier = {step.name for step in self._journal.written}

    def run(self, answerer: Answerer, n: int) -> Delegated:
        """It stops early if no question is left, or if people withdraw the assistant's answers."""
        tally, draft = Counter[str](), self._workspace.current()[0]
        try:
            while tally.total() < n:
                standing = self._workspace.timeline.latest().standing
                batch = self._questions(draft, standing, min(n - tally.total(), _BATCH))
                if not batch:
                    break
                spellings = Spellings([*batch[0].names, *standing.names])
                for question in batch:
                    if self._is_dismissed():
                        return Delegated(**tally)
                    tally[self._keep(question, answerer(question), spellings)] += 1
        finally:
            self._workspace.embed_names()
        return Delegated(**tally)

    def _questions(self, draft: Draft, standing: Standing, n: int) -> list[Question]:
        chosen = [each._replace(blind=True) for each in self._picks(draft, standing, n)]
        table = self._workspace.table
        asker = Asker(table, draft, standing, lambda rows: cells.loc[list(rows)])
        rows = [row for each in chosen for row in each.rows]
        rows += draft.pool.rows[asker.examples.index].tolist()
        cells = table.original(np.unique(np.array(rows, np.int64)), self._columns)
        offered = proposals.descriptions(standing, self._by)
        own = standing.values[standing.delegated_lines][
            standing.answers["by"][standing.delegated_lines] == self._by
        ]
        names = dict.fromkeys([*asker.names, *offered, *filter(None, own)])
        return [
            replace(
                question,
                names=tuple(sorted(names, key=str.casefold)),
                descriptions=offered | question.descriptions,
            )
            for each in chosen
            if (question := asker.posed(self._kind, each))
        ]

    def _picks(self, draft: Draft, standing: Standing, n: int) -> list[Pick]:
        """None that it has been asked already, unless its answer was withdrawn."""
        answers = standing.answers
        own = answers.model_labelled & answers.is_in("by", [self._by]) & (standing.replaced_by < 0)
        sizes = np.diff(answers.offsets)
        if self._kind == DESCRIBE:
            described = standing.items[(own & (sizes > max(WIDTHS.values())))[answers.owners]]
            return [Pick(rows) for rows in proposals.typical_rows(draft, described)[:n]]
        width = WIDTHS[self._kind]
        asked = set(map(frozenset, standing.rows[own & (sizes == width), :width].tolist()))
        rng = np.random.default_rng([zlib.crc32(self._by.encode()), len(asked)])

        def unasked(options: Iterator[list[int]]) -> Iterator[Pick]:
            for rows in options:
                if frozenset(rows) not in asked:
                    asked.add(frozenset(rows))
                    yield Pick(rows)

        checks = unasked(_checks(draft, standing, width, rng))
        others = unasked(self._others(draft, standing, n, own, rng))
        found = list[Pick]()
        while len(found) < n:
            is_check = len(asked) % CHECK_EVERY == CHECK_EVERY - 1
            first, second = (checks, others) if is_check else (others, checks)
            if (pick := next(first, None) or next(second, None)) is None:
                break
            found.append(pick)
        return found

    def _others(
        self, draft: Draft, standing: Standing, n: int, own: np.ndarray, rng: np.random.Generator
    ) -> Iterator[list[int]]:
        """Rows are named at random, since the model can't tell where it is sure and wrong."""
        pool, fill = draft.pool, self._workspace.drafter.fills_blanks
        if self._kind == "name":
            rows = rng.permutation(pool.rows[: pool.n_drawn])
            yield from rows[~np.isin(rows, standing.evidence.mentioned), None].tolist()
        else:
            seed, taken = int(rng.integers(2**31)), standing.rows[own].ravel().tolist()
            chooser = choosing.chooser_for(draft, standing, fill, seed, self._by, taken)
            chosen = choosing.picks(draft, standing, chooser, self._kind, n, by=None)
            yield from (each.rows for each in chosen)

    def _keep(self, question: Question, reply: Any, spellings: Spellings) -> str:
        """Store the reply, and give the field of `Delegated` that counts it."""
        told: dict[str, Any] = {"kind": SKIP}
        outcome, rows = "skipped" if reply is None else "answered", list(question.rows)
        try:
            if reply is not None and question.kind == DESCRIBE:
                name, details = proposals.checked(reply)
                told = {"kind": PROPOSAL, "value": _plain(name), "details": details}
            elif reply is not None:
                reply = checked_reply(question.kind, reply)
                kind, rows = as_answer(question.kind, rows, reply)
                value = self._admitted(reply, spellings) if kind == "example" else None
                told = {"kind": kind, "value": value}
        except InputError:
            outcome = "unusable"
        answer = self._workspace.record.one(np.array(rows), sampling="shown", **told)
        with self._journal.lock:
            step = self._journal.next_name()
            origin = f"{INTERVIEW}[{int(step[:8])}] ({MODEL_LABELLED})"
            answer = answer.with_columns(
                step=step, by=self._by, source=MODEL_LABELLED, origin=origin
            )
            key = self._workspace.timeline.key
            self._journal.append(Step(step, DELEGATED, self._by, key, answers=answer))
        return outcome

    def _admitted(self, name: str, spellings: Spellings) -> str:
        """A new name may not use up one of the segments that `n_clusters` leaves to people."""
        if (known := spellings.known(name)) is not None:
            return known
        if self._workspace.settings.n_clusters is not None:
            raise InputError(f"There is no segment {quoted(name)}.")
        return spellings.of(_plain(name))

    def _is_dismissed(self) -> bool:
        """Whether all its answers have been withdrawn since it began."""
        dismissals = (step for step in self._journal.written if step.kind == DISMISS)
        return any(
            step.name not in self._earlier and step.answers.details(0)["of"][0] == self._by
            for step in dismissals
        )


def _checks(
    draft: Draft, standing: Standing, width: int, rng: np.random.Generator
) -> Iterator[list[int]]:
    """Rows whose segments people's answers give, by themselves or beside each other."""
    rows = standing.evidence.mentioned
    rows = rows[draft.pool.places_of_rows(rows) >= 0]
    if width == 1:
        yield from rng.permutation(rows)[:, None].tolist()
    elif len(rows) >= width:
        for _ in range(_BATCH):
            yield rng.choice(rows, width, replace=False).tolist()


def _plain(name: str) -> str:
    """An assistant may not found a parent, nor pass off a speech as a name."""
    if SEPARATOR in name or len(name) > _LONGEST_NAME or not name.isprintable():
        raise InputError(f"{quoted(name)} will not do for a name.")
    return name
