"""The one C signature of compiled code: ``int kernel(const int64_t *arguments, int64_t *results)``.

A number or a flag is one word. An array is its address, its shape and, unless it is contiguous, its
strides. A tuple is its fields. The value returned is 1 if a bounds check failed, and otherwise 0.
"""

from collections.abc import Callable, Iterator, Sequence

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.compiler import CompileResult

from .compile import Builder, Context, Signature, Value, Values, builtin
from .instructions.memory import WORD, view_of
from .types import Ints, parameter_types

SYMBOL = "robustly_entry"  # Until it is given a name of its own.
MOST_WORDS, MOST_RESULTS = 128, 8
_FLAG = ir.IntType(32)
_KERNEL = ir.FunctionType(_FLAG, [WORD.as_pointer()] * 2)


def _words_of(context: Context, builder: Builder, kind: types.Type, value: Value) -> list[Value]:
    if isinstance(kind, types.BaseTuple):
        fields = zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True)
        return [word for field in fields for word in _words_of(context, builder, *field)]
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        sizes = [array.shape] + [array.strides] * (kind.layout == "A")
        numbers = [number for part in sizes for number in cgutils.unpack_tuple(builder, part)]
        return [builder.ptrtoint(array.data, WORD), *numbers]
    if kind == types.float64:
        return [builder.bitcast(value, WORD)]
    return [] if kind == types.none else [context.cast(builder, value, kind, types.int64)]


def _value_of(
    context: Context, builder: Builder, kind: types.Type, words: Iterator[Value]
) -> Value:
    if isinstance(kind, types.BaseTuple):
        fields = [_value_of(context, builder, field, words) for field in kind]
        return context.make_tuple(builder, kind, fields)
    if isinstance(kind, types.Array):
        data = builder.inttoptr(next(words), context.get_data_type(kind.dtype).as_pointer())
        shape = [next(words) for _ in range(kind.ndim)]
        strides = [next(words) for _ in shape] if kind.layout == "A" else None
        return view_of(context, builder, kind, data, shape, strides)
    if kind == types.float64:
        return builder.bitcast(next(words), ir.DoubleType())
    return context.cast(builder, next(words), types.int64, kind)


def _loads(builder: Builder, start: Value) -> Iterator[Value]:
    for i in range(MOST_WORDS):
        yield builder.load(builder.gep(start, [WORD(i)]))
    raise TypeError(f"a kernel takes at most {MOST_WORDS} words")


def _store(builder: Builder, start: Value, words: Values) -> None:
    for i, word in enumerate(words):
        builder.store(word, builder.gep(start, [WORD(i)]))


def wrapper(
    context: Context, compiled: CompileResult, returns: types.Type, in_registers: bool
) -> ir.Module:
    """`SYMBOL`, which calls a function that Numba has lowered.

    ``in_registers`` is for one that C itself calls, whose arguments and result are all words.
    """
    module, signature = context.create_module("wrapper"), compiled.signature
    kind = ir.FunctionType(WORD, [WORD] * len(signature.args)) if in_registers else _KERNEL
    function = ir.Function(module, kind, SYMBOL)
    builder = ir.IRBuilder(function.append_basic_block())
    words = iter(function.args) if in_registers else _loads(builder, function.args[0])
    arguments = [_value_of(context, builder, kind, words) for kind in signature.args]
    status, result = context.call_internal_no_propagate(
        builder, compiled.fndesc, signature, arguments
    )
    result = context.cast(builder, result, signature.return_type, returns)
    if in_registers:
        builder.ret(result)
    else:
        _store(builder, function.args[1], _words_of(context, builder, returns, result))
        builder.ret(builder.zext(status.is_error, _FLAG))
    return module


def _stacked(
    context: Context,
    builder: Builder,
    wanted: Sequence[types.Type],
    kinds: Sequence[types.Type],
    values: Values,
) -> tuple[Value, int]:
    """Where some arguments are, as words on the stack, and their number."""
    words = [
        word
        for want, kind, value in zip(wanted, kinds, values, strict=True)
        for word in _words_of(context, builder, want, context.cast(builder, value, kind, want))
    ]
    start = cgutils.alloca_once(builder, WORD, len(words))
    _store(builder, start, words)
    return start, len(words)


def _call(builder: Builder, address: Value, arguments: Value, results: Value) -> Value:
    return builder.call(builder.inttoptr(address, _KERNEL.as_pointer()), [arguments, results])


def by_address(prototype: Callable[..., object]) -> Callable[..., int]:
    """Turn a prototype into ``call(address, *args)``, for entries that have its parameters."""

    @builtin(types.int64)
    def call(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        wanted = parameter_types(prototype)
        arguments, _ = _stacked(context, builder, wanted, signature.args[1:], args[1:])
        result = cgutils.alloca_once(builder, WORD)
        failed = _call(builder, args[0], arguments, result)
        if context.enable_boundscheck:
            with cgutils.if_unlikely(builder, cgutils.is_true(builder, failed)):
                context.call_conv.return_exc(builder)
        return builder.load(result)

    return call


def packer(prototype: Callable[..., object]) -> Callable[..., Ints]:
    """Turn a prototype into ``pack(*args)``, which gives the words for `call_packed`."""

    @builtin(types.int64[::1])
    def pack(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        start, count = _stacked(context, builder, parameter_types(prototype), signature.args, args)
        return view_of(context, builder, signature.return_type, start, [WORD(count)])

    return pack


@builtin(types.int64)
def call_packed(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``call_packed(address, arguments, results)``: the bare call, on two arrays of words."""
    arrays = (context.make_array(signature.args[i])(context, builder, args[i]) for i in (1, 2))
    return builder.zext(_call(builder, args[0], *[array.data for array in arrays]), WORD)


@builtin(types.float64)
def call_c(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``call_c(address, words)``: call the C function ``double f(int64_t *)``."""
    words = context.make_array(signature.args[1])(context, builder, args[1]).data
    kind = ir.FunctionType(ir.DoubleType(), [words.type])
    return builder.call(builder.inttoptr(args[0], kind.as_pointer()), [words])
