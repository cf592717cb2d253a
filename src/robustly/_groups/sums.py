"""Moments by group, from running sums and with no gathering."""

import numpy as np

from .._core.data.layout import Layout
from .._core.drivers import running_sums
from .._core.drivers.running_sums import BIN, FIELDS, LINEAR, SIZE, SQUARE, Sums
from .._core.drivers.shards import workspace
from .._core.labels.groups import Grouping
from .._core.statistic import Statistic
from .._kernels.samples.weighted import GREATEST_TOTAL, LEAST_TOTAL
from .._kernels.status import OUT_OF_RANGE
from .._slices.streamed import finish, padded_table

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
    shards, anchors = -(-length // rows), np.zeros(count + 1)
    tables = workspace(shards, BIN * len(anchors))
    for _ in range(_MOST_PASSES):
        arguments = layout.table, layout.weights, lane, groups.codes, rows, anchors, omit, tables
        status = running_sums.sum_groups.run(shards, 0, 2 * length, *arguments)
        bins = np.add.reduce(tables[:, : BIN * count]).reshape(count, BIN)
        size, linear, square = bins[:, SIZE], bins[:, LINEAR], bins[:, SQUARE]
        size = size if len(layout.weights) else size + groups.sizes
        if (
            status & OUT_OF_RANGE
            or ((size > GREATEST_TOTAL) | (size > 0) & (size < LEAST_TOTAL)).any()
        ):
            return status | OUT_OF_RANGE
        with np.errstate(all="ignore"):
            offsets = linear / size
            means = anchors[:count] + offsets
            far = (2 * linear * offsets > square) & (means != anchors[:count])
        if not far.any():
            table = padded_table(FIELDS, count)
            for row, field in enumerate(
                Sums(size, anchors[:count], linear, square, np.nan, np.nan)
            ):
                table[row, :count] = field
            return status | finish(statistic, table, planes)
        np.copyto(anchors[:count], means, where=far)
    return OUT_OF_RANGE
