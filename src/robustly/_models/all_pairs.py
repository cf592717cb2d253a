"""Sen's slope and the Mann-Kendall test of many short series, from all of their pairs.

Sen (1968), "Estimates of the regression coefficient based on Kendall's tau"; Mann (1945),
"Nonparametric tests against trend".
"""

from math import erfc, floor, inf, nan, sqrt
from typing import NamedTuple

from numba import types

from .._drivers.binding import Output, emit
from .._drivers.loading import gather
from .._drivers.shards import Task
from .._jit.bits import bits_of
from .._jit.compile import kernel, routine
from .._jit.memory import cell, rest, row_of, span, stack_array
from .._jit.records import write_record
from .._jit.shuffles import pack
from .._jit.simd import WIDTH, absolute, count_true, load_padded, maximum, minimum, store, where
from .._jit.types import Floats, FloatTable, Ints, IntTable
from .._kernels.missing import ABSENT_BITS, NO_RESULT, true_nans
from .._kernels.order import median_of
from .._kernels.ranks import midpoint
from .._kernels.samples import in_any_order
from .._kernels.selection import place
from .._kernels.status import HAS_NAN, OK, TOO_FEW

LONGEST = 1500  # Past this, a series is quicker without listing its slopes.
_four_ranks = stack_array(types.int64, 4)


class Fit(NamedTuple):
    slope: float
    intercept: float
    low: float
    high: float
    pvalue: float
    size: float


FIELDS = len(Fit._fields)


class Ties(NamedTuple):
    """Sums over the groups of t equal values."""

    pairs: float  # t (t - 1)
    triples: float  # t (t - 1) (t - 2)

    @kernel
    def correction(self) -> float:
        """t (t - 1) (2 t + 5)"""
        return 2 * self.triples + 9 * self.pairs


class Kendall(NamedTuple):
    size: float
    score: float  # The rising pairs less the falling ones.
    x_ties: Ties
    y_ties: Ties

    @kernel
    def plain_variance(self) -> float:
        n = self.size
        return (
            n * (n - 1) * (2 * n + 5) - self.x_ties.correction() - self.y_ties.correction()
        ) / 18

    @kernel
    def pvalue(self) -> float:
        """Kendall (1975), "Rank Correlation Methods". The last terms need ties in both."""
        n, variance = self.size, self.plain_variance()
        variance += self.x_ties.pairs * self.y_ties.pairs / (2 * n * (n - 1))
        variance += self.x_ties.triples * self.y_ties.triples / (9 * n * (n - 1) * max(n - 2, 1.0))
        return erfc((abs(self.score) - 1) / sqrt(2 * variance)) if abs(self.score) > 1 else 1.0

    @kernel
    def interval_ranks(self, pairs: int, z: float) -> tuple[int, int]:
        """Sen's equation 2.6, rounded as in SciPy."""
        reach = z * sqrt(max(self.plain_variance(), 0.0))
        low, high = _nearest_even((pairs - reach) / 2) - 1, _nearest_even((pairs + reach) / 2)
        return min(max(low, 0), (pairs - 1) // 2), min(max(high, pairs // 2), pairs - 1)


@kernel
def _nearest_even(value: float) -> int:
    up = floor(value + 0.5)
    return up - (up & 1) if up - value == 0.5 else up


@kernel
def _with_ties(ties: Ties, later: int) -> Ties:
    """Add a value that equals this many after it."""
    return Ties(ties.pairs + 2 * later, ties.triples + 3 * later * (later - 1))


@kernel
def _list_slopes(x: Floats, y: Floats, slopes: Floats) -> tuple[int, Kendall]:
    count, score, x_ties, y_ties = 0, 0, Ties(0.0, 0.0), Ties(0.0, 0.0)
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
    return count, Kendall(float(len(x)), float(score), x_ties, y_ties)


@routine
def _fit(x: Floats, y: Floats, z: float, slopes: Floats) -> Fit:
    """It overwrites ``y``."""
    pairs, kendall = _list_slopes(x, y, slopes)
    if pairs == 0:
        return Fit(NO_RESULT, NO_RESULT, NO_RESULT, NO_RESULT, NO_RESULT, float(len(x)))
    ranks = _four_ranks()
    ranks[0], ranks[3] = kendall.interval_ranks(pairs, z)
    ranks[1], ranks[2] = (pairs - 1) >> 1, pairs >> 1
    place(span(slopes, 0, pairs), ranks)
    slope = midpoint(slopes[ranks[1]], slopes[ranks[2]]) + 0.0
    for i in range(len(x)):
        y[i] -= slope * x[i]
    has_nan = true_nans(y) > 0 or not abs(slope) < inf
    intercept = nan if has_nan else median_of(in_any_order(y, span(y, 0, 0)))
    low, high = slopes[ranks[0]] + 0.0, slopes[ranks[3]] + 0.0
    return Fit(slope, intercept, low, high, kendall.pvalue(), float(len(x)))


class Series(NamedTuple):
    """Series ``s`` of a lane is at ``order[starts[s]:stops[s]]``, or that range."""

    order: Ints
    starts: Ints
    stops: Ints


class Testing(NamedTuple):
    z: float
    omit: bool
    least: int
    room: int  # For the longest series that is not left to the caller.
    per_shard: int


def pairs_space(room: int) -> int:
    return 2 * room + FIELDS + room * (room - 1) // 2 + 2 * WIDTH


@kernel
def _keep_complete(x: Floats, y: Floats) -> int:
    count = 0
    for i in range(len(x)):
        xi, yi = cell(x, i), cell(y, i)
        store(x, count, xi)
        store(y, count, yi)
        count += (absolute(xi) < inf) & (yi == yi)
    return count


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
    testing: Testing,
    series: Series,
    xs: IntTable,
    ys: IntTable,
    spaces: FloatTable,
    output: Output,
) -> int:
    space, room, each, status = row_of(spaces, worker), testing.room, len(series.starts), OK
    found, slopes = span(space, 2 * room, FIELDS), rest(space, 2 * room + FIELDS)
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
        size = _keep_complete(x, y)
        if spoilt:
            fit, status = Fit(nan, nan, nan, nan, nan, float(size + spoilt)), status | HAS_NAN
        else:
            used = size * (size >= testing.least)
            fit = _fit(span(x, 0, used), span(y, 0, used), testing.z, slopes)
            status |= TOO_FEW * (fit.pvalue != fit.pvalue)
        write_record(found, 1, fit)
        found[FIELDS - 1] = size + spoilt
        emit(found, FIELDS, 1, 1, output, at)
    return status
