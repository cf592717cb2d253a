"""Chooses how the groups of an array in memory are reduced."""

from collections.abc import Sequence

import numpy as np

from .._drivers import grouping
from .._drivers.shards import workers_for, workspace
from .._drivers.windows.sliding import EXTREME
from .._jit.interrupts import interruptibly
from .._kernels.status import OUT_OF_RANGE
from . import streamed
from .groups import Dealing, Grouping, Runs, over_parts
from .layout import Layout, in_axis_order, output_for
from .reduction import batches_of, in_rows, sorting_cost
from .statistic import NO_FLOATS, NO_INTS, Statistic

FEW_LANES = 16  # Up to here, lanes that lie side by side are still taken one at a time.
LONG_RUN = 24  # From this mean length, groups that lie together are read one by one.


def _deal(layout: Layout, lane: int, groups: Grouping) -> tuple[np.ndarray, Dealing]:
    """One lane's values, in the order of their groups."""
    dealt, dealing = np.empty(layout.length), groups.dealing()
    arguments = layout.table, lane, groups.codes, dealing.cursors, dealt
    over_parts(grouping.deal_values, groups.counts, len(dealt), *arguments)
    return dealt, dealing


def _in_place(
    dealt: np.ndarray, dealing: Dealing, statistic: Statistic, omit: bool, planes: np.ndarray
) -> int:
    """Each group's values stay with it, in some order, unless any value is missing."""
    bounds, _, largest = dealing
    job, batches = statistic.job(largest, omit), batches_of(bounds)
    cost = len(dealt) * statistic.estimator.cost + 40 * len(bounds)
    workers = workers_for(len(batches) - 1, cost)
    spaces = workspace(workers, grouping.RESULT_BATCH * job.slots + job.spare)
    results = planes if planes.flags.c_contiguous else np.empty(planes.shape, planes.dtype)
    arguments = job, dealt, bounds, batches, spaces, output_for(results)
    status = grouping.reduce_dealt.run(len(batches) - 1, workers, cost, *arguments, even=False)
    planes[...] = results
    return status


def _streams(statistic: Statistic) -> bool:
    """Running sums by group keep no extremes."""
    return statistic.estimator.streams and statistic.estimator.sliding is not EXTREME


def _are_long_runs(groups: Grouping) -> bool:
    return isinstance(groups, Runs) and groups.bounds[-1] >= LONG_RUN * len(groups.keys)


def _reduce(
    statistic: Statistic, layout: Layout, groups: Grouping, omit: bool, planes: np.ndarray
) -> int:
    weighted, streams = len(layout.weights) > 0, _streams(statistic)
    one_by_one = layout.lanes <= FEW_LANES or (not layout.interleaved and layout.length >= 1024)
    by_lane = planes.reshape(len(planes), len(groups.keys), layout.lanes)
    if streams and not one_by_one and layout.interleaved and not weighted:
        status = streamed.across_lanes(statistic, layout, omit, planes, groups)
        if not status & OUT_OF_RANGE:
            return status
    if _are_long_runs(groups):
        return in_rows(statistic, layout, omit, NO_FLOATS, planes, NO_INTS, groups.bounds)
    if not one_by_one:
        return in_rows(statistic, layout, omit, NO_FLOATS, planes, groups.order, groups.bounds)
    status = 0
    for lane in range(layout.lanes):
        arguments = statistic, layout, lane, groups, omit, by_lane[..., lane]
        flags = streamed.by_group(*arguments) if streams else OUT_OF_RANGE
        if flags & OUT_OF_RANGE and weighted:
            return in_rows(statistic, layout, omit, NO_FLOATS, planes, groups.order, groups.bounds)
        if flags & OUT_OF_RANGE:
            flags = _in_place(*_deal(layout, lane, groups), statistic, omit, by_lane[..., lane])
        status |= flags
    return status


def reduce_groups(
    statistic: Statistic, layout: Layout, axis: int, groups: Grouping, omit: bool, dtype: np.dtype
) -> tuple[np.ndarray, int]:
    """Like `reduce_layout`, with one result along ``axis`` for each group."""
    shape, status = layout.arrays[0].shape, 0
    planes = np.empty((statistic.width, len(groups.keys), *[shape[a] for a in layout.kept]), dtype)
    if planes.size:
        cost = layout.length * sorting_cost(statistic)
        status = interruptibly(cost, _reduce, statistic, layout, groups, omit, planes)
    return in_axis_order(planes, [axis, *layout.kept]), status


def reduce_together(
    statistics: Sequence[Statistic], layout: Layout, groups: Grouping, omit: bool, dtype: np.dtype
) -> list[tuple[np.ndarray, int]]:
    """`reduce_groups` of a vector for each statistic. Its values are dealt at most once."""
    sharing = [] if _are_long_runs(groups) else [s for s in statistics if not _streams(s)]
    if len(sharing) < 2 or not len(groups.keys):
        return [reduce_groups(s, layout, 0, groups, omit, dtype) for s in statistics]
    dealt, dealing = _deal(layout, 0, groups)
    complete, found = not np.isnan(dealt.max(initial=0.0)), []
    for statistic in statistics:
        if statistic not in sharing:
            found.append(reduce_groups(statistic, layout, 0, groups, omit, dtype))
            continue
        planes = np.empty((statistic.width, len(groups.keys)), dtype)
        arguments = dealt if complete else dealt.copy(), dealing, statistic, omit, planes
        cost = layout.length * sorting_cost(statistic)
        found.append((planes, interruptibly(cost, _in_place, *arguments)))
    return found
