"""With no answers: a handful of segments, unless there clearly are more."""

import numpy as np
import pandas as pd
import pytest
from samples import subscribers
from sklearn.metrics import adjusted_rand_score as ari

from relcon_dask import RelCon


@pytest.mark.parametrize(
    ("levels", "amounts"), [([3, 4, 3], 2), ([2, 2, 2, 2, 2], 1), ([4, 3, 2, 2], 3), ([5, 4, 4], 0)]
)
def test_a_lattice_of_categories_gets_a_handful(levels, amounts, rng):
    table = pd.DataFrame(rng.normal(size=(4000, amounts))).add_prefix("x")
    for number, count in enumerate(levels):
        table[f"c{number}"] = rng.choice(list("abcde")[:count], len(table))
    assert 3 <= RelCon().fit(table).n_clusters_ <= 12


@pytest.mark.parametrize(("count", "width"), [(3, 40), (30, 6), (120, 40)])
@pytest.mark.parametrize("categories", [0, 3])
def test_separate_groups_are_all_found(count, width, categories, rng):
    y = rng.integers(count, size=4000)
    centres = rng.normal(size=(count, width)) * 60 / width**0.5
    table = pd.DataFrame(centres[y] + rng.normal(size=(len(y), width))).add_prefix("x")
    for number in range(categories):
        table[f"c{number}"] = rng.choice(list("abc"), count)[y]
    assert ari(y, RelCon().fit_predict(table)) > 0.99


@pytest.mark.parametrize(("width", "shares"), [(1, [0.5, 0.5]), (1, [0.2] * 5), (2, [0.95, 0.05])])
def test_far_apart_groups_on_a_line_or_in_a_plane_stay_whole(width, shares, rng):
    y = rng.choice(len(shares), 5000, p=shares)
    x = rng.normal(20, size=(len(y), width))
    x[:, 0] += 15 * y
    assert ari(y, RelCon().fit_predict(x)) > 0.99


def test_a_grid_of_groups_that_touch_is_not_taken_for_a_cloud(rng):
    y = rng.integers(49, size=30_000)
    x = 4.5 * np.c_[y // 7, y % 7] + rng.normal(size=(len(y), 2))
    assert ari(y, RelCon().fit_predict(x)) > 0.75


@pytest.mark.parametrize("width", [1, 2, 3])
def test_a_line_or_a_curve_is_no_chain_of_groups(width, rng):
    along = rng.normal(size=30_000)
    assert RelCon().fit(np.c_[along, np.sin(along), along**2][:, :width]).n_clusters_ <= 15


@pytest.mark.parametrize("more", [0, 2])
def test_categories_that_go_with_nothing_do_not_part_the_segments(more, rng):
    table, y = subscribers(3000)
    for number in range(more):
        table[f"c{number}"] = rng.choice(list("abc")[number:], len(table))
    model = RelCon().fit(table)
    assert 4 <= model.n_clusters_ <= 8  # each may be parted by its plan
    assert ari(y, model.labels_) > 0.7


def with_noise(table, rng):
    draws = {f"c{count}": rng.choice(list("abcde")[:count], len(table)) for count in (5, 2, 3)}
    return table.assign(**draws)


@pytest.mark.parametrize(("count", "more"), [(3000, False), (30_000, True)])
def test_categories_that_go_with_nothing_part_no_segment(count, more, rng):
    table, y = subscribers(count)
    table = (with_noise(table, rng) if more else table).drop(columns="plan")
    assert ari(y, RelCon().fit_predict(table)) > 0.95


@pytest.mark.parametrize("kind", ["counts", "skewed"])
def test_nor_do_they_beside_counts_or_skewed_amounts(kind, rng):
    y = rng.integers(4, size=3000)
    means = np.array([[1, 1, 20], [20, 1, 1], [1, 20, 1], [20, 20, 20]])[y]
    x = rng.poisson(means) if kind == "counts" else rng.lognormal(np.log(means), 0.2)
    assert ari(y, RelCon().fit_predict(with_noise(pd.DataFrame(x).add_prefix("x"), rng))) > 0.95


def test_a_category_that_goes_with_the_amounts_still_parts_them(rng):
    y = rng.choice(3, 3000, p=[0.25, 0.25, 0.5])
    table = pd.DataFrame(rng.normal(size=(len(y), 2)) + 10 * (y[:, None] == 2)).add_prefix("x")
    table["plan"] = np.array(list("ABC"))[y]
    assert ari(y, RelCon().fit_predict(with_noise(table, rng))) > 0.95


def test_whole_numbers_beside_them_are_not_a_segment_each(rng):
    table = pd.DataFrame({"age": rng.integers(18, 70, 5000)})
    assert RelCon().fit(with_noise(table, rng)).n_clusters_ <= 12


def test_names_can_still_go_by_a_category_that_goes_with_nothing():
    table, _ = subscribers(3000)
    model = RelCon().fit(table, examples=table["region"][:40])
    assert ari(table["region"], model.labels_) > 0.99


def test_codes_beside_flags_are_not_taken_to_share_a_unit(rng):
    x = np.c_[rng.integers(2, size=(500, 2)), rng.integers(12, size=(500, 3))]
    assert RelCon().fit(x).scaling_ != "given"


@pytest.mark.parametrize("unit", [5, 1000])
def test_clear_groups_are_not_multiplied_by_categories_beside_them(unit, rng):
    y = rng.integers(3, size=2000)
    table = pd.DataFrame(unit * (rng.normal(size=(len(y), 3)) + 8 * np.eye(3)[y])).add_prefix("x")
    table = table.assign(plan=rng.choice(list("abc"), len(y)), flag=rng.random(len(y)) < 0.5)
    labels = RelCon().fit_predict(table)
    assert 3 <= len(set(labels)) <= 10
    assert unit > 5 or ari(y, labels) > 0.99


@pytest.mark.parametrize("draw", ["normal", "lognormal"])
@pytest.mark.parametrize("width", [3, 6])
def test_a_shapeless_cloud_gets_a_handful(draw, width, rng):
    assert RelCon().fit(getattr(rng, draw)(size=(4000, width))).n_clusters_ <= 15
