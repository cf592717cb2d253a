"""Unlabelled data. It knows how it lies, and how to run a scope's function over its blocks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from operator import attrgetter
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ..labels.groups import Grouping
from ..statistic import Statistic
from ..types import Plane
from .gate import PLAIN_DTYPES, Mask, result_dtype
from .layout import Arrays, Layout, Shape, Storage, lay_out, lay_out_together

_MAP_BLOCK = 1 << 14

Work: TypeAlias = Callable[..., np.ndarray]  # From an `Array`, and any others, to planes.
Elementwise: TypeAlias = Callable[..., Sequence[np.ndarray]]


class Planes(NamedTuple):
    """What a function of some boxes gives."""

    width: int
    dtype: np.dtype
    per_box: int = 1  # Its results for each, along any axis that the boxes span.


class Data:
    """By default, work is done on ``in_memory()``. ``width`` and ``dtype`` are the planes'."""

    shape: Shape
    dtype: np.dtype  # Of results.
    is_lazy = is_sparse = False
    is_reread = False  # Whether a statistic of all of it is best found `in_passes`.

    def in_memory(self) -> "Array":
        raise NotImplementedError

    def with_shape(self) -> "Data":
        """Itself, or an error if the shape is not known."""
        return self

    def only(self, where: Plane) -> "Data":
        return self.in_memory().only(where)

    def thinned(self, axis: int, step: int) -> "Data":
        at = (*[slice(None)] * axis, slice(None, None, step))
        return self.in_memory().viewed(lambda array: array[at])

    def with_values(self, values: Plane) -> "Data":
        return Array(values, self.in_memory().masks)

    def blocks(self) -> Iterable["Array"]:
        """Parts that each fit in memory."""
        return [self.in_memory()]

    def in_passes(self, statistic: Statistic, nan_policy: str, dtype: np.dtype) -> Plane:
        raise NotImplementedError

    def reduced(
        self,
        statistic: Statistic,
        axes: Shape,
        groups: Grouping | None,
        nan_policy: str,
        dtype: np.dtype,
        weights: Plane,
    ) -> Plane:
        """If it `is_sparse`, the planes of its slices, or of ``groups`` along the only axis."""
        raise NotImplementedError

    def in_lanes(
        self,
        lengths: Mapping[int, int | None],
        work: Work,
        width: int,
        dtype: np.dtype,
        *others: Plane,
    ) -> Plane:
        """Planes from whole lanes along some axes, which get these lengths or, for None, go.

        The ``others`` have the shape of the data.
        """
        return work(self if isinstance(self, Array) else self.in_memory(), *others)

    def condensed(
        self, sides: Mapping[int, int], work: Work, planes: Planes, *others: Plane
    ) -> Plane:
        """The same, from whole boxes of these sides."""
        return work(self if isinstance(self, Array) else self.in_memory(), *others)

    def overlapping(
        self,
        depths: Mapping[int, int],
        work: Work,
        width: int,
        dtype: np.dtype,
        wraps: bool,
        *others: Plane,
    ) -> Plane:
        """Planes in the shape of the data, from each point and what lies this far around it."""
        return work(self if isinstance(self, Array) else self.in_memory(), *others)

    def pointwise(
        self, work: Elementwise, dtypes: Sequence[DTypeLike], *operands: Plane
    ) -> Sequence[Plane]:
        """Results in the shape of the data, from any part of it and of planes that broadcast."""
        return work(self if isinstance(self, Array) else self.in_memory(), *operands)

    def map(
        self, function: Elementwise, dtypes: Sequence[DTypeLike], *operands: Plane
    ) -> Sequence[Plane]:
        """The same, for a NumPy function of float64 blocks in which missing values are NaN."""
        return self.pointwise(partial(mapped, function, dtypes), dtypes, *operands)


