"""Sigma clipping of sorted values, where what is kept is one run: alone, or eight at once."""

import sys
from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

from .._jit.compile import kernel, routine
from .._jit.instructions.memory import span
from .._jit.instructions.simd import (
    count_true,
    floored,
    lane_max,
    lane_min,
    maximum,
    minimum,
    splat,
    sqrt,
    where,
)
from .._jit.types import Floats, Real
from .missing import NO_RESULT
from .moments import mean_of, square_scale, std_of
from .order import NORMAL_MAD, median_of, raw_mad_of
from .protocols import Listed
from .ranks import midpoint
from .samples.listed import Columns, in_order
from .selection import count_below

_LARGEST = sys.float_info.max
_ROUNDING = 12**-0.5  # The deviation of the error in a whole number.
LEAST_JUDGED = 3


class Rule(NamedTuple):
    low: float  # In spreads from the centre.
    high: float
    by_mean: bool
    by_mad: bool
    max_iter: int


class Described(NamedTuple):
    mean: Real
    median: Real
    std: Real


class Clipped(NamedTuple):
    described: Described
    kept: Real
    lower: Real
    upper: Real


@kernel
def _bounds(rule: Rule, described: Described, spread: Real) -> tuple[Real, Real]:
    """An infinite limit clips nothing, even where the spread is 0."""
    center = described.mean if rule.by_mean else described.median
    lower, upper = center - rule.low * spread, center + rule.high * spread
    return maximum(lower, -_LARGEST), minimum(upper, _LARGEST)


@kernel
def _is_small(size: Real, reaches: Floats) -> Real:
    """``reaches`` has a pair, low and high, for each size at which the rule could clip nothing."""
    return (size >= LEAST_JUDGED) & (size < len(reaches) >> 1)


@kernel
def _limit_for(value: Real, others: Described, reach: Real) -> Real:
    """Whole numbers that happen to be equal are still only known to within their rounding."""
    whole = (floored(value) == value) & (floored(others.median) == others.median)
    return others.mean + reach * where(whole & (others.std == 0), _ROUNDING, others.std)


@kernel
def between(ordered: Floats, lower: float, upper: float) -> Listed:
    first = count_below(ordered, lower, False)
    return in_order(span(ordered, first, maximum(count_below(ordered, upper, True) - first, 0)))


@routine
def describe(kept: Listed) -> Described:
    if kept.size() == 0:
        return Described(NO_RESULT, NO_RESULT, NO_RESULT)
    moments = kept.moments()
    return Described(mean_of(moments), median_of(kept), std_of(moments, 0.0))


@routine
def student_bounds(kept: Floats, reaches: Floats) -> tuple[float, float]:
    """Each end is judged against the other values. Grubbs (1950), "Sample criteria"."""
    size = len(kept)
    above = describe(in_order(span(kept, 1, size - 1)))
    below = describe(in_order(span(kept, 0, size - 1)))
    lower = _limit_for(kept[0], above, -reaches[2 * size])
    return lower, _limit_for(kept[size - 1], below, reaches[2 * size + 1])


@kernel
def clip_with(
    between: Callable[[Floats, float, float], Any],
    student_bounds: Callable[[Floats, Floats], tuple[float, float]],
    ordered: Floats,
    rule: Rule,
    reaches: Floats,
) -> Clipped:
    """With functions that suit it, plain Python can run this too."""
    lower, upper, rounds = -_LARGEST, _LARGEST, 0
    kept = between(ordered, lower, upper)
    described, small = describe(kept), _is_small(kept.size(), reaches)
    while kept.size() and rounds < rule.max_iter:
        if small:
            low, high = student_bounds(kept.values, reaches)
            lower, upper = maximum(low, lower), minimum(high, upper)
        elif rule.by_mad:
            lower, upper = _bounds(rule, described, NORMAL_MAD * raw_mad_of(kept, described.median))
        else:
            lower, upper = _bounds(rule, described, described.std)
        before, kept, rounds = kept.size(), between(kept.values, lower, upper), rounds + 1
        if kept.size() == before:
            break
        described = describe(kept)
    # The last bounds may take back a value that an earlier round dropped.
    final = between(ordered, lower, upper)
    if final.size() != kept.size():
        described = describe(final)
    return Clipped(described, float(final.size()), lower, upper)


@kernel
def clip(ordered: Floats, rule: Rule, reaches: Floats) -> Clipped:
    return clip_with(between, student_bounds, ordered, rule, reaches)


class _Runs(NamedTuple):
    """The ranks that each of eight samples keeps."""

    first: Real
    stop: Real


@kernel
def _runs_between(sample: Columns, lower: Real, upper: Real) -> _Runs:
    first, stop = splat(0.0), splat(float(sample.length))
    for rank in range(sample.length):
        if count_true(sample.row(rank) < lower) == 0:
            break
        first += where(sample.row(rank) < lower, 1.0, 0.0)
    for rank in range(sample.length - 1, -1, -1):
        if count_true(sample.row(rank) > upper) == 0:
            break
        stop -= where(sample.row(rank) > upper, 1.0, 0.0)
    return _Runs(first, stop)


