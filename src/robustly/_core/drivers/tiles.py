"""Many short samples at once, side by side in a tile: image stacks, and groups in a cube."""

import functools
from collections.abc import Callable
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
from ..._jit.types import HEADER, Floats, Ints, LaidOut, Real, Spaces, Triple
from ..._kernels.missing import count_present
from ..._kernels.networks import (
    NAN_TALLY,
    block_network,
    columns_to_rows,
    sort_columns,
    tally_columns,
)
from ..._kernels.status import HAS_NAN, NEEDS_ROWS
from ..data.layout import Layout
from ..statistic import Form
from .binding import Job, Output, Rows, call_columns, call_rows, emit, signed_count
from .lanes import Segments
from .loading import address_at, gather, in_one_block
from .shards import Task
from .sorted_tiles import read_sorted, tile_sorter

SHORT_LANE = 256  # The longest that a tile takes.
MANY_LANES = 32  # Fewer do not repay one.
MOST_COLUMNS = 256
TILES_PER_SHARD = 16
_MOST_SIZES = 8  # With more sample sizes than this in a tile, each is reduced alone.
_TILE_VALUES = 3072  # Fits the first-level cache.
TILED_VALUES = TILES_PER_SHARD * _TILE_VALUES  # About what a shard holds.

_column_counts = stack_array(types.float64, MOST_COLUMNS)
_row_counts = stack_array(types.int64, MOST_COLUMNS)


class Tiling(NamedTuple):
    size: int  # Of a sample.
    pitch: int  # The columns in a tile.
    network: Ints
    must_sort: bool  # Whether the formula needs order even when nothing is missing.
    narrow: bool  # Whether float32 holds the data exactly.


class _Tilings(NamedTuple):
    """For samples of several sizes. The network of ``largest`` is all of theirs, end to end."""

    largest: Tiling
    starts: Ints  # Of the network for each number of blocks of four rows.
    lanes: int
    sorter: int  # Unless it is 0, a tile may be read and sorted in its own width.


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
        sort_columns(tile, (pitch, columns, size), tiling.network, singles, complete)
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
def _reduce_sorted(
    job: Job, tiling: Tiling, sorter: int, source: Triple, space: Floats, columns: int
) -> int:
    """A status; or -1 if a value is missing, which leaves the tile to `reduce_tile`."""
    cells, shape = _tile_cells(tiling), (tiling.pitch, columns, tiling.size)
    tile, room = span(space, 0, cells), address_of(rest(space, cells))
    if not read_sorted(sorter, source, shape, tiling.network, room, tile):
        return -1
    return call_columns(job.columns, tile, shape, job.params, rest(space, 2 * cells))


@kernel
def _tiling_of(tilings: _Tilings, size: int) -> Tiling:
    largest, blocks = tilings.largest, (size + 3) >> 2
    start = tilings.starts[blocks]
    network = span(largest.network, start, tilings.starts[blocks + 1] - start)
    return Tiling(size, largest.pitch, network, largest.must_sort, largest.narrow)


@Task
def reduce_short_lanes(
    shard: int,
    worker: int,
    spaces: Spaces,
    tilings: _Tilings,
    job: Job,
    layout: LaidOut,
    segments: Segments,
    output: Output,
) -> int:
    space, pitch, status = row_of(spaces, worker), tilings.largest.pitch, 0
    batches, sorter = len(segments.batches) - 1, tilings.sorter
    first, batch = shard // batches * TILES_PER_SHARD * pitch, shard % batches
    for segment in range(segments.batches[batch], segments.batches[batch + 1]):
        start = segments.bounds[segment]
        size = segments.bounds[segment + 1] - start
        tiling, direct = _tiling_of(tilings, size), sorter != 0 and size >= job.least
        for lane in range(first, minimum(first + TILES_PER_SHARD * pitch, tilings.lanes), pitch):
            columns, at = minimum(pitch, tilings.lanes - lane), segment * tilings.lanes + lane
            if direct:
                ahead = (lane + pitch, start) if lane + pitch < tilings.lanes else (0, start + size)
                here, upcoming = address_at(layout, lane, start), address_at(layout, *ahead)
                source = here, upcoming, layout[1, HEADER + 1]
                flags = _reduce_sorted(job, tiling, sorter, source, space, columns)
                direct = flags >= 0  # Where one tile has gaps, the next ones probably do.
                if direct:
                    emit(rest(space, 2 * _tile_cells(tiling)), 1, pitch, columns, output, at)
                    status |= flags
                    continue
            gather(layout, (lane, columns, 1), (start, size, pitch), segments.order, space)
            if columns < pitch:  # Unused columns must not look as if values were missing.
                for row in range(size):
                    unused = span(space, row * pitch + columns, pitch - columns)
                    for column in range(len(unused)):
                        store(unused, column, 0.0)
            status |= reduce_tile(job, tiling, space, columns, output, at)
    return status


@functools.lru_cache(SHORT_LANE)
def _networks(fewest: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of these numbers of blocks, end to end; and where each starts."""
    networks = [block_network(4 * blocks) if blocks >= fewest else [] for blocks in range(most + 1)]
    pairs = np.array([row for network in networks for row in network], np.int64)
    return pairs, np.cumsum([0, *map(len, networks)])


def plan_tiles(
    form: Form, layout: Layout, omit: bool, sizes: tuple[int, int], segments: Segments
) -> Callable[[np.ndarray, tuple, tuple], int]:
    """For segments within these ``sizes``: from parameters, a table and an `Output`, to a status.

    A formula that runs side by side is not compiled for rows until some tile has needed that.
    """
    dtype, longest, lanes = layout.dtype, sizes[1], layout.lanes
    job = form.job(longest, omit, tiled=True, rows=False)
    pairs, starts = _networks(*[-(-size // 4) for size in sizes])
    tiling = tiling_for(longest, form.estimator.needs_order, dtype)._replace(network=pairs)
    direct = tiling.must_sort and job.columns and not len(segments.order)
    sorter = tile_sorter(dtype).address if direct and in_one_block(layout.table[0], dtype) else 0
    shards = -(-lanes // (tiling.pitch * TILES_PER_SHARD)) * (len(segments.batches) - 1)
    cost, tilings = (
        lanes * layout.length * form.estimator.cost,
        _Tilings(tiling, starts, lanes, sorter),
    )
    launch = reduce_short_lanes.planned(shards, cost, tile_space(job, tiling), tilings)

    def run(params: np.ndarray, table: tuple, output: tuple) -> int:
        nonlocal job
        while (status := launch((*job[:-1], params), table, segments, output)) & NEEDS_ROWS:
            job = form.job(longest, omit, tiled=True)
        return status

    return run
