"""Segments that answers are about, but that have since left the table."""

import numpy as np
import pandas as pd

from relcon_dask.guided.evidence import Evidence
from relcon_dask.guided.linking import linked_sets
from relcon_dask.guided.sample import Sample


def departed(sample: Sample, labels: np.ndarray) -> np.ndarray:
    """Flags for the rows whose label's segment has left. A row with no label has −1.

    Its rows are all past, and most are far from any present one: by a third of the table's radius,
    and by more local scales than 9 in 10 present rows are, or more if the label has few. The whole
    table may have drifted, as dates do, so they must also be well beyond the nearest label.
    """
    present, known = ~sample.past, labels >= 0
    ratios = sample.isolation[present] / sample.scale[present]
    rows = pd.DataFrame({"far": sample.isolation, "scale": sample.scale, "past": sample.past})
    by_label = rows[known].groupby(labels[known])
    far, scale = by_label["far"].median(), by_label["scale"].median()

    radius = np.sqrt(sample.view.points[present].var(axis=0).sum())
    limit = scale * np.quantile(ratios, 1 - by_label.size().clip(upper=5) / 50)
    drift = (far**2 - (scale * np.median(ratios)) ** 2).clip(lower=0).min()
    drift *= 1 - sample.embedded  # a table of texts that has moved is on other subjects
    gone = by_label["past"].all() & (far**2 > limit.clip(lower=radius / 3) ** 2 + 2 * drift)
    return np.isin(labels, gone.index[gone])


def still_relevant(evidence: Evidence, sample: Sample) -> Evidence:
    """Without the comparisons of departed rows, which no present segment could explain."""
    sets, labels = linked_sets(evidence.distinct(), len(sample.mass)), np.full(len(sample.mass), -1)
    labels[evidence.mentioned] = sets[evidence.mentioned]
    gone = np.flatnonzero(departed(sample, labels))
    return evidence.only((evidence.names >= 0) | ~np.isin(evidence.rows, gone).any(axis=1))
