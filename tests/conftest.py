import distributed
import pytest

from relcon_dask.progress import Progress


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes. Nothing uses them until a test asks for `client`."""
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, memory_limit="2GiB", dashboard_address="127.0.0.1:0"
    ) as running:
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
