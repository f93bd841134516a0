"""The rows that the model is fitted on: some drawn at random, and those that answers are about."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from relcon_dask.answers import Standing
from relcon_dask.guided.evidence import NO_ROW, Evidence
from relcon_dask.guided.sample import SAMPLE_ROWS
from relcon_dask.guided.thinning import thinned
from relcon_dask.numerics.rows import Rows, find_hashes, stacked
from relcon_dask.stages.data import Reread, Scan, unchanged
from relcon_dask.stages.pool import Pool
from relcon_dask.stages.records import arrays_of
from relcon_dask.stages.repeats import fewest_copies
from relcon_dask.stages.work import Context, Work, stage
from relcon_dask.tables import Table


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
    size = min(table.n_rows, SAMPLE_ROWS)
    rows = np.sort(np.random.default_rng(0).choice(table.n_rows, size, replace=False))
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
    shown = [each._replace(rows=each.rows[np.isin(each.rows, rows)]) for each in evidence.shown]
    evidence = replace(evidence.only(known), shown=tuple(each for each in shown if len(each.rows)))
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
    kept, found = find_hashes(source.kept_hashes, hashes)
    place = np.full(len(rows), -1)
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
    is_repeated = counts >= fewest_copies(n_rows)
    if not is_repeated.any():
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


def _copies(reread: Reread, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of some hashes, the first row of a block that has it, and how many do."""
    rows, places = find_hashes(unchanged(reread)[1], hashes)
    first = np.full(len(hashes), np.iinfo(np.int64).max)
    np.minimum.at(first, places, reread.start + rows)
    return first, np.bincount(places, minlength=len(hashes))


def _reread(context: Context, source: Scan, rows: np.ndarray) -> Rows:
    order = np.argsort(rows)
    wanted = np.split(rows[order], np.searchsorted(rows[order], source.bounds[1:-1]))
    items = [
        (reread, own - reread.start)
        for reread, own in zip(source.rereads(), wanted, strict=True)
        if len(own)
    ]
    return stacked(context.map("sample", _pick, items))[np.argsort(order)]


def _pick(reread: Reread, rows: np.ndarray) -> Rows:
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
