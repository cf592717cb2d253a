"""M-estimators of location."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._adapters.scopes import Axis, method_of_scopes, reduce, reduction, scope_of
from ._adapters.units import unit_of
from ._adapters.unwrap import floats_of
from ._display import plots
from ._display.results import Result
from ._engine import checks
from ._engine.data import Stream
from ._engine.statistic import Estimator, Statistic
from ._kernels import mestimators
from .losses import Biweight, Hampel, Huber, Loss, _checked_loss

_LOCATION = Estimator(mestimators.location, slots=5, spare=1, cost=10, in_passes=True)
_DEFAULT_LOSS = Huber()


def _statistic(
    loss: Loss, scale: Any, tol: float, max_iter: int, details: bool = False
) -> Statistic:
    fixed, given = math.nan, None
    if scale is not None and np.ndim(scale) == 0 and unit_of(scale) is None:
        fixed = checks.non_negative("scale", scale if np.isscalar(scale) else np.asarray(scale))
    elif scale is not None:
        scales, given = floats_of(scale, "scale"), ("scale", scale)
        if (scales < 0).any():
            raise ValueError(f"scale must not be negative; got {np.nanmin(scales)}")
    limits = checks.non_negative("tol", tol), checks.iterations(max_iter)
    params = np.array([fixed, *loss._constants, *limits, details], np.float64)
    return Statistic(_LOCATION, params, 5 if details else 1, given=given)


@reduction
def huber_location(
    x: Any,
    k: float = 1.345,
    *,
    scale: Any = None,
    tol: float = 1e-10,
    max_iter: int = 100,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> Any:
    """Huber's M-estimate: the mean reweighted by w = min(1, k s / |r|), from the median on.

    Parameters
    ----------
    k
        Residuals past ``k`` scales count as ``k``.
    scale
        The fixed scale s: a number, or one for each slice. By default the normal MAD. When it
        is 0 the result is the median.
    tol, max_iter
        Stop at a step below ``tol * s``, or with a `ConvergenceWarning` after ``max_iter`` steps.
    x, axis, keepdims, nan_policy, where
        As in `median`.

    References
    ----------
    Huber (1964), "Robust estimation of a location parameter".

    Examples
    --------
    >>> print(rb.huber_location([1, 2, 3, 4, 7, np.inf]).round(4))
    4.1976
    """
    return reduce(_statistic(Huber(k), scale, tol, max_iter), x, axis, keepdims, nan_policy, where)


@reduction
def biweight_location(
    x: Any,
    c: float = 4.685,
    *,
    scale: Any = None,
    tol: float = 1e-10,
    max_iter: int = 100,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> Any:
    """Tukey's M-estimate, with w = (1 - (r / c s)²)² within c s and 0 beyond.

    It is iterated to convergence on the normal MAD; astropy's takes one step on the raw MAD. The
    other arguments are those of `huber_location`.

    References
    ----------
    Beaton and Tukey (1974), "The fitting of power series".

    Examples
    --------
    >>> print(rb.biweight_location([1, 2, 3, 4, 5, 1000]).round(6))
    3.0
    """
    return reduce(
        _statistic(Biweight(c), scale, tol, max_iter), x, axis, keepdims, nan_policy, where
    )


@reduction
def hampel_location(
    x: Any,
    a: float = 2.0,
    b: float = 4.0,
    c: float = 8.0,
    *,
    scale: Any = None,
    tol: float = 1e-10,
    max_iter: int = 100,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> Any:
    """The M-estimate that solves sum(psi(r / s)) = 0 for the three-part psi of `Hampel`.

    The other arguments are those of `huber_location`.

    References
    ----------
    Andrews et al. (1972), "Robust Estimates of Location".

    Examples
    --------
    >>> print(rb.hampel_location([1, 2, 3, 4, 5, 1000]).round(6))
    3.0
    """
    return reduce(
        _statistic(Hampel(a, b, c), scale, tol, max_iter), x, axis, keepdims, nan_policy, where
    )


@dataclass(frozen=True, repr=False, eq=False)
class LocationFit(Result):
    """The result of `fit_location`. ``weights`` has the shape of the data; for `Chunks`, None."""

    location: Any
    scale: Any
    stderr: Any
    weights: Any
    iterations: Any
    converged: Any
    _values: Any = None
    _groups: Any = None  # Each point's group, if there are groups.

    def plot(self, ax: Any = None) -> Any:
        """Draw the data coloured by weight, with the estimate. Returns the axes."""
        values, x, ax = plots.series(self._values), plots.positions(self._values), plots.axes(ax)
        plots.weighted_points(ax, x, values, plots.series(self.weights))
        location, error = (plots.by_point(v, self._groups) for v in (self.location, self.stderr))
        error = 2 * error
        plots.band(
            ax, x, location, location - error, location + error, ("location", "± 2 standard errors")
        )
        return plots.finish_series(ax, "M-estimate of location", x)


@method_of_scopes
def fit_location(
    x: Any,
    loss: Loss = _DEFAULT_LOSS,
    *,
    scale: Any = None,
    tol: float = 1e-10,
    max_iter: int = 100,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> LocationFit:
    """An M-estimate of location, with its standard error and the weight that each point got.

    The standard error is s sqrt(sum(psi²)) / sum(psi'). ``loss`` is a `Huber`, `Biweight` or
    `Hampel`; the other arguments are those of `huber_location`.

    References
    ----------
    Huber and Ronchetti (2009), "Robust Statistics", section 3.2.

    Examples
    --------
    >>> rb.fit_location([1, 2, 3, 4, 5, 1000], rb.Biweight()).weights.round(2)
    array([0.93, 0.98, 1.  , 0.98, 0.93, 0.  ])
    """
    statistic = _statistic(_checked_loss(loss), scale, tol, max_iter, details=True)
    scope = scope_of(x, axis, nan_policy, keepdims, "propagate")._only(where)
    planes = scope._exact(statistic)

    def weigh(x: np.ndarray, center: np.ndarray, spread: np.ndarray) -> list[np.ndarray]:
        r = np.where(x == center, 0.0, (x - center) / spread)
        return [np.where(r == r, loss._terms(r)[1], r)]

    streamed = isinstance(scope._data, Stream)
    location, spread, stderr = (scope._report(planes[slot]) for slot in range(3))
    return LocationFit(
        location,
        spread,
        stderr,
        None if streamed else scope._map(weigh, [None], planes[0], planes[1])[0],
        scope._label(np.nan_to_num(planes[3]).astype(np.int64)),
        scope._label(planes[4] == 1),
        scope._box.source,
        scope._group_codes(),
    )
