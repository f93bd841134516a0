"""Putting labels on a candidate's segments.

Each label takes the free segment that its rows are likeliest in, or else founds one. Each segment
that is left then joins a label, or stays as it is with none.
"""

from typing import NamedTuple

import numpy as np
import scipy

from relcon_dask.guided.candidates import Candidate, Start
from relcon_dask.guided.config import Config
from relcon_dask.guided.examples import Examples, RowSegments
from relcon_dask.guided.experts import floored_log
from relcon_dask.guided.fragments import WEAK_LINK, centres, mass_of, membership
from relcon_dask.guided.names import fitting, grouped, listed_reach, outvoted
from relcon_dask.guided.novelty import FEWEST_NOVEL
from relcon_dask.guided.posterior import Likelihood
from relcon_dask.guided.sample import Sample, central_row
from relcon_dask.guided.tree import pairwise_squares


class _Fates(NamedTuple):
    """What becomes of each of the old segments."""

    segment: np.ndarray  # the new one that it is part of
    sure: np.ndarray  # whether it is, or only lies nearest to it and is left to the experts


def labelled(last: Candidate, likelihood: Likelihood, config: Config) -> Candidate:
    """The segments become the labels, in order, and then those of `last` that stay without one.

    The result is for `improved`: it has new chances and beliefs, but still the old model.
    """
    examples = likelihood.examples
    sample, found = likelihood.sample, last.final_chances().argmax(axis=1)
    novel = _novel_segments(sample, found, examples)
    leaving = outvoted(sample, found, examples, config), novel
    before = _with_others(last.final_chances(), examples, leaving)
    old = before.argmax(axis=1)
    votes = (membership(examples.labels, examples.count) @ before[examples.rows]).T
    fates = _fates(
        likelihood,
        before,
        votes,
        novel=np.unique(old[novel.rows]),
        answered=old[last.likelihood.rows],
        price=last.start.partition.price,
        config=config,
    )
    count = max(fates.segment.max() + 1, examples.count)
    usual = np.bincount(examples.labels, minlength=count) / len(examples)

    known = np.bincount(old[last.likelihood.rows], minlength=len(votes))
    known += config.typical * (fates.segment >= examples.count)
    table = np.pad(votes, [(0, 0), (0, count - examples.count)]) + usual / 2
    table[np.arange(len(votes)), fates.segment] += known * fates.sure
    table /= table.sum(axis=1, keepdims=True)
    chances = _with_others(last.chances, examples, leaving) @ table.astype(np.float32)
    beliefs = likelihood.believe(chances, last.start.partition.price)

    new = np.where(fates.sure, fates.segment, -1)[old]
    stand_ins = _stand_ins(likelihood, old, new, last.likelihood.rows, config)
    segments = beliefs.targets.argmax(axis=1)
    start = _start(last.start, likelihood, segments, stand_ins, usual, weight=config.typical)
    return Candidate(start, last.model, chances, likelihood, beliefs)


def _novel_segments(sample: Sample, segments: np.ndarray, examples: Examples) -> RowSegments:
    """The novel rows that are to leave their `segments`, and a new one from 0 for each.

    A few are chance. And if they are most of a label's own segment, that has only drifted.
    """
    sizes = np.bincount(segments)
    novel = np.bincount(segments[sample.novel], minlength=len(sizes))
    tally = membership(segments[examples.rows], len(sizes)) @ membership(examples.labels).T
    is_home = (2 * tally.toarray() > np.bincount(examples.labels)).any(axis=1)
    leaving = (novel >= np.maximum(FEWEST_NOVEL, sizes / 12)) & ~(is_home & (2 * novel > sizes))
    rows = sample.novel[leaving[segments[sample.novel]]]
    return RowSegments(rows, leaving.cumsum()[segments[rows]] - 1)


def _with_others(
    chances: np.ndarray, examples: Examples, leaving: tuple[RowSegments, ...]
) -> np.ndarray:
    """With the `leaving` rows' segments; and one for each departed label, so it takes no other."""
    gone = np.unique(examples.labels[examples.departed], return_inverse=True)[1]
    for rows, own in RowSegments(examples.rows[examples.departed], gone), *leaving:
        count, chances = chances.shape[1], np.pad(chances, [(0, 0), (0, own.max(initial=-1) + 1)])
        chances[rows] = count + own[:, None] == np.arange(chances.shape[1])
    return chances


