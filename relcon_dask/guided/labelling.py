"""Putting labels on a candidate's segments, and making its chances and its start anew for them."""

import numpy as np

from relcon_dask.guided.candidates import Candidate, Start
from relcon_dask.guided.config import Config
from relcon_dask.guided.examples import Examples, RowSegments
from relcon_dask.guided.experts import floored_log
from relcon_dask.guided.fates import fates_of
from relcon_dask.guided.fragments import membership
from relcon_dask.guided.names import outvoted
from relcon_dask.guided.novelty import FEWEST_NOVEL
from relcon_dask.guided.posterior import Likelihood
from relcon_dask.guided.sample import Sample, central_row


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
    fates = fates_of(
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
    is_answered = (segment < examples.count) & ~np.isin(segment, examples.waiting_names)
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
