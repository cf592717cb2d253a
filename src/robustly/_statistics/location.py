"""M-estimators of location, by Newton's method with safeguards.

Huber and Ronchetti (2009), "Robust Statistics", sections 3.2 and 6.7.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from math import inf, nan
from typing import TYPE_CHECKING, Annotated, Any, Generic, NamedTuple

import numpy as np

from .._containers.unwrap import unwrap
from .._core import checks
from .._core.estimator import PER_SLICE, Converged, Estimator, declare
from .._core.kinds import LOCATION, NUMBER, SPREAD
from .._core.statistic import Statistic, as_counts, bind, remembered
from .._core.types import Container, Integer, Labelled, Number
from .._display import plots
from .._display.results import Result, Shaped, Value
from .._groups.courses import course_of
from .._jit.compile import kernel
from .._jit.instructions.simd import absolute, maximum, minimum, sqrt
from .._kernels.losses import HUBER, Psi, terms
from .._kernels.order import NORMAL_MAD, median_of, raw_mad_of
from .._kernels.protocols import Sample
from .._kernels.ranks import EPSILON
from .._passes.streams import Stream
from .._scopes.scoped import Scoped, by_part
from .losses import Biweight, Hampel, Huber, Loss, psi_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DEFAULT_LOSS = Huber()
_JITTER = 64 * EPSILON  # Rounding can throw a step this small past the root, for ever.


def _fixed_scale(name: str, scale: object) -> float:
    return math.nan if scale is None else checks.non_negative(name, scale)


FixedScale = Annotated[float, _fixed_scale, PER_SLICE]  # NaN stands for the MAD.
Tolerance = Annotated[float, checks.non_negative]
Iterations = Annotated[int, checks.iterations]
Step = Callable[[Sample, Psi, float, float, float, float], float]


class _Estimate(NamedTuple):
    location: float
    converged: Converged


class _Fit(NamedTuple):
    location: float
    scale: float
    stderr: float
    iterations: float
    converged: Converged


@kernel
def _huber_step(
    sample: Sample, psi: Psi, center: float, scale: float, below: float, above: float
) -> float:
    """Newton's step where it stays between ``below`` and ``above``, else halfway between them."""
    total, slope = sample.clamped_sum(center, scale, psi.a)
    if total == 0:
        return 0.0
    newton = scale * (total / slope) if slope > 0 else nan
    if below - center < newton < above - center:
        return newton
    far = above if total > 0 else below
    return 0.5 * far - 0.5 * center if absolute(far) < inf else 0.0


@kernel
def _any_step(
    sample: Sample, psi: Psi, center: float, scale: float, below: float, above: float
) -> float:
    """For a redescending psi, the safeguard is the step of reweighted least squares."""
    if psi.kind == HUBER:
        return _huber_step(sample, psi, center, scale, below, above)
    total, weight, slope, _ = sample.loss_sums(psi, center, scale)
    if total == 0:
        return 0.0
    if slope > 0:
        # There are many roots: short steps keep to the one that reweighting is heading for.
        reach = maximum(absolute(total / weight), psi.a / 32)
        newton = scale * minimum(maximum(total / slope, -reach), reach)
        if below - center < newton < above - center:
            return newton
    return scale * (total / weight) if weight > 0 else 0.0


@kernel
def _solvable(center: float, scale: float) -> bool:
    return 1e-308 < scale < inf and absolute(center) < inf


@kernel
def _solve(
    take_step: Step, sample: Sample, fixed: float, psi: Psi, tol: float, max_iter: int
) -> _Fit:
    center = median_of(sample)
    scale = fixed if fixed >= 0 else raw_mad_of(sample, center) * NORMAL_MAD
    below, above, iterations, converged = -inf, inf, 0, not _solvable(center, scale)
    while not converged and iterations < max_iter:
        step = take_step(sample, psi, center, scale, below, above)
        below, above = (center, above) if step > 0 else (below, center)
        center += step
        iterations += 1
        size = maximum(scale, absolute(center))
        jittering = absolute(step) < _JITTER * size and not below < center < above
        converged = jittering or absolute(step) <= maximum(tol * scale, EPSILON * size)
    return _Fit(center, scale, nan, float(iterations), converged)


