"""Statistics that weigh recent values more."""

from typing import Literal, TypedDict, Unpack, overload

from ._containers.box import FIRST_AXIS
from ._containers.engines import DEFERRED_SCOPES
from ._containers.unwrap import unwrap
from ._core.types import (
    AnyArray,
    Container,
    Dimension,
    Foreign,
    Integer,
    Labelled,
    Number,
    Numbers,
    Scale,
)
from ._scopes.scoped import Results
from ._series import windows
from ._series.decaying import ONE, Decaying, checked_options, decaying
from ._series.kernels import moments
from ._statistics.scoring import scores
from ._statistics.scoring.scores import Outliers, Side
from ._statistics.scoring.thresholds import THREE
from ._statistics.tables import Columned
from ._storing import StoredScope
from ._windows.scope import Span

__all__ = ["Ewm", "ewm"]


class Ewm(StoredScope, Columned[Results]):
    """Made by `ewm`. Each method gives a result for each row.

    A row with a missing value has the statistic of the values before it, and no score.
    """

    _kind = "Ewm"

    def __repr__(self) -> str:
        scope, shape = self._scoped.scope, self._scoped.box.extent
        assert isinstance(scope, Decaying)
        name, rate = next(iter(scope.options.items()))
        return f"Ewm({name} {rate!r} along axis {scope.axes[0]} of shape {shape})"

    def mean(self) -> Results:
        """Returns the weighted mean of the values so far."""
        return windows.moment(self._scoped, moments.MEAN)

    def var(self, *, bias: bool = False) -> Results:
        """Returns their weighted variance, which is corrected as in pandas unless ``bias``."""
        return windows.moment(self._scoped, moments.VARIANCE, bias)

    def std(self, *, bias: bool = False) -> Results:
        """Returns the square root of `var`."""
        return windows.moment(self._scoped, moments.DEVIATION, bias)

    def cov(self, y: Container, *, bias: bool = False) -> Results:
        """Returns the weighted covariance with ``y``. A pair is missing if either value is.

        ``y`` has the shape of the data, lies along its axis, or is the name of a column.
        """
        return windows.paired(self._scoped, self._whole, y, moments.COVARIANCE, bias)

    def corr(self, y: Container) -> Results:
        """Returns the weighted correlation with ``y``, as in `cov`; NaN for a constant side."""
        return windows.paired(self._scoped, self._whole, y, moments.CORRELATION, True)

    def median(self) -> Results:
        """Returns exactly the weighted `median` of the values so far."""
        return windows.quantile(self._scoped, 0.5, None)

    def quantile(
        self,
        q: Container,
        *,
        method: Literal["averaged_inverted_cdf", "inverted_cdf"] | None = None,
    ) -> Results:
        """Returns their weighted `quantile`; several have their axis first."""
        return windows.quantile(self._scoped, q, method)

    def mad(self, *, scale: Scale = "normal") -> Results:
        """Returns their weighted `mad`, about their weighted median."""
        return windows.mad(self._scoped, scale)

    def zscores(self) -> Results:
        """Returns each point's distance from the `mean` of those before it, over their `std`."""
        return windows.zscores(self._scoped)

    def robust_zscores(self, *, min_scale: Container = 0.0) -> Results:
        """Returns the same by their `median` and `mad`, as in `robust_zscores`."""
        return windows.robust_zscores(self._scoped, min_scale)

    def outliers(
        self,
        threshold: Number = THREE,
        *,
        log: bool = False,
        side: Side = "both",
        min_scale: Container = 0.0,
        false_alarm_rate: Number | None = None,
    ) -> Outliers[Results, Results]:
        """Returns `Outliers`, in which each point is judged by the points before it."""
        rule = scores.Rule(threshold, log, side, min_scale, false_alarm_rate)
        return scores.outliers(self._scoped, rule, windows.baseline)


class _Weighting(TypedDict, total=False):
    halflife: Span | None
    span: Number | None
    com: Number | None
    alpha: Number | None
    times: Container
    adjust: bool
    ignore_na: bool
    min_periods: Integer
    axis: Dimension


@overload
def ewm(x: Foreign, **options: Unpack[_Weighting]) -> Ewm[Labelled]: ...
@overload
def ewm(x: Numbers, **options: Unpack[_Weighting]) -> Ewm[AnyArray]: ...
def ewm(
    x: Container,
    *,
    halflife: Span | None = None,
    span: Number | None = None,
    com: Number | None = None,
    alpha: Number | None = None,
    times: Container = None,
    adjust: bool = True,
    ignore_na: bool = False,
    min_periods: Integer = ONE,
    axis: Dimension = FIRST_AXIS,
) -> Ewm[Labelled]:
    """Windows of all the values so far, whose weights fade exponentially, as in pandas.

    NaN is missing. So is an infinity for the mean and the other moments, in which it would never
    fade; for the median, quantiles and MAD it is a value.

    Parameters
    ----------
    halflife
        The age at which a weight has halved: a number of rows, or a duration such as ``"6h"``.
        With numeric ``times`` it is a number in their unit.
    span, com, alpha
        In place of ``halflife``. With each row a weight loses the share ``alpha``, which is
        ``2 / (span + 1)`` or ``1 / (com + 1)``.
    times
        Ascending dates, durations or numbers; by default the index of ``x``. It may be the name of
        a column, which is then not data.
    adjust
        If false, a new value has the weight ``alpha`` and all before it ``1 - alpha``, from the
        second on.
    ignore_na
        If true, weights do not fade during the step to a missing value.
    min_periods
        Results are NaN until there have been this many values. If it is left out, robust scores,
        outliers and any score over times wait for five.

    Returns
    -------
    Ewm
        The windows, whose methods give a result for each row, in the container of ``x``.

    Examples
    --------
    >>> windows = rb.ewm([1, 2, 90, 4, 3], halflife=3)
    >>> print(windows.mean().round(1), windows.median())
    [ 1.   1.6 38.  26.4 19.4] [1. 2. 2. 4. 3.]
    """
    if defer := DEFERRED_SCOPES[type(x)]:
        return defer(ewm, locals())
    rates = {"halflife": halflife, "span": span, "com": com, "alpha": alpha}
    options = checked_options(rates, adjust, ignore_na, min_periods)
    return Ewm(decaying(unwrap(x), options, times, axis))
