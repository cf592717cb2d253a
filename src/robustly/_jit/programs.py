"""The programs that `door` follows, made from annotations; and the functions that run them."""

import ctypes
import functools
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype

from . import door
from .door import Caller, code_of
from .instructions.memory import data_address
from .types import LaidOut, Remaining, Spaces, fields_of, numba_type


class Vector(NamedTuple):
    """Given for a `LaidOut`: the caller passes the array alone, and gets None unless it fits."""

    table: np.ndarray  # With an open length, and no masks.
    fits: np.ndarray  # The `code_of` its dtype, the stride, and the least and the greatest length.

    @classmethod
    def of(cls, table: np.ndarray, dtype: np.dtype, stride: int, least: int, most: int) -> "Vector":
        return cls(table, np.array([code_of(dtype), stride, least, most]))


def _given_steps(annotation: object, value: Any) -> Iterator[tuple[int, int, int, int]]:
    """A word for each step, and whether it is the rows of `Spaces`. Arrays must be contiguous."""
    kind = numba_type(annotation)
    if annotation == Spaces:
        yield from ((door.GIVEN, word, at == 1, 0) for at, word in enumerate((0, *value)))
    elif isinstance(value, Vector):
        yield from _given_steps(annotation, value.table)
        yield door.VECTOR, data_address(value.fits), 0, 0
    elif isinstance(kind, types.Array):
        if not (value.flags.c_contiguous and value.dtype == as_dtype(kind.dtype)):
            raise TypeError(f"a kernel cannot keep this array of {value.dtype} as {kind}")
        shape = value.shape if kind.ndim > 1 else [value.size]
        yield from ((door.GIVEN, word, 0, 0) for word in (data_address(value), *shape))
    elif isinstance(kind, types.BaseTuple):
        for field in zip(fields_of(annotation), value, strict=True):
            yield from _given_steps(*field)
    else:
        yield (
            door.GIVEN,
            int(np.float64(value).view(np.int64) if annotation is float else value),
            0,
            0,
        )


@functools.cache
def _steps_of(annotation: object) -> list[tuple[int, int, int, int]]:
    return list(_steps(annotation))


def _steps(annotation: object) -> Iterator[tuple[int, int, int, int]]:
    """An array has its dimensions, dtype and flags, and a tuple its length."""
    kind = numba_type(annotation)
    if annotation == Remaining:
        yield door.REMAINING, 0, 0, 0
    elif isinstance(kind, types.Array):
        dtype, strided = as_dtype(kind.dtype), kind.layout == "A"
        special = (
            door.SPACES
            if annotation == Spaces
            else door.LAID_OUT
            if annotation == LaidOut
            else door.ARRAY
        )
        flags = door.CONTIGUOUS * (not strided) | door.WRITEABLE * kind.mutable
        yield (
            door.STRIDED if strided else special,
            kind.ndim,
            code_of(dtype),
            flags,
        )
    elif isinstance(kind, types.BaseTuple):
        yield door.TUPLE, len(kind), 0, 0
        for field in fields_of(annotation):
            yield from _steps(field)
        yield door.END, 0, 0, 0
    elif kind != types.none:
        yield (
            {types.int64: door.INT, types.float64: door.FLOAT, types.boolean: door.BOOL}[kind],
            0,
            0,
            0,
        )


def program(
    name: str,
    address: int,
    parameters: Sequence[object],
    returns: object,
    holds_gil: bool,
    given: Sequence[object],
) -> bytes:
    """The first arguments are ``given`` once. Results are None, a number, or a flat tuple."""
    steps = [step for pair in zip(parameters, given, strict=False) for step in _given_steps(*pair)]
    parameters = parameters[len(given) :]
    count = len(parameters) - parameters.count(Remaining) + sum(s[0] == door.VECTOR for s in steps)
    steps += [step for parameter in parameters for step in _steps_of(parameter)]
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


def caller(entrance: int, program: bytes, given: Sequence[object]) -> Caller:
    """``entrance`` is the address of `door.enter`."""
    _definition.function = entrance
    return _new_function(ctypes.addressof(_definition), (program, given), None)
