"""Windows that move along one axis."""

import datetime
from collections.abc import Sequence
from typing import Any, TypeAlias, get_args

import numpy as np

from .._adapters.companions import with_one_number
from .._adapters.unwrap import unwrap
from .._engine import checks, window_bounds
from .._engine.data import Data
from .._engine.pointwise import Flag, Pointwise, declare_points
from .._engine.statistic import Statistic
from .._engine.types import Closed, Container, Dimension, Integer
from .._jit.simd import where
from .._jit.types import Real
from .base import FLOAT64, Results, Scope

Window: TypeAlias = Integer | str | datetime.timedelta | np.timedelta64
_CLOSED = get_args(Closed)


@declare_points()
def _is_present(x: Real, _: Real, __: Real) -> Flag:
    return where(x == x, 1.0, 0.0)


class Windowed(Scope[Results]):
    def __init__(
        self,
        x: Container,
        window: Window,
        min_periods: Integer | None,
        center: bool,
        closed: Closed | None,
        times: Container,
        axis: Dimension,
    ) -> None:
        ends = "right" if closed is None else checks.choice("closed", closed, _CLOSED)
        center = checks.flag("center", center)
        self._box, self._window = unwrap(x), window
        clock = None if times is None else unwrap(times, "times")
        self._data, self._axis = self._box.data.with_shape(), self._box.axis_along(axis, clock)
        least = None if min_periods is None else checks.integer("min_periods", min_periods, 0)
        if isinstance(window, checks.INTEGERS) and not isinstance(window, np.timedelta64):
            size, length = checks.integer("window", window, 1), self._data.shape[self._axis]
            if least is not None and least > size:
                raise ValueError(
                    f"min_periods must be at most the window, {size}; got {checks.brief(least)}"
                )
            if times is not None:
                raise ValueError(f"times needs a duration window, such as '6h'; got window={size}")
            self._windows = window_bounds.by_count(size, center, ends, length)
            self._least = min(size if least is None else least, length + 1)
        else:
            duration = window_bounds.nanoseconds(window)
            self._windows = window_bounds.by_duration(duration, center, ends, self._times(times))
            self._least = 1 if least is None else checks.integer("min_periods", least, 0, 2**62)

    def _times(self, times: Container) -> np.ndarray:
        own = self._box.own_times(self._axis)
        if times is None and own is None:
            raise ValueError("a duration window needs times, or data with an index of times")
        box = unwrap(own if times is None else times, "times")
        self._box.check_index(self._axis, box)
        instants, length = box.as_times(), self._data.shape[self._axis]
        if instants.shape != (length,):
            raise ValueError(
                f"times must have shape ({length},), like x along axis; got shape {instants.shape}"
            )
        return instants

    def _planes(
        self, statistic: Statistic, dtype: np.dtype, data: Data, weights: Container = None
    ) -> Any:
        if weights is not None:
            raise TypeError("weights are not supported in rolling windows")
        statistic = with_one_number(self._box, statistic, "in windows")
        return data.roll(statistic, self._axis, self._windows, max(self._least, 1), dtype)

    def _label(self, plane: Any, q: np.ndarray | None = None) -> Any:
        return self._box.same_shape(plane, q)

    def _score(self, pointwise: Pointwise, statistic: Statistic) -> Sequence[Any]:
        least = max(self._least, 1)
        return self._data.roll_and_score(statistic, pointwise, self._axis, self._windows, least)

    def _sum_over_present(self, total: Statistic) -> Any:
        """Counts, for which a missing value takes a place like any other."""
        present = unwrap(self._data.score(_is_present(), FLOAT64, (0.0, 0.0))[0]).data
        return self._report(present.roll(total, self._axis, self._windows, self._least, FLOAT64)[0])
