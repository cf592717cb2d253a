"""M-estimators of location."""

from typing import Unpack, overload

from ._core.types import (
    AnyArray,
    Anyhow,
    Axis,
    Container,
    Float,
    FloatArray,
    Foreign,
    Integer,
    Labelled,
    NanPolicy,
    Number,
    Numbers,
    Whole,
)
from ._slices.scope import reduce, reducing
from ._statistics import location
from ._statistics.builders import reduction
from ._statistics.location import DEFAULT_LOSS, LocationFit
from ._statistics.losses import Loss

__all__ = ["LocationFit", "biweight_location", "fit_location", "hampel_location", "huber_location"]


@overload
def huber_location(
    x: Foreign,
    k: Number = ...,
    *,
    scale: Container = ...,
    tol: Number = ...,
    max_iter: Integer = ...,
    **options: Unpack[Anyhow],
) -> Labelled: ...
@overload
def huber_location(
    x: Numbers,
    k: Number = ...,
    *,
    scale: Container = ...,
    tol: Number = ...,
    max_iter: Integer = ...,
    **options: Unpack[Whole],
) -> Float: ...
@overload
def huber_location(
    x: Numbers,
    k: Number = ...,
    *,
    scale: Container = ...,
    tol: Number = ...,
    max_iter: Integer = ...,
    **options: Unpack[Anyhow],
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
    x: Foreign,
    c: Number = ...,
    *,
    scale: Container = ...,
    tol: Number = ...,
    max_iter: Integer = ...,
    **options: Unpack[Anyhow],
) -> Labelled: ...
@overload
def biweight_location(
    x: Numbers,
    c: Number = ...,
    *,
    scale: Container = ...,
    tol: Number = ...,
    max_iter: Integer = ...,
    **options: Unpack[Whole],
) -> Float: ...
@overload
def biweight_location(
    x: Numbers,
    c: Number = ...,
    *,
    scale: Container = ...,
    tol: Number = ...,
    max_iter: Integer = ...,
    **options: Unpack[Anyhow],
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
    x: Foreign,
    a: Number = ...,
    b: Number = ...,
    c: Number = ...,
    *,
    scale: Container = ...,
    tol: Number = ...,
    max_iter: Integer = ...,
    **options: Unpack[Anyhow],
) -> Labelled: ...
@overload
def hampel_location(
    x: Numbers,
    a: Number = ...,
    b: Number = ...,
    c: Number = ...,
    *,
    scale: Container = ...,
    tol: Number = ...,
    max_iter: Integer = ...,
    **options: Unpack[Whole],
) -> Float: ...
@overload
def hampel_location(
    x: Numbers,
    a: Number = ...,
    b: Number = ...,
    c: Number = ...,
    *,
    scale: Container = ...,
    tol: Number = ...,
    max_iter: Integer = ...,
    **options: Unpack[Anyhow],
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
    x: Foreign,
    loss: Loss = ...,
    *,
    scale: Container = ...,
    tol: Number = ...,
    max_iter: Integer = ...,
    **options: Unpack[Anyhow],
) -> LocationFit[Labelled, Labelled]: ...
@overload
def fit_location(
    x: Numbers,
    loss: Loss = ...,
    *,
    scale: Container = ...,
    tol: Number = ...,
    max_iter: Integer = ...,
    **options: Unpack[Whole],
) -> LocationFit[Float, AnyArray]: ...
@overload
def fit_location(
    x: Numbers,
    loss: Loss = ...,
    *,
    scale: Container = ...,
    tol: Number = ...,
    max_iter: Integer = ...,
    **options: Unpack[Anyhow],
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
    scope = reducing(x, axis, nan_policy, keepdims)
    return location.fit_location(scope, where, loss, scale, tol, max_iter)
