"""Where a quantile lies among the order statistics.

Hyndman and Fan (1996), "Sample quantiles in statistical packages", with NumPy's names.
"""

from math import ceil, floor, inf
from typing import Any, Literal, get_args

from .._jit.compile import kernel, routine
from .._jit.instructions.simd import absolute, maximum, minimum, where
from .._jit.types import Real

QuantileMethod = Literal[
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "median_unbiased",
    "normal_unbiased",
    "linear",
    "lower",
    "higher",
    "midpoint",
    "nearest",
]
METHODS = get_args(QuantileMethod)
INVERTED_CDF, AVERAGED, CLOSEST, INTERPOLATED, HAZEN, WEIBULL = range(6)
LINEAR, LOWER, HIGHER, MIDPOINT, NEAREST = range(8, 13)
_PLOTTING_OFFSETS = (0.0, 0.5, 0.0, 1 / 3, 3 / 8)  # alpha, from INTERPOLATED on

EPSILON = 2.0**-52


@kernel
def snap(count: float) -> float:
    """A count within rounding of a whole number is that number: 0.29 of 100 is 29."""
    whole = float(floor(count + 0.5))
    return whole if absolute(count - whole) <= 4 * EPSILON * whole else count


@kernel
def _round_half_to_even(value: float) -> float:
    value = 0.5 * snap(2 * value)
    up = floor(value + 0.5)
    return float(up - (up & 1) if up - value == 0.5 else up)


@routine
def _position(size: float, q: float, method: int) -> float:
    """The quantile's rank, counting from 0; a fraction means interpolation."""
    if method >= LINEAR:
        rank = snap(q * (size - 1))
        if method == LOWER:
            return float(floor(rank))
        if method == HIGHER:
            return float(ceil(rank))
        if method == MIDPOINT:
            return 0.5 * (floor(rank) + ceil(rank))
        return _round_half_to_even(rank) if method == NEAREST else rank
    if method >= INTERPOLATED:
        alpha = _PLOTTING_OFFSETS[method - INTERPOLATED]
        beta = 1.0 if method == INTERPOLATED else alpha
        return snap(q * (size + 1 - alpha - beta) + alpha) - 1
    count = snap(q * size)
    if method == CLOSEST:
        return _round_half_to_even(count) - 1
    return count - 0.5 if method == AVERAGED and count == floor(count) else ceil(count) - 1.0


@kernel
def locate_among(size: float, q: float, method: int) -> tuple[int, int, float]:
    """The two ranks around a quantile, and how far it lies from the first to the second."""
    rank = snap(q * (size - 1)) if method == LINEAR else _position(size, q, method)
    rank = minimum(maximum(rank, 0.0), size - 1)
    low = floor(rank)
    return low, low + (rank > low), rank - low


@kernel
def fraction_at_step(q: float, method: int) -> float:
    """Where q n is a whole number k, how far the quantile lies from the k-th value to the next."""
    if (method == AVERAGED) | (method == MIDPOINT):
        return 0.5
    if method == LINEAR:
        return 1 - q
    if HAZEN <= method < LINEAR:
        alpha = _PLOTTING_OFFSETS[method - INTERPOLATED]
        return alpha + q * (1 - 2 * alpha)
    return 1.0 if method == HIGHER or (method == NEAREST and q <= 0.5) else 0.0


@kernel
def locate(sample: Any, q: float, method: int) -> tuple[int, int, float]:
    return locate_among(float(sample.size()), q, method)


@kernel
def middle(sample: Any) -> tuple[int, int]:
    size = sample.size()
    return (size - 1) >> 1, size >> 1


@kernel
def midpoint(a: Real, b: Real) -> Real:
    total = a + b
    return where(absolute(total) < inf, 0.5 * total, 0.5 * a + 0.5 * b)


@kernel
def interpolate(a: Real, b: Real, t: float) -> Real:
    if t == 0 or t == 1:
        return b if t else a
    if t == 0.5:
        return midpoint(a, b)
    gap = b - a
    near = a + gap * t if t < 0.5 else b - gap * (1 - t)
    return where(gap < inf, near, a * (1 - t) + b * t)
