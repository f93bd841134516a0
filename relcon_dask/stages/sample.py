"""The rows that the model is fitted on: some drawn at random, and those that answers are about."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from relcon_dask.answers import Standing
from relcon_dask.guided.evidence import NO_ROW, Evidence
from relcon_dask.guided.islands import Islands, are_wordless
from relcon_dask.guided.metric import no_columns
from relcon_dask.guided.sample import SAMPLE_ROWS
from relcon_dask.guided.thinning import thinned
from relcon_dask.numerics.rows import Rows, find_hashes, row_hashes, stacked
from relcon_dask.stages.data import Scan, unchanged
from relcon_dask.stages.records import arrays_of, read_record
from relcon_dask.stages.repeats import fewest_copies
from relcon_dask.stages.work import Context, Work, stage
from relcon_dask.store import Stage, fingerprint
from relcon_dask.tables import Table


@dataclass(frozen=True, eq=False)
class Pool:
    """Distinct rows, called by their places.

    Random ones come first, in random order but for any much repeated ones at their end. With
    some more of each island's, they are the drawn ones. Those that answers are about follow.
    """

    rows: np.ndarray  # in the table, or −1 for a row as it was in an earlier one
    counts: np.ndarray  # of the table's rows that are copies of each; but see `_with_repeated`
    values: Rows  # float64
    n_random: int
    islands: Islands = field(default_factory=Islands)
    n_islanders: int = 0  # that were drawn beside the random rows
    island_weights: np.ndarray = field(default_factory=no_columns)  # for a row of each
    novel: np.ndarray = field(default_factory=no_columns)  # places: see `novelty.novel_rows`

    @classmethod
    def read(cls, sample: Stage, width: int) -> Self:
        rows, values = sample["rows"].read(), sample["values"].read()
        if "indptr" in sample:
            parts = values, sample["indices"].read(), sample["indptr"].read()
            values = sparse.csr_array(parts, (len(rows), width))
        pool = cls(rows, sample["counts"].read(), values, sample.number("n_random"))
        if "novel" in sample:
            pool = replace(pool, novel=sample["novel"].read())
        if "n_islanders" not in sample:
            return pool
        return replace(
            pool,
            islands=read_record(sample, Islands, "island_"),
            n_islanders=sample.number("n_islanders"),
            island_weights=sample["island_weights"].read(),
        )

    @property
    def n_drawn(self) -> int:
        return self.n_random + self.n_islanders

    @cached_property
    def island(self) -> np.ndarray:
        """Each row's, or −1."""
        return self.islands.of(self.values)

    @property
    def weights(self) -> np.ndarray:
        """The counts, but less for islands, which have more than their share of the pool."""
        return self.counts * np.append(self.island_weights, 1)[self.island]

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def hashes(self) -> np.ndarray:
        return row_hashes(self.values)[:, 0]

    @cached_property
    def fingerprint(self) -> str:
        parts = self.hashes, self.rows, self.counts, self.n_random, self.islands, self.novel
        return fingerprint(*parts)

    def with_blanks(self, table: Table) -> Self:
        """Its rows, which must be the table's, with blanks and codes where those were filled in."""
        order = np.argsort(self.rows)
        return replace(self, values=table.encoded(self.rows[order])[np.argsort(order)])

    def with_wordless(self, texts: np.ndarray) -> Self:
        """With an island of the rows that lack these texts, if some do and others don't.

        In a table of texts alone those are copies of one row, which its hash of 0 always draws.
        """
        if not 0 < are_wordless(self.values, texts).sum() < len(self):
            texts = texts[:0]
        if np.array_equal(texts, self.islands.texts):
            return self
        return replace(self, islands=replace(self.islands, texts=texts))

    def random(self) -> Self:
        first = slice(self.n_random)
        return type(self)(self.rows[first], self.counts[first], self.values[first], self.n_random)

    def drawn(self) -> Self:
        return self._only(np.arange(self.n_drawn))

    def present(self) -> Self:
        """The rows that the table has."""
        return self._only(np.flatnonzero(self.rows >= 0))

    def places(self, values: Rows) -> np.ndarray:
        """Of the rows with these cells, or −1."""
        return self.places_of_hashes(row_hashes(values)[:, 0])

    def places_of_hashes(self, hashes: np.ndarray) -> np.ndarray:
        return pd.Index(self.hashes).get_indexer(hashes)

    def places_of_rows(self, rows: Any) -> np.ndarray:
        """Of these rows of the table, or −1. A copy of a pooled row is not found."""
        return pd.Index(self.rows[self.rows >= 0]).get_indexer(rows)

    def joined(self, rows: np.ndarray, values: Rows) -> Self:
        """With those of these rows that it lacks: the table's first, and then by their cells."""
        first = np.unique(row_hashes(values)[:, 0], return_index=True)[1]
        if not len(new := first[self.places(values[first]) < 0]):
            return self
        new = new[np.argsort(rows[new] < 0, kind="stable")]
        return replace(
            self,
            rows=np.r_[self.rows, rows[new]],
            counts=np.r_[self.counts, rows[new] >= 0],
            values=stacked([self.values, values[new]]),
        )

    def _only(self, places: np.ndarray) -> Self:
        if len(places) == len(self):
            return self
        parts = {name: getattr(self, name)[places] for name in ("rows", "counts", "values")}
        return replace(self, **parts)


