"""Triplets and pairs, checked and turned into row numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from relcon_dask.errors import InputError
from relcon_dask.inputs import cells, dialect
from relcon_dask.inputs.answer_rows import answer_rows, cell_text
from relcon_dask.inputs.sheets import unguarded
from relcon_dask.inputs.table import Table
from relcon_dask.locations import Location, is_path
from relcon_dask.params import Answers
from relcon_dask.wording import count, did_you_mean, listed, quoted

_KEYS = {"a", "b", "c", "odd", "weight"}
_DONT_KNOW = re.compile(r"\?*|-|(i )?do( ?n['’o]?t) know|unknown|unsure|not sure|skip|n/?a", re.I)


@dataclass(frozen=True)
class Origins:
    """Where each kept answer stands, such as "answers.csv, line 14" or "triplets[3]"."""

    triplets: list[str] = field(default_factory=list)
    must_link: list[str] = field(default_factory=list)
    cannot_link: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # For each triplet, whether it came in the odd-one-out form.
    odd: list[bool] = field(default_factory=list)
    # The rows of each question that was answered "don't know".
    unsure: list[list[int]] = field(default_factory=list)
    # The kind, place and ids of each answer of a previous run whose rows are gone.
    dropped: list[list[str]] = field(default_factory=list)

    @property
    def places(self) -> list[str]:
        """Of all answers: the triplets, then the must-links, then the cannot-links."""
        return [*self.triplets, *self.must_link, *self.cannot_link]

    @property
    def sources(self) -> list[str]:
        """The file or argument of each of `places`."""
        return [re.sub(r"(?s)(.*)(, line \d+|\[\d+\]).*", r"\1", place) for place in self.places]

    @property
    def kinds(self) -> list[str]:
        """What each of `places` holds."""
        triplets = ["odd one out" if odd else "triplet" for odd in self.odd]
        pairs = ["must link"] * len(self.must_link) + ["cannot link"] * len(self.cannot_link)
        return triplets + pairs


def read_answers(
    table: Table,
    *,
    triplets: Any = None,
    weights: Any = None,
    must_link: Any = None,
    cannot_link: Any = None,
) -> tuple[Answers, Origins]:
    """Read answers that name rows of `table`: by id if it has ids, else by number from 0.

    Each argument is an array-like, a data frame, a path or a list of paths.
    """
    finder, origins = RowFinder(table), Origins()
    questions = list(_each(triplets, "triplets", "abc", origins.notes))
    given = _weights(weights, questions)
    found, kept_weights, unanswered, weightless = [], [], [], []
    for (row, place), weight in zip(questions, given, strict=True):
        named = [row[item] for item in "abc"]
        odd = _odd_position(row["odd"], named, finder, place) if "odd" in row else 2
        if odd is None:
            unanswered.append(place)
            known = [number for number in map(finder.lookup, named) if number is not None]
            if row["odd"] and len(known) == 3:  # a blank may just not have been reached
                origins.unsure.append(known)
        elif weight == 0:
            weightless.append(place)
        else:
            numbers = finder.distinct(named, place)
            numbers.append(numbers.pop(odd))
            found.append(numbers)
            kept_weights.append(weight)
            origins.triplets.append(place)
            origins.odd.append("odd" in row)
    for places, what in ((unanswered, "with no answer"), (weightless, "of weight 0")):
        if places:
            origins.notes.append(
                f"Skipped {count(len(places), 'question')} {what}, the first at {places[0]}."
            )
    answers = Answers(
        np.array(found, np.int64).reshape(-1, 3),
        np.array(kept_weights, np.float64),
        _pairs(must_link, "must_link", finder, origins.must_link, origins.notes),
        _pairs(cannot_link, "cannot_link", finder, origins.cannot_link, origins.notes),
    )
    return answers, origins


def _each(
    source: Any, argument: str, items: str, notes: list[str]
) -> Iterator[tuple[dict[str, str], str]]:
    for found in answer_rows(source, argument, items):
        notes += found.notes
        others = [key for key in next(iter(found.rows), {}) if key and key not in _KEYS]
        # A question sheet shows its rows under headings such as "age (a)".
        ignored = [key for key in others if not key.endswith((" (a)", " (b)", " (c)"))]
        if items == "abc" and ignored and ignored != others and "odd" not in found.rows[0]:
            raise InputError(
                f'{found.places[0]}: this is a question sheet, but no column is headed "odd". Give'
                " the column of answers that heading. Or, if each line says that a is closer to b"
                " than to c, keep just the columns a, b and c."
            )
        if ignored:
            notes.append(
                f"Ignored {count(len(ignored), 'column')} of {argument}: {listed(ignored, 3)}."
            )
        yield from zip(found.rows, found.places, strict=True)


class RowFinder:
    """Turns the cells of an answer into row numbers."""

    def __init__(self, table: Table) -> None:
        self.table = table

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The row of each id."""
        ids = [] if self.table.ids is None else self.table.ids.tolist()
        return dict(zip(ids, range(len(ids)), strict=True))

    def lookup(self, cell: str) -> int | None:
        """The row that a cell names, if any."""
        if self.table.ids is not None:
            # pandas writes 7.0 for 7 in a column with gaps.
            spellings = unguarded(cell), cell, re.sub(r"^(\d+)\.0$", r"\1", cell)
            return next((self.numbers[s] for s in spellings if s in self.numbers), None)
        match = re.fullmatch(r"\+?(\d{1,18})([.,]0{1,2})?|\d(\.\d+)?e\+\d\d", cell, re.ASCII | re.I)
        value = None if not match else int(match[1]) if match[1] else float(cell)
        if value is None or value % 1 or value >= self.table.n_rows:
            return None
        return int(value)

    def distinct(self, named: list[str], place: str) -> list[int]:
        """The rows of one answer, which must all exist and differ."""
        if self.table.ambiguous_index:
            raise InputError(
                f"{place} could hold positions or labels of the data frame's index, which is not "
                '0, 1, 2, ... For labels, set id_column to the index\'s name, or to "index" if it '
                "has none. For positions, pass X.reset_index(drop=True)."
            )
        rows: list[int] = []
        for cell in named:
            row = self.lookup(cell)
            if row is None:
                raise InputError(f"{place}: {self._unknown(cell)}")
            if row in rows:
                raise InputError(f"{place}: {quoted(cell)} appears twice. The rows must differ.")
            rows.append(row)
        return rows

    def _unknown(self, cell: str) -> str:
        table = self.table
        if not cell:
            return "a cell is empty. Fill it in, or remove the answer."
        if table.ids is None:
            used, hint = set(table.encoding.columns), ""
            if table.encoding.named or not dialect.is_number(cell):
                unused = [name for name in table.encoding.source_columns if name not in used]
                hint = " To answer with ids, name the id column (id_column, or --id-column)"
                hint += f": perhaps {listed(unused, 3)}." if unused else "."
            return (
                f"{quoted(unguarded(cell))} is not a row number of {table.name}. Expected a whole "
                f"number from 0 to {table.n_rows - 1}.{hint}"
            )
        column = table.encoding.id_column
        where = f"column {quoted(column)} of {table.name}" if column else table.name
        hint = did_you_mean(unguarded(cell), self.numbers)
        if not hint and cell.isdecimal():
            hint = " Answers hold ids, not row numbers, when the table has ids."
        return f"no row has the id {quoted(unguarded(cell))} ({where}).{hint}"


