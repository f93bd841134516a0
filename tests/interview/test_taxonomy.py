"""Names as paths, and results at each level."""

import re

import numpy as np
import pandas as pd
import pytest
from customers import answer
from sklearn.metrics import adjusted_rand_score

from relcon_dask import RelCon, migrations
from relcon_dask.answers import Answers, Standing
from relcon_dask.errors import InputError

RNG = np.random.default_rng(0)
LEAF = np.arange(540) % 9
FAMILY = np.array(["Cards", "Loans", "Travel"])[LEAF // 3]
FLAT = np.array(["lost", "new", "pin", "rate", "due", "car", "visa", "fee", "abroad"])[LEAF]
PATHS = np.char.add(np.char.add(FAMILY, "::"), FLAT)
TABLE = pd.DataFrame({"x": 60 * (LEAF // 3), "y": 12 * (LEAF % 3)}) + RNG.normal(size=(540, 2))


def named(names, count=18):
    return RelCon().fit(TABLE, examples=dict(enumerate(names[:count])))


def interviewed(names, store=None):
    return answer(RelCon(store=store).interview(TABLE), names, 30)


def test_every_result_has_each_level(tmp_path):
    model = named(PATHS)
    assert set(model.cluster_names_.values()) == set(PATHS)
    assert model.labels_at(1).tolist() == FAMILY.tolist()
    assert model.labels_at(2).tolist() == model.labels_at(5).tolist() == PATHS.tolist()
    levels = model.levels_
    assert levels.loc["Cards"].dropna().tolist() == [1, 180, 1 / 3]
    assert levels.groupby("parent")["rows"].sum().to_dict() == dict.fromkeys(FAMILY, 180)

    model.export(tmp_path)
    labels = pd.read_csv(tmp_path / "labels.csv")
    for lines in labels, RelCon.load(tmp_path / "model.npz").predict_table(TABLE):
        assert (lines["name"].tolist(), lines["level_1"].tolist()) == (list(PATHS), list(FAMILY))
    joined = labels.merge(pd.read_csv(tmp_path / "levels.csv"), on="cluster")
    assert joined["parent"].tolist() == FAMILY.tolist()
    assert "Levels" in re.split("<[^>]*>", (tmp_path / "report.html").read_text("utf-8"))
    with pytest.raises(InputError, match="level must be"):
        model.labels_at(0)


@pytest.mark.parametrize("name", ["age > 65", "a:b", "::a", "a::", "a:: ::b", "a/b"])
def test_other_names_are_plain(name):
    model = named(np.where(LEAF == 0, name, FLAT))
    assert model.labels_at(1)[0] == name
    assert "level_1" not in model.predict_table(TABLE)


def test_a_name_that_an_earlier_release_stored_is_never_split(tmp_path):
    lines = named(PATHS).audit()  # as 0.2 exported its answers
    lines.to_csv(tmp_path / "answers.csv", index=False)
    model = RelCon(store=tmp_path / "s").fit(TABLE, answers=tmp_path / "answers.csv")
    talk = answer(RelCon(store=tmp_path / "s").interview(TABLE), PATHS, 3)
    [path] = talk.finish().export(tmp_path, ["model.npz"])
    assert model.labels_at(1).tolist() == PATHS.tolist()
    assert "level_1" not in RelCon.load(path).predict_table(TABLE)

    old = Answers.of([1], [0], kind="example", value="std::vector", step="s", source="s")
    standing = Standing(migrations._with_plain_names(old), model._run.shape)
    assert standing.taxonomy.path("std::vector") == ("std::vector",)


def test_a_row_can_be_named_by_its_parent_alone():
    model = named(np.where(np.arange(540) < 18, PATHS, FAMILY), 60)
    assert model.labels_at(2).tolist() == PATHS.tolist()
    assert set(model.audit()["verdict"]) == {"borne out"}
    talk = interviewed(PATHS)
    assert answer(talk, FAMILY, 6).overview().overruled.empty
    assert set(talk.overview().segments.index) == set(PATHS)


def test_a_parent_holds_the_rows_that_no_child_covers():
    names = np.where(np.isin(LEAF, [2]), FAMILY, PATHS)
    model = named(names, 27)
    assert model.labels_at(2).tolist() == names.tolist()
    assert model.levels_.loc["Cards", "rows"] == 180


def test_grouping_and_renaming_a_parent_move_no_row(tmp_path):
    talk = interviewed(FLAT, tmp_path / "s")
    before = talk.finish().labels_
    proposed = talk.overview().proposed_parents
    assert sorted(map(sorted, proposed.values())) == sorted(map(sorted, FLAT[:9].reshape(3, 3)))
    for family in set(FAMILY):
        talk.group(sorted(set(FLAT[family == FAMILY])), family)
    assert talk.finish().labels_at(2).tolist() == PATHS.tolist()
    assert talk.overview().proposed_parents == {}
    assert "x" in talk.overview().profile("Cards")["column"].tolist()

    talk.group(["Cards", "Loans"], "Bank")
    talk.rename("Bank::Cards", "Bank::Plastic")
    model = talk.finish()
    np.testing.assert_array_equal(model.labels_, before)
    assert [model.labels_at(n)[0] for n in (1, 2, 3)] == [
        "Bank",
        "Bank::Plastic",
        "Bank::Plastic::lost",
    ]
    assert talk.undo() and talk.undo()
    assert RelCon.load(tmp_path / "s").labels_at(2).tolist() == PATHS.tolist()


def test_a_segment_moves_to_another_parent_and_children_merge_into_theirs(tmp_path):
    talk = interviewed(PATHS)
    talk.list_segments(["Cards"])
    talk.finish().export(tmp_path)
    talk.group(["Loans::rate"], "Travel")
    with pytest.raises(InputError, match="is the parent of other segments"):
        talk.merge(["Cards::lost", "Cards::new"], "Cards")
    talk.merge(["Cards::lost", "Cards::new", "Cards::pin"], "Cards")
    assert talk.finish().labels_at(2)[:5].tolist() == [*["Cards"] * 3, "Travel::rate", "Loans::due"]
    talk.rename("Loans::due", "Loans::fee")
    with pytest.raises(InputError, match='Two segments would be called "Costs::fee"'):
        talk.group(["Loans::fee", "Travel::fee"], "Costs")

    named(FLAT).export(tmp_path)
    assert set(pd.read_csv(tmp_path / "levels.csv")["name"]) == set(FLAT)


def test_unnamed_segments_can_be_grouped_and_the_answers_read_back(tmp_path):
    talk = RelCon().interview(TABLE)
    before, (first, second, third) = talk.finish().labels_, talk.overview().segments.index[:3]
    talk.rename(first, "one")
    talk.group(["one", second, third], "P")
    model = talk.finish()
    assert adjusted_rand_score(before, model.labels_) == 1
    assert (
        model.levels_.query("parent == 'P'")
        .index.str.removeprefix("P::")
        .isin(["one", second, third])
        .sum()
        == 3
    )
    [path] = model.export(tmp_path, ["answers.csv"])
    assert (
        RelCon().fit(TABLE, answers=path).levels_.loc["P", "rows"] == model.levels_.loc["P", "rows"]
    )


def test_a_segment_is_split_into_children():
    talk = interviewed(FAMILY)
    talk.split("Cards", ["Cards::a", "Cards::b"])
    model = talk.finish()
    assert model.labels_at(1).tolist() == FAMILY.tolist()
    assert set(model.labels_at(2)[FAMILY == "Cards"]) == {"Cards::a", "Cards::b"}
    with pytest.raises(InputError, match="already"):
        talk.rename("Loans", "Cards::a")
