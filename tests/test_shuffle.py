"""Rows that move between blocks arrive whole, and cost what they weigh."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from samples import blobs, picked
from sklearn.metrics import adjusted_rand_score

from relcon_dask import RelCon, driver
from relcon_dask.errors import DamageError
from relcon_dask.guided import graph
from relcon_dask.progress import Progress
from relcon_dask.runtime import active_runtime
from relcon_dask.stages import lookup, shuffle
from relcon_dask.stages.work import Context, Work
from relcon_dask.store import Store
from relcon_dask.store.arrays import block_bounds
from relcon_dask.store.backends import Folder


@pytest.fixture
def work(tmp_path):
    store = Store.create(tmp_path / "run.zarr")
    with active_runtime() as runtime:
        context = Context(store, runtime, None, Progress(), "float32")
        yield Work(context, store.begin("points", "0" * 32, {}, "float32"), begun=False)


def gathered(work, values, wanted, asking, holding):
    asking, holding = block_bounds(len(wanted), asking), block_bounds(len(values), holding)
    return shuffle.gather(
        work,
        lambda i: wanted[asking[i] : asking[i + 1]],
        asking,
        lambda i: values[holding[i] : holding[i + 1]],
        holding,
    )


@pytest.mark.parametrize("seed", range(4))
def test_gathering_is_indexing(work, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rng.integers(1, 200), 3))
    wanted = rng.integers(len(values), size=300) // rng.integers(1, 4)
    deliveries = gathered(work, values, wanted, *rng.integers(20, 120, size=2))
    np.testing.assert_array_equal(np.vstack([d.read(float) for d in deliveries]), values[wanted])


def test_rows_that_every_block_wants_are_sent_in_small_parts(work):
    values, wanted = np.arange(20.0)[:, None], np.arange(400) % 20
    deliveries = gathered(work, values, wanted, 20, 20)
    np.testing.assert_array_equal(np.vstack([d.read(float) for d in deliveries]), values[wanted])
    sent = deliveries[0].inbox.sent
    assert max(sent.read_piece(i).size for i in range(sent.pieces)) <= 2 * values.nbytes


@pytest.mark.parametrize("harm", [lambda b: b"\1" + b[1:], lambda b: b[:8], None])
def test_a_harmed_range_is_noticed(work, tmp_path, harm):
    [delivery] = gathered(work, np.zeros((9, 1)), np.arange(9), 9, 9)
    [chunk] = tmp_path.rglob(f"{delivery.inbox.sent.path}/*/c.0")
    if harm is None:
        chunk.unlink()
    else:
        chunk.write_bytes(harm(chunk.read_bytes()))
    with pytest.raises(DamageError, match="scratch_replied"):
        delivery.read(float)


@pytest.mark.slow
def test_no_stage_reads_more_per_row_of_a_larger_table_that_the_cache_cannot_hold(
    tmp_path, monkeypatch
):
    now, read, ranges, plan = SimpleNamespace(), Folder.read, Folder.read_ranges, driver.make_plan

    def counted(found):
        now.read[now.stage] = now.read.get(now.stage, 0) + sum(np.asarray(f).nbytes for f in found)
        return found

    def cramped(problem, *others):
        """Room for the vectors that tasks need whole, and for a few blocks."""
        sizes = {"read_rows": 2000, "cache_bytes": 24 * problem.rows + 1_300_000}
        return SimpleNamespace(**vars(plan(problem, *others)) | sizes)

    monkeypatch.setattr(Folder, "read", lambda *arguments: counted([read(*arguments)])[0])
    monkeypatch.setattr(Folder, "read_ranges", lambda *arguments: counted(ranges(*arguments)))
    monkeypatch.setattr(Progress, "start", lambda _, stage: setattr(now, "stage", stage))
    monkeypatch.setattr(driver, "make_plan", cramped)

    def reads_per_row(rows):
        rng, now.read = np.random.default_rng(0), {}
        x = rng.random((rows, 2)) @ rng.normal(size=(2, 32))
        model = RelCon(store=tmp_path / str(rows), block_size=2000, n_clusters=4)
        model.fit(x, triplets=np.arange(30).reshape(-1, 3))
        return {stage: total / rows for stage, total in now.read.items()}

    small, large = reads_per_row(20_000), reads_per_row(60_000)
    assert {"points", "nearest", "kernel", "neighbors", "labels"} <= large.keys()
    assert {stage: large[stage] for stage in large if large[stage] > 1.5 * small[stage]} == {}


def test_pooling_the_peaks_leaves_fewer_fragments_and_the_same_segments(monkeypatch):
    x, y = blobs(size=3000, dims=4)
    plain = RelCon().fit(x, triplets=picked(y))
    monkeypatch.setattr(graph, "MOST_PEAKS", 100)
    pooled = RelCon().fit(x, triplets=picked(y))
    before, after = (m._run["fragments"]["fragment"].read() for m in (plain, pooled))
    assert after.max() < before.max()
    assert len(np.unique(np.c_[before, after], axis=0)) == before.max() + 1
    np.testing.assert_array_equal(pooled.labels_, plain.labels_)


def test_rows_with_blanks_are_placed_as_well_among_a_few_of_the_points(monkeypatch):
    x, y = blobs(size=3000, dims=6)
    x = (
        pd.DataFrame(x)
        .add_prefix("c")
        .mask(np.eye(6, dtype=bool)[np.arange(len(x)) % 6] & (y[:, None] > 0))
    )
    monkeypatch.setattr(lookup, "_THINNED_POINTS", 5000)
    model = RelCon().fit(x, triplets=picked(y))
    few = lookup.evenly_thinned(model._run["points"], exact=False)
    points = model._run["points"]["x"].read()
    np.testing.assert_array_equal(points[few.held.numbers], few.held.x)
    np.testing.assert_array_equal(few.nearest(few.held.x, 1).indices[:, 0], few.held.numbers)
    monkeypatch.undo()
    assert adjusted_rand_score(model.labels_, RelCon().fit_predict(x, triplets=picked(y))) > 0.97
