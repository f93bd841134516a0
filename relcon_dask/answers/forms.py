"""Answers from files, frames and arrays, brought to one form: columns of text, and their places."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.answers.table import GIVEN, MODEL_LABELLED, Answers
from relcon_dask.errors import InputError
from relcon_dask.locations import Location, is_path
from relcon_dask.tables import cells
from relcon_dask.tables.opening import open_columns
from relcon_dask.tables.options import Options
from relcon_dask.tables.parts import Columns, arrays
from relcon_dask.tables.sheets import unguarded
from relcon_dask.tables.sources.frames import as_arrow, to_arrow
from relcon_dask.tables.sources.rectangle import IsHeader
from relcon_dask.wording import listed, quoted

# 7, or 7.0 as pandas writes it beside blanks, or as numpy.savetxt does. 7.000 may be thousands.
WHOLE = r"^\+?(-?(?:0|[1-9]\d{0,17}))([.,](0{1,2}|0{4,}))?$|^-?\d(\.\d+)?[eE]\+(0\d|1[0-4])$"
_SAMPLINGS = ["chosen", "selected", "shown", "random"]


def _text(column: pa.Array) -> pa.Array:
    """Answers may stand beside any of the table's own columns, such as an embedding."""
    try:
        return cells.id_text(column)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return pa.array(["" if cell is None else str(cell) for cell in column.to_pylist()])


class Column(NamedTuple):
    heading: str
    text: pa.Array  # trimmed, with "" for a blank
    is_number: Any = False  # for each cell or for all: whether Python gave it as a number

    @classmethod
    def of(cls, heading: str, values: Any) -> "Column":
        series = pd.Series(values, dtype=object if isinstance(values, list) else None)
        is_number: Any = series.dtype.kind in "iuf"
        if series.dtype.kind == "O":
            is_number = np.array([isinstance(cell, Number) for cell in series], bool)
        return cls(heading, _text(to_arrow(series, heading)), is_number)

    @property
    def filled(self) -> np.ndarray:
        return cells.flags(pc.not_equal(self.text, ""))

    def values(self) -> np.ndarray:
        """The cells as they were meant, with None for a blank."""
        codes, distinct = pd.factorize(np.asarray(self.text, object))
        return np.array([unguarded(cell) or None for cell in distinct], object)[codes]


@dataclass(frozen=True)
class AnswerTable:
    source: str  # the file or argument
    places: list[str]
    others: list[Column]
    required: list[Column] = field(default_factory=list)  # taken from those, for its `Form`
    is_file: bool = False
    is_spreadsheet: bool = False  # a text file or a workbook
    notes: list[str] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)  # notes on the lines that give no answer

    def place(self, flags: np.ndarray) -> str:
        """That of the first line with any of these flags."""
        return self.places[np.argwhere(flags)[0, 0]]

    def find(self, *headings: str) -> Column | None:
        """The other column that has the first of these headings."""
        for key in map(heading_key, headings):
            found = [column for column in self.others if heading_key(column.heading) == key]
            if len(found) > 1:
                raise InputError(f"{self.source}: more than one column is named {quoted(key)}.")
            if found:
                return found[0]
        return None

    def optional(self, *headings: str) -> Column:
        """The same, but blank if there is none."""
        return self.find(*headings) or Column(headings[0], pa.repeat("", len(self.places)))

    def sampling(self, default: Any) -> np.ndarray:
        """How each line's rows came up."""
        given = self.optional("sampling")
        found = np.where(given.filled, np.asarray(pc.utf8_lower(given.text), object), default)
        if (wrong := ~np.isin(found, _SAMPLINGS)).any():
            raise InputError(f"{self.place(wrong)}: sampling must be one of {listed(_SAMPLINGS)}.")
        return found

    def sources(self, default: Any) -> np.ndarray:
        """`default`, but for the lines that are marked as an answers.csv or an audit marks them."""
        source, flag = (self.optional(name).text for name in ("source", "model labelled"))
        is_marked = pc.or_(
            pc.match_substring_regex(source, "^model[ _-]labell?ed$", ignore_case=True),
            pc.is_in(pc.utf8_lower(flag), pa.array(["true", "yes", "1"])),
        )
        return np.where(cells.flags(is_marked), MODEL_LABELLED, np.array(default, object))

    def answers(
        self, kept: np.ndarray, rows: np.ndarray, hashes: np.ndarray | None = None, **columns: Any
    ) -> Answers:
        """The `kept` lines whose `rows` are in the table. `hashes` has the shape of those."""
        kept = kept & (rows >= 0).all(axis=1)
        columns |= {"origin": np.array(self.places, object), "by": self.optional("by").values()}
        columns["source"] = self.sources(self.source)
        own = {name: each if np.isscalar(each) else each[kept] for name, each in columns.items()}
        if hashes is not None:
            own["hashes"] = hashes[kept].ravel()
        sizes = np.full(kept.sum(), rows.shape[1])
        answers = Answers.of(sizes, rows[kept], step=GIVEN, **own)
        return replace(answers, notes=tuple(self.notes))


