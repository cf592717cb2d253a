"""Means that drop or clamp a proportion of each tail."""

from typing import Unpack, overload

import numpy as np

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
    Proportion,
    Whole,
)
from ._slices.scope import reduce, scoring
from ._statistics import trimming
from ._statistics.builders import reduction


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


@overload
def winsorize(
    x: Foreign,
    proportion: Proportion = ...,
    *,
    axis: Axis = ...,
    nan_policy: NanPolicy = ...,
    out: np.ndarray | None = ...,
) -> Labelled: ...
@overload
def winsorize(
    x: Numbers,
    proportion: Proportion = ...,
    *,
    axis: Axis = ...,
    nan_policy: NanPolicy = ...,
    out: np.ndarray | None = ...,
) -> FloatArray: ...
def winsorize(
    x: Container,
    proportion: Proportion = 0.2,
    *,
    axis: Axis = None,
    nan_policy: NanPolicy = "omit",
    out: np.ndarray | None = None,
) -> Labelled:
    """Clamp to the order statistics g and n - 1 - g, where g = floor(proportion * n).

    Parameters
    ----------
    proportion
        As in `trimmed_mean`.
    out
        A float array to write to; ``out=x`` works in place. Under a mask it is left as it was.
    x, axis, nan_policy
        As in `zscores`.

    Returns
    -------
    array
        The clamped values, in the shape and container of ``x``; or ``out``.

    References
    ----------
    Dixon (1960), "Simplified estimation from censored normal samples".

    Examples
    --------
    >>> rb.winsorize([1, 2, np.nan, 3, 7, 1000])
    array([ 2.,  2., nan,  3.,  7.,  7.])
    """
    return trimming.winsorize(scoring(x, axis, nan_policy), proportion, out)
