"""Plans the sweep of a window over an array in memory, and runs those plans."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.data.arrays import Array
from .._core.data.gate import FLOAT64
from .._core.data.layout import Layout, Shape, Storage, lay_out, memory_order, order_of
from .._core.diagnostics import report
from .._core.pointwise import NO_SCORING, Pointwise
from .._core.statistic import Form, Statistic
from .._core.types import Plane
from .._core.user_functions import with_function
from .._jit.interrupts import interruptible
from .._kernels.status import UNCONVERGED
from .footprints import Footprint
from .kernels.reading import CONSTANT, converter, patch_counts
from .kernels.sweep import Sweep, Writer, sweep_patches
from .methods import Method, Request, method_for, ranks_of

_LONG_ROW = 32
_SHARD_COST = 20_000
_KEPT_CELLS = 1 << 16  # The plan for a larger window is not kept.
_NO_WRITER = Writer(0, 0, 0, 0, 0, 0)


class _Sweeping(NamedTuple):
    launch: Callable[..., int]
    job: tuple  # Without its parameters.
    reader: tuple  # Without the layout.


class _Plan(NamedTuple):
    sweep: _Sweeping
    mender: Callable[[], _Sweeping] | None  # For the windows that have missing values.
    table: tuple[np.ndarray, ...]
    patches: int
    shape: Shape  # Of the outer axes, then of rows and of columns.
    order: Shape | None  # What puts planes of that shape in the order of their axes.


def _holding_dtype(storage: Storage, cval: float) -> np.dtype:
    """The data's own, unless that cannot hold the gaps or the constant beyond the edges."""
    _, dtype, _, masks = storage
    own = np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")
    floats = np.result_type(own, np.float32)
    for dtype in [floats] if masks else [own, floats]:
        with np.errstate(all="ignore"):
            held = float(np.float64(cval).astype(dtype))
        if held == cval or (math.isnan(cval) and dtype.kind == "f"):
            return dtype
    return FLOAT64


def _reader(layout: Layout, aligned: bool, cells: np.dtype) -> tuple:
    dtype, (table,) = layout.dtype, layout.table
    step, rest = divmod(int(table[1, -1]), dtype.itemsize)
    plain = dtype.isnative and aligned and dtype.char not in "e?" and len(table) == 2
    direct = converter(dtype, cells).address if plain and not rest else 0
    return direct, step, converter(FLOAT64, cells).address, cells.itemsize


def _writer(method: Method, width: int, size: int, dtype: np.dtype, mending: bool) -> Writer:
    dtype = np.dtype(np.uint8) if dtype.kind == "b" else dtype
    write = converter(method.results, dtype).address
    read_back = converter(dtype, FLOAT64).address if mending else 0
    direct = bool(method.window.select) and not method.window.widen and method.results == dtype
    return Writer(dtype.itemsize, width, size, write, method.results.itemsize, read_back, direct)


