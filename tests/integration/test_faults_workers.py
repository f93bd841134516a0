"""Workers die, join late, never come, or are not what the driver needs."""

import contextlib
import functools
import os
import signal
import threading
from collections import Counter
from types import SimpleNamespace

import dask
import distributed
import jobs
import numba
import numpy as np
import processes
import psutil
import pytest
from dask.utils import key_split
from services import free_ports, until

from relcon_dask import _version
from relcon_dask.cli.display import Console
from relcon_dask.errors import ResourceError
from relcon_dask.numerics import jit
from relcon_dask.progress import Progress
from relcon_dask.runtime import active_runtime, watch
from relcon_dask.runtime.watch import WAIT_SETTING
from relcon_dask.runtime.workers import Workers
from relcon_dask.store import cache
from relcon_dask.store.backends import Folder


class Pool:
    """A scheduler and a client, with worker processes that the test starts."""

    def __init__(self, client):
        self.client, self.workers = client, []

    def add(self, *hooks, **options):
        before = set(self.client.nthreads())
        self.workers.append(processes.worker(self.client.scheduler.address, *hooks, **options))
        return until(lambda: set(self.client.nthreads()) - before).pop()

    @contextlib.contextmanager
    def kept_at(self, size, **options):
        def replace_the_dead():
            while not stop.wait(0.02):
                if sum(worker.alive for worker in self.workers) < size:
                    self.workers.append(processes.worker(self.client.scheduler.address, **options))

        stop, keeper = threading.Event(), threading.Thread(target=replace_the_dead)
        keeper.start()
        try:
            self.client.wait_for_workers(size)
            yield
        finally:
            stop.set()
            keeper.join()


@pytest.fixture
def pool():
    jobs.run_undisturbed()
    with processes.scheduler() as cluster, distributed.Client(cluster) as client:
        pool = Pool(client)
        yield pool
        for worker in pool.workers:
            worker.kill()


class DieOnce(distributed.WorkerPlugin):
    """The first worker to finish a task of each name dies before it can report the result."""

    def __init__(self, marks):
        self.marks, self.seen = marks, Counter()

    def transition(self, key, start, finish, **_):
        name = key_split(key)
        self.seen[name] += start == "executing"
        if self.seen[name] == (2 if name.endswith("eigsh") else 1):
            with contextlib.suppress(FileExistsError):
                (self.marks / name).touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("method", ["guided", pytest.param("paper", marks=pytest.mark.slow)])
def test_a_worker_killed_in_each_stage(pool, tmp_path, monkeypatch, method):
    marks = tmp_path / "marks"
    marks.mkdir()
    expected, names = jobs.expected(method), jobs.stages(method)

    def finish(self, stage, *_):
        if not list(marks.glob(f"{stage}*")):  # it has no tasks
            next(worker for worker in pool.workers if worker.alive).kill()
            (marks / stage).touch()

    monkeypatch.setattr(Progress, "finish", finish)
    with pool.kept_at(2, plugins=[DieOnce(marks)]):
        assert jobs.fit(method, tmp_path / "run.zarr").labels_.tolist() == expected
    killed = {path.name for path in marks.iterdir()}
    assert "eigenpairs-eigsh" in killed
    assert {name.split("-")[0] for name in killed} >= set(names)
    assert sum(not worker.alive for worker in pool.workers) >= len(names)


def _doubled(share, number, fatal):
    if number == fatal.number and share.start == 0:
        with contextlib.suppress(FileExistsError):
            fatal.mark.touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
    if number < 0:
        raise ValueError("a negative number")
    return [2 * number + piece for piece in share]


def test_quick_sweeps_skip_the_queue_and_outlive_a_worker(pool, tmp_path, monkeypatch):
    monkeypatch.setattr("relcon_dask.runtime.workers._QUICK", 1000)
    pool.add()
    pool.add()
    fatal = SimpleNamespace(number=25, mark=tmp_path / "died")
    sweep = Workers(pool.client).repeated("twice", _doubled, 4)

    def check(numbers):
        for n in numbers:
            assert [v for share in sweep(n, fatal) for v in share] == [2 * n + i for i in range(4)]

    with distributed.get_task_stream() as stream:
        check(range(21))
    assert sorted(Counter(task["worker"] for task in stream.data).values()) == [3, 3]
    check(range(21, 40))
    assert sum(not worker.alive for worker in pool.workers) == 1
    with pytest.raises(ValueError, match="a negative number"):
        sweep(-1, fatal)


