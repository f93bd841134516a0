"""`Interview`: ask, tell, and finish."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from relcon_dask.analysis.profiles import Profiler
from relcon_dask.errors import InputError
from relcon_dask.guided.likelihood import Evidence
from relcon_dask.inputs import Origins, Table
from relcon_dask.inputs.answer_tables import answer_cells
from relcon_dask.inputs.row_finder import RowFinder
from relcon_dask.inputs.table import row_names
from relcon_dask.interview import steering
from relcon_dask.interview.chooser import Chooser
from relcon_dask.interview.log import Log, Step, add_up
from relcon_dask.interview.overview import Overview
from relcon_dask.interview.pool import Draft, Pool, draft
from relcon_dask.numerics.rows import Rows
from relcon_dask.params import Answers, Manner
from relcon_dask.results import Run
from relcon_dask.wording import listed, quoted

if TYPE_CHECKING:
    from relcon_dask.page import Page

WIDTHS = {"name": 1, "same": 2, "odd_one_out": 3}  # the kinds of question, and their rows
_ODD_REPLIES = "a", "b", "c", "all alike", "all different"
_STALE = 0.03  # the draft is fitted again when the answers have grown by this share
_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Question:
    """One question of an `Interview`.

    Attributes
    ----------
    kind : {"name", "same", "odd_one_out"}
        Reply to "name" with any name for the row's segment; to "same" with whether the two rows
        share one; and to "odd_one_out" with "a", "b", "c", "all alike" or "all different".
    rows : tuple of int
        The rows' positions in the table.
    ids : tuple
        Their ids, or their positions if the table has none.
    guess : str, bool or None
        The reply that the model expects, if it has one.
    names : tuple of str
        The names that segments have so far. For "name", the likeliest comes first.
    table : DataFrame
        The rows as the table has them.
    """

    kind: str
    rows: tuple[int, ...]
    ids: tuple[Any, ...]
    guess: Any
    names: tuple[str, ...]
    _subject: int = field(repr=False)
    _drawn: bool = field(repr=False)
    _original: Callable[[Sequence[int]], pd.DataFrame] = field(repr=False, compare=False)

    @property
    def table(self) -> pd.DataFrame:
        return self._original(self.rows)


class Interview:
    """Questions that the model chooses, one at a time. `RelCon.interview` starts one.

    It may be stopped after any answer. Between questions it works on a sample of the rows, so
    their number doesn't slow it; `finish` labels them all.
    """

    def __init__(
        self,
        table: Table,
        run: Run,
        log: Log,
        earlier: tuple[Answers, Origins],
        kinds: list[str],
        finish: Callable[[Answers, Origins], Any],
    ) -> None:
        self._table, self._run, self._log, self._earlier = table, run, log, earlier
        self.kinds, self._finish, self._fitting = tuple(kinds), finish, threading.RLock()
        self._pool, self._drafted = Pool(run), log.steps
        self._draft = self._drafted_from(log.steps)
        self._asked: dict[str, Question | None] = {}  # since the last step, of each kind
        self._seen: Draft | None = None  # that of the last overview
        self._page: Page | None = None

    def ask(self, kind: str | None = None, *, wait: bool = True) -> Question | None:
        """The next question, or None if nothing is left to ask. It is the same until it is told.

        Without `wait`, the model is not refitted first. Another thread can see to that, by calling
        `overview`.
        """
        kind = self.kinds[0] if kind is None else checked_kinds([kind])[0]
        if kind not in self._asked:
            steps, drafted = self._log.steps, self._drafted
            fresh = steps[: len(drafted)] == drafted and len(steps) <= (1 + _STALE) * len(drafted)
            if wait and (not fresh or any(step.summary for step in steps[len(drafted) :])):
                self._refit()
            self._asked[kind] = self._question(kind, steps)
        return self._asked[kind]

    def tell(self, question: Question, reply: Any) -> None:
        """Answer a question; None skips it. With a store, the answer is there when this returns."""
        reply, examples = _checked_reply(question.kind, reply), []
        if question.kind == "name" and reply is not None:
            manner = Manner.DRAWN if question._drawn else Manner.SHOWN
            examples = [[question.rows[0], reply, int(manner)]]
            self._refuse_too_many({*self._answers().names, reply})
        agreement = list(self._draft.agreement or ()) or None
        asked = question.kind, list(question.rows), reply, question._subject, examples
        self._take(Step(*asked, question._drawn, question.guess, agreement))

    def undo(self) -> bool:
        """Take back the last step, and ask its question again. False if there was none."""
        if not self._log.steps:
            return False
        last = self._log.steps[-1]
        self._take(Step("undo"))
        if last.subject is not None and self._draft.pool.place.keys() >= set(last.rows):
            again = self._posed(last.kind, last.rows, last.subject, last.drawn, self._draft)
            self._asked[last.kind] = again
        return True

    def rename(self, segment: str, name: str) -> None:
        """Give a segment a name, or another. An unnamed one is called as in the last `overview`."""
        segment, name = checked_name(segment), checked_name(name)
        self._refuse_taken([name], [segment])
        self._steer("rename", f"Renamed {segment} to {name}", self._called(segment, name), [])

    def merge(self, segments: Sequence[str], name: str | None = None) -> None:
        """Make one segment of several. It gets `name`, or else that of the first."""
        given = segments if pd.api.types.is_list_like(segments) else [segments]
        parts = list(dict.fromkeys(map(checked_name, given)))
        if len(parts) < 2:
            raise InputError(f"A merge needs two or more different segments, not {segments!r}.")
        name = parts[0] if name is None else checked_name(name)
        self._refuse_taken([name], parts)
        examples = [each for part in parts for each in self._called(part, name)]
        answers, withdrawn = self._answers(), []
        if len(answers.padded()) > len(answers.examples):
            meant = self._draft_of(*parts)
            places = np.concatenate([steering.places_of(meant, part) for part in parts])
            withdrawn = steering.overturned(meant, answers, [places])
        self._steer("merge", f"Merged {' and '.join(parts)} as {name}", examples, withdrawn)

    def split(self, segment: str, names: Sequence[str]) -> None:
        """Part a segment in two, with these names. `Overview.halves` shows how beforehand."""
        segment = checked_name(segment)
        halves = list(map(checked_name, names)) if pd.api.types.is_list_like(names) else []
        if len(halves) != 2 or halves[0] == halves[1]:
            raise InputError(f"A split needs two different names, not {names!r}.")
        self._refuse_taken(halves, [segment])
        changes = steering.split(self._draft_of(segment), self._answers(), segment, halves)
        self._steer("split", f"Split {segment} into {' and '.join(halves)}", *changes)

    def move(self, row: Any, segment: str) -> None:
        """Put a row in a segment, old or new, for good. Give the row's id, if it has one."""
        segment, finder, cell = checked_name(segment), RowFinder(self._table), answer_cells([row])
        found = finder.lookup_all([cell])
        finder.check(found, [cell], ["The row to move"])
        seen, examples = self._seen or self._draft, []
        if segment in seen.names[seen.n_named :] and segment not in self._answers().names:
            examples = self._called(segment, segment)
        examples.append([int(found[0, 0]), segment, int(Manner.FIRM)])
        self._steer("move", f"Moved {row} to {segment}", examples, [])

    def overview(self) -> Overview:
        """The segments as they stand. While it refits, another thread may ask and tell."""
        with self._fitting:
            self._seen, steps = self._refit(), self._drafted
        answered = add_up(steps, *self._earlier)
        return Overview(self._table, self._profiler, self._seen, steps, answered)

    def history(self) -> pd.DataFrame:
        """A line for each step that stands: its `kind`, a question's `rows`, and the `reply`."""
        lines = [(s.kind, tuple(s.rows), s.summary or s.reply) for s in self._log.steps]
        return pd.DataFrame(lines, columns=["kind", "rows", "reply"], dtype=object)

    @property
    def revision_(self) -> int:
        """A number that every step raises, an undo too."""
        return self._log.written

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
        agreement = self._refit().agreement
        return agreement[0] if agreement else None

    @property
    def agreement_interval_(self) -> tuple[float, ...] | None:
        agreement = self._refit().agreement
        return agreement[1:] if agreement else None

    def finish(self) -> Any:
        """The `RelCon` that began this, fitted to every row. The interview may go on afterwards."""
        return self._finish(*add_up(self._log.steps, *self._earlier))

    @cached_property
    def _profiler(self) -> Profiler:
        return Profiler(self._run)

    def _answers(self) -> Answers:
        return add_up(self._log.steps, *self._earlier)[0]

    def _take(self, step: Step) -> None:
        self._log.append(step)
        self._asked = {}

    def _steer(
        self, kind: str, summary: str, examples: steering.Examples, withdrawn: list[list[int]]
    ) -> None:
        answers = self._answers()
        kept = set(answers.names[~np.isin(answers.examples[:, 0], _rows(examples))])
        self._refuse_too_many(kept | {name for _, name, _ in examples})
        self._take(Step(kind, examples=examples, withdrawn=withdrawn, summary=summary))

    def _refuse_too_many(self, names: set[str]) -> None:
        if len(names) > (most := self._run.settings.n_clusters or len(names)):
            raise InputError(f"n_clusters is {most}, so there can't be {len(names)} names.")

    def _refuse_taken(self, names: list[str], freed: list[str]) -> None:
        for name in set(names) & set(self._answers().names) - set(freed):
            raise InputError(
                f"There is a segment {quoted(name)} already. Merge them, or choose another name."
            )

    def _draft_of(self, *segments: str) -> Draft:
        """The one that the analyst means. Unnamed segments are numbered afresh in each."""
        seen, unnamed = self._seen, set(segments) - set(self._answers().names)
        if seen and unnamed & set(seen.names[seen.n_named :]):
            return seen
        return self._refit()

    def _called(self, segment: str, name: str) -> steering.Examples:
        """The examples that give a segment this name."""
        answers = self._answers()
        if examples := steering.renamed(answers, segment, name):
            return examples
        meant = self._draft_of(segment)
        return steering.stand_ins(meant, answers, steering.places_of(meant, segment), name)

    def _refit(self) -> Draft:
        """The draft for the steps as they stand. Another thread may ask and tell meanwhile."""
        with self._fitting:
            if (steps := self._log.steps) != self._drafted:
                self._draft, self._drafted = self._drafted_from(steps), steps
            return self._draft

    def _drafted_from(self, steps: list[Step]) -> Draft:
        pool, about = self._pool, {row for step in steps for row in _rows(step.examples)}
        about |= {row for step in steps for row in step.rows}
        if outside := sorted(about - pool.place.keys()):
            self._pool = Pool(self._run, pool.more | {row: self._encoded(row) for row in outside})
        return draft(self._pool, add_up(steps, *self._earlier)[0], self._run.settings.n_clusters)

    def _encoded(self, row: int) -> Rows:
        block = next(
            each for each in self._table.blocks(_BLOCK_ROWS, fill=False) if row < each.stop
        )
        return block.data.compute()[[row - block.start]]

    def _question(self, kind: str, steps: list[Step]) -> Question | None:
        """By the last draft, however old it is."""
        current = self._draft
        pool, answers = current.pool, add_up(steps, *self._earlier)[0]
        seen = [pool.place[row] for step in steps for row in step.rows if row in pool.place]
        chooser = Chooser(
            current, Evidence.of(pool.local(answers)), np.array(seen, int), len(steps)
        )
        if kind == "name":
            choice = chooser.to_name()
        else:
            compared = (
                steps and steps[-1].kind in ("same", "odd_one_out") and steps[-1].reply is not None
            )
            choice = chooser.to_compare(
                WIDTHS[kind], pool.place.get(steps[-1].subject or 0) if compared else None
            )
        if choice is None:
            return None
        # In any fixed order, a row's place would be a hint.
        rows = pool.rows[chooser.rng.permutation(choice.rows)].tolist()
        return self._posed(kind, rows, int(pool.rows[choice.rows[0]]), choice.drawn, current)

    def _posed(
        self, kind: str, rows: list[int], subject: int, drawn: bool, current: Draft
    ) -> Question:
        places = [current.pool.place[row] for row in rows]
        labels = current.labels[places].tolist()
        chances = dict(
            zip(current.names[: current.n_named], current.chances[places[0]], strict=False)
        )
        names = sorted(dict.fromkeys(self._answers().names), key=lambda n: -chances.get(n, 0))
        guess: Any = labels[0] == labels[-1]
        if kind == "name":
            likeliest = current.names[labels[0]]
            guess = likeliest if labels[0] < current.n_named and likeliest in names else None
        elif kind == "odd_one_out":
            alone = [
                letter
                for letter, label in zip("abc", labels, strict=True)
                if labels.count(label) == 1
            ]
            guess = "all alike" if not alone else alone[0] if len(alone) == 1 else "all different"
        ids = tuple(row_names(self._table.ids, np.array(rows)).tolist())
        told = kind, tuple(rows), ids, guess, tuple(names)
        return Question(*told, subject, drawn, self._table.original)


