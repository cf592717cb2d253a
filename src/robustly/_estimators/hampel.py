"""The Hampel filter. Pearson (2002), "Outliers in process modeling and identification"."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

import numpy as np

from .._adapters.companions import spread_in_unit
from .._display import plots
from .._display.results import Result, Shaped
from .._engine import checks
from .._engine.kinds import LOCATION, SPREAD
from .._engine.pointwise import Alarm, Flag, declare_points
from .._engine.statistic import cast
from .._engine.types import Container, Number
from .._jit.simd import absolute, maximum, where
from .._jit.types import Real
from .._scopes.base import Scope, by_part
from . import thresholds
from .scale import median_mad
from .scores import SCORES, score_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class HampelFilter(Result, Generic[Shaped]):
    """The result of `hampel_filter`, all in the shape of the data. ``scale`` includes its floor."""

    __module__ = "robustly.rolling"

    cleaned: Shaped
    mask: Shaped
    scores: Shaped
    median: Shaped
    scale: Shaped
    _values: Container = None
    _threshold: Any = 3.0  # One number, or one for each point.

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the series, its rolling limits and the replaced points. Returns the axes."""
        track, ax = plots.track(self._values), plots.axes(ax)
        plots.points(ax, track.x, track.y, plots.series(self.mask) == 1, "replaced")
        median = track.line(self.median)
        with np.errstate(invalid="ignore"):
            reach = np.ravel(self._threshold) * track.line(self.scale)
        plots.band(
            ax, track.x, median, median - reach, median + reach, ("rolling median", "limits")
        )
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
def _despike(x: Real, mad: Real, median: Real, threshold: float, min_scale: float) -> _Despiked:
    scale = maximum(min_scale, mad)
    far = absolute(x - median) > threshold * scale
    mask, alarm = where(far, 1.0, 0.0), where(far & (scale == 0), 1.0, 0.0)
    return _Despiked(where(far, median, x), mask, score_of(x, scale, median), median, scale, alarm)


@by_part
def hampel_filter(
    scope: Scope[Any], threshold: Number, min_scale: Container, false_alarm_rate: Number | None
) -> HampelFilter[Any]:
    limit: Any = checks.non_negative("threshold", threshold)
    floor = spread_in_unit(scope._box, min_scale, "min_scale")
    rate = thresholds.checked_rate(false_alarm_rate, threshold)
    if rate is None:
        despike = _despike(limit, floor)
        cleaned, mask, scores, median, scale = scope._score(despike, median_mad("normal"))
    else:
        mad, center, reach = scope._exact(thresholds.limits(rate, True, floor))
        cleaned, mask, _, median, _ = scope._against(_despike(1.0, 0.0), reach, center)
        (scores,), scale = scope._against(SCORES, mad, center), cast(mad, median.dtype)
        with np.errstate(invalid="ignore"):
            limit = reach / mad
    return HampelFilter(
        scope._shaped(cleaned, LOCATION),
        scope._shaped(mask),
        scope._shaped(scores),
        scope._label(median, LOCATION),
        scope._shaped(scale, SPREAD),
        scope._box.source,
        limit,
    )
