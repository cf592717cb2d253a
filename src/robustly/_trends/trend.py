"""Trends of slices, groups and windows: what x is, and the labelled result."""

import sys
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Generic, NamedTuple

import numpy as np

from .._containers.box import Box
from .._containers.unwrap import unwrap
from .._core import checks, durations
from .._core.kinds import LOCATION, NUMBER, SPREAD
from .._core.statistic import as_counts
from .._core.types import Container, Integer, Labelled, NanPolicy, Number
from .._display.results import Tabular, Value
from .._pairs.scoped import lined_up, pair_planes, with_named
from .._scopes.scoped import HasScope, Results, Scoped, by_part
from .._windows.scope import Span
from .all_pairs import Fit, Testing
from .declaration import trend_of
from .indexes import index_of
from .seasons import Calendar


@dataclass(frozen=True, repr=False, eq=False)
class Trend(Tabular, Generic[Value]):
    """The result of `trend`. ``low`` and ``high`` bound the slope; ``count`` is of pairs (x, y)."""

    slope: Value
    intercept: Value
    low: Value
    high: Value
    pvalue: Value
    count: Labelled


class _Abscissa(NamedTuple):
    values: Any  # They broadcast against the data, and may be masked or lazy.
    origin: float = 0.0  # What was taken off them.
    dated: bool = False


def _own_index(scoped: Scoped) -> Box | None:
    if scoped.scope.clock is not None or len(scoped.scope.axes) != 1:
        return scoped.scope.clock
    return index_of(scoped.box, scoped.scope.axes[0])


def _counted(box: Box, per: Span | None) -> _Abscissa:
    """Dates count from the first, and all times in units of ``per``."""
    data, measure = box.opened().data, box.measure
    if measure is None or not measure.is_time:
        if per is not None:
            raise TypeError(f"per is for dates and durations, and {box.name} holds numbers")
        if data.is_lazy:
            return _Abscissa(vars(data)["array"])
        return _Abscissa(data.in_memory().as_masked(), 0 if measure is None else measure.origin)
    tick = durations.tick_of(measure.dtype)
    unit = durations.duration("per", "1D" if per is None else per).nanoseconds / tick
    array = (measure.from_zero or data).in_memory()
    ticks = array.as_floats()
    if measure.from_zero is None:
        ticks = ticks - next(iter(ticks[ticks == ticks]), 0.0)
    return _Abscissa(np.ma.MaskedArray(ticks / float(unit), array.hidden()), dated=True)


def _abscissa(scoped: Scoped, x: Container, per: Span | None) -> _Abscissa:
    shape, axes = scoped.data.with_shape().shape, scoped.scope.axes
    box = _own_index(scoped) if x is None else unwrap(x, "x")
    if box is None:
        if per is not None:
            raise TypeError("per is for dates and durations; pass them as x")
        spanned = [size if axis in axes else 1 for axis, size in enumerate(shape)]
        return _Abscissa(np.arange(np.prod(spanned, dtype=int)).reshape(spanned))
    values, origin, dated = _counted(box, per)
    values = lined_up(scoped, box, values)
    if isinstance(values, np.ndarray) and np.ma.filled(np.isinf(values), False).any():
        raise ValueError("x must be finite; got inf. Only y may be infinite")
    return _Abscissa(values, origin, dated)


@by_part
def _trend(
    scoped: Scoped, x: Container, per: Span | None, *, z: float, independent: bool, period: int
) -> Trend[Any]:
    if not scoped.scope.axes:
        raise ValueError("y must have an axis to follow; got a single value")
    values, origin, dated = _abscissa(scoped, x, per)
    statistic = trend_of(Testing(z, independent, Calendar(period, dated, x is not None)))
    fit = Fit(*pair_planes(scoped, statistic, scoped.data, values))
    measure = scoped.box.measure

    def rate(plane: Any) -> Any:
        """That of times is often under one of their ticks."""
        if measure is None or not measure.is_time:
            return scoped.report(plane, NUMBER)
        fine, ticks = measure.finer()
        return scoped.placed(fine.restored(plane * ticks, SPREAD), SPREAD, None)

    intercept = fit.intercept - fit.slope * float(origin) if origin else fit.intercept
    result = Trend(
        rate(fit.slope),
        scoped.report(intercept, LOCATION),
        rate(fit.low),
        rate(fit.high),
        scoped.label(fit.pvalue, NUMBER),
        scoped.label(as_counts(fit.size), NUMBER),
    )
    return scoped.framed(result)


def trend(
    scoped: Scoped,
    x: Container,
    per: Span | None,
    level: Number,
    independent: bool,
    period: Integer | None,
    whole: Box | None,
) -> Trend[Any]:
    independent = checks.flag("independent", independent)
    rows = 1 if period is None else checks.integer("period", period, 1, sys.maxsize)
    z = -NormalDist().inv_cdf((1 - checks.level("confidence_level", level)) / 2)
    scoped, x = with_named(scoped, whole, x)
    return _trend(scoped, x, per, z=z, independent=independent, period=min(rows, 2**53))


class TrendMethods(HasScope[Results]):
    def trend(
        self,
        x: Container = None,
        *,
        per: Span | None = None,
        period: Integer | None = None,
        independent: bool = False,
        confidence_level: Number = 0.95,
        nan_policy: NanPolicy | None = None,
    ) -> Trend[Results]:
        """Returns the `trend` of each group or window.

        ``x`` goes with all the rows. By default it is the ``times`` of the windows or bins.
        ``period`` counts the rows of each group or window.
        """
        scoped = self._scoped.under(nan_policy)
        return trend(scoped, x, per, confidence_level, independent, period, self._whole)
