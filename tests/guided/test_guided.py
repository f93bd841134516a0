"""method="guided" through the stages."""

import tracemalloc

import numpy as np
import pytest
from samples import blobs, picked, same_partition
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from pipelines.quality import analyst, generators
from relcon_dask import RelCon
from relcon_dask.stages.edges import read_edges


def lists(model, stage):
    stored = model._run[stage]
    tables = [read_edges(stored, block).table() for block in range(stored["indptr"].pieces)]
    return [np.vstack(parts) for parts in zip(*tables, strict=True)]


@pytest.fixture(scope="module")
def large():
    """Enough points for cells and coarse-graining, in groups that touch, with some copies."""
    x, y = blobs(4, 2300, dims=10, gap=3.5)
    x[-200:], y[-200:] = x[:200], y[:200]
    triplets = picked(y, 100)
    return x, y, triplets, RelCon().fit(x, triplets=triplets)


@pytest.mark.parametrize("seed", range(4))
def test_block_size_changes_nothing(seed):
    x, y = blobs(4, 120, dims=4, gap=3, seed=seed)
    x = np.round(x) if seed % 2 else x
    expected = RelCon().fit(x, triplets=picked(y))
    size = np.random.default_rng(seed).integers(20, 200)
    model = RelCon(block_size=size).fit(x, triplets=picked(y))
    np.testing.assert_array_equal(model.features_, expected.features_)
    np.testing.assert_array_equal(model.labels_, expected.labels_)


def test_block_size_and_workers_change_nothing_on_many_points(large, client):
    x, y, triplets, expected = large
    model = RelCon(block_size=1777).fit(x, triplets=triplets)
    np.testing.assert_array_equal(model.features_, expected.features_)
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    assert adjusted_rand_score(y, model.labels_) > 0.9


def test_recorded_recall_is_the_real_one(large):
    model = large[-1]
    points, (found, _) = model._run["points"]["x"].read(), lists(model, "nearest")
    true = NearestNeighbors(n_neighbors=found.shape[1]).fit(points).kneighbors()[1]
    recall = (true[:, :, None] == found[:, None, :]).any(axis=2).mean()
    assert recall >= 0.95
    assert model._run["nearest"].number("recall") == pytest.approx(recall, abs=0.015)


def test_exact_search_is_exact_under_both_distances(large):
    x, _, triplets, _ = large
    model = RelCon(search="exact", alpha=1.0).fit(x, triplets=triplets[:20])
    points = model._run["points"]["x"].read()
    v = model._run.features.take(np.arange(len(points)))
    rows = np.arange(0, len(points), 23)
    plain = cdist(points[rows], points)
    for stage, true in ("nearest", plain), ("neighbors", plain + cdist(v[rows], v, "cityblock")):
        found = lists(model, stage)[1][rows]
        np.testing.assert_allclose(found, np.sort(true)[:, 1 : found.shape[1] + 1], rtol=1e-4)
    assert model.recall_ == 1


def test_the_search_is_exact_only_where_few_cells_are_in_reach(monkeypatch):
    monkeypatch.setattr("relcon_dask.stages.search._FEW_IN_REACH", 40)  # of some 250
    rng = np.random.default_rng(0)
    assert RelCon().fit(rng.random((30_000, 2)))._run["nearest"].number("probes") == 0
    # A clump's points are each other's neighbours, but a cell with several clumps is wide.
    clumps = np.repeat(10 * rng.normal(size=(750, 16)), 40, axis=0) + rng.normal(size=(30_000, 16))
    assert RelCon().fit(clumps)._run["nearest"].number("probes") > 0
    monkeypatch.undo()
    assert RelCon().fit(clumps).recall_ == 1


def test_coarse_eigenvectors_span_the_slow_ones(large, monkeypatch):
    x, _, triplets, coarse = large
    monkeypatch.setattr("relcon_dask.pipeline._COARSE_FROM", len(x))
    full = RelCon().fit(x, triplets=triplets)
    basis, slowest = np.linalg.qr(coarse.embedding_)[0], full.embedding_[:, :3]
    assert (
        np.linalg.norm(basis.T @ slowest, axis=0) / np.linalg.norm(slowest, axis=0) > 0.98
    ).all()


