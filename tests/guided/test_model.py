"""The parts of the model, each against a slow and obvious way to the same number."""

from itertools import product

import numpy as np
import pytest
from samples import picked, same_partition
from scipy import sparse
from scipy.special import entr
from sklearn.kernel_ridge import KernelRidge

from relcon_dask.guided import likelihood, training, tree
from relcon_dask.guided.beliefs import propagate
from relcon_dask.guided.forest import LEAF, binned, grow_forest
from relcon_dask.guided.fragments import Summary
from relcon_dask.guided.likelihood import NO_ROW, Evidence
from relcon_dask.guided.rules import rule_partitions
from relcon_dask.guided.sample import View
from relcon_dask.guided.terms import find_terms
from relcon_dask.params import Answers


def test_beliefs_are_exact_where_answers_form_no_loop():
    rng = np.random.default_rng(0)
    rows = np.array([[0, 1, 2], [2, 3, 4], [4, 5, NO_ROW]])
    prior, table = rng.dirichlet(np.ones(3), 6), rng.uniform(0.1, 3, (3, 5))
    posterior = np.zeros(prior.shape)
    for labels in map(np.array, product(range(3), repeat=6)):
        odds = (likelihood.patterns(labels, rows) * table).sum(axis=1)
        posterior[np.arange(6), labels] += prior[np.arange(6), labels].prod() * odds.prod()
    found = prior * propagate(prior, rows, table, np.ones(3))[0]
    np.testing.assert_allclose(
        found / found.sum(axis=1)[:, None], posterior / posterior[0].sum(), 1e-4
    )


def test_luck_is_how_often_random_rows_bear_an_answer_out():
    labels = np.array([0, 0, 0, 1, 1, 2])
    a, b, c = labels[np.array(list(product(range(6), repeat=3))).T]
    expected = np.mean((a == b) & (a != c)), np.mean(a == b), np.mean(a != b)
    np.testing.assert_allclose(likelihood.by_chance(np.bincount(labels) / 6), expected)


def test_a_kernel_machine_predicts_each_unit_as_if_fitted_without_it():
    rng = np.random.default_rng(0)
    points, targets = rng.normal(size=(12, 3)).astype(np.float32), np.eye(3)[np.arange(12) % 3]
    units, view = np.r_[0, 0, 1, 2, 1, 3:10], View(points, points, sparse.csr_array((12, 1)))
    system = training._KernelSystem(view, np.zeros((1, 3), np.float32), 1.0, units)
    machine, held_out = system.solve(targets)
    for unit in set(units):
        peer = KernelRidge(training.RIDGE, kernel="rbf", gamma=2 / machine.width)
        peer.fit(points[units != unit], training._KERNEL_SCALE * targets[units != unit])
        np.testing.assert_allclose(
            held_out[units == unit], peer.predict(points[units == unit]), atol=1e-3
        )


def test_the_prior_of_wide_data_is_the_map_equation():
    rng = np.random.default_rng(0)
    links, mass = rng.random((9, 9)) ** 4 + np.eye(9), rng.dirichlet(np.ones(9))
    links = (links + links.T) / (2 * links.sum())
    moments = mass[:, None] * np.c_[np.ones((9, 2)), rng.normal(size=(9, 128))]
    grown = tree.grow(Summary(np.arange(9), moments, sparse.csr_array(links)), tree.LINKAGES[0])
    for count in range(1, 10):
        inside = np.eye(count)[grown.cuts([count])[0]]
        volume = links.sum(axis=0) @ inside
        leaving = np.maximum(volume - np.diag(inside.T @ links @ inside), 0)
        length = 2 * entr(leaving).sum() - entr(leaving.sum()) - entr(leaving + volume).sum()
        expected = tree.SHAPE * tree.CODE * (-length - tree.COARSE * entr(mass @ inside).sum())
        assert grown.prior[count] == pytest.approx(expected, abs=1e-3)


def test_rules_find_two_thresholds_among_thirty_columns():
    x = np.random.default_rng(0).integers(10, size=(600, 30)).astype(float)
    y = 2 * (x[:, 4] > 3) + (x[:, 17] > 6)
    evidence = Evidence.of(Answers(picked(y, 80), np.ones(80)))
    odds = likelihood.faultless_odds(evidence.kinds)
    grown = rule_partitions(binned(x)[0], np.full(600, 1 / 600), evidence, odds)
    assert any(same_partition(labels, y) for labels, _ in grown)


@pytest.mark.parametrize(
    "term", [lambda x: x[:, [1, 4, 6]].sum(axis=1), lambda x: x[:, 2] / x[:, 5]]
)
def test_the_sum_or_ratio_behind_the_segments_is_found(term):
    x = np.random.default_rng(0).uniform(1, 9, (300, 8))
    found = find_terms(x, (term(x) > np.median(term(x))).astype(np.int64)).of(x)
    ranks = np.argsort(np.argsort(np.c_[term(x), found], axis=0), axis=0)
    assert np.abs(np.corrcoef(ranks.T)[0, 1:]).max() == pytest.approx(1)


def test_a_forest_votes_as_its_trees_do_row_by_row():
    rng = np.random.default_rng(0)
    x, voters = rng.integers(6, size=(1100, 4)).astype(float), rng.random((5, 1100)) < 0.7
    codes, cuts = binned(x)
    forest = grow_forest(codes, cuts, np.eye(3)[rng.integers(3, size=1100)], None, 5, 2, True, -1)[
        0
    ]
    leaves = np.empty((5, 1100), int)
    for (t, node), row in product(enumerate(forest.roots), range(1100)):
        while forest.columns[node] != LEAF:
            node = forest.children[node] + (x[row, forest.columns[node]] > forest.cuts[node])
        leaves[t, row] = forest.children[node]
    np.testing.assert_allclose(forest.votes(x, 3), np.eye(3)[leaves].mean(axis=0))
    counts = (np.eye(3)[leaves] * voters[..., None]).sum(axis=0)
    expected = counts / np.maximum(voters.sum(axis=0), 1)[:, None]
    np.testing.assert_allclose(forest.votes(x, 3, voters), expected, 1e-6)
