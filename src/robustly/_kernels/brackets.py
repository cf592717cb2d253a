"""The read-only passes of selection on large data.

Floyd and Rivest (1975), "Expected time bounds for selection": two values of a random sample
bracket the wanted rank, so only the few values between them need to be kept.
"""

from math import nan

from .._jit.compile import kernel
from .._jit.shuffles import split
from .._jit.simd import WIDTH, absolute, count_true, lane_sum, load_padded, splat, store, where
from .._jit.types import Floats


@kernel
def sift(
    values: Floats, center: float, low: float, high: float, kept: Floats
) -> tuple[int, int, int]:
    """Pack the values from ``low`` to ``high`` into ``kept``. Counts those below, kept and present.

    Unless ``center`` is NaN, each value stands for its distance from it.
    """
    below, count, present = 0, 0, 0
    for i in range(0, len(values), WIDTH):
        vector = load_padded(values, i, nan)
        if center == center:
            vector = absolute(vector - center)
        between = (vector >= low) & (vector <= high)
        store(kept, count, split(vector, between))
        below, count = below + count_true(vector < low), count + count_true(between)
        present += count_true(vector == vector)
    return below, count, present


@kernel
def drop_ties(values: Floats, low: float, high: float, kept: Floats) -> tuple[int, int]:
    """Count the values equal to ``low``, and pack those strictly inside. Ties need no room."""
    at_low, count = 0, 0
    for i in range(0, len(values), WIDTH):
        vector = load_padded(values, i, nan)
        inside = (vector > low) & (vector < high)
        store(kept, count, split(vector, inside))
        at_low, count = at_low + count_true(vector == low), count + count_true(inside)
    return at_low, count


@kernel
def sum_inside(values: Floats, low: float, high: float, scale: float) -> tuple[float, int, int]:
    """The scaled sum strictly between the bounds, and the counts up to ``low`` and from ``high``."""
    total, up_to_low, from_high = splat(0.0), 0, 0
    for i in range(0, len(values), WIDTH):
        vector = load_padded(values, i, nan)
        total = where((vector > low) & (vector < high), total + vector * scale, total)
        up_to_low += count_true(vector <= low)
        from_high += count_true(vector >= high)
    return lane_sum(total), up_to_low, from_high
