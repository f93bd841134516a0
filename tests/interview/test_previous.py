"""Next month's table."""

import numpy as np
import pandas as pd
import pytest
from samples import blobs, picked

from pipelines.quality import next_month
from pipelines.quality.generators import customers
from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError
from relcon_dask.stages.numbering import Earlier, lasting_numbers

X, Y = blobs(groups=4)
IDS = np.array([f"{row:04}" for row in range(len(X))])
TABLE = pd.DataFrame(X, columns=["u", "v"]).assign(id=IDS)
OLD = np.flatnonzero(Y < 3)
T = IDS[OLD][picked(Y[OLD])]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    store = tmp_path_factory.mktemp("old")
    return RelCon(id_column="id", store=store).fit(TABLE.iloc[OLD], triplets=T)


@pytest.mark.parametrize("flags", [[], ["--warm-start"]])
def test_answers_and_numbers_carry_over(flags, old, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    number = dict(zip(Y[OLD], old.labels_, strict=True)) | {3: 3}
    gone = [T[0, 0], *IDS[OLD][old.labels_ == 0][:15]]  # cluster 0 becomes the smallest
    table = TABLE[~TABLE["id"].isin(gone)][::-1]
    table.to_csv("new.csv", index=False)
    before = contents(old.store)
    line = f"run new.csv --previous {old.store} --store new --labels out.csv"
    assert main([*line.split(), *flags]) == 0
    assert contents(old.store) == before
    printed = capsys.readouterr().out
    assert "(100.0%) keep their segment" in printed
    assert 'New segments: "cluster 3".' in printed

    model, expected = RelCon.load("new"), [number[group] for group in Y[table.index]]
    assert model.labels_.tolist() == expected
    assert model.predict(table.assign(u=table["u"] + 0.01)).tolist() == expected
    assert pd.read_csv("out.csv")["previous_cluster"].isna().sum() == 50
    lines, lost = model.audit(), np.isin(T, gone).any(axis=1)
    for verdict, triplets in ("dropped", T[lost]), ("borne out", T[~lost]):
        assert (
            lines[lines["verdict"] == verdict][list("abc")].to_numpy().tolist() == triplets.tolist()
        )


def test_splits_moves_and_retired_numbers(old, tmp_path):
    table, was = TABLE.iloc[OLD].copy(), old.labels_
    free = np.flatnonzero(~table["id"].isin(T.flat))
    split, mover = free[was[free] == 1][:20], free[was[free] == 2][0]
    table.iloc[split, 1] += 100
    table.iloc[mover, :2] = table.iloc[np.setdiff1d(free[was[free] == 1], split)[0], :2] + 0.1
    model = RelCon(n_clusters=3, store=tmp_path).fit(table[was != 0], previous=old.store)
    flows = model.changes().fillna(-9).to_numpy().tolist()
    assert [flow for flow in flows if flow[3] != "stayed"] == [
        [1, 3, len(split), "split"],
        [2, 1, 1, "moved"],
        [0, -9, 50, "left"],
    ]
    assert model.n_clusters_ == 3
    third = RelCon(n_clusters=4).fit(table, previous=tmp_path)
    assert set(third.labels_[was == 0]) == {4}


def test_picked_triplets_about_a_segment_that_has_left_do_not_merge_the_others(old):
    stayed = old.labels_ != 0
    model = RelCon().fit(TABLE.iloc[OLD][stayed], previous=old.store)
    np.testing.assert_array_equal(model.labels_, old.labels_[stayed])


def test_merged_clusters_keep_the_larger_ones_number():
    now, before = (
        np.repeat([0, 0, 1, 1, -1], [5, 9, 1, 9, 2]),
        np.repeat([0, 1, 0, -2, 1], [5, 9, 1, 9, 2]),
    )
    assert lasting_numbers(now, np.arange(2), [], Earlier(before, {}, 2)).tolist() == [1, 2]


def test_answers_given_again_count_once(old):
    model = RelCon().fit(TABLE.iloc[OLD], triplets=T[:5], previous=old.store)
    assert len(model.audit()) == len(T)


def test_paper_keeps_its_numbers_whatever_the_order_of_rows(tmp_path):
    first = RelCon("paper", n_neighbors=30, id_column="id", store=tmp_path).fit(TABLE)
    second = RelCon("paper", n_neighbors=30).fit(TABLE[::-1], previous=tmp_path)
    np.testing.assert_array_equal(second.labels_[::-1], first.labels_)
    np.testing.assert_array_equal(second.predict(TABLE), first.labels_)


def test_what_cannot_follow_is_refused(old, tmp_path):
    (tmp_path / "link").symlink_to(old.store)
    for store in old.store, tmp_path / "link", old.store / "inside":
        with pytest.raises(InputError, match="a store of its own"):
            RelCon(store=store).fit(TABLE, previous=old.store)
    with pytest.raises(InputError, match="none of the previous run's ids"):
        RelCon().fit(TABLE.assign(id=len(X) + np.arange(len(X))), previous=old.store)
    with pytest.raises(InputError, match="did not follow another"):
        old.changes()
    RelCon(store=tmp_path / "plain").fit(X, triplets=picked(Y))
    with pytest.raises(InputError, match='not about X: they are about the columns "x0", "x1"'):
        RelCon().fit(TABLE, previous=tmp_path / "plain")


def test_customers_keep_their_numbers_through_a_turnover_of_one_in_twenty():
    assert min(next_month.measure("customers", *customers(1050, 200), draw=0).values()) >= 0.95
