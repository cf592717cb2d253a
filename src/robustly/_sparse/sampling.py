"""Which entries of a sparse array make each sample, and how many zeros go with them."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from .._core.data.layout import Shape
from .._core.labels.groups import Grouping, Runs, from_bins
from .data import Sparse


@dataclasses.dataclass(frozen=True)
class Division:
    """Slices along ``axes``; or with ``groups``, those of each group along the one axis."""

    data: Sparse
    axes: Shape
    groups: Grouping | None = None

    @property
    def full_shape(self) -> Shape:
        """That of a plane of results, with a length of 1 for the axes that go."""
        length = 1 if self.groups is None else len(self.groups.keys)
        return tuple(length if a in self.axes else n for a, n in enumerate(self.data.shape))

    @property
    def shape(self) -> Shape:
        gone = self.axes if self.groups is None else ()
        return tuple(size for axis, size in enumerate(self.full_shape) if axis not in gone)

    @property
    def only_axis(self) -> int | None:
        """The axis whose places are the samples, if it is that simple."""
        kept = [axis for axis in range(len(self.data.shape)) if axis not in self.axes]
        return kept[0] if len(kept) == 1 and self.groups is None else None

    def entries(self) -> Grouping:
        """The stored entries, in a group for each sample."""
        data, shape, axis = self.data, self.full_shape, self.only_axis
        samples = range(math.prod(shape))
        if self.groups is None and len(samples) == 1:
            return Runs(samples, np.array([0, len(data.values)]))
        if data.lines is not None and axis == data.lines.axis:
            return Runs(samples, data.lines.bounds)
        if axis is not None:
            return from_bins(data.along(axis), samples)
        codes, missing = np.zeros(len(data.values), np.int64), np.False_
        for axis, size in enumerate(shape):
            if axis not in self.axes:
                codes = codes * size + data.along(axis)
            elif self.groups is not None:
                labels = self.groups.codes[data.along(axis)]
                codes, missing = codes * size + labels, labels == size
        return from_bins(np.where(missing, -1, codes), samples)

    def totals(self, plane: np.ndarray) -> np.ndarray:
        """For each sample, the sum of an array that broadcasts against the data."""
        shape, groups = self.data.shape, self.groups
        if groups is None:
            repeats = math.prod(shape[axis] for axis in self.axes if plane.shape[axis] == 1)
            sums = plane.sum(self.axes, keepdims=True) * repeats
        else:
            (axis,), moved = self.axes, np.moveaxis(plane, self.axes[0], -1)
            if plane.shape[axis] == 1:
                sums = moved * groups.sizes
            else:
                sums = np.apply_along_axis(_summing(groups), -1, moved)
            sums = np.moveaxis(sums, -1, axis)
        return np.broadcast_to(sums, self.full_shape).ravel()

    def sizes(self) -> np.ndarray:
        """How many places each sample has."""
        chosen, ndim = self.data.chosen, len(self.data.shape)
        flags = np.ones((1,) * ndim, np.int64) if chosen is None else chosen
        return self.totals(flags).astype(np.int64, copy=False)


def _summing(groups: Grouping) -> Callable[[np.ndarray], np.ndarray]:
    count = len(groups.keys)
    return lambda weights: np.bincount(groups.codes, weights, count + 1)[:count]


def unbroadcast(plane: np.ndarray) -> np.ndarray:
    """With a length of 1 along each axis that only repeats it."""
    return plane[tuple(slice(None if stride else 1) for stride in plane.strides)]
