"""Guided: `cells.grow_tree` on the distinct rows of lowest hash, a few branches to a task."""

import math
from functools import partial

import numpy as np

from relcon_dask.numerics import cells
from relcon_dask.stages import shuffle
from relcon_dask.stages.hash_order import HashOrder
from relcon_dask.stages.work import Work
from relcon_dask.store import Array, Parts
from relcon_dask.store.arrays import block_bounds


def grow(work: Work, mapped: Parts, order: HashOrder, block_rows: int) -> list[Array]:
    """The arrays of a `CellTree`."""
    own, n_cells = work.stage, cells.cell_count(order.count)
    size = min(order.count, cells.TRAINING_POINTS * n_cells)
    tree: list[Array] = [
        own.add_whole(f"scratch_{name}", dtype)
        for name, dtype in zip(cells.CellTree._fields, (None, "int64", None), strict=True)
    ]
    if n_cells == 1:  # there is nothing to share out
        work.once(_whole_tree, mapped, order, size, writes=tree)
        return tree

    bounds = block_bounds(size, block_rows)
    wanted = partial(_sampled_rows, order, bounds)
    sample = shuffle.gather(work, wanted, bounds, mapped.read_block, mapped.bounds, "sample")

    branches, head = own.add_whole("scratch_all_branches"), cells.branch_sample_size(n_cells)
    first_blocks = sample[: math.ceil(head / block_rows)]
    work.once(_branches, first_blocks, mapped.dtype, n_cells, writes=[branches])

    width, tasks = branches.read().shape[1], len(sample)
    record = np.dtype([("x", "<f4", (width,)), ("branch", "<i4")])
    inboxes = shuffle.send(work, "by_branch", _by_branch, sample, tasks, branches, record, tasks)
    leaves = [
        own.add_parts("scratch_leaves", np.arange(tasks + 1)),
        own.add_parts("scratch_branch", np.arange(tasks + 1), "int32"),
    ]
    work.each(_leaves, record, n_cells, size, writes=leaves, own=inboxes)
    work.once(_tree, [branches, *leaves], writes=tree)
    return tree


def _whole_tree(mapped: Parts, order: HashOrder, size: int) -> cells.CellTree:
    return cells.grow_tree(mapped.take(order.rows(0, size), keep=False), 1)


def _sampled_rows(order: HashOrder, bounds: np.ndarray, block: int) -> np.ndarray:
    return order.rows(*bounds[block : block + 2])


def _branches(sample: list[shuffle.Delivery], dtype: str, n_cells: int) -> np.ndarray:
    x = np.vstack([delivery.read(dtype) for delivery in sample])
    return cells.grow_branches(x[: cells.branch_sample_size(n_cells)], n_cells)


def _by_branch(
    delivery: shuffle.Delivery, branches: Array, record: np.dtype, tasks: int
) -> shuffle.Outbox:
    x, centres = delivery.read(branches.dtype), branches.whole()
    branch = cells.closest(x, centres)
    records = np.empty(len(x), record)
    records["x"], records["branch"] = x, branch
    return shuffle.outbox(records, branch.astype(np.int64) * tasks // len(centres), tasks)


def _leaves(
    inbox: shuffle.Inbox, record: np.dtype, n_cells: int, size: int
) -> tuple[np.ndarray, np.ndarray]:
    records = inbox.read(record)
    if not len(records):
        return records["x"], records["branch"]
    return cells.grow_leaves(records["x"], records["branch"], n_cells, size)


def _tree(arrays: list[Array]) -> cells.CellTree:
    return cells.tree_of(*(array.read() for array in arrays))
