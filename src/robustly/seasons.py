"""The trend and the seasons of a series, and what they leave unexplained."""

from collections.abc import Sequence
from typing import TypedDict, Unpack, overload

from ._containers.box import FIRST_AXIS
from ._containers.engines import DEFERRED
from ._core.types import AnyArray, Container, Dimension, Foreign, Integer, Labelled, Numbers
from ._series import decomposition
from ._series.decomposition import Decomposition
from ._windows.scope import Span

__all__ = ["Decomposition", "decompose"]


class _Decomposing(TypedDict, total=False):
    seasonal: Integer | Sequence[Integer] | None
    trend: Integer | Sequence[Integer] | None
    robust: bool
    times: Container
    axis: Dimension


@overload
def decompose(
    x: Foreign, period: Span | Sequence[Span], **options: Unpack[_Decomposing]
) -> Decomposition[Labelled]: ...
@overload
def decompose(
    x: Numbers, period: Span | Sequence[Span], **options: Unpack[_Decomposing]
) -> Decomposition[AnyArray]: ...
def decompose(
    x: Container,
    period: Span | Sequence[Span],
    *,
    seasonal: Integer | Sequence[Integer] | None = None,
    trend: Integer | Sequence[Integer] | None = None,
    robust: bool = True,
    times: Container = None,
    axis: Dimension = FIRST_AXIS,
) -> Decomposition[Labelled]:
    """Split each series along ``axis`` into a trend, seasons and a residual, by loess (STL).

    The trend and the seasons run through gaps, where the residual is NaN. An infinity is left out
    of the fit, and stays in the residual.

    Parameters
    ----------
    period
        A number of rows, a duration over evenly spaced times, or several of either. The series
        must span two periods.
    seasonal
        The odd number of cycles over which a season is smoothed, or one for each period. With it,
        the fit is the published one, as in statsmodels' ``STL`` and ``MSTL``. Without it, the
        window is 15 cycles and the fit starts from medians, so that a spike of any size stays in
        the residual.
    trend
        The odd number of rows over which the trend is smoothed, or one for each period. By default
        somewhat more than one and a half periods.
    robust
        Take the weight from points with large residuals.
    times
        For a period that is a duration, and for plots; by default the index of ``x``. It may be
        the name of a column, which is then not data.

    Returns
    -------
    Decomposition
        The parts, each in the shape and container of ``x``, and lazy if that is.

    References
    ----------
    Cleveland, Cleveland, McRae and Terpenning (1990), "STL: a seasonal-trend decomposition
    procedure based on loess". Bandara, Hyndman and Bergmeir (2021), "MSTL: a seasonal-trend
    decomposition algorithm for time series with multiple seasonal patterns".

    Examples
    --------
    >>> x = np.tile([1.0, 6.0, 2.0], 8)
    >>> x[10] += 90
    >>> parts = rb.decompose(x, 3)
    >>> print(parts.seasonal[9:12].round(6), parts.residual[9:12].round(6))
    [-2.  3. -1.] [ 0. 90.  0.]
    """
    if defer := DEFERRED[type(x)]:
        return defer(decompose, locals())
    return decomposition.decompose(x, period, seasonal, trend, robust, times, axis)
