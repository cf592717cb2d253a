"""Instructions that move values between the lanes of vectors."""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..compile import Builder, Context, Signature, Value, Values, builtin
from ..target import has_feature
from .memory import WORD, element_pointer
from .simd import FLOATS, INDEX, WIDTH, call_llvm, constant_table, mask_bits, parts, shuffle

QUAD = ir.VectorType(ir.DoubleType(), 4)


def _split_order(builder: Builder, bits: Value, lanes: int, element: Any, wanted: Any) -> Any:
    """Look up the permutation for a mask, addressing its ``lanes`` as eight pieces."""
    pieces, row = 8 // lanes, ir.VectorType(element, 8)

    def orders() -> bytes:
        return b"".join(
            (lane * pieces + piece).to_bytes(element.width // 8, "little")
            for mask in range(1 << lanes)
            for lane in sorted(range(lanes), key=lambda lane: not mask >> lane & 1)
            for piece in range(pieces)
        )

    rows = constant_table(builder, f"robustly_split_{lanes}", orders, row)
    return builder.zext(builder.load(builder.gep(rows, [bits])), ir.VectorType(wanted, 8))


def _split(builder: Builder, part: Value, bits: Value) -> Any:
    """The chosen lanes first, then the others, each in order."""
    if part.type.count == 4:
        order = _split_order(builder, bits, 4, INDEX, INDEX)
        pieces = builder.bitcast(part, order.type)
        moved = call_llvm(builder, "llvm.x86.avx2.permd", order.type, pieces, order)
        return builder.bitcast(moved, part.type)
    order, result = _split_order(builder, bits, 8, ir.IntType(8), WORD), part
    if has_feature("avx512f"):
        return call_llvm(builder, "llvm.x86.avx512.permvar.df.512", part.type, part, order)
    for lane in map(INDEX, range(8)):
        value = builder.extract_element(part, builder.extract_element(order, lane))
        result = builder.insert_element(result, value, lane)
    return result


def _split_parts(builder: Builder, vector: Value, mask: Value) -> Iterator[tuple[Any, Any]]:
    for part, chosen in zip(parts(builder, vector), parts(builder, mask), strict=True):
        bits = mask_bits(builder, chosen)
        yield _split(builder, part, bits), builder.ctpop(bits)


def pointer_to(
    context: Context, builder: Builder, kind: types.Type, array: Any, at: Value, vector: Value
) -> Any:
    """The address of an LLVM ``vector`` at a flat position."""
    start = element_pointer(context, builder, kind, array, at, WORD(vector.count))
    return builder.bitcast(start, vector.as_pointer())


@builtin(types.int64)
def pack(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``pack(array, at, vector, mask)``: append the chosen lanes, and give where they end.

    A whole vector from ``at`` may be overwritten.
    """
    array, at = args[:2]
    for part, count in _split_parts(builder, *args[2:]):
        builder.store(
            part, pointer_to(context, builder, signature.args[0], array, at, part.type), 1
        )
        at = builder.add(at, count)
    return at


@builtin(types.UniTuple(types.int64, 2))
def deal(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``deal(array, left, right, vector, mask)``: fill a gap from both ends; gives its new ends.

    The chosen lanes go at ``left``, and the others just before ``right``.
    """
    array, left, right = args[:3]
    for part, count in _split_parts(builder, *args[3:]):
        right = builder.sub(right, WORD(part.type.count))
        for at in (left, right):
            builder.store(
                part, pointer_to(context, builder, signature.args[0], array, at, part.type), 1
            )
        left, right = builder.add(left, count), builder.add(right, count)
    return context.make_tuple(builder, signature.return_type, (left, right))


@builtin(types.none)
def add_pair(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``add_pair(array, at, first, second)``: add to two neighbours, with one store."""
    pair = ir.VectorType(ir.DoubleType(), 2)(ir.Undefined)
    for lane, term in enumerate(args[2:]):
        pair = builder.insert_element(pair, term, INDEX(lane))
    cells = pointer_to(context, builder, signature.args[0], args[0], args[1], pair.type)
    builder.store(builder.fadd(builder.load(cells, align=8), pair), cells, 8)
    return context.get_dummy_value()


def _window_of_pair(offset: int) -> Callable[..., Any]:
    @builtin(FLOATS)
    def window(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        row = parts(builder, args[0]) + parts(builder, args[1])
        lanes = row[0].type.count
        starts = (divmod(start, lanes) for start in range(offset, offset + WIDTH, lanes))
        moved = [shuffle(builder, row[i], row[i + 1], range(at, at + lanes)) for i, at in starts]
        return cgutils.pack_array(builder, moved)

    return window


# Each takes two neighbouring vectors: the successors of the first's lanes, and the
# predecessors of the second's.
successors = _window_of_pair(1)
predecessors = _window_of_pair(WIDTH - 1)


def transposed(builder: Builder, quads: list[Value]) -> list[Value]:
    for bit in (1, 2):
        low = [4 + (lane ^ bit) if lane & bit else lane for lane in range(4)]
        high = [4 + lane if lane & bit else lane ^ bit for lane in range(4)]
        quads = [
            shuffle(builder, quads[i & ~bit], quads[i | bit], high if i & bit else low)
            for i in range(4)
        ]
    return quads


@builtin(types.none)
def transpose_block(
    context: Context, builder: Builder, signature: Signature, args: Values
) -> Value:
    """``transpose_block(source, start, pitch, target, start, pitch)`` on 8 by 8 values."""

    def quad(side: int, row: int, column: int) -> Any:
        array, start, pitch = args[side : side + 3]
        at = builder.add(builder.add(start, WORD(column)), builder.mul(pitch, WORD(row)))
        return pointer_to(context, builder, signature.args[side], array, at, QUAD)

    for row, column in ((0, 0), (4, 0), (0, 4), (4, 4)):
        quads = [builder.load(quad(0, row + i, column), align=1) for i in range(4)]
        for i, values in enumerate(transposed(builder, quads)):
            builder.store(values, quad(3, column + i, row), align=1)
    return context.get_dummy_value()
