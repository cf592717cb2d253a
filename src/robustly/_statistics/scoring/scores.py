"""Scores in units of the spread, and the points that lie too far out."""

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, get_args

import numpy as np

from ..._containers.companions import spread_in_unit
from ..._core import checks
from ..._core.kinds import LOCATION, NUMBER, SPREAD
from ..._core.pointwise import Flag, declare_points
from ..._core.types import Container, Number
from ..._display import plots
from ..._display.results import Result, Shaped, Value
from ..._jit.compile import kernel
from ..._jit.instructions.simd import absolute, where
from ..._jit.types import Real
from ..._scopes.scoped import Scoped, by_part
from ..scale import scale_and_center
from . import thresholds
from .thresholds import THREE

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
        track, ax = plots.track(self._values), plots.axes(ax)
        ax.set_yscale("log" if self._log else "linear")
        plots.points(ax, track.x, track.y, plots.series(self.mask) == 1, "flagged")
        lower, upper = (track.line(end, self._groups) for end in (self.lower, self.upper))
        center = track.line(self.center, self._groups, self._log)
        plots.band(ax, track.x, center, lower, upper, ("median", "limits"))
        return track.finish(ax, "Outliers")


def _logarithms(x: np.ndarray) -> list[np.ndarray]:
    if (x <= 0).any():
        raise ValueError(
            f"log=True needs positive values in x; got {np.nanmin(x)}: add a constant, such as 1 "
            "for counts, or leave such values out by masking them or making them NaN"
        )
    return [np.log(x)]


class Rule(NamedTuple):
    """The arguments of `outliers`, as they were given."""

    threshold: Number = THREE
    log: bool = False
    side: Side = "both"
    min_scale: Container = 0.0
    false_alarm_rate: Number | None = None


@by_part
def robust_zscores(scoped: Scoped, min_scale: Container) -> Any:
    floor = spread_in_unit(scoped.box, min_scale, "min_scale")
    return scoped.scored(SCORES, scale_and_center(floor, scoped.scope.holds_its_points))


def _of_logarithms(scoped: Scoped) -> Scoped:
    if scoped.box.measure is not None and scoped.box.measure.from_zero is None:
        raise TypeError("log=True needs positive values in x; dates have no zero")
    scoped = scoped.from_zero()
    return scoped.over(scoped.data.with_values(scoped.data.map(_logarithms, [np.float64])[0]))


@by_part
def outliers(scoped: Scoped, rule: Rule) -> Outliers[Any, Any]:
    limit, log = checks.non_negative("threshold", rule.threshold), checks.flag("log", rule.log)
    side = checks.choice("side", rule.side, get_args(Side))
    rate = thresholds.checked_rate(rule.false_alarm_rate, rule.threshold)
    if log:
        scoped, floor = _of_logarithms(scoped), checks.non_negative("min_scale", rule.min_scale)
    else:
        floor = spread_in_unit(scoped.box, rule.min_scale, "min_scale")
    if rate is None:
        scale, center = scoped.exact(scale_and_center(floor, scoped.scope.holds_its_points))
        unit = scale
    else:
        rate *= 1 if side == "both" else 2
        statistic = thresholds.limits(rate, scoped.scope.holds_its_points, floor or None)
        (scale, center, unit), limit = scoped.exact(statistic), 1.0
    below, above = inf if side == "upper" else limit, inf if side == "lower" else limit
    mask, scores = scoped.against(_flags(below, above), unit, center)
    if rate is not None:
        (scores,) = scoped.against(SCORES, scale, center)
    with np.errstate(all="ignore"):
        ends = [center - _reach(below, unit), center + _reach(above, unit)]
        if log:
            ends = [np.where(end == end, np.exp(end), end)[()] for end in ends]
    center = scoped.report(center, NUMBER if log else LOCATION)
    scale = scoped.report(scale, NUMBER if log else SPREAD)
    lower, upper = (scoped.report(end, LOCATION) for end in ends)
    mask, scores, source = scoped.shaped(mask), scoped.shaped(scores), scoped.box.source
    return Outliers(mask, scores, center, scale, lower, upper, source, log, scoped.group_codes)


def _reach(limit: float, scale: Any) -> Any:
    """A side that is not watched has no limit, even where the scale is 0."""
    return limit * scale if limit < inf else scale + inf
