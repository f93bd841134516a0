"""Dormant customers: a few distinct rows that make up much of a table too large for its sample."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from relcon_dask import RelCon

N = 30_000


def customers(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"orders": 1 + rng.poisson(6, N), "spend": rng.gamma(3, 40, N).round(2)})
    table[rng.random(N) < 0.3] = 0
    names = np.select([table["spend"] > 150, table["spend"] > 0], ["high", "low"], "dormant")
    return table.assign(region=rng.integers(1, 4, N)), dict(enumerate(names[:100].tolist()))


@pytest.mark.parametrize("seed", [0, 1])
def test_they_count_at_their_true_share_and_are_not_unusual(seed):
    table, examples = customers(seed)
    talk = RelCon().interview(table)
    for name, rows in pd.Series(examples).groupby(examples).groups.items():
        talk.move(rows.tolist(), name)
    model, is_dormant = talk.finish(), table["spend"] == 0
    rules = model.rules()
    by_rules = rules.table.groupby("name")["share"].sum()
    for shares in talk.overview().segments["share"], by_rules:
        assert shares["dormant"] == pytest.approx(is_dormant.mean(), abs=0.02)
    assert rules.match == pytest.approx(np.mean(rules.predict(table) == model.labels_), abs=0.02)
    assert not model.predict_table(table[is_dormant][:50])["unusual"].any()


def test_the_sample_does_not_depend_on_the_blocks(monkeypatch):
    table, _ = customers(0)
    table[-60:] = [3, 0.5, 1]  # only one block repeats this
    table[:-60:400] = [4, 0.5, 1]  # and no block repeats this often
    whole = RelCon().interview(table).overview().rows().index
    monkeypatch.setattr("relcon_dask.plan.read_rows", lambda *_: 1500)
    in_parts = RelCon().interview(dd.from_pandas(table, chunksize=1500)).overview().rows().index
    assert in_parts.tolist() == whole.tolist()
    assert {0, N - 60} <= set(whole)
