"""An assistant's answers count as far as people's answers bear them out.

People's answers are fitted alone, and so are each assistant's names. What people's answers then
leave of the assistant's becomes examples and comparisons for a last fit, beside their own.
"""

from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import scipy

from relcon_dask.guided.calibration import Calibration, HeldOut, calibrate
from relcon_dask.guided.config import Config
from relcon_dask.guided.evidence import NO_ROW, Evidence, Names
from relcon_dask.guided.examples import Examples, RowSegments
from relcon_dask.guided.fit import Fitted, fit
from relcon_dask.guided.sample import Sample
from relcon_dask.guided.trust import Trust, trust_in, without_slips


class _Earned(NamedTuple):
    """What remains of one assistant's names, or of its comparisons."""

    answers: Evidence
    upheld: np.ndarray  # the chance that each of those that it gave is right
    trust: Trust | None = None  # in its names
    suspicion: np.ndarray | None = None  # (sample rows,) see `_suspicion`


def assisted_fit(
    sample: Sample, evidence: Evidence, delegated: Evidence, config: Config, names: Names
) -> Fitted:
    """`evidence` is people's. If no assistant earns anything, the fit is that of people alone."""
    own = fit(sample, evidence, config, names)
    if not len(delegated):
        return own
    known, upheld, earned = _known(evidence, own, config), np.zeros(len(delegated)), []
    is_name = delegated.names >= 0
    for source in np.unique(delegated.sources):
        named = (delegated.sources == source) & is_name
        compared = (delegated.sources == source) & ~is_name
        if named.any():
            given = delegated.only(named)
            earned.append(
                _of_names(given, own, known, config, sample=sample, evidence=evidence, names=names)
            )
            upheld[named] = earned[-1].upheld
        if compared.any():
            earned.append(_of_comparisons(delegated.only(compared), own, known, config))
            upheld[compared] = earned[-1].upheld
    earned = [each for each in earned if len(each.answers)]
    if not earned:
        return replace(own, upheld=upheld)

    both = reduce(Evidence.joined, [each.answers for each in earned], evidence)
    fitted = fit(sample, both, config, names)
    trusts = [each.trust for each in earned if each.trust]
    suspicions = [each.suspicion for each in earned if each.suspicion is not None]
    chances = np.mean([each.chances for each in trusts], axis=0) if trusts else fitted.held_out
    return replace(
        own,
        model=fitted.model,
        chances=_with_last_word(fitted, own, evidence),
        calibration=_calibration(sample, evidence, chances, fitted),
        doubted=fitted.doubted[: len(evidence)],
        level_of=None,
        upheld=upheld,
        suspicion=np.max(suspicions, axis=0) if suspicions else own.suspicion,
    )


def _known(evidence: Evidence, own: Fitted, config: Config) -> RowSegments:
    """Each example; each compared row; and a few of each segment that was steered."""
    examples = Examples.of(evidence)
    steered = [each.rows[: 2 * config.typical] for each in evidence.shown if each.steered]
    others = np.setdiff1d(np.concatenate([evidence.mentioned, *steered]), examples.rows)
    segments = own.chances[others].argmax(axis=1)
    return RowSegments(np.r_[examples.rows, others], np.r_[examples.labels, segments])


def _of_names(
    given: Evidence,
    own: Fitted,
    known: RowSegments,
    config: Config,
    *,
    sample: Sample,
    evidence: Evidence,
    names: Names,
) -> _Earned:
    """Each row takes the name that is likeliest by both, which undoes most slips as well.

    The rows are spread over the table, as those are that an analyst has `chosen`.
    """
    kinds, sampling = np.full(len(given), "example"), np.full(len(given), "chosen")
    given = replace(given, kinds=kinds, sampling=sampling)
    n_names, rows = len(names.listed), given.rows[:, 0]
    unlisted = names._replace(listed=np.zeros(n_names, bool))
    intended = fit(sample, given, replace(config, n_clusters=None), unlisted).held_out
    intended, consistency = without_slips(intended, rows, given.names)
    intended = np.pad(intended[:, :n_names], [(0, 0), (0, own.held_out.shape[1] - n_names)])

    chances, examples = own.held_out.astype(np.float64), Examples.of(evidence)
    chances[examples.rows[examples.alone]] = 1 / chances.shape[1]  # they can't be held out
    order = _with_new_names(intended, known, evidence)
    trust = trust_in(
        intended, chances[:, order], RowSegments(known.rows, order[known.segments]), config
    )

    likeliest = trust.chances[rows].argmax(axis=1)
    kept = (trust.chances[rows].max(axis=1) > config.sure) & (likeliest < n_names)
    kept &= ~np.isin(rows, evidence.mentioned)
    helps = trust.gain > config.earning or (trust.holds[given.names] > 0.5).any()
    if not (helps and consistency > config.earning):
        kept[:] = False
    # A name that people don't use is right if it stands for the segment that most of its rows have.
    meaning = (np.eye(n_names)[given.names].T @ trust.chances[rows]).argmax(axis=1)
    meaning[evidence.used_names] = evidence.used_names
    upheld = trust.chances[rows, meaning[given.names]]
    return _Earned(
        replace(given, names=likeliest).only(kept),
        upheld,
        trust,
        _suspicion(sample, intended, trust),
    )


