"""A process that goes on fitting or asking holds no more at the end than near the start."""

import ctypes
import gc
import platform
import threading
from typing import NamedTuple

import numpy as np
import psutil
import pyarrow as pa
import pytest
from samples import blobs, picked

from relcon_dask import RelCon

MIB = 2**20


class Held(NamedTuple):
    memory: int
    threads: int
    files: int


def held():
    """What is free goes back first, since how much of it the allocators keep varies by chance."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
    process = psutil.Process()
    return Held(process.memory_info().rss, threading.active_count(), process.num_fds())


def assert_level(before, after):
    assert after.threads <= before.threads
    assert after.files <= before.files
    assert after.memory - before.memory < 20 * MIB


@pytest.mark.slow
def test_fifty_fits(tmp_path):
    """Each holds 2 MiB of rows and more of stages, so keeping either would show."""
    seen = []
    for seed in range(50):
        x, y = blobs(size=2000, dims=40, seed=seed)
        model = RelCon(store=tmp_path / "run.zarr" if seed % 5 == 0 else None)
        model.fit(x, triplets=picked(y)).predict(x[:100])
        seen.append(held())
    assert_level(Held(*np.max(seen[:15], axis=0)), seen[-1])


@pytest.mark.slow
def test_five_hundred_questions(tmp_path):
    x, y = blobs(groups=5, size=400, dims=6, gap=4)
    talk, seen = RelCon(store=tmp_path / "run.zarr").interview(x), []
    for number in range(500):
        question = talk.ask("same" if number % 5 == 4 else "name")
        first, last = y[[question.rows[0], question.rows[-1]]]
        talk.tell(question, f"group {first}" if question.kind == "name" else bool(first == last))
        if number % 25 == 24:
            talk.overview()
            seen.append(held())
    assert len(talk.history()) == 500
    assert_level(Held(*np.max(seen[:4], axis=0)), seen[-1])
