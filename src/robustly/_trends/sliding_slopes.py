"""Sen's slope in windows. Only the slopes of the points that come or go are visited.

The slopes of a window are counted in buckets, so a rank is found by looking into one of them.
Buckets narrow towards a recent median, and are laid out again once crowded ones have cost as much.
"""

from math import inf, nan
from typing import NamedTuple

from .._core.drivers.binding import Output, emit
from .._jit.compile import kernel, routine
from .._jit.entry import Entry
from .._jit.instructions.memory import address_of, cell, rest, short_ints_at, span
from .._jit.instructions.records import as_number, read_record, write_record
from .._jit.instructions.simd import (
    WIDTH,
    absolute,
    count_true,
    lane_sum,
    load,
    load_padded,
    maximum,
    minimum,
    store,
    where,
)
from .._jit.types import Floats, ShortInts
from .._kernels.block_order import position_bits
from .._kernels.ranks import midpoint
from .._kernels.selection import place_pair
from .._pairs.kernels.concordance import against_point, sign_of
from .._pairs.kernels.formulas import PairJob
from .._pairs.kernels.orders import as_ints
from .._pairs.kernels.windows import DECLINED, close_gaps
from .._windows.kernels.blocks import Block
from .all_pairs import FIELDS, Fit, Testing, intercept_of, no_fit
from .kendall import Kendall, Ties, variances
from .persistence import Allowance, Seasons, allowance_for, allowance_space
from .seasons import Calendar

_BUCKETS_PER_POINT = 8
_GROUP = 16  # The counts in a vector.
_ROUNDER = 2.0**52  # Adding it leaves a whole number in a float's low bits.
_CODE_BITS = (1 << 20) - 1
_WIDEST = 1e300  # Beyond this, two x could be infinitely far apart.
_TESTING = Testing(0.0, False, Calendar(0, False, False))


class _Grid(NamedTuple):
    """The centre has a bucket of its own, and half of the others are within ``reach`` of it."""

    centre: float
    reach: float


class _Buckets(NamedTuple):
    """A couple's number is its later point shifted by ``bits``, plus how far back its other is."""

    x: Floats
    y: Floats
    bits: int
    counts: ShortInts  # One group more than the buckets, for couples of equal x.
    latest: ShortInts  # Each bucket's last couple,
    earlier: ShortInts  # and the one before each couple, in a ring. Some of those have left.
    passed: ShortInts  # The slopes up to the end of each group of buckets.
    codes: Floats
    slopes: Floats


class _Tally(NamedTuple):
    pairs: int
    score: int
    x_ties: Ties
    y_ties: Ties


def sliding_space(windows: int, rows: int, reach: int) -> int:
    side = 1 << max(position_bits(reach), 2)
    integers = side * side + 3 * (_BUCKETS_PER_POINT * side + _GROUP)
    own = integers // 2 + allowance_space(reach) + 2 * (reach + WIDTH) + reach * reach // 2 + 2
    return max(FIELDS * windows + own, rows + 1)


@kernel
def _buckets_in(space: Floats, x: Floats, y: Floats, reach: int) -> _Buckets:
    bits = maximum(position_bits(reach), 2)
    size, links = (_BUCKETS_PER_POINT << bits) + _GROUP, 1 << 2 * bits
    used = (3 * size + links) >> 1
    ints = short_ints_at(address_of(span(space, 0, used)), 2 * used)
    counts, latest, passed = span(ints, 0, size), span(ints, size, size), span(ints, 2 * size, size)
    for group in range(size):
        passed[group] = (1 << 31) - 1
    codes, slopes = span(space, used, reach + WIDTH), rest(space, used + reach + WIDTH)
    return _Buckets(x, y, bits, counts, latest, rest(ints, 3 * size), passed, codes, slopes)


@routine
def _move(
    buckets: _Buckets, grid: _Grid, tally: _Tally, point: int, start: int, stop: int
) -> _Tally:
    """A point joins the others if it lies after them, and else leaves them."""
    x, y = span(buckets.x, start, stop - start), span(buckets.y, start, stop - start)
    own_x, own_y, spare = buckets.x[point], buckets.y[point], len(buckets.counts) - _GROUP
    middle, counts, codes = float(spare >> 1), buckets.counts, as_ints(buckets.codes)
    for i in range(0, len(x), WIDTH):
        run, others = load_padded(x, i, nan) - own_x, load_padded(y, i, nan)
        slope = where(others == own_y, 0.0, others - own_y) / run
        nearness = minimum(grid.reach / (grid.reach + absolute(slope - grid.centre)), 1.0)
        code = middle + sign_of(slope, grid.centre) * (middle - 1 - (middle - 2) * nearness)
        store(buckets.codes, i, where(run == 0, float(spare), code) + _ROUNDER)
    change = 1 if point >= stop else -1
    if change > 0:
        number, ring = (point << buckets.bits) + len(x), len(buckets.earlier) - 1
        for i in range(len(x)):
            bucket = cell(codes, i) & _CODE_BITS
            store(counts, bucket, cell(counts, bucket) + 1)
            store(buckets.earlier, (number - i) & ring, cell(buckets.latest, bucket))
            store(buckets.latest, bucket, number - i)
    else:
        for i in range(len(x)):
            bucket = cell(codes, i) & _CODE_BITS
            store(counts, bucket, cell(counts, bucket) - 1)
    score, x_apart, y_apart = against_point(x, y, own_x, own_y)
    return _Tally(
        tally.pairs + change * x_apart,
        tally.score + change * score,
        tally.x_ties.changed(len(x) - x_apart, change),
        tally.y_ties.changed(len(x) - y_apart, change),
    )


