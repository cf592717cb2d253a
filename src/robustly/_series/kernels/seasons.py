"""Takes a series apart into a trend, seasons and what is left.

Cleveland, Cleveland, McRae and Terpenning (1990), "STL: a seasonal-trend decomposition procedure
based on loess"; for several periods, Bandara, Hyndman and Bergmeir (2021), "MSTL".
"""

from math import inf, nan, pi
from typing import NamedTuple

from ..._core.drivers.shards import Task
from ..._jit.compile import kernel, routine
from ..._jit.instructions.memory import cell, floats_at, rest, row_of, span
from ..._jit.instructions.records import as_number
from ..._jit.instructions.simd import WIDTH, absolute, maximum, minimum, store, where
from ..._jit.types import LENGTH, Floats, IntTable, LaidOut, Spaces
from ..._kernels.missing import NO_RESULT
from ..._kernels.ranks import EPSILON
from ..._kernels.selection import place_pair
from . import loess
from .lanes import Target, fetch, write
from .loess import LINE, LINE_IF_MANY, MEDIAN, Smoother, bridge, median_in_place, smooth

PERIOD, SEASONAL, TREND, SLOT = range(4)  # The columns of a recipe's periods.
TREND_SLOT, RESIDUAL_SLOT, SEASONS_SLOT = range(3)

_PUBLISHED_ROUNDS, _OWN_ROUNDS = 16, 5  # Of reweighting.
_LEAST_WEIGHT = 1e-6
_MOST_CHANGES = 0.75  # The share of values that differ from those a period before, in coarse data.
_FINEST = 1e-3  # Of a typical step from one row to the next.


class Recipe(NamedTuple):
    periods: IntTable  # Ascending, and each at most half of the length.
    published: bool
    robust: bool

    @kernel
    def pitch(self, length: int) -> int:
        return length + 2 * self.periods[len(self.periods) - 1, PERIOD] + WIDTH

    def space(self, length: int) -> int:
        return (8 + len(self.periods) + loess.SPACE) * self.pitch(length)


class _Lane(NamedTuple):
    data: Floats
    weights: Floats
    ones: Floats
    left: Floats  # The data less some of its parts.
    parts: Floats  # Each season, and then the trend.
    cycle: Floats  # These three reach a period past each end.
    first: Floats
    second: Floats
    spare: Floats


@kernel
def _divided(space: Floats, length: int, recipe: Recipe) -> _Lane:
    pitch, parts = recipe.pitch(length), len(recipe.periods) + 1
    return _Lane(
        span(space, 0, length),
        span(space, pitch, length),
        span(space, 2 * pitch, length),
        span(space, 3 * pitch, length),
        span(space, 7 * pitch, parts * length),
        span(space, 4 * pitch, pitch),
        span(space, 5 * pitch, pitch),
        span(space, 6 * pitch, pitch),
        rest(space, (7 + parts) * pitch),
    )


@routine
def _fill(row: Floats, value: float) -> None:
    for i in range(len(row)):
        store(row, i, value)