class Array(Data):
    def __init__(self, values: np.ndarray, masks: tuple[Mask, ...] = ()) -> None:
        self.values, self.masks = values, masks
        self.shape, self.dtype = values.shape, result_dtype(values.dtype)

    def in_memory(self) -> "Array":
        return self

    def held(self) -> tuple[Storage, Arrays]:
        """How it lies now, and views whose shape and dtype the caller cannot set."""
        values = self.values.view()
        shape, dtype = values.shape, values.dtype
        if shape != self.shape or dtype.char not in PLAIN_DTYPES:
            raise ValueError(
                f"x was changed in place, from shape {self.shape} to {dtype} of shape {shape}; "
                "make its groups or windows again"
            )
        if not self.masks:
            return (shape, dtype, values.strides, ()), (values,)
        hiding, views = [], [values]
        for flags, hides_when in self.masks:
            if (view := flags.view()).shape != shape:
                raise ValueError("the mask of x was reshaped; make its groups or windows again")
            if not hides_when or view.any():  # One that hides nothing yet would only cost time.
                hiding.append((view.strides, hides_when))
                views.append(view)
        return (shape, dtype, values.strides, tuple(hiding)), tuple(views)

    def lay_out(self, axes: Shape, weights: np.ndarray | None = None) -> Layout:
        storage, arrays = self.held()
        weighting = None if weights is None else (self.shape, weights.dtype, weights.strides, ())
        return lay_out(storage, axes, weighting).of(arrays, weights)

    def lay_out_beside(self, other: "Array", axes: Shape) -> tuple[Layout, Layout]:
        """Lanes in the order of ``axes``, for itself and for other values of its shape."""
        (own, arrays), (theirs, others) = self.held(), other.held()
        first, second = lay_out_together(axes, True, own, theirs)
        return first.of(arrays), second.of(others)

    def viewed(self, view: Callable[[np.ndarray], np.ndarray]) -> "Array":
        masks = tuple(Mask(view(flags), hides_when) for flags, hides_when in self.masks)
        return Array(view(self.held()[1][0]), masks)

    def hidden(self) -> np.ndarray | np.bool_:
        """Which values are masked; False if none can be."""
        each = [flags.copy("K") if hides_when else ~flags for flags, hides_when in self.masks]
        return reduce(np.logical_or, each) if each else np.False_

    def as_floats(self) -> np.ndarray:
        """The values as float64, copied only if need be, with NaN for the masked."""
        if not self.masks:
            return self.values.astype(np.float64, copy=False)
        with np.errstate(invalid="ignore"):  # A signalling NaN may lie under a null.
            return np.where(self.hidden(), np.nan, self.values.astype(np.float64, copy=False))

    def as_masked(self) -> np.ndarray:
        return np.ma.MaskedArray(self.values, self.hidden()) if self.masks else self.values

    def only(self, where: Plane) -> "Array":
        return Array(self.values, (*self.masks, Mask(np.broadcast_to(where, self.shape), False)))


def mapped(
    function: Elementwise,
    dtypes: Sequence[DTypeLike],
    data: Array,
    *operands: np.ndarray,
    into: np.ndarray | None = None,
) -> list[np.ndarray]:
    results = [np.empty_like(data.values, dtype) for dtype in dtypes] if into is None else [into]
    inputs = [data.values, *operands, *[mask.flags for mask in data.masks]]
    kinds = ["f8"] * (1 + len(operands)) + ["?"] * len(data.masks) + [r.dtype for r in results]
    walk = np.nditer(  # type: ignore[call-overload]
        [*inputs, *results],
        ["external_loop", "buffered", "zerosize_ok"],
        [["readonly"]] * len(inputs) + [["writeonly"]] * len(results),
        kinds,
        casting="unsafe",
        buffersize=_MAP_BLOCK,
    )
    with walk, np.errstate(all="ignore"):
        for blocks in walk:
            x = blocks[0]
            for mask, block in zip(data.masks, blocks[1 + len(operands) :], strict=False):
                x = np.where(block == mask.hides_when, np.nan, x)
            computed = function(x, *blocks[1 : 1 + len(operands)])
            for target, block in zip(blocks[len(inputs) :], computed, strict=True):
                target[...] = block
    return results


def stacked(arrays: Sequence[Array], dtype: DTypeLike | None = None) -> Array:
    own = [array.values for array in arrays]
    if not any(array.masks for array in arrays):
        return Array(np.array(own, dtype))
    with np.errstate(invalid="ignore"):  # As in `Array.as_floats`.
        values = np.array(own, dtype)
    hidden = np.array([np.broadcast_to(array.hidden(), array.shape) for array in arrays])
    return Array(values, (Mask(hidden, True),))


class Table(Data):
    """Columns that each have their own buffer, and are stacked only when that cannot be avoided."""

    def __init__(self, columns: list[Array], rows: int) -> None:
        self.columns, self.shape = columns, (rows, len(columns))
        self.dtype = np.result_type(*set(map(attrgetter("dtype"), columns)))

    def in_memory(self) -> Array:
        flags = all(column.values.dtype == bool for column in self.columns)  # As ``where`` is.
        return stacked(self.columns, bool if flags else self.dtype).viewed(np.transpose)


def table_of(columns: list[Array], rows: int) -> Data:
    if len(columns) != 1:
        return Table(columns, rows) if columns else Array(np.empty((rows, 0)))
    (only,) = columns
    return only.viewed(lambda array: array[:, None]) if only.masks else Array(only.values[:, None])