@kernel
def _values_at(sample: Columns, ranks: Real) -> Real:
    values = splat(0.0)
    for rank in range(
        maximum(int(lane_min(ranks)), 0), minimum(int(lane_max(ranks)) + 1, sample.length)
    ):
        values = where(ranks == rank, sample.row(rank), values)
    return values


@kernel
def _describe_runs(sample: Columns, runs: _Runs) -> Described:
    """The mean is within a deviation of the median, so sums about that lose at most a bit."""
    size, middle = runs.stop - runs.first, 0.5 * (runs.first + runs.stop)
    below, above = _values_at(sample, floored(middle - 0.5)), _values_at(sample, floored(middle))
    low, high = _values_at(sample, runs.first), _values_at(sample, runs.stop - 1)
    median, scale = midpoint(below, above), square_scale(low, high)
    linear, square = splat(0.0), splat(0.0)
    for rank in range(sample.length):
        x = sample.row(rank)
        deviation = where((x >= low) & (x <= high), x * scale - median * scale, 0.0)
        linear, square = linear + deviation, square + deviation * deviation
    offset = linear / size
    mean = where(scale < 1, (median * scale + offset) / scale, median + offset / scale)
    std = sqrt(maximum(square / size - offset * offset, 0.0)) / scale
    some = size > 0
    return Described(
        where(some, mean, NO_RESULT), where(some, median, NO_RESULT), where(some, std, NO_RESULT)
    )


@kernel
def _deviations_at(sample: Columns, runs: _Runs, center: Real, ranks: Real) -> Real:
    """As `Columns.deviation`, within each sample's run and at a rank of its own."""
    found = splat(0.0)
    for rank in range(maximum(int(lane_min(ranks)), 0), int(lane_max(ranks)) + 1):
        least = splat(inf)
        for i in range(sample.length - rank if count_true(ranks == rank) else 0):
            reach = maximum(center - sample.row(i), sample.row(i + rank) - center)
            least = minimum(where((runs.first <= i) & (runs.stop > i + rank), reach, inf), least)
        found = where(ranks == rank, least, found)
    return found


@kernel
def _mads(sample: Columns, runs: _Runs, center: Real) -> Real:
    half = 0.5 * (runs.stop - runs.first)
    below = _deviations_at(sample, runs, center, floored(half - 0.5))
    return NORMAL_MAD * midpoint(below, _deviations_at(sample, runs, center, floored(half)))


@kernel
def _student_bounds_of_runs(sample: Columns, runs: _Runs, reaches: Floats) -> tuple[Real, Real]:
    sizes, down, up = runs.stop - runs.first, splat(inf), splat(inf)
    for size in range(LEAST_JUDGED, minimum(len(reaches) >> 1, sample.length + 1)):
        down = where(sizes == size, reaches[2 * size], down)
        up = where(sizes == size, reaches[2 * size + 1], up)
    above = _describe_runs(sample, _Runs(runs.first + 1, runs.stop))
    below = _describe_runs(sample, _Runs(runs.first, runs.stop - 1))
    lower = _limit_for(_values_at(sample, runs.first), above, 0.0 - down)
    return lower, _limit_for(_values_at(sample, runs.stop - 1), below, up)


@kernel
def clip_columns(sample: Columns, rule: Rule, reaches: Floats) -> Clipped:
    """`clip` on vectors. A sample that has settled goes on giving the same bounds."""
    lower, upper, rounds = splat(-_LARGEST), splat(_LARGEST), 0
    runs = _runs_between(sample, lower, upper)
    settled, small = False, _is_small(runs.stop - runs.first, reaches)
    while True:
        described = _describe_runs(sample, runs)
        if settled:
            return Clipped(described, runs.stop - runs.first, lower, upper)
        spread = _mads(sample, runs, described.median) if rule.by_mad else described.std
        low, high = _bounds(rule, described, spread)
        if count_true(small):
            least, most = _student_bounds_of_runs(sample, runs, reaches)
            low = where(small, maximum(least, lower), low)
            high = where(small, minimum(most, upper), high)
        some = runs.stop > runs.first
        lower, upper = where(some, low, lower), where(some, high, upper)
        final, rounds = _runs_between(sample, lower, upper), rounds + 1
        if count_true((final.first != runs.first) | (final.stop != runs.stop)) == 0:
            return Clipped(described, runs.stop - runs.first, lower, upper)
        first = maximum(final.first, runs.first)
        stop = maximum(minimum(final.stop, runs.stop), first)
        dropped = count_true(stop - first < runs.stop - runs.first)
        settled = dropped == 0 or rounds == rule.max_iter
        runs = final if settled else _Runs(first, stop)
