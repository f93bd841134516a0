"""What the tuning of a worker's allocator assumes of Dask and of glibc."""

import platform
import subprocess
import sys

import dask
import distributed  # noqa: F401  (it brings its settings)
import pytest

from relcon_dask.runtime import allocator

FAULTS = """
import resource
import numpy as np
from relcon_dask.runtime import allocator

for tune in allocator.reuse_freed_memory, allocator.return_freed_memory:
    tune()
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(50):
        np.ones(2**17)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc is tuned.")
def test_under_a_nanny_freed_memory_is_reused_without_page_faults(monkeypatch):
    setting = dask.config.get("distributed.nanny.pre-spawn-environ")[allocator._NANNY]
    monkeypatch.setenv(allocator._NANNY, str(setting))
    reused, returned = map(int, subprocess.check_output([sys.executable, "-c", FAULTS]).split())
    assert reused < returned / 10
