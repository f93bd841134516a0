"""Other tools can open a store."""

import jobs
import numpy as np
import pytest
import xarray

from relcon_dask.store import Store


def opened(store):
    return xarray.open_datatree(store, engine="zarr", consolidated=False).load()


@pytest.mark.parametrize(
    ("method", "settings"), [("guided", {}), ("paper", {}), ("paper", {"layout": "sparse"})]
)
def test_a_store_opens_as_a_tree_with_every_array(tmp_path, method, settings):
    model = jobs.model(method, store=tmp_path, **settings)
    model.fit(jobs.X, triplets=jobs.TRIPLETS, must_link=jobs.TRIPLETS[:2, :2])
    tree = opened(tmp_path)
    stages = tree.attrs["relcon_dask"]["run"]["stages"]
    labels = tree[f"stages/labels-{stages['labels']}/cluster"]
    assert labels.dims == ("row",)
    assert labels.values.tolist() == model.labels_.tolist()
    found = {f"{node.path}/{name}" for node in tree.subtree for name in node.variables}
    stored = {f"/{chunk.parent.relative_to(tmp_path)}" for chunk in jobs.chunks(tmp_path)}
    assert stored <= found


def test_so_does_an_unfinished_stage_with_scratch_arrays(tmp_path):
    stage = Store.create(tmp_path).begin("points", "0" * 32, {}, "float32")
    stage.add_chunked("scratch_a", (5, 2), (2,))
    stage.add_parts("scratch_b", np.array([0, 2, 5])).write_piece(1, np.ones(7))
    node = opened(tmp_path)[stage.path]
    assert (node["scratch_a"].shape, node["scratch_b/2-5"].shape) == ((5, 2), (7,))
