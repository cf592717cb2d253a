"""Chooses how a statistic is rolled along the lanes of an array in memory."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._drivers.binding import Job
from .._drivers.points import Scoring
from .._drivers.shards import workers_for, workspace
from .._drivers.windows import ordered, strips, sums
from .._drivers.windows.blocks import Cut, Windows, block_space, reach_of, roll, roll_vector
from .._jit.entry import Entry
from .._jit.interrupts import interruptibly
from .._kernels.moments import NARROW
from .._kernels.ranktree import Ranked
from .._kernels.status import OUT_OF_RANGE, UNCONVERGED
from .layout import Layout, in_axis_order, output_for
from .pointwise import NO_SCORING, Pointwise
from .statistic import NO_INTS, Statistic

SORTED_STRIPS = 224  # Up to here, count windows are kept in order eight at a time.
SORTED_ROW = 80  # Up to here, other windows are kept in order; past both, a rank tree.
ITERATED_ROW = 600  # The same for a formula that iterates, as the tree's sums cost more.
SHORT_SERIES = 1 << 11  # Up to here, a vector needs no layout.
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
    borrows: bool = False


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
        return _Plan(_sliding(accumulator, estimator.like, in_strips), job, block, space, 5, True)
    if by_count and estimator.branch_free and 0 < reach <= SORTED_STRIPS:
        space = strips.sorted_strips_space(job, striped, reach)
        return _Plan(_sorted_strips(estimator.run), job, striped, space, 20, True)
    questions = estimator.questions
    if estimator.runs_on(Ranked) and reach > (
        ITERATED_ROW if "clamped_sum" in questions else SORTED_ROW
    ):
        space = ordered.rank_tree_space(job, block + reach)
        with_sums = bool(questions & {"rank_sum", "clamped_sum"})
        method = _rank_tree(estimator.run, with_sums, "mean_deviation" in questions)
        return _Plan(method, job, block, space, 20 * estimator.cost)
    job, cost = statistic.job(reach, True, least), 20 + reach * estimator.cost
    block = min(max(_BLOCK * 128 // max(reach * estimator.cost // 2, 128), 8), length)
    if estimator.keeps_order:
        return _Plan(ordered.by_copy, job, block, ordered.copy_space(job, reach), cost)
    return _Plan(ordered.by_sorted_row, job, block, ordered.sorted_row_space(job, reach), cost)


def _cut(plan: _Plan, reach: int, by_count: bool) -> Cut:
    ramp = np.arange(plan.block + reach) if by_count else NO_INTS
    return Cut(plan.method.address, plan.block, block_space(plan.block, reach), plan.borrows, ramp)


@functools.lru_cache(64)
def _short_plan(statistic: Statistic, reach: int, length: int, least: int) -> tuple[Cut, Job, int]:
    plan = _plan(statistic, reach, True, length, least, False)
    cut = _cut(plan, reach, True)
    return cut, plan.job, cut.room + plan.space if plan.block == length else 0


def roll_small(
    statistic: Statistic, x: np.ndarray, windows: Windows, least: int
) -> np.ndarray | None:
    """Planes in float64, for a view of our own; None if the general path must do it."""
    back, ahead, times, _ = windows
    if x.ndim != 1 or not 0 < len(x) <= SHORT_SERIES or len(times) or statistic.function:
        return None
    length = (len(x) + strips.STRIP_STEP - 1) & -strips.STRIP_STEP  # Near lengths share a plan.
    cut, job, space = _short_plan(statistic, back + ahead + 1, length, least)
    if not space:
        return None
    planes, x = np.empty((statistic.width, len(x))), np.asarray(x, np.float64)
    status = roll_vector.call(cut, job, back, ahead, x, np.empty(space), planes.ravel())
    return None if status & (OUT_OF_RANGE | UNCONVERGED) else planes


def _roll(
    statistic: Statistic,
    layout: Layout,
    windows: Windows,
    least: int,
    planes: np.ndarray,
    scoring: Scoring = NO_SCORING,
    scored: Sequence[np.ndarray] = (),
    rescaled: bool = False,
) -> int:
    by_count = len(windows.times) == 0
    reach = windows.back + windows.ahead + 1 if by_count else reach_of.call(windows)
    plan = _plan(statistic, reach, by_count, layout.length, least, rescaled)
    cut, shards = _cut(plan, reach, by_count), layout.lanes * -(-layout.length // plan.block)
    cost = layout.lanes * layout.length * plan.cost
    workers = workers_for(shards, cost)
    spaces, output = workspace(workers, cut.room + plan.space), output_for(planes)

    def run(*owners: object) -> int:
        return roll.run(
            shards, workers, cost, cut, plan.job, windows, layout.table, spaces, output, scoring
        )

    return interruptibly(plan.block * plan.cost, run, layout, scored)


def roll_scored(
    statistic: Statistic,
    pointwise: Pointwise,
    layout: Layout,
    axis: int,
    windows: Windows,
    least: int,
    dtype: np.dtype,
) -> tuple[list[np.ndarray], int]:
    """Each block is scored as soon as it is rolled, so no plane of the statistic is kept."""
    shape, status = [*[layout.arrays[0].shape[a] for a in layout.kept], layout.length], 0
    results = [np.empty(shape, kind) for kind in pointwise.dtypes(dtype)]
    if results[0].size:
        scoring, no_planes = pointwise.scoring(results), np.empty((statistic.width, 0))
        status = _roll(statistic, layout, windows, least, no_planes, scoring, results)
    return [in_axis_order(result[None], [*layout.kept, axis])[0] for result in results], status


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
        status = _roll(statistic, layout, windows, least, planes, rescaled=rescaled)
    planes = in_axis_order(planes, [*layout.kept, axis])
    if status & OUT_OF_RANGE:
        others, _ = roll_layout(statistic, layout, axis, windows, least, dtype, rescaled=True)
        # Windows without extreme values keep the very bits that they would have had.
        spreads = planes[0]
        np.copyto(planes, others, where=~((spreads > np.float64(NARROW)) & (spreads < np.inf)))
    return planes, status
