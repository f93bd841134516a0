"""Guided: the model of the answers. Workers sum up the fragments; the driver fits the sample."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from relcon_dask.guided import experts, fragments, tree
from relcon_dask.guided.assistance import assisted_fit
from relcon_dask.guided.config import Config
from relcon_dask.guided.evidence import Evidence, Names
from relcon_dask.guided.fit import Fitted
from relcon_dask.guided.island_segments import LEFT, with_islands
from relcon_dask.guided.layout import Layout
from relcon_dask.guided.metric import Metric, blank_rows, text_points
from relcon_dask.guided.model import Model
from relcon_dask.guided.sample import Sample, isolation, shares_of_table
from relcon_dask.guided.text_experts import Bearings, Topics, Words
from relcon_dask.stages.edges import read_edges
from relcon_dask.stages.geometry import Geometry, Seen, likeliest_of_guesses
from relcon_dask.stages.pool import Pool
from relcon_dask.stages.records import arrays_of, read_record
from relcon_dask.stages.work import Context, Work, stage
from relcon_dask.store import Stage
from relcon_dask.store.arrays import take_rows

_KINDS: dict[str, type[experts.Expert]] = {
    kind.__name__: kind
    for kind in (
        experts.Cut,
        experts.Mixture,
        experts.KernelMachine,
        experts.Trees,
        Words,
        Bearings,
        Topics,
    )
}
_PAST_COPIES = 0.01  # the copies that a row counts as, if it is no longer in the table


class Grouped(NamedTuple):
    """The results of `tree.groups_and_trees`."""

    groups: fragments.Summary
    group: np.ndarray  # of each fragment
    early: np.ndarray  # the merges that made the groups
    trees: list[tree.Tree]

    def merges(self, of_groups: np.ndarray) -> np.ndarray:
        """A tree over the fragments, from one over the groups."""
        first = np.unique(self.group, return_index=True)[1]
        return np.vstack([self.early, first[of_groups]])


class Placed(NamedTuple):
    """A pool in a geometry."""

    sample: Sample
    seen: Seen
    pool: Pool
    grouped: Grouped
    metric: Metric


class Verdicts(NamedTuple):
    """A fit, with the segment and the chance that it leaves each row of its pool."""

    fitted: Fitted
    segments: np.ndarray
    chances: np.ndarray
    of_island: np.ndarray  # the segment of each island, or `LEFT`

    @property
    def n_segments(self) -> int:
        """The model's, and then those that islands add."""
        return self.fitted.chances.shape[1]


class Trained(NamedTuple):
    """All that it takes to label a table as an interview has labelled its sample."""

    stages: dict[str, Stage]  # the metric, and the published stages of the sample
    arrays: dict[str, Any]  # those of the stage "model"
    numbers: np.ndarray  # that each segment goes by


def grouped(context: Context, geometry: Geometry, n_clusters: int | None) -> Grouped:
    then = partial(tree.groups_and_trees, n_clusters=n_clusters)
    summarise, blocks = partial(_summarise, geometry), geometry.points["x"].pieces
    return Grouped(*context.reduce("model", summarise, blocks, fragments.total, then))


def _summarise(geometry: Geometry, block: int) -> fragments.Summary:
    x = geometry.points["x"]
    near, apart = read_edges(geometry.neighbors, block, keep=False).table()
    vectors = (geometry.fragments[name].whole() for name in ("scale", "mass", "fragment"))
    return fragments.summarise(x.read_block(block), near, apart, int(x.bounds[block]), *vectors)


def seen_in(geometry: Geometry, pool: Pool, rows: np.ndarray, group: np.ndarray) -> Seen:
    """`rows` say where the first of the pool's rows are among those that made the geometry."""
    points = geometry.points
    point = points["point_of_row"].take(rows, keep=False)
    located = take_rows(point, points["x"].bounds, geometry.located)
    return geometry.seen(pool.values, group, located)


def placed(geometry: Geometry, found: Grouped, pool: Pool, seen: Seen) -> Placed:
    near, apart = seen.nearest
    metric = read_record(geometry.metric, Metric)
    fragment = geometry.fragments["fragment"].take(near[:, 0], keep=False)
    scales = geometry.fragments["scale"].take(near.ravel(), keep=False).reshape(near.shape)
    sample = Sample(
        view=seen.view,
        mass=shares_of_table(np.where(pool.counts > 0, pool.weights, _PAST_COPIES)),
        past=pool.counts == 0,
        isolation=isolation(apart),
        scale=np.median(scales, axis=1),
        group=found.group[fragment],
        groups=found.groups,
        trees=found.trees,
        optimism=metric.optimism,
        discrete=metric.discrete,
        unrelated=metric.unrelated,
        n_flags=len(metric.blanks),
        embedded=metric.embedded,
        novel=pool.novel,
        blank=blank_rows(metric, pool.values),
    )
    return Placed(sample=sample, seen=seen, pool=pool, grouped=found, metric=metric)