def _suspicion(sample: Sample, intended: np.ndarray, trust: Trust) -> np.ndarray:
    """How much each row calls for a person's answer.

    That goes by the chance that the assistant has it wrong, as far as the right name is in doubt.
    And it goes by how far its name's rows spread along one axis, as those of two segments would.
    """
    names, spread = intended.argmax(axis=1), np.zeros(intended.shape[1])
    for name in np.unique(names):
        points = sample.smooth[names == name]
        spread[name] = np.linalg.norm(points - points.mean(axis=0), ord=2)
    doubt = (1 - trust.chances.max(axis=1)).clip(0)
    return np.sqrt(trust.wrong.clip(0) * doubt) * spread[names] / (spread.max() + 1e-30)


def _with_new_names(intended: np.ndarray, known: RowSegments, evidence: Evidence) -> np.ndarray:
    """An order of the segments that swaps each of an assistant's own names with an unnamed one.

    That is the one that people's comparisons have found under the name, if any.
    """
    order = np.arange(intended.shape[1])
    new = np.setdiff1d(order[: evidence.n_names], evidence.used_names)
    unnamed = order[evidence.n_names :]
    together = intended[known.rows][:, new].T @ (known.segments[:, None] == unnamed)
    first, second = scipy.optimize.linear_sum_assignment(together, maximize=True)
    are_one = together[first, second] > 0.5
    first, second = new[first[are_one]], unnamed[second[are_one]]
    order[first], order[second] = second, first
    return order


def _of_comparisons(given: Evidence, own: Fitted, known: RowSegments, config: Config) -> _Earned:
    """They go by the checks: the pairs of known rows. All others together count as two more.

    None counts unless it joins rows of one segment far more often than rows of two. Nor does one
    about two segments that it mostly joins, or about a segment whose rows it mostly parts.
    """
    ends, joins = given.sides()
    segments = np.append(own.chances.argmax(axis=1), NO_ROW)
    segments[known.rows] = known.segments
    low, high = np.moveaxis(np.sort(segments[ends], axis=2), 2, 0)
    is_real, are_one = ends[:, :, 1] != NO_ROW, low == high
    is_check, is_right = np.isin(ends, known.rows).all(axis=2), joins == are_one

    def share_right(flags: np.ndarray) -> float:
        checks, others = is_right[flags & is_check], is_right[flags & is_real & ~is_check]
        return (checks.sum() + 2 * others.sum() / (len(others) + 1)) / (len(checks) + 2)

    within, between = share_right(are_one), share_right(~are_one)
    pair = np.unique(low * len(segments) + high, return_inverse=True)[1].reshape(low.shape)
    right = np.bincount(pair.ravel(), (is_right & is_check).ravel())[pair]
    total = np.bincount(pair.ravel(), is_check.ravel())[pair]
    is_mostly_right = 2 * (right + np.where(are_one, within, between)) > total + 1
    kept = (is_mostly_right | ~is_real).all(axis=1) & (within + between - 1 > config.telling)
    return _Earned(given.only(kept), np.full(len(given), (within + between) / 2))


def _with_last_word(fitted: Fitted, own: Fitted, evidence: Evidence) -> np.ndarray:
    """The chances, in which an example keeps its segment if it has that in people's own fit."""
    examples, chances = Examples.of(evidence), fitted.chances.copy()
    stands = own.chances[examples.rows].argmax(axis=1) == examples.labels
    rows, labels = examples.rows[stands], examples.labels[stands]
    chances[rows] *= 1 - own.chances[rows, labels][:, None]
    chances[rows, labels] += own.chances[rows, labels]
    lost = chances[rows].argmax(axis=1) != labels
    chances[rows[lost]] = labels[lost, None] == np.arange(chances.shape[1])
    return chances


def _calibration(
    sample: Sample, evidence: Evidence, chances: np.ndarray, fitted: Fitted
) -> Calibration:
    """By people's examples alone.

    The last fit is sure of the assistant's examples, so it goes by the `chances` behind those.
    """
    examples = Examples.of(evidence.only(~evidence.selected))
    is_right = chances[examples.rows].argmax(axis=1) == examples.labels
    answers = HeldOut(examples.rows, 1.0 * is_right, 1.0 * ~is_right)
    found = calibrate(sample, evidence, chances, answers)
    return found.moved_to(chances.max(axis=1), fitted.held_out.max(axis=1), sample.mass)
