"""Each distinct text is embedded once, and only when it is needed."""

import itertools
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from customers import answer
from samples import tickets

from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError
from relcon_dask.progress import Progress, reported_to
from relcon_dask.tables.texts import vectors
from relcon_dask.tables.texts.words import embedded_words
from relcon_dask.wording import duration

TICKETS, WANTED = tickets(900)
DISTINCT = set(TICKETS["text"])


class Counting:
    """It fails once it has embedded the `most` texts."""

    def __init__(self, most=np.inf):
        self.times, self.most = Counter(), most

    def __call__(self, texts):
        if self.times.total() > self.most:
            raise ConnectionError
        self.times.update(texts)
        return embedded_words(texts)[:, :64]

    def among(self, texts):
        return {text: n for text, n in self.times.items() if text in texts}


@pytest.mark.parametrize("stored", [False, True])
def test_a_fit_and_its_exports_embed_each_distinct_text_once(stored, tmp_path):
    embed, table = Counting(), pd.concat([TICKETS, TICKETS], ignore_index=True)
    model = RelCon(embedder=embed, store=tmp_path / "s" if stored else None)
    model.fit(table, examples=dict(enumerate(WANTED[:20]))).export(tmp_path / "out")
    assert embed.among(DISTINCT) == dict.fromkeys(DISTINCT, 1)


def test_a_stopped_run_resumes_and_damage_is_repaired(tmp_path):
    first, second, third = Counting(most=300), Counting(), Counting()
    with pytest.raises(ConnectionError):
        RelCon(embedder=first, store=tmp_path).fit(TICKETS)
    labels = RelCon(embedder=second, store=tmp_path).fit_predict(TICKETS)
    assert 0 < len(second.among(DISTINCT)) == len(DISTINCT) - len(first.among(DISTINCT))
    np.testing.assert_array_equal(labels, RelCon(embedder=Counting()).fit_predict(TICKETS))

    assert main(["prune", str(tmp_path)]) == 0
    max(tmp_path.glob("embeddings/*/c.*"), key=lambda path: path.stat().st_size).write_text("x")
    np.testing.assert_array_equal(
        labels, RelCon(embedder=third, store=tmp_path).fit_predict(TICKETS)
    )
    assert 0 < len(third.among(DISTINCT)) < len(DISTINCT) / 2  # just the damaged shard


def test_next_month_embeds_only_its_new_texts_even_once_the_first_store_is_gone(tmp_path):
    RelCon(embedder=Counting(), store=tmp_path / "1").fit(
        TICKETS, examples=dict(enumerate(WANTED[:20]))
    )
    later = pd.concat([tickets(300, 1)[0], TICKETS[::-2]], ignore_index=True)
    second, third = Counting(), Counting()
    RelCon(embedder=second, store=tmp_path / "2").fit(later, previous=tmp_path / "1")
    assert second.among(set(later["text"])).keys() == set(later["text"]) - DISTINCT
    shutil.rmtree(tmp_path / "1")
    model = RelCon(embedder=third, store=tmp_path / "3").fit(later, previous=tmp_path / "2")
    assert not third.among(set(later["text"]))
    assert set(model.cluster_names_.values()) == set(WANTED)


def test_an_interview_embeds_its_sample_first():
    table, embed = tickets(7000)[0], Counting()
    texts = {f"{text} {row}" for row, text in enumerate(table["text"])}
    talk = RelCon(embedder=embed).interview(sorted(texts))
    assert talk.ask() and len(embed.among(texts)) == 5000
    talk.finish()
    assert embed.among(texts) == dict.fromkeys(texts, 1)


def test_it_tells_its_progress_and_how_long_the_rest_will_take(monkeypatch):
    told, clock = [], itertools.count(step=10)

    class Listening(Progress):
        def advance(self, stage, done, total):
            told.append((stage, done, total))

        note = told.append

    monkeypatch.setattr(vectors, "time", type("Clock", (), {"perf_counter": clock.__next__}))
    with reported_to(Listening()):
        RelCon(embedder="words").fit(
            [f"{text} {i}" for i, text in enumerate(tickets(1500)[0]["text"])]
        )
    steps = [each for each in told if each[0] == "embeddings"]
    assert len(steps) > 2
    assert steps == [("embeddings", done + 1, len(steps)) for done in range(len(steps))]
    seconds = 5 * (len(steps) - 2)  # by this clock, the first two tasks took ten
    assert f"Embedding 1,500 texts will take about {duration(seconds)} more." in told


def test_a_function_must_be_given_again_and_must_be_the_same(tmp_path):
    talk = answer(RelCon(embedder=Counting(), store=tmp_path / "s").interview(TICKETS), WANTED, 6)
    talk.tell(talk.ask(), "a name that no fit has seen")
    new = tickets(50, 1)[0]
    [path] = talk.finish().export(tmp_path, ["model.npz"])
    talk.tell(talk.ask(), "and another")
    for model in RelCon.load(tmp_path / "s"), RelCon.load(path):
        assert model.cluster_names_
        with pytest.raises(InputError, match="embedded by a Python function"):
            model.predict(new)
        with pytest.raises(InputError, match="this embedder gives others"):
            model.set_params(embedder=lambda texts: embedded_words(texts)[:, 64:128]).predict(new)
        labels = model.set_params(embedder=Counting()).predict(new)
        assert len(set(labels)) > 2


def test_another_embedder_keeps_the_answers_unless_their_texts_are_gone(tmp_path):
    answer(RelCon(embedder="words", store=tmp_path / "s").interview(TICKETS), WANTED, 12)
    later = RelCon(embedder=Counting(), store=tmp_path / "new")
    with pytest.raises(InputError, match="embedded by words"):
        later.fit(tickets(300, 1)[0], previous=tmp_path / "s")
    assert (
        later.fit(TICKETS, previous=tmp_path / "s").audit()["verdict"].tolist()
        == ["borne out"] * 12
    )
    assert not any("up from" in note for note in later.notes_)
    model = RelCon(store=tmp_path / "next").fit(tickets(300, 1)[0], previous=tmp_path / "s")
    assert any("embedded by words" in note for note in model.notes_)


def test_an_answer_knows_its_row_by_the_text_and_not_by_the_embedding(tmp_path):
    talk = answer(RelCon(embedder="words").interview(TICKETS), WANTED, 12)
    [path] = talk.finish().export(tmp_path, ["answers.csv"])
    model = RelCon(embedder=Counting()).fit(TICKETS[::-1].reset_index(drop=True), answers=path)
    assert model.audit()["verdict"].tolist() == ["borne out"] * 12
