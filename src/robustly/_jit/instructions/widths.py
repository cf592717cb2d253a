"""Instructions that read narrow data where it lies, at any alignment, and work in its own width."""

import functools
from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..compile import Builder, Context, Signature, Value, Values, builtin
from ..target import has_feature
from ..types import Real
from .memory import WORD
from .shuffles import pointer_to
from .simd import (
    FLOATS,
    INDEX,
    WIDTH,
    Vector,
    call_llvm,
    mask_bits,
    part_count,
    parts,
    repeat,
    shuffle,
)

KEYS = 32  # In a vector of them.
SCREENED = 64  # The values that `sides` takes at once.
_SHORT = ir.IntType(16)


def _loaded(builder: Builder, address: Value, dtype: np.dtype, count: int) -> Value:
    floats = {"f": ir.FloatType(), "d": ir.DoubleType()}
    kind = ir.VectorType(floats.get(dtype.char, ir.IntType(8 * dtype.itemsize)), count)
    values = builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)
    return builder.icmp_unsigned("!=", values, kind(None)) if dtype.kind == "b" else values


def _cast(builder: Builder, values: Value, dtype: np.dtype, element: ir.Type) -> Value:
    kind = ir.VectorType(element, values.type.count)
    if dtype.kind == "f":
        return builder.fpext(values, kind)
    if isinstance(element, ir.IntType):
        return (builder.sext if dtype.kind == "i" else builder.zext)(values, kind)
    return (builder.sitofp if dtype.kind == "i" else builder.uitofp)(values, kind)


def _in_parts(builder: Builder, whole: Value) -> Value:
    step = whole.type.count // part_count()
    starts = range(0, whole.type.count, step)
    return cgutils.pack_array(
        builder, [shuffle(builder, whole, whole, range(i, i + step)) for i in starts]
    )


@functools.cache
def row_adder(dtype: np.dtype, rows: int) -> Callable[[int, int], Real]:
    """``add(address, stride)``: the pairwise sum of vectors, whose number is a power of two.

    That is exact for integers, and for equal values.
    """
    short = dtype.itemsize <= 2

    @builtin(FLOATS)
    def add(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        starts = [builder.add(args[0], builder.mul(args[1], WORD(row))) for row in range(rows)]
        element, plus = (INDEX, builder.add) if short else (ir.DoubleType(), builder.fadd)
        terms = [
            _cast(builder, _loaded(builder, at, dtype, WIDTH), dtype, element) for at in starts
        ]
        while len(terms) > 1:
            terms = [plus(*terms[i : i + 2]) for i in range(0, len(terms), 2)]
        wide = ir.VectorType(ir.DoubleType(), WIDTH)
        return _in_parts(builder, builder.sitofp(terms[0], wide) if short else terms[0])

    return add


def _eight_at(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    kind = signature.args[0]
    vector = ir.VectorType(context.get_value_type(kind.dtype), WIDTH)
    return pointer_to(context, builder, kind, args[0], args[1], vector)


@builtin(FLOATS)
def load_widened(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``load_widened(array, index)``: eight values of float32 or of int16."""
    values = builder.load(_eight_at(context, builder, signature, args), align=1)
    dtype = np.dtype(signature.args[0].dtype.name)
    return _in_parts(builder, _cast(builder, values, dtype, ir.DoubleType()))


@builtin(types.none)
def store_narrowed(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``store_narrowed(array, index, vector)``: the reverse, for values that the array holds."""
    halves, at = parts(builder, args[2]), _eight_at(context, builder, signature, args)
    whole = shuffle(builder, halves[0], halves[-1], range(WIDTH))
    narrow = builder.fptosi if signature.args[0].dtype == types.int16 else builder.fptrunc
    builder.store(narrow(whole, at.type.pointee), at, 1)
    return context.get_dummy_value()


@functools.cache
def key_reader(dtype: np.dtype) -> Callable[[int, int, int], Real]:
    """``read(address, floor, ceiling)``: max(x, ceiling) - min(x, floor) - 2**15, as int16."""
    sign = "s" if dtype.kind == "i" else "u"

    @builtin(Vector(types.int16, KEYS))
    def read(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        x = _cast(builder, _loaded(builder, args[0], dtype, KEYS), dtype, _SHORT)
        floor, ceiling = (repeat(builder, builder.trunc(arg, _SHORT), KEYS) for arg in args[1:])
        low = call_llvm(builder, f"llvm.{sign}min.v{KEYS}i16", x.type, x, floor)
        high = call_llvm(builder, f"llvm.{sign}max.v{KEYS}i16", x.type, x, ceiling)
        return _in_parts(builder, builder.xor(builder.sub(high, low), x.type([-(1 << 15)] * KEYS)))

    return read


@builtin(types.boolean)
def has_masks(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """Whether comparing keys gives bits, which are quicker to count than lanes are to add."""
    return ir.IntType(1)(has_feature("avx512bw"))


@builtin(types.int64)
def key_sum(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """The sum of a vector of int16, which cannot overflow."""
    halves = parts(builder, args[0])
    wide = ir.VectorType(INDEX, halves[0].type.count)
    total = functools.reduce(builder.add, [builder.sext(half, wide) for half in halves])
    name = f"llvm.vector.reduce.add.v{wide.count}i32"
    return builder.sext(call_llvm(builder, name, INDEX, total), WORD)


@functools.cache
def sides(dtype: np.dtype, measured: bool) -> Callable[..., tuple[Real, int]]:
    """``sides(address, center, low, high)``: counts of the values below; a bit for each between.

    All is rounded to float32. If ``measured``, a value stands for its distance from the centre.
    """
    counts = Vector(types.int32, 16)

    @builtin(types.Tuple([counts, types.int64]))
    def compare(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        single, step, belows, word = ir.FloatType(), 16 // part_count(), [], WORD(0)
        center, low, high = (repeat(builder, builder.fptrunc(a, single), step) for a in args[1:])
        for first in range(0, SCREENED, step):
            values = _loaded(builder, builder.add(args[0], WORD(4 * first)), dtype, step)
            x = _cast(builder, values, dtype, single)
            if measured:
                x = call_llvm(builder, f"llvm.fabs.v{step}f32", x.type, builder.fsub(x, center))
            below = builder.fcmp_ordered("<", x, low)
            between = builder.xor(builder.fcmp_unordered("<=", x, high), below)
            word = builder.or_(word, builder.shl(mask_bits(builder, between), WORD(first)))
            belows.append(builder.zext(below, ir.VectorType(INDEX, step)))
        sums = [
            functools.reduce(builder.add, belows[i :: part_count()]) for i in range(part_count())
        ]
        found = [cgutils.pack_array(builder, sums), word]
        return context.make_tuple(builder, signature.return_type, found)

    return compare
