"""Block sizes, memory, disk and time, from sizes alone. Nothing here touches data.

The figures are upper estimates, which tests/test_plan.py holds against real peaks.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from relcon_dask.errors import ResourceError
from relcon_dask.guided.choice import MAX_COLUMNS
from relcon_dask.guided.graph import CANDIDATES, KERNEL_NEIGHBORS, MAX_FEATURES, MOST_PEAKS
from relcon_dask.guided.learning import DIMENSIONS
from relcon_dask.guided.sample import SAMPLE_ROWS
from relcon_dask.guided.thinning import MOST_ROWS
from relcon_dask.params import Settings
from relcon_dask.wording import size

MIB = 2**20
MAX_ROWS = 2**31 - 2  # points are numbered in 32 bits
FEATURE_GROUP = 512  # triplets per task
SPAN = 8  # blocks per task, in steps that only sort or count
_PROCESS = 380 * MIB  # with Dask, Zarr and pandas loaded, while it compiles the kernels
_SCHEDULER = 100 * MIB  # a local cluster's scheduler and dashboard live in the driver
_USABLE = 0.78  # a Dask worker pauses at 80% of its limit
_CACHED_UP_TO = 0.65  # it warns from 70%
_FRAGMENTATION = 1.4  # blocks that stay pin some of the freed memory between them
# The most that a run on threads with no store keeps in memory, and not in a temporary folder.
_IN_MEMORY = {"guided": 2048 * MIB, "paper": 512 * MIB}
_LITTLE_DISK = 256 * MIB  # a job that stores less finds a full disk soon enough by itself
_WHOLE = 32 * MIB  # see `Plan.whole_bytes`
_SMALLEST_BLOCK = 64
_MOST_BLOCKS = 2048  # to save memory; beyond, the lists of who sends what to whom would eat it
_HALO = 8  # a block's neighbours are up to so many times its own points
_SORTING = 64  # bytes a row, in a task that sorts all rows, or all copies of one
_NUMBERING = 48  # the same, in the one that numbers their labels


@dataclass(frozen=True)
class Resources:
    workers: int
    threads: int  # per worker
    memory: int  # bytes per worker
    driver_memory: int
    in_process: bool  # the one worker is the driver


@dataclass(frozen=True)
class Problem:
    rows: int
    columns: int
    features: int  # triplets and cannot-link pairs
    link_ends: int = 0  # rows that must-link pairs name
    sparse: bool = False
    held_bytes: int = 0  # of input that the driver has in memory
    chunk_rows: int = 0  # of input that a read decodes at once
    id_bytes: int = 0
    interview: bool = False  # which runs the published stages on its sample alone


@dataclass(frozen=True)
class Plan:
    read_rows: int  # rows of the input per task
    block_rows: int  # points per task, and the side of a tile
    cache_bytes: int  # what each worker may keep between tasks
    whole_bytes: int  # an operator up to this size is solved in one task
    in_memory: bool  # whether a run with no store can do without a temporary folder
    worker_bytes: int
    driver_bytes: int
    disk_bytes: int
    seconds: float


class _Needs(NamedTuple):
    """In bytes, and in seconds of one core."""

    task: float  # the largest of the tasks that run side by side
    alone: float  # the largest task that runs by itself
    vectors: float  # what the cache must hold, or else every task would read it again
    cache: float  # the most that a worker could make use of
    driver: float
    disk: float
    parallel: float
    serial: float


def read_rows(columns: int, sparse: bool) -> int:
    """Rows of the input per task: 32 MiB as float64, if dense."""
    return 2**15 if sparse else max(1, min(2**16, 4 * MIB // columns))


def candidates(s: Settings) -> int:
    """Guided: the neighbours to find under D, for the kernel and to be ranked again under D̃."""
    return max(s.kernel_neighbors, CANDIDATES + max(0, s.n_neighbors - KERNEL_NEIGHBORS))


def make_plan(
    problem: Problem, settings: Settings, resources: Resources, stored: bool = False
) -> Plan:
    """The largest blocks that fit, if `stored` in the user's store. What cannot fit is refused."""
    n, threads = problem.rows, resources.threads
    if n > MAX_ROWS:
        raise ResourceError(f"The input has {n:,} rows, and at most {MAX_ROWS:,} are possible.")
    paper = settings.method == "paper"
    needs_of = _paper_needs if paper else _guided_needs
    room = _USABLE * resources.memory - _PROCESS

    # The size depends on the cluster only if memory is short, so stages usually carry over.
    preferred = 1024 if paper else min(2**15, max(2**12, math.ceil(n / 8)))
    block = min(n, settings.block_size or preferred)
    needs = needs_of(problem, settings, resources, block)
    free = room - _FRAGMENTATION * needs.vectors
    smallest = max(_SMALLEST_BLOCK, n / _MOST_BLOCKS)
    while not settings.block_size and block > smallest and threads * needs.task > free:
        block = math.ceil(block / 2)
        needs = needs_of(problem, settings, resources, block)
    if not settings.block_size:
        block = math.ceil(n / math.ceil(n / block))

    busy = min(threads, math.ceil(n / block)) * needs.task
    small = needs.disk <= min(_IN_MEMORY[settings.method], room / 3)
    in_memory = resources.in_process and small and not stored
    held = needs.driver + problem.held_bytes + _ids(problem)
    if resources.in_process:
        room -= held
    spare = (room - busy - (_USABLE - _CACHED_UP_TO) * resources.memory) / _FRAGMENTATION
    cache = max(needs.vectors, min(spare, needs.cache))
    worker = _PROCESS + max(busy + _FRAGMENTATION * cache, needs.alone)
    if resources.in_process:
        in_arrays = _PROCESS + max(busy, needs.alone) + needs.disk if in_memory else 0
        worker = driver = max(worker, in_arrays) + held
    else:
        driver = _PROCESS + _SCHEDULER + held
    least = _PROCESS + max(busy + _FRAGMENTATION * needs.vectors, needs.alone)
    _check_fit(problem, settings, resources, least, driver)

    cores = max(1, min(resources.workers * threads, math.ceil(n / block)))
    return Plan(
        read_rows=_read_rows(problem, block),
        block_rows=block,
        cache_bytes=int(cache),
        whole_bytes=0 if settings.block_size else _WHOLE,
        in_memory=in_memory,
        worker_bytes=int(worker),
        driver_bytes=int(driver),
        disk_bytes=int(needs.disk + problem.id_bytes),
        seconds=needs.serial + needs.parallel / cores,
    )


