import processes
import pytest
from services import program

from pipelines.chromium import chromium


@pytest.fixture(scope="session", autouse=True)
def fork_server():
    """A process has one fork server. This starts ours before `relcon run --workers` starts one."""
    processes.context()


@pytest.fixture(scope="module")
def browser():
    program("chromium"), program("chromedriver")
    with chromium() as started:
        yield started
