"""The trend, seasons and residuals of labelled series, and their outliers."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic

import numpy as np

from .._containers.unwrap import unwrap
from .._core.data.arrays import Array
from .._core.data.gate import FLOAT64
from .._core.diagnostics import optional_import
from .._core.kinds import LOCATION, SPREAD
from .._core.types import Container, Dimension, Labelled, Number, Plane
from .._display import plots
from .._display.results import Result, Shaped, describe_fields
from .._groups import keys
from .._kernels.status import TOO_FEW
from .._scopes.scope import Scope
from .._scopes.scoped import Scoped, by_part
from .._slices.scope import scoring
from .._statistics.scoring import scores, thresholds
from .._statistics.scoring.scores import Criteria, Outliers, Rule, Side
from .._statistics.scoring.thresholds import THREE
from . import recipes
from .kernels.seasons import PERIOD, RESIDUAL_SLOT, SEASONAL, SEASONS_SLOT, SLOT, TREND_SLOT, Recipe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIMULATED, _LEAST_SIMULATED_RATE = 100_000, 1e-3
_THREE_SIGMA_RATE = 0.0027
_NO_SCALE = 1e-300
_WIDEST = 100  # Where the fit passes through most values, and leaves next to nothing to judge by.


@functools.lru_cache(64)
def _widening(rate: float | None, length: int, tenths: int, stored: tuple[Any, ...]) -> float:
    """How much farther out the residuals of normal noise reach than their MAD suggests, at a rate.

    A fit leans towards the points that it trusts, and not towards the others. This is simulated
    with a fixed seed, for the same periods and windows, and as many ``tenths`` missing.
    """
    rng, (periods, *flags) = np.random.default_rng(0), stored
    noise = rng.standard_normal((-(-_SIMULATED // length), length))
    noise[10 * rng.random(noise.shape) < tenths] = np.nan
    recipe = Recipe(np.array(periods), *flags)
    share = max(rate or _THREE_SIGMA_RATE, _LEAST_SIMULATED_RATE)
    residuals = recipes.run(recipe, 1, length, FLOAT64, Array(noise))[RESIDUAL_SLOT]
    limits = thresholds.limits(share, True, _NO_SCALE).without_warning(TOO_FEW)
    mad, center, reach = scoring(residuals, 1, "omit").exact(limits)
    with np.errstate(over="ignore"):
        excess = abs(residuals.T - center) / (reach if rate else THREE * mad)
    return float(np.clip(np.nanquantile(excess, 1 - share, method="higher"), 1, _WIDEST))


def _widenings(
    rate: float | None, stored: tuple[Any, ...], axis: int, residuals: Array
) -> np.ndarray:
    """A plane, with one for each series. Past some length, the ends make no difference."""
    length = min(residuals.shape[axis], 4 * max(own[PERIOD] * own[SEASONAL] for own in stored[0]))
    missing = np.isnan(residuals.as_floats()).mean(axis)
    tenths = np.where(missing < 1, np.minimum(np.rint(10 * missing), 9), 0).astype(int)
    table = np.ones(10)
    for own in np.unique(tenths).tolist():
        table[own] = _widening(rate, length, own, stored)
    return table[tenths[None]]


@by_part
def _outliers(
    residuals: Scoped, values: Container, *, rule: Rule, stored: tuple[Any, ...]
) -> Outliers[Any, Any]:
    (axis,), box = residuals.scope.axes, unwrap(values).opened()

    def measured(scoped: Scoped, criteria: Criteria, floor: float) -> Sequence[Plane]:
        work = functools.partial(_widenings, criteria.rate, stored, axis)
        widening = scoped.data.in_lanes({axis: None}, work, 1, FLOAT64)[0]
        # With a floor of any size, the scale is the MAD itself.
        mad, center, *reach = scores.of_own_sample(scoped, criteria, _NO_SCALE)
        if not (floor or (box.measure is not None and box.measure.is_time)):
            work = functools.partial(recipes.grains, stored[0][-1][PERIOD], axis)
            floor = box.data.in_lanes({axis: None}, work, 1, FLOAT64)[0]
        scale = np.maximum(mad * widening, floor)
        return scale, center, *[own / mad * scale for own in reach]

    return scores.outliers(residuals, rule, measured)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Decomposition(Result, Generic[Shaped]):
    """The result of `decompose`. The data is ``trend + seasonal + residual``.

    ``seasonal`` is the sum of ``seasonals``, which has a season for each of ``periods``. Those are
    numbers of rows, in the order that they were given in.
    """

    trend: Shaped
    seasonal: Shaped
    seasonals: tuple[Shaped, ...]
    residual: Shaped
    periods: tuple[int, ...]
    _values: Container = None
    _course: tuple[Any, ...] = ()
    _recipe: tuple[Any, ...] = ()

    def _rows(self) -> dict[str, str]:
        return describe_fields({k: v for k, v in vars(self).items() if k != "seasonals"})

    def outliers(
        self,
        threshold: Number = THREE,
        *,
        side: Side = "both",
        min_scale: Container = 0.0,
        false_alarm_rate: Number | None = None,
    ) -> Outliers[Labelled, Shaped]:
        """Returns the `outliers` of each series' ``residual``, whose plot shows the data itself.

        The fit makes most residuals smaller than the noise, so the scale is their MAD times a
        factor that undoes this for normal noise. Data that mostly repeats itself exactly gets a
        floor from its changes, unless it is given a ``min_scale``.
        """
        rule = Rule(threshold, False, side, min_scale, false_alarm_rate)
        residuals = scoring(self.residual, self._course[0], "omit")
        found = _outliers(residuals, self._values, rule=rule, stored=self._recipe)
        expected = self.trend, self.seasonal
        return dataclasses.replace(
            found, _values=self._values, _course=self._course, _expected=expected
        )

    def plot(
        self, axes: "Sequence[Axes] | None" = None, *, outliers: Outliers[Any, Any] | None = None
    ) -> "Sequence[Axes]":
        """Draw the data, the trend, the season and the residual. Returns those four axes.

        The points that are marked are ``outliers``, by default those of this result's method.
        """
        track = plots.track(self._values, self._course)
        if axes is None:
            pyplot = optional_import("matplotlib.pyplot", "plot")
            axes = pyplot.subplots(4, sharex=True, layout="constrained", figsize=(9, 7))[1]
        if np.shape(axes) != (4,):
            raise ValueError(f"plot needs a sequence of four axes; got shape {np.shape(axes)}")
        flagged = plots.series((outliers or self.outliers()).mask) == 1
        parts = {
            name: track.line(getattr(self, name)) for name in ("trend", "seasonal", "residual")
        }
        for ax, (name, line) in zip(axes, [(track.ylabel, track.y), *parts.items()], strict=True):
            ax.plot(track.x, line, color=plots.KEPT, linewidth=0.8)
            if ax is axes[0] or ax is axes[3]:
                plots.points(ax, track.x[flagged], line[flagged], flagged[flagged], "flagged")
            own = track._replace(ylabel=name, xlabel=track.xlabel * (ax is axes[3]))
            own.finish(ax, "Seasonal decomposition" * (ax is axes[0]))
        return axes


def _parts(scoped: Scoped, recipe: Recipe) -> list[Labelled]:
    data, (axis,), width = scoped.data, scoped.scope.axes, recipes.width_of(recipe)
    work = functools.partial(recipes.run, recipe, axis, data.shape[axis], data.dtype)
    planes = data.in_lanes({axis: data.shape[axis]}, work, width, data.dtype)
    measure = scoped.box.measure
    labelled = []
    for slot in range(width):
        kind, labeller = LOCATION if slot == TREND_SLOT else SPREAD, scoped.labeller
        plane = planes[slot] if measure is None else measure.restored(planes[slot], kind)
        labelled.append(
            labeller.dressed(labeller.same_shape(plane, None, slot == RESIDUAL_SLOT), kind)
        )
    return labelled


def decompose(
    x: Container,
    period: object,
    seasonal: object,
    trend: object,
    robust: bool,
    times: Container,
    axis: Dimension,
) -> Decomposition[Any]:
    box, clock = unwrap(x), None
    if times is None and not recipes.needs_times(period):
        along = box.axis_along(axis, None)
    else:
        box, along, clock, _ = keys.timed(box, times, axis, "a period that is a duration")
    scoped = Scoped(box, Scope((along,)))
    recipe = recipes.recipe_for(box.extent[along], period, clock, seasonal, trend, robust)
    if pieces := None if box.is_open else box.parts((along,)):
        found = {
            key: _parts(scoped.on(own.opened(), at), recipe) for key, (own, at) in pieces.items()
        }
        by_slot = zip(*found.values(), strict=True)
        parts = [
            box.labeller.joined(dict(zip(found, own, strict=True)), (along,)) for own in by_slot
        ]
    else:
        parts = _parts(scoped, recipe)
    rows = sorted(recipe.periods.tolist(), key=lambda own: own[SLOT])
    return Decomposition(
        parts[TREND_SLOT],
        parts[SEASONS_SLOT],
        tuple(parts[own[SLOT]] for own in rows),
        parts[RESIDUAL_SLOT],
        tuple(own[PERIOD] for own in rows),
        box.source,
        (box.dimension_name(along) or along, None if times is None else clock and clock.source),
        (tuple(map(tuple, recipe.periods.tolist())), recipe.published, recipe.robust),
    )
