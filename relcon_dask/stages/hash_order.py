"""Guided: the distinct rows in the order of their hashes. Each task sorts one range of hashes."""

from dataclasses import dataclass

import numpy as np

from relcon_dask.numerics.rows import distinct
from relcon_dask.stages import shuffle, spans
from relcon_dask.stages.work import Work
from relcon_dask.store import Parts

_RECORD = np.dtype([("hash", "<u8", 2), ("row", "<i4")])


@dataclass(frozen=True)
class HashOrder:
    first: Parts  # for each range, the first row that has each hash
    bounds: np.ndarray  # where each range starts among the distinct rows

    @property
    def count(self) -> int:
        return int(self.bounds[-1])

    def rows(self, start: int, stop: int) -> np.ndarray:
        return spans.read_rows(self.first, start, stop, self.bounds)


def sort(work: Work, hashes: Parts, block_rows: int) -> HashOrder:
    bounds = spans.span_bounds(int(hashes.bounds[-1]), block_rows)
    ranges = len(bounds) - 1
    inboxes = shuffle.send(work, "by_hash", _by_hash, range(ranges), ranges, hashes, bounds)
    first, counts = (
        work.stage.add_parts(name, np.arange(ranges + 1), "int32")
        for name in ("scratch_first", "scratch_count")
    )
    work.each(_first_rows, writes=[first, counts], own=inboxes)
    return HashOrder(first, np.r_[0, np.cumsum(counts.read())])


def _by_hash(span: int, hashes: Parts, bounds: np.ndarray) -> shuffle.Outbox:
    (start, stop), ranges = bounds[span : span + 2], len(bounds) - 1
    records = np.empty(stop - start, _RECORD)
    records["hash"], records["row"] = spans.read_rows(hashes, start, stop), np.arange(start, stop)
    high_bits = (records["hash"][:, 0] >> np.uint64(32)).astype(np.int64)
    return shuffle.outbox(records, high_bits * ranges >> 32, ranges)


def _first_rows(inbox: shuffle.Inbox) -> tuple[np.ndarray, list[int]]:
    records = inbox.read(_RECORD)
    first = records["row"][distinct(records["hash"]).first] if len(records) else records["row"]
    return first, [len(first)]
