"""The parts of the model, against a slow and obvious way to the same number where there is one."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from samples import blobs, picked, same_partition
from scipy import sparse
from scipy.special import entr
from sklearn.kernel_ridge import KernelRidge

from relcon_dask.guided import comparisons, training, tree
from relcon_dask.guided.beliefs import propagate
from relcon_dask.guided.choice import choose_metric
from relcon_dask.guided.config import Config, Kernel
from relcon_dask.guided.evidence import NO_ROW, Evidence, ShownSegment
from relcon_dask.guided.examples import Examples
from relcon_dask.guided.fit import fit
from relcon_dask.guided.forest import LEAF, binned, grow_forest
from relcon_dask.guided.fragments import Summary
from relcon_dask.guided.geometry import sample_alone
from relcon_dask.guided.graph import feature_rows
from relcon_dask.guided.layout import Layout
from relcon_dask.guided.linking import linked_sets
from relcon_dask.guided.partitions import Partitions
from relcon_dask.guided.rules import rule_partitions
from relcon_dask.guided.sample import View
from relcon_dask.guided.terms import find_terms
from relcon_dask.guided.thinning import MOST_ROWS, thinned

X, Y = blobs(4, 100)


def answer(kind, rows, name=-1, source=0):
    return kind, rows, name, source


def evidence_of(*answers, groups=()):
    """Each answer is a step: a kind and its rows, and perhaps a name and a source."""
    lines = [answer(*each) for each in answers]
    kinds, rows, names, sources = ([line[i] for line in lines] for i in range(4))
    return Evidence(
        kinds=np.array(kinds, str),
        rows=np.array([[*each, NO_ROW, NO_ROW][:3] for each in rows], np.int64).reshape(-1, 3),
        names=np.array(names, np.int64),
        weights=np.ones(len(lines)),
        sources=np.array(sources, np.int64),
        sampling=np.full(len(lines), "shown"),
        steps=np.arange(len(lines)) + 1,
        shown=tuple(groups),
    )


@pytest.fixture(scope="module")
def sample():
    metric = choose_metric(X, Layout.plain(X.shape[1]), evidence_of(), Config())
    return sample_alone(metric, X, np.ones(len(X)))


def labels_of(sample, evidence):
    return fit(sample, evidence, Config()).chances.argmax(axis=1)


def test_beliefs_are_exact_where_answers_form_no_loop():
    rng = np.random.default_rng(0)
    rows = np.array([[0, 1, 2], [2, 3, 4], [4, 5, NO_ROW]])
    prior, table = rng.dirichlet(np.ones(3), 6), rng.uniform(0.1, 3, (3, 5))
    posterior = np.zeros(prior.shape)
    for labels in map(np.array, product(range(3), repeat=6)):
        odds = (comparisons.patterns(labels, rows) * table).sum(axis=1)
        posterior[np.arange(6), labels] += prior[np.arange(6), labels].prod() * odds.prod()
    found = prior * propagate(prior, rows, table, np.ones(3))[0]
    np.testing.assert_allclose(
        found / found.sum(axis=1)[:, None], posterior / posterior[0].sum(), 1e-4
    )


def test_chance_is_how_often_random_rows_bear_an_answer_out():
    labels = np.array([0, 0, 0, 1, 1, 2])
    a, b, c = labels[np.array(list(product(range(6), repeat=3))).T]
    expected = np.mean((a == b) & (a != c)), np.mean(a == b), np.mean(a != b)
    np.testing.assert_allclose(comparisons.by_chance(np.bincount(labels) / 6), expected)


def test_a_kernel_machine_predicts_each_unit_as_if_fitted_without_it():
    rng = np.random.default_rng(0)
    points, targets = rng.normal(size=(12, 3)).astype(np.float32), np.eye(3)[np.arange(12) % 3]
    units = np.r_[0, 0, 1, 2, 1, 3:10]
    view = View(points, np.empty((12, 0)), points, sparse.csr_array((12, 1)), np.empty((12, 0)))
    sample = SimpleNamespace(view=view, diffused=np.zeros((1, 3), np.float32))
    kernel = Kernel(own=1.0, height=0.0, width=1.0, ridge=0.2 * len(points) ** 0.5)
    trainer = training.Trainer(sample, Config(kernels={"plain": kernel}))
    system = training._KernelSystem(*trainer._kernel(view, "plain"), units)
    machine, held_out = system.solve(targets)
    for unit in set(units):
        peer = KernelRidge(0.2, kernel="rbf", gamma=2 / machine.width)
        peer.fit(points[units != unit], targets[units != unit])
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
        price = tree.ENTROPY_PRICE * entr(mass @ inside).sum()
        expected = tree.SHAPE * tree.MAP_WEIGHT * (-length - price)
        assert grown.prior[count] == pytest.approx(expected, abs=1e-3)


def test_rules_find_two_thresholds_among_thirty_columns():
    x = np.random.default_rng(0).integers(10, size=(600, 30)).astype(float)
    y = 2 * (x[:, 4] > 3) + (x[:, 17] > 6)
    evidence = evidence_of(*(("triplet", rows) for rows in picked(y, 80)))
    given = comparisons.Comparisons(evidence, x, np.zeros(len(x), bool), "auto")
    grown = rule_partitions(binned(x)[0], np.full(600, 1 / 600), given)
    assert any(same_partition(labels, y) for beam in grown for labels, _ in beam)


def test_the_search_for_rules_gives_up_only_on_a_rival_that_is_out_of_reach():
    x = np.random.default_rng(0).integers(10, size=(600, 6)).astype(float)
    y = 4 * (x[:, 0] > 3) + 2 * (x[:, 1] > 4) + (x[:, 2] > 4) + 8 * (x[:, 3] > 7) * (x[:, 0] > 3)
    evidence, config = evidence_of(*(("triplet", rows) for rows in picked(y, 300))), Config()
    metric = choose_metric(x, Layout.plain(6), evidence_of(), config)
    own = sample_alone(metric, x, np.ones(len(x)))
    given = comparisons.Comparisons(evidence, own.view.points, own.past, "auto")
    partitions = Partitions(own, given, [], config)
    rival = partitions.ranked(partitions.levels)[0]
    best = partitions.rules(given, rival, reach=np.inf)[0]
    assert partitions.rules(given, replace(rival, score=best.score), 1)[0].score == best.score
    assert partitions.rules(given, replace(rival, score=1e6), 1)[0].score < best.score


def test_a_rule_cuts_in_a_gap_though_the_answers_allow_other_cuts():
    rng = np.random.default_rng(0)
    y = (rng.random(2000) < 0.3).astype(int)
    x = np.c_[rng.normal(10 * y), rng.normal(size=(2000, 3))]
    evidence = evidence_of(*(("triplet", rows) for rows in picked(y, 8)))
    given = comparisons.Comparisons(evidence, x, np.zeros(len(x), bool), "auto")
    grown = rule_partitions(binned(x)[0], np.full(2000, 1 / 2000), given)
    assert same_partition(next(grown)[0][0], y)


def test_a_rule_takes_one_of_two_equally_good_cuts_and_not_the_bad_ones_between():
    x = np.arange(512.0)[:, None]
    inside = [("must link", [row, 511 - row]) for row in range(150, 256, 15)]
    across = [("cannot link", pair) for pair in ([100, 140], [411, 371])]
    given = comparisons.Comparisons(evidence_of(*inside, *across), x, np.zeros(512, bool), "auto")
    labels, cost = next(rule_partitions(binned(x)[0], np.full(512, 1 / 512), given))[0]
    assert 100 < np.bincount(labels).min() <= 140
    assert cost > 0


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
    targets = np.eye(3)[rng.integers(3, size=1100)]
    numbers = rng.integers(1, 30, size=(1, 1100), dtype=np.int32)
    targets[numbers[0] % 3 == 0] = [1, 0, 0]
    left_out, prices = np.zeros((5, 1100), bool), np.full(5, -1.0)
    forest = grow_forest(codes, cuts, numbers, targets, left_out, 2, prices)
    assert len(forest.subsets)
    leaves = np.empty((5, 1100), int)
    for (t, node), row in product(enumerate(forest.roots), range(1100)):
        while (column := forest.columns[node]) != LEAF:
            if column < x.shape[1]:
                second = x[row, column] > forest.cuts[node]
            else:
                second = forest.subsets[int(forest.cuts[node]), numbers[0, row]]
            node = forest.children[node] + second
        leaves[t, row] = forest.children[node]
    np.testing.assert_allclose(
        forest.votes(x, numbers, 3, np.ones_like(voters)), np.eye(3)[leaves].mean(axis=0)
    )
    counts = (np.eye(3)[leaves] * voters[..., None]).sum(axis=0)
    expected = counts / np.maximum(voters.sum(axis=0), 1)[:, None]
    np.testing.assert_allclose(forest.votes(x, numbers, 3, voters), expected, 1e-6)


def test_each_source_has_its_own_share_of_forced_answers():
    rng, answers = np.random.default_rng(0), []
    for rows in rng.permutation(len(Y))[:360].reshape(-1, 3):
        sides = comparisons.side_lengths(X, rows[None])[:, 0]
        closest = rows[[[0, 1, 2], [0, 2, 1], [1, 2, 0]][sides.argmin()]]
        free = {1: "all alike", 2: "odd one out", 3: "all different"}[len(set(Y[rows]))]
        answers += [("odd one out", closest, -1, 0), (free, closest, -1, 1)]
    given = comparisons.Comparisons(evidence_of(*answers), X, np.zeros(len(X), bool), "auto")
    reading = given.of_partition(Y, np.c_[np.ones((len(X), 2)), X], 0.0)
    np.testing.assert_array_equal(reading.forced, given.evidence.sources == 0)
    assert reading.slips.max() < 0.1


def test_a_careful_person_outvotes_two_who_answer_at_random(sample):
    rng, rows = np.random.default_rng(0), np.arange(0, len(Y), 4)
    answers = [("example", [row], Y[row], 0) for row in rows]
    answers += [("example", [row], rng.integers(4), by) for row in rows for by in (1, 2)]
    fitted = fit(sample, evidence_of(*answers), Config())
    np.testing.assert_array_equal(fitted.chances.argmax(axis=1), Y)
    examples = Examples.of(evidence_of(*answers))
    slips = examples.slips(np.eye(4)[Y[examples.rows]])
    assert slips[examples.sources == 0].max() < 0.1 < 0.5 < slips[examples.sources > 0].min()


@pytest.mark.parametrize("kind", ["example", "move"])
def test_a_slip_is_doubted_but_a_move_stands(sample, kind):
    answers = [("example", [row], Y[row]) for row in range(1, len(Y), 10)]
    wrong = (Y[0] + 2) % 4
    fitted = fit(sample, evidence_of(*answers, (kind, [0], wrong)), Config())
    assert fitted.doubted.tolist() == [-1] * len(answers) + [Y[0] if kind == "example" else -1]
    assert fitted.chances[0].argmax() == (Y[0] if kind == "example" else wrong)


@pytest.mark.parametrize("name", [0, 1])
def test_a_row_of_nothing_but_blanks_keeps_the_name_that_most_of_its_copies_have(name, rng):
    y = np.arange(200) % 2
    x = np.r_[rng.normal(10 * y), np.nan][:, None]
    answers = [("example", [row], y[row]) for row in range(30)]
    answers += [("example", [200], each) for each in (name, name, 1 - name)]
    metric = choose_metric(x, Layout.plain(1), evidence_of(), Config())
    fitted = fit(sample_alone(metric, x, np.ones(len(x))), evidence_of(*answers), Config())
    np.testing.assert_array_equal(fitted.chances.argmax(axis=1), np.r_[y, name])


def test_one_name_labels_its_segment_and_leaves_the_others(sample):
    labels = labels_of(sample, evidence_of(("example", [0], 0)))
    assert same_partition(labels, Y)
    assert labels[0] == 0


def test_a_steering_step_holds_at_first_and_then_gives_way_to_true_answers(sample):
    shown = np.where(Y == 1, 0, Y)
    groups = [
        ShownSegment(0, np.flatnonzero(shown == k), 0 if k == 0 else -1, k == 0) for k in (0, 2, 3)
    ]
    assert same_partition(labels_of(sample, evidence_of(groups=groups)), shown)
    answers = [("example", [row], Y[row]) for row in range(0, len(Y), 9)]
    assert np.mean(labels_of(sample, evidence_of(*answers, groups=groups)) == Y) > 0.97


def test_a_segment_that_only_a_group_names_outlasts_later_answers(sample):
    groups = [
        ShownSegment(0, np.flatnonzero(k == Y), 3 if k == 3 else -1, k == 3) for k in range(4)
    ]
    answers = [("example", [row], Y[row]) for row in np.flatnonzero(Y < 3)[::5]]
    np.testing.assert_array_equal(labels_of(sample, evidence_of(*answers, groups=groups)), Y)


def test_one_slip_does_not_link_sets_that_were_told_apart():
    pairs = [("must link", [0, 1]), ("must link", [2, 3]), ("must link", [1, 2])]
    pairs += [("cannot link", [0, 2]), ("cannot link", [1, 3])]
    assert same_partition(linked_sets(evidence_of(*pairs), 4), np.array([0, 0, 1, 1]))


def test_cannot_links_alone_make_features_once_each():
    evidence = evidence_of(("cannot link", [0, 1]), ("cannot link", [0, 1]), ("must link", [2, 3]))
    assert feature_rows(evidence).tolist() == [[1, 1, 0]]


def test_thinning_keeps_every_name_and_every_move():
    answers = [("example", [row], int(row == 77)) for row in range(2 * MOST_ROWS)]
    answers += [("move", [2 * MOST_ROWS + row], 0) for row in range(20)]
    kept = thinned(evidence_of(*answers))
    assert len(kept) == MOST_ROWS
    assert {77, *range(2 * MOST_ROWS, len(answers))} <= set(kept)


def test_blanks_that_no_answered_row_has_leave_the_forest_as_it_is(sample):
    rows = np.arange(1, len(Y), 9)
    evidence = evidence_of(*[("example", [row], Y[row]) for row in rows])
    rare = np.arange(len(Y)) == 0
    wider = sample.view._replace(values=np.c_[sample.view.values, rare, rare])
    plain, flagged = (
        fit(each, evidence, Config()).chances
        for each in (sample, replace(sample, view=wider, n_flags=2))
    )
    np.testing.assert_array_equal(plain, flagged)


@pytest.mark.parametrize(("strays", "stays"), [(0, True), (1, True), (5, False)])
def test_a_segment_with_no_example_stays_only_if_the_names_keep_to_segments(strays, stays):
    x, y = blobs(5, 100)
    metric = choose_metric(x, Layout.plain(x.shape[1]), evidence_of(), Config())
    sample = sample_alone(metric, x, np.ones(len(x)))
    answers = []
    for k in range(4):
        names = [k] * 7 + [(k + 1) % 4] * strays
        answers += [
            ("example", [row], name)
            for row, name in zip(np.flatnonzero(y == k), names, strict=False)
        ]
    assert (labels_of(sample, evidence_of(*answers))[y == 4] == 4).any() == stays
