"""The model file: a small classifier that labels new rows without the store.

It is a NumPy .npz archive with no pickle. `header` is JSON, and docs/exports.md names the rest.
Files of every version must load for good, so nothing here rests on the guided model's experts.
"""

import io
import json
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from relcon_dask.errors import InputError
from relcon_dask.export.model_checks import check_arrays, check_header
from relcon_dask.export.quantities import Quantity, evaluate
from relcon_dask.guided.forest import LEAF, Forest
from relcon_dask.guided.islands import are_wordless
from relcon_dask.guided.metric import dense_columns, word_codes
from relcon_dask.guided.outliers import Usual, discounted
from relcon_dask.guided.vocabulary import word_vectors
from relcon_dask.locations import Location
from relcon_dask.numerics.rows import Rows, unit_rows
from relcon_dask.plan import read_rows
from relcon_dask.runs.drift import Reference, map_and_sample, noted_drift
from relcon_dask.runs.predict import Prediction, lines_of
from relcon_dask.runtime import active_runtime
from relcon_dask.tables import Encoding, Table
from relcon_dask.taxonomy import Taxonomy
from relcon_dask.wording import unused_name

FORMAT, VERSION = "relcon-dask model", 2
Arrays = dict[str, np.ndarray]
_STEP = 4096  # rows at a time


def is_model_file(path: Any) -> bool:
    """A store is a folder, so any file is taken for one."""
    location = Location.of(path)
    if "://" in location.url and not location.url.endswith(".npz"):
        return False  # only a store's own errors should speak of its server
    return location.is_file()


