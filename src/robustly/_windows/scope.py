"""Windows that move along one axis."""

import dataclasses
import datetime
import functools
import typing
from collections.abc import Sequence
from fractions import Fraction
from typing import Self, TypeAlias, get_args

import numpy as np

from .._containers.box import ArrayBox, Box
from .._containers.labeller import Labeller
from .._containers.unwrap import unwrap
from .._core import checks, durations
from .._core.data.arrays import Array, Data
from .._core.data.gate import FLOAT64
from .._core.data.layout import Storage
from .._core.kinds import NUMBER
from .._core.labels.groups import Grouping
from .._core.pointwise import Flag, Pointwise, declare_points
from .._core.statistic import Statistic
from .._core.types import Closed, Container, Dimension, Integer, Labelled, Number, Plane
from .._groups import keys
from .._jit.instructions.simd import where
from .._jit.types import Real
from .._scopes.scope import Scope
from .._scopes.scoped import Scoped, by_part
from . import bounds, within
from .kernels.blocks import Windows
from .plans import PointRanks, Rolled, RolledForm, Roller, roll_array

Span: TypeAlias = Number | str | datetime.timedelta | np.timedelta64
_CLOSED = get_args(Closed)
EXPANDING = 2**62  # A window that holds everything so far.
_MOST_ROLLERS = 16
LEAST_TO_SCORE = 5  # In a window of time. The spread of fewer values makes any change an alarm.