@kernel
def _add_up(buckets: _Buckets) -> None:
    total = 0
    for at in range(0, len(buckets.counts) - _GROUP, _GROUP):
        total += lane_sum(load(buckets.counts, at))
        store(buckets.passed, at >> 4, total)


@routine
def _slope_at(buckets: _Buckets, grid: _Grid, left: int, rank: int) -> tuple[float, int]:
    """Also gives how many slopes it had to look at. The window starts at ``left``."""
    x, y, bits, counts, group = buckets.x, buckets.y, buckets.bits, buckets.counts, 0
    for at in range(0, (len(counts) >> 4) - 1, _GROUP):
        group += _GROUP - count_true(load(buckets.passed, at) > rank)
    bucket, rank = group * _GROUP, rank - (cell(buckets.passed, group - 1) if group else 0)
    while rank >= cell(counts, bucket):
        bucket, rank = bucket + 1, rank - cell(counts, bucket)
    if bucket == (len(counts) - _GROUP) >> 1:
        return grid.centre, as_number(0)
    slopes = span(buckets.slopes, 0, cell(counts, bucket) + 0)
    number, found = cell(buckets.latest, bucket), 0
    while found < len(slopes):
        later = number >> bits
        first = later - (number & ((1 << bits) - 1))
        rise = where(cell(y, later) == cell(y, first), 0.0, cell(y, later) - cell(y, first))
        store(slopes, found, rise / (cell(x, later) - cell(x, first)))
        found += first >= left
        number = cell(buckets.earlier, number & (len(buckets.earlier) - 1))
    if len(slopes) > 1:
        place_pair(slopes, rank, rank)
    return slopes[rank], len(slopes)


@kernel
def _grid_for(buckets: _Buckets, grid: _Grid, left: int, pairs: int, fit: Fit) -> _Grid:
    centre, reach = _slope_at(buckets, grid, left, pairs >> 1)[0], inf
    for tenths in (4, 6):
        distance = abs(_slope_at(buckets, grid, left, pairs * tenths // 10)[0] - centre)
        reach = distance if 0 < distance < reach else reach
    reach = reach if reach < inf else fit.high - fit.low  # Many slopes are equal.
    return _Grid(centre, 1.5 * reach if 0 < reach < _WIDEST else grid.reach)


@kernel
def _fit_window(
    buckets: _Buckets,
    grid: _Grid,
    tally: _Tally,
    left: int,
    rows: Seasons,
    testing: Testing,
    spare: Floats,
) -> tuple[Fit, int]:
    """Also gives how many slopes it had to look at."""
    size, pairs = len(rows.rows), tally.pairs
    x, y = span(buckets.x, left, size), span(buckets.y, left, size)
    _add_up(buckets)
    below, seen = _slope_at(buckets, grid, left, (pairs - 1) >> 1)
    above = below if pairs & 1 else _slope_at(buckets, grid, left, pairs >> 1)[0]
    slope, allowance = midpoint(below, above) + 0.0, Allowance(1.0, inf)
    if not testing.independent:
        allowance = allowance_for(x, y, slope, rows, testing.calendar.dated, spare)
    variance, plain = variances(float(size), tally.x_ties, tally.y_ties)
    kendall = Kendall(pairs, float(tally.score), variance, plain)
    ranks = kendall.interval_ranks(testing.z, allowance)
    low, seen_low = _slope_at(buckets, grid, left, ranks[0])
    high, seen_high = _slope_at(buckets, grid, left, ranks[1])
    intercept, pvalue = intercept_of(x, y, slope, spare), kendall.pvalue(allowance)
    fit = Fit(slope, intercept, low + 0.0, high + 0.0, pvalue, float(size))
    return fit, seen + seen_low + seen_high


@kernel
def _no_tally() -> _Tally:
    return _Tally(as_number(0), as_number(0), Ties(0.0, 0.0), Ties(0.0, 0.0))


def _slide_slopes(job: PairJob, block: Block, x: Floats, space: Floats, output: Output) -> int:
    """The block holds y. The series has no seasons."""
    count, reach, testing = len(block.starts), job.room, read_record(_TESTING, job.params, 1)
    for i in range(0, len(x), WIDTH):
        if count_true(absolute(load_padded(x, i, 0.0)) > _WIDEST):
            return DECLINED
    close_gaps(block, x, space)
    spare = span(space, FIELDS * count, allowance_space(reach))
    ramp = as_ints(span(space, FIELDS * count + len(spare), reach + 2))
    buckets = _buckets_in(
        rest(space, FIELDS * count + len(spare) + len(ramp)), x, block.values, reach
    )
    for i in range(len(ramp)):
        ramp[i] = i * (i < reach)
    grid, tally, left, entered, waste = _Grid(0.0, 1.0), _no_tally(), 0, 0, 0
    for i in range(count):
        start, stop = block.starts[i], block.stops[i]
        if start >= entered:
            tally, left, entered = _no_tally(), start, start
            for bucket in range(len(buckets.counts)):
                store(buckets.counts, bucket, 0)
        for point in range(left, start):
            tally = _move(buckets, grid, tally, point, point + 1, entered)
        for point in range(entered, stop):
            tally = _move(buckets, grid, tally, point, start, point)
        left, entered, size = start, stop, stop - start
        fit = no_fit(size)
        if size >= job.least and tally.pairs:
            ramp[reach + 1] = size
            rows = Seasons(span(ramp, 0, size), rest(ramp, reach))
            fit, seen = _fit_window(buckets, grid, tally, left, rows, testing, spare)
            waste += maximum(seen - 12 - (size >> 2), 0)
            if waste > tally.pairs >> 1:
                grid, entered, waste = _grid_for(buckets, grid, left, tally.pairs, fit), 0, 0
        write_record(rest(space, i), count, fit)
    emit(space, 1, count, count, output, block.at)
    return 0


slide_slopes = Entry(_slide_slopes)
