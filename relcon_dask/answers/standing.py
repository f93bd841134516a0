"""What a table of answers comes to, once each has had its effect on those before it."""

import itertools
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from relcon_dask.answers.cells import translated, unpacked
from relcon_dask.answers.columns import present_names
from relcon_dask.answers.table import (
    COMPARISONS,
    IGNORE,
    LISTED,
    MARKS,
    MATTERS,
    NAMINGS,
    PLAIN,
    PROPOSAL,
    SKIP,
    STEERING,
    UNCHANGED,
    WITHDRAWAL,
    Answers,
)
from relcon_dask.guided.evidence import NO_ROW, Evidence, ShownSegment
from relcon_dask.guided.layout import Layout
from relcon_dask.numerics.rows import Rows, row_hashes, stacked
from relcon_dask.tables import Encoding
from relcon_dask.taxonomy import Taxonomy

UNKNOWN = -2  # a row that has changed or gone, and whose cells were not kept


class Shape(NamedTuple):
    """What must be known of the present table."""

    n_rows: int
    encoding: Encoding
    is_sparse: bool


class _Shown(NamedTuple):
    line: int
    rows: np.ndarray
    name: str | None
    steered: bool


class Standing:
    """The answers have been `matched` with the present table.

    An unchanged row goes by its position there. Any other goes by a number from `n_rows` up, which
    stands for its cells as they were seen.

    An assistant's answers are kept apart from people's, as `delegated`.
    """

    def __init__(self, answers: Answers, shape: Shape) -> None:
        self.answers, self.shape = answers, shape
        self.items = self._numbered_rows()
        self.rows = answers.first_three(self.items)
        self.steps = np.cumsum(np.r_[False, answers["step"][1:] != answers["step"][:-1]])
        self.steps = self.steps[: len(answers)]
        self.replaced_by = np.maximum(self._replacements(), self._later_marks())
        self.stands = answers.is_in("kind", [*COMPARISONS, *NAMINGS, *STEERING, *MARKS, LISTED])
        self.stands &= (self.replaced_by < 0) & (answers["weight"] > 0)
        self.values, self.sampling = answers["value"].copy(), answers["sampling"].copy()
        self.values[answers.about_columns] = None  # a column's name is no segment's
        self.places: dict[str, int] = {}  # of the names, which keep theirs through a rename
        self.successors: dict[str, str] = {}  # what renames and merges have made of a name
        self.wordings: dict[str, str] = {}  # a name as it was before its parents changed
        self._shown: list[_Shown] = []
        self._steer()

    def __len__(self) -> int:
        return int(self.stands.sum())

    @cached_property
    def lines(self) -> np.ndarray:
        """The answer behind each entry of `evidence`."""
        return np.flatnonzero(self._about_rows & ~self.answers.model_labelled)

    @cached_property
    def delegated_lines(self) -> np.ndarray:
        """The same for `delegated`."""
        return np.flatnonzero(self._about_rows & self.answers.model_labelled)

    @cached_property
    def _about_rows(self) -> np.ndarray:
        usable = (self.rows != UNKNOWN).all(axis=1) & ~self.answers.is_in("kind", STEERING)
        return self.stands & usable & ~self.answers.about_no_row

    @cached_property
    def peoples_names(self) -> list[str]:
        """Those that people have given to segments, as they are now, in the order of first use."""
        lines = np.union1d(self.lines, self.listed)
        given = [*self.values[lines], *(each.name for each in self._shown if each.steered)]
        return [name for name in dict.fromkeys(given) if name is not None]

    @cached_property
    def names(self) -> list[str]:
        """Those, and then any that only an assistant has given."""
        given = [*self.peoples_names, *self.values[self.delegated_lines]]
        return [name for name in dict.fromkeys(given) if name is not None]

    @cached_property
    def proposals(self) -> np.ndarray:
        """The lines that propose a name, and have not been withdrawn."""
        return np.flatnonzero(self.answers.is_in("kind", [PROPOSAL]) & (self.replaced_by < 0))

    @cached_property
    def listed(self) -> np.ndarray:
        """The lines that put a name on the list of segments."""
        return np.flatnonzero(self.stands & self.answers.is_in("kind", [LISTED]))

    @cached_property
    def descriptions(self) -> dict[str, str]:
        """For each listed name, as it is now. One that was merged has those of its parts."""
        found: dict[str, str] = {}
        for line in self.listed.tolist():
            own = self.answers.details(line).get("description", "")
            found[self.values[line]] = f"{found.get(self.values[line], '')} {own}".strip()
        return found

    @cached_property
    def taxonomy(self) -> Taxonomy:
        return Taxonomy(frozenset(self.answers["value"][self.answers.is_in("details", [PLAIN])]))

    @cached_property
    def parents(self) -> dict[str, list[str]]:
        return self.taxonomy.parents(self.names)

    @cached_property
    def evidence(self) -> Evidence:
        """People's answers."""
        number = {name: number for number, name in enumerate(self.names)}
        shown = [
            ShownSegment(int(self.steps[line]), rows, number.get(name or "", -1), steered)
            for line, rows, name, steered in self._shown
        ]
        return self._evidence(self.lines, tuple(shown))

    @cached_property
    def delegated(self) -> Evidence:
        """Assistants' answers."""
        return self._evidence(self.delegated_lines, ())

    def _evidence(self, lines: np.ndarray, shown: tuple[ShownSegment, ...]) -> Evidence:
        answers, names = self.answers, pd.Index(self.names, dtype=object)
        return Evidence(
            kinds=answers["kind"][lines].astype(str),
            rows=self.rows[lines],
            names=names.get_indexer(self.values[lines]),
            weights=answers["weight"][lines],
            sources=pd.factorize(answers.authors[lines])[0].astype(np.int64),
            sampling=self.sampling[lines].astype(str),
            steps=self.steps[lines],
            shown=shown,
            least_names=len(names),
        )

    @cached_property
    def column_of(self) -> dict[int, str]:
        """For each line that is about a column, that one's name in the present table."""
        lines = np.flatnonzero(self.answers.about_columns)
        columns = present_names(self.answers["value"][lines], self.shape.encoding)
        return dict(zip(lines.tolist(), columns, strict=True))

    @cached_property
    def marks(self) -> dict[str, str]:
        """`MATTERS` or `IGNORE` for each marked column, even one that the table no longer has."""
        kinds = self.answers["kind"]
        return {column: kinds[line] for line, column in self.column_of.items() if self.stands[line]}

    @cached_property
    def ignores_all(self) -> bool:
        """That is refused when it is said, but the other columns may have gone since."""
        return all(self.marks.get(column) == IGNORE for column in self.shape.encoding.columns)

    @cached_property
    def ignored(self) -> list[str]:
        """The table's columns that the model leaves out, as do its descriptions and exports."""
        found = [name for name in self.shape.encoding.columns if self.marks.get(name) == IGNORE]
        return [] if self.ignores_all else found

    @cached_property
    def layout(self) -> Layout:
        """The encoding's, with the marks on its columns."""
        encoding = self.shape.encoding
        marks = np.zeros(encoding.width, np.int8)
        for column, mark in self.marks.items():
            if column in encoding.spans and not self.ignores_all:
                marks[encoding.spans[column]] = 1 if mark == MATTERS else -1
        return encoding.layout.marked(marks)

    @cached_property
    def skipped(self) -> np.ndarray:
        """(questions, 3) the rows of those that a person could not answer."""
        return self.rows[self.answers.is_in("kind", [SKIP]) & ~self.answers.model_labelled]

    def present_name(self, name: str) -> str:
        """What renames and merges have made of a name that a segment once had."""
        return name if name in self.names else self.successors.get(name, name)

    def steered_rows(self, line: int) -> list[tuple[np.ndarray, str | None]]:
        """The segments that a steering step was about, each with the name that it has now."""
        return [
            (each.rows, each.name) for each in self._shown if each.line == line and each.steered
        ]

    def cells(self, rows: np.ndarray) -> tuple[np.ndarray, Rows]:
        """Those of `rows` whose cells were kept, ascending, and those in the present encoding."""
        items = np.flatnonzero(np.isin(self.items, rows) & self.answers.has("cells"))
        found, first = np.unique(self.items[items], return_index=True)
        return found, self._cells_of(items[first])

    def _cells_of(self, items: np.ndarray) -> Rows:
        answers, (_, encoding, is_sparse) = self.answers, self.shape
        keys, tables = pd.factorize(answers["tables"][items])
        parts = []
        for number, old in enumerate([*map(answers.encodings.__getitem__, tables), encoding]):
            cells = unpacked(answers.arrow("cells").take(items[keys == number]), old.width)
            parts.append(translated(cells, old, encoding, dense=not is_sparse))
        return stacked(parts)[np.argsort(np.argsort(keys, kind="stable"))]

    def _numbered_rows(self) -> np.ndarray:
        rows, past = self.answers["rows"].copy(), self.answers["states"] != UNCHANGED
        rows[past] = UNKNOWN
        if len(items := np.flatnonzero(past & self.answers.has("cells"))):
            hashes = row_hashes(self._cells_of(items))[:, 0]
            rows[items] = self.shape.n_rows + np.unique(hashes, return_inverse=True)[1]
        return rows

    def _replacements(self) -> np.ndarray:
        """For each answer about rows, a later one that takes its place, or −1.

        That is one in a later step about the same rows: by the same person, or by anyone if the
        first has no author. A move of a moved row replaces anyone's. So does a withdrawal, unless
        its details say which answer it is "of": that one is then as if it had never been given.
        An assistant's answer replaces no person's.
        """
        answers, found = self.answers, np.full(len(self.answers), -1)
        about = answers.is_in("kind", [*COMPARISONS, *NAMINGS, PROPOSAL, WITHDRAWAL])
        about &= ~answers.about_columns & (self.rows != UNKNOWN).all(axis=1)
        is_specific = about & answers.is_in("kind", [WITHDRAWAL]) & answers.has("details")
        if is_specific.any():
            found = self._withdrawn(
                np.flatnonzero(about & ~is_specific), np.flatnonzero(is_specific)
            )
        lines = np.flatnonzero(
            about & ~is_specific & (found < 0) & ~answers.is_in("kind", [PROPOSAL])
        )
        if not len(lines) or not self.steps[-1]:
            return found
        question = np.unique(np.sort(self.rows[lines]), axis=0, return_inverse=True)[1].ravel()
        by, kinds = pd.factorize(answers["by"][lines])[0], answers["kind"][lines]
        is_persons = ~answers.model_labelled[lines]

        def latest(key: np.ndarray, among: np.ndarray | bool) -> np.ndarray:
            key = np.unique(key, return_inverse=True)[1]
            last = np.full(key.max() + 1, -1)
            np.maximum.at(last, key, np.where(among, lines, -1))
            return last[key]

        is_rejection = (kinds == "cannot link") & (answers["sampling"][lines] == "selected")
        is_naming, is_move = is_persons & np.isin(kinds, [*NAMINGS]), is_persons & (kinds == "move")
        later = np.max(
            [
                latest(2 * (question * (by.max() + 2) + by + 1) + is_persons, True),
                np.where(by < 0, latest(question, is_persons), -1),
                latest(question, kinds == WITHDRAWAL),
                # A row that was rejected from a selection says no more once it has a name.
                np.where(is_rejection, latest(self.rows[lines, 0], is_naming), -1),
                np.where(is_move, latest(question, is_move), -1),
            ],
            axis=0,
        )
        found[lines] = np.where(self.steps[later] > self.steps[lines], later, -1)
        return found

    def _withdrawn(self, lines: np.ndarray, withdrawals: np.ndarray) -> np.ndarray:
        """For each answer, the withdrawal that repeats it, or −1.

        That goes by what was said, since a step has another name once it is carried over.
        """
        answers, found = self.answers, np.full(len(self.answers), -1)
        rows, earlier = list(map(tuple, self.rows.tolist())), defaultdict[tuple, list](list)
        by, kinds, values = (answers[name] for name in ("by", "kind", "value"))
        for line in np.union1d(lines, withdrawals).tolist():
            if kinds[line] != WITHDRAWAL:
                earlier[by[line], kinds[line], values[line], rows[line]].append(line)
            elif details := answers.details(line):
                same = earlier[*details["of"], rows[line]]
                if same:
                    found[same.pop()] = line
        return found

    def _later_marks(self) -> np.ndarray:
        """The same for columns and listed names. The last answer about each counts, by anyone.

        A name that is just listed again keeps its first line, and so what has been made of it.
        """
        answers, found = self.answers, np.full(len(self.answers), -1)
        last = {column: line for line, column in self.column_of.items()}
        for line, column in self.column_of.items():
            if line < last[column]:
                found[line] = last[column]
        lines, listed = np.flatnonzero(answers.is_in("kind", [LISTED])), dict[str, tuple]()
        columns = (answers[name][lines] for name in ("value", "details", "weight"))
        for line, name, *entry in zip(lines, *columns, strict=True):
            earlier, earlier_entry = listed.get(name, (line, None))
            if entry == earlier_entry:
                found[line] = earlier
                continue
            if earlier != line:
                found[earlier] = line
            listed[name] = line, entry
        return found

    def _steer(self) -> None:
        """Give earlier answers the names that later renames, merges and splits leave them."""
        done, is_persons = 0, ~self.answers.model_labelled
        for line in np.flatnonzero(self.answers.is_in("kind", STEERING)).tolist():
            self._place(self.values[done:line][is_persons[done:line]])
            details, done = self.answers.details(line), line + 1
            old, new, shown = details["named"], details["names"], self._groups(line)
            earlier = np.flatnonzero(pd.Index(self.values[:line]).isin(old))
            self.values[earlier], self.values[line] = new[0], None
            if len(new) > 1:
                second = [row for each in shown if each.name == new[1] for row in each.rows]
                self.values[earlier[np.isin(self.rows[earlier, 0], second)]] = new[1]
                # The analyst did not choose the half, so the row can't vouch for the agreement.
                self.sampling[earlier[self.sampling[earlier] == "random"]] = "shown"
                self._shown = [each for each in self._shown if each.name not in old]
            else:
                now = self.successors | {name: name for name in old}
                self.successors = {was: new[0] if to in old else to for was, to in now.items()}
            wordings = [self.wordings.pop(name, name) for name in old]
            if len(old) == len(new) == 1 and self.taxonomy.same_leaf(old[0], new[0]):
                self.wordings[new[0]] = wordings[0]
            kept = [each for each in self._shown if each.steered or not shown]
            self._shown = [
                each._replace(name=new[0]) if each.name in old else each for each in kept
            ] + shown
            freed = [self.places.pop(name) for name in old if name in self.places]
            if freed:
                self.places.setdefault(new[0], freed[0])
            self._place(new)
        self._place(self.values[done:][is_persons[done:]])

    def _place(self, names: np.ndarray | list[str]) -> None:
        taken = set(self.places.values())
        free = (place for place in itertools.count() if place not in taken)
        for name in dict.fromkeys(names):
            if name is not None and name not in self.places:
                self.places[name] = next(free)

    def _groups(self, line: int) -> list[_Shown]:
        start, found = self.answers.offsets[line], []
        for group in self.answers.details(line)["groups"]:
            rows, start = self.items[start : start + group["rows"]], start + group["rows"]
            if len(rows := rows[rows > NO_ROW]):
                found.append(_Shown(line, rows, group["name"], group["steered"]))
        return found
