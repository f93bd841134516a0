"""A cut on each kind of column, as tests that are true of just the rows that meet it.

A test may be NULL for the other rows, since tests are only ever joined by AND.
"""

import math
from collections.abc import Callable, Collection, Iterable

from sqlglot import exp

from relcon_dask.explain.rules.sql.writers import Node, Writer, call, number
from relcon_dask.tables.kinds import Bounds, Kind
from relcon_dask.tables.kinds.base import between
from relcon_dask.tables.kinds.boolean import WORDS, Boolean
from relcon_dask.tables.kinds.category import Category
from relcon_dask.tables.kinds.date import Date
from relcon_dask.tables.kinds.number import PLAIN, Cleaning
from relcon_dask.tables.kinds.spelling import Spelling

_LONGEST_LIST = 1000  # Oracle's limit


def cut_tests(writer: Writer, kind: Kind, column: Spelling, cut: Bounds) -> list[Node]:
    if isinstance(kind, Date):
        return _date_tests(writer, column, cut)
    if isinstance(kind, Boolean):
        return [_boolean_test(writer, column, cut)]
    if column.holds == "decimals":  # a database needs no room for rounding them
        cut = cut._replace(low=float(f"{cut.low:.15g}"), high=float(f"{cut.high:.15g}"))
    if not cut.values:
        return range_tests(filled_amount(writer, column), cut)
    if isinstance(kind, Category) and not column.is_numeric:
        return [_category_test(writer, kind, column, cut)]
    value, codes = _amount(writer, column), [number(float(each)) for each in cut.values]
    if _may_be_nan(writer, column):
        value = exp.case().when(writer.is_finite(value), value)
    return [_among(value, codes) if cut.low > -math.inf else _none_of(value, value, codes)]


def blank_test(writer: Writer, kind: Kind, column: Spelling) -> Node:
    """It is never NULL, so it may be negated."""
    if kind.is_amount or column.is_numeric:
        value = _amount(writer, column)
        if not _may_be_nan(writer, column):
            return _is_null(value)
        return _any_of([_is_null(value), negated(writer.is_finite(value))])
    cell = writer.cell(column)
    if isinstance(kind, Boolean):
        return _none_of(cell, _flag(writer, column), _flags(writer, column, [0, 1]))
    tests = [_is_null(cell)]
    marks = [text for text, value in column.values.items() if math.isnan(value)]
    if isinstance(kind, Date) and _may_be_text(writer, column):
        tests.append(negated(writer.has_digit(cell)))
    if listed := _strings(writer, marks):
        tests.append(_among(writer.exact(writer.text(cell)), listed))
    return _any_of(tests)


def _may_be_text(writer: Writer, column: Spelling) -> bool:
    """If so, later rows may have marks for a blank that the table had not."""
    return column.holds in ("text", "unknown") or not writer.has_typed_columns


def negated(test: Node) -> Node:
    return exp.Not(this=exp.paren(test.unnest()))


def range_tests(value: Node, cut: Bounds) -> list[Node]:
    return [sign(this=value, expression=number(x)) for sign, x in between(cut, (exp.GT, exp.LTE))]


def filled_amount(writer: Writer, column: Spelling, as_double: bool = False) -> Node:
    """With the column's median for a blank, a NaN or an infinity."""
    value, fill = _amount(writer, column, as_double), number(column.fill, as_double)
    if _may_be_nan(writer, column):
        return exp.case().when(writer.is_finite(value), value).else_(fill)
    return exp.Coalesce(this=value, expressions=[fill])


def _may_be_nan(writer: Writer, column: Spelling) -> bool:
    """Amounts with ornaments stay text in a database, and their blanks are listed one by one."""
    return writer.has_nan and column.holds != "integers" and not Cleaning.of(column).swaps


def _amount(writer: Writer, column: Spelling, as_double: bool = False) -> Node:
    """What was text in the table may be text or a number in the database."""
    cell = writer.cell(column)
    is_ready = column.holds in ("integers", "doubles") and not column.keys
    if is_ready and writer.has_typed_columns and writer.mixes_numbers and not as_double:
        return cell
    cleaning = Cleaning.of(column)
    value = writer.text(cell) if cleaning.swaps or cleaning.is_padded else cell
    for old, new in cleaning.swaps.items():
        value = call("REPLACE", value, writer.string(old), writer.string(new))
    value = writer.double(exp.Trim(this=value) if cleaning.is_padded else value)
    if cleaning.scale != 1:
        value = exp.Div(this=value, expression=number(cleaning.scale), typed=True)
    if writer.casts_any_text:
        value = exp.case().when(writer.has_digit(cell), value)
    if not cleaning.exceptions:
        return value
    listed = exp.case(writer.exact(writer.text(cell)))
    for text, x in cleaning.exceptions.items():
        listed = listed.when(writer.string(text), exp.null() if math.isnan(x) else number(x, True))
    return listed.else_(value)


