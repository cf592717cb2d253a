"""The Hampel filter. Pearson (2002), "Outliers in process modeling and identification"."""

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, get_args

import numpy as np

from ..._containers.companions import spread_in_unit
from ..._core import checks
from ..._core.kinds import LOCATION, SPREAD
from ..._core.pointwise import Alarm, Flag, declare_points
from ..._core.statistic import cast
from ..._core.types import Container, Number
from ..._display import plots
from ..._display.results import Result, Shaped
from ..._groups.courses import course_of
from ..._jit.instructions.simd import maximum, where
from ..._jit.types import Real
from ..._scopes.scoped import Scoped, by_part
from ..scale import median_mad
from . import thresholds
from .scores import SCORES, Side, scores_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class HampelFilter(Result, Generic[Shaped]):
    """The result of `hampel_filter`, all in the shape of the data. ``scale`` includes its floor."""

    cleaned: Shaped
    mask: Shaped
    scores: Shaped
    median: Shaped
    scale: Shaped
    _values: Container = None
    _threshold: Any = 3.0  # One number, or one for each point.
    _course: tuple[Any, ...] = ()
    _side: str = "both"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the series, its rolling limits and the replaced points. Returns the axes."""
        track, ax = plots.track(self._values, self._course), plots.axes(ax)
        track.points(ax, plots.series(self.mask) == 1, "replaced")
        median = track.line(self.median)
        with np.errstate(invalid="ignore"):
            reach = np.ravel(self._threshold) * track.line(self.scale)
        below, above = (inf if self._side == side else reach for side in ("upper", "lower"))
        track.band(ax, (median, median - below, median + above), ("rolling median", "limits"))
        return track.finish(ax, "Hampel filter")


class _Despiked(NamedTuple):
    cleaned: Real
    mask: Flag
    score: Real
    median: Real
    scale: Real
    without_scale: Alarm


@declare_points(
    "points were flagged against a MAD of 0, where any change is an outlier; for quantised data "
    "set min_scale to about one step"
)
def _despike(
    x: Real, mad: Real, median: Real, threshold: float, min_scale: float, down: float, up: float
) -> _Despiked:
    """``down`` and ``up`` are 1 for a side that is watched, and otherwise 0."""
    scale = maximum(min_scale, mad)
    far = ((median - x) * down > threshold * scale) | ((x - median) * up > threshold * scale)
    mask, alarm = where(far, 1.0, 0.0), where(far & (scale == 0), 1.0, 0.0)
    return _Despiked(where(far, median, x), mask, scores_of(x, scale, median), median, scale, alarm)


@by_part
def hampel_filter(
    scoped: Scoped,
    threshold: Number,
    min_scale: Container,
    false_alarm_rate: Number | None,
    side: Side,
) -> HampelFilter[Any]:
    limit: Any = checks.non_negative("threshold", threshold)
    floor = spread_in_unit(scoped.box, min_scale, "min_scale")
    rate = thresholds.checked_rate(false_alarm_rate, threshold)
    watched = checks.choice("side", side, get_args(Side)) != "upper", side != "lower"
    if rate is None:
        despike = _despike(limit, floor, *watched)
        cleaned, mask, scores, median, scale = scoped.score(despike, median_mad("normal"))
    else:
        mad, center, reach = scoped.exact(thresholds.limits(rate * 2 / sum(watched), True, floor))
        cleaned, mask, _, median, _ = scoped.against(_despike(1.0, 0.0, *watched), reach, center)
        (scores,), scale = scoped.against(SCORES, mad, center), cast(mad, median.dtype)
        with np.errstate(invalid="ignore"):
            limit = reach / mad
    return HampelFilter(
        scoped.shaped(cleaned, LOCATION),
        scoped.shaped(mask),
        scoped.shaped(scores),
        scoped.label(median, LOCATION),
        scoped.shaped(scale, SPREAD),
        scoped.box.source,
        limit,
        course_of(scoped),
        side,
    )
