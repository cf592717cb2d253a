"""One rank of the bytes in a rectangle, at a cost that does not grow with it.

Perreault and Hebert (2007), "Median filtering in constant time", with cumulative counts. Each
column has a coarse histogram of its bytes' upper halves, and a fine one for each coarse level. The
box's fine histograms are brought up to date only when the rank falls in them.
"""

from numba import types

from ..._core.drivers.binding import Job
from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.memory import address_of, bytes_at, cell, span, stack_array
from ..._jit.instructions.simd import maximum, store
from ..._jit.instructions.tallies import LEVELS, count_in, count_out, exchange, level_of
from ..._jit.types import Bytes, Floats
from .reading import Grid
from .sweep import Patch, Window

_COARSE = LEVELS  # It follows the fine histograms.
_box_space = stack_array(types.uint16, LEVELS * LEVELS)
_coarse_space = stack_array(types.uint16, LEVELS)
_reached_space = stack_array(types.int64, LEVELS)


@kernel
def _plane(grid: Grid) -> int:
    """The bytes of one histogram of every column, after an empty one: an odd number of lines."""
    return LEVELS * ((grid.pitch + 4) & -4 | 4)


def histogram_space(grid: Grid) -> int:
    return (LEVELS + 1) * _plane(grid) // 8


@kernel
def _enter(columns: Bytes, plane: int, values: Bytes) -> None:
    for i in range(len(values)):
        value, at = int(cell(values, i)), LEVELS * (i + 1)
        count_in(columns, _COARSE * plane + at, value >> 4)
        count_in(columns, (value >> 4) * plane + at, value & 15)


@kernel
def _replace(columns: Bytes, plane: int, leaving: Bytes, entering: Bytes) -> None:
    for i in range(len(leaving)):
        old, new, at = int(cell(leaving, i)), int(cell(entering, i)), LEVELS * (i + 1)
        count_out(columns, _COARSE * plane + at, old >> 4)
        count_in(columns, _COARSE * plane + at, new >> 4)
        count_out(columns, (old >> 4) * plane + at, old & 15)
        count_in(columns, (new >> 4) * plane + at, new & 15)


@kernel
def _select_row(columns: Bytes, plane: int, wide: int, rank: int, results: Bytes) -> None:
    coarse, fine, reached = _coarse_space(), _box_space(), _reached_space()
    for level in range(LEVELS):
        coarse[level], reached[level] = 0, -wide
    for joining in range(_COARSE * plane, _COARSE * plane + LEVELS * wide, LEVELS):
        exchange(coarse, 0, columns, joining, columns, 0)
    for i in range(len(results)):
        parting = _COARSE * plane + LEVELS * i
        exchange(coarse, 0, columns, parting + LEVELS * wide, columns, parting)
        upper = level_of(coarse, 0, rank)
        own, start, behind = LEVELS * upper, upper * plane, i - cell(reached, upper)
        if behind >= wide:
            for level in range(LEVELS):
                store(fine, own + level, 0)
            for column in range(i + 1, i + 1 + wide):
                exchange(fine, own, columns, start + LEVELS * column, columns, 0)
        else:
            parting = start + LEVELS * i
            exchange(fine, own, columns, parting + LEVELS * wide, columns, parting)
            while behind > 1:
                parting, behind = parting - LEVELS, behind - 1
                exchange(fine, own, columns, parting + LEVELS * wide, columns, parting)
        store(reached, upper, i)
        before = int(cell(coarse, maximum(upper - 1, 0))) * (upper > 0)
        store(results, i, own + level_of(fine, own, rank - before))


def _by_histogram(job: Job, grid: Grid, window: Window, patch: Patch, space: Floats) -> int:
    tall, wide, plane = grid.extent[-2], grid.extent[-1], _plane(grid)
    cells = bytes_at(address_of(patch.cells), grid.height * grid.pitch)
    results = bytes_at(address_of(patch.results), grid.rows * grid.columns)
    columns, width = bytes_at(address_of(space), (LEVELS + 1) * plane), patch.columns + wide - 1
    for i in range(len(columns)):
        store(columns, i, 0)
    for row in range(tall):
        _enter(columns, plane, span(cells, row * grid.pitch, width))
    for row in range(patch.rows):
        if row:
            leaving = span(cells, (row - 1) * grid.pitch, width)
            _replace(columns, plane, leaving, span(cells, (row + tall - 1) * grid.pitch, width))
        found = span(results, row * grid.columns, patch.columns)
        _select_row(columns, plane, wide, int(window.position), found)
    return 0


by_histogram = Entry(_by_histogram)
