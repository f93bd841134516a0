"""From a sample and its answers to the model.

Each promising partition is a start. Expectation-maximisation then takes turns: the answers and
the experts settle the segments of the named rows, and the experts are fitted to those.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from relcon_dask.guided import likelihood, partitions
from relcon_dask.guided.beliefs import propagate
from relcon_dask.guided.experts import softmax
from relcon_dask.guided.learning import CHANGE, DIMENSIONS
from relcon_dask.guided.likelihood import SLIP, Evidence
from relcon_dask.guided.model import Model, fit_weights
from relcon_dask.guided.partitions import Judge, Partition
from relcon_dask.guided.sample import Sample
from relcon_dask.guided.starts import Start, full_piles, start_from
from relcon_dask.guided.training import Trainer
from relcon_dask.guided.tree import Tree

# Each expert's expected weight: if the segments have no names, and if they have.
EXPERTS = {
    "start": (0.6, 0.3),
    "gaussians": (0.5, 0.1),
    "smooth": (0.2, 0.3),
    "rough": (0.2, 0.3),
    "rules": (0.0, 0.3),
    "forest": (0.2, 0.3),
}
_QUICK = "gaussians", "smooth", "rough"
_LEVELS = 5  # the most levels that are tried as starts
_REACH = 0.15  # in nats for each answer: how far behind the best a start may be
_ROWS_TO_A_GAUSSIAN = 8
_TAUGHT = 60  # named rows, for an expert that learns from them to be expected its full weight
GAP = 0.15  # the start's least weight, for each nat that its level owes to a gap
_NEGLIGIBLE = 0.05  # an expert's weight


@dataclass(frozen=True)
class Candidate:
    model: Model
    start: Start
    score: float  # the log-odds of the answers, each held out, plus the start's prior
    chances: np.ndarray  # (sample rows, K) from the model alone
    held_out: np.ndarray  # (named rows, K) from experts that were fitted without each row
    said: np.ndarray  # (named rows, K) the likelihood of each row's answers
    unexplained: float  # the share of comparisons that the model would have bet against

    @property
    def posterior(self) -> np.ndarray:
        """(named rows, K)"""
        joint = self.held_out * self.said
        return joint / joint.sum(axis=1, keepdims=True)


def search(
    sample: Sample,
    trees: list[Tree],
    evidence: Evidence,
    answer_kind: str = "auto",
    n_clusters: int | None = None,
    optimism: float = 0.0,
) -> Candidate:
    """`optimism` is the metric's: what answers gain under it by having shaped it."""
    judge = Judge(sample, evidence.readings(answer_kind))
    fitter = _Fitter(judge)
    if (piles := full_piles(evidence)) and piles.n_names <= (n_clusters or piles.n_names):
        of_piles = Judge(sample, {next(iter(judge.readings)): piles})
        level = _best_first(partitions.levels(of_piles, trees, n_clusters))[0]
        best = fitter.improve(fitter.begin(start_from(judge, level, piles, n_clusters)))
    elif levels := _best_first(partitions.sufficient_levels(judge, trees, n_clusters))[:3]:
        begun = [fitter.begin(start_from(judge, level, evidence, None)) for level in levels]
        best = max((fitter.improve(each, ["gaussians"]) for each in begun), key=lambda f: f.score)
        best = best if best.unexplained <= SLIP else fitter.improve(best)
    else:
        best = _best_of_all(fitter, trees, n_clusters, optimism)
    if n_clusters and len(np.unique(best.chances.argmax(axis=1))) < n_clusters:
        return fitter.begin(best.start)  # the experts have let a segment die out
    return best


def _best_of_all(
    fitter: "_Fitter", trees: list[Tree], n_clusters: int | None, optimism: float
) -> Candidate:
    judge, evidence = fitter.judge, fitter.judge.evidence
    compared = len(evidence.rows) > 0

    def begin(partition: Partition) -> Candidate:
        return fitter.begin(start_from(judge, partition, evidence, n_clusters))

    proposed = _best_first(partitions.propose(judge, trees, n_clusters, optimism))
    levels = [each for each in proposed if each.tree is not None]
    ruled = [each for each in proposed if each.tree is None][:1]
    least = max(each.score for each in levels[:1] + ruled) - _REACH * len(evidence) - 10
    levels = [each for each in levels[: _LEVELS if compared else 1] if each.score > least]
    found = [begin(each) for each in levels]
    if len(found) > 1:
        found = [fitter.improve(each, _QUICK) for each in found]
        found = [max(found, key=lambda each: each.score)]
    found += [begin(each) for each in ruled if each.score > least]
    found = [fitter.improve(each) for each in found]
    best = max(found, key=lambda each: each.score)
    return fitter.improve(best) if compared else best


