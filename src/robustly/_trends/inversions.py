"""The slopes of all pairs of points, counted and sampled as the inversions of a merge sort.

Two points change places in the order of y - t x when t passes their slope. Dillencourt, Mount and
Netanyahu (1992), "A randomized algorithm for slope selection".
"""

from math import inf

from .._jit.compile import kernel
from .._jit.entry import Entry
from .._jit.instructions.bits import scale_down, scramble
from .._jit.instructions.memory import address_of, cell, row_of
from .._jit.instructions.simd import absolute, fma, minimum, store, where
from .._jit.types import Floats, FloatTable, Ints
from .._kernels.moments import two_sum

KEY, KEY_ERROR, X, Y = range(4)  # The columns of a table of points.


@kernel
def _intercept(x: float, y: float, slope: float) -> tuple[float, float]:
    """y - slope * x in two parts, since one float cannot tell close slopes apart."""
    if slope == inf:
        return -x, 0.0
    product = slope * x
    high, low = two_sum(y, -product)
    if not absolute(high) < inf:
        return where(absolute(y) < inf, high, y), -x if slope > 0 else x if slope < 0 else 0.0
    return two_sum(high, low - fma(slope, x, -product))


@kernel
def _slope(first: Floats, second: Floats) -> float:
    return 0.0 if first[Y] == second[Y] else (second[Y] - first[Y]) / (second[X] - first[X])


@kernel
def _position(index: int, stride: float) -> float:
    """Which inversion becomes sample number ``index``: a random one of its run."""
    return (index + scale_down(scramble(index), 1 << 16) / (1 << 16)) * stride


@Entry
def cross(
    points: FloatTable, bounds: Ints, spare: FloatTable, slope: float, stride: float, out: Floats
) -> int:
    """Reorder ``points`` for a greater ``slope``, and count the pairs that change places.

    Points pair only within a run between ``bounds``. ``out`` gets the slope of one in every
    ``stride`` of those pairs, while it has room.
    """
    for i in range(len(points)):
        points[i, KEY], points[i, KEY_ERROR] = _intercept(points[i, X], points[i, Y], slope)
    count, drawn = 0, 0
    due = _position(0, stride) if len(out) else inf
    for run in range(len(bounds) - 1):
        first, n, source, target, width = bounds[run], bounds[run + 1], points, spare, 1
        while width < n - first or address_of(source) != address_of(points):
            for start in range(first, n, 2 * width):
                middle, stop = minimum(start + width, n), minimum(start + 2 * width, n)
                i, j = start, middle
                for at in range(start, stop):
                    left = row_of(source, minimum(i, n - 1))
                    right = row_of(source, minimum(j, n - 1))
                    tied = (right[KEY] == left[KEY]) & (right[KEY_ERROR] < left[KEY_ERROR])
                    overtakes = (j < stop) & ((i == middle) | (right[KEY] < left[KEY]) | tied)
                    count += overtakes * (middle - i)
                    while due < count:
                        out[drawn] = _slope(row_of(source, middle - (count - int(due))), right)
                        drawn += 1
                        due = _position(drawn, stride) if drawn < len(out) else inf
                    taken = row_of(source, where(overtakes, j, i))
                    for column in range(4):
                        store(row_of(target, at), column, cell(taken, column))
                    i, j = i + (1 - overtakes), j + overtakes
            source, target, width = target, source, 2 * width
    return count
