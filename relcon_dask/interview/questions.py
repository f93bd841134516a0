"""`Question`: what an interview asks, and the replies that it takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.answers import Standing
from relcon_dask.errors import InputError
from relcon_dask.guided.tree import pairwise_squares
from relcon_dask.interview.choosing import QUESTION_WIDTHS, Pick
from relcon_dask.interview.drafts import Draft
from relcon_dask.tables import Table
from relcon_dask.tables.table import row_names
from relcon_dask.wording import listed, quoted

ODD_REPLIES = "a", "b", "c", "all alike", "all different"
_UNLIKELY = 0.1  # the odds of a name against the guess, below which it may well be a slip
_KNOWN = 2  # examples
_EXAMPLES = 20  # that come with a question

Reader = Callable[[Sequence[int]], pd.DataFrame]  # of some of the table's rows


@dataclass(frozen=True)
class Question:
    """One question of an `Interview`.

    Attributes
    ----------
    kind : {"name", "same", "odd_one_out", "describe"}
        Reply to "name" with any name for the row's segment; to "same" with whether the two rows
        share one; and to "odd_one_out" with "a", "b", "c", "all alike" or "all different". Only an
        assistant is asked to "describe" typical rows of a segment: with a name and a description.
    rows : tuple of int
        The rows' positions in the table.
    ids : tuple
        Their ids, or their positions if the table has none.
    guess : str, bool or None
        The reply that the model expects, if it has one and the question is not `blind`.
    blind : bool
        Whether the guess is withheld: from an assistant, or from a person whose reply is to be
        compared with a colleague's.
    names : tuple of str
        The names that segments have so far. For "name" with a guess, the likeliest comes first.
    descriptions : dict
        For those of the names that have one.
    unlikely : tuple of str
        For "name", those of them that would go against a confident guess.
    table : DataFrame
        The rows as the table has them.
    examples : DataFrame
        The same for up to twenty other rows that people have named, indexed by name. They are the
        nearest to these.
    """

    kind: str
    rows: tuple[int, ...]
    ids: tuple[Any, ...]
    guess: Any
    blind: bool = field(repr=False)
    names: tuple[str, ...]
    descriptions: dict[str, str] = field(repr=False, compare=False)
    unlikely: tuple[str, ...] = field(repr=False)
    _subject: int = field(repr=False)
    _drawn: bool = field(repr=False)
    _examples: dict[int, str] = field(repr=False, compare=False)
    _read: Reader = field(repr=False, compare=False)

    @property
    def table(self) -> pd.DataFrame:
        return self._read(self.rows)

    @property
    def examples(self) -> pd.DataFrame:
        names = pd.Index(list(self._examples.values()), dtype=object, name="segment")
        return self._read(list(self._examples)).set_axis(names)


@dataclass(frozen=True)
class Asker:
    """Questions by a draft, however old it is, that offer the names which stand now."""

    table: Table
    draft: Draft
    standing: Standing
    read: Reader

    def posed(self, kind: str, pick: Pick) -> Question | None:
        """None, unless the draft has the rows."""
        places = self.draft.pool.places_of_rows(pick.rows)
        if places.min() < 0:
            return None
        if pick.blind:
            guess, unlikely, names = None, list[str](), sorted(self.names, key=str.casefold)
        else:
            guess, unlikely, names = self._expected(kind, places)
        return Question(
            kind=kind,
            rows=tuple(pick.rows),
            ids=tuple(row_names(self.table.ids, np.array(pick.rows)).tolist()),
            guess=guess,
            blind=pick.blind,
            names=tuple(names),
            descriptions={name: text for name, text in self.standing.descriptions.items() if text},
            unlikely=tuple(name for name in names if name in unlikely),
            _subject=pick.subject,
            _drawn=pick.drawn,
            _examples=self._nearest_examples(places),
            _read=self.read,
        )

    @cached_property
    def names(self) -> list[str]:
        """People's, and those of an assistant that have earned some rows."""
        earned = set(self.draft.earned_names)
        own = self.standing.peoples_names
        return own + [name for name in self.standing.names[len(own) :] if name in earned]

    @cached_property
    def examples(self) -> pd.Series:
        """The last name that people gave to each row that the draft has, by its place there."""
        evidence = self.standing.evidence
        named = evidence.only(evidence.names >= 0)
        places = self.draft.pool.places_of_rows(named.rows[:, 0])
        found = pd.Series(np.array(self.standing.names, object)[named.names], places)
        return found[(places >= 0) & ~found.index.duplicated(keep="last")]

    def _nearest_examples(self, places: np.ndarray) -> dict[int, str]:
        others = self.examples.drop(places, errors="ignore")
        points = self.draft.placed.sample.smooth
        apart = pairwise_squares(points[others.index], points[places]).min(axis=1)
        nearest = others.iloc[np.argsort(apart, kind="stable")[:_EXAMPLES]]
        return dict(zip(self.draft.pool.rows[nearest.index].tolist(), nearest, strict=True))

    def _expected(self, kind: str, places: np.ndarray) -> tuple[Any, list[str], list[str]]:
        """The guess, the names that would go against it, and all names with the likeliest first."""
        draft, labels = self.draft, self.draft.labels[places].tolist()
        chances = dict(zip(draft.names[: draft.n_named], draft.chances[places[0]], strict=False))
        names = sorted(self.names, key=lambda name: -chances.get(name, 0))
        if kind == "same":
            return labels[0] == labels[1], [], names
        if kind == "odd_one_out":
            alone = [x for x, label in zip("abc", labels, strict=True) if labels.count(label) == 1]
            if len(alone) == 1:
                return alone[0], [], names
            return "all different" if alone else "all alike", [], names
        guess = draft.names[labels[0]]
        if labels[0] >= draft.n_named or guess not in names:
            return None, [], names
        # A name with few examples has yet to show how far it reaches.
        given = np.bincount(draft.pooled.evidence.names + 1, minlength=draft.n_named + 1)
        known = [name for name, own in zip(chances, given[1:], strict=True) if own >= _KNOWN]
        unlikely = [name for name in known if chances[name] < _UNLIKELY * chances[guess]]
        return guess, unlikely, sorted(names, key=lambda name: name != guess)


