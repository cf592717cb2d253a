"""Smooths an evenly spaced series that may have gaps, by local constants, lines or medians.

Cleveland, Cleveland, McRae and Terpenning (1990), "STL: a seasonal-trend decomposition procedure
based on loess", section 2.1.
"""

from math import nan
from typing import NamedTuple

from ..._jit.compile import kernel, routine
from ..._jit.instructions.memory import cell, span
from ..._jit.instructions.simd import (
    WIDTH,
    absolute,
    fma,
    lane_sum,
    load,
    load_padded,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from ..._jit.types import Floats, Real
from ..._kernels.ranks import midpoint
from ..._kernels.selection import place_pair

MEDIAN, LINE, LINE_IF_MANY = range(3)
_MANY = 8  # A line through fewer values of a season would follow their noise; they get a constant.
SPACE = 6  # Lengths of the series, each with a vector to spare.
_FITS_PER_WINDOW, _LEAST_JUMP = 12, 4  # A shorter jump saves nothing over vectors.


class Smoother(NamedTuple):
    window: int  # How many of the nearest values make a fit.
    shape: int
    published: bool  # Fit at every point, and judge slopes as the authors' program does.


class _Points(NamedTuple):
    places: Floats
    values: Floats
    weights: Floats


class _Sums(NamedTuple):
    """Of the weights, times powers of the distance from the target; then with the values too."""

    weight: Real
    first: Real
    second: Real
    value: Real
    product: Real

    @kernel
    def plus(self, weight: Real, value: Real, near: Real, once: Real, twice: Real) -> "_Sums":
        pull = weight * value
        return _Sums(
            fma(weight, near, self.weight),
            fma(weight, once, self.first),
            fma(weight, twice, self.second),
            fma(pull, near, self.value),
            fma(pull, once, self.product),
        )

    @kernel
    def fit(self, least_spread: float, otherwise: Real) -> Real:
        """A constant, unless the weighted places are spread widely enough to carry a slope."""
        share = 1.0 / self.weight
        middle, level = self.first * share, self.value * share
        spread = self.second * share - middle * middle
        slope = (self.product * share - middle * level) / spread
        fitted = where(spread > least_spread * least_spread, level - slope * middle, level)
        return where(self.weight > 0, fitted, otherwise)


@kernel
def _no_sums() -> _Sums:
    zero = splat(0.0)
    return _Sums(zero, zero, zero, zero, zero)


@kernel
def _tricube(u: Real) -> Real:
    room = maximum(1.0 - u * u * absolute(u), 0.0)
    return room * room * room


@kernel
def _least_spread(smoother: Smoother, reach: float, count: int, length: int) -> float:
    if smoother.shape == LINE_IF_MANY and count < _MANY:
        return 1e150
    return 0.001 * (length - 1) if smoother.published else 0.05 * reach


@kernel
def median_in_place(values: Floats) -> float:
    low, high = (len(values) - 1) >> 1, len(values) >> 1
    place_pair(values, low, high)
    return midpoint(cell(values, low), cell(values, high))


@routine
def _fit_at(
    points: _Points, left: int, x: float, smoother: Smoother, length: int, spare: Floats
) -> float:
    """From the window that starts at point ``left``. NaN if that has no weight."""
    count = minimum(smoother.window, len(points.places))
    places, values = span(points.places, left, count), span(points.values, left, count)
    if smoother.shape == MEDIAN:
        for i in range(count):
            store(spare, i, cell(values, i))
        return median_in_place(span(spare, 0, count))
    reach = maximum(x - cell(places, 0), cell(places, count - 1) - x)
    reach += (smoother.window - count) >> 1
    weights, inverse, sums = span(points.weights, left, count), 1.0 / reach, _no_sums()
    for i in range(0, count, WIDTH):
        offset = load_padded(places, i, x) - x
        near = where(absolute(offset) < reach, _tricube(offset * inverse), 0.0)
        weight, value = load_padded(weights, i, 0.0), load_padded(values, i, 0.0)
        sums = sums.plus(weight, value, near, near * offset, near * offset * offset)
    a, b, c, d, e = sums
    total = _Sums(lane_sum(a), lane_sum(b), lane_sum(c), lane_sum(d), lane_sum(e))
    return total.fit(_least_spread(smoother, reach, len(points.places), length), nan)


@kernel
def _fit_run(points: _Points, at: int, half: int, taps: Floats, least_spread: float) -> Real:
    """A vector of fits, whose windows are centred and have no gap."""
    sums = _no_sums()
    for tap in range(1, 2 * half):
        weight, value = load(points.weights, at - half + tap), load(points.values, at - half + tap)
        near, once, twice = cell(taps, 3 * tap), cell(taps, 3 * tap + 1), cell(taps, 3 * tap + 2)
        sums = sums.plus(weight, value, near, once, twice)
    return sums.fit(least_spread, load(points.values, at))


@routine
def bridge(series: Floats) -> None:
    """Fill each gap with a straight line, and one at an end with the nearest value."""
    known = -1
    for i in range(len(series)):
        value = cell(series, i)
        if value == value:
            if known < i - 1:
                slope = (value - cell(series, known)) / (i - known) if known >= 0 else 0.0
                for gap in range(known + 1, i):
                    store(series, gap, value - slope * (i - gap))
            known = i
    for gap in range(known + 1, len(series) if known >= 0 else 0):
        store(series, gap, cell(series, known))


@kernel
def _present(series: Floats, weights: Floats, space: Floats) -> _Points:
    pitch, count = len(series) + WIDTH, 0
    places = span(space, 0, pitch)
    values = span(space, pitch, pitch)
    kept = span(space, 2 * pitch, pitch)
    for i in range(len(series)):
        store(places, i, i)
        count += cell(series, i) == cell(series, i)
    if count == len(series):
        return _Points(span(places, 0, count), series, weights)
    count = 0
    for i in range(len(series)):
        store(places, count, i)
        store(values, count, cell(series, i))
        store(kept, count, cell(weights, i))
        count += cell(series, i) == cell(series, i)
    return _Points(span(places, 0, count), span(values, 0, count), span(kept, 0, count))


@kernel
def _jump(smoother: Smoother, count: int) -> int:
    window = minimum(smoother.window, count)
    if smoother.shape == MEDIAN:
        return maximum(window >> 2, 1)
    jump = window // _FITS_PER_WINDOW
    return 1 if smoother.published or jump < _LEAST_JUMP else jump


@routine
def smooth(
    series: Floats, weights: Floats, smoother: Smoother, fitted: Floats, space: Floats
) -> None:
    """``fitted`` may be longer, by as much at each end. Without any value it is all NaN.

    Gaps are bridged, since a line that is fitted on one side of a long gap would run wild in it.
    """
    length, margin, half = len(series), (len(fitted) - len(series)) >> 1, smoother.window >> 1
    points, taps = _present(series, weights, space), span(space, 3 * (length + WIDTH), 3 * length)
    places, count = points.places, len(points.places)
    for i in range(len(fitted)):
        store(fitted, i, nan)
    if count == 0:
        return
    window, jump = minimum(smoother.window, count), _jump(smoother, count)
    in_runs = jump == 1 and smoother.shape != MEDIAN and 2 * half + WIDTH <= count
    for tap in range(2 * half if in_runs else 0):
        near = _tricube((tap - half) / half)
        store(taps, 3 * tap, near)
        store(taps, 3 * tap + 1, near * (tap - half))
        store(taps, 3 * tap + 2, near * (tap - half) * (tap - half))
    i, left = 0, 0
    while i < count:
        at = minimum(i, count - half - WIDTH)
        if in_runs and half <= i < count - half:
            extent = cell(places, at + WIDTH - 1 + half) - cell(places, at - half)
            if extent == 2 * half + WIDTH - 1:
                fits = _fit_run(
                    points, at, half, taps, _least_spread(smoother, half, count, length)
                )
                store(fitted, margin + int(cell(places, at)), fits)
                i, left = at + WIDTH, at + WIDTH - 1 - half
                continue
        x = cell(places, i)
        while left + window < count and x - cell(places, left) > cell(places, left + window) - x:
            left += 1
        fit = _fit_at(points, left, x, smoother, length, taps)
        store(fitted, margin + int(x), fit if fit == fit else cell(points.values, i))
        i = minimum(i + jump, maximum(count - 1, i + 1))
    beyond = margin if margin else minimum(half, count >> 1)
    for side in range(2):
        end = int(cell(places, side * (count - 1)))
        to = minimum(end + beyond, length - 1 + margin) if side else maximum(end - beyond, -margin)
        if to != end:
            fit = _fit_at(points, side * (count - window), float(to), smoother, length, taps)
            store(fitted, margin + to, fit if fit == fit else cell(fitted, margin + end))
    if count < length or jump > 1:
        bridge(fitted)
