"""The tables that a study runs on: labelled sets, or a user's own with their triplets."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import dask
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import datasets as shipped

from pipelines.quality.suites import GENERATED, shuffled
from pipelines.studies import questions
from pipelines.studies.study import Study
from relcon_dask.answers import read_answers
from relcon_dask.errors import InputError
from relcon_dask.numerics import distances
from relcon_dask.numerics.rows import row_hashes
from relcon_dask.stages.points import plain_points
from relcon_dask.store import fingerprint
from relcon_dask.tables import Table, open_table
from relcon_dask.wording import did_you_mean, quoted

SHIPPED = {
    "iris": shipped.load_iris,
    "wine": shipped.load_wine,
    "breast_cancer": shipped.load_breast_cancer,
    "digits": shipped.load_digits,
}
_GENERATED = {name: make for suite in GENERATED.values() for name, make in suite.items()}


@dataclass(frozen=True)
class Dataset:
    name: str
    rows: Any  # encoded: an array, or a CSR array
    classes: np.ndarray | None = None  # from 1; 0 where a row has none
    own: questions.Given | None = None  # in place of classes: the user's triplets
    odd: bool = False  # whether those all came in the odd-one-out form

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.name, row_hashes(self.rows), self.classes, self.own, self.odd)

    def median_distance(self, metric: str) -> float:
        sample = self.rows[distances.bandwidth_sample(self.rows.shape[0])]
        return distances.median_distance(np.unique(plain_points(sample, metric), axis=0))

    def split(
        self, analyst: questions.Analyst, repeat: int, study: Study
    ) -> tuple[questions.Given, np.ndarray]:
        """The answers for one repeat, and the triplets that are held out."""
        if self.own is not None:
            held = questions.held_fold(self.own.triplets, repeat, study.repeats)
            given = questions.Given(self.own.triplets[~held], self.own.weights[~held])
            return given, self.own.triplets[held]
        assert self.classes is not None
        return questions.simulated(
            analyst, self.name, self.rows, self.classes, repeat, study.held_out
        )


def load_datasets(study: Study, folder: Path | None) -> list[Dataset]:
    """A name is sought in `folder`, then among scikit-learn's sets, then the generated ones."""
    if study.table is not None:
        return [_own(study, **study.table)]
    found = [] if folder is None else sorted([*folder.glob("*.csv"), *folder.glob("*.npz")])
    if folder is not None and not found:
        raise InputError(f"{folder} is not a folder with .npz or .csv files.")
    files, datasets = {path.stem: path for path in found}, []
    for name in dict.fromkeys(map(str, study.datasets or files or SHIPPED)):
        if name in files:
            rows, labels = _read(files[name], study.label_column)
            datasets.append(_labelled(name, rows, labels, study.unlabelled))
        elif name in SHIPPED:
            datasets.append(_labelled(name, *SHIPPED[name](return_X_y=True)))
        elif name in _GENERATED:
            datasets.append(_labelled(name, *_GENERATED[name]()))
        else:
            raise InputError(
                f"{study.path}: there is no data set {quoted(name)}. Give --data a folder that"
                f" holds it as .npz or .csv, or name others with --sets, such as"
                f" {' '.join(SHIPPED)}.{did_you_mean(name, [*files, *SHIPPED, *_GENERATED])}"
            )
    return datasets


def _read(path: Path, label_column: str) -> tuple[np.ndarray, np.ndarray]:
    try:
        if path.suffix == ".npz":
            with np.load(path) as file:
                return _encoded(open_table(file["X"])), file["y"].ravel()
        rows = _encoded(open_table(path, drop_columns=[label_column]))
        text = pd.read_csv(
            path,
            sep=None,
            engine="python",
            usecols=[label_column],
            dtype=str,
            keep_default_na=False,
            encoding="utf-8-sig",
        )
        return rows, text[label_column].to_numpy()
    except (KeyError, OSError, ValueError) as error:
        raise InputError(
            f"{path} is not a labelled set: an .npz file needs arrays X and y, and a .csv file a"
            f" column {quoted(label_column)} (label_column). {error}"
        ) from None


def _labelled(name: str, rows: np.ndarray, labels: np.ndarray, unlabelled: Any = None) -> Dataset:
    if len(labels) != len(rows):
        raise InputError(f"{name} has {len(rows):,} rows but {len(labels):,} labels.")
    column = pd.Series(labels)
    blank = column.astype(str) == ""
    if unlabelled is not None:
        blank |= (column == unlabelled) | (column.astype(str) == str(unlabelled))
    classes = pd.factorize(column.mask(blank))[0] + 1
    sizes = np.bincount(classes)[1:]
    if len(sizes) < 2 or sizes.max() < 2:
        raise InputError(f"{name} needs two classes, one of them with two rows, to give triplets.")
    return Dataset(name, *shuffled((rows, classes)))


def _own(study: Study, data: str, triplets: str, **reading: Any) -> Dataset:
    """Paths are relative to the study file."""
    data, triplets = (p if "://" in p else str(study.path.parent / p) for p in (data, triplets))
    table = open_table(data, **reading)
    answers = read_answers(table, triplets=triplets)
    ordered = answers.only(answers.is_in("kind", ["triplet", "odd one out"]))
    own = questions.Given(ordered["rows"].reshape(-1, 3), ordered["weight"])
    if len(np.unique(np.sort(own.triplets), axis=0)) < study.repeats:
        raise InputError(f"{triplets} has too few triplets for {study.repeats} folds (repeats).")
    for note in [*table.notes, *answers.notes]:
        print(note)
    odd = "triplet" not in ordered.distinct("kind")
    return Dataset(Path(table.name).stem, _encoded(table), own=own, odd=odd)


def _encoded(table: Table) -> Any:
    blocks = dask.compute(*(block.data for block in table.blocks(2**16)), scheduler="sync")
    return sparse.vstack(blocks, format="csr") if table.is_sparse else np.concatenate(blocks)
