"""Robust measures of spread."""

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
    Scale,
    WeightedAnyhow,
    WeightedWhole,
    Whole,
)
from ._slices.scope import reduce
from ._statistics import pairwise
from ._statistics import scale as scales
from ._statistics.builders import reduction
from ._statistics.scale import MedianMad

__all__ = ["MedianMad", "biweight_scale", "mad", "median_mad", "robust_scale"]


@overload
def mad(
    x: Foreign, *, scale: Scale = ..., center: Container = ..., **options: Unpack[WeightedAnyhow]
) -> Labelled: ...
@overload
def mad(
    x: Numbers, *, scale: Scale = ..., center: Container = ..., **options: Unpack[WeightedWhole]
) -> Float: ...
@overload
def mad(
    x: Numbers, *, scale: Scale = ..., center: Container = ..., **options: Unpack[WeightedAnyhow]
) -> FloatArray: ...
@reduction(scales.mad)
def mad(
    x: Container,
    *,
    scale: Scale = "normal",
    center: Container = None,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
    weights: Container = None,
) -> Labelled:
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

    Returns
    -------
    number or array
        The MAD of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Hampel (1974), "The influence curve and its role in robust estimation".

    Examples
    --------
    >>> print(rb.mad([1, 2, 3, 4, 1000]), rb.mad([1, 2, 3, 4, 1000], scale="raw"))
    1.482602218505602 1.0
    """
    statistic = scales.mad(scale, center)
    return reduce(statistic, x, axis, keepdims, nan_policy, where, weights)


@overload
def median_mad(
    x: Foreign, *, scale: Scale = ..., **options: Unpack[WeightedAnyhow]
) -> MedianMad[Labelled]: ...
@overload
def median_mad(
    x: Numbers, *, scale: Scale = ..., **options: Unpack[WeightedWhole]
) -> MedianMad[Float]: ...
@overload
def median_mad(
    x: Numbers, *, scale: Scale = ..., **options: Unpack[WeightedAnyhow]
) -> MedianMad[FloatArray]: ...
def median_mad(
    x: Container,
    *,
    scale: Scale = "normal",
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
    weights: Container = None,
) -> MedianMad[Labelled]:
    """The pair ``(median(x), mad(x))``, for the price of `mad`, whose arguments it takes.

    Returns
    -------
    MedianMad
        A pair, each part shaped as the result of `median`.

    References
    ----------
    Hampel (1974), "The influence curve and its role in robust estimation".

    Examples
    --------
    >>> print(*rb.median_mad([1, 2, 3, 4, 1000], scale="raw"))
    3.0 1.0
    """
    statistic = scales.median_mad(scale)
    return reduce(statistic, x, axis, keepdims, nan_policy, where, weights)


@overload
def robust_scale(x: Foreign, **options: Unpack[Anyhow]) -> Labelled: ...
@overload
def robust_scale(x: Numbers, **options: Unpack[Whole]) -> Float: ...
@overload
def robust_scale(x: Numbers, **options: Unpack[Anyhow]) -> FloatArray: ...
@reduction(scales.ROBUST_SCALE)
def robust_scale(
    x: Container,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """A standard deviation that is 0 only when the finite values are all equal.

    It is the normal `mad`; where that is 0, the normal `iqr`; where that is 0, sqrt(pi / 2) times
    the mean distance of the finite values from the median. The arguments are those of `median`.

    Returns
    -------
    number or array
        The scale of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Iglewicz and Hoaglin (1993), "How to Detect and Handle Outliers".

    Examples
    --------
    >>> print(rb.mad([5, 5, 5, 5, 9]), rb.robust_scale([5, 5, 5, 5, 9]).round(4))
    0.0 1.0027
    """
    return reduce(scales.ROBUST_SCALE, x, axis, keepdims, nan_policy, where)


@overload
def biweight_scale(x: Foreign, c: Number = ..., **options: Unpack[Anyhow]) -> Labelled: ...
@overload
def biweight_scale(x: Numbers, c: Number = ..., **options: Unpack[Whole]) -> Float: ...
@overload
def biweight_scale(x: Numbers, c: Number = ..., **options: Unpack[Anyhow]) -> FloatArray: ...
@reduction(scales.biweight_scale)
def biweight_scale(
    x: Container,
    c: Number = 9.0,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """The root of the biweight midvariance, as in astropy.

    With d = x - median and u = d / (c raw MAD), summing where |u| < 1, it is
    sqrt(n sum(d² (1 - u²)⁴)) / |sum((1 - u²) (1 - 5 u²))|. It is 0 where the MAD is. The other
    arguments are those of `median`.

    Returns
    -------
    number or array
        The scale of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Beers, Flynn and Gebhardt (1990), "Measures of location and scale for velocities in clusters
    of galaxies".

    Examples
    --------
    >>> print(rb.biweight_scale([1, 2, 3, 4, 5, 1000]).round(4))
    1.6883
    """
    return reduce(scales.biweight_scale(c), x, axis, keepdims, nan_policy, where)


@overload
def qn(x: Foreign, *, correction: bool = ..., **options: Unpack[Anyhow]) -> Labelled: ...
@overload
def qn(x: Numbers, *, correction: bool = ..., **options: Unpack[Whole]) -> Float: ...
@overload
def qn(x: Numbers, *, correction: bool = ..., **options: Unpack[Anyhow]) -> FloatArray: ...
@reduction(pairwise.qn)
def qn(
    x: Container,
    *,
    correction: bool = True,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """A scale that needs no centre: about the first quartile of the distances between values.

    It is 2.21914 times the k-th smallest |x[i] - x[j]|, i < j, where k = C(n // 2 + 1, 2). It
    resists as many outliers as `mad`, and is 82% efficient on normal data where that is 37%.

    Parameters
    ----------
    correction
        Remove the bias of small samples, with the factors of R's robustbase.
    x, axis, keepdims, nan_policy, where
        As in `median`.

    Returns
    -------
    number or array
        The scale of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Rousseeuw and Croux (1993), "Alternatives to the median absolute deviation".

    Examples
    --------
    >>> print(rb.qn([1, 2, 3, 4, 1000], correction=False))
    2.21914
    """
    return reduce(pairwise.qn(correction), x, axis, keepdims, nan_policy, where)


@overload
def sn(x: Foreign, *, correction: bool = ..., **options: Unpack[Anyhow]) -> Labelled: ...
@overload
def sn(x: Numbers, *, correction: bool = ..., **options: Unpack[Whole]) -> Float: ...
@overload
def sn(x: Numbers, *, correction: bool = ..., **options: Unpack[Anyhow]) -> FloatArray: ...
@reduction(pairwise.sn)
def sn(
    x: Container,
    *,
    correction: bool = True,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """A scale that needs no centre: 1.1926 lomed_i himed_j |x[i] - x[j]|.

    The low and high medians are the lower and upper middle values. The arguments are those of `qn`.

    Returns
    -------
    number or array
        The scale of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Rousseeuw and Croux (1993), "Alternatives to the median absolute deviation".

    Examples
    --------
    >>> print(rb.sn([1, 2, 3, 4, 1000], correction=False))
    2.3852
    """
    return reduce(pairwise.sn(correction), x, axis, keepdims, nan_policy, where)
