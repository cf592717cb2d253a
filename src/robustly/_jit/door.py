"""How Python calls any entry: one compiled function turns the arguments into words.

It follows a small program that is made from the entry's annotations, and checks every argument
against it. It uses CPython's stable interface and NumPy's array structure, and nothing of Numba's.
"""

import ctypes
import functools
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.numpy_support import as_dtype

from .compile import Builder, Context, Signature, Value, Values, builtin, kernel
from .instructions.bits import bits_of, float_of
from .instructions.memory import (
    WORD,
    address_of,
    cell,
    data_address,
    ints_at,
    peek,
    rest,
    stack_array,
)
from .instructions.simd import store
from .types import (
    HEADER,
    IN_PLACE,
    LENGTH,
    OPEN,
    Ints,
    LaidOut,
    Remaining,
    Spaces,
    fields_of,
    numba_type,
)
from .words import MOST_RESULTS, MOST_WORDS, call_packed

Caller: TypeAlias = Callable[..., Any]

# A program is this head, then a step for each argument or field, then one for each result.
_ENTRY, _HOLDS_GIL, _ARGUMENTS, _STEPS, _RESULTS, _NONE, _ARRAY_TYPE, _FIELDS = range(8)
_TYPE_ERROR, _INDEX_ERROR, _MEMORY_ERROR, _NAME, _HEAD = range(8, 13)
_INT, _FLOAT, _BOOL, _TUPLE, _END, _ARRAY, _STRIDED, _SPACES, _LAID_OUT = range(9)
_REMAINING, _GIVEN, _VECTOR = range(9, 12)
_STEP = 4  # Words: its kind, and then up to three that `_steps` and `_given_steps` explain.

# Offsets in an array and in its dtype, after the head that every object has.
_DATA, _NDIM, _SHAPE, _STRIDES, _DTYPE, _FLAGS = 0, 8, 16, 24, 40, 48
_KIND, _ITEMSIZE = 8, 24
_SWAPPED = ord(np.dtype(float).newbyteorder().byteorder)
_MISFIT, _REFUSED = -2, -1  # In place of where some words end.
_CONTIGUOUS, _WRITEABLE = 0x1, 0x400
_TABLE_WORDS, _DEEPEST = 1024, 8

_words, _results = stack_array(types.int64, MOST_WORDS), stack_array(types.int64, MOST_RESULTS)
_tables, _parents = stack_array(types.int64, _TABLE_WORDS), stack_array(types.int64, 2 * _DEEPEST)


def _c_function(name: str, returns: str = "word") -> Caller:
    """A function of the process, whose pointers are words."""

    @builtin(types.float64 if returns == "double" else types.int64)
    def call(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        natives = {"int": ir.IntType(32), "double": ir.DoubleType(), "void": ir.VoidType()}
        kind = ir.FunctionType(natives.get(returns, WORD), [arg.type for arg in args])
        result = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)
        if returns == "int":
            return builder.sext(result, WORD)
        return WORD(0) if returns == "void" else result

    return call


_as_int, _as_float = _c_function("PyLong_AsLongLong"), _c_function("PyFloat_AsDouble", "double")
_is_true, _is_subtype = (
    _c_function("PyObject_IsTrue", "int"),
    _c_function("PyType_IsSubtype", "int"),
)
_new_int, _new_float = _c_function("PyLong_FromLongLong"), _c_function("PyFloat_FromDouble")
_new_bool, _new_tuple = _c_function("PyBool_FromLong"), _c_function("PyTuple_New")
_item, _length = _c_function("PyTuple_GetItem"), _c_function("PyTuple_Size")
_set_item, _contents = _c_function("PyTuple_SetItem", "int"), _c_function("PyBytes_AsString")
_error, _raise = _c_function("PyErr_Occurred"), _c_function("PyErr_SetString", "void")
_release, _acquire = _c_function("PyEval_SaveThread"), _c_function("PyEval_RestoreThread", "void")
_allocate, _free = _c_function("PyMem_RawMalloc"), _c_function("PyMem_RawFree", "void")
_keep = _c_function("Py_IncRef", "void")


