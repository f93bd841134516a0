"""The pieces of the guided method, each against a plain statement of what it must do."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, ward
from scipy.stats import multivariate_normal, skew
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari

from pipelines.quality import analyst, generators
from relcon_dask import RelCon
from relcon_dask.numerics.guided import (
    beliefs,
    fragments,
    graph,
    learning,
    likelihood,
    mixture,
    scaling,
    tree,
)
from relcon_dask.numerics.guided.choice import choose_metric
from relcon_dask.numerics.guided.metric import apply_metric
from relcon_dask.numerics.nearest import exact_neighbors
from relcon_dask.params import Answers


def answered(x, y, rule, count):
    return Answers(rule(x, y, np.random.default_rng(0), count), np.ones(count))


def chosen(x, answers, **settings):
    return choose_metric(x, np.ones(x.shape[0], int), answers, **settings)


def summary_of(points, fragment=None, block=10**9):
    near, apart = exact_neighbors(points, 15)
    scale, mass, found = graph.split(near, apart, np.ones(len(points)))
    vectors = scale, mass, found if fragment is None else fragment
    parts = [
        fragments.summarise(*(a[i : i + block] for a in (points, near, apart)), i, *vectors)
        for i in range(0, len(points), block)
    ]
    return fragments.total(parts)


@pytest.fixture(scope="module")
def cloud():
    return np.random.default_rng(0).normal(size=(600, 3)).astype(np.float32)


def test_a_row_has_the_same_point_in_any_block_and_format():
    x, y = generators.billing(300, 200)
    answers = answered(x, y, analyst.clean, 100)
    tables = scaling.scalings(x, answers)
    assert [table.scaling for table in tables] == ["given", "standardised", "ranks"]
    for table in tables:
        metric = learning.metric_from_answers(table, answers)
        blocks = [apply_metric(metric, sparse.csr_array(x[i : i + 7])) for i in range(0, 300, 7)]
        assert np.array_equal(apply_metric(metric, x), np.vstack(blocks))


def test_unstretching_gives_back_the_plain_distances():
    x, y = generators.overlapping(3, 3)
    answers = answered(x, y, analyst.clean, 100)
    metric = learning.metric_from_answers(scaling.scalings(x, answers)[0], answers)
    back = apply_metric(metric, x) @ metric.unstretch
    ratio = np.linalg.norm(np.diff(back, axis=0), axis=1) / np.linalg.norm(
        np.diff(x, axis=0), axis=1
    )
    assert np.allclose(ratio, ratio[0], rtol=1e-3)


@pytest.mark.parametrize("links", [False, True])
def test_the_weight_goes_to_the_view_that_the_answers_speak_of(links):
    x, y = generators.two_views(1)
    answers = answered(x, y, analyst.clean, 60)
    if links:
        answers = Answers(must_link=answers.triplets[:, :2], cannot_link=answers.triplets[:, 1:])
    assert chosen(x, answers).weights[4:].sum() > 0.9


def test_triplet_weights_decide_between_two_analysts():
    (x, strong), (_, weak) = generators.two_views(0), generators.two_views(1)
    triplets = np.vstack([answered(x, y, analyst.clean, 100).triplets for y in (strong, weak)])
    for y, weights in (strong, [20.0, 1.0]), (weak, [1.0, 20.0]):
        labels = RelCon().fit_predict(x, triplets=triplets, weights=np.repeat(weights, 100))
        assert ari(y, labels) > 0.9


def test_skewed_columns_are_ranked():
    x, y = generators.billing(600, 300)
    assert chosen(x, answered(x, y, analyst.clean, 200)).scaling == "ranks"


def test_the_logs_of_a_skewed_column_are_its_logs():
    x, _ = generators.amounts(3, 6)
    logs = scaling.scalings(x, Answers())[-1]
    assert logs.scaling == "logs"
    for found, true in zip(logs.values.T, np.log(x).T, strict=True):
        assert np.corrcoef(found, true)[0, 1] > 0.97
    points = apply_metric(learning.plain_metric(logs), x)
    np.testing.assert_allclose(points / points.std(), logs.values, atol=0.2)


def test_no_logs_are_taken_of_small_counts_or_for_clusters_that_lie_far_out():
    centres = np.array([[0, 0], [6, 0], [0, 6], [40, 50], [55, 30]])
    far = make_blobs([400, 300, 300, 90, 60], centers=centres, random_state=0)[0]
    assert (skew(far) > scaling.SKEWED).all()
    for x in far, generators.visits()[0]:
        assert "logs" not in [table.scaling for table in scaling.scalings(x, Answers())]


@pytest.mark.parametrize(
    ("rule", "kind"),
    [
        (analyst.clean, "picked"),
        (analyst.noisy, "picked"),
        (analyst.forced, "odd_one_out"),
        (analyst.careless, "odd_one_out"),
    ],
)
def test_the_kind_of_answers_is_detected_and_can_be_overridden(rule, kind):
    x, y = generators.many(8)
    answers = answered(x, y, rule, 150)
    assert chosen(x, answers).kind == kind
    assert [chosen(x, answers, kind=k).kind for k in likelihood.KINDS] == list(likelihood.KINDS)


def test_both_likelihoods_average_one_over_all_possible_answers():
    share = np.array([0.5, 0.3, 0.2])
    a, b, c = np.array(list(product(range(3), repeat=3))).T
    odds = likelihood.picked_odds(a, b, c, share)
    assert odds @ (share[a] * share[b] * share[c]) == pytest.approx(1)
    points, centres = np.random.default_rng(0).normal(size=(2, 3, 4))
    orders = np.array(list(permutations(range(3))))
    sides = (likelihood.side_lengths(z, orders) for z in (centres, points))
    assert likelihood.odd_one_out_odds(*sides, 3, 0.1).mean() == pytest.approx(1, rel=1e-5)


def test_odds_with_habits_average_one_over_the_next_answer():
    earlier = np.array([[0, 1, 2], [1, 0, 2], [2, 0, 1], [0, 1, 3]])
    revised = [
        likelihood.with_habits(np.r_[np.ones(4), odds], *np.vstack([earlier, answer]).T)[-1]
        for answer, odds in [([0, 1, 2], 0.0), ([0, 2, 1], 0.0), ([1, 2, 0], 3.0)]
    ]
    assert np.mean(revised) == pytest.approx(1)
    assert revised[0] > revised[1] > revised[2]  # said twice, once and never, whatever the centres


def test_a_few_answers_single_out_a_block_of_correlated_columns():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=800)
    x = rng.normal(size=(800, 400))
    x[:, :12] += 1.2 * rng.normal(size=(4, 12))[y]
    x /= x.std(axis=0)
    answers = answered(x, y + 1, analyst.clean, 12)
    metric = learning.metric_from_answers(scaling.scalings(x, answers)[0], answers)
    assert metric.weights[:12].sum() > 0.85


def test_a_grouping_beneath_the_leading_axes_is_a_candidate():
    x, y = generators.two_views(1)
    [metric] = learning.metrics_beneath(scaling.scalings(x, Answers())[0])
    assert ari(y, KMeans(4, n_init=3, random_state=0).fit_predict(apply_metric(metric, x))) > 0.95
    round_cloud = np.random.default_rng(0).normal(size=(500, 8))
    assert learning.metrics_beneath(scaling.scalings(round_cloud, Answers())[0]) == []


def test_answers_settle_a_point_that_its_position_leaves_open():
    score = np.array([[0, -9, 0, -9, -0.1], [-9, 0, -9, 0, 0]], float)
    nothing = np.zeros((2, 1)), np.zeros((3, 2))

    def label(answers):
        found = beliefs.propagate(score, answers, "picked", np.array([0.5, 0.5]), *nothing, 8)
        return found.chance[:, 4].argmax()

    others = Answers(np.array([[0, 2, 1], [1, 3, 0]]), np.ones(2))
    assert label(others) == 1
    assert label(replace(others, triplets=np.array([[0, 2, 1], [4, 0, 3]]))) == 0
    assert label(replace(others, must_link=np.array([[4, 2]]))) == 0
    assert label(replace(others, cannot_link=np.array([[3, 4]]))) == 0


def test_sums_do_not_depend_on_blocks(cloud):
    whole, parts = summary_of(cloud), summary_of(cloud, block=37)
    assert np.allclose(whole.moments, parts.moments)
    assert np.allclose(whole.links.toarray(), parts.links.toarray())


def test_a_far_point_weighs_next_to_nothing(cloud):
    points = np.vstack([cloud, np.full((1, 3), 1e6, np.float32)])
    assert np.allclose(
        summary_of(points).moments.sum(0), summary_of(cloud).moments.sum(0), atol=0.1
    )


def test_the_ward_term_alone_gives_wards_tree(cloud):
    points = cloud[:80]
    leaves = summary_of(points, np.arange(80))
    merges, _ = tree.grow(leaves, np.zeros((80, 80)), tree.Linkage(0.0, 0.0, 0.0, 1.0, 0.0))
    for count in 2, 7, 30:
        assert ari(fcluster(ward(points), count, "maxclust"), tree.leaves_cut(merges, count)) == 1


@pytest.mark.parametrize("linked", [True, False])
def test_coarsening_reaches_its_limit_and_records_its_merges(cloud, linked):
    leaves = summary_of(cloud, np.arange(600))
    if not linked:
        leaves = replace(leaves, links=sparse.eye_array(600, format="csr"))
    groups, group, early = fragments.coarsen(leaves, 20)
    assert len(groups.ids) == 20
    assert np.allclose(groups.moments, fragments.pooled(leaves, group).moments)
    padded = np.vstack([early, np.zeros((19, 2), int)])
    assert ari(group, tree.leaves_cut(padded, 20)) == 1


@pytest.mark.parametrize("count", [20, 600])
def test_log_densities_are_gaussian(cloud, count):
    points = cloud[:count].astype(float)
    fitted = mixture.fit_gaussians(points, np.array([points[:, 0] < 0, points[:, 0] >= 0], float))
    assert len(fitted.whiteners) == (1 if count == 20 else 2)
    share = np.mean(points[:, 0] < 0)
    expected = [
        np.log(p) + multivariate_normal(mean, np.linalg.inv(w.T @ w)).logpdf(points)
        for p, mean, w in zip(
            [share, 1 - share], fitted.means, fitted.whiteners[[0, -1]], strict=True
        )
    ]
    found = mixture.log_densities(fitted, points)
    assert np.allclose(found[0] - found[1], expected[0] - expected[1], atol=1e-3)


@pytest.mark.parametrize(
    ("make", "rule", "count", "least"),
    [
        (generators.visits, analyst.clean, 0, 0.9),
        (generators.unequal, analyst.clean, 0, 0.95),
        (generators.ratings, analyst.noisy, 100, 0.95),
        (generators.rings, analyst.forced, 300, 0.95),
        (generators.many, analyst.clean, 300, 0.9),
        (lambda: generators.two_levels(False), analyst.clean, 30, 0.99),
        (lambda: generators.two_levels(True), analyst.clean, 100, 0.85),
        (lambda: generators.curved(12_000), analyst.clean, 300, 0.97),
    ],
)
def test_known_classes_are_found(make, rule, count, least):
    x, y = make()
    assert ari(y, RelCon().fit_predict(x, triplets=answered(x, y, rule, count).triplets)) > least
