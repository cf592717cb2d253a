"""Chooses how a statistic is rolled along the lanes of an array in memory."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from .._drivers.binding import Job
from .._drivers.points import Scoring
from .._drivers.shards import workers_for, workspace
from .._drivers.windows import band, ordered, ranking, strips, sums
from .._drivers.windows.blocks import Cut, Windows, block_space, reach_of, roll, roll_vector
from .._jit.entry import Entry
from .._jit.interrupts import interruptibly
from .._kernels.moments import NARROW
from .._kernels.ranktree import Ranked
from .._kernels.status import OUT_OF_RANGE, UNCONVERGED
from . import window_bounds
from .layout import Layout, in_axis_order, output_for
from .pointwise import NO_SCORING, Pointwise
from .statistic import NO_INTS, Statistic

SORTED_STRIPS = 224  # Up to here, count windows are kept in order eight at a time.
SORTED_ROW = 80  # Up to here, other windows are kept in order; past both, a rank tree.
ITERATED_ROW = 600  # The same for a formula that iterates, as the tree's sums cost more.
SHORT_SERIES = 1 << 11  # Up to here, a vector needs no layout.
SUMMED_STRIPS = 2048  # Up to here, moments slide along eight strips at once.
COUNTED_TOGETHER, COUNTED = 400, 160  # Up to here, a point is ranked by comparing it with all.
THINNED = 16  # Up to this step, it is quicker to roll strips in full and then drop results.
AFRESH = 12  # Windows of fewer steps than this share too little to slide.
BANDED, BANDS = 1 << 15, 12  # From this length, an expanding quantile is found in this many bands.
_BLOCK = 4096

_rank_tree = functools.cache(ordered.bind_rank_tree)
_sorted_strips = functools.cache(strips.bind_sorted_strips)
_band = functools.cache(band.bind_band)
_sliding = functools.cache(sums.bind_sliding)


class PointRanks(NamedTuple):
    """Rolled as a `Statistic` is, but it also depends on the window's own point."""

    as_share: bool
    width: int = 1
    function: None = None


Rolled: TypeAlias = Statistic | PointRanks


class _Plan(NamedTuple):
    method: Entry
    job: Job
    block: int  # The windows that it takes at once.
    space: int
    cost: int  # Of a window.
    borrows: bool = False


