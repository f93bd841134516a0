"""What an analyst may expect of each kind of answer, and of none."""

import logging

import numpy as np
import pandas as pd
import pytest
from samples import blobs, picked, same_partition
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.model_selection import GridSearchCV

from pipelines.quality import generators
from relcon_dask import RelCon

X, Y = blobs(4, 100)
NAMES = np.array(["north", "east", "south", "west"])


def named(model, labels):
    return np.array([model.cluster_names_[label] for label in labels])


@pytest.mark.parametrize(("groups", "dims"), [(3, 16), (200, 16), (40, 300)])
def test_with_no_answers_all_separate_groups_are_found(groups, dims):
    rng = np.random.default_rng(0)
    y = np.arange(max(30 * groups, 600)) % groups
    x = 10 * rng.normal(size=(groups, dims))[y] + rng.normal(size=(len(y), dims))
    assert same_partition(RelCon().fit_predict(x), y)


def test_examples_name_their_segments_and_the_rest_are_still_found():
    examples = {row: NAMES[k] for k in (0, 1) for row in np.flatnonzero(k == Y)[:3]}
    model = RelCon().fit(X, examples=examples)
    assert same_partition(model.labels_, Y)
    assert list(named(model, model.labels_[Y < 2])) == list(NAMES[Y[Y < 2]])
    assert list(named(model, model.predict(X[Y < 2] + 0.01))) == list(NAMES[Y[Y < 2]])
    assert len(set(model.cluster_names_.values())) == 4
    assert model.agreement_ is model.agreement_interval_ is None  # the analyst chose these rows


@pytest.mark.parametrize(
    "rule",
    [
        lambda x: 2 * (x[:, 3] > 4) + (x[:, 20] > 6),
        lambda x: x[:, [2, 9, 11]].sum(axis=1) > 15,
        lambda x: x[:, 5] / x[:, 7] > 1.2,
    ],
    ids=["thresholds", "sum", "ratio"],
)
def test_examples_find_segments_that_no_gap_marks(rule):
    x = np.random.default_rng(0).uniform(1, 9, (1000, 30))
    y = rule(x).astype(int)
    labels = RelCon().fit_predict(x, examples=pd.Series(NAMES[y[:150]]))
    assert adjusted_rand_score(y[150:], labels[150:]) > 0.8


def test_all_kinds_mix_in_one_fit():
    a, b, c, d = (np.flatnonzero(k == Y) for k in range(4))
    sheet = pd.DataFrame(
        [[a[i], b[i], a[i + 1], "all alike"] for i in range(10, 30, 2)]
        + [[a[i], c[i], d[i], "all different"] for i in range(30, 35)]
        + [[a[i], b[i], c[i], "c"] for i in range(35, 40)],
        columns=["a", "b", "c", "odd"],
    )
    pairs = {"must_link": np.c_[a[:5], b[:5]], "cannot_link": np.c_[c[:5], d[:5]]}
    model = RelCon().fit(X, triplets=sheet, examples={a[50]: "big", c[50]: "small"}, **pairs)
    assert same_partition(model.labels_, np.maximum(Y, 1))
    assert set(named(model, model.labels_[b])) == {"big"}
    audit = model.audit()
    assert set(audit["verdict"]) == {"borne out"}
    assert audit["kind"].nunique() == 6


def test_repeating_answers_changes_no_label():
    x, y = blobs(4, 100, dims=4, gap=3)
    answers = {"triplets": picked(y, 40), "must_link": picked(y, 9, 1)[:, :2]}
    repeated = {kind: np.tile(rows, (5, 1)) for kind, rows in answers.items()}
    once = RelCon().fit_predict(x, **answers)
    np.testing.assert_array_equal(RelCon().fit_predict(x, **repeated), once)


@pytest.mark.parametrize(("kind", "columns"), [("must_link", [0, 1]), ("cannot_link", [0, 2])])
def test_true_pairs_alone_do_no_harm(kind, columns):
    x, y = generators.curved(4000)
    before = adjusted_rand_score(y, RelCon().fit_predict(x))
    after = RelCon().fit_predict(x, **{kind: picked(y, 200)[:, columns]})
    assert adjusted_rand_score(y, after) > max(before - 0.05, 0.85)


def test_a_blank_is_unknown_and_not_the_median():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    x = 12.0 * y[:, None] + rng.normal(size=(300, 4))
    x[0, 1] = np.nan  # the median lies in the middle cluster, and this row in the first
    model = RelCon(missing="impute").fit(x)
    assert same_partition(model.labels_, y)
    assert model.strengths_[0] == pytest.approx(np.median(model.strengths_), abs=0.05)


def test_strengths_are_the_chances_of_being_right():
    x, y = generators.overlapping(4, 6)
    model = RelCon().fit(x, examples=pd.Series(NAMES[y[:150] - 1]))
    right, strengths = (named(model, model.labels_) == NAMES[y - 1])[150:], model.strengths_[150:]
    for half in strengths < np.median(strengths), strengths >= np.median(strengths):
        assert strengths[half].mean() == pytest.approx(right[half].mean(), abs=0.08)
    assert roc_auc_score(right, strengths) > 0.85


def test_model_selection_scores_against_classes_that_the_fit_ignores(caplog):
    with caplog.at_level(logging.INFO):
        search = GridSearchCV(RelCon(), {"n_clusters": [2, 4]}, cv=2).fit(X, Y)
    assert (search.best_params_, search.best_score_) == ({"n_clusters": 4}, 1)
    assert "pass examples" in caplog.text


@pytest.mark.parametrize(("scaling", "first"), [("given", 1), ("standardised", 0.5)])
def test_the_user_may_fix_the_scaling(scaling, first):
    model = RelCon(scaling=scaling).fit(X * [1000, 1])
    assert model.scaling_ == scaling
    assert model._run.metric_shares()[0] == pytest.approx(first, abs=0.01)
