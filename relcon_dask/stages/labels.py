"""Guided: the last pass, which gives each row, fitted or new, its segment and its strength."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from relcon_dask.guided.calibration import Calibration
from relcon_dask.guided.island_segments import LEFT
from relcon_dask.guided.islands import Islands
from relcon_dask.guided.outliers import Usual, discounted
from relcon_dask.numerics.rows import Rows, find_hashes
from relcon_dask.stages import shuffle
from relcon_dask.stages.data import Reread, Source, unchanged
from relcon_dask.stages.geometry import Geometry, likeliest, likeliest_of_guesses
from relcon_dask.stages.model import read_model
from relcon_dask.stages.numbering import NEW_ROW, Before, keep_before, numbers_by_size
from relcon_dask.stages.pool import Pool
from relcon_dask.stages.records import read_record
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Parts, Stage

_CELLS = 2**23  # of the input at a time


class Assignment(NamedTuple):
    segments: np.ndarray  # int32, never −1
    strengths: np.ndarray  # float32
    outliers: np.ndarray  # bool


class Position(NamedTuple):
    x: np.ndarray  # under the metric
    point: np.ndarray  # the nearest


@dataclass(frozen=True)
class Labeller:
    geometry: Geometry
    model: Stage
    usual: Usual | None  # with None, no row is unusual

    def __call__(
        self, rows: Rows, located: np.ndarray | None = None
    ) -> tuple[Assignment, Position]:
        """Rows that the geometry was made of may come with their lines of `Geometry.located`."""
        geometry, model, parts = self.geometry.of(self.model), read_model(self.model), []
        group = self.model["group"].whole()
        calibration = read_record(self.model, Calibration)
        islands = read_record(self.model, Islands, "island_")
        step = max(_CELLS // len(geometry.metric["columns"].whole()), 1)
        for start in range(0, rows.shape[0], step):
            part = slice(start, start + step)
            seen = geometry.seen(rows[part], group, None if located is None else located[part])
            segments, chance = likeliest(model, seen.view)
            if len(seen.gaps):
                segments[seen.gaps], chance[seen.gaps] = likeliest_of_guesses(model, seen.guesses)
            remoteness = np.ones(len(segments))
            if self.usual is not None:
                remoteness = self.usual.remoteness(rows[part])
            if len(islands):
                of_island = np.append(self.model["island_segments"].whole(), LEFT)
                settled = of_island[islands.of(rows[part])]
                is_settled = settled != LEFT
                segments[is_settled], chance[is_settled] = settled[is_settled], 1
            strengths = discounted(calibration.strengths(chance), remoteness)
            position = seen.view.points, seen.nearest.indices[:, 0]
            parts.append((segments, strengths, remoteness > 1, *position))
        *assigned, x, point = map(np.concatenate, zip(*parts, strict=True))
        return Assignment(*assigned), Position(x, point)


@stage("labels", revision=4)
def label_rows(
    work: Work, source: Source, label: Labeller, firm: np.ndarray, outliers: bool
) -> None:
    """`firm` has a row and its segment for each example that the model was not fitted on."""
    geometry, points, bounds = label.geometry, label.geometry.points, source.bounds
    wanted = partial(_points_of_rows, points, bounds)
    located = shuffle.gather(work, wanted, bounds, geometry.located, points["x"].bounds)
    found, items = _add_scratch(work, source), list(zip(source.rereads(), located, strict=True))
    work.each(_label_block, label, writes=found, own=items)
    _finish(work, found, label.model, firm, outliers, numbers=None)


@stage("labels")
def label_by_sample(
    work: Work,
    source: Source,
    label: Labeller,
    firm: np.ndarray,
    outliers: bool,
    numbers: np.ndarray,
    before: Before | None,
) -> None:
    """`label_rows`, if the geometry is that of a sample. The segments go by these `numbers`."""
    found = _add_scratch(work, source)
    writes = found + [work.stage.add_parts(name, source.bounds) for name in Position._fields]
    work.each(_place_block, label, writes=writes, own=source.rereads())
    _finish(work, found, label.model, firm, outliers, numbers)
    keep_before(work, before)


@stage("labels")
def label_sample(
    work: Work, pool: Pool, n_rows: int, model: Stage, numbers: np.ndarray, before: Before | None
) -> None:
    """With no pass over the table, so the rows outside the pool get `NEW_ROW`."""
    labels, present = np.full(n_rows, NEW_ROW), pool.rows >= 0
    labels[pool.rows[present]] = numbers[model["sampled_segment"].read()[present]]
    work.put_long("cluster", labels)
    work.keep(numbers=numbers)
    keep_before(work, before)


def _add_scratch(work: Work, source: Source) -> list[Parts]:
    """For the fields of an `Assignment`, and each row's hash."""
    dtypes = {"segments": "int32", "strengths": "float32", "outliers": "bool", "hash": "uint64"}
    return [work.stage.add_parts(f"scratch_{n}", source.bounds, t) for n, t in dtypes.items()]


def _points_of_rows(points: Stage, bounds: np.ndarray, block: int) -> np.ndarray:
    return points["point_of_row"].take(np.arange(*bounds[block : block + 2]))


def _label_block(item: tuple[Reread, shuffle.Delivery], label: Labeller) -> tuple[np.ndarray, ...]:
    reread, located = item
    rows, hashes = unchanged(reread)
    assigned, _ = label(rows, located.read(np.int32))
    return *assigned, hashes


def _place_block(reread: Reread, label: Labeller) -> tuple[np.ndarray, ...]:
    rows, hashes = unchanged(reread)
    assigned, position = label(rows)
    return *assigned, hashes, *position


def _finish(
    work: Work,
    found: list[Parts],
    model: Stage,
    firm: np.ndarray,
    outliers: bool,
    numbers: np.ndarray | None,
) -> None:
    own, n_rows = work.stage, int(found[0].bounds[-1])
    work.drop_caches()
    vectors = [own.add_long(name, n_rows) for name in ("cluster", "strength", "hash")]
    writes = [own.add_whole("numbers"), *vectors]
    work.once(_numbered, found, model, firm, outliers, numbers, writes=writes)


def _numbered(
    parts: list[Parts], model: Stage, firm: np.ndarray, outliers: bool, numbers: np.ndarray | None
) -> tuple[np.ndarray, ...]:
    *assigned, hashes = (array.read() for array in parts)
    found = Assignment(*assigned)
    _settle(found, hashes, model, firm)
    if numbers is None:
        count = model["island_segments"].read().max(initial=model.number("count") - 1) + 1
        numbers = numbers_by_size(found.segments, count)
    return numbers, final_labels(found, numbers, outliers), found.strengths, hashes


def _settle(found: Assignment, hashes: np.ndarray, model: Stage, firm: np.ndarray) -> None:
    """Sampled rows and their copies go as the fit left them, which knew their answers too."""
    rows, answered = firm[::-1].T  # the last answer about a row counts
    keys = np.r_[hashes[rows], model["sampled_hash"].read()]
    keys, first = np.unique(keys, return_index=True)
    segments = np.r_[answered, model["sampled_segment"].read()][first]
    chances = np.r_[np.ones(len(rows)), model["sampled_chance"].read()][first]
    known, at = find_hashes(hashes, keys)
    found.segments[known] = segments[at]
    strengths = read_record(model, Calibration).strengths(chances)[at]
    found.strengths[known] = np.where(found.outliers[known], found.strengths[known], strengths)


def final_labels(assigned: Assignment, numbers: np.ndarray, outliers: bool) -> np.ndarray:
    return np.where(assigned.outliers & outliers, -1, numbers[assigned.segments])
