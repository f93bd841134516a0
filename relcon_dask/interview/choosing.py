"""The rows of one person's next questions, apart from those that others are being asked about."""

import zlib
from collections.abc import Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from relcon_dask.answers import Standing
from relcon_dask.answers.journal import Journal
from relcon_dask.answers.table import COMPARISONS, NAMINGS, SKIP
from relcon_dask.errors import InputError
from relcon_dask.interview.chooser import Choice, Chooser
from relcon_dask.interview.drafts import Draft
from relcon_dask.stages.sample import pooled
from relcon_dask.store import fingerprint

QUESTION_WIDTHS = {"name": 1, "same": 2, "odd_one_out": 3}  # the rows of each kind of question
MOST = 1000  # questions at once
OVERLAP_EVERY = 8  # one question in so many is one that another person has answered
_OPEN = "open-"  # begins the name of the record of someone's open questions
_TRIES = 20  # for each question, to find one that has not been asked


class Pick(NamedTuple):
    rows: list[int]  # of the table, in the order in which they are shown
    subject: int = 0  # which of them the question sets out to place
    drawn: bool = False  # at random
    blind: bool = False  # the model's guess would give away someone else's answer


def checked_count(n: Any, most: int = MOST) -> int:
    if isinstance(n, bool) or not isinstance(n, Integral) or not 1 <= int(n) <= most:
        raise InputError(f"n must be a whole number from 1 to {most:,}, not {n!r}.")
    return int(n)


def chooser_for(
    draft: Draft, standing: Standing, *, fill: bool, seed: int, by: str | None, taken: Any
) -> Chooser:
    """By a draft that may be older than the answers. It leaves the `taken` rows to others."""
    pool, evidence = draft.pool, draft.pooled.evidence
    if standing is not draft.pooled.standing:
        evidence = pooled(standing, pool, fill, grow=False).evidence
    seen = np.r_[pool.places_of_rows(standing.skipped.ravel()), evidence.rows.ravel()]
    sample, seen = draft.placed.sample, np.unique(seen[seen >= 0])
    seed += zlib.crc32((by or "").encode())
    chooser = Chooser(sample, draft.verdicts.fitted, evidence, pool, seen=seen, seed=seed)
    free = chooser.fresh & ~np.isin(pool.rows[: pool.n_drawn], taken)
    if free.any():
        chooser.fresh = free
    return chooser


def picks(
    draft: Draft,
    standing: Standing,
    chooser: Chooser,
    *,
    kind: str,
    n: int,
    by: str | None,
    last: int | None = None,
) -> list[Pick]:
    """Up to n that differ. `last` is the row that their last comparison set out to place."""
    pool, width, found = draft.pool, QUESTION_WIDTHS[kind], list[Pick]()
    is_alike, asked = _of_width(standing, width), _asked(standing, width)
    n_own = int(np.sum(is_alike & standing.answers.is_in("by", [by])))
    overlaps = _overlaps(draft, standing, is_alike, width, by)
    [place] = pool.places_of_rows([-1 if last is None else last]).tolist()
    for attempt in range(_TRIES * n):
        is_turn = (n_own + len(found)) % OVERLAP_EVERY == OVERLAP_EVERY // 2
        if is_turn and (rows := next(overlaps, None)):
            found.append(Pick(chooser.rng.permutation(rows).tolist(), blind=True))
        elif choice := _choice(chooser, width, place if attempt == 0 else -1):
            # In any fixed order, a row's place would be a hint.
            places = chooser.rng.permutation(choice.rows).tolist()
            rows = pool.rows[places].tolist()
            if frozenset(rows) not in asked:
                asked.add(frozenset(rows))
                found.append(Pick(rows, subject=places.index(choice.rows[0]), drawn=choice.drawn))
        else:
            break
        if len(found) == n:
            break
    return found


def topped_up(
    chosen: list[Pick], draft: Draft, width: int, n: int, rng: np.random.Generator
) -> list[Pick]:
    """Once every row of a small table has been shown, any that were never compared will do."""
    pool, found = draft.pool, list(chosen)
    asked = _asked(draft.pooled.standing, width) | {frozenset(each.rows) for each in chosen}
    for _ in range(_TRIES * n):
        if len(found) == n:
            break
        rows = rng.choice(pool.rows[: pool.n_random], width, replace=False).tolist()
        if frozenset(rows) not in asked:
            asked.add(frozenset(rows))
            found.append(Pick(rows))
    return found


def _of_width(standing: Standing, width: int) -> np.ndarray:
    """Flags for people's answers and skips that are about so many rows."""
    answers = standing.answers
    is_reply = answers.is_in("kind", [*COMPARISONS, *NAMINGS, SKIP]) & ~answers.model_labelled
    return is_reply & (np.diff(answers.offsets) == width)


def _asked(standing: Standing, width: int) -> set[frozenset[int]]:
    """The rows of each of those that has not been replaced."""
    rows = standing.rows[_of_width(standing, width) & (standing.replaced_by < 0), :width]
    return set(map(frozenset, rows.tolist()))


def _choice(chooser: Chooser, width: int, last: int) -> Choice | None:
    if width == 1:
        return chooser.to_name()
    return chooser.to_compare(width, last if 0 <= last < len(chooser.fresh) else None)


def _overlaps(
    draft: Draft, standing: Standing, is_alike: np.ndarray, width: int, by: str | None
) -> Iterator[list[int]]:
    """The rows of questions that just one other person has answered, of those that are `is_alike`.

    Names that `by` has neither used nor been asked about come first, the most used of them first.
    """
    answers, lines = standing.answers, np.flatnonzero(is_alike & (standing.replaced_by < 0))
    if by is None or not len(lines):
        return
    rows = np.sort(standing.rows[lines, :width], axis=1)
    given = pd.DataFrame(
        {
            "question": np.unique(rows, axis=0, return_inverse=True)[1].ravel(),
            "name": pd.factorize(standing.values[lines])[0],
            "is_own": answers["by"][lines] == by,
        }
    )
    is_open = answers.has("by")[lines] & ~given["is_own"] & standing.stands[lines]
    is_open &= ~given["question"].duplicated(keep=False) & (standing.sampling[lines] != "selected")
    is_open &= (draft.pool.places_of_rows(rows.ravel()).reshape(rows.shape) >= 0).all(axis=1)
    given["met"] = given["question"].isin(given["question"][given["is_own"]])
    by_name = given.groupby("name")
    given["turn"] = by_name["met"].transform("sum") + is_open.groupby(given["name"]).cumsum()
    given["rarity"] = -by_name["met"].transform("size")
    yield from rows[given[is_open].sort_values(["turn", "rarity"], kind="stable").index].tolist()


def open_rows(journal: Journal, key: str, by: str | None) -> list[int]:
    """Those of the table `key` that others were last asked to place."""
    records = [each for each in journal.records(_OPEN) if each["by"] != by and each["table"] == key]
    return [row for each in records for row in each["rows"]]


def keep_open(journal: Journal, key: str, by: str | None, chosen: list[Pick]) -> None:
    """Only someone with a name can be told apart from the others."""
    if by is not None:
        rows = [each.rows[each.subject] for each in chosen]
        journal.keep_if_possible(_OPEN + fingerprint(by), {"by": by, "table": key, "rows": rows})
