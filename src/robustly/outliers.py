"""Scores in units of the spread, and the points that lie too far out."""

from typing import TypedDict, Unpack, overload

import numpy as np

from ._containers.engines import DEFERRED
from ._core.types import (
    AnyArray,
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
    Proportion,
)
from ._slices.scope import score, scoring
from ._statistics import moments, scale, trimming
from ._statistics.scoring import clipping, scores
from ._statistics.scoring.clipping import Center, Sigma, SigmaClip, Spread
from ._statistics.scoring.scores import Outliers, Side
from ._statistics.scoring.thresholds import THREE

__all__ = ["Outliers", "SigmaClip", "outliers", "robust_zscores", "sigma_clip", "zscores"]


@overload
def zscores(
    x: Foreign, *, ddof: Number = ..., axis: Axis = ..., nan_policy: NanPolicy = ...
) -> Labelled: ...
@overload
def zscores(
    x: Numbers, *, ddof: Number = ..., axis: Axis = ..., nan_policy: NanPolicy = ...
) -> FloatArray: ...
def zscores(
    x: Container, *, ddof: Number = 1, axis: Axis = None, nan_policy: NanPolicy = "omit"
) -> Labelled:
    """(x - mean) / std, in the shape of ``x``. Constant data gives zeros.

    Parameters
    ----------
    nan_policy
        With ``"omit"`` a missing value stays missing in its place; ``"propagate"`` makes its
        whole slice NaN.
    x, ddof, axis
        As in `var`.

    Returns
    -------
    array
        The scores, in the shape and container of ``x``.

    References
    ----------
    Shiffler (1988), "Maximum Z scores and outliers": no score can pass (n - 1) / sqrt(n).

    Examples
    --------
    >>> rb.zscores([1, 2, 3])
    array([-1.,  0.,  1.])
    """
    return score(scores.SCORES, moments.spread_and_mean(ddof, True), x, axis, nan_policy)


@overload
def robust_zscores(
    x: Foreign, *, min_scale: Container = ..., axis: Axis = ..., nan_policy: NanPolicy = ...
) -> Labelled: ...
@overload
def robust_zscores(
    x: Numbers, *, min_scale: Container = ..., axis: Axis = ..., nan_policy: NanPolicy = ...
) -> FloatArray: ...
def robust_zscores(
    x: Container, *, min_scale: Container = 0.0, axis: Axis = None, nan_policy: NanPolicy = "omit"
) -> Labelled:
    """(x - median) / scale, where the scale is the normal MAD or, if that is 0, the normal IQR.

    On data so flat that both are 0, the scale is sqrt(pi / 2), times the share of values that
    differ from the median, times the lower median of their distances from it. That is
    `robust_scale` if those distances are equal, but one wild value cannot hide the others. For a
    point outside its sample, as in a window of the past, a single departure gives a scale of 0.

    Parameters
    ----------
    min_scale
        If positive, the scale is the greater of this and the normal MAD, with no other fallback.
        A series that is mostly constant needs one, or its least change scores high.
    x, axis, nan_policy
        As in `zscores`.

    Returns
    -------
    array
        The scores, in the shape and container of ``x``.

    References
    ----------
    Iglewicz and Hoaglin (1993), "How to Detect and Handle Outliers".

    Examples
    --------
    >>> rb.robust_zscores([1, 2, 3, 4, 100]).round(1)
    array([-1.3, -0.7,  0. ,  0.7, 65.4])
    """
    if type(min_scale) is float and min_scale == 0:
        return score(scores.SCORES, scale.OWN_SCALE_AND_CENTER, x, axis, nan_policy)
    if defer := DEFERRED[type(x)]:
        return defer(robust_zscores, locals())
    return scores.robust_zscores(scoring(x, axis, nan_policy), min_scale)


class _Flagging(TypedDict, total=False):
    log: bool
    side: Side
    min_scale: Container
    false_alarm_rate: Number | None
    nan_policy: NanPolicy


