"""Guided: the model of the answers. Workers sum up the fragments; the driver fits the sample."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from relcon_dask.guided import experts, fragments, tree
from relcon_dask.guided.calibration import calibrate
from relcon_dask.guided.fit import Fitted, fit
from relcon_dask.guided.likelihood import Evidence
from relcon_dask.guided.metric import Metric, completed, dense_columns
from relcon_dask.guided.model import Model
from relcon_dask.guided.outliers import isolation, reaches
from relcon_dask.guided.sample import VOTERS, Sample, View, neighborhood_shares, shares_of_table
from relcon_dask.numerics.nearest import Nearest
from relcon_dask.numerics.rows import Rows, unit_rows
from relcon_dask.params import Answers, Manner
from relcon_dask.stages.data import sample_values
from relcon_dask.stages.edges import read_edges
from relcon_dask.stages.records import keep_record, read_record
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage
from relcon_dask.store.arrays import take_rows

_KINDS: dict[str, type[experts.Expert]] = {
    kind.__name__: kind
    for kind in (experts.Cut, experts.Mixture, experts.KernelMachine, experts.Trees)
}


@dataclass(frozen=True)
class Geometry:
    """The stages that say where rows lie."""

    metric: Stage
    points: Stage
    neighbors: Stage
    fragments: Stage

    def cells(self, rows: Rows) -> np.ndarray:
        """The columns that the metric keeps, with their blanks."""
        rows = unit_rows(rows) if self.metric.number("cosine") else rows
        return dense_columns(rows, self.metric["columns"].whole())

    def located(self, block: int) -> np.ndarray:
        """A line of 32-bit cells for each point of a block, which `unpacked` takes apart."""
        near, apart = (a[:, : VOTERS - 1] for a in read_edges(self.neighbors, block, False).table())
        x = self.points["x"]
        own = np.arange(*x.bounds[block : block + 2], dtype=np.int32)[:, None]
        floats = x.read_block(block), np.zeros(own.shape, np.float32), apart
        return np.hstack([*(part.view(np.int32) for part in floats), own, near])

    def unpacked(self, lines: np.ndarray) -> tuple[np.ndarray, Nearest]:
        """The points; and for each, itself and then its nearest under D̃."""
        x, rest = np.hsplit(lines, [self.points["x"].shape[1]])
        apart, near = (part.copy() for part in np.hsplit(rest, 2))
        return x.copy().view(np.float32), Nearest(near, apart.view(np.float32))

    def view(self, values: np.ndarray, x: np.ndarray, nearest: Nearest, group: np.ndarray) -> View:
        """`values` are `cells` with no blanks, and `group` has each fragment's."""
        groups = group[self.fragments["fragment"].whole()[nearest.indices]]
        around = neighborhood_shares(groups, nearest.distances, int(group.max()) + 1)
        return View(values[:, read_record(self.metric, Metric).ruled], x, around)


@stage("model", revision=2)
def fit_model(
    work: Work,
    geometry: Geometry,
    sampled: Stage,
    answers: Answers,
    answer_kind: str,
    n_clusters: int | None,
) -> None:
    """`answers` name the sampled rows."""
    metric, blocks = read_record(geometry.metric, Metric), geometry.points["x"].pieces
    grouped = partial(tree.groups_and_trees, n_clusters=n_clusters)
    summarise = partial(_summarise, geometry)
    groups, group, early, trees = work.reduce(summarise, blocks, fragments.total, grouped)
    [(view, nearest, own_group)] = work.map(_viewed, [sampled], geometry, group)
    sample = Sample(view, shares_of_table(sampled["counts"].read()), own_group, groups)

    evidence = Evidence.of(answers)
    fitted = fit(sample, trees, evidence, answer_kind, n_clusters, metric.optimism)
    _keep_model(work, fitted.model)
    drawn = answers.examples[answers.manners_of("examples") == Manner.DRAWN, 0]
    keep_record(work, calibrate(fitted, evidence, sample, drawn))
    work.keep(names=np.unique(answers.names.astype(str)), kind=[fitted.start.partition.reading])
    work.keep(settled=evidence.named, posterior=fitted.posterior, group=group)
    labels = fitted.chances.argmax(axis=1)
    work.keep(reach=reaches(view.points, isolation(nearest.distances), labels, fitted.model.count))
    first = np.unique(group, return_index=True)[1]
    work.keep(merges=np.vstack([early, first[_merges_within_segments(sample, fitted)]]))


def _viewed(
    sampled: Stage, geometry: Geometry, group: np.ndarray
) -> tuple[View, Nearest, np.ndarray]:
    """The sampled rows as the experts see them, their neighbours, and their own groups."""
    points, metric = geometry.points, read_record(geometry.metric, Metric)
    point = points["point_of_row"].take(sampled["rows"].read(), keep=False)
    x, nearest = geometry.unpacked(take_rows(point, points["x"].bounds, geometry.located))
    values = completed(metric, geometry.cells(sample_values(sampled, len(metric.weights))))
    own_group = group[geometry.fragments["fragment"].whole()[point]]
    return geometry.view(values, x, nearest, group), nearest, own_group


def _summarise(geometry: Geometry, block: int) -> fragments.Summary:
    x, (near, apart) = geometry.points["x"], read_edges(geometry.neighbors, block, False).table()
    vectors = (geometry.fragments[name].whole() for name in ("scale", "mass", "fragment"))
    return fragments.summarise(x.read_block(block), near, apart, int(x.bounds[block]), *vectors)


def _merges_within_segments(sample: Sample, fitted: Fitted) -> np.ndarray:
    """A tree in which groups join their own segment first, so that finer levels split segments."""
    start = fitted.start.partition
    if start.tree is not None and not len(fitted.said):
        return start.tree.merges
    tally = fragments.membership(sample.group, len(sample.groups.ids)) @ fitted.chances
    segment = np.where(tally.any(axis=1), tally.argmax(axis=1), -1 - sample.groups.ids)
    return tree.grow(sample.groups, tree.LINKAGES[-1], cells=segment).merges


def _keep_model(work: Work, model: Model) -> None:
    kinds = [type(expert).__name__ for expert in model.experts.values()]
    work.keep(
        count=model.count, experts=list(model.experts), expert_kinds=kinds, weights=model.weights
    )
    for name, expert in model.experts.items():
        keep_record(work, expert, f"{name}_")


def read_model(stored: Stage) -> Model:
    listed = zip(stored["experts"].whole(), stored["expert_kinds"].whole(), strict=True)
    found = {str(name): read_record(stored, _KINDS[kind], f"{name}_") for name, kind in listed}
    return Model(stored.number("count"), found, stored["weights"].whole())
