"""Annotations that mypy reads as NumPy types and the compiler reads as Numba types."""

from typing import Annotated, Any, get_type_hints

import numpy as np
from numba import types
from numpy.typing import NDArray

Floats = Annotated[NDArray[np.float64], types.float64[::1]]
Singles = Annotated[NDArray[np.float32], types.float32[::1]]
Ints = Annotated[NDArray[np.int64], types.int64[::1]]
Bytes = Annotated[NDArray[np.uint8], types.uint8[::1]]
ShortInts = Annotated[NDArray[np.int32], types.int32[::1]]
ReadOnlyInts = Annotated[NDArray[np.int64], types.Array(types.int64, 1, "C", readonly=True)]
ReadOnlyFloats = Annotated[NDArray[np.float64], types.Array(types.float64, 1, "C", readonly=True)]
FloatTable = Annotated[NDArray[np.float64], types.float64[:, ::1]]
IntTable = Annotated[NDArray[np.int64], types.int64[:, ::1]]
ShortIntTable = Annotated[NDArray[np.int32], types.int32[:, ::1]]
IntTables = Annotated[NDArray[np.int64], types.int64[:, :, ::1]]
StridedCube = Annotated[
    NDArray[np.float64], types.Array(types.float64, 3, "A", readonly=True, aligned=False)
]
StridedFloats = Annotated[
    NDArray[np.float64], types.Array(types.float64, 1, "A", readonly=True, aligned=False)
]
Triple = Annotated[tuple[int, int, int], types.UniTuple(types.int64, 3)]

# A float, a SIMD vector of floats, or (when run as plain Python) a NumPy array.
Real = Any

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


def numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if hasattr(annotation, "__metadata__"):
        return annotation.__metadata__[0]
    return types.BaseTuple.from_types(parameter_types(annotation), annotation)


def parameter_types(annotated: Any) -> tuple[Any, ...]:
    """The Numba types of a function's parameters, or of a named tuple's fields."""
    hints = get_type_hints(annotated, include_extras=True)
    return tuple(numba_type(hint) for name, hint in hints.items() if name != "return")
