"""Steps that tasks share give what one pass over the whole table would, whatever the blocks."""

import contextlib
import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from relcon_dask.errors import StoreError
from relcon_dask.numerics import cells
from relcon_dask.numerics.rows import distinct, row_hashes
from relcon_dask.progress import Progress
from relcon_dask.runtime import active_runtime
from relcon_dask.runtime.base import shrinking_batches
from relcon_dask.stages import coarse, kernel, nbc, points, search, true_neighbors
from relcon_dask.stages.data import Source
from relcon_dask.stages.edges import read_edges
from relcon_dask.stages.stored_points import StoredPoints
from relcon_dask.stages.work import Context, Work
from relcon_dask.store import Store
from relcon_dask.store.backends import Folder


@pytest.fixture
def context(tmp_path, monkeypatch):
    """With no metric: the rows are the points."""
    monkeypatch.setattr(points, "transform", lambda _: np.float32)
    with active_runtime() as runtime:
        yield Context(Store.create(tmp_path / "run.zarr"), runtime, None, Progress(), "float32")


def sorted_points(context, x, block, copies=None):
    source = Source.of_rows(x, np.ones(len(x), int) if copies is None else copies)
    return points.in_cell_order(context, source, None, block)


def table(lists):
    blocks = [read_edges(lists, block).table()[0] for block in range(lists["indptr"].pieces)]
    return np.vstack(blocks)


def in_one_pass(x, copies):
    found = distinct(row_hashes(x))
    unique, n_cells = x[found.first], cells.cell_count(len(found.first))
    tree = cells.grow_tree(unique[: cells.TRAINING_POINTS * n_cells], n_cells)
    layout, order = cells.sort_into_cells(tree.centres, *cells.assign(tree, unique))
    first, _, point = found.reordered(order)
    return {
        "x": x[first],
        "first_row": first,
        "counts": np.bincount(point, copies),
        "point_of_row": point,
        "centres": layout.centres,
        "radii": layout.radii,
        "cell_bounds": layout.bounds,
    }


@pytest.mark.parametrize(("seed", "values"), [(0, 1), (1, 3), (2, 22), (3, 1000)])
def test_points_are_sorted_as_in_one_pass(context, seed, values):
    rng = np.random.default_rng(seed)
    x = rng.integers(values, size=(7000, 3)).astype(np.float32)
    copies = rng.integers(1, 4, len(x))
    found = sorted_points(context, x, int(rng.integers(100, 500)), copies)
    for name, expected in in_one_pass(x, copies).items():
        np.testing.assert_array_equal(found[name].read(), expected, name)


def test_sorting_resumes_after_a_failure_in_each_of_its_steps(context, monkeypatch):
    x = np.random.default_rng(0).normal(size=(4500, 2)).astype(np.float32)
    write, failed, outcomes = Folder.write, set(), []

    def failing(self, path, *arguments):
        if (array := path.split("/")[2]) not in failed:
            failed.add(array)
            raise StoreError("pre-empted")
        write(self, path, *arguments)

    monkeypatch.setattr(Folder, "write", failing)
    monkeypatch.setattr(Progress, "finish", lambda _, *step: outcomes.append(step[-1]))
    while not outcomes:
        with contextlib.suppress(StoreError):
            found = sorted_points(context, x, 550)
    assert outcomes == ["resumed"]
    for name, expected in in_one_pass(x, None).items():
        np.testing.assert_array_equal(found[name].read(), expected, name)


@pytest.mark.parametrize("seed", range(3))
def test_the_density_factor_counts_every_list(context, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(20, size=(600, 2)).astype(np.float32)
    found = sorted_points(context, x, int(rng.integers(10, 40)))
    lists, counts = search.under_d(context, found, 6, 3, False), found["counts"].read()
    near = table(lists)
    named = np.bincount(near[:, :4].ravel(), minlength=len(near))
    np.testing.assert_array_equal(nbc.density(context, found, lists, 4)["ndf"].read(), named / 4)
    named = np.bincount(near.ravel(), np.repeat(counts, 6), len(near))
    expected = (named + counts - 1) / (counts[near].sum(axis=1) + counts - 1)
    np.testing.assert_array_equal(nbc.density(context, found, lists, None)["ndf"].read(), expected)


def test_the_coarse_walk_of_many_components_is_the_same_in_any_blocks(context):
    rng = np.random.default_rng(0)
    x = np.repeat(rng.normal(size=(10, 2)), 500, axis=0) + rng.normal(size=(5000, 2))
    solved = []
    for block in 5000, int(rng.integers(100, 300)):
        found = sorted_points(context, x.astype(np.float32), block)
        lists = search.under_d(context, found, 2, 2, False)
        walk = kernel.sparse(context, found, lists, "local", None, 2)
        solved.append(coarse.coarse_grained(context, found, walk, 4, 1e-4))
    for name in "pool", "vectors":
        np.testing.assert_array_equal(solved[0][name].read(), solved[1][name].read())


@pytest.mark.parametrize(("seed", "alpha"), [(0, 0.0), (1, 0.1), (2, 30.0)])
def test_true_neighbours_are_those_of_brute_force(context, seed, alpha):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(4500, 4)).astype(np.float32)
    found = sorted_points(context, x, int(rng.integers(200, 900)))
    x, v = found["x"].read(), rng.random((len(x), 3), np.float32)
    stored = StoredPoints(found, SimpleNamespace(take=v.__getitem__) if alpha else None, alpha)
    some = np.sort(rng.choice(len(x), 40, replace=False))
    apart = cdist(x[some], x) + alpha * cdist(v[some], v, "cityblock")
    expected = np.argsort(apart)[:, 1:6]
    for within in None, np.sort(apart)[:, 7].astype(np.float32):
        _, true = true_neighbors.find(Work(context, found, False), stored, some, 5, within)
        np.testing.assert_array_equal(true.indices, expected)


def test_on_noise_the_search_keeps_to_its_budget_and_says_what_it_found(context, monkeypatch):
    monkeypatch.setattr(cells, "_QUERY_BUDGET", 500)
    monkeypatch.setattr(cells, "_TABLE_BUDGET", 0)
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(12_000, 64)).astype(np.float32)
    found = sorted_points(context, noise, 3000)
    lists, x = search.under_d(context, found, 10, 3, False), found["x"].read()
    assert lists.number("probes") * np.diff(found["cell_bounds"].read()).mean() <= 500
    true = np.argsort(cdist(x[::20], x))[:, 1:11]
    recall = (true[:, :, None] == table(lists)[::20, None]).any(axis=2).mean()
    assert lists.number("recall") == pytest.approx(recall, abs=0.04)

    # Where more cells find the neighbours, they are worth going beyond it.
    sheet = sorted_points(context, noise[:, :7] @ noise[:7], 3000)
    lists = search.under_d(context, sheet, 10, 3, False)
    assert lists.number("probes") * np.diff(sheet["cell_bounds"].read()).mean() > 500
    assert lists.number("recall") > 0.95


@pytest.mark.parametrize(("pieces", "slots"), list(itertools.product([0, 3, 31, 900], [1, 2, 64])))
def test_batches_hold_each_piece_once_and_leave_no_slot_idle(pieces, slots):
    batches = shrinking_batches(pieces, slots)
    assert [piece for batch in batches for piece in batch] == list(range(pieces))
    assert [len(batch) for batch in batches[-slots:]] == [1] * min(pieces, slots)
