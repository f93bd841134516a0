"""Let a worker reuse the memory that it frees, for as long as a run lasts.

Dask starts its workers with MALLOC_TRIM_THRESHOLD_ set. As a side effect, glibc then maps fresh
pages for every array over 128 KiB, which more than doubles the time of reading and hashing.
"""

import contextlib
import ctypes
import os

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h
_MIB = 2**20


def reuse_memory(reuse: bool) -> None:
    """Use the largest thresholds that glibc would have chosen by itself, or go back to Dask's."""
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if trim.isdigit() and "MALLOC_MMAP_THRESHOLD_" not in os.environ:
        with contextlib.suppress(OSError, AttributeError, TypeError):  # not glibc
            library = ctypes.CDLL(None)
            library.mallopt(_MMAP_THRESHOLD, 32 * _MIB if reuse else 128 * 1024)
            library.mallopt(_TRIM_THRESHOLD, 64 * _MIB if reuse else int(trim))
            library.malloc_trim(0)
