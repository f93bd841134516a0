"""Hard partitions of the sample that the answers favour: levels of merge trees, and rules."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from relcon_dask.guided import likelihood
from relcon_dask.guided.fragments import membership
from relcon_dask.guided.learning import FOLDS
from relcon_dask.guided.likelihood import ABC, APART, ODD_ONE_OUT, Evidence
from relcon_dask.guided.rules import rule_partitions
from relcon_dask.guided.sample import Sample
from relcon_dask.guided.tree import LINKAGES, Linkage, Tree, grow, votes_between

OPTIMISM = 0.6  # the share of its edge over held-out answers that a voted tree gives back
FORCED = 6.0  # nats against taking triplets as forced answers
MODULARITY, FINENESS = 2.0, 0.55  # in nats, times the root of the number of forced answers
SPLIT = 2.0  # nats against each factor of e in the number of segments, if all rows were shown
FEW = 8  # segments. More cost no more, or the price would outweigh the prior for many topics.
_LEVEL_RATIO = 1.15
_ENOUGH = 200  # comparisons, to trust the share of them that a level bears out


class Partition(NamedTuple):
    labels: np.ndarray  # of the sample's rows, or if there is a `tree`, of its leaves
    tree: Tree | None
    reading: str  # of the triplets
    log_odds: float  # of the answers
    prior: float  # its log prior, less what the odds owe to its having seen the answers

    @property
    def score(self) -> float:
        return self.log_odds + self.prior

    def of_rows(self, sample: Sample) -> np.ndarray:
        return self.labels if self.tree is None else self.labels[sample.group]


class Judge:
    """Scores partitions of a sample under each reading of the answers."""

    def __init__(self, sample: Sample, readings: dict[str, Evidence]) -> None:
        self.sample, self.readings = sample, readings
        self.evidence = next(iter(readings.values()))
        self.sides = likelihood.side_lengths(sample.view.points, self.evidence.rows)
        self.by_distance = any(evidence.forced for evidence in readings.values())

    def facts(
        self, labels: np.ndarray, moments: np.ndarray, these: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """(comparisons, 14) their patterns, luck and centre sides, from the clusters' `moments`."""
        rows, mass = self.evidence.rows[these], moments[:, 0]
        facts = np.zeros((len(rows), 14))
        facts[:, :5] = likelihood.patterns(labels, rows)
        facts[:, 5:8] = likelihood.by_chance(mass / mass.sum())
        if self.by_distance:
            centres = (moments[:, 2:] / (mass[:, None] + 1e-300)).astype(np.float32)
            facts[:, 8:] = likelihood.segment_sides(centres, labels[self.evidence.rows]).T[these]
        return facts

    def of_facts(self, facts: np.ndarray, reading: str) -> float:
        """The comparisons' log-odds."""
        known = facts[:, :5], facts[:, 5:8], facts[:, 8:].T
        return likelihood.fit_comparisons(self.readings[reading], *known, self.sides).log_odds

    def of_rows(self, labels: np.ndarray, reading: str) -> float:
        """The same, for any labels of the sample's rows."""
        return self.of_facts(self.facts(labels, membership(labels) @ self.row_moments), reading)

    def of_names(self, labels: np.ndarray) -> float:
        evidence = self.evidence
        cells = labels[evidence.examples]
        log_odds = likelihood.examples_log_odds(cells, evidence.names)
        if 0 < len(cells) == evidence.n_spread:
            log_odds += likelihood.crowding_log_odds(cells, np.bincount(labels, self.sample.mass))
        return log_odds

    @cached_property
    def row_moments(self) -> np.ndarray:
        mass = self.sample.mass[:, None]
        return np.c_[mass, mass, mass * self.sample.view.points]


def propose(
    judge: Judge, trees: list[Tree], n_clusters: int | None, optimism: float
) -> list[Partition]:
    """Levels and rules. Whatever goes by the metric's distances pays its `optimism`."""
    found = levels(judge, trees, n_clusters) + rules(judge, n_clusters)
    forced = np.array([judge.readings[each.reading].forced for each in found])
    prices = optimism * (forced | [each.tree is not None for each in found])
    if len(kinds := judge.evidence.kinds) and kinds.min() >= ODD_ONE_OUT:
        # Rows that were shown, unlike picked ones, seldom speak against a needless split.
        prices += SPLIT * ~forced * np.log([min(each.labels.max() + 1, FEW) for each in found])
    if forced.any():
        scale = np.sqrt((judge.readings[found[forced.argmax()].reading].kinds == ODD_ONE_OUT).sum())
        natural = scale * np.array(
            [_naturalness(judge.sample, found[i]) for i in np.flatnonzero(forced)]
        )
        prices[forced] += FORCED + natural.max() - natural
    return [
        each._replace(prior=each.prior - price) for each, price in zip(found, prices, strict=True)
    ]


