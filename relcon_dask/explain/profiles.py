"""The columns that tell segments apart, judged on a sample of rows."""

import copy
from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from relcon_dask.explain.vocabulary import WORD, MarkingWords, stand_in_columns
from relcon_dask.export.quantities import blanks, codes_by_label, columns_with_blanks
from relcon_dask.guided.layout import LEVEL, MEASURE
from relcon_dask.guided.metric import dense_columns
from relcon_dask.results import Run
from relcon_dask.stages.pool import Pool
from relcon_dask.tables import Encoding, Table
from relcon_dask.tables.kinds import Kind
from relcon_dask.tables.kinds.boolean import Boolean
from relcon_dask.tables.kinds.category import Category

_MAX_COLUMNS = 4096  # of a wider table, only this many are looked at
_NOISE = 3.0  # standard errors by which a column must set a segment apart
_FAINT = 0.15  # a smaller separation is not worth a line, however sure
_BAND_ROWS = 10  # fewer can lie close together by chance
_BAND = 0.7  # the least separation of a band
_SAME_FACT = 0.65  # two columns whose ranks correlate so well say one thing
_NAMED = 3  # values of a category, on one line


class _Line(NamedTuple):
    """Of a profile. `cluster_profiles` says what each field means."""

    column: str
    kind: str
    inside: float
    outside: float
    separation: float
    low: float = np.nan
    high: float = np.nan
    repeats: tuple[str, ...] = ()
    blank: float = 0
    blank_outside: float = 0


class _Band(NamedTuple):
    """A range of a column, and the shares of a segment's rows and of the others that lie in it."""

    low: float
    high: float
    inside: float
    outside: float


class _Feature(NamedTuple):
    """What a line of a profile may be about."""

    source: str  # the user's column
    heading: str
    kind: Kind