class Form(NamedTuple):
    """The columns that one kind of answer needs."""

    headings: Sequence[Sequence[str]]  # what each may be called, the best first
    # Whether a first line with no known heading is an answer, given it and the last line.
    is_answer: Callable[[list[str], list[str]], bool] = lambda first, last: False

    def fits(self, header: list[str]) -> bool:
        keys = set(map(heading_key, header))
        return all(keys.intersection(map(heading_key, each)) for each in self.headings)


def whole_number(cell: str) -> str | None:
    """Its plain digits, if the cell is a whole number. 01 is a code, and is none."""
    if not (match := re.match(WHOLE, cell.replace("−", "-"), re.ASCII)):
        return None
    return match[1] or (f"{float(match[0]):.0f}" if float(match[0]).is_integer() else None)


def heading_key(heading: str) -> str:
    return " ".join(re.split(r"[\s_-]+", heading.lower().strip("# ")))


def is_table(source: Any) -> bool:
    return is_path(source) or isinstance(source, pd.DataFrame) or as_arrow(source) is not None


def each_source(given: Any) -> list[Any]:
    """The files and frames in an argument that may be a list of them."""
    if not isinstance(given, list | tuple):
        return [] if given is None else [given]
    if not given or is_table(given[0]) or isinstance(given[0], dict):
        return list(given)
    return [given]


def answer_tables(given: Any, argument: str, form: Form) -> list[AnswerTable]:
    """One for each file, frame or array."""
    sources, names = each_source(given), [each[0] for each in form.headings]
    are_bare = all(is_path(each) and not re.search(r"[./\\]", str(each)) for each in sources)
    if len(sources) == len(names) and are_bare:
        raise InputError(f"{argument} must list answers or files. For one, write [{sources}].")
    tables = [each if is_table(each) else _as_frame(each, argument, names) for each in sources]
    return [in_form(read_table(each, argument, form.fits), form) for each in tables]


def read_table(source: Any, argument: str, known: IsHeader) -> AnswerTable:
    """A file or a frame. A file's first line is its header only if that is `known`."""
    if not is_path(source):
        if not isinstance(source, pd.DataFrame) and (table := as_arrow(source)) is not None:
            source = table.to_pandas(integer_object_nulls=True)
        columns = [Column.of(str(heading), column) for heading, column in source.items()]
        return AnswerTable(argument, indexed(argument, len(source)), columns)
    location, name = Location.of(source), Location.of(source).name
    if location.read(0, 6) == b"\x93NUMPY":
        with location.open() as file:
            found = read_table(pd.DataFrame(np.lib.format.read_array(file)), name, known)
        columns = [Column(each.heading, each.text) for each in found.others]
        return replace(found, others=columns, is_file=True)
    opened, texts, places = file_columns(location, Options(), known)
    header = opened.names if opened.named else [""] * len(texts)
    if places and not opened.named:
        first = [text[0].as_py() for text in texts]
        if known(first):
            header, texts, places = first, [text[1:] for text in texts], places[1:]
    # A guessed encoding needs no note here: a wrong one leaves an id unmatched, which is an error.
    notes = [note for note in opened.notes if "above the table" in note]
    if not places:
        notes.append(f"{name} holds no answers.")
    columns, is_spreadsheet = list(map(Column, header, texts)), opened.separator is not None
    return AnswerTable(
        name, places, columns, is_file=True, is_spreadsheet=is_spreadsheet, notes=notes
    )


