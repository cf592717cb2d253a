"""Levels of retained values, in which each value of level h stands for 2**h.

Karnin, Lang and Liberty (2016), "Optimal quantile approximation in streams". Halving a sorted
block of level h moves any rank by 0 or ±2**h, at random. With n values in all, a level is halved
only when it holds k sqrt(2**h k / n), so the squares of those moves sum to at most
3.42 (n / k)², however the values arrived or were merged.
"""

import math

import numpy as np

from ..._core.drivers.binding import NO_FLOATS
from .thinning import thin

_BLOCK = 1024
_FAILURE = 0.01

Levels = list[np.ndarray]


def width_for(rank_error: float) -> float:
    """k, from Azuma's inequality at nine tenths of the error, on a grid a tenth of it apart."""
    deviations = math.sqrt(2 * math.log(2 * (10 / rank_error) / _FAILURE))
    return math.sqrt(3.42) * deviations / (0.9 * rank_error)


def weight_of(levels: Levels) -> int:
    return sum(len(level) << height for height, level in enumerate(levels))


def joined(first: Levels, second: Levels) -> Levels:
    if len(first) < len(second):
        first, second = second, first
    pairs = zip(first, second, strict=False)
    return [np.concatenate((a, b)) if len(a) else b for a, b in pairs] + first[len(second) :]


def _halvings(block: int, capacities: list[float]) -> int:
    """How many levels a block may skip at once, with no more error than passing through them."""
    count = 1
    while count < len(capacities) and block % (2 << count) == 0:
        if 4**count / block > sum(2**j / capacities[j] for j in range(count + 1)):
            break
        count += 1
    return count


def compacted(levels: Levels, width: float, seed: int, low: float, high: float) -> Levels:
    """New levels within ``low`` and ``high``. None is full, or shares memory with the old."""
    total, levels = weight_of(levels), list(levels)
    heights = range(int(total / width).bit_length())
    capacities = [max(width * math.sqrt(2**height * width / total), 2) for height in heights]
    for height, capacity in enumerate(capacities):
        while height < len(levels) and len(values := levels[height]) >= capacity:
            block = min(max(_BLOCK, 1 << int(capacity).bit_length()), len(values) & -2)
            if block < capacity:
                break
            blocks, halvings = len(values) // block, _halvings(block, capacities[height:])
            kept, cost = np.empty(blocks * block >> halvings), 5 * len(values)
            coins = hash((seed, total, height, len(values)))
            arguments = values, block, 1 << halvings, coins, low, high, kept
            thin.run(blocks, 0, cost, *arguments, space=block)
            levels[height] = values[blocks * block :]
            levels = joined(levels, [NO_FLOATS] * (height + halvings) + [kept])
    # Only the first may be the caller's memory, and have changed since its extremes were found.
    first = [np.fmin(np.fmax(level, low), high) for level in levels[:1]]
    return first + [level.copy() for level in levels[1:]]
