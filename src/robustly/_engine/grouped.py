"""Chooses how the groups of an array in memory are reduced."""

import numpy as np

from .._drivers import grouping
from .._drivers.shards import workers_for, workspace
from .._jit.interrupts import interruptibly
from .._kernels.status import OUT_OF_RANGE
from . import streamed
from .groups import Grouping, over_parts
from .layout import Layout, in_axis_order, output_for
from .reduction import batches_of, in_rows, sorting_cost
from .statistic import NO_FLOATS, Statistic

FEW_LANES = 16  # Up to here, lanes that lie side by side are still taken one at a time.


def _dealt(
    statistic: Statistic,
    layout: Layout,
    lane: int,
    groups: Grouping,
    omit: bool,
    planes: np.ndarray,
) -> int:
    """One lane's values are dealt into their groups, which are then reduced where they lie."""
    dealt, (bounds, cursors, largest) = np.empty(layout.length), groups.dealing()
    dealing = layout.table, lane, groups.codes, cursors, dealt
    over_parts(grouping.deal_values, groups.counts, len(dealt), *dealing)
    job, batches = statistic.job(largest, omit), batches_of(bounds)
    cost = layout.length * statistic.estimator.cost + 40 * len(bounds)
    workers = workers_for(len(batches) - 1, cost)
    spaces = workspace(workers, grouping.RESULT_BATCH * job.slots + job.spare)
    results = planes if planes.flags.c_contiguous else np.empty(planes.shape, planes.dtype)
    arguments = job, dealt, bounds, batches, spaces, output_for(results)
    status = grouping.reduce_dealt.run(len(batches) - 1, workers, cost, *arguments, even=False)
    planes[...] = results
    return status


def _reduce(
    statistic: Statistic, layout: Layout, groups: Grouping, omit: bool, planes: np.ndarray
) -> int:
    weighted, streams = len(layout.weights) > 0, statistic.estimator.streams
    one_by_one = layout.lanes <= FEW_LANES or (not layout.interleaved and layout.length >= 1024)
    by_lane = planes.reshape(len(planes), len(groups.keys), layout.lanes)
    if streams and not one_by_one and layout.interleaved and not weighted:
        status = streamed.across_lanes(statistic, layout, omit, planes, groups)
        if not status & OUT_OF_RANGE:
            return status
    if not one_by_one:
        return in_rows(statistic, layout, omit, NO_FLOATS, planes, groups.order, groups.bounds)
    status = 0
    for lane in range(layout.lanes):
        arguments = statistic, layout, lane, groups, omit, by_lane[..., lane]
        flags = streamed.by_group(*arguments) if streams else OUT_OF_RANGE
        if flags & OUT_OF_RANGE and weighted:
            return in_rows(statistic, layout, omit, NO_FLOATS, planes, groups.order, groups.bounds)
        status |= _dealt(*arguments) if flags & OUT_OF_RANGE else flags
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
