"""Statistics of a window that moves along the data."""

from typing import overload

from ._adapters.box import FIRST_AXIS
from ._engine.types import (
    AnyArray,
    Closed,
    Container,
    Dimension,
    Foreign,
    Integer,
    Labelled,
    Number,
    Numbers,
)
from ._estimators import hampel, moments
from ._estimators.hampel import HampelFilter
from ._estimators.methods import Methods
from ._scopes.base import Results
from ._scopes.windows import Window, Windowed

__all__ = ["HampelFilter", "Rolling", "hampel_filter", "rolling"]


class Rolling(Windowed[Results], Methods[Results]):
    """Made by `rolling`. Every reduction and score is a method.

    NaN is always missing in a window, so a method's ``nan_policy`` can only be ``"omit"``.
    """

    def __repr__(self) -> str:
        return (
            f"Rolling(window {self._window!r} along axis {self._axis} of shape {self._data.shape})"
        )

    def min(self) -> Results:
        """Returns the least value in each window."""
        return self._reduce(moments.MINIMUM)

    def max(self) -> Results:
        """Returns the greatest value in each window."""
        return self._reduce(moments.MAXIMUM)

    def count(self) -> Results:
        """Returns how many values each window has. As in pandas, ``min_periods`` counts places."""
        return self._sum_over_present(moments.SUM)


@overload
def rolling(
    x: Foreign,
    window: Window,
    *,
    min_periods: Integer | None = ...,
    center: bool = ...,
    closed: Closed | None = ...,
    times: Container = ...,
    axis: Dimension = ...,
) -> Rolling[Labelled]: ...
@overload
def rolling(
    x: Numbers,
    window: Window,
    *,
    min_periods: Integer | None = ...,
    center: bool = ...,
    closed: Closed | None = ...,
    times: Container = ...,
    axis: Dimension = ...,
) -> Rolling[AnyArray]: ...
def rolling(
    x: Container,
    window: Window,
    *,
    min_periods: Integer | None = None,
    center: bool = False,
    closed: Closed | None = None,
    times: Container = None,
    axis: Dimension = FIRST_AXIS,
) -> Rolling[Labelled]:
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

    Returns
    -------
    Rolling
        The windows, whose methods give a result for each, in the container of ``x``.

    Examples
    --------
    >>> rb.rolling([1, 2, 90, 4, 5], 3).median()
    array([nan, nan,  2.,  4.,  5.])
    """
    return Rolling(x, window, min_periods, center, closed, times, axis)


@overload
def hampel_filter(
    x: Foreign,
    window: Window = ...,
    threshold: Number = ...,
    *,
    min_scale: Container = ...,
    center: bool = ...,
    times: Container = ...,
    axis: Dimension = ...,
) -> HampelFilter[Labelled]: ...
@overload
def hampel_filter(
    x: Numbers,
    window: Window = ...,
    threshold: Number = ...,
    *,
    min_scale: Container = ...,
    center: bool = ...,
    times: Container = ...,
    axis: Dimension = ...,
) -> HampelFilter[AnyArray]: ...
def hampel_filter(
    x: Container,
    window: Window = 11,
    threshold: Number = 3.0,
    *,
    min_scale: Container = 0.0,
    center: bool = True,
    times: Container = None,
    axis: Dimension = FIRST_AXIS,
) -> HampelFilter[Labelled]:
    """Replace by the rolling median each point with |x - median| > threshold * max(MAD, min_scale).

    The MAD is the normal one of the point's own window, which is cut short at the ends of the
    data. At the defaults about 2.8% of clean normal data is flagged.

    Parameters
    ----------
    min_scale
        A floor for the MAD. A quantised sensor needs about one step, or its MAD is often 0.
    x, window, center, times, axis
        As in `rolling`.

    Returns
    -------
    HampelFilter
        The cleaned values, a mask of those replaced, and each window's median and scale.

    References
    ----------
    Pearson (2002), "Outliers in process modeling and identification".

    Examples
    --------
    >>> rb.hampel_filter([1, 2, 90, 4, 5], 5).cleaned
    array([1., 2., 4., 4., 5.])
    """
    return hampel.hampel_filter(
        Windowed(x, window, 1, center, None, times, axis), threshold, min_scale
    )
