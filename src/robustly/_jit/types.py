"""Annotations that mypy reads as NumPy types and the compiler reads as Numba types."""

import functools
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np
from numba import types
from numpy.typing import NDArray

Floats = Annotated[NDArray[np.float64], types.float64[::1]]
Singles = Annotated[NDArray[np.float32], types.float32[::1]]
Ints = Annotated[NDArray[np.int64], types.int64[::1]]
Bytes = Annotated[NDArray[np.uint8], types.uint8[::1]]
Shorts = Annotated[NDArray[np.int16], types.int16[::1]]
ShortInts = Annotated[NDArray[np.int32], types.int32[::1]]
ReadOnlyInts = Annotated[NDArray[np.int64], types.Array(types.int64, 1, "C", readonly=True)]
ReadOnlyFloats = Annotated[NDArray[np.float64], types.Array(types.float64, 1, "C", readonly=True)]
FloatTable = Annotated[NDArray[np.float64], types.float64[:, ::1]]
IntTable = Annotated[NDArray[np.int64], types.int64[:, ::1]]
ShortIntTable = Annotated[NDArray[np.int32], types.int32[:, ::1]]
IntTables = Annotated[NDArray[np.int64], types.int64[:, :, ::1]]
StridedFloats = Annotated[
    NDArray[np.float64], types.Array(types.float64, 1, "A", readonly=True, aligned=False)
]
Triple = tuple[int, int, int]

# Python may pass each of these in another form, which `door` completes.
# A row for each worker: as (rows, length), they are allocated for the call, on cache lines.
Spaces = Annotated[NDArray[np.float64], types.float64[:, ::1], "spaces"]
# A layout: as (table, *arrays), a copy of the table gets their addresses, one in each later row.
LaidOut = Annotated[NDArray[np.int64], types.int64[:, ::1], "laid out"]
OUTER_DIMENSIONS, LENGTH, IN_PLACE, HEADER = range(4)  # The places in its first row.
OPEN = -1  # As its length: that of the first array, a vector.
# Not passed at all: the words of the arguments that follow.
Remaining = Annotated[NDArray[np.int64], types.int64[::1], "remaining"]

# A float, a SIMD vector of floats, or (when run as plain Python) a NumPy array.
Real = Any

_SCALARS: dict[object, types.Type] = {
    int: types.int64,
    float: types.float64,
    bool: types.boolean,
    type(None): types.none,
}


@functools.cache
def fields_of(annotated: object) -> list[object]:
    """The annotations of a function's parameters, or of a tuple's fields."""
    if get_origin(annotated) is tuple:
        return list(get_args(annotated))
    hints = get_type_hints(annotated, include_extras=True)
    return [hint for name, hint in hints.items() if name != "return"]


@functools.cache
def numba_type(annotation: object) -> types.Type:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[1]
    named = annotation if isinstance(annotation, type) else None
    return types.BaseTuple.from_types(parameter_types(annotation), named)


def parameter_types(annotated: object) -> tuple[types.Type, ...]:
    return tuple(map(numba_type, fields_of(annotated)))
