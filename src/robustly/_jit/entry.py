"""Entry points: compiled for one signature on first use, cached, and callable by address.

Drivers reach loaders and estimators by address, so compile time grows with the number of
drivers plus dtypes plus estimators, not with their product.
"""

from collections.abc import Callable
from functools import cached_property
from types import FunctionType
from typing import Any

import numba
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock

from .cache import enable_cache
from .compile import OPTIONS, Builder, Context, Signature, Value, Values, builtin
from .fingerprint import fingerprint
from .types import parameter_types

_WORD = ir.IntType(64)
_ERASED = ir.FunctionType(_WORD, [_WORD, _WORD])
_dispatchers: dict["Entry", Any] = {}


class Entry:
    """A function that Python calls, with the types that its annotations give."""

    def __init__(
        self, function: Callable[..., Any], label: str = "", signature: Any = None, **options: Any
    ) -> None:
        self._function: Any = function
        self._name = f"{function.__name__}_{label}"  # For people who read profiles.
        self._signature = signature
        self._options = {"nogil": True, **OPTIONS, **options}

    @property
    def dispatcher(self) -> Any:
        """Built once, whichever threads ask, and never freed: drivers hold its bare address."""
        with global_compiler_lock:
            if self not in _dispatchers:
                _dispatchers[self] = self._compile()
            return _dispatchers[self]

    def _compile(self) -> Any:
        if config.DISABLE_JIT:
            raise RuntimeError(
                "robustly's kernels exist only as compiled code, and NUMBA_DISABLE_JIT is set; "
                "unset it"
            )
        source, signature = self._function, self._signature or parameter_types(self._function)
        key = fingerprint(source, signature, list(self._options.items()))
        named = FunctionType(source.__code__, source.__globals__, closure=source.__closure__)
        named.__qualname__ = f"{self._name}_{key}"
        dispatcher = numba.njit(**self._options)(named)
        enable_cache(dispatcher)
        dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher

    @cached_property
    def _result(self) -> Any:
        return next(iter(self.dispatcher.overloads.values()))

    @cached_property
    def call(self) -> Callable[..., Any]:
        """The compiled function. Argument types are verified only when bounds are checked too."""
        return self.dispatcher if config.BOUNDSCHECK else self._result.entry_point

    @cached_property
    def address(self) -> int:
        return self._result.library.get_pointer_to_function(self._result.fndesc.llvm_func_name)


def by_address(prototype: Callable[..., int]) -> Callable[..., int]:
    """Turn a prototype into ``call(address, *args)`` for entry points with its parameters."""

    @builtin(types.int64)
    def call(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        wanted = parameter_types(prototype)
        given = zip(args[1:], signature.args[1:], wanted, strict=True)
        values = [context.cast(builder, *argument) for argument in given]
        convention = context.call_conv
        pointer = convention.get_function_type(types.int64, wanted).as_pointer()
        callee = builder.inttoptr(args[0], pointer)
        status, result = convention.call_function(builder, callee, types.int64, wanted, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return call


@builtin(types.UniTuple(types.int64, 2))
def erase_types(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``erase_types(function, arguments)``: two addresses for `call_erased`."""
    function, packed = signature.args
    slot = cgutils.alloca_once_value(builder, args[1])
    inner = function.get_call_type(context.typing_context, (types.int64, *packed), {})
    convention = context.call_conv

    def define(kind: Any) -> tuple[Any, Any]:
        defined = ir.Function(builder.module, kind, builder.module.get_unique_name("erased"))
        defined.linkage = "internal"
        return defined, ir.IRBuilder(defined.append_basic_block())

    # A failed bounds check leaves the inner function as a status; the outer one returns it.
    checked, body = define(convention.get_function_type(types.int64, [types.int64] * 2))
    address, worker = convention.get_arguments(checked)
    values = cgutils.unpack_tuple(body, body.load(body.inttoptr(address, slot.type)))
    context.get_function(function, inner)(body, [worker, *values])
    convention.return_value(body, _WORD(0))
    outer, body = define(_ERASED)
    status, _ = convention.call_function(body, checked, types.int64, [types.int64] * 2, outer.args)
    body.ret(body.zext(status.is_error, _WORD))
    addresses = [builder.ptrtoint(outer, _WORD), builder.ptrtoint(slot, _WORD)]
    return context.make_tuple(builder, signature.return_type, addresses)


@builtin(types.int64)
def call_erased(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``call_erased(function, arguments, worker)``: 1 if a bounds check failed, else 0."""
    return builder.call(builder.inttoptr(args[0], _ERASED.as_pointer()), args[1:])


@builtin(types.float64)
def call_c(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``call_c(address, words)``: call the C function ``double f(int64_t *)``."""
    words = context.make_array(signature.args[1])(context, builder, args[1]).data
    kind = ir.FunctionType(ir.DoubleType(), [words.type])
    return builder.call(builder.inttoptr(args[0], kind.as_pointer()), [words])
