"""The guided stages against the same method over whole n × n arrays.

The reference takes only what was learned from the store: the metric, the groups and the experts'
parameters. That those are fitted rightly is for `test_model.py`.
"""

import numpy as np
import pytest
import reference
from samples import blobs, picked
from scipy.spatial.distance import cdist
from scipy.special import softmax

from relcon_dask import RelCon
from relcon_dask.guided.experts import FLOOR, Cut, KernelMachine, Mixture
from relcon_dask.guided.graph import ALPHA, KERNEL_NEIGHBORS, MAX_FEATURES, SCALE_NEIGHBOR
from relcon_dask.guided.sample import VOTERS
from relcon_dask.stages.model import read_model


def modified_distances(points, triplets):
    d = cdist(points, points)
    kernel = reference.kernel_matrix(
        d, np.arange(len(d)), "local", "sparse", None, KERNEL_NEIGHBORS
    )
    values, psi = reference.diffusion_map(kernel, 8, 0)
    phi = cdist(*[psi / (1 - values + 1e-4)] * 2)
    v = np.transpose(
        [reference.contrast(np.minimum(phi[a], phi[b]), phi[c]) for a, b, c in triplets]
    )
    radius = np.median(np.sort(d)[:, SCALE_NEIGHBOR])
    return d + ALPHA * radius / MAX_FEATURES * cdist(v, v, "cityblock")


def shares_of_neighbors(d, group):
    shares = np.zeros((len(d), group.max() + 1))
    for row, apart in enumerate(d):
        near = np.argsort(apart)[:VOTERS]
        weight = np.exp(-3 * (apart[near] / apart[near[-1]]) ** 2)
        np.add.at(shares[row], group[near], weight / weight.sum())
    return shares


def votes_of_trees(trees, values, count):
    terms = values @ trees.signs / np.where(trees.divisors < 0, 1, values[:, trees.divisors])
    votes = np.zeros((len(values), count))
    for row, cells in enumerate(terms):
        for node in trees.roots:
            while trees.columns[node] >= 0:
                node = trees.children[node] + (cells[trees.columns[node]] > trees.cuts[node])
            votes[row, trees.children[node]] += 1 / len(trees.roots)
    return votes


def scores(expert, values, points, shares, count):
    if isinstance(expert, KernelMachine):
        blend = expert.own * points + (1 - expert.own) * shares @ expert.diffused
        blend *= (np.linalg.norm(points, axis=1) / np.linalg.norm(blend, axis=1))[:, None]
        if expert.height:
            blend = np.c_[blend, np.full(len(blend), expert.height)]
            blend /= np.linalg.norm(blend, axis=1, keepdims=True)
        kernel = np.exp(-2 * cdist(blend, expert.anchors, "sqeuclidean") / expert.width)
        return kernel @ expert.coefficients
    if isinstance(expert, Cut):
        chances = shares @ (expert.chances if len(expert.chances) else np.eye(count))[expert.cells]
    elif isinstance(expert, Mixture):
        white = [(points - m) @ w.T for m, w in zip(expert.means, expert.whiteners, strict=True)]
        chances = softmax(expert.offsets - np.square(white).sum(axis=2).T / 2, axis=1)
    else:
        chances = votes_of_trees(expert, values, count)
    return np.log(chances + FLOOR / count)


@pytest.mark.parametrize("n_examples", [0, 20])
def test_the_staged_labels_are_those_of_the_dense_method(n_examples):
    x, y = blobs(3, 130, dims=4, gap=2.5)
    triplets, examples = picked(y, 40), {row: str(y[row]) for row in range(n_examples)}
    model = RelCon(search="exact", n_eigenpairs=8, scaling="standardised", block_size=47)
    run = model.fit(x, triplets=triplets, examples=examples or None)._run

    columns = run["metric"]["columns"].read()
    points = (x[:, columns] - run["metric"]["centre"].read()) @ run["metric"]["projection"].read()
    fragment = run["fragments"]["fragment"].read()[run["points"]["point_of_row"].read()]
    group = run["model"]["group"].read()[fragment]
    d = modified_distances(points, triplets)
    shares = shares_of_neighbors(d, group)
    fitted = read_model(run["model"])
    each = [scores(e, x[:, columns], points, shares, fitted.count) for e in fitted.experts.values()]
    chances = softmax(np.tensordot(fitted.weights, each, 1), axis=1)

    assert len(fitted.experts) >= 4
    unseen = np.setdiff1d(np.arange(len(x)), [*triplets.ravel(), *examples])
    labels = run["labels"]["numbers"].read()[chances.argmax(axis=1)]
    np.testing.assert_array_equal(model.labels_[unseen], labels[unseen])
    best = np.clip(chances.max(axis=1), 1e-6, 1 - 1e-6)
    odds = best / (1 - best) * np.exp(run["model"].number("shift"))
    strengths = run["model"].number("ceiling") * odds / (1 + odds)
    strengths /= np.maximum(run.usual.remoteness(x), 1) ** 4
    np.testing.assert_allclose(model.strengths_[unseen], strengths[unseen], atol=0.002)
