"""The cache key: a digest of everything that shapes an entry point's machine code.

It is taken from the functions as they are loaded, not from their files, which may be zipped,
absent, or already replaced by an upgrade.
"""

import functools
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType

import llvmlite
import numba
import numpy as np
from numba import config, types

_FOREIGN = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}  # Known by name and version.
_LITERALS = (bool, int, float, str, bytes, type(None), range, np.generic, np.dtype)
# Every other setting of Numba's counts, so one that a later Numba adds is not missed.
_IDLE_SETTINGS = ("CACHE", "THREAD", "CUDA", "COLOR", "HELP", "TRACEBACKS", "WARN")


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_foreign(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _FOREIGN


def references(function: FunctionType) -> Iterator[object]:
    """What a function closes over, and the globals and module attributes that it names."""
    names = dict.fromkeys(_names_in(function.__code__))
    found = [cell.cell_contents for cell in function.__closure__ or ()]
    found += [function.__globals__[name] for name in names if name in function.__globals__]
    for value in found:
        if not isinstance(value, ModuleType):
            yield value
        elif not _is_foreign(value.__name__):
            yield from (vars(value)[name] for name in names if name in vars(value))


def _parts(value: object) -> tuple[object, list[object]]:
    """A value's own description, and the values that it is made of."""
    if isinstance(value, CodeType):
        return (value.co_code, value.co_names, value.co_argcount), list(value.co_consts)
    if isinstance(value, FunctionType | type):
        name = value.__module__, value.__qualname__
        if _is_foreign(value.__module__):
            return name, []
        if isinstance(value, type):
            members = [m for m in vars(value).values() if isinstance(m, FunctionType)]
            return name, [getattr(value, "_fields", None), *members]
        marks = list(vars(value).values())  # What `builtin` and `kernel` noted on it.
        return name, [value.__code__, value.__defaults__, *marks, *references(value)]
    if isinstance(value, tuple | list):
        return len(value), [type(value), *value]
    if isinstance(value, types.BaseTuple):
        return len(value), [getattr(value, "instance_class", None), *value]
    if isinstance(value, types.Type):
        return value.name, []
    if isinstance(value, frozenset):
        return sorted(map(repr, value)), []
    if isinstance(value, np.ndarray):
        return (value.dtype, value.shape, value.tobytes()), []
    if isinstance(value, functools.partial):
        return "partial", [value.func, value.args, list(value.keywords.items())]
    # Compiled code can read no other kind of object, except a cached or dispatched function.
    return type(value).__qualname__, [getattr(value, "__wrapped__", None)]


def _digest(*roots: object) -> str:
    words: list[object] = []
    seen: dict[int, int] = {}
    waiting = list(roots)
    while waiting:
        value = waiting.pop()
        if isinstance(value, _LITERALS):
            words.append(value)
        elif isinstance(value, FunctionType | type) and id(value) in seen:
            words.append(seen[id(value)])
        else:
            if isinstance(value, FunctionType | type):
                seen[id(value)] = len(seen)
            description, parts = _parts(value)
            words.append((description, len(parts)))
            waiting += parts
    return hashlib.sha256(repr(words).encode()).hexdigest()[:20]


@functools.cache
def _toolchain() -> str:
    """This package's own share: operators and calls are lowered by code that no kernel names."""
    modules = ("compile", "entry", "simd")
    members = [
        member
        for module in (sys.modules[f"{__package__}.{name}"] for name in modules)
        for member in vars(module).values()
        if isinstance(member, FunctionType | type | tuple)
    ]
    return _digest(numba.__version__, llvmlite.__version__, np.__version__, *members)


def fingerprint(*shaping: object) -> str:
    """Changes with the given functions and values, all that they use, and Numba's settings."""
    settings = [
        (name, repr(value))
        for name, value in sorted(vars(config).items())
        if name.isupper() and not any(word in name for word in _IDLE_SETTINGS)
    ]
    return _digest(_toolchain(), repr(settings), *shaping)
