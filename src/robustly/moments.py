"""Means and variances that keep their digits."""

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
    WeightedAnyhow,
    WeightedWhole,
    Whole,
)
from ._slices.scope import reduce
from ._statistics import moments, shape
from ._statistics.builders import reduction
from ._statistics.moments import Summary

__all__ = ["Summary", "kurtosis", "mean", "skew", "std", "summarize", "var"]


@overload
def mean(x: Foreign, **options: Unpack[WeightedAnyhow]) -> Labelled: ...
@overload
def mean(x: Numbers, **options: Unpack[WeightedWhole]) -> Float: ...
@overload
def mean(x: Numbers, **options: Unpack[WeightedAnyhow]) -> FloatArray: ...
@reduction(moments.MEAN)
def mean(
    x: Container,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
    weights: Container = None,
) -> Labelled:
    """The arithmetic mean, sum(x) / n, kept in float64. The arguments are those of `median`.

    Returns
    -------
    number or array
        The mean of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Welford (1962), "Note on a method for calculating corrected sums of squares and products".

    Examples
    --------
    >>> rb.mean(np.full(3_000_000, 0.7, np.float32))
    np.float32(0.7)
    """
    return reduce(moments.MEAN, x, axis, keepdims, nan_policy, where, weights)


@overload
def var(x: Foreign, *, ddof: Number = ..., **options: Unpack[WeightedAnyhow]) -> Labelled: ...
@overload
def var(x: Numbers, *, ddof: Number = ..., **options: Unpack[WeightedWhole]) -> Float: ...
@overload
def var(x: Numbers, *, ddof: Number = ..., **options: Unpack[WeightedAnyhow]) -> FloatArray: ...
@reduction(moments.var)
def var(
    x: Container,
    *,
    ddof: Number = 1,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
    weights: Container = None,
) -> Labelled:
    """The variance, sum((x - mean)²) / (n - ddof), from centred blocks merged in pairs.

    Parameters
    ----------
    ddof
        **1 by default**, as in pandas and R; NumPy's default is 0. With weights, n is their sum,
        and fractional weights need ``ddof=0``.
    x, axis, keepdims, nan_policy, where, weights
        As in `median`.

    Returns
    -------
    number or array
        The variance of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Chan, Golub and LeVeque (1983), "Algorithms for computing the sample variance".

    Examples
    --------
    >>> print(rb.var(1e9 + np.array([1, 2, 3, 4])))
    1.6666666666666667
    """
    statistic = moments.SAMPLE_VAR if ddof is moments.USUAL_DDOF else moments.var(ddof)
    return reduce(statistic, x, axis, keepdims, nan_policy, where, weights)


@overload
def std(x: Foreign, *, ddof: Number = ..., **options: Unpack[WeightedAnyhow]) -> Labelled: ...
@overload
def std(x: Numbers, *, ddof: Number = ..., **options: Unpack[WeightedWhole]) -> Float: ...
@overload
def std(x: Numbers, *, ddof: Number = ..., **options: Unpack[WeightedAnyhow]) -> FloatArray: ...
@reduction(moments.std)
def std(
    x: Container,
    *,
    ddof: Number = 1,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
    weights: Container = None,
) -> Labelled:
    """The standard deviation: the square root of `var`, whose arguments it takes.

    Returns
    -------
    number or array
        The standard deviation of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Chan, Golub and LeVeque (1983), "Algorithms for computing the sample variance".

    Examples
    --------
    >>> print(rb.std([1, 2, 3]))
    1.0
    """
    statistic = moments.SAMPLE_STD if ddof is moments.USUAL_DDOF else moments.std(ddof)
    return reduce(statistic, x, axis, keepdims, nan_policy, where, weights)


@overload
def summarize(
    x: Foreign, *, ddof: Number = ..., **options: Unpack[Anyhow]
) -> Summary[Labelled]: ...
@overload
def summarize(x: Numbers, *, ddof: Number = ..., **options: Unpack[Whole]) -> Summary[Float]: ...
@overload
def summarize(
    x: Numbers, *, ddof: Number = ..., **options: Unpack[Anyhow]
) -> Summary[FloatArray]: ...
def summarize(
    x: Container,
    *,
    ddof: Number = 1,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Summary[Labelled]:
    """The count, `mean`, `var`, `std`, extremes and `median`. The arguments are those of `var`.

    Returns
    -------
    Summary
        Each field is shaped as the result of `median`; ``count`` holds integers.

    References
    ----------
    Chan, Golub and LeVeque (1983), "Algorithms for computing the sample variance".

    Examples
    --------
    >>> rb.summarize([1, 2, 6])
    Summary(count=3, mean=3, variance=7, std=2.64575, minimum=1, maximum=6, median=2)
    """
    return reduce(moments.summarize(ddof), x, axis, keepdims, nan_policy, where)


@overload
def skew(x: Foreign, *, bias: bool = ..., **options: Unpack[Anyhow]) -> Labelled: ...
@overload
def skew(x: Numbers, *, bias: bool = ..., **options: Unpack[Whole]) -> Float: ...
@overload
def skew(x: Numbers, *, bias: bool = ..., **options: Unpack[Anyhow]) -> FloatArray: ...
@reduction(shape.skew)
def skew(
    x: Container,
    *,
    bias: bool = False,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """The skewness, m3 / m2^1.5 of the central moments.

    Parameters
    ----------
    bias
        False corrects for the size of the sample, as pandas does, and needs 3 values. True is
        SciPy's default.
    x, axis, keepdims, nan_policy, where
        As in `median`.

    Returns
    -------
    number or array
        For the whole of ``x``, or for each slice, labelled as ``x`` is. Equal values give NaN.

    References
    ----------
    Joanes and Gill (1998), "Comparing measures of sample skewness and kurtosis".

    Examples
    --------
    >>> print(rb.skew([1, 2, 3, 10]).round(3))
    1.764
    """
    return reduce(shape.skew(bias), x, axis, keepdims, nan_policy, where)


@overload
def kurtosis(x: Foreign, *, bias: bool = ..., **options: Unpack[Anyhow]) -> Labelled: ...
@overload
def kurtosis(x: Numbers, *, bias: bool = ..., **options: Unpack[Whole]) -> Float: ...
@overload
def kurtosis(x: Numbers, *, bias: bool = ..., **options: Unpack[Anyhow]) -> FloatArray: ...
@reduction(shape.kurtosis)
def kurtosis(
    x: Container,
    *,
    bias: bool = False,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """The excess kurtosis, m4 / m2² - 3. The arguments are as in `skew`; correcting needs 4 values.

    Returns
    -------
    number or array
        For the whole of ``x``, or for each slice, labelled as ``x`` is. Equal values give NaN.

    References
    ----------
    Joanes and Gill (1998), "Comparing measures of sample skewness and kurtosis".

    Examples
    --------
    >>> print(rb.kurtosis([1, 2, 3, 10]).round(3))
    3.228
    """
    return reduce(shape.kurtosis(bias), x, axis, keepdims, nan_policy, where)
