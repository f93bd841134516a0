"""Dask's setting for glibc's allocator still has the cost that `runtime/allocator.py` avoids."""

import platform
import resource

import distributed
import numpy as np
import pytest

from relcon_dask.runtime import active_runtime

ARRAYS, SIZE = 50, 2**21  # too small for NumPy to ask for huge pages


def _fresh_pages():
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
    for _ in range(ARRAYS):
        np.ones(SIZE, np.uint8)
    return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_a_worker_reuses_freed_memory_during_a_run_and_only_then():
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(**options) as client:
        before = client.submit(_fresh_pages, pure=False).result()
        with active_runtime() as runtime:
            (during,) = runtime.map("probe", _fresh_pages, [()], lambda: None)
        after = client.submit(_fresh_pages, pure=False).result()
    assert min(before, after) > 10 * during
