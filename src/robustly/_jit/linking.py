"""From LLVM code to object code for the current target, and from that to an address."""

import ctypes
import functools
from collections.abc import Iterable
from typing import NamedTuple

from llvmlite import binding as llvm
from numba import config
from numba.core.registry import cpu_target

from . import target


class ObjectCode(NamedTuple):
    needs: tuple[str, ...]  # The symbols that it takes from the process.
    image: bytes


def _machine() -> llvm.TargetMachine:
    cpu_target.target_context  # noqa: B018 (this starts LLVM, and gives it Numba's C helpers)
    chosen, host = target.current(), llvm.Target.from_triple(llvm.get_process_triple())
    reloc = "static" if host.name.startswith("x86") else "pic" if "ppc" in host.name else "default"
    return host.create_target_machine(chosen.cpu, chosen.options, 3, reloc, "jitdefault", jit=True)


_emitter = functools.cache(_machine)


def _optimise(module: llvm.ModuleRef) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    builder = llvm.create_pass_builder(_emitter(), tuning)
    builder.getModulePassManager().run(module, builder)


def optimised(code: str, parts: Iterable[llvm.ModuleRef], old: str, new: str) -> llvm.ModuleRef:
    """One module, whose only visible symbol is the ``old`` one of ``code`` under a ``new`` name."""
    module = llvm.parse_assembly(code)
    module.data_layout = str(_emitter().target_data)
    for part in parts:
        module.link_in(part, preserve=True)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != old:
            value.linkage = "internal"
    module.get_function(old).name = new
    _optimise(module)
    return module


def emitted(module: llvm.ModuleRef) -> ObjectCode:
    outside = [v.name for v in (*module.functions, *module.global_variables) if v.is_declaration]
    needs = tuple(name for name in outside if not name.startswith("llvm."))
    return ObjectCode(needs, _emitter().emit_object(module))


def assembly(module: llvm.ModuleRef) -> str:
    return _emitter().emit_assembly(module)


@functools.cache
def _engine() -> llvm.ExecutionEngine:
    """Never freed, since kernels hold each other's bare addresses."""
    machine, own_memory = _machine(), config.USE_LLVMLITE_MEMORY_MANAGER
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine, use_lmm=own_memory)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))
    if config.ENABLE_PROFILING:
        engine.enable_jit_events()
    return engine


def missing(code: ObjectCode) -> list[str]:
    """What it needs and this process lacks. LLVM would abort over those."""
    _engine()
    return [name for name in code.needs if not llvm.address_of_symbol(name)]


def load(code: ObjectCode, symbol: str) -> int:
    engine = _engine()
    _images.append(code.image)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.image))
    engine.finalize_object()
    return engine.get_function_address(symbol)


_images: list[bytes] = []  # LLVM reads them in place.
