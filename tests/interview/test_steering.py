"""Rename, merge, split and move; and what an interview shows of itself."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import blobs, same_partition

from relcon_dask import RelCon
from relcon_dask.errors import InputError
from relcon_dask.explain.audit import audit_summary

X, Y = blobs(groups=4, size=60)
TABLE = pd.DataFrame(X, columns=["u", "v"]).assign(id=[f"r{row}" for row in range(len(Y))])
NAMES = np.array(list("abcd"))


def answered(count=16, names=NAMES, **parameters):
    talk = RelCon(id_column="id", **parameters).interview(TABLE)
    for _ in range(count):
        question = talk.ask()
        talk.tell(question, names[Y[question.rows[0]]])
    return talk


def named(model):
    return pd.Series(model.labels_).map(model.cluster_names_).to_numpy()


def test_each_step_survives_a_resume_and_next_months_table(tmp_path):
    talk, moved = answered(store=tmp_path / "old"), np.flatnonzero(Y == 3)[-1]
    talk.rename("a", "O'Brien")
    talk.merge(["b", "c"], "both")
    talk.move(f"r{moved}", "O'Brien")
    wanted = np.array(["O'Brien", "both", "both", "d"])[Y]
    wanted[moved] = "O'Brien"

    resumed = RelCon(id_column="id", store=tmp_path / "old").interview(TABLE)
    assert resumed.history()["reply"].tolist()[-3:] == [
        "Renamed a to O'Brien",
        "Merged b and c as both",
        f"Moved r{moved} to O'Brien",
    ]
    assert named(resumed.finish()).tolist() == wanted.tolist()
    later = RelCon(id_column="id").fit(TABLE[::-1][:-5], previous=tmp_path / "old")
    assert named(later).tolist() == wanted[::-1][:-5].tolist()


def test_a_split_parts_a_segment_as_it_said_it_would_and_is_undone_whole():
    talk = answered(names=np.array(["a", "a", "c", "d"]))
    (first, profile), (second, _) = talk.overview().halves("a")
    assert {*Y[first]} | {*Y[second]} == {0, 1}
    assert abs(profile["separation"].iloc[0]) == pytest.approx(1)
    talk.split("a", ["one", "two"])
    names = named(talk.finish())
    assert same_partition(names, Y)
    assert ({*names[first]}, {*names[second]}) == ({"one"}, {"two"})
    talk.undo()
    assert talk.overview().segments["rows"].to_dict() == {"a": 120, "c": 60, "d": 60}


def test_unnamed_segments_are_called_as_in_the_last_overview():
    talk = answered(0)
    seen = talk.overview().rows()["segment"].sort_index().to_numpy()
    first, second, third, fourth = (seen[k == Y][0] for k in range(4))
    talk.rename(first, "z")
    talk.merge([second, third], "both")
    talk.rename(fourth, "a")
    assert named(talk.finish()).tolist() == np.array(["z", "both", "both", "a"])[Y].tolist()


def test_a_merge_withdraws_the_comparisons_that_parted_its_segments():
    talk = answered(0)
    for _ in range(40):
        question = talk.ask("same")
        talk.tell(question, Y[question.rows[0]] == Y[question.rows[1]])
    seen = talk.overview().rows()["segment"].sort_index().to_numpy()
    pairs = [sorted(Y[list(rows)]) for rows in talk.history()["rows"]]
    talk.merge([seen[k == Y][0] for k in (0, 1)], "both")
    model = talk.finish()
    assert ((named(model) == "both") == (Y < 2)).all()
    audit = model.audit()
    assert audit["kind"].tolist()[-1] == "merge"
    assert len(audit) - 1 == 40 - pairs.count([0, 1]) < 40
    assert set(audit["verdict"]) == {"borne out"}


def test_the_audit_does_not_vouch_for_a_merge_that_only_renamed_examples(tmp_path):
    talk = answered()
    talk.merge(["a", "b"], "both")
    for row in np.flatnonzero(Y < 2)[::4]:
        talk.move(f"r{row}", NAMES[Y[row]])
    model = talk.finish()
    assert np.mean(named(model) == NAMES[Y]) > 0.9  # the later answers have undone it
    audit = model.audit()
    assert audit["verdict"][audit["kind"] == "merge"].tolist() == ["noted"]
    assert "Changes of name: 1." in audit_summary(audit)
    model.report(tmp_path / "report.html")
    assert "Columns marked" not in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", ["name", "same", "odd_one_out"])
def test_undo_goes_back_through_the_same_questions(kind):
    talk, asked = answered(0), []
    for _ in range(5):
        asked.append(talk.ask(kind))
        talk.tell(asked[-1], {"name": "x", "same": True, "odd_one_out": "all alike"}[kind])
    for question in asked[::-1]:
        assert talk.undo()
        assert talk.ask(kind).rows == question.rows
    assert (talk.undo(), talk.revision_, len(talk.history())) == (False, 10, 0)


def test_a_question_offers_the_names_that_stand_before_any_refit():
    talk = answered()
    question = talk.ask()
    assert question.names[0] == question.guess == NAMES[Y[question.rows[0]]]
    talk.rename("a", "z")
    assert sorted(talk.ask(wait=False).names) == ["b", "c", "d", "z"]


def test_a_slip_is_listed_until_it_is_put_right_or_insisted_on():
    talk = answered(30)
    assert talk.overview().overruled.empty
    question = talk.ask()
    [row], truth = question.rows, Y[question.rows[0]]
    talk.tell(question, NAMES[truth - 2])
    [line] = talk.overview().overruled.itertuples()
    assert (line.rows, line.name, line.segments) == ((row,), NAMES[truth - 2], (NAMES[truth],))
    talk.move(question.ids[0], line.name)
    assert talk.overview().overruled.empty


def test_the_trend_and_the_advice_follow_the_answers(tmp_path):
    assert "Give 15 more answers" in answered(5).overview().advice
    talk = answered(70, store=tmp_path)
    overview = talk.overview()
    assert "good time to finish" in overview.advice
    assert overview.trend.iloc[-1].tolist() == [70, talk.agreement_, *talk.agreement_interval_]
    resumed = RelCon(id_column="id", store=tmp_path).interview(TABLE)
    pd.testing.assert_frame_equal(resumed.overview().trend[:-1], overview.trend[:-1])
    talk.tell(talk.ask(), "another")
    assert "New segments" in talk.overview().advice
    talk.split("a", ["a", "half"])
    assert "just split" in talk.overview().advice


def test_on_the_map_a_row_lies_among_its_own_segment():
    sample = answered().overview().sample
    xy, centres = sample[["x", "y"]].to_numpy(), sample.groupby("segment")[["x", "y"]].mean()
    nearest = ((xy[:, None] - centres.to_numpy()) ** 2).sum(axis=2).argmin(axis=1)
    assert centres.index[nearest].tolist() == sample["segment"].tolist()


def test_steps_that_cannot_be_taken_say_why_and_change_nothing():
    talk = answered(n_clusters=4)
    for step, message in [
        (lambda: talk.rename("a", "b"), '"b" already'),
        (lambda: talk.rename("a0", "x"), 'Did you mean "a"'),
        (lambda: talk.rename("a", " B"), '"b" already'),
        (lambda: talk.rename("a", " "), "must be some text"),
        (lambda: talk.merge("ab"), "two or more"),
        (lambda: talk.merge(["a", "b"], "c"), '"c" already'),
        (lambda: talk.split("a", ["x", "x"]), "two different names"),
        (lambda: talk.split("a", ["x", "y"]), "n_clusters is 4"),
        (lambda: talk.move("r999", "a"), 'no row has the id "r999"'),
        (lambda: talk.tell(talk.ask(), "e"), "n_clusters is 4"),
    ]:
        with pytest.raises(InputError, match=message):
            step()
    assert talk.revision_ == 16


def test_under_a_fixed_count_a_split_needs_an_earlier_merge():
    talk = RelCon(n_clusters=4).interview(blobs(4)[0])
    with pytest.raises(InputError, match="would dissolve another segment"):
        talk.split("cluster 0", ["x", "y"])
    talk.merge(["cluster 1", "cluster 2"], "both")
    talk.split("cluster 0", ["x", "y"])
    segments = talk.overview().segments["rows"]
    assert (segments["both"], segments["cluster 3"], segments["x"] + segments["y"]) == (100, 50, 50)


def test_the_manuals_example():
    manual = (Path(__file__).parents[2] / "docs/page.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names := {})
    assert set(named(names["model"])) == {"rich", "pale", "dark"}
    assert named(names["model"])[17] == "pale"


@pytest.mark.slow
def test_a_row_outside_the_sample_can_be_moved():
    x, y = blobs(size=2000)
    talk = RelCon().interview(x)
    row = int(np.setdiff1d(np.arange(len(y)), talk.overview().rows().index)[0])
    talk.move(row, "mine")
    assert talk.overview().rows().loc[row, "segment"] == named(talk.finish())[row] == "mine"


def test_a_segment_can_be_split_on_columns_that_the_answers_made_nothing_of():
    rng = np.random.default_rng(0)
    flags = rng.integers(2, size=(400, 8)).astype(float)
    talk = RelCon().interview(flags)
    for row in range(100):
        talk.move(row, f"flag {flags[row, 0]:.0f}")
    talk.split("flag 1", ["one", "other"])
    sizes = talk.overview().segments["rows"]
    assert sizes["flag 0"] == pytest.approx(np.sum(flags[:, 0] == 0), abs=5)
    assert min(sizes["one"], sizes["other"]) > 50


def test_a_segment_of_embeddings_can_be_split():
    rng, topic = np.random.default_rng(0), np.arange(240) % 4
    vectors = rng.normal(size=(4, 200))[topic] + rng.normal(size=(240, 200)) / 4
    talk = RelCon().interview(vectors)
    largest = talk.overview().segments.index[0]
    talk.split(largest, ["one", "other"])
    assert {"one", "other"} <= set(talk.overview().segments.index)
