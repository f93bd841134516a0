"""From a sample and its answers to the model."""

from dataclasses import dataclass

import numpy as np

from relcon_dask.guided import fragments, likelihood, tree
from relcon_dask.guided.calibration import Calibration, calibrate
from relcon_dask.guided.config import Config
from relcon_dask.guided.evidence import Evidence
from relcon_dask.guided.model import Model
from relcon_dask.guided.sample import Sample
from relcon_dask.guided.search import search


@dataclass(frozen=True)
class Fitted:
    model: Model
    chances: np.ndarray
    calibration: Calibration
    doubted: np.ndarray
    answer_kind: str
    slips: np.ndarray
    own_tree: tree.Tree | None

    def merges(self, sample: Sample) -> np.ndarray:
        if self.own_tree is not None:
            return self.own_tree.merges
        tally = fragments.membership(sample.group, len(sample.groups.ids)) @ self.chances
        segment = np.where(tally.any(axis=1), tally.argmax(axis=1), -1 - sample.groups.ids)
        return tree.grow(sample.groups, tree.LINKAGES[-1], cells=segment).merges


def fit(sample: Sample, evidence: Evidence, config: Config) -> Fitted:
    coded = likelihood.Evidence.of(evidence)
    best = search(
        sample, sample.trees, coded, config.answer_kind, config.n_clusters, sample.optimism
    )
    examples = np.flatnonzero(evidence.names >= 0)
    rows, names = evidence.rows[examples, 0], evidence.names[examples]
    drawn = rows[evidence.sampling[examples] == "random"]
    chances = best.chances.copy()
    chances[coded.named] = best.posterior
    firm = (evidence.kinds[examples] == "move") | (np.bincount(coded.names)[names] == 1)
    chances[rows[firm]] = np.eye(best.model.count)[names[firm]]
    held_out = best.held_out[coded.named.searchsorted(rows)]
    odd = ~firm & (held_out[np.arange(len(rows)), names] < 0.1 * held_out.max(axis=1))
    doubted = np.full(len(evidence), -1)
    doubted[examples[odd]] = held_out[odd].argmax(axis=1)
    return Fitted(
        best.model,
        chances,
        calibrate(best, coded, sample, drawn),
        doubted,
        best.start.partition.reading,
        np.full(evidence.sources.max(initial=-1) + 1, likelihood.SLIP),
        None if len(coded) else best.start.partition.tree,
    )