def _odd_position(cell: str, named: list[str], finder: RowFinder, place: str) -> int | None:
    """Which of the three is the odd one out; None for "don't know"."""
    row = finder.lookup(cell)
    rows = [finder.lookup(item) for item in named]
    by_name = rows.index(row) if row is not None and row in rows else None
    by_letter = {"a": 0, "b": 1, "c": 2}.get(cell.lower())
    if by_name is not None and by_letter not in (None, by_name):
        raise InputError(
            f"{place}: {quoted(cell)} is both a column's letter and the id in another column. "
            "Reorder the three so that the two agree."
        )
    position = by_letter if by_name is None else by_name
    if position is None and not _DONT_KNOW.fullmatch(cell):
        finder.distinct(named, place)
        raise InputError(
            f"{place}: the odd one out is {quoted(cell)}, but must be a, b, c, one of "
            f"{', '.join(map(quoted, named))}, or ? for don't know.{did_you_mean(cell, named)}"
        )
    return position


def _weights(weights: Any, questions: list[tuple[dict[str, str], str]]) -> list[float]:
    if weights is None:
        return [_weight(row.get("weight") or "1", place) for row, place in questions]
    if any(row.get("weight") for row, _ in questions):
        raise InputError("The triplets have a weight column, so weights must not be given too.")
    if is_path(weights):
        location = Location.of(weights)
        data, name = location.read(), location.name
        text = dialect.decode(data, dialect.detect_encoding(data, name, None)[0], name)
        lines = list(dialect.records(text, "\t", name))
        lines = lines[1:] if lines and lines[0].cells[0].lower().startswith("weight") else lines
        given = [(" ".join(line.cells), f"{name}, line {line.line}") for line in lines]
    else:
        values = np.asarray(weights, dtype=object)
        if values.ndim == 0 or values.size != len(values):
            raise InputError(f"weights must be one number per triplet, not shape {values.shape}.")
        given = [(cell_text(value), f"weights[{i}]") for i, value in enumerate(values.ravel())]
    if len(given) != len(questions):
        raise InputError(
            f"Got {count(len(given), 'weight')} for {count(len(questions), 'triplet')}."
        )
    return [_weight(*pair) for pair in given]


def _weight(cell: str, place: str) -> float:
    point, comma = cells.number(cell, "."), cells.number(cell, ",")
    if "," in cell and None not in (point, comma):
        raise InputError(
            f"{place}: the comma in the weight {quoted(cell)} is ambiguous. Use a point."
        )
    weight = comma if point is None else point
    if weight is None or not 0 <= weight < np.inf:
        raise InputError(f"{place}: a weight must be a number from 0 up, not {quoted(cell)}.")
    return weight


def _pairs(
    source: Any, argument: str, finder: RowFinder, places: list[str], notes: list[str]
) -> np.ndarray:
    pairs = []
    for row, place in _each(source, argument, "ab", notes):
        if "c" in row:
            raise InputError(f"{place}: {argument} takes pairs (a, b), but there is a column c.")
        pairs.append(finder.distinct([row["a"], row["b"]], place))
        places.append(place)
    if pairs and row.get("weight"):
        notes.append(f"Ignored the weights of {argument}: only triplets have weights.")
    return np.array(pairs, np.int64).reshape(-1, 2)
