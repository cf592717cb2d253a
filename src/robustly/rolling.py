"""Statistics of a window that moves along the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._adapters.box import FIRST_AXIS
from ._adapters.companions import spread_in_unit, with_one_number
from ._adapters.scopes import FLOAT64, Scope
from ._adapters.unwrap import unwrap
from ._display import plots
from ._display.results import Result
from ._engine import checks, windows
from ._engine.data import Data
from ._engine.diagnostics import warn
from ._engine.statistic import Statistic
from .moments import _EXTREME, _MEAN
from .outliers import _scores
from .scale import _MAD

_CLOSED = ("right", "left", "both", "neither")


class Rolling(Scope):
    """Made by `rolling`. Every reduction and score is a method, without ``x``."""

    def __init__(
        self,
        x: Any,
        window: Any,
        min_periods: int | None,
        center: bool,
        closed: str | None,
        times: Any,
        axis: int | str,
    ) -> None:
        closed = "right" if closed is None else checks.choice("closed", closed, _CLOSED)
        center = checks.flag("center", center)
        self._box, self._window = unwrap(x), window
        clock = None if times is None else unwrap(times, "times")
        self._data, self._axis = self._box.data.with_shape(), self._box.axis_along(axis, clock)
        least = None if min_periods is None else checks.integer("min_periods", min_periods, 0)
        if isinstance(window, int | np.integer) and not isinstance(window, np.timedelta64):
            size, length = checks.integer("window", window, 1), self._data.shape[self._axis]
            if least is not None and least > size:
                raise ValueError(f"min_periods must be at most the window, {size}; got {least}")
            if times is not None:
                raise ValueError(f"times needs a duration window, such as '6h'; got window={size}")
            self._windows = windows.count_windows(size, center, closed, length)
            self._least = min(size if least is None else least, length + 1)
        else:
            duration = windows.nanoseconds(window)
            self._windows = windows.duration_windows(duration, center, closed, self._times(times))
            self._least = 1 if least is None else checks.integer("min_periods", least, 0, 2**62)

    def _times(self, times: Any) -> np.ndarray:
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

    def __repr__(self) -> str:
        return (
            f"Rolling(window {self._window!r} along axis {self._axis} of shape {self._data.shape})"
        )

    def _planes(
        self, statistic: Statistic, dtype: np.dtype, data: Data, weights: Any = None
    ) -> Any:
        if weights is not None:
            raise TypeError("weights are not supported in rolling windows")
        statistic = with_one_number(self._box, statistic, "in windows")
        return data.roll(statistic, self._axis, self._windows, max(self._least, 1), dtype)

    def _label(self, plane: Any, q: Any = None) -> Any:
        return self._box.same_shape(plane, q)

    def min(self) -> Any:
        """The least value in each window."""
        return self._reduce(Statistic(_EXTREME, np.array([0.0])))

    def max(self) -> Any:
        """The greatest value in each window."""
        return self._reduce(Statistic(_EXTREME, np.array([1.0])))

    def count(self) -> Any:
        """The values present in each window. As in pandas, ``min_periods`` counts positions."""
        present = unwrap(self._data.map(lambda x: [x == x], [bool])[0]).data
        planes = present.roll(
            _MEAN._replace(width=2), self._axis, self._windows, self._least, FLOAT64
        )
        return self._report(planes[1])


def rolling(
    x: Any,
    window: Any,
    *,
    min_periods: int | None = None,
    center: bool = False,
    closed: str | None = None,
    times: Any = None,
    axis: int | str = FIRST_AXIS,
) -> Rolling:
    """A moving window with pandas' bounds. Results have the shape of ``x``.

    NaN is missing; infinity, unlike in pandas, is data. A result depends only on the values in its
    window. ``mad()`` is about each window's own median.

    Parameters
    ----------
    window
        A count, or a duration: a ``timedelta``, a ``np.timedelta64`` or a string like ``"6h"``.
    min_periods
        Windows with fewer values give NaN. By default the whole count, or 1 for a duration.
    center
        Put each point in the middle of its window rather than at its end.
    closed
        ``"right"`` (the default), ``"left"``, ``"both"`` or ``"neither"``.
    times
        Ascending times for a duration window; by default the index of ``x``.

    Examples
    --------
    >>> rb.rolling([1, 2, 90, 4, 5], 3).median()
    array([nan, nan,  2.,  4.,  5.])
    """
    return Rolling(x, window, min_periods, center, closed, times, axis)


@dataclass(frozen=True, repr=False, eq=False)
class HampelFilter(Result):
    """The result of `hampel_filter`, all in the shape of the data. ``scale`` includes its floor."""

    cleaned: Any
    mask: Any
    scores: Any
    median: Any
    scale: Any
    _values: Any = None
    _threshold: float = 3.0

    def plot(self, ax: Any = None) -> Any:
        """Draw the series, its rolling limits and the replaced points. Returns the axes."""
        values, x, ax = plots.series(self._values), plots.positions(self._values), plots.axes(ax)
        plots.points(ax, x, values, plots.series(self.mask) == 1, "replaced")
        median, reach = plots.series(self.median), self._threshold * plots.series(self.scale)
        plots.band(ax, x, median, median - reach, median + reach, ("rolling median", "limits"))
        return plots.finish_series(ax, "Hampel filter", x)


@dataclass
class _Despike:
    threshold: float
    min_scale: float
    warned: bool = False

    def __call__(self, x: np.ndarray, mad: np.ndarray, median: np.ndarray) -> list[np.ndarray]:
        scale = np.maximum(mad, self.min_scale)
        mask = abs(x - median) > self.threshold * scale
        if not self.warned and (mask & (scale == 0)).any():
            self.warned = True
            warn(
                "points were flagged against a MAD of 0, where any change is an outlier; for "
                "quantised data set min_scale to about one step",
                RuntimeWarning,
            )
        return [np.where(mask, median, x), mask, *_scores(x, scale, median), scale]


def hampel_filter(
    x: Any,
    window: Any = 11,
    threshold: float = 3.0,
    *,
    min_scale: float = 0.0,
    center: bool = True,
    times: Any = None,
    axis: int | str = FIRST_AXIS,
) -> HampelFilter:
    """Replace by the rolling median each point with |x - median| > threshold * max(MAD, min_scale).

    The MAD is the normal one of the point's own window, which is cut short at the ends of the
    data. At the defaults about 2.8% of clean normal data is flagged.

    Parameters
    ----------
    min_scale
        A floor for the MAD. A quantised sensor needs about one step, or its MAD is often 0.
    x, window, center, times, axis
        As in `rolling`.

    References
    ----------
    Pearson (2002), "Outliers in process modeling and identification".

    Examples
    --------
    >>> rb.hampel_filter([1, 2, 90, 4, 5], 5).cleaned
    array([1., 2., 4., 4., 5.])
    """
    scope = Rolling(x, window, 1, center, None, times, axis)
    floor = spread_in_unit(scope._box, min_scale, "min_scale")
    despike = _Despike(checks.non_negative("threshold", threshold), floor)
    mad, median = scope._exact(_MAD["normal"]._replace(width=2))
    cleaned, mask, scores, scale = scope._map(despike, [None, bool, None, None], mad, median)
    return HampelFilter(cleaned, mask, scores, scope._report(median), scale, x, despike.threshold)
