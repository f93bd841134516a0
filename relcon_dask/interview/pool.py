"""The sample of rows that an interview asks about, and the quick model of it between questions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from relcon_dask.guided.calibration import calibrate
from relcon_dask.guided.choice import choose_metric
from relcon_dask.guided.experts import smoothed
from relcon_dask.guided.fit import fit
from relcon_dask.guided.geometry import sample_alone
from relcon_dask.guided.likelihood import Evidence
from relcon_dask.guided.metric import Metric
from relcon_dask.guided.sample import RESTART
from relcon_dask.guided.starts import linked_piles, with_piles
from relcon_dask.guided.thinning import thinned
from relcon_dask.guided.tree import pairwise_squares, plain_trees
from relcon_dask.numerics.rows import Rows, unit_rows
from relcon_dask.params import Answers, Manner
from relcon_dask.results import Run
from relcon_dask.stages.data import in_sample, sample_values
from relcon_dask.stages.records import read_record
from relcon_dask.wording import unused_name

_COVERED = 1500  # the rows among which typical ones are sought


class Pool:
    """Rows are called by their places in it. The random ones come first, in random order."""

    def __init__(self, run: Run, more: dict[int, Rows] | None = None) -> None:
        """`more` has the encoded cells of rows that the run did not sample."""
        stage, self.more = run["sample"], more or {}
        self.rows = np.r_[stage["rows"].read(), list(self.more)].astype(np.int64)
        self.counts = np.r_[stage["counts"].read(), np.ones(len(self.more), np.int64)]
        self.n_random = stage.number("n_random")
        self.place = {int(row): i for i, row in enumerate(self.rows)}
        named = stage["named"].read() if "named" in stage else run.answers.rows()
        self.place |= dict(zip(named.tolist(), stage["answered"].read().tolist(), strict=True))
        self._places = np.array(sorted(self.place.items())).T
        parts = [sample_values(stage, run.encoding.width), *self.more.values()]
        values = (
            sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)
        )
        if run.settings.metric == "cosine":
            values = unit_rows(run.encoding.fill(values))
        if "model" in run and "donors" in run["metric"]:
            metric = read_record(run["metric"], Metric)
        else:
            evidence = Evidence.of(in_sample(stage, thinned(run.answers)))
            metric = choose_metric(values, run.encoding.origins, evidence, run.settings.scaling)
        self.sample = sample_alone(metric, values, self.counts)
        self.trees = plain_trees(self.sample.groups)
        self.smooth = smoothed(self.sample.view, self.sample.diffused, RESTART)

    @cached_property
    def between(self) -> np.ndarray:
        """Squared distances among the first rows."""
        return pairwise_squares(self.smooth[:_COVERED], self.smooth[:_COVERED])

    def local(self, answers: Answers) -> Answers:
        """The answers that are all about rows of the pool, by their places."""
        return thinned(answers).among(*self._places)


@dataclass(frozen=True)
class Draft:
    """The segments of a pool's rows, as some answers leave them."""

    pool: Pool
    chances: np.ndarray  # (rows, K)
    strengths: np.ndarray  # (rows,)
    names: list[str]  # of each segment
    n_named: int  # the first so many segments have the analyst's names
    agreement: tuple[float, ...] | None  # the estimate, and the ends of its interval

    @cached_property
    def labels(self) -> np.ndarray:
        return self.chances.argmax(axis=1)


def draft(pool: Pool, answers: Answers, n_clusters: int | None) -> Draft:
    """A quick fit, in which the piles that comparisons have built count as names."""
    answers = pool.local(answers)
    evidence = Evidence.of(answers)
    piles = with_piles(evidence, linked_piles(evidence, len(pool.rows)), least=1)
    if 2 * len(piles.examples) > len(evidence.named) and piles.n_names > 1:
        evidence = piles
    n_clusters = n_clusters if evidence.n_names <= (n_clusters or 0) else None
    fitted = fit(pool.sample, pool.trees, evidence, "auto", n_clusters)
    manners = answers.manners_of("examples")
    calibration = calibrate(
        fitted, evidence, pool.sample, answers.examples[manners == Manner.DRAWN, 0]
    )
    chances = fitted.chances.copy()
    chances[evidence.named] = fitted.posterior
    # In a draft an example has its name, so that the analyst sees what they said.
    given, codes = np.unique(answers.names.astype(str), return_inverse=True)
    chances[answers.examples[:, 0]] = np.eye(fitted.model.count)[codes]
    names = [str(name) for name in given]
    names += [unused_name(k, names) for k in range(len(names), fitted.model.count)]
    agreement = tuple(calibration.agreement.tolist()) or None
    return Draft(
        pool, chances, calibration.strengths(chances.max(axis=1)), names, len(given), agreement
    )
