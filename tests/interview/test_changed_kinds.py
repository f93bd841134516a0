"""Answers find their rows though a column is now read in another way."""

import numpy as np
import pandas as pd
import pytest

from relcon_dask import RelCon

ROWS = np.arange(60)
FRAME = pd.DataFrame(
    {
        "key": [f"{row + 1:05}" for row in ROWS],
        "x": np.random.default_rng(0).normal(size=60) + 9 * (ROWS % 2),
        "member": np.where(ROWS % 3, 1, np.nan),
        "plan": ROWS % 7,
    }
)


@pytest.mark.parametrize("kinds", [{"member": "number"}, {"plan": "category"}])
def test_after_another_kind(kinds, tmp_path):
    frame, examples = FRAME.drop(columns="key"), {row: "ab"[row % 2] for row in range(9)}
    RelCon(store=tmp_path / "old", column_kinds=kinds).fit(frame, examples=examples)
    model = RelCon().fit(frame[::-1].reset_index(drop=True), previous=tmp_path / "old")
    assert model.audit()["a"].tolist() == [59 - row for row in range(9)]


def test_after_ids_have_gained_their_zeros(tmp_path):
    examples = {row + 1: "ab"[row % 2] for row in range(9)}
    RelCon(id_column="key", store=tmp_path / "old").fit(
        FRAME.assign(key=ROWS + 1), examples=examples
    )
    model = RelCon(id_column="key").fit(FRAME[::-1], previous=tmp_path / "old")
    assert model.audit()["a"].tolist() == FRAME["key"][:9].tolist()
    assert set(model.changes()["change"]) == {"stayed"}
