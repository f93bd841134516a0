"""The table in a text file or a sheet: the one rectangle under its header.

Titles above it, and whatever lies beside or below it, are named in notes.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import groupby
from statistics import median
from typing import Any, NamedTuple

from relcon_dask.errors import InputError
from relcon_dask.tables.cells import MISSING, tidy
from relcon_dask.tables.kinds.date import is_date
from relcon_dask.tables.kinds.number import is_number
from relcon_dask.tables.options import Options, distinct_names, made_up_names
from relcon_dask.tables.parts import Headings
from relcon_dask.wording import count, quoted

HEAD_ROWS = 100
MAX_COLUMNS = 100_000
_TOTALS = r"(grand |sub-?)?totals?|sum"
_STATISTICS = r"all|mean|average|median|(min|max)(imum)?|count|rows|n|st.{0,7}dev\w*|std|sd"
_TOTAL = re.compile(rf"(?i)({_TOTALS}):?")
_SUMMARY = re.compile(rf"(?i)({_TOTALS}|{_STATISTICS}):?")

# For a file of answers: whether a row has the headings that it should. That row stays as the first.
IsHeader = Callable[[list[str]], bool]


class Record(NamedTuple):
    """One row that holds anything, and the lines (from 1) on which it starts and ends."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class Header(NamedTuple):
    names: list[str]
    named: bool
    skipped_lines: int
    notes: list[str]
    left: int = 0  # the cells of a row that come before the table's
    is_padded: bool = False  # whether its line has further cells, which are empty or beside it

    @property
    def right(self) -> int:
        return self.left + len(self.names)


class _Block(NamedTuple):
    """Columns between two empty ones, and the rows in which they hold anything."""

    columns: list[int]
    rows: set[int]


def usual_width(rows: list[Record]) -> int:
    """The commonest number of cells in a row; of equals, the largest."""
    times = Counter(len(row.cells) for row in rows)
    return max(times, key=lambda width: (times[width], width))


def check_width(n_columns: int, name: str) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has over {MAX_COLUMNS:,} columns, which is the limit. Save so wide a table as"
            " an array: npy, Zarr or a sparse npz."
        )


def find_header(rows: list[Record], name: str, options: Options, known: IsHeader | None) -> Header:
    """From a table's first rows."""
    check_width(max(len(row.cells) for row in rows), name)
    width, start, notes = usual_width(rows), 0, []
    across = range(width) if known else _across(rows, width)
    if len(across) < width:
        inside = (row._replace(cells=row.cells[across.start : across.stop]) for row in rows)
        rows, width = [row for row in inside if row.filled], len(across)
    if known:
        start = next((i for i, row in enumerate(rows) if known(row.cells)), 0)
    while not known and start + 1 < len(rows) and _is_title(rows[start:], width):
        start += 1
    if start:
        title = quoted(rows[0].filled[0])
        notes.append(f"Skipped {count(start, 'line')} above the table in {name}, from {title}.")
    rows, named = rows[start:], options.header
    if known:
        names = made_up_names(len(rows[0].cells))
        return Header(names, named=False, skipped_lines=rows[0].line - 1, notes=notes)
    if named is None:
        expected = {options.id_column, *(options.encoding.columns if options.encoding else ())}
        named = not expected.isdisjoint(rows[0].cells) or _has_header(rows, name)
        if not named:
            notes.append(
                f"Read {name} as having no header. Set header if line 1 names the columns."
            )
    if not named:
        names = made_up_names(usual_width(rows))
        return Header(
            names, named=False, skipped_lines=rows[0].line - 1, notes=notes, left=across.start
        )
    top, last = rows[0].cells, 0
    if _is_second_header(rows):
        last, second = 1, rows[1].cells
        is_spanned = any(b and not a for a, b in zip(top, second, strict=False))
        if is_spanned or (len(set(top)) < len(top) and len(rows[1].filled) >= len(rows[0].filled)):
            own = len(set(second)) == len(second) == len(top) and all(second[1:])
            top = second if own else [f"{a} {b}".strip() for a, b in zip(top, second, strict=False)]
        notes.append(f"Read line {rows[1].line} of {name} as a second row of headings or units.")
    # pandas puts the name of its index on a line of its own.
    index, *others = rows[last + 1].cells if rows[last + 2 :] else [""]
    if not top[0] and others and not any(others) and not re.search(r"\d", index):
        top, last = [index, *top[1:]], last + 1
    if options.header is None:
        _refuse_headings(rows[last + 1 :], name)
    names = distinct_names(_names(top, [row.cells for row in rows[last + 1 :]]), name)
    return Header(
        names,
        named=True,
        skipped_lines=rows[last].last_line,
        notes=notes,
        left=across.start,
        is_padded=len(names) < len(top),
    )


