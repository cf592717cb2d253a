"""Sen's slope and the Mann-Kendall test of many short series, from all of their pairs.

Sen (1968), "Estimates of the regression coefficient based on Kendall's tau"; Hirsch and Slack
(1984), "A nonparametric trend test for seasonal data with serial dependence".
"""

from math import inf, nan
from typing import NamedTuple

from .._core.drivers.binding import Output, emit
from .._core.drivers.loading import gather
from .._core.drivers.shards import Task
from .._jit.compile import kernel, routine
from .._jit.instructions.bits import bits_of
from .._jit.instructions.memory import address_of, cell, ints_at, rest, row_of, span
from .._jit.instructions.records import write_record
from .._jit.instructions.shuffles import pack
from .._jit.instructions.simd import (
    WIDTH,
    absolute,
    count_true,
    load_padded,
    maximum,
    minimum,
    store,
    where,
)
from .._jit.types import Floats, Ints, LaidOut, Spaces
from .._kernels.missing import ABSENT_BITS, NO_RESULT, true_nans
from .._kernels.order import median_of
from .._kernels.ranks import midpoint
from .._kernels.samples.listed import in_any_order
from .._kernels.selection import place_pair
from .._kernels.status import HAS_NAN, OK, TOO_FEW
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
    size: float


FIELDS = len(Fit._fields)


class Series(NamedTuple):
    """Series ``s`` of a lane is at ``order[starts[s]:stops[s]]``, or that range."""

    order: Ints
    starts: Ints
    stops: Ints


class Testing(NamedTuple):
    z: float
    independent: bool
    calendar: Calendar
    omit: bool
    least: int
    room: int  # For the longest series that is not left to the caller.
    per_shard: int


@kernel
def _with_ties(ties: Ties, later: int) -> Ties:
    """Add a value that equals this many after it."""
    return Ties(ties.pairs + 2 * later, ties.triples + 3 * later * (later - 1))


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
        x_ties, y_ties = _with_ties(x_ties, same_x), _with_ties(y_ties, same_y)
    variance, plain = variances(float(len(x)), x_ties, y_ties)
    return Kendall(
        count, before.score + score, before.variance + variance, before.plain_variance + plain
    )


@routine
def _fit(
    x: Floats, y: Floats, seasons: Seasons, testing: Testing, spare: Floats, slopes: Floats
) -> Fit:
    """It overwrites ``y``."""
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
        return Fit(NO_RESULT, NO_RESULT, NO_RESULT, NO_RESULT, NO_RESULT, float(len(x)))
    below, above = (pairs - 1) >> 1, pairs >> 1
    place_pair(span(slopes, 0, pairs), below, above)
    slope = midpoint(slopes[below], slopes[above]) + 0.0
    allowance = Allowance(1.0, inf)
    if not testing.independent:
        allowance = allowance_for(x, y, slope, seasons, testing.calendar.dated, spare)
    low, high = kendall.interval_ranks(testing.z, allowance)
    place_pair(span(slopes, 0, below + 1), low, low)
    place_pair(span(slopes, above, pairs - above), high - above, high - above)
    for i in range(len(x)):
        y[i] -= slope * x[i]
    has_nan = true_nans(y) > 0 or not abs(slope) < inf
    intercept = nan if has_nan else median_of(in_any_order(y, span(y, 0, 0)))
    pvalue = kendall.pvalue(allowance)
    return Fit(slope, intercept, slopes[low] + 0.0, slopes[high] + 0.0, pvalue, float(len(x)))


def pairs_space(room: int) -> int:
    """x and y; the seasons' labels, rows and bounds; a result; spare room; the slopes."""
    return 5 * room + 1 + FIELDS + allowance_space(room) + room * (room - 1) // 2 + 2 * WIDTH


@kernel
def _keep_complete(x: Floats, y: Floats, labels: Ints) -> int:
    count = 0
    for i in range(len(x)):
        xi, yi = cell(x, i), cell(y, i)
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
def _count_spoilt(x: Floats, y: Floats) -> int:
    """The pairs that have a NaN, and neither value masked."""
    count = 0
    for i in range(len(x)):
        masked = bits_of(x[i]) == ABSENT_BITS or bits_of(y[i]) == ABSENT_BITS
        count += (x[i] != x[i] or y[i] != y[i]) and not masked
    return count


@Task
def fit_series(
    shard: int,
    worker: int,
    spaces: Spaces,
    testing: Testing,
    series: Series,
    xs: LaidOut,
    ys: LaidOut,
    output: Output,
) -> int:
    space, room, each, status = row_of(spaces, worker), testing.room, len(series.starts), OK
    integers, calendar = ints_at(address_of(rest(space, 2 * room)), 3 * room + 1), testing.calendar
    found, spare_at = span(space, 5 * room + 1, FIELDS), 5 * room + 1 + FIELDS
    spare = span(space, spare_at, allowance_space(room))
    slopes = rest(space, spare_at + len(spare))
    first = shard * testing.per_shard
    for at in range(first, minimum(first + testing.per_shard, output.plane)):
        lane, start = at // each, series.starts[at % each]
        length = maximum(series.stops[at % each] - start, 0)
        if length > room:
            continue
        x, y = span(space, 0, length), span(space, room, length)
        gather(xs, (lane, 1, 0), (start, length, 1), series.order, x)
        gather(ys, (lane, 1, 0), (start, length, 1), series.order, y)
        spoilt = 0 if testing.omit else _count_spoilt(x, y)
        labels = span(integers, 0, length)
        if calendar.period > 1:
            label_seasons(x, calendar, spare, labels)
        size = _keep_complete(x, y, labels)
        if spoilt:
            fit, status = Fit(nan, nan, nan, nan, nan, float(size + spoilt)), status | HAS_NAN
        else:
            used = size * (size >= testing.least)
            count = minimum(calendar.period, length)
            seasons = _seasons_of(span(labels, 0, used), count, rest(integers, room))
            fit = _fit(span(x, 0, used), span(y, 0, used), seasons, testing, spare, slopes)
            status |= TOO_FEW * (fit.pvalue != fit.pvalue)
        write_record(found, 1, fit)
        found[FIELDS - 1] = size + spoilt
        emit(found, FIELDS, 1, 1, output, at)
    return status
