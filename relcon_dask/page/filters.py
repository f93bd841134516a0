"""What is typed above a column of a list. It goes by the cells as they are shown."""

import operator
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask.tables.kinds import Conventions, Doubt, Kind
from relcon_dask.tables.kinds.date import Date

_SIGNS = {
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}
_SIGNED = re.compile(rf"({'|'.join(_SIGNS)})?\s*(.*)", re.DOTALL)
_BLANK = "missing"
_DATE = r"\d{4}(-\d\d(-\d\d([ T]\d\d(:\d\d){1,2})?)?)?"  # or a year, or a month
_SHOWN = 5e-7  # the share by which a number may differ from its seven digits


class Unclear(Exception):
    """As a filter is while it is being typed. The message says what would do."""


class Values(NamedTuple):
    texts: pd.Series
    amounts: pd.Series | None = None  # if they have an order
    kind: Kind | None = None  # of those

    def sort_keys(self) -> pd.Series:
        """With NaN for a blank."""
        if self.amounts is not None:
            return self.amounts
        return self.texts.str.strip().str.casefold().replace("", None)


def passes(values: Values, text: str, decimal: str) -> pd.Series:
    sign, operand = _SIGNED.findall(text.strip())[0]
    keys, ends = values.sort_keys(), [end.strip() for end in operand.split("..", 1)]
    if operand.casefold() == _BLANK:
        is_blank = keys.isna() | (values.texts.str.strip().str.casefold() == _BLANK)
        return ~is_blank if sign == "!=" else is_blank
    if (dates := _dates(values)) is not None:
        if not all(re.fullmatch(_DATE, end) for end in ends):
            raise Unclear(_advice("a date such as 2024-03-05"))
        sides = [(dates.str[: len(end)], end.replace("T", " ")) for end in sorted(ends)]
    elif values.kind is not None:
        sides = [_beside(keys, end) for end in np.sort(_amounts(values, ends, decimal))]
    elif sign in ("=", "!="):
        return _SIGNS[sign](keys.fillna(""), operand.casefold())
    else:
        found = keys.fillna("").str.contains(text.strip().casefold(), regex=False).astype(bool)
        if not found.any() and (sign or len(ends) > 1):
            raise Unclear("It holds text: give a part of that, or all of it after = or !=.")
        return found
    if len(sides) == 1:
        return _SIGNS[sign or "="](*sides[0]) & keys.notna()
    if sign not in ("", "=", "!="):
        raise Unclear("Give a range with no > or < before it.")
    is_inside = operator.ge(*sides[0]) & operator.le(*sides[1])
    return (is_inside != (sign == "!=")) & keys.notna()


def _dates(values: Values) -> pd.Series | None:
    """As ISO text, which is in their own time zone if they are shown so. None for other cells."""
    texts = values.texts.str.strip()
    if (texts != "").any() and texts[texts != ""].str.match(r"\d{4}-\d\d-\d\d").all():
        return texts.str.replace("T", " ") + " 00:00:00"
    if isinstance(values.kind, Date):
        return (
            pd.to_datetime(values.amounts, unit="D").dt.round("s").dt.strftime("%F %T").fillna("")
        )
    return None


def _amounts(values: Values, ends: list[str], decimal: str) -> np.ndarray:
    assert values.kind is not None
    if values.texts.str.strip().str.endswith("%").any():
        ends = [end.removesuffix("%") + "%" for end in ends]
    try:
        found = values.kind.read(pa.array(ends), Conventions(decimal))
    except Doubt:
        found = np.array([np.nan])
    if np.isnan(found).any():
        raise Unclear(_advice(values.kind.expected))
    return found


def _beside(amounts: pd.Series, end: float) -> tuple[pd.Series, float]:
    """A fraction that is shown as `end` counts as that."""
    is_shown_so = (abs(amounts - end) <= _SHOWN * min(abs(end), 1e4)) & (amounts % 1 != 0)
    return amounts.mask(is_shown_so, end), end


def _advice(expected: str) -> str:
    return f"Give {expected}: alone, after > or <, or two with .. between them."
