"""Rows about which people have given different answers, and the step that settles that."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np

from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.table import as_answer, as_reply
from relcon_dask.errors import InputError
from relcon_dask.interview.questions import checked_reply
from relcon_dask.interview.recording import Recorder
from relcon_dask.interview.review import QUESTIONS, withdrawals

QuestionRows = tuple[int, ...]  # ascending


def replies(standing: Standing, lines: np.ndarray) -> dict[QuestionRows, dict[int, Any]]:
    """For the present rows of each question, the reply on each of these lines about them.

    A picked triplet is no reply: it says less than that c is the odd one out.
    """
    found, kinds = defaultdict[QuestionRows, dict[int, Any]](dict), standing.answers["kind"]
    for line, three in zip(lines.tolist(), standing.rows[lines].tolist(), strict=True):
        own = [row for row in three if row >= 0]
        if kinds[line] != "triplet" and max(own) < standing.shape.n_rows:
            rows = tuple(sorted(own))
            found[rows][line] = as_reply(kinds[line], own, standing.values[line], rows)
    return found


def agree(standing: Standing, first: Any, second: Any) -> bool:
    """A name agrees with that of its parent."""
    if isinstance(first, str) and isinstance(second, str):
        is_within = standing.taxonomy.is_within
        return is_within(first, second) or is_within(second, first)
    return bool(first == second)


def disputed(
    standing: Standing, synonyms: Collection[set[str]]
) -> dict[QuestionRows, dict[str, Any]]:
    """Each person's last reply. A move settles all before it, and a merge will settle synonyms."""
    answers, found = standing.answers, {}
    kinds, authors = answers["kind"], answers.authors
    for rows, given in replies(standing, standing.lines).items():
        settled = max((line for line in given if kinds[line] == "move"), default=0)
        own = {authors[line]: reply for line, reply in given.items() if line >= settled}
        differ = any(not agree(standing, a, b) for a in own.values() for b in own.values())
        if differ and not any(set(own.values()) <= names for names in synonyms):
            found[rows] = own
    return found


def settlement(standing: Standing, record: Recorder, rows: np.ndarray, reply: Any) -> Answers:
    """An answer to a comparison, after the withdrawals of those that differ from it."""
    question = QUESTIONS[len(rows)]
    reply = checked_reply(question, reply)
    if reply is None:
        raise InputError("To settle a dispute, give the reply that is right.")
    kind, ordered = as_answer(question, rows.tolist(), reply)
    ascending = tuple(sorted(ordered))
    right = as_reply(kind, ordered, None, ascending)
    given = replies(standing, standing.lines)[ascending]
    wrong = np.array([line for line, each in given.items() if each != right], np.int64)
    answer = record.one(np.array(ordered), kind=kind, sampling="shown")
    return Answers.joined([withdrawals(standing, wrong), answer])
