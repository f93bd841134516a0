"""A model in the making, and one turn of expectation-maximisation on it."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from relcon_dask.guided.config import Config
from relcon_dask.guided.examples import RowSegments
from relcon_dask.guided.experts import Expert, softmax
from relcon_dask.guided.model import Model, fit_weights
from relcon_dask.guided.partitions import Partition
from relcon_dask.guided.posterior import Beliefs, Likelihood
from relcon_dask.guided.text_experts import topics
from relcon_dask.guided.training import Trainer

_NEGLIGIBLE = 0.05  # an expert with less weight is left out


@dataclass(frozen=True)
class Start:
    """The first expert: a partition, whose cells may have been given labels."""

    partition: Partition
    expert: Expert
    held_out: np.ndarray  # (answered rows, K) its scores, without each row's own answers
    stand_ins: RowSegments  # rows with no answer, and the segment that each stands for
    labelled: np.ndarray  # the rows that have been given a label


@dataclass(frozen=True)
class Candidate:
    start: Start
    model: Model
    chances: np.ndarray  # (sample rows, K); an answered row's are from experts that never saw it
    likelihood: Likelihood
    beliefs: Beliefs
    settled: bool = False  # whether its last turn left each answered row in its segment

    @property
    def score(self) -> float:
        """The log-odds of the comparisons, each held out, plus the start's prior."""
        return self.beliefs.reading.log_odds + self.start.partition.prior

    def final_chances(self) -> np.ndarray:
        """(sample rows, K) with what each row's own answers say of it."""
        chances = self.chances.copy()
        chances[self.likelihood.rows] = self.beliefs.posterior
        return chances


def begun(partition: Partition, likelihood: Likelihood) -> Candidate:
    """A partition as a model by itself, with a segment for each cell."""
    sample, none = likelihood.sample, RowSegments.empty()
    expert = partition.plain_expert(sample)
    scores = expert.scores(sample.view.take(likelihood.rows), partition.count)
    return unaided(Start(partition, expert, scores, stand_ins=none, labelled=none.rows), likelihood)


def unaided(start: Start, likelihood: Likelihood) -> Candidate:
    model = Model(start.held_out.shape[1], {"start": start.expert}, np.ones(1))
    return _candidate(start, model, start.held_out, likelihood)


def improved(
    last: Candidate, likelihood: Likelihood, trainer: Trainer, config: Config
) -> Candidate:
    """Fit the experts to what is now believed, and weigh them on the rows that each didn't see.

    The result is judged by `likelihood`, which is about the same rows as that of `last`.
    """
    start, examples, rows = last.start, last.likelihood.examples, likelihood.rows
    compared = min(len(rows) / config.many_compared, 1)
    labelled = np.isin(rows, start.labelled).sum() / (len(rows) + config.few_labelled)
    expected = {
        each.name: (1 - labelled) * ((1 - compared) * each.unanswered + compared * each.compared)
        + labelled * each.labelled
        for each in config.experts
    }
    sample = likelihood.sample
    shares = {  # topics stand in for Gaussians on embeddings
        "gaussians": 1 - sample.embedded,
        "words": sample.embedded if sample.view.words.size else 0.0,
        "names": sample.embedded if examples.names.points.size else 0.0,
    }
    expected = {name: weight * shares.get(name, 1) for name, weight in expected.items()}
    names = [name for name, weight in expected.items() if weight >= _NEGLIGIBLE]
    trained = {"start": (start.expert, start.held_out)}
    trained |= trainer.train(names, likelihood, last.beliefs.targets, start.stand_ins, last.chances)

    weights = np.array([expected[name] for name in trained])
    # The start makes up for missing experts, and a lone answer moves no row across a wide gap.
    for_gap = config.gap_weight * max(start.partition.gap, 0)
    weights[0] += sum(expected.values()) - weights.sum() + for_gap
    least = (1 - labelled) * for_gap
    scores = np.array([held_out for _, held_out in trained.values()])
    # The only example of a label can't be predicted from the others.
    known = ~np.isin(rows, examples.rows[examples.alone])
    weights = fit_weights(
        scores[:, known], last.beliefs.likelihood[known], weights, config.spread, least
    )

    kept = weights >= min(_NEGLIGIBLE, weights.max())
    experts = {name: trained[name][0] for name in compress(trained, kept)}
    model = Model(last.chances.shape[1], experts, weights[kept])
    held_out = np.tensordot(model.weights, scores[kept], 1)
    model, held_out = _with_topics(model, held_out, last, known, config)
    return _candidate(start, model, held_out, likelihood)


def _with_topics(
    model: Model, held_out: np.ndarray, last: Candidate, known: np.ndarray, config: Config
) -> tuple[Model, np.ndarray]:
    """The topics learn from the other experts, so they come last.

    Their weight is not fitted. They are right about typical rows, and questions are about the
    others. It falls as each segment gets answers, and only the scale of the whole is fitted.
    """
    sample, rows, beliefs = last.likelihood.sample, last.likelihood.rows, last.beliefs
    at_first, at_last = config.topic_weights
    weight = sample.embedded * (at_last + (at_first - at_last) * np.exp(-known.sum() / model.count))
    if weight < _NEGLIGIBLE:
        return model, held_out
    expert, own = topics(sample, model.chances(sample.view), rows, beliefs.targets, weight, config)
    held_out = held_out + weight * own
    answers = held_out[None, known], beliefs.likelihood[known]
    [scale] = fit_weights(*answers, np.ones(1), config.spread, _NEGLIGIBLE)
    experts, weights = model.experts | {"topics": expert}, np.r_[model.weights, weight]
    return Model(model.count, experts, scale * weights), scale * held_out


def _candidate(
    start: Start, model: Model, held_out: np.ndarray, likelihood: Likelihood
) -> Candidate:
    chances = model.chances(likelihood.sample.view)
    chances[likelihood.rows] = softmax(held_out)
    beliefs = likelihood.believe(chances, start.partition.price)
    return Candidate(start, model, chances, likelihood, beliefs)