class Profiler:
    """Sampled rows, ranked once, so that any labels of them can be described quickly.

    The items of an embedding mean nothing to a reader, and are left out. No blank is filled in.
    """

    def __init__(
        self,
        encoding: Encoding,
        pool: Pool,
        weights: np.ndarray | None,
        ignored: list[str],
        open_table: Callable[[], Table | None],
    ) -> None:
        """`weights` are the metric's, if there is one. Nothing is said of `ignored` columns.

        The words of texts come from the table, if that can be opened.
        """
        texts = [name for name in stand_in_columns(encoding) if name not in ignored]
        self._words = MarkingWords(texts, pool.rows, open_table)
        self.ignored, heeded = ignored, encoding.apart_from(ignored)
        self.encoding, self.rows, self.encoded = encoding, pool.rows, pool.values
        columns = np.flatnonzero(heeded & np.isin(encoding.layout.roles, [MEASURE, LEVEL]))
        if len(columns) > _MAX_COLUMNS:
            use = (self.encoded != 0).sum(axis=0) if weights is None else weights
            best = np.argsort(-np.asarray(use).ravel()[columns], kind="stable")
            columns = np.sort(columns[best[:_MAX_COLUMNS]])
        self.features = [
            _Feature(name, encoding.display_names[j], kind)
            for j, (name, kind) in zip(columns, map(encoding.source, columns.tolist()), strict=True)
        ]
        values = dense_columns(self.encoded, columns)
        are_shares = np.array([each.kind.is_share for each in self.features], bool)
        values[:, are_shares] = np.nan_to_num(values[:, are_shares])
        names = columns_with_blanks(encoding, self.encoded)
        names += [name for name in encoding.prose if blanks(encoding, self.encoded, name).any()]
        names = [name for name in names if name not in ignored][:_MAX_COLUMNS]
        self.features += [_Feature(name, f"{name} = (blank)", Boolean()) for name in names]
        self.values = np.column_stack([values, *(blanks(encoding, self.encoded, n) for n in names)])
        self.counts = pool.counts.astype(np.float64)
        self.share = self.counts / self.counts.sum()

    @classmethod
    def of(cls, run: Run, open_table: Callable[[], Table | None] = lambda: None) -> "Profiler":
        weights = run["metric"]["weights"].read() if run.is_guided else None
        return cls(run.encoding, run.unfilled_pool(), weights, run.ignored, open_table)

    def among(self, kept: np.ndarray) -> "Profiler":
        """For the flagged rows alone, ranked afresh."""
        part = copy.copy(self)
        for cached in "ranks", "_variances":
            vars(part).pop(cached, None)
        part.rows, part.values, part.counts = self.rows[kept], self.values[kept], self.counts[kept]
        part.encoded = self.encoded[kept]
        part.share = part.counts / part.counts.sum()
        return part

    @cached_property
    def ranks(self) -> np.ndarray:
        """(rows, features) from −0.5 to 0.5."""
        ranks = [_ranks(column, self.share) for column in self.values.T]
        return np.array(ranks).reshape(self.values.shape[::-1]).T

    @cached_property
    def _variances(self) -> np.ndarray:
        return np.maximum(self.share @ self.ranks**2, 1e-12)

    def explained(self, labels: np.ndarray) -> np.ndarray:
        """For each of `features`, the share of its ranks' variance that lies between segments."""
        sizes, sums = self._sums(labels)
        return (sums**2 / np.maximum(sizes, 1e-12)).sum(axis=0) / self._variances

    def telling(self, labels: np.ndarray, weights: np.ndarray | None = None) -> list[str]:
        """The user's columns, the most telling first. `weights` are the metric's."""
        merits = dict.fromkeys(self.encoding.columns, 0.0)
        for feature, explained in zip(self.features, self.explained(labels), strict=True):
            merits[feature.source] = max(merits[feature.source], explained + 1e-9)
        for _, line, name in self._coded_lines(labels):
            merits[name] = max(merits[name], line.separation**2)
        merit = np.array([*merits.values()])
        # Among columns that follow the segments, prefer those that make them.
        if weights is not None:
            merit *= np.sqrt(weights + 0.1 / len(merit))
        return [self.encoding.columns[i] for i in np.argsort(-merit, kind="stable")]

    def profiles(
        self, labels: np.ndarray, n: int = 5, only: Collection[int] | None = None
    ) -> pd.DataFrame:
        """As `cluster_profiles`, for these labels of the sampled rows, or `only` for some."""
        sizes, sums = self._sums(labels)
        shifts = _shifts(sizes, sums)
        telling = np.argsort(-self.explained(labels), kind="stable")[:n]
        coded, lines = self._coded_lines(labels), []
        for cluster in range(len(shifts)):
            inside = labels == cluster
            if (only is not None and cluster not in only) or not 0 < inside.sum() < len(labels):
                continue
            found = self._profile(inside, shifts[cluster], telling, n)
            for label, line, name in coded:
                if label != cluster:
                    continue
                if name not in found or abs(found[name].separation) < line.separation:
                    found[name] = line
            for name in sorted(found, key=lambda name: -abs(found[name].separation))[:n]:
                lines.append((cluster, *self._with_blanks(found[name], name, inside)))
            for word, here, others in self._words.marking(self.rows[inside], self.rows[~inside]):
                lines.append((cluster, *_line_of_shares(word, WORD, here, others)))
        return pd.DataFrame(lines, columns=["cluster", *_Line._fields])

    def figures(self, inside: np.ndarray, features: list[int]) -> pd.DataFrame:
        """A profile of the flagged rows, with a line on each of these features and on no other."""
        sizes, sums = self._sums(inside.astype(np.int64))
        shifts = _shifts(sizes, sums)[-1]
        bands, lines = self._bands(inside, shifts, np.array(features, int)), []
        for j in features:
            has_values = ~np.isnan(self.values[:, j])
            if not ((has_values & inside).any() and (has_values & ~inside).any()):
                continue
            if line := self._line(j, inside, shifts[j], bands.get(j)):
                lines.append(self._with_blanks(line, self.features[j].source, inside))
        return pd.DataFrame(lines, columns=list(_Line._fields))

    def _with_blanks(self, line: _Line, name: str, inside: np.ndarray) -> _Line:
        here, others = self._shares(blanks(self.encoding, self.encoded, name), inside)
        return line._replace(blank=here, blank_outside=others)

    def _coded_lines(self, labels: np.ndarray) -> list[tuple[int, _Line, str]]:
        """A segment, a line on the codes that mostly lie in it, and that column."""
        found = []
        for label, quantity in codes_by_label(self.encoding, self.encoded, labels):
            name, kind = self.encoding.source(*quantity.columns)
            inside = labels == label
            if inside.all() or name in self.ignored:
                continue
            has = np.isin(self.encoded[:, quantity.columns[0]], quantity.among)
            here, others = self._shares(has, inside)
            values = kind.values_of(0, quantity.among)
            more = f" or {len(values) - _NAMED:,} more" if len(values) > _NAMED else ""
            heading = f"{name} = {', '.join(values[:_NAMED])}{more}"
            if here - others >= _BAND:
                found.append((label, _line_of_shares(heading, Category.name, here, others), name))
        return found

    def _shares(self, flags: np.ndarray, inside: np.ndarray) -> list[float]:
        """Of the rows inside, and of the others."""
        return [np.average(flags[rows], weights=self.counts[rows]) for rows in (inside, ~inside)]

    def _sums(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each segment's share of the rows (K, 1), and its weighted sum of ranks (K, columns)."""
        inside, shape = np.flatnonzero(labels >= 0), (labels.max() + 1, len(labels))
        members = sparse.csr_array((self.share[inside], (labels[inside], inside)), shape)
        return members.sum(axis=1)[:, None], members @ self.ranks

    def _profile(
        self, inside: np.ndarray, shifts: np.ndarray, telling: np.ndarray, n: int
    ) -> dict[str, _Line]:
        """The lines, by the user's columns."""
        lines = {}
        error = np.sqrt((1 / self.counts[inside].sum() + 1 / self.counts[~inside].sum()) / 3)
        bands, separations = self._bands(inside, shifts, telling), shifts.copy()
        separations[list(bands)] = [band.inside - band.outside for band in bands.values()]
        # Of two levels that say the same, the one that the segment has reads better.
        order = np.argsort(-np.abs(separations) - 1e-6 * (separations > 0), kind="stable")[: 6 * n]
        order = order[np.abs(separations[order]) >= np.clip(_NOISE * error, _FAINT, 0.9)]
        for j, repeats in list(self._without_repeats(order).items())[:n]:
            if line := self._line(j, inside, separations[j], bands.get(j)):
                lines[self.features[j].source] = line._replace(repeats=tuple(repeats))
        return lines

    def _line(
        self, j: int, inside: np.ndarray, separation: float, band: _Band | None
    ) -> _Line | None:
        """None if its figures would show no difference."""
        _, heading, kind = self.features[j]
        if band is None:
            here, others = (
                _typical(self.values[rows, j], self.counts[rows], kind)
                for rows in (inside, ~inside)
            )
            if here != others or kind.is_share:
                return _Line(heading, kind.name, inside=here, outside=others, separation=separation)
            # Equal medians, as of a column that is mostly 0, would hide the difference.
            band = self._band(j, inside, here, here)
        if abs(band.inside - band.outside) < _FAINT:
            return None
        line = _line_of_shares(heading, kind.name, band.inside, band.outside)
        return line._replace(low=band.low, high=band.high)

    def _without_repeats(self, order: np.ndarray) -> dict[int, list[str]]:
        """Those of `order` that say something new, each with the user's columns that repeat it."""
        scaled = self.ranks[:, order] / np.sqrt(self._variances[order])
        alike = np.abs(scaled.T @ (scaled * self.share[:, None])) >= _SAME_FACT
        repeats: dict[int, list[str]] = {}
        seen = set()
        for place, j in enumerate(order.tolist()):
            source = self.features[j].source
            if source in seen:
                continue
            seen.add(source)
            if earlier := [each for each in order[alike[place]].tolist() if each in repeats]:
                repeats[earlier[0]].append(source)
            else:
                repeats[j] = []
        return repeats

    def _bands(
        self, inside: np.ndarray, shifts: np.ndarray, columns: np.ndarray
    ) -> dict[int, _Band]:
        """For those of `columns` where a range describes the segment far better than a shift."""
        bands = {}
        for j in columns.tolist():
            filled = inside & ~np.isnan(self.values[:, j])
            if filled.sum() < _BAND_ROWS:
                continue
            values, counts = self.values[filled, j], self.counts[filled]
            ends = np.quantile(values, [0.05, 0.95], weights=counts, method="inverted_cdf")
            band = self._band(j, inside, *ends)
            if band.inside - band.outside >= max(_BAND, abs(shifts[j]) + 0.2):
                bands[j] = band
        return bands

    def _band(self, j: int, inside: np.ndarray, low: float, high: float) -> _Band:
        within = (low <= self.values[:, j]) & (self.values[:, j] <= high)
        return _Band(low, high, *self._shares(within, inside))


def telling_columns(run: Run, n: int = 10) -> list[str]:
    """The n columns of the user's table that say most about a row's segment, the best first."""
    profiler = Profiler.of(run)
    weights = run.metric_shares() if run.is_guided else None
    return profiler.telling(run.labels[profiler.rows], weights)[:n]


def cluster_profiles(
    run: Run, n: int = 5, open_table: Callable[[], Table | None] = lambda: None
) -> pd.DataFrame:
    """For each segment, up to n columns that set it apart, the strongest first.

    The frame has cluster, column (such as "age", "plan = gold" or "refund = (blank)"), kind,
    inside, outside, separation, low, high, repeats, blank and blank_outside. `inside` and `outside`
    are the medians of the filled cells in the segment and in all other rows (dates in days since
    1970), or for a "boolean" or "category" the share of rows. `separation` is the chance that a row
    inside is higher than one outside, less the chance that it is lower. A segment in the middle of
    a column is neither: its line is about lying from `low` to `high`, which are NaN on other lines,
    and gives shares of rows as for a category. So does a line whose medians are equal, with both
    ends at that value. `repeats` are the columns that say the same, and so have no line of their
    own. `blank` and `blank_outside` are the shares of rows whose cell is blank.

    Lines of the kind "word" follow, with a marking word under `column` and the shares of rows that
    have it. They need the table.
    """
    profiler = Profiler.of(run, open_table)
    return profiler.profiles(run.labels[profiler.rows], n)


def _line_of_shares(heading: str, kind: str, inside: float, outside: float) -> _Line:
    return _Line(heading, kind, inside=inside, outside=outside, separation=inside - outside)


def _shifts(sizes: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """(segments, features) the `separation` of each, from `Profiler._sums`."""
    return (2 * sums / np.maximum(sizes * (1 - sizes), 1e-12)).clip(-1, 1)


def _typical(values: np.ndarray, counts: np.ndarray, kind: Kind) -> float:
    if kind.is_share:
        return float(np.average(values, weights=counts))
    filled = ~np.isnan(values)
    return float(np.quantile(values[filled], 0.5, weights=counts[filled], method="inverted_cdf"))


def _ranks(values: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Half of the share of rows below each value less that above it. A blank is neither."""
    filled, level = ~np.isnan(values), np.unique(values, return_inverse=True)[1]
    mass = np.bincount(level, share * filled)
    return filled * (np.cumsum(mass) - mass / 2 - mass.sum() / 2)[level]
