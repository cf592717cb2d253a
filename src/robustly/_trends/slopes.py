"""Narrows a range of slopes around the median of all pairs' slopes."""

import math
import sys
from typing import NamedTuple, cast

import numpy as np

from .._core.drivers.sampling import Sampler
from .._kernels.ranks import EPSILON
from . import inversions
from .kendall import Kendall, Ties, variances

LEAST_SAMPLE = 1 << 13


class _Range(NamedTuple):
    low: float
    high: float
    points: np.ndarray  # In their order at ``low``.
    pairs: int  # With slopes in the range.
    bounds: np.ndarray  # Of the seasons among the points.
    room: np.ndarray  # To sort in.


def _crossed(within: _Range, slope: float) -> tuple[np.ndarray, int]:
    return inversions.cross(within.points, within.bounds, slope, within.room)


def _sampled(within: _Range, size: int) -> np.ndarray:
    """About so many of the slopes in a range, or all if there are no more."""
    room = np.empty(size + inversions.shard_count(len(within.points)))
    sampler = Sampler(max(1.0, within.pairs / size), 0, room, np.zeros(1, np.int64))
    inversions.cross(within.points, within.bounds, within.high, within.room, sampler)
    return room[: sampler.size.item()]


def _select(within: _Range, ranks: list[int], tiny: float) -> list[float]:
    """The slopes at one rank, or at two adjacent ones."""
    size, stalled = max(len(within.points) // 4, LEAST_SAMPLE), False
    own = np.empty_like(within.points)
    while True:
        before, sample = within[:2], _sampled(within, size)
        pairs, margin = within.pairs, 0.0 if stalled else math.sqrt(size)
        stride = 1 if pairs <= size else pairs / len(sample)
        places = [ranks[0] / stride - margin, ranks[0] / stride + margin, *np.divide(ranks, stride)]
        picks = np.clip(places, 0, len(sample) - 1).astype(int)
        sample.partition(picks)
        low, high, *estimates = sample[picks].tolist()
        # A computed slope is off by a few ulps, so the cuts stand that far back.
        slack = [8 * EPSILON * min(abs(slope), sys.float_info.max) + tiny for slope in (low, high)]
        if pairs <= size or within.high - within.low <= 4 * min(slack):
            return estimates
        for cut in np.nan_to_num([low - slack[0], high + slack[1]]).tolist():
            if not within.low < cut < within.high:
                continue
            moved, count = _crossed(within, cut)
            below = within._replace(high=cut, pairs=count)
            above = within._replace(low=cut, points=own, pairs=within.pairs - count)
            if ranks[0] < count <= ranks[-1]:
                above = above._replace(points=inversions.keep(moved, np.empty_like(own)))
                return _select(below, ranks[:1], tiny) + _select(above, [0], tiny)
            if count <= ranks[0]:
                inversions.keep(moved, own)
                within, ranks = above, [rank - count for rank in ranks]
            else:
                within = below
        if stalled and within[:2] == before:
            return estimates
        stalled = 2 * within.pairs > pairs


def _exponent(values: np.ndarray) -> int:
    return math.frexp(abs(values[np.isfinite(values)]).max(initial=0))[1]


def _run_bounds(*columns: np.ndarray) -> np.ndarray:
    """Of the runs of rows that are equal in every column."""
    starts = np.ones(len(columns[0]) + 1, bool)
    starts[1:-1] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return np.flatnonzero(starts)


def _pairs_within(bounds: np.ndarray) -> int:
    sizes = np.diff(bounds)
    return int(sizes @ (sizes - 1)) // 2


def _tied_pairs(*columns: np.ndarray) -> int:
    """Of rows that are equal in every column. Rows without a twin take no memory."""
    repeats = np.all([column[1:] == column[:-1] for column in columns], axis=0)
    edges = np.flatnonzero(np.diff(repeats, prepend=False, append=False))
    others = edges[1::2] - edges[::2]
    return int(others @ (others + 1)) // 2


class Slopes:
    """Those of the pairs with distinct x, and of the same season if there are ``seasons``."""

    def __init__(self, x: np.ndarray, y: np.ndarray, seasons: np.ndarray | None = None) -> None:
        order = slice(None) if seasons is None else seasons.argsort(kind="stable")
        self._seasons = np.zeros(len(x), np.int8) if seasons is None else seasons[order]
        # Exact, and keeps slopes clear of ``tiny``.
        self._lift = max(min(_exponent(x), 1000) - _exponent(y), 0)
        self._tiny = max(1e-290 / min(float(abs(x).max(initial=0)) or 1.0, 1.0), 1e-290)
        bounds = _run_bounds(self._seasons)
        points = np.stack([x[order], np.ldexp(y[order], self._lift)], axis=1, dtype=np.float64)
        room = inversions.room_for(len(points))
        inversions.keep(inversions.cross(points, bounds, -math.inf, room)[0], points)
        self.count = _pairs_within(bounds) - _tied_pairs(self._seasons, points[:, inversions.X])
        self._every = _Range(-math.inf, math.inf, points, self.count, bounds, room)

    def at(self, *ranks: int) -> list[float]:
        """At one rank, or at two adjacent ones."""
        return np.ldexp(_select(self._every, list(ranks), self._tiny), -self._lift).tolist()

    def middle(self) -> list[float]:
        return self.at((self.count - 1) // 2, self.count // 2)

    def _ties(self, runs: np.ndarray) -> Ties:
        """With an entry for each season."""
        t, firsts = np.diff(runs).astype(np.float64), runs.searchsorted(self._every.bounds[:-1])
        return Ties(*np.add.reduceat([t * (t - 1), t * (t - 1) * (t - 2)], firsts, axis=1))

    def kendall(self) -> Kendall:
        points, sizes = self._every.points, np.diff(self._every.bounds).astype(np.float64)
        moved, falling = _crossed(self._every, 0.0)
        x_runs = _run_bounds(self._seasons, points[:, inversions.X])
        y_runs = _run_bounds(self._seasons, moved[:, inversions.Y])
        level = _pairs_within(y_runs) - _tied_pairs(self._seasons, *points.T)
        each = variances(cast(float, sizes), self._ties(x_runs), self._ties(y_runs))
        score = self.count - level - 2 * falling
        return Kendall(self.count, float(score), *np.sum(each, axis=1).tolist())
