"""Windows around each point, and boxes, in any number of dimensions."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from .._adapters.box import Box
from .._adapters.companions import read_weights, with_one_number
from .._adapters.unwrap import unwrap
from .._engine import checks, filtering, footprints
from .._engine.boxes import reduce_boxes
from .._engine.data import Data, Planes
from .._engine.kinds import NUMBER, Kind
from .._engine.pointwise import Pointwise
from .._engine.statistic import Statistic
from .._engine.types import Axis, Container, Dimension, Integer, Number
from .base import FLOAT64, Results, Scope, by_part

_Named: TypeAlias = Mapping[Dimension, Integer] | Mapping[str, int]
Sides: TypeAlias = Integer | Sequence[Integer] | _Named
Neighbours: TypeAlias = tuple[Integer, ...] | list[int] | _Named  # Not a rolling window.


def _named_axes(box: Box, name: str, sides: Any, axes: Any) -> tuple[list[int], Any]:
    """The axes in the order that they were given, and the sides that go with them."""
    if isinstance(sides, Mapping):
        if axes is not None:
            raise TypeError(f"{name} names its own axes, so axes must be left out")
        axes, sides = list(sides), list(sides.values())
    if not box.extent:
        raise ValueError(f"{box.name} must have at least one dimension; got a single value")
    if axes is None:
        return list(range(len(box.extent))), sides
    listed = (
        list(axes)
        if isinstance(axes, Sequence | np.ndarray) and not isinstance(axes, str)
        else [axes]
    )
    box.axes(listed)  # None may repeat.
    return [box.one_axis(axis) for axis in listed], sides


def _default_axes(box: Box, sides: Sides | None, footprint: Container = None) -> Axis:
    """A frame's columns are kept apart, unless a side is given for them too."""
    if box.column_names is None or isinstance(sides, Mapping):
        return None
    if footprint is not None:
        return 0 if np.asanyarray(footprint).ndim == 1 else None
    return 0 if np.size(np.array(sides, object)) == 1 else None


class _Spatial(Scope[Results]):
    _sides: dict[int, int]  # For the axes that it spans.

    @property
    def _along(self) -> tuple[int, ...]:
        return tuple(sorted(self._sides))

    def _held(self, data: Data) -> Data:
        return data.with_shape()

    def _own_sides(self, box: Box) -> dict[int, int]:
        """The sides by the axes of a column or variable."""
        names = [box.dimension_name(axis) for axis in range(len(box.extent))]
        if None in names:
            return self._sides
        by_name = {self._box.dimension_name(axis): side for axis, side in self._sides.items()}
        return {axis: by_name[name] for axis, name in enumerate(names) if name in by_name}

    def _on(self, box: Box, axes: tuple[int, ...]) -> Self:
        return super()._on(box, axes)._twin(_sides=self._own_sides(box))

    @by_part
    def _counts(self, count: Statistic) -> Any:
        counts = self._under("omit")._planes(count, FLOAT64, self._data)[0]
        return self._label(counts.astype(np.int64), NUMBER)


class Neighboring(_Spatial[Results]):
    def __init__(
        self,
        x: Container,
        size: Sides | None,
        footprint: Container,
        mode: str,
        cval: Number,
        axes: Axis,
        min_periods: Integer,
        size_name: str = "size",
        origin: Integer | Sequence[Integer] = 0,
    ) -> None:
        box = unwrap(x)
        axes = _default_axes(box, size, footprint) if axes is None else axes
        spanned, size = _named_axes(box, size_name, size, axes)
        self._sides = dict.fromkeys(spanned, 1)
        self._open(box, self._along)
        self._footprint = footprints.footprint(
            box.extent, spanned, size, footprint, mode, cval, min_periods, size_name, origin
        )

    def _on(self, box: Box, axes: tuple[int, ...]) -> Self:
        twin, flags = super()._on(box, axes), self._footprint.flags
        own = [box.dimension_name(axis) for axis in range(len(box.extent))]
        if None in own:
            return twin
        places = {self._box.dimension_name(axis): axis for axis in range(flags.ndim)}
        kept = [places[name] for name in own]
        lacking = [axis for axis in range(flags.ndim) if axis not in kept]
        shadow = flags.transpose(kept + lacking).any(axis=tuple(range(len(kept), flags.ndim)))
        return twin._twin(_footprint=self._footprint._replace(flags=np.asarray(shadow)))

    @property
    def _holds_its_points(self) -> bool:
        flags = self._footprint.flags
        return bool(flags[tuple(side // 2 for side in flags.shape)])

    @property
    def _counted_footprint(self) -> footprints.Footprint:
        """With its constant counted from the data's origin."""
        footprint, measure = self._footprint, self._box.measure
        if measure is None or not footprint.adds_constant:
            return footprint
        return footprint._replace(cval=float(footprint.cval - measure.origin))

    def _planes(
        self, statistic: Statistic, dtype: np.dtype, data: Data, weights: Container = None
    ) -> Any:
        if weights is not None:
            raise TypeError("weights are not supported in neighbourhoods")
        statistic = with_one_number(self._box, statistic, "in neighbourhoods")
        footprint = self._counted_footprint
        work = functools.partial(filtering.filtered, statistic, footprint, dtype)
        return data.overlapping(footprint, work, statistic.width, dtype)

    def _placed(self, plane: Any, kind: Kind, q: np.ndarray | None) -> Any:
        return self._box.dressed(self._box.same_shape(plane, q), kind)

    def _score(self, pointwise: Pointwise, statistic: Statistic) -> Sequence[Any]:
        if self._data.is_lazy:
            return super()._score(pointwise, statistic)
        footprint, dtype = self._counted_footprint, self._box.data.dtype
        return filtering.scored(statistic, pointwise, footprint, dtype, self._data.in_memory())


class Tiled(_Spatial[Results]):
    def __init__(self, x: Container, shape: Sides, nan_policy: str, of_image: bool = False) -> None:
        self._nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        box = unwrap(x)
        name, axes = ("box", None) if of_image else ("shape", _default_axes(box, shape))
        spanned, given = _named_axes(box, name, shape, axes)
        sides = zip(spanned, footprints.sides(name, given, len(spanned)), strict=True)
        self._sides = {axis: min(side, max(box.extent[axis], 1)) for axis, side in sides}
        self._open(box, self._along)

    def _under(self, nan_policy: str | None) -> Self:
        if nan_policy is None:
            return self
        return self._twin(_nan_policy=checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES))

    def _planes(
        self, statistic: Statistic, dtype: np.dtype, data: Data, weights: Container = None
    ) -> Any:
        statistic = with_one_number(self._box, statistic, "for blocks")
        every = tuple(range(len(data.shape)))
        others = [] if weights is None else [read_weights(self._box, weights, every)]
        sides = [self._sides.get(axis, 1) for axis in every]
        work = functools.partial(reduce_boxes, statistic, sides, self._nan_policy, dtype)
        return data.condensed(self._sides, work, Planes(statistic.width, dtype), *others)

    def _placed(self, plane: Any, kind: Kind, q: np.ndarray | None) -> Any:
        box = self._box.coarsened(self._sides)
        return box.dressed(box.same_shape(plane, q), kind)

    def _spread(self, plane: Any) -> Any:
        for axis, side in self._sides.items():
            plane = np.take(plane, np.arange(self._data.shape[axis]) // side, axis)
        return plane
