"""How Python calls any entry: one compiled function turns the arguments into words.

It follows a small program that is made from the entry's annotations, and checks every argument
against it. It uses CPython's stable interface and NumPy's array structure, and nothing of Numba's.
"""

import ctypes
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.numpy_support import as_dtype

from .compile import Builder, Context, Signature, Value, Values, builtin, kernel
from .instructions.bits import bits_of, float_of
from .instructions.memory import WORD, address_of, cell, ints_at, peek, stack_array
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
_INT, _FLOAT, _BOOL, _TUPLE, _END, _ARRAY, _STRIDED, _SPACES, _LAID_OUT, _REMAINING = range(10)
_STEP = 4  # Words: its kind, and then an array's dimensions, dtype and flags, or a tuple's length.

# Offsets in an array and in its dtype, after the head that every object has.
_DATA, _NDIM, _SHAPE, _STRIDES, _DTYPE, _FLAGS = 0, 8, 16, 24, 40, 48
_KIND, _ITEMSIZE = 8, 24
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
def _pack_array(head: Ints, step: int, item: int, words: Ints, at: int) -> int:
    """Gives where its words end, or -1. A contiguous array of any shape serves as a vector."""
    fields, wanted, flags = _fields_of(head, item), peek(step + 8), peek(step + 24)
    if fields == 0:
        return -1
    ndim, dtype = peek(fields + _NDIM) & 0xFF, peek(fields + _DTYPE) + cell(head, _FIELDS)
    code = peek(dtype + _ITEMSIZE) << 8 | peek(dtype + _KIND) & 0xFF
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
def _bind(head: Ints, given: int, table: Ints, width: int) -> int:
    """Fill in a copy of a layout from the arrays that follow it in a tuple. Gives 0, or -1."""
    row, is_open = 1, cell(table, LENGTH) == OPEN
    while row * width < len(table):
        item = _item(given, row)
        fields = _fields_of(head, item) if item else 0
        if fields == 0:
            return -1
        store(table, row * width, peek(fields + _DATA))
        if is_open & (row == 1):
            store(table, LENGTH, peek(peek(fields + _SHAPE)))
            store(table, HEADER + 1, cell(table, LENGTH))
        row += 1
    store(table, IN_PLACE, cell(table, IN_PLACE) * (cell(table, width) & 7 == 0))
    return 0


@kernel
def _unpack(step: int, word: int) -> int:
    kind = peek(step)
    if kind == _FLOAT:
        return _new_float(float_of(word))
    return _new_bool(word) if kind == _BOOL else _new_int(word)


def enter(program: int, arguments: int, count: int) -> int:
    """A ``METH_FASTCALL`` function, whose ``self`` is the program's bytes."""
    head, words, parents, tables = (
        ints_at(_contents(program), _HEAD),
        _words(),
        _parents(),
        _tables(),
    )
    step, at = address_of(head) + 8 * _HEAD, 0 if count == cell(head, _ARGUMENTS) else -1
    stop, depth, parent, field, used = step + 8 * _STEP * cell(head, _STEPS), 0, 0, 0, 0
    spaces_at, remaining_at = 0, 0
    while (step < stop) & (at >= 0):
        kind = peek(step)
        if kind == _END:
            depth -= 2
            parent, field = cell(parents, depth), cell(parents, depth + 1)
        elif kind == _REMAINING:
            store(words, at, address_of(words) + 8 * (at + 2))
            at, remaining_at = at + 2, at + 1
        else:
            item, field = _item(parent, field) if depth else peek(arguments + 8 * field), field + 1
            if kind <= _BOOL:
                if kind == _INT:
                    word = _as_int(item)
                else:
                    word = bits_of(_as_float(item)) if kind == _FLOAT else _is_true(item)
                store(words, at, word)
                at = -1 if ((word == -1) | (kind == _FLOAT)) and _error() else at + 1
            elif kind == _TUPLE:
                store(parents, depth, parent)
                store(parents, depth + 1, field)
                parent, field, depth = item, 0, depth + 2
                at = at if _length(item) == peek(step + 8) else -1
            elif (kind == _SPACES) and not _fields_of(head, item):
                if _length(item) != 2:
                    return 0
                store(words, at + 1, _as_int(_item(item, 0)))
                store(words, at + 2, _as_int(_item(item, 1)) + 7 & -8)
                at, spaces_at = -1 if _error() else at + 3, at + 1
            else:
                laid_out = (kind == _LAID_OUT) and not _fields_of(head, item)
                array, first = _item(item, 0) if laid_out else item, at
                at = _pack_array(head, step, array, words, at) if array else -1
                if laid_out & (at >= 0):
                    size, i = cell(words, first + 1) * cell(words, first + 2), 0
                    if used + size > _TABLE_WORDS:
                        at = -1
                        break
                    table = ints_at(address_of(tables) + 8 * used, size)
                    while i < size:
                        store(table, i, peek(cell(words, first) + 8 * i))
                        i += 1
                    store(words, first, address_of(table))
                    at, used = at | _bind(head, item, table, cell(words, first + 2)), used + size
        step += 8 * _STEP
    name = address_of(head) + cell(head, _NAME)
    if at < 0:
        return 0 if _error() else _raise(cell(head, _TYPE_ERROR), name)
    if remaining_at:
        store(words, remaining_at, at - remaining_at - 1)
    space = 0
    if spaces_at:
        space = _allocate(8 * cell(words, spaces_at) * cell(words, spaces_at + 1) + 64)
        if space == 0:
            return _raise(cell(head, _MEMORY_ERROR), name)
        store(words, spaces_at - 1, space + 63 & -64)
    results, thread = _results(), 0 if cell(head, _HOLDS_GIL) else _release()
    failed = call_packed(cell(head, _ENTRY), words, results)
    if thread:
        _acquire(thread)
    if space:
        _free(space)
    if failed:
        return _raise(cell(head, _INDEX_ERROR), name)
    if cell(head, _RESULTS) == 0:
        return _keep(cell(head, _NONE)) + cell(head, _NONE)
    if cell(head, _RESULTS) == 1:
        return _unpack(step, cell(results, 0))
    several, i = _new_tuple(cell(head, _RESULTS)), 0
    while (several != 0) & (i < cell(head, _RESULTS)):
        _set_item(several, i, _unpack(step + 8 * _STEP * i, cell(results, i)))
        i += 1
    return several


def _steps(annotation: object) -> Iterator[tuple[int, int, int, int]]:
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
            dtype.itemsize << 8 | ord(dtype.kind),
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
    name: str, address: int, parameters: Iterable[object], returns: object, holds_gil: bool
) -> bytes:
    """Results come back flat: None, a number, or a tuple of numbers."""
    parameters = list(parameters)
    steps = [step for parameter in parameters for step in _steps(parameter)]
    results = [step for step in _steps(returns) if step[0] <= _BOOL]
    body = [word for step in steps + results for word in step]
    head = [address, holds_gil, len(parameters) - parameters.count(Remaining), len(steps)]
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


def caller(door: int, program: bytes) -> Caller:
    """``door`` is the address of `enter`."""
    _definition.function = door
    return _new_function(ctypes.addressof(_definition), program, None)
