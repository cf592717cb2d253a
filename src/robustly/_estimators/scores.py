"""Scores in units of the spread, and the points that lie too far out."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic

import numpy as np

from .._display import plots
from .._display.results import Result, Shaped, Value
from .._engine import checks
from .._engine.types import Container, NanPolicy, Number
from .._scopes.base import Results, Scope, method
from .moments import spread_and_mean
from .scale import SCALE_AND_CENTER

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def scores_of(x: np.ndarray, scale: np.ndarray, center: np.ndarray) -> list[np.ndarray]:
    """0 at the centre and infinite at infinity, even if the scale is 0 or infinite."""
    gap = x - center
    scores = gap / scale
    undefined = np.isnan(scores)
    if undefined.any():
        scores = np.where(undefined & (scale == scale), gap, scores)
    return [scores]


def zscores(scope: Scope[Results], ddof: Number) -> Results:
    return scope._map(scores_of, [None], *scope._exact(spread_and_mean(ddof, True)))[0]


def robust_zscores(scope: Scope[Results]) -> Results:
    return scope._map(scores_of, [None], *scope._exact(SCALE_AND_CENTER))[0]


@dataclass(frozen=True, repr=False, eq=False)
class Outliers(Result, Generic[Value, Shaped]):
    """The result of `outliers`. With ``log=True``, ``center`` and ``scale`` are of logarithms."""

    __module__ = "robustly.outliers"

    mask: Shaped
    scores: Shaped
    center: Value
    scale: Value
    lower: Value
    upper: Value
    _values: Container = None
    _log: bool = False
    _groups: np.ndarray | None = None  # Each point's group, if there are groups.

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the data, the limits and the flagged points. Returns the axes."""
        values, x, ax = plots.series(self._values), plots.positions(self._values), plots.axes(ax)
        plots.points(ax, x, values, plots.series(self.mask) == 1, "flagged")
        lines = self.center, self.lower, self.upper
        center, lower, upper = (plots.by_point(line, self._groups) for line in lines)
        center = np.exp(center) if self._log else center
        plots.band(ax, x, center, lower, upper, ("median", "limits"))
        ax.set_yscale("log" if self._log else "linear")
        return plots.finish_series(ax, "Outliers", x)


def _logarithms(x: np.ndarray) -> list[np.ndarray]:
    if (x <= 0).any():
        raise ValueError(f"log=True needs positive values in x; got {np.nanmin(x)}")
    return [np.log(x)]


def _flag(
    threshold: float, x: np.ndarray, scale: np.ndarray, center: np.ndarray
) -> list[np.ndarray]:
    (scores,) = scores_of(x, scale, center)
    return [abs(scores) > threshold, scores]


def outliers(scope: Scope[Results], threshold: Number, log: bool) -> Outliers[Any, Any]:
    limit = checks.non_negative("threshold", threshold)
    if checks.flag("log", log):
        scope = scope._over(scope._data.with_values(scope._data.map(_logarithms, [np.float64])[0]))
    scale, center = scope._exact(SCALE_AND_CENTER)
    mask, scores = scope._map(functools.partial(_flag, limit), [bool, None], scale, center)
    with np.errstate(all="ignore"):
        ends = [center - limit * scale, center + limit * scale]
        if log:
            ends = [np.where(end == end, np.exp(end), end)[()] for end in ends]
    center, scale, lower, upper = map(scope._report, [center, scale, *ends])
    source, codes = scope._box.source, scope._group_codes()
    return Outliers(mask, scores, center, scale, lower, upper, source, bool(log), codes)


class ScoreMethods(Scope[Results]):
    @method
    def zscores(self, *, ddof: Number = 1, nan_policy: NanPolicy | None = None) -> Results:
        """Returns the `zscores` of each point within its group or window."""
        return zscores(self._scoring(nan_policy), ddof)

    @method
    def robust_zscores(self, *, nan_policy: NanPolicy | None = None) -> Results:
        """Returns the `robust_zscores` of each point within its group or window."""
        return robust_zscores(self._scoring(nan_policy))

    @method
    def outliers(
        self, threshold: Number = 3.0, *, log: bool = False, nan_policy: NanPolicy | None = None
    ) -> Outliers[Results, Results]:
        """Returns `Outliers`, in which each point is judged by its own group or window."""
        return outliers(self._scoring(nan_policy), threshold, log)
