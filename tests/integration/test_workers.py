"""Worker processes give what threads give."""

import distributed
import numpy as np
import pandas as pd
import pytest
from distributed import get_task_stream
from paper_cases import check, random_case
from samples import blobs, picked, tickets
from sklearn.metrics import adjusted_rand_score

from relcon_dask import RelCon
from relcon_dask.runtime import local
from relcon_dask.runtime.spec import ClusterSpec


@pytest.mark.parametrize("seed", [0, 3, 6, 13])
def test_the_published_method_equals_its_reference(seed, client, tmp_path):
    check(**random_case(seed), store=tmp_path / "run.zarr" if seed % 2 else None)


@pytest.mark.parametrize("method", ["guided", "paper"])
def test_new_rows_get_the_same_labels(method, tmp_path, request):
    (x, y), new = blobs(gap=4), blobs(gap=4, seed=1)[0]
    model = RelCon(method, store=tmp_path, block_size=50, n_eigenpairs=4).fit(x, triplets=picked(y))
    expected = model.predict_table(new)
    request.getfixturevalue("client")
    pd.testing.assert_frame_equal(RelCon.load(tmp_path).predict_table(new), expected)


@pytest.mark.slow
@pytest.mark.parametrize("stored", [False, True])
def test_texts_are_embedded_on_the_workers(stored, tmp_path, request):
    table, new = tickets(400)[0], tickets(50, 1)[0]
    table.to_parquet(tmp_path / "t.parquet", row_group_size=150)
    expected = RelCon().fit(table, segments=["refund", "parcel"])
    client = request.getfixturevalue("client")
    with get_task_stream(client) as stream:
        model = RelCon(store=tmp_path / "s" if stored else None)
        model.fit(tmp_path / "t.parquet", segments=["refund", "parcel"])
    assert any("embeddings" in str(task["key"]) for task in stream.data)
    assert adjusted_rand_score(model.labels_, expected.labels_) > 0.99
    assert np.mean(model.predict(new) == expected.predict(new)) > 0.95


def test_a_local_cluster_lets_in_nobody_who_lacks_its_key():
    with local.cluster(ClusterSpec("local", workers=0, max_workers=1, dashboard=":0")) as cluster:
        distributed.Client(cluster, set_as_default=False).close()
        address, other_key = cluster.scheduler_address, distributed.Security.temporary()
        for url, key in (address.replace("tls", "tcp"), None), (address, other_key):
            with pytest.raises(OSError):
                distributed.Client(url, security=key, timeout=0.5, set_as_default=False)
