"""The programs that `door` follows, made from annotations; and the functions that run them."""

import ctypes
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype

from . import door
from .door import Caller, code_of
from .types import Ints, IntTable, LaidOut, Remaining, Spaces, fields_of, numba_type

Step: TypeAlias = tuple[int, int, int, int]
_NUMBERS = {types.int64: door.INT, types.float64: door.FLOAT, types.boolean: door.BOOL}
_SPECIAL: dict[object, int] = {Spaces: door.SPACES, LaidOut: door.LAID_OUT}
_NOTHING_PACKED = bytes(16)


class Vector(NamedTuple):
    """Given last, for a `LaidOut`: the caller passes the array, and gets None unless it fits."""

    table: IntTable  # With an open length, and no masks.
    fits: Ints  # The `code_of` its dtype, the stride, and the least and the greatest length.

    @classmethod
    def of(cls, table: np.ndarray, dtype: np.dtype, stride: int, least: int, most: int) -> "Vector":
        return cls(table, np.array([code_of(dtype), stride, least, most]))


def _steps(annotation: object) -> Iterator[Step]:
    """An array has its dimensions, dtype and flags, and a tuple its length."""
    kind = numba_type(annotation)
    if annotation == Remaining:
        yield door.REMAINING, 0, 0, 0
    elif isinstance(kind, types.Array):
        dtype, strided = as_dtype(kind.dtype), kind.layout == "A"
        flags = door.CONTIGUOUS * (not strided) | door.WRITEABLE * kind.mutable
        step = door.STRIDED if strided else _SPECIAL.get(annotation, door.ARRAY)
        yield step, kind.ndim, code_of(dtype), flags
    elif isinstance(kind, types.BaseTuple):
        yield door.TUPLE, len(kind), 0, 0
        for field in fields_of(annotation):
            yield from _steps(field)
        yield door.END, 0, 0, 0
    elif kind != types.none:
        yield _NUMBERS[kind], 0, 0, 0


def _program(
    name: str, address: int, holds_gil: bool, count: int, steps: list[Step], returns: object
) -> bytes:
    results = [step for step in _steps(returns) if step[0] <= door.BOOL]
    body = [word for step in steps + results for word in step]
    head = [address, holds_gil, count, len(steps)]
    head += [len(results), id(None), id(np.ndarray), object.__basicsize__]
    head += [id(TypeError), id(IndexError), id(MemoryError), 8 * (door.HEAD + len(body))]
    words = struct.pack(f"{door.HEAD + len(body)}q", *head, *body)
    return words + f"the kernel {name} cannot work with these arguments".encode()


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_FASTCALL = 0x80
_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))
_definition = _MethodDefinition(b"kernel", None, _FASTCALL, None)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_definition))  # Functions may outlive this module.


def binder(
    entrance: int,
    name: str,
    address: int,
    holds_gil: bool,
    given: Sequence[object],
    others: Sequence[object],
    returns: object,
) -> Callable[..., Caller]:
    """From the first arguments, a function of the others. Each is listed by its annotation.

    ``entrance`` is the address of `door.enter`. Results are None, a number, or a flat tuple.
    """
    _definition.function, definition = entrance, ctypes.addressof(_definition)
    # A layout's arrays are put in a copy of its table, which would not outlast the packing.
    first = [step for own in given for step in _steps(IntTable if own == LaidOut else own)]
    packer = _program(name, 0, True, len(given), first, type(None))
    pack = _new_function(definition, (packer, _NOTHING_PACKED), None)
    steps = [(door.VECTOR, 0, 0, 0)] * (Vector in given)
    count = len(steps) + len(others) - others.count(Remaining)
    steps += [step for own in others for step in _steps(own)]
    program = _program(name, address, holds_gil, count, steps, returns)
    return lambda *bound: _new_function(definition, (program, pack(*bound), bound), None)
