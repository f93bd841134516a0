"""Triplets, odd ones out and pairs: which rows each line compares, its reply and its weight."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from relcon_dask.answers import forms, sheets
from relcon_dask.answers.forms import AnswerTable, Column, Form
from relcon_dask.answers.row_finder import RowFinder
from relcon_dask.answers.table import SKIP, Answers
from relcon_dask.errors import InputError
from relcon_dask.locations import Location, is_path
from relcon_dask.tables import cells
from relcon_dask.tables.kinds.number import numbers
from relcon_dask.tables.options import Options
from relcon_dask.wording import count, did_you_mean, listed, quoted

ROW_COLUMNS = ("a", "row a", "anchor"), ("b", "row b", "positive"), ("c", "row c", "negative")
ODD, _WEIGHT = ("odd", "odd one out"), ("weight", "weights")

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


def refuse_several_kinds(found: AnswerTable) -> None:
    if len(replies := sheets.reply_columns(found)) > 1:
        raise InputError(
            f"{found.source} has replies under {listed([each.heading for each in replies])}. Keep"
            " sheets of different kinds apart, and give them as a list of answers (--answers)."
        )


def _is_comparison(first: list[str], last: list[str]) -> bool:
    return not "".join(last).isdecimal() or bool(re.search(r"\d", "".join(first)))


TRIPLETS = Form(ROW_COLUMNS, _is_comparison)
LINKS = Form(ROW_COLUMNS[:2], _is_comparison)


def _note_other_columns(found: AnswerTable, argument: str) -> None:
    if found.find("kind") and found.find("verdict"):
        raise InputError(f"{found.source} holds several kinds. Give it as answers (--answers).")
    refuse_several_kinds(found)
    known = "", "by", "hashes", "source", *ODD, *_WEIGHT
    others = [each.heading for each in found.others if forms.heading_key(each.heading) not in known]
    # A question sheet shows its rows under headings such as "age (a)".
    ignored = [each for each in others if not each.endswith((" (a)", " (b)", " (c)"))]
    if len(found.required) == 3 and 0 < len(ignored) < len(others) and not found.find(*ODD):
        raise InputError(
            f'{found.source}: this is a question sheet, but no column is headed "odd". Give the'
            " column of answers that heading. Or, if each line says that a is closer to b than to"
            " c, keep just the columns a, b and c."
        )
    if ignored and found.places:
        columns = count(len(ignored), "column")
        found.notes.append(f"Ignored {columns} of {argument}: {listed(ignored, 3)}.")


def read_triplets(
    found: AnswerTable, argument: str, weight: np.ndarray, finder: RowFinder
) -> Answers:
    """From lines of three rows."""
    _note_other_columns(found, argument)
    odd = found.find(*ODD)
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
        weight=np.where(reply < _ALIKE, weight, 1.0),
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
    return next((code for pattern, code in _REPLIES.items() if re.fullmatch(pattern, words)), -1)


def own_weights(found: AnswerTable) -> np.ndarray:
    own = found.optional(*_WEIGHT)
    return _checked_weights(pc.if_else(own.filled, own.text, "1"), found.places)


def weights_of(weights: Any, tables: list[AnswerTable]) -> list[np.ndarray]:
    """For each table, from its own column or else from the argument."""
    if weights is None:
        return [own_weights(found) for found in tables]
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


def read_links(found: AnswerTable, argument: str, finder: RowFinder) -> Answers:
    _note_other_columns(found, argument)
    if found.find(*ROW_COLUMNS[2]):
        raise InputError(f"{found.source}: {argument} takes pairs (a, b), but there is a column c.")
    if sheets.reply_columns(found):
        raise InputError(f"{found.source} is a question sheet. Give it as answers (--answers).")
    if found.find(*_WEIGHT):
        found.notes.append(f"Ignored the weights of {argument}: only triplets have weights.")
    every = np.ones(len(found.places), bool)
    rows = finder.rows(found, found.required, every[:, None])
    return found.answers(every, rows, kind=argument.replace("_", " "), sampling="chosen")
