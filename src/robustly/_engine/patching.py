"""Chooses how the windows of an image are reduced, and so how it is cut into patches."""

import functools
import math
from typing import NamedTuple

import numpy as np

from .._drivers.binding import Job
from .._drivers.patches import copying, ranking, selecting
from .._drivers.patches.reading import Grid, converter
from .._drivers.patches.sweep import Edges, Window
from .._drivers.tiles import Tiling
from .._jit.entry import Entry
from .._jit.selectors import Selection, vector_bytes
from .._jit.simd import WIDTH
from .._kernels.ranks import locate_among
from .._kernels.ranktree import Ranked
from .reduction import SHORT_LANE, tiling_for
from .statistic import NO_INTS, Statistic

NETWORK_CELLS = 169  # Up to here, one quantile has a network of its own,
NETWORK_PIXELS = 1 << 14  # if the array is large enough to be worth compiling it.
HISTOGRAM_CELLS, HISTOGRAM_SIDE = 170, 255  # From here, bytes are counted; up to this side.
RANKED_CELLS = 100  # Past this, order statistics slide over ranks.
COLUMNS = 512  # Of a patch, where its chunks are the bits of a word.
_ROWS, _ROWS_TOGETHER = 16, 4
_PATCH_CELLS = 1 << 19
_NETWORK_DTYPES = "BbHhfd"

FLOAT64 = np.dtype(np.float64)
_NO_RUNS = np.empty((0, 2), np.int64)
_NO_EDGES = Edges(_NO_RUNS, _NO_RUNS, _NO_RUNS, _NO_RUNS)
_NO_TILING = Tiling(0, 0, NO_INTS, False, False)
_ranking = functools.cache(ranking.bind_ranking)


class Request(NamedTuple):
    """Its axes are those of a `Grid`."""

    statistic: Statistic
    shape: tuple[int, ...]
    extent: tuple[int, ...]
    packed: bytes  # The footprint's flags, in a form that can be a key.
    least: int
    dtype: np.dtype  # One that holds the data, the constant beyond its edges, and any gaps.
    scored: bool

    @property
    def flags(self) -> np.ndarray:
        return np.frombuffer(self.packed, bool).reshape(-1, *self.extent[-2:])

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.flags))


class Plan(NamedTuple):
    method: Entry
    job: Job
    grid: Grid  # Without what depends on the array's strides and edges.
    window: Window
    space: int
    cost: float  # Of a pixel.
    cells: np.dtype = FLOAT64
    results: np.dtype = FLOAT64
    mender: "Plan | None" = None  # For the windows that have missing values.


def _grid(request: Request, rows: int, columns: int, pitch: int = 0) -> Grid:
    *outer, tall, wide = request.extent
    arrays = np.array(request.shape), np.array(request.extent), NO_INTS
    height, pitch = rows + tall - 1, pitch or columns + wide - 1
    return Grid(*arrays, 0, 0.0, rows, columns, math.prod(outer), height, pitch)


def _cells(flags: np.ndarray, grid: Grid) -> np.ndarray:
    plane, row, column = np.nonzero(flags)
    return (plane * grid.height + row) * grid.pitch + column


def _without_neighbour(flags: np.ndarray, axis: int, side: int) -> np.ndarray:
    padded = np.pad(flags, [(1, 1) if a == axis else (0, 0) for a in range(flags.ndim)])
    return flags & ~padded.take(np.arange(flags.shape[axis]) + 1 + side, axis)


def _runs(flags: np.ndarray, grid: Grid) -> np.ndarray:
    starts, ends = (_cells(_without_neighbour(flags, 2, side), grid) for side in (-1, 1))
    return np.stack([starts, ends - starts + 1], axis=1)


