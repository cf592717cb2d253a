"""Unlabelled data, and the four things that can be done to it: reduce, group, roll and map."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._drivers.windows.blocks import Windows
from .._kernels.status import OUT_OF_RANGE, UNCONVERGED
from . import shortcuts
from .diagnostics import report
from .footprints import Footprint
from .gate import PLAIN_DTYPES, Mask, result_dtype
from .grouped import reduce_groups, reduce_together
from .groups import Grouping
from .layout import Layout, lay_out, lay_out_beside
from .pointwise import Pointwise, score_array
from .reduction import in_place, lane_runner, reduce_layout
from .statistic import Statistic, cast
from .user_functions import run_statistic
from .windows import Rolled, roll_layout, roll_scored, roll_small

LONG_COLUMN = 1 << 12  # Shorter columns are quicker stacked than one at a time.
_MAP_BLOCK = 1 << 14

Elementwise = Callable[..., Sequence[np.ndarray]]


class Planes(NamedTuple):
    """What a function of some boxes gives."""

    width: int
    dtype: np.dtype
    per_box: int = 1  # Its results for each, along any axis that the boxes span.


class Data:
    """By default, operations are those of ``in_memory()``. A ``dtype`` argument is the results'."""

    shape: tuple[int, ...]
    dtype: np.dtype  # Of results.
    is_lazy = False

    def in_memory(self) -> "Array":
        raise NotImplementedError

    def with_shape(self) -> "Data":
        """Itself, or an error if the shape is not known."""
        return self

    def only(self, where: Any) -> "Data":
        return self.in_memory().only(where)

    def reduce(
        self,
        statistic: Statistic,
        axes: tuple[int, ...],
        nan_policy: str,
        dtype: np.dtype,
        weights: Any = None,
    ) -> Any:
        return self.in_memory().reduce(statistic, axes, nan_policy, dtype, weights)

    def reduce_groups(
        self,
        statistic: Statistic,
        axis: int,
        groups: Grouping,
        nan_policy: str,
        dtype: np.dtype,
        weights: Any = None,
    ) -> Any:
        return self.in_memory().reduce_groups(statistic, axis, groups, nan_policy, dtype, weights)

    def reduce_groups_once(
        self, statistics: Sequence[Statistic], axis: int, groups: Grouping, nan_policy: str
    ) -> list[Any]:
        """`reduce_groups` for several statistics, which share the work of gathering."""
        return [self.reduce_groups(s, axis, groups, nan_policy, self.dtype) for s in statistics]

    def along(
        self, axis: int, function: Callable[["Array"], np.ndarray], width: int, dtype: np.dtype
    ) -> Any:
        """Planes in the shape of the data, from a function of whole lanes."""
        return function(self.in_memory())

    def condensed(
        self, sides: Mapping[int, int], function: Callable[..., Any], planes: Planes, *others: Any
    ) -> Any:
        """Planes from ``function(array, *others)``, which takes whole boxes of these sides.

        The ``others`` have the shape of the data.
        """
        return function(self.in_memory(), *others)

    def overlapping(
        self, footprint: Footprint, function: Callable[["Array"], Any], width: int, dtype: np.dtype
    ) -> Any:
        """Planes in the shape of the data, from a function of each point's surroundings."""
        return function(self.in_memory())

    def thinned(self, axis: int, step: int) -> "Data":
        at = (*[slice(None)] * axis, slice(None, None, step))
        return self.in_memory().viewed(lambda array: array[at])

    def roll(
        self, statistic: Rolled, axis: int, windows: Windows, least: int, dtype: np.dtype
    ) -> Any:
        return self.in_memory().roll(statistic, axis, windows, least, dtype)

    def map(self, function: Elementwise, dtypes: Sequence[Any], *operands: Any) -> Sequence[Any]:
        """Gather a function of float64 blocks, in which missing values are NaN."""
        return self.in_memory().map(function, dtypes, *operands)

    def score(
        self, pointwise: Pointwise, dtype: np.dtype, operands: Sequence[Any]
    ) -> Sequence[Any]:
        """The results of a formula of each point, and of two planes that broadcast against it."""
        return self.in_memory().score(pointwise, dtype, operands)

    def roll_and_score(
        self, statistic: Statistic, pointwise: Pointwise, axis: int, windows: Windows, least: int
    ) -> Sequence[Any]:
        """`score`, against the two results of each point's window."""
        planes = self.roll(statistic, axis, windows, least, np.dtype(np.float64))
        return self.score(pointwise, self.dtype, statistic.named(planes))

    def blocks(self) -> Iterable["Array"]:
        """Parts that each fit in memory."""
        return [self.in_memory()]

    def with_values(self, values: Any) -> "Data":
        return Array(values, self.in_memory().masks)


