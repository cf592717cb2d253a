"""Cuts an array into patches, and reads one with the margin that its windows reach."""

from collections.abc import Iterator
from typing import NamedTuple

import numba
import numpy as np
from numba import types

from ..._core.drivers.loading import address_at, gather
from ..._jit.compile import kernel, routine
from ..._jit.entry import Entry, family
from ..._jit.instructions.memory import address_of, array_at, cell, span, stack_array
from ..._jit.instructions.simd import maximum, minimum, store
from ..._jit.types import Ints, LaidOut
from ..._jit.words import by_address

REFLECT, MIRROR, NEAREST, WRAP, CONSTANT = range(5)
OUTSIDE = -1
_BUFFERED = 512
_buffer = stack_array(types.float64, _BUFFERED)


class Grid(NamedTuple):
    """The axes of an array are its *outer* ones, then rows, then columns."""

    shape: Ints
    extent: Ints  # Of the box around a window. Its centre is at half of this, rounded down.
    lane_steps: Ints  # For each axis but the last, in the layout's lanes.
    mode: int
    cval: float
    rows: int  # The most that a patch has results for.
    columns: int
    planes: int  # In a patch: one for each outer place in a window,
    height: int  # each of this many rows,
    pitch: int  # which are this many cells apart.


class Place(NamedTuple):
    outer: int  # Flat.
    row: int
    column: int
    rows: int
    columns: int


class Reader(NamedTuple):
    layout: LaidOut
    direct: int  # The `converter` from the data to a patch's cells, or 0 if it must be gathered.
    step: int  # Along a row, in the data's items.
    narrow: int  # The `converter` from float64.
    itemsize: int  # Of a cell.


def _prototype(source: int, step: int, target: int, count: int) -> int:
    """Copy items that are ``step`` apart. Gives 1 if any is NaN.

    Those are counted in the items' own width, since AVX2 would repack each comparison for a flag.
    """
    raise NotImplementedError


convert = by_address(_prototype)


def _conversions() -> Iterator[tuple[np.dtype, np.dtype]]:
    """Data goes to cells of its own dtype or of floats, and results come back the same ways."""
    double = np.dtype(np.float64)
    for own in map(np.dtype, "dfbBhHiIqQ"):
        yield from (
            (own, own),
            (own, np.result_type(own, np.float32)),
            (own, double),
            (double, own),
        )


@family(_conversions)
def converter(given: np.dtype, wanted: np.dtype) -> Entry:
    given_at, wanted_at = array_at(numba.from_dtype(given)), array_at(numba.from_dtype(wanted))
    size, tally = given.itemsize, np.int64 if given.itemsize == 8 else np.int32

    def copy(source: int, step: int, target: int, count: int) -> int:
        cells, missing = wanted_at(target, count), tally(0)
        if step == 1:
            values = given_at(source, count)
            for i in range(count):
                value = cell(values, i)
                store(cells, i, value)
                missing = tally(missing + (value != value))
        else:
            for i in range(count):
                value = cell(given_at(source + i * step * size, 1), 0)
                store(cells, i, value)
                missing = tally(missing + (value != value))
        return int(missing > 0)

    return Entry(copy, f"{given.name}_{wanted.name}")


@kernel
def patch_counts(grid: Grid) -> tuple[int, int]:
    """Down and across, for each outer place."""
    rows, columns = grid.shape[-2], grid.shape[-1]
    return (rows + grid.rows - 1) // grid.rows, (columns + grid.columns - 1) // grid.columns


@kernel
def place_of(grid: Grid, patch: int) -> Place:
    """Columns are shared out evenly, so that no patch is a sliver."""
    down, across = patch_counts(grid)
    row, part, width = patch // across % down * grid.rows, patch % across, grid.shape[-1]
    start, stop = part * width // across, (part + 1) * width // across
    rows = minimum(grid.rows, grid.shape[-2] - row)
    return Place(patch // (across * down), row, start, rows, stop - start)


@routine
def _beyond(index: int, size: int, mode: int) -> int:
    if mode == CONSTANT:
        return OUTSIDE
    if mode == WRAP:
        return index % size
    if mode == NEAREST or size == 1:
        return minimum(maximum(index, 0), size - 1)
    last = 2 * size - (1 if mode == REFLECT else 2)  # The place that shows the first again.
    index %= last + (mode == REFLECT)
    return index if index < size else last - index


@kernel
def _source_index(index: int, size: int, mode: int) -> int:
    return index if 0 <= index < size else _beyond(index, size, mode)


@kernel
def _first_lane(grid: Grid, outer: int, plane: int) -> int:
    lane = 0
    for axis in range(len(grid.shape) - 3, -1, -1):
        size, extent = grid.shape[axis], grid.extent[axis]
        index = _source_index(outer % size + plane % extent - extent // 2, size, grid.mode)
        if index == OUTSIDE:
            return OUTSIDE
        lane, outer, plane = lane + index * grid.lane_steps[axis], outer // size, plane // extent
    return lane


@routine
def _read_buffered(
    reader: Reader, lane: int, start: int, count: int, cval: float, target: int
) -> int:
    values, missing = _buffer(), 0
    for done in range(0, count, _BUFFERED):
        part = minimum(_BUFFERED, count - done)
        if lane == OUTSIDE or start == OUTSIDE:
            for i in range(part):
                values[i] = cval
        else:
            no_index = span(reader.layout, 0, 0)
            gather(reader.layout, (lane, 1, 0), (start + done, part, 1), no_index, values)
        cells = target + done * reader.itemsize
        missing |= convert(reader.narrow, address_of(values), 1, cells, part)
    return missing


@kernel
def _read_row(grid: Grid, reader: Reader, lane: int, first: int, count: int, target: int) -> int:
    if lane == OUTSIDE:
        return _read_buffered(reader, lane, 0, count, grid.cval, target)
    size, column, missing = grid.shape[-1], first, 0
    origin = address_at(reader.layout, lane, 0)
    stride = reader.layout[1, -1]
    while column < first + count:
        run = minimum(first + count, size) - column if 0 <= column < size else 1
        start = _source_index(column, size, grid.mode)
        cells = target + (column - first) * reader.itemsize
        if reader.direct and start != OUTSIDE:
            missing |= convert(reader.direct, origin + start * stride, reader.step, cells, run)
        else:
            missing |= _read_buffered(reader, lane, start, run, grid.cval, cells)
        column += run
    return missing


@routine
def read_patch(grid: Grid, reader: Reader, place: Place, target: int) -> bool:
    """Gives whether any value is missing."""
    tall, wide, missing = grid.extent[-2], grid.extent[-1], 0
    first, count = place.column - wide // 2, place.columns + wide - 1
    for plane in range(grid.planes):
        base = _first_lane(grid, place.outer, plane)
        for row in range(place.rows + tall - 1):
            index = _source_index(place.row + row - tall // 2, grid.shape[-2], grid.mode)
            lane = (
                OUTSIDE
                if base == OUTSIDE or index == OUTSIDE
                else base + index * grid.lane_steps[-1]
            )
            cells = target + (plane * grid.height + row) * grid.pitch * reader.itemsize
            missing |= _read_row(grid, reader, lane, first, count, cells)
    return missing != 0
