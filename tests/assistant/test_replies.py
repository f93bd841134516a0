import pytest

from relcon_dask.assistant.replies import Unusable, parsed

NAMES = "Cards", "Cards::Lost", "big spender", "7", "U.S.", "U.S"


@pytest.mark.parametrize(
    ("kind", "text", "reply"),
    [
        ("name", '{"answer": "Cards::Lost"}', "Cards::Lost"),
        ("name", "cards", "Cards"),
        ("name", ' "Big  Spender".\n', "big spender"),
        ("name", "**Answer:** `Cards`", "Cards"),
        ("name", "```\nCards\n```", "Cards"),
        ("name", 'Sure!\n```json\n{"Answer": "cards"}\n```\nIt is about a card.', "Cards"),
        ("name", '<think>{"answer": "7"}? No.</think>\n{"answer": "Cards"}', "Cards"),
        ("name", "It may be 7.</think>Cards", "Cards"),
        ("name", '{"answer": 7}', "7"),
        ("name", "u.s.", "U.S."),
        ("name", "None fits.", None),
        ("same", "Yes.", True),
        ("same", '{"answer": "no"}', False),
        ("same", '{"answer": false}', False),
        ("odd_one_out", "B", "b"),
        ("odd_one_out", '{"answer": "All alike"}', "all alike"),
        ("describe", '{"name": "Lost", "description": "No\\ncard\\ud800."}', ("Lost", "No card.")),
        ("describe", '{"name": "Cards::New\\u001b"}', ("New", "")),
    ],
)
def test_a_reply_is_read_through_what_surrounds_it(kind, text, reply):
    assert parsed(text, kind, NAMES) == reply


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("name", ""),
        ("name", "Card"),
        ("name", "Not Cards"),
        ("name", "Cards or big spender"),
        ("name", '"U.S"'),
        ("name", '{"answer": "Cards"} {"answer": "7"}'),
        ("name", '{"answer": "Cards", "answer": "7"}'),
        ("name", '{"answer": ["Cards"]}'),
        ("name", '{"answer": true}'),
        ("name", '<think>Perhaps {"answer": "Cards"}'),
        pytest.param("name", '{"a":' * 5000 + "}", id="deep"),
        ("same", "Yes and no"),
        ("same", "none fits"),
        ("odd_one_out", "a row is odd"),
        ("describe", "Lost"),
        ("describe", '{"name": " ", "description": "Rows."}'),
        ("describe", '{"name": "Lost", "description": ["Rows."]}'),
        pytest.param("describe", '{"name": "' + "long " * 20 + '"}', id="speech"),
    ],
)
def test_nothing_is_guessed(kind, text):
    with pytest.raises(Unusable):
        parsed(text, kind, NAMES)


def test_a_segment_may_be_called_none_fits():
    assert parsed("none fits", "name", ["none fits"]) == "none fits"
