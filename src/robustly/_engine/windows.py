"""Chooses how a statistic is rolled along the lanes of an array in memory."""

import functools
from typing import NamedTuple

import numpy as np

from .._drivers.binding import Job
from .._drivers.shards import workers_for, workspace
from .._drivers.windows import ordered, strips, sums
from .._drivers.windows.blocks import Windows, block_space, reach_of, roll
from .._jit.entry import Entry
from .._jit.interrupts import interruptibly
from .._kernels.moments import NARROW
from .._kernels.ranktree import Ranked
from .._kernels.status import OUT_OF_RANGE
from .layout import Layout, in_axis_order, output_for
from .statistic import Statistic

SORTED_STRIPS = 224  # Up to here, count windows are kept in order eight at a time.
SORTED_ROW = 64  # Up to here, other windows are kept in order; past both, a rank tree.
SUMMED_STRIPS = 2048  # Up to here, moments slide along eight strips at once.
_BLOCK = 4096

_rank_tree = functools.cache(ordered.bind_rank_tree)
_sorted_strips = functools.cache(strips.bind_sorted_strips)
_sliding = functools.cache(sums.bind_sliding)


class _Plan(NamedTuple):
    method: Entry
    job: Job
    block: int  # The windows that it takes at once.
    space: int
    cost: int  # Of a window.


def _plan(
    statistic: Statistic, reach: int, by_count: bool, length: int, least: int, rescaled: bool
) -> _Plan:
    estimator = statistic.estimator
    job = Job(0, 0, statistic.params, statistic.slots, 0, True, least)
    # A block, or a strip, reads its first window's values too, so it is several windows long.
    block = min(max(_BLOCK, min(4 * reach, max(reach, -(-length // 2)))), length)
    striped = min(max(_BLOCK, strips.STRIP_STEP * reach) | strips.STRIP_STEP, length)
    if estimator.sliding:
        accumulator = estimator.sliding.rescaled if rescaled else estimator.sliding
        in_strips = by_count and reach <= SUMMED_STRIPS
        job, block = job._replace(slots=statistic.width), striped if in_strips else block
        space = sums.sliding_space(job, block, reach, in_strips)
        return _Plan(_sliding(accumulator, estimator.like, in_strips), job, block, space, 20)
    if by_count and estimator.branch_free and 0 < reach <= SORTED_STRIPS:
        space = strips.sorted_strips_space(job, striped, reach)
        return _Plan(_sorted_strips(estimator.run), job, striped, space, 20)
    if estimator.runs_on(Ranked) and reach > SORTED_ROW:
        space = ordered.rank_tree_space(job, block + reach)
        method = _rank_tree(estimator.run, "rank_sum" in estimator.questions)
        return _Plan(method, job, block, space, 20 * estimator.cost)
    job, cost = statistic.job(reach, True, least), 20 + reach * estimator.cost
    block = min(max(_BLOCK * 128 // max(reach * estimator.cost // 2, 128), 8), length)
    if estimator.keeps_order:
        return _Plan(ordered.by_copy, job, block, ordered.copy_space(job, reach), cost)
    return _Plan(ordered.by_sorted_row, job, block, ordered.sorted_row_space(job, reach), cost)


def _roll(plan: _Plan, layout: Layout, windows: Windows, reach: int, planes: np.ndarray) -> int:
    method, job, block, space, _ = plan
    shards, room = layout.lanes * -(-layout.length // block), block_space(block, reach)
    cost = layout.lanes * layout.length * plan.cost
    workers = workers_for(shards, cost)
    spaces, output = workspace(workers, room + space), output_for(planes)
    arguments = method.address, job, windows, layout.table, block, room, spaces, output
    return roll.run(shards, workers, cost, *arguments)


def roll_layout(
    statistic: Statistic,
    layout: Layout,
    axis: int,
    windows: Windows,
    least: int,
    dtype: np.dtype,
    rescaled: bool = False,
) -> tuple[np.ndarray, int]:
    """One plane a slot, each in the shape of the data, and the status."""
    shape, length, status = layout.arrays[0].shape, layout.length, 0
    planes = np.empty((statistic.width, *[shape[a] for a in layout.kept], length), dtype)
    if planes.size:
        by_count = len(windows.times) == 0
        back, ahead = (windows.back, windows.ahead) if by_count else reach_of.call(windows)
        reach = back + ahead + 1
        plan = _plan(statistic, reach, by_count, length, least, rescaled)
        status = interruptibly(plan.block * plan.cost, _roll, plan, layout, windows, reach, planes)
    planes = in_axis_order(planes, [*layout.kept, axis])
    if status & OUT_OF_RANGE:
        others, _ = roll_layout(statistic, layout, axis, windows, least, dtype, rescaled=True)
        # Windows without extreme values keep the very bits that they would have had.
        spreads = planes[0]
        np.copyto(planes, others, where=~((spreads > np.float64(NARROW)) & (spreads < np.inf)))
    return planes, status
