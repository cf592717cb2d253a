"""Robust measures of location: M-estimators, trimmed means and Hodges-Lehmann."""

from typing import Unpack, overload

from ._containers.engines import DEFERRED
from ._core.types import (
    AnyArray,
    Anyhow,
    Axis,
    Container,
    Float,
    FloatArray,
    Foreign,
    Integer,
    IteratedAnyhow,
    IteratedWhole,
    Labelled,
    NanPolicy,
    Number,
    Numbers,
    Proportion,
    Whole,
)
from ._slices.scope import reduce, reducing
from ._statistics import location, pairwise, trimming
from ._statistics.builders import reduction
from ._statistics.location import DEFAULT_LOSS, LocationFit
from ._statistics.losses import Loss

__all__ = ["LocationFit", "biweight_location", "fit_location", "hampel_location", "huber_location"]


@overload
def huber_location(x: Foreign, k: Number = ..., **options: Unpack[IteratedAnyhow]) -> Labelled: ...
@overload
def huber_location(x: Numbers, k: Number = ..., **options: Unpack[IteratedWhole]) -> Float: ...
@overload
def huber_location(
    x: Numbers, k: Number = ..., **options: Unpack[IteratedAnyhow]
) -> FloatArray: ...
@reduction(location.huber_location)
def huber_location(
    x: Container,
    k: Number = 1.345,
    *,
    scale: Container = None,
    tol: Number = 1e-10,
    max_iter: Integer = 100,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """Huber's M-estimate: the mean reweighted by w = min(1, k s / |r|), from the median on.

    Parameters
    ----------
    k
        Residuals past ``k`` scales count as ``k``.
    scale
        The fixed scale s: a number, or one for each slice. By default the normal MAD. When it
        is 0 the result is the median.
    tol, max_iter
        Stop at a step below ``tol * s``, or with a `ConvergenceWarning` after ``max_iter`` steps.
    x, axis, keepdims, nan_policy, where
        As in `median`.

    Returns
    -------
    number or array
        The location of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Huber (1964), "Robust estimation of a location parameter".

    Examples
    --------
    >>> print(rb.huber_location([1, 2, 3, 4, 7, np.inf]).round(4))
    4.1976
    """
    statistic = location.huber_location(k, scale, tol, max_iter)
    return reduce(statistic, x, axis, keepdims, nan_policy, where)


@overload
def biweight_location(
    x: Foreign, c: Number = ..., **options: Unpack[IteratedAnyhow]
) -> Labelled: ...
@overload
def biweight_location(x: Numbers, c: Number = ..., **options: Unpack[IteratedWhole]) -> Float: ...
@overload
def biweight_location(
    x: Numbers, c: Number = ..., **options: Unpack[IteratedAnyhow]
) -> FloatArray: ...
@reduction(location.biweight_location)
def biweight_location(
    x: Container,
    c: Number = 4.685,
    *,
    scale: Container = None,
    tol: Number = 1e-10,
    max_iter: Integer = 100,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """Tukey's M-estimate, with w = (1 - (r / c s)²)² within c s and 0 beyond.

    It is iterated to convergence on the normal MAD; astropy's takes one step on the raw MAD. The
    other arguments are those of `huber_location`.

    Returns
    -------
    number or array
        The location of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Beaton and Tukey (1974), "The fitting of power series".

    Examples
    --------
    >>> print(rb.biweight_location([1, 2, 3, 4, 5, 1000]).round(6))
    3.0
    """
    statistic = location.biweight_location(c, scale, tol, max_iter)
    return reduce(statistic, x, axis, keepdims, nan_policy, where)


@overload
def hampel_location(
    x: Foreign, a: Number = ..., b: Number = ..., c: Number = ..., **options: Unpack[IteratedAnyhow]
) -> Labelled: ...
@overload
def hampel_location(
    x: Numbers, a: Number = ..., b: Number = ..., c: Number = ..., **options: Unpack[IteratedWhole]
) -> Float: ...
@overload
def hampel_location(
    x: Numbers, a: Number = ..., b: Number = ..., c: Number = ..., **options: Unpack[IteratedAnyhow]
) -> FloatArray: ...
@reduction(location.hampel_location)
def hampel_location(
    x: Container,
    a: Number = 2.0,
    b: Number = 4.0,
    c: Number = 8.0,
    *,
    scale: Container = None,
    tol: Number = 1e-10,
    max_iter: Integer = 100,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """The M-estimate that solves sum(psi(r / s)) = 0 for the three-part psi of `Hampel`.

    The other arguments are those of `huber_location`.

    Returns
    -------
    number or array
        The location of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Andrews et al. (1972), "Robust Estimates of Location".

    Examples
    --------
    >>> print(rb.hampel_location([1, 2, 3, 4, 5, 1000]).round(6))
    3.0
    """
    statistic = location.hampel_location(a, b, c, scale, tol, max_iter)
    return reduce(statistic, x, axis, keepdims, nan_policy, where)


@overload
def fit_location(
    x: Foreign, loss: Loss = ..., **options: Unpack[IteratedAnyhow]
) -> LocationFit[Labelled, Labelled]: ...
@overload
def fit_location(
    x: Numbers, loss: Loss = ..., **options: Unpack[IteratedWhole]
) -> LocationFit[Float, AnyArray]: ...
@overload
def fit_location(
    x: Numbers, loss: Loss = ..., **options: Unpack[IteratedAnyhow]
) -> LocationFit[FloatArray, AnyArray]: ...
def fit_location(
    x: Container,
    loss: Loss = DEFAULT_LOSS,
    *,
    scale: Container = None,
    tol: Number = 1e-10,
    max_iter: Integer = 100,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> LocationFit[Labelled, Labelled]:
    """An M-estimate of location, with its standard error and the weight that each point got.

    The standard error is s sqrt(sum(psi²)) / sum(psi'). ``loss`` is a `Huber`, `Biweight` or
    `Hampel`; the other arguments are those of `huber_location`.

    Returns
    -------
    LocationFit
        The estimate, its scale and standard error for each slice, and a weight for each point.

    References
    ----------
    Huber and Ronchetti (2009), "Robust Statistics", section 3.2.

    Examples
    --------
    >>> rb.fit_location([1, 2, 3, 4, 5, 1000], rb.Biweight()).weights.round(2)
    array([0.93, 0.98, 1.  , 0.98, 0.93, 0.  ])
    """
    if defer := DEFERRED[type(x)]:
        return defer(fit_location, locals())
    scope = reducing(x, axis, nan_policy, keepdims)
    return location.fit_location(scope, where, loss, scale, tol, max_iter)


@overload
def hodges_lehmann(x: Foreign, y: Container = ..., **options: Unpack[Anyhow]) -> Labelled: ...
@overload
def hodges_lehmann(x: Numbers, y: Container = ..., **options: Unpack[Whole]) -> Float: ...
@overload
def hodges_lehmann(x: Numbers, y: Container = ..., **options: Unpack[Anyhow]) -> FloatArray: ...
@reduction(pairwise.HODGES_LEHMANN)
def hodges_lehmann(
    x: Container,
    y: Container = None,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """The median of (x[i] + x[j]) / 2 over i <= j; or with ``y``, of x[i] - y[j].

    Parameters
    ----------
    y
        One sample, which every slice, group or window of ``x`` is compared with; or an array with
        a slice along ``axis`` for each slice of ``x``. ``where`` applies to ``x`` alone.
    x, axis, keepdims, nan_policy, where
        As in `median`.

    Returns
    -------
    number or array
        The location or shift of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Hodges and Lehmann (1963), "Estimates of location based on rank tests".

    Examples
    --------
    >>> print(rb.hodges_lehmann([1, 2, 4, 1000]), rb.hodges_lehmann([5, 6, 1000], [1, 2, 3]))
    3.5 4.0
    """
    if defer := DEFERRED[type(x)]:
        return defer(hodges_lehmann, locals())
    if y is None:
        return reduce(pairwise.HODGES_LEHMANN, x, axis, keepdims, nan_policy, where)
    return pairwise.shift(reducing(x, axis, nan_policy, keepdims), where, y, axis)


@overload
def trimmed_mean(
    x: Foreign, proportion: Proportion = ..., **options: Unpack[Anyhow]
) -> Labelled: ...
@overload
def trimmed_mean(x: Numbers, proportion: Proportion = ..., **options: Unpack[Whole]) -> Float: ...
@overload
def trimmed_mean(
    x: Numbers, proportion: Proportion = ..., **options: Unpack[Anyhow]
) -> FloatArray: ...
@reduction(trimming.trimmed_mean)
def trimmed_mean(
    x: Container,
    proportion: Proportion = 0.2,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """The mean after dropping g = floor(proportion * n) values from each end.

    Parameters
    ----------
    proportion
        Below 0.5, or a pair ``(low, high)`` that sums to less than 1. Outliers past this share
        of the data are averaged in.
    x, axis, keepdims, nan_policy, where
        As in `median`.

    Returns
    -------
    number or array
        The trimmed mean of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Tukey and McLaughlin (1963), "Less vulnerable confidence and significance procedures for
    location based on a single sample".

    Examples
    --------
    >>> print(rb.trimmed_mean([1, 2, 3, 7, 1000]))
    4.0
    """
    statistic = trimming.trimmed_mean(proportion)
    return reduce(statistic, x, axis, keepdims, nan_policy, where)


@overload
def winsorized_mean(
    x: Foreign, proportion: Proportion = ..., **options: Unpack[Anyhow]
) -> Labelled: ...
@overload
def winsorized_mean(
    x: Numbers, proportion: Proportion = ..., **options: Unpack[Whole]
) -> Float: ...
@overload
def winsorized_mean(
    x: Numbers, proportion: Proportion = ..., **options: Unpack[Anyhow]
) -> FloatArray: ...
@reduction(trimming.winsorized_mean)
def winsorized_mean(
    x: Container,
    proportion: Proportion = 0.2,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """The mean of `winsorize`. The arguments are those of `trimmed_mean`.

    Returns
    -------
    number or array
        The winsorized mean of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Dixon (1960), "Simplified estimation from censored normal samples".

    Examples
    --------
    >>> print(rb.winsorized_mean([1, 2, 3, 7, 1000]))
    4.2
    """
    statistic = trimming.winsorized_mean(proportion)
    return reduce(statistic, x, axis, keepdims, nan_policy, where)
