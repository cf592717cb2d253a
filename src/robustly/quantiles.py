"""Order statistics."""

from collections.abc import Iterable
from typing import Unpack, overload

from ._core.types import (
    Anyhow,
    Axis,
    Container,
    Float,
    FloatArray,
    Foreign,
    Labelled,
    NanPolicy,
    Number,
    Numbers,
    QuantileMethod,
    Scale,
    WeightedAnyhow,
    WeightedWhole,
    Whole,
)
from ._slices.scope import reduce
from ._statistics import order
from ._statistics.builders import reduction
from ._streams import chunk_medians


@overload
def median(x: Foreign, **options: Unpack[WeightedAnyhow]) -> Labelled: ...
@overload
def median(x: Numbers, **options: Unpack[WeightedWhole]) -> Float: ...
@overload
def median(x: Numbers, **options: Unpack[WeightedAnyhow]) -> FloatArray: ...
@reduction(order.MEDIAN)
def median(
    x: Container,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
    weights: Container = None,
) -> Labelled:
    """The middle value, or the midpoint of the two middle values, found by selection.

    Parameters
    ----------
    x
        Numbers in a sequence, or in a NumPy, pandas, polars, Arrow, xarray or dask container, or
        in a sparse array. Masked and null entries are left out. It is never changed. For a polars
        expression, the result is an expression.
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

    Returns
    -------
    number or array
        A NumPy scalar for the whole of ``x``; otherwise a value for each slice, in the container of
        ``x``. It is float32 for float32 and float16 input, and else float64.

    References
    ----------
    Hoare (1961), "Algorithm 65: Find". Floyd and Rivest (1975), "Expected time bounds for
    selection".

    Examples
    --------
    >>> print(rb.median([7, 1, 1000, 3]))
    5.0
    """
    return reduce(order.MEDIAN, x, axis, keepdims, nan_policy, where, weights)


@overload
def quantile(
    x: Foreign,
    q: Container,
    *,
    method: QuantileMethod | None = ...,
    **options: Unpack[WeightedAnyhow],
) -> Labelled: ...
@overload
def quantile(
    x: Numbers, q: Number, *, method: QuantileMethod | None = ..., **options: Unpack[WeightedWhole]
) -> Float: ...
@overload
def quantile(
    x: Numbers,
    q: Container,
    *,
    method: QuantileMethod | None = ...,
    **options: Unpack[WeightedAnyhow],
) -> FloatArray: ...
@reduction(order.quantile)
def quantile(
    x: Container,
    q: Container,
    *,
    method: QuantileMethod | None = None,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
    weights: Container = None,
) -> Labelled:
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

    Returns
    -------
    number or array
        For one fraction, as `median`. For several, their axis comes first.

    References
    ----------
    Hyndman and Fan (1996), "Sample quantiles in statistical packages".

    Examples
    --------
    >>> rb.quantile([1, 2, 3, 4], [0.25, 1])
    array([1.75, 4.  ])
    """
    statistic = order.quantile(q, method, weights is not None)
    return reduce(statistic, x, axis, keepdims, nan_policy, where, weights)


@overload
def iqr(x: Foreign, *, scale: Scale = ..., **options: Unpack[Anyhow]) -> Labelled: ...
@overload
def iqr(x: Numbers, *, scale: Scale = ..., **options: Unpack[Whole]) -> Float: ...
@overload
def iqr(x: Numbers, *, scale: Scale = ..., **options: Unpack[Anyhow]) -> FloatArray: ...
@reduction(order.iqr)
def iqr(
    x: Container,
    *,
    scale: Scale = "raw",
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """The interquartile range, Q(0.75) - Q(0.25).

    Parameters
    ----------
    scale
        ``"normal"`` divides by 1.34898, which estimates the standard deviation of normal data.
    x, axis, keepdims, nan_policy, where
        As in `median`.

    Returns
    -------
    number or array
        The range of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Tukey (1977), "Exploratory Data Analysis".

    Examples
    --------
    >>> print(rb.iqr([1, 2, 3, 4, 1000]))
    2.0
    """
    return reduce(order.iqr(scale), x, axis, keepdims, nan_policy, where)


def median_of_medians(chunks: Iterable[Container], *, nan_policy: NanPolicy = "propagate") -> Float:
    """The median of the medians of the chunks: one pass, and **only an approximation**.

    With equal chunks it lies between the quartiles, and may be anywhere there. Chunks without
    values are skipped. ``median(Chunks(...))`` is exact.

    Returns
    -------
    number
        The approximate median.

    References
    ----------
    Blum, Floyd, Pratt, Rivest and Tarjan (1973), "Time bounds for selection".

    Examples
    --------
    >>> print(rb.median_of_medians([[1, 2, 9], [3, 4, 9], [5, 9, 9]]))
    4.0
    """
    return chunk_medians.median_of_medians(chunks, nan_policy)
