"""A table of answers of any kinds, such as the answers.csv that a run exports."""

import contextlib
import json
from dataclasses import replace

import numpy as np
import pandas as pd

from relcon_dask.answers.columns import clustered_column, refuse_ignoring_all
from relcon_dask.answers.examples import NAME_HEADINGS, label_names
from relcon_dask.answers.forms import AnswerTable, Form, heading_key
from relcon_dask.answers.matching import matched_by_hash
from relcon_dask.answers.row_finder import RowFinder
from relcon_dask.answers.sheets import hashes_in
from relcon_dask.answers.table import (
    COMPARISONS,
    GIVEN,
    IGNORE,
    LISTED,
    MARKS,
    NAMINGS,
    PLAIN,
    STEERING,
    Answers,
)
from relcon_dask.errors import InputError
from relcon_dask.tables import Table
from relcon_dask.taxonomy import SEPARATOR
from relcon_dask.wording import count, did_you_mean, listed, quoted

FORM = Form([["kind"], ["a", "row a"]])
_N_ROWS = COMPARISONS | NAMINGS | dict.fromkeys([*STEERING, *MARKS, LISTED], 0)


def read_mixed(found: AnswerTable, weights: np.ndarray, finder: RowFinder) -> Answers:
    """A line with hashes is about rows with those cells, wherever in the table they are now."""

    def column(heading: str, default: object = None) -> np.ndarray:
        given = found.optional(heading)
        return np.where(given.filled, given.values(), np.array(default, object))

    kinds, details, hashed = _kinds(found), column("details"), column("hashes")
    names, widths = _names(found, kinds), np.array([_N_ROWS[kind] for kind in kinds], int)
    is_mark, is_listed = np.isin(kinds, MARKS), kinds == LISTED
    details[is_listed] = [_description(cell) for cell in details[is_listed]]
    if found.find("verdict") and not found.find("step"):  # release 0.2, whose names had no parents
        details[[SEPARATOR in (name or "") for name in names]] = PLAIN
    marks = np.flatnonzero(is_mark & (weights > 0))
    names[marks] = _marked_columns(found, marks, names, finder.table)
    last_marks = dict(zip(names[marks], kinds[marks], strict=True))
    refuse_ignoring_all({name for name in last_marks if last_marks[name] == IGNORE}, finder.table)
    shown = np.isin(kinds, ["odd one out", "all alike", "all different"])
    sampling = found.sampling(np.where(shown, "shown", "chosen"))
    items = [found.required[1], found.optional("b", "row b"), found.optional("c", "row c")]
    is_own = np.arange(3) < widths[:, None]
    if (extra := np.column_stack([each.filled for each in items]) & ~is_own).any():
        kind = kinds[extra.any(axis=1).argmax()]
        about = f"{quoted(kind)} is about {count(_N_ROWS[kind], 'row')}"
        raise InputError(f"{found.place(extra)}: {about}, but the line has more.")
    needed = is_own & ((weights > 0) & pd.isna(hashed))[:, None]
    rows = np.where(needed, finder.rows(found, items, needed), finder.by_number(*items))
    ids = np.column_stack([each.values() for each in finder.added_ids(found, items) or items])
    ids[needed | (finder.table.ids is None)] = None

    sizes, positions, known_ids, hashes = [], list[int](), list[str | None](), list[int | None]()
    for i, (place, width) in enumerate(zip(found.places, widths, strict=True)):
        if is_mark[i] or is_listed[i]:
            sizes.append(0)
            continue
        sizes.append(width or _rows_steered(details[i], names[i], place))
        if width:
            positions += list(rows[i, :width])
            known_ids += list(ids[i, :width])
        else:  # steering knows only hashes
            positions += [-1] * sizes[-1]
            known_ids += [None] * sizes[-1]
        if width and not hashed[i]:
            hashes += [None] * width
        else:
            hashes += hashes_in(hashed[i], sizes[i], place)
    answers = Answers.of(
        sizes,
        np.array(positions, np.int64),
        ids=known_ids,
        hashes=hashes,
        step=column("step", GIVEN),
        by=column("by"),
        source=found.sources(column("source", found.source)),
        origin=found.places,
        kind=kinds,
        value=names,
        weight=weights,
        sampling=sampling,
        details=details,
    )
    kept = (weights > 0) & ~(needed & (rows < 0)).any(axis=1)
    order = np.argsort(pd.to_numeric(column("sequence"), errors="coerce"), kind="stable")
    answers = replace(answers, lines=answers.lines.take(order[kept[order]]), notes=(*found.notes,))
    return matched_by_hash(answers, finder.table, found.source)


def _names(found: AnswerTable, kinds: np.ndarray) -> np.ndarray:
    """An exported line has its name just as the analyst gave it, even if that is "NA"."""
    given, is_naming = found.optional(*NAME_HEADINGS), np.isin(kinds, [*NAMINGS, LISTED])
    names, typed = given.values(), is_naming & ~found.optional("step", "verdict").filled
    names[typed] = label_names(given._replace(text=given.text.filter(typed)))
    if (nameless := is_naming & pd.isna(names)).any():
        raise InputError(f"{found.place(nameless)}: an example needs a name, or must be removed.")
    names[np.isin(kinds, list(COMPARISONS))] = None
    return names


def _description(cell: str | None) -> str | None:
    """The details of a listed name: as they were exported, or else its description as typed."""
    with contextlib.suppress(ValueError, TypeError, KeyError):
        cell = str(json.loads(cell or "")["description"])
    return cell and json.dumps({"description": cell}, ensure_ascii=False)


def _marked_columns(
    found: AnswerTable, lines: np.ndarray, names: np.ndarray, table: Table
) -> list[str]:
    """A line that was typed in must name one of the table's. An exported one's may have gone."""
    columns, exported = [], found.optional("step", "verdict").filled
    for line in lines:
        if names[line] is None:
            raise InputError(f'{found.places[line]}: give the column to mark, under "name".')
        try:
            columns.append(names[line] if exported[line] else clustered_column(names[line], table))
        except InputError as error:
            raise InputError(f"{found.places[line]}: {error}") from None
    return columns


def _kinds(found: AnswerTable) -> np.ndarray:
    kinds = np.array([heading_key(cell) for cell in found.required[0].text.to_pylist()], object)
    if (unknown := ~np.isin(kinds, list(_N_ROWS))).any():
        kind = kinds[unknown.argmax()]
        fault = f"must be one of {listed(list(_N_ROWS), 99)}.{did_you_mean(kind, _N_ROWS)}"
        raise InputError(f"{found.place(unknown)}: the kind is {quoted(kind)}, but {fault}")
    return kinds


def _rows_steered(details: str | None, name: str | None, place: str) -> int:
    """The number of rows that a rename, merge or split recorded, if its line is as exported."""
    with contextlib.suppress(ValueError, TypeError, KeyError):
        step = json.loads(details or "")
        old, new, groups = step["named"], step["names"], step["groups"]
        types = {(type(g["name"] or ""), type(g["steered"]), type(g["rows"])) for g in groups}
        is_sound = types <= {(str, bool, int)} and all(type(each) is str for each in old + new)
        if is_sound and type(new) is list and len(new) in (1, 2) and name == " and ".join(new):
            return sum(max(group["rows"], 0) for group in groups)
    raise InputError(
        f"{place}: a rename, merge or split must keep its name and details as answers.csv has"
        " them. Restore the line, or remove it."
    )
