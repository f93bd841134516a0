"""The one way that kernels are compiled: serial, without the GIL, and cached where possible."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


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