def verdicts(
    where: Placed,
    evidence: Evidence,
    delegated: Evidence,
    names: Names,
    layout: Layout,
    config: Config,
) -> Verdicts:
    """The one fit. A row with blanks that no answer is about is judged as any new row would be."""
    sample, seen, islands = where.sample, where.seen, where.pool.islands
    points, idle = (text_points(where.metric, layout, x) for x in (names.points, names.idle))
    names = names._replace(points=points, idle=idle)
    island = where.pool.island
    heeded = islands.heeded(layout, where.metric.weights)
    island = np.where(np.append(heeded, False)[island], island, -1)
    fitted = assisted_fit(sample, evidence, delegated, config, names)
    may_add = not config.n_clusters
    fitted, of_island = with_islands(fitted, island, len(islands), sample.mass, evidence, may_add)
    segments, chances = fitted.chances.argmax(axis=1), fitted.chances.max(axis=1)
    free = ~np.isin(seen.gaps, evidence.answered)
    free &= np.append(of_island, LEFT)[island[seen.gaps]] == LEFT
    if free.any():
        guessed, support = likeliest_of_guesses(fitted.model, seen.guesses)
        segments[seen.gaps[free]], chances[seen.gaps[free]] = guessed[free], support[free]
    return Verdicts(fitted, segments, chances, of_island)


@stage("model", revision=12)
def fit_model(
    work: Work,
    geometry: Geometry,
    sample: Stage,
    evidence: Evidence,
    delegated: Evidence,
    names: list[str],
    meanings: Names,
    layout: Layout,
    config: Config,
) -> None:
    """`evidence` has people's answers about the sampled rows, and `delegated` assistants'."""
    found = grouped(work.context, geometry, config.n_clusters)
    pool = Pool.read(sample, len(geometry.metric["weights"].read()))
    [seen] = work.map(_seen, [sample], geometry, found.group)
    where = placed(geometry, found, pool, seen)
    result = verdicts(where, evidence, delegated, meanings, layout, config)
    work.keep(**model_arrays(where, result, names))


def _seen(sample: Stage, geometry: Geometry, group: np.ndarray) -> Seen:
    pool = Pool.read(sample, len(geometry.metric["weights"].read()))
    return seen_in(geometry, pool, pool.rows[pool.rows >= 0], group)


def model_arrays(where: Placed, result: Verdicts, names: list[str]) -> dict[str, Any]:
    fitted, model, sample = result.fitted, result.fitted.model, where.sample
    return {
        **arrays_of_model(model),
        **arrays_of(fitted.calibration),
        **arrays_of(where.pool.islands, "island_"),
        "island_segments": result.of_island,
        "names": names,
        "kind": [fitted.answer_kind],
        "group": where.grouped.group,
        "merges": where.grouped.merges(fitted.merges(sample)),
        "sampled_hash": where.pool.hashes,
        "sampled_segment": result.segments,
        "sampled_chance": result.chances,
    }


def keep_trained(context: Context, trained: Trained) -> Stage:
    """Make its stages the run's own, and give the model's."""
    for name, each in trained.stages.items():
        context.progress.uses(each.path)
        context.stages[name] = context.store.copy_of(each)
    return _keep_model(context, trained.arrays)


@stage("model")
def _keep_model(work: Work, arrays: dict[str, Any]) -> None:
    work.keep(**arrays)


def arrays_of_model(model: Model) -> dict[str, Any]:
    kinds = [type(expert).__name__ for expert in model.experts.values()]
    arrays = {"count": model.count, "experts": list(model.experts), "expert_kinds": kinds}
    for name, expert in model.experts.items():
        arrays |= arrays_of(expert, f"{name}_")
    return arrays | {"weights": model.weights, "reserved": model.reserved, "empty": model.empty}


def read_model(stored: Stage) -> Model:
    listed = zip(stored["experts"].whole(), stored["expert_kinds"].whole(), strict=True)
    found = {str(name): read_record(stored, _KINDS[kind], f"{name}_") for name, kind in listed}
    lists = {name: stored[name].whole() for name in ("reserved", "empty") if name in stored}
    return Model(stored.number("count"), found, stored["weights"].whole(), **lists)
