"""The rows of an assistant's next questions."""

import zlib
from collections.abc import Iterator

import numpy as np

from relcon_dask.interview import choosing, proposals
from relcon_dask.interview.chooser import NAMING, doubt_of
from relcon_dask.interview.choosing import WIDTHS
from relcon_dask.interview.drafts import Draft

DESCRIBE = "describe"  # a kind of question
CHECK_EVERY = 4  # one question in so many is about rows that people have answered about


def assigned(draft: Draft, fill: bool, by: str, kind: str, n: int) -> list[list[int]]:
    """Up to n that it has not been asked already, unless its answer was withdrawn."""
    standing, answers = draft.pooled.standing, draft.pooled.standing.answers
    own = answers.model_labelled & answers.is_in("by", [by]) & (standing.replaced_by < 0)
    sizes = np.diff(answers.offsets)
    if kind == DESCRIBE:
        described = standing.items[(own & (sizes > max(WIDTHS.values())))[answers.owners]]
        return proposals.typical_rows(draft, described)[:n]
    width = WIDTHS[kind]
    earlier = standing.rows[own & (sizes == width), :width]
    asked = set(map(frozenset, earlier.tolist()))
    rng = np.random.default_rng([zlib.crc32(by.encode()), len(asked)])

    def unasked(options: list[list[int]]) -> Iterator[list[int]]:
        for rows in options:
            if frozenset(rows) not in asked:
                asked.add(frozenset(rows))
                yield rows

    if kind == "name":
        others = unasked(_to_name(draft, earlier, rng)[:, None].tolist())
    else:
        chooser = choosing.chooser_for(draft, standing, fill, len(asked), by, earlier.ravel())
        chosen = choosing.picks(draft, standing, chooser, kind, n, by=None)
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
    rows = draft.pool.rows[: draft.pool.n_drawn]  # which are in random order
    answered = np.r_[earlier.ravel(), draft.pooled.standing.evidence.mentioned]
    places = np.flatnonzero(~np.isin(rows, answered))
    odds = doubt_of(draft.chances[places]) ** NAMING.power + 1e-9
    doubtful = places[np.argsort(rng.exponential(size=len(places)) / odds)]
    return rows[np.c_[places, doubtful].ravel()]


def _checks(draft: Draft, width: int, n: int, rng: np.random.Generator) -> list[list[int]]:
    """Rows whose segments people's answers give, by themselves or beside each other."""
    rows = draft.pooled.standing.evidence.mentioned
    rows = rows[draft.pool.places_of_rows(rows) >= 0]
    if width == 1:
        return rng.permutation(rows)[:, None].tolist()
    return [rng.choice(rows, width, replace=False).tolist() for _ in range(n) if len(rows) >= width]
