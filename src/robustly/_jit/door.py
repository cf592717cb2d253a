"""How Python calls any entry: one compiled function turns the arguments into words.

It follows a small program that `programs` makes from the entry's annotations, and checks every
argument against it. It uses CPython's stable interface and NumPy's array structure, and nothing of
Numba's. Arguments that never change are packed once, and then only copied.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .compile import Builder, Context, Signature, Value, Values, builtin, kernel
from .instructions.bits import bits_of, float_of
from .instructions.memory import (
    WORD,
    ints_at,
    peek,
)
from .types import (
    HEADER,
    IN_PLACE,
    LENGTH,
    OPEN,
)
from .words import MOST_RESULTS, MOST_WORDS, call_packed

Caller: TypeAlias = Callable[..., Any]

# A program is this head, then a step for each argument or field, then one for each result.
# One with no entry gives its words back as bytes, after their number and the place of any `Spaces`.
_ENTRY, _HOLDS_GIL, _ARGUMENTS, _STEPS, _RESULTS, _NONE, _ARRAY_TYPE, _FIELDS = range(8)
_TYPE_ERROR, _INDEX_ERROR, _MEMORY_ERROR, _NAME, HEAD = range(8, 13)
INT, FLOAT, BOOL, TUPLE, END, ARRAY, STRIDED, SPACES, LAID_OUT = range(9)
REMAINING, VECTOR = range(9, 11)
_STEP = 4  # Words: its kind, and then up to three that `programs` explains.

# Words in an array and in its dtype, after the head that every object has.
_DATA, _NDIM, _SHAPE, _STRIDES, _DTYPE, _FLAGS = 0, 1, 2, 3, 5, 6
_KIND, _ITEMSIZE = 1, 3
_SWAPPED = ord(np.dtype(float).newbyteorder().byteorder)
_MISFIT, _REFUSED = -2, -1  # In place of where some words end.
CONTIGUOUS, WRITEABLE = 0x1, 0x400
_TABLE_WORDS, _DEEPEST = 1024, 8


# Addresses stand in for arrays here, since Numba takes half as long to compile them.
def _on_stack(count: int) -> Caller:
    @builtin(types.int64)
    def words(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        return builder.ptrtoint(cgutils.alloca_once(builder, WORD, count), WORD)

    return words


@builtin(types.int64)
def _word(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``_word(address, index)``."""
    return builder.load(builder.gep(builder.inttoptr(args[0], WORD.as_pointer()), [args[1]]))


