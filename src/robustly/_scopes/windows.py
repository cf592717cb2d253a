"""Windows that move along one axis."""

import datetime
import functools
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Self, TypeAlias, get_args

import numpy as np

from .._adapters import keys
from .._adapters.box import Box
from .._adapters.companions import with_one_number
from .._adapters.unwrap import unwrap
from .._drivers.windows import Windows
from .._engine import checks, durations, window_bounds, within
from .._engine.data import Array, Data
from .._engine.groups import Grouping
from .._engine.kinds import NUMBER, Kind
from .._engine.pointwise import Flag, Pointwise, declare_points
from .._engine.statistic import NO_INTS, Statistic
from .._engine.types import Closed, Container, Dimension, Integer, Number
from .._engine.windows import PointRanks, Rolled
from .._jit.simd import where
from .._jit.types import Real
from .along import AlongAxis
from .base import FLOAT64, Results, Stretches, by_part

Span: TypeAlias = Number | str | datetime.timedelta | np.timedelta64
_CLOSED = get_args(Closed)
EXPANDING = 2**62  # A window that holds everything so far.
LEAST_TO_SCORE = 5  # In a window of time. The spread of fewer values makes any change an alarm.


@declare_points()
def _is_present(x: Real, _: Real, __: Real) -> Flag:
    return where(x == x, 1.0, 0.0)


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


class Windowed(AlongAxis[Results]):
    _windows: Windows
    _arrangement: within.Arrangement | None = None  # Of the groups, if windows keep within those.
    _looks_back = False  # Only, so that a window leaves its own point out.
    _least_to_score: int | None = None  # Where it differs from that for statistics.

    def __init__(
        self,
        x: Container,
        window: Span,
        min_periods: Integer | None,
        center: bool,
        closed: Closed | None,
        times: Container,
        axis: Dimension,
        step: Integer | None = None,
        groups: Grouping | None = None,
    ) -> None:
        ends = "right" if closed is None else checks.choice("closed", closed, _CLOSED)
        center, box, self._window = checks.flag("center", center), unwrap(x), window
        self._looks_back = ends in ("left", "neither") and not center
        least = None if min_periods is None else checks.integer("min_periods", min_periods, 0)
        counted = isinstance(window, checks.INTEGERS) and not isinstance(window, np.timedelta64)
        if counted and times is None:
            self._open(box.without(()), (box.axis_along(axis, None),))
            self._count_off(checks.integer("window", window, 1), least, center, ends, groups)
        else:
            if times is None:
                durations.duration("window", window)
            rest, along, clock, _ = keys.timed(box, times, axis, "a duration window")
            self._open(rest, (along,))
            self._time_off(clock, center, ends, groups)
            self._clock = clock
            self._least = 1 if least is None else checks.integer("min_periods", least, 0, 2**62)
            self._least_to_score = LEAST_TO_SCORE if least is None else None
        if step is not None:
            step = min(checks.integer("step", step, 1), max(self._length, 1))
            self._windows = self._windows._replace(step=step)

    @property
    def _length(self) -> int:
        return self._box.extent[self._axis]

    @property
    def _holds_its_points(self) -> bool:
        return not self._looks_back

    def _scoring(self, nan_policy: str | None) -> Self:
        scope, least = super()._scoring(nan_policy), self._least_to_score
        return scope if least is None else scope._twin(_least=least)

    def _count_off(
        self, size: int, least: int | None, center: bool, ends: str, groups: Grouping | None
    ) -> None:
        if least is not None and least > size:
            raise ValueError(
                f"min_periods must be at most the window, {size}; got {checks.brief(least)}"
            )
        length = self._length
        self._windows = window_bounds.by_count(size, center, ends, length)
        self._least = min(size if least is None else least, length + 1)
        if groups is not None:
            self._arrangement, self._windows = within.by_count(groups, self._windows)
        elif size == EXPANDING:
            self._windows = self._windows._replace(expand=True)

    def _time_off(self, clock: Box, center: bool, ends: str, groups: Grouping | None) -> None:
        given, runs = clock.as_clock(), None
        length = length_of(self._window, given)
        if np.ma.is_masked(given):
            given = np.ma.filled(given.astype(np.float64), np.nan)
        times = window_bounds.own_copy(np.asarray(given))
        if times.shape != (self._length,):
            raise ValueError("times changed their shape while they were read")
        if groups is not None:
            self._arrangement, times, runs = within.by_time(groups, times)
        self._windows = window_bounds.by_duration(length, center, ends, times, runs)

    def _held(self, data: Data) -> Data:
        return data.with_shape()

    def _roll(self, rolled: Rolled, data: Data, least: int, dtype: np.dtype) -> Any:
        axis, windows, arrangement = self._axis, self._windows, self._arrangement
        if arrangement is None:
            return data.roll(rolled, axis, windows, least, dtype)
        roll = functools.partial(within.roll, rolled, axis, arrangement, windows, least, dtype)
        return data.along(axis, roll, rolled.width, dtype)

    def _planes(
        self, statistic: Statistic, dtype: np.dtype, data: Data, weights: Container = None
    ) -> Any:
        if weights is not None:
            raise TypeError("weights are not supported in rolling windows")
        statistic = with_one_number(self._box, statistic, "in windows")
        return self._roll(statistic, data, max(self._least, 1), dtype)

    @property
    def _labels_box(self) -> Box:
        step = self._windows.step
        return self._box if step == 1 else self._box.thinned(self._axis, step)

    @property
    def _points(self) -> Data:
        step = self._windows.step
        return self._data if step == 1 else self._data.thinned(self._axis, step)

    def _placed(self, plane: Any, kind: Kind, q: np.ndarray | None) -> Any:
        box = self._labels_box
        return box.dressed(box.same_shape(plane, q), kind)

    def _score(self, pointwise: Pointwise, statistic: Statistic) -> Sequence[Any]:
        if self._arrangement is not None or self._windows.step > 1:
            return super()._score(pointwise, statistic)
        least = max(self._least, 1)
        return self._data.roll_and_score(statistic, pointwise, self._axis, self._windows, least)

    def _stretches_between(self, minimum: Statistic, maximum: Statistic) -> Stretches:
        """A window's bounds are the least and the greatest of the places in it."""
        order, places = NO_INTS, np.arange(self._length)
        if self._arrangement is not None:
            order = self._arrangement.places.argsort()
            places[order] = np.arange(self._length)
        along = self._twin(_axis=0)
        first, last = (along._roll(s, Array(places), 1, FLOAT64)[0] for s in (minimum, maximum))
        return Stretches(order, np.nan_to_num(first), np.nan_to_num(last + 1), self._least, True)

    @by_part
    def _counts(self, total: Statistic) -> Any:
        """A missing value takes a place like any other."""
        present = unwrap(self._data.score(_is_present(), FLOAT64, (0.0, 0.0))[0]).data
        return self._report(self._roll(total, present, self._least, FLOAT64)[0], NUMBER)

    @by_part
    def _ranks(self, as_share: bool) -> Any:
        data = self._data
        ranks = self._roll(PointRanks(as_share), data, max(self._least, 1), data.dtype)
        return self._shaped(ranks[0])
