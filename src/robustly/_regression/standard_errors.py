"""The covariance of a regression's coefficients, where some rows may be noisier than others.

It is the sandwich of an M-estimate, with the leverage correction and the degrees of freedom of Bell
and McCaffrey (2002), "Bias reduction in standard errors for linear regression with multi-stage
samples". The loss discards many rows of a noisy group, and those that it keeps agree by selection.
So the sandwich is that of a fit in which each row has its own scale, and the step from our fit to
that one counts as error too.
"""

from typing import NamedTuple

import numpy as np

from .._core.drivers.binding import NO_FLOATS
from .._core.drivers.shards import Task
from . import fitting, sandwich
from .design import Design, padded
from .irls import Fit, Problem, inverse_root
from .uneven_noise import AMPLE, own_scales

_FLATTEST = 0.25  # Of the average curvature.
_LEAST_FREEDOM = 2.0


class Uncertainty(NamedTuple):
    covariance: np.ndarray
    freedoms: np.ndarray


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
    repeats, say = (counts, NO_FLOATS) if repeated else (padded(np.ones(design.count)), counts)
    n, p = problem.total if repeated else float(design.count), design.size
    if not fit.scale:
        return Uncertainty(np.zeros((p, p)), np.full(p, n - p))
    noise, scales = own_scales(X, fit.residuals, fit.scale, repeats)
    out = np.empty((3, len(counts)))
    leverages = out[2]  # Each is spent when its place is needed.
    rows = sandwich.Rows(
        fit.residuals, fit.scale, problem.loss, counts, say, noise, scales, leverages
    )

    def summed(task: Task, width: int, *args: object) -> np.ndarray:
        sums = np.empty((design.shards, width))
        design.over_observations(task, 20, rows, *args, sums)
        return sums

    sums = summed(sandwich.weigh, 5, out[0])
    (kept, inside, plain_inside, squares), widened = sums[:, :4].sum(axis=0), sums[:, 4].max() > 1
    root, slope = inverse_root(design.gram(out[0])), inside / kept
    design.over_observations(fitting.leverages, p * p, root, leverages)

    freedom, spread = summed(sandwich.pool_slopes, 2, slope, n / plain_inside, out[0]).sum(axis=0)
    bread = _bread(design, root, out[0], _FLATTEST * min(np.sqrt(AMPLE * p / n), 1) * slope)

    # Averages are of the fit's own terms: each row's scale has shrunk its term by selection.
    square = squares / freedom * (inside / plain_inside) ** 2
    pull = summed(sandwich.pool_squares, p * widened, repeats, square, out).sum(axis=0)
    meat = design.gram(out[0]) * (1 + p / n * spread / n) ** 2  # Huber's (1973) correction.
    if widened:
        meat += np.outer(pull, pull)

    freedoms = _freedoms(design, combinations @ bread, out[1], repeats, out[2])
    return Uncertainty(
        bread @ meat @ bread * fit.scale**2, np.fmin(np.maximum(freedoms, _LEAST_FREEDOM), n - p)
    )
