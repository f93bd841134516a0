"""All the rules as one CASE, and as a view."""

import math
import re

from sqlglot import exp

from relcon_dask.errors import InputError
from relcon_dask.explain.rules.dialects import checked_table, unquoted
from relcon_dask.explain.rules.sql import conditions
from relcon_dask.explain.rules.sql.writers import WRITERS, Node, Writer, number
from relcon_dask.explain.rules.statements import Clause, RuleSet, clauses
from relcon_dask.export.quantities import Quantity
from relcon_dask.tables.cells import level_key
from relcon_dask.tables.kinds import Kind
from relcon_dask.tables.kinds.category import Category
from relcon_dask.wording import quoted

_ALIAS = "t"


def case_sql(rules: RuleSet, dialect: str | None) -> str:
    return _case(WRITERS[dialect](), rules)


def view_sql(rules: RuleSet, dialect: str | None, table: str, name: str, column: str) -> str:
    """A name with no schema puts the view beside the table."""
    writer = WRITERS[dialect](_ALIAS)
    source, view = writer.parts(checked_table(table)), writer.parts(checked_table(name, "name"))
    if len(view) == 1:
        view = source[:-1] + view
    if [unquoted(part).lower() for part in view] == [unquoted(part).lower() for part in source]:
        raise InputError(f"The view and its table are both {quoted(table)}. Give another name.")
    case = exp.var(_case(writer, rules))
    every = exp.Column(this=exp.Star(), table=exp.to_identifier(_ALIAS))
    segment = exp.Alias(this=case, alias=_identifier(writer, column))
    query = exp.select(every, segment).from_(exp.alias_(_table(writer, source), _ALIAS, table=True))
    return writer.sql(exp.Create(this=_table(writer, view), kind="VIEW", expression=query))


def _table(writer: Writer, parts: list[str]) -> Node:
    names = [_identifier(writer, part) for part in reversed(parts)]
    return exp.Table(**dict(zip(("this", "db", "catalog"), names, strict=False)))


def _identifier(writer: Writer, part: str) -> Node:
    if writer.folds_to_upper and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", part):
        return writer.name(part.upper())
    return writer.name(unquoted(part))


def _case(writer: Writer, rules: RuleSet) -> str:
    """With a line for each test. sqlglot's own layout would spread one over a dozen."""
    *first, last = rules.rules
    names = {label: writer.sql(writer.string(name)) for label, name in rules.names.items()}
    if not first:
        return names[last.label]
    lines = ["CASE"]
    if missing := _missing_column_tests(writer, rules):
        lines += ["  WHEN " + "\n    OR ".join(map(writer.sql, missing)), "    THEN NULL"]
    for rule in first:
        tests = [t for each in clauses(rules.encoding, rule) for t in _tests(writer, rules, each)]
        lines.append("  WHEN " + "\n   AND ".join(map(writer.sql, tests)))
        lines.append(f"    THEN {names[rule.label]}")
    return "\n".join([*lines, f"  ELSE {names[last.label]}", "END"])


def _missing_column_tests(writer: Writer, rules: RuleSet) -> list[Node]:
    """Each is true if a column's name has been taken for text, which a qualified name never is.

    MySQL and Spark take every name in double quotes for text, and refuse these casts.
    """
    if writer.alias or not writer.quotes_may_be_text:
        return []
    headings = {
        column.heading
        for name, column in rules.spellings.items()
        if not _is_a_value(column.heading, rules.encoding.kind(name))
    }
    return [writer.text(writer.name(each)).eq(writer.string(each)) for each in sorted(headings)]


def _is_a_value(heading: str, kind: Kind) -> bool:
    """As in a column "vip" whose cells are "vip" or blank."""
    return isinstance(kind, Category) and level_key(heading) in map(level_key, kind.codes.values())


def _tests(writer: Writer, rules: RuleSet, clause: Clause) -> list[Node]:
    quantity, name, kind, cut = clause
    if quantity.blank:
        is_blank = conditions.blank_test(writer, kind, rules.spellings[name])
        return [is_blank if cut.low > -math.inf else conditions.negated(is_blank)]
    if len(quantity.inputs) == 1:
        return conditions.cut_tests(writer, kind, rules.spellings[name], cut)
    return conditions.range_tests(_formula(writer, rules, quantity), cut)


def _formula(writer: Writer, rules: RuleSet, quantity: Quantity) -> Node:
    """In doubles, since integers would overflow, and divide as integers."""

    def value(column: int) -> Node:
        spelling = rules.spellings[rules.encoding.source(column)[0]]
        return conditions.filled_amount(writer, spelling, as_double=True)

    first, *others = map(value, quantity.columns)
    total = first if quantity.signs[0] > 0 else exp.Neg(this=first)
    for term, sign in zip(others, quantity.signs[1:], strict=True):
        total = (exp.Add if sign > 0 else exp.Sub)(this=total, expression=term)
    if quantity.divisor is None:
        return total
    divisor = exp.Nullif(this=value(quantity.divisor), expression=number(0))
    ratio = exp.Div(this=exp.paren(total) if others else total, expression=divisor, typed=True)
    return exp.Coalesce(this=ratio, expressions=[number(0)])