def _plan(
    form: Form,
    params: tuple[float, ...],
    storage: Storage,
    aligned: bool,
    extent: Shape,
    packed: bytes,
    edges: tuple[int, float | None, int],
    dtype: np.dtype | None,
) -> _Plan:
    """Rows run along the fastest axis that is long enough, and windows reach across them.

    With no ``dtype``, points are scored. A constant of None is NaN, which equals no key.
    """
    (shape, _, strides, _), (mode, constant, least) = storage, edges
    fastest_first = memory_order(strides, range(len(shape)))[::-1]
    column = max(fastest_first, key=lambda axis: min(shape[axis], _LONG_ROW))
    layout, cval = lay_out(storage, (column,)), math.nan if constant is None else constant
    kept, size = layout.kept, math.prod(shape)
    others = sorted(kept, key=lambda axis: (extent[axis] > 1, min(shape[axis], _LONG_ROW)))
    axes, one_row = (*others, column), (1,) * (not others)
    flags = np.frombuffer(packed, bool).reshape(extent).transpose(axes)
    turned = tuple(shape[axis] for axis in axes)
    ranks = ranks_of(form, params, int(np.count_nonzero(flags)))
    holding = _holding_dtype(storage, cval if mode == CONSTANT else 0.0)
    shapes = one_row + turned, one_row + flags.shape
    first = method_for(
        Request(form, ranks, *shapes, flags.tobytes(), least, holding, dtype is None)
    )
    steps = np.array(
        [math.prod(shape[a] for a in kept[kept.index(b) + 1 :]) for b in others] or [0]
    )
    patches = math.prod(turned[:-2]) * int(math.prod(patch_counts(first.grid)))

    def sweeping(method: Method, mending: bool) -> _Sweeping:
        grid = method.grid._replace(lane_steps=steps, mode=mode, cval=cval)
        cost = size * method.cost
        cells = grid.planes * grid.height * grid.pitch + 64 + 7 & -8
        results = method.job.slots * grid.rows * grid.columns + 7 & -8
        per_shard = math.ceil(_SHARD_COST * patches / cost)
        sweep = Sweep(method.entry.address, patches, per_shard, cells, results, mending)
        writer = _NO_WRITER if dtype is None else _writer(method, form.width, size, dtype, mending)
        shards, space = -(-patches // per_shard), cells + results + method.space
        fixed = sweep, grid, method.window, writer
        launch = sweep_patches.planned(shards, cost, space, *fixed, even=not mending)
        launch = interruptible(cost / patches, launch)
        return _Sweeping(launch, method.job[:-1], _reader(layout, aligned, method.cells))

    mend = first.mender
    mender = mend and functools.cache(lambda: sweeping(mend(), True))
    return _Plan(sweeping(first, False), mender, layout.table, patches, turned, order_of(axes))


_kept_plan = functools.lru_cache(64)(_plan)


def _sweep(
    statistic: Statistic,
    footprint: Footprint,
    dtype: np.dtype,
    data: Array,
    pointwise: Pointwise | None = None,
) -> tuple[Plane, int]:
    """One plane a slot, or else the scores against those; and the status."""
    (storage, arrays), (flags, mode, cval, least) = data.held(), footprint
    if not arrays[0].size * statistic.width:
        empty = np.empty((statistic.width, *data.shape), dtype)
        return empty if pointwise is None else pointwise.scoring(dtype, data.shape)[1], 0
    one_fraction = statistic.q is not None and statistic.width == 1
    plan = (_kept_plan if flags.size <= _KEPT_CELLS else _plan)(
        statistic.form,
        tuple(statistic.params.tolist()) if one_fraction else (),
        storage,
        arrays[0].flags.aligned,
        flags.shape,
        flags.tobytes(),
        (mode, cval if cval == cval else None, least),
        dtype if pointwise is None else None,
    )
    if pointwise is None:
        scoring, results = NO_SCORING, [np.empty((statistic.width, *plan.shape), dtype)]
    else:
        scoring, results = pointwise.scoring(dtype, (1, *plan.shape))
    flawed, status, sweeping = np.empty(plan.patches, np.uint8), 0, plan.sweep
    for mender in (plan.mender, None):
        launch, job, reader = sweeping
        reading, target = (plan.table + arrays, *reader), results[0].reshape(-1).view(np.uint8)
        status |= launch((*job, statistic.params), reading, flawed, target, scoring)
        if mender is None or not flawed.any():
            break
        sweeping = mender()
    if plan.order is not None:
        results = [result.transpose(plan.order) for result in results]
    return results[0] if pointwise is None else [result[0] for result in results], status


def filtered(
    statistic: Statistic, footprint: Footprint, dtype: np.dtype, data: Array
) -> np.ndarray:
    """One plane a slot. They may be integers, if every result is one."""
    if statistic.function is None:
        planes, status = _sweep(statistic, footprint, dtype, data)
    else:
        planes, status = with_function(_sweep, statistic, footprint, dtype, data)
    if status & UNCONVERGED:
        report(UNCONVERGED, "omit")
    return planes


def scored(
    statistic: Statistic, pointwise: Pointwise, footprint: Footprint, dtype: np.dtype, data: Array
) -> list[np.ndarray]:
    """Each patch is scored as soon as it is reduced, so no plane of the statistic is kept."""
    results, status = _sweep(statistic, footprint, dtype, data, pointwise)
    pointwise.report(status)
    return results
