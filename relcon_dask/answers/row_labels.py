"""One label for each row, as scikit-learn's semi-supervised estimators take them."""

import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask.answers.examples import label_names
from relcon_dask.answers.forms import AnswerTable, Column, is_table
from relcon_dask.answers.row_finder import RowFinder
from relcon_dask.answers.table import Answers
from relcon_dask.errors import InputError
from relcon_dask.wording import count, quoted

_FILE_NAME = re.compile(r"\.[A-Za-z]\w*$|://")


def is_for_each_row(examples: Any, finder: RowFinder) -> bool:
    """Whether they are bare labels, and not rows with their names, or files of those."""
    if isinstance(examples, pd.Series):
        return len(examples) == finder.table.n_rows and _is_in_row_order(examples.index, finder)
    if isinstance(examples, Mapping) or is_table(examples):
        return False
    if isinstance(examples, list | tuple | range):
        if not examples or not pd.api.types.is_scalar(examples[0]):
            return False
        return not _are_files(examples, finder.table.n_rows)
    if not hasattr(examples, "__array__"):
        return False
    shape = np.shape(examples)
    return shape[1:] in ((), (1,)) and shape[:1] not in ((), (0,))


def _are_files(items: Any, n_rows: int) -> bool:
    if not all(map(is_table, items)):
        return False
    if not all(isinstance(each, str) for each in items):
        return True
    distinct = set(items)
    if len(items) == n_rows:
        return len(distinct) == n_rows and all(map(os.path.isfile, distinct))
    return any(_FILE_NAME.search(each) or os.path.exists(each) for each in distinct)


def _is_in_row_order(index: pd.Index, finder: RowFinder) -> bool:
    """Whether a Series as long as the table goes by position, and not by what its index names."""
    table, arrival = finder.table, finder.arrival
    if _holds_ids_in_another_order(index, finder):
        return False
    if any(map(index.equals, arrival.indexes)):
        return True
    if table.ambiguous_index or any(each.dtype.kind in "iuf" for each in arrival.indexes):
        return False
    positions = np.arange(table.n_rows) if arrival.fold is None else arrival.fold
    if index.equals(pd.Index(positions)):
        return True
    # An array may have come from a frame whose index the labels still have.
    is_array = not (table.encoding.named or arrival.indexes)
    return is_array and not _holds_row_numbers(index, finder.n_whole)


def _holds_ids_in_another_order(index: pd.Index, finder: RowFinder) -> bool:
    if finder.table.ids is None or index.nlevels > 1:
        return False
    if finder.takes_numbers and index.name is None and index.dtype.kind in "iu":
        return False
    rows = finder.by_id(Column.of("", index))[:, 0]
    return bool((rows >= 0).all() and (rows != np.arange(len(rows))).any())


def _holds_row_numbers(index: pd.Index, n_rows: int) -> bool:
    if index.nlevels > 1:
        return False
    return bool(pd.to_numeric(pd.Series(index), errors="coerce").between(0, n_rows - 1).all())


def _may_have_been_a_dict(labels: Any, finder: RowFinder) -> bool:
    """A fold makes a list of a dict that is as long as X, taking its keys for positions."""
    if not finder.in_fold or not isinstance(labels, list):
        return False
    whole = finder.arrival.whole
    keys = [whole.index] if isinstance(whole, pd.DataFrame) else []
    if not finder.takes_numbers and finder.id_column in getattr(whole, "columns", ()):
        keys.append(pd.Index(whole[finder.id_column]))
    return any(
        each.is_unique and not each.is_monotonic_increasing and each.isin(range(len(each))).all()
        for each in keys
    )


def check_in_row_order(y: Any, finder: RowFinder) -> None:
    """Labels to score by go by position, so their index must not name the rows in another order."""
    if not isinstance(y, pd.Series) or len(y) != finder.table.n_rows:
        return
    indexes = finder.arrival.indexes
    if any(map(y.index.equals, indexes)):
        return
    is_shuffled = any(set(each) == set(y.index) for each in indexes)
    if is_shuffled or _holds_ids_in_another_order(y.index, finder):
        raise InputError(
            "The index of y names the rows in another order than X's. To go by it, put y in the"
            " order of X, as y.reindex(ids) does. To go by position, pass y.to_numpy()."
        )


def read_row_labels(labels: Any, finder: RowFinder) -> Answers:
    """An example for each row that has a label."""
    if _may_have_been_a_dict(labels, finder):
        raise InputError(
            "Cross-validation splits a list or a dict of examples by position, but the ids or the"
            " index of X hold the same numbers in another order. Give examples as an array, in the"
            " order of X."
        )
    names, notes = names_of_rows(labels, "examples", finder.table.n_rows)
    rows = np.flatnonzero(pd.notna(names))
    found = AnswerTable("examples", [f"examples[{row}]" for row in rows], others=[], notes=notes)
    every = np.ones(len(rows), bool)
    return found.answers(every, rows[:, None], kind="example", value=names[rows], sampling="chosen")


def names_of_rows(labels: Any, argument: str, n_rows: int) -> tuple[np.ndarray, list[str]]:
    """Each row's label as a name, or None if it has none; and notes on the marks taken for none."""
    series = _as_series(labels, argument)
    if len(series) != n_rows:
        raise InputError(
            f"{argument} has {count(len(series), 'label')}, but X has {count(n_rows, 'row')}. Give"
            " one for each row, with -1 or None for a row that has none."
        )
    found = AnswerTable(argument, places=[], others=[])
    return label_names(Column.of("", series), found), found.notes


def _as_series(labels: Any, argument: str) -> pd.Series:
    if isinstance(labels, pa.Array | pa.ChunkedArray):
        labels = labels.to_pylist()
    elif hasattr(labels, "to_list"):  # of pandas or polars, whose arrays would lose their types
        labels = labels.to_list()
    elif hasattr(labels, "__array__"):
        array = np.asanyarray(labels)
        labels = (array.ravel() if array.shape[1:] == (1,) else array).tolist()  # None if masked
    if not pd.api.types.is_list_like(labels, allow_sets=False) or isinstance(labels, Mapping):
        raise InputError(f"{argument} must hold one label for each row, not {quoted(labels)}.")
    series = pd.Series(list(labels), dtype=object)
    if (several := series.map(pd.api.types.is_list_like).to_numpy(bool)).any():
        row = several.argmax()
        raise InputError(f"{argument}[{row}] must be one label, not {quoted(series[row])}.")
    return series
