"""A table of answers of any kinds, such as the answers.csv that a run exports."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask.answers.forms import AnswerTable, Form
from relcon_dask.answers.matching import matched, with_fates
from relcon_dask.answers.row_finder import RowFinder
from relcon_dask.answers.table import COMPARISONS, NAMINGS, STEERING, UNCHANGED, Answers
from relcon_dask.errors import InputError
from relcon_dask.locations import Location, is_path
from relcon_dask.tables.sources.frames import as_arrow
from relcon_dask.wording import count, did_you_mean, listed, quoted

GIVEN = "given"  # the step of all answers that a run is given, unless they have their own
NAME_HEADINGS = "segment", "segment name", "label", "name", "class", "group", "cluster"
_PLAIN = "kind", "a", "b", "c", "weight", "by", "step", "source", "sampling", "replaces"
FORM = Form(
    ("kind", "a"),
    {key: (key,) for key in (*_PLAIN, "hashes", "details", "sequence")} | {"name": NAME_HEADINGS},
    lambda *_: False,
    strict=True,
)
_WIDTHS = COMPARISONS | NAMINGS | dict.fromkeys(STEERING, 0)
_SAMPLINGS = "chosen", "shown", "random"
_FEWEST_FOUND = 0.1  # the share of a file's rows, below which it must be about another table
_HASH = re.compile("h[0-9a-f]{16}")  # the letter keeps a spreadsheet from seeing a number


def hash_cells(answers: Answers) -> list[str]:
    """For each answer, what its cell under "hashes" holds."""
    return [
        "" if None in hashes else " ".join(f"h{each:016x}" for each in hashes)
        for hashes in answers.lines["hashes"].to_pylist()
    ]


def is_table(source: Any) -> bool:
    return is_path(source) or isinstance(source, pd.DataFrame) or as_arrow(source) is not None


def each_source(given: Any) -> list[Any]:
    """The files and frames in an argument that may be a list of them."""
    if not isinstance(given, list | tuple):
        return [] if given is None else [given]
    return list(given) if not given or is_table(given[0]) or isinstance(given[0], dict) else [given]


def unknown_form(source: Any) -> InputError:
    name = Location.of(source).name if is_path(source) else "answers"
    return InputError(
        f"{name}: its headings don't say what kind of answers it holds. Expected kind, a, b, c and"
        " name; or a, b, c and perhaps odd; or the id and segment. Rows with no headings, and plain"
        " pairs, go under triplets, must_link, cannot_link or examples."
    )


class _Row(NamedTuple):
    position: int
    id: str | None
    hash: int | None


def read_mixed(found: AnswerTable, weights: np.ndarray, finder: RowFinder) -> Answers:
    """A line with hashes is about rows with those cells, wherever in the table they are now."""
    kinds, names = _kinds(found), found.text("name")
    for i in np.flatnonzero(np.isin(kinds, list(NAMINGS)) & pd.isna(names))[:1]:
        raise InputError(
            f"{found.places[i]}: an example needs a name. Fill it in, or remove the line."
        )
    names[np.isin(kinds, list(COMPARISONS))] = None

    def filled(key: str, default: Any) -> np.ndarray:
        return np.where(pd.isna(given := found.text(key)), default, given)

    shown = np.isin(kinds, ["odd one out", "all alike", "all different"])
    sampling = filled("sampling", np.where(shown, "shown", "chosen"))
    for i in np.flatnonzero(~np.isin(sampling, _SAMPLINGS))[:1]:
        raise InputError(f"{found.places[i]}: sampling must be one of {listed(_SAMPLINGS)}.")
    lines = list(_rows(found, kinds, weights > 0, finder))
    rows = [row for line in lines for row in line]
    answers = Answers.of(
        [len(line) for line in lines],
        np.array([row.position for row in rows], np.int64),
        ids=None if finder.table.ids is None else [row.id for row in rows],
        hashes=[row.hash for row in rows],
        step=filled("step", GIVEN),
        by=found.text("by"),
        source=filled("source", found.source),
        origin=found.places,
        kind=kinds,
        value=names,
        weight=weights,
        sampling=sampling,
        details=found.text("details"),
    )
    order = np.argsort(pd.to_numeric(found.text("sequence"), errors="coerce"), kind="stable")
    answers = replace(answers, lines=answers.lines.take(order)).only(weights[order] > 0)
    answers = replace(answers, notes=tuple(found.notes))
    return _found_by_hash(answers, finder, found.source) if answers.has("hashes").any() else answers


def _rows(
    found: AnswerTable, kinds: np.ndarray, used: np.ndarray, finder: RowFinder
) -> Iterator[list[_Row]]:
    """Those of each line. Steering knows its rows by their hashes alone."""
    widths, cells = np.array([_WIDTHS[kind] for kind in kinds], int), found.text("hashes")
    columns = [found.columns.get(item, pa.repeat("", len(kinds))) for item in "abc"]
    rows, ids = finder.lookup_all(columns), np.column_stack([found.text(item) for item in "abc"])
    for width in 1, 2, 3:
        checked = used & (widths == width) & pd.isna(cells)
        finder.check(rows[:, :width], columns, found.places, checked)
    details, names = found.text("details"), found.text("name")
    for i, (place, width) in enumerate(zip(found.places, widths, strict=True)):
        if pd.notna(ids[i, width:]).any():
            about = count(width, "row")
            raise InputError(
                f"{place}: {quoted(kinds[i])} is about {about}, but the line has more."
            )
        known = list(zip(rows[i, :width], ids[i, :width], strict=True))
        known = known or [(-1, None)] * _rows_steered(details[i], names[i], place)
        hashes = _hashes(cells[i], place) or [None] * width
        if len(hashes) != len(known):
            raise InputError(f"{place}: expected {len(known)} hashes, but found {len(hashes)}.")
        yield [_Row(*row, own) for row, own in zip(known, hashes, strict=True)]


def _found_by_hash(answers: Answers, finder: RowFinder, source: str) -> Answers:
    answers = matched(answers, finder.table)
    same = answers["states"][answers.has("hashes")] == UNCHANGED
    if same.mean() < _FEWEST_FOUND:
        raise InputError(
            f"{finder.table.name} has hardly any of the rows that {source} is about, as they were."
            " If its values or columns have changed, give the answers' store as previous"
            " (--previous), which has those cells. To apply the answers to the rows as they are"
            ' now, delete the column "hashes" and any line that renames, merges or splits.'
        )
    opening = f"Read {count(len(answers), 'answer')} from {source}."
    return answers if same.all() else with_fates(answers, [opening])


def _kinds(found: AnswerTable) -> np.ndarray:
    kinds = [" ".join(re.split(r"[\s_-]+", (cell or "").lower())) for cell in found.text("kind")]
    for kind, place in zip(kinds, found.places, strict=True):
        if kind not in _WIDTHS:
            raise InputError(
                f"{place}: the kind is {quoted(kind)}, but must be one of"
                f" {listed(list(_WIDTHS), 99)}.{did_you_mean(kind, _WIDTHS)}"
            )
    return np.array(kinds, object)


def _hashes(cell: str | None, place: str) -> list[int | None]:
    words = (cell or "").split()
    if not all(map(_HASH.fullmatch, words)):
        raise InputError(f"{place}: the hashes are not as they were exported. Empty the cell.")
    return [int(word[1:], 16) for word in words]


def _rows_steered(details: str | None, name: str | None, place: str) -> int:
    """The number of rows that a rename, merge or split recorded, if its line is as exported."""
    with contextlib.suppress(ValueError, TypeError, KeyError):
        match json.loads(details or ""):
            case {
                "named": list(old),
                "names": [str()] | [str(), str()] as new,
                "groups": list(listing),
            }:
                groups = [(each["name"], each["steered"], each["rows"]) for each in listing]
                whole = all(
                    isinstance(own, str | None) and type(steered) is bool and type(rows) is int
                    for own, steered, rows in groups
                )
                if whole and all(type(each) is str for each in old) and name == " and ".join(new):
                    return sum(max(rows, 0) for _, _, rows in groups)
    raise InputError(
        f"{place}: a rename, merge or split must keep its name and details as answers.csv has"
        " them. Restore the line, or remove it."
    )
