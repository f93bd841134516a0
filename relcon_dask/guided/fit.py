"""From a sample and its answers to the model."""

from dataclasses import dataclass, field, replace

import numpy as np

from relcon_dask.guided import fragments, tree
from relcon_dask.guided.calibration import Calibration, calibrate, held_out_answers
from relcon_dask.guided.candidates import Candidate
from relcon_dask.guided.comparisons import Comparisons
from relcon_dask.guided.config import Config
from relcon_dask.guided.departures import still_relevant
from relcon_dask.guided.evidence import Evidence, Names
from relcon_dask.guided.examples import Examples, RowSegments
from relcon_dask.guided.metric import no_columns
from relcon_dask.guided.model import Model, with_empty
from relcon_dask.guided.names import claims, with_children
from relcon_dask.guided.partitions import Level, Partitions
from relcon_dask.guided.sample import Sample
from relcon_dask.guided.search import Search
from relcon_dask.guided.shown_segments import labellings
from relcon_dask.guided.slips import SLIP


@dataclass(frozen=True)
class Fitted:
    model: Model  # its segments are the names, in order, and then those with none
    chances: np.ndarray  # (sample rows, K) with what each row's own answers say of it
    held_out: np.ndarray  # the same without
    slips: np.ndarray  # the rate of each source of answers
    calibration: Calibration
    doubted: np.ndarray  # (answers,) the segment that the model would rather give an example, or −1
    answer_kind: str  # "odd_one_out" unless triplets were taken as picked
    level_of: tree.Tree | None  # the tree that the segments are a level of, if there is no answer
    upheld: np.ndarray = field(default_factory=no_columns)  # each delegated answer's chance to hold
    suspicion: np.ndarray = field(default_factory=no_columns)  # (sample rows,) see `assistance`

    def merges(self, sample: Sample) -> np.ndarray:
        """A tree in which groups join their own segment first, so finer levels split segments."""
        if self.level_of is not None:
            return self.level_of.merges
        tally = fragments.membership(sample.group, len(sample.groups.ids)) @ self.chances
        return tree.merges_by_segment(sample.groups, tally)


def fit(sample: Sample, evidence: Evidence, config: Config, names: Names | None = None) -> Fitted:
    """The model that the answers favour. The same arguments always give the same one."""
    names = names or Names.plain(evidence.n_names)
    evidence = replace(evidence, least_names=len(names.listed))
    fitted = _fit_children(sample, evidence, names, config)
    own = fitted.calibration.agreement
    if evidence.selected.any() and len(own):
        # Confirming its own labels makes the model surer, and no more right.
        others = _fit_children(sample, evidence.only(~evidence.selected), names, config)
        agreement = min(own, others.calibration.agreement, key=lambda each: each[0])
        fitted = replace(fitted, calibration=replace(fitted.calibration, agreement=agreement))
    return fitted


def _fit_children(sample: Sample, evidence: Evidence, names: Names, config: Config) -> Fitted:
    """An example of a parent counts for the likeliest of its children."""
    parents, _ = names.parents.T
    is_partial = np.isin(evidence.names, parents)
    if is_partial.any():
        others = _fit_names(sample, evidence.only(~is_partial), names, config)
        evidence = with_children(evidence, names, others.chances)
    return _fit_names(sample, evidence, names, config)


def _fit_names(sample: Sample, evidence: Evidence, names: Names, config: Config) -> Fitted:
    """A name that no row has, nor fits, is left out of the fit. Its segment is empty."""
    claimed = claims(sample, names, evidence, config)
    is_used = np.isin(np.arange(len(names.listed)), np.r_[evidence.used_names, claimed.segments])
    numbers, empty = np.where(is_used, is_used.cumsum() - 1, -1), np.flatnonzero(~is_used)
    evidence = evidence.renamed(numbers)
    claimed = RowSegments(claimed.rows, numbers[claimed.segments])
    labels = labellings(evidence, sample, names.of_segments(is_used), claimed, config)
    fitted = _fit(sample, evidence, labels, config)
    model = replace(fitted.model, count=fitted.model.count + len(empty), empty=empty)
    return replace(
        fitted,
        model=model,
        chances=with_empty(fitted.chances, empty, 0),
        held_out=with_empty(fitted.held_out, empty, 0),
        doubted=np.append(model.known, -1)[fitted.doubted],
    )


