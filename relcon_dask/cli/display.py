"""What commands print. Progress is a live line on a terminal, and plain dated lines in a log."""

import contextlib
import logging
import os
import shutil
import sys
import threading
import time
from typing import Self

import numpy as np

from relcon_dask.progress import Progress, logger
from relcon_dask.wording import count, duration

_REDRAW = 0.1  # seconds between drawings of the live line
_LOG_EVERY = 15  # seconds between a log's lines on the same stage
_BAR = 24
_SIZES = 12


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
        self._live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._lock = threading.Lock()
        self._stage = self._line = ""
        self._shown_at = 0.0
        self._notes = _Notes(self)

    def __enter__(self) -> Self:
        logger.addHandler(self._notes)
        return self

    def __exit__(self, *_: object) -> None:
        logger.removeHandler(self._notes)
        self._draw("")

    def start(self, stage: str) -> None:
        if stage == self._stage:
            return
        self._stage, self._shown_at = stage, time.monotonic()
        if self._live:
            self._draw(f"{stage:<11} ...")
        else:
            self.say(f"{stage:<11} started")

    def advance(self, stage: str, done: int, total: int | None) -> None:
        if time.monotonic() - self._shown_at < (_REDRAW if self._live else _LOG_EVERY):
            return
        self._shown_at = time.monotonic()
        if self._live:
            bar = f"[{'#' * (_BAR * done // total):<{_BAR}}] " if total else ""
            self._draw(f"{stage:<11} {bar}{steps(done, total)}")
        else:
            self.say(f"{stage:<11} {steps(done, total)}")

    def finish(self, stage: str, seconds: float, outcome: str) -> None:
        self._draw("")
        self.say(f"{stage:<11} {outcome} in {duration(seconds)}")

    def note(self, text: str) -> None:
        self._print(f"Note: {text}")

    def say(self, text: str) -> None:
        if not self._quiet:
            self._print(text)

    def _print(self, text: str) -> None:
        if self._live:
            self._write(f"\r\x1b[K{text}\n{self._line}")
        else:
            self._write(f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {text}\n")

    def _draw(self, line: str) -> None:
        if self._live and not self._quiet:
            self._line = line[: shutil.get_terminal_size().columns - 1]
            self._write(f"\r\x1b[K{self._line}")

    def _write(self, text: str) -> None:
        with self._lock, contextlib.suppress(OSError):  # a lost log is no reason to lose the run
            sys.stderr.write(text)
            sys.stderr.flush()


def steps(done: int, total: int | None) -> str:
    return f"round {done:,}" if total is None else f"{done:,} of {total:,} tasks"


def summary(labels: np.ndarray) -> str:
    sizes = np.sort(np.unique(labels[labels >= 0], return_counts=True)[1])[::-1]
    text = f"{count(len(labels), 'row')} in {count(len(sizes), 'cluster')}"
    if len(sizes):
        shown = [f"{size:,}" for size in sizes]
        shown = shown if len(shown) <= _SIZES else [*shown[: _SIZES - 2], "...", shown[-1]]
        text += f" (sizes {' / '.join(shown)})"
    noise = int((labels < 0).sum())
    return text + (f", with {count(noise, 'row')} of noise." if noise else ".")


def printable(text: str) -> str:
    """Text from a store, less the characters that a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)
