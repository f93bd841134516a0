"""What scikit-learn has done to the rows on their way to `fit`.

Cross-validation slices each argument that is as long as X, and passes any other whole. So a dict by
row number reaches `fit` beside some of the rows, and nothing that `fit` is given shows it. A
pipeline may drop a frame's index as quietly. No API tells of either, so the callers are looked at.
"""

import inspect
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Arrival(NamedTuple):
    """How the rows of X came to `fit`."""

    indexes: tuple[pd.Index, ...] = ()  # that of X as a pandas frame, and before any pipeline
    fold: np.ndarray | None = None  # their numbers in the whole table, unless they are just that
    whole: Any = None  # that table, as it was given

    @property
    def has_ambiguous_index(self) -> bool:
        """Whether an answer's 3 could be a label of one of those indexes, or a position."""
        numeric = [each for each in self.indexes if each.dtype.kind in "iuf"]
        return not all(each.equals(pd.RangeIndex(len(each))) for each in numeric)


def arrival_of(X: Any, arguments: Collection[Any]) -> Arrival:
    """For a `fit` that is under way. It is in a fold if its `arguments` came through one."""
    frames = [X, *(variables.get("X") for variables in _callers_in("sklearn.pipeline"))]
    indexes = tuple(each.index for each in frames if isinstance(each, pd.DataFrame))
    splits = [each for each in _callers_in("sklearn.model_selection") if "train" in each]
    # An estimator of the user's own may have made its answers from the fold's rows.
    if not splits or not _passes_on(splits[0], arguments):
        return Arrival(indexes)
    rows: Any = slice(None)
    for split in splits:  # several, in nested cross-validation
        whole = split["X"]
        rows = np.arange(n_rows_of(whole))[split["train"]][rows]
    if np.array_equal(rows, np.arange(n_rows_of(whole))):
        return Arrival(indexes)
    return Arrival(indexes, fold=rows, whole=whole)


def n_rows_of(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def _callers_in(package: str) -> Iterator[Mapping[str, Any]]:
    """The variables of each of its functions that are under way, the innermost first."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith(package):
            yield frame.f_locals
        frame = frame.f_back


def _passes_on(variables: Mapping[str, Any], arguments: Collection[Any]) -> bool:
    given = {id(each) for each in arguments if each is not None}
    keywords = [each for each in variables.values() if isinstance(each, dict)]
    return any(id(value) in given for each in keywords for value in each.values())
