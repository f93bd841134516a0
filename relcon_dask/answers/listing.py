"""A list of the segments' names, with any descriptions. Each name is an answer about no row."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.answers import forms
from relcon_dask.answers.forms import AnswerTable, Column, Form
from relcon_dask.answers.table import GIVEN, LISTED, Answers
from relcon_dask.errors import InputError
from relcon_dask.locations import Location, is_path
from relcon_dask.tables import cells
from relcon_dask.tables.sources.text import open_text
from relcon_dask.wording import listed, quoted

MOST = 5000
_NAME = "name", "segment", "segment name", "label", "topic", "category", "class", "intent"
_DESCRIPTION = "description", "definition", "meaning"
_FORM = Form([_NAME])
_LARGEST = 2**24  # bytes


def read_listing(source: Any) -> Answers:
    """From names, a mapping to their descriptions, pairs of both, a frame or a file."""
    if source is None or isinstance(source, Answers):
        return source or Answers()
    found = _table(source)
    names, descriptions = (column.values() for column in found.required)
    if (nameless := pd.isna(names) & pd.notna(descriptions)).any():
        raise InputError(f"{found.place(nameless)}: a description needs a name.")
    lines = np.flatnonzero(pd.notna(names))
    if len(lines) > MOST:
        raise InputError(f"{found.source} lists {len(lines):,} segments. The most is {MOST:,}.")
    first: dict[str, int] = {}
    for line in lines.tolist():
        earlier = first.setdefault(cells.level_key(names[line]), line)
        if descriptions[earlier] != descriptions[line]:
            raise InputError(
                f"{found.places[line]}: {quoted(names[line])} is listed twice, with different"
                " descriptions."
            )
    kept = list(first.values())
    answers = listing(dict(zip(names[kept], descriptions[kept], strict=True)))
    origins = np.array(found.places, object)[kept]
    answers = answers.with_columns(step=GIVEN, source=found.source, origin=origins)
    return replace(answers, notes=tuple(found.notes))


def listing(described: dict[str, str | None], weight: float = 1.0) -> Answers:
    """With a weight of 0, the names are taken off the list."""
    details = [
        each and json.dumps({"description": each}, ensure_ascii=False)
        for each in described.values()
    ]
    told = {"kind": LISTED, "value": list(described), "sampling": "chosen", "details": details}
    return Answers.of(np.zeros(len(described), int), np.empty(0, np.int64), weight=weight, **told)


def _table(source: Any) -> AnswerTable:
    """Its required columns are the names and the descriptions."""
    if is_path(source):
        location = Location.of(source)
        if location.size() > _LARGEST:
            raise InputError(f"{location.name} is too large for a list of segments.")
        if PurePath(location.name).suffix.lower() in ("", ".txt"):
            return _lines(location)
    if forms.is_table(source):
        found = forms.read_table(source, "segments", _FORM.fits)
        filled = [column for column in found.others if column.filled.any()]
        if len(filled) > 1 and not found.find(*_NAME):
            raise InputError(
                f"{found.source} has several columns, but none is headed {listed(_NAME[:2])}. Head"
                ' them "name" and "description", or save one name to a line as a .txt file.'
            )
        names = found.find(*_NAME) or (filled[0] if filled else found.optional("name"))
        return replace(found, required=[names, found.optional(*_DESCRIPTION)])
    if not pd.api.types.is_list_like(source):
        raise InputError(f"segments must be a list of names or a file, not {quoted(source)}.")
    items = list(source.items() if isinstance(source, Mapping) else source)
    pairs = [tuple(each) if pd.api.types.is_list_like(each) else (each, None) for each in items]
    for i, pair in enumerate(pairs):
        if isinstance(items[i], Mapping) or [*map(pd.api.types.is_scalar, pair)] != [True, True]:
            raise InputError(
                f"segments[{i}] must be a name, or a name and its description, not"
                f" {quoted(items[i])}."
            )
    return _of_pairs("segments", forms.indexed("segments", len(pairs)), pairs)


def _lines(location: Location) -> AnswerTable:
    """A name may hold commas, so only a tab parts it from its description."""
    text = location.read().decode(open_text(location, None).codec, "replace").lstrip("\ufeff")
    pairs = [line.partition("\t")[::2] for line in text.splitlines()]
    places = [f"{location.name}, line {number + 1}" for number in range(len(pairs))]
    start = int(forms.heading_key(pairs[0][0]) in _NAME[:3]) if pairs else 0
    return _of_pairs(location.name, places[start:], pairs[start:])


def _of_pairs(source: str, places: list[str], pairs: list[tuple]) -> AnswerTable:
    columns = [Column.of("", [pair[i] for pair in pairs]) for i in (0, 1)]
    return AnswerTable(source, places, others=[], required=columns)
