"""A list of the segments' names, with any descriptions. Each name is an answer about no row."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from io import StringIO
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.answers import forms
from relcon_dask.answers.forms import AnswerTable, Column, Form
from relcon_dask.answers.spelling import Spellings
from relcon_dask.answers.table import GIVEN, LISTED, Answers
from relcon_dask.errors import InputError
from relcon_dask.locations import Location, is_path
from relcon_dask.tables.sources.text import open_text
from relcon_dask.taxonomy import SEPARATOR, Taxonomy
from relcon_dask.wording import listed, quoted

MOST = 5000
_NAME = (  # the finest first
    *("name", "segment", "segment name", "label", "intent", "topic", "theme", "class"),
    *("names", "segments", "labels", "intents", "topics", "themes", "classes"),
    *("subcategory", "category", "categories"),
)
_PARENT = "parent", "category"
_DESCRIPTION = "description", "definition", "meaning", "desc"
_FORM = Form([_NAME])
_HEADED = Form([(*_NAME, *_DESCRIPTION)])
_BULLET = r"^\s*([-*•]|\d+[.)]) "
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
    names[lines] = _spelled_alike(names[lines])
    first: dict[str, int] = {}
    for line in lines.tolist():
        earlier = first.setdefault(names[line], line)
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
    return Answers.of(
        sizes=np.zeros(len(described), int),
        rows=np.empty(0, np.int64),
        kind=LISTED,
        value=list(described),
        weight=weight,
        sampling="chosen",
        details=details,
    )


def pasted(text: str) -> Any:
    """Lines as a .txt file has them, or a sheet with its headings, for `read_listing`."""
    if found := _lines("The list", text):
        return found
    try:
        return pd.read_csv(StringIO(text), sep=None, engine="python", dtype=str, na_filter=False)
    except ValueError as error:
        raise InputError(f"The list has headings, but can't be read as a sheet: {error}") from None


def _spelled_alike(names: Iterable[str]) -> list[str]:
    spellings, paths = Spellings(), (Taxonomy().path(" ".join(name.split())) for name in names)
    return [spellings.of(SEPARATOR.join(path)) for path in paths]


def _table(source: Any) -> AnswerTable:
    """Its required columns are the names and the descriptions."""
    if isinstance(source, AnswerTable):
        return source
    if is_path(source):
        location = Location.of(source)
        if location.size() > _LARGEST:
            raise InputError(f"{location.name} is too large for a list of segments.")
        if PurePath(location.name).suffix.lower() in ("", ".txt"):
            text = location.read().decode(open_text(location, None).codec, "replace")
            if found := _lines(location.name, text):
                return found
    if isinstance(source, pd.Series | pd.DataFrame) and source.index.inferred_type == "string":
        source = dict(source) if source.ndim == 1 else _with_index(source)
    if forms.is_table(source):
        return _sheet(forms.read_table(source, "segments", _HEADED.fits))
    if not pd.api.types.is_list_like(source):
        raise InputError(f"segments must be a list of names or a file, not {quoted(source)}.")
    items = list(source.items() if isinstance(source, Mapping) else source)
    pairs = [tuple(each) if pd.api.types.is_list_like(each) else (each, None) for each in items]
    for i, pair in enumerate(pairs):
        is_pair = len(pair) == 2 and all(map(pd.api.types.is_scalar, pair))
        if isinstance(items[i], Mapping) or not is_pair:
            raise InputError(
                f"segments[{i}] must be a name, or a name and its description, not"
                f" {quoted(items[i])}."
            )
    return _of_pairs("segments", forms.indexed("segments", len(pairs)), pairs)


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The index holds the names, unless a column does."""
    return frame if _FORM.fits(list(map(str, frame))) else frame.reset_index(names="name")


def _sheet(found: AnswerTable) -> AnswerTable:
    """Any other column might hold a part of the names, so it is refused."""
    filled = [column for column in found.others if column.filled.any()]
    names, descriptions = found.find(*_NAME), found.optional(*_DESCRIPTION)
    if names is None and len(filled) == 1 and filled[0] is not descriptions:
        names = filled[0]
    parents = found.find(*_PARENT)
    unknown = [
        each for each in filled if all(each is not x for x in (names, descriptions, parents))
    ]
    if unknown or (names is None and filled):
        headings = [each.heading for each in unknown]
        cause = f"cannot place {listed(headings)}" if names else 'no column is headed "name"'
        raise InputError(
            f'{found.source}: {cause}. A list of segments has the column "name", and may have'
            ' "parent" and "description". Or save one name to a line as a .txt file.'
        )
    if names and parents and parents is not names:
        names = Column.of("", _paths(found, names.values(), parents.values()))
    return replace(found, required=[names or found.optional("name"), descriptions])


def _paths(found: AnswerTable, names: np.ndarray, parents: np.ndarray) -> list[str]:
    """A parent that has a line of its own may have a parent too."""
    above = defaultdict[str, set](set)
    for name, parent in zip(names, parents, strict=True):
        if name and parent and name != parent:
            above[name].add(parent)
    paths = []
    for place, name, parent in zip(found.places, names, parents, strict=True):
        path = [parent, name]
        while options := above.get(path[0]):
            if len(options) > 1 or options & {*path}:
                raise InputError(
                    f"{place}: it is unclear what {quoted(path[0])} lies under. Give each parent's"
                    f' whole path, such as "Bank{SEPARATOR}Cards".'
                )
            path.insert(0, *options)
        paths.append(SEPARATOR.join(filter(None, path)))
    return paths


def _lines(source: str, text: str) -> AnswerTable | None:
    """A name may hold commas, so only a tab parts it from its description. None for a sheet."""
    lines = text.lstrip("\ufeff").splitlines()
    header = [forms.heading_key(each.strip('"')) for each in re.split("[,;\t]", "".join(lines[:1]))]
    is_headed = set(header) <= {*_NAME, *_PARENT, *_DESCRIPTION}
    if is_headed and len(header) > 1:
        return None
    if '\t"' in text:  # a spreadsheet has quoted a cell of several lines
        rows = csv.reader(text.lstrip("\ufeff").splitlines(keepends=True), "excel-tab")
        lines = ["\t".join(" ".join(cell.split()) for cell in row) for row in rows]
    parted = (re.sub(_BULLET, "", line).partition("\t") for line in lines)
    pairs = [(name, description) for name, _, description in parted]
    places = [f"{source}, line {number + 1}" for number in range(len(pairs))]
    start = 1 if is_headed else 0
    return _of_pairs(source, places[start:], pairs[start:])


def _of_pairs(source: str, places: list[str], pairs: list[tuple]) -> AnswerTable:
    columns = [Column.of("", [pair[i] for pair in pairs]) for i in (0, 1)]
    return AnswerTable(source, places, others=[], required=columns)
