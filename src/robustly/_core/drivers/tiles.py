"""Many short samples at once, side by side in a tile: image stacks."""

import functools
from math import inf, nan
from typing import NamedTuple

import numpy as np
from numba import types

from ..._jit.compile import kernel, routine
from ..._jit.instructions.memory import address_of, rest, row_of, singles_at, span, stack_array
from ..._jit.instructions.simd import (
    WIDTH,
    floored,
    lane_max,
    lane_min,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from ..._jit.types import Floats, Ints, IntTable, LaidOut, Real, Spaces
from ..._kernels.missing import count_present
from ..._kernels.networks import (
    NAN_TALLY,
    block_network,
    columns_to_rows,
    sort_columns,
    tally_columns,
)
from ..._kernels.status import HAS_NAN, NEEDS_ROWS
from .binding import Job, Output, Rows, call_columns, call_rows, emit, signed_count
from .loading import gather
from .narrow_tiles import read_sorted
from .shards import Task

SHORT_LANE = 256  # The longest that a tile takes.
MOST_COLUMNS = 256
TILES_PER_SHARD = 16
_MOST_SIZES = 8  # With more sample sizes than this in a tile, each is reduced alone.
_TILE_VALUES = 3072  # Fits the first-level cache.

_column_counts = stack_array(types.float64, MOST_COLUMNS)
_row_counts = stack_array(types.int64, MOST_COLUMNS)


class Tiling(NamedTuple):
    size: int  # Of a sample.
    pitch: int  # The columns in a tile.
    network: Ints
    must_sort: bool  # Whether the formula needs order even when nothing is missing.
    narrow: bool  # Whether float32 holds the data exactly.
    narrow_sorter: int = 0  # If so, it may be read and sorted in its own width.


def tile_pitch(size: int) -> int:
    """An odd number of float32 vectors, so that rows do not compete for the same cache sets."""
    return min(_TILE_VALUES // size, MOST_COLUMNS - 1) & -(2 * WIDTH) | 2 * WIDTH


@functools.cache
def tiling_for(size: int, must_sort: bool, dtype: np.dtype) -> Tiling:
    network = np.array(block_network(size), np.int64)
    return Tiling(size, tile_pitch(size), network, must_sort, np.can_cast(dtype, np.float32))


@kernel
def _tile_cells(tiling: Tiling) -> int:
    return ((tiling.size + 7) & -8) * tiling.pitch


def tile_space(job: Job, tiling: Tiling) -> int:
    return 2 * _tile_cells(tiling) + 2 * job.slots * tiling.pitch + job.spare


@kernel
def _present(tally: Real) -> Real:
    return tally - floored(tally * (1 / NAN_TALLY)) * NAN_TALLY


@kernel
def _size_range(tallies: Floats) -> tuple[int, int, bool]:
    """The fewest and the most values in a column, and whether any has a NaN."""
    fewest, most, highest = splat(inf), splat(0.0), splat(0.0)
    for column in range(0, len(tallies), WIDTH):
        tally = load(tallies, column)
        fewest, most = minimum(_present(tally), fewest), maximum(_present(tally), most)
        highest = maximum(tally, highest)
    return int(lane_min(fewest)), int(lane_max(most)), lane_max(highest) >= NAN_TALLY


@kernel
def _by_size(
    job: Job, tile: Floats, pitch: int, tallies: Floats, sizes: tuple[int, int], results: Floats
) -> int:
    """Reduce all columns at each sample size, and keep the results of those that have it."""
    trial, status = rest(results, job.slots * pitch), 0
    for size in range(sizes[0], sizes[1] + 1):
        status |= call_columns(job.columns, tile, (pitch, len(tallies), size), job.params, trial)
        for column in range(0, len(tallies), WIDTH):
            tally = load(tallies, column)
            fits = _present(tally) == size
            for at in range(column, column + job.slots * pitch, pitch):
                result = (
                    load(trial, at) if job.omit else where(tally < NAN_TALLY, load(trial, at), nan)
                )
                store(results, at, where(fits, result, load(results, at)))
    return status


@routine
def reduce_tile(
    job: Job, tiling: Tiling, space: Floats, columns: int, output: Output, at: int
) -> int:
    """Reduce the tile at the start of ``space``."""
    size, pitch, cells = tiling.size, tiling.pitch, _tile_cells(tiling)
    tile, rows = span(space, 0, cells), span(space, cells, cells)
    results = span(space, 2 * cells, 2 * job.slots * pitch)
    tallies = span(_column_counts(), 0, (columns + WIDTH - 1) & -WIDTH)
    complete = count_present(span(tile, 0, size * pitch)) == size * pitch
    smallest, largest, has_nan = size, size, False
    if not complete:
        tally_columns(tile, pitch, size, not job.omit, tallies)
        smallest, largest, has_nan = _size_range(tallies)
    if tiling.must_sort or not complete:
        singles = singles_at(address_of(rows), cells * tiling.narrow)
        sort_columns(tile, pitch, columns, size, tiling.network, singles)
    if job.columns and complete and size >= job.least:
        status = call_columns(job.columns, tile, (pitch, columns, size), job.params, results)
        emit(results, 1, pitch, columns, output, at)
        return status
    similar = job.columns != 0 and smallest >= job.least and largest - smallest < _MOST_SIZES
    # A status from a trial may belong to no column, so then each is reduced alone after all.
    if similar and _by_size(job, tile, pitch, tallies, (smallest, largest), results) == 0:
        emit(results, 1, pitch, columns, output, at)
        return HAS_NAN if has_nan and not job.omit else 0
    if not job.rows:
        return NEEDS_ROWS
    counts, status = span(_row_counts(), 0, columns), 0
    for column in range(columns):
        tally = size if complete else int(tallies[column])
        present, nans = tally % NAN_TALLY, tally // NAN_TALLY
        counts[column], flags = signed_count(job, present, nans > 0, present + nans)
        status |= flags
    row_pitch = (size + 7) & -8
    columns_to_rows(tile, pitch, columns, size, rows, row_pitch)
    batch = Rows(rows, rows, row_pitch, counts, tiling.must_sort or not complete, job.omit)
    spare = span(space, 2 * cells + len(results), job.spare)
    status |= call_rows(job.rows, batch, job.params, spare, results, job.slots)
    emit(results, job.slots, 1, columns, output, at)
    return status


@kernel
def _reduce_narrow(
    job: Job, tiling: Tiling, layout: IntTable, space: Floats, lane: int, output: Output
) -> int:
    """A status; or -1 if a value is missing, which leaves the tile to `reduce_tile`."""
    size, pitch, cells = tiling.size, tiling.pitch, _tile_cells(tiling)
    tile, results, columns = (
        span(space, 0, cells),
        rest(space, 2 * cells),
        minimum(pitch, output.plane - lane),
    )
    shape, room = (pitch, columns, size), address_of(rest(space, cells))
    if not read_sorted(tiling.narrow_sorter, layout, lane, shape, tiling.network, room, tile):
        return -1
    status = call_columns(job.columns, tile, shape, job.params, results)
    emit(results, 1, pitch, columns, output, lane)
    return status


@Task
def reduce_short_lanes(
    shard: int,
    worker: int,
    spaces: Spaces,
    tiling: Tiling,
    job: Job,
    layout: LaidOut,
    output: Output,
) -> int:
    space, pitch, size, status = row_of(spaces, worker), tiling.pitch, tiling.size, 0
    first, narrow = shard * TILES_PER_SHARD * pitch, tiling.narrow_sorter != 0
    for lane in range(first, minimum(first + TILES_PER_SHARD * pitch, output.plane), pitch):
        flags = _reduce_narrow(job, tiling, layout, space, lane, output) if narrow else -1
        narrow = flags >= 0  # Where one tile has gaps, the next ones probably do.
        if narrow:
            status |= flags
            continue
        columns = minimum(pitch, output.plane - lane)
        gather(layout, (lane, columns, 1), (0, size, pitch), span(layout, 0, 0), space)
        if columns < pitch:  # Unused columns must not look as if values were missing.
            for row in range(size):
                for column in range(columns, pitch):
                    space[row * pitch + column] = 0.0
        status |= reduce_tile(job, tiling, space, columns, output, lane)
    return status
