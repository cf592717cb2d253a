"""The general path: each lane, or each segment of one, is copied out and given to a formula."""

from typing import NamedTuple

from numba import types

from .._jit.compile import kernel
from .._jit.memory import address_of, floats_at, rest, row_of, span, stack_array
from .._jit.records import as_flag
from .._jit.simd import WIDTH, maximum, minimum
from .._jit.types import Floats, FloatTable, Ints, IntTable
from .._kernels.missing import count_present, keep_present, true_nans
from .._kernels.weights import keep_weighted
from .binding import PER_SLICE_AT, Job, Output, Rows, call_rows, emit, signed_count
from .loading import gather
from .shards import Task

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
def _drop_missing(job: Job, values: Floats, weights: Floats) -> tuple[int, int]:
    """Both rows have room for whole vectors."""
    if len(weights):
        room = (len(values) + WIDTH - 1) & -WIDTH
        kept, factors = floats_at(address_of(values), room), floats_at(address_of(weights), room)
        present, nans, faults = keep_weighted(values, weights, kept, factors)
        count, status = signed_count(job, present, nans > 0, present + nans)
        return count, status | faults
    present, nans = count_present(values), 0
    if present < len(values):
        nans = true_nans(values)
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
