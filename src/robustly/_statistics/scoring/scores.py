"""Scores in units of the spread, and the points that lie too far out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, get_args

import numpy as np

from ..._containers.companions import spread_in_unit
from ..._core import checks
from ..._core.kinds import LOCATION, NUMBER, SPREAD
from ..._core.pointwise import Flag, Pointwise, declare_points
from ..._core.statistic import Statistic
from ..._core.types import Container, Integer, Labelled, Number, Plane
from ..._display import episodes, plots
from ..._display.courses import Course
from ..._display.results import Result, Shaped, Value
from ..._groups.courses import course_of
from ..._jit.compile import kernel
from ..._jit.instructions.simd import WIDTH, absolute, count_true, where
from ..._jit.types import Real
from ..._scopes.scoped import Scoped, by_part
from ..._windows.scope import Span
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


@kernel
def scores_of(x: Real, scale: Real, center: Real) -> Real:
    """The same for a vector, which seldom needs that care."""
    plain = (x - center) / scale
    settled = (absolute(plain) < inf) | (x != x)
    return plain if count_true(settled) == WIDTH else score_of(x, scale, center)


@declare_points()
def _scores(x: Real, scale: Real, center: Real) -> Real:
    return scores_of(x, scale, center)


class _Flagged(NamedTuple):
    mask: Flag
    score: Real


@declare_points()
def _flags(x: Real, scale: Real, center: Real, below: float, above: float) -> _Flagged:
    score = scores_of(x, scale, center)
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
    _course: tuple[Any, ...] = ()
    _expected: tuple[Container, ...] = ()  # What was taken from the values before they were scored.

    def episodes(self, gap: Integer | Span = 1) -> Labelled:
        """Returns a table with a row for each run of flags, in the order of time.

        Its columns are ``start`` and ``end`` (the times, labels or positions of the first and the
        last flag), ``count`` and ``peak_score``, the score farthest from 0. Columns before them
        say whose run it is, if there are groups or several series. The table is in the library of
        the data: a dict of arrays for NumPy, a Dataset for xarray.

        Flags that are at most ``gap`` apart, in rows or as a duration, belong to one run.
        """
        return episodes.episodes(self.mask, self.scores, self._values, Course(*self._course), gap)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the data, the limits and the flagged points. Returns the axes."""
        track, ax = plots.track(self._values, self._course), plots.axes(ax)
        ax.set_yscale("log" if self._log else "linear")
        track.points(ax, plots.series(self.mask) == 1, "flagged")
        lower, upper = (track.line(end, self._groups) for end in (self.lower, self.upper))
        center = track.line(self.center, self._groups, self._log)
        expected = sum(map(track.line, self._expected))
        lines = [expected + line for line in (center, lower, upper)]
        track.band(ax, lines, ("expected" if self._expected else "median", "limits"))
        return track.finish(ax, "Outliers")


def logarithms(x: np.ndarray) -> list[np.ndarray]:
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
    return scoped.over(scoped.data.with_values(scoped.data.map(logarithms, [np.float64])[0]))


class Criteria(NamedTuple):
    """A rule that has been checked. With a ``rate``, which is for both sides, the limits are 1."""

    below: float
    above: float
    log: bool
    rate: float | None

    def yardstick(self, floor: float, inside: bool) -> Statistic:
        """Its results are a scale, a centre and, for a rate, the reach of the limits."""
        if self.rate is None:
            return scale_and_center(floor, inside)
        return thresholds.limits(self.rate, inside, floor or None)

    def verdicts(
        self, against: Callable[[Pointwise, Plane, Plane], Sequence[Plane]], planes: Sequence[Plane]
    ) -> tuple[Plane, Plane, Plane, Plane]:
        """The mask, the scores and both limits, from the results of a `yardstick`."""
        scale, center = planes[0], planes[1]
        unit = scale if self.rate is None else planes[2]
        mask, scores = against(_flags(self.below, self.above), unit, center)
        if self.rate is not None:
            (scores,) = against(SCORES, scale, center)
        with np.errstate(all="ignore"):
            ends = [center - _reach(self.below, unit), center + _reach(self.above, unit)]
            if self.log:
                ends = [np.where(end == end, np.exp(end), end)[()] for end in ends]
        return mask, scores, ends[0], ends[1]


def checked(rule: Rule) -> Criteria:
    limit, log = checks.non_negative("threshold", rule.threshold), checks.flag("log", rule.log)
    side = checks.choice("side", rule.side, get_args(Side))
    rate = thresholds.checked_rate(rule.false_alarm_rate, rule.threshold)
    if rate is not None:
        rate, limit = rate * (1 if side == "both" else 2), 1.0
    return Criteria(inf if side == "upper" else limit, inf if side == "lower" else limit, log, rate)


def of_own_sample(scoped: Scoped, criteria: Criteria, floor: float) -> Sequence[Plane]:
    return scoped.exact(criteria.yardstick(floor, scoped.scope.holds_its_points))


@by_part
def outliers(
    scoped: Scoped,
    rule: Rule,
    measured: Callable[[Scoped, Criteria, float], Sequence[Plane]] = of_own_sample,
) -> Outliers[Any, Any]:
    """What is ``measured`` stands for the results of the criteria's yardstick."""
    criteria = checked(rule)
    if log := criteria.log:
        scoped, floor = _of_logarithms(scoped), checks.non_negative("min_scale", rule.min_scale)
    else:
        floor = spread_in_unit(scoped.box, rule.min_scale, "min_scale")
    planes = measured(scoped, criteria, floor)
    mask, scores, *ends = criteria.verdicts(scoped.against, planes)
    return Outliers(
        scoped.shaped(mask),
        scoped.shaped(scores),
        scoped.report(planes[1], NUMBER if log else LOCATION),
        scoped.report(planes[0], NUMBER if log else SPREAD),
        scoped.report(ends[0], LOCATION),
        scoped.report(ends[1], LOCATION),
        scoped.box.source,
        log,
        scoped.group_codes,
        course_of(scoped),
    )


def _reach(limit: float, scale: Any) -> Any:
    """A side that is not watched has no limit, even where the scale is 0."""
    return limit * scale if limit < inf else scale + inf
