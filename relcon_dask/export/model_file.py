"""The model file: a small classifier that labels new rows without the store.

It is a NumPy .npz archive with no pickle. `header` is JSON, and the manual names the rest.
Files of every version must load for good, so nothing here rests on the guided model's experts.
"""

import io
import json
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.errors import InputError
from relcon_dask.export.classifiers import (
    Arrays,
    forest_of,
    imitation_chances,
    network_chances,
    scaled_columns,
)
from relcon_dask.export.model_checks import check_arrays, check_header
from relcon_dask.export.quantities import Quantity, evaluate
from relcon_dask.guided.forest import Forest
from relcon_dask.guided.islands import are_wordless
from relcon_dask.guided.outliers import Usual, discounted
from relcon_dask.locations import Location
from relcon_dask.numerics.rows import Rows
from relcon_dask.plan import read_rows
from relcon_dask.runs.drift import Reference, map_and_sample, noted_drift
from relcon_dask.runs.predict import Prediction, lines_of
from relcon_dask.runtime import active_runtime
from relcon_dask.tables import Encoding, Table
from relcon_dask.taxonomy import Taxonomy
from relcon_dask.wording import unused_name

FORMAT, VERSION = "relcon-dask model", 2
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
        file = io.BytesIO()
        np.savez_compressed(file, **arrays)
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
        """A file need not have one."""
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
        header, arrays, encoding = self.header, self.arrays, self.encoding
        labels = np.array(header["labels"])
        facts = [Quantity(*each) for each in header.get("facts", ())]
        asked = [Quantity(*each) for each in header["quantities"]]
        parts = []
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
            likeliest = labels[chances.argmax(axis=1)]
            parts.append((np.where(is_outlier, -1, likeliest), strengths, unusual))
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def _remoteness(self, rows: Rows, filled: Rows, scaled: np.ndarray) -> np.ndarray:
        """Over 1 for an unusual row."""
        if "reach" in self.header:  # version 1
            return np.where(
                (scaled**2).sum(axis=1) > self.header["reach"] * len(scaled.T), np.inf, 0
            )
        usual = Usual(**{each.name: self.arrays[f"usual_{each.name}"] for each in fields(Usual)})
        return usual.remoteness(filled if self.header["filled"] else rows)