@dataclasses.dataclass(frozen=True, eq=False)
class Windowed(Scope):
    window: Span  # As it was given.
    windows: Windows
    length: int  # Of the data along its axis.
    least: int  # Fewer values than this give NaN,
    least_to_score: int  # and no score.
    least_to_count: int  # Only this may be 0.
    holds_its_points: bool = True
    step: int = 1
    clock: Box | None = None
    arrangement: within.Arrangement | None = None  # Of the groups, if windows keep within those.
    grouped_by: Scope | None = None
    rollers: dict[tuple, Roller] = dataclasses.field(init=False, default_factory=dict)

    name, weighs, omits_nan = "rolling windows", False, True

    def reduce(
        self, statistic: Rolled, data: Data, nan_policy: str, dtype: np.dtype, weights: Plane
    ) -> Plane:
        if type(data) is Array and self.arrangement is None:
            storage, arrays = data.held()
            key = statistic.form, storage, dtype
            return (self.rollers.get(key) or self._roller(*key)).planes(statistic, arrays)
        (axis,), windows, width, least = self.axes, self.windows, statistic.width, self.least
        if self.arrangement is not None:
            arguments = statistic, axis, self.arrangement, windows, least, dtype
            work = functools.partial(within.roll, *arguments)
            return data.in_lanes({axis: self.length}, work, width, dtype)
        work = functools.partial(roll_array, statistic, axis, windows, least, dtype)
        if self.step > 1 or self.clock is not None or windows.expand:
            return data.in_lanes({axis: -(-self.length // self.step)}, work, width, dtype)
        depth = max(windows.back, windows.ahead, 0)
        return data.overlapping({axis: depth}, work, width, dtype, False)

    def _roller(self, form: RolledForm, storage: Storage, dtype: np.dtype) -> Roller:
        if len(self.rollers) >= _MOST_ROLLERS:
            self.rollers.clear()
        roller = Roller(form, storage, self.axes[0], self.windows, self.least, dtype)
        if roller.is_small:
            self.rollers[form, storage, dtype] = roller
        return roller

    def label(self, labeller: Labeller, plane: Plane, q: np.ndarray | None) -> Labelled:
        return labeller.same_shape(plane, q)

    def score(
        self, pointwise: Pointwise, statistic: Statistic, data: Data, policy: str, dtype: np.dtype
    ) -> Sequence[Plane]:
        if self.arrangement is None and self.step == 1 and not data.is_lazy:
            storage, arrays = data.in_memory().held()
            key = statistic.form, storage, dtype
            roller = self.rollers.get(key) or self._roller(*key)
            if results := roller.scores(statistic, pointwise, arrays):
                return results
        return super().score(pointwise, statistic, data, policy, dtype)

    def for_scores(self) -> Self:
        same = self.least == self.least_to_score
        return self if same else dataclasses.replace(self, least=self.least_to_score)


def length_of(window: Span, times: np.ndarray) -> Fraction:
    """In the unit of numeric times, or else in nanoseconds."""
    if times.dtype.kind in "Mm":
        if durations.is_number(window):
            raise ValueError(
                f"times needs a duration window, such as '6h'; got window={checks.brief(window)}"
            )
        return durations.duration("window", window).nanoseconds
    if not durations.is_number(window):
        raise TypeError(
            f"times must be dates or durations for window={checks.brief(window)}; got "
            f"{times.dtype}, which takes a number as its window"
        )
    length = checks.positive("window", window)
    if isinstance(window, np.floating):
        length = float(str(window))  # A float32 stands for its decimal.
    return Fraction(int(window)) if isinstance(window, checks.INTEGERS) else Fraction(length)


class _Options(typing.NamedTuple):
    least: int | None
    center: bool
    ends: str
    step: int

    @property
    def holds_its_points(self) -> bool:
        return self.center or self.ends in ("right", "both")


def _checked(
    length: int, min_periods: object, center: object, closed: object, step: object
) -> _Options:
    return _Options(
        None if min_periods is None else checks.integer("min_periods", min_periods, 0),
        checks.flag("center", center),
        "right" if closed is None else checks.choice("closed", closed, _CLOSED),
        1 if step is None else min(checks.integer("step", step, 1), max(length, 1)),
    )


def _by_count(
    window: Span, axis: int, length: int, *given: object, groups: Grouping | None = None
) -> Windowed:
    least, center, ends, step = options = _checked(length, *given)
    size, arrangement = checks.integer("window", window, 1), None
    if least is not None and least > size:
        raise ValueError(
            f"min_periods must be at most the window, {size}; got {checks.brief(least)}"
        )
    windows = bounds.by_count(size, center, ends, length)
    if groups is not None:
        arrangement, windows = within.by_count(groups, windows)
    windows = windows._replace(step=step, expand=size == EXPANDING and groups is None)
    least = min(size if least is None else least, length + 1)
    leasts, holds = (least or 1, least or 1, least), options.holds_its_points
    return Windowed((axis,), window, windows, length, *leasts, holds, step, None, arrangement)


_kept_by_count = functools.lru_cache(256, typed=True)(_by_count)  # Not for groups, which are data.


def _is_count(window: Span) -> bool:
    return isinstance(window, checks.INTEGERS) and not isinstance(window, np.timedelta64)


def _by_time(
    window: Span, axis: int, length: int, groups: Grouping | None, clock: Box, options: _Options
) -> Windowed:
    given, arrangement, runs = clock.as_filled_clock(), None, None
    least, center, ends, step = options
    span = length_of(window, given)
    times = bounds.own_copy(np.asarray(given))
    if times.shape != (length,):
        raise ValueError("times changed their shape while they were read")
    if groups is not None:
        arrangement, times, runs = within.by_time(groups, times)
    windows = bounds.by_duration(span, center, ends, times, runs)._replace(step=step)
    leasts = 1, LEAST_TO_SCORE, 1
    if least is not None:
        leasts = least or 1, least or 1, checks.integer("min_periods", least, 0, 2**62)
    holds = options.holds_its_points
    return Windowed((axis,), window, windows, length, *leasts, holds, step, clock, arrangement)


def windowed(
    x: Container,
    window: Span,
    min_periods: Integer | None = None,
    center: bool = False,
    closed: Closed | None = None,
    times: Container = None,
    axis: Dimension = 0,
    step: Integer | None = None,
    groups: Grouping | None = None,
) -> Scoped:
    box = unwrap(x)
    if times is None and (type(window) is int or _is_count(window)):
        along = box.axis_along(axis, None)
        box, length = box if type(box) is ArrayBox else box.without(()), box.extent[along]
        make = _kept_by_count if groups is None else functools.partial(_by_count, groups=groups)
        try:
            return Scoped(box, make(window, along, length, min_periods, center, closed, step))
        except (
            TypeError,
            ValueError,
        ):  # If only since an argument cannot be hashed, this names it.
            _checked(length, min_periods, center, closed, step)
            raise
    if times is None:
        durations.duration("window", window)
    box, along, clock, _ = keys.timed(box, times, axis, "a duration window")
    options = _checked(length := box.extent[along], min_periods, center, closed, step)
    return Scoped(box, _by_time(window, along, length, groups, clock, options))


@declare_points()
def _is_present(x: Real, _: Real, __: Real) -> Flag:
    return where(x == x, 1.0, 0.0)


@by_part
def counts(scoped: Scoped, total: Statistic) -> Labelled:
    """A missing value takes a place like any other."""
    scope = typing.cast(Windowed, scoped.scope)
    (present,) = Scope(()).against(_is_present(), scoped.data, FLOAT64, 0.0, 0.0)
    counting = scoped.within(dataclasses.replace(scope, least=scope.least_to_count))
    return scoped.report(counting.over(unwrap(present).data).planes(total, FLOAT64)[0], NUMBER)


def ranks(scoped: Scoped, data: Data, method: str, as_share: bool) -> Labelled:
    """``data`` is in the order of the scope's own."""
    scope, ranking = typing.cast(Windowed, scoped.scope), PointRanks(method, as_share)
    return scoped.shaped(scope.reduce(ranking, data, "omit", scoped.data.dtype, None)[0])
