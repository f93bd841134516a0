"""Question sheets: those of names and of pairs, and the hashes that tie any sheet to its rows."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from relcon_dask.answers.examples import label_names
from relcon_dask.answers.forms import AnswerTable, Column, Form
from relcon_dask.answers.matching import FEWEST_FOUND, matched
from relcon_dask.answers.row_finder import RowFinder
from relcon_dask.answers.table import SKIP, UNCHANGED, Answers
from relcon_dask.errors import InputError
from relcon_dask.tables import Table
from relcon_dask.wording import count, quoted

REPLY_HEADINGS = {"name": "segment", "same": "same", "odd_one_out": "odd"}  # by kind of question
NAMES = Form([["a", "row a"], ["segment"]])
PAIRS = Form([["a", "row a"], ["b", "row b"], ["same"]])
UNSURE = r"\?+|(i )?do( ?n['’o]?t) know|unsure|not sure|skip|n/a"
# A spreadsheet saves TRUE and FALSE in its own language.
_PAIR_REPLIES = {
    "must link": r"y|yes|t|true|wahr|vrai|verdadero|vero|waar|1([.,]0+)?|(the )?same|alike",
    "cannot link": r"n|no|f|false|falsch|faux|falso|onwaar|0([.,]0+)?|differ(ent)?|not( the)? same",
    SKIP: rf"{UNSURE}|unknown|na",
    "": "",
}


def in_words(cell: str) -> str:
    """A typed reply, whatever its case, spacing and final dot. A dash is a question mark."""
    words = " ".join(re.sub(r"[_-]|(?<=\w)[.!]$", " ", cell.casefold()).split())
    return "?" if cell and not words else words


def read_names(found: AnswerTable, finder: RowFinder) -> Answers:
    """From a sheet in the form `NAMES`."""
    reply = found.required[1]
    is_unsure = np.array([_is_unsure(cell) for cell in reply.values()], bool)
    names = np.full(len(is_unsure), None, object)
    names[~is_unsure] = label_names(reply._replace(text=reply.text.filter(~is_unsure)), found)
    sampling = found.sampling("shown")
    rows = finder.rows(found, found.required[:1], pd.notna(names)[:, None])
    note_unanswered(found, pd.isna(names))
    return found.answers(
        reply.filled,
        rows,
        hashes=row_hashes(found, 1, reply.filled),
        kind=np.where(pd.isna(names), SKIP, "example"),
        value=names,
        sampling=sampling,
    )


def _is_unsure(cell: str | None) -> bool:
    return bool(re.fullmatch(UNSURE, in_words(cell or "")))


def read_pairs(found: AnswerTable, finder: RowFinder) -> Answers:
    """From a sheet in the form `PAIRS`."""
    reply = found.required[2]
    kinds = [_pair_kind(cell or "") for cell in reply.values()]
    if None in kinds:
        line = kinds.index(None)
        raise InputError(
            f"{found.places[line]}: the reply under same is {quoted(reply.text[line])}, but must be"
            " yes, no, or ? for don't know."
        )
    answered = np.isin(np.array(kinds, object), ["must link", "cannot link"])
    rows = finder.rows(found, found.required[:2], answered[:, None])
    note_unanswered(found, ~answered)
    hashes = row_hashes(found, 2, reply.filled)
    return found.answers(
        reply.filled, rows, hashes=hashes, kind=np.array(kinds, object), sampling="shown"
    )


def _pair_kind(cell: str) -> str | None:
    words = in_words(cell)
    kinds = (kind for kind, pattern in _PAIR_REPLIES.items() if re.fullmatch(pattern, words))
    return next(kinds, None)


def note_unanswered(found: AnswerTable, flags: np.ndarray) -> None:
    if flags.any():
        questions = count(flags.sum(), "question")
        found.unanswered.append(
            f"Skipped {questions} with no answer, the first at {found.place(flags)}."
        )


def reply_columns(found: AnswerTable) -> list[Column]:
    """If it is a sheet of ours, which has hashes. Several kinds may have been pasted into one."""
    columns = filter(None, map(found.find, REPLY_HEADINGS.values()))
    return list(columns) if found.find("hashes") else []


def hash_cell(hashes: list[int]) -> str:
    """The letter keeps a spreadsheet from seeing a number."""
    return " ".join(f"h{each:016x}" for each in hashes)


def hashes_in(cell: str | None, size: int, place: str) -> list[int | None]:
    words = (cell or "").split()
    if not all(re.fullmatch("h[0-9a-f]{16}", word) for word in words):
        raise InputError(f"{place}: the hashes are not as they were exported. Empty the cell.")
    if len(words) != size:
        raise InputError(f"{place}: expected {size} hashes, but found {len(words)}.")
    return [int(word[1:], 16) for word in words]


def row_hashes(found: AnswerTable, width: int, needed: np.ndarray) -> np.ndarray:
    """(lines, width) of the cells that each row had when the sheet was written, or None."""
    column, hashes = found.optional("hashes"), np.full((len(found.places), width), None, object)
    cells = column.values()
    for line in np.flatnonzero(needed & column.filled):
        hashes[line] = hashes_in(cells[line], width, found.places[line])
    return hashes


def with_present_rows(given: Answers, sheet: str, table: Table) -> Answers:
    """Those about rows that have the cells which were shown, wherever those rows are now.

    A row with a named id stays that row.
    """
    if not (is_hashed := given.has("hashes")).any():
        return given
    found, notes = matched(given, table), list(given.notes)
    is_lost, has_moved = found["states"] != UNCHANGED, found["rows"] != given["rows"]
    if table.ids is not None and not table.encoding.id_is_inferred:
        is_lost |= has_moved
    remedy = 'To apply them to the rows as they are now, delete the column "hashes".'
    if np.mean(~is_lost[is_hashed]) < FEWEST_FOUND:
        raise InputError(
            f"{sheet} was written for another table, or for an earlier state of this one:"
            f" {table.name} has hardly any of its rows with the cells that they had. Tell its"
            f" answers to the store that it came from. {remedy}"
        )
    lines, origins = np.arange(len(given)), given["origin"]
    lost = np.isin(lines, given.owners[is_lost])
    if lost.any():
        notes.append(
            f"Left out {count(lost.sum(), 'answer')} about rows that have changed or gone since the"
            f" sheet was written, the first at {origins[lost][0]}. {remedy}"
        )
    if (moved := np.isin(lines, given.owners[has_moved]) & ~lost).any():
        notes.append(
            f"The rows of {count(moved.sum(), 'answer')} are elsewhere in the table, and were found"
            f" by their cells. The first is at {origins[moved][0]}."
        )
    return replace(found.only(~lost), notes=tuple(notes))


def noting_changed_rows(given: Answers, table: Table) -> Answers:
    """For a sheet whose ids say which rows it means, whatever their cells are now."""
    if not given.has("hashes").any():
        return given
    now = matched(given, table)
    differs = (now["states"] != UNCHANGED) | (now["rows"] != given["rows"])
    if not len(lines := np.unique(given.owners[differs])):
        return given
    note = (
        f"The rows of {count(len(lines), 'answer')} don't have the cells that they had when their"
        f" sheet was written, the first at {given['origin'][lines[0]]}. Those were applied to the"
        " rows that have their ids."
    )
    return replace(given, notes=(*given.notes, note))
