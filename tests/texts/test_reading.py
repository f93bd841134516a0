"""Which columns are clustered as prose, and by which embedder."""

import numpy as np
import pandas as pd
import pytest
from customers import answer
from samples import tickets

from relcon_dask import RelCon
from relcon_dask.errors import InputError
from relcon_dask.tables import open_table

TICKETS, WANTED = tickets(200)
ROWS = range(200)
FIRST = "Ann Bob Juan Mary-Jo Li Émile Zoë Ravi".split()  # noqa: SIM905
LEFT_OUT = {
    "who": [f"{FIRST[i % 8]} {FIRST[i // 8 % 8]} van der {FIRST[i // 64]}s"[:40] for i in ROWS],
    "person": [f"{FIRST[i % 8]} {FIRST[i // 8 % 8]} {FIRST[i // 64]}son" for i in ROWS],
    "mail": [f"someone.{i}@example.com" for i in ROWS],
    "code": [f"AB-{i:04} XK {i % 7}" for i in ROWS],
    "link": [f"https://example.com/a/b?page={i}" for i in ROWS],
    "where": [f"{i + 1} Old Mill Lane, Little Snoring, Norfolk" for i in ROWS],
    "ort": [f"An der alten Mühle {i}, 12345 Bad Homburg" for i in ROWS],
    "titled": [f"Mrs. {FIRST[i % 8]} {FIRST[i // 8 % 8]} {FIRST[i // 64]} Berg" for i in ROWS],
    "sender": [f"{FIRST[i % 8]} de souza <someone.{i}@example.com>" for i in ROWS],
    "name": [f"{FIRST[i % 8]} {FIRST[i // 8 % 8]} {FIRST[i // 64]}son".lower() for i in ROWS],
    "ville": [f"{i + 1} rue de la Paix, Paris" for i in ROWS],
    "when": [f"the {i % 28 + 1}th of May 2024 at {i % 12}:{i % 59:02} or so" for i in ROWS],
    "agent": [
        f"Mozilla/5.0 (iPhone; CPU iPhone OS 17_1 like Mac OS X) Safari/{i}.1 v8" for i in ROWS
    ],
    "payload": [f'{{"a b": "c d", "e f": "g h", "n": {i}}}' for i in ROWS],
}
PROSE = {
    "short": [f"turn off light {i}" for i in ROWS],
    "email": [f"Dear team, order {i} of 3 May has still not come" for i in ROWS],
    "titles": [f"Organic Whole Wheat Flour With Bran No.{i}" for i in ROWS],
    "german": [f"Meine Bestellung {i} ist noch nicht angekommen" for i in ROWS],
    "russian": [f"мой заказ {i} ещё не пришёл" for i in ROWS],
    "chinese": [f"我的订单{i}还没有到货请帮我查一下" for i in ROWS],
}


def prose_of(frame, **settings):
    return list(open_table(frame, embedder="words", **settings).encoding.prose)


@pytest.mark.parametrize("name", LEFT_OUT)
def test_names_addresses_and_codes_are_left_out(name):
    table = open_table(TICKETS.assign(**{name: LEFT_OUT[name]}), embedder="words")
    assert table.encoding.columns == ("text",)


@pytest.mark.parametrize("name", PROSE)
def test_phrases_in_any_script_are_prose(name):
    assert prose_of(pd.DataFrame({name: PROSE[name], "n": np.arange(200.0) ** 2})) == [name]


def test_a_few_set_replies_are_a_category():
    replies = ["I am very happy with the service", "I would not buy here again"] * 100
    assert open_table(pd.DataFrame({"reply": replies})).encoding.kind("reply").name == "category"


def test_a_text_is_only_shown_beside_an_embedding_or_if_most_rows_lack_one():
    rng = np.random.default_rng(0)
    embedded = TICKETS.assign(vector=list(rng.normal(size=(200, 4))))
    rare = TICKETS.where(TICKETS.index.to_series() % 3 == 0).assign(age=rng.normal(size=200))
    for frame in embedded, rare:
        assert prose_of(frame) == []
        assert prose_of(frame, column_kinds={"text": "prose"}) == ["text"]
    assert prose_of(rare[["text"]]) == ["text"]
    assert prose_of(rare.assign(text=TICKETS["text"]), column_kinds={"text": "text"}) == []


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
def test_a_plain_list_of_texts_is_a_table(form):
    model = RelCon(embedder="words").fit(form(TICKETS["text"].tolist()))
    assert model.predict(form(TICKETS["text"].tolist()[:3])).tolist() == model.labels_[:3].tolist()


@pytest.mark.parametrize("settings", [{}, {"metric": "cosine"}, {"method": "paper"}])
def test_blank_and_very_long_texts_are_rows_like_any(settings):
    texts = [None, "", "n/a", "refund my money " * 10_000, *TICKETS["text"]]
    model = RelCon(embedder="words", **settings).fit(pd.DataFrame({"text": texts}))
    assert len(set(model.labels_[:3])) == 1
    assert model.n_clusters_ > 2
    np.testing.assert_array_equal(model.predict(pd.DataFrame({"text": texts})), model.labels_)


