"""Many quantiles of a long weighted lane: its points are dealt into buckets by value, and only the
buckets in which a quantile falls are sorted.
"""

from math import nan
from typing import NamedTuple

import numpy as np

from .._core.drivers.shards import Task
from .._core.estimator import FOR_EACH, Estimator, those
from .._core.statistic import Statistic
from .._jit.compile import kernel
from .._jit.entry import Entry, family
from .._jit.instructions.bits import bits_of
from .._jit.instructions.memory import address_of, cell, fetch_add, ints_at, rest, row_of, span
from .._jit.instructions.simd import WIDTH, load_padded, minimum, splat, store
from .._jit.types import LENGTH, Floats, FloatTable, Ints, IntTable, LaidOut, Spaces
from .._kernels.block_order import order_block, position_bits
from .._kernels.compensated import Compensated, across_lanes
from .._kernels.missing import NO_RESULT
from .._kernels.samples.listed import as_it_is, scalar_slot
from .._kernels.samples.weighted import GREATEST_TOTAL, LEAST_TOTAL, Weighted, locate, middle
from .._kernels.selection import count_below
from .._kernels.status import FRACTIONAL, HAS_NAN, OUT_OF_RANGE, TOO_FEW
from .steps import Lane, draw_few
from .weighted_scans import WEIGHT_BLOCK, weighted_block, weighted_space

_LEAST_SHARD, _MOST_SHARDS = 1 << 14, 256
_LEAST_BUCKET, _MOST_BUCKETS = 1 << 10, 1 << 10
_DRAWN_PER_BUCKET = 8
_REPEATS_REACH = 3  # No method looks more repeats than this away from its fraction of the total.


class _Dealt(NamedTuple):
    """Each shard has its points in its own stretch, in the order of their buckets."""

    values: Floats
    weights: Floats
    bounds: IntTable  # For each shard, where each bucket begins, and the last ends.

    @kernel
    def piece(self, shard: int, bucket: int) -> tuple[Floats, Floats]:
        start = self.bounds[shard, bucket]
        count = self.bounds[shard, bucket + 1] - start
        return span(self.values, start, count), span(self.weights, start, count)


@kernel
def _find_buckets(values: Floats, tree: Floats, codes: Ints) -> None:
    """Searches that descend together and never branch (Sanders and Winkel 2004, "Super scalar
    sample sort").
    """
    for i in range(len(values)):
        store(codes, i, 1)
    for _ in range(position_bits(len(tree))):
        for i in range(len(values)):
            node = cell(codes, i)
            store(codes, i, 2 * node + (cell(values, i) >= cell(tree, node)))
    for i in range(len(values)):
        store(codes, i, cell(codes, i) - len(tree))