@declare(gives=(LOCATION, NUMBER), cost=10)
def _huber(
    sample: Sample, scale: FixedScale, psi: Psi, tol: Tolerance, max_iter: Iterations
) -> _Estimate:
    fit = _solve(_huber_step, sample, scale, psi, tol, max_iter)
    return _Estimate(fit.location, fit.converged)


@declare(gives=(LOCATION, SPREAD, SPREAD, NUMBER, NUMBER), cost=10)
def _fit(
    sample: Sample, scale: FixedScale, psi: Psi, tol: Tolerance, max_iter: Iterations, error: bool
) -> _Fit:
    fit = _solve(_any_step, sample, scale, psi, tol, max_iter)
    stderr = 0.0 if fit.scale == 0 else nan
    if error and _solvable(fit.location, fit.scale):
        sums = sample.loss_sums(psi, fit.location, fit.scale)
        stderr = fit.scale * sqrt(sums.psi_squared) / sums.slope if sums.slope > 0 else inf
    return _Fit(fit.location, fit.scale, stderr, fit.iterations, fit.converged)


def _bound(estimator: Estimator, loss: Loss, scale: Container, **others: object) -> Statistic:
    statistic = bind(estimator, psi=psi_of(loss), scale=scale, **others)
    if statistic.given is not None:
        scales = unwrap(scale, "scale").opened().from_zero().data.in_memory().as_floats()
        if (scales < 0).any():
            raise ValueError(f"scale must not be negative; got {np.nanmin(scales)}")
    return statistic


@remembered
def huber_location(k: Number, scale: Container, tol: Number, max_iter: Integer) -> Statistic:
    return _bound(_huber, Huber(k), scale, tol=tol, max_iter=max_iter).first()


@remembered
def biweight_location(c: Number, scale: Container, tol: Number, max_iter: Integer) -> Statistic:
    return _bound(_fit, Biweight(c), scale, tol=tol, max_iter=max_iter, error=False).first()


@remembered
def hampel_location(
    a: Number, b: Number, c: Number, scale: Container, tol: Number, max_iter: Integer
) -> Statistic:
    return _bound(_fit, Hampel(a, b, c), scale, tol=tol, max_iter=max_iter, error=False).first()


@dataclass(frozen=True, repr=False, eq=False)
class LocationFit(Result, Generic[Value, Shaped]):
    """The result of `fit_location`. ``weights`` has the shape of the data.

    For `Chunks` and sparse data it is None.
    """

    location: Value
    scale: Value
    stderr: Value
    weights: Shaped
    iterations: Labelled
    converged: Labelled
    _values: Container = None
    _groups: np.ndarray | None = None  # Each point's group, if there are groups.
    _course: tuple[object, ...] = ()

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the data coloured by weight, with the estimate. Returns the axes."""
        track, ax = plots.track(self._values, self._course), plots.axes(ax)
        plots.weighted_points(ax, track.x, track.y, plots.series(self.weights))
        location = track.line(self.location, self._groups)
        error = 2 * track.line(self.stderr, self._groups)
        labels = "location", "± 2 standard errors"
        track.band(ax, (location, location - error, location + error), labels)
        return track.finish(ax, "M-estimate of location")


def _weigh(psi: Psi, x: np.ndarray, center: np.ndarray, scale: np.ndarray) -> list[np.ndarray]:
    r = np.where(x == center, 0.0, (x - center) / scale)
    return [np.where(r == r, terms(r, psi).weight, r)]


@by_part
def fit_location(
    scoped: Scoped,
    where: Container,
    loss: Loss,
    scale: Container,
    tol: Number,
    max_iter: Integer,
) -> LocationFit[Any, Any]:
    scoped = scoped.only(where)
    fit = scoped.exact(_bound(_fit, loss, scale, tol=tol, max_iter=max_iter, error=True))
    weights = None
    if not (isinstance(scoped.data, Stream) or scoped.data.is_sparse):
        weigh = functools.partial(_weigh, psi_of(loss))
        (weights,) = scoped.map(weigh, [None], fit.location, fit.scale)
    return LocationFit(
        scoped.report(fit.location, LOCATION),
        scoped.report(fit.scale, SPREAD),
        scoped.report(fit.stderr, SPREAD),
        weights,
        scoped.label(as_counts(fit.iterations), NUMBER),
        scoped.label(fit.converged == 1, NUMBER),
        scoped.box.source,
        scoped.group_codes,
        course_of(scoped),
    )
