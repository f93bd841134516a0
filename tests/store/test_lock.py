"""One writer at a time, even among machines that know nothing of each other's processes."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from services import until

from relcon_dask.errors import StoreError
from relcon_dask.progress import Progress
from relcon_dask.store import Store, lock, status
from relcon_dask.store.backends import Folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "HEARTBEAT", 0.05)
    return Store.create(tmp_path / "run.zarr").folder


def elsewhere(folder, age):
    record = {"host": "node7", "pid": 1, "machine": "another", "state": "running"}
    folder.set_attributes("writer-0", record | {"updated": time.time() - age, "needs": ["a"]})


@pytest.mark.parametrize("age", [0, -600, 600], ids=["same clock", "ahead", "behind"])
def test_a_writer_elsewhere_is_refused_while_it_beats_and_replaced_after(folder, monkeypatch, age):
    def beat():
        while not stop.wait(0.02):
            elsewhere(folder, age)

    stop, said = threading.Event(), []
    elsewhere(folder, age)
    with ThreadPoolExecutor() as pool:
        pool.submit(beat)
        try:
            with pytest.raises(lock.BusyError, match="process 1 on node7"):
                lock.Claim(folder, print).__enter__()
        finally:
            stop.set()
    assert status.last_attempt(folder)["state"] == ("silent" if age > 0 else "running")

    monkeypatch.setattr(lock, "LEASE", 1.0)
    with lock.Claim(folder, said.append) as claim:
        assert list(lock.claims(folder)) == [claim.path]
    assert said == ["Waiting up to 1 s to see whether process 1 on node7 is alive."]
    assert status.last_attempt(folder)["state"] == "killed"
    assert status.last_attempt(folder)["needs"] == ["a"]


def test_of_writers_that_start_together_one_wins(folder):
    start, refused = threading.Barrier(4), []

    def contend(_):
        start.wait()
        try:
            with lock.Claim(Folder(folder.url), print):
                return until(lambda: len(refused) == 3, 60)
        except lock.BusyError:
            refused.append(True)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(contend, range(4))).count(True) == 1
    assert not lock.claims(folder)


def test_a_stalled_writer_that_was_replaced_stops(folder):
    with status.recorded(folder, Progress(), None) as recorder:
        until(lambda: folder.remove(recorder.claim.path) or recorder.claim._lost)
        with pytest.raises(lock.BusyError, match="took over"):
            recorder.start("kernel")
    assert status.last_attempt(folder) is None


def test_a_claim_that_an_outage_left_behind_does_not_block_its_own_process(folder, monkeypatch):
    def fail(*_):
        raise StoreError("down")

    said = []
    with monkeypatch.context() as patch, lock.Claim(folder, print):
        patch.setattr(Folder, "remove", fail)
    assert lock.claims(folder)
    with lock.Claim(folder, said.append):
        assert not said