class Pooled(NamedTuple):
    """Standing answers, as the model is fitted on them."""

    standing: Standing
    pool: Pool
    evidence: Evidence  # people's, about places in the pool
    used: np.ndarray  # each one's number in the standing evidence
    rows: np.ndarray  # those that it is about, as `Standing` calls them, ascending
    places: np.ndarray  # of each of those
    delegated: Evidence  # assistants', about places in the pool
    delegated_used: np.ndarray  # as `used`

    @property
    def unfitted(self) -> np.ndarray:
        """A row and its name for each example that is left out, of very many. It keeps the name."""
        every = self.standing.evidence
        left_out = (every.names >= 0) & (every.rows[:, 0] < self.standing.shape.n_rows)
        left_out[self.used] = False
        return np.c_[every.rows[left_out, 0], every.names[left_out]]


def is_filled(table: Table, fills_blanks: bool) -> bool:
    """Whether a pool of this table would hide blanks from a profile."""
    return fills_blanks and table.has_gaps and not table.is_sparse


def unfilled_rows(table: Table) -> Pool:
    """Random rows with their blanks. A filled pool takes a blank for a copy of the median."""
    rows = np.sort(
        np.random.default_rng(0).choice(table.n_rows, min(table.n_rows, SAMPLE_ROWS), False)
    )
    return Pool(rows, np.ones_like(rows), table.encoded(rows), len(rows))


def pooled(standing: Standing, base: Pool, fill: bool, grow: bool = True) -> Pooled:
    """The rows of `base`, and the answered ones. Without `grow`, answers about others wait."""
    used = thinned(standing.evidence)
    evidence = standing.evidence.only(used)
    delegated_used = thinned(standing.delegated)
    delegated = standing.delegated.only(delegated_used)
    rows, values = standing.cells(np.union1d(evidence.answered, delegated.answered))
    if fill:
        values = standing.shape.encoding.fill(values)
        values = values if sparse.issparse(values) else np.nan_to_num(values)
    pool = base.joined(np.where(rows < standing.shape.n_rows, rows, -1), values) if grow else base
    pool = pool.with_wordless(standing.shape.encoding.text_columns(standing.ignored))
    places = pool.places(values)
    rows, places = rows[places >= 0], places[places >= 0]
    known = np.flatnonzero(np.isin(evidence.rows, np.r_[NO_ROW, rows]).all(axis=1))
    groups = [each._replace(rows=each.rows[np.isin(each.rows, rows)]) for each in evidence.groups]
    evidence = replace(evidence.only(known), groups=tuple(g for g in groups if len(g.rows)))
    placed = np.flatnonzero(np.isin(delegated.rows, np.r_[NO_ROW, rows]).all(axis=1))
    return Pooled(
        standing=standing,
        pool=pool,
        evidence=evidence.renumbered(rows, places),
        used=used[known],
        rows=rows,
        places=places,
        delegated=delegated.only(placed).renumbered(rows, places),
        delegated_used=delegated_used[placed],
    )


