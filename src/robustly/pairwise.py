"""Estimators that rank all pairs of values, in O(n log n) time and O(n) memory."""

from typing import Any

import numpy as np

from ._adapters.scopes import FLOAT64, Axis, Scope, Slices, reduce, reduction, scope_of
from ._adapters.unwrap import unwrap
from ._engine import checks
from ._engine.data import Data
from ._engine.diagnostics import refuse_nan, report
from ._engine.statistic import Estimator, Statistic
from ._kernels import pairs
from ._kernels.status import OK, TOO_FEW

_QN = Estimator(pairs.qn, spare=pairs.SPARE, cost=80)
_SN = Estimator(pairs.sn, spare=1, cost=20)
_HODGES_LEHMANN = Estimator(pairs.hodges_lehmann, spare=pairs.SPARE, cost=80)


@reduction
def qn(
    x: Any,
    *,
    correction: bool = True,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> Any:
    """A scale that needs no centre: about the first quartile of the distances between values.

    It is 2.21914 times the k-th smallest |x[i] - x[j]|, i < j, where k = C(n // 2 + 1, 2). It
    resists as many outliers as `mad`, and is 82% efficient on normal data where that is 37%.

    Parameters
    ----------
    correction
        Remove the bias of small samples, with the factors of R's robustbase.
    x, axis, keepdims, nan_policy, where
        As in `median`.

    References
    ----------
    Rousseeuw and Croux (1993), "Alternatives to the median absolute deviation".

    Examples
    --------
    >>> print(rb.qn([1, 2, 3, 4, 1000], correction=False))
    2.21914
    """
    statistic = Statistic(_QN, np.array([float(checks.flag("correction", correction))]))
    return reduce(statistic, x, axis, keepdims, nan_policy, where)


@reduction
def sn(
    x: Any,
    *,
    correction: bool = True,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> Any:
    """A scale that needs no centre: 1.1926 lomed_i himed_j |x[i] - x[j]|.

    The low and high medians are the lower and upper middle values. The arguments are those of `qn`.

    References
    ----------
    Rousseeuw and Croux (1993), "Alternatives to the median absolute deviation".

    Examples
    --------
    >>> print(rb.sn([1, 2, 3, 4, 1000], correction=False))
    2.3852
    """
    statistic = Statistic(_SN, np.array([float(checks.flag("correction", correction))]))
    return reduce(statistic, x, axis, keepdims, nan_policy, where)


def _shifts(scope: Scope, x: Data, y: Any, quiet: int = 0) -> Any:
    """The plane of shifts between each sample of ``x`` and the one sample ``y``."""
    others = np.ma.compressed(y).astype(np.float64)
    missing = np.isnan(others)
    statistic = Statistic(_HODGES_LEHMANN, np.sort(-others[~missing]), quiet=quiet)
    if missing.any() and scope._nan_policy == "raise":
        refuse_nan("y")
    if missing.any() and scope._nan_policy == "propagate":
        return scope._planes(statistic, FLOAT64, x)[0] * np.nan
    if missing.all():
        x = x.only(np.False_)  # There are no pairs.
    return scope._planes(statistic, FLOAT64, x)[0]


def _shifts_by_slice(x: Slices, y: Slices) -> np.ndarray:
    kept = [[a for a in range(len(s._data.shape)) if a not in s._axes] for s in (x, y)]
    shape, other = ([s._data.shape[a] for a in axes] for s, axes in zip((x, y), kept, strict=True))
    if shape != other:
        raise ValueError(
            "y must be one sample, or match x along the axes that are not reduced; "
            f"got shapes {x._data.shape} and {y._data.shape}"
        )
    for own, theirs in zip(*kept, strict=True):
        x._box.check_index(own, y._box, theirs)
    xs, ys = (
        np.moveaxis(s._data.in_memory().as_masked(), axes, range(len(axes)))
        for s, axes in zip((x, y), kept, strict=True)
    )
    shifts, status = np.empty(shape), OK
    for at in np.ndindex(*shape):
        one = Slices(xs[at], None, x._nan_policy)
        shifts[at] = _shifts(one, one._data, ys[at], quiet=TOO_FEW)
        if np.isnan(shifts[at]) and (
            x._nan_policy == "omit" or not (np.ma.count(xs[at]) and np.ma.count(ys[at]))
        ):
            status = TOO_FEW
    report(status, x._nan_policy)
    return shifts


@reduction
def hodges_lehmann(
    x: Any,
    y: Any = None,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> Any:
    """The median of (x[i] + x[j]) / 2 over i <= j; or with ``y``, of x[i] - y[j].

    Parameters
    ----------
    y
        One sample, which every slice, group or window of ``x`` is compared with; or an array with
        a slice along ``axis`` for each slice of ``x``. ``where`` applies to ``x`` alone.
    x, axis, keepdims, nan_policy, where
        As in `median`.

    References
    ----------
    Hodges and Lehmann (1963), "Estimates of location based on rank tests".

    Examples
    --------
    >>> print(rb.hodges_lehmann([1, 2, 4, 1000]), rb.hodges_lehmann([5, 6, 1000], [1, 2, 3]))
    3.5 4.0
    """
    if y is None:
        return reduce(Statistic(_HODGES_LEHMANN), x, axis, keepdims, nan_policy, where)
    scope, other = scope_of(x, axis, nan_policy, keepdims, "propagate")._only(where), unwrap(y, "y")
    others = scope._box.in_own_unit(other)
    if len(other.data.shape) <= 1:
        shifts = _shifts(scope, scope._data, others.in_memory().as_masked())
    elif isinstance(scope, Slices):
        shifts = _shifts_by_slice(scope, Slices(y, axis, nan_policy, name="y")._over(others))
    else:
        raise ValueError(
            f"y must be one sample for groups and windows; got shape {other.data.shape}"
        )
    with np.errstate(over="ignore"):
        return scope._label(shifts.astype(np.result_type(scope._data.dtype, other.data.dtype)))
