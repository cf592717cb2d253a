"""The registry of entries: functions that become object code, and are called by address.

Drivers reach loaders and formulas by address, so compile time grows with the number of drivers
plus dtypes plus estimators, not with their product.
"""

import contextlib
import functools
import gc
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar, get_type_hints

import llvmlite
import numba
from llvmlite import binding as llvm
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from . import cache, door, linking, lowering, programs, words
from .fingerprint import fingerprint
from .notice import wait
from .threads import lazy
from .types import numba_type, parameter_types

Member = TypeVar("Member", bound="Entry")

ENTRIES: list["Entry"] = []
FAMILIES: list[tuple[Callable[..., "Entry"], Callable[[], Iterable[tuple[Hashable, ...]]]]] = []
_addresses: dict[str, int] = {}


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Numba makes so many objects that collecting among them takes a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Entry:
    """A function with the types that its annotations give, and the signature of `words`."""

    in_registers = False

    def __init__(self, function: Callable[..., object], label: str = "") -> None:
        self.function = function
        self.name = "_".join(filter(None, [function.__name__.strip("_"), label.strip("_")]))
        ENTRIES.append(self)

    @lazy
    def hints(self) -> dict[str, object]:
        return get_type_hints(self.function, include_extras=True)

    def _shaping(self) -> tuple[object, ...]:
        return self.function, parameter_types(self.function), numba_type(self.hints["return"])

    @lazy
    def symbol(self) -> str:
        """Also the name of its file."""
        return f"{self.name}_{fingerprint(*self._shaping())}"

    def _lowered(self) -> lowering.CompileResult:
        return lowering.lower(self.function, parameter_types(self.function), True)

    def module(self) -> llvm.ModuleRef:
        """Its optimised LLVM code."""
        with global_compiler_lock:
            lowered, returns = self._lowered(), numba_type(self.hints["return"])
            context = cpu_target.target_context
            with context.push_code_library(lowered.library):
                code = words.wrapper(context, lowered, returns, self.in_registers)
            parts = lowering.modules_of(lowered.library)
            return linking.optimised(str(code), parts, words.SYMBOL, self.symbol)

    def compile(self) -> linking.ObjectCode:
        for setting in ("NUMBA_DISABLE_JIT", "ROBUSTLY_NO_COMPILE"):
            if os.environ.get(setting, "0") not in ("", "0"):
                raise RuntimeError(
                    f"robustly must compile its kernel {self.name}, and {setting} is set; unset "
                    "it, or run `robustly warmup` without it first"
                )
        wait.step_begins()
        with _collector_paused():
            module = self.module()
            wait.goes_on()
            code = linking.emitted(module)
        wait.goes_on()
        return code

    def stored(self, places: list[Path]) -> linking.ObjectCode | None:
        usable = (code for code in cache.found(self.symbol, places) if not linking.missing(code))
        return next(usable, None)

    @lazy
    def address(self) -> int:
        """Loaded once, whichever threads ask."""
        with global_compiler_lock:
            if self.symbol not in _addresses:
                code = self.stored([cache.SHIPPED, *cache.folders()])
                if code is None:
                    code = self.compile()
                    if lacking := linking.missing(code):
                        raise RuntimeError(f"the kernel {self.name} needs {', '.join(lacking)}")
                    with contextlib.suppress(OSError):  # A full disk costs only time.
                        if folder := cache.writable_folder():
                            cache.save(self.symbol, code, folder)
                _addresses[self.symbol] = linking.load(code, self.symbol)
            return _addresses[self.symbol]

    @property
    def is_loaded(self) -> bool:
        return "address" in vars(self)

    def binder(
        self, given: Sequence[object], others: Sequence[object], returns: object, holds_gil: bool
    ) -> Callable[..., door.Caller]:
        """From arguments with the ``given`` annotations, a function of the ``others``."""
        entry = _door.address, self.name, self.address, holds_gil
        return programs.binder(*entry, given, others, returns)

    @lazy
    def returns(self) -> object:
        return self.hints["return"]

    @property
    def parameters(self) -> list[object]:
        return [hint for name, hint in self.hints.items() if name != "return"]

    @lazy
    def call(self) -> door.Caller:
        """The function for Python, which lets other threads run."""
        return self.binder((), self.parameters, self.returns, False)()

    @lazy
    def call_briefly(self) -> door.Caller:
        """The same for work that takes less time than handing over the GIL would."""
        return self.binder((), self.parameters, self.returns, True)()


class _CalledByC(Entry):
    in_registers = True


class ParallelEntry(Entry):
    """One with a ``prange``. Its code uses Numba's thread pool, so it serves one release only."""

    def _shaping(self) -> tuple[object, ...]:
        return *super()._shaping(), numba.__version__, llvmlite.__version__

    def _lowered(self) -> lowering.CompileResult:
        return lowering.lower_parallel(self.function, parameter_types(self.function))


_door = _CalledByC(door.enter)


def family(
    members: Callable[[], Iterable[tuple[Hashable, ...]]],
) -> Callable[[Callable[..., Member]], Callable[..., Member]]:
    """For a function that makes an entry. ``members`` lists all the arguments that calls need."""

    def register(make: Callable[..., Member]) -> Callable[..., Member]:
        FAMILIES.append((once := functools.cache(make), members))
        return once

    return register


def every_entry() -> list[Entry]:
    """Those that are made on import, and the members of every family."""
    made = [make(*arguments) for make, members in FAMILIES for arguments in members()]
    fixed = [entry for entry in ENTRIES if "<locals>" not in entry.function.__qualname__]
    return list({entry.symbol: entry for entry in fixed + made}.values())
