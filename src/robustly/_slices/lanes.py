"""Lanes that are taken one at a time, and read in place where the formula allows."""

import numpy as np
from numba import types

from .._core.drivers.binding import Job, Output, Rows, call_rows, emit, signed_count
from .._core.drivers.loading import block_address
from .._core.drivers.shards import Task
from .._jit.compile import kernel
from .._jit.entry import Entry
from .._jit.instructions.memory import address_of, floats_at, rest, row_of, span, stack_array
from .._jit.instructions.records import as_flag
from .._jit.instructions.simd import WIDTH, minimum, store
from .._jit.types import LENGTH, Floats, IntTables, LaidOut, Spaces
from .._kernels.missing import count_present, keep_present, true_nans
from .._kernels.samples.sifted import SAW_NAN

_one_count = stack_array(types.int64, 1)


@kernel
def _reduce_row(
    job: Job, values: Floats, count: int, ordered: bool, spare: Floats, results: Floats
) -> int:
    """``count`` is as in `Rows`."""
    counts = _one_count()
    store(counts, 0, count)
    rows = Rows(values, values, 0, counts, ordered, job.omit)
    return call_rows(job.rows, rows, job.params, spare, results, job.slots)


def space_for_one(job: Job, length: int) -> int:
    return length + WIDTH + job.slots + job.spare


@kernel
def _reduce_lane(job: Job, borrows: bool, values: Floats, space: Floats) -> int:
    """``space`` is for a copy of the values, which they may be already; the results; and the spare.

    Borrowed values are `Sifted` where they lie, and copied only if the formula meets a gap.
    """
    copy, results = span(space, 0, len(values) + WIDTH), rest(space, len(values) + WIDTH)
    spare, unordered = rest(results, job.slots), as_flag(False)
    if borrows:
        spare[SAW_NAN] = 0
        status = _reduce_row(job, values, len(values), unordered, spare, results)
        if not spare[SAW_NAN]:
            return status
    copied = address_of(values) == address_of(copy)
    present, nans = count_present(values) if copied else keep_present(values, copy), 0
    if present < len(values):
        nans = true_nans(values)
        present = keep_present(values, copy)
    count, status = signed_count(job, present, nans > 0, present + nans)
    return status | _reduce_row(job, span(copy, 0, present), count, unordered, spare, results)


@Task
def reduce_each_lane(
    shard: int,
    worker: int,
    spaces: Spaces,
    per_shard: int,
    borrows: bool,
    apart: IntTables,
    job: Job,
    output: Output,
    layout: LaidOut,
) -> tuple[int, float]:
    """Gives the status, and the last lane's first result, rounded as the output's are.

    Columns that lie ``apart`` have a layout each, in place of the one for all lanes.
    """
    space, status, length = row_of(spaces, worker), 0, layout[0, LENGTH]
    for lane in range(shard * per_shard, minimum((shard + 1) * per_shard, output.plane)):
        own, number = (apart[lane], 0) if len(apart) else (layout, lane)
        values = floats_at(block_address(own, number, 0, span(space, 0, length)), length)
        status |= _reduce_lane(job, borrows, values, space)
        emit(rest(space, length + WIDTH), 1, 1, 1, output, lane)
    last = space[length + WIDTH]
    return status, np.float64(np.float32(last)) if len(output.singles) else last


@Entry
def reduce_placed(job: Job, values: Floats, results: Floats) -> int:
    """For values whose wanted ranks are in their places."""
    return _reduce_row(job, values, len(values), as_flag(True), span(values, 0, 0), results)
