"""Rules in words, in the table's own units, and as one SQL CASE. Each kind states its own part."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from relcon_dask.explain.rules.tree import Rule
from relcon_dask.export.quantities import Quantity
from relcon_dask.tables import Encoding
from relcon_dask.tables.kinds import Cut, Kind
from relcon_dask.tables.kinds.number import sql_between, sql_value
from relcon_dask.tables.kinds.spelling import Spelling, literal


class _Clause(NamedTuple):
    quantity: Quantity
    name: str  # of its first column
    kind: Kind
    cut: Cut


def _clauses(encoding: Encoding, rule: Rule) -> Iterator[_Clause]:
    """With those on one column joined. Of a blank, there is no more to say."""
    groups: dict[Quantity, list[Cut]] = {}
    for quantity, low, high in rule.conditions:
        name, kind = encoding.source(quantity.columns[0])
        start = encoding.spans[name].start
        values = (
            () if quantity.blank else kind.values_of(quantity.columns[0] - start, quantity.among)
        )
        subject = quantity if len(quantity.inputs) > 1 else Quantity((start,), blank=quantity.blank)
        groups.setdefault(subject, []).append(Cut(low, high, values))
    for subject, cuts in groups.items():
        name, kind = encoding.source(subject.columns[0])
        blank = groups.get(subject._replace(blank=True), [])
        if subject.blank or not any(cut.low > -math.inf for cut in blank):
            yield from (
                _Clause(subject, name, kind, cut)
                for cut in (cuts if subject.blank else kind.joined(cuts))
            )


def in_words(encoding: Encoding, rule: Rule) -> str:
    def stated(quantity: Quantity, name: str, kind: Kind, cut: Cut) -> str:
        if quantity.blank:
            return f"{name} is {'blank' if cut.low > -math.inf else 'not blank'}"
        return kind.words(_formula(encoding, quantity) if quantity.inputs[1:] else name, cut)

    return " and ".join(stated(*each) for each in _clauses(encoding, rule)) or "every row"


def _formula(encoding: Encoding, quantity: Quantity) -> str:
    total = _sum([encoding.display_names[j] for j in quantity.columns], quantity.signs, "−")
    if quantity.divisor is None:
        return total
    total = f"({total})" if quantity.columns[1:] else total
    return f"{total} / {encoding.display_names[quantity.divisor]}"


def _sum(terms: list[str], signs: tuple[int, ...], minus: str) -> str:
    each = zip(terms, signs, strict=True)
    return " ".join(f"{minus if sign < 0 else '+'} {term}" for term, sign in each).removeprefix(
        "+ "
    )


def in_sql(
    encoding: Encoding, rules: list[Rule], names: dict[int, str], spellings: dict[str, Spelling]
) -> str:
    def value(column: int) -> str:
        # As a double, since integers would overflow, and divide as integers.
        return sql_value(spellings[encoding.source(column)[0]], as_double=True)

    def stated(quantity: Quantity, name: str, kind: Kind, cut: Cut) -> str:
        if quantity.blank:
            test = kind.sql_blank(spellings[name])
            return test if cut.low > -math.inf else f"NOT ({test})"
        if len(quantity.inputs) == 1:
            return kind.sql(spellings[name], cut)
        total = _sum([*map(value, quantity.columns)], quantity.signs, "-")
        if quantity.divisor is not None:
            total = f"COALESCE(({total}) / NULLIF({value(quantity.divisor)}, 0), 0)"
        return sql_between(total, cut)

    lines, last = [], literal(names[rules[-1].label])
    for rule in rules[:-1]:
        tests = "\n   AND ".join(stated(*each) for each in _clauses(encoding, rule))
        lines.append(f"  WHEN {tests}\n    THEN {literal(names[rule.label])}")
    return "\n".join(["CASE", *(lines or [f"  WHEN 1 = 1 THEN {last}"]), f"  ELSE {last}", "END"])
