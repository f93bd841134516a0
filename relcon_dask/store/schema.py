"""Every array that a store may hold: its stage, type, dimensions and meaning."""

from typing import NamedTuple

FORMAT_VERSION = 2
# The attribute that marks a group as ours, at the root and on each stage.
MARK = "relcon_dask"


class Spec(NamedTuple):
    dtype: str  # "real" is float64 under method="paper" and float32 under "guided"
    dimensions: str
    meaning: str


def _csr(values: str, meaning: str) -> dict[str, Spec]:
    return {
        "indptr": Spec("int64", "offset", "where each point's entries start, within its block"),
        "indices": Spec("int32", "entry", "the other point of each entry"),
        values: Spec("real", "entry", meaning),
    }


def _of_experts(names: list[str], arrays: dict[str, Spec]) -> dict[str, Spec]:
    return {f"{name}_{array}": spec for name in names for array, spec in arrays.items()}


_CUT = {
    "cells": Spec("int64", "group", "each group's cluster at one level of a tree"),
    "chances": Spec("float32", "cell segment", "each cluster's segments; empty if it is one"),
}
_MIXTURE = {
    "means": Spec("float64", "segment axis", "the centre of each segment's Gaussian"),
    "whiteners": Spec("float64", "segment axis axis2", "their inverse roots; one if shared"),
    "offsets": Spec("float64", "segment", "log share + log det whitener"),
}
_KERNEL_MACHINE = {
    "diffused": Spec("float32", "group axis", "each group's centre, after the diffusion"),
    "own": Spec("float64", "", "the share of a row's own point in its smoothed one"),
    "anchors": Spec("float32", "anchor axis", "the smoothed points that it was fitted on"),
    "width": Spec("float64", "", "the kernel's squared width"),
    "coefficients": Spec("float32", "anchor segment", "what each anchor says for each segment"),
}
_TREES = {
    "signs": Spec("int8", "ruled term", "how columns add up to the terms that nodes ask about"),
    "divisors": Spec("int64", "term", "the column that each is divided by, or -1"),
    "roots": Spec("int64", "tree", "each tree's first node"),
    "columns": Spec("int32", "node", "the term that each node asks about; -1 at a leaf"),
    "cuts": Spec("float64", "node", "above this, a row goes to the second child"),
    "children": Spec("int32", "node", "the first child, or a leaf's segment"),
}
_RECALL = Spec("float64", "", "the share of true neighbours found, on a sample")

