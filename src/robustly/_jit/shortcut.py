"""Lowers a kernel to LLVM IR and no further, which more than halves compile times.

Numba optimises and emits machine code for every helper, and again inside each of its callers. Here
that work is done once, in the entry point. Importing this fails if Numba has dropped a hook.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompileResult, Flags, compile_extra
from numba.core.registry import cpu_target


class _UnoptimisedLibrary(JITCodeLibrary):
    inline: bool

    def add_ir_module(self, ir_module: ir.Module) -> None:
        # Set here, because older llvmlite misplaces attributes that are added after parsing.
        kernel = next(function for function in ir_module.functions if not function.is_declaration)
        kernel.attributes.add("alwaysinline" if self.inline else "noinline")
        super().add_ir_module(ir_module)

    def _optimize_functions(self, ll_module: binding.ModuleRef) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """Left to the entry point that links this library."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


for _hook in (
    "add_ir_module",
    "_optimize_functions",
    "_optimize_final_module",
    "_finalize_final_module",
):
    getattr(JITCodeLibrary, _hook)


def lower(
    function: Callable[..., Any],
    args: tuple[types.Type, ...],
    inline: bool,
    options: dict[str, Any],
) -> CompileResult:
    flags = Flags()
    cpu_target.options.parse_as_flags(flags, {"nopython": True, **options})
    flags.no_compile = flags.no_cpython_wrapper = True
    context = cpu_target.target_context
    library = _UnoptimisedLibrary(context.codegen(), function.__qualname__)
    library.inline = inline
    return compile_extra(
        cpu_target.typing_context, context, function, args, None, flags, {}, library=library
    )