def _as_tree(edges: np.ndarray) -> np.ndarray:
    """Of a power of two of them. Node 1 has the middle one, and node k has 2k and 2k + 1 below."""
    steps = len(edges) >> np.arange(len(edges).bit_length() - 1)
    return np.concatenate([edges[:1], *[edges[step // 2 :: step] for step in steps]])


@Task
def _deal(
    shard: int,
    worker: int,
    spaces: Spaces,
    layout: LaidOut,
    weighting: LaidOut,
    lane: int,
    room: int,
    tree: Floats,
    dealt: _Dealt,
    nans: Ints,
) -> int:
    space, bounds, buffer = row_of(spaces, worker), row_of(dealt.bounds, shard), weighted_space()
    values, weights = span(space, 0, room), span(space, room, room)
    codes = ints_at(address_of(rest(space, 2 * room)), room)
    count, status, stop = 0, 0, minimum((shard + 1) * room, layout[0, LENGTH])
    for bucket in range(len(bounds)):
        store(bounds, bucket, 0)
    for start in range(shard * room, stop, WEIGHT_BLOCK):
        block, factors, gaps, flags = weighted_block(layout, weighting, lane, start, stop, buffer)
        _find_buckets(block, tree, rest(codes, count))
        for i in range(len(block)):
            store(values, count + i, cell(block, i))
            store(weights, count + i, cell(factors, i))
            code = cell(codes, count + i)
            store(bounds, code, cell(bounds, code) + 1)
        if gaps:
            fetch_add(nans, 0, gaps)
        count, status = count + len(block), status | flags
    end = shard * room
    for bucket in range(len(bounds)):
        end += cell(bounds, bucket)
        store(bounds, bucket, end)
    for i in range(count):  # Each bucket fills from its end.
        at = cell(bounds, cell(codes, i)) - 1
        store(bounds, cell(codes, i), at)
        store(dealt.values, at, cell(values, i))
        store(dealt.weights, at, cell(weights, i))
    return status


@Task
def _weigh(bucket: int, worker: int, dealt: _Dealt, sizes: Ints, totals: FloatTable) -> int:
    total, size = Compensated(splat(0.0), splat(0.0)), 0
    for shard in range(len(dealt.bounds)):
        _, weights = dealt.piece(shard, bucket)
        for i in range(0, len(weights), WIDTH):
            total = total.plus(load_padded(weights, i, 0.0), 0.0)
        size += len(weights)
    sizes[bucket], (totals[bucket + 1, 0], totals[bucket + 1, 1]) = size, across_lanes(total)
    return 0


@Entry
def _add_up(totals: FloatTable) -> None:
    """Each row, a total and its error, becomes the sum of those up to it."""
    running = Compensated(0.0, 0.0)
    for row in range(len(totals)):
        running = running.plus(totals[row, 0], totals[row, 1])
        totals[row, 0], totals[row, 1] = running


@Task
def _cumulate(
    shard: int,
    worker: int,
    spaces: Spaces,
    dealt: _Dealt,
    buckets: Ints,
    places: Ints,
    sizes: Ints,
    totals: FloatTable,
    out: FloatTable,
) -> int:
    """Write a bucket's values in order, and their cumulative weights, from its place on."""
    bucket, size, count = buckets[shard], sizes[buckets[shard]], 0
    space, ordered = row_of(spaces, worker), span(row_of(out, 0), places[bucket], size)
    values, weights = span(space, 0, size), span(space, size, size)
    for own in range(len(dealt.bounds)):
        piece, factors = dealt.piece(own, bucket)
        for i in range(len(piece)):
            store(values, count + i, cell(piece, i))
            store(weights, count + i, cell(factors, i))
        count += len(piece)
    order_block(values, ordered)
    running, positions = Compensated(totals[bucket, 0], totals[bucket, 1]), 1 << position_bits(size)
    for rank in range(size):
        i = bits_of(cell(ordered, rank)) & positions - 1
        running = running.plus(cell(weights, i), 0.0)
        store(ordered, rank, cell(values, i))
        store(row_of(out, 1), places[bucket] + rank, running.rounded())
    return 0


class _Cumulated(NamedTuple):
    """Values in order with their cumulative weights, but only those near the quantiles."""

    values: Floats
    cumulative: Floats
    total: float

    anticipate, locate, middle, slot = as_it_is, locate, middle, scalar_slot  # type: ignore[misc]

    @kernel
    def order_pair(self, low: float, high: float) -> tuple[float, float]:
        passed = span(self.cumulative, 0, len(self.cumulative) - 1)  # The last value ends them all.
        first, last = count_below(passed, low, True), count_below(passed, high, True)
        return self.values[first], self.values[last]


def runs_in_buckets(estimator: Estimator) -> bool:
    return estimator.mark == FOR_EACH and estimator.runs_on(Weighted)


@family(those(runs_in_buckets))
def _on_cumulated(estimator: Estimator) -> Entry:
    run = estimator.run

    def on_cumulated(sample: _Cumulated, params: Floats, out: Floats) -> int:
        return run(sample, params, out)

    return Entry(on_cumulated, run.__name__)


def _edges(lane: Lane) -> np.ndarray:
    """Where buckets begin. A common value gets its own; spare ones begin at NaN, and stay empty."""
    count = min(1 << (lane.layout.length // _LEAST_BUCKET).bit_length(), _MOST_BUCKETS)
    drawn = np.sort(draw_few(lane, _DRAWN_PER_BUCKET * count))[::_DRAWN_PER_BUCKET]
    drawn[0] = -np.inf
    drawn[1:] = np.where(drawn[1:] == drawn[:-1], np.nextafter(drawn[1:], np.inf), drawn[1:])
    distinct = np.unique(drawn)
    return np.append(distinct, np.full(count - len(distinct), nan))


def _near(fractions: np.ndarray, passed: np.ndarray, reach: float) -> np.ndarray:
    """Which buckets come within reach of a quantile, by the weight ``passed`` at their bounds."""
    targets, reach = np.sort(fractions, axis=None) * passed[-1], reach + 1e-9 * passed[-1]
    return targets.searchsorted(passed[1:] + reach) > targets.searchsorted(passed[:-1] - reach)


def _ordered(
    dealt: _Dealt, edges: np.ndarray, sizes: np.ndarray, totals: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Two rows: the values of the buckets that are wanted, and their cumulative weights."""
    tied = (edges == np.inf) | (np.nextafter(edges, np.inf) == np.append(edges[1:], nan))
    sizes = np.where(tied, sizes > 0, sizes) * wanted
    places, buckets = sizes.cumsum() - sizes, np.flatnonzero(sizes * ~tied)
    out, ties = np.empty((2, sizes.sum())), np.flatnonzero(sizes * tied)
    out[:, places[ties]] = edges[ties], totals[ties + 1].sum(axis=1)
    arguments, cost = (dealt, buckets, places, sizes, totals, out), 30 * out.shape[1]
    _cumulate.run(len(buckets), 0, cost, *arguments, even=False, space=2 * sizes.max())
    return out


def run_in_buckets(statistic: Statistic, lane: Lane, omit: bool) -> tuple[np.ndarray, int]:
    assert statistic.q is not None
    layout, length, nans = lane.layout, lane.layout.length, np.zeros(1, np.int64)
    room, out = max(_LEAST_SHARD, -(-length // _MOST_SHARDS)), np.empty(statistic.slots)
    with np.errstate(all="ignore"):
        edges, shards = _edges(lane), -(-length // room)
        bounds = np.empty((shards, len(edges) + 1), np.int64)
        dealt = _Dealt(np.empty(length), np.empty(length), bounds)
        arguments = layout.table, layout.weights, lane.number, room, _as_tree(edges), dealt, nans
        status = _deal.run(shards, 0, 10 * length, *arguments, space=3 * room)
        if nans.item() and not omit:
            return np.full(statistic.width, nan), status | HAS_NAN
        sizes, totals = np.empty(len(edges), np.int64), np.zeros((len(edges) + 1, 2))
        _weigh.run(len(edges), 0, length, dealt, sizes, totals, even=False)
        _add_up.call(totals)
        passed = totals.sum(axis=1)
        if not LEAST_TOTAL <= passed[-1] <= GREATEST_TOTAL:
            flag = OUT_OF_RANGE if passed[-1] else TOO_FEW
            return np.full(statistic.width, NO_RESULT), status | flag
        wanted = _near(statistic.q, passed, 0 if status & FRACTIONAL else _REPEATS_REACH)
        values, cumulative = _ordered(dealt, edges, sizes, totals, wanted)
    sample = _Cumulated(values, cumulative, passed[-1])
    status |= _on_cumulated(statistic.estimator).call(sample, statistic.params, out)
    return out[: statistic.width] + 0.0, status  # Which zero is found depends on the edges.
