"""The page, Finish, a restart and `fit` have one model, in which each answer builds on the rest."""

import numpy as np
import pandas as pd
import pytest
from customers import answer, begin, customers, names, on_page, segments_of, shown, true_reply
from samples import blobs
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score as ari

from pipelines.quality.generators import overlapping
from relcon_dask import RelCon
from relcon_dask.stages import model

TABLE = customers()
Y = segments_of(TABLE)
STEPS = {"name": 35, "odd_one_out": 25, "same": 15, "move": 7, "rename": 6, "merge": 6, "split": 6}
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))]


@pytest.mark.parametrize("count", [0, 6, 20])
def test_finish_and_a_restart_keep_the_page(count, tmp_path, monkeypatch):
    talk = answer(begin(TABLE, tmp_path), Y, count)
    overview = talk.overview()
    with monkeypatch.context() as patch:
        patch.delattr(model, "assisted_fit")  # Finish fits nothing
        finished = talk.finish()
    page = overview.rows().sort_index()
    assert names(finished).tolist() == page["segment"].tolist()
    assert finished.labels_.tolist() == overview.segments["number"][page["segment"]].tolist()
    assert shown(begin(TABLE, tmp_path)).equals(page["segment"])


@pytest.mark.slow
def test_rows_outside_the_sample_are_as_right_as_those_in_it():
    x, y = overlapping(4, 6)
    x, y = np.tile(x, (50, 1)), np.tile(y, 50).astype(str)
    x = x + np.random.default_rng(0).normal(0, 0.5 * x.std(), x.shape)
    talk = answer(RelCon().interview(x), y, 40)
    page, found = shown(talk), names(talk.finish())
    outside = np.setdiff1d(np.arange(len(y)), page.index)
    assert len(outside) > 4 * len(page)
    assert found[page.index].tolist() == page.tolist()
    assert np.mean(found[outside] == y[outside]) > np.mean(page == y[page.index]) - 0.02 > 0.5


@pytest.mark.slow
def test_names_build_on_comparisons():
    talk = answer(begin(TABLE), Y, 40, "odd_one_out")
    before = on_page(talk, Y)
    assert before > 0.9
    assert min(on_page(answer(talk, Y, 1), Y) for _ in range(6)) > before - 0.05


@pytest.mark.slow
def test_one_all_alike_among_forced_answers_changes_little():
    (x, y), rng = load_digits(return_X_y=True), np.random.default_rng(0)
    rows = np.array([rng.choice(len(y), 3, replace=False) for _ in range(200)])
    at = np.array([x[y == digit].mean(axis=0) for digit in range(10)])[y[rows]] + 0.1 * x[rows]
    apart = np.linalg.norm(at[:, [1, 0, 0]] - at[:, [2, 2, 1]], axis=2)
    sheet = pd.DataFrame(rows, columns=list("abc")).assign(odd=np.array([*"abc"])[apart.argmin(1)])
    more = sheet.copy()
    more.loc[len(more)] = [*np.flatnonzero(y == 0)[:3], "all alike"]
    before, after = (ari(y, RelCon().fit_predict(x, triplets=each)) for each in (sheet, more))
    assert after > before - 0.05 > 0.7


@pytest.mark.parametrize("count", [0, 30])
def test_a_split_stays_inside_its_segment(count):
    talk = answer(begin(TABLE), Y, count)
    before, largest = shown(talk), talk.overview().segments.index[0]
    talk.split(largest, ["left", "right"])
    after = shown(talk)
    assert np.mean(after.replace(["left", "right"], largest) != before) < 0.03
    assert talk.finish().audit()["kind"].tolist() == ["example"] * count + ["split"]


@pytest.mark.parametrize("count", [2, 3, 6])
def test_examples_of_one_name_do_not_swallow_the_table(count):
    x, y = load_digits(return_X_y=True)
    examples = dict.fromkeys(np.flatnonzero(y < 3)[:count].tolist(), "low")
    labels = RelCon().fit_predict(x, examples=examples)
    assert ari(y[y >= 3], labels[y >= 3]) > 0.6


