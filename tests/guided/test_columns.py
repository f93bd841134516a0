"""Every kind of column can speak, and one that has nothing to say costs little."""

import numpy as np
import pandas as pd
import pytest
from samples import picked
from scipy import sparse
from sklearn.metrics import adjusted_rand_score as ari

from relcon_dask import RelCon
from relcon_dask.estimator import run_of
from relcon_dask.guided.terms import find_categories
from relcon_dask.runs.reliance import column_reliance

N = 1500


@pytest.fixture
def table(rng):
    region = rng.integers(3, size=N)
    return pd.DataFrame(
        {
            "km": 40 * region + rng.normal(0, 3, N),
            "region": np.array(["north", "south", "east"])[region],
            "spend": rng.lognormal(3, 0.5, N),
            "age": rng.integers(19, 80, N),
            "member": rng.random(N) < 0.5,
        }
    )


@pytest.fixture
def topics(rng):
    """An embedding of unit length, and each row's topic."""
    y = rng.integers(5, size=N)
    x = rng.normal(size=(5, 96))[y] + 1.5 * rng.normal(size=(N, 96))
    return list(x / np.linalg.norm(x, axis=1, keepdims=True)), y


def words(values):
    return [f"trade {each}x" for each in values]


def named(table, y, count):
    return RelCon().fit(table, examples={row: f"s{y[row]}" for row in range(count)})


def learned(table, y, count):
    """The ARI on the rows that were not named."""
    return ari(y[count:], named(table, y, count).labels_[count:])


def reliance(model):
    run = run_of(model)
    return pd.Series(column_reliance(run), run.encoding.columns)


@pytest.mark.parametrize("count", [0, 30])
def test_a_few_columns_do_not_outvote_an_embedding(table, topics, count):
    table["text"], y = topics
    model = named(table, y, count)
    assert ari(y, model.labels_) > 0.95
    assert reliance(model)["text"] > 0.9


def test_answers_turn_an_embedding_down(table, topics):
    table["text"], y = topics[0], table["member"].to_numpy(int)
    model = RelCon().fit(table, triplets=picked(y, 40))
    assert ari(y, model.labels_) > 0.95
    assert reliance(model)["member"] > 0.9


def test_an_embedding_counts_together_with_a_flag(table, topics):
    table["text"], y = topics[0], 2 * topics[1] + table["member"].to_numpy()
    assert learned(table, y, 100) > 0.9


@pytest.mark.parametrize(("values", "count"), [(20, 120), (150, 800)])
@pytest.mark.parametrize("written", [words, lambda v: v + 1, lambda v: 101 + 52 * v])
def test_a_category_is_learned_however_it_is_written(table, rng, written, values, count):
    value = rng.integers(values, size=N)
    table["plan"] = written(value)
    assert learned(table, (rng.permutation(values) % 4)[value], count) > 0.9


def test_a_category_counts_together_with_an_amount_and_predicts_new_rows(table, rng):
    value = rng.integers(60, size=N)
    table["industry"] = words(value)
    y = 2 * (rng.permutation(60) % 2)[value] + (table["spend"] > 20).to_numpy()
    model = named(table[:1000], y, 500)
    new = table[1000:].copy()
    new.loc[1000, "industry"] = "never seen"
    assert ari(y[1000:], model.predict(new)) > 0.9
    assert reliance(model)[["industry", "spend"]].min() > 0.4


def test_a_category_is_learned_among_more_levels_than_rules_can_ask_about(table, rng):
    values = rng.integers(25, size=(12, N))
    table = table.assign(**{f"c{i}": words(each) for i, each in enumerate(values)})
    assert learned(table, (rng.permutation(25) % 4)[values[5]], 150) > 0.9


def test_a_table_of_nothing_but_large_categories_is_learned(rng):
    value = rng.integers(200, size=4000)
    table = pd.DataFrame({"industry": words(value), "town": words(rng.integers(300, size=4000))})
    assert RelCon().fit(table).n_clusters_ == 1
    assert learned(table, value % 3, 1000) > 0.9


def test_a_large_category_that_says_nothing_costs_nothing(table, rng):
    y = 2 * table["member"].to_numpy() + (table["spend"] > 20).to_numpy()
    table["street"], table["postcode"] = words(rng.integers(500, size=N)), rng.integers(900, size=N)
    model = named(table, y, 300)
    assert ari(y, model.labels_) > 0.97
    assert reliance(model)[["street", "postcode"]].sum() < 0.02


def test_a_count_stays_an_amount(rng):
    counts = rng.integers(30, size=(200, 2))
    labels = np.digitize(counts[:, 0], [10, 20])
    assert not len(find_categories(counts, labels, 3))
    assert list(find_categories(counts, counts[:, 1] % 3, 3)) == [1]


@pytest.mark.parametrize("cells", [[10.0, 20.0, 50.0], [1.0], words(range(3)), words(range(150))])
@pytest.mark.parametrize("compared", [False, True])
def test_a_blank_says_something(table, rng, cells, compared):
    y = (rng.random(N) < 0.4).astype(int)
    table["refund"] = pd.Series(rng.choice(cells, N)).where(y == 1)
    if compared:
        model = RelCon().fit(table[:1000], triplets=picked(y[:1000], 100))
    else:
        model = named(table[:1000], y, 30)
    assert ari(y[1000:], model.predict(table[1000:])) > 0.95
    assert reliance(model)["refund"] > 0.9


@pytest.mark.parametrize("name", ["low", "high"])
def test_blank_rows_of_a_single_column_go_where_their_examples_say(name, rng):
    y = rng.integers(3, size=300)
    table = pd.DataFrame({"spend": np.where(y < 2, rng.normal(10 * y), np.nan)})
    expected = np.array(["low", "high", name])[y].tolist()
    model = RelCon().fit(table, examples=dict(enumerate(expected[:40])))
    for labels in model.labels_, model.predict(table):
        assert [model.cluster_names_[label] for label in labels] == expected


def test_blanks_at_random_make_no_clusters(rng):
    y = rng.integers(3, size=N)
    x = 6 * rng.normal(size=(3, 8))[y] + rng.normal(size=(N, 8))
    assert ari(y, RelCon().fit_predict(pd.DataFrame(x).mask(rng.random(x.shape) < 0.2))) > 0.97


@pytest.mark.parametrize(("width", "form"), [(10, np.asarray), (100, sparse.csr_array)])
def test_the_columns_that_define_the_segments_stand_out(rng, width, form):
    x = rng.random((N, width))
    y = (x[:, [1, 4, 7]] > 0.5) @ [1, 2, 4]
    shares = reliance(named(form(x), y, 300)).to_numpy()
    assert shares.sum() == pytest.approx(1)
    assert shares[[1, 4, 7]].min() > 0.25
    assert np.delete(shares, [1, 4, 7]).max() < 0.02


def test_columns_that_repeat_each_other_share_the_reliance(rng):
    x = 20 * rng.integers(2, size=(N, 1)) + rng.normal(size=(N, 40))
    np.testing.assert_allclose(reliance(RelCon().fit(x)), 1 / 40, atol=0.01)
