"""`Interview`: ask, tell, and finish."""

import threading
import zlib
from collections.abc import Callable, Sequence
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
from relcon_dask.explain.profiles import Profiler
from relcon_dask.interview import displays, naming, review, segments, selections, steering
from relcon_dask.interview.drafts import Draft, Drafter
from relcon_dask.interview.map_layout import MapLayout
from relcon_dask.interview.overview import Overview, draft_of, with_inferred_ids
from relcon_dask.interview.placing import Placer
from relcon_dask.interview.questions import (
    Asker,
    Question,
    checked_kinds,
    checked_name,
    checked_reply,
    chooser_for,
)
from relcon_dask.interview.recording import Recorder
from relcon_dask.interview.sitting import Moment, Sitting
from relcon_dask.params import Settings
from relcon_dask.stages.names import names_of
from relcon_dask.stages.sample import is_filled
from relcon_dask.tables import Table
from relcon_dask.wording import count, few, quoted

if TYPE_CHECKING:
    from relcon_dask.page import Page

_STALE = 0.03  # the draft is fitted again when the steps have grown by this share
_MARK_STEPS = {MATTERS: "{} matters", IGNORE: "Ignore {}", None: "Cleared the mark on {}"}


class Interview:
    """Questions that the model chooses, one at a time. `RelCon.interview` starts one.

    It may be stopped after any answer. Between questions it works on a sample of the rows, so
    their number doesn't slow it; `finish` labels them all.
    """

    def __init__(
        self,
        table: Table,
        settings: Settings,
        sitting: Sitting,
        drafter: Drafter,
        kinds: list[str],
        finish: Callable[[Draft, int], Any],
    ) -> None:
        self._table, self._settings, self._sitting = table, settings, sitting
        self._drafter, self._record = drafter, Recorder(table, drafter.drawn, sitting.key)
        self.kinds, self._finish, self._fitting = tuple(kinds), finish, threading.RLock()
        self._numbers = segments.Numbers(sitting.journal, sitting.key)
        self._drafted, self._layout = self._drafted_at(sitting.now()), MapLayout()
        self._asked: dict[str, Question | None] = {}  # since the last step, of each kind
        self._profiler: Profiler | None = None
        self._page: Page | None = None

    def ask(self, kind: str | None = None, *, wait: bool = True) -> Question | None:
        """The next question, or None if nothing is left to ask. It is the same until it is told.

        Without `wait`, the model is not refitted first. Another thread can see to that, by calling
        `overview`.
        """
        kind = self.kinds[0] if kind is None else checked_kinds([kind])[0]
        if kind not in self._asked:
            if wait and not _is_fresh(self._drafted[1], self._sitting.now()):
                self._current()
            draft, (_, steps, standing) = self._drafted[0], self._sitting.now()
            # Sittings that are open at once should not all get the same question.
            seed = len(steps) + zlib.crc32((self._sitting.by or "").encode())
            chooser = chooser_for(draft, standing, self._drafter.fills_blanks, seed)
            last = None
            if steps and steps[-1].kind in ("same", "odd_one_out") and steps[-1].reply is not None:
                last = self._sitting.rows_of(steps[-1])[steps[-1].subject or 0]
            asker, rejected = Asker(self._table, draft, standing), []
            if kind == "name":
                rejected = selections.still_to_name(standing, steps, self._sitting.by).tolist()
            posed = (asker.posed(kind, [row], 0, False) for row in rejected)
            self._asked[kind] = next(filter(None, posed), None) or asker.next(kind, chooser, last)
        return self._asked[kind]

    def tell(self, question: Question, reply: Any) -> None:
        """Answer a question; None skips it. With a store, the answer is there when this returns."""
        reply = checked_reply(question.kind, reply)
        kind, rows = as_answer(question.kind, question.rows, reply)
        name = reply if kind == "example" else None
        if name is not None:
            standing = self._standing()
            if name in question.names:  # it may have been renamed since it was asked
                name = standing.present_name(name)
            name = reply = self._admitted([name], [])[0]
        sampling = "random" if question._drawn else "shown"
        self._take(
            question.kind,
            self._record.one(np.array(rows), kind=kind, value=name, sampling=sampling),
            reply=reply,
            subject=question._subject,
            guess=question.guess,
            agreement=list(self._drafted[0].agreement or ()) or None,
        )

    def undo(self) -> bool:
        """Take back your last step, and ask its question again. False if there was none.

        That is the last of this sitting, or else the last under the same `by` before it began.
        """
        if (step := self._sitting.undo()) is None:
            return False
        self._asked, rows = {}, self._sitting.rows_of(step)
        if step.subject is not None and None not in rows:
            asker = Asker(self._table, self._drafted[0], self._sitting.now().standing)
            drawn = step.answers["sampling"][0] == "random"
            if again := asker.posed(step.kind, list(rows), step.subject, drawn):
                self._asked[step.kind] = again
        return True

    def rename(self, segment: str, name: str, *, seen: Overview | None = None) -> None:
        """Give a segment a name, or another. It keeps its number. A parent's children follow.

        Here and in the other steps about segments, an unnamed one has the rows that it had in the
        overview that was `seen`, whatever has been answered since.
        """
        draft, [segment] = self._meant([segment], seen)
        answers = self._rename(draft, {segment: checked_name(name)})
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
        kinds, wanted = [step.kind for step in self._sitting.now().steps], self._settings.n_clusters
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
        [segment], standing, answers = self._admitted([segment], []), self._standing(), []
        if segment not in standing.names:
            draft, [segment] = self._meant([segment], seen)
            if segment in draft.names[draft.n_named :]:  # its stand-in becomes its name
                answers.append(steering.renamed(draft, self._record, {segment: segment}))
        if len(rows):
            answers.append(
                selections.moves(standing, self._drafted[0], self._record, rows, segment)
            )
        answers.append(selections.rejections(standing, self._record, rejected, segment, rows))
        words = selections.in_words(self._table, rows, rejected, segment)
        self._take("move", Answers.joined(answers), reply=words)

    def answers(self) -> pd.DataFrame:
        """Every answer that stands, with those of files and earlier tables, indexed by a key.

        The columns are `kind`, as in the audit; `rows` and their `ids`, with None for a row that
        has left the table; `name`, as it is now; the names that a rename, a merge or a split
        `replaced`; `by`; `source`; and `step`, which answers share if they were given together.
        """
        return review.standing_answers(self._sitting.now().standing, self._table)

    def withdraw(self, answers: Any) -> None:
        """Take back an answer or several, by their keys, whoever gave them and however long ago.

        Any that it had replaced stands again. A rename, a merge or a split goes with all else in
        its step, and later answers keep the names that they were given.
        """
        standing, own = self._standing(), {step.name for step in self._sitting.now().steps}
        keys = list(answers) if pd.api.types.is_list_like(answers) else [answers]
        if len(lines := review.lines_of(standing, keys)):
            self._take(
                "withdraw",
                review.withdrawals(standing, lines),
                replaces=review.steering_step(standing, lines, own),
                reply=f"Withdrew {count(len(lines), 'answer')}",
            )

    def correct(self, answer: str, reply: Any) -> None:
        """Give another reply in place of an answer about rows, by its key.

        The reply is as for a `Question` about those `rows`, in the order that `answers` gives.
        """
        standing = self._standing()
        [line] = review.lines_of(standing, [answer])
        if review.question_of(standing, line) == "name":
            [reply] = self._admitted([reply], [])
        answers = review.correction(standing, self._record, line, reply)
        said = reply if answers.has("value").any() else answers["kind"][-1]
        self._take("correct", answers, reply=f"Changed an answer to {said}")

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
        with self._fitting:
            self._current()
            (draft, moment), familiar = self._drafted, self._numbers.familiar
        profiler, placer = self._profiler_for(draft), Placer(draft, self._drafter, self._record)
        return Overview(self._table, profiler, draft, moment.steps, placer, self._layout, familiar)

    def history(self) -> pd.DataFrame:
        """A line for each step that stands: its `kind`, a question's `rows`, and the `reply`.

        A row that is no longer in the table is None. If any step has an author, `by` follows.
        If the table's ids were inferred, the rows' `ids` come last.
        """
        steps = self._sitting.now().steps
        lines = [(step.kind, self._sitting.rows_of(step), step.reply, step.by) for step in steps]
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
    ) -> "Page":
        """Serve the analyst's page on this machine, in the background. A notebook shows it.

        `show` adds columns that aren't clustered. `pictures` is a column that names image files in
        `pictures_folder`. The page has a `url`, and runs until its `close` or the next `page`.
        """
        from relcon_dask.page import Page  # it is built on this class

        if self._page is not None:
            self._page.close()
        self._page = Page(self, show, pictures, pictures_folder, port)
        return self._page

    def _repr_html_(self) -> str:
        return (self._page if self._page and self._page.is_open else self.page())._repr_html_()

    @property
    def agreement_(self) -> float | None:
        """As `RelCon.agreement_`, from the answers so far."""
        agreement = self._current()[0].agreement
        return agreement[0] if agreement else None

    @property
    def agreement_interval_(self) -> tuple[float, ...] | None:
        agreement = self._current()[0].agreement
        return agreement[1:] if agreement else None

    def finish(self) -> Any:
        """The `RelCon` that began this, with every row labelled by the model that `overview` shows.

        The interview may go on afterwards.
        """
        return self._finish(*self._current())

    def _profiler_for(self, draft: Draft) -> Profiler:
        profiler, ignored = self._profiler, draft.pooled.standing.ignored
        if profiler is None or profiler.ignored != ignored:
            pool, table = self._drafter.drawn, self._table
            pool = pool.with_blanks(table) if is_filled(table, self._drafter.fills_blanks) else pool
            weights = draft.stages["metric"]["weights"].read()
            profiler = self._profiler = Profiler(
                table.encoding, pool, weights, ignored, lambda: table
            )
        return profiler

    def _current(self) -> tuple[Draft, int]:
        """The draft for all steps, and their number. Another thread may ask and tell meanwhile."""
        with self._fitting:
            self._sitting.journal.sync()
            if (moment := self._sitting.now()) is not self._drafted[1]:
                self._drafted = self._drafted_at(moment)
            return self._drafted[0], moment.written

    def _drafted_at(self, moment: Moment) -> tuple[Draft, Moment]:
        return self._numbers.renumbered(self._drafter.draft(moment.standing)), moment

    def _standing(self) -> Standing:
        """With what other sittings have written."""
        self._sitting.journal.sync()
        return self._sitting.now().standing

    def _take(self, kind: str, answers: Answers, **told: Any) -> None:
        self._sitting.take(kind, answers, **told)
        self._asked = {}
        if self._table.prose and answers.has("value").any():
            # The store then has its names' embeddings, and can be read without the embedder.
            names_of(self._sitting.now().standing, self._table.vectors)

    def _meant(self, segments: Any, seen: Overview | None) -> tuple[Draft, list[str]]:
        """The draft that a step about these segments works on, and their names in it."""
        given = segments if pd.api.types.is_list_like(segments) else [segments]
        draft, names = self._current()[0], list(map(checked_name, given))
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
        return naming.admitted(self._standing(), names, freed, self._settings.n_clusters)


def table_of(interview: Interview) -> Table:
    """The rows that an interview is about, for the page that shows them."""
    return interview._table


def current_draft(interview: Interview) -> tuple[Draft, int]:
    """What `finish` would apply, and the number of steps behind it."""
    return interview._current()


def sitting_of(interview: Interview) -> Sitting:
    """Its steps and answers, for the page that shows them."""
    return interview._sitting


def _is_fresh(drafted: Moment, now: Moment) -> bool:
    """Whether nothing has come since the draft but a few more replies."""
    old, new = ([step.name for step in each.steps] for each in (drafted, now))
    steered = any(step.subject is None for step in now.steps[len(old) :])
    return new[: len(old)] == old and len(new) <= (1 + _STALE) * len(old) and not steered
