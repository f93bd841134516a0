"""Triplets, pairs and named examples, checked and turned into row numbers."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.answers import mixed
from relcon_dask.answers.forms import (
    AnswerTable,
    Form,
    HeadingError,
    answer_cells,
    answer_tables,
    file_columns,
)
from relcon_dask.answers.row_finder import RowFinder
from relcon_dask.answers.table import SKIP, Answers
from relcon_dask.errors import InputError
from relcon_dask.locations import Location, is_path, without_secrets
from relcon_dask.tables import cells
from relcon_dask.tables.kinds.number import numbers
from relcon_dask.tables.options import Options
from relcon_dask.tables.table import Table
from relcon_dask.wording import count, did_you_mean, few, listed, quoted

_HEADINGS: dict[str, tuple[str, ...]] = {
    "a": ("a", "anchor"),
    "b": ("b", "positive"),
    "c": ("c", "negative"),
    "odd": ("odd", "odd one out"),
    "weight": ("weight", "weights"),
    "by": ("by",),
}
_SHEET = Form(tuple("abc"), _HEADINGS, lambda *_: False, strict=True)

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
    answers: Any = None,
) -> Answers:
    """Read answers that name rows of `table`: by id if it has ids, else by number from 0.

    Each argument is an array-like, a data frame, a path or a list of paths. `examples` may also
    be a mapping or a Series, from a row to the name of its segment. `answers` takes any kind.
    """
    finder, notes = RowFinder(table), list[str]()
    sheets = list(_comparisons(triplets, "triplets", "abc", notes))
    named = _example_tables(examples, finder)
    parts: list[Answers] = []
    for source in mixed.each_source(answers):
        if isinstance(source, Mapping | pd.Series):
            parts += _examples(_example_tables(source, finder), finder, notes)
        elif found := _with_headings(source, mixed.FORM):
            parts.append(mixed.read_mixed(found[0], _weights(None, found)[0], finder))
        elif _with_headings(source, _SHEET):
            own = list(_comparisons(source, "answers", "abc", notes))
            parts += _questions(own, None, finder, notes)
        elif found := _with_headings(source, _example_form(finder)._replace(strict=True)):
            parts += _examples(found, finder, notes)
        else:
            raise mixed.unknown_form(source)
    parts += _questions(sheets, weights, finder, notes)
    parts += _pairs(must_link, "must_link", finder, notes)
    parts += _pairs(cannot_link, "cannot_link", finder, notes)
    parts += _examples(named, finder, notes)
    given = triplets, must_link, cannot_link, examples, answers
    paths = (each for one in given for each in mixed.each_source(one) if is_path(each))
    whole, files = (
        Answers.joined(parts),
        tuple(without_secrets(Location.of(path).url) for path in paths),
    )
    return in_usual_spelling(replace(whole, notes=(*whole.notes, *notes), files=files))


def _with_headings(source: Any, form: Form) -> list[AnswerTable]:
    try:
        return answer_tables(source, "answers", form) if mixed.is_table(source) else []
    except HeadingError:
        return []


def _lines(found: AnswerTable, kept: np.ndarray, rows: np.ndarray, **columns: Any) -> Answers:
    """The `kept` lines of a table, each about a line of `rows`."""
    columns |= {"origin": np.array(found.places, object), "by": found.text("by")}
    own = {name: each if np.isscalar(each) else each[kept] for name, each in columns.items()}
    sizes = np.full(kept.sum(), rows.shape[1])
    return Answers.of(sizes, rows[kept], step=mixed.GIVEN, source=found.source, **own)


def _comparisons(source: Any, argument: str, items: str, notes: list[str]) -> Iterator[AnswerTable]:
    def is_answer(first: list[str], last: list[str]) -> bool:
        return not "".join(last).isdecimal() or bool(re.search(r"\d", "".join(first)))

    for found in answer_tables(source, argument, Form(tuple(items), _HEADINGS, is_answer)):
        notes += found.notes
        if not found.places:
            continue
        # A question sheet shows its rows under headings such as "age (a)".
        ignored = [key for key in found.others if not key.endswith((" (a)", " (b)", " (c)"))]
        if {"kind", "verdict"} <= set(ignored):
            raise InputError(
                f"{found.source} holds answers of several kinds. Give it as answers (--answers)."
            )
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


def _questions(
    tables: list[AnswerTable], weights: Any, finder: RowFinder, notes: list[str]
) -> list[Answers]:
    """From lines of three rows."""
    parts, unanswered, weightless = [], [], []
    for found, weight in zip(tables, _weights(weights, tables), strict=False):
        columns = [found.columns[item] for item in "abc"]
        rows, is_odd = finder.lookup_all(columns), "odd" in found.columns
        reply = _replies(found, rows, finder) if is_odd else np.full(len(rows), 2)
        answered = (reply < _UNSURE) & (weight > 0)
        finder.check(rows, columns, found.places, answered)
        unanswered += [found.places[i] for i in np.flatnonzero(reply >= _UNSURE)]
        weightless += [found.places[i] for i in np.flatnonzero((reply < _UNSURE) & (weight == 0))]
        kinds = ["odd one out" if is_odd else "triplet"] * 3 + ["all alike", "all different", SKIP]
        odd_last = np.array([[1, 2, 0], [0, 2, 1], [0, 1, 2]])[reply.clip(max=2)]
        lines = _lines(
            found,
            answered | ((reply == _UNSURE) & (rows >= 0).all(axis=1)),
            np.take_along_axis(rows, odd_last, axis=1),
            kind=np.array(kinds, object)[reply.clip(max=_UNSURE)],
            weight=np.where(reply < 3, weight, 1.0),
            sampling="shown" if is_odd else "chosen",
        )
        parts.append(lines)
    for places, why in (unanswered, "with no answer"), (weightless, "of weight 0"):
        if places:
            questions = count(len(places), "question")
            notes.append(f"Skipped {questions} {why}, the first at {places[0]}.")
    return parts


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
    point, comma = (numbers(text, mark) for mark in ".,")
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


def _pairs(source: Any, argument: str, finder: RowFinder, notes: list[str]) -> Iterator[Answers]:
    for found in _comparisons(source, argument, "ab", notes):
        if "c" in found.columns:
            raise InputError(
                f"{found.places[0]}: {argument} takes pairs (a, b), but there is a column c."
            )
        if "weight" in found.columns:
            notes.append(f"Ignored the weights of {argument}: only triplets have weights.")
        columns = [found.columns[item] for item in "ab"]
        rows, kind = finder.lookup_all(columns), argument.replace("_", " ")
        finder.check(rows, columns, found.places)
        yield _lines(found, np.ones(len(rows), bool), rows, kind=kind, sampling="chosen")


def _examples(tables: list[AnswerTable], finder: RowFinder, notes: list[str]) -> Iterator[Answers]:
    """Rows with the name of their segment. A blank name is skipped."""
    for found in tables:
        notes += found.notes
        names, rows = found.text("name"), finder.lookup_all([found.columns["row"]])
        finder.check(rows, [found.columns["row"]], found.places, named := pd.notna(names))
        yield _lines(found, named, rows, kind="example", value=names, sampling="chosen")


def in_usual_spelling(answers: Answers) -> Answers:
    """Names that were typed into a file, and that differ only in case or spacing, are one.

    They are spelled as any answer has them that was not typed in, such as last month's.
    """
    values = answers["value"].copy()
    typed = answers.is_in("kind", ["example"]) & answers.is_in("step", [mixed.GIVEN])
    names = [name for name, _ in Counter(values[typed]).most_common()]
    known = answers.only(~typed).distinct("value")
    usual = {cells.level_key(name): name for name in known}
    meant = {
        name: usual.setdefault(cells.level_key(name), name) for name in names if name not in known
    }
    others = [f"{quoted(name)} as {quoted(same)}" for name, same in meant.items() if name != same]
    if not others:
        return answers
    values[typed] = [meant.get(name, name) for name in values[typed]]
    notes = *answers.notes, f"In the examples, read {few(others, 3)}."
    return replace(answers.with_columns(value=values), notes=notes)


def _example_tables(source: Any, finder: RowFinder) -> list[AnswerTable]:
    if not isinstance(source, Mapping | pd.Series):
        return answer_tables(source, "examples", _example_form(finder))
    table = finder.table
    keys = answer_cells(list(source.keys()))
    names = answer_cells([name for _, name in source.items()])
    has_own_ids = table.ids is not None and table.encoding.id_column != "index"
    if isinstance(source, pd.Series) and has_own_ids:
        _refuse_positions(source.dropna().index, finder)
    places = [f"examples[{i}]" for i in range(len(keys))]
    return [AnswerTable("examples", {"row": keys, "name": names}, places, [], [])]


def _example_form(finder: RowFinder) -> Form:
    table, id_column = finder.table, finder.table.encoding.id_column or "id"

    def is_answer(first: list[str], _: list[str]) -> bool:
        if table.ids is not None and first[0].lower() == "row":
            raise InputError(
                f"The examples are given by row, but {table.name} has ids. Give them by id, under"
                f" the heading {quoted(id_column)}."
            )
        return finder.lookup(pa.array(first[:1]))[0] >= 0 or bool(re.search(r"\d", first[0]))

    by_number = "row", "row number", "id", "index"
    row = by_number if table.ids is None else (id_column, f"{id_column} id", "id")
    headings: dict[str, tuple[str, ...]] = {"row": row, "name": mixed.NAME_HEADINGS, "by": ("by",)}
    return Form(("row", "name"), headings, is_answer, any_headings=True)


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