@builtin(types.none)
def _set(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``_set(address, index, word)``."""
    builder.store(args[2], builder.gep(builder.inttoptr(args[0], WORD.as_pointer()), [args[1]]))
    return context.get_dummy_value()


_words, _results = _on_stack(2 + MOST_WORDS), _on_stack(MOST_RESULTS)
_tables, _parents = _on_stack(_TABLE_WORDS), _on_stack(2 * _DEEPEST)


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
_keep, _new_bytes = _c_function("Py_IncRef", "void"), _c_function("PyBytes_FromStringAndSize")
_copy = _c_function("memmove")


@kernel
def _fields_of(head: int, item: int) -> int:
    """Where an array's own fields are; 0 for any other object."""
    fields = item + _word(head, _FIELDS)
    return fields * _is_subtype(_word(fields, -1), _word(head, _ARRAY_TYPE))


@kernel
def _code_of(head: int, fields: int) -> int:
    """`code_of` an array's dtype; 0 if its bytes are swapped."""
    dtype = _word(fields, _DTYPE) + _word(head, _FIELDS)
    letters = _word(dtype, _KIND)  # Its kind, its type and its byte order.
    return (_word(dtype, _ITEMSIZE) << 8 | letters & 0xFF) * (letters >> 16 & 0xFF != _SWAPPED)


def code_of(dtype: np.dtype) -> int:
    return dtype.itemsize << 8 | ord(dtype.kind)


@kernel
def _pack_array(head: int, step: int, item: int, words: int, at: int) -> int:
    """Gives where its words end, or -1. A contiguous array of any shape serves as a vector."""
    fields, wanted, flags = _fields_of(head, item), _word(step, 1), _word(step, 3)
    if fields == 0:
        return -1
    ndim, code = _word(fields, _NDIM) & 0xFF, _code_of(head, fields)
    strided = peek(step) == STRIDED
    shaped = (ndim == wanted) | (wanted + strided == 1)
    if not shaped & (code == _word(step, 2)) & (_word(fields, _FLAGS) & flags == flags):
        return -1
    _set(words, at, _word(fields, _DATA))
    size, axis = 1, 0
    while axis < ndim:
        size *= _word(_word(fields, _SHAPE), axis)
        if ndim == wanted:
            _set(words, at + 1 + axis, _word(_word(fields, _SHAPE), axis))
            _set(words, at + 1 + ndim + axis, _word(_word(fields, _STRIDES), axis))
        axis += 1
    if wanted == 1:
        _set(words, at + 1, size)
    return at + 1 + wanted + wanted * strided


@kernel
def _copy_table(words: int, at: int, room: int, end: int) -> int:
    """Point the words of a layout to a copy of it. Gives its size; 0 if there is no room."""
    size, i = _word(words, at + 1) * _word(words, at + 2), 0
    size *= room + 8 * size <= end
    while i < size:
        _set(room, i, _word(_word(words, at), i))
        i += 1
    _set(words, at, room)
    return size


@kernel
def _bind(table: int, width: int, row: int, fields: int) -> None:
    """Put an array in a row of a layout. The first gives an open layout its length."""
    _set(table, row * width, _word(fields, _DATA))
    if row == 1:
        _set(table, IN_PLACE, _word(table, IN_PLACE) * (_word(fields, _DATA) & 7 == 0))
        if _word(table, LENGTH) == OPEN:
            _set(table, LENGTH, peek(_word(fields, _SHAPE)))
            _set(table, HEADER + 1, _word(table, LENGTH))


@kernel
def _fitting_fields(head: int, item: int, wanted: int) -> int:
    """Those of a plain array that is what a `Vector` describes; otherwise 0."""
    fields = item + _word(head, _FIELDS)
    if _word(fields, -1) != _word(head, _ARRAY_TYPE) or _word(fields, _NDIM) & 0xFF != 1:
        return 0
    length, stride = peek(_word(fields, _SHAPE)), peek(_word(fields, _STRIDES))
    alike = (_code_of(head, fields) == peek(wanted)) & (stride == _word(wanted, 1))
    alike &= (_word(fields, _DATA) & ((peek(wanted) >> 8) - 1)) == 0  # It is aligned.
    return fields * (alike & (_word(wanted, 2) <= length) & (length <= _word(wanted, 3)))


@kernel
def _pack(head: int, arguments: int, words: int) -> tuple[int, int]:
    """Gives where the words end, and where the rows of any `Spaces` to allocate are among them.

    Before the words are those two numbers for the ones that were packed before.
    """
    step, parents = head + 8 * HEAD, _parents()
    stop, depth, parent, field = step + 8 * _STEP * _word(head, _STEPS), 0, 0, 0
    at, spaces_at, remaining_at, room = _word(words, -2), _word(words, -1), 0, _tables()
    end = room + 8 * _TABLE_WORDS
    while (step < stop) & (at >= 0):
        kind, first, step = peek(step), at, step + 8 * _STEP
        own = step - 8 * _STEP
        if kind == END:
            depth -= 2
            parent, field = _word(parents, depth), _word(parents, depth + 1)
            continue
        if kind == REMAINING:
            _set(words, at, words + 8 * (at + 2))
            at, remaining_at = at + 2, at + 1
            continue
        item, field = _item(parent, field) if depth else _word(arguments, field), field + 1
        if kind <= BOOL:
            if kind == INT:
                word = _as_int(item)
            else:
                word = bits_of(_as_float(item)) if kind == FLOAT else _is_true(item)
            _set(words, at, word)
            at = _REFUSED if ((word == -1) | (kind == FLOAT)) and _error() else at + 1
        elif kind == TUPLE:
            _set(parents, depth, parent)
            _set(parents, depth + 1, field)
            parent, field, depth = item, 0, depth + 2
            at = at if _length(item) == _word(own, 1) else _REFUSED
        elif kind == VECTOR:  # The words of its two arrays were packed just before.
            at -= 2
            fields = _fitting_fields(head, item, _word(words, at))
            if fields == 0:
                return _MISFIT, 0
            size = _copy_table(words, at - 3, room, end)
            _bind(room, _word(words, at - 1), 1, fields)
            room += 8 * size
        elif (kind < SPACES) or _fields_of(head, item):
            at = _pack_array(head, own, item, words, at)
        elif _length(item) < 2:
            at = _REFUSED
        elif kind == SPACES:
            _set(words, at + 1, _as_int(_item(item, 0)))
            _set(words, at + 2, _as_int(_item(item, 1)))
            at, spaces_at = _REFUSED if _error() else at + 3, at + 1
        else:
            at = _pack_array(head, own, _item(item, 0), words, at)
            if at < 0 or _length(item) != _word(words, first + 1):
                return _REFUSED, 0
            size, row = _copy_table(words, first, room, end), 1
            while row < _word(words, first + 1):
                fields = _fields_of(head, _item(item, row))
                if (fields == 0) | (size == 0):
                    return _REFUSED, 0
                _bind(room, _word(words, first + 2), row, fields)
                row += 1
            room += 8 * size
    if remaining_at:
        _set(words, remaining_at, at - remaining_at - 1)
    return at, spaces_at


@kernel
def _unpack(step: int, word: int) -> int:
    kind = peek(step)
    if kind == FLOAT:
        return _new_float(float_of(word))
    return _new_bool(word) if kind == BOOL else _new_int(word)


def enter(held: int, arguments: int, count: int) -> int:
    """A ``METH_FASTCALL`` function, whose ``self`` is the program, the words that were packed
    before, and what those point into.
    """
    head, packed, words = _contents(_item(held, 0)), _contents(_item(held, 1)), _words() + 16
    _copy(words - 16, packed, 16 + 8 * peek(packed))
    name, none = head + _word(head, _NAME), _word(head, _NONE)
    if count != _word(head, _ARGUMENTS):
        return _raise(_word(head, _TYPE_ERROR), name)
    end, spaces_at = _pack(head, arguments, words)
    if end == _MISFIT:
        return _keep(none) + none
    if end < 0:
        return 0 if _error() else _raise(_word(head, _TYPE_ERROR), name)
    if _word(head, _ENTRY) == 0:
        _set(words, -2, end)
        _set(words, -1, spaces_at)
        return _new_bytes(words - 16, 16 + 8 * end)
    space = 0
    if spaces_at:
        _set(words, spaces_at + 1, _word(words, spaces_at + 1) + 7 & -8)
        space = _allocate(8 * _word(words, spaces_at) * _word(words, spaces_at + 1) + 64)
        if space == 0:
            return _raise(_word(head, _MEMORY_ERROR), name)
        _set(words, spaces_at - 1, space + 63 & -64)
    results, thread = _results(), 0 if _word(head, _HOLDS_GIL) else _release()
    failed = call_packed(_word(head, _ENTRY), ints_at(words, 0), ints_at(results, 0))
    if thread:
        _acquire(thread)
    _free(space)
    if failed:
        return _raise(_word(head, _INDEX_ERROR), name)
    step = head + 8 * (HEAD + _STEP * _word(head, _STEPS))
    if _word(head, _RESULTS) < 2:
        return _unpack(step, _word(results, 0)) if _word(head, _RESULTS) else _keep(none) + none
    several, i = _new_tuple(_word(head, _RESULTS)), 0
    while (several != 0) & (i < _word(head, _RESULTS)):
        _set_item(several, i, _unpack(step + 8 * _STEP * i, _word(results, i)))
        i += 1
    return several
