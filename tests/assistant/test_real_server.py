"""The adapter against llama.cpp's server. The model is too small to answer well."""

import pytest
from chat_servers import SMALL_MODEL, llama_server
from customers import answer, begin, customers, segments_of

from relcon_dask import RelConError
from relcon_dask.assistant import ChatAssistant

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]
GOAL = "Sort phone customers by their contract and by how much they talk."


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with llama_server(tmp_path_factory.mktemp("llama"), key="right-key") as running:
        yield running


def test_a_small_model_gives_usable_replies_to_every_kind_of_question(url, monkeypatch, tmp_path):
    monkeypatch.setenv("RELCON_ASSISTANT_KEY", "right-key")
    table = customers(200)
    talk = begin(table, tmp_path)
    assistant = ChatAssistant(url, SMALL_MODEL, GOAL, timeout=200)
    described = talk.delegate(assistant, 2, by="small", kind="describe")
    assert described.answered == 2
    assert len(talk.overview().proposals)

    answer(talk, segments_of(table), 8)
    for kind, n in ("name", 10), ("same", 4), ("odd_one_out", 4):
        assert sum(talk.delegate(assistant, n, by="small", kind=kind)) == n
    print(assistant.tally)
    assert assistant.tally.answered + assistant.tally.none_fits == 20
    kept = begin(table, tmp_path).answers()
    assert (kept["source"] == "model-labelled").sum() == assistant.tally.answered - 2


def test_a_wrong_key_stops_it(url, monkeypatch):
    monkeypatch.setenv("RELCON_ASSISTANT_KEY", "wrong-key")
    with pytest.raises(RelConError, match="does not accept the key"):
        begin(customers(60)).delegate(ChatAssistant(url, SMALL_MODEL, GOAL), 2, kind="same")