def _across(rows: list[Record], width: int) -> range:
    """The table's columns. Past an empty column, it goes on only if the cells have its shape."""
    filled = [{i for i, row in enumerate(rows) if any(row.cells[j : j + 1])} for j in range(width)]
    runs = (list(run) for used, run in groupby(range(width), lambda j: bool(filled[j])) if used)
    blocks = [_Block(run, set().union(*(filled[j] for j in run))) for run in runs]
    if len(blocks) < 2:
        return range(width)
    main = max(blocks, key=lambda block: sum(len(filled[j]) for j in block.columns))
    top = min(main.rows, key=lambda i: (-sum(i in filled[j] for j in main.columns), i))
    if any(is_number(rows[top].cells[j]) for j in main.columns if top in filled[j]):
        return range(width)  # there may be no header to go by

    def belongs(run: list[int], own: set[int]) -> bool:
        """Not without headings, nor as a table of its own: of another length, and with names."""
        keys = [rows[i].cells[run[0]] for i in filled[run[0]]]
        has_names = len(set(keys)) == len(keys) > 2 and not any(map(_is_value, keys))
        is_own_table = has_names and len(run) > 1 and max(own) != max(main.rows)
        return any(top in filled[j] for j in run) and not is_own_table

    inside = [j for block in blocks if block is main or belongs(*block) for j in block.columns]
    return range(inside[0], inside[-1] + 1)


def _is_title(rows: list[Record], width: int) -> bool:
    row, filled = rows[0].cells, rows[0].filled
    if all(map(is_number, filled)):
        return False
    if len(filled) == 1 and (len(row) < width or (width > 1 and row[0])):
        return True
    if len(filled) >= width and not row[0].startswith("#"):
        return False
    # A short row of words is a title only if a fuller one follows to serve as the header.
    fuller = len(filled) if row[0].startswith("#") else len(filled) + 1
    for at, later in enumerate(rows[1:11], 1):
        words = later.filled
        if len(words) >= max(fuller, width - 1):
            repeats = any(cell in column for cell, column in _columns(rows[at:]))
            is_header = not any(map(is_number, words)) and not repeats
            return is_header and (len(row) != width or len(filled) <= 2)
    return False


def _columns(rows: list[Record]) -> list[tuple[str, list[str]]]:
    """Each cell of the first row, with the filled cells below it."""
    below = [row.cells for row in rows[1:]]
    return [
        (cell, [row[i] for row in below if i < len(row) and row[i].lower() not in MISSING])
        for i, cell in enumerate(rows[0].cells)
    ]


def _mostly(test: Callable[[str], bool], column: list[str]) -> bool:
    return 2 * sum(map(test, column[:20])) > len(column[:20])


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _has_header(rows: list[Record], name: str) -> bool:
    columns = _columns(rows)
    numbers = [(cell, column[:20]) for cell, column in columns if is_number(cell)]
    words = [(c, below) for c, below in columns if c.lower() not in MISSING and not is_number(c)]
    over_numbers = sum(_mostly(is_number, column) for _, column in words)
    # One word among numbers is likelier a bad cell, which must be refused, than a heading.
    if over_numbers > 1 or (over_numbers and not numbers):
        return True
    if not numbers:
        _refuse_like_data(words, f"{name}, line {rows[0].line}")
        return True
    # pandas heads unnamed columns 0, 1, 2, and people head them with years.
    if len(numbers) > 1 and all(cell.isdecimal() and len(cell) < 9 for cell, _ in numbers):
        heads = [int(cell) for cell, _ in numbers]
        if heads == list(range(heads[0], heads[0] + len(heads))):
            whole = all(cell.lstrip("-").isdecimal() for _, column in numbers for cell in column)
            positions = heads[0] <= 1 and (len(heads) > 4 or not (whole or heads[0]))
            return positions or 1900 < heads[0] < 2100
    return False


def _refuse_like_data(columns: list[tuple[str, list[str]]], place: str) -> None:
    for cell, below in columns:
        recurs = cell in below and len(set(below)) > 1
        if recurs or (is_date(cell) and _mostly(is_date, below)):
            raise InputError(
                f"{place}: {quoted(cell)} is like the cells below it, so this line could be a"
                " header or a row of data. Set header to say whether it is one."
            )


def _is_second_header(rows: list[Record]) -> bool:
    """Whether the second row has no value over any column of numbers or dates, but words."""
    if len(rows) < 3 or len(rows[1].cells) < 2:
        return False
    over_values, over_text = [], []
    for cell, column in _columns(rows[1:]):
        if not _mostly(_is_value, column):
            over_text.append((cell, column))
        elif _is_value(cell):
            return False
        else:
            over_values.append(cell)
    words = {cell for cell in over_values if cell.lower() not in MISSING}
    for cell, column in over_text:
        if cell[:1] in ("(", "[") and not any(other[0] == cell[0] for other in column):
            words.add(cell)
    bare = all(cell.lower() in MISSING or cell[0] in "([" for cell, _ in over_text)
    recur = any(cell in column for cell, column in over_text)
    return bool(words) and (bare or (len(words) > 1 and not recur))