def in_form(found: AnswerTable, form: Form) -> AnswerTable:
    """With its required columns, by their headings or else by their order."""
    if found.is_file and not any(column.heading for column in found.others):
        found = _without_known_header(found, form)
    headed = found
    for headings in form.headings:
        if column := headed.find(*headings):
            others = [each for each in headed.others if each is not column]
            headed = replace(headed, required=[*headed.required, column], others=others)
    if len(headed.required) == len(form.headings):
        return headed
    by = found.find("by")
    required = [column for column in found.others if column is not by]
    header = [column.heading for column in required]
    if len(required) != len(form.headings):
        raise _no_header(found.source, header, form)
    if not all(map(str.isdecimal, header)):  # which are mere positions
        meant = ", ".join(each[0] for each in form.headings)
        found.notes.append(f"Read the columns {listed(header)} of {found.source} as {meant}.")
    return replace(found, required=required, others=[by] if by else [])


def _without_known_header(found: AnswerTable, form: Form) -> AnswerTable:
    """Only examples may have headings of their own, since a, b and c could be in any order."""
    width, texts = len(form.headings), [column.text for column in found.others]
    first, last = ([text[i].as_py() for text in texts] for i in (0, -1))
    is_answer = form.is_answer(first, last)
    # With no header, a fourth column could be the odd one out or a weight.
    has_more = any(column.filled.any() for column in found.others[width:])
    if has_more or len(texts) < width or not (is_answer or "segment" in form.headings[-1]):
        raise _no_header(found.places[0], first, form)
    if is_answer:
        return replace(found, others=[Column(str(j), texts[j]) for j in range(width)])
    columns = [Column(first[j], texts[j][1:]) for j in range(width)]
    return replace(found, places=found.places[1:], others=columns)


def indexed(name: str, n_rows: int) -> list[str]:
    return [f"{name}[{i}]" for i in range(n_rows)]


def _as_frame(source: Any, argument: str, names: list[str]) -> pd.DataFrame:
    width, rows = len(names), np.asarray(source) if hasattr(source, "__array__") else source
    if not np.iterable(rows) or isinstance(rows, Mapping):
        raise InputError(f"{argument} must be rows, a data frame or a path, not {quoted(source)}.")
    if isinstance(rows, np.ndarray) and rows.shape[1:] == (width,):
        return pd.DataFrame(rows)
    rows = [list(row) if np.iterable(row) and not isinstance(row, str) else row for row in rows]
    for i, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != width:
            raise InputError(
                f"{argument}[{i}]: expected {width} values ({', '.join(names)}) but found"
                f" {quoted(row)}. {argument} must have the shape (n, {width})."
            )
    return pd.DataFrame(rows, columns=range(width), dtype=object)


def file_columns(
    location: Location, options: Options, known: IsHeader
) -> tuple[Columns, list[pa.Array], list[str]]:
    """A file's source, its columns whole, and each row's place."""
    source = open_columns(location, options, known)
    parts = [arrays(part, source.names) for part in source.parts]  # type: ignore[arg-type]
    with location.explained():
        texts = [[_text(part[j]) for part in parts] for j in range(len(source.names))]
    columns = [pa.chunked_array(each, pa.string()).combine_chunks() for each in texts]
    numbered = (source.numbering(i) for i in range(len(parts)) if source.numbering)
    return source, columns, [f"{words} {line}" for words, lines in numbered for line in lines]


def _no_header(place: str, found: list[str], form: Form) -> InputError:
    wanted = ", ".join(each[0] for each in form.headings)
    return InputError(f"{place}: expected the columns {wanted}, but found {listed(found)}.")
