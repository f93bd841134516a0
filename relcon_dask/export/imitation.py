"""For embeddings: a regression on the scores of a run's own model.

Labels alone say too little of so many dimensions. So the model is asked about many made-up rows
near the sampled ones. What it makes of a text's words is a sum, which is copied as it is.
"""

import numpy as np
from scipy.special import softmax

from relcon_dask.export.classifiers import Arrays, directions, imitation_features
from relcon_dask.guided.layout import ITEM, MEASURE
from relcon_dask.guided.model import Model
from relcon_dask.guided.outliers import group_means
from relcon_dask.guided.text_experts import Topics, Words
from relcon_dask.numerics.nearest import exact_neighbors
from relcon_dask.numerics.rows import unit_rows
from relcon_dask.results import Run
from relcon_dask.stages.model import read_model
from relcon_dask.store import Stage

_ROUNDS, _ROWS = 10, 4000  # of made-up rows
_NEIGHBORS = 20
_ROWS_EACH = 7  # sampled rows for each centre
_SCORES = 2**23  # the most that are held, for all those rows and segments
_RIDGE = 1.0
_STEPS, _RATE, _MOMENTUM = 20, 3.0, 0.8
_WEIGHTS = 2_000_000  # so that a file stays under 5 MB
_NEVER = -1000.0  # the score of a label that is none of the model's


def imitation(run: Run, arrays: Arrays, classes: np.ndarray) -> Arrays:
    """With a score for each of the labels `classes`. `arrays` have the scaled columns."""
    model, cosine = read_model(run["model"]), run.settings.metric == "cosine"
    geometry, group = run.geometry.of(run["model"]), run["model"]["group"].read()
    rows, rng = run.encoding.fill(run.pool().values), np.random.default_rng(0)
    z = directions(arrays, rows, cosine)
    found = {"imitation_centres": unit_rows(group_means(z, len(z) // _ROWS_EACH)).astype("f2")}
    near = exact_neighbors(z, _NEIGHBORS).indices
    blended = np.isin(run.encoding.layout.roles, (ITEM, MEASURE))

    features, wordless, whole = [], [], []
    for _ in range(np.clip(_SCORES // (_ROWS * len(model.known)), 1, _ROUNDS)):
        made = _made_up(rows, near, blended, rng)
        view = geometry.seen(made, group).view
        features.append(imitation_features(arrays | found, made, cosine))
        wordless.append(model.scores(view._replace(words=np.zeros_like(view.words))))
        whole.append(model.scores(view) if view.words.size else wordless[-1])
    weights = _regression(*map(np.concatenate, (features, wordless, whole)))

    numbers = run["labels"]["numbers"].read()[model.known]
    chosen = (numbers[:, None] == classes).astype(np.float32)
    weights = weights @ chosen
    weights[-1, ~chosen.any(axis=0)] = _NEVER
    found["imitation_weights"] = weights.astype(np.float16)
    return found | _words(model, chosen, run["metric"], _WEIGHTS - weights.size)


def _regression(x: np.ndarray, wordless: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """(features, K) by least squares on the scores; then on the cross-entropy of the chances.

    The first spends as much on hopeless segments as on likely ones. The second is Nesterov's
    descent, with the first's Gram matrix as its preconditioner.
    """
    gram = (x.T @ x).astype(np.float64) + _RIDGE * np.eye(x.shape[1])
    inverse = np.linalg.inv(gram).astype(np.float32)
    weights = inverse @ (x.T @ (wordless - wordless.mean(axis=1, keepdims=True)))
    wanted, by_words, move = softmax(whole, axis=1), whole - wordless, np.zeros_like(weights)
    for _ in range(_STEPS):
        chances = softmax(x @ (weights + _MOMENTUM * move) + by_words, axis=1)
        move = _MOMENTUM * move + _RATE * inverse @ (x.T @ (wanted - chances))
        weights += move
    return weights


def _made_up(
    rows: np.ndarray, near: np.ndarray, blended: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each is part way to a neighbour, and is nudged by how two other neighbours differ."""
    first, other = rng.integers(len(rows), size=(2, _ROWS))
    second, beside = (
        near[each, rng.integers(near.shape[1], size=_ROWS)] for each in (first, other)
    )
    x, share = rows[:, blended] - rows[:, blended].mean(axis=0), rng.uniform(0, 0.7, (_ROWS, 1))
    moved = (1 - share) * x[first] + share * x[second] + 0.35 * (x[other] - x[beside])
    made = rows[first]
    made[:, blended] += unit_rows(moved) * np.linalg.norm(x[first], axis=1)[:, None] - x[first]
    return made


def _words(model: Model, chosen: np.ndarray, metric: Stage, room: int) -> Arrays:
    """The experts share a vocabulary, in which five or more texts have each word."""
    each = zip(model.experts.values(), model.weights, strict=True)
    worded = [(e, weight) for e, weight in each if isinstance(e, Words | Topics) and len(e.codes)]
    if not worded:
        return {}
    codes, rarities = worded[0][0].codes, worded[0][0].rarities
    weights = sum(weight * expert.by_word for expert, weight in worded) @ chosen
    weights[np.argsort(rarities, kind="stable")[max(room // len(chosen.T), 0) :]] = 0
    return {
        "word_columns": metric["worded"].read(),
        "word_codes": codes,
        "word_rarities": rarities,
        "word_weights": weights.astype(np.float16),
    }