SCHEMA: dict[str, dict[str, Spec]] = {
    "data": {
        "encoding": Spec("str", "one", "JSON: the input's columns, and how they became numbers"),
        "ids": Spec("str", "row", "the rows' ids, if they have any"),
    },
    "answers": {
        "triplets": Spec("int64", "triplet abc", "row numbers: a is closer to b than to c"),
        "weights": Spec("float64", "triplet", "how much each triplet counts"),
        "must_link": Spec("int64", "pair end", "rows that belong together"),
        "cannot_link": Spec("int64", "pair end", "rows that belong apart"),
        "all_alike": Spec("int64", "trio abc", "rows that all belong together"),
        "all_different": Spec("int64", "trio abc", "rows of which no two do"),
        "examples": Spec("int64", "example one", "rows whose segment has been named"),
        "names": Spec("str", "example", "the name of each one's segment"),
        "manner": Spec(
            "int8", "answer", "0 chosen by the analyst, 1 shown, 2 drawn at random, 3 moved"
        ),
        "origins": Spec("str", "one", "JSON: the file and line of each answer"),
    },
    "sample": {
        "rows": Spec("int64", "sampled", "distinct random rows, then others that answers name"),
        "n_random": Spec("int64", "", "how many of them were drawn at random"),
        "counts": Spec("int64", "sampled", "how many rows of the table equal each"),
        "named": Spec("int64", "named", "the rows of the answers that the model is fitted on"),
        "answered": Spec("int64", "named", "the place in the sample of each of those"),
        "values": Spec("float64", "entry", "their encoded cells, row by row; NaN is a blank"),
        "indices": Spec("int32", "entry", "the column of each cell, if the input is sparse"),
        "indptr": Spec("int64", "offset", "where each row's cells start, if the input is sparse"),
    },
    "metric": {
        "cosine": Spec("bool", "", "whether rows are first scaled to length 1"),
        "scaling": Spec("str", "one", "given, standardised, logs or ranks"),
        "columns": Spec("int64", "kept", "the encoded columns that the metric reads"),
        "knots": Spec("float64", "kept knot", "logs, ranks: values of each kept column"),
        "ranks": Spec("float64", "kept knot", "logs, ranks: what each knot maps to"),
        "centre": Spec("float64", "kept", "subtracted from the scaled columns"),
        "projection": Spec("float64", "kept axis", "takes the result to a point"),
        "unstretch": Spec("float64", "axis axis2", "format 1; no longer read"),
        "weights": Spec("float64", "column", "each encoded column's share in the metric"),
        "ruled": Spec("int64", "ruled", "the kept columns that rules may ask about"),
        "donors": Spec("float64", "donor kept", "sampled rows, which lend their cells to blanks"),
        "likeness": Spec("float64", "kept", "each scaled column's weight in choosing donors"),
        "optimism": Spec(
            "float64", "", "nats by which it fits answers better than it predicts them"
        ),
        "kind": Spec("str", "one", "format 1; no longer read"),
    },
    "points": {
        "x": Spec("real", "point axis", "the distinct rows, in the space where D is Euclidean"),
        "counts": Spec("int64", "point", "how many rows each point stands for"),
        "first_row": Spec("int64", "point", "the first of those rows"),
        "point_of_row": Spec("int64", "row", "the point that stands for each row"),
        "sample": Spec("int64", "sampled", "format 1; no longer read"),
        "centres": Spec("float32", "cell axis", "guided: the centre of each cell of points"),
        "radii": Spec("float32", "cell", "guided: the farthest point from each centre"),
        "cell_bounds": Spec("int64", "offset", "guided: where each cell's points start"),
    },
    "extent": {
        "largest": Spec("float64", "", "max D"),
        "smallest": Spec("float64", "", "the smallest D between two points"),
    },
    "links": {
        "ends": Spec("float64", "end axis", "the points that must-link pairs name"),
        "table": Spec("float64", "end end2", "D̂ between them"),
    },
    "nearest": {
        **_csr("distances", "D to that neighbour, ascending"),
        "scales": Spec("float64", "point", "σ, for the locally scaled kernel"),
        "targets": Spec("int64", "block", "format 1; no longer read"),
        "probes": Spec("int64", "", "guided: cells searched per point; 0 for an exact search"),
        "recall": _RECALL,
    },
    "kernel": {
        "bandwidth": Spec("float64", "", "the bandwidth used; absent for the local kernel"),
        "tiles": Spec("float64", "tile i j", "dense: the upper triangle's tiles, row by row"),
        **_csr("values", "sparse: K for that pair"),
    },
    "eigenpairs": {
        "values": Spec("float64", "eigenpair", "λ, falling, after the constant eigenvector's 1"),
        "vectors": Spec("real", "point eigenpair", "ψ"),
        "pool": Spec("int32", "point", "if coarse-grained: the node that stood for each point"),
        "residual": Spec("float64", "", "the eigensolver's residual norm"),
    },
    "features": {
        "triplets": Spec("int64", "feature abc", "the points behind each feature"),
        "time_weights": Spec("float64", "eigenpair", "the diffusion map is ψ times these"),
        "ends": Spec("real", "end eigenpair", "ψ of those points"),
        "v": Spec("real", "point feature", "paper: the v-vectors. Guided works them out from ψ."),
    },
    "neighbors": {
        **_csr("distances", "D̃ to that neighbour, ascending"),
        "alpha": Spec("float64", "", "α, the weight of each feature in D̃"),
        "recall": _RECALL,
    },
    "density": {
        "ndf": Spec("float64", "point", "NBC's density factor"),
    },
    "fragments": {
        "scale": Spec("float64", "point", "σ under D̃"),
        "mass": Spec("float64", "point", "what each point weighs in sums over fragments"),
        "fragment": Spec("int32", "point", "the density peak that each point leads to"),
    },
    "model": {
        "count": Spec("int64", "", "the number of segments"),
        "names": Spec("str", "name", "those of the first segments, in order"),
        "kind": Spec("str", "one", "how the triplets were read: picked or odd_one_out"),
        "group": Spec("int64", "fragment", "the group that each fragment was pooled into"),
        "merges": Spec("int64", "merge end", "pairs of fragments whose clusters join, in order"),
        "experts": Spec("str", "expert", "those that count. Each one's arrays bear its name."),
        "expert_kinds": Spec("str", "expert", "Cut, Mixture, KernelMachine or Trees"),
        "weights": Spec("float64", "expert", "what each one's scores are multiplied by"),
        **_of_experts(["start"], _CUT),
        **_of_experts(["gaussians"], _MIXTURE),
        **_of_experts(["smooth", "rough"], _KERNEL_MACHINE),
        **_of_experts(["start", "rules", "forest"], _TREES),
        "settled": Spec("int64", "settled", "the sampled rows that answers name"),
        "posterior": Spec("float32", "settled segment", "their chances, given those answers"),
        "ceiling": Spec("float64", "", "the highest strength"),
        "shift": Spec("float64", "", "added to the logit of a chance, on the way to a strength"),
        "agreement": Spec("float64", "estimate", "with the ends of its interval; empty if unknown"),
        "reach": Spec("float64", "segment", "the isolation beyond which a row is an outlier"),
    },
    "tree": {  # format 1, in place of "model"
        "merges": Spec("int64", "merge end", "pairs of fragments whose clusters join, in order"),
        "kind": Spec("str", "one", "how the triplets were read: picked or odd_one_out"),
        "of_fragment": Spec("int64", "fragment", "each fragment's cluster in the chosen cut"),
        "sampled": Spec("int64", "sampled", "the random points, and those that answers name"),
        "pinned": Spec("int64", "sampled", "the cluster that answers settled for each, or -1"),
        "means": Spec("float64", "cluster axis", "the centre of each cluster's Gaussian"),
        "whiteners": Spec("float64", "cluster axis axis2", "their inverse roots; one if shared"),
        "offsets": Spec("float64", "cluster", "log share + log det whitener"),
        "by_position": Spec("float64", "", "the Gaussians' weight in the last pass"),
        "by_vote": Spec("float64", "", "the neighbours' weight in the last pass"),
        "reach": Spec("float64", "cluster", "the isolation beyond which a point is an outlier"),
    },
    "labels": {
        "cluster": Spec("int64", "row", "the cluster of each row, from 0; -1 is noise"),
        "strength": Spec("float32", "row", "guided: the chance that the analyst would agree"),
        "hash": Spec("uint64", "row", "guided: of the row's encoded cells, to know it again"),
        "numbers": Spec("int64", "cluster", "guided: the label of each cluster of the cut"),
        "before": Spec("int64", "row", "after a previous run: the row's cluster then; -2 if new"),
        "sizes_before": Spec("int64", "number", "after a previous run: its clusters' sizes"),
    },
}