@dataclass(frozen=True)
class ModelFile:
    header: dict[str, Any]
    arrays: Arrays

    @classmethod
    def read(cls, path: Any) -> "ModelFile":
        location = Location.of(path)
        content = location.read()
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as archive:
                arrays = dict(archive)
            header = json.loads(arrays.pop("header").tobytes())
            kind, version = header["format"], header["version"]
        except Exception:  # damage shows in zipfile, zlib, NumPy or json, with no common base
            kind = None
        if kind != FORMAT:
            raise InputError(
                f"{location.name} is neither a store nor a whole model file. `relcon export` writes"
                " one."
            )
        if version not in range(1, VERSION + 1):
            raise InputError(
                f"The model file {location.name} has version {version}, and this release reads"
                f" versions up to {VERSION}. Upgrade relcon-dask."
            )
        file = cls(header, arrays)
        try:
            file._try_out()
        except Exception as error:
            cause = str(error).rstrip(".") if isinstance(error, InputError) else repr(error)
            raise InputError(
                f"The model file {location.name} is damaged: {cause}. `relcon export` writes it"
                " afresh."
            ) from None
        return file

    def _try_out(self) -> None:
        """Check how its parts fit together, and then label one row."""
        check_header(self.header, self.encoding)
        check_arrays(self.arrays, self.header, self.encoding)
        with np.errstate(all="ignore"):
            self._block(np.zeros((1, self.encoding.width)))
        self._name_columns(np.array(self.header["labels"]))

    def to_bytes(self) -> bytes:
        header = json.dumps({"format": FORMAT, "version": VERSION} | self.header)
        arrays: dict[str, Any] = self.arrays | {"header": np.frombuffer(header.encode(), np.uint8)}
        np.savez_compressed(file := io.BytesIO(), **arrays)
        return file.getvalue()

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding.from_json(json.dumps(self.header["encoding"]))

    @cached_property
    def _forest(self) -> Forest:
        return forest_of(self.arrays, len(self.header["quantities"]), len(self.names))

    @property
    def names(self) -> dict[int, str]:
        return dict(zip(self.header["labels"], self.header["names"], strict=True))

    def predict(self, table: Table) -> Prediction:
        """Label a table that was opened with this `encoding`."""
        size = read_rows(table.n_columns, table.is_sparse)
        with active_runtime() as runtime:
            (labels, strengths, unusual), new = map_and_sample(runtime, self._block, table, size)
        drift = noted_drift(new, self._reference, self._unused_columns)
        return Prediction(labels, strengths, unusual, drift)

    @cached_property
    def _unused_columns(self) -> list[str]:
        """Plain numbers apart. A file does not name the ignored columns, but they are here."""
        watched = self.arrays.get("drift_origins", self.encoding.origins[self.arrays["columns"]])
        used = {self.encoding.columns[origin] for origin in watched}
        return [name for name in self.encoding.kinds if name not in used]

    def _reference(self) -> Reference | None:
        """The files of earlier releases have none."""
        if "drift_columns" not in self.arrays:
            return None
        return Reference(**{f.name: self.arrays[f"drift_{f.name}"] for f in fields(Reference)})

    def prediction_table(self, table: Table) -> pd.DataFrame:
        """With the columns that a store gives."""
        prediction = self.predict(table)
        return lines_of(prediction, table, self._name_columns(prediction.labels))

    def _name_columns(self, labels: np.ndarray) -> dict[str, Any]:
        if not self.header["named"]:
            return {}
        known = {-1: unused_name(-1, self.names.values())} | self.names
        plain = set(known.values()) - set(self.header.get("paths", ()))
        taxonomy = Taxonomy(plain)
        return taxonomy.columns(known, labels, taxonomy.depth(self.header.get("paths", ())))

    def _block(self, block: Rows) -> tuple[np.ndarray, ...]:
        parts, arrays, labels = [], self.arrays, np.array(self.header["labels"])
        header, encoding = self.header, self.encoding
        facts, asked = (
            [Quantity(*q) for q in header.get(key, ())] for key in ("facts", "quantities")
        )
        for start in range(0, block.shape[0], _STEP):
            rows = block[start : start + _STEP]
            filled = encoding.fill(rows)
            scaled, each = scaled_columns(arrays, filled, header["cosine"]), []
            if "weights_1" in arrays:
                each.append(network_chances(arrays, np.c_[scaled, evaluate(facts, rows, encoding)]))
            if "roots" in arrays:
                each.append(self._forest.chances(evaluate(asked, rows, encoding), len(labels)))
            if "imitation_weights" in arrays:
                each.append(imitation_chances(arrays, filled, header["cosine"]))
            chances, beyond = np.mean(each, axis=0), self._remoteness(rows, filled, scaled)
            if wordless := header.get("wordless"):
                is_blank = are_wordless(rows, np.array(wordless["columns"]))
                chances[is_blank] = labels == wordless["label"]
            strengths = discounted(chances.max(axis=1) * header["ceiling"], beyond)
            unusual = beyond > 1
            is_outlier = unusual & header.get("outliers", False)
            parts.append(
                (np.where(is_outlier, -1, labels[chances.argmax(axis=1)]), strengths, unusual)
            )
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def _remoteness(self, rows: Rows, filled: Rows, scaled: np.ndarray) -> np.ndarray:
        """Over 1 for an unusual row."""
        if "reach" in self.header:  # version 1
            return np.where(
                (scaled**2).sum(axis=1) > self.header["reach"] * len(scaled.T), np.inf, 0
            )
        usual = Usual(**{each.name: self.arrays[f"usual_{each.name}"] for each in fields(Usual)})
        return usual.remoteness(filled if self.header["filled"] else rows)


def scaled_columns(arrays: Arrays, rows: Rows, cosine: bool) -> np.ndarray:
    """asinh((value − centre) / scale), which tames long tails."""
    values = dense_columns(unit_rows(rows) if cosine else rows, arrays["columns"])
    return np.arcsinh((values - arrays["centre"]) / arrays["scale"]).astype(np.float32)


def bearings(arrays: Arrays, rows: Rows, cosine: bool) -> np.ndarray:
    """The scaled columns, with tails that are hardly tamed, as vectors of length 1."""
    scaled = scaled_columns(arrays | {"scale": 4 * arrays["scale"]}, rows, cosine)
    return np.asarray(unit_rows(scaled), np.float32)


def imitation_features(arrays: Arrays, rows: Rows, cosine: bool) -> np.ndarray:
    """The bearings, their soft assignment to some centres at two sharpnesses, and 1."""
    z = bearings(arrays, rows, cosine)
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
    links = {"roots": forest.roots, "asks": forest.columns, "below": forest.children}
    links |= {"above": above}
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
