"""Rules as clauses on the table's own columns, and in words. Each kind words its own part."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from relcon_dask.explain.rules.tree import Rule
from relcon_dask.export.quantities import Quantity
from relcon_dask.numerics.rows import Rows
from relcon_dask.tables import Encoding
from relcon_dask.tables.kinds import Bounds, Kind
from relcon_dask.tables.kinds.category import Category
from relcon_dask.tables.kinds.spelling import Spelling


class RuleSet(NamedTuple):
    """Rules, and all that it takes to state them."""

    rules: list[Rule]
    encoding: Encoding
    names: dict[int, str]  # of the labels
    spellings: dict[str, Spelling]  # of the columns that they ask about


class Clause(NamedTuple):
    quantity: Quantity
    name: str  # of its first column
    kind: Kind
    cut: Bounds


def clauses(encoding: Encoding, rule: Rule) -> Iterator[Clause]:
    """With those on one column joined. Of a blank, there is no more to say."""
    groups: dict[Quantity, list[Bounds]] = {}
    for quantity, low, high in rule.conditions:
        name, kind = encoding.source(quantity.columns[0])
        start = encoding.spans[name].start
        values = (
            () if quantity.blank else kind.values_of(quantity.columns[0] - start, quantity.among)
        )
        subject = quantity if len(quantity.inputs) > 1 else Quantity((start,), blank=quantity.blank)
        groups.setdefault(subject, []).append(Bounds(low, high, values))
    for subject, cuts in groups.items():
        name, kind = encoding.source(subject.columns[0])
        blank = groups.get(subject._replace(blank=True), [])
        if subject.blank:
            yield from (Clause(subject, name, kind, cut) for cut in cuts)
        elif not any(cut.low > -math.inf for cut in blank):
            yield from (Clause(subject, name, kind, cut) for cut in kind.joined(cuts))


def remaining_values(encoding: Encoding, rules: list[Rule], rows: Rows) -> dict[str, str]:
    """For each category of which the rules name all values but one, and that is never blank: that.

    To the rules it is the same as any unknown value, so "neither A nor B" may be read as "C".
    """
    unnamed: dict[str, set[str]] = {}
    for rule in rules:
        for quantity, _, _ in rule.conditions:
            name, kind = encoding.source(quantity.columns[0])
            if isinstance(kind, Category) and not kind.coded:
                place = quantity.columns[0] - encoding.spans[name].start
                asked = kind.levels if quantity.blank else [kind.levels[place]]
                unnamed.setdefault(name, set(kind.levels)).difference_update(asked)
    stated = [each for rule in rules for each in clauses(encoding, rule)]
    found = {}
    for _, name, kind, cut in stated:
        if len(unnamed.get(name, ())) != 1 or not _lacks_all_but_one(kind, cut):
            continue
        if (rows[:, encoding.spans[name]].sum(axis=1) == 1).all():
            found[name] = min(unnamed[name])
    return found


def _lacks_all_but_one(kind: Kind, cut: Bounds) -> bool:
    is_lack = isinstance(kind, Category) and cut.low == -math.inf
    return is_lack and len(cut.values) == len(kind.roles) - 1


def in_words(encoding: Encoding, rule: Rule, remaining: dict[str, str]) -> str:
    def stated(quantity: Quantity, name: str, kind: Kind, cut: Bounds) -> str:
        if quantity.blank:
            return f"{name} is {'blank' if cut.low > -math.inf else 'not blank'}"
        if name in remaining and _lacks_all_but_one(kind, cut):
            return f"{name} is {remaining[name]}"
        return kind.words(_formula(encoding, quantity) if len(quantity.inputs) > 1 else name, cut)

    return " and ".join(stated(*each) for each in clauses(encoding, rule)) or "every row"


def _formula(encoding: Encoding, quantity: Quantity) -> str:
    terms = zip(quantity.columns, quantity.signs, strict=True)
    total = " ".join(f"{'−' if sign < 0 else '+'} {encoding.display_names[j]}" for j, sign in terms)
    total = total.removeprefix("+ ")
    if quantity.divisor is None:
        return total
    total = f"({total})" if len(quantity.columns) > 1 else total
    return f"{total} / {encoding.display_names[quantity.divisor]}"
