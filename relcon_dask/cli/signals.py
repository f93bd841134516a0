"""Ctrl-C, SIGTERM and SLURM's warning of the walltime, as an exception in the main thread."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

WALLTIME_SIGNAL = "SIGUSR1"  # which the driver's script asks SLURM for; Windows has none
_STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", WALLTIME_SIGNAL)]
_RETRY = 0.1  # seconds for the main thread to leave the finalizer that dropped a signal


class Stopped(KeyboardInterrupt):
    """Libraries let a KeyboardInterrupt through, where they might swallow anything else."""

    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)

    def __str__(self) -> str:
        text = f"stopped by {self.signal.name}"
        if self.signal.name == WALLTIME_SIGNAL and "SLURM_JOB_ID" in os.environ:
            text += ", as the job's walltime is nearly up"
        return text


@contextlib.contextmanager
def stoppable() -> Iterator[None]:
    """The first signal unwinds the stack, which closes the cluster. A second ends the process.

    A handler runs wherever the main thread happens to be. In a `__del__`, a weak reference's
    callback or the collector's, Python drops the exception, so the signal is sent again.
    """
    retries: list[threading.Timer] = []

    def stop(number: int, _: object) -> None:
        _handle_with(signal.SIG_DFL)
        raise Stopped(number)

    def dropped(event: "sys.UnraisableHookArgs") -> None:
        if not isinstance(event.exc_value, Stopped):
            hook(event)
            return
        _handle_with(stop)
        retries.append(threading.Timer(_RETRY, os.kill, [os.getpid(), event.exc_value.signal]))
        retries[-1].start()

    hook, sys.unraisablehook = sys.unraisablehook, dropped
    previous = _handle_with(stop)
    try:
        yield
    finally:
        for retry in retries:
            retry.cancel()
        sys.unraisablehook = hook
        for number, handler in previous.items():
            signal.signal(number, handler)


def _handle_with(handler: Any) -> dict[int, Any]:
    """Returns the handlers that it replaces."""
    return {number: signal.signal(number, handler) for number in _STOP_SIGNALS}
