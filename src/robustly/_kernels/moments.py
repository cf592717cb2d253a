"""Means and variances from centred blocks, joined by merges. No raw sum of squares is formed.

Welford (1962), "Note on a method for calculating corrected sums of squares and products";
Chan, Golub and LeVeque (1983), "Algorithms for computing the sample variance".
"""

from math import inf
from typing import NamedTuple

from .._jit.compile import kernel, routine
from .._jit.instructions.memory import AHEAD, prefetch, row_of, span
from .._jit.instructions.records import read_record, write_record
from .._jit.instructions.simd import (
    WIDTH,
    absolute,
    difference,
    lane_max,
    lane_min,
    lane_sum,
    load,
    load_padded,
    maximum,
    minimum,
    splat,
    sqrt,
    where,
)
from .._jit.types import Floats, FloatTable, Real
from .missing import NO_RESULT

BLOCK = 1024  # It may be read three times, so it must stay in the first-level cache.
_GUESSED_FROM = 128  # In a shorter block, guessing the mean saves nothing.
SHRINK = 2.0**-64
NARROW, WIDE = 1e-130, 1e130  # Distances outside this range are rescaled before they are squared,
_RESCALE = 2.0**600  # by this.


class Moments(NamedTuple):
    size: float
    anchor: Real  # The mean is anchor + offset; two parts keep the digits of data far from 0.
    offset: Real
    m2: Real  # The sum of squared deviations from the mean, each times `square_scale`.
    low: Real
    high: Real


FIELDS = len(Moments._fields)
_NO_MOMENTS = Moments(0.0, 0.0, 0.0, 0.0, inf, -inf)


@kernel
def no_moments() -> Moments:
    return _NO_MOMENTS


@kernel
def summable_scale(a: Real, b: Real) -> Real:
    """A power of two that keeps sums of values between ``a`` and ``b`` from overflowing."""
    return where(maximum(absolute(a), absolute(b)) > 1e280, SHRINK, 1.0)


@kernel
def two_sum(a: Real, b: Real) -> tuple[Real, Real]:
    """A rounded sum and its exact error (Knuth, The Art of Computer Programming, 4.2.2)."""
    total = a + b
    from_b = total - a
    return total, difference(a, difference(total, from_b)) + difference(b, from_b)


class Compensated(NamedTuple):
    total: Real
    error: Real  # What rounding has taken from the total.


@kernel
def accumulate(sums: Compensated, term: Real) -> Compensated:
    total, error = two_sum(sums.total, term)
    return Compensated(total, sums.error + error)


@kernel
def square_scale(low: Real, high: Real) -> Real:
    """A power of two that keeps the squares of distances between two extremes within float64."""
    reach = high - low
    return where(reach > WIDE, 1 / _RESCALE, where((reach < NARROW) & (reach > 0), _RESCALE, 1.0))


@kernel
def has_extremes(values: Floats) -> bool:
    """Whether two of the values could be a `NARROW` or a finite `WIDE` distance apart."""
    least, greatest = splat(1.0), splat(1.0)
    for i in range(0, len(values), WIDTH):
        size = absolute(load_padded(values, i, 1.0))
        least = minimum(where(size > 0, size, 1.0), least)
        greatest = maximum(where(size < inf, size, 1.0), greatest)
    return lane_min(least) < 1e16 * NARROW or lane_max(greatest) > WIDE / 2


@kernel
def _m2_at(moments: Moments, scale: float) -> float:
    change = scale / square_scale(moments.low, moments.high)
    return moments.m2 * change * change


@kernel
def merge(a: Moments, b: Moments) -> Moments:
    """Chan's formula. With a single value in ``b`` it is Welford's update."""
    if a.size == 0 or b.size == 0:
        return b if a.size == 0 else a
    if a.size < b.size:
        a, b = b, a
    size, low, high = a.size + b.size, minimum(a.low, b.low), maximum(a.high, b.high)
    share = b.size / size
    delta = (b.anchor - a.anchor) + (b.offset - a.offset)
    scale = square_scale(low, high)
    gap = (b.anchor * scale - a.anchor * scale) + (b.offset - a.offset) * scale
    m2 = _m2_at(a, scale) + _m2_at(b, scale) + gap * (a.size * share) * gap
    if not absolute(delta) < inf:
        return Moments(size, a.anchor * (1 - share) + b.anchor * share, 0.0, m2, low, high)
    anchor, offset = two_sum(a.anchor, a.offset + delta * share)
    return Moments(size, anchor, offset, m2, low, high)


@kernel
def corrected(
    size: float, anchor: Real, linear: Real, square: Real, low: Real, high: Real
) -> Moments:
    """Moments from the sums of the scaled deviations from a rough mean, and of their squares."""
    offset = where(absolute(linear) < inf, linear / size, 0.0)
    m2 = where(square < inf, maximum(0.0, square - linear * offset), square)
    return Moments(size, anchor, offset / square_scale(low, high), m2, low, high)


@kernel
def rough_mean(total: Real, size: float, low: Real, high: Real) -> Real:
    return minimum(high, maximum(low, total / size))


