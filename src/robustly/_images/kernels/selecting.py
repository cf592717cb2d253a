"""One quantile of windows that have nothing missing, in the data's own width."""

from typing import Any

import numpy as np

from ..._core.drivers.binding import Job
from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.memory import address_of, bytes_at, cell, shorts_at, span
from ..._jit.instructions.selectors import Selection, selector, vector_bytes
from ..._jit.instructions.simd import WIDTH, load, maximum, minimum, store
from ..._jit.types import Bytes, Floats
from ..._jit.words import by_address
from ..._kernels.ranks import interpolate
from .reading import Grid, convert
from .sweep import Patch, Window

LEVELS = 256  # Of a byte.
_NOTHING: Any = np.uint8(0)  # No level is below it.


def _prototype(cells: int, rows: int, columns: int, results: int, result_pitch: int) -> int:
    raise NotImplementedError


_call_network = by_address(_prototype)


def network(selection: Selection, dtype: np.dtype) -> Entry:
    """A loop over a patch. It overruns only a patch smaller than one step."""
    select, size, step = selector(selection, dtype), dtype.itemsize, vector_bytes()
    together, pitch = selection.rows, selection.pitch

    def select_all(cells: int, rows: int, columns: int, results: int, result_pitch: int) -> int:
        last_row, last_offset = maximum(rows - together, 0), maximum(columns * size - step, 0)
        for first in range(0, rows, together):
            row = minimum(first, last_row)  # The last step overlaps the one before.
            source, target = cells + row * pitch * size, results + row * result_pitch * size
            for start in range(0, columns * size, step):
                offset = minimum(start, last_offset)
                select(source + offset, target + offset, result_pitch)
        return size

    label = f"{len(selection.cells)}_{dtype.name}"
    return Entry(select_all, label)


def network_space(grid: Grid) -> int:
    return 2 * (grid.rows + 1) * grid.columns


def _by_network(job: Job, grid: Grid, window: Window, patch: Patch, space: Floats) -> int:
    lows, highs = span(space, 0, grid.columns), span(space, grid.columns, grid.columns)
    picked = address_of(space) + 16 * grid.columns if window.widen else address_of(patch.results)
    target, pitch = (patch.final, grid.shape[-1]) if patch.final else (picked, grid.columns)
    cells = address_of(patch.cells)
    size = _call_network(window.select, cells, patch.rows, patch.columns, target, pitch)
    for row in range(patch.rows if window.widen else 0):
        low = picked + row * grid.columns * size
        convert(window.widen, low, 1, address_of(lows), patch.columns)
        high = low + grid.rows * grid.columns * size
        convert(window.widen, high, 1, address_of(highs), patch.columns)
        for i in range(0, patch.columns, WIDTH):
            between = interpolate(load(lows, i), load(highs, i), window.position)
            store(patch.results, row * grid.columns + i, between)
    return 0


by_network = Entry(_by_network)


def histogram_space(grid: Grid) -> int:
    return (grid.pitch + 3) * LEVELS // 8


@kernel
def _exchange(counts: Bytes, leaving: int, entering: int) -> None:
    """``counts`` holds, for each level, how many values of a column are above it."""
    for level in range(LEVELS):
        gained, lost = np.uint8(level) < np.uint8(entering), np.uint8(level) < np.uint8(leaving)
        store(counts, level, cell(counts, level) + gained - lost)


def _by_histogram(job: Job, grid: Grid, window: Window, patch: Patch, space: Floats) -> int:
    """For bytes in a rectangle, at a cost that does not grow with it.

    Perreault and Hebert (2007), "Median filtering in constant time", with cumulative counts.
    """
    tall, wide = grid.extent[-2], grid.extent[-1]
    cells = bytes_at(address_of(patch.cells), grid.height * grid.pitch)
    results = bytes_at(address_of(patch.results), grid.rows * grid.columns)
    above = shorts_at(address_of(space), LEVELS)
    columns = bytes_at(address_of(space) + 2 * LEVELS, (patch.columns + wide) * LEVELS)
    higher = np.uint16(window.size - 1 - int(window.position))  # The ranks after the wanted one.
    for i in range(len(columns)):
        columns[i] = 0
    for row in range(1 - tall, patch.rows):
        for level in range(LEVELS):
            above[level] = 0
        for column in range(patch.columns + wide - 1):
            leaving = cell(cells, (row - 1) * grid.pitch + column) if row > 0 else _NOTHING
            joining = span(columns, (column + 1) * LEVELS, LEVELS)
            _exchange(joining, leaving, cell(cells, (row + tall - 1) * grid.pitch + column))
            if row < 0:
                continue
            parting = span(columns, max(column + 1 - wide, 0) * LEVELS, LEVELS)  # At first, zeros.
            value = np.uint16(0)
            for level in range(LEVELS):
                count = np.uint16(cell(above, level) + cell(joining, level) - cell(parting, level))
                store(above, level, count)
                value = np.uint16(value + (count > higher))
            if column >= wide - 1:
                store(results, row * grid.columns + column + 1 - wide, value)
    return 0


by_histogram = Entry(_by_histogram)
