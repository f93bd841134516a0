"""Rows with the name of their segment: which columns hold them, and what each label means."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask.answers import forms
from relcon_dask.answers.forms import AnswerTable, Column, Form, heading_key, whole_number
from relcon_dask.answers.row_finder import ROW_HEADINGS, RowFinder
from relcon_dask.answers.spelling import numbered_name
from relcon_dask.answers.table import Answers
from relcon_dask.errors import InputError
from relcon_dask.tables import cells
from relcon_dask.tables.kinds.number import is_number
from relcon_dask.wording import count, listed, quoted

NAME_HEADINGS = "segment", "segment name", "label", "name", "class", "group", "cluster"


def example_form(finder: RowFinder) -> Form:
    def is_answer(first: list[str], last: list[str]) -> bool:
        return bool(re.search(r"\d", first[0]) or finder.by_id(Column.of("", first[:1])) >= 0)

    by_id = finder.id_column, f"{finder.id_column} id", "id"
    rows = (*ROW_HEADINGS, *by_id, "index") if finder.takes_numbers else by_id
    return Form((rows, NAME_HEADINGS), is_answer)


def example_tables(source: Any, finder: RowFinder) -> list[AnswerTable]:
    if not isinstance(source, Mapping | pd.Series):
        return forms.answer_tables(source, "examples", example_form(finder))
    several = [pair for pair in source.items() if any(map(pd.api.types.is_list_like, pair))]
    if several:
        raise InputError(
            f"examples must give one row one name, like {{7: 'x'}}, but has {quoted(several[0])}."
        )
    heading = source.index.name if isinstance(source, pd.Series) else None
    rows = Column.of(str(heading or ""), list(source.keys()))
    labels = Column.of("", [name for _, name in source.items()])
    places = forms.indexed("examples", len(source))
    found = AnswerTable("examples", places, others=[], required=[rows, labels])
    if isinstance(source, pd.Series):
        is_unnamed = heading is None and source.index.dtype.kind in "iu"
        if is_unnamed:
            _check_unnamed_index(source.index, found, finder)
        if finder.in_fold and not (is_unnamed and finder.takes_numbers):
            _check_split_with_its_rows(rows, finder)
    return [found]


def _check_split_with_its_rows(ids: Column, finder: RowFinder) -> None:
    """Split by position, a Series in another order would lose most of the fold's answers."""
    if finder.table.ids is None or len(ids.text) != finder.table.n_rows:
        return
    if (finder.by_id(ids) < 0).any():
        raise InputError(
            "Cross-validation splits examples by position, but its ids are in another order than"
            " X's. Put it in the order of X, as examples.reindex(ids) does."
        )


def _check_unnamed_index(index: pd.Index, found: AnswerTable, finder: RowFinder) -> None:
    """Its whole numbers could be ids, row numbers, or what is left of a shuffled frame's index."""
    (rows, labels), n_rows = found.required, finder.table.n_rows
    if finder.takes_numbers:
        if len(index) == n_rows and index.is_unique and not index.is_monotonic_increasing:
            raise InputError(
                "examples has a label for each row, under a shuffled index, unlike X. If"
                " the labels are in the order of the rows, pass examples.to_numpy(). If the index"
                " holds their row numbers, pass examples.sort_index()."
            )
    elif finder.id_column != "index":
        numbers, by_id = index[labels.filled], finder.by_id(rows)[labels.filled, 0]
        if numbers.isin(range(finder.n_whole)).all() and any(by_id != numbers):
            raise InputError(
                "The index of examples could hold positions, but the table has ids. Index it by id"
                " and name its index, as X.set_index(id_column)[name] does, or give a dict."
            )


def read_examples(found: AnswerTable, finder: RowFinder) -> Answers:
    names = label_names(segment_column(found), found)
    is_named = pd.notna(names)
    rows = finder.rows(found, found.required[:1], is_named[:, None])
    return found.answers(is_named, rows, kind="example", value=names, sampling="chosen")


def label_names(labels: Column, found: AnswerTable | None = None) -> np.ndarray:
    """Each label as a name, or None if it is missing. `found` gets a note on those."""
    codes, written = pd.factorize(labels.values(), use_na_sentinel=False)
    written = [cell if isinstance(cell, str) else "" for cell in written]
    filled = cells.without_missing(pa.array(written, pa.string())).drop_null().to_pylist()
    names = {cell: cell for cell in filled if whole_number(cell) != "-1"}
    if all(whole_number(cell) or not is_number(cell) for cell in names):
        names = {cell: numbered_name(cell) or cell for cell in names}  # 1.0 stays so beside 1.1
    beside_blanks = "" in written and not all(map(is_number, names))
    if beside_blanks or (names and all(re.fullmatch("[A-Z]{2,5}", cell) for cell in names)):
        names["NA"] = "NA"  # as in a column of categories: North America
    marks = [i for i, cell in enumerate(written) if cell and cell not in names]
    if marks and found is not None:
        rows, marked = count(np.isin(codes, marks).sum(), "row"), [written[i] for i in marks]
        found.notes.append(f"Took {rows} of {found.source} for unlabelled: {listed(marked)}.")
    return np.array([names.get(cell) for cell in written], object)[codes]


def segment_column(found: AnswerTable) -> Column:
    """Several may be headed like one, and `name` may as well be the row's own."""
    first = found.required[1]
    if not found.others or (heading_key(first.heading) == "segment" and first.filled.any()):
        return first
    columns = {heading_key(each.heading): each for each in [first, *found.others]}
    labels = pd.DataFrame({key: label_names(each) for key, each in columns.items() if key != "by"})
    keys = [key for key in NAME_HEADINGS if key in labels and labels[key].count()]
    shared = [key for key in labels if labels[key].nunique() < 0.8 * labels[key].count()]
    if "strength" in columns:  # a labels file, whose segments go by name if they have one
        keys = [key for key in keys if key != "cluster"] or keys
    elif "name" in keys and "name" not in shared:  # so it may be each row's own
        rivals = [key for key in shared if labels[key].nunique() > 1]
        keys = [key for key in keys if key != "name"] or ["name", *rivals]
    groupings = {tuple(pd.factorize(labels[key])[0]) for key in keys}
    if len(groupings) > 1:
        raise InputError(
            f"{found.source}: the segments could be under any of"
            f' {listed([columns[key].heading for key in keys])}. Head the right one "segment".'
        )
    in_words = [key for key in keys if not all(map(is_number, labels[key].dropna()))]
    return columns[(in_words or keys)[0]] if keys else first