def _best_first(found: list[Partition]) -> list[Partition]:
    """The best level and the best rules with each number of cells, under each reading."""
    best: dict[tuple[int, str, bool], Partition] = {}
    for partition in sorted(found, key=lambda each: -each.score):
        best.setdefault(
            (partition.labels.max(), partition.reading, partition.tree is None), partition
        )
    return list(best.values())


class _Fitter:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.sample, self.named = judge, judge.sample, judge.evidence.named
        self.answers = judge.evidence.among_named()
        self.trainer = Trainer(self.sample, judge.evidence)

    def begin(self, start: Start) -> Candidate:
        """The start as a model by itself."""
        count, held_out = start.held_out.shape[1], softmax(start.held_out)
        model = Model(count, {"start": start.expert}, np.ones(1))
        fitted = self._believe(model, start, held_out)
        said, seeded = fitted.said.copy(), start.seeds >= 0
        said[seeded] = (np.arange(count) == start.seeds[seeded, None]) + SLIP / count
        return replace(fitted, said=said)

    def improve(self, last: Candidate, wanted: Sequence[str] | None = None) -> Candidate:
        """Fit the experts to what is now believed, and weigh them on what each was not shown."""
        start, count, seeded = last.start, last.model.count, last.start.seeds >= 0
        targets = last.posterior
        targets[self.answers.examples] = np.eye(count)[self.answers.names]
        chances = last.chances.copy()
        chances[self.named] = last.held_out
        names = [name for name in wanted or EXPERTS if name in EXPERTS and name != "start"]
        # Beside names, Gaussians on embeddings double the time of a fit, and add nothing.
        wide = self.sample.view.points.shape[1] >= DIMENSIONS[0]
        if (wide and seeded.any()) or len(chances) < _ROWS_TO_A_GAUSSIAN * count:
            names = [name for name in names if name != "gaussians"]
        trained = {"start": (start.expert, start.held_out)}
        trained |= self.trainer.train(names, targets, start.typical, chances)
        scores = np.array([held_out for _, held_out in trained.values()])
        weights = np.array([EXPERTS[name][int(seeded.any())] for name in trained])
        if not seeded.any():  # the start makes up for the experts that are missing, or ill taught
            taught = ~np.isin(list(trained), ("start", "gaussians"))
            weights[taught] *= min(len(self.named) / _TAUGHT, 1)
            weights[0] += sum(each[0] for each in EXPERTS.values()) - weights.sum()
        # The only example of a name can't be predicted from the others.
        known = ~seeded | (np.bincount(start.seeds + 1)[start.seeds + 1] > 1)
        # Nor do the answers say how well unnamed segments are found, which is the start's doing.
        least = len(start.typical) / count
        if (tree := start.partition.tree) is not None and not seeded.any():
            least = GAP * max(tree.gap[count], 0)  # a lone answer moves no row across a wide gap
        weights[0] += least
        if known.any():
            weights = fit_weights(scores[:, known], last.said[known], weights, least)
        kept = weights >= min(_NEGLIGIBLE, weights.max())
        experts = {
            name: each[0] for (name, each), keep in zip(trained.items(), kept, strict=True) if keep
        }
        held_out = softmax(np.tensordot(weights[kept], scores[kept], 1))
        found = self._believe(Model(count, experts, weights[kept]), start, held_out)
        worse = not seeded.any() and len(self.answers.rows) and found.score < last.score - CHANGE
        return last if worse else found

    def _believe(self, model: Model, start: Start, held_out: np.ndarray) -> Candidate:
        sample, answers = self.sample, self.answers
        chances = model.chances(sample.view)
        said, score, unexplained = np.ones(held_out.shape), start.partition.prior, 0.0
        if len(answers.names):
            usual = (np.bincount(answers.names) / len(answers.names))[answers.names]
            odds = held_out[answers.examples, answers.names] / usual
            score += likelihood.with_slips(odds[None], np.ones(len(odds)))[0]
            each = np.eye(model.count)[answers.names] * (1 - SLIP) / usual[:, None] + SLIP
            np.multiply.at(said, answers.examples, each)
        if len(answers.rows):
            evidence = self.judge.readings[start.partition.reading]
            weight = chances * sample.mass[:, None]
            share, prior = weight.sum(axis=0), held_out * said
            prior /= prior.sum(axis=1, keepdims=True)
            labels, centres = prior.argmax(axis=1), weight.T @ sample.view.points / share[:, None]
            sides = likelihood.segment_sides(centres, labels[answers.rows])
            facts = likelihood.by_chance(share), sides, self.judge.sides
            found = likelihood.fit_comparisons(
                evidence, likelihood.patterns(labels, answers.rows), *facts
            )
            for _ in range(2):
                messages, patterns = propagate(prior, answers.rows, found.table, answers.weights)
                found = likelihood.fit_comparisons(evidence, patterns, *facts)
            said, score = said * messages, score + found.log_odds
            unexplained = float(np.mean((patterns * found.table).sum(axis=1) < 1))
        return Candidate(model, start, score, chances, held_out, said, unexplained)
