"""Every option of a job, once. Each is a key of the job file, and a flag with - for _."""

import argparse
from collections.abc import Iterable
from typing import Any, NamedTuple

from relcon_dask.params import CHOICES


class Option(NamedTuple):
    name: str
    type: type  # of the value, or of each item if `many`
    help: str
    metavar: str | None = None
    many: bool = False  # a list in the job file, and a flag that may be repeated
    path: bool = False  # relative to the job file, when it is given there
    choices: tuple[str, ...] | None = None
    alias: str | None = None  # another flag for it


def _path(name: str, help: str, metavar: str = "FILE", many: bool = False) -> Option:
    return Option(name, str, help, metavar, many, path=True)


def _choice(name: str, help: str) -> Option:
    return Option(name, str, help, choices=CHOICES[name])


DATA = _path(
    "data",
    "a table (CSV, xlsx, Parquet, JSON, NumPy, Zarr and others), its URL, or a database's"
    " URL that ends in #table or #SELECT ...",
)
ANSWERS = [
    _path("triplets", "a file of lines a,b,c: row a is more like b than like c", many=True),
    _path("must_link", "a file of lines a,b: two rows that belong together", many=True),
    _path("cannot_link", "a file of lines a,b: two rows that belong apart", many=True),
    _path("examples", "a file of lines id,segment: a row, and its segment's name", many=True),
    _path("answers", "a filled-in question sheet, or an exported answers.csv", many=True),
]
SEGMENTS = _path(
    "segments",
    "the names that segments should have: one to a line, or a sheet headed name and description",
)
GRAPH = _path("neighbor_graph", "guided: each row's neighbours, as .npy or a sparse .npz")
PREVIOUS = _path(
    "previous", "the store of an earlier table, whose answers and segments carry over", "STORE"
)
STORE = _path(
    "store", "a folder or URL that keeps the work and the answers, for later commands", "PATH"
)
LABELS = _path(
    "labels",
    "where each row's segment goes: a CSV file, a .parquet file, or a database's URL#table",
    "DEST",
)
REPLACE = Option("replace", bool, "let the labels replace a table that is in the database")
OUTPUTS = [
    LABELS,
    _path("distances", "write the distance between every two rows, as a Zarr array", "PATH"),
    _path("performance_report", "write Dask's performance report, as HTML; it needs workers"),
]
METHOD = [
    _choice(
        "method",
        "guided, the default, learns from the answers what matters; paper is the published method",
    ),
    Option("n_clusters", int, "guided: the number of segments, if it is known", "K"),
    Option("n_neighbors", int, "the neighbours by which a row's density is judged", "K"),
    Option("n_eigenpairs", int, "the dimensions of the diffusion map", "M"),
    Option("t", float, "the diffusion time, in steps of the random walk"),
    Option("alpha", float, "the weight of each triplet's feature in the modified distance"),
    _choice("metric", "the distance between rows"),
    _choice("kernel", "how similarity falls with distance"),
    Option("bandwidth", float, "the kernel's width; by default the median distance", "WIDTH"),
    _choice("layout", "paper: a kernel over every pair, or over neighbours"),
    Option("kernel_neighbors", int, "the sparse kernel's links per point", "K"),
    _choice("search", "guided: auto is approximate where an exact search would be slow"),
    _choice("answer_kind", "guided: whether triplets were picked, or random ones were shown"),
    _choice("scaling", "guided: how columns are put on one scale"),
    Option("outliers", bool, "guided: label rows that are far from every segment -1"),
    Option("warm_start", bool, "guided: keep the metric of the run in the store"),
    Option("block_size", int, "points per task; planned by default", "N"),
]
COLUMNS = [
    Option("id_column", str, "the column of ids, by which answers then name rows", "NAME"),
    Option("columns", str, "use this column, and only those so named", "NAME", many=True),
    Option("drop_columns", str, "leave this column out", "NAME", many=True),
    Option(
        "outcomes",
        str,
        "report this column by segment, but neither cluster nor show it",
        "NAME",
        many=True,
        alias="--outcome",
    ),
    Option(
        "column_kinds",
        str,
        "what a column is: number, boolean, category, date, duration, embedding, prose or text",
        "NAME=KIND",
        many=True,
    ),
    Option("embedder", str, 'what embeds texts: a model\'s name, a folder, or "words"', "NAME"),
    Option("missing", str, "what to do about empty cells", choices=("auto", "error", "impute")),
]
# How one file was saved. The next may differ, so a command never takes these from a stored run.
FILE_FORMAT = [
    Option("separator", str, 'a text file\'s separator, or "tab"; detected by default', "CHAR"),
    Option("decimal", str, "the decimal mark, a point or a comma", "CHAR"),
    Option("text_encoding", str, "a text file's encoding, such as cp1252", "NAME"),
    Option("header", bool, "whether the first line names the columns"),
    Option("sheet", str, "the sheet to read, in a workbook with several", "NAME"),
    Option("day_first", bool, "whether 01/02/2024 is in February"),
    Option("first_year", int, "the earliest year that two digits can mean, such as 1930", "YEAR"),
]
DETECTED: dict[str, Any] = dict.fromkeys(option.name for option in FILE_FORMAT)
PARAMETERS = [*METHOD, *COLUMNS, *FILE_FORMAT, STORE]  # those of `RelCon`
JOB = [DATA, SEGMENTS, GRAPH, PREVIOUS, *ANSWERS, *OUTPUTS, REPLACE, *PARAMETERS]

