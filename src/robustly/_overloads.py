"""The one-dimensional estimators, for use inside a user's own ``@njit`` functions."""

from collections.abc import Callable
from math import inf, nan
from typing import Any

import numpy as np
from numba.core import errors, types
from numba.extending import overload, register_jitable

from ._drivers.binding import Formula
from ._engine import checks
from ._jit.compile import PINNED
from ._kernels import mestimators, moments, order
from ._kernels.mestimators import HUBER
from ._kernels.ranks import LINEAR, METHODS
from ._kernels.samples import Scratch
from .location import huber_location
from .moments import mean, std, var
from .quantiles import median, quantile
from .scale import _FACTORS, mad
from .trimming import trimmed_mean

_SLOTS = 5
_pinned = register_jitable(**PINNED)


def _constant(name: str, value: Any, allowed: Any) -> str:
    text = getattr(value, "literal_value", getattr(value, "value", value))
    if text not in allowed:
        raise errors.TypingError(f"{name} must be a constant, one of {tuple(allowed)}; got {text}")
    return text


def _runner(formula: Formula, x: Any, nan_policy: Any) -> Callable[..., np.ndarray]:
    """``run(x, params, slots)``, which gives the formula's results in the dtype for ``x``."""
    if not (
        isinstance(x, types.Array)
        and x.ndim == 1
        and x.dtype in types.number_domain - types.complex_domain | {types.boolean}
    ):
        raise errors.TypingError(
            f"in compiled code, x must be a 1-D array of real numbers; got {x}"
        )
    policy = _constant("nan_policy", nan_policy, checks.NAN_POLICIES)
    omit, refuse = policy == "omit", policy == "raise"
    dtype = np.float32 if x.dtype == types.float32 else np.float64

    @_pinned
    def run(x: np.ndarray, params: np.ndarray, slots: int) -> np.ndarray:
        values, out, count = np.empty(2 * len(x)), np.full(slots, nan), 0
        for value in x:
            values[count] = value
            count += value == value
        if refuse and count < len(x):
            raise ValueError("x contains NaN and nan_policy is 'raise'")
        if count and (omit or count == len(x)):
            formula(Scratch(values[:count], values[len(x) :], count < 0), params, out)
        return out.astype(dtype)

    return run


def _implements(function: Callable[..., Any]) -> Callable[..., Any]:
    return overload(function, PINNED, prefer_literal=True, strict=False)


@_implements(median)
def _median(x: Any, nan_policy: Any = "propagate") -> Any:
    run = _runner(order.median, x, nan_policy)
    return lambda x, nan_policy="propagate": run(x, np.empty(0), _SLOTS)[0]


@_implements(mean)
def _mean(x: Any, nan_policy: Any = "propagate") -> Any:
    run = _runner(moments.mean, x, nan_policy)
    return lambda x, nan_policy="propagate": run(x, np.empty(0), _SLOTS)[0]


def _spread(root: float) -> Callable[..., Any]:
    def typed(x: Any, ddof: Any = 1, nan_policy: Any = "propagate") -> Any:
        run = _runner(moments.spread, x, nan_policy)

        def spread(x: Any, ddof: Any = 1, nan_policy: Any = "propagate") -> Any:
            if not ddof >= 0:
                raise ValueError("ddof must not be negative")
            return run(x, np.array((float(ddof), root)), _SLOTS)[0]

        return spread

    return typed


_implements(var)(_spread(0.0))
_implements(std)(_spread(1.0))


@_implements(mad)
def _mad(x: Any, scale: Any = "normal", nan_policy: Any = "propagate") -> Any:
    run, factor = (
        _runner(order.median_mad, x, nan_policy),
        _FACTORS[_constant("scale", scale, _FACTORS)],
    )
    return lambda x, scale="normal", nan_policy="propagate": run(x, np.full(1, factor), _SLOTS)[0]


@_implements(quantile)
def _quantile(x: Any, q: Any, method: Any = METHODS[LINEAR], nan_policy: Any = "propagate") -> Any:
    run, number = (
        _runner(order.quantiles, x, nan_policy),
        METHODS.index(_constant("method", method, METHODS)),
    )

    @_pinned
    def one(x: np.ndarray, q: float) -> Any:
        if not 0 <= q <= 1:
            raise ValueError("q must be from 0 to 1")
        return run(x, np.array((float(number), float(q), 0.0)), 1)[0]

    if isinstance(q, types.Number):
        return lambda x, q, method="linear", nan_policy="propagate": one(x, q)
    return lambda x, q, method="linear", nan_policy="propagate": np.array([one(x, p) for p in q])


@_implements(trimmed_mean)
def _trimmed_mean(x: Any, proportion: Any = 0.2, nan_policy: Any = "propagate") -> Any:
    run = _runner(order.trimmed_mean, x, nan_policy)

    @_pinned
    def trimmed(x: np.ndarray, low: float, high: float) -> Any:
        if not (low >= 0 and high >= 0 and low + high < 1):
            raise ValueError(
                "proportion must be from 0 to below 0.5, or a pair that sums to less than 1"
            )
        return run(x, np.array((float(low), 1.0 - high, float(high))), _SLOTS)[0]

    if isinstance(proportion, types.BaseTuple):
        return lambda x, proportion=0.2, nan_policy="propagate": trimmed(x, *proportion)
    return lambda x, proportion=0.2, nan_policy="propagate": trimmed(x, proportion, proportion)


@_implements(huber_location)
def _huber_location(
    x: Any,
    k: Any = 1.345,
    scale: Any = None,
    tol: Any = 1e-10,
    max_iter: Any = 100,
    nan_policy: Any = "propagate",
) -> Any:
    run = _runner(mestimators.location, x, nan_policy)

    def huber(
        x: Any,
        k: Any = 1.345,
        scale: Any = None,
        tol: Any = 1e-10,
        max_iter: Any = 100,
        nan_policy: Any = "propagate",
    ) -> Any:
        fixed = nan if scale is None else float(scale)
        if not (0 < k < inf and tol >= 0 and max_iter >= 1) or fixed < 0:
            raise ValueError("k and max_iter must be positive, and scale and tol not negative")
        params = np.array(
            (fixed, float(HUBER), float(k), 0.0, 0.0, float(tol), float(max_iter), 0.0)
        )
        return run(x, params, _SLOTS)[0]

    return huber
