"""What commands print. Progress is a live line on a terminal, and plain dated lines in a log."""

import contextlib
import logging
import sys
import threading
import time
from typing import Any, Self

import numpy as np
from tqdm import tqdm

from relcon_dask.progress import Progress, logger
from relcon_dask.wording import count, duration

_REDRAW = 0.1  # seconds between drawings of the live line
_LOG_EVERY = 15  # seconds between a log's lines on the same stage
_BAR = "{desc:<11} [{bar:24}] {n:,} of {total:,} tasks"
_ROUNDS = "{desc:<11} round {n:,}"
_STYLE: dict[str, Any] = {"ascii": " #", "leave": False, "miniters": 0, "dynamic_ncols": True}
_SIZES = 12

tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a signal's quick exit would leak


class _Notes(logging.Handler):
    def __init__(self, progress: Progress) -> None:
        super().__init__(logging.WARNING)
        self._progress = progress

    def emit(self, record: logging.LogRecord) -> None:
        self._progress.note(printable(record.getMessage()))


class Console(Progress):
    """As a context manager, it shows the package's warnings, and clears its line at the end."""

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._live = sys.stderr.isatty()
        self._bar: tqdm | None = None
        self._stage, self._logged_at = "", 0.0
        self._notes = _Notes(self)

    def __enter__(self) -> Self:
        logger.addHandler(self._notes)
        return self

    def __exit__(self, *_: object) -> None:
        logger.removeHandler(self._notes)
        self._close_bar()

    def start(self, stage: str) -> None:
        if stage == self._stage:
            return
        self._stage, self._logged_at = stage, time.monotonic()
        if not self._live:
            self.say(f"{stage:<11} started")
        elif not self._quiet:
            self._close_bar()
            self._bar = tqdm(desc=stage, bar_format="{desc:<11} ...", mininterval=_REDRAW, **_STYLE)

    def advance(self, stage: str, done: int, total: int | None) -> None:
        if (bar := self._bar) is not None:
            bar.total, bar.bar_format = total, _BAR if total else _ROUNDS
            bar.update(done - bar.n)
        elif not self._live and time.monotonic() - self._logged_at >= _LOG_EVERY:
            self._logged_at = time.monotonic()
            self.say(f"{stage:<11} {steps(done, total)}")

    def finish(self, stage: str, seconds: float, outcome: str) -> None:
        self._close_bar()
        self.say(f"{stage:<11} {outcome} in {duration(seconds)}")

    def note(self, text: str) -> None:
        self._print(f"Note: {text}")

    def say(self, text: str) -> None:
        if not self._quiet:
            self._print(text)

    def _print(self, text: str) -> None:
        date = "" if self._live else time.strftime("%Y-%m-%d %H:%M:%S  ")
        with contextlib.suppress(OSError):  # a lost log is no reason to lose the run
            tqdm.write(f"{date}{text}\n", sys.stderr, end="")

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None


def steps(done: int, total: int | None) -> str:
    return f"round {done:,}" if total is None else f"{done:,} of {total:,} tasks"


def summary(labels: np.ndarray) -> str:
    sizes = np.bincount(labels + 1)[1:]
    sizes = np.sort(sizes[sizes > 0])[::-1]
    text = f"{count(len(labels), 'row')} in {count(len(sizes), 'segment')}"
    if len(sizes):
        shown = [f"{size:,}" for size in sizes]
        if len(shown) > _SIZES:
            shown = [*shown[: _SIZES - 2], "...", shown[-1]]
        text += f" (sizes {' / '.join(shown)})"
    noise = int((labels < 0).sum())
    return text + (f", with {count(noise, 'row')} of noise." if noise else ".")


def printable(text: str) -> str:
    """Text from a store, less the characters that a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)
