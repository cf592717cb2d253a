"""The general path: each lane, or each segment of one, is copied out and given to a formula."""

from collections.abc import Callable
from typing import NamedTuple

from numba import types

from ..._jit.compile import kernel
from ..._jit.instructions.memory import address_of, floats_at, rest, row_of, span, stack_array
from ..._jit.instructions.records import as_flag
from ..._jit.instructions.simd import WIDTH, maximum, minimum
from ..._jit.interrupts import interruptible
from ..._jit.types import Floats, Ints, LaidOut, Spaces
from ..._kernels.missing import count_present, keep_present, true_nans
from ..._kernels.weights import keep_weighted
from ..data.layout import Layout
from ..statistic import Form
from .binding import PER_SLICE_AT, Job, Output, Rows, call_rows, emit, signed_count
from .loading import gather
from .shards import Task

MOST_ROWS = 64
SHARD_VALUES = 1 << 14
_ROWS_VALUES, _MOST_ROWS_VALUES = 1 << 12, 1 << 20
_CACHE_LINE_ROWS = 16
_row_counts = stack_array(types.int64, MOST_ROWS)


class Segments(NamedTuple):
    """Segment ``s`` is ``order[bounds[s]:bounds[s + 1]]``, or that range if ``order`` is empty."""

    order: Ints
    bounds: Ints
    batches: Ints  # The segments at which shards begin, and the end.


class Lanes(NamedTuple):
    total: int
    per_shard: int
    room: int  # For the rows that are gathered together.


@kernel
def row_pitch(length: int) -> int:
    """An odd number of cache lines, so that rows do not compete for the same cache sets."""
    return (length + 7) & -8 | 8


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
    spaces: Spaces,
    lanes: Lanes,
    job: Job,
    shared: Floats,
    layout: LaidOut,
    weighting: LaidOut,
    given: Floats,
    segments: Segments,
    output: Output,
) -> int:
    """``given``, unless it is empty, has each lane's own first parameter; the others are shared."""
    space, has_weights = row_of(spaces, worker), len(weighting) > 0
    values, weights = span(space, 0, lanes.room), span(space, lanes.room, lanes.room * has_weights)
    results = span(space, len(values) + len(weights), MOST_ROWS * job.slots)
    spare = span(space, len(values) + len(weights) + len(results), job.spare)
    params = rest(space, len(space) - len(shared))
    for i in range(len(params)):
        params[i] = shared[i]
    batches, status = len(segments.batches) - 1, 0
    first, batch = shard // batches * lanes.per_shard, shard % batches
    stop = minimum(first + lanes.per_shard, lanes.total)
    for segment in range(segments.batches[batch], segments.batches[batch + 1]):
        start = segments.bounds[segment]
        length = segments.bounds[segment + 1] - start
        pitch, lane = row_pitch(length), first
        together = 1
        if stop - first > 1 and len(given) == 0:
            together = maximum(minimum(lanes.room // pitch, MOST_ROWS), 1)
        while lane < stop:
            counts = span(_row_counts(), 0, minimum(together, stop - lane))
            block = (lane, len(counts), pitch)
            gather(layout, block, (start, length, 1), segments.order, values)
            if has_weights:
                gather(weighting, block, (start, length, 1), segments.order, weights)
            for i in range(len(counts)):
                row_weights = span(weights, i * pitch * has_weights, length * has_weights)
                counts[i], flags = _drop_missing(job, span(values, i * pitch, length), row_weights)
                status |= flags
            if len(given):
                params[PER_SLICE_AT] = given[lane]
            rows = Rows(values, weights, pitch, counts, as_flag(False), job.omit)
            status |= call_rows(job.rows, rows, params, spare, results, job.slots)
            emit(results, job.slots, 1, len(counts), output, segment * lanes.total + lane)
            lane += len(counts)
    return status


def plan_rows(
    form: Form, layout: Layout, omit: bool, longest: int, batches: int
) -> Callable[..., int]:
    """`reduce_lanes`, from ``shared`` on, for this many batches of segments."""
    pitch, weighted = row_pitch(longest), len(layout.weights) > 0
    together = min(_ROWS_VALUES // pitch, MOST_ROWS)
    if layout.interleaved:  # Neighbouring lanes share cache lines, so they are read together.
        sharing = min(_CACHE_LINE_ROWS, _MOST_ROWS_VALUES // pitch, -(-layout.lanes // 2))
        together = max(together, sharing)
    together = max(1, min(together, layout.lanes))
    per_shard = together * max(1, SHARD_VALUES // (together * pitch))
    lanes = Lanes(layout.lanes, per_shard, together * pitch)
    job = form.job(longest, omit, weighted=weighted)
    space = (1 + weighted) * lanes.room + MOST_ROWS * job.slots + job.spare + form.parameters
    shards = -(-layout.lanes // per_shard) * batches
    cost = layout.lanes * layout.length * form.estimator.cost
    launch = reduce_lanes.planned(shards, cost, space, lanes, job, even=longest == layout.length)
    return interruptible(longest * form.sorting_cost, launch)
