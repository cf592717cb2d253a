"""How much dependence between neighbours widens the variance of a trend's score.

The score is close to a sum of (rank of x) (rank of residual). If these have lag-1 autocorrelations
a and r, its variance grows by (1 + a r) / (1 - a r); in the order of x, a is 1. Memory that
outlasts one lag shows in the sums of neighbours: Flyvbjerg and Petersen (1989), "Error estimates on
averages of correlated data".
"""

from math import inf, nan, sqrt
from typing import NamedTuple

from .._jit.compile import kernel, routine
from .._jit.entry import Entry
from .._jit.instructions.bits import bits_of
from .._jit.instructions.memory import address_of, cell, ints_at, rest, span
from .._jit.instructions.simd import (
    WIDTH,
    lane_max,
    lane_min,
    lane_sum,
    load_padded,
    maximum,
    minimum,
    splat,
    store,
)
from .._jit.types import Floats, Ints
from .._kernels.block_order import order_block, position_bits
from .._kernels.ranks import EPSILON
from .._kernels.selection import count_below, sort

# Fitting a line to n values hides (2 + 4 r) / n of r, and about three times that share of r where
# the noise happens to look like a trend. The simulation of trends sets this.
_HIDDEN = 12.0
_FEWEST_SUMS = 20
# Sums of neighbours take a bend in the trend for memory, so they may add only so much, and must
# leave the worth of this many independent values.
_MOST_GAIN, _LEAST_WORTH = 4.0, 8.0
_ROUNDING = 1e-11  # Of the line's rise. Residuals that are closer are tied.
_LARGEST = 1e308


class Allowance(NamedTuple):
    inflation: float  # Of the variance.
    freedom: float  # Of that estimate; infinite if the values are taken to be independent.


class Seasons(NamedTuple):
    """Season ``s`` is the rows ``rows[bounds[s]:bounds[s + 1]]``."""

    rows: Ints
    bounds: Ints


@kernel
def allowance_space(size: int) -> int:
    return 4 * size + WIDTH


@kernel
def is_monotone(x: Floats) -> bool:
    """Strictly, apart from NaN."""
    rises, falls, count, last = 0, 0, 0, x[0] if len(x) else 0.0
    for i in range(len(x)):
        value = cell(x, i)
        if value == value:
            rises, falls, count = rises + (value > last), falls + (value < last), count + 1
            last = value
    return maximum(rises, falls) >= count - 1


@routine
def number_distinct(x: Floats, spare: Floats, places: Ints) -> int:
    """Give each x the count of distinct values below it, and return the count of them all."""
    size, count = 0, 0
    for i in range(len(x)):
        spare[size] = x[i]
        size += x[i] == x[i]
    sort(span(spare, 0, size))
    for i in range(size):
        spare[count] = spare[i]
        count += count == 0 or spare[count] != spare[count - 1]
    for i in range(len(x)):
        places[i] = count_below(span(spare, 0, count), x[i], False)
    return count


@kernel
def _rank_residuals(
    x: Floats, y: Floats, slope: float, seasons: Seasons, ranks: Floats, space: Floats
) -> None:
    """Within each season, from -1 to 1."""
    lows, highs = splat(inf), splat(-inf)
    for i in range(0, len(x), WIDTH):
        some = load_padded(x, i, nan)
        lows, highs = minimum(some, lows), maximum(some, highs)
    first = lane_min(lows)
    blur = _ROUNDING * abs(slope) * (lane_max(highs) - first)
    for season in range(len(seasons.bounds) - 1):
        start = seasons.bounds[season]
        n = seasons.bounds[season + 1] - start
        rows, positions = span(seasons.rows, start, n), (1 << position_bits(n)) - 1
        own, keys, ordered = span(space, 0, n), span(space, n, n), span(space, 2 * n, n + 1)
        for i in range(n):
            residual = cell(y, cell(rows, i)) - slope * (cell(x, cell(rows, i)) - first)
            store(own, i, maximum(minimum(residual, _LARGEST), -_LARGEST) if blur < inf else 0.0)
        order_block(own, keys)
        for k in range(n):
            store(ordered, k, cell(own, bits_of(cell(keys, k)) & positions))
        ordered[n], below, up_to = inf, 0, 0
        for k in range(n):
            value = cell(ordered, k)
            margin = blur + 4 * EPSILON * abs(value) if blur < inf else 0.0
            while cell(ordered, below) < value - margin:
                below += 1
            while cell(ordered, up_to) <= minimum(value + margin, _LARGEST):
                up_to += 1
            row = cell(rows, bits_of(cell(keys, k)) & positions)
            store(ranks, row, (below + up_to - n) / (n + 1))


