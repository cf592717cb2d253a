"""Linear models that resist outliers."""

from typing import Literal

from ._containers.engines import DEFERRED
from ._core.types import Axis, Container, Integer, Labelled, NanPolicy, Number, RowPolicy, Seed
from ._regression.linear_fit import Regression
from ._regression.regress import fit_regression
from ._scopes.scoped import HasScope
from ._slices.scope import reducing
from ._statistics.losses import Loss
from ._trends import trend as trends
from ._trends.theil_sen import Line, fit_line
from ._trends.trend import Trend
from ._windows.scope import Span

__all__ = ["Line", "Regression", "Trend", "regress", "theil_sen", "trend"]


def regress(
    X: Container,
    y: Container,
    *,
    method: Literal["mm", "huber"] = "mm",
    loss: Loss | None = None,
    intercept: bool = True,
    sample_weight: Container = None,
    rng: Seed = None,
    nan_policy: RowPolicy = "raise",
    tol: Number = 1e-9,
    max_iter: Integer = 1000,
) -> Regression:
    """Fit y = intercept + X @ coef by solving sum(psi(r / s) x) = 0.

    Parameters
    ----------
    X
        A row for each observation; a vector is one column. A data frame names the coefficients.
        Its categorical and text columns become indicators against their first level, named
        ``column[level]``. A column may have 2,000 levels, and 2**28 levels times rows.
    method
        ``"mm"`` starts from an S-estimate, as R's ``lmrob`` does, and resists outliers in X too.
        ``"huber"`` has the coefficients of statsmodels' ``RLM``. It is faster, but **does not
        resist leverage points**.
    loss
        By default `Biweight` for ``"mm"``; ``"huber"`` takes only `Huber`.
    sample_weight
        Whole weights act as repeats. Others are relative, and each row is one observation.
    rng
        A seed or a ``Generator``, for the random starts of ``"mm"``. By default they are the same
        in each call.
    nan_policy
        ``"omit"`` drops rows with NaN. Rows with masked or null entries are always dropped.
    tol, max_iter
        Iteration stops when the fit moves by less than ``tol`` scales.

    Returns
    -------
    Regression
        The coefficients with their errors, intervals and tests, the scale, and each row's residual
        and weight. The errors allow for rows that are noisier than others.

    References
    ----------
    Yohai (1987), "High breakdown-point and high efficiency robust estimates for regression";
    Maronna and Yohai (2000), "Robust regression with both continuous and categorical predictors";
    Bell and McCaffrey (2002), "Bias reduction in standard errors for linear regression with
    multi-stage samples".

    Examples
    --------
    >>> fit = rb.regress([0, 1, 2, 3, 4, 5, 60], [1.1, 2.9, 5, 7.1, 8.9, 11, 0])
    >>> print(fit.coef.round(1), fit.weights[-1])
    [2.] 0.0
    """
    return fit_regression(
        X, y, method, loss, intercept, sample_weight, rng, nan_policy, tol, max_iter
    )


def theil_sen(
    x: Container,
    y: Container,
    *,
    method: Literal["separate", "joint"] = "separate",
    nan_policy: NanPolicy = "propagate",
) -> Line:
    """The median of (y[j] - y[i]) / (x[j] - x[i]) over the pairs with distinct x.

    The intercept is median(y) - slope * median(x), or with ``method="joint"`` the median of
    y - slope * x: both as in SciPy, **whose arguments are (y, x)**.
    Time is O(n log n) and memory O(n). ``x`` must be finite; ``nan_policy`` applies to pairs.

    Returns
    -------
    Line
        The pair of slope and intercept.

    References
    ----------
    Sen (1968), "Estimates of the regression coefficient based on Kendall's tau".

    Examples
    --------
    >>> print(*rb.theil_sen([0, 1, 2, 3, 4], [1, 3, 5, 7, 1000]))
    2.0 1.0
    """
    return fit_line(x, y, method, nan_policy)


def trend(
    y: Container,
    x: Container = None,
    *,
    axis: Axis = None,
    per: Span | None = None,
    period: Integer | None = None,
    independent: bool = False,
    confidence_level: Number = 0.95,
    nan_policy: NanPolicy = "propagate",
) -> Trend[Labelled]:
    """Sen's slope of each slice, with its interval and the Mann-Kendall test.

    The p-value and the interval allow for dependence between neighbours, which is measured on the
    ranks of the residuals. Neighbours are next in ``x``, so dated rows may come in any order. Where
    ``x`` is a number that itself moves slowly from row to row, adjacent rows count too.

    Parameters
    ----------
    x
        Numbers or times along ``axis``, or in the shape of ``y``, or the name of a column. By
        default the numeric or time index of ``y``, or else the positions along ``axis``.
    per
        With times, the slope is for each such duration; by default ``"1D"``. Dates count from
        the first one.
    period
        The rows in a cycle, such as 12 for months. Only values a whole number of periods apart are
        compared, and the slope keeps its unit. Dated rows are counted in the order of time, and
        those of one date count once. Where the dates, or a given ``x``, are evenly spaced but for
        absent rows, those count too; gaps that recur, as weekends do, do not.
    independent
        Take the values to be independent, for the classic test and the interval of SciPy's
        ``theilslopes``. The slope and intercept are the same either way.
    confidence_level
        Of the slope's interval.
    y, axis, nan_policy
        As in `median`. A pair is missing if either of its values is.

    Returns
    -------
    Trend
        The slope and its interval, the median of y - slope * x, and the two-sided p-value,
        corrected for ties and for continuity. It is never below that of the classic test.

    References
    ----------
    Sen (1968), "Estimates of the regression coefficient based on Kendall's tau"; Mann (1945),
    "Nonparametric tests against trend"; Hirsch and Slack (1984), "A nonparametric trend test for
    seasonal data with serial dependence".

    Examples
    --------
    >>> fit = rb.trend([1, 3, 5, 7, 1000, 11, 13])
    >>> print(fit.slope, fit.intercept, fit.pvalue.round(3))
    2.0 1.0 0.04
    """
    if defer := DEFERRED[type(y)]:
        return defer(trend, locals())
    if isinstance(y, HasScope) and not isinstance(y, trends.TrendMethods):
        raise TypeError(f"trend follows one axis, which a {type(y).__name__} does not have")
    scoped = reducing(y, axis, nan_policy, False, "y")
    whole = y._whole if isinstance(y, HasScope) else None
    return trends.trend(scoped, x, per, confidence_level, independent, period, whole)