@kernel
def _fields_of(head: Ints, item: int) -> int:
    """Where an array's own fields are; 0 for any other object."""
    fields = item + cell(head, _FIELDS)
    return fields * _is_subtype(peek(fields - 8), cell(head, _ARRAY_TYPE))


@kernel
def _code_of(head: Ints, fields: int) -> int:
    """`code_of` an array's dtype; 0 if its bytes are swapped."""
    dtype = peek(fields + _DTYPE) + cell(head, _FIELDS)
    letters = peek(dtype + _KIND)  # Its kind, its type and its byte order.
    return (peek(dtype + _ITEMSIZE) << 8 | letters & 0xFF) * (letters >> 16 & 0xFF != _SWAPPED)


def code_of(dtype: np.dtype) -> int:
    return dtype.itemsize << 8 | ord(dtype.kind)


@kernel
def _pack_array(head: Ints, step: int, item: int, words: Ints, at: int) -> int:
    """Gives where its words end, or -1. A contiguous array of any shape serves as a vector."""
    fields, wanted, flags = _fields_of(head, item), peek(step + 8), peek(step + 24)
    if fields == 0:
        return -1
    ndim, code = peek(fields + _NDIM) & 0xFF, _code_of(head, fields)
    strided = peek(step) == _STRIDED
    shaped = (ndim == wanted) | (wanted + strided == 1)
    if not shaped & (code == peek(step + 16)) & (peek(fields + _FLAGS) & flags == flags):
        return -1
    store(words, at, peek(fields + _DATA))
    size, axis = 1, 0
    while axis < ndim:
        size *= peek(peek(fields + _SHAPE) + 8 * axis)
        if ndim == wanted:
            store(words, at + 1 + axis, peek(peek(fields + _SHAPE) + 8 * axis))
            store(words, at + 1 + ndim + axis, peek(peek(fields + _STRIDES) + 8 * axis))
        axis += 1
    if wanted == 1:
        store(words, at + 1, size)
    return at + 1 + wanted + wanted * strided


@kernel
def _copy_table(words: Ints, at: int, room: Ints) -> int:
    """Point the words of a layout to a copy of it. Gives its size; 0 if there is no room."""
    size, i = cell(words, at + 1) * cell(words, at + 2), 0
    size *= size <= len(room)
    while i < size:
        store(room, i, peek(cell(words, at) + 8 * i))
        i += 1
    store(words, at, address_of(room))
    return size


@kernel
def _bind(table: Ints, width: int, row: int, fields: int) -> None:
    """Put an array in a row of a layout. The first gives an open layout its length."""
    store(table, row * width, peek(fields + _DATA))
    if row == 1:
        store(table, IN_PLACE, cell(table, IN_PLACE) * (peek(fields + _DATA) & 7 == 0))
        if cell(table, LENGTH) == OPEN:
            store(table, LENGTH, peek(peek(fields + _SHAPE)))
            store(table, HEADER + 1, cell(table, LENGTH))


@kernel
def _fitting_fields(head: Ints, item: int, wanted: int) -> int:
    """Those of a plain array that is what a `Vector` describes; otherwise 0."""
    fields = item + cell(head, _FIELDS)
    if peek(fields - 8) != cell(head, _ARRAY_TYPE) or peek(fields + _NDIM) & 0xFF != 1:
        return 0
    length, stride = peek(peek(fields + _SHAPE)), peek(peek(fields + _STRIDES))
    alike = (_code_of(head, fields) == peek(wanted)) & (stride == peek(wanted + 8))
    return fields * (alike & (peek(wanted + 16) <= length) & (length <= peek(wanted + 24)))