def _fates(
    likelihood: Likelihood,
    chances: np.ndarray,
    votes: np.ndarray,
    novel: np.ndarray,
    answered: np.ndarray,
    price: float,
    config: Config,
) -> _Fates:
    """`chances` are for the old segments, and `votes` (old segments, labels) their sums.

    The prior odds that a segment stays by itself are Good and Turing's. They go by how many of the
    segments that answers have reached are one of a kind: the only one of their label, or told apart
    by comparisons. The larger it is, the more each example that fell elsewhere speaks for it. Its
    own examples speak against it, and the comparisons have their say. With no examples, it joins
    a listed name that fits it. Those that stay are grouped to the count that is given. Or else they
    are made as coarse as the list, but for the `novel` ones and those with `answered` rows.
    """
    sample, examples, count = likelihood.sample, likelihood.examples, len(votes)
    options = np.r_[votes, config.unlikely * np.eye(examples.count)]
    taken, labels = scipy.optimize.linear_sum_assignment(options, maximize=True)
    taken, labels = taken[taken < count], labels[taken < count]

    old, owner, seen = chances.argmax(axis=1), votes.argmax(axis=1), np.zeros(count, bool)
    owner[taken], seen[taken], seen[old[examples.rows]] = labels, True, True
    moments = membership(old, count) @ sample.moments
    share, means = mass_of(moments), centres(moments, may_be_empty=True)
    owner[~seen] = owner[seen][pairwise_squares(means[~seen], means[seen]).argmin(axis=1)]

    free = np.setdiff1d(np.flatnonzero(share > 0), taken)
    apart = examples.count + np.arange(count)
    apart[taken] = labels
    odds = np.zeros(count)
    odds[free] = _told_apart(
        likelihood, old=old, apart=apart, owner=owner, seen=seen, free=free, price=price
    )
    # Picked triplets may favour any join, for the sizes alone. A listed name needs more than that.
    by_list = np.isin(owner, examples.labels[examples.claimed]) & ~seen
    is_paired = _paired_with_owner(old[likelihood.comparisons.rows[:, :2]], owner, seen)
    odds[by_list & ~is_paired & (odds < 0)] = 0
    distinct = np.sum((odds > 1) & ~seen)
    kin = np.bincount(owner[seen], minlength=examples.count)
    # A segment is its label's only as far as the two have the same examples.
    shared = votes[np.arange(count), owner]
    overlap = shared / (votes.sum(axis=1) + votes.sum(axis=0)[owner] - shared + 1e-9)
    # Each goes by the others. Without it, the one other segment of its label would be alone.
    alone = overlap @ (seen & (kin[owner] == 1)) + distinct + (seen & (kin[owner] == 2))
    # If labels span several segments, a new one is the less likely to be a single segment.
    novelty = (alone + 0.5 / max(kin.mean(), 1)) / (seen.sum() + distinct + 1 - seen)
    # But a remote one is new, as far as two examples in one segment have the same label.
    alike = min((shared.sum() / votes.sum()) ** 2, 0.99)
    remote = _remote(sample, old, means, owner, seen)
    # A row that only stands in for a listed name says nothing of the other segments.
    novelty = np.maximum(
        novelty, np.maximum(alike * remote, 0.99 * examples.claimed.sum() / examples.count)
    )
    novelty[novel] = 0.999  # the earlier answers were given before their rows came
    partial = np.where(seen, -np.inf, _partly_named(likelihood, share[~seen].sum()))
    odds[free] += np.logaddexp(partial[free], np.log(novelty[free])) - np.log1p(-novelty[free])
    rows, spread = np.unique(examples.rows), np.unique(examples.rows[examples.spread])
    surely = 0.99 * chances.max(axis=1)
    clear = np.bincount(old, sample.mass * surely, count)  # the share that is surely in each
    elsewhere = len(spread) - np.bincount(old[spread], minlength=count)
    odds += elsewhere * np.log1p(clear / (share[seen].sum() - seen * share + 1e-9))
    odds += np.bincount(old[rows], np.log1p(-surely[rows]), count)

    listed = fitting(sample, examples.names, means, config)
    joining = (listed >= 0) & ~seen
    owner[joining], seen[joining], odds[joining] = listed[joining], True, -np.inf

    n_clusters, group = config.n_clusters, np.arange(count)
    wanted = max(n_clusters - examples.count, 0) if n_clusters else int(np.sum(odds[free] > 0))
    staying = np.sort(free[np.argsort(-odds[free], kind="stable")[:wanted]])
    if not n_clusters:
        loose = np.setdiff1d(staying, np.r_[novel, answered, np.flatnonzero(seen)])
        reach = listed_reach(means, np.where(seen, owner, -1), joining)
        # A reach that rests on few segments says little, so it makes one join for each at most.
        joins = np.sum(seen & np.isin(owner, owner[joining]))
        group[loose] = loose[grouped(means[loose], reach, fewest=len(loose) - int(joins))]
    elif wanted:  # a name with no example takes none that it doesn't fit
        staying = np.union1d(staying, free[by_list[free] & (odds[free] > 0)])
        group[staying] = staying[grouped(means[staying], np.inf, fewest=wanted)]
    owner[staying] = examples.count + np.unique(group[staying], return_inverse=True)[1]
    seen[staying] = True
    nearest = np.flatnonzero(seen)[pairwise_squares(means, means[seen]).argmin(axis=1)]
    beside_remote = ~seen & remote[nearest]
    return _Fates(np.where(beside_remote, owner[nearest], owner), seen | beside_remote)


