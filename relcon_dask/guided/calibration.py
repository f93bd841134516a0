"""What the model's chances are worth, judged on answers that it was not fitted on."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import expit, logit, logsumexp

from relcon_dask.guided.candidates import Candidate
from relcon_dask.guided.evidence import Evidence
from relcon_dask.guided.examples import Examples
from relcon_dask.guided.names import best_listed
from relcon_dask.guided.sample import Sample
from relcon_dask.guided.slips import slip_prior

_CEILINGS = np.linspace(0.6, 0.995, 30)[:, None, None]
_SHIFTS = np.linspace(-3, 3, 25)[:, None]
# A row that was not drawn at random is not typical. It counts for less, and may be harder to place
# than the model knows, by any of these shifts.
CHOSEN, _HARDER = 0.3, (0, 0.5, 1, 1.5)
_FEWEST_DRAWN = 3
_FARTHEST = 40  # a shift that makes every strength 0, or the ceiling


@dataclass(frozen=True)
class Calibration:
    """strength = ceiling × expit(logit(chance) + shift). The ceiling allows for slips."""

    ceiling: float
    shift: float
    agreement: np.ndarray  # the estimate, and the ends of its 90% interval; empty if unknown

    def strengths(self, chances: np.ndarray) -> np.ndarray:
        return _strengths(chances, self.ceiling, self.shift).astype(np.float32)

    def moved_to(self, own: np.ndarray, other: np.ndarray, mass: np.ndarray) -> "Calibration":
        """The same for another model's chances of the same rows, with their mean strength kept."""
        mean = mass @ self.strengths(own).astype(np.float64)

        def excess(shift: float) -> float:
            return float(mass @ _strengths(other, self.ceiling, shift) - mean)

        if not excess(-_FARTHEST) < 0 < excess(_FARTHEST):
            return self
        return replace(self, shift=scipy.optimize.brentq(excess, -_FARTHEST, _FARTHEST))


def _strengths(
    chances: np.ndarray, ceiling: np.ndarray | float, shift: np.ndarray | float
) -> np.ndarray:
    return ceiling * expit(logit(np.clip(chances, 1e-6, 1 - 1e-6, dtype=np.float64)) + shift)


def _lone_examples(fitted: Candidate, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The asked rows that are their name's only example, and flags for those that were foreseen.

    Such a row can't be held out, as its segment has the name because of it. Without it, only a
    listed name could have been given to it, by being the one that fits its text best.
    """
    examples = evidence.only(evidence.names >= 0).distinct()
    steered = [each.name for each in evidence.shown if each.steered]
    is_alone = Examples.of(evidence).alone & ~np.isin(examples.names, steered)
    is_alone &= np.isin(examples.sampling, ("shown", "random"))
    rows, given = examples.rows[is_alone, 0], examples.names[is_alone]
    sample, names = fitted.likelihood.sample, fitted.likelihood.examples.names
    return rows, best_listed(sample, names, rows) == given


class HeldOut(NamedTuple):
    """How likely each answered row's answers are, if its held-out label is right and if not."""

    rows: np.ndarray
    if_right: np.ndarray
    if_wrong: np.ndarray


def held_out_answers(fitted: Candidate, evidence: Evidence) -> HeldOut:
    """Rows that were `selected` say nothing of the model."""
    named = np.setdiff1d(evidence.mentioned, evidence.rows[evidence.selected, 0])
    evidence = evidence.only(~evidence.selected)
    examples = evidence.rows[evidence.names >= 0, 0]
    named = np.union1d(named, examples)
    beliefs, places = fitted.beliefs, fitted.likelihood.rows.searchsorted(named)
    held_out, likelihood = fitted.chances[named], beliefs.likelihood[places]
    likelihood = np.where(
        np.isin(named, examples)[:, None],
        beliefs.voted[places, None] == np.arange(likelihood.shape[1]),
        likelihood,
    )
    at = np.arange(len(named)), held_out.argmax(axis=1)
    others = held_out.astype(np.float64) + 1e-12
    others[at] = 0
    if_wrong = (others * likelihood).sum(axis=1) / (others.sum(axis=1) + 1e-300)
    if_right = likelihood[at]
    rows, foreseen = _lone_examples(fitted, evidence)
    lone = named.searchsorted(rows)
    if_right[lone], if_wrong[lone] = foreseen, ~foreseen
    return HeldOut(named, if_right, if_wrong)


def calibrate(
    sample: Sample, evidence: Evidence, chances: np.ndarray, answers: HeldOut
) -> Calibration:
    """The posterior of the ceiling and the shift, over a grid. `chances` are held out.

    The agreement is the mean strength of all rows, in which an example counts as 1, and a row of an
    unnamed segment as 0.
    """
    evidence = evidence.only(~evidence.selected)
    examples = evidence.rows[evidence.names >= 0, 0]
    drawn = np.unique(evidence.rows[(evidence.names >= 0) & (evidence.sampling == "random"), 0])
    rows, if_right, if_wrong = answers
    most = chances.max(axis=1)
    chosen = ~np.isin(rows, drawn)

    def log_likelihood(harder: float) -> np.ndarray:
        strengths = _strengths(most[rows], _CEILINGS, _SHIFTS - harder * chosen)
        each = np.log(strengths * if_right + (1 - strengths) * if_wrong + 1e-300)
        return each @ np.where(chosen, CHOSEN, 1)

    scores = logsumexp([log_likelihood(harder) for harder in _HARDER], axis=0)
    scores += slip_prior(1 - _CEILINGS[:, 0]) - _SHIFTS.T**2 / 2
    posterior = np.exp(scores - scores.max())
    posterior /= posterior.sum()

    agreement = np.empty(0)
    if len(drawn) >= _FEWEST_DRAWN:
        has_name = chances.argmax(axis=1) < evidence.n_names
        rest = sample.mass.copy()
        rest[examples] = 0
        rest *= has_name / (rest.sum() + 1e-300)
        # The sample holds every example, so their share of the table is smaller than of it.
        shown = min(len(np.unique(examples)) / sample.groups.mass.sum(), 1)
        means = _CEILINGS[:, 0] * (_strengths(most, 1, _SHIFTS) @ rest)
        means = shown + (1 - shown) * means
        ends = np.quantile(
            means.ravel(), [0.05, 0.95], weights=posterior.ravel(), method="inverted_cdf"
        )
        agreement = np.r_[(posterior * means).sum(), ends]
    return Calibration(
        ceiling=float((posterior * _CEILINGS[:, 0]).sum()),
        shift=float((posterior * _SHIFTS.T).sum()),
        agreement=agreement,
    )