@kernel
def _squares_and_correlation(values: Floats) -> tuple[float, float]:
    """About 0, and at a lag of 1."""
    squares = products = splat(0.0)
    for i in range(0, len(values), WIDTH):
        some = load_padded(values, i, 0.0)
        squares, products = squares + some * some, products + some * load_padded(values, i + 1, 0.0)
    total = lane_sum(squares)
    return total, lane_sum(products) / total if total else 0.0


@kernel
def _autoregressive(seen: float, of_x: float, n: int) -> Allowance:
    """The logarithm of the inflation has a variance of 4 / (n (1 - r ** 2)), or 2 / freedom."""
    r = of_x * max(min(seen + (2 + _HIDDEN * max(seen, 0.0)) / n, 1 - 4 / n), 0.0)
    return Allowance((1 + r) / (1 - r), 1 + n * (1 - r * r) / 2)


@kernel
def _along_x(sums: Floats, size: int, total: float) -> Allowance:
    """From the sum of the ranks at each x, which it overwrites; ``total`` is of their squares."""
    n = len(sums)
    squares, seen = _squares_and_correlation(sums)
    clustering = squares / total * (n * (size - 2)) / max(size * (n - 2), 1)
    replicated = n < _FEWEST_SUMS and size >= 3 * n
    if n <= 2 or (replicated and squares * (1 + max(seen, 0.0)) < 1.5 * total):
        return Allowance(1.0, inf)  # The repeats at each x vouch for the variance.
    first = _autoregressive(seen, 1.0, n)
    inflation, freedom = clustering * first.inflation, first.freedom
    most = min(max(clustering * n / _LEAST_WORTH, inflation), _MOST_GAIN * inflation)
    least_freedom = freedom * inflation / most if most else freedom
    lasting = True
    while n >= 2 * _FEWEST_SUMS:
        lasting &= seen > 2 / sqrt(n)
        for i in range(0, n, 2):
            sums[i >> 1] = sums[i] + (sums[i + 1] if i + 1 < n else 0.0)
        n = (n + 1) >> 1
        squares, seen = _squares_and_correlation(span(sums, 0, n))
        lasting |= seen > 2.5 / sqrt(n)  # Quick noise can hide a slow wander at first.
        coarse = _autoregressive(seen, 1.0, n)
        wider = squares / total * coarse.inflation if lasting else 0.0
        if wider > most:
            return Allowance(max(most, 1.0), max(least_freedom, coarse.freedom))
        if wider > inflation:
            inflation, freedom = wider, coarse.freedom
    return Allowance(max(inflation, 1.0), freedom)


@routine
def allowance_for(
    x: Floats, y: Floats, slope: float, seasons: Seasons, dated: bool, space: Floats
) -> Allowance:
    """Neighbours are next in x. Unless x is ``dated`` they may be next in the rows, too."""
    n = len(x)
    ranks, spare = span(space, 0, n), rest(space, n)
    _rank_residuals(x, y, slope, seasons, ranks, spare)
    total, seen = _squares_and_correlation(ranks)
    if not total:
        return Allowance(1.0, inf)
    if is_monotone(x):
        for i in range(n >> 1 if x[0] > x[n - 1] else 0):
            ranks[i], ranks[n - 1 - i] = ranks[n - 1 - i], ranks[i]
        return _along_x(ranks, n, total)
    places = ints_at(address_of(rest(spare, n)), n)
    sums = span(spare, 0, number_distinct(x, spare, places))
    for i in range(len(sums)):
        store(sums, i, 0.0)
    middle = 0.0
    for i in range(n):
        sums[places[i]] += ranks[i]
        middle += places[i] / n
    allowance = _along_x(sums, n, total)
    for i in range(n):
        spare[i] = places[i] - middle
    of_x = _squares_and_correlation(span(spare, 0, n))[1]
    if dated or of_x < 2.5 / sqrt(n):
        return allowance
    along_rows = _autoregressive(seen, of_x, n)
    return along_rows if along_rows.inflation > allowance.inflation else allowance


long_allowance = Entry(allowance_for)
