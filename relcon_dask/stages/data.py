"""The first stage: one pass, which hashes the input and gives the answers their cells."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import dask
import numpy as np
import pyarrow as pa

from relcon_dask.answers import Answers, Standing
from relcon_dask.answers.cells import cell_hashes, packed
from relcon_dask.answers.standing import Shape
from relcon_dask.answers.table import GONE, UNCHANGED
from relcon_dask.errors import InputError
from relcon_dask.guided.metric import no_columns
from relcon_dask.guided.sample import SAMPLE_ROWS
from relcon_dask.guided.thinning import thinned
from relcon_dask.numerics.rows import Rows, digest, find_hashes, row_hashes, stacked, zeroed
from relcon_dask.plan import read_rows
from relcon_dask.stages.repeats import Repeats, candidates
from relcon_dask.stages.work import Context, Work, stage
from relcon_dask.store import Stage, fingerprint
from relcon_dask.store.embeddings import EMBEDDINGS, write_text_list
from relcon_dask.tables import Encoding, RowBlock, Table
from relcon_dask.tables.ids import without_points
from relcon_dask.tables.kinds.prose import Prose
from relcon_dask.tables.parts import computed, task

_KEPT_CELLS = 2**22  # of answered rows. Of more, only those that the model is fitted on are kept.
_SPARSE_WIDTH = 100  # the cells that a sparse row is taken to have
_SPARE = 1.2  # times as many rows are kept as the sample needs, so that it seldom lacks any


class Drawn(NamedTuple):
    """The distinct rows with the lowest hashes, which no shuffle changes."""

    hashes: np.ndarray
    rows: np.ndarray  # the first that has each
    counts: np.ndarray


class Reread(NamedTuple):
    """A block of the input, with what `unchanged` checks it against."""

    start: int
    stop: int
    data: Any  # a Delayed on the driver, and its rows in a task
    digest: np.ndarray
    derived: np.ndarray  # columns that the digest leaves out


@dataclass(frozen=True)
class Source:
    """Rows for the stages to work on. The fingerprint is that of their values."""

    blocks: list[RowBlock]
    digests: np.ndarray  # of each block
    fingerprint: str
    copies: np.ndarray | None  # how many rows of the table each stands for, if not just itself
    derived: np.ndarray  # columns that the digests leave out

    @classmethod
    def of_rows(cls, values: Rows, copies: np.ndarray) -> "Source":
        own = digest(row_hashes(values), 0)
        block = RowBlock(0, values.shape[0], dask.delayed(values, "sample", traverse=False))
        return cls([block], own[None], fingerprint(own, copies), copies, no_columns())

    def embedded(self, table: Table) -> Self:
        """The table's texts are bare until this is called, since an interview needs but a few."""
        return replace(self, blocks=table.embedded(self.blocks), derived=table.encoding.derived)

    @property
    def bounds(self) -> np.ndarray:
        return _bounds(self.blocks)

    def rereads(self) -> list[Reread]:
        each = zip(self.blocks, self.digests, strict=True)
        return [Reread(b.start, b.stop, b.data, own, self.derived) for b, own in each]


@dataclass(frozen=True)
class Scan(Source):
    """The input, after one pass over it."""

    drawn: Drawn
    kept_hashes: np.ndarray  # of the rows that were likely to be drawn
    kept: Rows
    maybe_repeated: np.ndarray  # see `repeats.candidates`

    @property
    def n_distinct(self) -> int:
        """Estimated from how low the lowest hashes are, to within a few percent."""
        count = len(self.drawn.hashes)
        share = 1 if count < SAMPLE_ROWS else self.drawn.hashes[-1] / 2.0**64
        return min(int(count / share), int(self.bounds[-1]))


class _Scanned(NamedTuple):
    digest: np.ndarray
    drawn: Drawn
    kept_hashes: np.ndarray
    kept: Rows
    answered_hashes: np.ndarray
    answered_cells: Rows
    repeats: Repeats
    text_keys: np.ndarray


def shape_of(table: Table) -> Shape:
    return Shape(table.n_rows, table.encoding, table.is_sparse)


def _bounds(blocks: list[RowBlock]) -> np.ndarray:
    return np.array([0, *(block.stop for block in blocks)])


def scan(context: Context, table: Table, standing: Standing, fill: bool) -> tuple[Scan, Standing]:
    """Read and hash every row. A file's name or date would not notice it being overwritten.

    To save a pass, it keeps the rows that are likely to be sampled, and gives the answers the
    cells of their unchanged rows.
    """
    size, answers, encoding = context.plan.read_rows, standing.answers, table.encoding
    blocks = table.bare_blocks(size, fill=False)
    answered = np.unique(answers["rows"][answers["states"] == UNCHANGED])
    with_cells = _rows_to_keep(standing, answered)
    stops = [block.stop for block in blocks[:-1]]
    own = (np.split(rows, np.searchsorted(rows, stops)) for rows in (answered, with_cells))
    scan_block = partial(
        _scan_block,
        share=_SPARE * SAMPLE_ROWS / table.n_rows,
        filler=encoding if fill and table.has_gaps else None,
        prose=[(kind, encoding.spans[name]) for name, kind in encoding.prose.items()],
    )
    arguments = [
        (block.data, block.start, encoding.keys if len(rows) else None, rows, kept)
        for block, rows, kept in zip(blocks, *own, strict=True)
    ]
    with context.runtime.span("data"):
        context.progress.start("data")
        found: list[_Scanned] = context.map("data", scan_block, arguments)
    digests = np.array([each.digest for each in found])
    source = Scan(
        blocks=table.bare_blocks(size, fill),
        digests=digests,
        fingerprint=_fingerprint(digests, table),
        copies=None,
        derived=no_columns(),
        drawn=_lowest(*map(np.concatenate, zip(*(each.drawn for each in found), strict=True))),
        kept_hashes=np.concatenate([each.kept_hashes for each in found]),
        kept=stacked([each.kept for each in found]),
        maybe_repeated=candidates([each.repeats for each in found], table.n_rows),
    )
    key = describe_table(context, source, table.encoding.to_json(), table.ids).fingerprint
    _list_texts(context, table, key, [each.text_keys for each in found])

    answers = _without_lost_rows(answers, key)
    items = np.flatnonzero(answers["states"] == UNCHANGED)
    rows = answers["rows"][items]
    hashes = np.concatenate([each.answered_hashes for each in found])[answered.searchsorted(rows)]
    places = pa.array(with_cells.searchsorted(rows), mask=~np.isin(rows, with_cells))
    bare = stacked([each.answered_cells for each in found])
    cells = packed(table.embedded_rows(with_cells, bare)).take(places)
    return source, Standing(
        answers.seen_in(table.encoding, table.ids, key, items, hashes, cells), standing.shape
    )


