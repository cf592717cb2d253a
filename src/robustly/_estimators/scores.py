"""Scores in units of the spread, and the points that lie too far out."""

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, get_args

import numpy as np

from .._display import plots
from .._display.results import Result, Shaped, Value
from .._engine import checks
from .._engine.kinds import LOCATION, NUMBER, SPREAD
from .._engine.pointwise import Flag, declare_points
from .._engine.types import Container, NanPolicy, Number
from .._jit.compile import kernel
from .._jit.simd import absolute, where
from .._jit.types import Real
from .._scopes.base import Results, Scope, by_part, method
from .moments import spread_and_mean
from .scale import SCALE_AND_CENTER

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Side = Literal["both", "upper", "lower"]


@kernel
def score_of(x: Real, scale: Real, center: Real) -> Real:
    """0 at the centre and infinite at infinity, even if the scale is 0 or infinite."""
    half = where(absolute(x - center) < inf, 1.0, 0.5)  # Halves cannot overflow.
    gap = x * half - center * half
    score = gap / (scale * half)
    return where((score != score) & (scale == scale), gap, score)


@declare_points()
def _scores(x: Real, scale: Real, center: Real) -> Real:
    return score_of(x, scale, center)


class _Flagged(NamedTuple):
    mask: Flag
    score: Real


@declare_points()
def _flags(x: Real, scale: Real, center: Real, below: float, above: float) -> _Flagged:
    score = score_of(x, scale, center)
    return _Flagged(where((score < -below) | (score > above), 1.0, 0.0), score)


SCORES = _scores()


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


def _reach(limit: float, scale: Any) -> Any:
    """A side that is not watched has no limit, even where the scale is 0."""
    return limit * scale if limit < inf else scale + inf


@by_part
def outliers(scope: Scope[Results], threshold: Number, log: bool, side: str) -> Outliers[Any, Any]:
    limit = checks.non_negative("threshold", threshold)
    checks.choice("side", side, get_args(Side))
    below, above = inf if side == "upper" else limit, inf if side == "lower" else limit
    if checks.flag("log", log):
        if scope._box.measure is not None and scope._box.measure.from_zero is None:
            raise TypeError("log=True needs positive values in x; dates have no zero")
        scope = scope._from_zero()
        scope = scope._over(scope._data.with_values(scope._data.map(_logarithms, [np.float64])[0]))
    scale, center = scope._exact(SCALE_AND_CENTER)
    mask, scores = map(scope._shaped, scope._against(_flags(below, above), scale, center))
    with np.errstate(all="ignore"):
        ends = [center - _reach(below, scale), center + _reach(above, scale)]
        if log:
            ends = [np.where(end == end, np.exp(end), end)[()] for end in ends]
    center = scope._report(center, NUMBER if log else LOCATION)
    scale = scope._report(scale, NUMBER if log else SPREAD)
    lower, upper = (scope._report(end, LOCATION) for end in ends)
    source, codes = scope._box.source, scope._group_codes()
    return Outliers(mask, scores, center, scale, lower, upper, source, bool(log), codes)


class ScoreMethods(Scope[Results]):
    @method
    def zscores(self, *, ddof: Number = 1, nan_policy: NanPolicy | None = None) -> Results:
        """Returns the `zscores` of each point within its group or window."""
        return self._scoring(nan_policy)._scored(SCORES, spread_and_mean(ddof, True))

    @method
    def robust_zscores(self, *, nan_policy: NanPolicy | None = None) -> Results:
        """Returns the `robust_zscores` of each point within its group or window."""
        return self._scoring(nan_policy)._scored(SCORES, SCALE_AND_CENTER)

    @method
    def outliers(
        self,
        threshold: Number = 3.0,
        *,
        log: bool = False,
        side: Side = "both",
        nan_policy: NanPolicy | None = None,
    ) -> Outliers[Results, Results]:
        """Returns `Outliers`, in which each point is judged by its own group or window."""
        return outliers(self._scoring(nan_policy), threshold, log, side)
