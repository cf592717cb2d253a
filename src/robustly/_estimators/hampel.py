"""The Hampel filter. Pearson (2002), "Outliers in process modeling and identification"."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

from .._adapters.companions import spread_in_unit
from .._display import plots
from .._display.results import Result, Shaped
from .._engine import checks
from .._engine.kinds import LOCATION, SPREAD
from .._engine.pointwise import Alarm, Flag, declare_points
from .._engine.types import Container, Number
from .._jit.simd import absolute, maximum, where
from .._jit.types import Real
from .._scopes.base import Scope, by_part
from .scale import median_mad
from .scores import score_of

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
    _threshold: float = 3.0

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the series, its rolling limits and the replaced points. Returns the axes."""
        values, x, ax = plots.series(self._values), plots.positions(self._values), plots.axes(ax)
        plots.points(ax, x, values, plots.series(self.mask) == 1, "replaced")
        median, reach = plots.series(self.median), self._threshold * plots.series(self.scale)
        plots.band(ax, x, median, median - reach, median + reach, ("rolling median", "limits"))
        return plots.finish_series(ax, "Hampel filter", x)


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
def hampel_filter(scope: Scope[Any], threshold: Number, min_scale: Container) -> HampelFilter[Any]:
    limit = checks.non_negative("threshold", threshold)
    despike = _despike(limit, spread_in_unit(scope._box, min_scale, "min_scale"))
    cleaned, mask, scores, median, scale = scope._score(despike, median_mad("normal"))
    return HampelFilter(
        scope._shaped(cleaned, LOCATION),
        scope._shaped(mask),
        scope._shaped(scores),
        scope._label(median, LOCATION),
        scope._shaped(scale, SPREAD),
        scope._box.source,
        limit,
    )
