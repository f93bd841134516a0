"""The first stages: what the input is, what the analyst answered, and a sample of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from relcon_dask.errors import InputError
from relcon_dask.guided.sample import SAMPLE_ROWS
from relcon_dask.inputs import RowBlock, Table
from relcon_dask.numerics.rows import Rows, distinct, row_hashes
from relcon_dask.params import Answers
from relcon_dask.stages.work import Context, Work, stage
from relcon_dask.store import Stage, fingerprint


@dataclass(frozen=True)
class Scan:
    """The input, after one pass over it. Its fingerprint is that of its values."""

    table: Table
    blocks: list[RowBlock]
    hashes: np.ndarray
    fingerprint: str
    kept_rows: np.ndarray
    kept: Rows

    def rereads(self) -> list[tuple[Any, ...]]:
        """For each block, the argument of `unchanged`."""
        return [(b.data, b.start, self.hashes[b.start : b.stop, 0]) for b in self.blocks]


def scan(context: Context, table: Table, named: np.ndarray, fill: bool) -> Scan:
    """Read and hash every row. A file's name or date would not notice it being overwritten.

    To save a pass, it keeps the `named` rows and those that are likely to be sampled.
    """
    blocks, share = table.blocks(context.plan.read_rows, fill), 1.2 * SAMPLE_ROWS / table.n_rows
    own = np.split(named, np.searchsorted(named, [block.stop for block in blocks[:-1]]))
    with context.runtime.span("data"):
        context.progress.start("data")
        arguments = [(b.data, b.start, rows, share) for b, rows in zip(blocks, own, strict=True)]
        hashes, rows, values = zip(*context.map("data", _scan_block, arguments), strict=True)
    every = np.concatenate(hashes)
    name = fingerprint(every, table.n_columns, table.is_sparse)
    return Scan(table, blocks, every, name, np.concatenate(rows), _stack(values))


def _scan_block(
    block: Rows, start: int, named: np.ndarray, share: float
) -> tuple[np.ndarray, np.ndarray, Rows]:
    hashes = row_hashes(block)
    low = np.flatnonzero(hashes[:, 0] / 2.0**64 <= share)
    kept = np.union1d(low[np.unique(hashes[low, 0], return_index=True)[1]], named - start)
    return hashes, kept + start, block[kept]


def _stack(parts: Sequence[Rows]) -> Rows:
    dense = isinstance(parts[0], np.ndarray)
    return np.concatenate(parts) if dense else sparse.vstack(parts, format="csr")


def unchanged(reread: tuple[Any, ...], rows: Any = slice(None)) -> Rows:
    """A block of the input, or some rows of it, checked against the first pass."""
    block, start, hashes = reread
    if block.shape[0] != len(hashes) or (row_hashes(block[rows])[:, 0] != hashes[rows]).any():
        raise InputError(
            f"Rows {start} to {start + len(hashes) - 1} of the input changed during the run."
            " Run again once it is no longer being written."
        )
    return block[rows]


@stage("data")
def describe_table(work: Work, source: Scan, encoding: str, ids: np.ndarray | None) -> None:
    work.keep(encoding=[encoding])
    if ids is not None:
        work.put_long("ids", ids)


@stage("answers", revision=2)
def record_answers(work: Work, answers: Answers, origins: str) -> None:
    work.keep(**vars(answers), origins=[origins])


@stage("sample", revision=2)
def draw_sample(work: Work, source: Scan, named: np.ndarray) -> None:
    """The distinct rows with the lowest hashes, which no shuffle changes, and the `named` rows."""
    first, counts, point_of_row = distinct(source.hashes)
    n_random = min(SAMPLE_ROWS, len(first))
    points = np.union1d(np.arange(n_random), point_of_row[named])
    rows = first[points]
    place = np.full(len(first), -1)
    place[point_of_row[source.kept_rows]] = np.arange(len(source.kept_rows))
    # With many repeated rows, the scan has kept too few.
    values = source.kept[place[points]] if place[points].min() >= 0 else _reread(work, source, rows)
    if isinstance(values, np.ndarray):
        work.keep(values=values)
    else:
        work.keep(values=values.data, indices=values.indices, indptr=values.indptr)
    answered = np.searchsorted(points, point_of_row[named])
    work.keep(rows=rows, n_random=n_random, counts=counts[points], answered=answered, named=named)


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
    return unchanged(*item)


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
    place = np.full(max(answers.rows().max(initial=0), named.max(initial=0)) + 1, -1)
    place[named] = sample["answered"].read()
    answers = answers.renumbered(place)
    return answers.only(np.concatenate([(part >= 0).all(axis=1) for part in answers.parts()]))
