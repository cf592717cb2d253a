"""Instructions that move values between the lanes of vectors."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types

from .compile import builtin
from .memory import WORD, element_pointer
from .simd import (
    FLOATS,
    INDEX,
    WIDTH,
    call_llvm,
    has_feature,
    lanes_below,
    mask_bits,
    masked_load,
    shuffle,
)

_BYTE = ir.IntType(8)
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


def _split_order(builder: Any, mask: Any, parts: int, element: Any) -> Any:
    """Look up the permutation for a mask, addressing each lane as ``parts`` pieces."""
    name = f"robustly_split_{parts}"
    if name not in builder.module.globals:
        orders = bytearray(
            lane * parts + part
            for bits in range(256)
            for lane in sorted(range(WIDTH), key=lambda lane: not bits >> lane & 1)
            for part in range(parts)
        )
        table = ir.GlobalVariable(builder.module, ir.ArrayType(_BYTE, len(orders)), name)
        table.initializer = table.value_type(orders)
        table.linkage, table.global_constant = "linkonce_odr", True
    row = ir.VectorType(_BYTE, WIDTH * parts)
    rows = builder.bitcast(builder.module.globals[name], row.as_pointer())
    order = builder.load(builder.gep(rows, [mask_bits(builder, mask)]), align=1)
    return builder.zext(order, ir.VectorType(element, row.count))


def _split_avx2(builder: Any, vector: Any, mask: Any) -> Any:
    order = _split_order(builder, mask, 2, INDEX)
    pieces = builder.bitcast(vector, order.type)
    halves = (range(8), range(8, 16))
    sources = [shuffle(builder, pieces, pieces, half) for half in halves]
    results = []
    for half in halves:
        wanted = shuffle(builder, order, order, half)
        low, high = (
            call_llvm(builder, "llvm.x86.avx2.permd", wanted.type, source, wanted)
            for source in sources
        )
        results.append(
            builder.select(builder.icmp_signed(">", wanted, wanted.type([7] * 8)), high, low)
        )
    return builder.bitcast(shuffle(builder, results[0], results[1], range(16)), _VECTOR)


@builtin(FLOATS)
def split(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """``split(vector, mask)``: the chosen lanes first, then the others, each in order."""
    vector, mask = args
    if has_feature(context, "avx512f"):
        order = _split_order(builder, mask, 1, WORD)
        return call_llvm(builder, "llvm.x86.avx512.permvar.df.512", _VECTOR, vector, order)
    if has_feature(context, "avx2"):
        return _split_avx2(builder, vector, mask)
    order, result = _split_order(builder, mask, 1, INDEX), vector
    for lane in map(INDEX, range(WIDTH)):
        value = builder.extract_element(vector, builder.extract_element(order, lane))
        result = builder.insert_element(result, value, lane)
    return result


def _window_of_pair(offset: int) -> Callable[..., Any]:
    @builtin(FLOATS)
    def window(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return shuffle(builder, args[0], args[1], range(offset, offset + WIDTH))

    return window


# Each takes two neighbouring vectors: the successors of the first's lanes, and the
# predecessors of the second's.
successors = _window_of_pair(1)
predecessors = _window_of_pair(WIDTH - 1)


@builtin(types.none)
def transpose_block(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """``transpose_block(source, start, pitch, target, start, pitch)`` on 8 by 8 values."""

    def row(side: int, index: int) -> Any:
        array, start, pitch = args[side : side + 3]
        at = builder.add(start, builder.mul(pitch, WORD(index)))
        pointer = element_pointer(context, builder, signature.args[side], array, at, WORD(WIDTH))
        return builder.bitcast(pointer, _VECTOR.as_pointer())

    rows = [builder.load(row(0, index), align=1) for index in range(WIDTH)]
    for bit in (1, 2, 4):
        low = [WIDTH + (lane ^ bit) if lane & bit else lane for lane in range(WIDTH)]
        high = [WIDTH + lane if lane & bit else lane ^ bit for lane in range(WIDTH)]
        rows = [
            shuffle(builder, rows[index & ~bit], rows[index | bit], high if index & bit else low)
            for index in range(WIDTH)
        ]
    for index, values in enumerate(rows):
        builder.store(values, row(3, index), align=1)
    return context.get_dummy_value()


def _bitonic_stage(builder: Any, registers: list[Any], flip: int) -> list[Any]:
    """Order every pair of positions ``i`` and ``i ^ flip``."""
    top = 1 << (flip.bit_length() - 1)
    result = []
    for index, own in enumerate(registers):
        other = registers[index ^ flip // WIDTH]
        other = shuffle(builder, other, other, (lane ^ flip % WIDTH for lane in range(WIDTH)))
        low = builder.select(builder.fcmp_ordered("<", other, own), other, own)
        high = builder.select(builder.fcmp_ordered(">", other, own), other, own)
        picks = (lane + WIDTH * bool((index * WIDTH + lane) & top) for lane in range(WIDTH))
        result.append(shuffle(builder, low, high, picks))
    return result


def register_sorter(capacity: int) -> Callable[[Any, int, int], None]:
    """``sort(array, start, count)`` for up to ``capacity`` values, none of them NaN.

    The bitonic network of Batcher (1968), "Sorting networks and their applications".
    """

    @builtin(types.none)
    def sort(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = element_pointer(context, builder, signature.args[0], *args)
        start = builder.bitcast(start, _VECTOR.as_pointer())
        slots = [
            (builder.gep(start, [WORD(i)]), lanes_below(builder, builder.sub(args[2], WORD(8 * i))))
            for i in range(capacity // WIDTH)
        ]
        registers = [masked_load(builder, *slot, _VECTOR([math.inf] * WIDTH)) for slot in slots]
        for level in range(1, capacity.bit_length()):
            for flip in ((1 << level) - 1, *(1 << bit for bit in reversed(range(level - 1)))):
                registers = _bitonic_stage(builder, registers, flip)
        name = "llvm.masked.store.v8f64.p0"
        for values, (pointer, mask) in zip(registers, slots, strict=True):
            call_llvm(builder, name, ir.VoidType(), values, pointer, INDEX(1), mask)
        return context.get_dummy_value()

    return sort