@kernel
def _pack(head: Ints, arguments: int, words: Ints, room: Ints) -> tuple[int, int]:
    """Gives where the words end, and where the rows of any `Spaces` to allocate are among them."""
    step, parents = address_of(head) + 8 * _HEAD, _parents()
    stop, depth, parent, field = step + 8 * _STEP * cell(head, _STEPS), 0, 0, 0
    at, spaces_at, remaining_at = 0, 0, 0
    while (step < stop) & (at >= 0):
        kind, first, step = peek(step), at, step + 8 * _STEP
        own = step - 8 * _STEP
        if kind == _GIVEN:
            store(words, at, peek(own + 8))
            at, spaces_at = at + 1, at if peek(own + 16) else spaces_at
            continue
        if kind == _END:
            depth -= 2
            parent, field = cell(parents, depth), cell(parents, depth + 1)
            continue
        if kind == _REMAINING:
            store(words, at, address_of(words) + 8 * (at + 2))
            at, remaining_at = at + 2, at + 1
            continue
        item, field = _item(parent, field) if depth else peek(arguments + 8 * field), field + 1
        if kind <= _BOOL:
            if kind == _INT:
                word = _as_int(item)
            else:
                word = bits_of(_as_float(item)) if kind == _FLOAT else _is_true(item)
            store(words, at, word)
            at = _REFUSED if ((word == -1) | (kind == _FLOAT)) and _error() else at + 1
        elif kind == _TUPLE:
            store(parents, depth, parent)
            store(parents, depth + 1, field)
            parent, field, depth = item, 0, depth + 2
            at = at if _length(item) == peek(own + 8) else _REFUSED
        elif kind == _VECTOR:  # The words of its layout were given just before.
            fields = _fitting_fields(head, item, peek(own + 8))
            if fields == 0:
                return _MISFIT, 0
            size = _copy_table(words, at - 3, room)
            _bind(room, cell(words, at - 1), 1, fields)
            room = rest(room, size)
        elif (kind < _SPACES) or _fields_of(head, item):
            at = _pack_array(head, own, item, words, at)
        elif _length(item) < 2:
            at = _REFUSED
        elif kind == _SPACES:
            store(words, at + 1, _as_int(_item(item, 0)))
            store(words, at + 2, _as_int(_item(item, 1)))
            at, spaces_at = _REFUSED if _error() else at + 3, at + 1
        else:
            at = _pack_array(head, own, _item(item, 0), words, at)
            if at < 0 or _length(item) != cell(words, first + 1):
                return _REFUSED, 0
            size, row = _copy_table(words, first, room), 1
            while row < cell(words, first + 1):
                fields = _fields_of(head, _item(item, row))
                if (fields == 0) | (size == 0):
                    return _REFUSED, 0
                _bind(room, cell(words, first + 2), row, fields)
                row += 1
            room = rest(room, size)
    if remaining_at:
        store(words, remaining_at, at - remaining_at - 1)
    return at, spaces_at


@kernel
def _unpack(step: int, word: int) -> int:
    kind = peek(step)
    if kind == _FLOAT:
        return _new_float(float_of(word))
    return _new_bool(word) if kind == _BOOL else _new_int(word)


def enter(held: int, arguments: int, count: int) -> int:
    """A ``METH_FASTCALL`` function, whose ``self`` is the program and what that points into."""
    head, words = ints_at(_contents(_item(held, 0)), _HEAD), _words()
    name, none = address_of(head) + cell(head, _NAME), cell(head, _NONE)
    if count != cell(head, _ARGUMENTS):
        return _raise(cell(head, _TYPE_ERROR), name)
    end, spaces_at = _pack(head, arguments, words, _tables())
    if end == _MISFIT:
        return _keep(none) + none
    if end < 0:
        return 0 if _error() else _raise(cell(head, _TYPE_ERROR), name)
    space = 0
    if spaces_at:
        store(words, spaces_at + 1, cell(words, spaces_at + 1) + 7 & -8)
        space = _allocate(8 * cell(words, spaces_at) * cell(words, spaces_at + 1) + 64)
        if space == 0:
            return _raise(cell(head, _MEMORY_ERROR), name)
        store(words, spaces_at - 1, space + 63 & -64)
    results, thread = _results(), 0 if cell(head, _HOLDS_GIL) else _release()
    failed = call_packed(cell(head, _ENTRY), words, results)
    if thread:
        _acquire(thread)
    _free(space)
    if failed:
        return _raise(cell(head, _INDEX_ERROR), name)
    step = address_of(head) + 8 * (_HEAD + _STEP * cell(head, _STEPS))
    if cell(head, _RESULTS) < 2:
        return _unpack(step, cell(results, 0)) if cell(head, _RESULTS) else _keep(none) + none
    several, i = _new_tuple(cell(head, _RESULTS)), 0
    while (several != 0) & (i < cell(head, _RESULTS)):
        _set_item(several, i, _unpack(step + 8 * _STEP * i, cell(results, i)))
        i += 1
    return several


