"""Decide from the columns' profiles what each column is, and how its file spells values."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from relcon_dask.errors import InputError
from relcon_dask.tables.encoding import loose
from relcon_dask.tables.ids import ID_NAME
from relcon_dask.tables.kinds import KINDS, Conventions, Doubt, Kind, Profile, infer
from relcon_dask.tables.kinds.boolean import Boolean
from relcon_dask.tables.kinds.category import Category
from relcon_dask.tables.kinds.date import Date
from relcon_dask.tables.kinds.embedding import Embedding
from relcon_dask.tables.kinds.number import Number
from relcon_dask.tables.kinds.profile import MANY
from relcon_dask.tables.kinds.prose import Prose
from relcon_dask.tables.kinds.text import Text
from relcon_dask.tables.options import Options, find_columns
from relcon_dask.tables.parts import Columns
from relcon_dask.tables.summary import Summary
from relcon_dask.tables.survey import survey
from relcon_dask.tables.texts.vectors import kind_of_prose
from relcon_dask.wording import count, listed, quoted

_INDEX_NAME = re.compile(
    r"(?i)index|row|unnamed: \d+|(s[lr]?|serial|row)[ _.-]*(no|nr|num|number)\.?"
)
_COUNTER_NAME = re.compile(
    r"(?i).*(#|№|(\b|_)(no|nr|num|number|serial|seq|sequence|idx))\.?|n[°º]?|s[/.]?[lnr]\.?"
    r"|\.\.\.1|level_0|_c0|l\.?p\.?|obs|line|record|counter"
)
_LEFT_OUT = "Left out because they look like ids"
_COUNTS_UP = "Used as numbers, though they count up like row numbers (drop them if they are)"


class Inference:
    """`kinds` has one for each picked column. Those of `Text` are left out."""

    def __init__(self, source: Columns, picked: list[str], options: Options) -> None:
        self._source, self._options = source, options
        self._treatments: dict[str, str] = {}  # of the columns whose kind's own note would not do
        self._asked: dict[str, type[Kind]] = {}
        self._free: set[str] = set()  # the columns whose kinds are to be inferred
        if options.encoding is None:
            for name, kind in (options.column_kinds or {}).items():
                column = find_columns(name, source.names, source.named, source.name)[0]
                self._asked[column] = KINDS[kind]
            self._free = set(picked) - self._asked.keys()
        id_like = set()
        if options.columns is None:
            id_like = {n for n in self._free if ID_NAME.fullmatch(n) or _INDEX_NAME.fullmatch(n)}
        as_text = {name for name, kind in self._asked.items() if kind is Text}
        surveyed = [name for name in picked if name not in as_text]
        self.profiles = {name: Profile() for name in as_text}
        self._treatments |= dict.fromkeys(as_text, "Left out as text, as asked")
        self.profiles |= survey(source, surveyed, id_like | self._asked.keys())
        if fitted := options.encoding:
            self.kinds = dict(zip(picked, map(fitted.kind, fitted.columns), strict=True))
        else:
            self.kinds = {name: self._kind(name, name in id_like) for name in picked}
            self._find_prose()
        self._notes: list[str] = []
        with self._refusing(None):
            self.conventions = self._conventions()

    @property
    def used(self) -> dict[str, Kind]:
        if used := {name: kind for name, kind in self.kinds.items() if not isinstance(kind, Text)}:
            return used
        raise InputError(
            " ".join([f"{self._source.name} has no column to cluster on.", *self.notes])
        )

    @property
    def notes(self) -> list[str]:
        """One for each treatment. A fitted table's have been given already."""
        if self._options.encoding is not None:
            return list(self._notes)
        treated: dict[str, list[str]] = {}
        for name, kind in self.kinds.items():
            if note := self._treatments.get(name) or kind.note(self.profiles[name]):
                treated.setdefault(note, []).append(name)
        return self._notes + [
            f"{note}: {count(len(columns), 'column')}, {listed(columns)}."
            for note, columns in treated.items()
        ]

    def revise(self, name: str, values: Summary, slot: int) -> None:
        """By the values of a column, which are in this slot."""
        n_rows, n_filled, kind = self._source.n_rows, values.counts[slot], self.kinds[name]
        least, greatest = float(values.least[slot]), float(values.greatest[slot])
        is_ticked = (
            n_filled < n_rows and least == greatest == 1 and self._asked.get(name) is not Number
        )
        is_even = 2 * values.sums[slot] == n_rows * (least + greatest)
        counts_up = is_even and greatest == least // 1 + n_rows - 1
        if not n_filled:
            self.kinds[name], self.profiles[name] = Text(), Profile()
        elif is_ticked and kind in (Number(), Boolean()):
            self.kinds[name] = Boolean(blank_is_no=True)
        elif counts_up and kind == Number() and name in self._free and n_rows > 11:
            self._treatments[name] = _COUNTS_UP
            if _COUNTER_NAME.fullmatch(name) and self._options.columns is None:
                self.kinds[name], self._treatments[name] = Text(), _LEFT_OUT

    def _kind(self, name: str, is_id_like: bool) -> Kind:
        found, n_rows = self.profiles[name], self._source.n_rows
        if name in self._asked:
            return self._asked[name].of(found, n_rows)
        with self._refusing(name):
            kind = infer(found, n_rows)
        are_distinct = len(found.lowest) >= max(3, min(0.9 * n_rows, MANY))  # but for a few slips
        if is_id_like and kind == Number() and are_distinct and not found.counts["fraction"]:
            kind, self._treatments[name] = Text(), _LEFT_OUT
        return kind

    def _find_prose(self) -> None:
        """Among the columns of text. Beside an earlier run, each stays as that one had it."""
        kinds, earlier = self.kinds, self._options.earlier_kinds
        worded = [n for n in kinds if n in self._free and isinstance(kinds[n], Text | Category)]
        others = [kind for name, kind in kinds.items() if not isinstance(kind, Text)]
        chosen = [name for name, kind in kinds.items() if isinstance(kind, Prose)]
        for name in worded:
            found, before, reason = self.profiles[name], earlier.get(loose(name)), None
            if not (isinstance(before, Prose) and found.filled):
                if not Prose.suits(name, found):
                    continue
                if any(isinstance(kind, Embedding) for kind in others):
                    reason = "beside an embedding"
                elif 2 * found.filled < self._source.n_rows and set(others) - {kinds[name]}:
                    reason = "since most rows have none"
                elif before is not None:
                    reason = "as in the earlier run"
            if reason is None:
                chosen.append(name)
            elif isinstance(kinds[name], Text):
                self._treatments[name] = (
                    f'Left out as text, {reason} (the kind "prose" clusters it)'
                )
        if chosen:
            kinds |= dict.fromkeys(chosen, kind_of_prose(self._options))

    def _conventions(self) -> Conventions:
        """Those that the cells prove. Where they prove none and it matters, a `Doubt`."""
        options, fitted = self._options, self._options.encoding
        numbers, dates = (
            {name: self.profiles[name] for name, own in self.kinds.items() if type(own) is kind}
            for kind in (Number, Date)
        )
        decimal, day_first = options.decimal, options.day_first
        if decimal is None:
            decimal = Number.decimal(numbers, self._source.separator)
            if decimal == ",":
                self._notes.append("Read the comma as the decimal mark.")
        if day_first is None and (order := Date.order(dates)):
            day_first = order == "day"
            self._notes.append(f"Read dates with the {order} first.")
        for name, found in dates.items():
            if options.first_year is None and "century" in found.doubts:
                median = None
                if fitted is not None and fitted.fills is not None:
                    median = fitted.fills[fitted.origins.searchsorted(list(self.kinds).index(name))]
                Date.check_century(name, found, median)
                self._notes.append(
                    f"Read the two-digit years in {quoted(name)} as 1969 to 2068. Set first_year"
                    " if they are earlier."
                )
        return Conventions(decimal or ".", day_first is not False, options.first_year or 1969)

    @contextmanager
    def _refusing(self, name: str | None) -> Iterator[None]:
        try:
            yield
        except Doubt as doubt:
            column = doubt.column or str(name)
            [rows] = self._source.search([doubt.cell], [column], whole=True)
            place = self._source.place(rows[0])
            cause = doubt.cause.format(quoted(doubt.cell))
            raise InputError(f"{place}, column {quoted(column)}: {cause}") from None
