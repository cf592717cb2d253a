"""The one-dimensional estimators, for use inside a user's own ``@njit`` functions."""

from collections.abc import Callable
from math import inf, nan
from typing import Any

import numpy as np
from numba.core import errors, types
from numba.extending import overload, register_jitable

from ._core import checks
from ._core.statistic import Statistic
from ._jit.instructions.records import as_flag, write_record
from ._jit.lowering import PINNED
from ._kernels.losses import HUBER, Psi
from ._kernels.order import Tails
from ._kernels.ranks import METHODS
from ._kernels.samples.listed import Scratch
from ._statistics import location, moments, order, trimming
from ._statistics import scale as scales
from .location import huber_location, trimmed_mean
from .moments import mean, std, var
from .quantiles import median, quantile
from .scale import mad

Argument = Any  # A Numba type while a call is typed, and then a value of that type.
Implementation = Callable[..., Any]

_pinned = register_jitable(**PINNED)


def _constant(name: str, value: Argument, allowed: tuple[str, ...]) -> str:
    text = getattr(value, "literal_value", getattr(value, "value", value))
    if text not in allowed:
        raise errors.TypingError(f"{name} must be a constant, one of {tuple(allowed)}; got {text}")
    return text


def _runner(statistic: Statistic, x: Argument, nan_policy: Argument) -> Implementation:
    """``run(x, *parameters)``, which gives the formula's first result in the dtype for ``x``."""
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

    formula, slots, spare = statistic.estimator.formula, statistic.slots, statistic.estimator.spare

    @_pinned
    def run(x: np.ndarray, *parameters: object) -> np.floating:
        values, out, count = np.empty((1 + spare) * len(x)), np.full(slots, nan), 0
        for value in x:
            values[count] = value
            count += value == value
        if refuse and count < len(x):
            raise ValueError("x contains NaN and nan_policy is 'raise'")
        if count and (omit or count == len(x)):
            sample = Scratch(values[:count], values[len(x) :], as_flag(False))
            write_record(out, 1, formula(sample, *parameters))
        return dtype(out[0])

    return run


def _implements(function: Implementation) -> Callable[[Implementation], Implementation]:
    return overload(function, PINNED, prefer_literal=True, strict=False)


@_implements(median)
def _median(x: Argument, nan_policy: Argument = "propagate") -> Implementation:
    run = _runner(order.MEDIAN, x, nan_policy)
    return lambda x, nan_policy="propagate": run(x)


@_implements(mean)
def _mean(x: Argument, nan_policy: Argument = "propagate") -> Implementation:
    run = _runner(moments.MEAN, x, nan_policy)
    return lambda x, nan_policy="propagate": run(x)


def _spread(root: bool) -> Implementation:
    def typed(
        x: Argument, ddof: Argument = 1, nan_policy: Argument = "propagate"
    ) -> Implementation:
        run = _runner(moments.spread_and_mean(1, root), x, nan_policy)

        def spread(x: np.ndarray, ddof: float = 1, nan_policy: str = "propagate") -> np.floating:
            if not ddof >= 0:
                raise ValueError("ddof must not be negative")
            return run(x, float(ddof), as_flag(root))

        return spread

    return typed


_implements(var)(_spread(root=False))
_implements(std)(_spread(root=True))


@_implements(mad)
def _mad(
    x: Argument, scale: Argument = "normal", nan_policy: Argument = "propagate"
) -> Implementation:
    statistic = scales.mad(_constant("scale", scale, ("normal", "raw")), None)
    run, (factor,) = _runner(statistic, x, nan_policy), statistic.params.tolist()
    return lambda x, scale="normal", nan_policy="propagate": run(x, factor)


@_implements(quantile)
def _quantile(
    x: Argument, q: Argument, method: Argument = "linear", nan_policy: Argument = "propagate"
) -> Implementation:
    name = _constant("method", method, METHODS)
    run, number = _runner(order.quantile(0.5, name), x, nan_policy), METHODS.index(name)

    @_pinned
    def one(x: np.ndarray, q: float) -> np.floating:
        if not 0 <= q <= 1:
            raise ValueError("q must be from 0 to 1")
        return run(x, float(q), number)

    if isinstance(q, types.Number):
        return lambda x, q, method="linear", nan_policy="propagate": one(x, q)
    return lambda x, q, method="linear", nan_policy="propagate": np.array([one(x, p) for p in q])


@_implements(trimmed_mean)
def _trimmed_mean(
    x: Argument, proportion: Argument = 0.2, nan_policy: Argument = "propagate"
) -> Implementation:
    run = _runner(trimming.trimmed_mean(0.2), x, nan_policy)

    @_pinned
    def trimmed(x: np.ndarray, low: float, high: float) -> np.floating:
        if not (low >= 0 and high >= 0 and low + high < 1):
            raise ValueError(
                "proportion must be from 0 to below 0.5, or a pair that sums to less than 1"
            )
        return run(x, Tails(float(low), float(high)))

    if isinstance(proportion, types.BaseTuple):
        return lambda x, proportion=0.2, nan_policy="propagate": trimmed(x, *proportion)
    return lambda x, proportion=0.2, nan_policy="propagate": trimmed(x, proportion, proportion)


@_implements(huber_location)
def _huber_location(
    x: Argument,
    k: Argument = 1.345,
    scale: Argument = None,
    tol: Argument = 1e-10,
    max_iter: Argument = 100,
    nan_policy: Argument = "propagate",
) -> Implementation:
    run = _runner(location.huber_location(1.345, None, 1e-10, 100), x, nan_policy)

    def huber(
        x: np.ndarray,
        k: float = 1.345,
        scale: float | None = None,
        tol: float = 1e-10,
        max_iter: int = 100,
        nan_policy: str = "propagate",
    ) -> np.floating:
        fixed = nan if scale is None else float(scale)
        if not (0 < k < inf and tol >= 0 and max_iter >= 1) or fixed < 0:
            raise ValueError("k and max_iter must be positive, and scale and tol not negative")
        psi, steps = Psi(int(HUBER), float(k), 0.0, 0.0), min(int(max_iter), checks.MOST_ITERATIONS)
        return run(x, fixed, psi, float(tol), steps)

    return huber