def test_a_supplied_neighbor_graph_is_used():
    x, y = blobs(size=100)
    x[-20:], y[-20:] = x[0], y[0]  # these list only each other
    search = NearestNeighbors(n_neighbors=13).fit(x)
    table = search.kneighbors(x)[1]
    for graph in table, search.kneighbors_graph(x):
        model = RelCon().fit(x, triplets=picked(y), neighbor_graph=graph)
        assert lists(model, "nearest")[0].shape[1] == 12
        assert same_partition(model.labels_, y)
    far = (np.arange(len(x))[:, None] + np.arange(1, 13)) % 280
    assert RelCon().fit(x, neighbor_graph=far).recall_ < 0.3
    table[5, 2] = 300
    with pytest.raises(ValueError, match="differ in length"):
        RelCon().fit(x, neighbor_graph=[[1], [0, 2]])
    with pytest.raises(ValueError, match=r"neighbor_graph\[5, 2\] is 300"):
        RelCon().fit(x, neighbor_graph=table)


def test_triplets_pick_the_columns_that_matter():
    wanted, y = blobs(3, 150, gap=6)
    noise = np.random.default_rng(1).normal(size=(len(y), 60))
    model = RelCon().fit(
        np.c_[wanted, 5 * blobs(2, 225, seed=2)[0], noise], triplets=picked(y, 100)
    )
    assert adjusted_rand_score(y, model.labels_) > 0.95
    assert model.column_weights_[:2].sum() > 0.8
    assert model.column_weights_.sum() == pytest.approx(1)
    assert model.answer_kind_ == "picked"


@pytest.mark.slow
def test_wide_sparse_input_is_never_made_dense():
    """Dense, these rows would take 4.8 GB."""
    x, y = blobs(size=200)
    rng = np.random.default_rng(0)  # given a plain seed, SciPy would shuffle every cell
    noise = sparse.random_array((len(y), 1_000_000), density=1e-5, random_state=rng)
    wide = sparse.hstack([noise, sparse.csr_array(x)], format="csr")
    tracemalloc.start()
    try:
        labels = RelCon().fit_predict(wide, triplets=picked(y, 60))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert same_partition(labels, y)
    assert peak < 1e9


def test_cosine_ignores_the_length_of_rows():
    x, y = blobs(dims=3)
    x[:, 1] += 20
    lengths = np.random.default_rng(0).uniform(0.1, 10, (len(x), 1))
    assert same_partition(RelCon(metric="cosine").fit_predict(x * lengths, triplets=picked(y)), y)


def test_a_stored_run_is_cut_at_other_levels(tmp_path):
    x, y = blobs(4, 80)
    x[y >= 2, 0] += 300
    labels = RelCon(store=tmp_path / "run.zarr").fit_predict(x, triplets=picked(y, 60))
    model = RelCon.load(tmp_path / "run.zarr")
    assert same_partition(model.cut(4), y)
    assert same_partition(model.cut(2), y >= 2)
    assert len(set(model.cut(7))) == 7
    np.testing.assert_array_equal(model.labels_, labels)
    with pytest.raises(ValueError, match="leaves"):
        model.cut(300)


def test_outliers_and_strengths():
    x, y = blobs(size=100)
    x = np.r_[x, [[200, -150], [-90, 300]]]
    assert RelCon().fit_predict(x, triplets=picked(y)).min() == 0
    model = RelCon(outliers=True).fit(x, triplets=picked(y))
    assert list(model.labels_[-2:]) == [-1, -1]
    assert np.mean(model.labels_[:-2] == -1) < 0.02
    assert 0 <= model.strengths_[-2:].max() < 0.1 < 0.9 < np.median(model.strengths_) <= 1


