"""Moments without gathering: across neighbouring lanes, or by group.

Each function gives a status, and leaves the results to the general path if that has `OUT_OF_RANGE`.
"""

import functools

import numpy as np

from .._drivers import running_sums
from .._drivers.binding import Job, Output
from .._drivers.loading import HEADER, in_one_block
from .._drivers.running_sums import BIN, FIELDS, LINEAR, SIZE, SQUARE, Pieces, Sums
from .._drivers.shards import workers_for, workspace
from .._jit.simd import WIDTH
from .._kernels.moments import NARROW
from .._kernels.status import OUT_OF_RANGE
from .._kernels.weighted import GREATEST_TOTAL, LEAST_TOTAL
from .estimator import Count
from .groups import Grouping
from .layout import Layout, output_for
from .statistic import NO_INTS, Statistic

PIECE_ROWS = 4096  # Longer lanes are summed in pieces, which bounds the rounding.
_GROUP_ROWS = 8192  # The least in a shard, which has a table of its own.
_MOST_PASSES = 4

_finisher = functools.cache(running_sums.bind_sums)


def _job(statistic: Statistic, omit: bool) -> tuple[int, Job]:
    estimator = statistic.estimator
    address = _finisher(estimator.run, estimator.slot_of(Count)).address
    return address, Job(0, 0, statistic.params, statistic.slots, 0, omit, 1)


def _padded_table(rows: int, count: int) -> np.ndarray:
    return np.zeros((rows, count + -count % WIDTH))


def _finish(statistic: Statistic, table: np.ndarray, planes: np.ndarray) -> int:
    """``planes`` has a row of results for each slot that is wanted."""
    width, count = planes.shape
    results = np.empty((statistic.slots, table.shape[1]))
    status = running_sums.finish_sums.call(*_job(statistic, True), table, count, results.ravel())
    with np.errstate(over="ignore"):
        planes[...] = results[:width, :count]
    return status


def _sum_across(finisher: int, job: Job, layout: Layout, pieces: Pieces, output: Output) -> int:
    shards = (len(pieces.bounds) - 1) * -(-layout.lanes // pieces.pitch)
    cost = layout.lanes * layout.length // 2
    workers = workers_for(shards, cost)
    spaces = workspace(workers, running_sums.across_space(job, pieces.pitch))
    arguments = finisher, job, layout.table, pieces, spaces, output
    return running_sums.sum_across.run(shards, workers, cost, *arguments)


def _row_pitch(layout: Layout) -> int:
    values = layout.arrays[0]
    plain = values.dtype == np.float64 and values.flags.aligned
    if not (plain and in_one_block(layout.table, values.dtype)):
        return 0
    return max(int(layout.table[1, HEADER + 1]) // values.itemsize, 0)


def across_lanes(
    statistic: Statistic, layout: Layout, omit: bool, planes: np.ndarray, groups: Grouping | None
) -> int:
    lanes, (finisher, job) = layout.lanes, _job(statistic, omit)
    pitch = min(lanes + -lanes % WIDTH, running_sums.MOST_LANES)
    if groups is not None:
        pieces = Pieces(groups.order, groups.bounds, lanes, pitch)
        return _sum_across(finisher, job, layout, pieces, output_for(planes))
    bounds = np.append(np.arange(0, layout.length, PIECE_ROWS), layout.length)
    pieces, count = Pieces(NO_INTS, bounds, lanes, pitch, _row_pitch(layout)), len(bounds) - 1
    if count == 1:
        return _sum_across(finisher, job, layout, pieces, output_for(planes))
    sums, table = np.empty((FIELDS, count, lanes)), _padded_table(FIELDS, lanes)
    status = _sum_across(0, job, layout, pieces, output_for(sums))
    running_sums.merge_pieces.call(sums.ravel(), count, lanes, table)
    merged = Sums(*table)
    if ((merged.high > merged.low) & (merged.high - merged.low < NARROW)).any():
        return OUT_OF_RANGE
    return status | _finish(statistic, table, planes.reshape(len(planes), lanes))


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
    tables, workers = workspace(shards, BIN * len(anchors)), workers_for(shards, 2 * length)
    for _ in range(_MOST_PASSES):
        arguments = layout.table, layout.weights, lane, groups.codes, rows, anchors, omit, tables
        status = running_sums.sum_groups.run(shards, workers, 2 * length, *arguments)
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
            table = _padded_table(FIELDS, count)
            for row, field in enumerate(
                Sums(size, anchors[:count], linear, square, np.nan, np.nan)
            ):
                table[row, :count] = field
            return status | _finish(statistic, table, planes)
        np.copyto(anchors[:count], means, where=far)
    return OUT_OF_RANGE
