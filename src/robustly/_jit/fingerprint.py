"""The cache key: a digest of everything in this package that shapes an entry's machine code.

Code counts by the source of its module, so the key holds for every release of Python and Numba.
"""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType

import numpy as np
from numba import config, types

_PACKAGE = __name__.partition(".")[0]
_FOREIGN = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}  # Known by name alone.
_LITERALS = (bool, int, float, str, bytes, type(None), range, np.generic, np.dtype)
# These lower operators and calls, and make the object code, so no kernel names them.
_TOOLCHAIN = (
    "compile",
    "entry",
    "linking",
    "lowering",
    "instructions.memory",
    "instructions.simd",
    "target",
    "types",
    "words",
)

_sources: dict[str, str] = {}


def note_sources() -> None:
    """Call once the modules are imported: later an upgrade may have replaced their files."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == _PACKAGE:
            with contextlib.suppress(AttributeError, OSError):
                source = module.__loader__.get_data(module.__file__)  # type: ignore[union-attr]
                _sources[name] = hashlib.sha256(source).hexdigest()


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_foreign(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _FOREIGN


def _is_known_by_name(value: object) -> bool:
    """Another library's function or class, whose kind may differ between its releases."""
    module = getattr(value, "__module__", None)
    is_data = isinstance(value, functools.partial | types.Type) or not callable(value)
    return not is_data and (module is None or _is_foreign(module))


def references(function: FunctionType) -> Iterator[object]:
    """What a function closes over, and the globals and module attributes that it names."""
    names = sorted(set(_names_in(function.__code__)))
    found = [cell.cell_contents for cell in function.__closure__ or ()]
    named = [function.__globals__[name] for name in names if name in function.__globals__]
    found += [value for value in named if not _is_known_by_name(value)]
    for value in found:
        if not isinstance(value, ModuleType):
            yield value
        elif not _is_foreign(value.__name__):
            yield from (vars(value)[name] for name in names if name in vars(value))


def _parts(value: object) -> tuple[object, list[object]]:
    """A value's own description, and the values that it is made of."""
    if isinstance(value, CodeType):
        return (value.co_code, value.co_names, value.co_argcount), list(value.co_consts)
    if isinstance(value, FunctionType | type) and _is_foreign(value.__module__):
        return value.__name__, []
    if isinstance(value, type):
        methods = [member for member in vars(value).values() if hasattr(member, "inline")]
        return (value.__name__, _sources.get(value.__module__)), [
            getattr(value, "_fields", None),
            *methods,
        ]
    if isinstance(value, FunctionType):
        code, source = value.__code__, _sources.get(value.__globals__.get("__name__", ""))
        marks = list(vars(value).values())  # What `builtin` and `kernel` noted on it.
        text = (source, code.co_name, code.co_firstlineno) if source else code
        return value.__module__, [text, value.__defaults__, *marks, *references(value)]
    if isinstance(value, tuple | list):
        return len(value), [type(value), *value]
    if isinstance(value, types.BaseTuple):
        return len(value), [getattr(value, "instance_class", None), *value]
    if isinstance(value, types.Array):
        return (value.dtype.name, value.ndim, value.layout, value.mutable, value.aligned), []
    if isinstance(value, types.Type):
        return value.name, []
    if isinstance(value, frozenset):
        return sorted(map(repr, value)), []
    if isinstance(value, np.ndarray):
        return (value.dtype, value.shape, value.tobytes()), []
    if isinstance(value, functools.partial):
        return "partial", [value.func, value.args, list(value.keywords.items())]
    # Compiled code can read no other kind of object, except a cached function.
    return None, [getattr(value, "__wrapped__", None) if callable(value) else None]


def fingerprint(*shaping: object) -> str:
    """Changes with the given functions and values, and with all that they use."""
    toolchain = [_sources.get(f"{__package__}.{name}", sys.version) for name in _TOOLCHAIN]
    words: list[object] = [toolchain, bool(config.BOUNDSCHECK)]
    seen: dict[int, int] = {}
    waiting = list(shaping)
    while waiting:
        value = waiting.pop()
        if isinstance(value, _LITERALS):
            words.append(value.item() if isinstance(value, np.generic) else value)
            words.append(type(value).__name__)
        elif id(value) in seen:
            words.append(seen[id(value)])
        else:
            if isinstance(value, FunctionType | type):
                seen[id(value)] = len(seen)
            description, parts = _parts(value)
            words.append((description, len(parts)))
            waiting += parts
    return hashlib.sha256(repr(words).encode()).hexdigest()[:20]
