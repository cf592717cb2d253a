"""Instructions on the bits of 64-bit words. Integers are signed, and wrap around."""

from typing import Any

from llvmlite import ir
from numba.core import types

from .compile import builtin
from .memory import WORD
from .simd import WIDTH, Vector, call_llvm, has_feature


@builtin(lambda value: Vector(types.int64, WIDTH) if isinstance(value, Vector) else types.int64)
def bits_of(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(args[0], context.get_value_type(signature.return_type))


@builtin(types.float64)
def float_of(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(args[0], ir.DoubleType())


@builtin(types.int64)
def shift_right(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A shift that brings in zeros."""
    return builder.lshr(*args)


@builtin(types.int64)
def scramble(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Output number ``i`` of SplitMix64 (Steele, Lea and Flood 2014): a hash, or a random word."""
    state = builder.mul(args[0], WORD(0x9E3779B97F4A7C15))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        state = builder.mul(builder.xor(state, builder.lshr(state, WORD(shift))), WORD(factor))
    return state


@builtin(types.int64)
def scale_down(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """``scale_down(word, bound)``: map a uniform word to a uniform integer below ``bound``."""
    wide = ir.IntType(128)
    product = builder.mul(*(builder.zext(arg, wide) for arg in args))
    return builder.trunc(builder.lshr(product, wide(64)), WORD)


@builtin(types.int64)
def nth_set_bit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """``nth_set_bit(word, n)``: the position of set bit number ``n``, counting from 0."""
    word, rank = args
    if has_feature(context, "bmi2"):
        bit = call_llvm(builder, "llvm.x86.bmi.pdep.64", WORD, builder.shl(WORD(1), rank), word)
        return builder.cttz(bit, ir.IntType(1)(0))
    position = WORD(0)
    for half in (32, 16, 8, 4, 2, 1):
        count = builder.ctpop(builder.and_(builder.lshr(word, position), WORD((1 << half) - 1)))
        beyond = builder.icmp_signed(">=", rank, count)
        rank = builder.select(beyond, builder.sub(rank, count), rank)
        position = builder.select(beyond, builder.add(position, WORD(half)), position)
    return position
