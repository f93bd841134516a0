"""The classifiers that a model file may hold, as functions of its arrays."""

import numpy as np
from scipy.special import softmax

from relcon_dask.errors import InputError
from relcon_dask.guided.forest import LEAF, Forest
from relcon_dask.guided.metric import dense_columns, word_codes
from relcon_dask.guided.vocabulary import word_vectors
from relcon_dask.numerics.rows import Rows, unit_rows

Arrays = dict[str, np.ndarray]


def scaled_columns(arrays: Arrays, rows: Rows, cosine: bool) -> np.ndarray:
    """asinh((value − centre) / scale), which tames long tails."""
    values = dense_columns(unit_rows(rows) if cosine else rows, arrays["columns"])
    return np.arcsinh((values - arrays["centre"]) / arrays["scale"]).astype(np.float32)


def directions(arrays: Arrays, rows: Rows, cosine: bool) -> np.ndarray:
    """The scaled columns, with tails that are hardly tamed, as vectors of length 1."""
    scaled = scaled_columns(arrays | {"scale": 4 * arrays["scale"]}, rows, cosine)
    return np.asarray(unit_rows(scaled), np.float32)


def imitation_features(arrays: Arrays, rows: Rows, cosine: bool) -> np.ndarray:
    """The directions, their soft assignment to some centres at two sharpnesses, and 1."""
    z = directions(arrays, rows, cosine)
    cosines = z @ arrays["imitation_centres"].T.astype(np.float32)
    parts = z, softmax(8 * cosines, axis=1), softmax(25 * cosines, axis=1), np.ones((len(z), 1))
    return np.hstack(parts, dtype=np.float32)


def imitation_chances(arrays: Arrays, rows: Rows, cosine: bool) -> np.ndarray:
    scores = imitation_features(arrays, rows, cosine) @ arrays["imitation_weights"].astype("f4")
    if "word_weights" in arrays:
        words = word_codes(rows, arrays["word_columns"])
        vectors = word_vectors(words, arrays["word_codes"], arrays["word_rarities"])
        scores += vectors @ arrays["word_weights"].astype(np.float32)
    return softmax(scores, axis=1)


def network_chances(arrays: Arrays, scaled: np.ndarray) -> np.ndarray:
    """One hidden layer of rectified units."""
    hidden = np.maximum(scaled @ arrays["weights_1"].astype(np.float32) + arrays["bias_1"], 0)
    return softmax(hidden @ arrays["weights_2"].astype(np.float32) + arrays["bias_2"], axis=1)


def arrays_of_forest(forest: Forest) -> Arrays:
    above = np.where(forest.columns == LEAF, 0, forest.children + 1)
    links = {
        "roots": forest.roots,
        "asks": forest.columns,
        "below": forest.children,
        "above": above,
    }
    return {name: each.astype(np.int32) for name, each in links.items()} | {"cuts": forest.cuts}


def forest_of(arrays: Arrays, n_quantities: int, n_labels: int) -> Forest:
    """A file's children may lie anywhere after their parent, so each pair is copied side by side.

    The links are checked, since compiled code follows them.
    """
    roots, asks, below, above = (arrays[name] for name in ("roots", "asks", "below", "above"))
    nodes, is_leaf = np.arange(len(asks)), asks == LEAF
    has_label = (below >= 0) & (below < n_labels)
    has_children = (asks >= 0) & (asks < n_quantities) & (below > nodes) & (above > nodes)
    has_children &= (below < len(nodes)) & (above < len(nodes))
    has_roots = len(roots) > 0 and np.isin(roots, nodes).all()
    if not (has_roots and np.where(is_leaf, has_label, has_children).all()):
        raise InputError("its forest is not made of trees")
    order = np.r_[roots, np.where(is_leaf, nodes, [below, above]).T.ravel()]
    children = np.where(is_leaf, below, len(roots) + 2 * nodes).astype(np.int32)
    columns, cuts = asks.astype(np.int32), arrays["cuts"].astype(np.float64)
    return Forest(np.arange(len(roots)), columns[order], cuts[order], children[order])
