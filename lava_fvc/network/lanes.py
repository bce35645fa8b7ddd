"""Short vectors for kernels, which stay in registers. Numba's own loops keep their sums in memory, which is slower.

They are LLVM's portable vectors, so they run on any processor. Indices are flat, into contiguous arrays, and unchecked.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from lava_fvc.jit import helper

LINE_BYTES = 64


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


@helper
def aligned_empty(rows: int, columns: int, dtype: Any) -> np.ndarray:
    """Make an array that starts on a cache line, since a vector that straddles two costs twice as much."""
    room = np.empty(rows * columns + LINE_BYTES, dtype)
    start = -np.intp(room.ctypes.data) % LINE_BYTES // room.itemsize
    return room[start : start + rows * columns].reshape(rows, columns)


@helper
def aligned_zeros(rows: int, columns: int, dtype: Any) -> np.ndarray:
    result = aligned_empty(rows, columns, dtype)
    result.ravel()[:] = 0
    return result


@helper
def copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    """Copy the start of a row. Numba's own assignment of slices is slower, and takes many seconds to compile."""
    for i in range(count):
        target[i] = source[i]


@helper
def copy_rows(source: np.ndarray, target: np.ndarray, count: int) -> None:
    """Copy the start of each row. A view of each one would cost more, since Numba counts references to it."""
    for row in range(len(source)):
        for i in range(count):
            target[row, i] = source[row, i]


def aligned(array: np.ndarray) -> np.ndarray:
    """Copy an array to the start of a cache line."""
    result = aligned_empty(1, array.size, array.dtype).reshape(array.shape)
    result[:] = array
    return result


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, lanes: Lanes) -> Any:
    element = builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
    return builder.bitcast(element, context.get_value_type(lanes).as_pointer())


def _pick(builder: Any, vector: Any, positions: list[int], following: Any = None) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(positions)), positions)
    return builder.shuffle_vector(vector, vector if following is None else following, mask)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    lanes = Lanes(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], lanes), align=1)

    return lanes(array, types.intp, count), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], lanes), align=1)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def add_to(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Add integers to those of an array."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], values[1], lanes)
        builder.store(builder.add(builder.load(address, align=1), values[2]), address, align=1)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring an element into the cache. The index may lie past the array's end."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], values[1], Lanes(array.dtype, 1))
        word = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])  # To read, into every level, as data.

    return types.void(array, types.intp), emit


@intrinsic(prefer_literal=True)
def zeros(_: Any, count: Any, dtype: Any) -> Any:
    lanes = Lanes(dtype.instance_type, count.literal_value)
    return lanes(count, dtype), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@intrinsic
def widen(_: Any, lanes: Any, dtype: Any) -> Any:
    """Give the same signed integers in a wider type."""
    wider = Lanes(dtype.instance_type, lanes.count)
    return wider(lanes, dtype), lambda context, builder, _, x: builder.sext(x[0], context.get_value_type(wider))


@intrinsic
def narrow(_: Any, lanes: Any, dtype: Any) -> Any:
    """Keep the low bits of each integer."""
    less = Lanes(dtype.instance_type, lanes.count)
    return less(lanes, dtype), lambda context, builder, _, x: builder.trunc(x[0], context.get_value_type(less))