@pytest.mark.parametrize("stored", [False, True])
def test_a_warm_start_keeps_the_metric_and_all_that_rests_on_it(stored, tmp_path, outcomes):
    x, y = blobs(dims=5, gap=6)
    triplets, store = picked(y, 40), tmp_path / "run.zarr" if stored else None
    model = RelCon(store=store, warm_start=True).fit(x, triplets=triplets[:30])
    weights = model._run.metric_shares()
    model = RelCon(store=store, warm_start=True) if stored else model
    model.fit(x, triplets=triplets)
    assert (model._run.metric_shares() == weights).all()
    assert [outcomes[name] for name in ("nearest", "eigenpairs", "model")] == [
        "reused",
        "reused",
        "computed",
    ]
    with pytest.raises(ValueError, match="same columns"):
        model.fit(x[:, :4], triplets=triplets)


def test_an_analyst_whose_likenesses_are_not_the_geometry_s_keeps_every_class():
    """Four blobs at a square's corners. The analyst always pairs off the opposite ones."""
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=600)
    x = 12 * np.array([[0, 0], [1, 1], [0, 1], [1, 0]])[y] + rng.normal(size=(600, 2))
    seen = np.array([0, 1, 10, 12])[y] + 1e-3 * x[:, 0]
    triplets = []
    for _ in range(300):
        p, q, r = rng.choice(600, 3, replace=False)
        orders = (p, q, r), (q, r, p), (r, p, q)
        triplets.append(min(orders, key=lambda t: abs(seen[t[0]] - seen[t[1]])))
    labels = RelCon(answer_kind="odd_one_out").fit_predict(x, triplets=triplets)
    assert adjusted_rand_score(y, labels) > 0.95


@pytest.mark.parametrize("count", [0, 30])
def test_a_column_in_large_units_does_not_decide_alone(count):
    x, y = load_wine(return_X_y=True)  # proline has 99.8% of the variance
    model = RelCon().fit(x, triplets=picked(y, count) if count else None)
    assert model.column_weights_.max() < 0.5
    assert adjusted_rand_score(y, model.labels_) > 0.75


@pytest.mark.parametrize("seed", range(3))
def test_an_analyst_who_judges_by_the_numbers_as_given_merges_no_classes(seed):
    x, y = generators.units()  # one or two columns drown the rest, so it is clustered standardised
    triplets = analyst.forced(x, y, np.random.default_rng(seed), 100)
    model = RelCon().fit(x, triplets=triplets)
    assert (model.scaling_, model.answer_kind_) == ("standardised", "odd_one_out")
    assert adjusted_rand_score(y, model.labels_) > 0.95


def test_amounts_are_clustered_and_predicted_by_their_logs(tmp_path):
    x, y = generators.amounts(3, 6)
    model = RelCon(n_clusters=6, store=tmp_path / "run.zarr").fit(x[:1200])
    by_hand = RelCon(n_clusters=6).fit_predict(np.log(x[:1200]))
    least = adjusted_rand_score(y[:1200], by_hand) - 0.05
    assert adjusted_rand_score(y[:1200], model.labels_) > least
    assert model.scaling_ == "logs"
    lines = model.predict_table(np.r_[x[1200:], x[:1] * 1e6])
    assert adjusted_rand_score(y[1200:], lines["cluster"][:-1]) > least
    assert lines["unusual"].iloc[-1]


@pytest.mark.parametrize("seed", range(3))
def test_a_few_answers_do_not_reduce_a_survey_to_two_or_three_of_its_questions(seed):
    x, y = generators.survey(10, 5, 4)
    labels = RelCon().fit_predict(x, triplets=analyst.clean(x, y, np.random.default_rng(seed), 30))
    assert adjusted_rand_score(y, labels) > 0.75


def test_the_sample_is_whole_when_repeats_leave_the_first_pass_too_few_rows():
    x = blobs(size=100)[0]
    rows, values = RelCon().fit(np.tile(x, (40, 1)))._run.sample()
    assert sorted(rows) == list(range(len(x)))
    np.testing.assert_array_equal(values, x[rows])
