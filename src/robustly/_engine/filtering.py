"""Statistics of the window around each point of an array in memory."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._drivers.patches.reading import CONSTANT, Reader, converter, patch_counts
from .._drivers.patches.sweep import Sweep, Writer, sweep_patches
from .._drivers.points import Scoring
from .._drivers.shards import workers_for, workspace
from .._jit.interrupts import interruptibly
from .._jit.memory import data_address
from .._kernels.status import UNCONVERGED
from .data import Array
from .diagnostics import report
from .footprints import Footprint
from .layout import Layout, in_axis_order, memory_order
from .patching import FLOAT64, Plan, Request, plan_for
from .pointwise import NO_SCORING, Pointwise
from .statistic import Statistic
from .user_functions import run_statistic

_LONG_ROW = 32
_SHARD_COST = 20_000
_NO_WRITER = Writer(0, 0, 0, 0, 0, 0, 0)


class _Image(NamedTuple):
    layout: Layout
    order: list[int]  # Its axes: the outer ones, then that of rows, then that of columns.
    footprint: Footprint

    @property
    def values(self) -> np.ndarray:
        return self.layout.arrays[0]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape[axis] for axis in self.order)


def _oriented(data: Array, footprint: Footprint) -> _Image:
    """Rows run along the fastest axis that is long enough, and windows reach across them."""
    shape, extent = data.shape, footprint.flags.shape
    fastest_first = memory_order(data.values, range(len(shape)))[::-1]
    column = max(fastest_first, key=lambda axis: min(shape[axis], _LONG_ROW))
    layout = data.lay_out((column,))
    others = sorted(layout.kept, key=lambda axis: (extent[axis] > 1, min(shape[axis], _LONG_ROW)))
    return _Image(layout, [*others, column], footprint)


def _holding_dtype(image: _Image) -> np.dtype:
    """The data's own, unless that cannot hold the gaps or the constant beyond the edges."""
    own, footprint = image.values.dtype.newbyteorder("="), image.footprint
    own = np.dtype(np.uint8) if own.kind == "b" else own
    floats = np.result_type(own, np.float32)
    cval = footprint.cval if footprint.mode == CONSTANT else 0.0
    for dtype in [floats] if len(image.layout.arrays) > 1 else [own, floats]:
        with np.errstate(all="ignore"):
            held = float(np.float64(cval).astype(dtype))
        if held == cval or (math.isnan(cval) and dtype.kind == "f"):
            return dtype
    return FLOAT64


def _reader(image: _Image, cells: np.dtype) -> Reader:
    values, table = image.values, image.layout.table
    step, rest = divmod(int(table[1, -1]), values.itemsize)
    plain = values.dtype.isnative and values.flags.aligned and values.dtype.char not in "e?"
    direct = converter(values.dtype, cells) if plain and not rest and len(table) == 2 else 0
    return Reader(table, direct, step, converter(FLOAT64, cells), cells.itemsize)


def _writer(planes: np.ndarray, plan: Plan, mending: bool) -> Writer:
    dtype = np.dtype(np.uint8) if planes.dtype == bool else planes.dtype
    write, read_back = converter(plan.results, dtype), converter(dtype, FLOAT64) if mending else 0
    sizes = dtype.itemsize, len(planes), planes[0].size
    direct = bool(plan.window.select) and not plan.window.widen and plan.results == dtype
    return Writer(data_address(planes), *sizes, write, plan.results.itemsize, read_back, direct)


def _sweep(
    plan: Plan,
    image: _Image,
    outputs: Sequence[np.ndarray],
    scoring: Scoring,
    flawed: np.ndarray | None = None,
) -> int:
    kept, shape, footprint = image.layout.kept, image.values.shape, image.footprint
    steps = [math.prod(shape[a] for a in kept[kept.index(axis) + 1 :]) for axis in image.order[:-1]]
    grid = plan.grid._replace(
        lane_steps=np.array(steps or [0]), mode=footprint.mode, cval=footprint.cval
    )
    patches = math.prod(image.shape[:-2]) * int(math.prod(patch_counts(grid)))
    mending, cost = flawed is not None, image.values.size * plan.cost
    flawed = np.empty(patches, np.uint8) if flawed is None else flawed
    rooms = grid.planes * grid.height * grid.pitch + 64, plan.job.slots * grid.rows * grid.columns
    cells_room, results_room = (room + 7 & -8 for room in rooms)
    per_shard = math.ceil(_SHARD_COST * patches / cost)
    sweep = Sweep(
        plan.method.address, patches, per_shard, cells_room, results_room, flawed, mending
    )
    shards = -(-patches // per_shard)
    workers = workers_for(shards, cost)
    spaces = workspace(workers, cells_room + results_room + plan.space)
    writer = _NO_WRITER if scoring.formula else _writer(outputs[0], plan, mending)
    arguments = sweep, plan.job, grid, plan.window, _reader(image, plan.cells), writer, scoring

    def run(*owners: object) -> int:
        return sweep_patches.run(shards, workers, cost, *arguments, spaces, even=not mending)

    status = interruptibly(cost / patches, run, image, outputs)
    if plan.mender is not None and flawed.any():
        status |= _sweep(plan.mender, image, outputs, scoring, flawed)
    return status


def _plan(statistic: Statistic, image: _Image, scored: bool) -> Plan:
    flags, one_row = image.footprint.flags.transpose(image.order), (1,) * (len(image.order) == 1)
    shapes = one_row + image.shape, one_row + flags.shape
    least, dtype = image.footprint.least, _holding_dtype(image)
    return plan_for(Request(statistic, *shapes, flags.tobytes(), least, dtype, scored))


def _filter(statistic: Statistic, image: _Image, dtype: np.dtype) -> tuple[np.ndarray, int]:
    planes, status = np.empty((statistic.width, *image.shape), dtype), 0
    if planes.size:
        status = _sweep(_plan(statistic, image, False), image, [planes], NO_SCORING)
    return in_axis_order(planes, image.order), status


def filtered(
    statistic: Statistic, footprint: Footprint, dtype: np.dtype, data: Array
) -> np.ndarray:
    """One plane a slot. They may be integers, if every result is one."""
    planes, status = run_statistic(_filter, statistic, _oriented(data, footprint), dtype)
    report(status & UNCONVERGED, "omit")
    return planes


def scored(
    statistic: Statistic, pointwise: Pointwise, footprint: Footprint, dtype: np.dtype, data: Array
) -> list[np.ndarray]:
    """Each patch is scored as soon as it is reduced, so no plane of the statistic is kept."""
    image = _oriented(data, footprint)
    results = [np.empty(image.shape, kind) for kind in pointwise.dtypes(dtype)]
    if results[0].size:
        plan = _plan(statistic, image, True)
        pointwise.report(_sweep(plan, image, results, pointwise.scoring(results)))
    return [in_axis_order(result[None], image.order)[0] for result in results]
