"""What all the people of one page share: the refits, their snapshots, and Finish."""

import threading
import time

from relcon_dask.interview.interview import Interview, workspace_of
from relcon_dask.page.cards import CardMaker
from relcon_dask.page.column_order import ColumnOrder
from relcon_dask.page.finishing import Finishes
from relcon_dask.page.snapshot import Snapshot
from relcon_dask.progress import logger

_SYNC = 1.0  # seconds between two looks at the store, for other processes' steps
_REST, _REST_RATIO = 2.0, 2  # after a refit: at least these seconds, and this multiple of its own


class SharedState:
    """A step on the page is refitted at once. Any other waits until the last refit has had a rest.

    So an assistant that answers without pause leaves most of the time to the people.
    """

    def __init__(self, interviews: list[Interview], cards: CardMaker) -> None:
        self._interviews, self._timeline = interviews, workspace_of(interviews[0]).timeline
        self.card_maker, self.finishes = cards, Finishes(interviews[0])
        self.earlier = {step.name for step in self._timeline.journal.written}
        self.snapshot = self._new_snapshot(1)
        self.order = ColumnOrder(cards.cells, self.snapshot.overview)
        self._refitting, self._is_closed = threading.Lock(), False
        self._failures: dict[int, str] = {}  # by the number of steps that could not be fitted
        self._sync_at = self._rested_at = time.monotonic()

    def close(self) -> None:
        self._is_closed = True
        with self._refitting:  # so that nothing reads the store afterwards
            self.finishes.close()

    @property
    def failure(self) -> str | None:
        """Why the present steps could not be fitted."""
        return self._failures.get(self._written)

    def sync(self) -> None:
        """Take in other processes' steps, unless that has just been done."""
        if (now := time.monotonic()) >= self._sync_at:
            self._sync_at = now + _SYNC
            self._timeline.journal.sync()

    def refit_if_due(self) -> None:
        """In the background."""
        if self._is_due() and self._refitting.acquire(blocking=False):
            threading.Thread(target=self._refit, daemon=True).start()

    @property
    def _written(self) -> int:
        return len(self._timeline.journal.written)

    def _revisions(self) -> dict[str | None, int]:
        return {each.by: each.revision_ for each in self._interviews}

    def _is_due(self) -> bool:
        if self._is_closed or self.failure:
            return False
        if self.snapshot.revisions != self._revisions():
            return True
        return self.snapshot.written != self._written and time.monotonic() >= self._rested_at

    def _new_snapshot(self, number: int) -> Snapshot:
        revisions, written = self._revisions(), self._written  # the overview has at least these
        return Snapshot(self._interviews[0].overview(), number, revisions, written)

    def _refit(self) -> None:
        try:
            while self._is_due():
                began = time.monotonic()
                self._refit_once()
                ended = time.monotonic()
                self._rested_at = ended + max(_REST, _REST_RATIO * (ended - began))
        finally:
            self._refitting.release()

    def _refit_once(self) -> None:
        written = self._written
        try:
            snapshot = self._new_snapshot(self.snapshot.number + 1)
            self.order.follow(snapshot.overview)
            self.snapshot = snapshot
        except Exception as error:  # the answers are stored, so the analyst may go on or undo
            logger.exception("The refit failed.")
            self._failures = {written: f"The segments could not be updated: {error}"}
