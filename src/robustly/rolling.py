"""Statistics of a window that moves along the data."""

from collections.abc import Mapping
from typing import TypedDict, Unpack, overload

from ._containers.box import FIRST_AXIS
from ._containers.engines import DEFERRED_SCOPES
from ._core import checks, durations
from ._core.types import (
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
from ._images.scope import Neighbours, neighboring
from ._pairs import ranks
from ._pairs.methods import PairMethods
from ._pairs.ranks import RankMethod
from ._scopes.scoped import HasScope, Results
from ._statistics import moments, tables
from ._statistics.methods import Methods
from ._statistics.scoring import hampel
from ._statistics.scoring.hampel import HampelFilter
from ._statistics.scoring.scores import Side
from ._statistics.scoring.thresholds import THREE
from ._statistics.tables import Aggregate, Columned
from ._storing import StoredScope
from ._trends.trend import TrendMethods
from ._windows.scope import EXPANDING, Span, Windowed, counts, windowed

__all__ = ["HampelFilter", "Rolling", "expanding", "hampel_filter", "rolling"]


class Rolling(
    StoredScope, Columned[Results], Methods[Results], PairMethods[Results], TrendMethods[Results]
):
    """Made by `rolling` and `expanding`. Every reduction and score is a method.

    NaN is always missing in a window, so a method's ``nan_policy`` can only be ``"omit"``.
    """

    _kind = "Rolling"

    def __repr__(self) -> str:
        scope, shape = self._scoped.scope, self._scoped.box.extent
        assert isinstance(scope, Windowed)
        window = "expanding" if scope.window == EXPANDING else repr(scope.window)
        return f"Rolling(window {window} along axis {scope.axes[0]} of shape {shape})"

    def agg(self, **named: Aggregate) -> Labelled:
        """Returns one table, with a column for each keyword and a row for each window.

        A statistic is a name such as ``"median"`` or ``"count"``, one of this package's functions,
        or a ``functools.partial`` of one. For a frame it is a pair, ``(column, statistic)``, and
        ``(("a", "b"), statistic)`` for `corr` and `cov`. The table is in the library of the data: a
        dict of arrays for NumPy, a Dataset for xarray.
        """
        return tables.aggregate(self, named)

    def count(self) -> Results:
        """Returns how many values each window has. As in pandas, ``min_periods`` counts places."""
        return counts(self._scoped, moments.SUM)

    def rank(self, *, method: RankMethod = "average", pct: bool = False) -> Results:
        """Returns the `rank` of each point in its window.

        A point that its window leaves out, as ``closed="left"`` does, is ranked as if it were
        added. With ``center`` or ``closed``, pandas ranks the window's last value instead.
        """
        return ranks.rank(self._scoped, method, pct)


class _Window(TypedDict, total=False):
    min_periods: Integer | None
    center: bool
    closed: Closed | None
    times: Container
    axis: Dimension
    step: Integer | None


@overload
def rolling(x: Foreign, window: Span, **options: Unpack[_Window]) -> Rolling[Labelled]: ...
@overload
def rolling(x: Numbers, window: Span, **options: Unpack[_Window]) -> Rolling[AnyArray]: ...
def rolling(
    x: Container,
    window: Span,
    *,
    min_periods: Integer | None = None,
    center: bool = False,
    closed: Closed | None = None,
    times: Container = None,
    axis: Dimension = FIRST_AXIS,
    step: Integer | None = None,
) -> Rolling[Labelled]:
    """A moving window with pandas' bounds. Results have the shape of ``x``.

    NaN is missing; infinity, unlike in pandas, is data. A result depends only on the values in its
    window. ``mad()`` is about each window's own median.

    Parameters
    ----------
    window
        A count, or a duration: a ``timedelta``, a ``np.timedelta64`` or a string like ``"6h"``.
        With numeric ``times`` it is a number in their unit.
    min_periods
        Windows with fewer values give NaN. By default the whole count. For a duration it is 1,
        but 5 for scores and outliers.
    center
        Put each point in the middle of its window rather than at its end.
    closed
        ``"right"`` (the default), ``"left"``, ``"both"`` or ``"neither"``.
    times
        Ascending or descending dates, durations or numbers; by default the index of ``x``. It may
        be the name of a column, which is then not data.
    step
        Keep only every ``step``-th window, from the first.

    Returns
    -------
    Rolling
        The windows, whose methods give a result for each, in the container of ``x``.

    Examples
    --------
    >>> rb.rolling([1, 2, 90, 4, 5], 3).median()
    array([nan, nan,  2.,  4.,  5.])
    """
    if defer := DEFERRED_SCOPES[type(x)]:
        return defer(rolling, locals())
    return Rolling(windowed(x, window, min_periods, center, closed, times, axis, step))


@overload
def expanding(
    x: Foreign, *, min_periods: Integer = ..., axis: Dimension = ...
) -> Rolling[Labelled]: ...
@overload
def expanding(
    x: Numbers, *, min_periods: Integer = ..., axis: Dimension = ...
) -> Rolling[AnyArray]: ...
def expanding(
    x: Container, *, min_periods: Integer = 1, axis: Dimension = FIRST_AXIS
) -> Rolling[Labelled]:
    """Windows that each run from the start to their own point. The arguments are as in `rolling`.

    Returns
    -------
    Rolling
        The windows, whose methods give a result for each, in the container of ``x``.

    Examples
    --------
    >>> rb.expanding([1, 90, 2, 4]).median()
    array([ 1. , 45.5,  2. ,  3. ])
    """
    if defer := DEFERRED_SCOPES[type(x)]:
        return defer(expanding, locals())
    return Rolling(windowed(x, EXPANDING, checks.integer("min_periods", min_periods, 0), axis=axis))


class _Despiking(TypedDict, total=False):
    side: Side
    min_scale: Container
    min_periods: Integer | None
    false_alarm_rate: Number | None
    center: bool
    times: Container
    axis: Dimension


@overload
def hampel_filter(
    x: Foreign,
    window: Span | Neighbours = ...,
    threshold: Number = ...,
    **options: Unpack[_Despiking],
) -> HampelFilter[Labelled]: ...
@overload
def hampel_filter(
    x: Numbers,
    window: Span | Neighbours = ...,
    threshold: Number = ...,
    **options: Unpack[_Despiking],
) -> HampelFilter[AnyArray]: ...
def hampel_filter(
    x: Container,
    window: Span | Neighbours = 11,
    threshold: Number = THREE,
    *,
    side: Side = "both",
    min_scale: Container = 0.0,
    min_periods: Integer | None = None,
    false_alarm_rate: Number | None = None,
    center: bool = True,
    times: Container = None,
    axis: Dimension = FIRST_AXIS,
) -> HampelFilter[Labelled]:
    """Replace by the rolling median each point with |x - median| > threshold * max(MAD, min_scale).

    The MAD is the normal one of the point's own window, which is cut short at the ends of the
    data. At the defaults about 2.8% of clean normal data is flagged.

    Parameters
    ----------
    window
        As in `rolling`. A tuple with a side for each axis, or a mapping from axes to sides, is a
        `neighborhood`: the way to find hot pixels.
    min_scale
        A floor for the MAD. A quantised sensor needs about one step, or its MAD is often 0.
    min_periods
        A point with fewer values in its window has a NaN score, and is kept. By default 1, or 5
        for a window of time.
    side, false_alarm_rate
        As in `outliers`.
    x, center, times, axis
        As in `rolling`. If ``x`` is a `GroupBy`, windows keep within its groups.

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
    if defer := DEFERRED_SCOPES[type(x)]:
        return defer(hampel_filter, locals())
    least = 1 if min_periods is None else checks.integer("min_periods", min_periods, 0)
    if not isinstance(window, tuple | list | Mapping):
        timed = times is not None or not durations.is_number(window)
        wanted = min_periods if timed else least
        if isinstance(x, HasScope) and x._scoped.scope.groups is not None:
            given = {"min_periods": wanted, "center": center, "times": times}
            windows = x.rolling(window, **given)._scoped.scoring(None)  # type: ignore[attr-defined]
        else:
            windows = windowed(x, window, wanted, center, None, times, axis).scoring(None)
        return hampel.hampel_filter(windows, threshold, min_scale, false_alarm_rate, side)
    if times is not None or not checks.flag("center", center):
        raise TypeError("a window of several sides is centred, and takes no times")
    axes = None if axis is FIRST_AXIS else axis
    around = neighboring(x, window, None, "shrink", 0.0, axes, least, "window")
    return hampel.hampel_filter(around, threshold, min_scale, false_alarm_rate, side)
