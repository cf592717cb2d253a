"""The psi functions of M-estimators, and their sums over a sample.

Huber (1964), "Robust estimation of a location parameter"; Beaton and Tukey (1974), "The fitting
of power series"; Andrews et al. (1972), "Robust Estimates of Location" for Hampel's psi.
"""

from collections.abc import Callable
from math import inf, nan
from typing import NamedTuple

from .._jit.compile import kernel, routine
from .._jit.instructions.memory import AHEAD, prefetch
from .._jit.instructions.simd import (
    WIDTH,
    absolute,
    lane_sum,
    load,
    load_padded,
    maximum,
    minimum,
    splat,
    where,
)
from .._jit.types import Floats, Real

HUBER, BIWEIGHT, HAMPEL = range(3)


class Psi(NamedTuple):
    kind: int
    a: float  # The tuning constants, from the least. Only Hampel's has three.
    b: float = 0.0
    c: float = 0.0


class LossSums(NamedTuple):
    psi: float
    weight: float
    slope: float
    psi_squared: float


class Terms(NamedTuple):
    psi: Real
    weight: Real  # psi(r) / r
    slope: Real  # psi'(r), which is 0 at NaN


@kernel
def huber_terms(r: Real, tuning: Psi) -> Terms:
    k = tuning.a
    psi = minimum(maximum(r, -k), k)
    return Terms(psi, k / maximum(absolute(r), k), where(psi == r, 1.0, 0.0))


@kernel
def biweight_terms(r: Real, tuning: Psi) -> Terms:
    c = tuning.a
    clamped = minimum(maximum(r, -c), c)
    u = clamped * (1 / c)
    room = where(absolute(r) < c, 1.0 - u * u, 0.0)
    return Terms(clamped * room * room, room * room, room * (5.0 * room - 4.0))


@kernel
def hampel_terms(r: Real, tuning: Psi) -> Terms:
    _, a, b, c = tuning
    size, descent = absolute(r), a / (c - b)
    height = minimum(minimum(size, a), maximum(c - size, 0.0) * descent)
    slope = where(size <= a, 1.0, where((size > b) & (size < c), -descent, 0.0))
    weight = where(size <= a, 1.0, height / maximum(size, a))
    return Terms(where(r < 0, 0.0 - height, height), weight, slope)


@kernel
def terms(r: Real, tuning: Psi) -> Terms:
    if tuning.kind == HUBER:
        return huber_terms(r, tuning)
    return biweight_terms(r, tuning) if tuning.kind == BIWEIGHT else hampel_terms(r, tuning)


@kernel
def _sum_terms(
    formula: Callable[[Real, Psi], Terms], values: Floats, tuning: Psi, center: float, scale: float
) -> LossSums:
    psis, weights, slopes, squares = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
    inverse = 1 / scale
    for i in range(0, len(values), WIDTH):
        # Residuals, not values: a weight of 0 times an infinite value would be NaN.
        r = (load_padded(values, i, nan) - center) * inverse
        psi, weight, slope = formula(r, tuning)
        psi, weight = where(r == r, psi, 0.0), where(r == r, weight, 0.0)
        psis, weights = psis + psi, weights + weight
        slopes, squares = slopes + slope, squares + psi * psi
    return LossSums(lane_sum(psis), lane_sum(weights), lane_sum(slopes), lane_sum(squares))


@routine
def loss_sums(values: Floats, tuning: Psi, center: float, scale: float) -> LossSums:
    """One pass. Missing values add nothing."""
    if tuning.kind == HUBER:
        return _sum_terms(huber_terms, values, tuning, center, scale)
    if tuning.kind == BIWEIGHT:
        return _sum_terms(biweight_terms, values, tuning, center, scale)
    return _sum_terms(hampel_terms, values, tuning, center, scale)


@routine
def clamped_sum(values: Floats, center: float, scale: float, k: float) -> tuple[float, float]:
    """Huber's psi and slope alone, which need no division. Missing values add nothing."""
    psis, inside, reach, whole = splat(0.0), splat(0), k * scale, len(values) & -WIDTH
    for i in range(0, whole, WIDTH):
        prefetch(values, i + AHEAD)
        r = load(values, i) - center
        psi = minimum(reach, maximum(-reach, r))
        psis, inside = psis + psi, inside + (psi == r)
    r = load_padded(values, whole, center) - center
    psi = minimum(reach, maximum(-reach, r))
    total = lane_sum(psis + psi) / scale
    if absolute(total) < inf:
        return total, float(lane_sum(inside + (psi == r)) - (whole + WIDTH - len(values)))
    sums = _sum_terms(huber_terms, values, Psi(int(HUBER), k, 0.0, 0.0), center, scale)
    return sums.psi, sums.slope  # A missing value, or an overflow, spoilt the quick sum.
