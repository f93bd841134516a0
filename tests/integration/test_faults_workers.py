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
import processes
import pytest
from dask.utils import key_split
from services import free_ports, until

from relcon_dask import _version
from relcon_dask.cli.display import Console
from relcon_dask.errors import ResourceError
from relcon_dask.progress import Progress
from relcon_dask.runtime import active_runtime
from relcon_dask.runtime.workers import WAIT_SETTING, Workers
from relcon_dask.store.backends import Folder


class Crew:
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
def crew():
    jobs.run_undisturbed()
    with processes.scheduler() as cluster, distributed.Client(cluster) as client:
        crew = Crew(client)
        yield crew
        for worker in crew.workers:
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


@pytest.mark.parametrize("method", jobs.METHODS)
def test_a_worker_killed_in_each_stage(crew, tmp_path, monkeypatch, method):
    marks = tmp_path / "marks"
    marks.mkdir()
    expected, names = jobs.expected(method), jobs.stages(method)

    def start(self, stage):
        if stage in ("answers", "sample"):  # they have no tasks
            next(worker for worker in crew.workers if worker.alive).kill()
            (marks / stage).touch()

    monkeypatch.setattr(Progress, "start", start)
    with crew.kept_at(2, plugins=[DieOnce(marks)]):
        assert jobs.fit(method, tmp_path / "run.zarr").labels_.tolist() == expected
    killed = {path.name for path in marks.iterdir()}
    assert "eigenpairs-eigsh" in killed
    assert {name.split("-")[0] for name in killed} >= set(names)
    assert sum(not worker.alive for worker in crew.workers) >= len(names)


def _doubled(share, number, fatal):
    if number == fatal.number and share.start == 0:
        with contextlib.suppress(FileExistsError):
            fatal.mark.touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
    if number < 0:
        raise ValueError("a negative number")
    return [2 * number + piece for piece in share]


def test_quick_sweeps_skip_the_queue_and_outlive_a_worker(crew, tmp_path, monkeypatch):
    monkeypatch.setattr("relcon_dask.runtime.workers._QUICK", 1000)
    crew.add(), crew.add()
    fatal = SimpleNamespace(number=25, mark=tmp_path / "died")
    sweep = Workers(crew.client).repeated("twice", _doubled, 4)

    def check(numbers):
        for n in numbers:
            assert [v for share in sweep(n, fatal) for v in share] == [2 * n + i for i in range(4)]

    with distributed.get_task_stream() as stream:
        check(range(21))
    assert sorted(Counter(task["worker"] for task in stream.data).values()) == [3, 3]
    check(range(21, 40))
    assert sum(not worker.alive for worker in crew.workers) == 1
    with pytest.raises(ValueError, match="a negative number"):
        sweep(-1, fatal)


@pytest.mark.parametrize("method", jobs.METHODS)
def test_a_worker_that_joins_mid_run_takes_part(crew, tmp_path, monkeypatch, method):
    late = []
    crew.add()
    monkeypatch.setattr(
        Progress, "start", lambda _, stage: stage == "kernel" and late.append(crew.add())
    )
    with distributed.get_task_stream() as stream:
        labels = jobs.fit(method, tmp_path / "run.zarr").labels_
    assert labels.tolist() == jobs.expected(method)
    assert late[0] in {task["worker"] for task in stream.data}


def test_no_worker_comes_or_the_last_one_leaves(crew, tmp_path, monkeypatch, outcomes):
    store = tmp_path / "run.zarr"
    with dask.config.set({WAIT_SETTING: 1}):
        with pytest.raises(ResourceError, match=r"No worker joined .* within 1 s"):
            jobs.fit("paper", store)
        crew.add()
        with monkeypatch.context() as patch, pytest.raises(ResourceError, match="No worker"):
            patch.setattr(Progress, "start", lambda _, s: s == "kernel" and crew.workers[0].kill())
            jobs.fit("paper", store)
    crew.add()
    assert jobs.fit("paper", store).labels_.tolist() == jobs.expected("paper")
    assert outcomes["points"] == "reused"


def _die_once(share, mark):
    if not mark.exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return list(share)


def test_a_task_pinned_to_the_only_worker_moves_to_its_successor(crew, tmp_path):
    with crew.kept_at(1), active_runtime() as runtime:
        assert runtime.sweep("probe", _die_once, 3, tmp_path / "died") == [[0, 1, 2]]


def _die_on_writing():
    Folder.write = lambda *_: os.kill(os.getpid(), signal.SIGKILL)


def test_a_task_that_kills_every_worker_is_explained(crew, tmp_path):
    for _ in range(5):
        crew.add(_die_on_writing)
    with pytest.raises(ResourceError, match="Workers kept dying in a task of the stage points"):
        jobs.fit("paper", tmp_path / "run.zarr", block_size=150)


def test_a_worker_of_another_release_is_refused_first_or_when_it_joins(crew, tmp_path, monkeypatch):
    outdate = functools.partial(exec, f"import {_version.__name__} as v; v.__version__ = '0.0.1'")
    address = crew.add(outdate)
    with pytest.raises(ResourceError, match=f"{address} has relcon-dask 0.0.1"):
        jobs.fit("paper", tmp_path / "run.zarr")
    assert not jobs.chunks(tmp_path / "run.zarr")

    crew.workers[0].kill()
    crew.add()
    monkeypatch.setattr("relcon_dask.runtime.workers._ROLL_CALL", 0)
    monkeypatch.setattr(Progress, "start", lambda _, s: s == "kernel" and crew.add(outdate))
    with pytest.raises(ResourceError, match=r"has relcon-dask 0\.0\.1"):
        jobs.fit("paper", tmp_path / "run.zarr")
    assert not jobs.chunks(tmp_path / "run.zarr", "kernel")


def _see_no_store():
    Folder.attributes = lambda *_: None


def test_work_on_a_finished_run_checks_the_workers_too(crew, tmp_path):
    crew.add()
    model = jobs.fit("guided", tmp_path / "run.zarr")
    assert len(set(model.cut(2))) == 2
    blind = crew.add(_see_no_store)
    for ask in lambda: model.cut(2), lambda: model.write_distances(tmp_path / "d.zarr"):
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
