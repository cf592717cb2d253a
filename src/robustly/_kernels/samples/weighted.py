"""A sample with weights, whose ranks are cumulative weights.

Selection as in Bleich and Overton (1983), "A linear-time algorithm for the weighted median
problem": weigh both sides of a pivot, and keep the side that holds the target.
"""

from math import inf, nan
from typing import Any, NamedTuple

from ..._jit.compile import kernel, routine
from ..._jit.instructions.bits import bits_of
from ..._jit.instructions.memory import cell, prefetch, span
from ..._jit.instructions.records import as_flag
from ..._jit.instructions.shuffles import pack
from ..._jit.instructions.simd import (
    WIDTH,
    absolute,
    lane_max,
    lane_min,
    lane_sum,
    load_padded,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from ..._jit.types import Floats
from ..block_order import order_block, position_bits
from ..moments import (
    BLOCK,
    NARROW,
    WIDE,
    Compensated,
    Moments,
    accumulate,
    corrected,
    merge,
    no_moments,
    rough_mean,
    square_scale,
)
from ..ranks import AVERAGED, EPSILON, fraction_at_step, locate_among
from ..selection import choose_pivot
from .listed import scalar_slot

SPARE = 3  # The sample lengths of working space that it needs, beside two vectors.
FEW_FRACTIONS = 4  # More quantiles are quicker from one sort.
_COUNTABLE = 2.0**48  # Past this, rounding hides a single repeat.
LEAST_TOTAL, GREATEST_TOTAL, _RESCALE = 2.0**-64, 2.0**96, 2.0**32
_LEAST_WEIGHT = 5e-324


@kernel
def _weigh(values: Floats, weights: Floats, pivot: float) -> tuple[float, float]:
    """The weights below and at the pivot; compensated, so that ties survive a rescaling."""
    below, at = Compensated(splat(0.0), splat(0.0)), Compensated(splat(0.0), splat(0.0))
    for i in range(0, len(values), WIDTH):
        vector, weight = load_padded(values, i, nan), load_padded(weights, i, 0.0)
        below = accumulate(below, where(vector < pivot, weight, 0.0))
        at = accumulate(at, where(vector == pivot, weight, 0.0))
    return lane_sum(below.total + below.error), lane_sum(at.total + at.error)


@routine
def _crossing(values: Floats, weights: Floats, spare: Floats, target: float) -> tuple[float, float]:
    """The least value whose cumulative weight passes ``target``, and that cumulative weight."""
    room = len(values) + WIDTH
    kept_values, kept_weights = span(spare, 0, room), span(spare, room, room)
    passed, poor = Compensated(0.0, 0.0), 0
    while True:
        pivot = choose_pivot(values, 0, len(values), len(values) >> 1, poor)
        below, at = _weigh(values, weights, pivot)
        go_down = below > 0 and passed.total + (passed.error + below) > target
        if not go_down:
            passed = accumulate(passed, below + at)
            if at > 0 and passed.total + passed.error > target:
                return pivot, passed.total + passed.error
        count = 0
        for i in range(0, len(values), WIDTH):
            vector, weight = load_padded(values, i, nan), load_padded(weights, i, 0.0)
            keep = vector < pivot if go_down else vector > pivot
            pack(kept_weights, count, weight, keep)
            count = pack(kept_values, count, vector, keep)
        if count == 0:
            return pivot, inf
        poor += 8 * count > 7 * len(values)
        values, weights = span(kept_values, 0, count), span(kept_weights, 0, count)


@kernel
def crossings(
    values: Floats, weights: Floats, spare: Floats, low: float, high: float
) -> tuple[float, float]:
    first, reached = _crossing(values, weights, spare, low)
    if reached > high:
        return first, first
    last, _ = _crossing(values, weights, spare, high)
    return first, last


@kernel
def locate(sample: Any, q: float, method: int) -> tuple[float, float, float]:
    if q == 1:  # The greatest value, even if its weight is lost in rounding the total.
        return inf, inf, 0.5
    target = q * sample.total
    if method > AVERAGED and target < _COUNTABLE:  # Only with whole weights, which are repeats.
        low, high, fraction = locate_among(sample.total, q, method)
        return low + 0.5, high + 0.5, fraction
    slack, fraction = 4 * EPSILON * target, fraction_at_step(q, method)
    return target - slack, target + (slack if fraction else -slack), fraction


@kernel
def middle(sample: Any) -> tuple[float, float]:
    low, high, _ = sample.locate(0.5, AVERAGED)
    return low, high


@kernel
def _first_past(cumulative: Floats, target: float) -> int:
    """Or else the last place."""
    low, high = 0, len(cumulative) - 1
    while low < high:
        between = (low + high) >> 1
        low, high = (low, between) if cumulative[between] > target else (between + 1, high)
    return low


@routine
def _cumulate(values: Floats, weights: Floats, spare: Floats) -> None:
    """Start ``spare`` with the values in order, and then their cumulative weights."""
    n, running = len(values), Compensated(0.0, 0.0)
    ordered, cumulative, positions = (
        span(spare, 0, n),
        span(spare, n, n),
        (1 << position_bits(n)) - 1,
    )
    order_block(values, ordered)
    for rank in range(n):
        ahead = bits_of(cell(ordered, minimum(rank + 32, n - 1))) & positions
        prefetch(values, ahead)
        prefetch(weights, ahead)
        i = bits_of(cell(ordered, rank)) & positions
        running = accumulate(running, cell(weights, i))
        store(ordered, rank, cell(values, i))
        store(cumulative, rank, running.total + running.error)


@kernel
def _block_moments(values: Floats, weights: Floats) -> Moments:
    totals, products, lows, highs = splat(0.0), splat(0.0), splat(inf), splat(-inf)
    for i in range(0, len(values), WIDTH):
        x, weight = load_padded(values, i, nan), load_padded(weights, i, 0.0)
        totals, products = totals + weight, products + where(x == x, x * weight, 0.0)
        lows, highs = minimum(x, lows), maximum(x, highs)
    total, low, high = lane_sum(totals), lane_min(lows), lane_max(highs)
    anchor, scale = rough_mean(lane_sum(products), total, low, high), square_scale(low, high)
    if not NARROW < maximum(-low, high) < WIDE:  # The products may have left float64.
        products = splat(0.0)
        for i in range(0, len(values), WIDTH):
            products += load_padded(values, i, 0.0) * (load_padded(weights, i, 0.0) / total)
        anchor = rough_mean(lane_sum(products), 1.0, low, high)
    linear, square = splat(0.0), splat(0.0)
    for i in range(0, len(values), WIDTH):
        deviation = load_padded(values, i, anchor) * scale - anchor * scale
        pull = load_padded(weights, i, 0.0) * deviation
        linear, square = linear + pull, square + pull * deviation
    return corrected(total, anchor, lane_sum(linear), lane_sum(square), low, high)


@routine
def weighted_moments(values: Floats, weights: Floats) -> Moments:
    """The corrected two-pass algorithm on blocks, which are merged with weight for size."""
    result = no_moments()
    for start in range(0, len(values), BLOCK):
        count = minimum(BLOCK, len(values) - start)
        result = merge(
            result, _block_moments(span(values, start, count), span(weights, start, count))
        )
    return result


class Weighted(NamedTuple):
    """Values with positive weights; or, if ``ordered``, with their cumulative weights."""

    values: Floats
    weights: Floats
    spare: Floats
    total: float
    ordered: bool

    locate, middle, slot = locate, middle, scalar_slot

    @kernel
    def anticipate(self, fractions: Floats) -> "Weighted":
        if len(fractions) <= FEW_FRACTIONS:
            return self
        n = len(self.values)
        _cumulate(self.values, self.weights, self.spare)
        values, cumulative = span(self.spare, 0, n), span(self.spare, n, n)
        return Weighted(values, cumulative, self.spare, self.total, as_flag(True))

    @kernel
    def order_pair(self, low: float, high: float) -> tuple[float, float]:
        if self.ordered:
            first, last = _first_past(self.weights, low), _first_past(self.weights, high)
            return self.values[first], self.values[last]
        return crossings(self.values, self.weights, self.spare, low, high)

    @kernel
    def deviation_pair(self, center: float, low: float, high: float) -> tuple[float, float]:
        size = len(self.values)
        distances = span(self.spare, 2 * (size + WIDTH), size)
        for i in range(size):
            distances[i] = absolute(self.values[i] - center)
        return crossings(distances, self.weights, self.spare, low, high)

    @kernel
    def mean_deviation(self, center: float) -> float:
        total, weight = 0.0, 0.0
        for i in range(len(self.values)):
            distance = absolute(self.values[i] - center)
            if distance < inf:
                total, weight = total + distance * self.weights[i], weight + self.weights[i]
        return total / weight

    @kernel
    def tied_shares(self, center: float) -> tuple[float, float, int]:
        tied, off, total, departures = 0.0, 0.0, 0.0, 0
        for i in range(len(self.values)):
            distance, weight = absolute(self.values[i] - center), self.weights[i]
            tied += where(distance == 0, weight, 0.0)
            off += where(0 < distance < inf, weight, 0.0)
            total, departures = total + weight, departures + (0 < distance < inf)
        return tied / total, off / total, departures

    @kernel
    def moments(self) -> Moments:
        return weighted_moments(self.values, self.weights)


@kernel
def _total(weights: Floats) -> float:
    total = Compensated(splat(0.0), splat(0.0))
    for i in range(0, len(weights), WIDTH):
        total = accumulate(total, load_padded(weights, i, 0.0))
    return lane_sum(total.total + total.error)


@kernel
def weighted(values: Floats, weights: Floats, spare: Floats) -> Weighted:
    """Extreme weights are rescaled in place, which no statistic can tell."""
    total = 0.0
    for _ in range(40):  # Enough steps to cross the range of float64.
        total = _total(weights)
        if LEAST_TOTAL <= total <= GREATEST_TOTAL:
            break
        factor = _RESCALE if total < 1 else 1 / _RESCALE
        for i in range(len(weights)):
            weights[i] = maximum(weights[i] * factor, _LEAST_WEIGHT)
    return Weighted(values, weights, spare, total, as_flag(False))
