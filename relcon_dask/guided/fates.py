"""What becomes of each of a candidate's segments when labels are put on them.

Each label takes the free segment that its rows are likeliest in, or else founds one. Each segment
that is left then joins a label, or stays with none.
"""

from typing import NamedTuple

import numpy as np
import scipy

from relcon_dask.guided.config import Config
from relcon_dask.guided.fragments import WEAK_LINK, centres, mass_of, membership
from relcon_dask.guided.names import fitting
from relcon_dask.guided.posterior import Likelihood
from relcon_dask.guided.sample import Sample
from relcon_dask.guided.tree import pairwise_squares
from relcon_dask.numerics.rows import unit_rows


class Fates(NamedTuple):
    """What becomes of each of the old segments."""

    segment: np.ndarray  # the new one that it is part of
    sure: np.ndarray  # whether it is, or only lies nearest to it and is left to the experts


class _OldSegments(NamedTuple):
    """The segments before labelling, and how the labels fall on them."""

    of_row: np.ndarray  # each row's segment
    share: np.ndarray  # of the table
    means: np.ndarray
    owner: np.ndarray  # the label that each would join
    seen: np.ndarray  # flags for those that a label has taken, or that hold an example
    free: np.ndarray  # those with rows that no label has taken
    apart: np.ndarray  # a new number for each, if none joins


def fates_of(
    likelihood: Likelihood,
    chances: np.ndarray,
    votes: np.ndarray,
    novel: np.ndarray,
    answered: np.ndarray,
    price: float,
    config: Config,
) -> Fates:
    """`chances` are for the old segments, and `votes` (old segments, labels) their sums.

    A segment with no examples joins a listed name that fits it. Any other stays by itself if the
    comparisons and the examples favour that. Those that stay are grouped to the count that is
    given. Or else they are made as coarse as the list, but for the `novel` ones and those with
    `answered` rows.
    """
    sample, examples = likelihood.sample, likelihood.examples
    old = _old_segments(likelihood, chances, votes, config)
    remote, free, means = _remote(sample, old), old.free, old.means
    odds = np.zeros(len(votes))
    odds[free] = _told_apart(likelihood, old, price)
    # Picked triplets may favour any join, for the sizes alone. A listed name needs more than that.
    by_list = np.isin(old.owner, examples.waiting_names) & ~old.seen
    odds[by_list & ~_paired_with_owner(likelihood, old) & (odds < 0)] = 0
    distinct = int(np.sum((odds > 1) & ~old.seen))
    odds[free] += _prior_odds(likelihood, old, votes, remote=remote, novel=novel, distinct=distinct)
    odds += _examples_odds(likelihood, old, chances)

    listed = fitting(sample, examples.names, means, config)
    joining = (listed >= 0) & ~old.seen
    owner, seen = np.where(joining, listed, old.owner), old.seen | joining
    odds[joining] = -np.inf

    n_clusters, group = config.n_clusters, np.arange(len(votes))
    wanted = max(n_clusters - examples.count, 0) if n_clusters else int(np.sum(odds[free] > 0))
    staying = np.sort(free[np.argsort(-odds[free], kind="stable")[:wanted]])
    if not n_clusters:
        loose = np.setdiff1d(staying, np.r_[novel, answered, np.flatnonzero(seen)])
        group[loose] = _grouped_as_listed(means, loose, np.where(seen, owner, -1), joining)
    elif wanted:  # a name with no example takes none that it doesn't fit
        staying = np.union1d(staying, free[by_list[free] & (odds[free] > 0)])
        group[staying] = staying[_grouped(means[staying], widest=np.inf, fewest=wanted)]
    owner[staying] = examples.count + np.unique(group[staying], return_inverse=True)[1]
    seen[staying] = True
    nearest = np.flatnonzero(seen)[pairwise_squares(means, means[seen]).argmin(axis=1)]
    beside_remote = ~seen & remote[nearest]
    return Fates(np.where(beside_remote, owner[nearest], owner), seen | beside_remote)


