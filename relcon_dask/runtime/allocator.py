"""Let a worker reuse the memory that it frees, for as long as a run lasts.

Dask starts its workers with MALLOC_TRIM_THRESHOLD_ set. As a side effect, glibc then maps fresh
pages for every array over 128 KiB, which more than doubles the time of reading and hashing.
"""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h
_MIB = 2**20


def reuse_memory(reuse: bool) -> None:
    """Use the largest thresholds that glibc would have chosen by itself, or go back to Dask's."""
    if library := _glibc_under_dask():
        trim = int(os.environ["MALLOC_TRIM_THRESHOLD_"])
        library.mallopt(_MMAP_THRESHOLD, 32 * _MIB if reuse else 128 * 1024)
        library.mallopt(_TRIM_THRESHOLD, 64 * _MIB if reuse else trim)
        library.malloc_trim(0)


def return_freed_memory() -> None:
    """Between stages, or else what one leaves behind would count against the next."""
    if library := _glibc_under_dask():
        library.malloc_trim(0)


def _glibc_under_dask() -> ctypes.CDLL | None:
    by_dask = os.environ.get("MALLOC_TRIM_THRESHOLD_", "").isdigit()
    if by_dask and "MALLOC_MMAP_THRESHOLD_" not in os.environ and platform.libc_ver()[0] == "glibc":
        return ctypes.CDLL(None)
    return None