# The job file's [cluster] section.
CLUSTER = [
    Option("workers", int, "start this many worker processes; by default, use threads", "N"),
    Option("max_workers", int, "scale between --workers and this many, by the load", "N"),
    Option("threads", int, "threads per worker", "N"),
    Option("memory_limit", str, "memory per worker, such as 4GiB", "SIZE"),
    _path("scratch", "a folder for the workers' temporary files", "PATH"),
    Option("dashboard", str, "where the dashboard listens", "HOST:PORT"),
    Option("scheduler", str, "use the workers of this running Dask scheduler", "ADDRESS"),
    _path("tls_ca_file", "for a tls:// scheduler: the authority's certificate"),
    _path("tls_cert", "this client's certificate"),
    _path("tls_key", "this client's key"),
    Option(
        "wait", float, "give up after this long without a worker, or without progress", "SECONDS"
    ),
    Option("dask_logs", bool, "show Dask's own log, and that of local workers"),
]
CLUSTER_FILE_ONLY = [
    Option("kind", str, "", choices=("threads", "local", "scheduler", "slurm")),
    Option("account", str, ""),
    Option("partition", str, ""),
    Option("walltime", str, ""),
    Option("interface", str, ""),
    Option("driver_memory", str, ""),
    Option("setup", str, "", many=True),
    Option("directives", str, "", many=True),
    _path("logs", ""),
]


def add_options(parser: argparse.ArgumentParser, title: str, options: Iterable[Option]) -> None:
    """A group of flags. Those that the user leaves out are None."""
    group = parser.add_argument_group(title)
    for option in options:
        how: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        if option.type is not bool:
            how = {
                "action": "append" if option.many else "store",
                "type": option.type,
                "choices": option.choices,
                "metavar": option.metavar,
            }
        repeat = " (may be repeated)" if option.many else ""
        flags = filter(None, ["--" + option.name.replace("_", "-"), option.alias])
        group.add_argument(*flags, help=option.help + repeat, **how)


def add_store(parser: argparse.ArgumentParser) -> None:
    """For a command that works on one that exists."""
    parser.add_argument("store", metavar="STORE", help="as given to --store in relcon ask or run")


def add_cluster(parser: argparse.ArgumentParser) -> None:
    add_options(parser, "where the work runs", CLUSTER)


def add_labels(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """For a command that takes no job file."""
    parser.add_argument("--labels", required=required, metavar=LABELS.metavar, help=LABELS.help)
    parser.add_argument("--replace", action="store_true", help=REPLACE.help)


def picked(values: dict[str, Any], options: Iterable[Option]) -> dict[str, Any]:
    """Those of `values` that belong to `options` and were given."""
    return {o.name: values[o.name] for o in options if values.get(o.name) is not None}
