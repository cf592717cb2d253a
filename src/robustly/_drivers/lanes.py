"""The general path: each lane, or each segment of one, is copied out and given to a formula."""

from typing import NamedTuple

from numba import types

from .._jit.compile import kernel
from .._jit.entry import Entry
from .._jit.memory import rest, row_of, span, stack_array
from .._jit.records import as_flag
from .._jit.simd import maximum, minimum, store
from .._jit.types import Floats, FloatTable, Ints, IntTable, StridedFloats
from .._kernels.missing import count_present, keep_present, true_nans
from .._kernels.status import HAS_NAN
from .binding import PER_SLICE_AT, Job, Output, Rows, call_rows, emit
from .loading import gather
from .shards import Task
from .tiles import signed_count

MOST_ROWS = 64
_row_counts = stack_array(types.int64, MOST_ROWS)


class Segments(NamedTuple):
    """Segment ``s`` is ``order[bounds[s]:bounds[s + 1]]``, or that range if ``order`` is empty."""

    order: Ints
    bounds: Ints
    batches: Ints  # The segments at which shards begin, and the end.


class Lanes(NamedTuple):
    layout: IntTable
    weights: IntTable  # A layout with no rows if there are none.
    given: Floats  # If not empty, each lane's own first parameter.
    total: int
    per_shard: int
    room: int  # For the rows that are gathered together.


@kernel
def row_pitch(length: int) -> int:
    """An odd number of cache lines, so that rows do not compete for the same cache sets."""
    return (length + 7) & -8 | 8


def lane_space(job: Job, lanes: Lanes) -> int:
    rows = 2 if len(lanes.weights) else 1
    return rows * lanes.room + MOST_ROWS * job.slots + job.spare + len(job.params)


@kernel
def _keep_weighted(values: Floats, weights: Floats) -> int:
    """Drop the points without weight, which do not exist even if they are NaN."""
    count = 0
    for i in range(len(values)):
        value, weight = values[i], weights[i]
        store(values, count, value)
        store(weights, count, weight)
        count += weight > 0
    return count


@kernel
def _drop_missing(job: Job, values: Floats, weights: Floats) -> tuple[int, int]:
    if len(weights):
        values = span(values, 0, _keep_weighted(values, weights))
    present, nans = count_present(values), 0
    if present < len(values):
        nans = true_nans(values)
        if len(weights):
            for i in range(len(values)):
                weights[i] = weights[i] if values[i] == values[i] else 0.0
            _keep_weighted(values, weights)
        else:
            keep_present(values, values)
    return signed_count(job, present, nans > 0, present + nans)


@Task
def reduce_lanes(
    shard: int,
    worker: int,
    job: Job,
    lanes: Lanes,
    segments: Segments,
    spaces: FloatTable,
    output: Output,
) -> int:
    space, has_weights = row_of(spaces, worker), len(lanes.weights) > 0
    values, weights = span(space, 0, lanes.room), span(space, lanes.room, lanes.room * has_weights)
    results = span(space, len(values) + len(weights), MOST_ROWS * job.slots)
    spare = span(space, len(values) + len(weights) + len(results), job.spare)
    params = rest(space, len(space) - len(job.params))
    for i in range(len(params)):
        params[i] = job.params[i]
    batches, status = len(segments.batches) - 1, 0
    first, batch = shard // batches * lanes.per_shard, shard % batches
    stop = minimum(first + lanes.per_shard, lanes.total)
    for segment in range(segments.batches[batch], segments.batches[batch + 1]):
        start = segments.bounds[segment]
        length = segments.bounds[segment + 1] - start
        pitch, lane = row_pitch(length), first
        together = 1
        if stop - first > 1 and len(lanes.given) == 0:
            together = maximum(minimum(lanes.room // pitch, MOST_ROWS), 1)
        while lane < stop:
            counts = span(_row_counts(), 0, minimum(together, stop - lane))
            block = (lane, len(counts), pitch)
            gather(lanes.layout, block, (start, length, 1), segments.order, values)
            if has_weights:
                gather(lanes.weights, block, (start, length, 1), segments.order, weights)
            for i in range(len(counts)):
                row_weights = span(weights, i * pitch * has_weights, length * has_weights)
                counts[i], flags = _drop_missing(job, span(values, i * pitch, length), row_weights)
                status |= flags
            if len(lanes.given):
                params[PER_SLICE_AT] = lanes.given[lane]
            rows = Rows(values, weights, pitch, counts, as_flag(False), job.omit)
            status |= call_rows(job.rows, rows, params, spare, results, job.slots)
            emit(results, job.slots, 1, len(counts), output, segment * lanes.total + lane)
            lane += len(counts)
    return status


@Entry
def reduce_one(rows: int, x: StridedFloats, params: Floats, space: Floats, slots: int) -> int:
    """A shortcut for one short sample. ``space`` is for the results, the values and the spare."""
    values, nans = span(space, slots, len(x)), 0
    for i in range(len(x)):
        values[i] = x[i]
        nans += values[i] != values[i]  # The copy, since another thread may be writing to x.
    if nans:
        return HAS_NAN
    counts = span(_row_counts(), 0, 1)
    counts[0] = len(x)
    sample = Rows(values, values, 0, counts, as_flag(False), as_flag(False))
    return call_rows(rows, sample, params, rest(space, slots + len(x)), space, slots)