def drawn(context: Context, source: Scan) -> Pool:
    """`Scan.drawn`, with its cells."""
    hashes, rows, counts = source.drawn
    place, (kept, found) = np.full(len(rows), -1), find_hashes(source.kept_hashes, hashes)
    place[found] = kept
    # With many repeated rows, the scan has kept too few.
    values = source.kept[place] if place.min() >= 0 else _reread(context, source, rows)
    pool = Pool(rows, counts, values.astype(np.float64), len(rows))
    if counts.sum() == source.bounds[-1] or not len(source.maybe_repeated):
        return pool
    return _with_repeated(context, source, pool)


def _with_repeated(context: Context, source: Scan, pool: Pool) -> Pool:
    """Ending with every much repeated row. Each has as large a part of its copies as was drawn."""
    hashes, n_rows = source.maybe_repeated, source.bounds[-1]
    found = context.map("sample", _copies, [(each, hashes) for each in source.rereads()])
    rows = np.min([first for first, _ in found], axis=0)
    counts = np.sum([own for _, own in found], axis=0)
    if not (is_repeated := counts >= fewest_copies(n_rows)).any():
        return pool
    rows, drawn_part = rows[is_repeated], source.drawn.hashes[-1] / 2.0**64
    counts = np.ceil(counts[is_repeated] * drawn_part).astype(np.int64)
    others = np.flatnonzero(~np.isin(pool.rows, rows))
    return Pool(
        rows=np.r_[pool.rows[others], rows],
        counts=np.r_[pool.counts[others], counts],
        values=stacked([pool.values[others], _reread(context, source, rows).astype(np.float64)]),
        n_random=len(others) + len(rows),
    )


def _copies(reread: Any, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of some hashes, the first row of a block that has it, and how many do."""
    rows, places = find_hashes(unchanged(reread)[1], hashes)
    first = np.full(len(hashes), np.iinfo(np.int64).max)
    np.minimum.at(first, places, reread[0] + rows)
    return first, np.bincount(places, minlength=len(hashes))


def _reread(context: Context, source: Scan, rows: np.ndarray) -> Rows:
    order = np.argsort(rows)
    wanted = np.split(rows[order], np.searchsorted(rows[order], [b.stop for b in source.blocks]))
    items = [
        (reread, own - block.start)
        for block, reread, own in zip(source.blocks, source.rereads(), wanted, strict=False)
        if len(own)
    ]
    return stacked(context.map("sample", _pick, items))[np.argsort(order)]


def _pick(reread: Any, rows: np.ndarray) -> Rows:
    return unchanged(reread)[0][rows]


@stage("sample", revision=5)
def keep_sample(work: Work, pool: Pool, unfilled: Pool | None) -> None:
    if unfilled is not None:
        work.keep(unfilled_rows=unfilled.rows, unfilled_values=unfilled.values)
    values = pool.values
    if isinstance(values, np.ndarray):
        work.keep(values=values)
    else:
        work.keep(values=values.data, indices=values.indices, indptr=values.indptr)
    work.keep(rows=pool.rows, n_random=pool.n_random, counts=pool.counts)
    if len(pool.novel):
        work.keep(novel=pool.novel)
    if len(pool.islands):
        work.keep(**arrays_of(pool.islands, "island_"))
        work.keep(n_islanders=pool.n_islanders, island_weights=pool.island_weights)