@overload
def outliers(
    x: Foreign, threshold: Number = ..., *, axis: Axis = ..., **options: Unpack[_Flagging]
) -> Outliers[Labelled, Labelled]: ...
@overload
def outliers(
    x: Numbers, threshold: Number = ..., *, axis: None = ..., **options: Unpack[_Flagging]
) -> Outliers[Float, AnyArray]: ...
@overload
def outliers(
    x: Numbers, threshold: Number = ..., *, axis: Axis = ..., **options: Unpack[_Flagging]
) -> Outliers[FloatArray, AnyArray]: ...
def outliers(
    x: Container,
    threshold: Number = THREE,
    *,
    log: bool = False,
    side: Side = "both",
    min_scale: Container = 0.0,
    false_alarm_rate: Number | None = None,
    axis: Axis = None,
    nan_policy: NanPolicy = "omit",
) -> Outliers[Labelled, Labelled]:
    """Flag the points whose `robust_zscores` pass ``threshold`` in size.

    Small samples flag more than the nominal rate: at 3, about 2.8% of normal data for n = 10,
    beside 0.27% for large n. ``false_alarm_rate`` allows for that.

    Parameters
    ----------
    log
        Score the logarithms, for skewed positive data such as latencies. ``lower`` and ``upper``
        stay in the data's units.
    side
        ``"upper"`` or ``"lower"`` flags only on that side; the other limit is infinite.
    min_scale
        As in `robust_zscores`. With ``log`` it is a spread of logarithms.
    false_alarm_rate
        In place of ``threshold``, the share of clean normal data to flag, from 1e-5 to 0.05. Each
        sample gets the threshold for its own size; in one of under 5 values, nothing is flagged.
    x, axis, nan_policy
        As in `zscores`. A missing value is never flagged.

    Returns
    -------
    Outliers
        A mask and scores in the shape of ``x``, and each slice's centre, scale and limits.

    References
    ----------
    Leys et al. (2013), "Detecting outliers: do not use standard deviation around the mean".

    Examples
    --------
    >>> rb.outliers([1, 2, 3, 4, 100]).mask
    array([False, False, False, False,  True])
    """
    if defer := DEFERRED[type(x)]:
        return defer(outliers, locals())
    rule = scores.Rule(threshold, log, side, min_scale, false_alarm_rate)
    return scores.outliers(scoring(x, axis, nan_policy), rule)


class _Clipping(TypedDict, total=False):
    center: Center
    spread: Spread
    max_iter: Integer | None
    nan_policy: NanPolicy
    where: Container
    weights: Container


@overload
def sigma_clip(
    x: Foreign, sigma: Sigma = ..., *, axis: Axis = ..., **options: Unpack[_Clipping]
) -> SigmaClip[Labelled, Labelled]: ...
@overload
def sigma_clip(
    x: Numbers, sigma: Sigma = ..., *, axis: None = ..., **options: Unpack[_Clipping]
) -> SigmaClip[Float, AnyArray]: ...
@overload
def sigma_clip(
    x: Numbers, sigma: Sigma = ..., *, axis: Axis = ..., **options: Unpack[_Clipping]
) -> SigmaClip[FloatArray, AnyArray]: ...
def sigma_clip(
    x: Container,
    sigma: Sigma = 3.0,
    *,
    center: Center = "median",
    spread: Spread = "std",
    max_iter: Integer | None = 5,
    axis: Axis = None,
    nan_policy: NanPolicy = "omit",
    where: Container = None,
    weights: Container = None,
) -> SigmaClip[Labelled, Labelled]:
    """Drop what lies further than ``sigma`` spreads from the centre, and repeat, as astropy does.

    The mask flags all that lies outside the last bounds, ``lower`` and ``upper``, and infinities.

    In a small sample no value can lie ``sigma`` standard deviations out: at the defaults, in one
    of up to 7. Where neither limit can be reached, each round judges the least and the greatest
    value against the mean and deviation of the others, by Student's t with the tail probability
    of ``sigma``. That takes 3 values, and a ``sigma`` of at most 20.

    Parameters
    ----------
    sigma
        One limit, or a pair ``(low, high)``, of which either may be infinite.
    center
        ``"median"`` or ``"mean"``.
    spread
        ``"std"`` (ddof 0) or ``"mad"`` (normal).
    max_iter
        The most rounds; None goes on until nothing is dropped.
    where
        Values where it is false are missing.
    weights
        One for each value, or for each place along ``axis``. They weigh the ``mean`` and ``std``
        of what is kept, and do not affect what is clipped.
    x, axis, nan_policy
        As in `zscores`. A missing value is never flagged.

    Returns
    -------
    SigmaClip
        A mask in the shape of ``x``, and the statistics of what each slice keeps.

    References
    ----------
    Astropy Collaboration (2022), "The Astropy Project".

    Examples
    --------
    >>> clipped = rb.sigma_clip([1, 2, 3, 4, 100], spread="mad")
    >>> print(clipped.mean, clipped.count)
    2.5 4
    """
    if defer := DEFERRED[type(x)]:
        return defer(sigma_clip, locals())
    statistic = clipping.clipping(sigma, center, spread, max_iter)
    return clipping.sigma_clip(scoring(x, axis, nan_policy), statistic, weights, where)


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
    if defer := DEFERRED[type(x)]:
        return defer(winsorize, locals())
    return trimming.winsorize(scoring(x, axis, nan_policy), proportion, out)
