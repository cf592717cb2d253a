"""Trends of the lanes of an array in memory, or of groups or windows along them."""

import math
from typing import NamedTuple

import numpy as np

from .._core.data.arrays import Array
from .._core.data.gate import admit
from .._core.data.layout import in_axis_order
from .._core.diagnostics import report
from .._core.drivers.binding import NO_INTS, output_for
from .._jit.interrupts import interruptibly
from .._kernels.missing import NO_RESULT
from .._kernels.status import HAS_NAN, OK, TOO_FEW
from .._scopes.scope import Stretches
from .._slices.scope import reduce
from .._statistics.order import MEDIAN
from . import all_pairs
from .all_pairs import Fit, Series, Testing, fit_series
from .persistence import Allowance, Seasons, allowance_space, long_allowance
from .seasons import Calendar, label_long
from .slopes import Slopes

_SHARD_COST = 100_000


class Question(NamedTuple):
    axes: tuple[int, ...]
    stretches: Stretches | None  # Along one axis; None for whole slices.
    z: float
    independent: bool
    calendar: Calendar
    nan_policy: str


def _allowance(
    x: np.ndarray, y: np.ndarray, slope: float, labels: np.ndarray, dated: bool
) -> Allowance:
    seasons = Seasons(labels.argsort(kind="stable"), np.append(0, np.bincount(labels).cumsum()))
    arguments = x, y, slope, seasons, dated, np.empty(allowance_space(len(x)))
    return Allowance(*interruptibly(200 * len(x), long_allowance.call, *arguments))


def _fit_long(x: Array, y: Array, testing: Testing) -> tuple[Fit, int]:
    """In O(n log n)."""
    shown = ~np.broadcast_to(x.hidden() | y.hidden(), y.shape)
    pairs, calendar = np.array([x.as_floats(), y.as_floats()]), testing.calendar
    missing = np.isnan(pairs).any(axis=0)
    if (missing & shown).any() and not testing.omit:
        return Fit._make([math.nan] * 5 + [shown.sum()]), HAS_NAN
    labels, kept = np.zeros(len(shown), np.int64), shown & ~missing & np.isfinite(pairs[0])
    if calendar.period > 1:
        label_long.call(pairs[0], calendar, np.empty(2 * len(labels)), labels)
    xs, ys, labels = pairs[0][kept], pairs[1][kept], labels[kept]
    slopes = Slopes(xs, ys, labels if calendar.period > 1 else None)
    if not slopes.count or len(xs) < testing.least:
        return Fit._make([NO_RESULT] * 5 + [len(xs)]), TOO_FEW
    with np.errstate(all="ignore"):
        slope = reduce(MEDIAN, slopes.middle()) + 0.0
        intercept = reduce(MEDIAN, ys - slope * xs) if math.isfinite(slope) else math.nan
    kendall, allowance = slopes.kendall(), Allowance(1.0, math.inf)
    if not testing.independent:
        allowance = _allowance(xs, ys, float(slope), labels, calendar.dated)
    low, high = (slopes.at(rank)[0] + 0.0 for rank in kendall.interval_ranks(testing.z, allowance))
    return Fit(slope, intercept, low, high, kendall.pvalue(allowance), len(xs)), OK


def _fit_long_ones(
    x: Array, y: Array, axes: list[int], series: Series, testing: Testing, planes: np.ndarray
) -> int:
    """The planes have the first of the ``axes``, and then one of series."""
    status = OK
    for number in np.flatnonzero(series.stops - series.starts > testing.room):
        run = slice(series.starts[number], series.stops[number])
        rows = series.order[run] if len(series.order) else run
        for lane in np.ndindex(planes.shape[1:-1]):

            def pick(array: np.ndarray) -> np.ndarray:
                return array.transpose(axes)[lane].reshape(-1)[rows]  # noqa: B023 (used at once)

            planes[(slice(None), *lane, number)], flags = _fit_long(
                x.viewed(pick), y.viewed(pick), testing
            )
            status |= flags
    return status


def fit_lanes(question: Question, y: Array, given: np.ndarray) -> np.ndarray:
    """A plane for each field of `Fit`, with the series along the first of the axes."""
    axes, stretches, x = question.axes, question.stretches, Array(*admit(given))
    x = x.viewed(lambda array: np.broadcast_to(array, y.shape))
    layout, xs = y.lay_out_beside(x, axes)
    whole = Stretches(NO_INTS, np.array([0]), np.array([layout.length]))
    order, starts, stops, least, may_be_short = stretches or whole
    series = Series(*[np.ascontiguousarray(part, np.int64) for part in (order, starts, stops)])
    planes = np.empty((all_pairs.FIELDS, *[y.shape[a] for a in layout.kept], len(starts)))
    if planes.size:
        lengths = np.maximum(series.stops - series.starts, 0)
        short = lengths[lengths <= all_pairs.LONGEST]
        room, cost = int(short.max(initial=0)), layout.lanes * int(2 * short @ (short + 50)) + 1
        per_shard = math.ceil(_SHARD_COST * planes[0].size / cost)
        omit = question.nan_policy == "omit"
        testing = Testing(
            question.z, question.independent, question.calendar, omit, least, room, per_shard
        )
        shards, space = -(-planes[0].size // per_shard), all_pairs.pairs_space(room)
        arguments = testing, series, xs.table, layout.table, output_for(planes)
        status = fit_series.run(shards, 0, cost, *arguments, even=not stretches, space=space)
        status |= _fit_long_ones(x, y, [*layout.kept, *axes], series, testing, planes)
        report(status & ~(TOO_FEW * may_be_short), question.nan_policy)
    planes = planes.reshape(planes.shape + (1,) * (len(axes) - 1))
    return in_axis_order(planes, [*layout.kept, *axes])
