"""What the segments' names say, by their meaning and by their place in a taxonomy."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from relcon_dask.guided.config import Config
from relcon_dask.guided.evidence import Evidence, Names
from relcon_dask.guided.examples import Examples, RowSegments
from relcon_dask.guided.sample import Sample
from relcon_dask.numerics.rows import unit_rows


def claims(sample: Sample, names: Names, evidence: Evidence, config: Config) -> RowSegments:
    """For each listed name that has no example, the row that stands in as one.

    It is the row that the name fits best, of those that no other name fits better. A name that
    means nothing here, such as "class 3", fits no row well enough.
    """
    if not names.can_fit_texts:
        return RowSegments.empty()
    fits = sample.bearings @ names.points.T
    steered = [each for each in evidence.shown if each.steered]
    fits[np.concatenate([evidence.mentioned, *(each.rows for each in steered)])] = 0
    fits[sample.past] = 0
    fits[fits < fits.max(axis=1, keepdims=True)] = 0
    found = names.listed & (fits.max(axis=0) > _least_fit(sample, names, config))
    found[replace(evidence, shown=tuple(steered)).used_names] = False
    return RowSegments(fits.argmax(axis=0)[found], np.flatnonzero(found))


def fitting(sample: Sample, names: Names, centres: np.ndarray, config: Config) -> np.ndarray:
    """For each segment's centre, the listed name that fits it best, or −1 if none fits."""
    if not names.can_fit_texts:
        return np.full(len(centres), -1)
    best = (sample.bearings @ names.points.T).max(axis=0)
    fits = unit_rows(centres) @ names.points.T
    fits *= names.listed & (best > _least_fit(sample, names, config))
    fits *= fits > config.share_of_fit * best
    return np.where(fits.any(axis=1), fits.argmax(axis=1), -1)


class ClearCases(NamedTuple):
    """The rows that are clearly on the subject of a name with no example, or clearly on none.

    Many are in between, since a name often fits only some of its own texts.
    """

    name: np.ndarray  # for each row, the one that fits it, or −1
    masses: np.ndarray  # (rows, 2) each one's mass if a name fits it; and if it lies away from all


def clear_cases(sample: Sample, examples: Examples, config: Config) -> ClearCases | None:
    """`None` if no name waits for an example."""
    names, waiting = examples.names, examples.waiting_names
    if not (names.can_fit_texts and len(waiting)):
        return None
    name = fitting(sample, names, sample.bearings, config)
    is_fitted = np.isin(name, waiting) & ~sample.past
    is_away = ((sample.bearings @ names.points[waiting].T).max(axis=1) <= 0) & ~sample.past
    masses = np.c_[is_fitted, is_away] * sample.mass[:, None]
    return ClearCases(name=np.where(is_fitted, name, -1), masses=masses)


def outvoted(
    sample: Sample, segments: np.ndarray, examples: Examples, config: Config
) -> RowSegments:
    """The rows that are to leave their `segments`, and a new one from 0 for each name's.

    A name with no example fits them, but more of their segment is clearly on other subjects.
    """
    cases = clear_cases(sample, examples, config)
    if cases is None:
        return RowSegments.empty()
    fitted, away = (np.bincount(segments, each) for each in cases.masses.T)
    rows = np.flatnonzero((cases.name >= 0) & (away > fitted)[segments])
    return RowSegments(rows, np.unique(cases.name[rows], return_inverse=True)[1])


def best_listed(sample: Sample, names: Names, rows: np.ndarray) -> np.ndarray:
    """For each row, the listed name that fits it best, however poorly; or −1 if none can."""
    if not names.can_fit_texts:
        return np.full(len(rows), -1)
    return np.where(names.listed, sample.bearings[rows] @ names.points.T, -np.inf).argmax(axis=1)


def _least_fit(sample: Sample, names: Names, config: Config) -> float:
    """The more subjects a table has, the better some text fits any name by chance."""
    by_chance = (sample.bearings @ names.idle.T).max(axis=0).mean()
    usual = np.median((sample.bearings @ names.points[names.listed].T).max(axis=0))
    return max(config.least_fit, config.over_chance * by_chance, config.share_of_fit * usual)


def with_children(evidence: Evidence, names: Names, chances: np.ndarray) -> Evidence:
    """Each answer that gives a parent's name now gives that of the row's likeliest child.

    `chances` are from a fit without those answers. A row of a segment that has no name keeps the
    parent's, which then stands for whatever its children don't cover.
    """
    given, sampling = evidence.names.copy(), evidence.sampling.copy()
    parent, child = names.parents.T
    for answer in np.flatnonzero(np.isin(given, parent)):
        children = child[parent == given[answer]]
        own = chances[evidence.rows[answer, 0]]
        if own.argmax() < evidence.n_names and own[children].any():
            given[answer] = children[own[children].argmax()]
            sampling[answer] = "shown"  # the model chose the child, so it can't vouch for it
    return replace(evidence, names=given, sampling=sampling)
