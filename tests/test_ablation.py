"""Each ablation takes out a part that the model would have used."""

import numpy as np
import pytest
from customers import answer
from samples import blobs, picked, tickets
from sklearn.datasets import load_digits, make_moons

from pipelines.quality import ablation
from relcon_dask import RelCon
from relcon_dask.answers import read_answers
from relcon_dask.estimator import run_of
from relcon_dask.tables import open_table


def given(x, **answers):
    return x, read_answers(open_table(x), **answers)


def touching_groups():
    x, y = blobs(3, 130, dims=4, gap=2.5)
    return given(x, triplets=picked(y, 20), examples={row: str(y[row]) for row in range(20)})


def thresholds():
    x = np.random.default_rng(0).uniform(0, 10, (600, 30))
    return given(x, triplets=picked(2 * (x[:, 4] > 4) + (x[:, 7] > 6), 60))


def a_sum():
    x = np.random.default_rng(0).uniform(1, 9, (400, 10))
    return given(x, examples={row: str(x[row, :3].sum() > 15) for row in range(120)})


def some_codes():
    x = np.random.default_rng(0).integers(20, size=(400, 4))
    return given(x, examples={row: str(x[row, 0] % 3) for row in range(100)})


def a_slant():
    x = np.random.default_rng(0).normal(size=(400, 6))
    return given(x, triplets=picked(np.digitize(x.sum(axis=1), [-1, 1]), 300))


def two_moons():
    x, y = make_moons(400, noise=0.12, random_state=0)
    return given(x, triplets=picked(y, 300))


def an_interview():
    x, y = (each[:400] for each in load_digits(return_X_y=True))
    talk = answer(RelCon().interview(x), y % 3, 30, "odd_one_out")
    return x, run_of(talk.finish()).answers


def some_tickets():
    texts, topics = tickets(400)
    table = open_table(texts, embedder="words")
    return table, read_answers(table, examples=dict(enumerate(topics[:20])))


NEEDED_BY = {
    some_tickets: ["no_words", "no_names", "no_topics"],
    touching_groups: ["no_gaussians", "no_smooth", "no_directions", "no_v_features"],
    thresholds: ["no_rule_starts", "no_learned_metric"],
    a_sum: ["no_rules", "no_sums_or_ratios"],
    some_codes: ["no_categories"],
    a_slant: ["no_linear_map"],
    two_moons: ["no_voted_trees"],
    an_interview: ["no_linked_sets"],
}


def test_every_variant_is_tried():
    tried = [title for titles in NEEDED_BY.values() for title in titles]
    assert {ablation.WHOLE, *tried} == set(ablation.VARIANTS)


@pytest.mark.parametrize("case", NEEDED_BY)
@pytest.mark.slow
def test_each_ablation_changes_the_model(case):
    titles = [ablation.WHOLE, *NEEDED_BY[case], ablation.WHOLE]
    runs = ablation.runs_of_variants(*case(), titles)
    first, *ablated, again = (np.array(run.strengths) for run in runs)
    np.testing.assert_array_equal(again, first)
    for title, strengths in zip(NEEDED_BY[case], ablated, strict=True):
        assert np.abs(strengths - first).max() > 1e-3, title


def test_the_whole_variant_is_the_product():
    x, y = blobs(3, 60, dims=4, gap=2.5)
    [run] = ablation.runs_of_variants(*given(x, triplets=picked(y)), [ablation.WHOLE])
    np.testing.assert_array_equal(run.labels, RelCon().fit_predict(x, triplets=picked(y)))