def _old_segments(
    likelihood: Likelihood, chances: np.ndarray, votes: np.ndarray, config: Config
) -> _OldSegments:
    examples, count = likelihood.examples, len(votes)
    options = np.r_[votes, config.unlikely * np.eye(examples.count)]
    taken, labels = scipy.optimize.linear_sum_assignment(options, maximize=True)
    taken, labels = taken[taken < count], labels[taken < count]

    of_row, owner, seen = chances.argmax(axis=1), votes.argmax(axis=1), np.zeros(count, bool)
    owner[taken], seen[taken], seen[of_row[examples.rows]] = labels, True, True
    moments = membership(of_row, count) @ likelihood.sample.moments
    share, means = mass_of(moments), centres(moments, may_be_empty=True)
    owner[~seen] = owner[seen][pairwise_squares(means[~seen], means[seen]).argmin(axis=1)]

    free = np.setdiff1d(np.flatnonzero(share > 0), taken)
    apart = examples.count + np.arange(count)
    apart[taken] = labels
    return _OldSegments(
        of_row=of_row, share=share, means=means, owner=owner, seen=seen, free=free, apart=apart
    )


def _prior_odds(
    likelihood: Likelihood,
    old: _OldSegments,
    votes: np.ndarray,
    remote: np.ndarray,
    novel: np.ndarray,
    distinct: int,
) -> np.ndarray:
    """The log-odds that each free segment stays by itself, after Good and Turing.

    They go by how many of the segments that answers have reached are one of a kind: the only one of
    their label, or among the `distinct` ones that comparisons tell apart.
    """
    examples, owner, seen = likelihood.examples, old.owner, old.seen
    kin = np.bincount(owner[seen], minlength=examples.count)
    # A segment is its label's only as far as the two have the same examples.
    shared = votes[np.arange(len(votes)), owner]
    overlap = shared / (votes.sum(axis=1) + votes.sum(axis=0)[owner] - shared + 1e-9)
    # Each goes by the others. Without it, the one other segment of its label would be alone.
    alone = overlap @ (seen & (kin[owner] == 1)) + distinct + (seen & (kin[owner] == 2))
    # If labels span several segments, a new one is the less likely to be a single segment.
    novelty = (alone + 0.5 / max(kin.mean(), 1)) / (seen.sum() + distinct + 1 - seen)
    # But a remote one is new, as far as two examples in one segment have the same label.
    alike = min((shared.sum() / votes.sum()) ** 2, 0.99)
    # A row that only stands in for a listed name says nothing of the other segments.
    novelty = np.maximum(
        novelty, np.maximum(alike * remote, 0.99 * examples.claimed.sum() / examples.count)
    )
    novelty[novel] = 0.999  # the earlier answers were given before their rows came
    partial = np.where(seen, -np.inf, _partly_named(likelihood, old.share[~seen].sum()))
    return np.logaddexp(partial[old.free], np.log(novelty[old.free])) - np.log1p(-novelty[old.free])


def _examples_odds(likelihood: Likelihood, old: _OldSegments, chances: np.ndarray) -> np.ndarray:
    """The nats that the examples give for each segment's staying by itself.

    The larger it is, the more each example elsewhere speaks for that. Its own speak against it.
    """
    examples, count = likelihood.examples, len(old.share)
    rows, spread = np.unique(examples.rows), np.unique(examples.rows[examples.spread])
    surely = 0.99 * chances.max(axis=1)
    sure_share = np.bincount(old.of_row, likelihood.sample.mass * surely, count)
    others_share = old.share[old.seen].sum() - old.seen * old.share
    elsewhere = len(spread) - np.bincount(old.of_row[spread], minlength=count)
    against = np.bincount(old.of_row[rows], np.log1p(-surely[rows]), count)
    return elsewhere * np.log1p(sure_share / (others_share + 1e-9)) + against


def _grouped_as_listed(
    means: np.ndarray, loose: np.ndarray, labels: np.ndarray, joining: np.ndarray
) -> np.ndarray:
    """For each of the `loose` segments, the first of its group. Groups are as coarse as the list.

    That goes by the mean gap from a segment `joining` a listed name to the nearest with its label.
    """
    directions = unit_rows(means)
    is_fellow = (labels[joining, None] == labels) & ~np.eye(len(labels), dtype=bool)[joining]
    if not is_fellow.any():
        return loose
    gaps = pairwise_squares(directions[joining], directions).min(1, where=is_fellow, initial=np.inf)
    widest = float(gaps[is_fellow.any(axis=1)].mean())
    # A mean that rests on few segments says little, so it makes one join for each at most.
    joins = int(np.isin(labels, labels[joining]).sum())
    return loose[_grouped(means[loose], widest=widest, fewest=len(loose) - joins)]