@pytest.mark.parametrize("method", jobs.METHODS)
def test_a_worker_that_joins_mid_run_takes_part(pool, tmp_path, monkeypatch, method):
    late = []
    pool.add()
    monkeypatch.setattr(
        Progress, "start", lambda _, stage: stage == "kernel" and late.append(pool.add())
    )
    with distributed.get_task_stream() as stream:
        labels = jobs.fit(method, tmp_path / "run.zarr").labels_
    assert labels.tolist() == jobs.expected(method)
    assert late[0] in {task["worker"] for task in stream.data}


def test_no_worker_comes_or_the_last_one_leaves(pool, tmp_path, monkeypatch, outcomes):
    store = tmp_path / "run.zarr"
    with dask.config.set({WAIT_SETTING: 1}):
        with pytest.raises(ResourceError, match=r"No worker joined .* within 1 s"):
            jobs.fit("paper", store)
        pool.add()
        with monkeypatch.context() as patch, pytest.raises(ResourceError, match="No worker"):
            patch.setattr(Progress, "start", lambda _, s: s == "kernel" and pool.workers[0].kill())
            jobs.fit("paper", store)
    pool.add()
    assert jobs.fit("paper", store).labels_.tolist() == jobs.expected("paper")
    assert outcomes["points"] == "reused"


@pytest.fixture
def impatient(monkeypatch):
    for name, seconds in {"_LOOK": 0.1, "_SAY_AFTER": 1.5, "_GIVE_UP_AFTER": 3}.items():
        monkeypatch.setattr(watch, name, seconds)


def _fill_memory(in_cache, dask_worker):
    """Leave the worker 128 MiB before it pauses, and then take 256."""
    manager = dask_worker.memory_manager
    manager.memory_limit = int((psutil.Process().memory_info().rss + 2**27) / 0.8)
    if in_cache:
        cache.fetch(cache.Share("another run", 2**30), "block", lambda: np.ones(2**25))
    else:
        dask_worker.leaked = np.ones(2**25)


def _pause_all_at(stage, pool, monkeypatch, in_cache):
    def statuses():
        return {w["status"] for w in pool.client.scheduler_info()["workers"].values()}

    def start(_, name):
        if name == stage:
            pool.client.run(_fill_memory, in_cache)
            if not in_cache:
                until(lambda: statuses() == {"paused"})

    monkeypatch.setattr(Progress, "start", start)


@pytest.mark.slow
def test_every_worker_pauses_for_good(pool, tmp_path, monkeypatch, impatient, caplog, outcomes):
    pool.add()
    pool.add()
    with monkeypatch.context() as patch, pytest.raises(ResourceError) as raised:
        _pause_all_at("kernel", pool, patch, in_cache=False)
        jobs.fit("paper", tmp_path / "run.zarr")
    assert "2 of 2 workers paused for lack of memory in the stage kernel" in str(raised.value)
    assert "(--memory-limit)" in str(raised.value)
    assert "Emptying their caches." in caplog.text

    pool.client.run(lambda dask_worker: delattr(dask_worker, "leaked"))
    assert jobs.fit("paper", tmp_path / "run.zarr").labels_.tolist() == jobs.expected("paper")
    assert outcomes["points"] == "reused"


def test_workers_that_their_caches_have_paused_are_freed(pool, tmp_path, monkeypatch):
    pool.add()
    _pause_all_at("kernel", pool, monkeypatch, in_cache=True)
    assert jobs.fit("paper", tmp_path / "run.zarr").labels_.tolist() == jobs.expected("paper")
    changes = [event for _, event in pool.client.get_events(*pool.client.nthreads())]
    assert [e["status"] for e in changes if "status" in e][-2:] == ["paused", "running"]


@pytest.mark.slow
@pytest.mark.parametrize("call", ["everywhere", "sweep", "map"])
def test_every_worker_is_suspended(pool, impatient, caplog, call):
    address = pool.add()
    arguments = {
        "everywhere": [int],
        "sweep": ["probe", list, 1],
        "map": ["probe", int, [()], lambda: None],
    }
    with (
        dask.config.set({WAIT_SETTING: 1}),
        pytest.raises(ResourceError, match=f"no heartbeat comes from {address}.* set --wait"),
        active_runtime() as runtime,
    ):
        runtime.sweep("probe", list, 1)
        os.kill(pool.workers[0].pid, signal.SIGSTOP)
        getattr(runtime, call)(*arguments[call])
    assert "has made no progress" in caplog.text


