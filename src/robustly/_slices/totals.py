"""Means from compensated totals. Values are loaded in their own width, and added as float64.

A table of `Totals` has a row for each field, and a column for each lane. Along a lane, its eight
columns stand for every eighth value instead, and are joined at the end.
"""

from math import inf, nan
from typing import NamedTuple

import numpy as np
from numba import types

from .._core.drivers.binding import Output, emit
from .._core.drivers.loading import address_at, block_address, gather
from .._core.drivers.shards import Task
from .._jit.compile import kernel, routine
from .._jit.entry import Entry, family
from .._jit.instructions.bits import small_floats
from .._jit.instructions.memory import (
    address_of,
    floats_at,
    prefetch,
    prefetch_at,
    rest,
    row_of,
    span,
    stack_array,
)
from .._jit.instructions.records import read_record, write_record
from .._jit.instructions.simd import (
    WIDTH,
    absolute,
    count_true,
    fma,
    load,
    load_padded,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from .._jit.instructions.widths import row_adder
from .._jit.types import LENGTH, Floats, LaidOut, Real, Spaces
from .._jit.words import by_address
from .._kernels.compensated import Compensated, across_lanes
from .._kernels.missing import NO_RESULT, absent, is_true_nan
from .._kernels.status import BAD_WEIGHT, HAS_NAN, OK, OUT_OF_RANGE, TOO_FEW

ADDED_IN_PLACE = [np.dtype(code) for code in "df?bBhHiI"]
FIELDS = 4
_AHEAD = 256  # Bytes.
_SPOILT = -1  # In place of a status: the plain sums met a value that is not finite.
_LEAST_TERM = 1e-280  # A smaller product may have lost digits.
_lane_totals = stack_array(types.float64, FIELDS * WIDTH)


class Totals(NamedTuple):
    values: Compensated
    weights: Compensated  # NaN if a NaN propagates.


@kernel
def _no_sum() -> Compensated:
    return Compensated(splat(0.0), splat(0.0))


@kernel
def _no_totals() -> Totals:
    return Totals(_no_sum(), _no_sum())


def _prototype(address: int, rows: int, stride: int, count: int, table: Floats, pitch: int) -> int:
    """Add rows of ``count`` values, in whole vectors. Gives 1 if a total is no longer finite."""
    raise NotImplementedError


_call_adder = by_address(_prototype)


@family(lambda: [(dtype,) for dtype in ADDED_IN_PLACE])
def adder(dtype: np.dtype) -> Entry:
    eight, four, two, one = (row_adder(dtype, rows) for rows in (8, 4, 2, 1))
    size = dtype.itemsize

    def add(address: int, rows: int, stride: int, count: int, table: Floats, pitch: int) -> int:
        spoilt = 0
        for column in range(0, count, WIDTH):
            start, sums = (
                address + column * size,
                read_record(_no_sum(), rest(table, column), pitch),
            )
            for row in range(rows if count > WIDTH and column * size & 63 == 0 else 0):
                prefetch_at(start + row * stride + _AHEAD)  # Too many streams for the CPU.
            for row in range(0, rows & -8, 8):
                sums = sums.plus(eight(start + row * stride, stride), -0.0)
            if rows & 4:
                sums = sums.plus(four(start + (rows & -8) * stride, stride), -0.0)
            if rows & 2:
                sums = sums.plus(two(start + (rows & -4) * stride, stride), -0.0)
            if rows & 1:
                sums = sums.plus(one(start + (rows & -2) * stride, stride), -0.0)
            write_record(rest(table, column), pitch, sums)
            store(table, 2 * pitch + column, load(table, 2 * pitch + column) + rows)
            spoilt |= count_true(sums.lost != sums.lost)
        return int(spoilt > 0)

    return Entry(add, dtype.name)


class _Tile(NamedTuple):
    cells: Floats
    pitch: int

    @kernel
    def row(self, number: int) -> Real:
        return load(self.cells, number * self.pitch)


@kernel
def _with_gaps(totals: Totals, tile: _Tile, rows: int, omit: bool) -> Totals:
    values, present, nans = totals.values, splat(0), splat(0)
    for row in range(0, rows - 1, 2):
        a, b = tile.row(row), tile.row(row + 1)
        values = values.plus(where(a == a, a, 0.0) + where(b == b, b, 0.0), -0.0)
        present = present + (a == a) + (b == b)
    if rows & 1:
        a = tile.row(rows - 1)
        values, present = values.plus(where(a == a, a, 0.0), -0.0), present + (a == a)
    for row in range(0 if omit else rows):
        nans += is_true_nan(tile.row(row))
    size = where(nans > 0, nan, totals.weights.total + small_floats(present))
    return Totals(values, Compensated(size, splat(0.0)))


@kernel
def _screen(tile: _Tile, factors: _Tile, rows: int, kept: _Tile, weights: _Tile) -> Real:
    """What does not count gets a value and a weight of 0. Gives how many NaNs had a weight."""
    nans = splat(0)
    for row in range(rows):
        x, weight = tile.row(row), factors.row(row)
        nans += is_true_nan(x) & (weight != 0)
        store(kept.cells, row * kept.pitch, where((x == x) & (weight != 0), x, 0.0))
        store(
            weights.cells,
            row * weights.pitch,
            where(x == x, where(weight < inf, weight, -1.0), 0.0),
        )
    return nans


@kernel
def _with_weights(
    totals: Totals, tile: _Tile, factors: _Tile, rows: int, omit: bool, room: Floats
) -> tuple[Totals, int]:
    """The corrected two-pass mean of these rows, times their weight. Only ``room`` is written."""
    nans, screened = splat(0), False
    while True:
        moment, mass, least = splat(0.0), splat(0.0), splat(0.0)
        for row in range(rows):
            weight = factors.row(row)
            moment, mass = fma(weight, tile.row(row), moment), mass + weight
            least = minimum(weight, least)
        if screened or count_true((absolute(moment) < inf) & (least == 0)) == WIDTH:
            break
        kept, weights = _Tile(room, WIDTH), _Tile(rest(room, rows * WIDTH), WIDTH)
        nans = _screen(tile, factors, rows, kept, weights)
        tile, factors, screened = kept, weights, True
    anchor, excess, reach = where(mass > 0, moment / mass, 0.0), splat(0.0), splat(0.0)
    for row in range(rows):
        x = tile.row(row)
        excess, reach = fma(factors.row(row), x - anchor, excess), maximum(absolute(x), reach)
    moment = anchor * mass
    values = totals.values.plus(moment, fma(anchor, mass, 0.0 - moment) + excess)
    size, lost = totals.weights.plus(mass, -0.0)
    tiny = (reach > 0) & (mass > 0) & (minimum(reach, 1.0) * mass < _LEAST_TERM)
    status = BAD_WEIGHT * (count_true(least < 0) > 0) | OUT_OF_RANGE * (count_true(tiny) > 0)
    return Totals(values, Compensated(size if omit else where(nans > 0, nan, size), lost)), status


class Averaging(NamedTuple):
    adder: int  # For the data where it lies; 0 if it must be gathered.
    wide_adder: int
    stride: int  # From one row of the data to the next, in bytes.
    across: bool  # Whether a row holds neighbouring lanes.
    lanes: int
    pitch: int  # The lanes in a tile.
    depth: int  # The rows in a block.
    piece: int  # The values of a lane that one shard takes.
    omit: bool


@kernel
def _block_size(plan: Averaging) -> int:
    return plan.depth * (plan.pitch if plan.across else WIDTH)


def averaging_space(plan: Averaging) -> int:
    return FIELDS * plan.pitch + 2 * _block_size(plan) + 2 * plan.depth * WIDTH


@routine
def _block(
    layout: LaidOut, across: bool, lane: int, count: int, start: int, length: int, room: Floats
) -> int:
    """Where it is, as float64 in whole vectors. Spare lanes hold 0; spare values are absent."""
    no_index = span(layout, 0, 0)
    if across:
        pitch = (count + WIDTH - 1) & -WIDTH
        for row in range(length if count < pitch else 0):
            store(room, (row + 1) * pitch - WIDTH, splat(0.0))
        gather(layout, (lane, count, 1), (start, length, pitch), no_index, room)
        return address_of(room)
    if length & (WIDTH - 1) == 0:
        return block_address(layout, lane, start, span(room, 0, length))
    store(room, length & -WIDTH, splat(absent()))
    gather(layout, (lane, 1, 0), (start, length, 1), no_index, room)
    return address_of(room)


@kernel
def _add_blocks(
    plan: Averaging,
    layout: LaidOut,
    weighting: LaidOut,
    lanes: tuple[int, int],
    stretch: tuple[int, int],
    careful: bool,
    table: Floats,
    room: Floats,
) -> int:
    """Unless it is ``careful``, every value counts, and a missing one gives `_SPOILT`."""
    (lane, count), (start, stop), status = lanes, stretch, OK
    width, pitch = (count + WIDTH - 1) & -WIDTH, len(table) // FIELDS
    half = _block_size(plan)
    for column in range(0, width, WIDTH):
        write_record(rest(table, column), pitch, _no_totals())
    while start < stop:
        rows = length = minimum(plan.depth, stop - start)
        if not plan.across:
            rows = minimum(plan.depth, (stop - start) >> 3)
            rows, length = (rows, WIDTH * rows) if rows else (1, stop - start)
        plain = not careful and (plan.across or length >= WIDTH)
        if plain and plan.adder and (count == width or not plan.across):
            if _call_adder(
                plan.adder, address_at(layout, lane, start), rows, plan.stride, width, table, pitch
            ):
                return _SPOILT
            start += length
            continue
        in_place = plan.adder == plan.wide_adder and plan.across and count == width
        step = plan.stride >> 3 if in_place else width
        address = (
            address_at(layout, lane, start)
            if in_place
            else _block(layout, plan.across, lane, count, start, length, room)
        )
        cells = factors = floats_at(address, (rows - 1) * step + width)
        if plain and _call_adder(plan.wide_adder, address, rows, 8 * width, width, table, pitch):
            return _SPOILT
        if len(weighting):
            spare = rest(room, half)
            address = _block(weighting, plan.across, lane, count, start, length, spare)
            factors = floats_at(address, rows * width)
        for column in range(0, 0 if plain else width, WIDTH):
            totals = read_record(_no_totals(), rest(table, column), pitch)
            tile = _Tile(rest(cells, column), step)
            for row in range(rows if in_place else 0):
                prefetch(cells, row * step + column + 4 * WIDTH)
            if len(weighting):
                weights, spare = _Tile(rest(factors, column), width), rest(room, 2 * half)
                totals, flags = _with_weights(totals, tile, weights, rows, plan.omit, spare)
                status |= flags
            else:
                totals = _with_gaps(totals, tile, rows, plan.omit)
            write_record(rest(table, column), pitch, totals)
        start += length
    return status


@kernel
def _finish(table: Floats, count: int) -> int:
    """Leaves the means in the first row. Correcting by the remainder makes equal values exact."""
    pitch, status = len(table) // FIELDS, OK
    for column in range(0, count, WIDTH):
        (total, lost), (size, size_lost) = read_record(_no_totals(), rest(table, column), pitch)
        rough = total / size
        mean = rough + (fma(0.0 - rough, size, total) + (lost - rough * size_lost)) / size
        store(table, column, mean)
        if count_true(absolute(mean) < inf) < WIDTH:
            for lane in range(column, minimum(column + WIDTH, count)):
                weight = table[2 * pitch + lane]
                if not weight > 0:
                    table[lane] = NO_RESULT if weight == 0 else nan
                    status |= TOO_FEW if weight == 0 else HAS_NAN
                elif not absolute(table[lane]) < inf:
                    status |= OUT_OF_RANGE
    return status


@Task
def average(
    shard: int,
    worker: int,
    spaces: Spaces,
    plan: Averaging,
    weighting: LaidOut,
    output: Output,
    layout: LaidOut,
) -> tuple[int, float]:
    """Gives the status, and the first mean, rounded as the output's are.

    Lanes of several pieces leave their `Totals` in the output, for `join_pieces`.
    """
    space, tiles, status = row_of(spaces, worker), (plan.lanes - 1) // plan.pitch + 1, OK
    table, room = span(space, 0, FIELDS * plan.pitch), rest(space, FIELDS * plan.pitch)
    piece, first = shard // tiles, shard % tiles * plan.pitch
    count = minimum(plan.pitch, plan.lanes - first)
    stretch = piece * plan.piece, minimum((piece + 1) * plan.piece, layout[0, LENGTH])
    own = table if plan.across else _lane_totals()
    for i in range(1 if plan.across else count):
        lanes, flags = (first + i, count if plan.across else 1), _SPOILT
        careful = len(weighting) > 0 or len(layout) > 2
        while flags == _SPOILT:
            flags = _add_blocks(plan, layout, weighting, lanes, stretch, careful, own, room)
            careful = True
        status |= flags
        if not plan.across:
            values, weights = read_record(_no_totals(), own, WIDTH)
            write_record(rest(table, i), plan.pitch, (across_lanes(values), across_lanes(weights)))
    if output.width < FIELDS:
        status |= _finish(table, count)
    emit(table, 1, plan.pitch, count, output, piece * plan.lanes + first)
    return status, np.float64(np.float32(table[0])) if len(output.singles) else table[0]


@Entry
def join_pieces(pieces: Floats, lanes: int, output: Output) -> int:
    """``pieces`` has a plane for each field, and in it a row for each piece."""
    plane, table, status = len(pieces) // FIELDS, _lane_totals(), OK
    for lane in range(0, lanes, WIDTH):
        (values, weights), count = _no_totals(), minimum(WIDTH, lanes - lane)
        for at in range(lane, plane, lanes):
            values = values.plus(_part(pieces, at, count), _part(pieces, at + plane, count))
            weights = weights.plus(
                _part(pieces, at + 2 * plane, count), _part(pieces, at + 3 * plane, count)
            )
        write_record(table, WIDTH, (values, weights))
        status |= _finish(table, count)
        emit(table, 1, WIDTH, count, output, lane)
    return status


@kernel
def _part(pieces: Floats, at: int, count: int) -> Real:
    return load_padded(span(pieces, at, count), 0, 0.0)
