"""The read-only passes of selection on large data.

Floyd and Rivest (1975), "Expected time bounds for selection": two values of a random sample
bracket the wanted rank, so only the few values between them need to be kept.
"""

from math import nan

from .._jit.compile import kernel
from .._jit.instructions.memory import AHEAD, prefetch
from .._jit.instructions.shuffles import pack
from .._jit.instructions.simd import (
    WIDTH,
    absolute,
    lane_sum,
    load,
    load_padded,
    negated,
    splat,
    store,
    where,
)
from .._jit.types import Floats


@kernel
def _sift(
    values: Floats, measured: bool, center: float, low: float, high: float, kept: Floats
) -> tuple[int, int]:
    lows, count, whole = splat(0), 0, len(values) & -WIDTH
    for i in range(0, whole, WIDTH):
        prefetch(values, i + AHEAD)
        vector = absolute(load(values, i) - center) if measured else load(values, i)
        lows += vector < low
        count = pack(kept, count, vector, negated(vector > high) ^ (vector < low))
    below = lane_sum(lows)
    for i in range(whole, len(values)):
        value = absolute(values[i] - center) if measured else values[i]
        store(kept, count, value)
        below, count = below + (value < low), count + 1 - (value < low) - (value > high)
    return below, count


@kernel
def sift(values: Floats, center: float, low: float, high: float, kept: Floats) -> tuple[int, int]:
    """Pack the values from ``low`` to ``high``, and NaNs, into ``kept``. Counts below, and kept.

    Unless ``center`` is NaN, each value stands for its distance from it.
    """
    if center == center:
        return _sift(values, True, center, low, high, kept)
    return _sift(values, False, center, low, high, kept)


@kernel
def drop_ties(values: Floats, low: float, high: float, kept: Floats) -> tuple[int, int, int]:
    """Count the NaNs and the values at ``low``; pack and count those strictly inside.

    So ties need no room.
    """
    present, at_low, count = splat(0), splat(0), 0
    for i in range(0, len(values), WIDTH):
        vector = load_padded(values, i, nan)
        present, at_low = present + (vector == vector), at_low + (vector == low)
        count = pack(kept, count, vector, (vector > low) & (vector < high))
    return len(values) - lane_sum(present), lane_sum(at_low), count


@kernel
def sum_inside(values: Floats, low: float, high: float, scale: float) -> tuple[float, int, int]:
    """The scaled sum strictly between the bounds, and the counts above low and below high."""
    total, above_low, below_high = splat(0.0), splat(0), splat(0)
    for i in range(0, len(values), WIDTH):
        prefetch(values, i + AHEAD)
        vector = load_padded(values, i, nan)
        total += where((vector > low) & (vector < high), vector * scale, 0.0)
        above_low, below_high = above_low + (vector > low), below_high + (vector < high)
    return lane_sum(total), lane_sum(above_low), lane_sum(below_high)


@kernel
def sum_between(
    inside: float, count: int, ends: tuple[float, float], ties: tuple[int, int], scale: float
) -> float:
    """The scaled sum of a run of ranks, from `sum_inside` and the ties at each end."""
    (first, last), (at_first, at_last) = ends, ties
    if first == last:
        return first * scale * count
    return inside + first * scale * at_first + last * scale * at_last
