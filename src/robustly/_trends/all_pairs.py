"""Sen's slope and the Mann-Kendall test of a short series, from all of its pairs.

Sen (1968), "Estimates of the regression coefficient based on Kendall's tau"; Hirsch and Slack
(1984), "A nonparametric trend test for seasonal data with serial dependence".
"""

from math import inf, nan
from typing import NamedTuple

from .._core.estimator import Count
from .._jit.compile import kernel, routine
from .._jit.instructions.memory import cell, rest, span
from .._jit.instructions.shuffles import pack
from .._jit.instructions.simd import (
    WIDTH,
    absolute,
    count_true,
    load_padded,
    minimum,
    store,
    where,
)
from .._jit.types import Floats, Ints
from .._kernels.missing import NO_RESULT, true_nans
from .._kernels.order import median_of
from .._kernels.ranks import midpoint
from .._kernels.samples.listed import in_any_order
from .._kernels.selection import place_pair
from .._pairs.kernels.orders import as_ints
from .kendall import Kendall, Ties, variances
from .persistence import Allowance, Seasons, allowance_for, allowance_space
from .seasons import Calendar, arrange, label_seasons

LONGEST = 1500  # Past this, a series is quicker without listing its slopes.


class Fit(NamedTuple):
    slope: float
    intercept: float
    low: float
    high: float
    pvalue: float
    size: Count


FIELDS = len(Fit._fields)


class Testing(NamedTuple):
    z: float
    independent: bool
    calendar: Calendar


@kernel
def no_fit(size: int) -> Fit:
    return Fit(NO_RESULT, NO_RESULT, NO_RESULT, NO_RESULT, NO_RESULT, float(size))


@kernel
def intercept_of(x: Floats, y: Floats, slope: float, spare: Floats) -> float:
    rests = span(spare, 0, len(x))
    for i in range(len(x)):
        store(rests, i, cell(y, i) - slope * cell(x, i))
    has_nan = true_nans(rests) > 0 or not abs(slope) < inf
    return nan if has_nan else median_of(in_any_order(rests, span(rests, 0, 0)))


@kernel
def _list_slopes(x: Floats, y: Floats, slopes: Floats, before: Kendall) -> Kendall:
    """Add one season to those ``before``."""
    count, score, x_ties, y_ties = before.pairs, 0, Ties(0.0, 0.0), Ties(0.0, 0.0)
    for i in range(len(x) - 1):
        same_x, same_y, xi, yi = 0, 0, cell(x, i), cell(y, i)
        for j in range(i + 1, len(x), WIDTH):
            run, yj = load_padded(x, j, nan) - xi, load_padded(y, j, nan)
            rise = where(yj == yi, 0.0, yj - yi)  # Equal infinities are level.
            count = pack(slopes, count, rise / run, absolute(run) > 0)
            signed = where(run > 0, rise, where(run < 0, 0.0 - rise, 0.0))
            score += count_true(signed > 0) - count_true(signed < 0)
            same_x, same_y = same_x + count_true(run == 0), same_y + count_true(yj == yi)
        x_ties, y_ties = x_ties.changed(same_x, 1), y_ties.changed(same_y, 1)
    variance, plain = variances(float(len(x)), x_ties, y_ties)
    return Kendall(
        count, before.score + score, before.variance + variance, before.plain_variance + plain
    )


@routine
def _fit(
    x: Floats, y: Floats, seasons: Seasons, testing: Testing, spare: Floats, slopes: Floats
) -> Fit:
    kendall = Kendall(0, 0.0, 0.0, 0.0)
    for season in range(len(seasons.bounds) - 1):
        start = seasons.bounds[season]
        rows = span(seasons.rows, start, seasons.bounds[season + 1] - start)
        own_x, own_y = span(spare, 0, len(rows)), span(spare, len(rows), len(rows))
        for i in range(len(rows)):
            own_x[i], own_y[i] = cell(x, cell(rows, i)), cell(y, cell(rows, i))
        kendall = _list_slopes(own_x, own_y, slopes, kendall)
    pairs = kendall.pairs
    if pairs == 0:
        return no_fit(len(x))
    below, above = (pairs - 1) >> 1, pairs >> 1
    place_pair(span(slopes, 0, pairs), below, above)
    slope = midpoint(slopes[below], slopes[above]) + 0.0
    allowance = Allowance(1.0, inf)
    if not testing.independent:
        allowance = allowance_for(x, y, slope, seasons, testing.calendar.dated, spare)
    low, high = kendall.interval_ranks(testing.z, allowance)
    place_pair(span(slopes, 0, below + 1), low, low)
    place_pair(span(slopes, above, pairs - above), high - above, high - above)
    intercept, pvalue = intercept_of(x, y, slope, spare), kendall.pvalue(allowance)
    return Fit(slope, intercept, slopes[low] + 0.0, slopes[high] + 0.0, pvalue, float(len(x)))


def pairs_space(room: int) -> int:
    """x and y; the seasons' labels, rows and bounds; spare room; the slopes."""
    return 5 * room + 1 + allowance_space(room) + room * (room - 1) // 2 + 2 * WIDTH


@kernel
def _keep_complete(rows: tuple[Floats, Floats], x: Floats, y: Floats, labels: Ints) -> int:
    count = 0
    for i in range(len(x)):
        xi, yi = cell(rows[0], i), cell(rows[1], i)
        store(x, count, xi)
        store(y, count, yi)
        labels[count] = cell(labels, i)
        count += (absolute(xi) < inf) & (yi == yi)
    return count


@kernel
def _seasons_of(labels: Ints, count: int, space: Ints) -> Seasons:
    rows, bounds = span(space, 0, len(labels)), span(space, len(labels), count + 1)
    if count > 1:
        arrange(labels, rows, bounds)
    else:
        for i in range(len(rows)):
            rows[i] = i
        bounds[0], bounds[count] = 0, len(rows)
    return Seasons(rows, bounds)


@kernel
def between_ends(x: Floats) -> tuple[int, int]:
    """Rows before the first x and after the last, as a window has past an end, are in no season."""
    start, stop = 0, len(x)
    while start < stop and x[start] != x[start]:
        start += 1
    while start < stop and x[stop - 1] != x[stop - 1]:
        stop -= 1
    return start, stop - start


@kernel
def fit_short(x_rows: Floats, y_rows: Floats, testing: Testing, space: Floats) -> Fit:
    """A row with a missing value keeps its place among the seasons."""
    (start, room), calendar = between_ends(x_rows), testing.calendar
    rows = span(x_rows, start, room), span(y_rows, start, room)
    x, y = span(space, 0, room), span(space, room, room)
    integers = as_ints(span(space, 2 * room, 3 * room + 1))
    labels, spare = span(integers, 0, room), span(space, 5 * room + 1, allowance_space(room))
    if calendar.period > 1:
        label_seasons(rows[0], calendar, spare, labels)
    size, count = _keep_complete(rows, x, y, labels), minimum(calendar.period, room)
    seasons = _seasons_of(span(labels, 0, size), count, rest(integers, room))
    slopes = rest(space, 5 * room + 1 + len(spare))
    return _fit(span(x, 0, size), span(y, 0, size), seasons, testing, spare, slopes)
