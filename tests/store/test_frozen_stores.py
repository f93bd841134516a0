"""Stores and pickles that earlier releases wrote still open, whole."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from relcon_dask import RelCon, cli
from relcon_dask.store.schema import FORMAT_VERSION

STORAGE = Path(__file__).parents[2] / "storage"


@pytest.mark.parametrize("pickled", [False, True])
@pytest.mark.parametrize("method", ["guided", "paper"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_it_opens_whole_and_predicts(version, method, pickled, tmp_path):
    folder = shutil.copytree(STORAGE / f"v{version}", tmp_path / "copy")
    store = folder / f"{method}.zarr"
    expected = json.loads((folder / "expected.json").read_text())[method]
    assert cli.main(["verify", str(store)]) == 0

    model = (
        pickle.loads(store.with_suffix(".pickle").read_bytes()) if pickled else RelCon.load(store)
    )
    assert model.predict(folder / "new.csv").tolist() == expected.pop("predicted")
    for name, values in expected.items():
        np.testing.assert_allclose(getattr(model, name), values, rtol=1e-6, atol=1e-6)
    assert model.ids_[7] == "0007"
    assert model.audit()["kind"].value_counts().tolist() == [10, 1, 1]
    assert len(model.suggest(3)) == 3
    model.report(tmp_path / "report.html")
    assert "minutes" in (tmp_path / "report.html").read_text("utf-8")
    if method == "guided":
        assert len(set(model.cut(2))) == 2
        assert list(model.column_weights_.index) == ["calls", "minutes", "plan"]

    following = RelCon(method).fit(folder / "table.csv", previous=store)
    assert len(following.audit()) == 12
