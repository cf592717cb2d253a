"""Describes arrays to the compiled loaders: axes become lanes, with no copy or transpose."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._drivers.binding import Output
from .._drivers.loading import ABSENT_IF_FALSE, ABSENT_IF_TRUE, DATA, loader
from .._jit.memory import data_address
from .gate import Mask
from .statistic import NO_FLOATS

_SHORT_RUN = 16
_NO_SINGLES = np.empty(0, np.float32)
_NO_LAYOUT = np.empty((0, 0), np.int64)


class Layout(NamedTuple):
    table: np.ndarray
    weights: np.ndarray
    lanes: int
    length: int
    kept: list[int]  # The axes that count lanes, slowest first.
    arrays: list[np.ndarray]  # Keeps alive what the tables point to.

    @property
    def interleaved(self) -> bool:
        """Whether neighbouring lanes lie closer together than the values of one do."""
        return bool(self.kept) and 0 < abs(self.arrays[0].strides[self.kept[-1]]) < abs(
            self.table[1, -1]
        )


def memory_order(array: np.ndarray, axes: Sequence[int]) -> list[int]:
    return sorted(axes, key=lambda axis: -abs(array.strides[axis]))


class _Dimension(NamedTuple):
    size: int
    strides: list[int]  # One for each array.


def _merged(arrays: list[np.ndarray], axes: Sequence[int]) -> list[_Dimension]:
    """Each dimension's size and strides, joining those that all arrays step through evenly."""
    dimensions: list[_Dimension] = []
    for axis in axes:
        size, strides = arrays[0].shape[axis], [array.strides[axis] for array in arrays]
        if dimensions and dimensions[-1].strides == [stride * size for stride in strides]:
            dimensions[-1] = _Dimension(dimensions[-1].size * size, strides)
        elif size != 1:
            dimensions.append(_Dimension(size, strides))
    return dimensions or [_Dimension(1, [0] * len(arrays))]


def lay_out_vector(values: np.ndarray) -> Layout:
    """A shortcut for one dimension with no mask."""
    length, stride = len(values), values.strides[0]
    in_place = stride == 8 and values.dtype == np.float64 and values.flags.aligned
    rows = (
        (1, length, in_place, 1, length),
        (data_address(values), loader(values.dtype, DATA), 0, 0, stride),
    )
    return Layout(np.array(rows, np.int64), _NO_LAYOUT, 1, length, [], [values])


def _table(
    arrays: Sequence[np.ndarray],
    masks: Sequence[Mask],
    first: int,
    outer: list[_Dimension],
    inner: list[_Dimension],
) -> list[list[int]]:
    """The rows of a layout for array number ``first``, and for the masks that follow it."""
    values, dimensions = arrays[first], outer + inner
    contiguous = len(inner) == 1 and inner[0].strides[first] == 8
    in_place = contiguous and not masks and values.dtype == np.float64 and values.flags.aligned
    roles = [DATA, *[ABSENT_IF_TRUE if mask.hides_when else ABSENT_IF_FALSE for mask in masks]]
    rows = [
        [len(outer), math.prod([d.size for d in inner]), in_place, *[d.size for d in dimensions]]
    ]
    for i, role in enumerate(roles, first):
        strides = [d.strides[i] for d in dimensions]
        rows.append([data_address(arrays[i]), loader(arrays[i].dtype, role), 0, *strides])
    return rows


def lay_out(
    values: np.ndarray,
    masks: Sequence[Mask],
    axes: Sequence[int],
    weights: np.ndarray | None = None,
    in_order: bool = False,
) -> Layout:
    """Lanes along ``axes``. A lane along one axis keeps its order; others only if asked to."""
    if values.ndim == len(axes) == 1 and not masks and weights is None:
        return lay_out_vector(values)
    arrays = [values, *[mask.flags for mask in masks]] + ([] if weights is None else [weights])
    kept = memory_order(values, [axis for axis in range(values.ndim) if axis not in axes])
    outer = _merged(arrays, kept)
    inner = _merged(arrays, axes if in_order else memory_order(values, axes))
    if inner[-1].size < _SHORT_RUN and not in_order:
        inner.sort(key=lambda dimension: dimension.size)
    lanes, length = math.prod([d.size for d in outer]), math.prod([d.size for d in inner])
    table, weighting = np.array(_table(arrays, masks, 0, outer, inner), np.int64), _NO_LAYOUT
    if weights is not None:
        weighting = np.array(_table(arrays, (), len(arrays) - 1, outer, inner), np.int64)
    return Layout(table, weighting, lanes, length, kept, arrays)


def lay_out_beside(
    first: tuple[np.ndarray, Sequence[Mask]],
    second: tuple[np.ndarray, Sequence[Mask]],
    axes: Sequence[int],
) -> tuple[Layout, np.ndarray]:
    """Lanes in the order of ``axes``; and an alike table for other values of the same shape."""
    arrays = [a for values, masks in (first, second) for a in (values, *[m.flags for m in masks])]
    kept = memory_order(arrays[0], [axis for axis in range(arrays[0].ndim) if axis not in axes])
    outer, inner = _merged(arrays, kept), _merged(arrays, axes)
    lanes, length = math.prod([d.size for d in outer]), math.prod([d.size for d in inner])
    table = np.array(_table(arrays, first[1], 0, outer, inner), np.int64)
    other = np.array(_table(arrays, second[1], 1 + len(first[1]), outer, inner), np.int64)
    return Layout(table, _NO_LAYOUT, lanes, length, kept, arrays), other


def lay_out_points(
    values: np.ndarray, masks: Sequence[Mask], planes: Sequence[np.ndarray], axes: Sequence[int]
) -> tuple[Layout, np.ndarray]:
    """Every point in the order of ``axes``; and alike tables for planes that broadcast to them."""
    spread = [_broadcast(plane, values.shape) for plane in planes]
    arrays = [values, *[mask.flags for mask in masks], *spread]
    *outer, inner = _merged(arrays, axes)
    outer = outer or _merged(arrays, ())
    table = np.array(_table(arrays, masks, 0, outer, [inner]), np.int64)
    others = [_table(arrays, (), i, outer, [inner]) for i in range(1 + len(masks), len(arrays))]
    lanes = math.prod([d.size for d in outer])
    return Layout(table, _NO_LAYOUT, lanes, inner.size, [], arrays), np.array(others, np.int64)


def _broadcast(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if plane.size == 1:  # Several times as quick.
        return np.ndarray(shape, plane.dtype, plane.reshape(1), strides=(0,) * len(shape))
    return np.broadcast_to(plane, shape)


def output_for(planes: np.ndarray) -> Output:
    flat, size = planes.reshape(-1), math.prod(planes.shape[1:])
    if planes.dtype == np.float64:
        return Output(flat, _NO_SINGLES, len(planes), size)
    return Output(NO_FLOATS, flat, len(planes), size)


def in_axis_order(planes: np.ndarray, axes: Sequence[int]) -> np.ndarray:
    """Planes whose dimensions stand for ``axes``, as a view with those in ascending order."""
    return planes.transpose(0, *[1 + axes.index(axis) for axis in sorted(axes)])
