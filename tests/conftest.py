import distributed
import numpy as np
import processes
import pytest

from relcon_dask.progress import Progress


def pytest_make_parametrize_id(val, argname):
    """Parallel processes must agree on the tests' names, and packed bytes may hold the time."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session", autouse=True)
def _own_state_folder(tmp_path_factory):
    """The tests leave no record of their databases in the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def cluster():
    """Two workers of two threads. Nothing uses them until a test asks for `client`."""
    with processes.scheduler() as running:
        first, second = (processes.worker(running.scheduler_address, nthreads=2) for _ in "ab")
        with first, second:
            running.wait_for_workers(2)
            yield running


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as connected:
        yield connected


@pytest.fixture
def outcomes(monkeypatch):
    """What the latest fit did with each stage: computed, resumed, repaired or reused."""
    seen = {}
    finish = Progress.finish

    def record(self, stage, seconds, outcome):
        if stage == "data":
            seen.clear()
        seen[stage] = outcome
        finish(self, stage, seconds, outcome)

    monkeypatch.setattr(Progress, "finish", record)
    return seen


@pytest.fixture
def rng():
    return np.random.default_rng(0)
