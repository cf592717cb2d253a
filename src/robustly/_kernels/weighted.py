"""A sample with weights, whose ranks are cumulative weights.

Selection as in Bleich and Overton (1983), "A linear-time algorithm for the weighted median
problem": weigh both sides of a pivot, and keep the side that holds the target.
"""

from math import inf, nan
from typing import NamedTuple

from .._jit.compile import kernel, routine
from .._jit.memory import span
from .._jit.shuffles import pack
from .._jit.simd import (
    WIDTH,
    absolute,
    lane_sum,
    load_padded,
    maximum,
    minimum,
    splat,
    where,
)
from .._jit.types import Floats
from .moments import (
    Compensated,
    Moments,
    accumulate,
    corrected,
    rough_mean,
    square_scale,
    summable_scale,
)
from .ranks import AVERAGED, EPSILON, fraction_at_step, locate_among
from .samples import as_it_is, scalar_slot
from .selection import choose_pivot

SPARE = 3  # The sample lengths of working space that it needs, beside two vectors.
_COUNTABLE = 2.0**48  # Past this, rounding hides a single repeat.
_LEAST_TOTAL, _GREATEST_TOTAL, _RESCALE = 2.0**-64, 2.0**96, 2.0**32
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


class Weighted(NamedTuple):
    """Values with positive weights."""

    values: Floats
    weights: Floats
    spare: Floats
    total: float

    anticipate, slot = as_it_is, scalar_slot

    @kernel
    def locate(self, q: float, method: int) -> tuple[float, float, float]:
        if q == 1:  # The greatest value, even if its weight is lost in rounding the total.
            return inf, inf, 0.5
        target = q * self.total
        if method > AVERAGED and target < _COUNTABLE:  # Only with whole weights, which are repeats.
            low, high, fraction = locate_among(self.total, q, method)
            return low + 0.5, high + 0.5, fraction
        slack = 4 * EPSILON * target
        fraction = fraction_at_step(q, method)
        return target - slack, target + (slack if fraction else -slack), fraction

    @kernel
    def middle(self) -> tuple[float, float]:
        low, high, _ = self.locate(0.5, AVERAGED)
        return low, high

    @kernel
    def order_pair(self, low: float, high: float) -> tuple[float, float]:
        first, reached = _crossing(self.values, self.weights, self.spare, low)
        if reached > high:
            return first, first
        return first, _crossing(self.values, self.weights, self.spare, high)[0]

    @kernel
    def deviation_pair(self, center: float, low: float, high: float) -> tuple[float, float]:
        size = len(self.values)
        distances = span(self.spare, 2 * (size + WIDTH), size)
        for i in range(size):
            distances[i] = absolute(self.values[i] - center)
        return Weighted(distances, self.weights, self.spare, self.total).order_pair(low, high)

    @kernel
    def mean_deviation(self, center: float) -> float:
        total, weight = 0.0, 0.0
        for i in range(len(self.values)):
            distance = absolute(self.values[i] - center)
            if distance < inf:
                total, weight = total + distance * self.weights[i], weight + self.weights[i]
        return total / weight

    @kernel
    def moments(self) -> Moments:
        low, high, mean, inverse = inf, -inf, 0.0, 1 / self.total
        for i in range(len(self.values)):
            low, high = minimum(self.values[i], low), maximum(self.values[i], high)
        scale = summable_scale(low, high)
        for i in range(len(self.values)):
            mean += self.values[i] * scale * (self.weights[i] * inverse)
        anchor, scale = rough_mean(mean, scale, low, high), square_scale(low, high)
        linear, square = Compensated(splat(0.0), splat(0.0)), Compensated(splat(0.0), splat(0.0))
        for i in range(0, len(self.values), WIDTH):
            deviation = load_padded(self.values, i, anchor) * scale - anchor * scale
            weighted = load_padded(self.weights, i, 0.0) * deviation
            linear, square = (
                accumulate(linear, weighted),
                accumulate(square, weighted * deviation),
            )
        squares = lane_sum(square.total + where(square.total < inf, square.error, 0.0))
        return corrected(
            self.total, anchor, lane_sum(linear.total + linear.error), squares, low, high
        )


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
        if _LEAST_TOTAL <= total <= _GREATEST_TOTAL:
            break
        factor = _RESCALE if total < 1 else 1 / _RESCALE
        for i in range(len(weights)):
            weights[i] = maximum(weights[i] * factor, _LEAST_WEIGHT)
    return Weighted(values, weights, spare, total)
