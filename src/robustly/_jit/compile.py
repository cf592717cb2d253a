"""Functions that compiled code can call, and the flags they are compiled with.

Numba optimises and emits machine code for every helper, and again inside each of its callers.
A ``@kernel`` is only lowered to LLVM IR, so that this work is done once, in the entry point.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from numba.core import compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import lower_builtin

Function = TypeVar("Function", bound=Callable[..., Any])
Codegen = Callable[[Any, Any, Any, Any], Any]

# Numba takes each of these from the caller, or from the environment, unless it is given.
# No fastmath: NaN checks must hold, and sums must round alike on every CPU.
PINNED: dict[str, Any] = {
    "fastmath": False,
    "forceinline": False,
    "debug": False,
    "error_model": "numpy",
}
# No runtime: nothing allocates, so arrays need no reference counts.
OPTIONS: dict[str, Any] = {
    **PINNED,
    "_nrt": False,
    "no_rewrites": True,
    "no_cfunc_wrapper": True,
}

_TEMPLATES: dict[Any, type] = {}


class _UnoptimisedLibrary(JITCodeLibrary):
    inline: bool

    def add_ir_module(self, ir_module: Any) -> None:
        # Set here, because older llvmlite misplaces attributes that are added after parsing.
        kernel = next(function for function in ir_module.functions if not function.is_declaration)
        kernel.attributes.add("alwaysinline" if self.inline else "noinline")
        super().add_ir_module(ir_module)

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """Left to the entry point that links this library."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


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


@functools.cache
def _lower(function: Any, args: tuple[Any, ...], inline: bool) -> Any:
    flags = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, {"nopython": True, **OPTIONS})
    flags.no_compile = flags.no_cpython_wrapper = True
    context = cpu_target.target_context
    library = _UnoptimisedLibrary(context.codegen(), function.__qualname__)
    library.inline = inline
    return compiler.compile_extra(
        cpu_target.typing_context, context, function, args, None, flags, {}, library=library
    )


def _compilable(function: Function, inline: bool) -> Function:
    def returns(*args: Any) -> Any:
        return types.unliteral(_lower(function, args, inline).signature.return_type)

    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = _lower(function, signature.args, inline)
        context.add_linking_libs([result.library])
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
