"""Chooses how the windows of an image are reduced, and so how it is cut into patches."""

import functools
import itertools
import math
import typing
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from .._core.data.gate import FLOAT64
from .._core.drivers.binding import NO_INTS, Job
from .._core.drivers.lanes import row_pitch
from .._core.drivers.tiles import SHORT_LANE, Tiling, tiling_for
from .._core.estimator import Estimator, those
from .._core.statistic import Form
from .._jit.entry import Entry, family
from .._jit.instructions.selectors import Selection, vector_bytes
from .._jit.instructions.simd import WIDTH
from .._kernels.ranks import locate_among
from .._kernels.samples.ranktree import Ranked
from .kernels import copying, histograms, merging, ranking, selecting
from .kernels.reading import Grid, converter
from .kernels.sweep import Edges, Window

NETWORK_CELLS = 169  # Up to here, one quantile has a network of its own,
NETWORK_PIXELS = 1 << 14  # if the window is a common one and the array is this large,
UNUSUAL_PIXELS = 1 << 22  # or else if it is large enough to repay compiling one.
HISTOGRAM_CELLS, HISTOGRAM_SIDE = 170, 255  # From here, bytes are counted; up to this side.
MERGED_CELLS = 36  # From here, moments of a box are merged, in images of eight rows or more.
RANKED_CELLS = 100  # Past this, order statistics slide over ranks.
COLUMNS = 512  # Of a patch, where its chunks are the bits of a word.
_ROWS, _ROWS_TOGETHER = 16, 4
_PATCH_CELLS = 1 << 19
_NETWORK_DTYPES = "BbHhfd"

_NO_RUNS = np.empty((0, 2), np.int64)
_NO_EDGES = Edges(_NO_RUNS, _NO_RUNS, _NO_RUNS, _NO_RUNS)
_NO_TILING = Tiling(0, 0, NO_INTS, False, False)


def _slides_over_ranks(estimator: Estimator) -> bool:
    sums = estimator.questions & {"rank_sum", "clamped_sum"}
    return estimator.runs_on(Ranked) and estimator.needs_order and not sums


@family(those(_slides_over_ranks))
def _ranking(estimator: Estimator) -> Entry:
    return ranking.bind_ranking(estimator.run)


def _merges(estimator: Estimator) -> bool:
    return estimator.sliding is not None and estimator.sliding.merge is not None


@family(those(_merges))
def _merging(estimator: Estimator) -> Entry:
    assert estimator.sliding is not None
    return merging.bind_merging(estimator.sliding, estimator.like)


Ranks: TypeAlias = tuple[int, int, float]


class Request(NamedTuple):
    """Its axes are those of a `Grid`."""

    form: Form
    ranks: Ranks | None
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


class Method(NamedTuple):
    entry: Entry
    job: Job
    grid: Grid  # Without what depends on the array's strides and edges.
    window: Window
    space: int
    cost: float  # Of a pixel.
    cells: np.dtype = FLOAT64
    results: np.dtype = FLOAT64
    mender: "Callable[[], Method] | None" = None  # For the windows that have missing values.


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


def _wide_grid(request: Request, columns: int = COLUMNS) -> Grid:
    """Its pitch is an odd number of cache lines for every dtype, or near it."""
    rows = _ROWS if request.shape[-2] > 1 else 1
    return _grid(request, rows, columns, columns + (request.extent[-1] + 15 & -16 | 16))


def _in_tiles(request: Request, grid: Grid) -> Method:
    form, size = request.form, request.size
    job = form.job(size, True, request.least, tiled=True)
    tiling = tiling_for(size, form.estimator.needs_order, request.dtype)
    window = _window(request, grid)._replace(tiling=tiling)
    space, cost = copying.tiles_space(job, grid, window), size * form.estimator.cost / 4
    return Method(copying.by_tiles, job, grid, window, space, cost)