def _compile():
    jit._announced.clear()
    return numba.njit(lambda: 7)()


def test_a_worker_that_compiles_says_so(pool, caplog, monkeypatch):
    monkeypatch.setattr(jit, "_announced", threading.Event())
    pool.add()
    with active_runtime() as runtime:
        assert runtime.map("probe", _compile, [()], lambda: None) == [7]
        until(lambda: "Compiling the numerical kernels" in caplog.text)


def _die_once(share, mark):
    if not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return list(share)


def test_a_task_pinned_to_the_only_worker_moves_to_its_successor(pool, tmp_path):
    with pool.kept_at(1), active_runtime() as runtime:
        assert runtime.sweep("probe", _die_once, 3, tmp_path / "died") == [[0, 1, 2]]


def _die_on_writing():
    Folder.write = lambda *_: os.kill(os.getpid(), signal.SIGKILL)


def test_a_task_that_kills_every_worker_is_explained(pool, tmp_path):
    for _ in range(5):
        pool.add(_die_on_writing)
    with pytest.raises(ResourceError, match="Workers kept dying in a task of the stage points"):
        jobs.fit("paper", tmp_path / "run.zarr", block_size=150)


def test_a_worker_of_another_release_is_refused_first_or_when_it_joins(pool, tmp_path, monkeypatch):
    outdate = functools.partial(exec, f"import {_version.__name__} as v; v.__version__ = '0.0.1'")
    address = pool.add(outdate)
    with pytest.raises(ResourceError, match=f"{address} has relcon-dask 0.0.1"):
        jobs.fit("paper", tmp_path / "run.zarr")
    assert not jobs.chunks(tmp_path / "run.zarr")

    pool.workers[0].kill()
    pool.add()
    monkeypatch.setattr("relcon_dask.runtime.workers._REFRESH", 0)
    monkeypatch.setattr(Progress, "start", lambda _, s: s == "kernel" and pool.add(outdate))
    with pytest.raises(ResourceError, match=r"has relcon-dask 0\.0\.1"):
        jobs.fit("paper", tmp_path / "run.zarr")
    assert not jobs.chunks(tmp_path / "run.zarr", "kernel")


def _see_no_store():
    Folder.attributes = lambda *_: None


def test_work_on_a_finished_run_checks_the_workers_too(pool, tmp_path):
    pool.add()
    model = jobs.fit("guided", tmp_path / "run.zarr")
    assert len(set(model.predict(jobs.X))) == model.n_clusters_
    blind = pool.add(_see_no_store)
    for ask in lambda: model.predict(jobs.X), lambda: model.write_distances(tmp_path / "d.zarr"):
        with pytest.raises(ResourceError, match=f"{blind}: The store .* is not there"):
            ask()
    assert not (tmp_path / "d.zarr").exists()


def _serve(port):
    with processes.scheduler(scheduler_port=port):
        print("serving", flush=True)
        threading.Event().wait()


@pytest.mark.parametrize("stage", ["kernel", pytest.param("eigenpairs", marks=pytest.mark.slow)])
def test_a_scheduler_that_dies_is_an_error_with_no_traceback(tmp_path, stage):
    (port,) = free_ports(1)
    arguments, address = jobs.command(tmp_path, "paper"), f"tcp://127.0.0.1:{port}"
    with processes.Process(_serve, port) as scheduler:
        until(lambda: "serving" in scheduler.output)
        with processes.worker(address):
            hook = functools.partial(_kill_at, stage, scheduler.pid)
            code, log = processes.finished([*arguments, f"--scheduler={address}", "--wait=3"], hook)
    assert code == 1
    assert f"The scheduler at {address} went away" in log
    assert "Traceback" not in log
    assert processes.finished(arguments)[0] == 0
    assert jobs.labels(tmp_path) == jobs.expected("paper")


def _kill_at(stage, pid):
    def advance(self, name, done, total):
        if name == stage and done == 2:
            os.kill(pid, signal.SIGKILL)

    Console.advance = advance
