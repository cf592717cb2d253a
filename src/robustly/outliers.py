"""Scores in units of the spread, and the points that lie too far out."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._adapters.scopes import Axis, method_of_scopes, scope_of
from ._display import plots
from ._display.results import Result
from ._engine import checks
from ._engine.statistic import Estimator, Statistic
from ._kernels import clipping
from .moments import _spread_statistic
from .scale import _SCALE_AND_MEDIAN

_CLIP = Estimator(clipping.sigma_clip, slots=6, cost=12, count_slot=3)


def _scores(x: np.ndarray, scale: np.ndarray, center: np.ndarray) -> list[np.ndarray]:
    """0 at the centre and infinite at infinity, even if the scale is 0 or infinite."""
    gap = x - center
    scores = gap / scale
    undefined = np.isnan(scores)
    if undefined.any():
        scores = np.where(undefined & (scale == scale), gap, scores)
    return [scores]


@method_of_scopes
def zscores(x: Any, *, ddof: float = 1, axis: Axis = None, nan_policy: str = "omit") -> Any:
    """(x - mean) / std, in the shape of ``x``. Constant data gives zeros.

    Parameters
    ----------
    nan_policy
        With ``"omit"`` a missing value stays missing in its place; ``"propagate"`` makes its
        whole slice NaN.
    x, ddof, axis
        As in `var`.

    References
    ----------
    Shiffler (1988), "Maximum Z scores and outliers": no score can pass (n - 1) / sqrt(n).

    Examples
    --------
    >>> rb.zscores([1, 2, 3])
    array([-1.,  0.,  1.])
    """
    statistic, scope = (
        _spread_statistic(ddof, True)._replace(width=2),
        scope_of(x, axis, nan_policy),
    )
    return scope._map(_scores, [None], *scope._exact(statistic))[0]


@method_of_scopes
def robust_zscores(x: Any, *, axis: Axis = None, nan_policy: str = "omit") -> Any:
    """(x - median) / `robust_scale`. The arguments are those of `zscores`.

    References
    ----------
    Iglewicz and Hoaglin (1993), "How to Detect and Handle Outliers".

    Examples
    --------
    >>> rb.robust_zscores([1, 2, 3, 4, 100]).round(1)
    array([-1.3, -0.7,  0. ,  0.7, 65.4])
    """
    scope = scope_of(x, axis, nan_policy)
    return scope._map(_scores, [None], *scope._exact(_SCALE_AND_MEDIAN))[0]


@dataclass(frozen=True, repr=False, eq=False)
class Outliers(Result):
    """The result of `outliers`. With ``log=True``, ``center`` and ``scale`` are of logarithms."""

    mask: Any
    scores: Any
    center: Any
    scale: Any
    lower: Any
    upper: Any
    _values: Any = None
    _log: bool = False
    _groups: Any = None  # Each point's group, if there are groups.

    def plot(self, ax: Any = None) -> Any:
        """Draw the data, the limits and the flagged points. Returns the axes."""
        values, x, ax = plots.series(self._values), plots.positions(self._values), plots.axes(ax)
        plots.points(ax, x, values, plots.series(self.mask) == 1, "flagged")
        lines = self.center, self.lower, self.upper
        center, lower, upper = (plots.by_point(line, self._groups) for line in lines)
        plots.band(
            ax, x, np.exp(center) if self._log else center, lower, upper, ("median", "limits")
        )
        ax.set_yscale("log" if self._log else "linear")
        return plots.finish_series(ax, "Outliers", x)


def _logarithms(x: np.ndarray) -> list[np.ndarray]:
    if (x <= 0).any():
        raise ValueError(f"log=True needs positive values in x; got {np.nanmin(x)}")
    return [np.log(x)]


def _flag(
    threshold: float, x: np.ndarray, scale: np.ndarray, center: np.ndarray
) -> list[np.ndarray]:
    (scores,) = _scores(x, scale, center)
    return [abs(scores) > threshold, scores]


@method_of_scopes
def outliers(
    x: Any,
    threshold: float = 3.0,
    *,
    log: bool = False,
    axis: Axis = None,
    nan_policy: str = "omit",
) -> Outliers:
    """Flag the points whose `robust_zscores` pass ``threshold`` in size.

    Small samples flag more than the nominal rate: at 3, about 2.8% of normal data for n = 10,
    beside 0.27% for large n.

    Parameters
    ----------
    log
        Score the logarithms, for skewed positive data such as latencies. ``lower`` and ``upper``
        stay in the data's units.
    x, axis, nan_policy
        As in `zscores`. A missing value is never flagged.

    References
    ----------
    Leys et al. (2013), "Detecting outliers: do not use standard deviation around the mean".

    Examples
    --------
    >>> rb.outliers([1, 2, 3, 4, 100]).mask
    array([False, False, False, False,  True])
    """
    threshold, scope = checks.non_negative("threshold", threshold), scope_of(x, axis, nan_policy)
    if checks.flag("log", log):
        scope = scope._over(scope._data.with_values(scope._data.map(_logarithms, [np.float64])[0]))
    scale, center = scope._exact(_SCALE_AND_MEDIAN)
    mask, scores = scope._map(functools.partial(_flag, threshold), [bool, None], scale, center)
    with np.errstate(all="ignore"):
        limits = [center - threshold * scale, center + threshold * scale]
        limits = [
            np.where(limit == limit, np.exp(limit), limit) if log else limit for limit in limits
        ]
    lower, upper = map(scope._report, limits)
    return Outliers(
        mask,
        scores,
        scope._report(center),
        scope._report(scale),
        lower,
        upper,
        scope._box.source,
        bool(log),
        scope._group_codes(),
    )


@dataclass(frozen=True, repr=False, eq=False)
class SigmaClip(Result):
    """The result of `sigma_clip`. The statistics are of the values kept; ``std`` has ddof 0."""

    mask: Any
    mean: Any
    median: Any
    std: Any
    count: Any
    lower: Any
    upper: Any


def _outside(x: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> list[np.ndarray]:
    return [(x < lower) | (x > upper)]


@method_of_scopes
def sigma_clip(
    x: Any,
    sigma: float = 3.0,
    *,
    center: str = "median",
    spread: str = "std",
    max_iter: int | None = 5,
    axis: Axis = None,
    nan_policy: str = "omit",
) -> SigmaClip:
    """Drop what lies further than ``sigma`` spreads from the centre, and repeat, as astropy does.

    The mask flags all that lies outside the last bounds, ``lower`` and ``upper``, and infinities.

    Parameters
    ----------
    center
        ``"median"`` or ``"mean"``.
    spread
        ``"std"`` (ddof 0) or ``"mad"`` (normal).
    max_iter
        The most rounds; None goes on until nothing is dropped.
    x, axis, nan_policy
        As in `zscores`. A missing value is never flagged.

    References
    ----------
    Astropy Collaboration (2022), "The Astropy Project".

    Examples
    --------
    >>> clipped = rb.sigma_clip([1, 2, 3, 4, 100], spread="mad")
    >>> print(clipped.mean, clipped.count)
    2.5 4
    """
    params = [
        checks.positive("sigma", sigma),
        checks.choice("center", center, ("median", "mean")) == "mean",
        checks.choice("spread", spread, ("std", "mad")) == "mad",
        np.inf if max_iter is None else checks.iterations(max_iter),
    ]
    scope = scope_of(x, axis, nan_policy)
    mean, median, std, count, lower, upper = scope._exact(Statistic(_CLIP, np.array(params), 6))
    return SigmaClip(
        scope._map(_outside, [bool], lower, upper)[0],
        scope._report(mean),
        scope._report(median),
        scope._report(std),
        scope._label(np.nan_to_num(count).astype(np.int64)),
        scope._report(lower),
        scope._report(upper),
    )
