"""Rules as a person would say them, in the table's own units."""

import math
from collections.abc import Callable

import numpy as np

from relcon_dask.analysis.quantities import Quantity
from relcon_dask.analysis.rules.tree import Condition, Rule
from relcon_dask.inputs import Encoding


def level_of(encoding: Encoding, column: int) -> str:
    """The level that an encoded column of a category stands for."""
    origin = encoding.origins[column]
    return encoding.levels[encoding.columns[origin]][column - encoding.origins.searchsorted(origin)]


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
    return " and ".join(_condition(encoding, each) for each in rule.conditions) or "every row"


def _condition(encoding: Encoding, condition: Condition) -> str:
    quantity, low, high = condition
    name = encoding.columns[encoding.origins[quantity.columns[0]]]
    match encoding.kind(name):
        case "category":
            return (
                f"{name} is {'not ' * (low == -math.inf)}{level_of(encoding, quantity.columns[0])}"
            )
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
    return f"{value + 0.0:,.15g}"
