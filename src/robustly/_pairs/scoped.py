"""A statistic of two variables in any scope: finds the second variable, and picks the plan."""

import functools

import numpy as np

from .._containers.box import ArrayBox, Box
from .._containers.companions import lined_up_with
from .._containers.frames import FrameBox
from .._containers.unwrap import unwrap
from .._core.data.arrays import Data
from .._core.data.gate import FLOAT64
from .._core.types import Container, Plane
from .._groups.scope import Grouped
from .._kernels.status import OK, TOO_FEW
from .._scopes.scoped import Scoped
from .._slices.scope import Slices
from .._windows.scope import Windowed
from .declaration import PairStatistic
from .plans import in_shape, reduce_pairs
from .rolling import roll_pairs_along

SCOPES = Slices, Grouped, Windowed


def with_named(scoped: Scoped, whole: Box | None, other: Container) -> tuple[Scoped, Container]:
    """If the other variable is a name: its column, which is then no longer data.

    ``whole`` is the frame that the data was picked from.
    """
    box = scoped.box
    if not isinstance(other, str):
        return scoped, other
    if whole is not None and other not in (box.member_names or ()):
        return scoped, whole.named(other)
    column = box.named(other)
    if isinstance(box, FrameBox) and box.column_names == [other]:
        raise ValueError(f"{other!r} is the only column of {box.name}, so it has none to go with")
    return scoped.on(box.without([other]), scoped.scope.axes), column


def values_of(data: Data) -> Plane:
    """An array, which may be masked or lazy."""
    return vars(data.with_shape())["array"] if data.is_lazy else data.in_memory().as_masked()


def lined_up(scoped: Scoped, other: Box, values: Plane) -> Plane:
    """The ``values`` of the other variable, with their axes where the data has them."""
    box, axes, shape = scoped.box, scoped.scope.axes, scoped.data.with_shape().shape
    if type(other) in (Box, ArrayBox) and values.shape == shape:
        return values
    named = type(other) is type(box) and hasattr(other.source, "dims")
    if not (named or values.shape in (shape, tuple(shape[axis] for axis in axes))):
        first = "x" if other.name == "y" else "y"
        raise ValueError(
            f"{other.name} must have the shape of {first}, {shape}, or lie along its axis; "
            f"got shape {values.shape}"
        )
    return lined_up_with(box, other, values, None if values.ndim == len(shape) else axes)


def _in_windows(
    statistic: PairStatistic, scope: Windowed, dtype: np.dtype, x: Data, y: Plane
) -> Plane:
    (axis,), windows, slots = scope.axes, scope.windows, statistic.declared.slots
    statistic = statistic._replace(least=max(statistic.least, scope.least))
    work = functools.partial(roll_pairs_along, statistic, axis, windows, scope.arrangement, dtype)
    if scope.arrangement is None and scope.step == 1 and windows.by_count:
        depths = {axis: max(windows.back, windows.ahead, 0)}
        return x.overlapping(depths, work, slots, dtype, False, y)
    return x.in_lanes({axis: -(-scope.length // scope.step)}, work, slots, dtype, y)


def pair_planes(
    scoped: Scoped, statistic: PairStatistic, x: Data, y: Plane, dtype: np.dtype = FLOAT64
) -> Plane:
    """One unlabelled plane a slot. ``x`` stands for the data, and ``y`` is `lined_up` with it."""
    scope, policy, x = scoped.scope, scoped.nan_policy, x.with_shape()
    if x.is_lazy and 0 not in x.shape:
        from . import lazy

        y = lazy.in_chunks_of(x, y)  # type: ignore[arg-type]
        if isinstance(scope, Slices) and scope.axes and statistic.declared.takes_products:
            return lazy.merge_slices(statistic, scope.axes, policy, dtype, x, y)  # type: ignore[arg-type]
    else:
        y = y if isinstance(y, np.ndarray) else unwrap(y).data.in_memory().as_masked()
        y = in_shape(y, x.shape)
    if isinstance(scope, Windowed):
        return _in_windows(statistic, scope, dtype, x, y)
    groups, quiet = scope.groups, OK if scope.clock is None else TOO_FEW  # A bin may be empty.
    work = functools.partial(reduce_pairs, statistic, scope.axes, groups, policy, quiet, dtype)
    lengths = dict.fromkeys(scope.axes, None if groups is None else len(groups.keys))
    return x.in_lanes(lengths, work, statistic.declared.slots, dtype, y)
