"""Triplets, pairs and named examples, checked and turned into row numbers."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.errors import InputError
from relcon_dask.inputs import cells
from relcon_dask.inputs.answer_tables import (
    AnswerTable,
    Form,
    answer_cells,
    answer_tables,
    file_columns,
)
from relcon_dask.inputs.options import Options
from relcon_dask.inputs.origins import Origins
from relcon_dask.inputs.row_finder import RowFinder
from relcon_dask.inputs.sheets import unguarded
from relcon_dask.inputs.table import Table
from relcon_dask.locations import Location, is_path
from relcon_dask.params import Answers
from relcon_dask.wording import count, did_you_mean, few, listed, quoted

_HEADINGS: dict[str, tuple[str, ...]] = {
    "a": ("a", "anchor"),
    "b": ("b", "positive"),
    "c": ("c", "negative"),
    "odd": ("odd", "odd one out"),
    "weight": ("weight", "weights"),
}
_NAME_HEADINGS = "segment", "segment name", "label", "name", "class", "group", "cluster"

# What a cell under "odd" can say, besides 0, 1 or 2 for the place of the odd one out.
_ALIKE, _DIFFERENT, _UNSURE, _BLANK = 3, 4, 5, 6
_REPLIES = {
    "a": 0,
    "b": 1,
    "c": 2,
    "(all )?(three )?(are )?(the )?(alike|same|similar|equal)|no odd one( out)?": _ALIKE,
    "(all )?(three )?(are )?(different|differ|distinct)|(none|no two) (are )?alike": _DIFFERENT,
    "": _BLANK,
    r"\?+|(i )?do( ?n['’o]?t) know|unknown|unsure|not sure|skip|n/?a": _UNSURE,
}


def read_answers(
    table: Table,
    *,
    triplets: Any = None,
    weights: Any = None,
    must_link: Any = None,
    cannot_link: Any = None,
    examples: Any = None,
) -> tuple[Answers, Origins]:
    """Read answers that name rows of `table`: by id if it has ids, else by number from 0.

    Each argument is an array-like, a data frame, a path or a list of paths. `examples` may also
    be a mapping or a Series, from a row to the name of its segment.
    """
    finder, origins = RowFinder(table), Origins()
    answers = Answers(
        **_questions(triplets, weights, finder, origins),
        must_link=_pairs(must_link, "must_link", finder, origins),
        cannot_link=_pairs(cannot_link, "cannot_link", finder, origins),
        **_examples(examples, finder, origins),
    )
    return answers, origins


def _comparisons(source: Any, argument: str, items: str, notes: list[str]) -> Iterator[AnswerTable]:
    def is_answer(first: list[str], last: list[str]) -> bool:
        return not "".join(last).isdecimal() or bool(re.search(r"\d", "".join(first)))

    for found in answer_tables(source, argument, Form(tuple(items), _HEADINGS, is_answer)):
        notes += found.notes
        if not found.places:
            continue
        # A question sheet shows its rows under headings such as "age (a)".
        ignored = [key for key in found.others if not key.endswith((" (a)", " (b)", " (c)"))]
        if items == "abc" and ignored and ignored != found.others and "odd" not in found.columns:
            raise InputError(
                f'{found.places[0]}: this is a question sheet, but no column is headed "odd". Give'
                " the column of answers that heading. Or, if each line says that a is closer to b"
                " than to c, keep just the columns a, b and c."
            )
        if ignored:
            notes.append(
                f"Ignored {count(len(ignored), 'column')} of {argument}: {listed(ignored, 3)}."
            )
        yield found


def _questions(source: Any, weights: Any, finder: RowFinder, origins: Origins) -> dict[str, Any]:
    """The fields of `Answers` that come from lines of three rows."""
    tables = list(_comparisons(source, "triplets", "abc", origins.notes))
    weighed = _weights(weights, tables)
    if not tables:
        return {}
    parts = []
    for found, weight in zip(tables, weighed, strict=True):
        columns = [found.columns[item] for item in "abc"]
        rows, is_odd = finder.lookup_all(columns), "odd" in found.columns
        reply = _replies(found, rows, finder) if is_odd else np.full(len(rows), 2)
        finder.check(rows, columns, found.places, (reply < _UNSURE) & (weight > 0))
        parts.append((rows, reply, weight, np.full(len(rows), is_odd)))
    rows, reply, weight, odd = map(np.concatenate, zip(*parts, strict=True))
    places = [place for found in tables for place in found.places]
    for skipped, why in (
        (reply >= _UNSURE, "with no answer"),
        ((reply < _UNSURE) & (weight == 0), "of weight 0"),
    ):
        if skipped.any():
            questions, first = count(int(skipped.sum()), "question"), places[skipped.argmax()]
            origins.notes.append(f"Skipped {questions} {why}, the first at {first}.")
    picked, alike, different = (
        chosen & (weight > 0) for chosen in (reply < 3, reply == _ALIKE, reply == _DIFFERENT)
    )
    origins.triplets.extend(compress(places, picked.tolist()))
    origins.all_alike.extend(places[i] for i in np.flatnonzero(alike))
    origins.all_different.extend(places[i] for i in np.flatnonzero(different))
    origins.odd.extend(odd[picked].tolist())
    origins.unsure.extend(rows[(reply == _UNSURE) & (rows >= 0).all(axis=1)].tolist())
    odd_last = np.array([[1, 2, 0], [0, 2, 1], [0, 1, 2]])[reply[picked]]
    return {
        "triplets": np.take_along_axis(rows[picked], odd_last, axis=1),
        "weights": weight[picked],
        "all_alike": rows[alike],
        "all_different": rows[different],
    }


def _replies(found: AnswerTable, rows: np.ndarray, finder: RowFinder) -> np.ndarray:
    """What each cell under "odd" says: by naming one of the three rows, or in words."""
    column = found.columns["odd"]
    is_named = (finder.lookup(column)[:, None] == rows) & (rows >= 0)
    coded = column.cast(pa.string()).dictionary_encode()
    in_words = np.array([*map(_reply, coded.dictionary.to_pylist())])[coded.indices]
    reply = np.where(is_named.any(axis=1), is_named.argmax(axis=1), in_words)
    for i in np.flatnonzero((in_words >= 0) & (in_words < 3) & (in_words != reply))[:1]:
        raise InputError(
            f"{found.places[i]}: {quoted(column[int(i)])} is both a column's letter and the id in"
            " another column. Reorder the three so that the two agree."
        )
    for i in np.flatnonzero(reply < 0)[:1]:
        columns = [found.columns[item] for item in "abc"]
        finder.check(rows, columns, found.places, np.arange(len(rows)) == i)
        cell, *named = (str(each[int(i)]) for each in (column, *columns))
        raise InputError(
            f"{found.places[i]}: the odd one out is {quoted(cell)}, but must be a, b, c, one of"
            f' {listed(named)}, "all alike", "all different", or ? for don\'t know.'
            f"{did_you_mean(cell, [*named, 'all alike', 'all different'])}"
        )
    return reply


def _reply(cell: str) -> int:
    words = " ".join(re.sub(r"[_-]|(?<=\w)[.!]$", " ", cell.casefold()).split())
    words = words or "?" * len(cell)  # a dash
    return next((code for said, code in _REPLIES.items() if re.fullmatch(said, words)), -1)


def _weights(weights: Any, tables: list[AnswerTable]) -> list[np.ndarray]:
    """For each table, from its own column or else from the argument."""
    own = [found.columns.get("weight", pa.repeat("", len(found.places))) for found in tables]
    own = [column.cast(pa.string()) for column in own]
    if weights is None:
        filled = (pc.if_else(pc.equal(column, ""), "1", column) for column in own)
        return [_weighed(text, found.places) for text, found in zip(filled, tables, strict=True)]
    if any(pc.not_equal(column, "").true_count for column in own):
        raise InputError("The triplets have a weight column, so weights must not be given too.")
    if is_path(weights):
        _, columns, places = file_columns(Location.of(weights), Options(separator="\t"), bool)
        skip = int(columns[0][0].as_py().lower().startswith("weight"))
        given, places = pc.binary_join_element_wise(*columns, " ")[skip:], places[skip:]
        given = cells.as_text(given)
    else:
        values = np.asarray(weights, None if hasattr(weights, "__array__") else object)
        if values.ndim == 0 or values.size != len(values):
            raise InputError(f"weights must be one number per triplet, not shape {values.shape}.")
        given, places = answer_cells(values.ravel()), [f"weights[{i}]" for i in range(len(values))]
    sizes = [len(found.places) for found in tables]
    if len(given) != sum(sizes):
        raise InputError(f"Got {count(len(given), 'weight')} for {count(sum(sizes), 'triplet')}.")
    return np.split(_weighed(given.cast(pa.string()), places), np.cumsum(sizes)[:-1])


def _weighed(text: pa.Array, places: list[str]) -> np.ndarray:
    point, comma = (cells.numbers(text, mark) for mark in ".,")
    has_comma = pc.match_substring(text, ",").to_numpy(zero_copy_only=False)
    for i in np.flatnonzero(has_comma & ~np.isnan(point + comma))[:1]:
        raise InputError(
            f"{places[i]}: the comma in the weight {quoted(text[int(i)])} is ambiguous."
            " Use a point."
        )
    weights = np.where(np.isnan(point), comma, point)
    for i in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
        raise InputError(
            f"{places[i]}: a weight must be a number from 0 up, not {quoted(text[int(i)])}."
        )
    return weights


def _pairs(source: Any, argument: str, finder: RowFinder, origins: Origins) -> np.ndarray:
    pairs = [np.empty((0, 2), np.int64)]
    for found in _comparisons(source, argument, "ab", origins.notes):
        if "c" in found.columns:
            raise InputError(
                f"{found.places[0]}: {argument} takes pairs (a, b), but there is a column c."
            )
        if "weight" in found.columns:
            origins.notes.append(f"Ignored the weights of {argument}: only triplets have weights.")
        columns = [found.columns[item] for item in "ab"]
        pairs.append(finder.lookup_all(columns))
        finder.check(pairs[-1], columns, found.places)
        getattr(origins, argument).extend(found.places)
    return np.vstack(pairs)


def _examples(source: Any, finder: RowFinder, origins: Origins) -> dict[str, Any]:
    """The fields of `Answers` for rows with the name of their segment. A blank name is skipped."""
    rows = [np.empty((0, 1), np.int64)]
    names: list[str] = []
    for found in _example_tables(source, finder):
        origins.notes.extend(found.notes)
        text = found.columns["name"].cast(pa.string())
        named = pc.not_equal(text, "").to_numpy(zero_copy_only=False)
        numbers = finder.lookup_all([found.columns["row"]])
        finder.check(numbers, [found.columns["row"]], found.places, named)
        rows.append(numbers[named])
        names += map(unguarded, text.filter(named).to_pylist())
        origins.examples.extend(compress(found.places, named.tolist()))
    usual: dict[str, str] = {}
    meant = {n: usual.setdefault(cells.level_key(n), n) for n, _ in Counter(names).most_common()}
    if others := [
        f"{quoted(name)} as {quoted(same)}" for name, same in meant.items() if name != same
    ]:
        origins.notes.append(f"In the examples, read {few(others, 3)}.")
    return {"examples": np.vstack(rows), "names": np.array([meant[n] for n in names], object)}


def _example_tables(source: Any, finder: RowFinder) -> list[AnswerTable]:
    table, id_column = finder.table, finder.table.encoding.id_column or "id"
    if isinstance(source, Mapping | pd.Series):
        keys = answer_cells(list(source.keys()))
        names = answer_cells([name for _, name in source.items()])
        if isinstance(source, pd.Series) and table.ids is not None and id_column != "index":
            _refuse_positions(source.dropna().index, finder)
        places = [f"examples[{i}]" for i in range(len(keys))]
        return [AnswerTable({"row": keys, "name": names}, places, [], [])]

    def is_answer(first: list[str], _: list[str]) -> bool:
        if table.ids is not None and first[0].lower() == "row":
            raise InputError(
                f"The examples are given by row, but {table.name} has ids. Give them by id, under"
                f" the heading {quoted(id_column)}."
            )
        return finder.lookup(pa.array(first[:1]))[0] >= 0 or bool(re.search(r"\d", first[0]))

    by_number = "row", "row number", "id", "index"
    row = by_number if table.ids is None else (id_column, f"{id_column} id", "id")
    form = Form(("row", "name"), {"row": row, "name": _NAME_HEADINGS}, is_answer, True)
    return answer_tables(source, "examples", form)


def _refuse_positions(index: pd.Index, finder: RowFinder) -> None:
    """A column of the data frame is indexed by position, which whole-number ids could hide."""
    if index.name is not None or index.dtype.kind not in "iu" or not len(index):
        return
    could_be = index.min() >= 0 and index.max() < finder.table.n_rows
    if could_be and (finder.lookup(answer_cells(index)) != index).any():
        raise InputError(
            "The index of examples could hold positions, but the table has ids. Index the Series"
            " by id and name its index, as X.set_index(id_column)[name] does, or give a dict."
        )