def _grouped(means: np.ndarray, widest: float, fewest: int) -> np.ndarray:
    """For each segment, the first of its group, by average linkage on their directions.

    Groups join while they are more than `fewest`, across squared gaps of up to `widest`.
    """
    if len(means) <= max(fewest, 1):
        return np.arange(len(means))
    hierarchy = scipy.cluster.hierarchy
    merges = hierarchy.linkage(unit_rows(means), "average", metric="sqeuclidean")
    count = max(fewest, 1 + np.sum(merges[:, 2] > widest))
    groups = hierarchy.cut_tree(merges, count)[:, 0]
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return first[group]


def _paired_with_owner(likelihood: Likelihood, old: _OldSegments) -> np.ndarray:
    """Flags for the segments that a comparison pairs with a seen one of the same owner."""
    pairs = old.of_row[likelihood.comparisons.rows[:, :2]]
    own, other = np.r_[pairs, pairs[:, ::-1]].T
    is_with_owner = old.seen[other] & (old.owner[own] == old.owner[other])
    return np.isin(np.arange(len(old.owner)), own[is_with_owner])


def _remote(sample: Sample, old: _OldSegments) -> np.ndarray:
    """Flags for segments that no label can claim, such as a group that is newer than the answers.

    No link joins them to a segment with examples, and each is farther from all of those than
    segments with different labels are from each other. Of several that lie together, the largest.
    """
    of_row, owner, seen = old.of_row, old.owner, old.seen
    share, gaps = (
        np.bincount(of_row, sample.mass, len(seen)),
        pairwise_squares(old.means, old.means),
    )
    foreign = gaps[seen].min(axis=1, where=seen & (owner != owner[seen, None]), initial=np.inf)
    usual, reached = np.average(foreign, weights=share[seen] + 1e-30), seen.copy()
    near_seen = sample.view.around.T @ seen[of_row] > 0  # flags for groups
    linked = np.bincount(of_row, sample.mass * (sample.view.around @ near_seen), len(seen))
    for each in np.argsort(-share, kind="stable"):
        is_far = gaps[each, reached].min() > usual
        reached[each] |= is_far and linked[each] < WEAK_LINK * share[each]
    return reached & ~seen


def _partly_named(likelihood: Likelihood, unseen: float) -> float:
    """The log-odds that the analyst has kept to some segments, and the others have no name yet.

    Those are the `unseen` share of the table. If the names cover it, a row there is as near to an
    example as one example is to the next. If not, it is as far as an example of another name is.
    """
    sample, examples = likelihood.sample, likelihood.examples
    rows, first = np.unique(examples.rows[examples.spread], return_index=True)
    labels = examples.labels[examples.spread][first]
    if len(np.unique(labels)) < 2:  # there is nothing to go by, but no table is all one segment
        return np.inf if examples.count == 1 else -np.inf
    gaps = np.log(pairwise_squares(sample.smooth, sample.smooth[rows]) + 1e-9)
    gaps[rows, np.arange(len(rows))] = np.inf
    nearest = gaps.min(axis=1)
    own, foreign = nearest[rows], gaps[rows].min(1, where=labels[:, None] != labels, initial=np.inf)
    expected, found = unseen * (foreign - own).mean(), nearest @ sample.mass - own.mean()
    log_odds = len(rows) * expected * (found - expected / 2) / (own.var() + 1e-9)
    return float(log_odds + np.log(examples.spread.mean() * unseen + 1e-30))


def _told_apart(likelihood: Likelihood, old: _OldSegments, price: float) -> np.ndarray:
    """The nats that the comparisons lose if one of the free segments joins its owner.

    Meanwhile the others are with their owners if they are seen, and else by themselves.
    """
    seen, free = old.seen, old.free
    comparisons, moments = likelihood.comparisons, likelihood.sample.moments
    if not len(comparisons):
        return np.zeros(len(free))
    usual, other = np.where(seen, old.owner, old.apart), np.where(seen, old.apart, old.owner)
    trials = [usual, *(np.where(np.arange(len(usual)) == each, other, usual) for each in free)]
    scores = [
        comparisons.of_partition(each[old.of_row], moments, price).log_odds for each in trials
    ]
    return (scores[0] - np.array(scores[1:])) * np.where(seen[free], -1, 1)
