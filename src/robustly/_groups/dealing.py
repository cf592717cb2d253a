"""Deals the values of a lane into their groups, and reduces each group where it then lies."""

from numba import types

from .._core.drivers.binding import BACK_TO_BACK, Job, Output, Rows, call_rows, emit, signed_count
from .._core.drivers.loading import block_address
from .._core.drivers.shards import Task
from .._core.labels.coding import BLOCK, CACHED_BINS, bounds_of
from .._jit.instructions.memory import (
    cell,
    floats_at,
    prefetch,
    rest,
    row_of,
    span,
    stack_array,
)
from .._jit.instructions.records import as_flag
from .._jit.instructions.simd import maximum, minimum, store
from .._jit.types import Floats, Ints, IntTable, LaidOut, ShortInts, Spaces
from .._kernels.missing import count_present, keep_present, true_nans

RESULT_BATCH = 64
_block_places = stack_array(types.int64, BLOCK)
_batch_counts = stack_array(types.int64, RESULT_BATCH)
_block_space = stack_array(types.float64, BLOCK)


@Task
def deal_values(
    shard: int,
    worker: int,
    layout: LaidOut,
    lane: int,
    codes: ShortInts,
    cursors: IntTable,
    dealt: Floats,
) -> int:
    own, (start, stop) = row_of(cursors, shard), bounds_of(shard, len(cursors), len(codes))
    for first in range(start, stop, BLOCK):
        buffer = span(_block_space(), 0, minimum(BLOCK, stop - first))
        values = floats_at(block_address(layout, lane, first, buffer), len(buffer))
        block, places = span(codes, first, len(values)), _block_places()
        # Three simple loops let many cache misses overlap, where one would wait for each in turn.
        for i in range(len(values) if len(own) > CACHED_BINS else 0):
            prefetch(own, cell(block, i))
        for i in range(len(values)):
            prefetch(values, i + BLOCK)
            at = cell(own, cell(block, i))
            store(own, cell(block, i), at + 1)
            store(places, i, at)
        for i in range(len(values)):
            prefetch(dealt, cell(places, minimum(i + 32, len(values) - 1)))
            store(dealt, cell(places, i), cell(values, i))
    return 0


@Task
def reduce_dealt(
    shard: int,
    worker: int,
    spaces: Spaces,
    job: Job,
    dealt: Floats,
    bounds: Ints,
    batches: Ints,
    shared: int,
    output: Output,
) -> int:
    """Group ``g`` is ``dealt[bounds[g]:bounds[g + 1]]``, and is reduced where it lies.

    One whose size is ``shared`` or more has a batch of its own, and is left out.
    """
    if bounds[batches[shard] + 1] - bounds[batches[shard]] >= shared:
        return 0
    space, status, stop = row_of(spaces, worker), 0, batches[shard + 1]
    results, spare = span(space, 0, RESULT_BATCH * job.slots), rest(space, RESULT_BATCH * job.slots)
    batch = span(dealt, bounds[batches[shard]], bounds[stop] - bounds[batches[shard]])
    complete = count_present(batch) == len(batch)
    for first in range(batches[shard], stop, RESULT_BATCH):
        groups = minimum(RESULT_BATCH, stop - first)
        counts, end = span(_batch_counts(), 0, groups), bounds[first]
        for i in range(groups):
            values = span(dealt, bounds[first + i], bounds[first + i + 1] - bounds[first + i])
            nans = 0 if complete else true_nans(values)
            present = len(values) if complete else keep_present(values, rest(dealt, end))
            counts[i], flags = signed_count(job, present, nans > 0, present + nans)
            status, end = status | flags, end + maximum(counts[i], 0)
        rows = Rows(
            rest(dealt, bounds[first]), dealt, BACK_TO_BACK, counts, as_flag(False), job.omit
        )
        status |= call_rows(job.rows, rows, job.params, spare, results, job.slots)
        emit(results, job.slots, 1, groups, output, first)
    return status