def _by_copy(request: Request) -> Method:
    cost = 40 + request.size * request.form.estimator.cost
    side = max(min(math.isqrt(10_000_000 // cost), 64), 1)
    grid = _grid(request, min(side, request.shape[-2]), min(side, request.shape[-1]))
    job, window = request.form.job(request.size, True, request.least), _window(request, grid)
    return Method(copying.by_copy, job, grid, window, copying.copy_space(job, window), cost)


def _by_ranks(request: Request) -> Method:
    form, (*outer, tall, wide) = request.form, request.extent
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
    cursors = 1 if form.is_one_quantile else min(2 * form.width + 3, ranking.MOST_CURSORS)
    window = _window(request, grid)._replace(edges=edges, cursors=cursors)
    job = Job(0, 0, form.slots, 0, True, request.least)
    cost = 20 * form.estimator.cost + grid.planes * (20 + min(tall, wide))
    space = ranking.ranking_space(job, grid)
    return Method(_ranking(form.estimator), job, grid, window, space, cost)


def _side_for(length: int, side: int, least: int) -> int:
    """That of patches which share a length evenly, in whole vectors, with little for margins."""
    parts = -(-length // max(least, min(3 * side, 384), side))
    return WIDTH * -(-length // (WIDTH * parts))


def _by_merges(request: Request) -> Method:
    form, (tall, wide) = request.form, request.extent[-2:]
    rows, columns = _side_for(request.shape[-2], tall, 64), _side_for(request.shape[-1], wide, 128)
    grid = _grid(request, rows, columns, row_pitch(columns + wide - 1))
    job, space = Job(0, 0, form.slots, 0, True, request.least), merging.merging_space(grid)
    window = _window(request, grid)
    return Method(_merging(form.estimator), job, grid, window, space, 3 + grid.planes)


def ranks_of(form: Form, params: tuple[float, ...], size: int) -> Ranks | None:
    """Those of a lone quantile in a full window, and the fraction from the first to the second."""
    if not form.is_one_quantile:
        return None
    if not params:
        return (size - 1) // 2, size // 2, 0.5
    method, fraction, _ = params
    return locate_among(float(size), fraction, int(method))


def _network_grid(request: Request) -> Grid:
    """Narrow integers have no gaps to mend, so their rows hold as many bytes as those of floats."""
    return _wide_grid(request, COLUMNS * max(4 // request.dtype.itemsize, 1))


def _selection(request: Request, ranks: Ranks) -> tuple[Selection, np.dtype]:
    """What a network picks from a patch, and the dtype of its cells."""
    cells, grid, (low, high, _) = request.dtype, _network_grid(request), ranks
    selection = Selection(
        tuple(_cells(request.flags, grid).tolist()),
        grid.pitch,
        min(_ROWS_TOGETHER, grid.rows) if request.extent[-2] > 1 else 1,
        tuple(range(low, high + 1)),
        grid.rows * grid.columns,
    )
    return selection, cells if cells.char in _NETWORK_DTYPES else np.result_type(cells, np.float32)


@functools.cache
def _common_networks() -> list[tuple[Selection, np.dtype]]:
    """Those for the median of the usual boxes, along a series, in an image or in a volume."""
    rows = [(rows, (1, side)) for rows in (1, 2) for side in (3, 5, 7, 9)]
    boxes = [*rows, *[(2, (side, side)) for side in (3, 5, 7, 9, 11, 13)], (2, (3, 3, 3))]
    found = []
    for (height, extent), code in itertools.product(boxes, _NETWORK_DTYPES):
        size, form = math.prod(extent), typing.cast(Form, None)
        request = Request(
            form, None, (height, COLUMNS), extent, b"\1" * size, 1, np.dtype(code), False
        )
        found.append(_selection(request, (size // 2, size // 2, 0.0)))
    return found


_network = family(_common_networks)(selecting.network)


def _repays_network(request: Request, ranks: Ranks) -> bool:
    pixels = math.prod(request.shape)
    if pixels >= UNUSUAL_PIXELS:
        return True
    return pixels >= NETWORK_PIXELS and _selection(request, ranks) in _common_networks()


def _by_network(request: Request, ranks: Ranks) -> Method:
    (selection, cells), grid = _selection(request, ranks), _network_grid(request)
    (low, high, fraction), mender = ranks, functools.partial(_in_tiles, request, grid)
    widen = converter(cells, FLOAT64).address if high > low else 0
    select = _network(selection, cells).address
    window = _window(request, grid)._replace(select=select, widen=widen, position=fraction)
    window = window._replace(
        step_rows=selection.rows, step_columns=vector_bytes() // cells.itemsize
    )
    space = selecting.network_space(grid, high > low)
    cost = 0.5 + request.size * cells.itemsize / 40
    results = FLOAT64 if high > low else cells
    job = Job(0, 0, 1, 0, True, request.least)
    return Method(selecting.by_network, job, grid, window, space, cost, cells, results, mender)


def _by_histogram(request: Request, ranks: Ranks) -> Method:
    grid = _grid(request, min(max(2 * request.extent[-2], 128), request.shape[-2]), COLUMNS)
    window = _window(request, grid)._replace(position=float(ranks[0]))
    job, space = Job(0, 0, 1, 0, True, 1), histograms.histogram_space(grid)
    return Method(
        histograms.by_histogram, job, grid, window, space, 8, request.dtype, request.dtype
    )


def _suits_histogram(request: Request, ranks: Ranks) -> bool:
    (low, high, _), (*_, tall, wide) = ranks, request.extent
    rectangle = request.size == tall * wide == len(request.packed)
    fits = request.size >= HISTOGRAM_CELLS and tall <= HISTOGRAM_SIDE and wide <= HISTOGRAM_SIDE
    return request.dtype == np.uint8 and low == high and rectangle and fits


def method_for(request: Request) -> Method:
    form, size, shape = request.form, request.size, request.shape
    estimator = form.estimator
    ranks = request.ranks if size >= request.least and not request.scored else None
    compact = len(request.packed) <= 16 * SHORT_LANE and shape[-1] >= WIDTH
    if ranks and _suits_histogram(request, ranks):
        return _by_histogram(request, ranks)
    if ranks and compact and size <= NETWORK_CELLS and _repays_network(request, ranks):
        return _by_network(request, ranks)
    is_box = size == len(request.packed) and size * min(shape[-2], WIDTH) >= MERGED_CELLS * WIDTH
    if is_box and _merges(estimator):
        return _by_merges(request)
    if size > RANKED_CELLS and _slides_over_ranks(estimator):
        return _by_ranks(request)
    if compact and size <= SHORT_LANE and not estimator.keeps_order:
        return _in_tiles(request, _wide_grid(request))
    return _by_copy(request)
