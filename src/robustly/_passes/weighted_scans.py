"""Read-only passes over one long lane and its weights."""

from math import nan
from typing import NamedTuple

from numba import types

from .._core.drivers.loading import block_address
from .._core.drivers.shards import Task
from .._jit.compile import kernel
from .._jit.entry import Entry
from .._jit.instructions.memory import fetch_add, floats_at, rest, row_of, span, stack_array
from .._jit.instructions.records import write_record
from .._jit.instructions.shuffles import pack
from .._jit.instructions.simd import WIDTH, absolute, load, load_padded, minimum, splat, where
from .._jit.types import LENGTH, Floats, FloatTable, Ints, LaidOut
from .._kernels import moments
from .._kernels.samples.weighted import crossings, weighted_moments
from .._kernels.weights import keep_weighted
from .scans import Bounds


class Weighing(NamedTuple):
    """The weight that lies where, for one bracket."""

    total: float = 0.0
    below: float = 0.0
    at_low: float = 0.0
    inside: float = 0.0
    at_high: float = 0.0
    nans: float = 0.0  # A count.


# A shard leaves each field as this many terms: a vector of sums, and their errors.
TERMS = 2 * WIDTH
WEIGHING_ROW = TERMS * len(Weighing._fields)
WEIGHT_BLOCK = 512
weighted_space = stack_array(types.float64, 2 * (WEIGHT_BLOCK + WIDTH))


@kernel
def weighted_block(
    layout: LaidOut, weighting: LaidOut, lane: int, start: int, stop: int, space: Floats
) -> tuple[Floats, Floats, int, int]:
    """The values that count and their weights, in ``space``; the NaNs; and a status."""
    count, room = minimum(WEIGHT_BLOCK, stop - start), WEIGHT_BLOCK + WIDTH
    kept, factors = span(space, 0, room), span(space, room, room)
    values = floats_at(block_address(layout, lane, start, span(kept, 0, count)), count)
    weights = floats_at(block_address(weighting, lane, start, span(factors, 0, count)), count)
    present, nans, status = keep_weighted(values, weights, kept, factors)
    return span(kept, 0, present), span(factors, 0, present), nans, status


@Task
def add_weighted_moments(
    shard: int,
    worker: int,
    layout: LaidOut,
    weighting: LaidOut,
    lane: int,
    shard_length: int,
    table: FloatTable,
) -> int:
    """Rows are as for `add_moments`."""
    row, space, status = row_of(table, shard), weighted_space(), 0
    stop = minimum((shard + 1) * shard_length, layout[0, LENGTH])
    for start in range(shard * shard_length, stop, WEIGHT_BLOCK):
        values, weights, nans, flags = weighted_block(layout, weighting, lane, start, stop, space)
        moments.merge_into(row, weighted_moments(values, weights))
        row[moments.FIELDS] += nans
        status |= flags
    return status


@Task
def weigh_bracket(
    shard: int,
    worker: int,
    layout: LaidOut,
    weighting: LaidOut,
    lane: int,
    shard_length: int,
    table: FloatTable,
    center: float,
    bounds: Bounds,
    kept: FloatTable,
    cursor: Ints,
) -> int:
    """Sum a `Weighing`, and keep the values strictly inside, and their weights, while they fit."""
    row, space, status = row_of(table, shard), weighted_space(), 0
    stop, none = minimum((shard + 1) * shard_length, layout[0, LENGTH]), splat(0.0)
    total = below = at_low = inside = at_high = moments.Compensated(none, none)
    for start in range(shard * shard_length, stop, WEIGHT_BLOCK):
        values, weights, nans, flags = weighted_block(layout, weighting, lane, start, stop, space)
        status, count = status | flags, 0
        near, near_weights = space, rest(space, WEIGHT_BLOCK + WIDTH)
        row[WEIGHING_ROW - TERMS] += nans
        for i in range(0, len(values), WIDTH):
            x, weight = load_padded(values, i, nan), load_padded(weights, i, 0.0)
            x = absolute(x - center) if center == center else x
            total = moments.accumulate(total, weight)
            below = moments.accumulate(below, where(x < bounds.low, weight, 0.0))
            pack(near_weights, count, weight, (x >= bounds.low) & (x <= bounds.high))
            count = pack(near, count, x, (x >= bounds.low) & (x <= bounds.high))
        values, weights, count = span(near, 0, count), span(near_weights, 0, count), 0
        for i in range(0, len(values), WIDTH):
            x, weight = load_padded(values, i, nan), load_padded(weights, i, 0.0)
            within = (x > bounds.low) & (x < bounds.high)
            at_low = moments.accumulate(at_low, where(x == bounds.low, weight, 0.0))
            inside = moments.accumulate(inside, where(within, weight, 0.0))
            at_high = moments.accumulate(at_high, where((x > bounds.low) ^ within, weight, 0.0))
            pack(near_weights, count, weight, within)
            count = pack(near, count, x, within)
        at = fetch_add(cursor, 0, count)
        for i in range(count if at + count <= kept.shape[1] else 0):
            kept[0, at + i], kept[1, at + i] = near[i], near_weights[i]
    write_record(row, WIDTH, (total, below, at_low, inside, at_high))
    return status


@Entry
def merge_weighings(table: FloatTable) -> None:
    """Add the other shards' rows to the first, in twice the precision."""
    merged = row_of(table, 0)
    for at in range(0, WEIGHING_ROW, TERMS):
        sums = moments.Compensated(load(merged, at), load(merged, at + WIDTH))
        for shard in range(1, len(table)):
            total, error = moments.accumulate(sums, load(row_of(table, shard), at))
            sums = moments.Compensated(total, error + load(row_of(table, shard), at + WIDTH))
        write_record(rest(merged, at), WIDTH, sums)


weighted_pair = Entry(crossings)
