"""Has Numba lower a kernel to LLVM code, and no further.

Left to itself, it optimises and emits machine code for every helper, and again inside each of its
callers. Here that work is done once, for the entry.
"""

import functools
from collections.abc import Callable

import numba
from llvmlite import binding as llvm
from llvmlite import ir
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult, Flags, compile_extra
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target

from .notice import wait

# Numba takes each of these from the caller, or from the environment, unless it is given.
# No fastmath: NaN checks must hold, and sums must round alike on every CPU.
PINNED: dict[str, object] = {
    "fastmath": False,
    "forceinline": False,
    "debug": False,
    "error_model": "numpy",
}
# No runtime: nothing allocates, so arrays need no reference counts.
OPTIONS: dict[str, object] = {
    **PINNED,
    "_nrt": False,
    "no_rewrites": True,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}


class _Lowered(JITCodeLibrary):
    """One function's code, without that of the functions that it calls."""

    inline: bool

    def add_ir_module(self, ir_module: ir.Module) -> None:
        # Set here, because older llvmlite misplaces attributes that are added after parsing.
        kernel = next(function for function in ir_module.functions if not function.is_declaration)
        kernel.attributes.add("alwaysinline" if self.inline else "noinline")
        self._final_module.link_in(llvm.parse_assembly(str(ir_module)))

    def finalize(self) -> None:
        self._finalized = True


class _Pipeline(Compiler):
    """Numba's own, less the passes for what no kernel has."""

    IDLE = {"with_lifting", "inline_closure_likes", "inline_inlinables", "literal_unroll"}

    def define_pipelines(self) -> list[PassManager]:
        (manager,) = super().define_pipelines()
        manager.passes = [step for step in manager.passes if step[0].name() not in self.IDLE]
        manager.finalize()
        return [manager]


def libraries_of(library: JITCodeLibrary) -> list[JITCodeLibrary]:
    """Itself, and those of all that it calls; each before what it needs."""
    ordered: dict[JITCodeLibrary, None] = {}

    def visit(caller: JITCodeLibrary) -> None:
        if caller not in ordered:
            for callee in caller._linking_libraries if isinstance(caller, _Lowered) else ():
                visit(callee)
            ordered[caller] = None

    visit(library)
    return list(reversed(ordered))


def modules_of(library: JITCodeLibrary) -> list[llvm.ModuleRef]:
    return [needed._get_module_for_linking() for needed in libraries_of(library)]


@functools.cache
def lower(
    function: Callable[..., object], args: tuple[types.Type, ...], inline: bool
) -> CompileResult:
    flags, context = Flags(), cpu_target.target_context
    cpu_target.options.parse_as_flags(flags, {"nopython": True, **OPTIONS})
    flags.no_compile = True
    library = _Lowered(context.codegen(), function.__qualname__)
    library.inline = inline
    wait.step_begins()
    lowered = compile_extra(
        cpu_target.typing_context, context, function, args, None, flags, {}, library, _Pipeline
    )
    wait.goes_on()
    return lowered


def lower_parallel(function: Callable[..., object], args: tuple[types.Type, ...]) -> CompileResult:
    """In Numba's usual way."""
    dispatcher = numba.njit(**OPTIONS | {"parallel": True, "no_rewrites": False})(function)
    dispatcher.compile(args)
    return dispatcher.overloads[args]
