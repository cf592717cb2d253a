"""Windows around each point, and boxes, in any number of dimensions."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Self, TypeAlias

import numpy as np

from .._containers.box import Box
from .._containers.labeller import Labeller
from .._containers.unwrap import unwrap
from .._core.data.arrays import Data, Planes
from .._core.data.layout import Shape
from .._core.pointwise import Pointwise
from .._core.statistic import Statistic
from .._core.types import Axis, Container, Dimension, Integer, Labelled, Number, Plane
from .._scopes.scope import Scope
from .._scopes.scoped import Scoped
from . import footprints, plans
from .boxes import reduce_boxes
from .footprints import Footprint

_Named: TypeAlias = Mapping[Dimension, Integer] | Mapping[str, int]
Sides: TypeAlias = Integer | Sequence[Integer] | _Named
Neighbours: TypeAlias = tuple[Integer, ...] | list[int] | _Named  # Not a rolling window.


def _named_axes(box: Box, name: str, sides: object, axes: object) -> tuple[list[int], object]:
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


def _places_in(before: Box, box: Box) -> list[int] | None:
    """Which of a dataset's axes those of one of its variables are; None if they have no names."""
    own = [box.dimension_name(axis) for axis in range(len(box.extent))]
    places = {before.dimension_name(axis): axis for axis in range(len(before.extent))}
    return None if None in own else [places[name] for name in own]


@dataclasses.dataclass(frozen=True, eq=False)
class Neighboring(Scope):
    footprint: Footprint

    name, weighs, omits_nan = "neighbourhoods", False, True

    @property
    def holds_its_points(self) -> bool:  # type: ignore[override]
        flags = self.footprint.flags
        return bool(flags[tuple(side // 2 for side in flags.shape)])

    def reduce(
        self, statistic: Statistic, data: Data, nan_policy: str, dtype: np.dtype, weights: Plane
    ) -> Plane:
        footprint = self.footprint
        work = functools.partial(plans.filtered, statistic, footprint, dtype)
        depths = {axis: side // 2 for axis, side in enumerate(footprint.flags.shape)}
        return data.overlapping(depths, work, statistic.width, dtype, footprint.wraps)

    def label(self, labeller: Labeller, plane: Plane, q: np.ndarray | None) -> Labelled:
        return labeller.same_shape(plane, q)

    def score(
        self, pointwise: Pointwise, statistic: Statistic, data: Data, policy: str, dtype: np.dtype
    ) -> Sequence[Plane]:
        if data.is_lazy:
            return super().score(pointwise, statistic, data, policy, dtype)
        return plans.scored(statistic, pointwise, self.footprint, dtype, data.in_memory())

    def but(self, **changes: object) -> Self:
        return type(self)(self.axes, self.footprint._replace(**changes))  # type: ignore[arg-type]

    def moved(self, before: Box, box: Box, axes: Shape) -> Self:
        flags, kept = self.footprint.flags, _places_in(before, box)
        if kept is None:
            return self
        lacking = [axis for axis in range(flags.ndim) if axis not in kept]
        shadow = flags.transpose(kept + lacking).any(axis=tuple(range(len(kept), flags.ndim)))
        return type(self)(axes, self.footprint._replace(flags=np.asarray(shadow)))

    def counted_from(self, origin: int) -> Self:
        adds = self.footprint.adds_constant
        return self.but(cval=float(self.footprint.cval - origin)) if adds else self


def neighboring(
    x: Container,
    size: Sides | None,
    footprint: Container = None,
    mode: str = "shrink",
    cval: Number = 0.0,
    axes: Axis = None,
    min_periods: Integer = 1,
    size_name: str = "size",
    origin: Integer | Sequence[Integer] = 0,
) -> Scoped:
    box = unwrap(x)
    axes = _default_axes(box, size, footprint) if axes is None else axes
    spanned, sides = _named_axes(box, size_name, size, axes)
    arguments = box.extent, tuple(spanned), sides, footprint, mode, cval, min_periods, size_name
    boxed = footprint is None and type(sides) is int and type(origin) is int
    small = boxed and 0 < sides <= _KEPT_CELLS ** (1 / max(len(spanned), 1))  # type: ignore[operator]
    plain = small and (type(mode), type(cval), type(min_periods)) == (str, float, int)
    made = (_kept_footprint if plain else footprints.footprint)(*arguments, origin)
    return Scoped(box, Neighboring(tuple(sorted(spanned)), made))


_KEPT_CELLS = 1 << 14
_kept_footprint = functools.lru_cache(64)(footprints.footprint)


@dataclasses.dataclass(frozen=True, eq=False)
class Tiled(Scope):
    sides: Mapping[int, int]  # For the axes that it spans.

    name = "blocks"

    def reduce(
        self, statistic: Statistic, data: Data, nan_policy: str, dtype: np.dtype, weights: Plane
    ) -> Plane:
        sides = [self.sides.get(axis, 1) for axis in range(len(data.shape))]
        work = functools.partial(reduce_boxes, statistic, sides, nan_policy, dtype)
        others = () if weights is None else (weights,)
        return data.condensed(self.sides, work, Planes(statistic.width, dtype), *others)

    def label(self, labeller: Labeller, plane: Plane, q: np.ndarray | None) -> Labelled:
        return labeller.coarsened(self.sides).same_shape(plane, q)

    def spread(self, plane: Plane, shape: Shape) -> Plane:
        for axis, side in self.sides.items():
            plane = np.take(plane, np.arange(shape[axis]) // side, axis)
        return plane

    def moved(self, before: Box, box: Box, axes: Shape) -> Self:
        kept = _places_in(before, box)
        if kept is None:
            return self
        return type(self)(
            axes, {a: self.sides[was] for a, was in enumerate(kept) if was in self.sides}
        )


def tiled(x: Container, shape: Sides, nan_policy: str, of_image: bool = False) -> Scoped:
    box = unwrap(x)
    name, axes = ("box", None) if of_image else ("shape", _default_axes(box, shape))
    spanned, given = _named_axes(box, name, shape, axes)
    named = zip(spanned, footprints.sides(name, given, len(spanned)), strict=True)
    sides = {axis: min(side, max(box.extent[axis], 1)) for axis, side in named}
    return Scoped(box, Tiled(tuple(sorted(sides)), sides), nan_policy)
