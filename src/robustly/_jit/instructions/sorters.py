"""Sorting networks that run inside registers. No value may be NaN.

Batcher (1968), "Sorting networks and their applications".
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types

from ..compile import Builder, Context, Signature, Value, Values, builtin
from .memory import WORD, element_pointer
from .shuffles import QUAD, pointer_to, transposed
from .simd import fenced, load_up_to, part_count, shuffle, store_part

Network = Sequence[tuple[int, int]]


def comparators(size: int) -> list[tuple[int, int]]:
    """The merge exchange of Knuth, The Art of Computer Programming, 5.2.2 M."""
    pairs = []
    top = 1 << max((size - 1).bit_length() - 1, 0)
    p = top
    while p:
        q, r, distance = top, 0, p
        while True:
            pairs += [(i, i + distance) for i in range(size - distance) if i & p == r]
            if q == p:
                break
            q, r, distance = q >> 1, p, q - p
        p >>= 1
    return pairs


def _ordered(builder: Builder, a: Value, b: Value) -> tuple[Any, Any]:
    if isinstance(a.type.element, ir.IntType):
        first = builder.icmp_signed("<", a, b)
        return builder.select(first, a, b), builder.select(first, b, a)
    # Two comparisons compile to min and max; one would give two slower blends.
    low = builder.select(builder.fcmp_ordered("<", b, a), b, a)
    return low, builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _run(builder: Builder, network: Network, registers: list[Value]) -> None:
    for low, high in network:
        registers[low], registers[high] = _ordered(builder, registers[low], registers[high])


def across_rows(network: Network) -> Callable[..., None]:
    """``run(tile, pitch, start, ...)``: a network over four rows from each start, a vector wide.

    Of int16 it takes half a vector, which is as many as of float32.
    """

    @builtin(types.none)
    def run(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        tile, pitch, *starts = args
        dtype = signature.args[0].dtype
        lanes = 512 // max(dtype.bitwidth, 32)
        part = ir.VectorType(
            context.get_value_type(dtype), min(lanes, 512 // part_count() // dtype.bitwidth)
        )
        rows = [
            builder.add(start, builder.mul(pitch, WORD(i))) for start in starts for i in range(4)
        ]
        for lane in range(0, lanes, part.count):
            cells = [builder.add(row, WORD(lane)) for row in rows]
            pointers = [
                pointer_to(context, builder, signature.args[0], tile, at, part) for at in cells
            ]
            registers = [builder.load(pointer, align=1) for pointer in pointers]
            _run(builder, network, registers)
            for register, pointer in zip(registers, pointers, strict=True):
                store_part(builder, register, pointer)
        return context.get_dummy_value()

    return run


def _across_lanes(builder: Builder, quads: list[Value], flip: int, mirrored: bool) -> list[Value]:
    """Order lanes ``i`` and ``i ^ flip``, within each register or with its mirror image."""
    upper = 2 if flip > 1 else 1
    result = []
    for own, other in zip(quads, quads[::-1] if mirrored else quads, strict=True):
        other = shuffle(builder, other, other, (lane ^ flip for lane in range(4)))
        low, high = _ordered(builder, own, other)[0], _ordered(builder, other, own)[1]
        # Unfenced, LLVM blends the two comparisons' masks in place of their results.
        low, high = fenced(builder, low), fenced(builder, high)
        result.append(shuffle(builder, low, high, (i + 4 * bool(i & upper) for i in range(4))))
    return result


def register_sorter(capacity: int) -> Callable[[Any, int, int, Any], None]:
    """``sort(array, start, count, target)`` writes ``capacity`` values, padded with infinity.

    Each lane is sorted down the registers, which needs no shuffle; bitonic merges then join them.
    """
    depth = capacity // 4
    gaps = [1 << bit for bit in reversed(range(depth.bit_length() - 1))]
    halving = [(i, i + gap) for gap in gaps for i in range(depth) if not i & gap]

    @builtin(types.none)
    def sort(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        start = element_pointer(context, builder, signature.args[0], *args[:3])
        start, padding = builder.bitcast(start, QUAD.as_pointer()), ir.DoubleType()(math.inf)
        quads = [
            load_up_to(builder, builder.gep(start, [WORD(i)]), 4 * i, args[2], padding)
            for i in range(depth)
        ]
        _run(builder, comparators(depth), quads)
        quads = _across_lanes(builder, quads, 1, True)
        _run(builder, halving, quads)
        quads = _across_lanes(builder, _across_lanes(builder, quads, 3, True), 1, False)
        _run(builder, halving, quads)
        for first in range(0, depth, 4):
            for lane, values in enumerate(transposed(builder, quads[first : first + 4])):
                at = WORD(lane * depth + first)
                builder.store(
                    values, pointer_to(context, builder, signature.args[3], args[3], at, QUAD), 1
                )
        return context.get_dummy_value()

    return sort
