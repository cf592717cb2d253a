"""One quantile of windows that have nothing missing, in the data's own width."""

import numpy as np

from ..._core.drivers.binding import Job
from ..._jit.entry import Entry
from ..._jit.instructions.memory import address_of, span
from ..._jit.instructions.selectors import Selection, selector, vector_bytes
from ..._jit.instructions.simd import WIDTH, load, maximum, minimum, store
from ..._jit.types import Floats
from ..._jit.words import by_address
from ..._kernels.ranks import interpolate
from .reading import Grid, convert
from .sweep import Patch, Window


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


def network_space(grid: Grid, widens: bool) -> int:
    return 2 * (grid.rows * widens + 1) * grid.columns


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