@routine
def _deviation_sums(values: Floats, anchor: float) -> tuple[float, float, float, float]:
    """The sums of the deviations from ``anchor`` and of their squares, and the extremes."""
    paired = len(values) & -(2 * WIDTH)
    linear, square, lows, highs = splat(0.0), splat(0.0), splat(inf), splat(-inf)
    for i in range(0, paired, 2 * WIDTH):
        prefetch(values, i + AHEAD)
        prefetch(values, i + AHEAD + WIDTH)
        a, b = load(values, i), load(values, i + WIDTH)
        lows, highs = minimum(minimum(a, b), lows), maximum(maximum(a, b), highs)
        a, b = a - anchor, b - anchor
        linear, square = linear + (a + b), square + (a * a + b * b)
    for i in range(paired, len(values), WIDTH):
        a = load_padded(values, i, values[0])
        lows, highs = minimum(a, lows), maximum(a, highs)
        a = load_padded(values, i, anchor) - anchor
        linear, square = linear + a, square + a * a
    return lane_sum(linear), lane_sum(square), lane_min(lows), lane_max(highs)


@kernel
def _scaled_deviation_sums(values: Floats, anchor: float, scale: float) -> tuple[float, float]:
    linear, square = splat(0.0), splat(0.0)
    for i in range(0, len(values), WIDTH):
        deviation = load_padded(values, i, anchor) * scale - anchor * scale
        linear, square = linear + deviation, square + deviation * deviation
    return lane_sum(linear), lane_sum(square)


@kernel
def _first_pass_mean(values: Floats) -> float:
    total, lows, highs = splat(0.0), splat(inf), splat(-inf)
    for i in range(0, len(values), WIDTH):
        total += load_padded(values, i, 0.0)
        a = load_padded(values, i, values[0])
        lows, highs = minimum(a, lows), maximum(a, highs)
    low, high, size = lane_min(lows), lane_max(highs), float(len(values))
    scale = summable_scale(low, high)
    if scale < 1:
        total = splat(0.0)
        for i in range(0, len(values), WIDTH):
            total += load_padded(values, i, 0.0) * scale
    return rough_mean(lane_sum(total), size * scale, low, high)


@kernel
def block_moments(values: Floats) -> Moments:
    """The corrected two-pass algorithm. The anchor is NaN if a value is.

    The first pass is skipped when the block's ends guess its mean to within a standard deviation,
    for the correction then cancels at most one bit.
    """
    size = float(len(values))
    if size >= _GUESSED_FROM:
        guess = lane_sum(load(values, 0) + load(values, len(values) - WIDTH)) / (2 * WIDTH)
        linear, square, low, high = _deviation_sums(values, guess)
        has_nan = linear != linear and summable_scale(low, high) == 1
        close = 2 * linear * linear <= size * square < inf and square_scale(low, high) == 1
        if has_nan or close:
            anchor, offset = two_sum(guess, linear / size)
            return Moments(size, anchor, offset, square - linear * (linear / size), low, high)
    anchor = _first_pass_mean(values)
    linear, square, low, high = _deviation_sums(values, anchor)
    if square_scale(low, high) != 1:
        linear, square = _scaled_deviation_sums(values, anchor, square_scale(low, high))
    return corrected(size, anchor, linear, square, low, high)


@kernel
def moments_of(values: Floats) -> Moments:
    result = no_moments()
    for start in range(0, len(values), BLOCK):
        block = span(values, start, minimum(BLOCK, len(values) - start))
        result = merge(result, block_moments(block))
    return result


@kernel
def read_moments(cells: Floats) -> Moments:
    return read_record(_NO_MOMENTS, cells, 1)


@kernel
def write_moments(cells: Floats, moments: Moments) -> None:
    write_record(cells, 1, moments)


@kernel
def merge_into(cells: Floats, moments: Moments) -> None:
    write_moments(cells, merge(read_moments(cells), moments))


@kernel
def single(value: float) -> Moments:
    return Moments(1.0, value, 0.0, value - value, value, value)


@kernel
def merge_pairwise(table: FloatTable) -> None:
    """Merge all rows into the first, along a binary tree."""
    gap = 1
    while gap < len(table):
        for row in range(0, len(table) - gap, 2 * gap):
            merge_into(row_of(table, row), read_moments(row_of(table, row + gap)))
        gap *= 2


@kernel
def _per_freedom(moments: Moments, ddof: float) -> Real:
    return where(moments.size > ddof, moments.m2 / maximum(moments.size - ddof, 1e-300), NO_RESULT)


@kernel
def mean_of(moments: Moments) -> Real:
    return moments.anchor + moments.offset


@kernel
def variance_of(moments: Moments, ddof: float) -> Real:
    unit = 1 / square_scale(moments.low, moments.high)
    return _per_freedom(moments, ddof) * unit * unit


@kernel
def std_of(moments: Moments, ddof: float) -> Real:
    return sqrt(_per_freedom(moments, ddof)) / square_scale(moments.low, moments.high)
