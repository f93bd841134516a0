"""`Interview`: ask, tell, and finish."""

import threading
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from relcon_dask.answers import Answers
from relcon_dask.answers.cells import cell_hashes, packed
from relcon_dask.answers.columns import clustered_column, refuse_ignoring_all
from relcon_dask.answers.forms import AnswerTable, Column
from relcon_dask.answers.journal import Step
from relcon_dask.answers.listing import listing, read_listing
from relcon_dask.answers.row_finder import RowFinder
from relcon_dask.answers.table import GONE, IGNORE, MARKS, MATTERS, UNCHANGED, WITHDRAWAL, as_answer
from relcon_dask.errors import InputError
from relcon_dask.explain.profiles import Profiler
from relcon_dask.interview import segments, steering
from relcon_dask.interview.drafts import Draft, Drafter
from relcon_dask.interview.overview import Overview, with_inferred_ids
from relcon_dask.interview.questions import (
    Asker,
    Question,
    checked_kinds,
    checked_name,
    checked_reply,
    chooser_for,
)
from relcon_dask.interview.sitting import Moment, Sitting
from relcon_dask.numerics.rows import Rows, zeroed
from relcon_dask.params import Settings
from relcon_dask.stages.names import names_of
from relcon_dask.stages.sample import is_filled
from relcon_dask.tables import Table
from relcon_dask.tables.table import row_names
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
        self._table, self._settings, self._sitting, self._drafter = (
            table,
            settings,
            sitting,
            drafter,
        )
        self.kinds, self._finish, self._fitting = tuple(kinds), finish, threading.RLock()
        self._drafted = self._drafted_at(sitting.now())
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
                last = self._rows_of(steps[-1])[steps[-1].subject or 0]
            self._asked[kind] = Asker(self._table, draft, standing).next(kind, chooser, last)
        return self._asked[kind]

    def tell(self, question: Question, reply: Any) -> None:
        """Answer a question; None skips it. With a store, the answer is there when this returns."""
        reply = checked_reply(question.kind, reply)
        kind, rows = as_answer(question.kind, question.rows, reply)
        name = reply if kind == "example" else None
        if name is not None:
            self._sitting.journal.sync()
            standing = self._sitting.now().standing
            if name in question.names and name not in standing.names:  # renamed since it was asked
                name = reply = standing.successors.get(name, name)
            self._refuse_too_many([name], [])
        sampling = "random" if question._drawn else "shown"
        self._take(
            question.kind,
            self._answer(np.array(rows), kind=kind, value=name, sampling=sampling),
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
        self._asked, rows = {}, self._rows_of(step)
        if step.subject is not None and None not in rows:
            asker = Asker(self._table, self._drafted[0], self._sitting.now().standing)
            drawn = step.answers["sampling"][0] == "random"
            if again := asker.posed(step.kind, list(rows), step.subject, drawn):
                self._asked[step.kind] = again
        return True

    def rename(self, segment: str, name: str) -> None:
        """Give a segment a name, or another. It keeps its number. A parent's children follow."""
        segment, name = checked_name(segment), checked_name(name)
        self._rename({segment: name}, "rename", f"Renamed {segment} to {name}")

    def group(self, segments: Sequence[str], parent: str) -> None:
        """Put segments, or parents, under a parent: "Lost" becomes such as "Cards::Lost".

        Each leaves any parent that it had. `Overview.proposed_parents` has some to offer.
        """
        given = segments if pd.api.types.is_list_like(segments) else [segments]
        parts, parent = list(dict.fromkeys(map(checked_name, given))), checked_name(parent)
        if not parts:
            raise InputError(f"Choose the segments to put under {quoted(parent)}.")
        taxonomy = self._sitting.now().standing.taxonomy
        names = {part: taxonomy.moved(part, parent) for part in parts}
        self._rename(names, "group", f"Put {few(parts, 3)} under {parent}")

    def list_segments(self, segments: Any) -> None:
        """Give the names that segments should have, as `RelCon.interview` takes them.

        The list replaces any earlier one. What was made of a name that both have still stands.
        """
        self._sitting.journal.sync()
        given, standing = read_listing(segments), self._sitting.now().standing
        old = standing.answers.only(standing.listed)
        before = dict(zip(old["value"], old["details"], strict=True))
        now = dict(zip(given["value"], given["details"], strict=True))
        added = given.only(np.array([before.get(n, "") != now[n] for n in now], bool))
        dropped = listing(dict.fromkeys(name for name in before if name not in now), weight=0)
        if len(answers := Answers.joined([added, dropped])):
            self._refuse_too_many(list(added["value"]), list(dropped["value"]))
            self._take("list", answers, reply=f"Listed {count(len(now), 'segment')}")

    def merge(self, segments: Sequence[str], name: str | None = None) -> None:
        """Make one segment of several. It gets `name`, or else that of the first."""
        given = segments if pd.api.types.is_list_like(segments) else [segments]
        parts = list(dict.fromkeys(map(checked_name, given)))
        if len(parts) < 2:
            raise InputError(f"A merge needs two or more different segments, not {segments!r}.")
        name = parts[0] if name is None else checked_name(name)
        self._steer("merge", parts, [name], f"Merged {' and '.join(parts)} as {name}")

    def split(self, segment: str, names: Sequence[str]) -> None:
        """Part a segment in two, with these names. `Overview.halves` shows how beforehand.

        For children of "Cards", give such names as "Cards::Lost" and "Cards::New".
        """
        segment = checked_name(segment)
        halves = list(map(checked_name, names)) if pd.api.types.is_list_like(names) else []
        if len(halves) != 2 or halves[0] == halves[1]:
            raise InputError(f"A split needs two different names, not {names!r}.")
        kinds, wanted = [step.kind for step in self._sitting.now().steps], self._settings.n_clusters
        if wanted is not None and kinds.count("split") >= kinds.count("merge"):
            raise InputError(
                f"n_clusters is {wanted}, so a split would dissolve another segment. Merge two"
                " first, or open the interview without n_clusters."
            )
        self._steer("split", [segment], halves, f"Split {segment} into {' and '.join(halves)}")

    def move(self, row: Any, segment: str) -> None:
        """Put a row in a segment, old or new, for good. Name the row as an answer would."""
        segment, cell = checked_name(segment), Column.of("", [row])
        given = AnswerTable("move", ["The row to move"], [])
        found = RowFinder(self._table).rows(given, [cell], np.array(True))
        self._refuse_too_many([segment], [])
        answers = [self._answer(found[0], kind="move", value=segment, sampling="chosen")]
        if segment not in self._sitting.now().standing.names:
            draft = self._current()[0]
            if segment in draft.names[draft.n_named :]:  # its stand-in becomes its name
                answers.insert(0, steering.renamed(draft, self._answer, {segment: segment}))
        moved = row_names(self._table.ids, found[0, 0])
        self._take("move", Answers.joined(answers), reply=f"Moved {moved} to {segment}")

    def mark_column(self, column: str | int, mark: str | None) -> None:
        """Say that a column "matters", or to "ignore" it. None takes its mark off.

        This replaces whatever anyone has said of that column before.
        """
        if mark not in (*MARKS, None):
            raise InputError(f'A mark is "matters", "ignore" or None, not {quoted(mark)}.')
        self._sitting.journal.sync()
        marks = self.marked_columns_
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

    def overview(self) -> Overview:
        """The segments as they stand. While it refits, another thread may ask and tell."""
        with self._fitting:
            self._current()
            draft, moment = self._drafted
        return Overview(self._table, self._profiler_for(draft), draft, moment.steps)

    def history(self) -> pd.DataFrame:
        """A line for each step that stands: its `kind`, a question's `rows`, and the `reply`.

        A row that is no longer in the table is None. If any step has an author, `by` follows.
        If the table's ids were inferred, the rows' `ids` come last.
        """
        steps = self._sitting.now().steps
        lines = [(step.kind, self._rows_of(step), step.reply, step.by) for step in steps]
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
        draft = self._drafter.draft(moment.standing)
        return segments.renumbered(self._sitting.journal, self._sitting.key, draft), moment

    def _take(self, kind: str, answers: Answers, **told: Any) -> None:
        self._sitting.take(kind, answers, **told)
        self._asked = {}
        if self._table.prose and answers.has("value").any():
            # The store then has its names' embeddings, and can be read without the embedder.
            names_of(self._sitting.now().standing, self._table.vectors)

    def _answer(self, rows: np.ndarray, values: Rows | None = None, **columns: Any) -> Answers:
        """One answer about these rows, with their cells as they are now."""
        table, drawn, encoding = self._table, self._drafter.drawn, self._table.encoding
        if values is None:
            places = drawn.places_of_rows(rows)
            values = drawn.values[places] if places.min() >= 0 else table.encoded(rows)
        answer = Answers.of(
            [len(rows)], rows, states=np.where(rows < 0, GONE, UNCHANGED), **columns
        )
        cells = cell_hashes(zeroed(values, encoding.derived), encoding.keys), packed(values)
        every = np.arange(len(rows))
        return answer.seen_in(encoding, table.ids, self._sitting.key, every, *cells)

    def _rows_of(self, step: Step) -> tuple[Any, ...]:
        """A question's, in the order shown."""
        if step.subject is None:
            return ()
        rows = [row if row >= 0 else None for row in self._sitting.lines_of(step).plain_rows]
        if step.kind == "odd_one_out" and step.reply in ("a", "b", "c"):
            rows.insert("abc".index(step.reply), rows.pop())
        return tuple(rows)

    def _steer(self, kind: str, parts: list[str], names: list[str], summary: str) -> None:
        answers = steering.steered(self._current()[0], self._answer, kind, parts, names)
        self._refuse_too_many(names, parts)
        self._take(kind, answers, reply=summary)

    def _rename(self, names: dict[str, str], kind: str, summary: str) -> None:
        draft = self._current()[0]
        names = steering.with_descendants(draft, names)
        answers = steering.renamed(draft, self._answer, names)
        self._refuse_too_many(list(names.values()), list(names))
        self._take(kind, answers, reply=summary)

    def _refuse_too_many(self, added: list[str], freed: list[str]) -> None:
        if (most := self._settings.n_clusters) is not None:
            self._sitting.journal.sync()
            standing = self._sitting.now().standing
            names = {*standing.names} - {*freed} | {*added}
            names -= {*standing.taxonomy.parents(names)}
            if len(names) > most:
                raise InputError(f"n_clusters is {most}, so there can't be {len(names)} names.")


def table_of(interview: Interview) -> Table:
    """The rows that an interview is about, for the page that shows them."""
    return interview._table


def current_draft(interview: Interview) -> tuple[Draft, int]:
    """What `finish` would apply, and the number of steps behind it."""
    return interview._current()


def places_of_names(interview: Interview) -> dict[str, int]:
    """A lasting place for each name, from 0 in the order of first use, for the page's keys."""
    return interview._sitting.now().standing.places


def answers_brought(interview: Interview) -> int:
    """The number that stand and are no steps of its own: those of files, and of earlier tables."""
    _, steps, standing = interview._sitting.now()
    own = standing.answers.is_in("step", [name for step in steps for name in step.held])
    return int(np.count_nonzero(standing.stands & ~own))


def _is_fresh(drafted: Moment, now: Moment) -> bool:
    """Whether nothing has come since the draft but a few more replies."""
    old, new = ([step.name for step in each.steps] for each in (drafted, now))
    steered = any(step.subject is None for step in now.steps[len(old) :])
    return new[: len(old)] == old and len(new) <= (1 + _STALE) * len(old) and not steered
