"""Order statistics of large windows, which snake through a patch that is ranked once."""

from math import nan

from numba import types

from ..._core.drivers.binding import Job, blank
from ..._core.drivers.runners import Runner
from ..._jit.compile import kernel, routine
from ..._jit.entry import Entry
from ..._jit.instructions.bits import bits_of
from ..._jit.instructions.memory import (
    address_of,
    bytes_at,
    cell,
    rest,
    short_ints_at,
    span,
    stack_array,
)
from ..._jit.instructions.simd import WIDTH, store
from ..._jit.types import Floats, IntTable, ShortInts
from ..._kernels.block_order import order_block, position_bits
from ..._kernels.missing import NO_RESULT
from ..._kernels.samples.ranktree import Ranked
from .copying import put_results
from .flagged import RANKS_AT_ONCE, Flagged
from .reading import Grid
from .sweep import LENGTH, START, Patch, Window

MOST_CURSORS = 15
_pivots = stack_array(types.int64, MOST_CURSORS + 1)
_counts = stack_array(types.int64, MOST_CURSORS + 1)
_hints = stack_array(types.int64, 2)


@kernel
def _padded_cells(grid: Grid) -> int:
    return (grid.planes * grid.height * grid.pitch + 128) & -64


def ranking_space(job: Job, grid: Grid) -> int:
    """A float, a rank and a flag for each cell."""
    return _padded_cells(grid) * (8 + 4 + 1) // 8 + job.slots + WIDTH


@routine
def _rank_patch(grid: Grid, patch: Patch, ordered: Floats, ranks: ShortInts) -> int:
    """Sort the values present, note the rank of each cell, and count them."""
    cells = span(patch.cells, 0, grid.planes * grid.height * grid.pitch)
    rows, columns = patch.rows + grid.extent[-2] - 1, patch.columns + grid.extent[-1] - 1
    for row in range(grid.planes * grid.height):
        for column in range(columns if row % grid.height < rows else 0, grid.pitch):
            store(cells, row * grid.pitch + column, nan)
    count, positions = order_block(cells, ordered), (1 << position_bits(len(cells))) - 1
    for i in range(len(cells) + RANKS_AT_ONCE):
        store(ranks, i, count)
    for rank in range(count):
        i = bits_of(cell(ordered, rank)) & positions
        store(ordered, rank, cell(cells, i))
        store(ranks, i, rank)
    return count


@routine
def _set_runs(members: Flagged, ranks: ShortInts, runs: IntTable, corner: int, change: int) -> None:
    for run in range(len(runs)):
        members.set_run(ranks, corner + runs[run, START], runs[run, LENGTH], change)


def bind_ranking(run: Runner) -> Entry:
    def by_ranks(job: Job, grid: Grid, window: Window, patch: Patch, space: Floats) -> int:
        room, edges, status = _padded_cells(grid), window.edges, 0
        ranks = short_ints_at(address_of(rest(space, room)), room)
        flags = bytes_at(address_of(rest(space, room + room // 2)), room)
        found = span(space, room + room // 2 + room // 8, job.slots)
        count = _rank_patch(grid, patch, span(space, 0, room), ranks)
        pivots = span(_pivots(), 0, window.cursors + 1)
        below = span(_counts(), 0, window.cursors + 1)
        for i in range(room):
            flags[i] = 0
        for i in range(len(pivots)):
            pivots[i], below[i] = count if i == window.cursors else 0, 0
        members, hints, row = Flagged(span(space, 0, count), flags, pivots, below), _hints(), 0
        hints[0] = hints[1] = 0
        for column in range(patch.columns):
            corner = row * grid.pitch + column
            if column:
                _set_runs(members, ranks, edges.left, corner - 1, -1)
            _set_runs(members, ranks, edges.right if column else window.runs, corner, 1)
            step = -1 if column & 1 else 1
            behind, ahead = (edges.top, edges.bottom) if step > 0 else (edges.bottom, edges.top)
            for moved in range(patch.rows):
                if moved:
                    _set_runs(members, ranks, behind, corner, -1)
                    row, corner = row + step, corner + step * grid.pitch
                    _set_runs(members, ranks, ahead, corner, 1)
                if members.population() >= job.least:
                    status |= run(Ranked(members, members.population(), hints), job.params, found)
                else:
                    blank(found, -1, 0, NO_RESULT)
                put_results(grid, patch, row, column, found)
        return status

    return Entry(by_ranks, run.__name__)
