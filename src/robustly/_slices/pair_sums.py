"""`select_sums` for long samples, in parallel, and with no working space but a sample of the sums.

Each pass walks the two staircases where the sorted matrix passes two bounds. It counts the sums
before and between them, and samples the latter, from which the next bounds are taken.
"""

import math
from bisect import bisect
from math import inf, nan
from typing import NamedTuple

import numpy as np

from .._core.drivers.ordering import order_in_parallel
from .._core.drivers.sampling import Sampler, batch_space
from .._core.drivers.shards import Task
from .._jit.compile import kernel
from .._jit.instructions.memory import cell, fetch_add, rest
from .._jit.instructions.simd import WIDTH, count_true, load, maximum, minimum, negated
from .._jit.types import Floats, Ints
from .._kernels.pairs import total
from .._kernels.ranks import midpoint

LEAST_SAMPLE = 1 << 12
MARGIN = 1.5  # In roots of the sample's size: three standard deviations of a rank, or more.
_ROWS = 1 << 12


class Sums(NamedTuple):
    """Of ascending ``a`` and ``b``: a[i] + b[j], or else b[j] - a[i], for j from a first column."""

    a: Floats
    b: Floats
    subtracts: bool
    column: int  # The first is column + step * i.
    step: int

    @kernel
    def row(self, number: int) -> tuple[float, int]:
        """Its term and its first column. The terms descend, so the staircases only go right."""
        i = number if self.subtracts else len(self.a) - 1 - number
        return -cell(self.a, i) if self.subtracts else cell(self.a, i), self.column + self.step * i


@kernel
def _search(b: Floats, term: float, bound: float) -> int:
    """How many sums of a row lie before ``bound``. All lie before NaN."""
    low, high = 0, len(b)
    while low < high:
        at = (low + high) >> 1
        low, high = (low, at) if total(cell(b, at), term) >= bound else (at + 1, high)
    return low


@kernel
def _advance(b: Floats, term: float, bound: float, j: int) -> int:
    """The same, where there are ``j`` or a few more."""
    while j + WIDTH <= len(b) and abs(term) < inf:
        passed = count_true(negated(load(b, j) + term >= bound))
        j += passed
        if passed < WIDTH:
            return j
    return j + _search(rest(b, j), term, bound)


@Task
def _walk(
    shard: int, worker: int, sums: Sums, low: float, high: float, sampler: Sampler, counts: Ints
) -> int:
    """Add to the counts of the sums before ``low``, and of those from there to before ``high``."""
    b, batch, (term, _) = sums.b, batch_space(), sums.row(shard * _ROWS)
    left, right = _search(b, term, low), _search(b, term, high)
    below, inside, drawn, due = 0, 0, 0, sampler.due(shard, 0)
    for number in range(shard * _ROWS, minimum((shard + 1) * _ROWS, len(sums.a))):
        term, first = sums.row(number)
        left, right = _advance(b, term, low, left), _advance(b, term, high, right)
        start, stop = maximum(left, first), maximum(right, first)
        below, inside = below + start - first, inside + stop - start
        while due < inside:
            drawn = sampler.add(batch, drawn, total(cell(b, stop - inside + int(due)), term))
            due = sampler.due(shard, drawn)
    sampler.finish(batch, drawn)
    fetch_add(counts, 0, below)
    fetch_add(counts, 1, inside)
    return 0


class _Range(NamedTuple):
    """The ``size`` sums from ``low`` to just before ``high``, which follow ``below`` others."""

    low: float
    high: float
    below: int
    size: int
    sample: np.ndarray | None = None


def _after(value: float) -> float:
    return math.nextafter(value, inf) if value < inf else nan


def _is_one_value(low: float, high: float) -> bool:
    return low == inf or _after(low) == high


def _surveyed(sums: Sums, low: float, high: float, expected: float) -> _Range:
    """It has no sample if there were far more or far fewer sums than expected."""
    size, counts = max(len(sums.a) // 8, LEAST_SAMPLE), np.zeros(3, np.int64)
    stride = 1.0 if expected <= 2 * size else expected / size
    sample, rows = np.empty(0 if _is_one_value(low, high) else 3 * size), len(sums.a)
    arguments = sums, low, high, Sampler(stride, 0, sample, counts[2:]), counts
    _walk.run(-(-rows // _ROWS), 0, 10 * rows, *arguments, even=False)
    below, count, drawn = counts.tolist()
    serves = min(size // 4, count) <= drawn <= len(sample)
    return _Range(low, high, below, count, sample[:drawn] if serves else None)


def _bracket(within: _Range, rank: int, margin: float) -> tuple[float, float, float]:
    """Bounds that probably hold a rank, and about how many sums lie between them."""
    assert within.sample is not None
    sample, size = within.sample, len(within.sample)
    target, reach = (rank - within.below) * size // within.size, int(margin * math.sqrt(size))
    first, last = target - reach, target + reach
    order_in_parallel(sample, np.array([max(first, 0), min(last, size - 1)]))
    low = sample.item(first) if first >= 0 else within.low
    high = _after(sample.item(last)) if last < size else within.high
    return low, high, (2 * reach + 1) * within.size / size


def _select(sums: Sums, within: _Range, ranks: list[int]) -> list[float]:
    stalled = False
    while not _is_one_value(within.low, within.high):
        if within.sample is None:
            within = _surveyed(sums, within.low, within.high, within.size)
            assert within.sample is not None
        if len(within.sample) == within.size:
            places = np.array(ranks) - within.below
            order_in_parallel(within.sample, places)
            return within.sample[places].tolist()
        # Ties can fill the margin. Bounds around one value remove at least that value.
        found = _surveyed(sums, *_bracket(within, ranks[0], 0 if stalled else MARGIN))
        low, high, below, count, _ = within
        end = found.below + found.size
        parts = [
            _Range(low, found.low, below, found.below - below),
            found,
            _Range(found.high, high, end, below + count - end),
        ]
        first, last = (bisect([found.below, end], rank) for rank in (ranks[0], ranks[-1]))
        if first != last:
            return _select(sums, parts[first], ranks[:1]) + _select(sums, parts[last], ranks[1:])
        within, stalled = parts[first], not stalled and 2 * parts[first].size > count
    return [within.low + 0.0] * len(ranks)


def select_long(sums: Sums, low: int, high: int) -> float:
    """The midpoint of equal or adjacent ranks."""
    rows = len(sums.a)
    count = rows * (len(sums.b) - sums.column) - sums.step * (rows * (rows - 1) // 2)
    return float(midpoint(*_select(sums, _Range(-inf, nan, 0, count), [low, high])))
