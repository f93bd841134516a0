"""The whole method on one table in memory, composed of the pieces that the stages run by block."""

from typing import NamedTuple

import numpy as np

from relcon_dask.numerics import kernels, spectrum
from relcon_dask.numerics.features import feature_triplets, triplet_features
from relcon_dask.numerics.graph import Edges, undirected_rows
from relcon_dask.numerics.guided import graph
from relcon_dask.numerics.guided.assign import Assignment, assign
from relcon_dask.numerics.guided.choice import SAMPLE_ROWS, choose_metric
from relcon_dask.numerics.guided.cut import SAMPLE_POINTS, Cut, Sample, grow_and_cut
from relcon_dask.numerics.guided.fragments import summarise, total
from relcon_dask.numerics.guided.metric import Metric, Table, apply_metric
from relcon_dask.numerics.nearest import exact_neighbors
from relcon_dask.numerics.rows import distinct, row_hashes
from relcon_dask.params import Answers


class Result(NamedTuple):
    rows: Assignment  # of each row of the table
    metric: Metric
    merges: np.ndarray
    cut: Cut


def cluster(
    table: Table, answers: Answers, n_clusters: int | None = None, kind: str = "auto"
) -> Result:
    """Cluster the rows of a table. Distinct rows come in the order of their hashes."""
    rows = distinct(row_hashes(table))
    chosen, among = _sample(len(rows.first), SAMPLE_ROWS, answers.renumbered(rows.point_of_row))
    metric = choose_metric(table[rows.first[chosen]], rows.counts[chosen], among, n_clusters, kind)

    points = apply_metric(metric, table)
    first, counts, point_of_row = distinct(row_hashes(points))
    points, answers = points[first], answers.renumbered(point_of_row)

    near, apart = exact_neighbors(points, min(graph.CANDIDATES, len(points) - 1))
    near, apart_modified = _modified(near, apart, counts, answers)

    scale, mass, fragment = graph.split(
        near, apart_modified, graph.capped_counts(counts), n_clusters
    )
    fragments = total([summarise(points, near, apart_modified, 0, scale, mass, fragment)])

    chosen, among = _sample(len(points), SAMPLE_POINTS, answers)
    sample = Sample(points[chosen], mass[chosen], fragment[chosen])
    merges, cut = grow_and_cut(fragments, sample, among, metric, n_clusters)

    pinned = np.full(len(points), -1)
    pinned[chosen] = cut.pinned
    provisional = np.where(pinned >= 0, pinned, cut.of_fragment[fragment])
    near_labels = np.c_[provisional, provisional[near]]
    final = assign(
        cut.model, points, near_labels, np.c_[np.zeros(len(points)), apart_modified], pinned
    )
    return Result(Assignment(*(column[point_of_row] for column in final)), metric, merges, cut)


def _sample(count: int, size: int, answers: Answers) -> tuple[np.ndarray, Answers]:
    """The first `size` in hash order and those that answers name; the answers numbered into them."""
    chosen = np.union1d(np.arange(min(size, count)), answers.rows()).astype(np.int64)
    return chosen, answers.renumbered(np.searchsorted(chosen, np.arange(count)))


def _modified(
    near: np.ndarray, apart: np.ndarray, counts: np.ndarray, answers: Answers
) -> tuple[np.ndarray, np.ndarray]:
    """The neighbour lists ranked again under D̃: kernel, diffusion map, v-features."""
    count = len(near)
    triplets = feature_triplets(answers.triplets, answers.cannot_link)[: graph.MAX_FEATURES]
    if not len(triplets) or count < 3 or not graph.ALPHA:
        return near, apart
    edges = Edges.from_table(near[:, : graph.KERNEL_NEIGHBORS], apart[:, : graph.KERNEL_NEIGHBORS])
    scale = kernels.local_scales(edges)
    kernel = kernels.sparse_rows("local", undirected_rows([(0, edges)], 0, count), 0, scale, count)
    values, vectors, _ = spectrum.matrix_spectrum(kernel, counts, graph.EIGENPAIRS, 1e-4)
    psi = (vectors * spectrum.time_weights(values, None)).astype(np.float32)
    v = triplet_features(psi, *psi[triplets.T])
    gaps = np.column_stack([np.abs(v - v[column]).sum(axis=1) for column in near.T])
    apart = apart + np.float32(graph.feature_weight(np.median(scale), len(triplets))) * gaps
    order = np.lexsort((near, apart))
    return np.take_along_axis(near, order, axis=1), np.take_along_axis(apart, order, axis=1)
