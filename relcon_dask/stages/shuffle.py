"""Moving rows between blocks through the store, so that each is written once and read once.

A sender writes one piece, ordered by receiver. A receiver reads just its own range of each.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import google_crc32c
import numpy as np
from numpy.typing import DTypeLike

from relcon_dask.stages.work import Work
from relcon_dask.store import Parts, fingerprint

# A task's records, and where each receiver's start and the last one's end.
Outbox = tuple[np.ndarray, np.ndarray]


# A line of an exchange's index: the bytes of a sender's piece that are for one receiver.
_FIELDS = "receiver", "sender", "start", "stop", "crc32c"
_RANGE = np.dtype([(name, np.int64) for name in _FIELDS])


class Inbox:
    """What one task has been sent. It is no dataclass, since Dask would search each for tasks."""

    def __init__(self, sent: Parts, ranges: np.ndarray) -> None:
        """`ranges` has a `_RANGE` for each sender that has anything for it."""
        self.sent, self.ranges = sent, ranges

    def read(self, dtype: DTypeLike) -> np.ndarray:
        """The records, in the order of their senders."""
        fields = (self.ranges[name].tolist() for name in ("sender", "start", "stop", "crc32c"))
        return np.frombuffer(self.sent.read_ranges(*fields), dtype)


def outbox(records: np.ndarray, receiver: np.ndarray, receivers: int) -> Outbox:
    """Each record goes to its `receiver`. Those for one stay in their order."""
    order = np.argsort(receiver.astype(np.min_scalar_type(receivers)), kind="stable")  # by radix
    starts = np.r_[0, np.cumsum(np.bincount(receiver, minlength=receivers))]
    return records.take(order, axis=0), starts


def send(
    work: Work,
    name: str,
    task: Callable[..., Outbox],
    items: Sequence[Any],
    receivers: int,
    *arguments: Any,
) -> list[Inbox]:
    """task(item, *arguments) for each item is a sender. Gives each receiver's inbox."""
    pieces = np.arange(len(items) + 1)
    sent = work.stage.add_parts(f"scratch_{name}", pieces, "uint8")
    index = work.stage.add_parts(f"scratch_{name}_index", pieces, "int64")
    senders = list(enumerate(items))
    work.each(_send, task, arguments, writes=[sent, index], own=senders, batched=True)
    ranges = index.read().ravel().view(_RANGE)
    ranges = ranges[np.argsort(ranges["receiver"], kind="stable")]
    starts = np.searchsorted(ranges["receiver"], np.arange(1, receivers))
    return [Inbox(sent, own) for own in np.split(ranges, starts)]


def _send(
    numbered: tuple[int, Any], task: Callable[..., Outbox], arguments: tuple
) -> tuple[np.ndarray, np.ndarray]:
    sender, item = numbered
    records, starts = task(item, *arguments)
    content = np.ascontiguousarray(records).reshape(-1).view(np.uint8)
    lines = [
        (receiver, sender, start, stop, google_crc32c.value(content[start:stop]))
        for receiver, (start, stop) in enumerate(pairwise((starts * records[:1].nbytes).tolist()))
        if stop > start
    ]
    return content, np.array(lines, np.int64).reshape(-1, len(_FIELDS))


@dataclass(frozen=True)
class Delivery:
    """The rows that one task has asked for."""

    inbox: Inbox
    wanted: Callable[[int], np.ndarray]
    asker: int

    def read(self, dtype: DTypeLike) -> np.ndarray:
        """A row for each number that was wanted, in that order."""
        distinct, place = np.unique(self.wanted(self.asker), return_inverse=True)
        return self.inbox.read(dtype).reshape(len(distinct), -1)[place]


def gather(
    work: Work,
    wanted: Callable[[int], np.ndarray],
    asking: np.ndarray,
    rows: Callable[[int], np.ndarray],
    holding: np.ndarray,
    name: str = "",
) -> list[Delivery]:
    """Bring each block of `asking` the rows numbered wanted(block), wherever they are.

    rows(block) is a block of `holding`. Both are bounds. Taking the rows directly would make every
    task read every block. A stage that gathers twice tells the two apart by `name`.
    """
    name, askers = name + fingerprint(asking, holding)[:8], range(len(asking) - 1)
    requests = send(work, f"asked_{name}", _ask, askers, len(holding) - 1, wanted, holding)
    items = []
    for block, inbox in enumerate(requests):
        # Many tasks may want the same rows, and no reply should be much larger than its block.
        asked = np.cumsum(_lengths(inbox)) - 1
        turns = asked // (2 * max(asking[1], holding[block + 1] - holding[block]))
        items += [(block, Inbox(inbox.sent, inbox.ranges[turns == t])) for t in np.unique(turns)]
    replies = send(work, f"replied_{name}", _reply, items, len(askers), rows, holding, len(askers))
    return [Delivery(inbox, wanted, asker) for asker, inbox in enumerate(replies)]


def _ask(asker: int, wanted: Callable[[int], np.ndarray], holding: np.ndarray) -> Outbox:
    numbers = np.sort(wanted(asker).astype(np.int32))
    numbers = numbers[np.diff(numbers, prepend=-1) > 0]
    return numbers, np.searchsorted(numbers, holding)


def _reply(
    item: tuple[int, Inbox], rows: Callable[[int], np.ndarray], holding: np.ndarray, askers: int
) -> Outbox:
    block, inbox = item
    counts = np.zeros(askers + 1, np.int64)
    counts[inbox.ranges["sender"] + 1] = _lengths(inbox)
    return rows(block).take(inbox.read(np.int32) - holding[block], axis=0), np.cumsum(counts)


def _lengths(requests: Inbox) -> np.ndarray:
    return (requests.ranges["stop"] - requests.ranges["start"]) // np.int32().itemsize
