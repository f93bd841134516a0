"""Stores and clusters on which similar tools have failed.

test_store.py has the deleted chunk and the folder with other files, and test_s3.py the store that
workers cannot see.
"""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.array as da
import jobs
import numba
import numpy as np
import processes
import pytest
import zarr
from services import unshare
from threadpoolctl import threadpool_info, threadpool_limits

import relcon_dask
from relcon_dask import runtime
from relcon_dask.runtime.connect import resources
from relcon_dask.runtime.spec import ClusterSpec
from relcon_dask.stages.work import Context
from relcon_dask.store.backends import Folder

methods = pytest.mark.parametrize("method", jobs.METHODS)


@pytest.fixture(scope="module", autouse=True)
def undisturbed():
    jobs.run_undisturbed()


@methods
def test_each_write_is_one_whole_chunk_and_no_chunk_is_written_twice(tmp_path, monkeypatch, method):
    write, seen = Folder.write, []

    def watched(self, path, where, values):
        array = zarr.open_array(self.url, path=path, mode="r")
        region = [slice(0, n) for n in array.shape] if where is ... else where
        for part, chunk, n in zip(region, array.chunks, array.shape, strict=True):
            assert part.start % chunk == 0
            assert part.stop == min(n, part.start + chunk)
        seen.append(f"{path} {where}")
        write(self, path, where, values)

    monkeypatch.setattr(Folder, "write", watched)
    model = jobs.model(method, store=tmp_path / "run.zarr", block_size=43)
    model.fit(da.from_array(jobs.X, chunks=((17, 100, 33), 1)), triplets=jobs.TRIPLETS)
    assert len(seen) == len(set(seen)) >= len(jobs.chunks(tmp_path / "run.zarr")) > 30
    assert model.labels_.tolist() == jobs.expected(method)


@methods
def test_relative_paths_with_workers_elsewhere(client, tmp_path, monkeypatch, method):
    monkeypatch.chdir(tmp_path)
    jobs.as_if_large(monkeypatch.setattr)
    assert str(tmp_path) not in client.run(os.getcwd).values()
    zarr.create_array("x.zarr", data=jobs.X)
    model = jobs.model(method, store="run.zarr", block_size=80).fit(
        "x.zarr", triplets=jobs.TRIPLETS
    )
    assert model.labels_.tolist() == jobs.expected(method)
    monkeypatch.chdir("/")
    assert model.embedding_.shape == (150, 4)


@methods
def test_other_block_sizes_and_thread_counts(monkeypatch, method):
    for threads, block in (1, 23), (3, 64), (5, None):
        monkeypatch.setattr(runtime, "usable_cores", lambda threads=threads: threads)
        assert jobs.fit(method, None, block_size=block).labels_.tolist() == jobs.expected(method)


def _widest_pool(*_):
    return max(pool["num_threads"] for pool in threadpool_info())


def test_a_job_given_2_of_64_cores_uses_2_in_blas_too(monkeypatch):
    monkeypatch.setattr(runtime.threads, "cpu_count", lambda: 64)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "2")
    assert resources(ClusterSpec("local", workers=2)).threads == 1
    seen, run = set(), runtime.Threads.map

    def watched(self, name, task, *rest):
        def noted(*arguments):
            seen.add((threading.current_thread().name, _widest_pool()))
            return task(*arguments)

        return run(self, name, noted, *rest)

    monkeypatch.setattr(runtime.Threads, "map", watched)
    with threadpool_limits(2):
        for method in jobs.METHODS:
            jobs.fit(method, None)
        assert _widest_pool() == 2
    assert seen == {("relcon_0", 1), ("relcon_1", 1)}


def _cores_on_one():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    return runtime.usable_cores()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_cores_follow_the_affinity():
    with processes.Process(_cores_on_one) as process:
        assert process.wait() == 1
    assert not process.output


def _widen():
    with ThreadPoolExecutor(1) as pool:  # a live thread that has set a limit keeps control of it
        pool.submit(threadpool_limits, 2).result()


def test_tasks_in_one_worker_nest_no_pools(client):
    client.run(_widen)
    with runtime.active_runtime() as cluster:
        assert set(cluster.map("probe", _widest_pool, [()] * 12, lambda: None)) == {1}
    for pools in client.run(threadpool_info).values():
        assert {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"} == {2}
    jobs.fit("guided", None, block_size=None)
    for layer in client.run(numba.threading_layer, on_error="return").values():
        assert "not initialized" in str(layer)


@methods
def test_a_tiny_input_in_tiny_chunks(tmp_path, monkeypatch, method):
    jobs.as_if_large(monkeypatch.setattr)
    counts, run = [], Context.map
    monkeypatch.setattr(Context, "map", lambda *a: counts.append(len(a[-1])) or run(*a))
    stored = zarr.create_array(tmp_path / "x.zarr", data=jobs.X, chunks=(1, 2))
    for x in da.from_array(jobs.X, chunks=1), stored:
        counts.clear()
        labels = jobs.model(method, block_size=None).fit_predict(x, triplets=jobs.TRIPLETS)
        assert labels.tolist() == jobs.expected(method)
        assert 0 < sum(counts) < 40


UNGUARDED = """
import os, sys, psutil, jobs, relcon_dask
for folder in os.path.dirname(relcon_dask.__file__), os.environ["HOME"]:
    assert not os.access(folder, os.W_OK)
print(jobs.expected(sys.argv[1]))
assert not psutil.Process().children()
"""


@pytest.mark.slow
@pytest.mark.parametrize("method", ["paper", "guided"])
def test_a_script_with_no_main_guard_in_a_read_only_install_and_home(tmp_path, method):
    script, home = tmp_path / "script.py", tmp_path / "home"
    script.write_text(UNGUARDED)
    home.mkdir()
    seal = 'for f in "$0" "$HOME"; do mount --bind -o ro "$f" "$f" || exit; done; exec "$@"'
    start = [*unshare("--mount"), "sh", "-c", seal, Path(relcon_dask.__file__).parent]
    env = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "NUMBA_"))}
    env |= {"HOME": str(home), "PYTHONPATH": str(Path(__file__).parents[1])}
    done = subprocess.run([*start, sys.executable, script, method], env=env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert np.array_equal(json.loads(done.stdout), jobs.expected(method))