def _window(request: Request, grid: Grid) -> Window:
    *outer, tall, wide = request.extent
    plane = int(np.ravel_multi_index([0, *[k // 2 for k in outer]], [1, *outer]))
    centre = (plane * grid.height + tall // 2) * grid.pitch + wide // 2
    return Window(request.size, _runs(request.flags, grid), centre, _NO_EDGES, _NO_TILING)


def _wide_grid(request: Request) -> Grid:
    """Its pitch is an odd number of cache lines for every dtype, or near it."""
    rows = _ROWS if request.shape[-2] > 1 else 1
    return _grid(request, rows, COLUMNS, COLUMNS + (request.extent[-1] + 15 & -16 | 16))


def _in_tiles(request: Request, grid: Grid) -> Plan:
    statistic, size = request.statistic, request.size
    job = statistic.job(size, True, request.least, tiled=True)
    tiling = tiling_for(size, statistic.estimator.needs_order, request.dtype)
    window = _window(request, grid)._replace(tiling=tiling)
    space, cost = copying.tiles_space(job, grid, window), size * statistic.estimator.cost / 4
    return Plan(copying.by_tiles, job, grid, window, space, cost)


def _by_copy(request: Request) -> Plan:
    cost = 40 + request.size * request.statistic.estimator.cost
    side = max(min(math.isqrt(10_000_000 // cost), 64), 1)
    grid = _grid(request, min(side, request.shape[-2]), min(side, request.shape[-1]))
    job, window = request.statistic.job(request.size, True, request.least), _window(request, grid)
    return Plan(copying.by_copy, job, grid, window, copying.copy_space(job, window), cost)


def _by_ranks(request: Request) -> Plan:
    statistic, (*outer, tall, wide) = request.statistic, request.extent
    flat = tall == 1 or 8 * tall <= wide  # It is cheaper to move only sideways.
    rows, columns = (1, max(3 * wide, 256)) if flat else (max(2 * tall, 40), max(2 * wide, 40))
    rows, columns = min(rows, request.shape[-2]), min(columns, request.shape[-1])
    most = max(_PATCH_CELLS, 4 * len(request.packed))
    while math.prod(outer) * (rows + tall - 1) * (columns + wide - 1) > most:
        rows, columns = (3 * rows + 1) // 4, (3 * columns + 1) // 4
    down = -(-request.shape[-2] // rows)
    grid = _grid(request, -(-request.shape[-2] // down), columns)
    sides = [(1, -1), (1, 1), (2, -1), (2, 1)]
    edges = Edges(*[_runs(_without_neighbour(request.flags, *side), grid) for side in sides])
    cursors = 1 if statistic.is_one_quantile else min(2 * statistic.width + 3, ranking.MOST_CURSORS)
    window = _window(request, grid)._replace(edges=edges, cursors=cursors)
    job = Job(0, 0, statistic.params, statistic.slots, 0, True, request.least)
    cost = 20 * statistic.estimator.cost + grid.planes * (20 + min(tall, wide))
    space = ranking.ranking_space(job, grid)
    return Plan(_ranking(statistic.estimator.run), job, grid, window, space, cost)


def _wanted_ranks(request: Request) -> tuple[int, int, float]:
    statistic, size = request.statistic, request.size
    if statistic.q is None:
        return (size - 1) // 2, size // 2, 0.5
    (method,) = statistic.arguments
    return locate_among(float(size), statistic.q.item(), method)


def _by_network(request: Request) -> Plan:
    cells, grid = request.dtype, _wide_grid(request)
    if cells.char not in _NETWORK_DTYPES:
        cells = np.result_type(cells, np.float32)
    (low, high, fraction), mender = _wanted_ranks(request), _in_tiles(request, grid)
    selection = Selection(
        tuple(_cells(request.flags, grid).tolist()),
        grid.pitch,
        min(_ROWS_TOGETHER, grid.rows) if request.extent[-2] > 1 else 1,
        tuple(range(low, high + 1)),
        grid.rows * grid.columns,
    )
    widen = converter(cells, FLOAT64) if high > low else 0
    select = selecting.network(selection, cells)
    window = mender.window._replace(select=select, widen=widen, position=fraction)
    window = window._replace(
        step_rows=selection.rows, step_columns=vector_bytes() // cells.itemsize
    )
    space, cost = selecting.network_space(grid), 0.5 + request.size * cells.itemsize / 40
    results = FLOAT64 if high > low else cells
    return Plan(selecting.by_network, mender.job, grid, window, space, cost, cells, results, mender)


def _by_histogram(request: Request) -> Plan:
    grid = _grid(request, min(max(2 * request.extent[-2], 128), request.shape[-2]), COLUMNS)
    window = _window(request, grid)._replace(position=float(_wanted_ranks(request)[0]))
    job, space = Job(0, 0, np.empty(0), 1, 0, True, 1), selecting.histogram_space(grid)
    return Plan(selecting.by_histogram, job, grid, window, space, 20, request.dtype, request.dtype)


def _suits_histogram(request: Request) -> bool:
    (low, high, _), (*_, tall, wide) = _wanted_ranks(request), request.extent
    rectangle = request.size == tall * wide == len(request.packed)
    fits = request.size >= HISTOGRAM_CELLS and tall <= HISTOGRAM_SIDE and wide <= HISTOGRAM_SIDE
    return request.dtype == np.uint8 and low == high and rectangle and fits


def plan(request: Request) -> Plan:
    statistic, size, shape = request.statistic, request.size, request.shape
    estimator = statistic.estimator
    picks = statistic.is_one_quantile and size >= request.least and not request.scored
    compact = len(request.packed) <= 16 * SHORT_LANE and shape[-1] >= WIDTH
    if picks and _suits_histogram(request):
        return _by_histogram(request)
    if picks and compact and size <= NETWORK_CELLS and math.prod(shape) >= NETWORK_PIXELS:
        return _by_network(request)
    sums = estimator.questions & {"rank_sum", "clamped_sum"}
    if size > RANKED_CELLS and estimator.runs_on(Ranked) and estimator.needs_order and not sums:
        return _by_ranks(request)
    if compact and size <= SHORT_LANE and not estimator.keeps_order:
        return _in_tiles(request, _wide_grid(request))
    return _by_copy(request)


_remembered_plan = functools.lru_cache(64)(plan)


def plan_for(request: Request) -> Plan:
    small = len(request.packed) <= 1 << 16 and request.statistic.function is None
    return _remembered_plan(request) if small else plan(request)
