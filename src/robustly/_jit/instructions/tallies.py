"""Instructions on cumulative histograms of 16 levels: bytes for a column, uint16 for a box."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..compile import Builder, Context, Signature, Value, Values, builtin
from .memory import WORD
from .shuffles import pointer_to
from .simd import constant_table, mask_bits, repeat

LEVELS = 16
_BYTES, _SHORTS = ir.VectorType(ir.IntType(8), LEVELS), ir.VectorType(ir.IntType(16), LEVELS)


def _histogram(
    context: Context, builder: Builder, signature: Signature, args: Values, place: int
) -> Any:
    """The address of the one that two arguments give as an array and an index."""
    kind = signature.args[place]
    vector = _BYTES if kind.dtype == types.uint8 else _SHORTS
    return pointer_to(context, builder, kind, args[place], args[place + 1], vector)


def _recorder(operation: str) -> Callable[..., None]:
    @builtin(types.none)
    def record(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        steps = np.triu(np.ones((LEVELS, LEVELS), np.uint8)).tobytes
        step = builder.gep(constant_table(builder, "robustly_levels", steps, _BYTES), [args[2]])
        at = _histogram(context, builder, signature, args, 0)
        builder.store(
            getattr(builder, operation)(builder.load(at, align=1), builder.load(step)), at, 1
        )
        return context.get_dummy_value()

    return record


# Each takes an array of bytes, an index and a level.
count_in, count_out = _recorder("add"), _recorder("sub")


@builtin(types.none)
def exchange(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``exchange(box, at, columns, joining, columns, parting)``."""
    box, *columns = (_histogram(context, builder, signature, args, place) for place in (0, 2, 4))
    joining, parting = (builder.zext(builder.load(at, align=1), _SHORTS) for at in columns)
    builder.store(builder.add(builder.load(box, align=1), builder.sub(joining, parting)), box, 1)
    return context.get_dummy_value()


@builtin(types.int64)
def level_of(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``level_of(box, at, rank)``: the level that holds a rank; never more than the last."""
    counts = builder.load(_histogram(context, builder, signature, args, 0), align=1)
    rank = repeat(builder, builder.trunc(args[2], _SHORTS.element), LEVELS)
    beyond = mask_bits(builder, builder.icmp_unsigned(">", counts, rank))
    return builder.cttz(builder.or_(beyond, WORD(1 << LEVELS - 1)), ir.IntType(1)(1))
