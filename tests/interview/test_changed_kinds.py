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
        "weight": [f"{50 + row % 40}.5 kg" for row in ROWS],
        "joined": 20240101 + ROWS % 28,
    }
)


@pytest.mark.parametrize("set_first", [True, False])
@pytest.mark.parametrize(
    "kinds",
    [{"member": "number"}, {"plan": "category"}, {"weight": "category"}, {"joined": "date"}],
)
def test_after_another_kind(kinds, set_first, tmp_path):
    then, now = (kinds, {}) if set_first else ({}, kinds)
    frame, examples = FRAME.drop(columns="key"), {row: "ab"[row % 2] for row in range(9)}
    RelCon(store=tmp_path / "old", column_kinds=then).fit(frame, examples=examples)
    model = RelCon(column_kinds=now).fit(
        frame[::-1].reset_index(drop=True), previous=tmp_path / "old"
    )
    assert model.audit()["a"].tolist() == [59 - row for row in range(9)]


def test_after_ids_have_gained_their_zeros(tmp_path):
    examples = {row + 1: "ab"[row % 2] for row in range(9)}
    RelCon(id_column="key", store=tmp_path / "old").fit(
        FRAME.assign(key=ROWS + 1), examples=examples
    )
    model = RelCon(id_column="key").fit(FRAME[::-1], previous=tmp_path / "old")
    assert model.audit()["a"].tolist() == FRAME["key"][:9].tolist()
    assert set(model.changes()["change"]) == {"stayed"}