def _boolean_test(writer: Writer, column: Spelling, cut: Bounds) -> Node:
    """A database may have it as text, as a boolean or as a number."""
    if column.is_numeric:
        return exp.and_(*range_tests(filled_amount(writer, column), cut))
    cell, met = writer.cell(column), [x for x in (0, 1) if cut.low < x <= cut.high]
    if cut.low < column.fill <= cut.high:
        return _none_of(cell, _flag(writer, column), _flags(writer, column, {0, 1}.difference(met)))
    return _among(_flag(writer, column), _flags(writer, column, met))


def _flag(writer: Writer, column: Spelling) -> Node:
    """A boolean, a number or a word for yes or no, as trimmed text in lower case."""
    cell = writer.cell(column)
    if column.holds == "booleans" and not column.keys and not writer.writes_booleans:
        cell = exp.cast(cell, "int")
    return _trimmed_lower(writer, cell)


def _trimmed_lower(writer: Writer, cell: Node) -> Node:
    return exp.Lower(this=exp.Trim(this=writer.text(cell)))


def _flags(writer: Writer, column: Spelling, wanted: Collection[int]) -> list[Node]:
    """The ways of writing 0 or 1, as `_flag` gives them."""
    known: dict[str, float] = {"true": 1, "1": 1, "1.0": 1, "false": 0, "0": 0, "0.0": 0}
    if column.holds == "unknown":
        known |= WORDS
    known |= {text.strip(" ").lower(): value for text, value in column.values.items()}
    return _strings(writer, [text for text, value in known.items() if value in wanted])


def _category_test(writer: Writer, kind: Category, column: Spelling, cut: Bounds) -> Node:
    cell, texts = writer.cell(column), kind.spellings(cut.values, column)
    flags = [WORDS[value.lower()] for value in cut.values if value.lower() in WORDS]
    is_tick = len(kind.levels) == 1 and not kind.coded
    if flags and (is_tick or column.holds == "booleans"):
        # A database may have loaded a column of "yes" and blanks as a boolean one.
        value = _flag(writer, column)
        lowered = {text.strip(" ").lower() for text in texts}
        usual = {"true", "1"} if flags[0] else {"false", "0"}
        listed = _strings(writer, lowered | usual)
    elif _has_words(kind):
        # Databases differ in the letters that they lower, and in the spaces that they trim.
        value = writer.exact(_trimmed_lower(writer, cell))
        trimmed = {text.strip(" ") for text in texts} | {text.strip() for text in texts}
        listed = [exp.Lower(this=each) for each in _strings(writer, trimmed)]
    elif column.keys:
        value, listed = writer.exact(writer.text(cell)), _strings(writer, texts)
    elif all(map(PLAIN.fullmatch, texts)):
        # A database that has loaded '007' as 7 reads the literal in the same way.
        value, listed = cell, _strings(writer, texts)
    else:
        value, listed = writer.exact(cell), _strings(writer, texts)
    return _among(value, listed) if cut.low > -math.inf else _none_of(cell, value, listed)


def _has_words(kind: Category) -> bool:
    """Then a database holds it as text. It may load others as numbers, times or booleans."""
    values = *kind.levels, *kind.others
    return any(value[:1].isalpha() and value.lower() not in WORDS for value in values)


def _date_tests(writer: Writer, column: Spelling, cut: Bounds) -> list[Node]:
    compare: Callable[..., Node] = writer.compare_moment if column.has_zone else writer.compare_day
    ends = between(cut, (exp.GTE, exp.LT))
    tests = [compare(writer.cell(column), sign, Date.day_after(x)) for sign, x in ends]
    is_blank = blank_test(writer, Date(), column)
    if cut.low < column.fill <= cut.high:
        return [_any_of([is_blank, exp.and_(*tests)])]
    return [negated(is_blank), *tests] if _may_be_text(writer, column) else tests


def _strings(writer: Writer, texts: Iterable[str]) -> list[Node]:
    return [writer.string(text) for text in sorted(texts) if text or writer.has_empty_text]


def _is_null(value: Node) -> Node:
    return exp.Is(this=value, expression=exp.null())


def _any_of(tests: list[Node]) -> Node:
    return exp.paren(exp.or_(*tests)) if len(tests) > 1 else tests[0]


def _among(value: Node, listed: list[Node]) -> Node:
    if len(listed) == 1:
        return exp.EQ(this=value, expression=listed[0])
    lists = (listed[i : i + _LONGEST_LIST] for i in range(0, len(listed), _LONGEST_LIST))
    return _any_of([exp.In(this=value, expressions=each) for each in lists])


def _none_of(cell: Node, value: Node, listed: list[Node]) -> Node:
    """True of a NULL too."""
    if len(listed) == 1:
        return _any_of([_is_null(cell), exp.NEQ(this=value, expression=listed[0])])
    return _any_of([_is_null(cell), negated(_among(value, listed))])
