"""Array views, stack space, raw reads and atomics that need no runtime."""

import ctypes
import functools
import inspect
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..compile import Builder, Context, Signature, Value, Values, builtin

WORD = ir.IntType(64)
AHEAD = 256  # How many values ahead of a scan to `prefetch`.


def element_pointer(
    context: Context, builder: Builder, kind: types.Type, array: Any, index: Value, count: Value
) -> Any:
    """The address of ``count`` elements of a contiguous array, from flat position ``index``."""
    fields, index = context.make_array(kind)(context, builder, array), builder.sext(index, WORD)
    if context.enable_boundscheck:
        room = builder.add(fields.nitems, WORD(1))
        with builder.if_then(builder.icmp_signed("!=", count, WORD(0))):
            for bound in (index, count, builder.add(index, count)):
                cgutils.do_boundscheck(context, builder, bound, room, 0)
    return builder.gep(fields.data, [index], inbounds=True)


def view_of(
    context: Context,
    builder: Builder,
    kind: types.Type,
    data: Value,
    shape: Values,
    strides: Values | None = None,
) -> Value:
    """An array that owns nothing; contiguous, unless it is given ``strides``."""
    array, itemsize = context.make_array(kind)(context, builder), WORD(kind.dtype.bitwidth // 8)
    if strides is None:
        strides = list(itertools.accumulate(shape[:0:-1], builder.mul, initial=itemsize))[::-1]
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None
    )
    return array._getvalue()


@builtin(lambda array, *_: array.dtype[::1], python=lambda a, start, n: a[start : start + n])
def span(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``span(array, start, count)``: a flat slice, without the cost of clamping its bounds."""
    data = element_pointer(context, builder, signature.args[0], *args)
    return view_of(context, builder, signature.return_type, data, [args[2]])


@builtin(lambda array, _: array.dtype)
def cell(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``cell(array, index)``: an element, without the cost of allowing a negative index."""
    return builder.load(
        element_pointer(context, builder, signature.args[0], args[0], args[1], WORD(1))
    )


@builtin(lambda table, _: table.dtype[::1], python=lambda table, row: table[row])
def row_of(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``row_of(table, row)``."""
    fields = context.make_array(signature.args[0])(context, builder, args[0])
    width = builder.extract_value(fields.shape, 1)
    start = builder.mul(builder.sext(args[1], WORD), width)
    data = element_pointer(context, builder, signature.args[0], args[0], start, width)
    return view_of(context, builder, signature.return_type, data, [width])


@builtin(lambda array, _: array.dtype[::1], python=lambda array, start: array[start:])
def rest(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``rest(array, start)``: the `span` up to the end."""
    count = builder.sub(
        context.make_array(signature.args[0])(context, builder, args[0]).nitems, args[1]
    )
    data = element_pointer(context, builder, signature.args[0], args[0], args[1], count)
    return view_of(context, builder, signature.return_type, data, [count])


@builtin(types.int64)
def address_of(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    fields = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.ptrtoint(fields.data, WORD)


@builtin(types.int64)
def peek(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """The word at an address."""
    return builder.load(builder.inttoptr(args[0], WORD.as_pointer()))


def array_at(dtype: types.Type) -> Callable[[int, int], Any]:
    @builtin(dtype[::1])
    def view(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        data = builder.inttoptr(args[0], context.get_data_type(dtype).as_pointer())
        return view_of(context, builder, signature.return_type, data, [args[1]])

    return view


# Each takes an address and a count.
floats_at, singles_at = array_at(types.float64), array_at(types.float32)
ints_at, short_ints_at = array_at(types.int64), array_at(types.int32)
bytes_at = array_at(types.uint8)


def data_address(array: np.ndarray) -> int:
    """``array.ctypes.data`` in a tenth of the time: NumPy keeps it just after the object's head."""
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


def stack_array(dtype: types.Type, size: int) -> Callable[[], Any]:
    """An instruction that gives ``size`` uninitialised elements until its caller returns."""

    @builtin(dtype[::1])
    def allocate(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        element = context.get_data_type(dtype)
        with builder.goto_entry_block():
            space = builder.alloca(ir.ArrayType(element, size))
            space.align = 64
        data = builder.bitcast(space, element.as_pointer())
        return view_of(context, builder, signature.return_type, data, [WORD(size)])

    return allocate


def _half_to_double(builder: Builder, bits: Value) -> Any:
    # By hand, because LLVM calls a missing runtime function on CPUs without F16C.
    wide = builder.zext(bits, WORD)
    magnitude = builder.shl(builder.and_(wide, WORD(0x7FFF)), WORD(42))
    special = builder.icmp_unsigned(">=", magnitude, WORD(0x7C00 << 42))
    magnitude = builder.select(special, builder.or_(magnitude, WORD(0x7FF << 52)), magnitude)
    sign = builder.shl(builder.lshr(wide, WORD(15)), WORD(63))
    unscaled = builder.bitcast(builder.or_(magnitude, sign), ir.DoubleType())
    return builder.fmul(unscaled, ir.DoubleType()(2.0 ** (1023 - 15)))


@functools.cache
def reader(kind: str, itemsize: int, swapped: bool) -> Callable[[int, int], float]:
    """``read(address, offset)``: one value of a NumPy dtype, at any alignment, as a float64."""

    @builtin(types.float64)
    def read(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        double = ir.DoubleType()
        start = builder.gep(builder.inttoptr(args[0], ir.IntType(8).as_pointer()), [args[1]])
        bits = builder.load(builder.bitcast(start, ir.IntType(8 * itemsize).as_pointer()), align=1)
        if swapped:
            bits = builder.bswap(bits)
        if kind == "b":
            return builder.uitofp(builder.icmp_unsigned("!=", bits, bits.type(0)), double)
        if kind != "f":
            return (builder.sitofp if kind == "i" else builder.uitofp)(bits, double)
        if itemsize == 2:
            return _half_to_double(builder, bits)
        if itemsize == 4:
            return builder.fpext(builder.bitcast(bits, ir.FloatType()), double)
        return builder.bitcast(bits, double)

    return read


def _atomic(operation: str) -> Callable[[Any, int, int], int]:
    @builtin(types.int64)
    def update(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        pointer = element_pointer(context, builder, signature.args[0], args[0], args[1], WORD(1))
        return builder.atomic_rmw(operation, pointer, args[2], "monotonic")

    return update


fetch_add = _atomic("add")
fetch_or = _atomic("or")
fetch_min = _atomic("min")


@builtin(types.none)
def prefetch_at(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """Start loading the cache line at an address, which need not be valid."""
    pointer, flag = builder.inttoptr(args[0], cgutils.voidptr_t), cgutils.int32_t
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, flag, flag, flag])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [pointer, flag(0), flag(3), flag(1)])
    return context.get_dummy_value()


@builtin(types.none)
def prefetch(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``prefetch(array, index)``: the same for an element, which need not exist."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    address = builder.ptrtoint(builder.gep(data, [args[1]]), WORD)
    return inspect.unwrap(prefetch_at)(context, builder, signature, [address])
