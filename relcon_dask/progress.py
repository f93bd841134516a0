"""What a run tells whoever is watching. Subclasses print it, or record it in the store."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("relcon_dask")


class Progress:
    """By default, stages go to the `relcon_dask` logger at INFO, and notes at WARNING."""

    def start(self, stage: str) -> None:
        logger.info("%s: started", stage)

    def uses(self, path: str) -> None:
        """The place in the store of the stage that has started."""

    def advance(self, stage: str, done: int, total: int | None) -> None:
        """`done` of the current step's `total` tasks; with no total, rounds of an iteration."""

    def finish(self, stage: str, seconds: float, outcome: str) -> None:
        """`outcome` is "computed", "resumed", "repaired" or "reused"."""
        logger.info("%s: %s in %.2f s", stage, outcome, seconds)

    def note(self, text: str) -> None:
        """Something that the user should know about their input or the result."""
        logger.warning("%s", text)


class Quiet(Progress):
    """For work that the user did not start."""

    def start(self, stage: str) -> None:
        pass

    def finish(self, stage: str, seconds: float, outcome: str) -> None:
        pass

    def note(self, text: str) -> None:
        pass


_display: ContextVar[Progress | None] = ContextVar("relcon_dask display", default=None)


def current_progress() -> Progress:
    """Where a fit or a prediction in this context reports."""
    return _display.get() or Progress()


@contextmanager
def reported_to(display: Progress) -> Iterator[None]:
    """Within this context, `RelCon` reports to `display` and not to the log."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