def _paired_with_owner(pairs: np.ndarray, owner: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Flags for the segments that one of the `pairs` has beside a `seen` one of the same owner."""
    own, other = np.r_[pairs, pairs[:, ::-1]].T
    return np.isin(np.arange(len(owner)), own[seen[other] & (owner[own] == owner[other])])


def _remote(
    sample: Sample, old: np.ndarray, means: np.ndarray, owner: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """Flags for segments that no label can claim, such as a group that is newer than the answers.

    No link joins them to a segment with examples, and each is farther from all of those than
    segments with different labels are from each other. Of several that lie together, the largest.
    """
    share, apart = np.bincount(old, sample.mass, len(seen)), pairwise_squares(means, means)
    foreign = apart[seen].min(axis=1, where=seen & (owner != owner[seen, None]), initial=np.inf)
    usual, reached = np.average(foreign, weights=share[seen] + 1e-30), seen.copy()
    near_seen = sample.view.around.T @ seen[old] > 0  # flags for groups
    linked = np.bincount(old, sample.mass * (sample.view.around @ near_seen), len(seen))
    for each in np.argsort(-share, kind="stable"):
        is_far = apart[each, reached].min() > usual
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


def _told_apart(
    likelihood: Likelihood,
    old: np.ndarray,
    apart: np.ndarray,
    owner: np.ndarray,
    seen: np.ndarray,
    free: np.ndarray,
    price: float,
) -> np.ndarray:
    """The nats that the comparisons lose if one of the `free` segments joins its `owner`.

    `old` is each row's segment, and `apart` a new number for each segment if none joins. Meanwhile
    the others are with their owners if examples have `seen` them, and else by themselves.
    """
    comparisons, moments = likelihood.comparisons, likelihood.sample.moments
    if not len(comparisons):
        return np.zeros(len(free))
    usual, other = np.where(seen, owner, apart), np.where(seen, apart, owner)
    trials = [usual, *(np.where(np.arange(len(usual)) == each, other, usual) for each in free)]
    scores = [comparisons.of_partition(each[old], moments, price).log_odds for each in trials]
    return (scores[0] - np.array(scores[1:])) * np.where(seen[free], -1, 1)


def _stand_ins(
    likelihood: Likelihood,
    old: np.ndarray,
    segment: np.ndarray,
    earlier: np.ndarray,
    config: Config,
) -> RowSegments:
    """Rows that have no answer, and their new `segment`, so that the experts keep it.

    They are the `earlier` answered rows; of each `old` segment that gets no label, a typical row;
    and of each with no example, enough random ones to be as thickly sampled as the others.
    """
    sample, examples = likelihood.sample, likelihood.examples
    is_answered = (segment < examples.count) & ~np.isin(segment, examples.labels[examples.claimed])
    density = np.sum(~examples.claimed) / (sample.mass[is_answered].sum() + 1e-9)
    density = min(density, config.most_stand_ins)
    usable = segment >= 0
    usable[likelihood.rows] = False
    found = [earlier[usable[earlier]]]
    for each in np.unique(segment[usable & ~is_answered]):
        rows = np.flatnonzero(usable & (segment == each))
        lacking = int(density * sample.mass[rows].sum()) - np.sum(segment[earlier] == each)
        if each >= examples.count:
            parts = (rows[old[rows] == part] for part in np.unique(old[rows]))
            found.append(np.array([central_row(sample.smooth, part) for part in parts]))
        else:
            lacking -= config.typical  # its name counts as so many
        found.append(rows[: max(lacking, 0)])
    rows = np.unique(np.concatenate(found))
    return RowSegments(rows, segment[rows])


def _start(
    last: Start,
    likelihood: Likelihood,
    segments: np.ndarray,
    stand_ins: RowSegments,
    usual: np.ndarray,
    weight: int,
) -> Start:
    """Each cell of the partition takes the `segments` of the answered rows and stand-ins in it."""
    sample, examples, rows = likelihood.sample, likelihood.examples, likelihood.rows
    partition = last.partition
    counts, own = np.tile(usual / 2, (partition.count, 1)), partition.cells[rows]
    inside = ~np.isin(rows, examples.rows[examples.departed])
    np.add.at(counts, (own, segments), inside)
    np.add.at(counts, (partition.cells[stand_ins.rows], stand_ins.segments), weight)
    table = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)

    shares = partition.shares(sample, rows)
    without = counts[own] - inside[:, None] * (segments[:, None] == np.arange(len(usual)))
    change = without / without.sum(axis=1, keepdims=True) - table[own]
    chances = shares @ table + shares[np.arange(len(rows)), own][:, None] * change
    held_out = floored_log(np.maximum(chances, 0).astype(np.float32))
    return Start(
        partition=partition,
        expert=partition.expert(sample, table),
        held_out=held_out,
        stand_ins=stand_ins,
        labelled=np.union1d(last.labelled, examples.rows),
    )
