"""Worker processes give what threads give."""

import pandas as pd
import pytest
from paper_cases import check, random_case
from samples import blobs, picked

from relcon_dask import RelCon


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
