"""Putting rows in a segment, one or many at once."""

from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.forms import AnswerTable, Column
from relcon_dask.answers.journal import Step
from relcon_dask.answers.row_finder import RowFinder
from relcon_dask.errors import InputError
from relcon_dask.interview.drafts import Draft
from relcon_dask.interview.recording import Recorder
from relcon_dask.tables import Table
from relcon_dask.tables.table import row_names
from relcon_dask.wording import count, quoted


def checked_positions(rows: Any, table: Table) -> np.ndarray:
    given = np.ravel(rows)
    is_position = given.dtype.kind in "iu" and np.all((given >= 0) & (given < table.n_rows))
    if len(given) and not is_position:
        raise InputError(
            f"Rows go by their positions in {table.name}, from 0 to {table.n_rows - 1}, and not"
            f" as in {quoted(rows)}."
        )
    return given.astype(np.int64)


def found_rows(given: Any, table: Table) -> np.ndarray:
    """The distinct positions of a row or several, named as in any answer or by an `Overview`."""
    if isinstance(given, pd.DataFrame):
        if given.index.name != "row":
            raise InputError("Give the rows' ids or numbers, or a frame that an overview gave.")
        return pd.unique(checked_positions(given.index, table))
    cells = list(given) if pd.api.types.is_list_like(given) else [given]
    if not cells:
        return np.empty(0, np.int64)
    named = AnswerTable("move", ["The row to move"] * len(cells), [])
    return pd.unique(RowFinder(table).rows(named, [Column.of("", cells)], np.array(True))[:, 0])


def moves(
    standing: Standing, draft: Draft, record: Recorder, rows: np.ndarray, segment: str
) -> Answers:
    """A move of each row, but for those of several that are there already by an answer.

    A move replaces that answer, which the agreement may rest on. So if the model has the row
    elsewhere, the move takes over its `sampling`.
    """
    agreed = standing.lines[standing.values[standing.lines] == segment]
    earlier = dict(zip(standing.rows[agreed, 0].tolist(), standing.sampling[agreed], strict=True))
    inside = draft.pool.rows[np.array(draft.names, object)[draft.labels] == segment]
    settled = np.isin(rows, np.intersect1d(list(earlier), inside))
    own = "selected" if len(rows) > 1 else "chosen"
    rows = rows[:1] if settled.all() else rows[~settled]
    sampling = [earlier.get(row, own) for row in rows.tolist()]
    return record.each(rows[:, None], kind="move", value=segment, sampling=sampling)


def rejections(
    standing: Standing, record: Recorder, rejected: np.ndarray, segment: str, moved: np.ndarray
) -> Answers:
    """A cannot-link from each rejected row to one that was `moved`, or else to an example."""
    if not len(rejected):
        return Answers()
    examples = standing.rows[standing.lines[standing.values[standing.lines] == segment], 0]
    members = np.r_[moved, np.setdiff1d(examples[examples < standing.shape.n_rows], rejected)]
    if not len(members):
        raise InputError(f"No row has the name {quoted(segment)} yet. Name one that belongs first.")
    pairs = np.c_[rejected, np.full(len(rejected), members[0])]
    return record.each(pairs, kind="cannot link", sampling="selected")


def still_to_name(standing: Standing, steps: list[Step], by: str | None) -> np.ndarray:
    """The rows that someone has rejected from a segment, and not named or skipped since."""
    answers = standing.answers
    own_moves = [step.name for step in steps if step.kind == "move" and step.by == by]
    own = answers.is_in("step", own_moves)
    rows = standing.rows[own & answers.is_in("kind", ["cannot link"]) & standing.stands, 0]
    return rows[(rows < standing.shape.n_rows) & ~np.isin(rows, standing.skipped[:, 0])]


def in_words(table: Table, rows: np.ndarray, rejected: np.ndarray, segment: str) -> str:
    if not len(rows):
        return f"Rejected {count(len(rejected), 'row')} from {segment}"
    if len(rows) > 1:
        moved = count(len(rows), "row")
    elif table.ids is None:
        moved = f"row {rows[0]}"
    else:
        moved = row_names(table.ids, rows[0])
    others = f", and rejected {len(rejected):,}" if len(rejected) else ""
    return f"Moved {moved} to {segment}{others}"
