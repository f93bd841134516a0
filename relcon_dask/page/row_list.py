"""A list of rows: a segment's, a search's, a row's neighbours or a lasso's, filtered and sorted."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from relcon_dask.errors import InputError
from relcon_dask.interview.overview import Overview
from relcon_dask.page import filters
from relcon_dask.page.cells import TableCells, text_of
from relcon_dask.page.request import Json, Request
from relcon_dask.tables.kinds.number import Number
from relcon_dask.wording import quoted

_COLUMN = "column:"  # before the name of one of the table's, which might be "segment" too


class _Search(NamedTuple):
    text: str
    columns: list[str]
    rows: np.ndarray
    matches: int  # in the whole table


class RowList:
    def __init__(self, cells: TableCells) -> None:
        self._cells = cells
        self._searched: _Search | None = None

    def listed(self, overview: Overview, request: Request, columns: list[str]) -> Json:
        """A search goes through the `columns` that questions have, and all that hold text."""
        if "search" in request:
            search = self._search(overview, request.one("search", str), columns)
            lines, matches = overview.locate(search.rows), search.matches
            hit = self._hit(search.rows, search.text, columns)
        else:
            lines = self._chosen(overview, request)
            matches, hit = len(lines), []
        found = {"matches": matches, "unfiltered": len(lines), "columns": hit}
        for field, text in map(_pair, request.get("filters", list, [])):
            try:
                values = self._values(lines, field)
                lines = lines[filters.passes(values, text, self._cells.table.decimal)]
            except filters.Unclear as advice:
                problem = f"{quoted(text)} is no filter for {field.removeprefix(_COLUMN)}. {advice}"
                return found | {"rows": [], "problem": problem}
        if field := request.get("sort", str):
            # Strengths that are shown alike still differ.
            keys = lines[field] if field == "strength" else self._values(lines, field).sort_keys()
            lines = keys.sort_values(ascending=not request.get("descending", bool), kind="stable")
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

    def _search(self, overview: Overview, text: str, shown: list[str]) -> _Search:
        """It reads the whole table, so the last one is kept. A row's very id comes first."""
        cells, table, text = self._cells, self._cells.table, text.strip()
        columns = [name for name in cells.columns if name in shown or not cells.scale(name)]
        last = self._searched
        if last is None or (last.text, last.columns) != (text, columns):
            found, exact = overview.search(text, columns), []
            if table.ids is not None:
                exact = np.flatnonzero(pc.equal(table.ids, text)).tolist()
            number = re.fullmatch(r"(?:row )?([0-9]{1,18})", text, re.IGNORECASE)
            takes_numbers = table.ids is None or table.encoding.id_is_inferred
            if number and takes_numbers and int(number[1]) < table.n_rows:
                exact.append(int(number[1]))
            rows = pd.unique(np.array([*exact, *found.index], np.int64))
            matches = max(found.attrs["matches"], len(rows))
            last = self._searched = _Search(text, columns, rows, matches)
        return last

    def _hit(self, rows: np.ndarray, text: str, columns: list[str]) -> list[str]:
        """For each word, a column in which the first row that was found has it."""
        cells = self._cells.frame(rows[:1], columns).astype(object).map(text_of)
        found = (
            [name for name in columns if word in "".join(cells[name]).casefold()][:1]
            for word in text.casefold().split()
        )
        return list(dict.fromkeys(name for own in found for name in own))

    def _values(self, lines: pd.DataFrame, field: str) -> filters.Values:
        cells, rows = self._cells, lines.index
        if field == "strength":
            percents = (100 * lines[field].astype(float)).round()
            return filters.Values(percents.map("{:.0f}%".format), percents / 100, Number())
        if field in ("id", "segment"):
            texts = lines[field].astype(str).astype(object)
            numbers = pd.to_numeric(texts, errors="coerce").astype(float)
            is_numeric = field == "id" and numbers.notna().all()
            return filters.Values(texts, numbers, Number()) if is_numeric else filters.Values(texts)
        [column] = cells.checked([field.removeprefix(_COLUMN)])
        texts, kind = cells.texts(rows, column).astype(object), cells.scale(column)
        amounts = None if kind is None else pd.Series(cells.amounts(rows, column), rows)
        return filters.Values(texts, amounts, kind)


def _pair(given: object) -> tuple[str, str]:
    match given:
        case [str(field), str(text)]:
            return field, text
    raise InputError(f"A filter must be a column and some text, not {quoted(given)}.")
