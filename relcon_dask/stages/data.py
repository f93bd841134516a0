"""The first stages: what the input is, what the analyst answered, and a sample of the rows."""

import dataclasses
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from relcon_dask.errors import InputError
from relcon_dask.inputs import Block, Origins, Table
from relcon_dask.numerics.guided.choice import SAMPLE_ROWS
from relcon_dask.numerics.rows import Rows, distinct, row_hashes
from relcon_dask.params import Answers
from relcon_dask.stages.work import Job, Work, stage
from relcon_dask.store import Stage, fingerprint


@dataclass(frozen=True)
class Source:
    """The input, after one pass over it. Its fingerprint is that of its values."""

    table: Table
    blocks: list[Block]
    hashes: np.ndarray
    fingerprint: str

    def rereads(self) -> list[tuple[Any, ...]]:
        """For each block, the argument of `unchanged`."""
        return [(b.data, b.start, self.hashes[b.start : b.stop, 0]) for b in self.blocks]


def scan(job: Job, table: Table) -> Source:
    """Read and hash every row. A file's name or date would not notice it being overwritten."""
    blocks = table.blocks(job.plan.read_rows)
    with job.runtime.span("data"):
        job.progress.start("data")
        hashes = np.concatenate(job.map("data", row_hashes, [(block.data,) for block in blocks]))
    return Source(table, blocks, hashes, fingerprint(hashes, table.n_columns, table.is_sparse))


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
def describe_table(work: Work, source: Source, encoding: str, ids: np.ndarray | None) -> None:
    work.keep(encoding=[encoding])
    if ids is not None:
        work.put_long("ids", ids)


@stage("answers")
def record_answers(work: Work, answers: Answers, origins: str) -> None:
    work.keep(**dataclasses.asdict(answers), origins=[origins])


def origins_text(origins: Origins) -> str:
    return json.dumps(dataclasses.asdict(origins))


@stage("sample")
def draw_sample(work: Work, source: Source, named: np.ndarray) -> None:
    """The distinct rows with the lowest hashes, which no shuffle changes, and the `named` rows."""
    first, counts, point_of_row = distinct(source.hashes)
    n_random = min(SAMPLE_ROWS, len(first))
    points = np.union1d(np.arange(n_random), point_of_row[named])
    rows = first[points]
    order = np.argsort(rows)
    wanted = np.split(rows[order], np.searchsorted(rows[order], [b.stop for b in source.blocks]))
    items = [
        (reread, own - block.start)
        for block, reread, own in zip(source.blocks, source.rereads(), wanted, strict=False)
        if len(own)
    ]
    parts, back = work.map(_pick, items), np.argsort(order)
    if source.table.is_sparse:
        values = sparse.vstack(parts, format="csr")[back]
        work.keep(values=values.data, indices=values.indices, indptr=values.indptr)
    else:
        work.keep(values=np.concatenate(parts)[back])
    answered = np.searchsorted(points, point_of_row[named])
    work.keep(rows=rows, n_random=n_random, counts=counts[points], answered=answered)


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
