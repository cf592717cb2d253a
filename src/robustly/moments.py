"""Means and variances that keep their digits."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._adapters.scopes import Axis, reduce, reduction
from ._display.results import Result
from ._engine import checks
from ._engine.statistic import Estimator, Statistic
from ._kernels import moments, sliding
from ._kernels.status import TOO_FEW

_unordered = functools.partial(Estimator, cost=1, needs_order=False, in_passes=True)
_MEAN = Statistic(_unordered(moments.mean, on_columns=True, sliding=sliding.MEAN))
_SPREAD = _unordered(moments.spread, slots=2, on_columns=True, sliding=sliding.SPREAD)
_EXTREME = _unordered(moments.extreme, on_columns=True, sliding=sliding.EXTREME)
_STATE = Statistic(
    _unordered(moments.state, slots=moments.FIELDS, count_slot=0),
    width=moments.FIELDS,
    quiet=TOO_FEW,
)
_SUMMARY = Estimator(moments.summary, slots=7, cost=3, count_slot=0, in_passes=True)


@dataclass(frozen=True, repr=False)
class Summary(Result):
    """The result of `summarize`."""

    count: Any
    mean: Any
    variance: Any
    std: Any
    minimum: Any
    maximum: Any
    median: Any


def _spread_statistic(ddof: Any, root: bool) -> Statistic:
    ddof = checks.non_negative("ddof", ddof)
    error = f"fractional weights need ddof=0, since they are not counts; got ddof={ddof:g}"
    return Statistic(
        _SPREAD, np.array([ddof, root]), fractional_weights_error=error if ddof else ""
    )


@reduction
def mean(
    x: Any,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
    weights: Any = None,
) -> Any:
    """The arithmetic mean, sum(x) / n, kept in float64. The arguments are those of `median`.

    References
    ----------
    Welford (1962), "Note on a method for calculating corrected sums of squares and products".

    Examples
    --------
    >>> rb.mean(np.full(3_000_000, 0.7, np.float32))
    np.float32(0.7)
    """
    return reduce(_MEAN, x, axis, keepdims, nan_policy, where, weights)


@reduction
def var(
    x: Any,
    *,
    ddof: float = 1,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
    weights: Any = None,
) -> Any:
    """The variance, sum((x - mean)²) / (n - ddof), from centred blocks merged in pairs.

    Parameters
    ----------
    ddof
        **1 by default**, as in pandas and R; NumPy's default is 0. With weights, n is their sum,
        and fractional weights need ``ddof=0``.
    x, axis, keepdims, nan_policy, where, weights
        As in `median`.

    References
    ----------
    Chan, Golub and LeVeque (1983), "Algorithms for computing the sample variance".

    Examples
    --------
    >>> print(rb.var(1e9 + np.array([1, 2, 3, 4])))
    1.6666666666666667
    """
    return reduce(_spread_statistic(ddof, False), x, axis, keepdims, nan_policy, where, weights)


@reduction
def std(
    x: Any,
    *,
    ddof: float = 1,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
    weights: Any = None,
) -> Any:
    """The standard deviation: the square root of `var`, whose arguments it takes.

    References
    ----------
    Chan, Golub and LeVeque (1983), "Algorithms for computing the sample variance".

    Examples
    --------
    >>> print(rb.std([1, 2, 3]))
    1.0
    """
    return reduce(_spread_statistic(ddof, True), x, axis, keepdims, nan_policy, where, weights)


@reduction
def summarize(
    x: Any,
    *,
    ddof: float = 1,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> Summary:
    """The count, `mean`, `var`, `std`, extremes and `median`. The arguments are those of `var`.

    References
    ----------
    Chan, Golub and LeVeque (1983), "Algorithms for computing the sample variance".

    Examples
    --------
    >>> rb.summarize([1, 2, 6])
    Summary(count=3, mean=3, variance=7, std=2.64575, minimum=1, maximum=6, median=2)
    """
    fields = ((0, np.int64), *[(slot, None) for slot in range(1, 7)])
    statistic = Statistic(
        _SUMMARY, np.array([checks.non_negative("ddof", ddof)]), 7, None, Summary, fields
    )
    return reduce(statistic, x, axis, keepdims, nan_policy, where)
