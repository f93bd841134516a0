"""Make a model file: train a few small classifiers on the run's labels, and keep the best.

The run's own model can't leave the store, since it works by a row's neighbours among the table's.
The file holds no statistic of fewer than five rows.
"""

import json
import warnings
from dataclasses import replace
from itertools import chain
from math import ceil
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from relcon_dask.export import classifiers
from relcon_dask.export.classifiers import Arrays
from relcon_dask.export.imitation import imitation
from relcon_dask.export.model_file import ModelFile
from relcon_dask.export.quantities import (
    FEWEST_ROWS,
    Quantity,
    compounds,
    evaluate,
    facts,
    most_telling,
)
from relcon_dask.guided.forest import LEAF, Forest, grow_trees, ranked
from relcon_dask.guided.island_segments import LEFT
from relcon_dask.guided.layout import IGNORED, WORD
from relcon_dask.guided.metric import dense_columns
from relcon_dask.numerics.rows import Rows, unit_rows
from relcon_dask.results import Run
from relcon_dask.runs.drift import reference_of
from relcon_dask.runs.source import labelled_rows
from relcon_dask.stages.records import arrays_of
from relcon_dask.tables import Encoding, Table

_ROWS = 20_000
_HELD_OUT = 0.1
_COLUMNS, _FOREST_COLUMNS = 2048, 300  # trees do badly on embeddings, which are wider
_TREES, _NODES = 30, 120_000
_TRIED = 0.4  # of the quantities, at each node
_HIDDEN, _WEIGHTS = 256, 1_000_000  # with the nodes, these keep a file under 5 MB
_ROWS_SEEN = 120_000  # in the network's training, over all its passes
_GOOD_ENOUGH = 0.985


