"""The answers that stand, and the later ones that withdraw or correct them."""

import json
from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.listing import listing
from relcon_dask.answers.standing import UNKNOWN
from relcon_dask.answers.table import (
    COMPARISONS,
    LISTED,
    NAMINGS,
    PROPOSAL,
    STEERING,
    UNCHANGED,
    WITHDRAWAL,
    as_answer,
)
from relcon_dask.errors import InputError
from relcon_dask.interview.choosing import QUESTION_WIDTHS
from relcon_dask.interview.questions import checked_reply
from relcon_dask.interview.recording import Recorder
from relcon_dask.tables import Table
from relcon_dask.tables.table import row_names
from relcon_dask.wording import listed, quoted

ANSWER_WIDTHS = COMPARISONS | NAMINGS  # the rows of each kind of answer about rows
QUESTIONS = {width: kind for kind, width in QUESTION_WIDTHS.items()}
DISMISS = "dismiss"  # the kind of step that withdraws all of one author's answers


def answer_keys(answers: Answers) -> np.ndarray:
    """Each line's step, and its place in that. No later step changes either."""
    steps = pd.Series(answers["step"], dtype=object).fillna("")
    return (steps + "/" + steps.groupby(steps).cumcount().astype(str)).to_numpy(object)


def standing_answers(standing: Standing, table: Table) -> pd.DataFrame:
    """As `Interview.answers`."""
    answers, lines = standing.answers, _reviewed(standing)
    rows, ids = answers.first_three(answers["rows"]), answers.first_three(answers["ids"], None)
    ids[rows >= 0] = row_names(table.ids, rows[rows >= 0])
    widths = [ANSWER_WIDTHS.get(kind, 0) for kind in answers["kind"][lines]]

    def first(items: np.ndarray) -> list[tuple]:
        return [tuple(own[:n]) for own, n in zip(items[lines].tolist(), widths, strict=True)]

    columns = {
        "kind": answers["kind"][lines],
        "rows": first(np.where(rows >= 0, rows, np.array(None))),
        "ids": first(ids),
        "name": np.where(pd.isna(standing.values), answers["value"], standing.values)[lines],
        "replaced": [
            tuple(answers.details(line)["named"]) if kind in STEERING else ()
            for line, kind in zip(lines.tolist(), answers["kind"][lines], strict=True)
        ],
        **{name: answers[name][lines] for name in ("by", "source", "step")},
    }
    return pd.DataFrame(columns, pd.Index(answer_keys(answers)[lines], name="answer"), dtype=object)


def lines_of(standing: Standing, keys: list[Any]) -> np.ndarray:
    lines = _reviewed(standing)
    places = pd.Index(answer_keys(standing.answers)[lines]).get_indexer(list(map(str, keys)))
    if (places < 0).any():
        raise InputError(
            f"No answer {quoted(keys[places.argmin()])} stands: it may have been changed or"
            " withdrawn. `answers` lists those that do."
        )
    return np.unique(lines[places])


def lines_by(standing: Standing, by: Any) -> np.ndarray:
    """All of an author's answers about rows, and their proposals."""
    answers = standing.answers
    lines = np.concatenate([standing.lines, standing.delegated_lines, standing.proposals])
    authors = answers.authors[lines]
    if not isinstance(by, str) or by not in authors:
        known = f" Those that do are by {listed(sorted(set(authors)))}." if len(lines) else ""
        raise InputError(f"No answer by {quoted(by)} stands.{known}")
    return np.sort(lines[authors == by])


def withdrawals(standing: Standing, lines: np.ndarray) -> Answers:
    """Of any answers but steering. Other people's about the same rows go on standing."""
    own = standing.answers.only(np.isin(np.arange(len(standing.answers)), lines))
    about_rows = own.only(own.is_in("kind", [*ANSWER_WIDTHS, PROPOSAL]))
    withdrawn = zip(*(about_rows[name] for name in ("by", "kind", "value")), strict=True)
    details = [json.dumps({"of": each}, ensure_ascii=False) for each in withdrawn]
    marks = own.only(own.about_columns)
    return Answers.joined(
        [
            about_rows.with_columns(
                kind=WITHDRAWAL, value=None, details=details, replaces=about_rows["step"]
            ),
            marks.with_columns(kind=WITHDRAWAL),
            listing(dict.fromkeys(own["value"][own.is_in("kind", [LISTED])]), weight=0),
        ]
    )


def steering_step(standing: Standing, lines: np.ndarray, own_steps: set[str]) -> str | None:
    """The one of `own_steps` to take back whole, if any line renames, merges or splits."""
    answers = standing.answers
    steps = set(answers["step"][lines[answers.is_in("kind", STEERING)[lines]]])
    if len(steps) > 1:
        raise InputError("Withdraw one rename, merge or split at a time.")
    if not steps <= own_steps:
        raise InputError(
            "That step came from a file or an earlier store, so it can't be withdrawn here. Rename,"
            " merge or split the segments as they are now."
        )
    return steps.pop() if steps else None


def question_of(standing: Standing, line: int) -> str:
    """The kind of question whose reply could take that answer's place."""
    answers = standing.answers
    if (kind := answers["kind"][line]) not in ANSWER_WIDTHS:
        raise InputError(f"Only an answer about rows can be corrected. Withdraw {quoted(kind)}.")
    if min(answers.lines["rows"][line].as_py()) < 0:
        raise InputError("A row of that answer has left the table, so it can only be withdrawn.")
    return QUESTIONS[ANSWER_WIDTHS[kind]]


def correction(standing: Standing, record: Recorder, line: int, reply: Any) -> Answers:
    """A withdrawal, and an answer about the same rows as they are now."""
    answers, question = standing.answers, question_of(standing, line)
    reply = checked_reply(question, reply)
    if reply is None:
        raise InputError("A correction needs a reply. To give none, withdraw the answer.")
    kind, rows = as_answer(question, answers.lines["rows"][line].as_py(), reply)
    sampling = standing.sampling[line]
    if sampling == "selected" or answers.worst_states()[line] != UNCHANGED:
        sampling = "chosen"
    if question == "name":  # a move stays a move
        new = record.one(np.array(rows), sampling=sampling, kind=answers["kind"][line], value=reply)
    else:
        new = record.one(np.array(rows), sampling=sampling, kind=kind)
    return Answers.joined([withdrawals(standing, np.array([line])), new])


def _reviewed(standing: Standing) -> np.ndarray:
    """One about a changed row whose cells were not kept has no effect, and is left out."""
    return np.flatnonzero(standing.stands & (standing.rows != UNKNOWN).all(axis=1))