def _ranking_plan(ranks: PointRanks, reach: int, by_count: bool, block: int, least: int) -> _Plan:
    job = Job(0, 0, np.array([ranks.as_share], np.float64), 1, 0, True, least)
    if by_count and reach <= COUNTED_TOGETHER:
        return _Plan(ranking.by_counting_together, job, block, block, 5 + reach // 8, True)
    if reach <= COUNTED:
        return _Plan(ranking.by_counting, job, block, block, 20 + reach // 4, True)
    return _Plan(ranking.by_rank_tree, job, block, ordered.rank_tree_space(job, block + reach), 50)


def _band_plan(statistic: Rolled, windows: Windows, length: int, least: int) -> _Plan | None:
    """For a median or one quantile, of long windows that all start at the beginning."""
    expands = length >= BANDED and windows.expand
    if not (expands and isinstance(statistic, Statistic) and statistic.is_one_quantile):
        return None
    params = np.append(0.5 if statistic.q is None else statistic.q, statistic.params)
    job, block = Job(0, 0, params, 1, 0, True, least), -(-length // BANDS)
    space = band.band_space(job, block, length)
    return _Plan(_band(statistic.estimator.run), job, block, space, 60, True)


def _plan(
    statistic: Rolled,
    reach: int,
    by_count: bool,
    length: int,
    least: int,
    rescaled: bool = False,
    step: int = 1,
) -> _Plan:
    # A block, or a strip, reads its first window's values too, so it is several windows long.
    block = min(max(_BLOCK, min(4 * reach, max(reach, -(-length // 2)))), length)
    if isinstance(statistic, PointRanks):
        return _ranking_plan(statistic, reach, by_count, block, least)
    estimator = statistic.estimator
    job = Job(0, 0, statistic.params, statistic.slots, 0, True, least)
    afresh = estimator.keeps_order or (step > 3 and reach < AFRESH * step and least > 0)
    striped = min(max(_BLOCK, strips.STRIP_STEP * reach) | strips.STRIP_STEP, length)
    if estimator.sliding and not afresh:
        accumulator = estimator.sliding.rescaled if rescaled else estimator.sliding
        in_strips = by_count and reach <= SUMMED_STRIPS
        job, block = job._replace(slots=statistic.width), striped if in_strips else block
        space = sums.sliding_space(accumulator, job, block, reach, in_strips)
        return _Plan(_sliding(accumulator, estimator.like, in_strips), job, block, space, 5, True)
    if by_count and estimator.branch_free and 0 < reach <= SORTED_STRIPS:
        space = strips.sorted_strips_space(job, striped, reach)
        return _Plan(_sorted_strips(estimator.run), job, striped, space, 20, True)
    questions = estimator.questions
    longest_row = ITERATED_ROW if "clamped_sum" in questions else SORTED_ROW
    if estimator.runs_on(Ranked) and reach > longest_row and not afresh:
        space = ordered.rank_tree_space(job, block + reach)
        with_sums = bool(questions & {"rank_sum", "clamped_sum"})
        method = _rank_tree(estimator.run, with_sums, "mean_deviation" in questions)
        return _Plan(method, job, block, space, 20 * estimator.cost)
    job, cost = statistic.job(reach, True, least), 20 + reach * estimator.cost
    block = min(max(_BLOCK * 128 // max(reach * estimator.cost // 2, 128), 8) * step, length)
    if afresh:
        block = min(block, max(step, 16 * _BLOCK))
        return _Plan(ordered.by_copy, job, block, ordered.copy_space(job, reach), cost, True)
    return _Plan(ordered.by_sorted_row, job, block, ordered.sorted_row_space(job, reach), cost)


def _cut(plan: _Plan, reach: int, by_count: bool, step: int = 1) -> Cut:
    ramp = np.arange(plan.block + reach) if by_count else NO_INTS
    room = block_space(plan.block, reach)
    return Cut(plan.method.address, -(-plan.block // step), room, plan.borrows, ramp)


@functools.lru_cache(64)
def _short_plan(statistic: Rolled, reach: int, length: int, least: int) -> tuple[Cut, Job, int]:
    plan = _plan(statistic, reach, True, length, least)
    cut = _cut(plan, reach, True)
    return cut, plan.job, cut.room + plan.space if plan.block == length else 0


def roll_small(statistic: Rolled, x: np.ndarray, windows: Windows, least: int) -> np.ndarray | None:
    """Planes in float64, for a view of our own; None if the general path must do it."""
    back, ahead, counted = windows.back, windows.ahead, windows.step == 1 and windows.by_count
    if x.ndim != 1 or not 0 < len(x) <= SHORT_SERIES or not counted or statistic.function:
        return None
    length = (len(x) + strips.STRIP_STEP - 1) & -strips.STRIP_STEP  # Near lengths share a plan.
    cut, job, space = _short_plan(statistic, back + ahead + 1, length, least)
    if not space:
        return None
    planes, x = np.empty((statistic.width, len(x))), np.asarray(x, np.float64)
    status = roll_vector.call(cut, job, back, ahead, x, np.empty(space), planes.ravel())
    return None if status & (OUT_OF_RANGE | UNCONVERGED) else planes


def _roll(
    statistic: Rolled,
    layout: Layout,
    windows: Windows,
    least: int,
    planes: np.ndarray,
    scoring: Scoring = NO_SCORING,
    scored: Sequence[np.ndarray] = (),
    rescaled: bool = False,
) -> int:
    by_count, step = windows.by_count, windows.step
    if windows.expand:
        windows = windows._replace(back=layout.length)
    known = len(windows.times) or windows.listed.shape[1]
    if not (by_count or windows.expand) and known != -(-layout.length // step):
        raise ValueError("x has changed its length; make its windows again")
    reach = reach_of.call(windows) if len(windows.times) else windows.back + windows.ahead + 1
    plan = _band_plan(statistic, windows, layout.length, least) or _plan(
        statistic, reach, by_count, layout.length, least, rescaled, step
    )
    cut, count = _cut(plan, reach, by_count, step), -(-layout.length // step)
    shards, cost = layout.lanes * -(-count // cut.length), layout.lanes * count * plan.cost
    workers = workers_for(shards, cost)
    spaces, output = workspace(workers, cut.room + plan.space), output_for(planes)

    def run(*owners: object) -> int:
        return roll.run(
            shards, workers, cost, cut, plan.job, windows, layout.table, spaces, output, scoring
        )

    return interruptibly(cut.length * plan.cost, run, layout, scored)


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


def _quicker_in_full(statistic: Rolled, windows: Windows) -> bool:
    if not windows.by_count or windows.step > THINNED or isinstance(statistic, PointRanks):
        return False
    estimator, reach = statistic.estimator, windows.back + windows.ahead + 1
    return reach <= (SUMMED_STRIPS if estimator.sliding else SORTED_STRIPS * estimator.branch_free)


def roll_layout(
    statistic: Rolled,
    layout: Layout,
    axis: int,
    windows: Windows,
    least: int,
    dtype: np.dtype,
    rescaled: bool = False,
) -> tuple[np.ndarray, int]:
    """One plane a slot, each with a result for every window, and the status."""
    shape, step, status = layout.arrays[0].shape, windows.step, 0
    if step > 1 and _quicker_in_full(statistic, windows):
        full, status = roll_layout(statistic, layout, axis, windows._replace(step=1), least, dtype)
        return full.take(np.arange(0, layout.length, step), 1 + axis), status
    count = -(-layout.length // step)
    planes = np.empty((statistic.width, *[shape[a] for a in layout.kept], count), dtype)
    if planes.size:
        listed = window_bounds.stepped(windows, layout.length) if step > 1 else windows
        status = _roll(statistic, layout, listed, least, planes, rescaled=rescaled)
    planes = in_axis_order(planes, [*layout.kept, axis])
    if status & OUT_OF_RANGE:
        others, _ = roll_layout(statistic, layout, axis, windows, least, dtype, rescaled=True)
        # Windows without extreme values keep the very bits that they would have had.
        spreads = planes[0]
        np.copyto(planes, others, where=~((spreads > np.float64(NARROW)) & (spreads < np.inf)))
    return planes, status
