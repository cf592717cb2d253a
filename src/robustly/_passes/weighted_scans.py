"""Read-only passes over one long lane and its weights."""

from math import nan
from typing import NamedTuple

from numba import types

from .._core.drivers.loading import block_address
from .._core.drivers.shards import Task
from .._jit.compile import kernel
from .._jit.entry import Entry
from .._jit.instructions.memory import (
    AHEAD,
    fetch_add,
    floats_at,
    prefetch,
    rest,
    row_of,
    span,
    stack_array,
)
from .._jit.instructions.records import read_record, write_record
from .._jit.instructions.shuffles import pack
from .._jit.instructions.simd import (
    WIDTH,
    absolute,
    count_true,
    floored,
    load,
    load_padded,
    minimum,
    splat,
    where,
)
from .._jit.types import LENGTH, Floats, FloatTable, Ints, LaidOut
from .._kernels import moments
from .._kernels.samples.weighted import crossings, weighted_moments
from .._kernels.status import FRACTIONAL
from .._kernels.weights import faults_of, keep_weighted, weighed_nans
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
_AT_LOW, _INSIDE, _AT_HIGH, _NANS = range(2 * TERMS, WEIGHING_ROW, TERMS)
WEIGHT_BLOCK = 512
_ROOM = WEIGHT_BLOCK + WIDTH
weighted_space = stack_array(types.float64, 2 * _ROOM)
_NEAR = 2 * _ROOM  # Points gather until they fill a block, as threads queue to hand them in.
_near_space = stack_array(types.float64, 2 * _NEAR)


@kernel
def _read_block(
    layout: LaidOut, weighting: LaidOut, lane: int, start: int, stop: int, space: Floats
) -> tuple[Floats, Floats]:
    """Values and weights, where they lie or else in the two halves of ``space``."""
    count = minimum(WEIGHT_BLOCK, stop - start)
    values = block_address(layout, lane, start, span(space, 0, count))
    weights = block_address(weighting, lane, start, span(space, _ROOM, count))
    return floats_at(values, count), floats_at(weights, count)


@kernel
def weighted_block(
    layout: LaidOut, weighting: LaidOut, lane: int, start: int, stop: int, space: Floats
) -> tuple[Floats, Floats, int, int]:
    """The values that count and their weights, in ``space``; the NaNs; and a status."""
    values, weights = _read_block(layout, weighting, lane, start, stop, space)
    kept, factors = span(space, 0, _ROOM), span(space, _ROOM, _ROOM)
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


@kernel
def _add_to(row: Floats, field: int, sums: moments.Compensated) -> None:
    cells = rest(row, field)
    total, error = moments.accumulate(read_record(sums, cells, WIDTH), sums.total)
    write_record(cells, WIDTH, moments.Compensated(total, error + sums.error))


@kernel
def _keep_inside(
    near: Floats, size: int, bounds: Bounds, row: Floats, kept: FloatTable, cursor: Ints
) -> None:
    """Of ``size`` points in the bracket or at its bounds, with their weights after `_NEAR`."""
    values, weights = span(near, 0, size), span(near, _NEAR, size)
    count, at_low = 0, moments.Compensated(splat(0.0), splat(0.0))
    inside = at_high = at_low
    for i in range(0, len(values), WIDTH):
        x, weight = load_padded(values, i, nan), load_padded(weights, i, 0.0)
        within = (x > bounds.low) & (x < bounds.high)
        at_low = moments.accumulate(at_low, where(x == bounds.low, weight, 0.0))
        inside = moments.accumulate(inside, where(within, weight, 0.0))
        at_high = moments.accumulate(at_high, where((x > bounds.low) ^ within, weight, 0.0))
        pack(near, _NEAR + count, weight, within & (weight > 0))
        count = pack(near, count, x, within & (weight > 0))
    _add_to(row, _AT_LOW, at_low)
    _add_to(row, _INSIDE, inside)
    _add_to(row, _AT_HIGH, at_high)
    at = fetch_add(cursor, 0, count)
    for i in range(count if at + count <= kept.shape[1] else 0):
        kept[0, at + i], kept[1, at + i] = values[i], weights[i]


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
    row, space, near, status, count = row_of(table, shard), weighted_space(), _near_space(), 0, 0
    stop, none = minimum((shard + 1) * shard_length, layout[0, LENGTH]), splat(0.0)
    total = below = moments.Compensated(none, none)
    for start in range(shard * shard_length, stop, WEIGHT_BLOCK):
        values, weights = _read_block(layout, weighting, lane, start, stop, space)
        whole, odd = not status & FRACTIONAL, 0
        for i in range(0, len(values), WIDTH):
            prefetch(values, i + AHEAD)
            prefetch(weights, i + AHEAD)
            value, given = load_padded(values, i, nan), load_padded(weights, i, 0.0)
            x = absolute(value - center) if center == center else value
            weight = where(value == value, given, 0.0)
            odd += count_true(absolute(floored(weight) if whole else weight) != given)
            total = moments.accumulate(total, weight)
            below = moments.accumulate(below, where(x < bounds.low, weight, 0.0))
            pack(near, _NEAR + count, weight, (x >= bounds.low) & (x <= bounds.high))
            count = pack(near, count, x, (x >= bounds.low) & (x <= bounds.high))
        if odd:  # A missing value, a bad weight, or the first fraction.
            status |= faults_of(values, weights)
            row[_NANS] += weighed_nans(values, weights)
        if count >= WEIGHT_BLOCK or start + WEIGHT_BLOCK >= stop:
            _keep_inside(near, count, bounds, row, kept, cursor)
            count = 0
    write_record(row, WIDTH, (total, below))
    return status


@Entry
def merge_weighings(table: FloatTable) -> None:
    """Add the other shards' rows to the first, in twice the precision."""
    for at in range(0, WEIGHING_ROW, TERMS):
        for shard in range(1, len(table)):
            row = row_of(table, shard)
            _add_to(row_of(table, 0), at, moments.Compensated(load(row, at), load(row, at + WIDTH)))


weighted_pair = Entry(crossings)
