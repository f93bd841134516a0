"""A list of rows: a segment's, a search's, a row's neighbours or a lasso's, filtered and sorted."""

import operator
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.errors import InputError
from relcon_dask.interview.overview import Overview
from relcon_dask.page.cells import Cells, text_of
from relcon_dask.page.request import Json, Request
from relcon_dask.tables.kinds import Conventions, Doubt, Kind
from relcon_dask.tables.kinds.number import Number
from relcon_dask.wording import quoted

_COLUMN = "column:"  # before the name of one of the table's, which might be "segment" too
_OWN = "id", "segment", "strength"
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


class UnclearFilter(InputError):
    """As one is while it is being typed."""


class RowList:
    def __init__(self, cells: Cells) -> None:
        self._cells = cells
        self._searched: tuple[tuple, np.ndarray, int] | None = None

    def listed(self, overview: Overview, request: Request, columns: list[str]) -> Json:
        """A search goes through the `columns` that questions have, and all that hold text."""
        if "search" in request:
            rows, matches = self._search(overview, request.one("search", str), columns)
            lines, hit = overview.locate(rows), self._hit(rows, request.one("search", str), columns)
        else:
            lines = self._chosen(overview, request)
            matches, hit = len(lines), []
        found = {"matches": matches, "unfiltered": len(lines), "columns": hit}
        try:
            for field, text in map(_pair, request.get("filters", list, [])):
                lines = lines[self._passes(lines, field, text.strip())]
        except UnclearFilter as error:
            return found | {"rows": [], "problem": str(error)}
        if "sort" in request:
            values = self._values(lines, request.one("sort", str))[0]
            if values.dtype == object:
                values = values.str.casefold().mask(values == "")
            is_ascending = not request.get("descending", bool, False)
            lines = values.sort_values(ascending=is_ascending, kind="stable")
        return found | {"rows": lines.index.tolist()}

    def _chosen(self, overview: Overview, request: Request) -> pd.DataFrame:
        if "rows" in request:
            return overview.locate(pd.unique(np.array(request.many("rows", int))))
        if "like" in request:
            return overview.neighbors(request.one("like", int))
        segment = request.get("segment", str)
        if segment is not None and segment not in overview.taxonomy.index:
            return overview.locate([])  # it has gone, or the refit that will show it is under way
        return overview.rows(segment)

    def _search(self, overview: Overview, text: str, shown: list[str]) -> tuple[np.ndarray, int]:
        """It reads the whole table, so the last one is kept. A row's very id comes first."""
        cells, table, text = self._cells, self._cells.table, text.strip()
        columns = [name for name in cells.columns if name in shown or not cells.scale(name)]
        if self._searched is None or self._searched[0] != (text, *columns):
            found, exact = overview.search(text, columns), []
            if table.ids is not None:
                exact = np.flatnonzero(pc.equal(table.ids, text)).tolist()
            number = re.fullmatch(r"(?:row )?([0-9]{1,18})", text, re.IGNORECASE)
            if number and (table.ids is None or table.encoding.id_is_inferred):
                exact += [row for row in [int(number[1])] if row < table.n_rows]
            rows = pd.unique(np.array([*exact, *found.index], np.int64))
            self._searched = (text, *columns), rows, max(found.attrs["matches"], len(rows))
        return self._searched[1:]

    def _hit(self, rows: np.ndarray, text: str, columns: list[str]) -> list[str]:
        """For each word, a column in which the first row that was found has it."""
        cells = self._cells.frame(rows[:1], columns).astype(object).map(text_of)
        found = (
            [name for name in columns if word in "".join(cells[name]).casefold()][:1]
            for word in text.casefold().split()
        )
        return list(dict.fromkeys(name for own in found for name in own))

    def _values(self, lines: pd.DataFrame, field: str) -> tuple[pd.Series, Kind | None]:
        """Amounts with their kind, or else texts."""
        if field == "strength":
            return (100 * lines[field].astype(float)).round(1), Number()
        if field == "id" and self._cells.table.ids is None:
            return lines[field].astype(float), Number()
        if field in _OWN:
            return lines[field].astype(object), None
        [column] = self._cells.checked([field.removeprefix(_COLUMN)])
        if kind := self._cells.scale(column):
            return pd.Series(self._cells.amounts(lines.index, column), lines.index), kind
        return self._cells.texts(lines.index, column).astype(object), None

    def _passes(self, lines: pd.DataFrame, field: str, text: str) -> pd.Series:
        values, kind = self._values(lines, field)
        sign, operand = _SIGNED.findall(text)[0]
        if kind is None:
            values, operand = values.str.strip().str.casefold(), operand.casefold()
            values = values.mask(values == "", _BLANK)
            if sign in ("=", "!="):
                return _SIGNS[sign](values, operand)
            return values.str.contains(text.casefold(), regex=False).astype(bool)
        if operand.casefold() == _BLANK:
            return values.notna() if sign == "!=" else values.isna()
        ends = self._read(kind, operand.split("..", 1), field, text)
        if len(ends) == 2:
            return values.between(*sorted(ends))
        return _SIGNS[sign or "="](values, ends[0]) & values.notna()

    def _read(self, kind: Kind, ends: list[str], field: str, text: str) -> np.ndarray:
        cells = pa.array([end.strip().removesuffix("%") for end in ends])
        try:
            found = kind.read(cells, Conventions(self._cells.table.decimal))
        except Doubt:
            found = np.array([np.nan])
        if np.isnan(found).any():
            raise UnclearFilter(
                f"{quoted(text)} is no filter for {field.removeprefix(_COLUMN)}. Give"
                f" {kind.expected}: alone, after > or <, or two with .. between them."
            )
        return found


def _pair(given: object) -> tuple[str, str]:
    match given:
        case [str(field), str(text)]:
            return field, text
    raise InputError(f"A filter must be a column and some text, not {quoted(given)}.")
