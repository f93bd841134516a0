"""Question sheets: those of names and of pairs, and the hashes that tie any sheet to its rows."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from relcon_dask.answers.examples import label_names
from relcon_dask.answers.forms import AnswerTable, Column, Form
from relcon_dask.answers.matching import matched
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
    return words or "?" * len(cell)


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
    return next((kind for kind, said in _PAIR_REPLIES.items() if re.fullmatch(said, words)), None)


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


def noting_other_rows(sheets: list[Answers], table: Table) -> Answers:
    """No answers, but a note if any of these name rows that are not as their sheet showed them."""
    answers = Answers.joined([each for each in sheets if each.has("hashes").any()])
    now = matched(answers, table)
    differs = (now["states"] != UNCHANGED) | (now["rows"] != answers["rows"])
    if not len(lines := np.unique(answers.owners[differs])):
        return Answers()
    note = (
        f"The rows of {count(len(lines), 'answer')} don't have the cells that they had when their"
        f" sheet was written, the first at {answers['origin'][lines[0]]}. Those were applied to the"
        " rows that they name now. If the sheet is for another table, leave it out."
    )
    return replace(Answers(), notes=(note,))
