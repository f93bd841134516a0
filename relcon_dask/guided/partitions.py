"""Hard partitions of the sample that the answers favour: levels of merge trees, and rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import entr

from relcon_dask.guided.comparisons import Comparisons, Reading, patterns
from relcon_dask.guided.config import FOLDS, Config
from relcon_dask.guided.examples import Examples
from relcon_dask.guided.experts import Cut, Expert, Trees
from relcon_dask.guided.forest import grow_trees
from relcon_dask.guided.fragments import membership
from relcon_dask.guided.handful import handful_prior
from relcon_dask.guided.names import clear_cases
from relcon_dask.guided.rules import MOST_RULES, rule_partitions
from relcon_dask.guided.sample import Sample
from relcon_dask.guided.terms import Terms
from relcon_dask.guided.tree import (
    LINKAGES,
    Linkage,
    Tree,
    finest_level,
    grow,
    votes_between,
    wideness,
)


@dataclass(frozen=True)
class Partition:
    """Cells that a few rules on the columns set apart."""

    cells: np.ndarray  # of the sample's rows
    prior: float  # its log prior, less what its odds owe to its having seen the answers
    gap: float  # the part of the prior that a gap in density earns
    price: float  # in nats, of taking the comparisons as forced: see `Partitions._scored`
    score: float  # the log-odds of all the answers plus the prior, once it has been ranked

    @property
    def count(self) -> int:
        return int(self.cells.max()) + 1

    def shares(self, sample: Sample, rows: np.ndarray) -> sparse.csr_array:
        """(rows, cells) how far each row goes by each cell."""
        return membership(self.cells[rows], self.count).T.tocsr()

    def plain_expert(self, sample: Sample) -> Expert:
        """The one that makes each cell a segment."""
        return self.expert(sample, np.eye(self.count))

    def expert(self, sample: Sample, chances: np.ndarray) -> Expert:
        """The one that gives each cell these `chances`: a decision tree that repeats the rules."""
        labels = chances.argmax(axis=1)[self.cells]
        width = sample.view.values.shape[1]
        forest = grow_trees(sample.ranks, labels, tried=width)
        return Trees(**vars(Terms.plain(width)), **vars(forest))


@dataclass(frozen=True)
class Level(Partition):
    """Cells that are a level of a merge tree."""

    tree: Tree
    of_group: np.ndarray  # the cell of each of the tree's leaves

    @property
    def count(self) -> int:
        return int(self.of_group.max()) + 1

    def shares(self, sample: Sample, rows: np.ndarray) -> sparse.csr_array:
        return sample.view.around[rows] @ membership(self.of_group).T

    def plain_expert(self, sample: Sample) -> Expert:
        return Cut(self.of_group, np.empty((0, 0), np.float32))

    def expert(self, sample: Sample, chances: np.ndarray) -> Expert:
        return Cut(self.of_group, chances)


class Partitions:
    """Proposes partitions of a sample, and scores them on the answers."""

    def __init__(
        self,
        sample: Sample,
        comparisons: Comparisons,
        labellings: Sequence[Examples],
        config: Config,
    ) -> None:
        self.sample, self.comparisons = sample, comparisons
        self.labellings, self.config = labellings, config
        cases = [clear_cases(sample, each, config) for each in labellings]
        self._clear_masses = [each.masses for each in cases if each is not None]
        leaves = len(sample.groups.ids)
        self._allowed = np.arange(min(2, leaves), finest_level(leaves) + 1)
        if config.n_clusters:
            finer = self._allowed[self._allowed > config.n_clusters]
            self._allowed = np.array([min(config.n_clusters, leaves)])
            if labellings:  # they can join the cells of a finer level
                self._allowed = np.r_[self._allowed, finer]
        trees = [(tree, self._prior(tree, sample)) for tree in sample.trees]
        if (reduced := sample.without_unrelated) is not None:
            # That is a change to the metric, and in few dimensions it finds gaps by chance.
            price = config.gain / reduced.view.points.shape[1]
            trees += [(tree, self._prior(tree, reduced) - price) for tree in reduced.trees]
        self._top = max(priors[self._allowed].max() for _, priors in trees)
        self.levels = [each for tree, priors in trees for each in self._levels(tree, priors)]

    def purity(self, cells: np.ndarray) -> float:
        """The log-odds of all the labels, less a price for cells that a list covers only in part.

        A listed name with no example takes whole cells, so they must be fine enough for it.
        """
        log_odds = sum(each.purity(cells, self.sample.mass) for each in self.labellings)
        outvoted = sum((membership(cells) @ each).min(axis=1).sum() for each in self._clear_masses)
        return log_odds - self.config.mixing_price * outvoted

    def besides(self, cells: np.ndarray, reading: Reading) -> float:
        """What counts beside the comparisons: the labels, and a prior for few segments.

        An answer that parts three shown rows is seldom at odds with a cut that is too fine. So the
        more of them there are, the less likely is a border that none has called for.
        """
        kinds = self.comparisons.evidence.kinds
        parting = (1 - reading.forced) @ ((kinds == "odd one out") | (kinds == "all different"))
        count = np.count_nonzero(np.bincount(cells))
        return self.purity(cells) - np.sqrt(parting) * np.log(count)

    def ranked(self, found: Iterable[Partition]) -> list[Partition]:
        """With their prices and scores: the best with each number of cells, and the best first."""
        return best_of_each_count(map(self._scored, found))

    def _scored(self, partition: Partition) -> Partition:
        """Forced answers go by distance, which holds at any level, so the graph sets the level.

        The price is for falling short of the most natural one. It grows as the root of the number
        of answers, as do the chance differences between levels.
        """
        sample, config, cells = self.sample, self.config, partition.cells
        shortfall = self._most_natural - _naturalness(sample, cells, config.fineness)
        price = partition.price + config.forced_price
        price += config.shortfall * shortfall * np.sqrt(len(self.comparisons))
        reading = self.comparisons.of_partition(cells, sample.moments, price)
        score = reading.log_odds + partition.prior + self.besides(cells, reading)
        return replace(partition, price=price, score=score)

    def rules(self, comparisons: Comparisons, rival: Partition, reach: float) -> list[Partition]:
        """Partitions by rules, ranked. As forced, answers go by the metric, which saw them.

        Rules pay their full cost, where a `rival` level gains a little by chance from many answers.
        They get that much back. As far as they only move its borders, they give up its gap.

        Later rules gain less than earlier ones. So the search ends once the rival is out of
        `reach`, even if all the rules to come gained as much as the better of the last two.
        """
        sample, config, found, best = self.sample, self.config, [], []
        credit = config.rule_prior * max(1 - config.few_labelled / len(comparisons), 0)

        def partition(cells: np.ndarray, cost: float) -> Partition:
            likeness = ari(cells, rival.cells) if cells.max() + 1 == rival.count else 0.0
            prior = credit - cost - max(rival.gap, 0) * max(likeness, 0)
            return Partition(cells, prior, gap=0.0, price=sample.optimism, score=-np.inf)

        for beam in rule_partitions(sample.ranks[0], sample.mass, comparisons):
            ranked = self.ranked(partition(*each) for each in beam)
            found += [each for each in ranked if self._has_allowed_count(each)]
            best.append(ranked[0].score)
            to_come = (MOST_RULES - len(best)) * np.diff(best[-3:]).max(initial=0)
            if len(best) > 2 and max(best) + to_come < rival.score - reach:
                break
        return best_of_each_count(found)

    def _has_allowed_count(self, partition: Partition) -> bool:
        wanted, present = self.config.n_clusters, self.sample.count(partition.cells)
        return partition.count > 1 and (not wanted or partition.count == present == wanted)

    def voted(self, voters: np.ndarray, least: float) -> list[Partition]:
        """Ranked levels of trees in which the comparisons that are flagged as `voters` have voted.

        Those that score less than `least` may be left out.
        """
        linkages = [LINKAGES[each] for each in self.config.voted_trees]
        return [level for linkage in linkages for level in self._voted(linkage, voters, least)]

    def _voted(self, linkage: Linkage, voters: np.ndarray, least: float) -> list[Partition]:
        """Each level pays for fitting the comparisons better than trees grown without them do.

        It pays the more, the more of them are slips, since the tree has followed those too.
        """
        sample, comparisons = self.sample, self.comparisons

        def grown(flags: np.ndarray) -> Tree:
            together, apart = (
                sample.group[each] for each in comparisons.evidence.only(flags).pairs()
            )
            return grow(
                sample.groups, linkage, votes_between(together, apart, len(sample.groups.ids))
            )

        tree, rows = grown(voters), comparisons.rows
        levels = [self._scored(each) for each in self._levels(tree, self._prior(tree, sample))]
        levels = [each for each in levels if each.score > least]
        if not levels:
            return []
        folds = np.random.default_rng(0).permutation(len(rows)) % FOLDS
        held_out = np.empty((len(levels), len(rows), 5))
        for fold in range(FOLDS):
            cuts = grown(voters & (folds != fold)).cuts([each.count for each in levels])
            for own, cut in zip(held_out, cuts, strict=True):
                own[folds == fold] = patterns(cut[sample.group], rows[folds == fold])
        found = []
        for level, unseen in zip(levels, held_out, strict=True):
            fitted = comparisons.of_partition(level.cells, sample.moments, price=0.0).log_odds
            sums = membership(level.cells) @ sample.moments
            fair = comparisons.read(unseen, sums, level.cells[rows], price=0.0)
            owed = self.config.optimism * max(fitted - fair.log_odds, 0) * (1 + fair.slips.mean())
            found.append(replace(level, prior=level.prior - owed, score=level.score - owed))
        return found

    def _levels(self, tree: Tree, priors: np.ndarray) -> list[Level]:
        """The clearest ones, and others that are a fixed ratio apart; the finest first."""
        allowed, sample, found = self._allowed[priors[self._allowed] > -np.inf], self.sample, []
        clearest = allowed[np.argsort(-priors[allowed], kind="stable")[:4]]
        spaced = np.intersect1d(
            allowed, np.rint(self.config.level_ratio ** np.arange(80)).astype(int)
        )
        counts = np.union1d(spaced, clearest)[::-1]
        # Forced comparisons get some of the prior back, as their own price takes its place.
        replaced = len(self.comparisons) / (len(self.comparisons) + self.config.many_compared)
        for count, cut in zip(counts, tree.cuts(counts), strict=True):
            prior = priors[count] - self._top
            level = Level(
                cells=cut[sample.group],
                prior=prior - sample.optimism,
                gap=tree.gap[count],
                price=replaced * prior,
                score=-np.inf,
                tree=tree,
                of_group=cut,
            )
            found.append(level)
        return found

    def _prior(self, tree: Tree, sample: Sample) -> np.ndarray:
        """Of each level. Comparisons say how fine the segments are, so they need no handful."""
        weight = 1 - len(self.comparisons) / self.config.handful_until
        if weight <= 0:
            return tree.prior
        return tree.prior + weight * handful_prior(tree, sample, self.config)

    @cached_property
    def _most_natural(self) -> float:
        fineness = self.config.fineness
        return max(_naturalness(self.sample, each.cells, fineness) for each in self.levels)


def ari(first: np.ndarray, second: np.ndarray) -> float:
    from sklearn.metrics import adjusted_rand_score  # slow to import, and only a fit needs it

    return float(adjusted_rand_score(first, second))


def best_of_each_count(scored: Iterable[Partition]) -> list[Partition]:
    """The best first."""
    best: dict[int, Partition] = {}
    for partition in sorted(scored, key=lambda each: -each.score):
        best.setdefault(partition.count, partition)
    return list(best.values())


def _naturalness(sample: Sample, cells: np.ndarray, fineness: float) -> float:
    """The modularity of a partition on the graph, less a price for its entropy.

    It counts the less the wider the table is, as the prior then weighs the same things.
    """
    links = sample.groups.links
    of_group = np.zeros(links.shape[0], np.int64)
    of_group[sample.group[::-1]] = cells[::-1]  # each goes by its first row
    source, total = np.repeat(of_group, np.diff(links.indptr)), links.data.sum()
    volume = np.bincount(source, links.data) / total
    modularity = links.data @ (source == of_group[links.indices]) / total - volume @ volume
    entropy = entr(np.bincount(cells, sample.mass)).sum()
    return (modularity - fineness * entropy) * (1 - wideness(sample.view.points.shape[1]))
