"""Ask, tell and finish."""

import logging

import numpy as np
import pandas as pd
import pytest
from samples import blobs, same_partition
from sklearn.metrics import adjusted_rand_score

from pipelines.quality.generators import overlapping, two_views
from pipelines.quality.timed_analyst import TimedAnalyst
from relcon_dask import RelCon
from relcon_dask.errors import InputError

X, Y = blobs(4, 60)
TABLE = pd.DataFrame(X, columns=["u", "v"]).assign(id=[f"r{row}" for row in range(len(Y))])


def answer(talk, y, count):
    """As a simulated analyst who goes by the classes y."""
    analyst = TimedAnalyst(y, np.random.default_rng(0))
    analyst.believed = y
    for _ in range(count):
        question = talk.ask()
        talk.tell(question, getattr(analyst, question.kind)(*question.rows))
    return talk


@pytest.mark.parametrize(("kind", "count"), [("name", 20), ("odd_one_out", 40), ("same", 90)])
@pytest.mark.slow
def test_any_kind_of_question_finds_the_grouping_that_is_meant(kind, count):
    x, y = (each[:500] for each in two_views(0))
    assert adjusted_rand_score(y, RelCon().fit_predict(x)) < 0.6
    talk = answer(RelCon().interview(x, kinds=[kind]), y, count)
    assert set(talk.history()["kind"]) == {kind}
    assert adjusted_rand_score(y, talk.finish().labels_) > 0.95


def test_a_question_shows_its_rows_and_the_models_guess():
    talk = answer(RelCon(id_column="id").interview(TABLE), Y, 10)
    question = talk.ask()
    [row] = question.rows
    assert talk.ask() == question
    assert (question.kind, question.ids, question.guess) == ("name", (f"r{row}",), str(Y[row]))
    assert question.names[0] == question.guess
    np.testing.assert_array_equal(question.table[["u", "v"]], X[[row]])


def test_it_may_stop_before_any_answer_and_ends_when_every_row_was_shown():
    assert same_partition(RelCon().interview(X).finish().labels_, Y)
    talk, shown = RelCon().interview(X[:6]), []
    while question := talk.ask():
        shown += question.rows
        talk.tell(question, None)
    assert sorted(shown) == list(range(6))
    assert talk.finish().audit().empty


def test_a_stored_interview_resumes_where_it_stopped(tmp_path):
    def opened(store):
        return RelCon(id_column="id", store=tmp_path / store).interview(TABLE)

    whole = answer(opened("whole"), Y, 12)
    answer(opened("parts"), Y, 5)
    parts = answer(opened("parts"), Y, 7)
    pd.testing.assert_frame_equal(parts.history(), whole.history())
    np.testing.assert_array_equal(parts.finish().labels_, whole.finish().labels_)
    assert len(RelCon.load(tmp_path / "parts").audit()) == 12


@pytest.mark.parametrize(
    ("kind", "reply"), [("name", " "), ("name", [1]), ("same", "yes"), ("odd_one_out", "d")]
)
def test_a_reply_of_the_wrong_kind_is_refused_and_the_question_stands(kind, reply):
    talk = RelCon().interview(X, kinds=[kind])
    question = talk.ask()
    with pytest.raises(InputError, match="must be"):
        talk.tell(question, reply)
    assert talk.history().empty
    assert talk.ask() == question


def test_the_agreement_is_unknown_at_first_and_then_covers_the_truth():
    x, y = overlapping(4, 6)
    talk = answer(RelCon().interview(x), y, 5)
    assert talk.agreement_ is talk.agreement_interval_ is None
    believed = TimedAnalyst(y, np.random.default_rng(0)).believed  # it misreads one row in twenty
    model = answer(talk, believed, 75).finish()
    right = np.mean([model.cluster_names_[k] for k in model.labels_] == believed.astype(str))
    low, high = model.agreement_interval_
    assert low < right < high < low + 0.25
    assert low < model.agreement_ < high


@pytest.mark.slow
def test_a_names_only_example_does_not_vouch_for_the_model():
    """The topics come in pairs that can hardly be told apart, and most names are given once."""
    y, overstated = np.arange(1200) % 60, []
    for rng in map(np.random.default_rng, range(3)):
        x = rng.normal(size=(30, 64))[y % 30] + rng.normal(size=(60, 64))[y] / 3
        x += rng.normal(size=x.shape)
        texts = pd.DataFrame({"text": list(x / np.linalg.norm(x, axis=1, keepdims=True))})
        talk = answer(RelCon().interview(texts), y, 40)
        rows = talk.overview().rows()
        overstated.append(talk.agreement_ - np.mean(rows["segment"] == y[rows.index].astype(str)))
    assert np.mean(overstated) < 0.15


def test_rows_that_the_analyst_has_named_count_as_agreed():
    x, y = (each[:60] for each in overlapping(4, 6))
    talk = answer(RelCon().interview(x, kinds=["name"]), y, 54)
    assert talk.agreement_interval_[0] > 54 / 60


def test_a_note_is_given_once(caplog):
    table = pd.DataFrame({"u": X[:, 0], "side": np.array(list("nesw"))[Y]})
    with caplog.at_level(logging.INFO):
        answer(RelCon().interview(table), Y, 5).finish()
    assert caplog.text.count("Read as categories") == 1