def _list_texts(context: Context, table: Table, key: str, text_keys: list[np.ndarray]) -> None:
    """So that `prune` can tell which of the store's embeddings are of texts that have left."""
    store = context.store
    if not store.is_own and (table.prose is not None or store.folder.children(EMBEDDINGS)):
        write_text_list(store.folder, key, np.unique(np.concatenate(text_keys)))


def source_of(table: Table, fill: bool) -> Source:
    """Its rows as `scan` gives them, from one pass that keeps nothing."""
    blocks = table.bare_blocks(read_rows(table.n_columns, table.is_sparse), fill)
    tasks = [task(_digest, block.data, start=block.start) for block in blocks]
    digests = np.array(computed(tasks, table.held_bytes > 0))
    return Source(blocks, digests, _fingerprint(digests, table), None, no_columns())


def _digest(block: Rows, start: int) -> np.ndarray:
    return digest(row_hashes(block), start)


def _fingerprint(digests: np.ndarray, table: Table) -> str:
    embedders = [kind.marks for kind in table.encoding.prose.values()]
    shape = table.n_rows, table.n_columns, table.is_sparse
    return fingerprint(digests.sum(axis=0), *shape, *embedders)


def _rows_to_keep(standing: Standing, answered: np.ndarray) -> np.ndarray:
    width = _SPARSE_WIDTH if standing.shape.is_sparse else standing.shape.encoding.width
    if len(standing.items) * width <= _KEPT_CELLS:
        return answered
    fitted = [each.only(thinned(each)).answered for each in (standing.evidence, standing.delegated)]
    return np.intersect1d(answered, np.concatenate(fitted))


def _without_lost_rows(answers: Answers, key: str) -> Answers:
    """A row that is known by nothing but its position is lost in any other table."""
    lost = answers.has("tables") & ~answers.is_in("tables", [key])
    lost &= ~answers.has("hashes") & ~answers.has("ids")
    rows, states = np.where(lost, -1, answers["rows"]), np.where(lost, GONE, answers["states"])
    return answers.with_columns(rows=rows, states=states)


def _scan_block(
    block: Rows,
    start: int,
    keys: np.ndarray,
    answered: np.ndarray,
    with_cells: np.ndarray,
    *,
    share: float,
    filler: Encoding | None,
    prose: list[tuple[Prose, slice]],
) -> _Scanned:
    """It keeps the rows whose hashes are in the lowest `share` of all that are possible."""
    filled = block if filler is None else filler.fill(block)
    hashes = row_hashes(filled)
    drawn = _lowest(hashes[:, 0], start + np.arange(len(hashes)), np.ones(len(hashes)))
    likely = drawn.hashes / 2.0**64 <= share
    text_keys = [kind.keys(block[:, span]) for kind, span in prose]
    return _Scanned(
        digest=digest(hashes, start),
        drawn=drawn,
        kept_hashes=drawn.hashes[likely],
        kept=filled[drawn.rows[likely] - start],
        answered_hashes=cell_hashes(block[answered - start], keys),
        answered_cells=block[with_cells - start],
        repeats=Repeats.of(hashes[:, 0]),
        text_keys=np.concatenate([np.empty(0, np.uint64), *text_keys]),
    )


def _lowest(hashes: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> Drawn:
    """Of equal hashes, the one with the lowest row comes first."""
    lowest = np.sort(hashes)
    lowest = lowest[np.r_[True, lowest[1:] != lowest[:-1]]][:SAMPLE_ROWS]
    among, places = find_hashes(hashes, lowest)
    first = among[np.unique(places, return_index=True)[1]]
    return Drawn(lowest, rows[first], np.bincount(places, counts[among]).astype(np.int64))


def unchanged(reread: Reread) -> tuple[Rows, np.ndarray]:
    """A block of the input, checked against the first pass, and each row's hash."""
    start, stop, block, before, derived = reread
    hashes = row_hashes(block)
    bare = row_hashes(zeroed(block, derived)) if len(derived) else hashes
    if len(hashes) != stop - start or (digest(bare, start) != before).any():
        raise InputError(
            f"Rows {start} to {stop - 1} of the input changed during the run."
            " Run again once it is no longer being written."
        )
    return block, hashes[:, 0]


@stage("data")
def describe_table(work: Work, source: Source, encoding: str, ids: pa.Array | None) -> None:
    work.keep(encoding=[encoding])
    if ids is not None:
        work.put_long("ids", ids)


def stored_ids(data: Stage) -> pa.LargeStringArray | None:
    if "ids" not in data:
        return None
    parts = (data["ids"].read_block(block).astype(object) for block in range(data["ids"].pieces))
    return without_points(pa.concat_arrays([pa.array(part, pa.large_string()) for part in parts]))
