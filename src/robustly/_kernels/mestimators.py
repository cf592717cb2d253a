"""M-estimators of location, by safeguarded iteratively reweighted least squares.

Huber (1964), "Robust estimation of a location parameter"; Beaton and Tukey (1974), "The fitting
of power series"; Andrews et al. (1972), "Robust Estimates of Location" for Hampel's psi.
The ``*_terms`` functions give psi(r), the weight psi(r) / r and the slope psi'(r), branch-free.
The slope at NaN is 0.
"""

from math import inf, nan
from typing import Any

from .._jit.compile import kernel, routine
from .._jit.memory import AHEAD, prefetch
from .._jit.simd import (
    WIDTH,
    absolute,
    lane_sum,
    load,
    load_padded,
    maximum,
    minimum,
    splat,
    sqrt,
    where,
)
from .._jit.types import Floats, Real
from .order import NORMAL_MAD, median_of, raw_mad_of
from .ranks import EPSILON
from .status import OK, UNCONVERGED

HUBER, BIWEIGHT, HAMPEL = range(3)
_JITTER = 2.0**-40  # Rounding can throw a step of this many scales past the root, for ever.

Loss = tuple[float, float, float, float]  # The kind, then up to three tuning constants.
Sums = tuple[float, float, float, float]  # Of psi, weight, slope and psi squared.


@kernel
def huber_terms(r: Real, loss: Loss) -> tuple[Real, Real, Real]:
    k = loss[1]
    psi = minimum(maximum(r, -k), k)
    return psi, k / maximum(absolute(r), k), where(psi == r, 1.0, 0.0)


@kernel
def biweight_terms(r: Real, loss: Loss) -> tuple[Real, Real, Real]:
    c = loss[1]
    clamped = minimum(maximum(r, -c), c)
    u = clamped * (1 / c)
    room = where(absolute(r) < c, 1.0 - u * u, 0.0)
    return clamped * room * room, room * room, room * (5.0 * room - 4.0)


@kernel
def hampel_terms(r: Real, loss: Loss) -> tuple[Real, Real, Real]:
    _, a, b, c = loss
    size, descent = absolute(r), a / (c - b)
    height = minimum(minimum(size, a), maximum(c - size, 0.0) * descent)
    slope = where(size <= a, 1.0, where((size > b) & (size < c), -descent, 0.0))
    return (
        where(r < 0, 0.0 - height, height),
        where(size <= a, 1.0, height / maximum(size, a)),
        slope,
    )


TERMS = (huber_terms, biweight_terms, hampel_terms)


@kernel
def _sum_terms(terms: Any, values: Floats, loss: Loss, center: float, scale: float) -> Sums:
    psis, weights, slopes, squares = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
    inverse = 1 / scale
    for i in range(0, len(values), WIDTH):
        # Residuals, not values: a weight of 0 times an infinite value would be NaN.
        r = (load_padded(values, i, nan) - center) * inverse
        psi, weight, slope = terms(r, loss)
        psi, weight = where(r == r, psi, 0.0), where(r == r, weight, 0.0)
        psis, weights = psis + psi, weights + weight
        slopes, squares = slopes + slope, squares + psi * psi
    return lane_sum(psis), lane_sum(weights), lane_sum(slopes), lane_sum(squares)


@kernel
def _huber_newton_sums(values: Floats, k: float, center: float, scale: float) -> Sums:
    """Only psi and the slope, in the data's units. A missing value or an overflow spoils psi."""
    psis, inside, reach, whole = splat(0.0), splat(0), k * scale, len(values) & -WIDTH
    for i in range(0, whole, WIDTH):
        prefetch(values, i + AHEAD)
        r = load(values, i) - center
        psi = minimum(reach, maximum(-reach, r))
        psis, inside = psis + psi, inside + (psi == r)
    r = load_padded(values, whole, center) - center
    psi = minimum(reach, maximum(-reach, r))
    slope = lane_sum(inside + (psi == r)) - (whole + WIDTH - len(values))
    return lane_sum(psis + psi) / scale, 0.0, float(slope), 0.0


@routine
def loss_sums(values: Floats, loss: Loss, center: float, scale: float, weigh: bool) -> Sums:
    """One pass. Missing values add nothing. Without ``weigh``, only psi and the slope count."""
    if not weigh:
        sums = _huber_newton_sums(values, loss[1], center, scale)
        if absolute(sums[0]) < inf:
            return sums
    if loss[0] == HUBER:
        return _sum_terms(huber_terms, values, loss, center, scale)
    if loss[0] == BIWEIGHT:
        return _sum_terms(biweight_terms, values, loss, center, scale)
    return _sum_terms(hampel_terms, values, loss, center, scale)


@kernel
def _step(
    sample: Any, loss: Loss, center: float, scale: float, below: float, above: float
) -> float:
    """Newton's step where it stays between ``below`` and ``above``, else the IRLS step."""
    convex = loss[0] == HUBER  # Then the weights, which cost a division, are seldom needed.
    psi, weight, slope, _ = sample.loss_sums(loss, center, scale, not convex)
    if psi == 0:
        return 0.0
    if slope > 0:
        # A redescending psi has many roots: short steps keep to the one that IRLS is heading for.
        reach = inf if convex else maximum(absolute(psi / weight), loss[1] / 32)
        newton = scale * minimum(maximum(psi / slope, -reach), reach)
        if below - center < newton < above - center:
            return newton
    if convex:
        weight = sample.loss_sums(loss, center, scale, True)[1]
    return scale * (psi / weight) if weight > 0 else 0.0


@kernel
def location(sample: Any, params: Floats, out: Floats) -> int:
    """params: the scale (NaN for the MAD), the loss, tol, max_iter, and whether to give details.

    Gives the location, then the scale, standard error, iterations and whether it converged.
    """
    loss = (params[1], params[2], params[3], params[4])
    center = median_of(sample)
    scale = params[0] if params[0] >= 0 else raw_mad_of(sample, center) * NORMAL_MAD
    solvable = 1e-308 < scale < inf and absolute(center) < inf
    below, above, iterations, converged = -inf, inf, 0, not solvable
    while not converged and iterations < params[6]:
        step = _step(sample, loss, center, scale, below, above)
        below, above = (center, above) if step > 0 else (below, center)
        center += step
        iterations += 1
        resolved = EPSILON * maximum(scale, absolute(center))
        jittering = absolute(step) < _JITTER * scale and not below < center < above
        converged = jittering or absolute(step) <= maximum(params[5] * scale, resolved)
    out[0] = center
    if params[7]:
        error = 0.0 if scale == 0 else nan
        if solvable:
            _, _, slope, square = sample.loss_sums(loss, center, scale, True)
            error = scale * sqrt(square) / slope if slope > 0 else inf
        out[1], out[2], out[3], out[4] = scale, error, iterations, converged
    return OK if converged else UNCONVERGED