def _fit(sample: Sample, evidence: Evidence, labels: list[Examples], config: Config) -> Fitted:
    relevant = still_relevant(evidence, sample)
    comparisons = Comparisons(relevant, sample.view.points, sample.past, config.answer_kind)
    best = Search(Partitions(sample, comparisons, labels, config), relevant).best()

    examples, chances, partition = Examples.of(evidence), best.final_chances(), best.start.partition
    firm = [
        RowSegments(examples.rows[examples.alone], examples.labels[examples.alone]),
        _named_blanks(evidence, sample.blank),
        RowSegments(examples.rows[examples.moved], examples.labels[examples.moved]),
    ]
    for rows, segments in firm:
        chances[rows] = segments[:, None] == np.arange(best.model.count)
    firm_rows = np.concatenate([each.rows for each in firm])
    level_of = None
    if isinstance(partition, Level) and not len(best.likelihood.rows):
        level_of = partition.tree
    return Fitted(
        model=best.model,
        chances=chances,
        held_out=best.chances,
        slips=_slips(best, int(evidence.sources.max(initial=-1)) + 1),
        calibration=calibrate(sample, relevant, best.chances, held_out_answers(best, relevant)),
        doubted=_doubted(best, evidence, firm_rows, config.unlikely),
        answer_kind=_answer_kind(comparisons.evidence, best.beliefs.reading.forced),
        level_of=level_of,
    )


def _named_blanks(evidence: Evidence, blank: np.ndarray) -> RowSegments:
    """Those of the `blank` rows that examples name, each with its commonest name.

    The experts see only the cells that a donor has lent to such a row, so they can't overrule it.
    """
    own = evidence.only((evidence.names >= 0) & np.isin(evidence.rows[:, 0], blank))
    rows = np.unique(own.rows[:, 0])
    names = [np.bincount(own.names[own.rows[:, 0] == row]).argmax() for row in rows]
    return RowSegments(rows, np.array(names, np.int64))


def _slips(best: Candidate, n_sources: int) -> np.ndarray:
    """The mean over each source's examples and comparisons, which have a rate each."""
    examples, comparisons = best.likelihood.examples, best.likelihood.comparisons
    sources = np.r_[examples.sources, comparisons.evidence.sources]
    named = examples.slips_apart_from_doubt(best.chances[examples.rows])
    rates = np.r_[named, best.beliefs.reading.slips]
    total, count = (np.bincount(sources + 1, each, n_sources + 1)[1:] for each in (rates, None))
    return np.where(count > 0, total / count.clip(1), SLIP)


def _doubted(best: Candidate, evidence: Evidence, firm: np.ndarray, odds: float) -> np.ndarray:
    examples = np.flatnonzero((evidence.names >= 0) & ~np.isin(evidence.rows[:, 0], firm))
    chances = best.chances[evidence.rows[examples, 0]]
    own, most = chances[np.arange(len(examples)), evidence.names[examples]], chances.max(axis=1)
    # A model that spreads its chances over many segments is in no position to doubt.
    narrowed = np.sort(chances, axis=1)[:, -2:].sum(axis=1) > 1 - odds
    unlikely = (own < odds * most) & narrowed
    doubted = np.full(len(evidence), -1)
    doubted[examples[unlikely]] = chances[unlikely].argmax(axis=1)
    return doubted


def _answer_kind(comparisons: Evidence, forced: np.ndarray) -> str:
    """How plain triplets were taken; or with none, whether any answer is an odd one out."""
    plain = comparisons.kinds == "triplet"
    only_shown = comparisons.ordered.any() and not plain.any()
    return "odd_one_out" if only_shown or forced[plain].sum() > plain.sum() / 2 else "picked"
