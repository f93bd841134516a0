"""Every array that a store may hold: its stage, type, dimensions and meaning."""

from typing import NamedTuple

FORMAT_VERSION = 3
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
    "cells": Spec("int64", "group", "each group's branch at one level of a tree"),
    "chances": Spec("float32", "cell segment", "each branch's segments; empty if it is one"),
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
    "height": Spec("float64", "", "from which points are seen as directions; if 0 or absent, not"),
}
_BEARINGS = {
    "diffused": _KERNEL_MACHINE["diffused"],
    "own": _KERNEL_MACHINE["own"],
    "directions": Spec("float32", "segment axis", "a row scores by how far it points along each"),
}
_VOCABULARY = {
    "codes": Spec("int64", "term", "of the words and word pairs that count"),
    "rarities": Spec("float32", "term", "the weight of each"),
}
_TOPICS = {
    **_BEARINGS,
    **_VOCABULARY,
    "by_word": Spec("float32", "term segment", "the same, for a row's words"),
    "offsets": Spec("float32", "segment", "what an average text scores by those"),
}
_WORDS = {
    **_VOCABULARY,
    "anchors": Spec("uint16", "anchor word", "the codes in the texts that it was fitted on"),
    "coefficients": _KERNEL_MACHINE["coefficients"],
}
_TREES = {
    "signs": Spec("int8", "ruled term", "how columns add up to the terms that nodes ask about"),
    "divisors": Spec("int64", "term", "the column that each is divided by, or -1"),
    "roots": Spec("int64", "tree", "each tree's first node"),
    "columns": Spec("int32", "node", "the term, or after them the category, asked; -1 at a leaf"),
    "cuts": Spec("float64", "node", "above this, a row goes to the second child; or its subset"),
    "children": Spec("int32", "node", "the first child, or a leaf's segment"),
    # With no categories, these may be absent.
    "subsets": Spec("bool", "subset side", "what goes to the second child; 0 is an unknown value"),
    "categories": Spec("int64", "asked", "those of the metric's that nodes ask about"),
    "known": Spec("float64", "asked value", "the values of each, which `subsets` count from 1"),
}
_ISLANDS = {
    "island_columns": Spec("int64", "remote", "the encoded columns that set islands apart"),
    "island_centres": Spec("float64", "island remote", "the offsets of each island's middle"),
    "island_stretches": Spec("float64", "island remote", "distances from it times these are ≤ 1"),
    "island_medians": Spec("float64", "remote", "offsets are from these; a blank has none"),
    "island_spans": Spec("float64", "remote", "an offset of u > 1 of these counts as 1 + ln u"),
    "island_texts": Spec("int64", "text", "if any, a last one has the rows with 0 in all of these"),
}
_RECALL = Spec("float64", "", "the share of true neighbours found, on a sample")

