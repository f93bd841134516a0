"""The neighbour searches' innermost loops, as LLVM vector code that runs on any processor.

Numba's own vectoriser keeps these sums in memory, and has no way to turn comparisons into a mask.
Numba's cache does not notice edits here: touch the modules that use it after one.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

intrinsic: Any = extending.intrinsic  # numba supplies the first argument, which its types omit

LANES = 32
TOGETHER = 4  # queries
STRIDE = 8
BYTES = 64


@intrinsic
def fill_squares(_: Any, tile: Any, strip: Any, queries: Any, rows: Any, squares: Any) -> Any:
    """Squared distances from queries[rows] to the points of tile[strip], which is (d, LANES).

    They go to `squares`, which is (TOGETHER, LANES). `rows` is uint32, and the other arrays are
    C-ordered float32. Each sum must wait for its last term, so several queries take turns.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        tile, queries, rows, squares = (
            context.make_array(signature.args[i])(context, builder, values[i]) for i in (0, 2, 3, 4)
        )
        vector = ir.VectorType(ir.FloatType(), LANES)
        multiply_add = builder.module.declare_intrinsic(
            f"llvm.fmuladd.v{LANES}f32", fnty=ir.FunctionType(vector, [vector] * 3)
        )

        def lanes_at(array: Any, row: Any) -> Any:
            return _lanes_at(builder, array, builder.mul(row, row.type(LANES)), LANES)

        dims = builder.extract_value(queries.shape, 1)
        first_row, starts = builder.mul(values[1], dims), []
        for i in range(TOGETHER):
            row = builder.zext(builder.load(builder.gep(rows.data, [dims.type(i)])), dims.type)
            starts.append(builder.gep(queries.data, [builder.mul(row, dims)]))

        def add_axis(axis: Any, *totals: Any) -> list[Any]:
            theirs = builder.load(lanes_at(tile, builder.add(first_row, axis)), align=4)
            added = []
            for start, total in zip(starts, totals, strict=True):
                own = _in_every_lane(builder, builder.load(builder.gep(start, [axis])), LANES)
                gap = builder.fsub(own, theirs)
                added.append(builder.call(multiply_add, [gap, gap, total]))
            return added

        for i, sums in enumerate(_loop(builder, dims, 1, add_axis, [vector(None)] * TOGETHER)):
            builder.store(sums, lanes_at(squares, dims.type(i)), align=4)
        return context.get_dummy_value()

    return types.none(tile, types.intp, queries, rows, squares), generate


@intrinsic
def lanes_within(_: Any, squares: Any, row: Any, limit: Any) -> Any:
    """Bit j is set if squares[row, j] is at most `limit`. The array is as in `fill_squares`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        squares = context.make_array(signature.args[0])(context, builder, values[0])
        offset = builder.mul(values[1], values[1].type(LANES))
        sums = builder.load(_lanes_at(builder, squares, offset, LANES), align=4)
        within = builder.fcmp_ordered("<=", sums, _in_every_lane(builder, values[2], LANES))
        return builder.zext(builder.bitcast(within, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(squares, types.intp, types.float32), generate


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit of a mask that has one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate


@intrinsic
def insert_sorted(_: Any, indices: Any, distances: Any, q: Any, j: Any, d: Any) -> Any:
    """Put (d, j) in its place in row q, dropping the last entry, with no branch to mispredict.

    The arrays are C-ordered int32 and float32, and their width is a multiple of `STRIDE`.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arrays = [
            context.make_array(signature.args[i])(context, builder, values[i]) for i in (0, 1)
        ]
        new = [_in_every_lane(builder, value, STRIDE) for value in values[3:]]
        one_back = ir.VectorType(ir.IntType(32), STRIDE)(list(range(STRIDE - 1, 2 * STRIDE - 1)))
        width = builder.extract_value(arrays[0].shape, 1)
        first = builder.mul(values[2], width)

        def shift(at: Any, *before: Any) -> list[Any]:
            """Each entry stays, or becomes the later of the new one and the one before it."""
            places = [_lanes_at(builder, array, builder.add(first, at), STRIDE) for array in arrays]
            old = [builder.load(place, align=4) for place in places]
            tied = builder.and_(
                builder.fcmp_ordered("==", old[1], new[1]), builder.icmp_signed("<", old[0], new[0])
            )
            stays = builder.or_(builder.fcmp_ordered("<", old[1], new[1]), tied)
            later = [builder.select(stays, *pair) for pair in zip(new, old, strict=True)]
            for place, was, carried, own in zip(places, old, before, later, strict=True):
                moved = builder.shuffle_vector(carried, own, one_back)
                builder.store(builder.select(stays, was, moved), place, align=4)
            return later

        _loop(builder, width, STRIDE, shift, new)
        return context.get_dummy_value()

    return types.none(indices, distances, types.intp, types.int32, types.float32), generate


@intrinsic
def byte_distance(_: Any, a: Any, i: Any, b: Any, j: Any) -> Any:
    """Σ |a[i] − b[j]| for C-ordered uint8 arrays that are `BYTES` wide."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = ir.VectorType(ir.IntType(32), BYTES)

        def row(at: int) -> Any:
            array = context.make_array(signature.args[at])(context, builder, values[at])
            offset = builder.mul(values[at + 1], values[at + 1].type(BYTES))
            return builder.zext(
                builder.load(_lanes_at(builder, array, offset, BYTES), align=1), wide
            )

        gap = builder.sub(row(0), row(2))
        gap = builder.select(
            builder.icmp_signed("<", gap, wide(None)), builder.sub(wide(None), gap), gap
        )
        total = builder.module.declare_intrinsic(
            f"llvm.vector.reduce.add.v{BYTES}i32", fnty=ir.FunctionType(ir.IntType(32), [wide])
        )
        return builder.call(total, [gap])

    return types.int32(a, types.intp, b, types.intp), generate


def _loop(
    builder: Any, stop: Any, step: int, body: Callable[..., list[Any]], state: list[Any]
) -> list[Any]:
    """Code for `for i in range(0, stop, step): state = body(i, *state)`. Gives the last state."""
    entry = builder.block
    head, inside, after = (builder.append_basic_block() for _ in range(3))
    builder.branch(head)
    builder.position_at_end(head)
    first = [stop.type(0), *state]
    i, *carried = phis = [builder.phi(value.type) for value in first]
    builder.cbranch(builder.icmp_signed("<", i, stop), inside, after)
    builder.position_at_end(inside)
    following = [builder.add(i, i.type(step), flags=["nsw"]), *body(i, *carried)]
    for phi, at_first, at_next in zip(phis, first, following, strict=True):
        phi.add_incoming(at_first, entry)
        phi.add_incoming(at_next, builder.block)
    builder.branch(head)
    builder.position_at_end(after)
    return carried


def _in_every_lane(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))


def _lanes_at(builder: Any, array: Any, offset: Any, lanes: int) -> Any:
    element = ir.VectorType(array.data.type.pointee, lanes)
    return builder.bitcast(builder.gep(array.data, [offset]), element.as_pointer())
