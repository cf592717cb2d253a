"""Estimators that rank all pairs of values, in O(n log n) time and O(n) memory."""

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
    Numbers,
    Whole,
)
from ._slices.scope import reduce, reducing
from ._statistics import pairwise
from ._statistics.builders import reduction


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
    if y is None:
        return reduce(pairwise.HODGES_LEHMANN, x, axis, keepdims, nan_policy, where)
    return pairwise.shift(reducing(x, axis, nan_policy, keepdims), where, y, axis)
