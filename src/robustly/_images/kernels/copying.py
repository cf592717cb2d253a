"""Any statistic, from a copy of each window: side by side in a tile, or one at a time."""

from math import nan

from numba import types

from ..._core.drivers.binding import Job, Output, Rows, call_rows
from ..._core.drivers.tiles import MOST_COLUMNS, reduce_tile, tile_space
from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.memory import (
    address_of,
    cell,
    ints_at,
    rest,
    singles_at,
    span,
    stack_array,
)
from ..._jit.instructions.records import as_flag
from ..._jit.instructions.shuffles import pack
from ..._jit.instructions.simd import WIDTH, load, load_padded, minimum, store
from ..._jit.types import Floats, Ints
from ..._kernels.missing import count_present
from .reading import Grid
from .sweep import LENGTH, START, Patch, Window

_sources = stack_array(types.int64, MOST_COLUMNS // WIDTH)
_targets = stack_array(types.int64, MOST_COLUMNS // WIDTH)
_one_count = stack_array(types.int64, 1)


def tiles_space(job: Job, grid: Grid, window: Window) -> int:
    return (job.slots * window.tiling.pitch + tile_space(job, window.tiling)) + _gaps_room(grid)


@kernel
def _gaps_room(grid: Grid) -> int:
    return (grid.height + WIDTH) & -WIDTH


@kernel
def _chunk_start(patch: Patch, chunk: int) -> int:
    """A chunk is a vector of pixels. The last of a row overlaps the one before."""
    return minimum(chunk * WIDTH, patch.columns - WIDTH)


@kernel
def _find_gaps(grid: Grid, patch: Patch, gaps: Ints) -> None:
    """For each row of cells, a bit for each chunk that reaches a missing value there."""
    reach = WIDTH + grid.extent[-1] - 1
    for row in range(patch.rows + grid.extent[-2] - 1):
        bits = 0
        for plane in range(grid.planes):
            start = (plane * grid.height + row) * grid.pitch
            for chunk in range((patch.columns + WIDTH - 1) // WIDTH):
                reached = span(patch.cells, start + _chunk_start(patch, chunk), reach)
                bits |= (count_present(reached) < reach) << chunk
        gaps[row] = bits


@kernel
def _fill_tile(window: Window, cells: Floats, sources: Ints, tile: Floats) -> None:
    pitch, row = window.tiling.pitch, 0
    for run in range(len(window.runs)):
        start = window.runs[run, START]
        for offset in range(start, start + window.runs[run, LENGTH]):
            for i in range(len(sources)):
                store(tile, row + i * WIDTH, load(cells, cell(sources, i) + offset))
            row += pitch


def _by_tiles(job: Job, grid: Grid, window: Window, patch: Patch, space: Floats) -> int:
    pitch, chunks = window.tiling.pitch, (patch.columns + WIDTH - 1) // WIDTH
    gaps = ints_at(address_of(space), _gaps_room(grid))
    found = span(space, len(gaps), job.slots * pitch)
    tile = rest(space, len(gaps) + len(found))
    output = Output(found, singles_at(0, 0), job.slots, pitch)
    sources, targets = span(_sources(), 0, pitch // WIDTH), _targets()
    if patch.mending:
        _find_gaps(grid, patch, gaps)
    taken, status = 0, 0
    for row in range(patch.rows):
        wanted = 0 if patch.mending else -1
        for reached in range(row, row + grid.extent[-2] * patch.mending):
            wanted |= gaps[reached]
        for chunk in range(chunks):
            column = _chunk_start(patch, chunk)
            sources[taken], targets[taken] = row * grid.pitch + column, row * grid.columns + column
            taken += wanted >> chunk & 1
            is_last = row == patch.rows - 1 and chunk == chunks - 1
            if taken == len(sources) or (is_last and taken):
                for i in range(taken, len(sources)):  # The whole tile is looked at.
                    sources[i] = sources[0]
                _fill_tile(window, patch.cells, sources, tile)
                status |= reduce_tile(job, window.tiling, tile, taken * WIDTH, output, 0)
                for slot in range(job.slots):
                    plane = rest(patch.results, slot * grid.rows * grid.columns)
                    for i in range(taken):
                        store(plane, targets[i], load(found, slot * pitch + i * WIDTH))
                taken = 0
    return status


by_tiles = Entry(_by_tiles)


def copy_space(job: Job, window: Window) -> int:
    return window.size + WIDTH + job.slots + job.spare


@kernel
def put_results(grid: Grid, patch: Patch, row: int, column: int, found: Floats) -> None:
    for slot in range(len(found)):
        store(patch.results, (slot * grid.rows + row) * grid.columns + column, cell(found, slot))


def _by_copy(job: Job, grid: Grid, window: Window, patch: Patch, space: Floats) -> int:
    values = span(space, 0, window.size + WIDTH)
    spare = span(space, len(values), job.spare)
    found = span(space, len(values) + job.spare, job.slots)
    counts, status = _one_count(), 0
    for row in range(patch.rows):
        for column in range(patch.columns):
            corner, present = row * grid.pitch + column, 0
            for run in range(len(window.runs)):
                cells = span(
                    patch.cells, corner + window.runs[run, START], window.runs[run, LENGTH]
                )
                for i in range(0, len(cells), WIDTH):
                    vector = load_padded(cells, i, nan)
                    present = pack(values, present, vector, vector == vector)
            counts[0] = present if present >= job.least else -present
            sample = Rows(values, values, 0, counts, as_flag(False), job.omit)
            status |= call_rows(job.rows, sample, job.params, spare, found, job.slots)
            put_results(grid, patch, row, column, found)
    return status


by_copy = Entry(_by_copy)
