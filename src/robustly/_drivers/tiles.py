"""Many short samples at once, side by side in a tile: image stacks and tiny windows."""

from typing import NamedTuple

from numba.core import types

from .._jit.compile import kernel, routine
from .._jit.memory import row_of, span, stack_array
from .._jit.simd import minimum
from .._jit.types import Floats, FloatTable, Ints, IntTable
from .._kernels.missing import count_present
from .._kernels.networks import TILE_STEP, columns_to_rows, rank_missing_last, sort_columns
from .._kernels.status import HAS_NAN, TOO_FEW
from .binding import Job, Output, Rows, call_columns, call_rows, emit
from .loading import gather
from .shards import Task

MOST_COLUMNS = 256
TILES_PER_SHARD = 16
_TILE_VALUES = 3072  # Fits the first-level cache.

_column_counts = stack_array(types.float64, MOST_COLUMNS)
_row_counts = stack_array(types.int64, MOST_COLUMNS)


class Tiling(NamedTuple):
    size: int  # Of a sample.
    pitch: int  # The columns in a tile.
    network: Ints
    must_sort: bool  # Whether the formula needs order even when nothing is missing.


def tile_pitch(size: int) -> int:
    return min(max(_TILE_VALUES // size // TILE_STEP, 1) * TILE_STEP, MOST_COLUMNS)


@kernel
def _tile_cells(tiling: Tiling) -> int:
    return ((tiling.size + 7) & -8) * tiling.pitch


def tile_space(job: Job, tiling: Tiling) -> int:
    return 2 * _tile_cells(tiling) + job.slots * tiling.pitch + job.spare


@kernel
def signed_count(job: Job, present: int, has_nan: bool, unmasked: int) -> tuple[int, int]:
    """A sample's entry in `Rows.counts`, and its status."""
    if has_nan and not job.omit:
        return -unmasked, HAS_NAN
    return (present, 0) if present >= job.least else (-present, TOO_FEW)


@routine
def reduce_tile(
    job: Job, tiling: Tiling, space: Floats, columns: int, complete: bool, output: Output, at: int
) -> int:
    """Reduce the tile at the start of ``space``; ``complete`` says that nothing is missing."""
    size, pitch, cells = tiling.size, tiling.pitch, _tile_cells(tiling)
    tile, rows = span(space, 0, cells), span(space, cells, cells)
    results = span(space, 2 * cells, job.slots * pitch)
    found, padded = _column_counts(), (columns + TILE_STEP - 1) & -TILE_STEP
    if not complete:
        rank_missing_last(tile, pitch, padded, size, found)
    across = complete and job.columns != 0 and size >= job.least
    if tiling.must_sort or not across:
        sort_columns(tile, pitch, padded, tiling.network)
    if across:
        status = call_columns(job.columns, tile, (pitch, columns, size), job.params, results)
        emit(results, 1, pitch, columns, output, at)
        return status
    counts, status = span(_row_counts(), 0, columns), 0
    for column in range(columns):
        tally = size if complete else int(found[column])
        present, nans = tally & 0xFFFF, tally >> 16
        counts[column], flags = signed_count(job, present, nans > 0, present + nans)
        status |= flags
    row_pitch = (size + 7) & -8
    columns_to_rows(tile, pitch, columns, size, rows, row_pitch)
    batch = Rows(rows, rows, row_pitch, counts, size > 0)
    spare = span(space, 2 * cells + len(results), job.spare)
    status |= call_rows(job.rows, batch, job.params, spare, results, job.slots)
    emit(results, job.slots, 1, columns, output, at)
    return status


@Task
def reduce_short_lanes(
    shard: int,
    worker: int,
    job: Job,
    tiling: Tiling,
    layout: IntTable,
    spaces: FloatTable,
    output: Output,
) -> int:
    space, pitch, size, status = row_of(spaces, worker), tiling.pitch, tiling.size, 0
    first = shard * TILES_PER_SHARD * pitch
    for lane in range(first, minimum(first + TILES_PER_SHARD * pitch, output.plane), pitch):
        columns = minimum(pitch, output.plane - lane)
        gather(layout, (lane, columns, 1), (0, size, pitch), span(layout, 0, 0), space)
        if columns < pitch:  # Unused columns must not look as if values were missing.
            for row in range(size):
                for column in range(columns, pitch):
                    space[row * pitch + column] = 0.0
        complete = count_present(span(space, 0, size * pitch)) == size * pitch
        status |= reduce_tile(job, tiling, space, columns, complete, output, lane)
    return status
