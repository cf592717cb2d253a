"""Describes arrays to the compiled loaders: axes become lanes, with no copy or transpose.

A layout follows from shapes, strides and dtypes alone, so it is worked out once and kept.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ..._jit.instructions.memory import data_address
from ..._jit.types import HEADER, IN_PLACE, LENGTH, OPEN, OUTER_DIMENSIONS
from ..drivers.loading import ABSENT_IF_FALSE, ABSENT_IF_TRUE, DATA, gatherer, loader

Shape: TypeAlias = tuple[int, ...]
Arrays: TypeAlias = tuple[np.ndarray, ...]
Hiding: TypeAlias = tuple[tuple[Shape, bool], ...]  # Each mask's strides, and when it hides.
Storage: TypeAlias = tuple[Shape, np.dtype, Shape, Hiding]  # A shape, dtype, strides and masks.

NO_LAYOUT = np.empty((0, 0), np.int64)
MOST_KEPT = 256  # Of each kind of layout and plan.
_SHORT_RUN = 16
_FLAGS = np.dtype(bool)

# Vectors of near lengths share a plan, which is made for the longest of them.
CLASSED = 1 << 15
LONGEST_IN_CLASS = tuple(sorted([2499, *[(1 << bits) - 1 for bits in range(16)]]))
CLASS_OF: list[Shape] = []  # By length.
for _longest in LONGEST_IN_CLASS:
    CLASS_OF += [(_longest,)] * (_longest + 1 - len(CLASS_OF))


def class_of(shape: Shape) -> Shape:
    return CLASS_OF[shape[0]] if len(shape) == 1 and shape[0] < CLASSED else shape


class Layout(NamedTuple):
    """A kernel takes a table followed by the arrays that it describes; `of` adds those."""

    table: Arrays
    weights: Arrays | np.ndarray  # `NO_LAYOUT` if there are none.
    lanes: int
    length: int
    kept: Shape  # The axes that count lanes, slowest first.
    shape: Shape
    dtype: np.dtype
    interleaved: bool  # Whether neighbouring lanes lie closer together than the values of one do.

    @property
    def in_runs(self) -> bool:
        """Whether each lane is one contiguous run of values, with no masks or weights."""
        table = self.table[0]
        strides = table[1, HEADER + table[0, OUTER_DIMENSIONS] :].tolist()
        return len(table) == 2 and not len(self.weights) and strides == [self.dtype.itemsize]

    def of(self, arrays: Arrays, weights: np.ndarray | None = None) -> "Layout":
        weighting = NO_LAYOUT if weights is None else (self.weights[0], weights)
        return Layout(self.table + arrays, weighting, *self[2:])

    def open_ended(self) -> Arrays:
        """The table of a class of vectors, which takes its length from the vector."""
        table = self.table[0].copy()
        table[0, LENGTH] = OPEN
        return (table,)

    def addressed(self) -> np.ndarray:
        """The table with the addresses in it. It does not keep the arrays alive."""
        table, *arrays = self.table
        table = table.copy()
        table[1:, 0] = list(map(data_address, arrays))
        table[0, IN_PLACE] *= arrays[0].flags.aligned
        return table


class _Operand(NamedTuple):
    dtype: np.dtype
    strides: Shape
    role: int = DATA


class _Dimension(NamedTuple):
    size: int
    strides: list[int]  # One for each operand.


def memory_order(strides: Shape, axes: Sequence[int]) -> Shape:
    return tuple(sorted(axes, key=lambda axis: -abs(strides[axis])))


def _operands(storage: Storage) -> list[_Operand]:
    _, dtype, strides, masks = storage
    roles = ABSENT_IF_FALSE, ABSENT_IF_TRUE
    return [_Operand(dtype, strides), *[_Operand(_FLAGS, own, roles[when]) for own, when in masks]]


def _merged(shape: Shape, operands: list[_Operand], axes: Sequence[int]) -> list[_Dimension]:
    """Each dimension's size and strides, joining those that all operands step through evenly."""
    dimensions: list[_Dimension] = []
    for axis in axes:
        size, strides = shape[axis], [operand.strides[axis] for operand in operands]
        if dimensions and dimensions[-1].strides == [stride * size for stride in strides]:
            dimensions[-1] = _Dimension(dimensions[-1].size * size, strides)
        elif size != 1:
            dimensions.append(_Dimension(size, strides))
    return dimensions or [_Dimension(1, [0] * len(operands))]


