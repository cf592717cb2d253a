"""The covariance of a regression's coefficients, where some rows may be noisier than others.

It is the sandwich of an M-estimate, with the leverage correction and the degrees of freedom of Bell
and McCaffrey (2002), "Bias reduction in standard errors for linear regression with multi-stage
samples". The loss discards many rows of a noisy group, and those that it keeps agree by selection.
So the sandwich is that of a fit in which each row has its own scale, and the step from our fit to
that one counts as error too.
"""

from typing import NamedTuple

import numpy as np

from . import fitting
from .design import Design, padded
from .irls import Fit, Problem, inverse_root, terms_of
from .uneven_noise import noise_of

_AMPLE = 100  # From this many rows on, a group's own sandwich bears ever more noise.
_FLATTEST = 0.25  # Of the average curvature.
_LEAST_RESIDUAL = 0.05  # The share of its variance that a row's residual is taken to keep.
_CHANCE_EXCESS = 1.3, 2.0  # Ratios of noise: what a few rows show by chance, and what they do not.
_POOLED_SLOPE, _POOLED_SQUARE = 2.0, 1.5  # Times its leverage: the share of a term that is pooled.
_LEAST_FREEDOM = 2.0


class Uncertainty(NamedTuple):
    covariance: np.ndarray
    freedoms: np.ndarray


def _own_scales(X: np.ndarray, errors: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """Two padded rows: each row's noise, and the scale by which its residual is judged."""
    noise, scales = noise_of(X, abs(errors[: len(X)]), repeats[: len(X)]), np.ones((2, len(errors)))
    borne = np.cbrt(np.minimum(_AMPLE * noise.leverage, 1))
    scales[0, : len(X)], scales[1, : len(X)] = noise.ratio, np.maximum(noise.ratio * borne, 1)
    return scales


def _bread(design: Design, root: np.ndarray, slopes: np.ndarray, flattest: float) -> np.ndarray:
    """The inverse curvature. A loss that redescends can leave a few rows with none at all."""
    curvatures, axes = np.linalg.eigh(root @ design.gram(slopes) @ root.T)
    axes = root.T @ axes
    return axes / np.maximum(curvatures, flattest) @ axes.T


def _freedoms(
    design: Design,
    influences: np.ndarray,
    noise: np.ndarray,
    repeats: np.ndarray,
    doubt: np.ndarray,
) -> np.ndarray:
    """Satterthwaite's, for sums of squares to which each row adds (influence * noise)²."""
    influences = np.ascontiguousarray(influences / abs(influences).max(axis=1, keepdims=True))
    sums = np.zeros((design.shards, 2 * design.size))
    design.over_observations(
        fitting.influence_sums, 2 * design.size**2, influences, noise, repeats, doubt, sums
    )
    means, variances = sums.sum(axis=0).reshape(2, -1)
    return means * means / variances


def uncertainty(
    problem: Problem, fit: Fit, X: np.ndarray, repeated: bool, combinations: np.ndarray
) -> Uncertainty:
    """In the design's units, with the degrees of freedom of ``combinations`` of its coefficients.

    Unless the counts are ``repeated`` observations, each row is one, with its count as its say.
    """
    design, counts = problem.design, problem.counts
    ones = padded(np.ones(design.count))
    repeats, say = (counts, ones) if repeated else (ones, counts)
    n, p = repeats.sum(), design.size
    if not fit.scale:
        return Uncertainty(np.zeros((p, p)), np.full(p, n - p))
    errors = fit.residuals / fit.scale
    noise, scales = _own_scales(X, errors, repeats)
    psi, weights, slopes = terms = terms_of(errors / scales, 1.0, problem.loss)
    kept, inside = counts * weights, (counts * slopes).sum()
    root, leverages = inverse_root(design.gram(kept)), np.empty(len(counts))
    design.over_observations(fitting.leverages, p * p, root, leverages)
    leverages = np.minimum(leverages * say, 1)

    # The fit passes near a row of high leverage whatever its error, so average terms stand in.
    slope = inside / kept.sum()
    pooled = slopes + np.minimum(_POOLED_SLOPE * leverages, 1) * (weights * slope - slopes)
    flattest = _FLATTEST * min(np.sqrt(_AMPLE * p / n), 1) * slope
    bread = _bread(design, root, counts * pooled, flattest)

    left = np.maximum(1 - leverages * weights, _LEAST_RESIDUAL)
    widened = scales.max() > 1
    plain = terms_of(errors, 1.0, problem.loss) if widened else terms
    # Averages are of the fit's own terms: each row's scale has shrunk its term by selection.
    plain_inside = (counts * plain.slope).sum()
    square = (counts * say * np.square(plain.psi)).sum() / (kept * say * left).sum()
    average = weights * (square * (inside / plain_inside) ** 2)
    own = 1 - np.minimum(_POOLED_SQUARE * leverages, 1) * np.interp(noise, _CHANCE_EXCESS, (1, 0))
    meat = design.gram(counts * say * (average + own * (np.square(scales * psi) / left - average)))
    spread = (counts * np.square(plain.slope * (n / plain_inside) - 1)).sum() / n
    meat *= (1 + p / n * spread) ** 2  # Huber's (1973) correction.
    if widened:
        pull = np.einsum("kn,n->k", design.table[:p], counts * scales * psi)
        meat += np.outer(pull, pull)

    felt, doubt = say * noise * np.sqrt(weights), repeats * own * own / left
    freedoms = _freedoms(design, combinations @ bread, felt, repeats, doubt)
    return Uncertainty(
        bread @ meat @ bread * fit.scale**2, np.fmin(np.maximum(freedoms, _LEAST_FREEDOM), n - p)
    )
