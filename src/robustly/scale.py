"""Robust measures of spread that start from the median."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ._adapters.scopes import Axis, reduce, reduction
from ._display.results import describe_fields, table
from ._engine import checks
from ._engine.statistic import Estimator, Statistic
from ._kernels import biweight, order

_FACTORS = {"normal": order.NORMAL_MAD, "raw": 1.0}
_by_rank = functools.partial(Estimator, cost=4, on_ranks=True, in_passes=True)
_MAD = {
    scale: Statistic(_by_rank(order.median_mad, slots=2, on_columns=True), np.array([factor]))
    for scale, factor in _FACTORS.items()
}
_MAD_ABOUT = _by_rank(order.mad_about, on_columns=True)
_ROBUST_SCALE = Statistic(_by_rank(order.robust_scale, slots=2, spare=1))
_SCALE_AND_MEDIAN = _ROBUST_SCALE._replace(width=2)
_BIWEIGHT_SCALE = Estimator(biweight.biweight_scale, spare=1, cost=6)


class MedianMad(NamedTuple):
    """The result of `median_mad`."""

    median: Any
    mad: Any

    def _repr_html_(self) -> str:
        return table("MedianMad", describe_fields(self._asdict()))


def _checked_scale(scale: Any) -> str:
    if isinstance(scale, str):
        return checks.choice("scale", scale, _FACTORS)
    raise ValueError(
        f"scale must be 'normal' or 'raw'; got {checks.brief(scale)}. A number is refused because "
        "SciPy divides by it and R multiplies: use 'raw' and scale the result"
    )


@reduction
def mad(
    x: Any,
    *,
    scale: str = "normal",
    center: Any = None,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
    weights: Any = None,
) -> Any:
    """The median absolute deviation, median(|x - median(x)|), times 1.4826.

    **SciPy's and astropy's default leaves that factor out**; ``scale="raw"`` matches them.

    Parameters
    ----------
    scale
        ``"normal"`` estimates the standard deviation of normal data; ``"raw"`` has no factor.
    center
        A number, or one for each slice, to use instead of the median.
    x, axis, keepdims, nan_policy, where, weights
        As in `median`.

    References
    ----------
    Hampel (1974), "The influence curve and its role in robust estimation".

    Examples
    --------
    >>> print(rb.mad([1, 2, 3, 4, 1000]), rb.mad([1, 2, 3, 4, 1000], scale="raw"))
    1.482602218505602 1.0
    """
    statistic = _MAD[_checked_scale(scale)]
    if center is not None:
        statistic = Statistic(_MAD_ABOUT, np.array([0, _FACTORS[scale]]))
        if isinstance(center, int | float | np.integer | np.floating):
            statistic.params[0] = center
        else:
            statistic = statistic._replace(given=("center", center))
    return reduce(statistic, x, axis, keepdims, nan_policy, where, weights)


@reduction
def median_mad(
    x: Any,
    *,
    scale: str = "normal",
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
    weights: Any = None,
) -> MedianMad:
    """The pair ``(median(x), mad(x))``, for the price of `mad`, whose arguments it takes.

    References
    ----------
    Hampel (1974), "The influence curve and its role in robust estimation".

    Examples
    --------
    >>> print(*rb.median_mad([1, 2, 3, 4, 1000], scale="raw"))
    3.0 1.0
    """
    both = _MAD[_checked_scale(scale)]._replace(
        width=2, result=MedianMad, fields=((1, None), (0, None))
    )
    return reduce(both, x, axis, keepdims, nan_policy, where, weights)


@reduction
def robust_scale(
    x: Any,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> Any:
    """A standard deviation that is 0 only when the finite values are all equal.

    It is the normal `mad`; where that is 0, the normal `iqr`; where that is 0, sqrt(pi / 2) times
    the mean distance of the finite values from the median. The arguments are those of `median`.

    References
    ----------
    Iglewicz and Hoaglin (1993), "How to Detect and Handle Outliers".

    Examples
    --------
    >>> print(rb.mad([5, 5, 5, 5, 9]), rb.robust_scale([5, 5, 5, 5, 9]).round(4))
    0.0 1.0027
    """
    return reduce(_ROBUST_SCALE, x, axis, keepdims, nan_policy, where)


@reduction
def biweight_scale(
    x: Any,
    c: float = 9.0,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> Any:
    """The root of the biweight midvariance, as in astropy.

    With d = x - median and u = d / (c raw MAD), summing where |u| < 1, it is
    sqrt(n sum(d² (1 - u²)⁴)) / |sum((1 - u²) (1 - 5 u²))|. It is 0 where the MAD is. The other
    arguments are those of `median`.

    References
    ----------
    Beers, Flynn and Gebhardt (1990), "Measures of location and scale for velocities in clusters
    of galaxies".

    Examples
    --------
    >>> print(rb.biweight_scale([1, 2, 3, 4, 5, 1000]).round(4))
    1.6883
    """
    statistic = Statistic(_BIWEIGHT_SCALE, np.array([checks.positive("c", c)]))
    return reduce(statistic, x, axis, keepdims, nan_policy, where)
