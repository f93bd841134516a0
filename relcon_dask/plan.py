"""Block sizes and memory figures, from sizes alone. Nothing here touches data."""

import math
from dataclasses import dataclass

from relcon_dask.errors import ResourceError
from relcon_dask.params import Settings

MIB = 2**20
MAX_ROWS = 2**31 - 2  # points are numbered in 32 bits
FEATURE_GROUP = 512  # triplets per task
GUIDED_FEATURES = 128
SAMPLE_ROWS = 3000
_IMPORTS = 280 * MIB  # a process with Dask, Zarr, numba and the compiled kernels loaded
_USABLE = 0.7  # a Dask worker starts to spill at this share of its limit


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


@dataclass(frozen=True)
class Plan:
    read_rows: int  # rows of the input per task
    block_rows: int  # points per task, and the side of a tile
    cache_bytes: int  # what each worker may keep between tasks
    whole_bytes: int  # an operator up to this size is solved in one task
    worker_bytes: int
    driver_bytes: int
    disk_bytes: int
    seconds: float = 0.0


def read_rows(columns: int, sparse: bool) -> int:
    """Rows of the input per task: about 32 MiB as float64, if dense."""
    return 2**15 if sparse else max(1, min(2**16, 4 * MIB // columns))


def make_plan(problem: Problem, settings: Settings, resources: Resources) -> Plan:
    n, m = problem.rows, settings.n_eigenpairs
    paper = settings.method == "paper"
    room = int(_USABLE * resources.memory) - _IMPORTS
    block = settings.block_size or (1024 if paper else _guided_block(n))

    def task_bytes(block: int) -> int:
        if paper:
            width = problem.columns + problem.features + 2 * problem.link_ends
            return 8 * block * (5 * block + 6 * width)
        return block * 3000

    while not settings.block_size and block > 64 and resources.threads * task_bytes(block) > room:
        block //= 2
    busy = resources.threads * task_bytes(min(block, n))
    if busy > room:
        raise ResourceError("too small")
    if not settings.block_size:
        block = math.ceil(n / math.ceil(n / block))
    if paper:
        kernel = 4 * n * (n + block) if settings.layout == "dense" else 500 * n
        disk = kernel + 8 * n * (2 * problem.columns + problem.features + m + 50)
    else:
        disk = n * 1600
    cache = room - busy
    whole = 0 if settings.block_size else 32 * MIB
    driver = _IMPORTS + 8 * n * (5 * m + 10)
    return Plan(read_rows(problem.columns, problem.sparse), block, cache, whole, busy, driver, disk)


def _guided_block(n: int) -> int:
    return min(2**15, max(2**12, math.ceil(n / 8)))