def distil(run: Run, table: Table | None) -> ModelFile:
    """It learns from up to 20,000 rows of `table`, the run's own, or else from the run's sample."""
    rows, labels = labelled_rows(run, table, _ROWS)
    cosine = run.settings.metric == "cosine"
    encoding, common = _without_rare(run.encoding, rows)
    filled = encoding.fill(rows)
    classes, codes = np.unique(labels, return_inverse=True)
    allowed = encoding.apart_from(run.ignored) & ~np.isin(encoding.layout.roles, (WORD, IGNORED))
    columns = most_telling(filled, labels, common[allowed[common]], _COLUMNS)
    values = dense_columns(unit_rows(filled) if cosine else filled, columns)
    arrays = {"columns": columns} | _centre_and_scale(values)
    scaled = classifiers.scaled_columns(arrays, filled, cosine)

    held = int(_HELD_OUT * len(codes))
    known = facts(encoding, rows[held:], labels[held:], allowed)
    inputs = np.c_[scaled, evaluate(known, rows, encoding)].astype(np.float32)
    held_out, asked = slice(held or None), []
    chances: Arrays = {}

    def match(names: tuple[str, ...]) -> float:
        together = sum(chances[name] for name in names)
        return float(np.mean(np.argmax(together, axis=1) == codes[held_out]))

    if len(columns) <= _FOREST_COLUMNS or len(classes) == 1:
        asked = [Quantity((j,)) for j in columns[:_FOREST_COLUMNS].tolist()] + known
        if encoding.named:
            asked += compounds(encoding, rows[held:], labels[held:], columns)
        x = evaluate(asked, rows, encoding)
        chances["forest"] = _forest(x[held:], codes[held:]).chances(x[held_out], len(classes))
    if not chances or (inputs.size and match(("forest",)) < _GOOD_ENOUGH):
        network = _Network(inputs.shape[1], len(classes))
        trial = network.trained(inputs[held:], codes[held:], _ROWS_SEEN)
        chances["network"] = classifiers.network_chances(trial, inputs[held_out])
    alone, together = [(name,) for name in chances], tuple(chances)
    best = max([*alone, together], key=match)
    is_wide = len(columns) > _FOREST_COLUMNS or bool(encoding.prose)
    if is_wide and run.is_guided and not run.shape.is_sparse and len(columns) and len(classes) > 1:
        imitated = imitation(run, arrays, classes)
        own = classifiers.imitation_chances(arrays | imitated, filled[held_out], cosine)
        chances["imitation"] = own
        best = max([("imitation",), best], key=match)
        if "imitation" in best:
            arrays |= imitated
    if "forest" in best:
        arrays |= classifiers.arrays_of_forest(_forest(x, codes))
    if "network" in best:
        arrays |= network.trained(inputs, codes, _ROWS_SEEN // 3)

    sure = np.mean([chances[name] for name in best], axis=0).max(axis=1).mean()
    strength = 1.0 if run.strengths is None else float(run.strengths.mean())
    header = {
        "encoding": json.loads(encoding.to_json()),
        "missing": run.parameters["missing"],
        "cosine": cosine,
        "labels": classes.tolist(),
        "names": [run.names_in_use[label] for label in classes.tolist()],
        "named": bool(run.given_names),
        "quantities": asked if "forest" in best else [],
        "facts": known if "network" in best else [],
        "paths": [name for name in run.given_names.values() if len(run.taxonomy.path(name)) > 1],
        "filled": run.settings.fills_blanks,
        "outliers": run.settings.outliers,
        # The chances are of matching the run, which is itself only so sure.
        "ceiling": min(1.0, strength * match(best) / float(sure)),
        "match": match(best),
    }
    if (wordless := _wordless(run)) and wordless["label"] in classes:
        header["wordless"] = wordless
    arrays |= arrays_of(run.usual, "usual_") | arrays_of(reference_of(run, encoding), "drift_")
    return ModelFile(header, arrays)


def _wordless(run: Run) -> dict[str, Any] | None:
    """The rule for rows with no text, if they have a segment by that alone."""
    if not run.is_guided:
        return None
    texts = run.pool().islands.texts
    if not len(texts):
        return None
    segment = run["model"]["island_segments"].read()[-1]
    if segment == LEFT:
        return None
    return {"columns": texts.tolist(), "label": int(run["labels"]["numbers"].read()[segment])}


def _without_rare(encoding: Encoding, rows: Rows) -> tuple[Encoding, np.ndarray]:
    """The encoding with nothing that only a few rows have, and the columns that enough rows use."""
    if not isinstance(rows, np.ndarray):
        used = np.bincount(rows.indices[np.abs(rows.data) > 0], minlength=encoding.width)
        n_filled = rows.shape[0] - np.bincount(rows.indices[np.isnan(rows.data)], None, len(used))
    else:
        filled, n_filled = np.sort(encoding.fill(rows), axis=0), np.sum(~np.isnan(rows), axis=0)
        used = np.sum(filled != filled[len(filled) // 2], axis=0)
    kinds = {
        name: kind.without_rare(rows[:, encoding.spans[name]], FEWEST_ROWS)
        for name, kind in encoding.kinds.items()
    }
    fills = encoding.fills and tuple(np.where(n_filled < FEWEST_ROWS, 0, encoding.fills).tolist())
    return replace(encoding, kinds=kinds, fills=fills), np.flatnonzero(used >= FEWEST_ROWS)


def _centre_and_scale(values: np.ndarray) -> Arrays:
    """With the farthest few drawn in, or else one far value could be worked out from the two."""
    drawn_in = min(FEWEST_ROWS - 1, (len(values) - 1) // 2)
    values = values.clip(*np.sort(values, axis=0)[[drawn_in, -1 - drawn_in]])
    spread = values.std(axis=0)
    return {"centre": values.mean(axis=0), "scale": spread + (spread == 0)}


def _forest(x: np.ndarray, codes: np.ndarray) -> Forest:
    """With as many trees as there is room for. Each sees every row, so five can have a leaf.

    A cut lies midway between the means of the five nearest rows on each side, since a plain one
    tells of two rows.
    """
    tried = max(ceil(_TRIED * x.shape[1]), 2)  # with one, a node has no choice and cuts noise
    forest = grow_trees(ranked(x), codes, _TREES, tried, price=0.0, fewest=FEWEST_ROWS)
    ends = np.append(forest.roots[1:], len(forest.cuts))
    roots, kept = forest.roots[ends <= _NODES], slice(ends[ends <= _NODES][-1])
    cuts = np.zeros(kept.stop)
    for node, rows in chain.from_iterable(forest.visits(x, root) for root in roots):
        if forest.columns[node] != LEAF:
            cells = np.sort(x[rows, forest.columns[node]])
            at = cells.searchsorted(forest.cuts[node], "right")
            cuts[node] = cells[at - FEWEST_ROWS : at + FEWEST_ROWS].mean()
    return Forest(roots, forest.columns[kept], cuts, forest.children[kept])


class _Network:
    def __init__(self, width: int, count: int) -> None:
        hidden = int(np.clip(_WEIGHTS // (width + count), 16, _HIDDEN))
        self._learner = MLPClassifier(hidden, alpha=0.5, learning_rate_init=2e-3, random_state=0)
        # scikit-learn gives two classes one output, so there is a third that no row has.
        self._count, self._classes = count, np.arange(max(count, 3))

    def trained(self, x: np.ndarray, codes: np.ndarray, rows_seen: int) -> Arrays:
        """It goes on from where it was."""
        learner = self._learner
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for _ in range(min(rows_seen // len(x) + 1, 200)):
                learner.partial_fit(x, codes, classes=self._classes)
        (first, second), biases, used = learner.coefs_, learner.intercepts_, slice(self._count)
        return {
            "weights_1": first.astype(np.float16),
            "bias_1": biases[0].copy(),
            "weights_2": second[:, used].astype(np.float16),
            "bias_2": biases[1][used].copy(),
        }
