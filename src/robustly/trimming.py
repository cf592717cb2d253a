"""Means that drop or clamp a proportion of each tail."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._adapters.scopes import Axis, method_of_scopes, reduce, reduction, scope_of
from ._engine import checks
from ._engine.statistic import Estimator, Statistic
from ._kernels import order

Proportion = float | Sequence[float]

_by_rank = functools.partial(Estimator, cost=3, on_columns=True, on_ranks=True, in_passes=True)
_TRIMMED = _by_rank(order.trimmed_mean, sums_ranks=True)
_WINSORIZED = _by_rank(order.winsorized_mean, sums_ranks=True)
_LIMITS = _by_rank(order.winsor_limits, slots=2)


def _tails(proportion: Any) -> np.ndarray:
    if type(proportion) is float or np.ndim(proportion) == 0:
        low = high = checks.number("proportion", proportion, 0, 0.5, "[)")
    elif len(proportion) == 2:
        low, high = (checks.number("proportion", one, 0, 1, "[)") for one in proportion)
    else:
        raise ValueError(
            f"proportion must be a number or a pair (low, high); got {checks.brief(proportion)}"
        )
    if low + high >= 1:
        raise ValueError(
            f"the two parts of proportion must sum to less than 1; got {checks.brief(proportion)}"
        )
    return np.array([low, 1 - high, high])


@reduction
def trimmed_mean(
    x: Any,
    proportion: Proportion = 0.2,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> Any:
    """The mean after dropping g = floor(proportion * n) values from each end.

    Parameters
    ----------
    proportion
        Below 0.5, or a pair ``(low, high)`` that sums to less than 1. Outliers past this share
        of the data are averaged in.
    x, axis, keepdims, nan_policy, where
        As in `median`.

    References
    ----------
    Tukey and McLaughlin (1963), "Less vulnerable confidence and significance procedures for
    location based on a single sample".

    Examples
    --------
    >>> print(rb.trimmed_mean([1, 2, 3, 7, 1000]))
    4.0
    """
    return reduce(Statistic(_TRIMMED, _tails(proportion)), x, axis, keepdims, nan_policy, where)


@reduction
def winsorized_mean(
    x: Any,
    proportion: Proportion = 0.2,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> Any:
    """The mean of `winsorize`. The arguments are those of `trimmed_mean`.

    References
    ----------
    Dixon (1960), "Simplified estimation from censored normal samples".

    Examples
    --------
    >>> print(rb.winsorized_mean([1, 2, 3, 7, 1000]))
    4.2
    """
    return reduce(Statistic(_WINSORIZED, _tails(proportion)), x, axis, keepdims, nan_policy, where)


def _clamp(x: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    return [np.minimum(np.maximum(x, low), high)]


def _check_out(out: Any, shape: tuple[int, ...]) -> None:
    if not isinstance(out, np.ndarray) or out.dtype.kind != "f":
        raise TypeError(
            "out must be a NumPy array of floats; "
            f"got {getattr(out, 'dtype', '')} {type(out).__name__}"
        )
    if out.shape != shape or not out.flags.writeable:
        raise ValueError(
            f"out must be writable and of shape {shape}; "
            f"got shape {out.shape}, writeable={out.flags.writeable}"
        )


@method_of_scopes
def winsorize(
    x: Any,
    proportion: Proportion = 0.2,
    *,
    axis: Axis = None,
    nan_policy: str = "omit",
    out: np.ndarray | None = None,
) -> Any:
    """Clamp to the order statistics g and n - 1 - g, where g = floor(proportion * n).

    Parameters
    ----------
    proportion
        As in `trimmed_mean`.
    out
        A float array to write to; ``out=x`` works in place. Under a mask it is left as it was.
    x, axis, nan_policy
        As in `zscores`.

    References
    ----------
    Dixon (1960), "Simplified estimation from censored normal samples".

    Examples
    --------
    >>> rb.winsorize([1, 2, np.nan, 3, 7, 1000])
    array([ 2.,  2., nan,  3.,  7.,  7.])
    """
    limits = Statistic(_LIMITS, _tails(proportion), 2)
    scope = scope_of(x, axis, nan_policy)
    if out is None:
        return scope._map(_clamp, [None], *scope._exact(limits))[0]
    _check_out(out, scope._data.shape)
    bounds = [np.asarray(scope._spread(plane)) for plane in scope._exact(limits)]
    data = scope._data.in_memory()
    if out is x and not data.masks:
        data.map(_clamp, (), *bounds, into=np.asarray(out))
    else:
        (clamped,) = data.map(_clamp, [out.dtype], *bounds)
        np.copyto(np.asarray(out), clamped, where=~np.ma.getmaskarray(out))
    return out
