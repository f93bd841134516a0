"""Make a model file: teach a forest or a small network the run's labels, and keep the better.

The run's own model can't leave the store, since it works by a row's neighbours among the table's.
"""

import json
import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from relcon_dask.export import model_file
from relcon_dask.export.model_file import Arrays, ModelFile
from relcon_dask.export.quantities import Quantity, compounds, evaluate, most_telling
from relcon_dask.guided.metric import dense_columns
from relcon_dask.numerics.rows import unit_rows
from relcon_dask.results import Run
from relcon_dask.runs.source import labelled_rows
from relcon_dask.tables import Table

_ROWS = 20_000
_HELD_OUT = 0.1
_COLUMNS, _FOREST_COLUMNS = 2048, 300  # trees do badly on embeddings, which are wider
_TREES, _NODES = 30, 120_000
_HIDDEN, _WEIGHTS = 256, 1_000_000  # with the nodes, these keep a file under 5 MB
_ROWS_SEEN = 120_000  # in the network's training, over all its passes
_GOOD_ENOUGH = 0.985
_REACH = 3  # times the remoteness of nearly every row, for one to be unusual


def distil(run: Run, table: Table | None) -> ModelFile:
    """It learns from up to 20,000 rows of `table`, the run's own, or else from the run's sample."""
    encoding, cosine = run.encoding, run.settings.metric == "cosine"
    rows, labels = labelled_rows(run, table, _ROWS)
    classes, codes = np.unique(labels, return_inverse=True)
    columns = most_telling(rows, labels, np.arange(encoding.width), _COLUMNS)
    values = dense_columns(unit_rows(rows) if cosine else rows, columns)
    spread = values.std(axis=0)
    arrays = {"columns": columns, "centre": values.mean(axis=0), "scale": spread + (spread == 0)}
    scaled = model_file.scaled_columns(arrays, rows, cosine)

    held = int(_HELD_OUT * len(codes))
    judged, asked = slice(held or None), []
    chances: Arrays = {}

    def match(names: tuple[str, ...]) -> float:
        together = sum(chances[name] for name in names)
        return float(np.mean(np.argmax(together, axis=1) == codes[judged]))

    if len(columns) <= _FOREST_COLUMNS or len(classes) == 1:
        asked = [Quantity((j,)) for j in columns[:_FOREST_COLUMNS].tolist()]
        asked += compounds(encoding, rows[held:], labels[held:], columns) if encoding.named else []
        x = evaluate(asked, rows)
        trial = _forest(x[held:], codes[held:])
        chances["forest"] = model_file.forest_chances(trial, x[judged], len(classes))
    if not chances or match(("forest",)) < _GOOD_ENOUGH:
        network = _Network(scaled.shape[1], len(classes))
        trial = network.taught(scaled[held:], codes[held:], _ROWS_SEEN)
        chances["network"] = model_file.network_chances(trial, scaled[judged])
    best = max([*((name,) for name in chances), tuple(chances)], key=match)
    if "forest" in best:
        arrays |= _forest(x, codes)
    if "network" in best:
        arrays |= network.taught(scaled, codes, _ROWS_SEEN // 3)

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
        "reach": _REACH * float(np.quantile(model_file.remoteness(scaled), 0.999)),
        # The chances are of matching the run, which is itself only so sure.
        "ceiling": min(1.0, strength * match(best) / float(sure)),
        "match": match(best),
    }
    return ModelFile(header, arrays)


def _forest(x: np.ndarray, codes: np.ndarray) -> Arrays:
    """Centred, since scikit-learn's trees work in float32."""
    centre, leaves = np.median(x, axis=0), _NODES // _TREES // 2
    forest = RandomForestClassifier(_TREES, max_features=0.4, max_leaf_nodes=leaves, random_state=0)
    trees = [each.tree_ for each in forest.fit((x - centre).clip(-1e30, 1e30), codes).estimators_]
    roots, nodes = np.cumsum([0, *(tree.node_count for tree in trees[:-1])]), []
    for root, tree in zip(roots, trees, strict=True):
        leaf, label = tree.children_left < 0, forest.classes_[tree.value[:, 0].argmax(axis=1)]
        asks = np.where(leaf, -1, tree.feature)
        below = np.where(leaf, label, tree.children_left + root)
        cuts = np.where(leaf, 0, tree.threshold + centre[asks])
        nodes.append((asks, cuts, below, np.where(leaf, 0, tree.children_right + root)))
    asks, cuts, below, above = map(np.concatenate, zip(*nodes, strict=True))
    links = {"roots": roots, "asks": asks, "below": below, "above": above}
    return {name: each.astype(np.int32) for name, each in links.items()} | {"cuts": cuts}


class _Network:
    def __init__(self, width: int, count: int) -> None:
        hidden = int(np.clip(_WEIGHTS // (width + count), 16, _HIDDEN))
        self._learner = MLPClassifier(hidden, alpha=0.5, learning_rate_init=2e-3, random_state=0)
        # scikit-learn gives two classes one output, so there is a third that no row has.
        self._count, self._classes = count, np.arange(max(count, 3))

    def taught(self, x: np.ndarray, codes: np.ndarray, rows_seen: int) -> Arrays:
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
