"""The rows of an assistant's next questions."""

import zlib
from collections.abc import Iterator

import numpy as np

from relcon_dask.guided.config import Config
from relcon_dask.interview import choosing, proposals
from relcon_dask.interview.chooser import NAMING, doubt_of
from relcon_dask.interview.choosing import QUESTION_WIDTHS
from relcon_dask.interview.drafts import Draft

DESCRIBE = "describe"  # a kind of question
CHECK_EVERY = 4  # one question in so many is about rows that people have answered about


def assigned(
    draft: Draft, *, fill: bool, by: str, person: str | None, kind: str, n: int
) -> list[list[int]]:
    """Up to n that it has not been asked already, unless its answer was withdrawn.

    They differ by the `person` who delegates, since two may use one assistant at once.
    """
    standing, answers = draft.pooled.standing, draft.pooled.standing.answers
    own = answers.model_labelled & answers.is_in("by", [by]) & (standing.replaced_by < 0)
    sizes = np.diff(answers.offsets)
    if kind == DESCRIBE:
        described = standing.items[(own & (sizes > max(QUESTION_WIDTHS.values())))[answers.owners]]
        return proposals.typical_rows(draft, described)[:n]
    width = QUESTION_WIDTHS[kind]
    earlier = standing.rows[own & (sizes == width), :width]
    asked = set(map(frozenset, earlier.tolist()))
    rng = np.random.default_rng([zlib.crc32(f"{by} {person}".encode()), len(asked)])

    def unasked(options: list[list[int]]) -> Iterator[list[int]]:
        for rows in options:
            if frozenset(rows) not in asked:
                asked.add(frozenset(rows))
                yield rows

    if kind == "name":
        others = unasked(_to_name(draft, earlier, rng)[:, None].tolist())
    else:
        seed = int(rng.integers(2**31))
        chooser = choosing.chooser_for(
            draft, standing, fill=fill, seed=seed, by=by, taken=earlier.ravel()
        )
        chosen = choosing.picks(draft, standing, chooser, kind=kind, n=n, by=None)
        others = unasked([each.rows for each in chosen])
    checks, found = unasked(_checks(draft, width, n, rng)), list[list[int]]()
    while len(found) < n:
        is_check = len(asked) % CHECK_EVERY == CHECK_EVERY - 1
        first, second = (checks, others) if is_check else (others, checks)
        if (rows := next(first, None) or next(second, None)) is None:
            break
        found.append(rows)
    return found


def _to_name(draft: Draft, earlier: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Doubtful rows, and by turns random ones, since the model may be sure and wrong."""
    rows = draft.pool.rows[: draft.pool.n_drawn]
    answered = np.r_[earlier.ravel(), draft.pooled.standing.evidence.mentioned]
    places = np.flatnonzero(~np.isin(rows, answered))
    odds = doubt_of(draft.chances[places]) ** NAMING.power + 1e-9
    doubtful = places[np.argsort(rng.exponential(size=len(places)) / odds)]
    # The metric is learned on the first rows, so only those can point it to columns.
    random = places[np.lexsort([rng.random(len(places)), places >= Config().learning_size])]
    return rows[np.c_[random, doubtful].ravel()]


def _checks(draft: Draft, width: int, n: int, rng: np.random.Generator) -> list[list[int]]:
    """Rows whose segments people's answers give, by themselves or beside each other.

    Every second comparison has neighbours in the order of the segments, which mostly share one.
    """
    places = draft.pool.places_of_rows(draft.pooled.standing.evidence.mentioned)
    places = rng.permutation(places[places >= 0])
    rows = draft.pool.rows[places]
    if width == 1:
        return rows[:, None].tolist()
    if len(rows) < width:
        return []
    ordered, found = rows[np.argsort(draft.labels[places], kind="stable")], []
    for start in rng.integers(len(rows) - width + 1, size=n):
        found.append(rng.permutation(ordered[start : start + width]).tolist())
        found.append(rng.choice(rows, width, replace=False).tolist())
    return found
