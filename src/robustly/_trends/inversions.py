"""The slopes of all pairs of points, counted and sampled as the inversions of a merge sort.

Two points change places in the order of y - t x when t passes their slope. Dillencourt, Mount and
Netanyahu (1992), "A randomized algorithm for slope selection". Each shard makes one piece of a
merge's output, as in Odeh and others (2012), "Merge path".
"""

from math import inf

import numpy as np

from .._core.drivers.binding import NO_FLOATS
from .._core.drivers.sampling import Sampler, batch_space
from .._core.drivers.shards import Task
from .._jit.compile import kernel
from .._jit.instructions.memory import cell, fetch_add, row_of
from .._jit.instructions.simd import absolute, fma, maximum, minimum, store, where
from .._jit.types import Floats, FloatTable, Ints
from .._kernels.moments import two_sum

X, Y, _KEY, _KEY_ERROR = range(4)  # The columns of a table of points; the last two are for sorting.
_CACHED_LEVELS = 12
PIECE = 1 << _CACHED_LEVELS
_NO_SAMPLER = Sampler(0.0, 0, NO_FLOATS, np.zeros(1, np.int64))


@kernel
def _intercept(x: float, y: float, slope: float) -> tuple[float, float]:
    """y - slope * x in two parts, since one float cannot tell close slopes apart."""
    if absolute(slope) == inf:
        return (-x, 0.0) if slope > 0 else (x, y)
    product = slope * x
    high, low = two_sum(y, -product)
    if not absolute(high) < inf:
        return where(absolute(y) < inf, high, y), -x if slope > 0 else x if slope < 0 else 0.0
    return two_sum(high, low - fma(slope, x, -product))


@kernel
def _slope(first: Floats, second: Floats) -> float:
    return 0.0 if first[Y] == second[Y] else (second[Y] - first[Y]) / (second[X] - first[X])


@Task
def _add_keys(shard: int, worker: int, points: FloatTable, slope: float, keyed: FloatTable) -> int:
    for i in range(shard * PIECE, minimum((shard + 1) * PIECE, len(points))):
        x, y, row = points[i, X], points[i, Y], row_of(keyed, i)
        row[X], row[Y], (row[_KEY], row[_KEY_ERROR]) = x, y, _intercept(x, y, slope)
    return 0


@Task
def _drop_keys(shard: int, worker: int, keyed: FloatTable, points: FloatTable) -> int:
    for i in range(shard * PIECE, minimum((shard + 1) * PIECE, len(points))):
        points[i, X], points[i, Y] = keyed[i, X], keyed[i, Y]
    return 0


@kernel
def _precedes(right: Floats, left: Floats) -> bool:
    tied = (right[_KEY] == left[_KEY]) & (right[_KEY_ERROR] < left[_KEY_ERROR])
    return (right[_KEY] < left[_KEY]) | tied


@kernel
def _run_around(bounds: Ints, at: int) -> tuple[int, int]:
    low, high = 0, len(bounds) - 1
    while high - low > 1:
        between = (low + high) >> 1
        low, high = (between, high) if cell(bounds, between) <= at else (low, between)
    return cell(bounds, low), cell(bounds, high)


@kernel
def _taken_from_left(source: FloatTable, first: int, middle: int, last: int, at: int) -> int:
    """Where the left side stands, once the rows from ``first`` to ``last`` are merged up to ``at``.

    Rows outside them stay where they are.
    """
    if at <= first or at >= last:
        return minimum(at, middle)
    low, high = maximum(first, at + middle - last), minimum(at, middle)
    while low < high:
        i = (low + high) >> 1
        overtaken = _precedes(row_of(source, at + middle - i - 1), row_of(source, i))
        low, high = (low, i) if overtaken else (i + 1, high)
    return low


@Task
def _merge(
    shard: int,
    worker: int,
    source: FloatTable,
    target: FloatTable,
    bounds: Ints,
    level: int,
    levels: int,
    sampler: Sampler,
    total: Ints,
) -> int:
    """Merge sorted stretches of 2 ** ``level`` rows, in which only one run can straddle two."""
    n, begin, batch = len(source), shard * PIECE, batch_space()
    end, count, drawn, due = minimum(begin + PIECE, n), 0, 0, sampler.due(shard, 0)
    for power in range(level, level + levels):
        width = 1 << power
        for start in range(begin & -2 * width, end, 2 * width):
            middle, stop = minimum(start + width, n), minimum(start + 2 * width, n)
            first, last = _run_around(bounds, middle)
            first, last, onset = maximum(first, start), minimum(last, stop), maximum(start, begin)
            i = _taken_from_left(source, first, middle, last, onset)
            j = onset + middle - i
            for at in range(onset, minimum(stop, end)):
                left, right = row_of(source, minimum(i, n - 1)), row_of(source, minimum(j, n - 1))
                overtakes = (i == middle) | ((i >= first) & (j < last) & _precedes(right, left))
                count += overtakes * (middle - i)
                while due < count:
                    overtaken = row_of(source, middle - (count - int(due)))
                    drawn = sampler.add(batch, drawn, _slope(overtaken, right))
                    due = sampler.due(shard, drawn)
                taken = row_of(source, where(overtakes, j, i))
                for column in range(4):
                    store(row_of(target, at), column, cell(taken, column))
                i, j = i + (1 - overtakes), j + overtakes
        source, target = target, source
    sampler.finish(batch, drawn)
    fetch_add(total, 0, count)
    return 0


def _launches(size: int) -> list[tuple[int, int]]:
    """The first level and the number of levels of each. A piece takes all that lie within it."""
    depth = max(size - 1, 0).bit_length()
    return [(0, min(depth, _CACHED_LEVELS)), *[(i, 1) for i in range(_CACHED_LEVELS, depth)]]


def shard_count(size: int) -> int:
    """Of one `cross`, each of whose shards may draw one slope more than its share."""
    return -(-size // PIECE) * len(_launches(size))


def room_for(size: int) -> np.ndarray:
    return np.empty((2, size, 4))


def cross(
    points: np.ndarray,
    bounds: np.ndarray,
    slope: float,
    room: np.ndarray,
    sampler: Sampler = _NO_SAMPLER,
) -> tuple[np.ndarray, int]:
    """The points in their order at a greater ``slope``, and how many pairs change places.

    Points pair only within a run between ``bounds``. The sampler gets slopes of those pairs. The
    result lies in ``room``, from where `keep` takes it.
    """
    n, total, shards = len(points), np.zeros(1, np.int64), -(-len(points) // PIECE)
    source, target = room
    _add_keys.run(shards, 0, 5 * n, points, slope, source)
    for level, levels in _launches(n):
        own = sampler._replace(seed=level << 56)
        _merge.run(shards, 0, 8 * n * levels, source, target, bounds, level, levels, own, total)
        if levels % 2:
            source, target = target, source
    return source, total.item()


def keep(moved: np.ndarray, points: np.ndarray) -> np.ndarray:
    _drop_keys.run(-(-len(moved) // PIECE), 0, 3 * len(moved), moved, points)
    return points
