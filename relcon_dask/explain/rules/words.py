"""Rules as a person would say them, in the table's own units."""

import math
from collections.abc import Callable

import numpy as np

from relcon_dask.explain.rules.tree import Condition, Rule
from relcon_dask.export.quantities import Quantity
from relcon_dask.tables import Encoding
from relcon_dask.tables.cells import BOOLEANS


def level_of(encoding: Encoding, column: int) -> str:
    """The level that an encoded column of a category stands for."""
    origin = encoding.origins[column]
    return encoding.levels[encoding.columns[origin]][column - encoding.origins.searchsorted(origin)]


def says_no(encoding: Encoding, column: int) -> bool:
    """Whether it stands for a level such as "No", which reads badly after "is not"."""
    is_level = encoding.kind(encoding.columns[encoding.origins[column]]) == "category"
    return is_level and not BOOLEANS.get(level_of(encoding, column).lower(), True)


def day_after(days: float) -> str:
    """As in 2024-01-31, from days since 1970."""
    return str(np.datetime64(math.floor(days) + 1, "D"))


def without_implied(encoding: Encoding, rule: Rule) -> Rule:
    """A row that has one level of a category has no other, which then goes without saying."""

    def category(condition: Condition) -> int | None:
        origin = encoding.origins[condition.quantity.columns[0]]
        return origin if encoding.kind(encoding.columns[origin]) == "category" else None

    known = {category(each) for each in rule.conditions if each.low > -math.inf} - {None}
    kept = [c for c in rule.conditions if c.low > -math.inf or category(c) not in known]
    return rule._replace(conditions=kept)


def in_words(encoding: Encoding, rule: Rule) -> str:
    """The levels that a category must not have are listed together."""
    said: dict[str, list[str]] = {}
    for each in rule.conditions:
        column = each.quantity.columns[0]
        name = encoding.columns[encoding.origins[column]]
        if encoding.kind(name) == "category":
            subject = f"{name} is {'not ' * (each.low == -math.inf)}"
            said.setdefault(subject, []).append(level_of(encoding, column))
        else:
            said[_condition(encoding, name, each)] = []
    parts = (
        f"{start.removesuffix('not ')}neither {' nor '.join(levels)}"
        if len(levels) > 1
        else start + "".join(levels)
        for start, levels in said.items()
    )
    return " and ".join(parts) or "every row"


def _condition(encoding: Encoding, name: str, condition: Condition) -> str:
    quantity, low, high = condition
    match encoding.kind(name):
        case "boolean":
            return f"{name} is {'yes' if low < 1 <= high else 'no'}"
        case "date":
            show: Callable[[float], str] = day_after
            words = "on or after", "before"
        case _:
            name, show, words = _formula(encoding, quantity), _number, ("over", "at most")
    ends = zip(words, (low, high), strict=True)
    return f"{name} is " + " but ".join(f"{word} {show(x)}" for word, x in ends if math.isfinite(x))


def _formula(encoding: Encoding, quantity: Quantity) -> str:
    names, parts = encoding.display_names, zip(quantity.columns, quantity.signs, strict=True)
    total = " ".join(f"{'+−'[sign < 0]} {names[j]}" for j, sign in parts).removeprefix("+ ")
    if quantity.divisor is None:
        return total
    return f"{total if len(quantity.columns) == 1 else f'({total})'} / {names[quantity.divisor]}"


def _number(value: float) -> str:
    return f"{value + 0.0:{',' * (abs(value) >= 1e4)}.15g}"  # a year has no comma
