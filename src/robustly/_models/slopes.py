"""Narrows a range of slopes around the median of all pairs' slopes."""

import math
import sys
from typing import NamedTuple

import numpy as np

from .._engine.statistic import NO_FLOATS
from .._jit.interrupts import interruptibly
from .._kernels.ranks import EPSILON
from . import inversions

LEAST_SAMPLE = 1 << 13


class _Range(NamedTuple):
    low: float
    high: float
    points: np.ndarray  # In their order at ``low``.
    pairs: int  # With slopes in the range.


def _crossed(
    points: np.ndarray, slope: float, stride: float = 0.0, out: np.ndarray = NO_FLOATS
) -> tuple[np.ndarray, int]:
    moved = points.copy()
    cost, spare = 200 * len(points), np.empty_like(moved)
    return moved, interruptibly(cost, inversions.cross.call, moved, spare, slope, stride, out)


def _select(within: _Range, ranks: list[int], tiny: float) -> list[float]:
    """The slopes at one rank, or at two adjacent ones."""
    size, stalled = max(len(within.points), LEAST_SAMPLE), False
    while True:
        before = within
        stride = max(1.0, within.pairs / size)
        sample = np.empty(min(size, within.pairs))
        sample = sample[
            : math.ceil(_crossed(within.points, within.high, stride, sample)[1] / stride)
        ]
        margin = 0.0 if stalled else math.sqrt(size)
        places = [ranks[0] / stride - margin, ranks[0] / stride + margin, *np.divide(ranks, stride)]
        picks = np.clip(places, 0, len(sample) - 1).astype(int)
        low, high, *estimates = np.partition(sample, picks)[picks].tolist()
        # A computed slope is off by a few ulps, so the cuts stand that far back.
        slack = [8 * EPSILON * min(abs(slope), sys.float_info.max) + tiny for slope in (low, high)]
        if stride == 1 or within.high - within.low <= 4 * min(slack):
            return estimates
        for cut in np.nan_to_num([low - slack[0], high + slack[1]]).tolist():
            if not within.low < cut < within.high:
                continue
            points, count = _crossed(within.points, cut)
            below = within._replace(high=cut, pairs=count)
            above = _Range(cut, within.high, points, within.pairs - count)
            if ranks[0] < count <= ranks[-1]:
                return _select(below, ranks[:1], tiny) + _select(above, [0], tiny)
            if count <= ranks[0]:
                within, ranks = above, [rank - count for rank in ranks]
            else:
                within = below
        if stalled and within is before:
            return estimates
        stalled = 2 * within.pairs > before.pairs


def _exponent(values: np.ndarray) -> int:
    return math.frexp(abs(values[np.isfinite(values)]).max(initial=0))[1]


def tie_sizes(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_counts=True)[1]


def _untied_pairs(sizes: np.ndarray) -> int:
    return (int(sizes.sum()) ** 2 - int(sizes @ sizes)) // 2


class Slopes:
    """Those of the pairs with distinct x."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        order = interruptibly(200 * len(x), np.lexsort, (y, x))
        # Exact, and keeps slopes clear of ``tiny``.
        self._lift = max(min(_exponent(x), 1000) - _exponent(y), 0)
        points = np.empty((len(x), 4))
        points[:, inversions.X], points[:, inversions.Y] = x[order], np.ldexp(y[order], self._lift)
        self.count = _untied_pairs(tie_sizes(x))
        self._every = _Range(-math.inf, math.inf, points, self.count)
        self._tiny = max(1e-290 / min(float(abs(x).max(initial=0)) or 1.0, 1.0), 1e-290)

    def at(self, *ranks: int) -> list[float]:
        """At one rank, or at two adjacent ones."""
        return np.ldexp(_select(self._every, list(ranks), self._tiny), -self._lift).tolist()

    def middle(self) -> list[float]:
        return self.at((self.count - 1) // 2, self.count // 2)

    def rising_less_falling(self) -> int:
        points = self._every.points
        moved, falling = _crossed(points, 0.0)
        x, y = points[:, inversions.X], points[:, inversions.Y]
        firsts = np.flatnonzero(np.r_[True, (x[1:] != x[:-1]) | (y[1:] != y[:-1]), True])
        level = _untied_pairs(np.diff(firsts)) - _untied_pairs(tie_sizes(moved[:, inversions.Y]))
        return self.count - level - 2 * falling
