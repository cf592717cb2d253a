"""Moments by group, from running sums and with no gathering."""

import numpy as np

from .._core.data.layout import Layout
from .._core.drivers.binding import NO_FLOATS, NO_INTS
from .._core.drivers.running_sums import FIELDS
from .._core.drivers.shards import workspace
from .._core.labels.groups import Grouping
from .._core.statistic import Statistic
from .._kernels.status import OUT_OF_RANGE
from .._slices.streamed import finish, padded_table
from .binning import merge_tables, sum_groups

_GROUP_ROWS = 8192  # The least in a shard, which has a table of its own.
_MOST_PASSES = 4


def by_group(
    statistic: Statistic,
    layout: Layout,
    lane: int,
    groups: Grouping,
    omit: bool,
    planes: np.ndarray,
) -> int:
    """A second pass, about the means, is needed only if some group's lies far from 0."""
    count, length = len(groups.keys), layout.length
    rows = max(_GROUP_ROWS, 64 * count)
    shards, bins, anchors = -(-length // rows) or 1, count + 1, np.zeros(count + 1)
    tables, sums = workspace(shards, 3 * bins), padded_table(FIELDS, count)
    reading = layout.table, layout.weights, lane, groups.codes, rows, bins
    sizes = NO_INTS if len(layout.weights) else groups.sizes
    for again in range(_MOST_PASSES):
        about = anchors if again else NO_FLOATS
        status = sum_groups.run(shards, 0, 2 * length, *reading, about, omit, tables)
        moved = merge_tables.call(tables, sizes, anchors, sums)
        if status & OUT_OF_RANGE or moved < 0:
            return status | OUT_OF_RANGE
        if not moved:
            return status | finish(statistic, sums, planes)
    return OUT_OF_RANGE
