"""A table of answers of any kinds, such as the answers.csv that a run exports."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask.answers.forms import AnswerTable, Form
from relcon_dask.answers.matching import matched, with_fates
from relcon_dask.answers.row_finder import RowFinder
from relcon_dask.answers.table import COMPARISONS, NAMINGS, STEERING, UNCHANGED, Answers
from relcon_dask.errors import InputError
from relcon_dask.inputs.frames import as_arrow
from relcon_dask.locations import Location, is_path
from relcon_dask.wording import count, did_you_mean, listed, quoted

GIVEN = "given"  # the step of all answers that a run is given, unless they have their own
NAME_HEADINGS = "segment", "segment name", "label", "name", "class", "group", "cluster"
_PLAIN = "kind", "a", "b", "c", "weight", "by", "step", "source", "sampling", "replaces"
FORM = Form(
    ("kind", "a"),
    {key: (key,) for key in (*_PLAIN, "hashes", "details")} | {"name": NAME_HEADINGS},
    lambda *_: False,
    strict=True,
)
_WIDTHS = COMPARISONS | NAMINGS | dict.fromkeys(STEERING, 0)
_SAMPLINGS = "chosen", "shown", "random"
_HASH = re.compile("h[0-9a-f]{16}")  # the letter keeps a spreadsheet from seeing a number


def hash_cells(answers: Answers) -> list[str]:
    """For each answer, what its cell under "hashes" holds."""
    texts = [each and f"h{each:016x}" for each in answers.arrow("hashes").to_pylist()]
    texts = ["h" + "0" * 16 if each == 0 else each for each in texts]
    own = (texts[a:b] for a, b in zip(answers.offsets[:-1], answers.offsets[1:], strict=True))
    return [" ".join(each) if all(each) else "" for each in own]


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


def read_mixed(found: AnswerTable, weights: np.ndarray, finder: RowFinder) -> Answers:
    """A line with hashes is about rows with those cells, wherever in the table they are now."""
    places, kinds = found.places, _kinds(found)
    widths, names = np.array([_WIDTHS[kind] for kind in kinds], int), found.text("name")
    for i in np.flatnonzero(np.isin(kinds, list(NAMINGS)) & pd.isna(names))[:1]:
        raise InputError(f"{places[i]}: an example needs a name. Fill it in, or remove the line.")
    hashes = [_hashes(*each) for each in zip(found.text("hashes"), places, strict=True)]
    hashed = np.array([bool(each) for each in hashes], bool)
    columns = [found.columns.get(item, pa.repeat("", len(places))) for item in "abc"]
    rows, ids = finder.lookup_all(columns), np.column_stack([found.text(item) for item in "abc"])
    for width in 1, 2, 3:
        finder.check(rows[:, :width], columns, places, (widths == width) & ~hashed & (weights > 0))

    items: list[tuple[int, str | None, int | None]] = []
    details, sizes = found.text("details"), widths.copy()
    for i, width in enumerate(widths):
        if pd.notna(ids[i, width:]).any():
            raise InputError(
                f"{places[i]}: {quoted(kinds[i])} is about {count(width, 'row')}, and this line has"
                " more."
            )
        sizes[i] = width or _rows_steered(details[i], places[i])
        if len(hashes[i]) != sizes[i] and (hashed[i] or not width):
            raise InputError(
                f"{places[i]}: expected {sizes[i]} hashes, but found {len(hashes[i])}."
            )
        known = (
            zip(rows[i, :width], ids[i, :width], strict=True) if width else [(-1, None)] * sizes[i]
        )
        items += [(*row, own) for row, own in zip(known, hashes[i] or [None] * width, strict=True)]

    def column(key: str, default: Any) -> np.ndarray:
        return np.where(pd.isna(given := found.text(key)), default, given)

    shown = np.isin(kinds, ["odd one out", "all alike", "all different"])
    sampling = column("sampling", np.where(shown, "shown", "chosen"))
    for i in np.flatnonzero(~np.isin(sampling, _SAMPLINGS))[:1]:
        raise InputError(f"{places[i]}: sampling must be one of {listed(_SAMPLINGS)}.")
    answers = Answers.of(
        sizes,
        np.array([row for row, _, _ in items], np.int64),
        ids=None if finder.table.ids is None else [each for _, each, _ in items],
        hashes=[each for _, _, each in items],
        step=column("step", GIVEN),
        by=found.text("by"),
        source=column("source", found.source),
        origin=places,
        kind=kinds,
        value=np.where(np.isin(kinds, list(COMPARISONS)), None, names),
        weight=weights,
        sampling=sampling,
        details=details,
    ).only(weights > 0)
    return _found_by_hash(answers, finder, found.source) if hashed.any() else answers


def _found_by_hash(answers: Answers, finder: RowFinder, source: str) -> Answers:
    answers = matched(answers, finder.table)
    same = answers["states"][answers.has("hashes")] == UNCHANGED
    if not same.any():
        raise InputError(
            f"No row of {finder.table.name} has the cells that the answers in {source} were about."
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


def _hashes(cell: str | None, place: str) -> list[int]:
    words = (cell or "").split()
    if not all(map(_HASH.fullmatch, words)):
        raise InputError(f"{place}: the hashes are not as they were exported. Empty the cell.")
    return [int(word[1:], 16) for word in words]


def _rows_steered(details: str | None, place: str) -> int:
    """The number of rows that a rename, merge or split recorded, if its details are whole."""
    try:
        match json.loads(details or ""):
            case {"named": list(old), "names": [_] | [_, _] as new, "groups": list(groups)}:
                names = [*old, *new, *(each["name"] for each in groups if each["name"] is not None)]
                sizes = [each["rows"] for each in groups if each["steered"] in (True, False)]
                whole = all(type(size) is int and size >= 0 for size in sizes)
                if whole and len(sizes) == len(groups) and all(type(n) is str for n in names):
                    return sum(sizes)
    except (ValueError, TypeError, KeyError):
        pass
    raise InputError(
        f"{place}: a rename, merge or split needs its details, as answers.csv exports them."
    )
