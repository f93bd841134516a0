"""Give freed memory back to the system, as Dask's manual advises for its workers."""

import ctypes
import os
import platform


def return_freed_memory() -> None:
    """Between stages, or else what one leaves behind would count against the next."""
    under_dask = "MALLOC_TRIM_THRESHOLD_" in os.environ  # which a nanny sets for its worker
    if under_dask and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
