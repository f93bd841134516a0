"""Tables with more columns than rules may ask about, and marks on columns."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

from relcon_dask import RelCon
from relcon_dask.guided.metric import interpolated


def marks(**columns):
    return pd.DataFrame({"kind": list(columns.values()), "a": None, "name": list(columns)})


@pytest.mark.parametrize("width", [300, 2600])
def test_two_narrow_columns_are_found_among_many_in_one_unit(width, rng):
    x = rng.normal(5, 1, size=(700, width))
    x[:, [11, 222]] = rng.normal(5, 0.3, size=(700, 2))
    y = 2 * (x[:, 11] > 5) + (x[:, 222] > 5.1)
    assert ari(y, RelCon().fit_predict(x, examples=dict(enumerate(y[:100])))) > 0.8


@pytest.fixture
def two_groupings(rng):
    strong, weak = rng.integers(3, size=900), rng.integers(2, size=900)
    table = pd.DataFrame(rng.normal(size=(900, 4)) + 9 * strong[:, None]).add_prefix("x")
    table["calls"] = rng.normal(size=900) + 9 * weak
    return table.assign(
        spend=rng.normal(size=900) + 9 * weak, plan=np.array(list("abc"))[strong]
    ), weak


def test_ignored_columns_have_no_say_in_the_distances_or_the_rules(two_groupings):
    table, weak = two_groupings
    ignored = marks(**dict.fromkeys(table.columns.drop(["spend", "calls"]), "ignore"))
    assert ari(weak, RelCon().fit_predict(table, answers=ignored)) == 1
    model = RelCon().fit(table, answers=ignored, examples=dict(table["plan"][:40]))
    assert model.column_weights_[["spend", "calls"]].sum() == pytest.approx(1)


def test_a_column_that_matters_counts_as_much_as_all_others(rng):
    y = rng.integers(3, size=900)
    table = pd.DataFrame(rng.normal(size=(900, 150))).add_prefix("x")
    table["spend"] = rng.normal(size=900) / 12 + y
    talk = RelCon().interview(table)
    assert ari(y, talk.finish().labels_) < 0.3
    talk.mark_column("spend", "matters")
    assert ari(y, talk.finish().labels_) > 0.95
    talk.undo()
    assert ari(y, talk.finish().labels_) < 0.3


def test_a_warm_start_heeds_new_marks(two_groupings):
    table, weak = two_groupings
    ignored = marks(**dict.fromkeys(table.columns.drop(["spend", "calls"]), "ignore"))
    assert ari(weak, RelCon(warm_start=True).fit(table).fit_predict(table, answers=ignored)) == 1


def test_columns_are_interpolated_as_numpy_would(rng):
    knots, ranks = np.sort(rng.integers(20, size=(2, 70, 9))).astype(float)
    values = np.r_[rng.integers(-2, 44, size=(50, 70)) / 2, np.full((1, 70), np.nan)]
    expected = [np.interp(*each) for each in zip(values.T, knots, ranks, strict=True)]
    np.testing.assert_allclose(interpolated(values, knots, ranks), np.transpose(expected))
