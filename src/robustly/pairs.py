"""Ranks, and how two variables move together."""

from typing import TypedDict, Unpack, overload

from ._containers.engines import DEFERRED
from ._core.types import (
    Axes,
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
)
from ._pairs import correlations, ranks
from ._pairs.correlations import CorrelationMethod
from ._pairs.methods import relate
from ._pairs.ranks import RankMethod
from ._scopes.scoped import HasScope
from ._slices.scope import scoring


class _Ranking(TypedDict, total=False):
    method: RankMethod
    pct: bool
    axis: Axis
    nan_policy: NanPolicy


@overload
def rank(x: Foreign, **options: Unpack[_Ranking]) -> Labelled: ...
@overload
def rank(x: Numbers, **options: Unpack[_Ranking]) -> FloatArray: ...
def rank(
    x: Container,
    *,
    method: RankMethod = "average",
    pct: bool = False,
    axis: Axis = None,
    nan_policy: NanPolicy = "propagate",
) -> Labelled:
    """The rank of each value in its slice, from 1, as in SciPy's ``rankdata``.

    Parameters
    ----------
    method
        What equal values get: the ``"average"``, the ``"min"`` or the ``"max"`` of their ranks;
        the next whole number, for ``"dense"``; or, for ``"ordinal"``, a rank each, in their order.
    pct
        Divide by the number of values, or for ``"dense"`` of distinct values, as pandas does.
    nan_policy
        By default a NaN makes every rank in its slice NaN. With ``"omit"`` only its own is.
    x, axis
        As in `median`. A slice may have 2**30 values.

    Returns
    -------
    array
        Float64 ranks in the shape of ``x``, labelled as it is.

    Examples
    --------
    >>> rb.rank([30, 10, 20, 20])
    array([4. , 1. , 2.5, 2.5])
    """
    if defer := DEFERRED[type(x)]:
        return defer(rank, locals())
    policy = "omit" if isinstance(x, HasScope) and nan_policy == "propagate" else nan_policy
    return ranks.rank(scoring(x, axis, policy), method, pct)


class _Relating(TypedDict, total=False):
    min_periods: Integer
    nan_policy: NanPolicy


class _Correlating(_Relating, total=False):
    method: CorrelationMethod


class _Covarying(_Relating, total=False):
    ddof: Number


@overload
def corr(
    x: Foreign, y: Container = ..., *, axis: Axis = ..., **options: Unpack[_Correlating]
) -> Labelled: ...
@overload
def corr(
    x: Numbers, y: None = ..., *, axis: Axis = ..., **options: Unpack[_Correlating]
) -> FloatArray: ...
@overload
def corr(
    x: Numbers, y: Numbers | Foreign, *, axis: None = ..., **options: Unpack[_Correlating]
) -> Float: ...
@overload
def corr(
    x: Numbers, y: Numbers | Foreign, *, axis: Axes, **options: Unpack[_Correlating]
) -> FloatArray: ...
def corr(
    x: Container,
    y: Container = None,
    *,
    method: CorrelationMethod = "pearson",
    axis: Axis = None,
    min_periods: Integer = 2,
    nan_policy: NanPolicy = "propagate",
) -> Labelled:
    """The correlation of ``x`` with ``y``, or the matrix of the columns of ``x``.

    It is always within -1 and 1, and NaN where a side is constant.

    Parameters
    ----------
    y
        With the shape of ``x``, or along its ``axis``, or the name of a column. Without it, ``x``
        is a table with a column for each variable.
    method
        ``"pearson"``; ``"spearman"``; ``"kendall"``, for tau-b; or ``"biweight"``, astropy's
        midcorrelation with c = 9, which is NaN where the MAD of a side is 0.
    min_periods
        Fewer complete pairs than this give NaN.
    nan_policy
        As in `median`. A pair is missing if either of its values is, and each entry of a matrix
        uses its own complete pairs, for its ranks too.
    x, axis
        As in `median`. For a matrix, ``axis`` is that of the observations.

    Returns
    -------
    number or array
        A value for each slice, or the matrix, labelled as ``x`` is.

    Examples
    --------
    >>> x, y = [1, 2, 3, 4, 5], [2, 4, 5, 9, -90]
    >>> print(rb.corr(x, y).round(2), rb.corr(x, y, method="kendall"))
    -0.66 0.2
    """
    if defer := DEFERRED[type(x)]:
        return defer(corr, locals())
    return relate(correlations.corr(method), x, y, axis, min_periods, nan_policy)


@overload
def cov(
    x: Foreign, y: Container = ..., *, axis: Axis = ..., **options: Unpack[_Covarying]
) -> Labelled: ...
@overload
def cov(
    x: Numbers, y: None = ..., *, axis: Axis = ..., **options: Unpack[_Covarying]
) -> FloatArray: ...
@overload
def cov(
    x: Numbers, y: Numbers | Foreign, *, axis: None = ..., **options: Unpack[_Covarying]
) -> Float: ...
@overload
def cov(
    x: Numbers, y: Numbers | Foreign, *, axis: Axes, **options: Unpack[_Covarying]
) -> FloatArray: ...
def cov(
    x: Container,
    y: Container = None,
    *,
    ddof: Number = 1,
    axis: Axis = None,
    min_periods: Integer = 2,
    nan_policy: NanPolicy = "propagate",
) -> Labelled:
    """The covariance of ``x`` with ``y``, or the matrix of the columns of ``x``.

    The sum of products about the means is divided by n - ``ddof``. The other arguments are those
    of `corr`.

    Returns
    -------
    number or array
        A value for each slice, or the matrix, labelled as ``x`` is.

    References
    ----------
    Chan, Golub and LeVeque (1983), "Algorithms for computing the sample variance".

    Examples
    --------
    >>> print(rb.cov([1, 2, 3], [2, 4, 9]))
    3.5
    """
    if defer := DEFERRED[type(x)]:
        return defer(cov, locals())
    return relate(correlations.cov(ddof), x, y, axis, min_periods, nan_policy)
