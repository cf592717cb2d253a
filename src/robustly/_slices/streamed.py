"""Moments without gathering, across neighbouring lanes.

Each function gives a status, and leaves the results to the general path if that has `OUT_OF_RANGE`.
"""

import numpy as np

from .._core.data.layout import Layout
from .._core.drivers import running_sums
from .._core.drivers.binding import NO_INTS, Job, Output, output_for
from .._core.drivers.loading import HEADER, in_one_block
from .._core.drivers.running_sums import FIELDS, Pieces, Sums
from .._core.estimator import Count, Estimator, those
from .._core.labels.groups import Grouping
from .._core.statistic import Statistic
from .._jit.entry import Entry, family
from .._jit.instructions.simd import WIDTH
from .._kernels.moments import NARROW
from .._kernels.status import OUT_OF_RANGE

PIECE_ROWS = 4096  # Longer lanes are summed in pieces, which bounds the rounding.


@family(those(lambda estimator: estimator.streams))
def finisher_of(estimator: Estimator) -> Entry:
    return running_sums.bind_sums(estimator.run, estimator.slot_of(Count))


def _job(statistic: Statistic, omit: bool) -> tuple[int, Job]:
    job = Job(0, 0, statistic.slots, 0, omit, 1, statistic.params)
    return finisher_of(statistic.estimator).address, job


def padded_table(rows: int, count: int) -> np.ndarray:
    return np.zeros((rows, count + -count % WIDTH))


def finish(statistic: Statistic, table: np.ndarray, planes: np.ndarray) -> int:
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
    space, arguments = running_sums.across_space(job, pieces.pitch), (layout.table, pieces, output)
    return running_sums.sum_across.run(shards, 0, cost, finisher, job, *arguments, space=space)


def _row_pitch(layout: Layout) -> int:
    table, values = layout.table[:2]
    plain = values.dtype == np.float64 and values.flags.aligned
    if not (plain and in_one_block(table, values.dtype)):
        return 0
    return max(int(table[1, HEADER + 1]) // values.itemsize, 0)


def across_lanes(
    statistic: Statistic,
    layout: Layout,
    planes: np.ndarray,
    omit: bool,
    groups: Grouping | None = None,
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
    sums, table = np.empty((FIELDS, count, lanes)), padded_table(FIELDS, lanes)
    status = _sum_across(0, job, layout, pieces, output_for(sums))
    running_sums.merge_pieces.call(sums.ravel(), count, lanes, table)
    merged = Sums(*table)
    if ((merged.high > merged.low) & (merged.high < merged.low + NARROW)).any():
        return OUT_OF_RANGE
    return status | finish(statistic, table, planes.reshape(len(planes), lanes))
