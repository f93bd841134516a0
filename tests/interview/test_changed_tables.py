"""Answers outlive their table."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from customers import answer, begin, customers, names, on_page, segments_of, shown
from samples import blobs
from scipy import sparse
from sklearn.metrics import adjusted_rand_score as ari

from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError, RelConError

TABLE = customers()
Y = segments_of(TABLE)


@pytest.fixture(scope="module")
def january(tmp_path_factory):
    """Forty names, and no Finish."""
    store = tmp_path_factory.mktemp("january")
    talk = answer(begin(TABLE, store), Y, 40)
    return store, [rows[0] for rows in talk.history()["rows"]], talk.overview().segments["number"]


@pytest.fixture
def store(january, tmp_path):
    return shutil.copytree(january[0], tmp_path / "store")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_fresh_export_resumes_and_says_what_became_of_the_answers(january, store, caplog):
    _, (gone, changed, *others), numbers = january
    later = pd.concat([TABLE.drop(index=gone), customers(620)[600:]]).sample(frac=1, random_state=0)
    later.loc[changed, "minutes"] = 420 - later.loc[changed, "minutes"]
    later.to_csv(path := store.parent / "later.csv", index=False)
    talk, place = begin(path, store), later.index.get_loc

    assert "38 are unchanged, 1 changed and 1 gone" in caplog.text
    assert talk.history()["rows"].tolist() == [(None,), *((place(r),) for r in [changed, *others])]
    [line] = talk.overview().overruled.itertuples()
    now = segments_of(later)
    assert (line.rows, line.name, line.reason) == ((place(changed),), Y[changed], "changed")
    assert line.segments == (now[place(changed)],) != (Y[changed],)
    assert talk.overview().segments["number"].to_dict() == numbers.to_dict()
    model = talk.finish()
    assert np.mean(names(model) == now) > 0.98
    assert model.audit()[["a", "verdict"]][:2].to_numpy().tolist() == [
        [TABLE["id"][gone], "dropped"],
        [TABLE["id"][changed], "changed"],
    ]
    talk.move(TABLE["id"][changed], now[place(changed)])
    assert talk.overview().overruled.empty


def test_with_no_ids_a_row_is_known_by_its_cells(tmp_path):
    plain = TABLE.drop(columns="id")
    asked = answer(RelCon(store=tmp_path).interview(plain), Y, 30).history()["rows"]
    order = np.random.default_rng(0).permutation(np.setdiff1d(plain.index, asked[0]))
    later = plain.iloc[order].reset_index(drop=True)
    talk = RelCon(store=tmp_path).interview(later[later.columns[::-1]])
    assert [order[rows[0]] for rows in talk.history()["rows"][1:]] == [r[0] for r in asked[1:]]
    assert talk.history()["rows"][0] == (None,)
    assert on_page(talk, Y[order]) > 0.95
    following = RelCon().fit(plain[::-1].reset_index(drop=True), previous=tmp_path)
    assert np.mean(names(following) == Y[::-1]) > 0.98


def test_ids_and_columns_may_come_and_go_midway(tmp_path, caplog):
    asked = answer(RelCon(store=tmp_path).interview(TABLE), Y, 30).history()["rows"]
    model = RelCon(id_column="id", drop_columns=["km"], store=tmp_path)
    talk = model.interview(TABLE.assign(visits=np.arange(len(TABLE)) % 7))
    assert talk.history()["rows"].tolist() == asked.tolist()
    assert "30 are unchanged" in caplog.text
    assert on_page(talk, Y) > 0.95
    later = TABLE.assign(minutes=TABLE["minutes"] + (TABLE.index == asked[0][0]))
    assert model.interview(later).history()["rows"].tolist() == asked.tolist()
    assert "29 are unchanged, 1 changed and 0 gone" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_arrays_are_followed_too(form, metric, tmp_path):
    x, y = blobs(dims=3)
    x[:, 1] += 20
    model = RelCon(store=tmp_path, metric=metric)
    asked = answer(model.interview(form(x)), y, 12).history()["rows"]
    kept = np.setdiff1d(np.arange(len(y)), asked[0])[::-1]
    assert names(model.interview(form(x[kept])).finish()).tolist() == y[kept].astype(str).tolist()
    with pytest.raises(InputError, match="it has none of their rows"):
        model.interview(form(x + 1))


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (TABLE.set_axis(["id", *"vwxyz"], axis=1), 'they are about the columns "contract"'),
        (TABLE.assign(id="X" + TABLE["id"]), "it has none of their ids"),
    ],
)
def test_an_unrelated_table_is_refused_and_nothing_is_lost(other, reason, store):
    before = contents(store)
    with pytest.raises(InputError, match=reason):
        begin(other, store)
    assert contents(store) == before


def test_no_run_removes_an_interviews_answers(store, caplog):
    RelCon(store=store).fit(blobs()[0], triplets=[[0, 1, 2]])
    assert "Those of the store's interview are kept" in caplog.text
    assert len(RelCon.load(store).audit()) == 1
    talk = begin(TABLE, store)
    assert len(talk.history()) == len(talk.finish().audit()) == 40


def test_a_corrected_file_replaces_its_old_lines(store):
    for name in "typo", Y[5]:
        RelCon(id_column="id", store=store).fit(TABLE, examples={"C00005": name})
        model = begin(TABLE, store).finish()
    assert len(model.audit()) == 41
    assert set(model.cluster_names_.values()) == set(Y)


def test_next_month_needs_no_finish_and_goes_by_the_values_that_rows_have_now(january, store):
    rng = np.random.default_rng(0)
    taken = np.where(rng.random(len(TABLE)) < 0.5, rng.permutation(len(TABLE)), TABLE.index)
    later = TABLE.iloc[taken].reset_index(drop=True).assign(id=TABLE["id"])
    before, model = contents(store), RelCon().fit(later, previous=store)
    assert contents(store) == before
    assert np.mean(names(model) == segments_of(later)) > 0.98
    assert {name: k for k, name in model.cluster_names_.items()} == january[2].to_dict()
    moved = model.changes().query("change == 'moved'")["rows"].sum()
    assert moved == pytest.approx(np.sum(segments_of(later) != Y), abs=12)


def test_a_segment_outlives_its_examples_for_months(january, store, tmp_path):
    later = TABLE.drop(index=[row for row in january[1] if Y[row] == "best"])
    for month in "february", "march":
        talk = begin(later, tmp_path / month, previous=store)
        assert talk.history().empty
        assert not talk.undo()
        store = tmp_path / month
    assert np.mean(shown(talk)[segments_of(later) == "best"] == "best") > 0.95
    again = begin(later, store, previous=tmp_path / "february").finish()
    assert len(again.audit()) == 40


def test_a_loaded_store_goes_by_an_unfinished_interviews_answers(january, store, capsys):
    new, before = customers(200, seed=1), contents(store)
    model = RelCon.load(store)
    assert np.mean(names(model, model.predict(new)) == segments_of(new)) > 0.98
    assert model.audit()["name"].tolist() == Y[january[1]].tolist()
    assert main(["audit", str(store)]) == 0
    assert "40 answers: 40 borne out" in capsys.readouterr().out
    assert contents(store) == before
    finished = begin(TABLE, store).finish()
    pd.testing.assert_frame_equal(model.predict_table(new), finished.predict_table(new))
    np.testing.assert_array_equal(model.labels_, finished.labels_)
    np.testing.assert_array_equal(model.strengths_, finished.strengths_)
    assert (model.cluster_names_, model.rules().text) == (
        finished.cluster_names_,
        finished.rules().text,
    )


@pytest.mark.slow
def test_a_large_tables_own_rows_follow_it_too_while_the_file_is_there(tmp_path, caplog):
    (table := customers(6000)).to_parquet(path := tmp_path / "table.parquet")
    y, store = segments_of(table), tmp_path / "store"
    answer(answer(begin(path, store), y, 5).finish().interview(path), y, 20)
    assert main(f"report {store} --out {tmp_path}/report.html".split()) == 0
    assert "chatty" in (tmp_path / "report.html").read_text()
    model = pickle.loads(pickle.dumps(RelCon.load(store)))
    assert np.mean(names(model) == y) > 0.95
    path.unlink()
    model = RelCon.load(store)
    assert np.mean(names(model, model.predict(table)) == y) > 0.95
    assert "its table is not at hand" in caplog.text


def test_a_store_finds_its_table_beside_answers_of_the_same_name(tmp_path):
    for folder, frame in ("data", TABLE), ("answers", TABLE[:9].assign(segment=Y[:9])):
        (tmp_path / folder).mkdir()
        frame.to_csv(tmp_path / folder / "may.csv", index=False)
    model = RelCon(id_column="id", store=tmp_path / "store")
    model.fit(tmp_path / "data/may.csv", examples=tmp_path / "answers/may.csv")
    answer(model.interview(tmp_path / "data/may.csv"), Y, 3)
    [path] = RelCon.load(tmp_path / "store").export(tmp_path / "out", ["answers.csv"])
    assert len(pd.read_csv(path)) == 12


@pytest.mark.parametrize("stray_first", [False, True])
def test_a_stray_word_in_a_column_of_yes_and_no_costs_no_answer(stray_first, tmp_path):
    plain = TABLE.assign(contract=np.where(TABLE["contract"] == "yearly", "Yes", "No"))
    stray = plain.assign(contract=plain["contract"].mask(TABLE.index >= 590, "Other"))
    first, later = (stray, plain) if stray_first else (plain, stray)
    examples = dict(zip(TABLE["id"][:60], Y[:60], strict=True))
    RelCon(id_column="id", store=tmp_path).fit(first, examples=examples)
    later = later.copy()
    later.loc[0, "contract"] = {"Yes": "No", "No": "Yes"}[later.loc[0, "contract"]]
    model = RelCon().fit(later, previous=tmp_path)
    assert (model.audit()["verdict"] == "changed").tolist() == [True] + [False] * 59
    assert np.mean(names(model)[1:590] == Y[1:590]) > 0.98


def test_the_note_on_a_changed_table_is_given_once(store):
    notes = begin(TABLE[1:], store).finish().notes_
    assert sum("not as it was" in note for note in notes) == 1


@pytest.mark.slow
def test_what_previous_brings_replaces_what_it_brought_and_no_run_removes_it(tmp_path):
    table, earlier, store = TABLE[:200], tmp_path / "earlier", tmp_path / "store"

    def given(**how):
        return begin(table, store, **how).finish().audit()["name"].tolist()

    for name in "typo", "meant":
        RelCon(id_column="id", store=earlier).fit(table, examples={"C00001": name})
        assert given(previous=earlier) == given(previous=earlier) == given() == [name]
    RelCon(id_column="id", store=earlier).fit(table, examples={"C00002": "third"})
    RelCon(store=store).fit(table, previous=earlier, examples={"C00003": "THIRD"})
    assert given() == ["third", "third"]
    RelCon(id_column="id", store=store).fit(table)
    assert given() == ["third"]


def test_a_corrected_export_holds_in_its_own_store_and_next_month(store, tmp_path):
    [path] = begin(TABLE, store).finish().export(tmp_path / "out", ["answers.csv"])
    lines = pd.read_csv(path)
    lines.loc[7, "name"] = "corrected"
    lines[:-1].to_csv(path, index=False)
    RelCon(id_column="id", store=store).fit(TABLE, answers=path)
    for model in begin(TABLE, store).finish(), RelCon().fit(TABLE, previous=store):
        assert model.audit()["name"].tolist() == lines["name"].tolist()


def test_names_keep_their_numbers_past_a_run_that_lacks_them(january, store):
    RelCon(id_column="id", store=store, n_clusters=2).fit(TABLE)
    model = RelCon().fit(TABLE, previous=store)
    assert {name: k for k, name in model.cluster_names_.items()} == january[2].to_dict()


def test_ids_under_another_heading_count_only_if_they_are_the_same(store):
    begin(TABLE, store).finish()
    renamed = TABLE.rename(columns={"id": "key"})
    model = RelCon(id_column="key").fit(renamed, previous=store)
    assert model.changes().query("change == 'stayed'")["rows"].sum() > 590
    for keys in renamed["key"].to_numpy()[::-1], "x" + renamed["key"]:
        model = RelCon(id_column="key").fit(renamed.assign(key=keys), previous=store)
        assert np.mean(names(model) == Y) > 0.98
        with pytest.raises(RelConError, match="ids"):
            model.changes()


def test_a_column_that_only_an_earlier_run_named_may_be_gone(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = TABLE[:200]
    table.to_csv("january.csv", index=False)
    table.drop(columns=["id", "km"]).to_csv("february.csv", index=False)
    table[["id"]][:30].assign(segment=Y[:30]).to_csv("examples.csv", index=False)
    first = "january.csv --id-column id --drop-columns km --examples examples.csv --store january"
    later = "run", "february.csv", "--previous", "january"
    assert main(f"run {first}".split()) == 0
    assert main([*later, "--store", "february"]) == 0
    assert 'the column "km", which this table lacks' in capsys.readouterr().err
    for model in RelCon.load("february"), RelCon().fit("february.csv", previous="january"):
        assert np.mean(names(model) == Y[:200]) > 0.9
    assert main([*later, "--drop-columns", "km"]) != 0


def corners(seed=0):
    """Five groups, and a sixth far from them."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(6), 70))
    x = np.r_[6 * np.eye(5), np.full((1, 5), -5)][y] + rng.normal(size=(len(y), 5))
    return pd.DataFrame(x).add_prefix("v").assign(id=np.arange(len(y))), y


