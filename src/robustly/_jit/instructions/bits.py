"""Instructions on the bits of 64-bit words. Integers are signed, and wrap around."""

from typing import Any

from llvmlite import ir
from numba import types

from ..compile import Builder, Context, Signature, Value, Values, builtin
from ..target import has_feature
from .memory import WORD
from .simd import FLOATS, WIDTH, Vector, call_llvm, each_part, parts


@builtin(lambda value: Vector(types.int64, WIDTH) if isinstance(value, Vector) else types.int64)
def bits_of(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    kind = context.get_value_type(signature.return_type)
    kind = getattr(kind, "element", kind)
    return each_part(builder, lambda value: builder.bitcast(value, kind), args[0])


@builtin(types.float64)
def float_of(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    return builder.bitcast(args[0], ir.DoubleType())


@builtin(types.int64)
def shift_right(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """A shift that brings in zeros."""
    return builder.lshr(*args)


@builtin(types.int64)
def scramble(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """Output number ``i`` of SplitMix64 (Steele, Lea and Flood 2014): a hash, or a random word."""
    state = builder.mul(args[0], WORD(0x9E3779B97F4A7C15))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        state = builder.mul(builder.xor(state, builder.lshr(state, WORD(shift))), WORD(factor))
    return state


@builtin(types.int64)
def scale_down(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``scale_down(word, bound)``: map a uniform word to a uniform integer below ``bound``."""
    wide = ir.IntType(128)
    product = builder.mul(*(builder.zext(arg, wide) for arg in args))
    return builder.trunc(builder.lshr(product, wide(64)), WORD)


@builtin(types.int64)
def nth_set_bit(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``nth_set_bit(word, n)``: the position of set bit number ``n``, counting from 0."""
    word, rank = args
    if has_feature("bmi2"):
        bit = call_llvm(builder, "llvm.x86.bmi.pdep.64", WORD, builder.shl(WORD(1), rank), word)
        return builder.cttz(bit, ir.IntType(1)(0))
    position = WORD(0)
    for half in (32, 16, 8, 4, 2, 1):
        count = builder.ctpop(builder.and_(builder.lshr(word, position), WORD((1 << half) - 1)))
        beyond = builder.icmp_signed(">=", rank, count)
        rank = builder.select(beyond, builder.sub(rank, count), rank)
        position = builder.select(beyond, builder.add(position, WORD(half)), position)
    return position


@builtin(FLOATS)
def small_floats(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """A vector of counts below 2**52 as floats, which AVX2 has no instruction for."""
    kind = context.get_value_type(FLOATS).element
    offset = kind([2.0**52] * kind.count)

    def convert(counts: Value) -> Any:
        shifted = builder.or_(counts, builder.bitcast(offset, counts.type))
        return builder.fsub(builder.bitcast(shifted, kind), offset)

    return each_part(builder, convert, args[0])


@builtin(types.int64)
def lowest_bit(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    return builder.cttz(args[0], ir.IntType(1)(0))


@builtin(types.int64)
def count_bits(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    return builder.ctpop(args[0])


@builtin(types.int64)
def as_word(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """A mask of 64 lanes, as a bit for each."""
    word = WORD(0)
    for i, mask in enumerate(parts(builder, args[0])):
        bits = builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), WORD)
        word = builder.or_(word, builder.shl(bits, WORD(i * mask.type.count)))
    return word


@builtin(types.int64)
def ticks(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """The CPU's clock, in units of its own; always 0 where it has none."""
    return call_llvm(builder, "llvm.readcyclecounter", WORD)
