"""Order statistics."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from ._adapters.scopes import Axis, reduce, reduction
from ._engine import checks
from ._engine.statistic import Estimator, Statistic
from ._kernels import order, ranks
from ._streams.feeding import Intake

_by_rank = functools.partial(Estimator, on_columns=True, on_ranks=True, in_passes=True)
_MEDIAN = Statistic(_by_rank(order.median))
_QUANTILES = _by_rank(order.quantiles, cost=3)
_IQR = {
    scale: Statistic(_by_rank(order.iqr, cost=3), np.array([divisor, 0.25, 0.75]))
    for scale, divisor in (("raw", 1.0), ("normal", order.NORMAL_IQR))
}


@reduction
def median(
    x: Any,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
    weights: Any = None,
) -> Any:
    """The middle value, or the midpoint of the two middle values, found by selection.

    Parameters
    ----------
    x
        Numbers in a sequence, or in a NumPy, pandas, polars, Arrow, xarray or dask container.
        Masked and null entries are left out. It is never changed.
    axis
        An axis, a tuple of them, or xarray dimension names. By default arrays are pooled and
        data frames are reduced column by column.
    keepdims
        Keep the reduced axes, with length 1.
    nan_policy
        ``"propagate"`` gives NaN for a slice that holds one, ``"omit"`` leaves NaN out, and
        ``"raise"`` refuses it.
    where
        Booleans that broadcast against ``x``; values marked False are left out.
    weights
        Non-negative, in the shape of ``x`` or of the reduced axes. Whole numbers act as repeats.

    References
    ----------
    Hoare (1961), "Algorithm 65: Find". Floyd and Rivest (1975), "Expected time bounds for
    selection".

    Examples
    --------
    >>> print(rb.median([7, 1, 1000, 3]))
    5.0
    """
    return reduce(_MEDIAN, x, axis, keepdims, nan_policy, where, weights)


def _quantile_statistic(q: Any, method: str) -> Statistic:
    number = ranks.METHODS.index(checks.choice("method", method, ranks.METHODS))
    fractions = checks.fractions("q", q)
    flat = fractions.ravel().tolist()
    slots = sorted(range(len(flat)), key=flat.__getitem__)
    error = (
        f"method {method!r} needs whole weights; with fractional ones use "
        "'averaged_inverted_cdf' or 'inverted_cdf'"
    )
    return Statistic(
        _QUANTILES,
        np.array([number, *sorted(flat), *slots], np.float64),
        len(flat),
        fractions,
        fractional_weights_error=error if number > ranks.AVERAGED else "",
    )


@reduction
def quantile(
    x: Any,
    q: Any,
    *,
    method: str | None = None,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
    weights: Any = None,
) -> Any:
    """Quantiles. By default, with h = q (n - 1), the line between the order statistics around h.

    Parameters
    ----------
    q
        A fraction from 0 to 1, or a sequence of them, whose axis comes first in the result.
    method
        Any of NumPy's. The default is ``"linear"``, or ``"averaged_inverted_cdf"`` with weights.
        Fractional weights need that one or ``"inverted_cdf"``.
    x, axis, keepdims, nan_policy, where, weights
        As in `median`.

    References
    ----------
    Hyndman and Fan (1996), "Sample quantiles in statistical packages".

    Examples
    --------
    >>> rb.quantile([1, 2, 3, 4], [0.25, 1])
    array([1.75, 4.  ])
    """
    if method is None:
        method = "linear" if weights is None else "averaged_inverted_cdf"
    return reduce(_quantile_statistic(q, method), x, axis, keepdims, nan_policy, where, weights)


@reduction
def iqr(
    x: Any,
    *,
    scale: str = "raw",
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> Any:
    """The interquartile range, Q(0.75) - Q(0.25).

    Parameters
    ----------
    scale
        ``"normal"`` divides by 1.34898, which estimates the standard deviation of normal data.
    x, axis, keepdims, nan_policy, where
        As in `median`.

    References
    ----------
    Tukey (1977), "Exploratory Data Analysis".

    Examples
    --------
    >>> print(rb.iqr([1, 2, 3, 4, 1000]))
    2.0
    """
    return reduce(_IQR[checks.choice("scale", scale, _IQR)], x, axis, keepdims, nan_policy, where)


def median_of_medians(chunks: Iterable[Any], *, nan_policy: str = "propagate") -> Any:
    """The median of the medians of the chunks: one pass, and **only an approximation**.

    With equal chunks it lies between the quartiles, and may be anywhere there. Chunks without
    values are skipped. ``median(Chunks(...))`` is exact.

    References
    ----------
    Blum, Floyd, Pratt, Rivest and Tarjan (1973), "Time bounds for selection".

    Examples
    --------
    >>> print(rb.median_of_medians([[1, 2, 9], [3, 4, 9], [5, 9, 9]]))
    4.0
    """
    checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
    if not isinstance(chunks, Iterable):
        raise TypeError(
            f"chunks must be Chunks or an iterable of arrays; got {checks.brief(chunks)}"
        )
    medians, intake = [], Intake(None)
    for chunk in chunks.blocks.ravel() if hasattr(chunks, "blocks") else chunks:
        array = intake.box(chunk, "each chunk").data.in_memory()
        values = np.ma.compressed(array.as_masked())
        if values.size and not (nan_policy == "omit" and np.isnan(values).all()):
            medians.append(median(values, nan_policy=nan_policy))
    return median(np.array(medians))
