"""Where a table starts in a text file or a sheet: below its titles, header and row of units."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from relcon_dask.errors import InputError
from relcon_dask.tables.cells import MISSING, id_text, is_date, is_number, tidy
from relcon_dask.tables.options import Options, distinct_names, made_up_names
from relcon_dask.tables.parts import Columns, arrays
from relcon_dask.wording import count, quoted

HEAD_ROWS = 100
MAX_COLUMNS = 100_000

# For a file of answers: whether a row has the headings that it should. That row stays as the first.
IsHeader = Callable[[list[str]], bool]


class Record(NamedTuple):
    """One row that holds anything, and the lines (from 1) on which it starts and ends."""

    line: int
    last_line: int
    cells: list[str]


class Header(NamedTuple):
    names: list[str]
    named: bool
    skipped_lines: int
    notes: list[str]


def usual_width(rows: list[Record]) -> int:
    """The commonest number of cells in a row; of equals, the largest."""
    return max((n, width) for width, n in Counter(len(row.cells) for row in rows).items())[1]


def check_width(n_columns: int, name: str) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"{name} has over {MAX_COLUMNS:,} columns, which is the limit. Save so wide a table as"
            " an array: npy, Zarr or a sparse npz."
        )


def find_header(rows: list[Record], name: str, options: Options, known: IsHeader | None) -> Header:
    """From a table's first rows."""
    check_width(max(len(row.cells) for row in rows), name)
    width, start = usual_width(rows), 0
    if known:
        start = next((i for i, row in enumerate(rows) if known(row.cells)), 0)
    while not known and start + 1 < len(rows) and _is_title(rows[start:], width):
        start += 1
    title, rows = quoted(next(filter(None, rows[0].cells))), rows[start:]
    skipped = f"Skipped {count(start, 'line')} above the table in {name}, from {title}."
    notes = [skipped] if start else []
    if known:
        return Header(made_up_names(len(rows[0].cells)), False, rows[0].line - 1, notes)
    named = options.header
    if named is None:
        expected = {options.id_column, *(options.encoding.columns if options.encoding else ())}
        named = not expected.isdisjoint(rows[0].cells) or _has_header(rows, name)
        if not named:
            notes.append(
                f"Read {name} as having no header. Set header if line 1 names the columns."
            )
    if not named:
        return Header(made_up_names(usual_width(rows)), False, rows[0].line - 1, notes)
    top, last = rows[0].cells, 0
    if _is_second_header(rows, name, options.header is None):
        last, second = 1, rows[1].cells
        if len(set(top)) < len(top) and sum(map(bool, second)) >= sum(map(bool, top)):
            own = len(set(second)) == len(second) and len(rows[0].cells) == len(second)
            top = second if own else [f"{a} {b}".strip() for a, b in zip(top, second, strict=False)]
        # pandas puts the name of its index on a line of its own.
        if not (rows[0].cells[0] or second[0] or any(rows[2].cells[1:])):
            top, last = [rows[2].cells[0], *top[1:]], 2
        notes.append(f"Read line {rows[1].line} of {name} as a second row of headings or units.")
    names = _names(top, [row.cells for row in rows[last + 1 :]])
    return Header(distinct_names(names, name), True, rows[last].last_line, notes)


def _is_title(rows: list[Record], width: int) -> bool:
    row = rows[0].cells
    filled = [cell for cell in row if cell]
    if all(map(is_number, filled)):
        return False
    if len(filled) == 1 and (len(row) < width or (width > 1 and row[0])):
        return True
    if len(filled) >= width and not row[0].startswith("#"):
        return False
    # A short row of words is a title only if a fuller one follows to serve as the header.
    for later in rows[1:11]:
        words = [cell for cell in later.cells if cell]
        if len(words) >= len(filled) + (not row[0].startswith("#")) and len(words) >= width - 1:
            is_header = not any(map(is_number, words)) and not _repeats(later, rows)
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


def _repeats(row: Record, rows: list[Record]) -> bool:
    """Whether a cell of this row comes again below it, as a heading would not."""
    return any(cell in column for cell, column in _columns(rows[rows.index(row) :]))


def _has_header(rows: list[Record], name: str) -> bool:
    columns = _columns(rows)
    numbers = [(cell, column[:20]) for cell, column in columns if is_number(cell)]
    words = [(c, below) for c, below in columns if c.lower() not in MISSING and not is_number(c)]
    over_numbers = sum(_mostly(is_number, column) for _, column in words)
    # One word among numbers is likelier a bad cell, which must be refused, than a heading.
    if over_numbers > 1 or (over_numbers and not numbers):
        return True
    for cell, column in [] if numbers else words:
        if (cell in column and len(set(column)) > 1) or (
            is_date(cell) and _mostly(is_date, column)
        ):
            raise InputError(
                f"{name}, line {rows[0].line}: {quoted(cell)} is like the cells below it, so this"
                " line could be a header or a row of data. Set header to say whether it is one."
            )
    # pandas heads unnamed columns 0, 1, 2, and people head them with years.
    if len(numbers) > 1 and all(cell.isdecimal() and len(cell) < 9 for cell, _ in numbers):
        heads = [int(cell) for cell, _ in numbers]
        if heads == list(range(heads[0], heads[0] + len(heads))):
            whole = all(cell.lstrip("-").isdecimal() for _, column in numbers for cell in column)
            positions = heads[0] <= 1 and (len(heads) > 4 or not (whole or heads[0]))
            return positions or 1900 < heads[0] < 2100
    return not numbers


def _is_second_header(rows: list[Record], name: str, may_refuse: bool) -> bool:
    """Whether the second row has no value over any column of numbers or dates, but words."""
    if len(rows) < 3 or len(rows[1].cells) < 2:
        return False
    over_values, over_text = [], []
    columns = _columns(rows[1:])
    for cell, column in columns:
        if not _mostly(lambda each: is_number(each) or is_date(each), column):
            over_text.append((cell, column))
        elif is_number(cell) or is_date(cell):
            return False
        else:
            over_values.append(cell)
    words = {cell for cell in over_values if cell.lower() not in MISSING}
    words |= {
        cell
        for cell, column in over_text
        if cell[:1] in ("(", "[") and not any(c[0] == cell[0] for c in column)
    }
    bare = all(cell.lower() in MISSING or cell[0] in "([" for cell, _ in over_text)
    if words:
        return bare or (len(words) > 1 and not any(cell in column for cell, column in over_text))
    dashes = set(rows[1].cells) & {"-", "–", "—"}
    if may_refuse and bare and dashes and not any(dashes & set(row.cells) for row in rows[2:]):
        raise InputError(
            f"{name}, line {rows[1].line}: this line holds no value, and looks like a row of units."
            " Remove it, or set header to true to keep it as a row."
        )
    return False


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
    while len(names) > 1 and not names[-1] and not any(any(r[len(names) - 1 :]) for r in below):
        names.pop()
    return [cell or f"Unnamed: {i}" for i, cell in enumerate(names)]


def refuse_totals(source: Columns) -> Columns:
    """A last row of totals would be clustered as one more item."""
    [column] = arrays(source.parts[-1], source.names[:1])  # type: ignore[arg-type]
    above = id_text(column[-HEAD_ROWS:]).to_pylist()
    last = above.pop() if above else ""
    is_total = re.fullmatch(r"(?i)(grand |sub)?totals?:?|sum:?", last) and last not in above
    if is_total and source.numbering:
        words, lines = source.numbering(len(source.parts) - 1)
        raise InputError(
            f"{words} {lines[-1]}: {quoted(last)} looks like a row of totals. Remove it."
        )
    return source
