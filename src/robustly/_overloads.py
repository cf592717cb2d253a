"""The commonest reductions, for use inside a user's own ``@njit`` functions."""

from collections.abc import Callable
from math import inf, nan
from typing import Any

import numpy as np
from numba.core import errors, types
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.extending import overload, register_jitable

from ._core import checks
from ._core.statistic import Statistic
from ._core.types import Float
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


def _lane_runner(statistic: Statistic, dtype: type, nan_policy: Argument) -> Implementation:
    """``run(lane, space, out, *parameters)``, which gives the formula's first result."""
    policy = _constant("nan_policy", nan_policy, checks.NAN_POLICIES)
    omit, refuse, formula = policy == "omit", policy == "raise", statistic.estimator.formula

    @_pinned
    def run(lane: np.ndarray, space: np.ndarray, out: np.ndarray, *parameters: object) -> Float:
        count, out[0] = 0, nan
        for value in lane.flat:
            space[count] = value
            count += value == value
        if refuse and count < lane.size:
            raise ValueError("x contains NaN and nan_policy is 'raise'")
        if count and (omit or count == lane.size):
            sample = Scratch(space[:count], space[lane.size :], as_flag(False))
            write_record(out, 1, formula(sample, *parameters))
        return dtype(out[0])

    return run


def _is_absent(axis: Argument) -> bool:
    return axis is None or isinstance(axis, types.Omitted | types.NoneType)


def _runner(
    statistic: Statistic, x: Argument, axis: Argument, nan_policy: Argument
) -> Implementation:
    """``run(x, axis, *parameters)``: a number, or an array without that axis."""
    if not (
        isinstance(x, types.Array)
        and x.dtype in types.number_domain - types.complex_domain | {types.boolean}
    ):
        raise errors.TypingError(f"in compiled code, x must be an array of real numbers; got {x}")
    if not (_is_absent(axis) or isinstance(axis, types.Integer)):
        raise errors.TypingError(f"in compiled code, axis must be an integer or None; got {axis}")
    dtype, ndim = np.float32 if x.dtype == types.float32 else np.float64, x.ndim
    run, pooled = _lane_runner(statistic, dtype, nan_policy), _is_absent(axis)
    slots, lengths = statistic.slots, 1 + statistic.estimator.spare

    @_pinned
    def check(axis: int) -> int:
        if not -ndim <= axis < ndim:
            raise ValueError("axis is out of bounds for the dimensions of x")
        return np.intp(axis) % ndim

    def whole(x: np.ndarray, axis: None, *parameters: object) -> Float:
        return run(x, np.empty(lengths * x.size), np.empty(slots), *parameters)

    def only_lane(x: np.ndarray, axis: int, *parameters: object) -> Float:
        check(axis)
        return run(x, np.empty(lengths * x.size), np.empty(slots), *parameters)

    in_order = tuple(range(ndim))

    def each_lane(x: np.ndarray, axis: int, *parameters: object) -> np.ndarray:
        along, order = check(axis), in_order
        for place in range(along, ndim):
            order = tuple_setitem(order, place, place + 1 if place + 1 < ndim else along)
        lanes = x.transpose(order)
        space, out = np.empty(lengths * lanes.shape[-1]), np.empty(slots)
        results = np.empty(lanes.shape[:-1], dtype)
        for at in np.ndindex(results.shape):
            results[at] = run(lanes[at], space, out, *parameters)
        return results

    return _pinned(whole if pooled else each_lane if ndim > 1 else only_lane)


def _implements(function: Implementation) -> Callable[[Implementation], Implementation]:
    return overload(function, PINNED, prefer_literal=True, strict=False)


@_implements(median)
def _median(
    x: Argument, nan_policy: Argument = "propagate", axis: Argument = None
) -> Implementation:
    run = _runner(order.MEDIAN, x, axis, nan_policy)
    return lambda x, nan_policy="propagate", axis=None: run(x, axis)


@_implements(mean)
def _mean(x: Argument, nan_policy: Argument = "propagate", axis: Argument = None) -> Implementation:
    run = _runner(moments.MEAN, x, axis, nan_policy)
    return lambda x, nan_policy="propagate", axis=None: run(x, axis)


