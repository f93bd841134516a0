"""A sample's own neighbour graph and trees, in one piece, on which to try a metric."""

import numpy as np

from relcon_dask.guided import fragments, graph
from relcon_dask.guided.metric import (
    Metric,
    blank_rows,
    category_codes,
    completed,
    kept_cells,
    points_of,
)
from relcon_dask.guided.sample import Sample, View, isolation, neighborhood_shares, shares_of_table
from relcon_dask.guided.tree import plain_trees
from relcon_dask.numerics.nearest import exact_neighbors
from relcon_dask.numerics.rows import Rows, distinct, row_hashes


def sample_alone(metric: Metric, rows: Rows, counts: np.ndarray) -> Sample:
    """`rows` are distinct, with `counts` copies each. There is no spectrum, and no v-features."""
    values = completed(metric, kept_cells(metric, rows))
    x = points_of(metric, values)
    first, _, point = distinct(row_hashes(x))
    near, apart = exact_neighbors(x[first], graph.KERNEL_NEIGHBORS)
    scale, mass, fragment = graph.split(
        near, apart, graph.capped_counts(np.bincount(point, counts))
    )
    sums = fragments.summarise(
        x[first], near, apart, start=0, scale=scale, mass=mass, fragment=fragment
    )
    summary = fragments.total([sums])
    groups, of_fragment, _ = fragments.coarsen(summary, fragments.groups_needed(summary, None))
    group = of_fragment[fragment]
    distances = np.pad(apart, [(0, 0), (1, 0)])  # each point is its own nearest
    around = neighborhood_shares(np.c_[group, group[near]], distances, len(groups.ids))[point]
    codes = category_codes(rows, metric.coded, metric.categories)
    view = View(
        values=values[:, metric.ruled],
        codes=codes,
        points=x,
        around=around,
        words=np.empty((len(x), 0), np.uint16),
    )
    return Sample(
        view=view,
        mass=shares_of_table(counts),
        past=np.zeros(len(x), bool),
        isolation=isolation(distances)[point],
        scale=np.median(np.c_[scale, scale[near]], axis=1)[point],
        group=group[point],
        groups=groups,
        trees=plain_trees(groups),
        optimism=metric.optimism,
        discrete=metric.discrete,
        unrelated=metric.unrelated,
        n_flags=len(metric.blanks),
        blank=blank_rows(metric, rows),
    )
