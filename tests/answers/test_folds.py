"""In scikit-learn's model selection and pipelines, an answer keeps its row or is refused."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from relcon_dask import RelCon
from relcon_dask.errors import InputError
from relcon_dask.estimator import run_of

N = 30
ROWS = np.arange(N)
X = np.column_stack([ROWS, 100.0 * (ROWS % 2)])  # a row's first cell is its number
Y = np.where(ROWS % 2, "odd", "even")
LABELS = np.where(ROWS % 3, None, Y)
FRAME = pd.DataFrame(X, columns=["p", "q"])
SHUFFLED = np.random.default_rng(0).permutation(N)
IDS = np.array([f"C{row}" for row in ROWS])
SPLIT = next(KFold(3, shuffle=True, random_state=0).split(X))
TRAIN = SPLIT[0]


def fitted_in_fold(model, x, split=SPLIT, **params):
    found = cross_validate(
        model, x, Y, cv=[split], params=params, error_score="raise", return_estimator=True
    )
    return found["estimator"][0]


def told(model, train=TRAIN):
    """Each answer's rows, by their numbers in the whole table, and its name."""
    answers = run_of(model).answers
    rows = np.split(train[answers["rows"]], answers.offsets[1:-1])
    return [(each.tolist(), name) for each, name in zip(rows, answers["value"], strict=True)]


def labelled(train=TRAIN):
    return [([row], LABELS[row]) for row in train if LABELS[row]]


def without_index(model):
    return make_pipeline(FunctionTransformer(np.asarray), model)


@pytest.mark.parametrize(
    ("x", "examples"),
    [
        (X, list(LABELS)),
        (X, pd.Series(LABELS)),
        (FRAME, pd.Series(LABELS)),
        (FRAME.set_axis(SHUFFLED), LABELS),
        (FRAME.set_axis(SHUFFLED), pd.Series(LABELS, SHUFFLED)),
        (FRAME.set_axis(IDS), pd.Series(LABELS)),
        (FRAME.set_axis(IDS), {IDS[row]: name for row, name in enumerate(LABELS)} | {"C30": None}),
        (FRAME.assign(customerID=IDS), pd.Series(LABELS, IDS).dropna()),
    ],
)
def test_examples_follow_their_rows_into_a_fold(x, examples):
    assert told(fitted_in_fold(RelCon(), x, examples=examples)) == labelled()


@pytest.mark.parametrize("routed", [False, True])
def test_they_follow_through_a_search_and_a_pipeline_that_drops_the_index(routed):
    frame, examples = FRAME.set_axis(SHUFFLED), pd.Series(LABELS, SHUFFLED)
    with sklearn.config_context(enable_metadata_routing=routed):
        steps = without_index(RelCon().set_fit_request(examples=True) if routed else RelCon())
        key = "examples" if routed else "relcon__examples"
        assert told(fitted_in_fold(steps, frame, **{key: examples})[-1]) == labelled()
        search = GridSearchCV(steps, {}, cv=[SPLIT], error_score="raise")
        search.fit(frame, LABELS, **{key: examples})
        assert told(search.best_estimator_[-1], ROWS) == labelled(ROWS)
        with pytest.raises(InputError, match="one label for each row"):
            search.fit(X, Y, **{key: {3: "odd"}})


def test_a_series_follows_through_nested_folds():
    search = GridSearchCV(RelCon(), {}, cv=[next(KFold(4).split(TRAIN))], error_score="raise")
    search = fitted_in_fold(search, X, examples=pd.Series(LABELS))
    assert told(search.best_estimator_) == labelled()


@pytest.mark.parametrize("x", [X, FRAME, FRAME.assign(customerID=ROWS + 1)])
@pytest.mark.parametrize(
    "params",
    [
        {"examples": {3: "odd"}},
        {"examples": pd.Series(Y[:20])},  # as long as a fold
        {"examples": [("3", "odd")]},
        {"triplets": np.array([[0, 2, 1]])},
        {"must_link": [(0, 2)]},
        {"cannot_link": [(0, 1)]},
        {"answers": pd.DataFrame({"kind": ["example"], "a": [3], "name": ["odd"]})},
        {"neighbor_graph": np.zeros((N, 2), int)},
    ],
)
def test_row_numbers_are_refused_in_a_fold(x, params):
    with pytest.raises(InputError, match="would name other rows"):
        cross_val_predict(RelCon(), x, cv=KFold(3, shuffle=True, random_state=0), params=params)


@pytest.mark.parametrize("x", [X, FRAME, FRAME.assign(customerID=ROWS + 1)])
def test_labels_under_a_shuffled_index_are_refused_in_a_fold(x):
    with pytest.raises(InputError, match="shuffled index"):
        fitted_in_fold(RelCon(), x, examples=pd.Series(Y, SHUFFLED))


