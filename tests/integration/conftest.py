import processes
import pytest


@pytest.fixture(scope="session", autouse=True)
def fork_server():
    """A process has one fork server. This starts ours before `relcon run --workers` starts one."""
    processes.context()
