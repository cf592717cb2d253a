"""The Hampel filter. Pearson (2002), "Outliers in process modeling and identification"."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic

import numpy as np

from .._adapters.companions import spread_in_unit
from .._display import plots
from .._display.results import Result, Shaped
from .._engine import checks
from .._engine.diagnostics import warn
from .._engine.types import Container, Number
from .._scopes.base import Scope
from .scale import median_mad
from .scores import scores_of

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


@dataclass
class _Despike:
    threshold: float
    min_scale: float
    warned: bool = False

    def __call__(self, x: np.ndarray, mad: np.ndarray, median: np.ndarray) -> list[np.ndarray]:
        scale = np.maximum(mad, self.min_scale)
        mask = abs(x - median) > self.threshold * scale
        if not self.warned and (mask & (scale == 0)).any():
            self.warned = True
            warn(
                "points were flagged against a MAD of 0, where any change is an outlier; for "
                "quantised data set min_scale to about one step",
                RuntimeWarning,
            )
        return [np.where(mask, median, x), mask, *scores_of(x, scale, median), scale]


def hampel_filter(scope: Scope[Any], threshold: Number, min_scale: Container) -> HampelFilter[Any]:
    limit = checks.non_negative("threshold", threshold)
    despike = _Despike(limit, spread_in_unit(scope._box, min_scale, "min_scale"))
    mad, median = scope._exact(median_mad("normal"))
    cleaned, mask, scores, scale = scope._map(despike, [None, bool, None, None], mad, median)
    median = scope._report(median)
    return HampelFilter(cleaned, mask, scores, median, scale, scope._box.source, limit)
