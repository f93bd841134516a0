import pytest
from chat_servers import StandIn


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("RELCON_ASSISTANT_KEY", raising=False)
    with StandIn() as running:
        yield running