@pytest.mark.parametrize("n_blank", [3, 100])
@pytest.mark.slow
def test_rows_with_no_text_are_a_segment_and_else_unusual(n_blank, tmp_path):
    examples, new = (
        dict(enumerate(WANTED[:20])),
        pd.DataFrame({"text": [None, "", "a late parcel"]}),
    )
    for is_fitted in True, False:
        blanks = [None] * n_blank if is_fitted else []
        table = pd.DataFrame({"text": [*TICKETS["text"], *blanks]})
        model = RelCon(embedder="words").fit(table, examples=examples)
        for each in model, RelCon.load(*model.export(tmp_path, ["model.npz"])):
            blank = each.predict_table(new)[:2]
            assert blank["unusual"].tolist() == [not is_fitted] * 2
            if is_fitted:
                assert set(blank["cluster"]) == set(model.labels_[200:])
                assert not np.isin(blank["cluster"], model.labels_[:200]).any()


@pytest.mark.slow
@pytest.mark.parametrize("beside", ["score", "ignored text"])
def test_blank_replies_beside_other_columns_join_no_topic(beside, tmp_path):
    is_blank, rng = np.arange(200) % 5 < 2, np.random.default_rng(0)
    other = rng.normal(size=200) if beside == "score" else tickets(200, 1)[0]["text"]
    table = pd.DataFrame({"why": TICKETS["text"].mask(is_blank), "other": other})
    talk = RelCon(embedder="words").interview(table)
    if beside != "score":
        talk.mark_column("other", "ignore")
    for row in np.flatnonzero(~is_blank)[:30]:
        talk.move(row, WANTED[row])
    model = talk.finish()
    [label] = set(model.labels_[is_blank])
    assert label not in model.labels_[~is_blank]
    assert model.offered_names_[label].startswith("why = (blank)")
    new = table.assign(other=table["other"].to_numpy()[::-1])
    for each in model, RelCon.load(*model.export(tmp_path, ["model.npz"])):
        np.testing.assert_array_equal(each.predict(new) == label, is_blank)


def test_blank_replies_go_by_the_other_columns_if_the_answers_do():
    spend = np.random.default_rng(0).normal(np.arange(200) % 2 * 8)
    table = pd.DataFrame({"why": TICKETS["text"].mask(np.arange(200) % 5 < 2), "spend": spend})
    wanted = np.where(spend > 4, "high", "low")
    model = answer(RelCon(embedder="words").interview(table), wanted, 30).finish()
    assert np.mean(model.labels_at(1) == wanted) > 0.95


@pytest.mark.parametrize("n_rows", [1, 50])
def test_one_distinct_text_is_one_segment(n_rows):
    model = RelCon(embedder="words", column_kinds={"text": "prose"})
    assert model.fit(TICKETS.iloc[[0] * n_rows]).n_clusters_ == 1


def test_vowel_signs_stay_in_their_words():
    texts = [f"{each} {i} कृपया मदद करें" for each in ("पैसे वापस", "डिलीवरी देरी") for i in range(30)]
    offered = RelCon(embedder="words", n_clusters=2).fit(texts).offered_names_
    words = {frozenset(each.split(", ")) for each in offered.values()}
    assert words == {frozenset(["पैसे", "वापस"]), frozenset(["डिलीवरी", "देरी"])}


@pytest.mark.parametrize("follow", ["store", "previous"])
def test_an_earlier_run_keeps_its_columns(follow, tmp_path):
    """As a store does that is from before texts were clustered."""
    table, old = TICKETS.assign(age=np.arange(200.0) ** 2), tmp_path / "old"
    RelCon(store=old).fit(table.assign(text=LEFT_OUT["mail"]))
    store, previous = (old, None) if follow == "store" else (tmp_path / "new", old)
    model = RelCon(store=store, embedder="words").fit(table, previous=previous)
    assert model.column_weights_.index.tolist() == ["age"]
    assert any("as in the earlier run" in note for note in model.notes_)
    model.set_params(column_kinds={"text": "prose"}).fit(table, previous=previous)
    assert model.column_weights_.index.tolist() == ["text", "age"]


def test_a_model_that_cannot_be_had_is_an_error_that_names_the_choices(tmp_path):
    for embedder in tmp_path, tmp_path / "missing":
        with pytest.raises(InputError, match=r'(?s)Cannot load the embedder.*folder.*"words"'):
            RelCon(embedder=embedder).fit(TICKETS)
    with pytest.raises(InputError, match="embedder must be"):
        RelCon(embedder=3).fit(TICKETS)


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (lambda texts: np.ones(len(texts)), "a vector for each text"),
        (lambda texts: np.ones((2, 5)), "a vector for each text"),
        (lambda texts: np.full((len(texts), 5), np.nan), "NaN or infinity"),
    ],
)
def test_a_function_that_gives_no_vectors_is_refused(function, fault):
    with pytest.raises(InputError, match=fault):
        RelCon(embedder=function).fit(TICKETS)
