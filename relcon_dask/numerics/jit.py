"""The one way that kernels are compiled: serial, without the GIL, and cached where possible."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numba
from numba.core import event


def _compile(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(**options)(function)


kernel = _compile
# Lets LLVM reorder and fuse sums, which it needs to vectorise them. Infinities keep their meaning.
vector_kernel = partial(_compile, fastmath={"reassoc", "contract", "nsz"})
# For a few lines in another kernel's innermost loop.
inline_kernel = partial(_compile, inline="always")


class _Notice(event.Listener):
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say

    def on_start(self, _: event.Event) -> None:
        announce_compiling(self._say)

    def on_end(self, _: event.Event) -> None:
        pass


_announced = threading.Event()


def announce_compiling(say: Callable[[str], None]) -> None:
    """Once in a process, whether it is the one that compiles or its workers are."""
    if not _announced.is_set():
        _announced.set()
        say("Compiling the numerical kernels. Only the first run after an install does.")


def compile_notice(say: Callable[[str], None]) -> AbstractContextManager[Any]:
    """Within this context, call `say` the first time that this process has to compile."""
    return event.install_listener("numba:compile", _Notice(say))
