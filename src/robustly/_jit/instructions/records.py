"""Named tuples of numbers, kept in arrays of floats: parameters, results and running states."""

import inspect
from collections.abc import Iterator
from typing import Any

from numba import types

from ..compile import Builder, Context, Signature, Value, Values, builtin
from .memory import WORD, cell
from .simd import Vector, load, store


def flattened(record: Any) -> Iterator[Any]:
    """A number, or the numbers of a record, which may hold records."""
    if isinstance(record, tuple):
        for field in record:
            yield from flattened(field)
    else:
        yield record


def _rebuilt(like: Any, numbers: Iterator[Any]) -> Any:
    if not isinstance(like, tuple):
        return type(like)(next(numbers))
    return tuple.__new__(type(like), [_rebuilt(field, numbers) for field in like])


def _read(like: Any, cells: Any, step: int) -> Any:
    return _rebuilt(like, iter(cells[::step].tolist()))


def _write(cells: Any, step: int, record: Any) -> None:
    for i, number in enumerate(flattened(record)):
        cells[i * step] = number


def _places(builder: Builder, step: Any) -> Iterator[Any]:
    place = WORD(0)
    while True:
        yield place
        place = builder.add(place, step)


@builtin(lambda like, *_: like, _read)
def read_record(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``read_record(like, cells, step)``: a record with the types of ``like``, ``step`` apart."""
    array, places = signature.args[1], _places(builder, args[2])

    def read(kind: types.Type) -> Any:
        if isinstance(kind, types.BaseTuple):
            return context.make_tuple(builder, kind, [read(field) for field in kind])
        held, fetch = (kind, load) if isinstance(kind, Vector) else (array.dtype, cell)
        call = held(array, types.int64)
        value = inspect.unwrap(fetch)(context, builder, call, [args[1], next(places)])
        return context.cast(builder, value, held, kind)

    return read(signature.return_type)


@builtin(types.none, _write)
def write_record(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``write_record(cells, step, record)``: the reverse. A lone number is a record too."""
    array, places = signature.args[0], _places(builder, args[1])

    def write(kind: types.Type, value: Any) -> None:
        if isinstance(kind, types.BaseTuple):
            for i, field in enumerate(kind):
                write(field, builder.extract_value(value, i))
        else:
            call = types.none(array, types.int64, kind)
            inspect.unwrap(store)(context, builder, call, [args[0], next(places), value])

    write(signature.args[2], args[2])
    return context.get_dummy_value()


@builtin(types.boolean, bool)
def as_flag(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """True or False for a record's field: Numba gives the bare constants types of their own."""
    return args[0]


@builtin(types.int64, int)
def as_number(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """The same for an integer."""
    return args[0]
