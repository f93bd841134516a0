"""`Question`: what an interview asks, and the replies that it takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.answers import Standing
from relcon_dask.errors import InputError
from relcon_dask.interview.chooser import Chooser
from relcon_dask.interview.drafts import Draft
from relcon_dask.stages.sample import pooled
from relcon_dask.tables import Table
from relcon_dask.tables.table import row_names
from relcon_dask.wording import listed, quoted

WIDTHS = {"name": 1, "same": 2, "odd_one_out": 3}  # the kinds of question, and their rows
_ODD_REPLIES = "a", "b", "c", "all alike", "all different"
_UNLIKELY = 0.1  # the odds of a name against the guess, below which it may well be a slip
_KNOWN = 2  # examples


@dataclass(frozen=True)
class Question:
    """One question of an `Interview`.

    Attributes
    ----------
    kind : {"name", "same", "odd_one_out"}
        Reply to "name" with any name for the row's segment; to "same" with whether the two rows
        share one; and to "odd_one_out" with "a", "b", "c", "all alike" or "all different".
    rows : tuple of int
        The rows' positions in the table.
    ids : tuple
        Their ids, or their positions if the table has none.
    guess : str, bool or None
        The reply that the model expects, if it has one.
    names : tuple of str
        The names that segments have so far. For "name", the likeliest comes first.
    unlikely : tuple of str
        For "name", those of them that would go against a confident guess.
    table : DataFrame
        The rows as the table has them.
    """

    kind: str
    rows: tuple[int, ...]
    ids: tuple[Any, ...]
    guess: Any
    names: tuple[str, ...]
    unlikely: tuple[str, ...] = field(repr=False)
    _subject: int = field(repr=False)
    _drawn: bool = field(repr=False)
    _original: Callable[[Sequence[int]], pd.DataFrame] = field(repr=False, compare=False)

    @property
    def table(self) -> pd.DataFrame:
        return self._original(self.rows)


def chooser_for(draft: Draft, standing: Standing, fill: bool, seed: int) -> Chooser:
    """By a draft that may be older than the answers."""
    pool, evidence = draft.pool, draft.pooled.evidence
    if standing is not draft.pooled.standing:
        evidence = pooled(standing, pool, fill, grow=False).evidence
    seen = np.r_[pool.places_of_rows(standing.skipped.ravel()), evidence.rows.ravel()]
    sample, seen = draft.placed.sample, np.unique(seen[seen >= 0])
    return Chooser(sample, draft.chances, evidence, pool, seen, seed)


@dataclass(frozen=True)
class Asker:
    """Questions by a draft, however old it is, that offer the names which stand now."""

    table: Table
    draft: Draft
    standing: Standing

    def next(self, kind: str, chooser: Chooser, last: int | None) -> Question | None:
        """`last` is the row that the last comparison set out to place."""
        pool = self.draft.pool
        if kind == "name":
            choice = chooser.to_name()
        else:
            [place] = pool.places_of_rows([-1 if last is None else last]).tolist()
            choice = chooser.to_compare(WIDTHS[kind], place if 0 <= place < pool.n_drawn else None)
        if choice is None:
            return None
        # In any fixed order, a row's place would be a hint.
        places = chooser.rng.permutation(choice.rows).tolist()
        return self.posed(
            kind, pool.rows[places].tolist(), places.index(choice.rows[0]), choice.drawn
        )

    def posed(self, kind: str, rows: list[int], subject: int, drawn: bool) -> Question | None:
        """None, unless the draft has the rows."""
        draft, places = self.draft, self.draft.pool.places_of_rows(rows)
        if places.min() < 0:
            return None
        labels = draft.labels[places].tolist()
        chances = dict(zip(draft.names[: draft.n_named], draft.chances[places[0]], strict=False))
        names = sorted(self.standing.names, key=lambda name: -chances.get(name, 0))
        guess: Any = labels[0] == labels[-1]
        unlikely = []
        if kind == "name":
            likeliest = draft.names[labels[0]]
            guess = likeliest if labels[0] < draft.n_named and likeliest in names else None
            names.sort(key=lambda name: name != guess)
            if guess is not None:
                # A name with few examples has yet to show how far it reaches.
                given = np.bincount(draft.pooled.evidence.names + 1, minlength=draft.n_named + 1)
                known = [n for n, own in zip(chances, given[1:], strict=True) if own >= _KNOWN]
                unlikely = [n for n in known if chances[n] < _UNLIKELY * chances[guess]]
        elif kind == "odd_one_out":
            alone = [x for x, label in zip("abc", labels, strict=True) if labels.count(label) == 1]
            guess = "all alike" if not alone else alone[0] if len(alone) == 1 else "all different"
        return Question(
            kind=kind,
            rows=tuple(rows),
            ids=tuple(row_names(self.table.ids, np.array(rows)).tolist()),
            guess=guess,
            names=tuple(names),
            unlikely=tuple(name for name in names if name in unlikely),
            _subject=subject,
            _drawn=drawn,
            _original=self.table.original,
        )


def checked_kinds(kinds: Sequence[str] | str | None) -> list[str]:
    """Those that are wanted, with the one that says most first."""
    wanted = list(WIDTHS) if kinds is None else [kinds] if isinstance(kinds, str) else list(kinds)
    if not wanted or not all(isinstance(kind, str) and kind in WIDTHS for kind in wanted):
        raise InputError(f"kinds must hold some of {listed(list(WIDTHS))}, not {kinds!r}.")
    return [kind for kind in ("name", "odd_one_out", "same") if kind in wanted]


def checked_name(name: Any) -> str:
    if name is None or not pd.api.types.is_scalar(name) or pd.isna(name) or not str(name).strip():
        raise InputError(f"A segment's name must be some text or a number, not {name!r}.")
    is_whole = isinstance(name, float | np.floating) and float(name).is_integer()
    return str(int(name) if is_whole else name).strip()


def checked_author(by: Any) -> str | None:
    if by is not None and not (isinstance(by, str) and by.strip()):
        raise InputError(f"by must be the name of whoever answers, not {by!r}.")
    return by and by.strip()


def checked_reply(kind: str, reply: Any) -> Any:
    if reply is None:
        return None
    if kind == "name":
        return checked_name(reply)
    if kind == "same":
        if not isinstance(reply, bool | np.bool_):
            raise InputError(f'The reply to "same" must be True, False or None, not {reply!r}.')
        return bool(reply)
    if not isinstance(reply, str) or reply.strip().lower() not in _ODD_REPLIES:
        wanted = ", ".join(map(quoted, _ODD_REPLIES))
        raise InputError(f'The reply to "odd_one_out" must be {wanted} or None, not {reply!r}.')
    return reply.strip().lower()