@intrinsic(prefer_literal=True)
def filled(_: Any, value: Any, count: Any) -> Any:
    """Put one integer in every lane, as int32."""
    lanes = Lanes(types.int32, count.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        empty = ir.Constant(context.get_value_type(lanes), None)
        own = context.cast(builder, values[0], value, types.int32)
        return _pick(builder, builder.insert_element(empty, own, ir.IntType(32)(0)), [0] * lanes.count)

    return lanes(value, count), emit


@intrinsic
def where_above(_: Any, lanes: Any, limit: Any, above: Any, otherwise: Any) -> Any:
    """Compute ``np.where(lanes > limit, above, otherwise)``, for signed integers."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.select(builder.icmp_signed(">", *values[:2]), *values[2:])

    return lanes(lanes, limit, above, otherwise), emit


@helper
def smaller(left: Any, right: Any) -> Any:
    return where_above(left, right, right, left)


@helper
def larger(left: Any, right: Any) -> Any:
    return where_above(left, right, left, right)


@intrinsic(prefer_literal=True)
def repeat(_: Any, lanes: Any, count: Any) -> Any:
    """Repeat ``lanes`` to a length of ``count``."""
    positions = [index % lanes.count for index in range(count.literal_value)]
    return Lanes(lanes.dtype, len(positions))(lanes, count), lambda _, builder, __, x: _pick(builder, x[0], positions)


@intrinsic
def joined(_: Any, first: Any, second: Any) -> Any:
    """Put two vectors of one length end to end."""
    both = Lanes(first.dtype, 2 * first.count)
    return both(first, second), lambda _, builder, __, x: _pick(builder, x[0], list(range(both.count)), x[1])


@intrinsic(prefer_literal=True)
def quarter(_: Any, lanes: Any, number: Any) -> Any:
    """Give one of the four quarters of ``lanes``, counted from 0."""
    part = Lanes(lanes.dtype, lanes.count // 4)
    positions = [number.literal_value * part.count + index for index in range(part.count)]
    return part(lanes, number), lambda _, builder, __, x: _pick(builder, x[0], positions)


@intrinsic(prefer_literal=True)
def transpose(_: Any, source: Any, at: Any, rows: Any, target: Any, to: Any, count: Any) -> Any:
    """Copy a square of ``count`` by ``count`` between matrices, transposed. The source's last of ``rows`` repeats."""
    lanes = Lanes(source.dtype, count.literal_value)
    places = range(lanes.count)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        def stride(matrix: Any, value: Any) -> Any:
            array = context.make_array(matrix)(context, builder, value)
            return builder.sdiv(builder.extract_value(array.strides, 0), values[1].type(lanes.dtype.bitwidth // 8))

        vectors = []
        index = values[1]
        for row in places:
            vectors.append(builder.load(_address(context, builder, source, values[0], index, lanes), align=1))
            has_next = builder.icmp_signed(">", values[2], index.type(row + 1))
            index = builder.add(index, builder.select(has_next, stride(source, values[0]), index.type(0)))
        # Swapping the blocks off the diagonal, at each size in turn, transposes the square.
        for size in (1 << bit for bit in range(lanes.count.bit_length() - 1)):
            upper = [lane + (lanes.count - size) * bool(lane & size) for lane in places]
            lower = [lane + size for lane in upper]
            vectors = [
                _pick(builder, vectors[row & ~size], lower if row & size else upper, vectors[row | size])
                for row in places
            ]
        index = values[4]
        for vector in vectors:
            builder.store(vector, _address(context, builder, target, values[3], index, lanes), align=1)
            index = builder.add(index, stride(target, values[3]))

    return types.void(source, types.intp, types.intp, target, types.intp, count), emit


@intrinsic
def add_product(_: Any, total: Any, left: Any, right: Any, origin: Any) -> Any:
    """Compute ``total + left * right`` in floats that came from the array ``origin``.

    If that holds integers, nothing is rounded, so processors may do it in one instruction and still agree.
    """
    flags = ["contract"] if isinstance(origin.dtype, types.Integer) else []

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.fadd(values[0], builder.fmul(values[1], values[2], flags=flags), flags=flags)

    return total(total, left, right, origin), emit


@intrinsic
def count_equal(_: Any, left: Any, right: Any) -> Any:
    """Count the integers that equal their counterparts."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        marks = builder.bitcast(builder.icmp_signed("==", *values), ir.IntType(left.count))
        return builder.zext(builder.ctpop(marks), ir.IntType(64))

    return types.int64(left, right), emit


@intrinsic
def nonzero_bits(_: Any, lanes: Any) -> Any:
    """Give an integer with one bit for each lane, which is set where the lane is not zero."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        marks = builder.icmp_signed("!=", values[0], ir.Constant(values[0].type, None))
        return builder.zext(builder.bitcast(marks, ir.IntType(lanes.count)), ir.IntType(64))

    return types.int64(lanes), emit


@intrinsic(prefer_literal=True)
def repeat_pair(_: Any, array: Any, index: Any, count: Any) -> Any:
    """Repeat two neighbouring int16 values of an array to a length of ``count``."""
    lanes = Lanes(types.int16, count.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        # As one 32-bit value, it is a single load on x86.
        word = builder.load(_address(context, builder, array, values[0], values[1], Lanes(types.int32, 1)), align=1)
        return builder.bitcast(_pick(builder, word, [0] * (lanes.count // 2)), context.get_value_type(lanes))

    return lanes(array, types.intp, count), emit


@intrinsic
def add_pair_products(_: Any, sums: Any, left: Any, right: Any) -> Any:
    """Multiply int16 lanes, and add each two neighbouring products to a lane of int32 ``sums``."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        wide = ir.VectorType(ir.IntType(32), left.count)
        products = builder.mul(builder.sext(values[1], wide), builder.sext(values[2], wide))
        even, odd = (_pick(builder, products, list(range(first, left.count, 2))) for first in (0, 1))
        return builder.add(values[0], builder.add(even, odd))

    return sums(sums, left, right), emit


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        name = "f" * isinstance(left.dtype, types.Float) + instruction
        return left(left, left), lambda _, builder, __, values: getattr(builder, name)(*values)

    @overload(operation)
    def on_lanes(left, right):  # type: ignore[no-untyped-def]  # Numba compares this signature with the lambda's.
        return (lambda left, right: apply(left, right)) if isinstance(left, Lanes) and left == right else None


_INSTRUCTIONS = {
    operator.add: "add",
    operator.iadd: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.and_: "and_",
    operator.lshift: "shl",
    operator.rshift: "ashr",
}
for _operation, _instruction in _INSTRUCTIONS.items():
    _define(_operation, _instruction)
