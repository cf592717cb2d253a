"""The best cutting of a series into levels, and the best place for each cut."""

from math import inf, sqrt

import numpy as np

from .._jit.compile import kernel
from .._jit.entry import Entry
from .._jit.instructions.memory import cell, row_of
from .._jit.instructions.simd import maximum, minimum
from .._jit.types import Floats, FloatTable, Ints

# A piece is a range of levels, up to `_TOP`, for which one start of the last segment is the best.
# Its cost at a level is `_COST` + (its length) (level - `_MEAN`) ** 2.
_TOP, _START, _MEAN, _COST, _FIELDS = range(5)
_MOST_PIECES = 1 << 12  # Noise leaves about log n of them.


@kernel
def _append(pieces: Floats, count: int, top: float, start: float, mean: float, cost: float) -> int:
    """A piece joins the one before it if they start alike, or if there is no room."""
    at = _FIELDS * count
    if count and (pieces[at - _FIELDS + _START] == start or at == len(pieces)):
        pieces[at - _FIELDS + _TOP] = top
        return count
    pieces[at + _TOP], pieces[at + _START] = top, start
    pieces[at + _MEAN], pieces[at + _COST] = mean, cost
    return count + 1


@kernel
def _offer(pieces: Floats, count: int, start: int, cost: float, target: Floats) -> int:
    """Let a segment that begins at ``start`` take the levels at which it is the cheapest."""
    bottom, made = -inf, 0
    for at in range(0, _FIELDS * count, _FIELDS):
        top, own, mean = pieces[at + _TOP], pieces[at + _START], pieces[at + _MEAN]
        reach = sqrt(maximum(cost - pieces[at + _COST], 0.0) / (start - own))
        low, high = maximum(mean - reach, bottom), minimum(mean + reach, top)
        if low <= high and pieces[at + _COST] <= cost:
            if bottom < low:
                made = _append(target, made, low, float(start), 0.0, cost)
            made = _append(target, made, high, own, mean, pieces[at + _COST])
        if not (low <= high == top and pieces[at + _COST] <= cost):
            made = _append(target, made, top, float(start), 0.0, cost)
        bottom = top
    return made or _append(target, 0, inf, float(start), 0.0, cost)


@Entry
def _partition(
    y: Floats, blocks: FloatTable, penalty: float, space: FloatTable, costs: Floats, starts: Ints
) -> None:
    """Maidstone, Hocking, Rigaill and Fearnhead (2017), "On optimal multiple changepoint
    algorithms for large data". The pieces lag by the shortest segment, whose mean and sum of
    squares at each place are the ``blocks``.
    """
    size, count, side = len(y) + 1 - blocks.shape[1], 0, 0
    for i in range(len(costs)):
        costs[i] = inf if i else 0.0
    for lag in range(blocks.shape[1]):
        if costs[lag] < inf:
            count = _offer(
                row_of(space, side), count, lag, costs[lag] + penalty, row_of(space, 1 - side)
            )
            side = 1 - side
        pieces, best, first = row_of(space, side), inf, 0.0
        for at in range(0, _FIELDS * count, _FIELDS):
            held, mean, cost = lag - pieces[at + _START], pieces[at + _MEAN], pieces[at + _COST]
            whole = cost + (blocks[0, lag] - mean) ** 2 * (held * size / (held + size))
            if whole < best:
                best, first = whole, pieces[at + _START]
            step = (y[lag] - mean) / (held + 1)
            pieces[at + _MEAN] = mean + step
            pieces[at + _COST] = cost + step * step * held * (held + 1)
        costs[lag + size], starts[lag + size] = best + blocks[1, lag], int(first)


def best_edges(y: np.ndarray, blocks: np.ndarray, penalty: float) -> np.ndarray:
    """From 0 to the length: those that minimise the squares, plus a penalty for each segment."""
    costs, starts = np.empty(len(y) + 1), np.zeros(len(y) + 1, np.int64)
    _partition.call(y, blocks, penalty, np.empty((2, _FIELDS * _MOST_PIECES)), costs, starts)
    edges = [len(y)]
    while edges[-1]:
        edges.append(int(starts[edges[-1]]))
    return np.array(edges[::-1])


@Entry
def relocate(x: Floats, edges: Ints, levels: Floats, least: int, reach: float) -> None:
    """Move each cut to where it best parts its two levels. A point far from both has no say."""
    for cut in range(1, len(edges) - 1):
        before, after = levels[cut - 1], levels[cut]
        cap = maximum(reach, abs(after - before) / 2) ** 2
        loss, best, given = 0.0, inf, edges[cut]
        for i in range(edges[cut - 1] + least, edges[cut + 1] - least + 1):
            if loss < best or (loss == best and i <= given):
                best, edges[cut] = loss, i
            value = cell(x, i)
            loss += minimum((value - before) ** 2, cap) - minimum((value - after) ** 2, cap)
