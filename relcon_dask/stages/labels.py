"""Guided: the last pass, which gives each row, fitted or new, its segment and its strength."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from relcon_dask.guided.calibration import Calibration
from relcon_dask.guided.metric import Metric, completed, completions, points_of
from relcon_dask.guided.outliers import isolation
from relcon_dask.guided.sample import VOTERS
from relcon_dask.numerics.nearest import Nearest
from relcon_dask.numerics.rows import Rows, find_hashes
from relcon_dask.params import Answers, Manner
from relcon_dask.stages import shuffle
from relcon_dask.stages.data import Scan, unchanged
from relcon_dask.stages.lookup import Lookup, evenly_thinned, in_range, stored_cells
from relcon_dask.stages.model import Geometry, read_model
from relcon_dask.stages.records import read_record
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Parts, Stage

DONORS = 5  # a row with blanks is judged as each of so many donors would complete it
_CELLS = 2**20  # of chances at a time


class Assignment(NamedTuple):
    segments: np.ndarray  # int32, never −1
    strengths: np.ndarray  # float32
    outliers: np.ndarray  # bool


@dataclass(frozen=True)
class Labeller:
    geometry: Geometry
    model: Stage
    exact: bool

    @property
    def lookup(self) -> Lookup:
        return stored_cells(self.geometry.points, self.exact)

    def __call__(self, rows: Rows, located: np.ndarray | None = None) -> Assignment:
        """Rows that were fitted come with their lines of `Geometry.located`."""
        geometry, model, parts = self.geometry, read_model(self.model), []
        metric, group = read_record(geometry.metric, Metric), self.model["group"].whole()
        calibration, reach = read_record(self.model, Calibration), self.model["reach"].whole()

        def placed(values: np.ndarray, among: Lookup) -> tuple[np.ndarray, Nearest]:
            x = in_range(points_of(metric, values))
            return x, among.nearest(x, VOTERS)

        def chances(values: np.ndarray, x: np.ndarray, nearest: Nearest) -> tuple[np.ndarray, ...]:
            view, step = geometry.view(values, x, nearest, group), max(_CELLS // model.width, 64)
            found = [model.likeliest(view.take(slice(i, i + step))) for i in range(0, len(x), step)]
            return tuple(map(np.concatenate, zip(*found, strict=True)))

        step = max(8 * _CELLS // len(metric.columns), 1)
        for start in range(0, rows.shape[0], step):
            cells = geometry.cells(rows[start : start + step])
            values = completed(metric, cells)
            if located is None:
                x, nearest = placed(values, self.lookup)
            else:
                x, nearest = geometry.unpacked(located[start : start + step])
            segments, chance = chances(values, x, nearest)
            if len(gaps := np.flatnonzero(np.isnan(cells).any(axis=1))):
                few = evenly_thinned(geometry.points, self.exact)
                guesses = [
                    chances(each, *placed(each, few))
                    for each in completions(metric, cells[gaps], DONORS)
                ]
                segments[gaps], chance[gaps] = _pooled(*map(np.array, zip(*guesses, strict=True)))
            beyond = np.maximum(isolation(nearest.distances) / reach[segments], 1)
            strengths = calibration.strengths(chance) / beyond**2
            parts.append((segments, strengths.astype(np.float32), beyond > 1))
        return Assignment(*map(np.concatenate, zip(*parts, strict=True)))


def _pooled(segments: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The segment with the most support among (guesses, rows), and its mean chance."""
    support = ((segments[:, None] == segments) * chances).mean(axis=1)
    best = support.argmax(axis=0), np.arange(segments.shape[1])
    return segments[best], support[best]


@stage("labels", revision=2)
def label_rows(
    work: Work,
    scan: Scan,
    geometry: Geometry,
    sampled: Stage,
    model: Stage,
    answers: Answers,
    exact: bool,
    outliers: bool,
) -> None:
    """`answers` name rows of the table."""
    own, points = work.stage, geometry.points
    wanted = partial(_points_of_rows, points, scan.bounds)
    located = shuffle.gather(work, wanted, scan.bounds, geometry.located, points["x"].bounds)
    dtypes = "int32", "float32", "bool", "uint64"
    found = [
        own.add_parts(f"scratch_{name}", scan.bounds, dtype)
        for name, dtype in zip((*Assignment._fields, "hash"), dtypes, strict=True)
    ]
    items = list(zip(scan.rereads(), located, strict=True))
    work.each(_label_block, Labeller(geometry, model, exact), writes=found, own=items)
    work.drop_caches()
    vectors = [own.add_long(name, scan.table.n_rows) for name in ("cluster", "strength", "hash")]
    writes = [own.add_whole("numbers"), *vectors]
    work.once(_finish, found, sampled, model, answers, outliers, writes=writes)


def _points_of_rows(points: Stage, bounds: np.ndarray, block: int) -> np.ndarray:
    return points["point_of_row"].take(np.arange(*bounds[block : block + 2]))


def _label_block(item: tuple[Any, shuffle.Delivery], label: Labeller) -> tuple[np.ndarray, ...]:
    rows, hashes = unchanged(item[0])
    return *label(rows, item[1].read(np.int32)), hashes


def _finish(
    parts: list[Parts], sampled: Stage, model: Stage, answers: Answers, outliers: bool
) -> tuple[np.ndarray, ...]:
    found, hashes = Assignment(*(array.read() for array in parts[:-1])), parts[-1].read()
    _settle(found, hashes, sampled, model, answers)
    numbers = numbers_by_size(found.segments, model.number("count"))
    return numbers, final_labels(found, numbers, outliers), found.strengths, hashes


def _settle(
    found: Assignment, hashes: np.ndarray, sampled: Stage, model: Stage, answers: Answers
) -> None:
    """Rows that answers name, and their copies, go by those answers too.

    An example keeps its name, whatever the model thinks, if the analyst has moved it, or if the
    model has no opinion: of the only example of a name, or one of too many to fit on.
    """
    rows, posterior = sampled["rows"].read()[model["settled"].read()], model["posterior"].read()
    examples, names = answers.examples[:, 0], answers.names.astype(str)
    segments = np.searchsorted(np.array(model["names"].read().tolist(), str), names)
    alone = np.bincount(np.unique(np.c_[segments, examples], axis=0)[:, 0])[segments] == 1
    firm = (
        alone
        | (answers.manners_of("examples") == Manner.FIRM)
        | ~np.isin(hashes[examples], hashes[rows])
    )
    keys, first = np.unique(hashes[np.r_[examples[firm][::-1], rows]], return_index=True)
    if len(keys):
        segments = np.r_[segments[firm][::-1], posterior.argmax(axis=1)][first]
        chances = np.r_[np.ones(firm.sum()), posterior.max(axis=1)][first]
        named, at = find_hashes(hashes, keys)
        found.segments[named] = segments[at]
        strengths = read_record(model, Calibration).strengths(chances)[at]
        found.strengths[named] = np.where(found.outliers[named], found.strengths[named], strengths)


def numbers_by_size(segments: np.ndarray, count: int) -> np.ndarray:
    """The number that users see for each segment: 0 for the largest, and of equals, the first."""
    first = np.full(count, len(segments))
    first[segments[::-1]] = np.arange(len(segments))[::-1]
    return np.argsort(np.lexsort([first, -np.bincount(segments, minlength=count)]))


def final_labels(assigned: Assignment, numbers: np.ndarray, outliers: bool) -> np.ndarray:
    return np.where(assigned.outliers & outliers, -1, numbers[assigned.segments])
