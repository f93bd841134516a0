"""Triplets, pairs and named examples, checked and turned into row numbers."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from relcon_dask.answers import forms, mixed, sheets
from relcon_dask.answers.examples import example_form, example_tables, read_examples, segment_column
from relcon_dask.answers.forms import AnswerTable, Column, Form, answer_tables, each_source
from relcon_dask.answers.listing import read_listing
from relcon_dask.answers.row_finder import RowFinder
from relcon_dask.answers.spelling import Spellings
from relcon_dask.answers.table import GIVEN, SKIP, Answers
from relcon_dask.errors import InputError
from relcon_dask.locations import Location, is_path, without_secrets
from relcon_dask.tables import Table, cells
from relcon_dask.tables.kinds.number import numbers
from relcon_dask.tables.options import Options
from relcon_dask.wording import count, did_you_mean, few, listed, quoted

_ITEMS = ("a", "row a", "anchor"), ("b", "row b", "positive"), ("c", "row c", "negative")
_ODD, _WEIGHT = ("odd", "odd one out"), ("weight", "weights")

# What a cell under "odd" can say, besides 0, 1 or 2 for the place of the odd one out.
_ALIKE, _DIFFERENT, _UNSURE, _BLANK = 3, 4, 5, 6
_REPLIES = {
    "a": 0,
    "b": 1,
    "c": 2,
    "(all )?(three )?(are )?(the )?(alike|same|similar|equal)|no odd one( out)?": _ALIKE,
    "(all )?(three )?(are )?(different|differ|distinct)|(none|no two) (are )?alike": _DIFFERENT,
    "": _BLANK,
    f"{sheets.UNSURE}|unknown|na": _UNSURE,
}


class Sheet(NamedTuple):
    """A file or a frame of answers, of whatever kinds."""

    name: str
    answers: Answers
    n_lines: int
    n_blank: int  # lines whose reply is
    unanswered: tuple[str, ...] = ()  # notes on those, and on others that give no answer
    is_matched: bool = False  # whether its rows have been sought by their hashes

    @classmethod
    def of(cls, found: AnswerTable, answers: Answers, reply: Column | None = None) -> "Sheet":
        n_blank = 0 if reply is None else int(np.sum(~reply.filled))
        return cls(found.source, answers, len(found.places), n_blank, tuple(found.unanswered))


def read_answers(
    table: Table,
    *,
    triplets: Any = None,
    weights: Any = None,
    must_link: Any = None,
    cannot_link: Any = None,
    examples: Any = None,
    answers: Any = None,
    segments: Any = None,
) -> Answers:
    """Read answers that name rows of `table`, as `RelCon.fit` takes them."""
    finder = RowFinder(table)
    parts = [read_listing(segments)]
    read = [read_sheet(source, "answers", finder) for source in each_source(answers)]
    tables = answer_tables(triplets, "triplets", Form(_ITEMS, _is_comparison))
    for found, weight in zip(tables, _weights(weights, tables), strict=False):
        read.append(Sheet.of(found, _questions(found, "triplets", weight, finder)))
    for each in read:
        parts.append(replace(each.answers, notes=each.answers.notes + each.unanswered))
    unmatched = [each.answers for each in read if not each.is_matched]
    parts.append(sheets.noting_other_rows(unmatched, table))
    for argument, source in ("must_link", must_link), ("cannot_link", cannot_link):
        pairs = answer_tables(source, argument, Form(_ITEMS[:2], _is_comparison))
        parts += [_pairs(found, argument, finder) for found in pairs]
    parts += [read_examples(found, finder) for found in example_tables(examples, finder)]
    given = triplets, must_link, cannot_link, examples, answers
    paths = [each for one in given for each in each_source(one) if is_path(each)]
    paths += [segments] if is_path(segments) else []
    files = tuple(without_secrets(Location.of(path).url) for path in paths)
    return in_usual_spelling(replace(Answers.joined(parts), files=files))


def read_sheet(source: Any, argument: str, finder: RowFinder) -> Sheet:
    """Its headings say what it holds."""
    if isinstance(source, Mapping | pd.Series):
        [found] = example_tables(source, finder)
        return Sheet.of(found, read_examples(found, finder), found.required[1])
    if forms.is_table(source):
        known = mixed.FORM, Form(_ITEMS), sheets.PAIRS, example_form(finder), sheets.NAMES
        found = forms.read_table(source, argument, lambda row: any(f.fits(row) for f in known))
        if sheet := _by_headings(found, argument, finder):
            return sheet
    name = Location.of(source).name if is_path(source) else argument
    raise InputError(
        f"{name}: its headings don't say what kind of answers it holds. Expected kind, a, b, c and"
        " name; or a, b, c and perhaps odd; or a, b and same; or the id (or a) and segment. Rows"
        " with no headings, and plain pairs, go under triplets, must_link, cannot_link or examples."
    )


def _by_headings(found: AnswerTable, argument: str, finder: RowFinder) -> Sheet | None:
    header, named = [column.heading for column in found.others], example_form(finder)
    if mixed.FORM.fits(header):
        answers = mixed.read_mixed(forms.in_form(found, mixed.FORM), _own_weights(found), finder)
        return Sheet.of(found, answers)._replace(is_matched=True)
    _refuse_several_kinds(found)
    if Form(_ITEMS).fits(header):
        weight = _own_weights(found)
        answers = _questions(forms.in_form(found, Form(_ITEMS)), argument, weight, finder)
        return Sheet.of(found, answers, found.find(*_ODD))
    if sheets.PAIRS.fits(header):
        answers = sheets.read_pairs(forms.in_form(found, sheets.PAIRS), finder)
        return Sheet.of(found, answers, found.find("same"))
    # The user's own table may have columns a and segment, beside the one that names its rows.
    has_other_rows = named.fits(header) or found.find(*_ITEMS[1])
    if sheets.NAMES.fits(header) and (found.find("hashes") or not has_other_rows):
        answers = sheets.read_names(forms.in_form(found, sheets.NAMES), finder)
        return Sheet.of(found, answers, found.find("segment"))
    if named.fits(header):
        found = forms.in_form(found, named)
        return Sheet.of(found, read_examples(found, finder), segment_column(found))
    return None


def _refuse_several_kinds(found: AnswerTable) -> None:
    if len(replies := sheets.reply_columns(found)) > 1:
        raise InputError(
            f"{found.source} has replies under {listed([each.heading for each in replies])}. Keep"
            " sheets of different kinds apart, and give them as a list of answers (--answers)."
        )


def _is_comparison(first: list[str], last: list[str]) -> bool:
    return not "".join(last).isdecimal() or bool(re.search(r"\d", "".join(first)))


def _note_other_columns(found: AnswerTable, argument: str) -> None:
    if found.find("kind") and found.find("verdict"):
        raise InputError(f"{found.source} holds several kinds. Give it as answers (--answers).")
    _refuse_several_kinds(found)
    known = "", "by", "hashes", "source", *_ODD, *_WEIGHT
    others = [each.heading for each in found.others if forms.heading_key(each.heading) not in known]
    # A question sheet shows its rows under headings such as "age (a)".
    ignored = [each for each in others if not each.endswith((" (a)", " (b)", " (c)"))]
    if len(found.required) == 3 and 0 < len(ignored) < len(others) and not found.find(*_ODD):
        raise InputError(
            f'{found.source}: this is a question sheet, but no column is headed "odd". Give the'
            " column of answers that heading. Or, if each line says that a is closer to b than to"
            " c, keep just the columns a, b and c."
        )
    if ignored and found.places:
        columns = count(len(ignored), "column")
        found.notes.append(f"Ignored {columns} of {argument}: {listed(ignored, 3)}.")


def _questions(found: AnswerTable, argument: str, weight: np.ndarray, finder: RowFinder) -> Answers:
    """From lines of three rows."""
    _note_other_columns(found, argument)
    odd = found.find(*_ODD)
    reply = _replies(found, odd, finder) if odd else np.full(len(found.places), 2)
    answered = (reply < _UNSURE) & (weight > 0)
    rows = finder.rows(found, found.required, answered[:, None])
    unsure = reply >= _UNSURE
    sheets.note_unanswered(found, unsure)
    if (weightless := ~unsure & ~answered).any():
        questions, place = count(weightless.sum(), "question"), found.place(weightless)
        found.unanswered.append(f"Skipped {questions} of weight 0, the first at {place}.")
    kinds = ["odd one out" if odd else "triplet"] * 3 + ["all alike", "all different", SKIP]
    odd_last = np.array([[1, 2, 0], [0, 2, 1], [0, 1, 2]])[reply.clip(max=2)]
    kept = answered | (reply == _UNSURE)
    return found.answers(
        kept,
        np.take_along_axis(rows, odd_last, axis=1),
        hashes=np.take_along_axis(sheets.row_hashes(found, 3, kept), odd_last, axis=1),
        kind=np.array(kinds, object)[reply.clip(max=_UNSURE)],
        weight=np.where(reply < 3, weight, 1.0),
        sampling="shown" if odd else "chosen",
    )


def _replies(found: AnswerTable, odd: Column, finder: RowFinder) -> np.ndarray:
    """What each cell under "odd" says: by naming one of the three rows, or in words."""
    codes, distinct = pd.factorize(np.asarray(odd.text, object))
    in_words = np.array([*map(_reply, distinct)], int)[codes]
    is_named = finder.same_rows(found, odd)
    reply = np.where(is_named.any(axis=1), is_named.argmax(axis=1), in_words)
    unclear = (np.isin(in_words, [0, 1, 2]) & (in_words != reply)) | (is_named.sum(axis=1) > 1)
    if not (wrong := unclear | (reply < 0)).any():
        return reply
    finder.rows(found, found.required, wrong[:, None])  # the fault may be under a, b or c
    cell, *named = (str(each.text[wrong.argmax()]) for each in (odd, *found.required))
    fault = (
        f'must be a, b, c, one of {listed(named)}, "all alike", "all different", or ? for don\'t'
        f" know.{did_you_mean(cell, [*named, 'all alike', 'all different'])}"
    )
    if unclear[wrong.argmax()]:
        fault = "that is also the id in another column. Give the letter, or reorder the three."
    raise InputError(f"{found.place(wrong)}: the odd one out is {quoted(cell)}, but {fault}")


def _reply(cell: str) -> int:
    words = sheets.in_words(cell)
    return next((code for said, code in _REPLIES.items() if re.fullmatch(said, words)), -1)


def _own_weights(found: AnswerTable) -> np.ndarray:
    own = found.optional(*_WEIGHT)
    return _checked_weights(pc.if_else(own.filled, own.text, "1"), found.places)


def _weights(weights: Any, tables: list[AnswerTable]) -> list[np.ndarray]:
    """For each table, from its own column or else from the argument."""
    if weights is None:
        return [_own_weights(found) for found in tables]
    if any(found.optional(*_WEIGHT).filled.any() for found in tables):
        raise InputError("The triplets have a weight column, so weights must not be given too.")
    if is_path(weights):
        _, columns, places = forms.file_columns(Location.of(weights), Options(separator="\t"), bool)
        text = cells.as_text(pc.binary_join_element_wise(*columns, " "))
        if text[0].as_py().lower().startswith("weight"):
            text, places = text[1:], places[1:]
    else:
        values = np.asarray(weights, None if hasattr(weights, "__array__") else object)
        if values.ndim == 0 or values.size != len(values):
            raise InputError(f"weights must be one number per triplet, not shape {values.shape}.")
        text, places = Column.of("", values.ravel()).text, forms.indexed("weights", len(values))
    sizes = [len(found.places) for found in tables]
    if len(text) != sum(sizes):
        raise InputError(f"Got {count(len(text), 'weight')} for {count(sum(sizes), 'triplet')}.")
    return np.split(_checked_weights(text, places), np.cumsum(sizes)[:-1])


def _checked_weights(text: Any, places: list[str]) -> np.ndarray:
    point, comma = (numbers(text, mark) for mark in ".,")
    weights = np.where(np.isnan(point), comma, point)
    if (wrong := cells.flags(pc.match_substring(text, ",")) & ~np.isnan(point + comma)).any():
        place, cell = places[wrong.argmax()], quoted(text[wrong.argmax()])
        raise InputError(f"{place}: the comma in the weight {cell} is ambiguous. Use a point.")
    if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        place, cell = places[wrong.argmax()], quoted(text[wrong.argmax()])
        raise InputError(f"{place}: a weight must be a number from 0 up, not {cell}.")
    return weights


def _pairs(found: AnswerTable, argument: str, finder: RowFinder) -> Answers:
    _note_other_columns(found, argument)
    if found.find(*_ITEMS[2]):
        raise InputError(f"{found.source}: {argument} takes pairs (a, b), but there is a column c.")
    if sheets.reply_columns(found):
        raise InputError(f"{found.source} is a question sheet. Give it as answers (--answers).")
    if found.find(*_WEIGHT):
        found.notes.append(f"Ignored the weights of {argument}: only triplets have weights.")
    every = np.ones(len(found.places), bool)
    rows = finder.rows(found, found.required, every[:, None])
    return found.answers(every, rows, kind=argument.replace("_", " "), sampling="chosen")


def in_usual_spelling(answers: Answers) -> Answers:
    """Names that were typed into a file are one if `Spellings` says so.

    They are spelled as any answer has them that was not typed in, such as last month's.
    """
    values = answers["value"].copy()
    typed = answers.is_in("kind", ["example"]) & answers.is_in("step", [GIVEN])
    known = answers.only(~typed & ~answers.about_columns).distinct("value")
    names = [name for name, _ in Counter(values[typed]).most_common() if name not in known]
    spellings = Spellings(known)
    meant = {name: spellings.of(name) for name in names}
    others = [f"{quoted(name)} as {quoted(same)}" for name, same in meant.items() if name != same]
    values[typed] = [meant.get(name, name) for name in values[typed]]
    notes = [f"In the examples, read {few(others, 3)}."] if others else []
    return replace(answers.with_columns(value=values), notes=(*answers.notes, *notes))
