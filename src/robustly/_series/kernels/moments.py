"""Exponentially weighted means, variances and covariances.

West (1979), "Updating mean and variance estimates: an improved method". The mean is held as its
distance from the latest value, so constant data has no spread and an offset costs no digits.
"""

import sys
from math import inf, nan
from typing import NamedTuple

import numpy as np
from numba import types

from ..._core.drivers.shards import Task
from ..._jit.compile import kernel
from ..._jit.entry import family
from ..._jit.instructions.memory import cell, floats_at, row_of, span, stack_array
from ..._jit.instructions.records import read_record, write_record
from ..._jit.instructions.shuffles import predecessors, successors
from ..._jit.instructions.simd import (
    WIDTH,
    absolute,
    fma,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from ..._jit.types import Floats, FloatTable, LaidOut, Real
from ..._kernels.missing import NO_RESULT
from ..._statistics.scoring.scores import score_of
from .decay import Decay, Sharing, step_space
from .lanes import Target, fetch, write

MEAN, VARIANCE, DEVIATION, SCORE, COVARIANCE, CORRELATION = range(6)
MEANS, SPREADS, PAIRS = range(3)  # What a kernel keeps track of.
STATE = 15  # The numbers in a `_State`.
_BLOCK = 1024
_LEAST_SQUARE, _GREATEST_SQUARE, _RESCALE = 1e-240, 1e260, 2.0**600
_LEAST_NORMAL = sys.float_info.min
_LEAST_IN_VECTORS = 2 * WIDTH
_blocks, _lanes = stack_array(types.float64, 3 * _BLOCK), stack_array(types.float64, WIDTH)


class Request(NamedTuple):
    result: int
    bias: bool
    least: int
    lead: int  # A piece of a lane starts from nothing this far back,
    resumes: bool  # or else from a state that it is given.


@kernel
def _flushed(value: float) -> float:
    """A subnormal number would never fade further, and is slow."""
    return where(absolute(value) < _LEAST_NORMAL, 0.0, value)


class _Side(NamedTuple):
    """One variable, in halves so that no difference overflows."""

    latest: float
    lag: float  # The mean, less the latest value.
    square: float  # The mean square of the deviations times ``gain``,
    gain: float  # a power of two that keeps it within float64.
    inverse: float

    @kernel
    def departure(self, half: float) -> float:
        return (half - self.latest) - self.lag

    @kernel
    def ready_for(self, departure: float) -> tuple["_Side", float]:
        """Itself with a gain that suits, and how much greater that is."""
        scaled = departure * self.gain
        if _LEAST_SQUARE < self.square + scaled * scaled < _GREATEST_SQUARE:
            return self, 1.0
        size = maximum(absolute(departure), sqrt(self.square) * self.inverse)
        gain = 1 / _RESCALE if size > 1e100 else _RESCALE if 0 < size < 1e-100 else 1.0
        growth = minimum(gain * self.inverse, 1e300)
        return _Side(self.latest, self.lag, self.square * growth * growth, gain, 1 / gain), growth

    @kernel
    def after(self, half: float, keep: float, square: float) -> "_Side":
        lag = fma(keep, self.lag, keep * (self.latest - half))
        return _Side(half, lag, square, self.gain, self.inverse)

    @kernel
    def flushed(self) -> "_Side":
        return _Side(
            self.latest, _flushed(self.lag), _flushed(self.square), self.gain, self.inverse
        )


class _State(NamedTuple):
    x: _Side
    y: _Side
    product: float
    room: float  # 1, less the sum of the squares of each value's share of the weight.
    weight: float  # Of all the values, where a new one has 1.
    fading: float  # Since the latest value.
    seen: float  # Up to the least that is needed.


@kernel
def _empty() -> _State:
    side = _Side(0.0, 0.0, 0.0, 1.0, 1.0)
    return _State(side, side, 0.0, 0.0, 0.0, 1.0, 0.0)


@kernel
def _taking(state: _State, a: float, b: float, fading: float, decay: Decay, tracks: int) -> _State:
    """With one more value or pair, in halves."""
    x, y, product, room, weight, _, count = state
    kept = weight * fading
    share = 1.0 / (kept + 1.0)
    keep, weight = kept * share, kept + 1.0
    if not decay.adjust:
        weight = 1.0 / decay.alpha
        if decay.timed and count > 0:
            keep, share = fading, 1.0 - fading
    x_square = y_square = 0.0
    if tracks != MEANS:
        x, growth = x.ready_for(x.departure(a))
        dx, room = x.departure(a) * x.gain, fma(keep * keep, room, 2 * keep * share)
        x_square = fma(keep, x.square, keep * share * dx * dx)
        if tracks == PAIRS:
            y, other_growth = y.ready_for(y.departure(b))
            dy = y.departure(b) * y.gain
            y_square = fma(keep, y.square, keep * share * dy * dy)
            product = fma(keep, product * growth * other_growth, keep * share * dx * dy)
            y = y.after(b, keep, y_square)
    return _State(x.after(a, keep, x_square), y, product, room, weight, 1.0, count + 1)


@kernel
def _result(state: _State, request: Request, value: float, tracks: int) -> float:
    x, y, room = state.x, state.y, 1.0 if request.bias else state.room
    if state.seen < request.least or (tracks != MEANS and room == 0):
        return NO_RESULT
    if tracks == MEANS:
        return 2 * (x.latest + x.lag)
    if tracks == PAIRS and request.result == COVARIANCE:
        return (
            4
            * (state.product / room * minimum(x.inverse, y.inverse))
            * maximum(x.inverse, y.inverse)
        )
    if tracks == PAIRS:
        spreads = sqrt(x.square) * sqrt(y.square)
        return minimum(maximum(state.product / spreads, -1.0), 1.0) if spreads > 0 else nan
    if request.result == VARIANCE:
        return 4 * (x.square / room * x.inverse) * x.inverse
    deviation = sqrt(x.square / room) * x.inverse
    if request.result == DEVIATION:
        return 2 * deviation
    return score_of(x.departure(0.5 * value), deviation, 0.0)


@kernel
def _one_by_one(
    state: _State,
    xs: Floats,
    ys: Floats,
    steps: Floats,
    decay: Decay,
    request: Request,
    results: Floats,
    tracks: int,
) -> _State:
    """An infinity is missing, as in pandas, or it would never fade."""
    step, factor = nan, 1.0 - decay.alpha
    scores = tracks == SPREADS and request.result == SCORE
    for i in range(len(xs)):
        a, b = cell(xs, i), cell(ys, i) if tracks == PAIRS else 0.0
        if len(steps) and cell(steps, i) != step:
            step = cell(steps, i)
            factor = np.exp2(-step / decay.halflife)
        if scores:
            store(results, i, _result(state, request, a, tracks))
        if absolute(a) < inf and absolute(b) < inf:
            state = _taking(state, 0.5 * a, 0.5 * b, state.fading * factor, decay, tracks)
        elif not decay.ignore_na:
            x, y, product, room, weight, fading, count = state
            state = _State(x, y, product, room, weight, _flushed(fading * factor), count)
        if not scores:
            store(results, i, _result(state, request, a, tracks))
    return state


@kernel
def _delayed(before: Real, now: Real, lanes: int) -> Real:
    for _ in range(lanes):
        before, now = predecessors(before, before), predecessors(before, now)
    return now


class _Filter(NamedTuple):
    """y[i] = factor * y[i - 1] + term[i], a vector at a time, by doubling.

    Kogge and Stone (1973), "A parallel algorithm for the efficient solution of a general class of
    recurrence equations".
    """

    factor: float
    ones: Real
    twos: Real
    fours: Real
    sums: Real

    @kernel
    def fed(self, ones: Real) -> "_Filter":
        square = self.factor * self.factor
        fourth = square * square
        twos = fma(_delayed(self.ones, ones, 1), self.factor, ones)
        fours = fma(_delayed(self.twos, twos, 2), square, twos)
        eights = fma(_delayed(self.fours, fours, 4), fourth, fours)
        return _Filter(self.factor, ones, twos, fours, fma(self.sums, fourth * fourth, eights))

    @kernel
    def last(self) -> float:
        return _last(self.sums)


@kernel
def _last(vector: Real) -> float:
    lanes = _lanes()
    store(lanes, 0, vector)
    return cell(lanes, WIDTH - 1)


@kernel
def _filter(factor: float, start: float) -> _Filter:
    pulse = successors(splat(0.0), splat(start))
    return _Filter(factor, pulse, pulse, pulse, pulse)


@kernel
def _in_vectors(
    state: _State, xs: Floats, factor: float, request: Request, results: Floats, tracks: int
) -> tuple[_State, bool]:
    """The same over even steps, with each sum times the weight. False after a gap or an extreme."""
    side, weight, lanes = state.x, state.weight, _lanes()
    lag, square = _filter(factor, 2 * side.lag * weight), _filter(factor, 4 * side.square * weight)
    room, earlier, gained = _filter(factor * factor, state.room * weight * weight), weight, 0.0
    for lane in range(WIDTH):
        store(lanes, lane, earlier * factor)
        earlier, gained = earlier * factor + 1, (gained + 1) * factor
    eighth = (factor * factor * (factor * factor)) * (factor * factor * (factor * factor))
    kept, before, total = load(lanes, 0), splat(2 * side.latest), splat(weight)
    for i in range(0, len(xs), WIDTH):
        now, total = load(xs, i), kept + 1.0
        lag = lag.fed(kept * (predecessors(before, now) - now))
        if tracks == MEANS:
            store(results, i, now + lag.sums / total)
        else:
            square, room = square.fed(lag.sums * lag.sums / (kept * total)), room.fed(kept + kept)
            variance = square.sums / total if request.bias else square.sums * total / room.sums
            store(results, i, sqrt(variance) if request.result == DEVIATION else variance)
        kept, before = fma(kept, eighth, gained), now
    weight, lagged, squared = _last(total), lag.last(), square.last()
    sound = absolute(lagged) < 1e300
    if tracks != MEANS:
        sound &= _LEAST_SQUARE < squared < _GREATEST_SQUARE or (squared == 0 and lagged == 0)
    side = _Side(0.5 * _last(before), 0.5 * lagged / weight, 0.25 * squared / weight, 1.0, 1.0)
    left = room.last() / (weight * weight) if tracks != MEANS else 0.0
    return _State(side, state.y, 0.0, left, weight, 1.0, state.seen + len(xs)), sound


@kernel
def _advance(
    state: _State,
    xs: Floats,
    ys: Floats,
    steps: Floats,
    decay: Decay,
    request: Request,
    results: Floats,
    tracks: int,
) -> _State:
    """Through rows of one group: a few to get started, whole vectors, and the rest."""
    done, factor = 0, 1.0 - decay.alpha
    may_hurry = tracks != PAIRS and request.result != SCORE and not len(steps) and factor > 1e-6
    while done < len(xs):
        count = len(xs) - done
        if may_hurry and count >= _LEAST_IN_VECTORS:
            if state.seen < request.least or state.fading != 1 or state.x.gain != 1:
                count = WIDTH
            else:
                given, wanted = span(xs, done, count & -WIDTH), span(results, done, count & -WIDTH)
                ahead, may_hurry = _in_vectors(state, given, factor, request, wanted, tracks)
                if may_hurry:
                    state, done, count = ahead, done + len(given), count - len(given)
        a, b, wanted = span(xs, done, count), span(ys, done, count), span(results, done, count)
        own = span(steps, done, count * (len(steps) > 0))
        state = _one_by_one(state, a, b, own, decay, request, wanted, tracks)
        done += count
    x, y, product, room, weight, fading, seen = state
    seen = minimum(seen, float(request.least))
    return _State(x.flushed(), y.flushed(), _flushed(product), room, weight, fading, seen)


@family(lambda: [(tracks,) for tracks in (MEANS, SPREADS, PAIRS)])
def follower(tracks: int) -> Task:
    def follow(
        shard: int,
        worker: int,
        layout: LaidOut,
        other: LaidOut,
        decay: Decay,
        sharing: Sharing,
        request: Request,
        target: Target,
        states: FloatTable,
    ) -> int:
        """A piece of a lane leaves its first and its last state in its row of ``states``."""
        (start, stop), (first, last) = sharing.positions_of(shard), sharing.lanes_of(shard)
        blocks, order, edges, uneven = _blocks(), decay.order, decay.edges, len(decay.ticks) > 0
        for lane in range(first, last):
            group, state = decay.group_at(start), _empty()
            at = maximum(cell(edges, group), start - request.lead)
            if request.resumes:
                state, at = read_record(state, row_of(states, shard), 1), start
            while at < stop:
                if at == start and len(states):
                    write_record(row_of(states, shard), 1, state)
                count = minimum(_BLOCK, (start if at < start else stop) - at)
                xs = ys = floats_at(fetch(layout, lane, at, order, span(blocks, 0, count)), count)
                if tracks == PAIRS:
                    ys = floats_at(
                        fetch(other, lane, at, order, span(blocks, _BLOCK, count)), count
                    )
                results = span(blocks, 2 * _BLOCK, count)
                in_place = at >= start and target.itemsize == 8 and not len(order)
                if in_place:
                    results = floats_at(target.row(0, lane) + 8 * at, count)
                done, steps = 0, span(step_space(), 0, count * uneven)
                if uneven:
                    decay.read_steps(at, steps)
                while done < count:
                    group += cell(edges, group + 1) == at + done
                    if cell(edges, group) == at + done:
                        state = _empty()
                    own = minimum(count - done, cell(edges, group + 1) - at - done)
                    a = span(xs, done, own)
                    b = span(ys, done, own)
                    wanted = span(results, done, own)
                    between = span(steps, done, own * uneven)
                    state = _advance(state, a, b, between, decay, request, wanted, tracks)
                    done += own
                if at >= start and not in_place:
                    write(target, 0, lane, at, order, results)
                at += count
            if len(states):
                write_record(span(row_of(states, shard), STATE, STATE), 1, state)
        return 0

    return Task(follow, ("means", "spreads", "pairs")[tracks])
