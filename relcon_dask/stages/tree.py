"""Guided: the merge tree over fragments, its best cut, and the last pass that labels each point."""

from dataclasses import dataclass, replace

import numpy as np

from relcon_dask.numerics.guided import cut as cutting
from relcon_dask.numerics.guided.assign import Assignment, Model, assign
from relcon_dask.numerics.guided.fragments import Summary, summarise, total
from relcon_dask.numerics.guided.metric import Metric
from relcon_dask.params import Answers
from relcon_dask.runtime import Runtime
from relcon_dask.stages.edges import read_edges
from relcon_dask.stages.records import keep_record, read_record
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage


@dataclass(frozen=True)
class Pieces:
    """The stages that a tree is grown from and cut with."""

    metric: Stage
    points: Stage
    neighbors: Stage
    fragments: Stage


@stage("tree", revision=2)
def grow(work: Work, pieces: Pieces, answers: Answers, kind: str, n_clusters: int | None) -> None:
    """Workers sum up the fragments, and the driver merges those sums. `answers` name points."""
    summary = total(work.map(_summarise, range(pieces.points["x"].pieces), pieces))
    chosen = np.union1d(pieces.points["sample"].read(), answers.rows())
    sample, metric = _evidence(pieces, chosen, kind)
    among = answers.among(np.searchsorted(chosen, answers.rows()))
    merges, cut = cutting.grow_and_cut(summary, sample, among, metric, n_clusters)
    work.keep(merges=merges, kind=[kind], sampled=chosen)
    work.keep(of_fragment=cut.of_fragment, pinned=cut.pinned)
    keep_record(work, cut.model)


def _summarise(block: int, pieces: Pieces) -> Summary:
    x, (near, apart) = pieces.points["x"], read_edges(pieces.neighbors, block, keep=False).table()
    vectors = (pieces.fragments[name].whole() for name in ("scale", "mass", "fragment"))
    return summarise(x.read_block(block), near, apart, int(x.bounds[block]), *vectors)


def _evidence(pieces: Pieces, chosen: np.ndarray, kind: str) -> tuple[cutting.Sample, Metric]:
    sample = cutting.Sample(
        pieces.points["x"].take(chosen, keep=False),
        *(pieces.fragments[name].take(chosen, keep=False) for name in ("mass", "fragment")),
    )
    return sample, replace(read_record(pieces.metric, Metric), kind=kind)


def stored_cut(tree: Stage) -> cutting.Cut:
    return cutting.Cut(tree["of_fragment"].read(), tree["pinned"].read(), read_record(tree, Model))


def another_cut(pieces: Pieces, tree: Stage, n_clusters: int) -> cutting.Cut:
    if n_clusters == len(tree["means"].read()):
        return stored_cut(tree)
    sample, metric = _evidence(pieces, tree["sampled"].read(), tree["kind"].read().item())
    return cutting.cut_again(tree["merges"].read(), sample, metric, n_clusters)


@stage("labels")
def labels(work: Work, pieces: Pieces, tree: Stage, outliers: bool) -> None:
    points = label_points(work.context.runtime, pieces, tree, stored_cut(tree))
    numbers = numbers_by_size(
        points.labels, pieces.points["counts"].read(), len(tree["means"].read())
    )
    point_of_row = pieces.points["point_of_row"].read()
    work.keep(numbers=numbers)
    work.put_long("cluster", final_labels(points, numbers, outliers)[point_of_row])
    work.put_long("strength", points.strength[point_of_row])


def numbers_by_size(labels: np.ndarray, counts: np.ndarray, n_clusters: int) -> np.ndarray:
    """The number that users see for each of the cut's clusters: 0 for the largest."""
    return np.argsort(np.argsort(-np.bincount(labels, counts, n_clusters), kind="stable"))


def final_labels(assigned: Assignment, numbers: np.ndarray, outliers: bool) -> np.ndarray:
    return np.where(assigned.outlier & outliers, -1, numbers[assigned.labels])


def label_points(runtime: Runtime, pieces: Pieces, tree: Stage, cut: cutting.Cut) -> Assignment:
    blocks = pieces.points["x"].pieces
    shares = runtime.sweep("labels", _assign, blocks, pieces, tree["sampled"].read(), cut)
    parts = [part for share in shares for part in share]
    return Assignment(*map(np.concatenate, zip(*parts, strict=True)))


def provisional_labels(
    fragment: np.ndarray, sampled: np.ndarray, cut: cutting.Cut
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's label before the last pass, and the one that answers pinned it to, or -1."""
    pinned = np.full(len(fragment), -1, np.int32)
    pinned[sampled] = cut.pinned
    return np.where(pinned >= 0, pinned, cut.of_fragment[fragment]), pinned


def _assign(
    blocks: range, pieces: Pieces, sampled: np.ndarray, cut: cutting.Cut
) -> list[Assignment]:
    provisional, pinned = provisional_labels(pieces.fragments["fragment"].read(), sampled, cut)
    x, parts = pieces.points["x"], []
    for block in blocks:
        near, apart = read_edges(pieces.neighbors, block, keep=False).table()
        rows = slice(*x.bounds[block : block + 2])
        votes, apart = np.c_[provisional[rows], provisional[near]], np.pad(apart, [(0, 0), (1, 0)])
        parts.append(assign(cut.model, x.read_block(block), votes, apart, pinned[rows]))
    return parts