def _refuse_headings(rows: list[Record], name: str) -> None:
    """A first row with no cell like those below it may be units, types or more headings."""
    if len(rows) < 2 or len(rows[0].cells) < 2:
        return
    cells = [(cell, below) for cell, below in _columns(rows) if cell.lower() not in MISSING]
    dashes = {cell for cell in rows[0].cells if re.fullmatch(":?[-–—]+:?", cell)}
    cells = [(cell, below) for cell, below in cells if cell not in dashes]
    is_dashes = not cells and dashes and not any(dashes & set(row.cells) for row in rows[1:])
    is_unlike = cells and all(
        not _is_value(cell) and cell not in below and 5 * len(set(below)) <= len(below) > 0
        for cell, below in cells
    )
    if is_dashes or is_unlike:
        raise InputError(
            f"{name}, line {rows[0].line}: this line is unlike those below it, and looks like a row"
            " of units or of further headings. Remove it, or set header to true to keep it."
        )


def _names(cells: list[str], below: list[list[str]]) -> list[str]:
    names = [tidy(cell) for cell in cells]
    names[0] = names[0].removeprefix("# ")  # as numpy.savetxt writes it
    if names[0] == "#" and below and len(below[0]) == len(names) - 1:
        del names[0]
    # R writes no heading over its row names.
    one_short = below and all(len(row) == len(names) + 1 for row in below)
    if one_short and len({row[0] for row in below}) == len(below) and any(row[-1] for row in below):
        counted = all(re.fullmatch(r"\d+", row[0]) for row in below)
        if counted or not any(is_number(row[0]) for row in below):
            names.insert(0, "")
    # Last columns with no heading and few cells lie beside the table.
    while (
        len(names) > 1
        and not names[-1]
        and 2 * sum(any(row[len(names) - 1 :]) for row in below) <= len(below)
    ):
        names.pop()
    return [cell or f"Unnamed: {i}" for i, cell in enumerate(names)]


def untrimmed(rows: Iterable[list[Any]], names: list[str]) -> Headings:
    """The headings that have spaces around them, from the rows down to the header's last."""
    written = {tidy(cell): cell for row in rows for cell in row if isinstance(cell, str)}
    return {name: [written[name]] for name in names if written.get(name, name) != name}


def beside(name: str, line: int, cell: str) -> str:
    return f"Left out what lies beside the table in {name}, such as {quoted(cell)} on line {line}."


def _is_remark(row: Record, above: list[Record], usual: float) -> bool:
    """A summary such as "Mean", or a few words that are not shaped like the ids above them."""
    first = row.filled[0]
    column = [each.cells[row.cells.index(first)] for each in above[-HEAD_ROWS:]]
    is_one_word = not any(" " in cell for cell in column)
    words = first.split() if is_one_word else [first]  # "North total", but not "Total Energies Ltd"
    if any(map(_SUMMARY.fullmatch, [first, *words])) and first not in column:
        return True
    shape = re.sub(r"\d+", r"\\d+", re.escape(first))
    is_like_others = any(re.fullmatch(shape, cell) for cell in column)
    return 2 * len(row.filled) <= usual and not (is_like_others or any(map(is_number, row.filled)))


def find_end(rows: list[Record], name: str) -> tuple[int, list[str]]:
    """How many of a table's last rows are part of it, and a note on the others.

    It ends at an empty row that only remarks and totals follow. Without one, they are refused.
    """
    end, usual = len(rows), median(len(row.filled) for row in rows)
    for at in range(len(rows) - 1, 0, -1):
        if not _is_remark(rows[at], rows[:at], usual):
            break
        if rows[at].line > rows[at - 1].last_line + 1:
            end = at
    *above, last = rows[:end]
    first = last.filled[0]
    column = [row.cells[last.cells.index(first)] for row in above]
    is_total = last.cells[0] and _TOTAL.fullmatch(first) and 5 * column.count(first) < len(column)
    is_prose = ": " in first or len(first.split()) > max(len(c.split()) for c in ["", *column]) + 2
    is_remark = len(last.filled) == 1 < usual and is_prose and not any(": " in c for c in column)
    if above and (is_total or is_remark):
        raise InputError(
            f"{name}, line {last.line}: {quoted(first)} looks like"
            f" {'a row of totals' if is_total else 'a remark below the table'}. If it is, remove"
            " it, or put an empty row above it. If it is a row, move it up."
        )
    if end == len(rows):
        return end, []
    below = count(len(rows) - end, "line")
    return end, [f"Skipped {below} below the table in {name}, from {quoted(rows[end].filled[0])}."]


def empty_rows(n_rows: int) -> list[str]:
    note = f"Skipped {count(n_rows, 'empty row')}; row numbers don't count them."
    return [note] if n_rows else []
