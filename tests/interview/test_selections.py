"""Many rows at once, and looking rows up."""

import numpy as np
import pandas as pd
import pytest
from customers import answer, begin, customers, names, segments_of, shown
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness

from relcon_dask import RelCon
from relcon_dask.errors import InputError

TABLE = customers(300)
Y = segments_of(TABLE)


@pytest.fixture(scope="module")
def large():
    """It has rows outside the sample, and copies of rows in it."""
    table = customers(6000)
    table = pd.concat([table, table[:50].assign(id=lambda t: "copy " + t["id"])], ignore_index=True)
    return table, answer(begin(table), segments_of(table), 30)


@pytest.mark.slow
def test_confirming_the_models_own_labels_does_not_raise_the_agreement():
    X, y = (each[:700] for each in load_digits(return_X_y=True))
    talk = answer(RelCon().interview(X), y, 40)
    overview = talk.overview()
    for name in overview.segments.query("named").index:
        for start in 0, 20, 40:
            if len(rows := overview.rows(name)[start : start + 20]) > 1:
                talk.move(rows, name)
    assert len(talk.answers()) > 400
    assert overview.agreement[0] - 0.05 < talk.agreement_ <= overview.agreement[0] + 0.01


@pytest.mark.slow
def test_a_selection_is_one_step_and_holds_outside_the_sample_too(large, tmp_path):
    table, talk = large
    before, rows = shown(talk), np.flatnonzero(table["age"] > 70)
    talk.move(table["id"][rows], "old")
    assert len(talk.history()) == 31
    assert set(talk.overview().locate(rows)["segment"]) == {"old"}
    model = talk.finish()
    assert set(names(model)[rows]) == {"old"}
    model.export(tmp_path, ["answers.csv"])
    again = RelCon(id_column="id").fit(table, answers=tmp_path / "answers.csv")
    assert set(names(again)[rows]) == {"old"}
    talk.undo()
    assert shown(talk).equals(before)


@pytest.mark.slow
def test_an_early_selection_does_not_take_over_the_table():
    table = customers(3000)
    talk = answer(begin(table), segments_of(table), 20)
    talk.move(table["id"][-100:], "for no reason")
    assert 100 <= np.sum(shown(talk) == "for no reason") < len(table) / 5


def test_any_row_is_placed_as_finish_labels_it(large):
    table, talk = large
    overview = talk.overview()
    assert len(overview.rows()) < 6000
    found = overview.locate(np.arange(len(table)))
    assert found["segment"].tolist() == names(talk.finish()).tolist()


def test_a_misnamed_row_is_offered_its_true_segment_next():
    X, y = (each[:500] for each in load_digits(return_X_y=True))
    talk = answer(RelCon().interview(X), y, 40)
    for digit, slip in ("0", "7"), ("6", "9"), ("4", "2"):
        row = talk.overview().rows(digit)["typicality"].idxmax()
        talk.move(row, slip)
        assert talk.overview().likeliest([row])[:2] == [slip, digit]


def test_a_search_has_every_sampled_match_and_the_first_others(large):
    table, talk = large
    overview = talk.overview()
    wanted = table.query("contract == 'yearly' and region == 'north'").index
    found, is_sampled = overview.search("NORTH year", n=7), wanted.isin(overview.rows().index)
    assert set(found.index) == {*wanted[is_sampled], *wanted[~is_sampled][:7]}
    assert found.attrs["matches"] == len(wanted)
    copied = overview.rows().index[overview.rows().index < 50][0]
    assert copied in overview.neighbors(6000 + copied, 3).index
    assert overview.search("no such words").empty


def test_rejected_rows_are_asked_about_next_until_each_is_named_or_skipped():
    talk = answer(begin(TABLE), Y, 20)
    rows = talk.overview().rows("best")
    rows = rows[~rows["id"].isin([each for (each,) in talk.answers()["ids"]])]
    talk.move(rows[2:8], "best", rejected=rows[:2])
    for row, reply in zip(rows.index, ["quiet", None], strict=False):
        assert talk.ask().rows == (row,)
        talk.tell(talk.ask(), reply)
    assert talk.ask().rows[0] not in rows.index[:8]
    assert talk.answers().query("kind == 'cannot link'")["rows"].tolist() == [(*rows.index[1:3],)]
    talk.move([], "best", rejected=rows[8:10])  # a screenful of which none belongs
    assert talk.ask().rows == (rows.index[8],)
    with pytest.raises(InputError, match="also be rejected"):
        talk.move(rows[:2], "best", rejected=rows[1:3])
    with pytest.raises(InputError, match="frame that an overview gave"):
        talk.move(TABLE[:2], "best")


def test_a_segment_that_a_refit_has_dissolved_is_named_as_it_was_seen():
    talk = begin(TABLE)
    seen = talk.overview()
    answer(talk, Y, 30)
    gone = seen.segments.index.difference(talk.overview().segments.index)[0]
    talk.rename(gone, "kept", seen=seen)
    assert (shown(talk)[seen.rows(gone).index] == "kept").mean() > 0.7


def test_the_map_keeps_neighbours_and_no_label_moves_it():
    X, y = (each[:500] for each in load_digits(return_X_y=True))
    talk = answer(RelCon().interview(X), y, 28)
    first = talk.overview().map
    assert trustworthiness(X[first.index], first) > 0.9
    talk.move(np.setdiff1d(range(200), talk.history()["rows"].sum()), "a selection")
    talk.tell(talk.ask(), "a slip")
    assert talk.overview().map.equals(first)

    talk.mark_column(20, "ignore")
    moved = np.hypot(*(talk.overview().map - first).to_numpy().T)
    assert 0 < moved.mean() < 0.3 * np.hypot(*first.std())


@pytest.mark.parametrize("X", [np.eye(3), np.arange(30.0)[:, None], np.repeat(np.eye(6), 5, 0)])
def test_a_tiny_table_has_a_map(X):
    assert np.isfinite(RelCon().interview(X).overview().map.to_numpy()).all()


def test_each_person_keeps_their_own_pinned_and_hidden_columns(tmp_path):
    talk = begin(TABLE, tmp_path, by="Ann")
    for column, display in ("km", "hidden"), ("Age", "pinned"), ("km", None), ("region", "hidden"):
        talk.display_column(column, display)
    assert begin(TABLE, tmp_path, by="Ann").displayed_columns_ == {
        "age": "pinned",
        "region": "hidden",
    }
    assert (begin(TABLE, tmp_path, by="Bob").displayed_columns_, talk.revision_) == ({}, 0)