SCHEMA: dict[str, dict[str, Spec]] = {
    "data": {
        "encoding": Spec("str", "one", "JSON: the input's columns, and how they became numbers"),
        "ids": Spec("str", "row", "the rows' ids, if they have any"),
    },
    "answers": {
        "lines": Spec("uint8", "byte", "the table of answers, as an Arrow IPC stream"),
        "encodings": Spec("str", "one", "JSON: the encoding of each table that their cells are of"),
    },
    "outcomes": {
        "columns": Spec("str", "one", "JSON: each one's column, kind, and a category's levels"),
        "values": Spec("float64", "row outcome", "a number, or a level's place; NaN is a blank"),
    },
    "sample": {
        "rows": Spec("int64", "sampled", "distinct random rows, then answered ones; -1 if no more"),
        "n_random": Spec("int64", "", "how many of them were drawn at random"),
        "counts": Spec(
            "int64", "sampled", "its copies; if very many, as large a part as was drawn"
        ),
        "values": Spec("float64", "entry", "their encoded cells, row by row; NaN is a blank"),
        "indices": Spec("int32", "entry", "the column of each cell, if the input is sparse"),
        "indptr": Spec("int64", "offset", "where each row's cells start, if the input is sparse"),
        "novel": Spec("int64", "novel", "if any: those of a kind that the answers' table lacked"),
        # With no islands, these are absent.
        **_ISLANDS,
        "n_islanders": Spec("int64", "", "how many rows of islands follow the random ones"),
        "island_weights": Spec("float64", "island", "what its rows count for, beside random ones"),
        "unfilled_rows": Spec("int64", "shown", "if those are filled in: random rows"),
        "unfilled_values": Spec("float64", "shown column", "their encoded cells, with the blanks"),
    },
    "metric": {
        "cosine": Spec("bool", "", "whether rows are first scaled to length 1"),
        "scaling": Spec("str", "one", "given, standardised, logs or ranks"),
        "columns": Spec("int64", "read", "the encoded columns that are kept, before any flags"),
        "knots": Spec("float64", "kept knot", "logs, ranks: values of each kept column"),
        "ranks": Spec("float64", "kept knot", "logs, ranks: what each knot maps to"),
        "centre": Spec("float64", "kept", "subtracted from the scaled columns"),
        "projection": Spec("float64", "kept axis", "takes the result to a point"),
        "weights": Spec("float64", "column", "each encoded column's share in the metric"),
        "ruled": Spec("int64", "ruled", "the kept columns that rules may ask about"),
        "donors": Spec("float64", "donor kept", "sampled rows, which lend their cells to blanks"),
        "likeness": Spec("float64", "kept", "each scaled column's weight in choosing donors"),
        "optimism": Spec(
            "float64", "", "nats by which it fits answers better than it predicts them"
        ),
        # With none of what they describe, these may be absent.
        "discrete": Spec("float64", "axis axis2", "gives the part that discrete columns make"),
        "unrelated": Spec("float64", "axis axis2", "the same, for those that go with no other"),
        "blanks": Spec(
            "int64", "blank", "encoded columns; a flag for their blanks is kept as well"
        ),
        "blank_marks": Spec("float64", "blank", "what each holds for a blank: NaN, or 0 in a code"),
        "coded": Spec(
            "int64", "coded", "encoded columns, of which rules ask which value they hold"
        ),
        "categories": Spec("int64", "coded", "the table's column behind each of those"),
        "worded": Spec("int64", "word", "the encoded columns that hold the codes of words"),
        "embedded": Spec("float64", "", "the embeddings' part of `weights`"),
    },
    "points": {
        "x": Spec("real", "point axis", "the distinct rows, in the space where D is Euclidean"),
        "counts": Spec("int64", "point", "how many rows each point stands for"),
        "first_row": Spec("int64", "point", "the first of those rows"),
        "point_of_row": Spec("int64", "row", "the point that stands for each row"),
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
        "count": Spec("int64", "", "the number of segments, but for those that islands add"),
        "names": Spec("str", "name", "those of the first segments, in order"),
        "kind": Spec("str", "one", "how the triplets were read: picked or odd_one_out"),
        "group": Spec("int64", "fragment", "the group that each fragment was pooled into"),
        "merges": Spec("int64", "merge end", "pairs of fragments whose branches join, in order"),
        "experts": Spec("str", "expert", "those that count. Each one's arrays bear its name."),
        "expert_kinds": Spec("str", "expert", "the class of each, such as Cut or Mixture"),
        "weights": Spec("float64", "expert", "what each one's scores are multiplied by"),
        **_of_experts(["start"], _CUT),
        **_of_experts(["gaussians"], _MIXTURE),
        # Only older stores have the experts "rough" and "forest".
        **_of_experts(["smooth", "directions", "rough"], _KERNEL_MACHINE),
        **_of_experts(["start", "rules", "forest"], _TREES),
        **_of_experts(["names"], _BEARINGS),
        **_of_experts(["topics"], _TOPICS),
        **_of_experts(["words"], _WORDS),
        **_ISLANDS,
        "island_segments": Spec("int64", "island", "its rows' segment; -1 if the experts decide"),
        "reserved": Spec("int64", "reserved", "the named segments that only islands have"),
        "empty": Spec("int64", "empty", "the named segments that the experts have no scores for"),
        "sampled_hash": Spec("uint64", "sampled", "of each sampled row's encoded cells"),
        "sampled_segment": Spec("int32", "sampled", "its segment, given the answers about it too"),
        "sampled_chance": Spec("float32", "sampled", "the chance of that"),
        "fragment": Spec("int32", "point", "only for format 1: the fragments that `group` is of"),
        "ceiling": Spec("float64", "", "the highest strength"),
        "shift": Spec("float64", "", "added to the logit of a chance, on the way to a strength"),
        "agreement": Spec("float64", "estimate", "with the ends of its interval; empty if unknown"),
        "reach": Spec("float64", "segment", "only in older stores, and not read"),
    },
    "labels": {
        "cluster": Spec(
            "int64", "row", "each row's segment, from 0; -1 is noise, -2 not yet known"
        ),
        "strength": Spec("float32", "row", "guided: the chance that the analyst would agree"),
        "hash": Spec("uint64", "row", "guided: of the row's encoded cells, to know it again"),
        "x": Spec("float32", "row axis", "after an interview: the row, under the metric"),
        "point": Spec("int32", "row", "after an interview: the sampled point nearest to it"),
        "numbers": Spec(
            "int64", "cluster", "guided: the number that each of the model's segments goes by"
        ),
        "before": Spec("int64", "row", "after a previous run: the row's segment then; -2 if new"),
        "sizes_before": Spec("int64", "number", "after a previous run: its segments' sizes"),
    },
}
