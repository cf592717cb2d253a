"""M-estimators of location, by safeguarded iteratively reweighted least squares.

Huber (1964), "Robust estimation of a location parameter"; Beaton and Tukey (1974), "The fitting
of power series"; Andrews et al. (1972), "Robust Estimates of Location" for Hampel's psi.
The ``*_terms`` functions give psi(r), the weight psi(r) / r and the slope psi'(r), branch-free.
"""

from math import inf, nan
from typing import Any

from .._jit.compile import kernel, routine
from .._jit.simd import WIDTH, absolute, lane_sum, load_padded, maximum, minimum, splat, sqrt, where
from .._jit.types import Floats, Real
from .order import NORMAL_MAD, median_of, raw_mad_of
from .ranks import EPSILON
from .status import OK, UNCONVERGED

HUBER, BIWEIGHT, HAMPEL = range(3)

Loss = tuple[float, float, float, float]  # The kind, then up to three tuning constants.
Sums = tuple[float, float, float, float]  # Of psi, weight, slope and psi squared.


@kernel
def huber_terms(r: Real, loss: Loss) -> tuple[Real, Real, Real]:
    k, size = loss[1], absolute(r)
    return minimum(maximum(r, -k), k), k / maximum(size, k), where(size <= k, 1.0, 0.0)


@kernel
def biweight_terms(r: Real, loss: Loss) -> tuple[Real, Real, Real]:
    c = loss[1]
    clamped = minimum(maximum(r, -c), c)
    u = clamped * (1 / c)
    room = where(absolute(r) >= c, 0.0, 1.0 - u * u)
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
        present = r == r
        psis = where(present, psis + psi, psis)
        weights = where(present, weights + weight, weights)
        slopes = where(present, slopes + slope, slopes)
        squares = where(present, squares + psi * psi, squares)
    return lane_sum(psis), lane_sum(weights), lane_sum(slopes), lane_sum(squares)


@routine
def loss_sums(values: Floats, loss: Loss, center: float, scale: float) -> Sums:
    """One reweighting pass. Missing values add nothing."""
    if loss[0] == HUBER:
        return _sum_terms(huber_terms, values, loss, center, scale)
    if loss[0] == BIWEIGHT:
        return _sum_terms(biweight_terms, values, loss, center, scale)
    return _sum_terms(hampel_terms, values, loss, center, scale)


@kernel
def _step(sums: Sums, scale: float, trusted: float, lowest: float, highest: float) -> float:
    """Newton's step where it stays between ``lowest`` and ``highest``, else the IRLS step."""
    psi, weight, slope, _ = sums
    if psi == 0 or weight == 0:
        return 0.0
    safe = scale * (psi / weight)
    reach = maximum(absolute(safe), trusted * scale)
    if slope > 0:
        newton = minimum(maximum(scale * (psi / slope), -reach), reach)
        return newton if lowest < newton < highest else safe
    return safe


@kernel
def location(sample: Any, params: Floats, out: Floats) -> int:
    """params: the scale (NaN for the MAD), the loss, tol, max_iter, and whether to give details.

    Gives the location, then the scale, standard error, iterations and whether it converged.
    """
    loss = (params[1], params[2], params[3], params[4])
    center = median_of(sample)
    scale = params[0] if params[0] >= 0 else raw_mad_of(sample, center) * NORMAL_MAD
    solvable = 1e-308 < scale < inf and absolute(center) < inf
    # A redescending psi has many roots: short steps keep to the one that IRLS is heading for.
    trusted = inf if loss[0] == HUBER else loss[1] / 32
    below, above, iterations, converged = -inf, inf, 0, not solvable
    while not converged and iterations < params[6]:
        sums = sample.loss_sums(loss, center, scale)
        below, above = (center, above) if sums[0] > 0 else (below, center)
        step = _step(sums, scale, trusted, below - center, above - center)
        center += step
        iterations += 1
        converged = absolute(step) <= maximum(params[5] * scale, EPSILON * absolute(center))
    out[0] = center
    if params[7]:
        error = 0.0 if scale == 0 else nan
        if solvable:
            _, _, slope, square = sample.loss_sums(loss, center, scale)
            error = scale * sqrt(square) / slope if slope > 0 else inf
        out[1], out[2], out[3], out[4] = scale, error, iterations, converged
    return OK if converged else UNCONVERGED
