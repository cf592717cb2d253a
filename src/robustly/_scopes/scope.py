"""The few things that slices, groups, windows and blocks each do in their own way."""

import dataclasses
import typing
from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar, Self

import numpy as np

from .._containers.box import Box
from .._containers.labeller import Labeller
from .._core.data.arrays import Data
from .._core.data.gate import FLOAT64
from .._core.data.layout import Shape
from .._core.labels.groups import Grouping
from .._core.pointwise import Pointwise, score_array
from .._core.statistic import Statistic
from .._core.types import Labelled, Plane


@dataclasses.dataclass(frozen=True, eq=False)
class Scope:
    """A way to divide data into samples. It holds no data, and never changes.

    A new one needs `reduce` and `label`, and `spread` unless it has a sample for each point.
    """

    axes: Shape  # Those that its samples span, in order.

    name: ClassVar[str] = "slices"  # For errors.
    weighs: ClassVar[bool] = True
    omits_nan: ClassVar[bool] = False  # Always, so that it takes no other policy.
    takes_per_slice: ClassVar[bool] = False  # An argument with a value for each sample.

    # What a scope may have, as a field or as a property.
    keepdims = False  # Whether it reshapes planes that need no labels.
    step = 1  # Only the points this far apart along its axis get results.
    holds_its_points = True  # Whether each point is among the values that it is scored against.
    clock = typing.cast(Box | None, None)  # The times that it follows.
    groups = typing.cast(Grouping | None, None)
    grouped_by = typing.cast("Scope | None", None)  # The groups that its windows keep within.
    key_columns = typing.cast(Mapping[str, Labelled], {})  # Where results have no index for keys.

    def reduce(
        self, statistic: Statistic, data: Data, nan_policy: str, dtype: np.dtype, weights: Plane
    ) -> Plane:
        """One unlabelled plane of results a slot. Any ``weights`` have the shape of the data."""
        raise NotImplementedError

    def label(self, labeller: Labeller, plane: Plane, q: np.ndarray | None) -> Labelled:
        """A plane in the caller's container. Any quantiles ``q`` lead its shape."""
        raise NotImplementedError

    def spread(self, plane: Plane, shape: Shape) -> Plane:
        """A plane that broadcasts against data of this shape, with each point's own result."""
        return plane

    def against(
        self, pointwise: Pointwise, data: Data, dtype: np.dtype, first: Plane, second: Plane
    ) -> Sequence[Plane]:
        """Results for each point, from two planes."""
        operands = self.spread(first, data.shape), self.spread(second, data.shape)
        points = data if self.step == 1 else data.thinned(self.axes[0], self.step)
        work = partial(score_array, pointwise, dtype)
        return points.pointwise(work, pointwise.declared.dtypes(dtype), *operands)

    def score(
        self, pointwise: Pointwise, statistic: Statistic, data: Data, policy: str, dtype: np.dtype
    ) -> Sequence[Plane]:
        """The same from the two results of a statistic, which a scope need not keep."""
        first, second = self.reduce(statistic, data, policy, FLOAT64, None)
        return self.against(pointwise, data, dtype, first, second)

    def held(self, data: Data, box: Box) -> Data:
        """The data as it needs it, or an error."""
        return data.with_shape()

    def moved(self, before: Box, box: Box, axes: Shape) -> Self:
        """Itself on a column or variable, whose axes may differ."""
        return dataclasses.replace(self, axes=axes)

    def counted_from(self, origin: int) -> Self:
        """Itself on values that have had an origin taken off."""
        return self

    def for_scores(self) -> Self:
        return self