def _spread(root: bool) -> Implementation:
    def typed(
        x: Argument, ddof: Argument = 1, nan_policy: Argument = "propagate", axis: Argument = None
    ) -> Implementation:
        run = _runner(moments.spread_and_mean(1, root), x, axis, nan_policy)

        def spread(
            x: np.ndarray, ddof: float = 1, nan_policy: str = "propagate", axis: int | None = None
        ) -> np.floating:
            if not ddof >= 0:
                raise ValueError("ddof must not be negative")
            return run(x, axis, float(ddof), as_flag(root))

        return spread

    return typed


_implements(var)(_spread(root=False))
_implements(std)(_spread(root=True))


@_implements(mad)
def _mad(
    x: Argument,
    scale: Argument = "normal",
    nan_policy: Argument = "propagate",
    axis: Argument = None,
) -> Implementation:
    statistic = scales.mad(_constant("scale", scale, ("normal", "raw")), None)
    run, (factor,) = _runner(statistic, x, axis, nan_policy), statistic.params.tolist()
    return lambda x, scale="normal", nan_policy="propagate", axis=None: run(x, axis, factor)


@_implements(quantile)
def _quantile(
    x: Argument,
    q: Argument,
    method: Argument = "linear",
    nan_policy: Argument = "propagate",
    axis: Argument = None,
) -> Implementation:
    name = _constant("method", method, METHODS)
    run, number = _runner(order.quantile(0.5, name), x, axis, nan_policy), METHODS.index(name)

    @_pinned
    def one(x: np.ndarray, axis: int | None, q: float) -> Argument:
        if not 0 <= q <= 1:
            raise ValueError("q must be from 0 to 1")
        return run(x, axis, float(q), number)

    if isinstance(q, types.Number):
        return lambda x, q, method="linear", nan_policy="propagate", axis=None: one(x, axis, q)
    if _is_absent(axis) or x.ndim == 1:
        return lambda x, q, method="linear", nan_policy="propagate", axis=None: np.array(
            [one(x, axis, p) for p in q]
        )

    def several(
        x: np.ndarray,
        q: np.ndarray,
        method: str = "linear",
        nan_policy: str = "propagate",
        axis: int | None = None,
    ) -> np.ndarray:
        first = one(x, axis, q[0] if len(q) else 0.5)
        results = np.empty((len(q), *first.shape), first.dtype)
        for i in range(len(q)):
            results[i] = one(x, axis, q[i]) if i else first
        return results

    return several


@_implements(trimmed_mean)
def _trimmed_mean(
    x: Argument,
    proportion: Argument = 0.2,
    nan_policy: Argument = "propagate",
    axis: Argument = None,
) -> Implementation:
    run = _runner(trimming.trimmed_mean(0.2), x, axis, nan_policy)

    @_pinned
    def trimmed(x: np.ndarray, axis: int | None, low: float, high: float) -> np.floating:
        if not (low >= 0 and high >= 0 and low + high < 1):
            raise ValueError(
                "proportion must be from 0 to below 0.5, or a pair that sums to less than 1"
            )
        return run(x, axis, Tails(float(low), float(high)))

    if isinstance(proportion, types.BaseTuple):
        return lambda x, proportion=0.2, nan_policy="propagate", axis=None: trimmed(
            x, axis, *proportion
        )
    return lambda x, proportion=0.2, nan_policy="propagate", axis=None: trimmed(
        x, axis, proportion, proportion
    )


@_implements(huber_location)
def _huber_location(
    x: Argument,
    k: Argument = 1.345,
    scale: Argument = None,
    tol: Argument = 1e-10,
    max_iter: Argument = 100,
    nan_policy: Argument = "propagate",
    axis: Argument = None,
) -> Implementation:
    run = _runner(location.huber_location(1.345, None, 1e-10, 100), x, axis, nan_policy)

    def huber(
        x: np.ndarray,
        k: float = 1.345,
        scale: float | None = None,
        tol: float = 1e-10,
        max_iter: int = 100,
        nan_policy: str = "propagate",
        axis: int | None = None,
    ) -> np.floating:
        fixed = nan if scale is None else float(scale)
        if not (0 < k < inf and tol >= 0 and max_iter >= 1) or fixed < 0:
            raise ValueError("k and max_iter must be positive, and scale and tol not negative")
        psi, steps = Psi(int(HUBER), float(k), 0.0, 0.0), min(int(max_iter), checks.MOST_ITERATIONS)
        return run(x, axis, fixed, psi, float(tol), steps)

    return huber