def checked_kinds(kinds: Sequence[str] | str | None) -> list[str]:
    """Those that are wanted, with the one that says most first."""
    if kinds is None:
        kinds = list(QUESTION_WIDTHS)
    wanted = [kinds] if isinstance(kinds, str) else list(kinds)
    if not wanted or not all(isinstance(kind, str) and kind in QUESTION_WIDTHS for kind in wanted):
        raise InputError(f"kinds must hold some of {listed(list(QUESTION_WIDTHS))}, not {kinds!r}.")
    return [kind for kind in ("name", "odd_one_out", "same") if kind in wanted]


def checked_name(name: Any) -> str:
    if name is None or not pd.api.types.is_scalar(name) or pd.isna(name) or not str(name).strip():
        raise InputError(f"A segment's name must be some text or a number, not {name!r}.")
    is_whole = isinstance(name, float | np.floating) and float(name).is_integer()
    return str(int(name) if is_whole else name).strip()


def checked_reply(kind: str, reply: Any) -> Any:
    if reply is None:
        return None
    if kind == "name":
        return checked_name(reply)
    if kind == "same":
        if not isinstance(reply, bool | np.bool_):
            raise InputError(f'The reply to "same" must be True, False or None, not {reply!r}.')
        return bool(reply)
    if not isinstance(reply, str) or reply.strip().lower() not in ODD_REPLIES:
        wanted = ", ".join(map(quoted, ODD_REPLIES))
        raise InputError(f'The reply to "odd_one_out" must be {wanted} or None, not {reply!r}.')
    return reply.strip().lower()
