"""Rules as one SQL CASE, in the part of the language that DuckDB and SQLite read alike."""

import math
import re
from collections.abc import Iterable

from relcon_dask.explain.rules.spellings import PLAIN_NUMBER, Spelling
from relcon_dask.explain.rules.tree import Condition, Rule
from relcon_dask.explain.rules.words import day_after, level_of
from relcon_dask.export.quantities import Quantity
from relcon_dask.tables import Encoding
from relcon_dask.tables.cells import BOOLEANS

_MOST_EXCEPTIONS = 50  # cells of a column that the SQL may have to list
_ORNAMENTS = "$€£¥%'’ \xa0\u202f"
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?")


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class SqlWriter:
    def __init__(self, encoding: Encoding, spellings: dict[str, Spelling], decimal: str) -> None:
        self._encoding, self._spellings, self._decimal = encoding, spellings, decimal

    def can_read(self, name: str) -> bool:
        """Not so of dates such as 31.01.2024, say, which each database reads in its own way."""
        kind, spelling = self._encoding.kind(name), self._spelling(name)
        if kind == "date":
            dates = (cell for cell, day in (spelling.values or {}).items() if not math.isnan(day))
            return not spelling.has_zone and all(map(_ISO_DATE.fullmatch, dates))
        return kind != "number" or len(self._parsed(name)[1]) <= _MOST_EXCEPTIONS

    def case(self, rules: list[Rule], names: dict[int, str]) -> str:
        lines = []
        for rule in rules[:-1]:
            tests = "\n   AND ".join(map(self._condition, rule.conditions))
            lines.append(f"  WHEN {tests}\n    THEN {literal(names[rule.label])}")
        last = literal(names[rules[-1].label])
        return "\n".join(
            ["CASE", *(lines or [f"  WHEN 1 = 1 THEN {last}"]), f"  ELSE {last}", "END"]
        )

    def _spelling(self, name: str) -> Spelling:
        return self._spellings.get(name, Spelling())

    def _name(self, column: int) -> str:
        return self._encoding.columns[self._encoding.origins[column]]

    def _fill(self, column: int) -> float:
        return self._encoding.fills[column] if self._encoding.fills else 0.0

    def _condition(self, condition: Condition) -> str:
        quantity, low, high = condition
        column, name = quantity.columns[0], self._name(quantity.columns[0])
        match self._encoding.kind(name):
            case "category":
                return self._level(column, name, has=low > -math.inf)
            case "boolean":
                return self._flag(name, low < self._fill(column) <= high, low < 1 <= high)
            case "date":
                value, signs = self._date(column, name), (">=", "<")
                ends = [
                    literal(day_after(end)) if math.isfinite(end) else "" for end in (low, high)
                ]
            case _:
                value, signs = self._quantity(quantity), (">", "<=")
                ends = [_number(end) if math.isfinite(end) else "" for end in (low, high)]
        return " AND ".join(f"{value} {s} {end}" for s, end in zip(signs, ends, strict=True) if end)

    def _level(self, column: int, name: str, has: bool) -> str:
        level, values = level_of(self._encoding, column), self._spelling(name).values or {}
        number = self._encoding.levels[name].index(level)
        spelt = {level, *(cell for cell, value in values.items() if value == number)}
        cell = identifier(name)
        if len(self._encoding.levels[name]) == 1 and level.lower() in BOOLEANS:
            # A database may have loaded a column of "yes" and blanks as a boolean one.
            cell = f"CAST({cell} AS TEXT)"
            spelt.add("true" if BOOLEANS[level.lower()] else "false")
        return _among(cell, spelt) if has else f"({cell} IS NULL OR {_among(cell, spelt, 'NOT ')})"

    def _flag(self, name: str, holds_if_missing: bool, holds_if_true: bool) -> str:
        """A yes-or-no column may be loaded as text, as a boolean or as a number."""
        named = int(holds_if_true != holds_if_missing)  # the value whose spellings are listed
        values = self._spelling(name).values or {}
        spelt = {cell.strip(" ").lower() for cell, value in values.items() if value == named}
        spelt |= {"true", "1", "1.0"} if named else {"false", "0", "0.0"}
        cell = f"LOWER(TRIM(CAST({identifier(name)} AS TEXT)))"
        if holds_if_missing:
            return _among(f"COALESCE({cell}, '')", spelt, "NOT ")
        return _among(cell, spelt)

    def _date(self, column: int, name: str) -> str:
        values, cell = self._spelling(name).values or {}, f"CAST({identifier(name)} AS TEXT)"
        for blank in sorted(cell for cell, day in values.items() if math.isnan(day)):
            cell = f"NULLIF({cell}, {literal(blank)})"
        return f"COALESCE(SUBSTR({cell}, 1, 10), {literal(day_after(self._fill(column) - 1))})"

    def _quantity(self, quantity: Quantity) -> str:
        parts = zip(quantity.columns, quantity.signs, strict=True)
        exact = len(quantity.inputs) > 1  # integers would overflow, and divide as integers
        total = " ".join(f"{'+-'[sign < 0]} {self._cell(j, exact)}" for j, sign in parts)
        total = total.removeprefix("+ ")
        if quantity.divisor is None:
            return total
        return f"COALESCE(({total}) / NULLIF({self._cell(quantity.divisor, exact)}, 0), 0)"

    def _cell(self, column: int, as_double: bool) -> str:
        name = self._name(column)
        spelling, (value, exceptions) = self._spelling(name), self._parsed(name)
        if spelling.is_text or spelling.is_single or as_double:
            value = f"CAST({value} AS DOUBLE PRECISION)" + " / 100" * self._is_percent(name)
        if exceptions:
            each = (f"WHEN {literal(text)} THEN {_number(x)}" for text, x in exceptions.items())
            value = f"CASE CAST({identifier(name)} AS TEXT) {' '.join(each)} ELSE {value} END"
        return f"COALESCE({value}, {_number(self._fill(column))})"

    def _is_percent(self, name: str) -> bool:
        cells = self._spelling(name).values or {}
        return 2 * sum("%" in cell for cell in cells) > len(cells)

    def _parsed(self, name: str) -> tuple[str, dict[str, float]]:
        """SQL that strips a number's ornaments, and the cells that it would still get wrong."""
        values, text = self._spelling(name).values or {}, identifier(name)
        seen = set("".join(cell.strip(" ") for cell, x in values.items() if not math.isnan(x)))
        swaps = {mark: "" for mark in _ORNAMENTS + ",.".replace(self._decimal, "") if mark in seen}
        swaps |= {",": "."} if self._decimal == "," and "," in seen else {}
        text = f"CAST({text} AS TEXT)" if swaps else text
        for old, new in swaps.items():
            text = f"REPLACE({text}, {literal(old)}, {literal(new)})"
        scale, table, wrong = 100 if self._is_percent(name) else 1, str.maketrans(swaps), {}
        for cell, value in sorted(values.items()):
            plain = cell.translate(table).strip(" ")
            if not PLAIN_NUMBER.fullmatch(plain) or float(plain) / scale != value:
                wrong[cell] = value
        return text, wrong


def _among(cell: str, texts: Iterable[str], negation: str = "") -> str:
    listed = sorted(map(literal, texts))
    if len(listed) == 1:
        return f"{cell} {'<>' if negation else '='} {listed[0]}"
    return f"{cell} {negation}IN ({', '.join(listed)})"


def _number(value: float) -> str:
    if math.isnan(value):
        return "NULL"
    text = repr(float(value) + 0.0).removesuffix(".0")
    # DuckDB reads a long literal as a decimal, and may round that differently.
    return f"{text}e0" if len(text) > 12 and "e" not in text else text