class Array(Data):
    def __init__(self, values: np.ndarray, masks: tuple[Mask, ...] = ()) -> None:
        self.values, self.masks = values, masks
        self.shape, self.dtype = values.shape, result_dtype(values.dtype)

    def in_memory(self) -> "Array":
        return self

    def _own_view(self) -> np.ndarray:
        """With its own shape and dtype, which the caller could otherwise set."""
        values = self.values.view()
        if values.shape != self.shape or values.dtype.char not in PLAIN_DTYPES:
            raise ValueError(
                f"x was changed in place, from shape {self.shape} to {values.dtype} of shape "
                f"{values.shape}; make its groups or windows again"
            )
        return values

    def lay_out(self, axes: Sequence[int], weights: Any = None, in_order: bool = False) -> Layout:
        return lay_out(self._own_view(), self.masks, axes, weights, in_order)

    def lay_out_beside(self, other: "Array", axes: Sequence[int]) -> tuple[Layout, np.ndarray]:
        pair = (self._own_view(), self.masks), (other._own_view(), other.masks)
        return lay_out_beside(*pair, axes)

    def viewed(self, view: Callable[[np.ndarray], np.ndarray]) -> "Array":
        masks = tuple(Mask(view(flags), hides_when) for flags, hides_when in self.masks)
        return Array(view(self._own_view()), masks)

    def hidden(self) -> Any:
        """Which values are masked; False if none can be."""
        hidden: Any = False
        for flags, hides_when in self.masks:
            hidden = hidden | (flags if hides_when else ~flags)
        return hidden

    def as_floats(self) -> np.ndarray:
        """The values as float64, copied only if need be, with NaN for the masked."""
        floats = self.values.astype(np.float64, copy=False)
        return np.where(self.hidden(), np.nan, floats) if self.masks else floats

    def as_masked(self) -> np.ndarray:
        return np.ma.MaskedArray(self.values, self.hidden()) if self.masks else self.values

    def only(self, where: Any) -> "Array":
        return Array(self.values, (*self.masks, Mask(np.broadcast_to(where, self.shape), False)))

    def reduce(
        self,
        statistic: Statistic,
        axes: tuple[int, ...],
        nan_policy: str,
        dtype: np.dtype,
        weights: Any = None,
    ) -> Any:
        if not self.masks:
            planes = shortcuts.reduce_plain(statistic, self._own_view(), axes, nan_policy, weights)
            if planes is not None:
                return cast(planes, dtype)
        planes, status = self.reduce_quietly(statistic, axes, nan_policy, dtype, weights)
        statistic.report(status, nan_policy)
        return planes

    def reduce_quietly(
        self,
        statistic: Statistic,
        axes: tuple[int, ...],
        nan_policy: str,
        dtype: np.dtype,
        weights: Any = None,
    ) -> tuple[np.ndarray, int]:
        """With its status, for a part of a result."""
        layout = self.lay_out(axes, weights, statistic.estimator.keeps_order)
        return run_statistic(reduce_layout, statistic, layout, nan_policy == "omit", dtype)

    def reduce_groups(
        self,
        statistic: Statistic,
        axis: int,
        groups: Grouping,
        nan_policy: str,
        dtype: np.dtype,
        weights: Any = None,
    ) -> np.ndarray:
        layout = self.lay_out((axis,), weights)
        omit = nan_policy == "omit"
        planes, status = run_statistic(reduce_groups, statistic, layout, axis, groups, omit, dtype)
        statistic.report(status, nan_policy)
        return planes

    def reduce_groups_once(
        self, statistics: Sequence[Statistic], axis: int, groups: Grouping, nan_policy: str
    ) -> list[Any]:
        if len(self.shape) > 1:
            return super().reduce_groups_once(statistics, axis, groups, nan_policy)
        layout, omit = self.lay_out((axis,)), nan_policy == "omit"
        found = reduce_together(statistics, layout, groups, omit, self.dtype)
        for statistic, (_, status) in zip(statistics, found, strict=True):
            statistic.report(status, nan_policy)
        return [planes for planes, _ in found]

    def roll(
        self, statistic: Rolled, axis: int, windows: Windows, least: int, dtype: np.dtype
    ) -> Any:
        if (
            not self.masks
            and (planes := roll_small(statistic, self._own_view(), windows, least)) is not None
        ):
            return cast(planes, dtype)
        layout = self.lay_out((axis,))
        planes, status = run_statistic(roll_layout, statistic, layout, axis, windows, least, dtype)
        report(status & UNCONVERGED, "omit")
        return planes

    def roll_and_score(
        self, statistic: Statistic, pointwise: Pointwise, axis: int, windows: Windows, least: int
    ) -> Sequence[Any]:
        layout = self.lay_out((axis,))
        results, status = roll_scored(
            statistic, pointwise, layout, axis, windows, least, self.dtype
        )
        if status & OUT_OF_RANGE:
            return super().roll_and_score(statistic, pointwise, axis, windows, least)
        pointwise.report(status)
        return results

    def score(
        self, pointwise: Pointwise, dtype: np.dtype, operands: Sequence[Any]
    ) -> Sequence[Any]:
        return score_array(
            pointwise, self._own_view(), self.masks, pointwise.dtypes(dtype), operands
        )

    def map(
        self, function: Elementwise, dtypes: Sequence[Any], *operands: Any, into: Any = None
    ) -> Sequence[Any]:
        results = (
            [np.empty_like(self.values, dtype) for dtype in dtypes] if into is None else [into]
        )
        inputs = [self.values, *operands, *[mask.flags for mask in self.masks]]
        kinds = ["f8"] * (1 + len(operands)) + ["?"] * len(self.masks) + [r.dtype for r in results]
        access: Any = [["readonly"]] * len(inputs) + [["writeonly"]] * len(results)
        flags: Any = ["external_loop", "buffered", "zerosize_ok"]
        walk = np.nditer(
            [*inputs, *results], flags, access, kinds, casting="unsafe", buffersize=_MAP_BLOCK
        )
        with walk, np.errstate(all="ignore"):
            for blocks in walk:
                x = blocks[0]
                for mask, block in zip(self.masks, blocks[1 + len(operands) :], strict=False):
                    x = np.where(block == mask.hides_when, np.nan, x)
                computed = function(x, *blocks[1 : 1 + len(operands)])
                for target, block in zip(blocks[len(inputs) :], computed, strict=True):
                    target[...] = block
        return results