@pytest.mark.slow
@pytest.mark.parametrize("way", ["examples", "rename", "merge", "odd_one_out"])
def test_a_segment_that_leaves_takes_no_rows_and_one_that_arrives_is_new(way, tmp_path):
    (table, y), model = corners(), RelCon(id_column="id", store=tmp_path)
    old, now = y < 5, y != 1
    if way == "examples":
        model.fit(table[old], examples={i: y[i] for k in (0, 1) for i in table["id"][y == k][:4]})
    talk = begin(table[old], tmp_path)
    if way == "rename":
        talk.rename("cluster 2", "named")
    if way == "merge":
        talk.merge(shown(talk)[[np.argmax(y[old] == k) for k in (2, 3)]])
        y = np.where(y == 3, 2, y)
    if way == "odd_one_out":
        answer(talk, y[old], 20, "odd_one_out")
    used = set(talk.overview().segments["number"])
    labels = begin(table[now], tmp_path).finish().labels_
    assert ari(y[now], labels) > 0.98
    assert not used & set(labels[y[now] == 5])


@pytest.mark.parametrize("days", [1, 3, 30])
def test_names_stay_when_the_whole_table_has_drifted(days, tmp_path):
    (table, y), rng = corners(), np.random.default_rng(0)
    tight = y == 0
    table.loc[tight, table.columns[:5]] = 6 * np.eye(5)[0] + rng.normal(0, 0.1, (tight.sum(), 5))
    table["day"] = rng.random(len(y))
    examples = {i: y[i] for k in range(6) for i in table["id"][y == k][:3]}
    RelCon(id_column="id", store=tmp_path).fit(table, examples=examples)
    later = RelCon().fit(table.assign(day=table["day"] + days), previous=tmp_path)
    assert np.mean(names(later) == y.astype(str)) > 0.98


def test_a_last_step_that_was_never_shown_keeps_its_number_on_a_changed_table(tmp_path):
    x = corners()[0].drop(columns="id")
    RelCon(store=tmp_path).interview(x).merge(["cluster 3", "cluster 4"], "both")
    [number] = [k for k, name in RelCon.load(tmp_path).cluster_names_.items() if name == "both"]
    talk = RelCon(store=tmp_path).interview(x + np.random.default_rng(1).normal(0, 0.1, x.shape))
    assert talk.overview().segments["number"]["both"] == number
