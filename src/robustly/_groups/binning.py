"""Adds each value's deviation from its group's anchor, and its square, to that group's sums."""

from math import nan

from numba import types

from .._core.drivers.loading import block_address
from .._core.drivers.running_sums import BLOCK, Sums
from .._core.drivers.shards import Task
from .._jit.compile import kernel
from .._jit.entry import Entry
from .._jit.instructions.memory import cell, floats_at, prefetch, row_of, span, stack_array
from .._jit.instructions.records import write_record
from .._jit.instructions.shuffles import add_pair
from .._jit.instructions.simd import (
    WIDTH,
    absolute,
    lane_max,
    lane_min,
    lane_sum,
    load_padded,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from .._jit.types import Floats, FloatTable, Ints, LaidOut, ShortInts
from .._kernels.missing import is_true_nan
from .._kernels.moments import NARROW, WIDE
from .._kernels.samples.weighted import GREATEST_TOTAL, LEAST_TOTAL
from .._kernels.status import OK, OUT_OF_RANGE
from .._kernels.weights import faults_of

_block_space = stack_array(types.float64, BLOCK + WIDTH)
_weight_space = stack_array(types.float64, BLOCK + WIDTH)


@kernel
def _screen(values: Floats, weights: Floats, omit: bool, kept: Floats, factors: Floats) -> None:
    """Whatever does not count gets a value and a weight of 0. ``weights`` may be empty."""
    for i in range(0, len(values), WIDTH):
        x = load_padded(values, i, 0.0)
        weight = load_padded(weights, i, 0.0) if len(weights) else splat(1.0)
        counts = (x == x) & (weight > 0)
        spoils = counts if omit else is_true_nan(x) & (weight != 0)
        store(kept, i, where(counts | spoils, x, 0.0))
        store(factors, i, where(counts, weight, where(spoils, 1.0, 0.0)))


@kernel
def _sizes_of(values: Floats) -> tuple[float, float, float]:
    """The least size but 0, the greatest, and a sum that is NaN if any value is."""
    least, greatest, total = splat(1.0), splat(1.0), splat(0.0)
    for i in range(0, len(values), WIDTH):
        size = absolute(load_padded(values, i, 1.0))
        least, greatest = minimum(where(size > 0, size, 1.0), least), maximum(size, greatest)
        total += size
    return lane_min(least), lane_max(greatest), lane_sum(total)


@kernel
def _add(pairs: Floats, anchors: Floats, code: int, x: float, weight: float) -> None:
    deviation = x - cell(anchors, code) if len(anchors) else x
    add_pair(pairs, 2 * code, weight * deviation, weight * deviation * deviation)


@Task
def sum_groups(
    shard: int,
    worker: int,
    layout: LaidOut,
    weighting: LaidOut,
    lane: int,
    codes: ShortInts,
    rows: int,
    bins: int,
    anchors: Floats,
    omit: bool,
    tables: FloatTable,
) -> int:
    """A shard's table has a pair of sums for each code, and then a size for each.

    Without weights, that only counts down the rows that are left out. No ``anchors`` means 0.
    """
    table, status, stop = row_of(tables, shard), OK, minimum((shard + 1) * rows, len(codes))
    for i in range(3 * bins):
        store(table, i, 0.0)
    pairs, sizes = span(table, 0, 2 * bins), span(table, 2 * bins, bins)
    kept, factors = _block_space(), _weight_space()
    for start in range(shard * rows, stop, BLOCK):
        count = minimum(BLOCK, stop - start)
        values = floats_at(block_address(layout, lane, start, span(kept, 0, count)), count)
        own, weights = span(codes, start, count), span(factors, 0, 0)
        if len(weighting):
            weights = floats_at(
                block_address(weighting, lane, start, span(factors, 0, count)), count
            )
            status |= faults_of(values, weights)
        least, greatest, total = _sizes_of(values)
        status |= OUT_OF_RANGE * (least < 1e16 * NARROW or greatest > WIDE / 2)
        if len(weights) or total != total:
            _screen(values, weights, omit, kept, factors)
            for i in range(count):
                _add(pairs, anchors, cell(own, i), cell(kept, i), cell(factors, i))
                sizes[cell(own, i)] += cell(factors, i) - (len(weights) == 0)
            continue
        for line in range(0, count & -WIDTH, WIDTH):
            prefetch(values, line + BLOCK)
            prefetch(own, line + BLOCK)
            for i in range(WIDTH):
                _add(pairs, anchors, cell(own, line + i), cell(values, line + i), 1.0)
        for i in range(count & -WIDTH, count):
            _add(pairs, anchors, cell(own, i), cell(values, i), 1.0)
    return status


@Entry
def merge_tables(tables: FloatTable, rows: Ints, anchors: Floats, sums: FloatTable) -> int:
    """Into a table of `Sums`. Each group has these ``rows``, unless they are weighted.

    Gives how many anchors it has moved to a far mean; or -1 if a total of weights is extreme.
    """
    total, bins, moved = row_of(tables, 0), len(anchors), 0
    for shard in range(1, len(tables)):
        for i in range(3 * bins):
            store(total, i, cell(total, i) + cell(row_of(tables, shard), i))
    for code in range(bins - 1):
        size = total[2 * bins + code] + (rows[code] if len(rows) else 0)
        if size > GREATEST_TOTAL or 0 < size < LEAST_TOTAL:
            return -1
        anchor, linear, square = anchors[code], total[2 * code], total[2 * code + 1]
        own = Sums(size, anchor, linear, square, nan, nan)
        write_record(span(sums, code, sums.size - code), sums.shape[1], own)
        offset = linear / size
        if 2 * linear * offset > square and anchor + offset != anchor:
            anchors[code], moved = anchor + offset, moved + 1
    return moved