def _read_rows(problem: Problem, block: int) -> int:
    """Whole chunks of the input, unless they are huge: each part of one would decode it again."""
    rows = min(read_rows(problem.columns, problem.sparse), max(2 * block, 2**13))
    return problem.chunk_rows if rows < problem.chunk_rows <= 4 * rows else rows


def _reading(problem: Problem, block: int) -> float:
    """A task that reads a block of the input: its chunks, packed and not, the block and a copy."""
    width = min(problem.columns, 100) if problem.sparse else problem.columns
    return width * (16 * min(problem.rows, _read_rows(problem, block)) + 8 * problem.chunk_rows)


def _ids(problem: Problem) -> float:
    """They are gathered from their parts, and then stored a chunk at a time, as Python strings."""
    if not problem.id_bytes:
        return 0
    each = problem.id_bytes / problem.rows
    return 2 * problem.id_bytes + min(problem.rows, 2**20) * (3 * each + 100)


def _sample_cells(problem: Problem) -> float:
    rows = min(problem.rows, SAMPLE_ROWS + MOST_ROWS)
    return rows * (min(problem.columns, MAX_COLUMNS) if problem.sparse else problem.columns)


def _guided_needs(problem: Problem, s: Settings, resources: Resources, block: int) -> _Needs:
    n, m, cells = problem.rows, s.n_eigenpairs, problem.rows * problem.columns
    axes, features = min(problem.columns, DIMENSIONS[1]), min(problem.features, MAX_FEATURES)
    k, sample = candidates(s), _sample_cells(problem)
    learning = 40 * sample * min(1, MAX_COLUMNS / problem.columns) + 16 * sample
    halo = min(n, _HALO * block) * (4 * features + 12 * m)
    searching = block * (90 * k + 16 * axes + 8 * m)
    labelling = min(n, _read_rows(problem, block)) * (12 * axes + 1200)
    fragments = min(n / 8, MOST_PEAKS) * (3400 + 56 * axes) + 16 * n
    fragments += 50 * min(n, 160 * MOST_PEAKS)  # each gains links as it grows, up to some size
    if problem.interview:
        return _Needs(
            task=_reading(problem, block) + labelling,
            alone=max(30 * MIB, n * _NUMBERING),
            vectors=0,
            cache=_WHOLE,
            driver=n * 20 + 24 * sample + learning,
            disk=n * (4 * axes + 50) + 8 * sample,
            parallel=n * 5e-6 + (0 if problem.sparse else cells * 2e-8),
            serial=1.0,
        )
    counting = 4 * n
    exchanges = (n / block) * (n / min(block, _read_rows(problem, block)))
    return _Needs(
        task=max(_reading(problem, block) + labelling, searching, block * 30 * k + halo, counting)
        + 5 * n,
        alone=max(learning, 30 * MIB, n * _SORTING, fragments + 24 * n),
        vectors=n * (24 + axes / 16) + min(n, 2**16) * 4 * axes,
        cache=n * (4 * max(axes, m) + 40),
        driver=n * 20 + 400 * exchanges + 24 * sample,
        disk=n * (12 * axes + 23 * k + 4 * m + 180) + 8 * sample,
        parallel=n * (25 + 0.4 * axes * (n / 1e6) ** 0.15) * 1e-6
        + (0 if problem.sparse else cells * 3e-8),
        serial=min(n * 3e-4, 1.5) + n * 3e-6,
    )