@routine
def _take_away(data: Floats, parts: Floats, spared: int, left: Floats) -> None:
    """All the parts but one."""
    length, source = len(data), data
    for part in range(len(parts) // length):
        if part != spared:
            taken = span(parts, part * length, length)
            for i in range(length):
                store(left, i, cell(source, i) - cell(taken, i))
            source = left


@routine
def _smooth_phases(lane: _Lane, part: int, period: int, smoother: Smoother) -> None:
    """Each place in the cycle by itself, reaching a period past both ends."""
    _take_away(lane.data, lane.parts, part, lane.left)
    length, has_holes = len(lane.data), False
    for phase in range(period):
        count = (length - 1 - phase) // period + 1
        own, weights = span(lane.first, 0, count), span(lane.first, count, count)
        for i in range(count):
            store(own, i, cell(lane.left, phase + i * period))
            store(weights, i, cell(lane.weights, phase + i * period))
        fitted = span(lane.second, 0, count + 2)
        smooth(own, weights, smoother, fitted, lane.spare)
        for i in range(count + 2):
            store(lane.cycle, phase + i * period, cell(fitted, i))
        has_holes |= cell(fitted, 0) != cell(fitted, 0)
    if has_holes:  # A phase that is never seen lies between its neighbours.
        bridge(span(lane.cycle, 0, length + 2 * period))


@routine
def _moving_average(series: Floats, window: int, averages: Floats) -> None:
    total, share = 0.0, 1.0 / window
    for i in range(window):
        total += cell(series, i)
    store(averages, 0, total * share)
    for i in range(1, len(averages)):
        total += cell(series, i + window - 1) - cell(series, i - 1)
        store(averages, i, total * share)


@routine
def _fit_season(lane: _Lane, recipe: Recipe, part: int, shape: int) -> None:
    """Steps 1 to 4 of the inner loop: what is slow in the smoothed cycle is left to the trend."""
    own, length = row_of(recipe.periods, part), len(lane.data)
    period, season = own[PERIOD], span(lane.parts, part * length, length)
    _smooth_phases(lane, part, period, Smoother(own[SEASONAL], shape, recipe.published))
    if shape == MEDIAN:
        _fill(season, 0.0)
    else:
        low = span(lane.first, 0, length)
        _moving_average(lane.cycle, period, span(lane.first, 0, length + period + 1))
        _moving_average(lane.first, period, span(lane.second, 0, length + 2))
        _moving_average(lane.second, 3, low)
        low_pass = Smoother((period + 1) | 1, as_number(LINE), recipe.published)
        smooth(low, lane.ones, low_pass, season, lane.spare)
    for i in range(length):
        store(season, i, cell(lane.cycle, period + i) - cell(season, i))


@kernel
def _straighten_ends(data: Floats, trend: Floats, window: int) -> None:
    """Running medians go flat at the ends. As in Tukey's end-value rule, they follow the slope."""
    first, last = 0, len(data) - 1
    while first < last and cell(data, first) != cell(data, first):
        first += 1
    while first < last and cell(data, last) != cell(data, last):
        last -= 1
    reach = 3 * window // 4 + 1
    run = minimum(window, last - first - 2 * reach)
    for side in range(2 if 2 * run >= window else 0):
        at, outward = (last - reach, 1) if side else (first + reach, -1)
        slope = (cell(trend, at) - cell(trend, at - outward * run)) / run
        for step in range(1, reach + 1):
            store(trend, at + outward * step, cell(trend, at) + step * slope)


@routine
def _fit_trend(lane: _Lane, recipe: Recipe, window: int, shape: int) -> None:
    part, length = len(recipe.periods), len(lane.data)
    _take_away(lane.data, lane.parts, part, lane.left)
    smoother, trend = Smoother(window, shape, recipe.published), rest(lane.parts, part * length)
    smooth(lane.left, lane.weights, smoother, trend, lane.spare)
    if shape == MEDIAN:
        _straighten_ends(lane.data, trend, window)


@routine
def _middle(values: Floats, spare: Floats, of_sizes: bool) -> float:
    """The median of those that are present."""
    count = 0
    for i in range(len(values)):
        value = cell(values, i)
        store(spare, count, absolute(value) if of_sizes else value)
        count += value == value
    return median_in_place(span(spare, 0, count)) if count else nan


@routine
def _grain(data: Floats, period: int, spare: Floats) -> float:
    """The least scale that residuals may be judged by.

    Where the data mostly repeats itself exactly, as counts and coarse sensors do, or has no noise,
    the MAD of the residuals tells only how well the fit has converged.
    """
    pairs, changes, grain = 0, 0, 0.0
    for i in range(period, len(data)):
        change = absolute(cell(data, i) - cell(data, i - period))
        store(spare, changes, change)
        pairs, changes = pairs + (change < inf), changes + (0 < change < inf)
    if 2 < changes <= _MOST_CHANGES * pairs:
        middle = (changes - 3) >> 1  # One wild value makes two changes, and must not decide it.
        place_pair(span(spare, 0, changes), middle, middle)
        grain = cell(spare, middle) * (changes / pairs) * pi**0.5 / 2
    steps = span(spare, 0, len(data) - 1)
    for i in range(len(steps)):
        step = absolute(cell(data, i + 1) - cell(data, i))
        store(steps, i, where(step < inf, step, nan))
    return maximum(_FINEST * _middle(steps, steps, True), grain)


@Task
def find_grains(
    shard: int, worker: int, spaces: Spaces, layout: LaidOut, period: int, grains: Floats
) -> int:
    length, space = layout[0, LENGTH], row_of(spaces, worker)
    address = fetch(layout, shard, 0, span(layout, 0, 0), span(space, 0, length))
    store(grains, shard, _grain(floats_at(address, length), period, rest(space, length)))
    return 0


@kernel
def _reweigh(lane: _Lane, published: bool, grain: float) -> None:
    """Bisquare weights. Ours never reach 0, so that a window of outliers still has a fit."""
    _take_away(lane.data, lane.parts, -1, lane.left)
    limit = 6 * _middle(lane.left, lane.spare, True)
    limit = limit if published else maximum(limit, 6 * grain)
    for i in range(len(lane.data)):
        u = absolute(cell(lane.left, i)) / limit
        weight = where(u <= 0.001, 1.0, where(u <= 0.999, (1 - u * u) * (1 - u * u), 0.0))
        least = where(published, 0.0, maximum(_LEAST_WEIGHT / maximum(u * u, 1.0), 1e-300))
        store(lane.weights, i, where(limit > 0, maximum(weight, least), 1.0))


@kernel
def _start_from_medians(lane: _Lane, recipe: Recipe) -> None:
    """In a first fit by least squares, a large spike would cost its neighbours their weight."""
    longest = row_of(recipe.periods, len(recipe.periods) - 1)
    for again in range(3):
        _fit_trend(lane, recipe, longest[TREND if again else PERIOD], MEDIAN)
        for part in range(len(recipe.periods) if again < 2 else 0):
            _fit_season(lane, recipe, part, MEDIAN)


@kernel
def _iterate(lane: _Lane, recipe: Recipe, first: int, stop: int, grain: float) -> None:
    """The outer loop, for some of the seasons."""
    rounds = _PUBLISHED_ROUNDS if recipe.published else _OWN_ROUNDS
    _fill(rest(lane.parts, len(recipe.periods) * len(lane.data)), 0.0)
    _fill(lane.weights, 1.0)
    starts_robustly = recipe.robust and not recipe.published
    if starts_robustly:
        _start_from_medians(lane, recipe)
    for done in range(rounds if recipe.robust else 1):
        if done or starts_robustly:
            _reweigh(lane, recipe.published, grain)
        for _ in range(2 if recipe.robust else 5):
            for part in range(first, stop):
                _fit_season(lane, recipe, part, LINE if recipe.published else LINE_IF_MANY)
            _fit_trend(lane, recipe, recipe.periods[stop - 1, TREND], LINE)


@kernel
def _take_apart(lane: _Lane, recipe: Recipe, grain: float) -> None:
    """As published, each season is fitted twice by itself. Otherwise all share their weights."""
    _fill(lane.parts, 0.0)
    _fill(lane.ones, 1.0)
    seasons = len(recipe.periods)
    in_turn = recipe.published and seasons > 1
    for turn in range(2 * seasons if in_turn else 1):
        first = turn % seasons
        _iterate(lane, recipe, first, first + 1 if in_turn else seasons, grain)


@Task
def decompose_lanes(
    shard: int, worker: int, spaces: Spaces, layout: LaidOut, recipe: Recipe, target: Target
) -> int:
    """A shard is a lane. Infinities are left out of the fit, and stay in the residuals."""
    length, seasons, in_order = target.length, len(recipe.periods), span(layout, 0, 0)
    lane = _divided(row_of(spaces, worker), length, recipe)
    data, trend, total = lane.data, rest(lane.parts, seasons * length), lane.ones
    given = floats_at(fetch(layout, shard, 0, in_order, lane.left), length)
    for i in range(length):
        value = cell(given, i)
        store(data, i, where(absolute(value) < inf, value, nan))
    center = _middle(data, lane.spare, False)
    if center != center:
        _fill(data, NO_RESULT)
        for slot in range(SEASONS_SLOT + seasons + (seasons > 1)):
            write(target, slot, shard, 0, in_order, data)
        return 0
    for i in range(length):
        store(data, i, cell(data, i) - center)
    rounding = 8 * EPSILON * absolute(center) + 1e-12 * _middle(data, lane.spare, True)
    grain = _grain(data, recipe.periods[seasons - 1, PERIOD], lane.spare)
    _take_apart(lane, recipe, maximum(grain, maximum(rounding, 1e-300)))
    _fill(total, 0.0)
    for part in range(seasons):
        season = span(lane.parts, part * length, length)
        write(target, recipe.periods[part, SLOT], shard, 0, in_order, season)
        for i in range(length):
            store(total, i, cell(total, i) + cell(season, i))
    if seasons > 1:
        write(target, SEASONS_SLOT, shard, 0, in_order, total)
    given = floats_at(fetch(layout, shard, 0, in_order, lane.left), length)
    for i in range(length):
        residual = (cell(given, i) - center) - cell(total, i) - cell(trend, i)
        store(data, i, where(absolute(residual) <= rounding, 0.0, residual))
        store(trend, i, cell(trend, i) + center)
    write(target, TREND_SLOT, shard, 0, in_order, trend)
    write(target, RESIDUAL_SLOT, shard, 0, in_order, data)
    return 0
