"""Every array that a store may hold: its stage, type, dimensions and meaning."""

from typing import NamedTuple

FORMAT_VERSION = 1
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
        "origins": Spec("str", "one", "JSON: the file and line of each answer"),
    },
    "sample": {
        "rows": Spec("int64", "sampled", "distinct random rows, then others that answers name"),
        "n_random": Spec("int64", "", "how many of them were drawn at random"),
        "counts": Spec("int64", "sampled", "how many rows of the table equal each"),
        "answered": Spec("int64", "named", "the place in the sample of each row that answers name"),
        "values": Spec("float64", "entry", "their encoded cells, row by row"),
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
        "unstretch": Spec("float64", "axis axis2", "takes points to distances no answer shaped"),
        "weights": Spec("float64", "column", "each encoded column's share in the metric"),
        "kind": Spec("str", "one", "how the triplets were read: picked or odd_one_out"),
    },
    "points": {
        "x": Spec("real", "point axis", "the distinct rows, in the space where D is Euclidean"),
        "counts": Spec("int64", "point", "how many rows each point stands for"),
        "first_row": Spec("int64", "point", "the first of those rows"),
        "point_of_row": Spec("int64", "row", "the point that stands for each row"),
        "sample": Spec("int64", "sampled", "guided: a random sample of the points"),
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
        "targets": Spec("int64", "block", "the blocks that each block's neighbours lie in"),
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
        "residual": Spec("float64", "", "the eigensolver's residual norm"),
    },
    "features": {
        "triplets": Spec("int64", "feature abc", "the points behind each feature"),
        "time_weights": Spec("float64", "eigenpair", "the diffusion map is ψ times these"),
        "v": Spec("real", "point feature", "the v-vectors"),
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
    "tree": {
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
        "strength": Spec("float32", "row", "guided: how firmly the row belongs, from 0 to 1"),
        "numbers": Spec("int64", "cluster", "guided: the label of each cluster of the cut"),
        "before": Spec("int64", "row", "after a previous run: the row's cluster then; -2 if new"),
        "sizes_before": Spec("int64", "number", "after a previous run: its clusters' sizes"),
    },
}
