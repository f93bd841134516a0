"""`Interview`: ask, tell, and finish."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.columns import clustered_column, refuse_ignoring_all
from relcon_dask.answers.listing import read_listing
from relcon_dask.answers.spelling import Spellings
from relcon_dask.answers.table import IGNORE, MARKS, MATTERS, WITHDRAWAL, as_answer
from relcon_dask.errors import InputError
from relcon_dask.interview import (
    delegation,
    displays,
    disputes,
    naming,
    restoring,
    review,
    selections,
    steering,
    telling,
)
from relcon_dask.interview.asking import Asking
from relcon_dask.interview.authors import checked_author, refuse_namesake, spelled_as
from relcon_dask.interview.choosing import QUESTION_WIDTHS, checked_count
from relcon_dask.interview.delegation import Answerer, Delegated, Delegation
from relcon_dask.interview.drafts import Draft
from relcon_dask.interview.overview import Overview, draft_of, with_inferred_ids
from relcon_dask.interview.questions import Question, checked_kinds, checked_name, checked_reply
from relcon_dask.interview.sitting import Sitting
from relcon_dask.interview.workspace import Workspace
from relcon_dask.tables import Table
from relcon_dask.wording import count, few, listed, quoted

if TYPE_CHECKING:
    from relcon_dask.page import Page

_MARK_STEPS = {MATTERS: "{} matters", IGNORE: "Ignore {}", None: "Cleared the mark on {}"}


class Interview:
    """Questions that the model chooses, one at a time. `RelCon.interview` starts one.

    It may be stopped after any answer. Between questions it works on a sample of the rows, so
    their number doesn't slow it; `finish` labels them all.

    Attributes
    ----------
    by : str or None
        Who answers. A name that the interview knows keeps its spelling, whatever its case here.
    kinds : tuple of str
        The kinds of question that they may be asked, with the usual one first.
    """

    def __init__(self, workspace: Workspace, by: str | None, kinds: Sequence[str]) -> None:
        refuse_namesake(workspace.timeline.now().standing, by, is_assistant=False)
        by = workspace.person(by)
        self._workspace, self._sitting = workspace, Sitting(workspace.timeline, by)
        self._table, self._record = workspace.table, workspace.record
        self._asking = Asking(workspace, self._sitting)
        self.kinds, self.by = tuple(kinds), by
        self._page: Page | None = None

    def colleague(self, by: str) -> "Interview":
        """The same interview for another person, who gets other questions and undoes their own."""
        return Interview(self._workspace, checked_author(by), self.kinds)

    def ask(self, kind: str | None = None, *, wait: bool = True) -> Question | None:
        """The next question, or None if nothing is left to ask. It is the same until it is told.

        Without `wait`, the model is not refitted first. Another thread can see to that, by calling
        `overview`.
        """
        return self._asking.one(self._kind(kind), wait)

    def ask_many(self, n: int, kind: str | None = None) -> list[Question]:
        """Up to n varied questions, which may be told in any order, or not at all."""
        return self._asking.many(self._kind(kind), checked_count(n), wait=True)

    def tell(self, question: Question, reply: Any) -> None:
        """Answer a question; None skips it. With a store, the answer is there when this returns."""
        if question.kind not in QUESTION_WIDTHS:
            raise InputError("Only an assistant describes a segment. Use rename and describe.")
        reply = checked_reply(question.kind, reply)
        kind, rows = as_answer(question.kind, question.rows, reply)
        name = reply if kind == "example" else None
        if name is not None:
            if name in question.names:  # it may have been renamed since it was asked
                name = self._workspace.timeline.present_name(name)
            name = reply = self._admitted([name], [])[0]
        sampling = "random" if question._drawn else "shown"
        self._take(
            question.kind,
            self._record.one(np.array(rows), kind=kind, value=name, sampling=sampling),
            reply=reply,
            subject=question._subject,
            guess=question.guess,
            agreement=list(self._workspace.last_draft.agreement or ()) or None,
        )

    def tell_sheet(self, sheet: Any, by: str | None = None) -> telling.Told:
        """Take the answers of a filled-in sheet, as one step; or of a list of sheets, a step each.

        A sheet is a file or a frame from `RelCon.suggest`, or any other answers about rows that
        `fit` takes as `answers`. Its column `by` says who answered, or else `by` does, or else the
        interview's. Told again, it adds only what is new or corrected. If any line is refused,
        none is taken.

        The result counts the lines that were `taken`, `skipped`, `blank`, `repeated` from an
        earlier telling, and `left_out`, such as for rows that have changed since.
        """
        told = telling.tell_sheets(self._workspace, self._sitting, sheet, checked_author(by))
        self._asking.clear()
        self._workspace.embed_names()
        return told

    def undo(self) -> bool:
        """Take back your last step, and ask its question again. False if there was none.

        That is the last of this sitting, or else the last under the same `by` before it began.
        If it was a rename, colleagues' later answers go back to the old name too.
        """
        if (step := self._sitting.undo()) is None:
            return False
        self._asking.reopen(step)
        return True

    def delegate(
        self,
        answerer: Answerer,
        n: int,
        *,
        by: str = "assistant",
        kind: str = "name",
        columns: Sequence[str] | None = None,
    ) -> Delegated:
        """Have a function from a `Question` to its reply answer up to n, as the assistant `by`.

        Its answers are model-labelled, and count only as far as people's bear them out. Each is
        kept at once, and its question is not asked again. With the `kind` "describe" it proposes
        names for unnamed segments: see `Overview.proposals`. The questions' tables have the
        `columns`, or else up to forty clustered ones; and never the ids or an outcome.

        The result counts the questions that were `answered` and `skipped`, and those whose replies
        were `unusable`. Another thread may ask and tell meanwhile.
        """
        if not callable(answerer):
            raise InputError(f"answerer must be a function of a question, not {answerer!r}.")
        if not isinstance(kind, str) or kind not in delegation.KINDS:
            raise InputError(f"kind must be one of {listed(list(delegation.KINDS))}, not {kind!r}.")
        n, author = checked_count(n, delegation.MOST), checked_author(by)
        if author is None or author.casefold() == (self.by or "").casefold():
            raise InputError(f"An assistant needs a name of its own, not {by!r}.")
        refuse_namesake(self._standing(), author, is_assistant=True)
        shown = delegation.shown_columns(self._workspace, columns)
        work = Delegation(self._workspace, by=author, person=self.by, kind=kind, columns=shown)
        return work.run(answerer, n)

    def rename(
        self,
        segment: str,
        name: str,
        *,
        description: str | None = None,
        seen: Overview | None = None,
    ) -> None:
        """Give a segment a name, or another. It keeps its number. A parent's children follow.

        A `description` is set in the same step, as by `describe`.

        Here and in the other steps about segments, an unnamed one has the rows that it had in the
        overview that was `seen`, whatever has been answered since.
        """
        draft, [segment] = self._meant([segment], seen)
        answers = self._rename(draft, {segment: checked_name(name)})
        if description:
            given = read_listing({checked_name(name): description})
            answers = Answers.joined([answers, naming.described(self._standing(), given)])
        self._take("rename", answers, reply=f"Renamed {segment} to {checked_name(name)}")

    def group(self, segments: Sequence[str], parent: str, *, seen: Overview | None = None) -> None:
        """Put segments, or parents, under a parent: "Lost" becomes such as "Cards::Lost".

        Each leaves any parent that it had. `Overview.proposed_parents` has some to offer.
        """
        (draft, parts), parent = self._meant(segments, seen), checked_name(parent)
        if not parts:
            raise InputError(f"Choose the segments to put under {quoted(parent)}.")
        names = {part: draft.pooled.standing.taxonomy.moved(part, parent) for part in parts}
        answers = self._rename(draft, names)
        self._take("group", answers, reply=f"Put {few(parts, 3)} under {parent}")

    def list_segments(self, segments: Any, *, add: bool = False) -> None:
        """Give the names that segments should have, as `RelCon.interview` takes them.

        The list replaces any earlier one. What was made of a name that both have still stands.
        With `add` it joins that one instead.
        """
        given, standing = read_listing(segments), self._standing()
        answers = naming.added(standing, given) if add else naming.relisted(standing, given)
        self._list(answers, f"Listed {count(len(given), 'segment')}")

    def describe(self, segment: str, description: str | None) -> None:
        """Set what a name means, which puts it on the list of segments. None clears that."""
        given = read_listing({checked_name(segment): description})
        self._list(naming.described(self._standing(), given), f"Described {segment}")

    def merge(
        self, segments: Sequence[str], name: str | None = None, *, seen: Overview | None = None
    ) -> None:
        """Make one segment of several. It gets `name`, or else that of the first."""
        draft, parts = self._meant(segments, seen)
        if len(parts) < 2:
            raise InputError(f"A merge needs two or more different segments, not {segments!r}.")
        steering.refuse_unknown(draft, parts)
        [name] = self._admitted([parts[0] if name is None else name], parts)
        answers = steering.steered(draft, self._record, parts, [name])
        self._take("merge", answers, reply=f"Merged {' and '.join(parts)} as {name}")

    def split(self, segment: str, names: Sequence[str], *, seen: Overview | None = None) -> None:
        """Part a segment in two, with these names. `Overview.halves` shows how beforehand.

        For children of "Cards", give such names as "Cards::Lost" and "Cards::New".
        """
        given = map(checked_name, names) if pd.api.types.is_list_like(names) else []
        halves = list(map(Spellings().of, given))
        if len(halves) != 2 or halves[0] == halves[1]:
            raise InputError(f"A split needs two different names, not {names!r}.")
        kinds = [step.kind for step in self._sitting.now().steps]
        wanted = self._workspace.settings.n_clusters
        if wanted is not None and kinds.count("split") >= kinds.count("merge"):
            raise InputError(
                f"n_clusters is {wanted}, so a split would dissolve another segment. Merge two"
                " first, or open the interview without n_clusters."
            )
        draft, [segment] = self._meant([segment], seen)
        steering.refuse_unknown(draft, [segment])
        halves = self._admitted(halves, [segment])
        second = steering.second_half(draft, draft_of(seen) if seen else draft, segment)
        answers = steering.steered(draft, self._record, [segment], halves, second)
        self._take("split", answers, reply=f"Split {segment} into {' and '.join(halves)}")

    def move(
        self, row: Any, segment: str, *, rejected: Any = (), seen: Overview | None = None
    ) -> None:
        """Put a row, or many, in a segment for good. That is one step, and the segment may be new.

        Name the rows as an answer would, or give a frame from an `Overview`. The `rejected` rows
        don't belong with them, and are the next to be asked about.
        """
        rows, rejected = (selections.found_rows(each, self._table) for each in (row, rejected))
        if not len(rows) + len(rejected) or np.isin(rejected, rows).any():
            raise InputError("A move needs some rows, and none of them can also be rejected.")
        [segment] = self._admitted([segment], [])
        standing, answers = self._standing(), []
        if segment not in standing.names:
            draft, [segment] = self._meant([segment], seen)
            if segment in draft.names[draft.n_named :]:  # its stand-in becomes its name
                answers.append(steering.renamed(draft, self._record, {segment: segment}))
        if len(rows):
            answers.append(
                selections.moves(standing, self._workspace.last_draft, self._record, rows, segment)
            )
        answers.append(selections.rejections(standing, self._record, rejected, segment, rows))
        words = selections.in_words(self._table, rows, rejected, segment)
        self._take("move", Answers.joined(answers), reply=words)

    def answers(self) -> pd.DataFrame:
        """Every answer that stands, with those of files and earlier tables, indexed by a key.

        The columns are `kind`, as in the audit; `rows` and their `ids`, with None for a row that
        has left the table; `name`, as it is now; the names that a rename, a merge or a split
        `replaced`; `by`; `source`, which is "model-labelled" for an assistant's; and `step`, which
        answers share if they were given together.
        """
        return review.standing_answers(self._sitting.now().standing, self._table)

    def withdraw(self, answers: Any = (), *, by: str | None = None) -> None:
        """Take back an answer or several, by their keys, whoever gave them and however long ago.

        Any that it had replaced stands again. A rename, a merge or a split goes with all else in
        its step. Later answers go back to a renamed segment's old name, and otherwise keep theirs.

        With `by`, all of that author's answers about rows go, in one step. An assistant that is
        still answering then stops.
        """
        standing, own = self._standing(), {step.name for step in self._sitting.now().steps}
        keys = list(answers) if pd.api.types.is_list_like(answers) else [answers]
        if by is not None and keys:
            raise InputError("Give the keys of some answers, or by, and not both.")
        if by is not None:
            if isinstance(by, str):
                by = spelled_as(by, standing.answers.distinct("by"))
            lines = review.lines_by(standing, by)
            words = f"Withdrew {count(len(lines), 'answer')} by {by}"
            self._take(review.DISMISS, review.withdrawals(standing, lines), reply=words)
        elif keys:
            lines = review.lines_of(standing, keys)
            step = review.steering_step(standing, lines, own)
            parts = [review.withdrawals(standing, lines), restoring.rejoining(standing, step)]
            words = f"Withdrew {count(len(lines), 'answer')}"
            self._take("withdraw", Answers.joined(parts), replaces=step, reply=words)

    def correct(self, answer: str, reply: Any) -> None:
        """Give another reply in place of an answer about rows, by its key.

        The reply is as for a `Question` about those `rows`, in the order that `answers` gives.
        """
        standing = self._standing()
        [line] = review.lines_of(standing, [answer])
        if review.question_of(standing, line) == "name":
            [reply] = self._admitted([reply], [])
        answers = review.correction(standing, self._record, line, reply)
        words = reply if answers.has("value").any() else answers["kind"][-1]
        self._take("correct", answers, reply=f"Changed an answer to {words}")

    def settle(self, rows: Sequence[int], reply: Any) -> None:
        """End one of `Team.disputes` by its `rows`, with the right reply to a question on them.

        A name moves the row for good. Any other reply withdraws the answers that differ from it.
        """
        positions = selections.checked_positions(rows, self._table)
        if len(set(positions)) != len(positions) or len(positions) not in review.QUESTIONS:
            raise InputError(f"A dispute is about one to three different rows, not {rows!r}.")
        standing = self._standing()
        if len(positions) == 1:
            [reply] = self._admitted([reply], [])
            answers = self._record.each(
                positions[:, None], kind="move", value=reply, sampling="chosen"
            )
        else:
            answers = disputes.settlement(standing, self._record, positions, reply)
            reply = answers["kind"][-1]
        self._take("settle", answers, reply=f"Settled a dispute as {reply}")

    def mark_column(self, column: str | int, mark: str | None) -> None:
        """Say that a column "matters", or to "ignore" it. None takes its mark off.

        This replaces whatever anyone has said of that column before.
        """
        if mark not in (*MARKS, None):
            raise InputError(f'A mark is "matters", "ignore" or None, not {quoted(mark)}.')
        marks = self._standing().marks
        # A column that has gone from the table can still lose its mark.
        is_cleared = mark is None and str(column) in marks
        name = str(column) if is_cleared else clustered_column(column, self._table)
        if mark == IGNORE:
            ignored = {each for each in marks if marks[each] == IGNORE}
            refuse_ignoring_all(ignored | {name}, self._table)
        no_rows = np.empty(0, np.int64)
        answer = Answers.of([0], no_rows, kind=mark or WITHDRAWAL, value=name, sampling="chosen")
        self._take("mark", answer, reply=_MARK_STEPS[mark].format(name))

    @property
    def marked_columns_(self) -> dict[str, str]:
        """The mark of each column that has one, even if the table no longer has that column."""
        return dict(self._sitting.now().standing.marks)

    def display_column(self, column: str | int, display: str | None) -> None:
        """Have the page show a column "pinned" first, or keep it "hidden". None does neither.

        The store keeps that for each `by`. It is no step, and has no effect on the segments.
        """
        displays.keep(self._sitting, self._table, column, display)

    @property
    def displayed_columns_(self) -> dict[str, str]:
        """How each column is displayed that is pinned or hidden, in the order that that was set."""
        return displays.of(self._sitting)

    def overview(self) -> Overview:
        """The segments as they stand. While it refits, another thread may ask and tell."""
        return self._workspace.overview()

    def history(self) -> pd.DataFrame:
        """A line for each step that stands: its `kind`, a question's `rows`, and the `reply`.

        A row that is no longer in the table is None. If any step has an author, `by` follows.
        If the table's ids were inferred, the rows' `ids` come last. An assistant takes no steps.
        """
        steps = self._sitting.now().steps
        lines = [
            (step.kind, self._workspace.timeline.rows_of(step), step.reply, step.by)
            for step in steps
        ]
        history = pd.DataFrame(lines, columns=["kind", "rows", "reply", "by"], dtype=object)
        if history["by"].isna().all():
            history = history.drop(columns="by")
        return with_inferred_ids(history, self._table)

    @property
    def revision_(self) -> int:
        """A number that every step of this sitting raises, an undo too."""
        return self._sitting.revision

    def page(
        self,
        show: Sequence[str] | str | None = None,
        *,
        pictures: str | None = None,
        pictures_folder: str | Path | None = None,
        port: int = 0,
        people: Sequence[str] | str | None = None,
    ) -> "Page":
        """Serve the analyst's page on this machine, in the background. A notebook shows it.

        `show` adds columns that aren't clustered. `pictures` is a column that names image files in
        `pictures_folder`. The page has a `url`, and runs until its `close` or the next `page`.

        Each of the `people` gets a link of their own, in its `urls`, and answers as a `colleague`.
        """
        from relcon_dask.page import Page  # it is built on this class

        if self._page is not None:
            self._page.close()
        self._page = Page(
            self,
            show=show,
            pictures=pictures,
            pictures_folder=pictures_folder,
            port=port,
            people=people,
        )
        return self._page

    def _repr_html_(self) -> str:
        return (self._page if self._page and self._page.is_open else self.page())._repr_html_()

    @property
    def agreement_(self) -> float | None:
        """As `RelCon.agreement_`, from the answers so far."""
        agreement = self._workspace.current()[0].agreement
        return agreement[0] if agreement else None

    @property
    def agreement_interval_(self) -> tuple[float, ...] | None:
        agreement = self._workspace.current()[0].agreement
        return agreement[1:] if agreement else None

    def finish(self) -> Any:
        """The `RelCon` that began this, with every row labelled by the model that `overview` shows.

        The interview may go on afterwards.
        """
        return self._workspace.finish()

    def _kind(self, kind: str | None) -> str:
        return self.kinds[0] if kind is None else checked_kinds([kind])[0]

    def _standing(self) -> Standing:
        """With what other sittings have written."""
        return self._workspace.timeline.latest().standing

    def _take(self, kind: str, answers: Answers, **fields: Any) -> None:
        self._sitting.take(kind, answers, **fields)
        self._asking.clear()
        if answers.has("value").any():
            self._workspace.embed_names()

    def _meant(self, segments: Any, seen: Overview | None) -> tuple[Draft, list[str]]:
        """The draft that a step about these segments works on, and their names in it."""
        given = segments if pd.api.types.is_list_like(segments) else [segments]
        draft, names = self._workspace.current()[0], list(map(checked_name, given))
        if seen is not None:
            draft = steering.as_seen(draft, draft_of(seen), names)
        return draft, list(dict.fromkeys(map(Spellings(draft.names).of, names)))

    def _rename(self, draft: Draft, names: dict[str, str]) -> Answers:
        names = steering.with_descendants(draft, names)
        steering.refuse_unknown(draft, list(names))
        new = self._admitted(list(names.values()), list(names))
        return steering.renamed(draft, self._record, dict(zip(names, new, strict=True)))

    def _list(self, answers: Answers, words: str) -> None:
        if len(answers):
            names, is_added = answers["value"], answers["weight"] > 0
            self._admitted(list(names[is_added]), list(names[~is_added]))
            self._take("list", answers, reply=words)

    def _admitted(self, names: Sequence[str], freed: list[str]) -> list[str]:
        return naming.admitted(self._standing(), names, freed, self._workspace.settings.n_clusters)


def table_of(interview: Interview) -> Table:
    """The rows that an interview is about, for the page that shows them."""
    return interview._table


def workspace_of(interview: Interview) -> Workspace:
    """What it shares with its colleagues."""
    return interview._workspace


def sitting_of(interview: Interview) -> Sitting:
    """Its steps and answers, for the page that shows them."""
    return interview._sitting