class Vector(NamedTuple):
    """Given for a `LaidOut`: the caller passes the array alone, and gets None unless it fits."""

    table: np.ndarray  # With an open length, and no masks.
    fits: np.ndarray  # The `code_of` its dtype, the stride, and the least and the greatest length.


def _given_steps(annotation: object, value: Any) -> Iterator[tuple[int, int, int, int]]:
    """A word for each step, and whether it is the rows of `Spaces`. Arrays must be contiguous."""
    kind = numba_type(annotation)
    if annotation == Spaces:
        yield from ((_GIVEN, word, at == 1, 0) for at, word in enumerate((0, *value)))
    elif isinstance(value, Vector):
        yield from _given_steps(annotation, value.table)
        yield _VECTOR, data_address(value.fits), 0, 0
    elif isinstance(kind, types.Array):
        if not (value.flags.c_contiguous and value.dtype == as_dtype(kind.dtype)):
            raise TypeError(f"a kernel cannot keep this array of {value.dtype} as {kind}")
        shape = value.shape if kind.ndim > 1 else [value.size]
        yield from ((_GIVEN, word, 0, 0) for word in (data_address(value), *shape))
    elif isinstance(kind, types.BaseTuple):
        for field in zip(fields_of(annotation), value, strict=True):
            yield from _given_steps(*field)
    else:
        yield _GIVEN, int(np.float64(value).view(np.int64) if annotation is float else value), 0, 0


@functools.cache
def _steps_of(annotation: object) -> list[tuple[int, int, int, int]]:
    return list(_steps(annotation))


def _steps(annotation: object) -> Iterator[tuple[int, int, int, int]]:
    """An array has its dimensions, dtype and flags, and a tuple its length."""
    kind = numba_type(annotation)
    if annotation == Remaining:
        yield _REMAINING, 0, 0, 0
    elif isinstance(kind, types.Array):
        dtype, strided = as_dtype(kind.dtype), kind.layout == "A"
        special = (
            _SPACES if annotation == Spaces else _LAID_OUT if annotation == LaidOut else _ARRAY
        )
        flags = _CONTIGUOUS * (not strided) | _WRITEABLE * kind.mutable
        yield (
            _STRIDED if strided else special,
            kind.ndim,
            code_of(dtype),
            flags,
        )
    elif isinstance(kind, types.BaseTuple):
        yield _TUPLE, len(kind), 0, 0
        for field in fields_of(annotation):
            yield from _steps(field)
        yield _END, 0, 0, 0
    elif kind != types.none:
        yield {types.int64: _INT, types.float64: _FLOAT, types.boolean: _BOOL}[kind], 0, 0, 0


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
    count = len(parameters) - parameters.count(Remaining) + sum(s[0] == _VECTOR for s in steps)
    steps += [step for parameter in parameters for step in _steps_of(parameter)]
    results = [step for step in _steps(returns) if step[0] <= _BOOL]
    body = [word for step in steps + results for word in step]
    head = [address, holds_gil, count, len(steps)]
    head += [len(results), id(None), id(np.ndarray), object.__basicsize__]
    head += [id(TypeError), id(IndexError), id(MemoryError), 8 * (_HEAD + len(body))]
    words = struct.pack(f"{_HEAD + len(body)}q", *head, *body)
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


def caller(door: int, program: bytes, given: Sequence[object]) -> Caller:
    """``door`` is the address of `enter`."""
    _definition.function = door
    return _new_function(ctypes.addressof(_definition), (program, given), None)
