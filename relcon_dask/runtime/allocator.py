"""When a worker's freed memory goes back to the system: between stages, and not within one.

Dask's nanny has glibc return it at once, so that each large array starts with page faults. Those
would take two fifths of a worker's time.
"""

import ctypes
import functools
import os
import platform

_TRIM, _MMAP = -1, -3  # mallopt's names for two thresholds
_NANNY = "MALLOC_TRIM_THRESHOLD_"


def reuse_freed_memory() -> None:
    if libc := _tuned_libc():
        libc.mallopt(_TRIM, 2**27)
        libc.mallopt(_MMAP, 2**25)


def return_freed_memory() -> None:
    """Or else what one stage leaves behind would count against the next."""
    if libc := _tuned_libc():
        libc.mallopt(_TRIM, int(os.environ.get(_NANNY, 2**17)))
        libc.mallopt(_MMAP, 2**17)
        libc.malloc_trim(0)


@functools.cache
def _tuned_libc() -> ctypes.CDLL | None:
    tuned = os.environ.get(_NANNY, "").isdecimal() and platform.libc_ver()[0] == "glibc"
    return ctypes.CDLL(None) if tuned else None