def sufficient_levels(judge: Judge, trees: list[Tree], n_clusters: int | None) -> list[Partition]:
    """The `levels`, if a plain one bears out so many comparisons that rules needn't be tried."""
    reading, evidence = next(iter(judge.readings.items()))
    if evidence.forced or evidence.n_names or len(evidence.rows) < _ENOUGH:
        return []
    judge = Judge(judge.sample, {reading: evidence})
    plain = max(levels(judge, trees, n_clusters, votes=False), key=lambda each: each.score)
    patterns = likelihood.patterns(plain.of_rows(judge.sample), evidence.rows)
    holds = (patterns * likelihood.faultless_odds(evidence.kinds)).any(axis=1)
    return levels(judge, trees, n_clusters) if holds.mean() >= 1 - 2 * likelihood.SLIP else []


def _naturalness(sample: Sample, partition: Partition) -> float:
    """Forced answers go by distance, which holds at any level. So the level is left to the graph:
    its modularity, less a price for the segments' entropy.
    """
    labels, links = partition.of_rows(sample), sample.groups.links
    of_group = partition.labels
    if partition.tree is None:
        of_group = (membership(sample.group, links.shape[0]) @ membership(labels).T).argmax(axis=1)
    source, total = np.repeat(of_group, np.diff(links.indptr)), links.data.sum()
    volume = np.bincount(source, links.data) / total
    modularity = links.data @ (source == of_group[links.indices]) / total - volume @ volume
    return MODULARITY * modularity - FINENESS * entr(np.bincount(labels, sample.mass)).sum()


def levels(
    judge: Judge, trees: list[Tree], n_clusters: int | None, votes: bool = True
) -> list[Partition]:
    """Levels of the `trees`; and with `votes`, of trees in which the comparisons have voted.

    Each comparison is then scored by a tree that was grown without it.
    """
    sample, evidence = judge.sample, judge.evidence
    groups, total, leaves = sample.groups, len(evidence.rows), len(sample.groups.ids)
    moments = membership(sample.group, leaves) @ judge.row_moments
    moments = moments if judge.by_distance else moments[:, :1]
    allowed = np.arange(min(2, leaves), min(max(3 * leaves // 4, 12), leaves) + 1)
    if n_clusters:
        allowed = allowed[allowed >= n_clusters] if evidence.n_names else allowed[:0]
        allowed = np.union1d(allowed, [min(n_clusters, leaves)]).astype(np.int64)
    spaced = np.rint(_LEVEL_RATIO ** np.arange(80 * bool(len(evidence))))
    top = max(tree.prior[allowed].max() for tree in trees)

    def voted(linkage: Linkage, these: np.ndarray) -> Tree:
        kept = np.r_[these, np.zeros(len(evidence.examples), bool)]
        together, apart = (sample.group[pairs] for pairs in evidence.only(kept).pairs())
        return grow(groups, linkage, votes_between(together, apart, leaves))

    def scored(tree: Tree, others: list[tuple[Tree, np.ndarray]]) -> Iterator[Partition]:
        clearest = allowed[np.argsort(-tree.prior[allowed], kind="stable")[:4]]
        counts = np.union1d(allowed[np.isin(allowed, spaced)], clearest)[::-1]
        rival_cuts = [other.cuts(counts) for other, _ in others]
        for i, cut in enumerate(tree.cuts(counts)):
            labels, prior = cut[sample.group], tree.prior[counts[i]] - top
            if not total:
                yield Partition(
                    cut, tree, next(iter(judge.readings)), judge.of_names(labels), prior
                )
                continue
            sums = membership(cut) @ moments
            seen = judge.facts(labels, sums)
            unseen = seen.copy()
            for cuts, (_, these) in zip(rival_cuts, others, strict=True):
                unseen[these] = judge.facts(
                    cuts[i][sample.group], membership(cuts[i]) @ moments, these
                )
            for reading in judge.readings:
                own = judge.of_facts(seen, reading)
                owed = max(own - judge.of_facts(unseen, reading), 0) if others else 0
                yield Partition(
                    cut, tree, reading, own + judge.of_names(labels), prior - OPTIMISM * owed
                )

    found = [level for tree in trees for level in scored(tree, [])]
    folds = np.random.default_rng(0).permutation(total) % FOLDS
    for linkage in LINKAGES if votes and total >= FOLDS else ():
        others = [(voted(linkage, folds != fold), folds == fold) for fold in range(FOLDS)]
        found += scored(voted(linkage, folds >= 0), others)
    return found


def rules(judge: Judge, n_clusters: int | None) -> list[Partition]:
    """The partition after each rule. Rules are grown under one reading, and scored under each."""
    sample, evidence = judge.sample, judge.evidence
    if not len(evidence.rows) or not sample.view.values.shape[1]:
        return []
    odds = likelihood.faultless_odds(evidence.kinds)
    if (
        evidence.forced
    ):  # the answer is then as good as random, unless just two rows share a segment
        odds[np.ix_(evidence.kinds == ODD_ONE_OUT, [ABC, APART])] = 1
    return [
        Partition(
            labels, None, reading, judge.of_rows(labels, reading) + judge.of_names(labels), -price
        )
        for labels, price in rule_partitions(sample.ranks[0], sample.mass, evidence, odds)
        for reading in judge.readings
        if n_clusters in (None, labels.max() + 1)
    ]
