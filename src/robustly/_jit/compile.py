"""Functions that compiled code can call, and the flags they are compiled with."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import templates
from numba.extending import lower_builtin

from . import lowering

Function = TypeVar("Function", bound=Callable[..., Any])

# What a code generator is given, and what it gives.
Context: TypeAlias = BaseContext
Builder: TypeAlias = ir.IRBuilder
Signature: TypeAlias = templates.Signature
Value: TypeAlias = ir.Value
Values: TypeAlias = Sequence[ir.Value]
Codegen = Callable[[Context, Builder, Signature, Values], Value]

_TEMPLATES: dict[Any, type] = {}


def register(function: Any, returns: Callable[..., Any], codegen: Codegen) -> None:
    """Make ``function`` callable from compiled code; ``returns`` maps argument types to its own."""

    class Template(templates.AbstractTemplate):
        key = function

        def generic(self, args: Any, kws: Any) -> Any:
            args = tuple(types.unliteral(arg) for arg in args)
            return templates.signature(returns(*args), *args)

    _TEMPLATES[function] = Template
    templates.infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(codegen)


def builtin(returns: Any, python: Any = None) -> Callable[[Codegen], Callable[..., Any]]:
    """Define an instruction by its LLVM code.

    ``returns`` is a Numba type or a function of the argument types. ``python`` is the twin that
    runs when a formula is called uncompiled.
    """

    def decorate(codegen: Codegen) -> Callable[..., Any]:
        @functools.wraps(codegen)
        def instruction(*args: Any) -> Any:
            if python is None:
                raise TypeError(f"{codegen.__name__} runs only in compiled code")
            return python(*args)

        vars(instruction).update(returns=returns, python=python)
        fixed = isinstance(returns, types.Type)
        register(instruction, (lambda *_: returns) if fixed else returns, codegen)
        return instruction

    return decorate


def _compilable(function: Function, inline: bool) -> Function:
    def returns(*args: Any) -> Any:
        return types.unliteral(lowering.lower(function, args, inline).signature.return_type)

    def call(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        result = lowering.lower(function, signature.args, inline)
        context.add_linking_libs(lowering.libraries_of(result.library))
        value = context.call_internal(builder, result.fndesc, result.signature, args)
        return context.cast(builder, value, result.signature.return_type, signature.return_type)

    vars(function)["inline"] = inline
    register(function, returns, call)
    return function


def kernel(function: Function) -> Function:
    """Let compiled code call and inline this function, or this method of a named tuple.

    It stays an ordinary function for Python callers.
    """
    return _compilable(function, inline=True)


def routine(function: Function) -> Function:
    """A `kernel` that is too large to inline."""
    return _compilable(function, inline=False)


@templates.infer_getattr
class _KernelMethods(templates.AttributeTemplate):
    key = types.BaseNamedTuple

    def generic_resolve(self, receiver: Any, name: str) -> Any:
        method = getattr(receiver.instance_class, name, None)
        if not callable(method) or method not in _TEMPLATES:
            return None
        return types.BoundFunction(_method_template(method), receiver)


@functools.cache
def _method_template(method: Any) -> type:
    class Template(templates.AbstractTemplate):
        key = method

        def generic(self, args: Any, kws: Any) -> Any:
            plain = _TEMPLATES[method](self.context).generic((self.this, *args), kws)
            return templates.signature(plain.return_type, *plain.args[1:], recvr=self.this)

    return Template
