"""The first stages: what the input is, what the analyst answered, and a sample of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from relcon_dask.errors import InputError
from relcon_dask.guided.sample import SAMPLE_ROWS
from relcon_dask.inputs import RowBlock, Table
from relcon_dask.numerics.rows import Rows, digest, find_hashes, row_hashes
from relcon_dask.params import Answers
from relcon_dask.stages.work import Context, Work, stage
from relcon_dask.store import Parts, Stage, fingerprint


class Drawn(NamedTuple):
    """The distinct rows with the lowest hashes, which no shuffle changes; then the named ones."""

    hashes: np.ndarray
    rows: np.ndarray  # the first that has each
    counts: np.ndarray
    n_random: int


@dataclass(frozen=True)
class Scan:
    """The input, after one pass over it. Its fingerprint is that of its values."""

    table: Table
    blocks: list[RowBlock]
    digests: np.ndarray  # of each block
    fingerprint: str
    drawn: Drawn
    kept_rows: np.ndarray
    kept_hashes: np.ndarray
    kept: Rows

    @property
    def bounds(self) -> np.ndarray:
        return _bounds(self.blocks)

    @property
    def n_distinct(self) -> int:
        """Estimated from how low the lowest hashes are, to within a few percent."""
        count = self.drawn.n_random
        share = 1 if count < SAMPLE_ROWS else self.drawn.hashes[count - 1] / 2.0**64
        return min(int(count / share), self.table.n_rows)

    def rereads(self) -> list[tuple[Any, ...]]:
        """For each block, the argument of `unchanged`."""
        return [(*block, own) for block, own in zip(self.blocks, self.digests, strict=True)]


def _bounds(blocks: list[RowBlock]) -> np.ndarray:
    return np.array([0, *(block.stop for block in blocks)])


def scan(context: Context, table: Table, named: np.ndarray, fill: bool) -> Scan:
    """Read and hash every row. A file's name or date would not notice it being overwritten.

    To save a pass, it keeps the `named` rows and those that are likely to be sampled.
    """
    blocks, share = table.blocks(context.plan.read_rows, fill), 1.2 * SAMPLE_ROWS / table.n_rows
    own = np.split(named, np.searchsorted(named, [block.stop for block in blocks[:-1]]))
    with context.runtime.span("data"):
        context.progress.start("data")
        # No stage can have its name before the input has one, so the hashes wait in this group.
        scratch = context.store.begin("scan", fingerprint(), {}, context.real)
        every = scratch.add_parts("scratch_hashes", _bounds(blocks), "uint64")
        arguments = [(b.data, i, every, own[i], share) for i, b in enumerate(blocks)]
        digests, *kept, values = zip(*context.map("data", _scan_block, arguments), strict=True)
        rows, hashes = map(np.concatenate, kept)
        [drawn] = context.map("data", _draw, [(every, hashes[np.searchsorted(rows, named)])])
        context.store.backend.remove(scratch.path)
    name = fingerprint(np.sum(digests, axis=0), table.n_rows, table.n_columns, table.is_sparse)
    return Scan(table, blocks, np.array(digests), name, drawn, rows, hashes, _stack(values))


def _scan_block(
    block: Rows, piece: int, every: Parts, named: np.ndarray, share: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Rows]:
    both, start = row_hashes(block), int(every.bounds[piece])
    every.write_piece(piece, hashes := both[:, 0])
    low = np.flatnonzero(hashes / 2.0**64 <= share)
    kept = np.union1d(low[np.unique(hashes[low], return_index=True)[1]], named - start)
    return digest(both, start), kept + start, hashes[kept], block[kept]


def _draw(every: Parts, named: np.ndarray) -> Drawn:
    """`named` are hashes too."""
    lowest = np.empty(0, np.uint64)
    for hashes in map(every.read_block, range(every.pieces)):
        hashes = hashes[hashes < lowest[-1]] if len(lowest) == SAMPLE_ROWS else hashes
        lowest = np.union1d(lowest, hashes)[:SAMPLE_ROWS]
    keys = np.union1d(lowest, named)
    first, counts = np.full(len(keys), every.bounds[-1]), np.zeros(len(keys), np.int64)
    for block in range(every.pieces):
        rows, places = find_hashes(every.read_block(block), keys)
        np.minimum.at(first, places, rows + every.bounds[block])
        np.add.at(counts, places, 1)
    return Drawn(keys, first, counts, len(lowest))


def _stack(parts: Sequence[Rows]) -> Rows:
    dense = isinstance(parts[0], np.ndarray)
    return np.concatenate(parts) if dense else sparse.vstack(parts, format="csr")


def unchanged(reread: tuple[Any, ...]) -> tuple[Rows, np.ndarray]:
    """A block of the input, checked against the first pass, and each row's hash."""
    start, stop, block, before = reread
    hashes = row_hashes(block)
    if len(hashes) != stop - start or (digest(hashes, start) != before).any():
        raise InputError(
            f"Rows {start} to {stop - 1} of the input changed during the run."
            " Run again once it is no longer being written."
        )
    return block, hashes[:, 0]


@stage("data")
def describe_table(work: Work, source: Scan, encoding: str, ids: pa.Array | None) -> None:
    work.keep(encoding=[encoding])
    if ids is not None:
        work.put_long("ids", ids)


@stage("answers", revision=2)
def record_answers(work: Work, answers: Answers, origins: str) -> None:
    work.keep(**vars(answers), origins=[origins])


@stage("sample", revision=2)
def draw_sample(work: Work, source: Scan, named: np.ndarray) -> None:
    """`Scan.drawn`, with its cells."""
    hashes, rows, counts, n_random = source.drawn
    place, (kept, drawn) = np.full(len(rows), -1), find_hashes(source.kept_hashes, hashes)
    place[drawn] = kept
    # With many repeated rows, the scan has kept too few.
    values = source.kept[place] if place.min() >= 0 else _reread(work, source, rows)
    if isinstance(values, np.ndarray):
        work.keep(values=values)
    else:
        work.keep(values=values.data, indices=values.indices, indptr=values.indptr)
    answered = np.searchsorted(hashes, source.kept_hashes[np.searchsorted(source.kept_rows, named)])
    work.keep(rows=rows, n_random=n_random, counts=counts, answered=answered, named=named)


def _reread(work: Work, source: Scan, rows: np.ndarray) -> Rows:
    order = np.argsort(rows)
    wanted = np.split(rows[order], np.searchsorted(rows[order], [b.stop for b in source.blocks]))
    items = [
        (reread, own - block.start)
        for block, reread, own in zip(source.blocks, source.rereads(), wanted, strict=False)
        if len(own)
    ]
    return _stack(work.map(_pick, items))[np.argsort(order)]


def _pick(item: tuple[Any, np.ndarray]) -> Rows:
    return unchanged(item[0])[0][item[1]]


def sample_values(sample: Stage, n_columns: int) -> Rows:
    values = sample["values"].read()
    if "indptr" not in sample:
        return values
    indptr = sample["indptr"].read()
    return sparse.csr_array(
        (values, sample["indices"].read(), indptr), (len(indptr) - 1, n_columns)
    )


def in_sample(sample: Stage, answers: Answers) -> Answers:
    """The answers that are all about sampled rows, with each row called by its place there."""
    named = sample["named"].read() if "named" in sample else answers.rows()
    return answers.among(named, sample["answered"].read())
