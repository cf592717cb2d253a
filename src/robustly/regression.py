"""Linear models that resist outliers."""

from typing import Literal

from ._engine.types import Container, Integer, NanPolicy, Number, RowPolicy, Seed
from ._estimators.losses import Loss
from ._models.regress import Regression, fit_regression
from ._models.theil_sen import Line, fit_line

__all__ = ["Line", "Regression", "regress", "theil_sen"]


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
    method
        ``"mm"`` starts from an S-estimate, as R's ``lmrob`` does, and resists outliers in X too.
        ``"huber"`` is statsmodels' ``RLM``. It is faster, but **does not resist leverage points**.
    loss
        By default `Biweight` for ``"mm"``; ``"huber"`` takes only `Huber`.
    sample_weight
        Whole weights act as repeats. Others are relative: they are scaled to average 1.
    rng
        A seed or a ``Generator``, for the random starts of ``"mm"``.
    nan_policy
        ``"omit"`` drops rows with NaN. Rows with masked or null entries are always dropped.
    tol, max_iter
        Iteration stops when the fit moves by less than ``tol`` scales.

    Returns
    -------
    Regression
        The coefficients and their standard errors, the scale, and each row's residual and weight.

    References
    ----------
    Yohai (1987), "High breakdown-point and high efficiency robust estimates for regression".

    Examples
    --------
    >>> fit = rb.regress([0, 1, 2, 3, 4, 5, 60], [1.1, 2.9, 5, 7.1, 8.9, 11, 0], rng=0)
    >>> print(fit.coef.round(1), fit.weights[-1])
    [2.] 0.0
    """
    return fit_regression(
        X, y, method, loss, intercept, sample_weight, rng, nan_policy, tol, max_iter
    )


def theil_sen(x: Container, y: Container, *, nan_policy: NanPolicy = "propagate") -> Line:
    """The median of (y[j] - y[i]) / (x[j] - x[i]) over the pairs with distinct x.

    The intercept is median(y) - slope * median(x), as in SciPy, **whose arguments are (y, x)**.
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
    return fit_line(x, y, nan_policy)