def test_a_fold_leaves_out_comparisons_with_the_ids_of_other_rows():
    (a, b, c), other = TRAIN[-3:].tolist(), SPLIT[1][0]
    sheet = pd.DataFrame({"a": a, "b": b, "c": [c, other], "odd": [c, other]})
    answers = {"triplets": sheet, "must_link": [(other, a), (a, c)]}
    model = fitted_in_fold(RelCon(id_column="index"), FRAME, **answers)
    assert told(model) == [([a, b, c], None), ([a, c], None)]
    assert "Left out 1 answer of must_link" in " ".join(model.notes_)
    with pytest.raises(InputError, match="no row has the id"):
        model.fit(FRAME.iloc[TRAIN], **answers)


def test_row_numbers_hold_wherever_the_rows_are_the_whole_table():
    cloned = clone(RelCon()).fit(X, triplets=[(0, 2, 1)])
    on_all = fitted_in_fold(RelCon(), X, (ROWS, ROWS), triplets=[(0, 2, 1)])
    assert told(cloned, ROWS) == told(on_all, ROWS) == [([0, 2, 1], None)]


class NamesItsFirstRow(BaseEstimator):
    def fit(self, x, y):
        self.model_ = RelCon().fit(x, examples={0: y[0]})
        return self

    def score(self, x, y):
        return self.model_.score(x, y)


def test_an_estimator_may_number_the_rows_of_its_own_fold():
    assert told(fitted_in_fold(NamesItsFirstRow(), X).model_) == [([TRAIN[0]], Y[TRAIN[0]])]


def test_a_whole_series_by_id_in_another_order_is_refused_with_a_way_out():
    frame, examples = FRAME.set_axis(IDS), pd.Series(LABELS, IDS).iloc[SHUFFLED]
    with pytest.raises(InputError, match="its ids are in another order"):
        fitted_in_fold(RelCon(), frame, examples=examples)
    assert sorted(told(fitted_in_fold(RelCon(), frame, examples=examples.dropna()))) == labelled()
    assert told(fitted_in_fold(RelCon(), frame, examples=examples.reindex(IDS))) == labelled()


@pytest.mark.parametrize("rows", [SHUFFLED, ROWS[5:]])
@pytest.mark.parametrize(
    "params",
    [
        {"relcon__examples": pd.Series(LABELS).dropna()[2:-2]},
        {"relcon__examples": {7: "odd"}},
        {"relcon__triplets": [(6, 8, 7)]},
    ],
)
def test_numbers_that_could_be_labels_of_an_index_that_a_pipeline_drops_are_refused(rows, params):
    with pytest.raises(InputError, match="positions or labels"):
        without_index(RelCon()).fit(FRAME.iloc[rows], **params)


def test_a_pipeline_takes_positions_in_a_plain_frame_and_labels_of_an_index_that_it_keeps():
    examples = pd.Series(LABELS).dropna()
    plain = without_index(RelCon()).fit(FRAME, relcon__examples=examples)
    assert told(plain[-1], ROWS) == labelled(ROWS)
    keeping = make_pipeline(StandardScaler(), RelCon(id_column="index"))
    keeping.set_output(transform="pandas").fit(FRAME.iloc[SHUFFLED], relcon__examples=examples)
    assert told(keeping[-1], SHUFFLED) == labelled(ROWS)


@pytest.mark.parametrize(
    ("x", "id_column"),
    [
        (FRAME.assign(customer=SHUFFLED), "customer"),
        (FRAME.set_axis(SHUFFLED), "index"),
        (FRAME.set_axis(SHUFFLED), None),
    ],
)
def test_a_whole_dict_whose_keys_a_fold_takes_for_positions_is_refused(x, id_column):
    model, examples = RelCon(id_column=id_column), dict(zip(SHUFFLED, LABELS, strict=True))
    with pytest.raises(InputError, match="same numbers in another order"):
        fitted_in_fold(model, x, examples=examples)
    assert told(fitted_in_fold(model, x, examples=LABELS)) == labelled()


@pytest.mark.parametrize(
    ("ids", "examples"),
    [(ROWS, dict(enumerate(LABELS))), (ROWS + 1, list(LABELS)), (SHUFFLED + 1, list(LABELS))],
)
def test_a_whole_dict_or_list_is_taken_where_it_can_mean_only_positions(ids, examples):
    train = ROWS[ids < N - 3]  # whose ids could all be row numbers
    model, x = RelCon(id_column="customer"), FRAME.assign(customer=ids)
    model = fitted_in_fold(model, x, (train, ROWS), examples=examples)
    assert told(model, train) == labelled(train)


def test_score_takes_labels_with_the_frames_own_index_whatever_its_ids():
    x = FRAME.assign(customer=SHUFFLED)
    assert RelCon(id_column="customer").fit(x, examples=Y).score(x, pd.Series(Y)) == 1


@pytest.mark.parametrize(
    ("x", "ids"), [(FRAME, ROWS), (FRAME.set_axis(IDS), IDS), (FRAME.assign(customerID=IDS), IDS)]
)
def test_score_refuses_labels_whose_index_names_the_rows_in_another_order(x, ids):
    y = pd.Series(Y, ids)
    model = RelCon().fit(x, examples=Y)
    assert model.score(x, y) == model.score(x, y.iloc[SHUFFLED].reindex(ids)) == 1
    with pytest.raises(InputError, match="another order"):
        model.score(x, y.iloc[SHUFFLED])