class Table(Data):
    """Columns that each have their own buffer, and are stacked only when that cannot be avoided."""

    def __init__(self, columns: list[Array], rows: int) -> None:
        self._columns, self.shape = columns, (rows, len(columns))
        self.dtype = np.result_type(*[column.dtype for column in columns] or [np.dtype(float)])

    @property
    def columns(self) -> list[Array]:
        return self._columns

    def in_memory(self) -> Array:
        if not self.columns:
            return Array(np.empty(self.shape))
        if len(self.columns) == 1:
            (only,) = self.columns
            return only.viewed(lambda array: array[:, None])
        parts = [column.values for column in self.columns]
        flags = all(part.dtype == bool for part in parts)  # They may be a ``where``.
        values = np.stack(parts, dtype=bool if flags else self.dtype).T
        if not any(column.masks for column in self.columns):
            return Array(values)
        hidden = np.stack([np.broadcast_to(c.hidden(), c.shape) for c in self.columns]).T
        return Array(values, (Mask(hidden, True),))

    def reduce(
        self,
        statistic: Statistic,
        axes: tuple[int, ...],
        nan_policy: str,
        dtype: np.dtype,
        weights: Any = None,
    ) -> Any:
        apart = axes == (0,) and self.shape[0] >= LONG_COLUMN and self.columns
        if not apart or weights is not None or statistic.given is not None:
            return super().reduce(statistic, axes, nan_policy, dtype, weights)
        planes, status = np.empty((statistic.width, self.shape[1]), dtype), 0
        layouts, rows = [column.lay_out(axes) for column in self.columns], self.shape[0]
        alike = len({len(column.masks) for column in self.columns}) == 1
        if alike and statistic.borrows(rows) and not lane_runner(statistic, rows):
            statistic.report(in_place(statistic, layouts, nan_policy == "omit", planes), nan_policy)
            return planes
        for i, layout in enumerate(layouts):
            planes[:, i], flags = run_statistic(
                reduce_layout, statistic, layout, nan_policy == "omit", dtype
            )
            status |= flags
        statistic.report(status, nan_policy)
        return planes