def table_of(interview: Interview) -> Table:
    """The rows that an interview is about, for the page that shows them."""
    return interview._table


def _rows(examples: steering.Examples) -> list[int]:
    return [row for row, *_ in examples]


def checked_kinds(kinds: Sequence[str] | str | None) -> list[str]:
    """Those that are wanted, with the one that says most first."""
    wanted = list(WIDTHS) if kinds is None else [kinds] if isinstance(kinds, str) else list(kinds)
    if not wanted or not all(isinstance(kind, str) and kind in WIDTHS for kind in wanted):
        raise InputError(f"kinds must hold some of {listed(list(WIDTHS))}, not {kinds!r}.")
    return [kind for kind in ("name", "odd_one_out", "same") if kind in wanted]


def checked_name(name: Any) -> str:
    if name is None or not pd.api.types.is_scalar(name) or pd.isna(name) or not str(name).strip():
        raise InputError(f"A segment's name must be some text or a number, not {name!r}.")
    return str(name).strip()


def _checked_reply(kind: str, reply: Any) -> Any:
    if reply is None:
        return None
    if kind == "name":
        return checked_name(reply)
    if kind == "same":
        if not isinstance(reply, bool | np.bool_):
            raise InputError(f'The reply to "same" must be True, False or None, not {reply!r}.')
        return bool(reply)
    if not isinstance(reply, str) or reply.strip().lower() not in _ODD_REPLIES:
        wanted = ", ".join(map(quoted, _ODD_REPLIES))
        raise InputError(f'The reply to "odd_one_out" must be {wanted} or None, not {reply!r}.')
    return reply.strip().lower()