def test_naming_half_of_the_segments_leaves_the_other_half_standing():
    """Each name spans two clusters, so a cluster with no example might well belong to one too."""
    x, blob = blobs(12, 60, dims=8)
    rows = np.concatenate([np.flatnonzero(blob == each)[:4] for each in range(6)])
    labels = RelCon().fit_predict(x, examples={int(row): str(blob[row] // 2) for row in rows})
    assert ari(np.where(blob < 6, blob // 2, blob), labels) > 0.9


def test_slips_are_listed_and_little_else():
    talk, slips = answer(begin(TABLE), Y, 30), set()
    for _ in range(4):
        question = talk.ask()
        slips.add(question.rows)
        talk.tell(question, "best" if true_reply(question, Y) == "quiet" else "quiet")
        answer(talk, Y, 9)
    listed = set(talk.overview().overruled["rows"])
    assert len(listed & slips) >= 3
    assert len(listed - slips) <= 1


def test_many_people_add_up_by_how_reliable_they_are():
    rng, rows, lines = np.random.default_rng(0), np.arange(120), []
    for by, slip in {"careful": 0.05, "hasty": 0.8, "idle": 0.9, "lost": 0.9}.items():
        given = np.where(rng.random(len(rows)) < slip, rng.permutation(Y[rows]), Y[rows])
        lines.append(pd.DataFrame({"id": TABLE["id"][rows], "segment": given, "by": by}))
    lines = pd.concat(lines)
    voted = lines.groupby("id")["segment"].agg(lambda given: given.mode()[0])
    right = names(RelCon(id_column="id").fit(TABLE, examples=lines)) == Y
    assert np.mean(voted == Y[rows]) < 0.8
    assert min(right[rows].mean(), right[len(rows) :].mean()) > 0.93


def take_a_step(talk, y, rng):
    """Any step, by an analyst who means the segments y."""
    kind = rng.choice(list(STEPS), p=np.array([*STEPS.values()]) / 100)
    page, name = shown(talk).to_numpy(str), f"name {talk.revision_}"
    first, second = rng.choice(np.unique(page), 2, replace=len(set(page)) < 2)
    if kind == "move":
        talk.move(TABLE["id"][row := rng.integers(len(y))], y[row])
    elif kind == "rename":
        talk.rename(first, name)
    elif kind == "merge" and first != second:
        talk.merge([first, second], name)
    elif kind == "split" and np.sum(page == first) > 20:
        talk.split(first, [name, f"{name} too"])
    else:
        answer(talk, y, 1, kind if kind in ("odd_one_out", "same") else "name")


@pytest.mark.parametrize("seed", SEEDS)
def test_the_partition_is_that_of_the_standing_answers_in_their_order(seed, tmp_path):
    rng, store = np.random.default_rng(seed), tmp_path / "store"
    talk, pages = begin(TABLE, store), []
    for _ in range(24):
        chance = rng.random()
        if chance < 0.2 and pages:
            assert talk.undo()
            assert ari(shown(talk), pages.pop()) == 1
        elif chance < 0.3:
            page, talk = shown(talk), begin(TABLE, store)
            assert shown(talk).equals(page)
        else:
            pages.append(shown(talk))
            take_a_step(talk, Y, rng)
    assert len(talk.history()) == len(pages)
    [path] = talk.finish().export(tmp_path, ["answers.csv"])
    order = rng.permutation(len(TABLE))
    again = RelCon(id_column="id").fit(TABLE.iloc[order], answers=path)
    assert ari(again.labels_, shown(talk)[order]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_one_more_true_answer_costs_little(seed):
    """Once the answers have found the segments. Until then, any of them may tip the balance."""
    rng, table = np.random.default_rng(seed), customers(seed=seed)
    y, talk, kinds = (
        segments_of(table).astype(object),
        begin(table),
        ["name", "odd_one_out", "same"],
    )
    shares, losses = rng.dirichlet(np.ones(3)), []
    for step in range(60):
        before = on_page(talk, y)
        answer(talk, y, 1, rng.choice(kinds, p=shares))
        losses.append(before - on_page(talk, y) if before > 0.9 else 0)
        if step % 20 == 19 and before > 0.9:
            page = shown(talk)
            talk.rename(page.iloc[0], f"name {step}")
            y[y == y[0]] = f"name {step}"
    assert max(losses) <= 0.05
    assert on_page(talk, y) > 0.9


def test_a_group_that_comes_after_many_questions_is_not_taken_for_a_named_one(tmp_path):
    blob = np.repeat(np.arange(5), [150, 150, 150, 150, 40])
    centres = np.array([[0, 0], [20, 0], [0, 20], [20, 20], [30, 28]])
    x = centres[blob] + np.random.default_rng(0).normal(size=(len(blob), 2))
    answer(RelCon(store=tmp_path).interview(x[:600]), blob, 60)
    assert ari(RelCon().fit_predict(x, previous=tmp_path), blob) == 1


@pytest.mark.slow
def test_after_comparisons_each_segment_is_soon_asked_for_its_name():
    talk = answer(begin(TABLE), Y, 50, "odd_one_out")
    count = len(talk.overview().segments)
    assert set(answer(talk, Y, count).history()["reply"][50:]) == set(Y)
    assert count <= 6
