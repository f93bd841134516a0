"""The search for the best model: segments first, and then the labels on them."""

from dataclasses import replace
from functools import cached_property, reduce
from itertools import combinations
from math import ceil

import numpy as np

from relcon_dask.guided.candidates import Candidate, begun, improved, unaided
from relcon_dask.guided.comparisons import Comparisons
from relcon_dask.guided.evidence import Evidence
from relcon_dask.guided.examples import Examples
from relcon_dask.guided.experts import softmax
from relcon_dask.guided.labelling import labelled
from relcon_dask.guided.linking import linked_examples, unlinked, with_examples_paired
from relcon_dask.guided.partitions import Partition, Partitions, ari, best_of_each_count
from relcon_dask.guided.posterior import Likelihood
from relcon_dask.guided.training import Trainer


class Search:
    def __init__(self, partitions: Partitions, evidence: Evidence) -> None:
        self.evidence = evidence.distinct()
        self.partitions, self.sample, self.config = partitions, partitions.sample, partitions.config
        self.comparisons = partitions.comparisons
        self.compared = Likelihood(self.sample, self.comparisons, Examples.empty())
        self.trainer = Trainer(self.sample, self.config)

    def best(self) -> Candidate:
        partitions, config = self.partitions, self.config
        if len(self.comparisons):
            best = self._from_comparisons()
        else:
            level = max(
                partitions.levels, key=lambda each: each.prior + partitions.purity(each.cells)
            )
            best = begun(level, self.compared)
            if not partitions.labellings:
                best = self._turn(best)
        for examples in partitions.labellings:
            likelihood = Likelihood(self.sample, self.comparisons, examples)
            best = improved(labelled(best, likelihood, config), likelihood, self.trainer, config)
        if config.n_clusters and self.sample.count(best.chances.argmax(axis=1)) < config.n_clusters:
            return unaided(best.start, best.likelihood)  # the experts have let a segment die out
        return best

    def _from_comparisons(self) -> Candidate:
        """Successive halving: each promising start gets a turn, and the better half another.

        Sets of linked rows come first, as an interview's answers are mostly in them. The others
        must then be within a reach that grows with the comparisons that are not.
        """
        config, evidence = self.config, self.comparisons.evidence
        linked = linked_examples(self.evidence, len(self.sample.mass))
        tried, loose, floor = [], np.ones(len(evidence), bool), -np.inf
        if 1 < linked.count <= (config.n_clusters or linked.count):
            tried, loose = [self._from_linked(linked)], unlinked(evidence, linked)
            floor = self._merit(tried[0]) - self._reach(loose.sum())

        levels, rules = self._partitions(loose, floor)
        shortlist = levels[: config.shortlist] + rules[:1]
        reach = self._reach(len(evidence))
        least = max(each.score for each in shortlist) - reach
        starts = [begun(each, self.compared) for each in shortlist if each.score > least]
        tried += [self._turn(each) for each in starts if self._merit(each) > floor]
        for share in 2, 4:
            tried.sort(key=self._merit, reverse=True)
            least, going = self._merit(tried[0]) - reach, ceil(len(tried) / share)
            tried = [each for each in tried if self._merit(each) >= least]
            tried[:going] = map(self._turn, tried[:going])
        return self._most_agreed(tried)

    def _most_agreed(self, tried: list[Candidate]) -> Candidate:
        """The one with the greatest expected ARI, if any may be right as far as its merit goes.

        The best by merit alone would leap between near ties at a single answer. But it is worth a
        little to be exactly right, so of starts that hardly differ the best wins.
        """
        merits = np.array([self._merit(each) for each in tried])
        gains = [self._score(each) - each.start.partition.score for each in tried]
        # What the turns gained is partly chance, so the more it is, the less a lead counts.
        # It also counts less as far as the answers are forced, since those hold at any level.
        forced = np.mean([each.beliefs.reading.forced for each in tried])
        chances = softmax(merits / ((1 + np.sqrt(np.abs(gains).mean())) * (1 + forced)))
        segments, agreement = [each.chances.argmax(axis=1) for each in tried], np.eye(len(tried))
        for i, j in combinations(range(len(tried)), 2):
            agreement[i, j] = agreement[j, i] = ari(segments[i], segments[j])
        return tried[np.argmax(agreement @ chances + self.config.exactness * chances)]

    def _partitions(
        self, loose: np.ndarray, floor: float
    ) -> tuple[list[Partition], list[Partition]]:
        """The levels and the rules, each with the best first. Only `loose` comparisons vote."""
        partitions, sample, levels = self.partitions, self.sample, self._ranked_levels
        answers = reduce(with_examples_paired, partitions.labellings, self.comparisons.evidence)
        paired = Comparisons(answers, sample.view.points, sample.past, self.config.answer_kind)
        reach = self._reach(len(self.comparisons))
        if loose.any() and self._merit(begun(levels[0], self.compared)) > floor:
            levels = best_of_each_count(
                [*levels, *partitions.voted(loose, levels[0].score - reach)]
            )
        return levels, partitions.rules(paired, levels[0], reach)

    def _from_linked(self, linked: Examples) -> Candidate:
        """The sets are labels on the level that suits them. Then only the comparisons judge it."""
        config, mass = self.config, self.sample.mass
        # The sets say again what the comparisons say, so they count only in part.
        level = max(
            self._ranked_levels,
            key=lambda each: each.score + config.optimism * linked.purity(each.cells, mass),
        )
        level = replace(level, prior=level.prior + config.linked_prior)
        likelihood = Likelihood(self.sample, self.comparisons, linked)
        first = labelled(begun(level, self.compared), likelihood, config)
        unlabelled = Likelihood(
            self.sample, self.comparisons, Examples.empty(), also=linked.rows.tolist()
        )
        found = improved(first, unlabelled, self.trainer, config)
        # As far as the sets hold the comparisons, it owes its score to them and not to its turn.
        loose = unlinked(self.comparisons.evidence, linked).mean()
        before = loose * (level.score + config.linked_prior) + (1 - loose) * self._score(found)
        level = replace(level, score=before)
        return replace(found, start=replace(found.start, partition=level))

    @cached_property
    def _ranked_levels(self) -> list[Partition]:
        return self.partitions.ranked(self.partitions.levels)

    def _turn(self, last: Candidate) -> Candidate:
        if last.settled:
            return last
        found = improved(last, last.likelihood, self.trainer, self.config)
        before, after = (each.beliefs.posterior.argmax(axis=1) for each in (last, found))
        return replace(found, settled=np.array_equal(before, after))

    def _score(self, candidate: Candidate) -> float:
        segments = candidate.chances.argmax(axis=1)
        return candidate.score + self.partitions.besides(segments, candidate.beliefs.reading)

    def _merit(self, candidate: Candidate) -> float:
        """Its score, less some of what it has gained on its partition.

        The experts never saw the row that they are judged on, but they saw rows whose segments
        were settled with its help.
        """
        score = self._score(candidate)
        return score - self.config.optimism * (score - candidate.start.partition.score)

    def _reach(self, comparisons: int) -> float:
        """In nats. Chance differences between starts grow as the root of the number of answers."""
        return self.config.reach * np.sqrt(comparisons)
