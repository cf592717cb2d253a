"""Skewness and kurtosis, from sums of powers about a point within the data.

Joanes and Gill (1998), "Comparing measures of sample skewness and kurtosis".
"""

from math import nan
from typing import NamedTuple

from .._jit.compile import kernel
from .._jit.instructions.simd import WIDTH, lane_sum, load_padded, maximum, splat, sqrt, where
from .._jit.types import Floats, Real
from .missing import NO_RESULT

LEAST_UNIT = 1e-300  # Its inverse is finite.


class Powers(NamedTuple):
    """The sums of the first four powers of scaled deviations."""

    linear: Real
    square: Real
    cube: Real
    fourth: Real


@kernel
def plus_powers(sums: Powers, u: Real) -> Powers:
    square = u * u
    return Powers(
        sums.linear + u, sums.square + square, sums.cube + square * u, sums.fourth + square * square
    )


@kernel
def scaled(x: Real, center: Real, factor: Real) -> Real:
    return (0.5 * x - 0.5 * center) * factor  # Halves cannot overflow.


@kernel
def power_sums(values: Floats, center: float, factor: float) -> Powers:
    sums = Powers(splat(0.0), splat(0.0), splat(0.0), splat(0.0))
    for i in range(0, len(values), WIDTH):
        u = scaled(load_padded(values, i, nan), center, factor)
        sums = plus_powers(sums, where(u == u, u, 0.0))
    return Powers(
        lane_sum(sums.linear), lane_sum(sums.square), lane_sum(sums.cube), lane_sum(sums.fourth)
    )


@kernel
def shifted(sums: Powers, size: Real, by: Real) -> Powers:
    """The sums of the powers of u + ``by``."""
    linear, square, cube, fourth = sums
    total = size * by
    return Powers(
        linear + total,
        square + by * (2.0 * linear + total),
        cube + by * (3.0 * square + by * (3.0 * linear + total)),
        fourth + by * (4.0 * cube + by * (6.0 * square + by * (4.0 * linear + total))),
    )


@kernel
def shape_of(sums: Powers, n: Real, fourth: bool, bias: bool) -> Real:
    """The skewness, or with ``fourth`` the excess kurtosis. Equal values have neither."""
    central = shifted(sums, n, (0.0 - sums.linear) / n)
    precision = n / central.square
    if fourth:
        excess = central.fourth * precision / central.square - 3.0
        pairs = maximum((n - 2.0) * (n - 3.0), 1.0)
        shape = excess if bias else ((n + 1.0) * excess + 6.0) * (n - 1.0) / pairs
    else:
        skew = central.cube * sqrt(precision) / central.square
        shape = skew if bias else skew * sqrt(n * (n - 1.0)) / maximum(n - 2.0, 1.0)
    least = 1.0 if bias else 4.0 if fourth else 3.0
    return where(n >= least, where(central.square > 0, shape, nan), NO_RESULT)
