"""The search for the best model: segments first, and then the labels on them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np

from relcon_dask.guided.candidates import Candidate, begun, improved, unaided
from relcon_dask.guided.comparisons import Comparisons
from relcon_dask.guided.config import Config
from relcon_dask.guided.evidence import Evidence
from relcon_dask.guided.examples import Examples
from relcon_dask.guided.labelling import labelled
from relcon_dask.guided.linking import linked_examples, unlinked, with_examples_paired
from relcon_dask.guided.partitions import Partition, Partitions, best_of_each_count
from relcon_dask.guided.posterior import Likelihood
from relcon_dask.guided.training import Trainer


class Search:
    def __init__(self, partitions: Partitions, evidence: Evidence) -> None:
        self.evidence = evidence.distinct()
        self.partitions, self.sample, self.config = partitions, partitions.sample, partitions.config
        self.comparisons, none = partitions.comparisons, np.empty(0, np.int64)
        self.compared = Likelihood(self.sample, self.comparisons, Examples.implied(0, none, none))
        self.trainer = Trainer(self.sample, self.config.training)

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
        if config.n_clusters and len(np.unique(best.chances.argmax(axis=1))) < config.n_clusters:
            return unaided(best.start, best.likelihood)  # the experts have let a segment die out
        return best

    def _from_comparisons(self) -> Candidate:
        """Each promising start gets a turn or two, and the winner more for as long as it gains.

        Sets of linked rows come first, as an interview's answers are mostly in them. The others
        must then be within a reach that grows with the comparisons that are not.
        """
        config, evidence = self.config, self.comparisons.evidence
        linked = linked_examples(self.evidence, len(self.sample.mass), config.starts.smallest_set)
        turns, loose, floor = [], np.ones(len(evidence), bool), -np.inf
        if 1 < linked.count <= (config.n_clusters or linked.count):
            first, loose = self._from_linked(linked), unlinked(evidence, linked)
            turns, floor = [(first, first)], self._merit(first) - self._reach() * loose.mean()

        turns += [(each, self._turn(each)) for each in self._finalists(loose, floor)]
        last, best = max(turns, key=lambda pair: self._merit(pair[1]))
        for _ in range(config.turns.more):
            if best.score > last.score:
                last, best = best, self._turn(best)
        return best

    def _finalists(self, loose: np.ndarray, floor: float) -> list[Candidate]:
        """The levels that are best after a turn without the forests, and the best rules."""
        partitions, config = self.partitions, self.config
        answers = reduce(with_examples_paired, partitions.labellings, self.comparisons.evidence)
        paired = Comparisons(answers, self.sample.view.points, config.answer_kind)
        levels = self._ranked_levels
        if loose.any() and self._merit(begun(levels[0], self.compared)) > floor:
            levels = best_of_each_count([*levels, *partitions.ranked(partitions.voted(loose))])
        rules = partitions.ranked(partitions.rules(paired, levels[0]))[:1]
        least = max(each.score for each in levels + rules) - self._reach()

        def promising(found: Sequence[Partition]) -> list[Candidate]:
            starts = [begun(each, self.compared) for each in found if each.score > least]
            return [each for each in starts if self._merit(each) > floor]

        slow = [each.name for each in config.training.forests]
        quick = replace(
            config, experts=tuple(each for each in config.experts if each.name not in slow)
        )
        # As forced, the answers suit many levels about equally, which could crowd out the others.
        count = config.turns.levels
        free = [each for each in levels if not each.forced][:count]
        shortlist = best_of_each_count(levels[:count] + free)
        tried = [self._turn(each, quick) for each in promising(shortlist)]
        return sorted(tried, key=self._merit)[-config.turns.finalists :] + promising(rules)

    def _from_linked(self, linked: Examples) -> Candidate:
        """The sets are labels on the level that suits them. Then only the comparisons judge it."""
        partitions, config, mass = self.partitions, self.config, self.sample.mass
        # The sets say again what the comparisons say, so they count only in part.
        level = max(
            self._ranked_levels,
            key=lambda each: each.score + config.turns.leak * linked.purity(each.cells, mass),
        )
        level = replace(level, prior=level.prior + config.starts.linked_prior)
        likelihood = Likelihood(self.sample, self.comparisons, linked)
        first = labelled(begun(level, self.compared), likelihood, config)
        unlabelled = Likelihood(
            self.sample, self.comparisons, self.compared.examples, linked.rows.tolist()
        )
        found = improved(first, unlabelled, self.trainer, config)
        # It was no partition before its turn, so that turn has gained nothing.
        score = found.score + partitions.purity(found.chances.argmax(axis=1))
        return replace(found, start=replace(found.start, partition=replace(level, score=score)))

    @cached_property
    def _ranked_levels(self) -> list[Partition]:
        return self.partitions.ranked(self.partitions.levels)

    def _turn(self, last: Candidate, config: Config | None = None) -> Candidate:
        found = improved(last, self.compared, self.trainer, config or self.config)
        return last if found.score < last.score - self.config.turns.noise else found

    def _merit(self, candidate: Candidate) -> float:
        """Its score with that of the labels, less some of what it has gained on its partition.

        The experts never saw the row that they are judged on, but they saw rows whose segments
        were settled with its help.
        """
        score = candidate.score + self.partitions.purity(candidate.chances.argmax(axis=1))
        return score - self.config.turns.leak * (score - candidate.start.partition.score)

    def _reach(self) -> float:
        return self.config.turns.reach * len(self.comparisons) + self.config.turns.margin
