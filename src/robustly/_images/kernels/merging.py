"""Sums, spreads and extremes over a box, at a cost that does not grow with its rows or columns.

Down the columns and then along the rows, each window is a suffix of one block joined to a prefix of
the next: van Herk (1992), "A fast algorithm for local minimum and maximum filters". Nothing is
subtracted, so a spike is gone as soon as it leaves.
"""

from collections.abc import Callable

from ..._core.drivers.binding import Job
from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.memory import rest, span
from ..._jit.instructions.records import read_record, write_record
from ..._jit.instructions.shuffles import transpose_block
from ..._jit.instructions.simd import WIDTH, load, maximum, minimum, splat, store, where
from ..._jit.types import Floats, Real
from ..._kernels.missing import NO_RESULT
from ..._kernels.moments import has_extremes
from ..._kernels.protocols import Accumulator
from .reading import Grid
from .sweep import Patch, Window

_MOST_FIELDS = 4
_STATE = _MOST_FIELDS * WIDTH  # The room for a vector of states.


def merging_space(grid: Grid) -> int:
    """Grids have whole vectors of rows and of columns."""
    longest = max(grid.rows, grid.columns) + max(grid.extent[-2:])
    return _STATE * (longest + grid.pitch * grid.rows // WIDTH)


def _merger(accumulator: Accumulator, like: tuple[object, ...]) -> Callable[..., None]:
    empty, add = accumulator.empty, accumulator.add
    finish, merge = accumulator.finish, accumulator.merge
    assert merge is not None
    fields = len(empty(0.0))
    step = fields * WIDTH

    @kernel
    def add_row(state: Real, grid: Grid, cells: Floats, row: int) -> Real:
        state = add(state, load(cells, row * grid.pitch))
        for plane in range(1, grid.planes):
            state = add(state, load(cells, (plane * grid.height + row) * grid.pitch))
        return state

    @kernel
    def down(grid: Grid, cells: Floats, rows: int, suffixes: Floats, states: Floats) -> None:
        """The states of eight columns, as tall as the box, for each row."""
        tall = grid.extent[-2]
        for first in range(0, rows, tall):
            suffix = prefix = empty(splat(0.0))
            for i in range(tall - 1, -1, -1):
                suffix = add_row(suffix, grid, cells, first + i)
                write_record(rest(suffixes, i * step), WIDTH, suffix)
            for i in range(minimum(tall, rows - first)):
                if i:
                    prefix = add_row(prefix, grid, cells, first + i + tall - 1)
                suffix = read_record(prefix, rest(suffixes, i * step), WIDTH)
                write_record(rest(states, (first + i) * step), WIDTH, merge(suffix, prefix))

    @kernel
    def along(
        job: Job, wide: int, states: Floats, columns: int, suffixes: Floats, found: Floats
    ) -> None:
        """Two results for eight rows, in each column."""
        params = read_record(like, job.params, 1)
        for first in range(0, columns, wide):
            suffix = prefix = empty(splat(0.0))
            for i in range(wide - 1, -1, -1):
                suffix = merge(suffix, read_record(prefix, rest(states, (first + i) * step), WIDTH))
                write_record(rest(suffixes, i * step), WIDTH, suffix)
            for i in range(minimum(wide, columns - first)):
                if i:
                    at = (first + i + wide - 1) * step
                    prefix = merge(prefix, read_record(prefix, rest(states, at), WIDTH))
                suffix = read_record(prefix, rest(suffixes, i * step), WIDTH)
                one, other = finish(suffix, prefix, *params)
                enough = suffix.size + prefix.size >= job.least
                store(found, 2 * WIDTH * (first + i), where(enough, one, NO_RESULT))
                store(found, 2 * WIDTH * (first + i) + WIDTH, where(enough, other, NO_RESULT))

    @kernel
    def merge_patch(job: Job, grid: Grid, patch: Patch, space: Floats) -> None:
        tall, wide = grid.extent[-2], grid.extent[-1]
        suffixes = span(space, 0, _STATE * maximum(tall, wide))
        line = span(space, len(suffixes), _STATE * maximum(grid.rows, grid.columns))
        turned, band = rest(space, len(suffixes) + len(line)), grid.pitch * step
        for column in range(0, patch.columns + wide - 1, WIDTH):
            down(grid, rest(patch.cells, column), patch.rows, suffixes, line)
            for row in range(0, patch.rows, WIDTH):
                for at in range(0, step, WIDTH):
                    target = row // WIDTH * band + column * step + at
                    transpose_block(line, row * step + at, step, turned, target, step)
        for row in range(0, patch.rows, WIDTH):
            along(job, wide, rest(turned, row // WIDTH * band), patch.columns, suffixes, line)
            for slot in range(job.slots):
                for column in range(0, patch.columns, WIDTH):
                    source = (2 * column + slot) * WIDTH
                    target = (slot * grid.rows + row) * grid.columns + column
                    transpose_block(line, source, 2 * WIDTH, patch.results, target, grid.columns)

    return merge_patch


@kernel
def _is_moderate(grid: Grid, patch: Patch) -> bool:
    rows, columns = patch.rows + grid.extent[-2] - 1, patch.columns + grid.extent[-1] - 1
    extreme = False
    for plane in range(grid.planes):
        for row in range(plane * grid.height, plane * grid.height + rows):
            extreme |= has_extremes(span(patch.cells, row * grid.pitch, columns))
    return not extreme


def bind_merging(accumulator: Accumulator, like: tuple[object, ...]) -> Entry:
    """``like`` has a value of each parameter's type."""
    usual, squares = _merger(accumulator, like), accumulator.rescaled is not None
    rescaled = _merger(accumulator.rescaled, like) if accumulator.rescaled else usual

    def by_merges(job: Job, grid: Grid, window: Window, patch: Patch, space: Floats) -> int:
        if not squares or _is_moderate(grid, patch):
            usual(job, grid, patch, space)
        else:
            rescaled(job, grid, patch, space)
        return 0

    return Entry(by_merges, accumulator.finish.__name__)