def _laid_out(
    storages: Sequence[Storage], kept: Shape, outer: list[_Dimension], inner: list[_Dimension]
) -> list[Layout]:
    dimensions, first, layouts = outer + inner, 0, []
    lanes, length = math.prod([d.size for d in outer]), math.prod([d.size for d in inner])
    for storage in storages:
        (shape, dtype, strides, masks), own = storage, [d.strides[first] for d in dimensions]
        contiguous = len(inner) == 1 and own[-1] == 8 and not any(step % 8 for step in own)
        in_place = contiguous and not masks and dtype == np.float64
        rows = [[len(outer), length, in_place, *[d.size for d in dimensions]]]
        for i, (kind, _, role) in enumerate(_operands(storage), first):
            readers = loader(kind, role).address, gatherer.address
            rows.append([0, *readers, *[d.strides[i] for d in dimensions]])
        interleaved = bool(kept) and 0 < abs(strides[kept[-1]]) < abs(own[-1])
        table, first = (np.array(rows, np.int64),), first + len(rows) - 1
        layouts.append(Layout(table, NO_LAYOUT, lanes, length, kept, shape, dtype, interleaved))
    return layouts


@functools.lru_cache(MOST_KEPT)
def lay_out_together(axes: Shape, in_order: bool, *storages: Storage) -> list[Layout]:
    """Alike lanes along ``axes``, for arrays of one shape.

    A lane along one axis keeps its order; others only if asked to.
    """
    shape, _, strides, _ = storages[0]
    operands = [operand for storage in storages for operand in _operands(storage)]
    kept = memory_order(strides, [axis for axis in range(len(shape)) if axis not in axes])
    inner = _merged(shape, operands, axes if in_order else memory_order(strides, axes))
    if inner[-1].size < _SHORT_RUN and not in_order:
        inner.sort(key=lambda dimension: dimension.size)
    return _laid_out(storages, kept, _merged(shape, operands, kept), inner)


def lay_out(
    storage: Storage, axes: Shape, weights: Storage | None = None, in_order: bool = False
) -> Layout:
    if weights is None:
        return lay_out_together(axes, in_order, storage)[0]
    layout, weighting = lay_out_together(axes, in_order, storage, weights)
    return layout._replace(weights=weighting.table)


def open_vector(dtype: np.dtype, shape: Shape, strides: Shape, gathers: bool) -> np.ndarray:
    """The table for a class of aligned vectors. One that nothing ``gathers`` needs no loader."""
    if dtype == np.float64 and strides == (8,) and not gathers:
        return np.array([[1, OPEN, True, 1, 0], [0, 0, 0, 0, 8]], np.int64)
    return lay_out((shape, dtype, strides, ()), (0,)).open_ended()[0]


def lay_out_points(axes: Shape, *storages: Storage) -> list[Layout]:
    """Every point, in the order of ``axes``, in lanes as long as all the arrays allow."""
    shape, operands = storages[0][0], [one for storage in storages for one in _operands(storage)]
    *outer, inner = _merged(shape, operands, axes)
    return _laid_out(storages, (), outer or _merged(shape, operands, ()), [inner])


@functools.lru_cache(MOST_KEPT)
def order_of(axes: Shape) -> Shape | None:
    """The transposition that sorts planes whose dimensions stand for ``axes``; None if they are."""
    order = (0, *[1 + axes.index(axis) for axis in sorted(axes)])
    return None if list(order) == sorted(order) else order


def in_axis_order(planes: np.ndarray, axes: Sequence[int]) -> np.ndarray:
    order = order_of(tuple(axes))
    return planes if order is None else planes.transpose(order)