def _paper_needs(problem: Problem, s: Settings, resources: Resources, block: int) -> _Needs:
    n, m, features = problem.rows, s.n_eigenpairs, problem.features
    width = problem.columns + 2 * problem.link_ends
    dense = s.layout == "dense"
    kernel = 4 * n * (n + block) if dense else 24 * n * s.kernel_neighbors
    reading = _reading(replace(problem, sparse=False), block)
    from_store = kernel / resources.workers > _USABLE * resources.memory
    pair = 20 + problem.columns / 5 + features / 30 + 2 * problem.link_ends  # nanoseconds
    return _Needs(
        task=max(reading, 8 * block * (5 * block + 6 * (width + features))) + 40 * n,
        alone=max(40 * problem.link_ends**2, 2 * min(kernel, _WHOLE), n * _SORTING),
        vectors=0,
        cache=max(kernel / resources.workers, n * (8 * width + 9 * features + 100)),
        driver=8 * n * (6 * m + 40) + 24 * _sample_cells(problem),
        disk=kernel + 8 * n * (2 * problem.columns + features + m + 3 * s.n_neighbors + 10),
        parallel=(n * n * pair + (5 * m + 10) * kernel / (1 if from_store else 15)) * 1e-9,
        serial=0.1 + n * m * m * 1e-7,
    )


def _check_fit(
    problem: Problem, settings: Settings, resources: Resources, worker: float, driver: float
) -> None:
    less = "use fewer columns or answers"
    if settings.block_size:
        less += ", or leave block_size unset"
    if driver > resources.driver_memory:
        remedy = ""
        if resources.in_process:
            remedy += "start workers, "
        if problem.held_bytes:
            remedy += "read X from a file, "
        raise ResourceError(
            f"This job needs {size(driver)} of memory on the driver, which has"
            f" {size(resources.driver_memory)}. Give it more, {remedy}or {less}."
        )
    if not resources.in_process and worker > _USABLE * resources.memory:
        raise ResourceError(
            f"This job needs a memory limit of {size(worker / _USABLE)} on each worker, and they"
            f" have {size(resources.memory)}. Give them more memory or fewer threads, or {less}."
        )


def check_disk(plan: Plan, settings: Settings, free: int, place: str) -> None:
    if plan.disk_bytes > max(free, _LITTLE_DISK):
        remedy = "Put the store elsewhere, or make space"
        if settings.layout == "dense":
            remedy += ', or use layout="sparse" or method="guided"'
        raise ResourceError(
            f"This job needs {size(plan.disk_bytes)} of disk for its store, and {place} has room"
            f" for {size(free)}. {remedy}."
        )
