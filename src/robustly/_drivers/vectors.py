"""Short ways to a formula: small arrays with no layout, and long lanes that are read in place."""

from math import nan
from typing import NamedTuple

from numba import types

from .._jit.compile import kernel, routine
from .._jit.entry import Entry
from .._jit.memory import address_of, floats_at, ints_at, rest, row_of, span, stack_array
from .._jit.records import as_flag, read_record
from .._jit.simd import WIDTH, minimum, store
from .._jit.types import Floats, FloatTable, IntTables, ReadOnlyFloats, StridedCube
from .._kernels.missing import keep_present, true_nans
from .._kernels.sifted import SAW_NAN
from .._kernels.weights import keep_weighted
from .binding import SPARE_EXTRA, Job, Output, Rows, call_rows, emit, signed_count
from .loading import LENGTH, block_address
from .shards import Task

STACK_VALUES = 6144  # For one sample and its working space.
_stack_space = stack_array(types.float64, STACK_VALUES + SPARE_EXTRA + 3 * WIDTH)
_one_count = stack_array(types.int64, 1)


@kernel
def reduce_row(job: Job, values: Floats, count: int, spare: Floats, results: Floats) -> int:
    """One sample, in any order. ``count`` is as in `Rows`."""
    counts = _one_count()
    store(counts, 0, count)
    rows = Rows(values, values, 0, counts, as_flag(False), job.omit)
    return call_rows(job.rows, rows, job.params, spare, results, job.slots)


class Quick(NamedTuple):
    """What `reduce_one` needs, kept in an array: each argument of a call takes time to unpack."""

    rows: int = 0
    params: int = 0  # Their address,
    size: int = 0  # and their number.
    most: int = 0  # Values.
    omit: bool = False


_QUICK = Quick()


def _reduce_one(handle: int, x: ReadOnlyFloats) -> float | None:
    """The first of at most `WIDTH` results; None if there is more to say."""
    quick, space = read_record(_QUICK, ints_at(handle, len(_QUICK)), 1), _stack_space()
    if len(x) > quick.most:
        return None
    results, values = span(space, 0, WIDTH), span(space, WIDTH, len(x) + WIDTH)
    job = Job(quick.rows, 0, floats_at(quick.params, quick.size), WIDTH, 0, quick.omit, 1)
    count = keep_present(x, values)
    if count < len(x) and not quick.omit:
        return nan
    if count == 0 or reduce_row(job, values, count, rest(space, WIDTH + len(values)), results):
        return None
    return results[0]


reduce_one = Entry(_reduce_one, nogil=False)  # Releasing the GIL would take longer than the work.


@Entry
def reduce_cube(job: Job, x: StridedCube, space: Floats, planes: Floats) -> int:
    """Reduce the middle axis. ``space`` is for a lane, the results and the spare."""
    outer, length, inner = x.shape
    values, results = span(space, 0, length), span(space, length, job.slots)
    spare, width = rest(space, length + job.slots), len(planes) // (outer * inner)
    status = 0
    for i in range(outer):
        for j in range(inner):
            present = 0
            for k in range(length):
                value = x[i, k, j]
                store(values, present, value)
                present += values[present] == values[present]
            count, flags = signed_count(job, present, present < length, length)
            status |= flags | reduce_row(job, values, count, spare, results)
            for slot in range(width):
                store(planes, (slot * outer + i) * inner + j, results[slot])
    return status


def borrowing_space(job: Job, length: int) -> int:
    return length + WIDTH + job.slots + job.spare


@routine
def _reduce_borrowed(job: Job, values: Floats, space: Floats) -> int:
    """Run a formula on `Sifted` values; again without the missing ones, if it met any.

    ``space`` is for a copy of the values, which they may be already; the results; and the spare.
    """
    copy, results = span(space, 0, len(values) + WIDTH), rest(space, len(values) + WIDTH)
    spare, count, status = rest(results, job.slots), len(values), 0
    for attempt in range(2):
        spare[SAW_NAN] = 0
        flags = reduce_row(job, values, count, spare, results)
        if attempt or not spare[SAW_NAN]:
            return status | flags
        nans = true_nans(values)
        present = keep_present(values, copy)
        count, status = signed_count(job, present, nans > 0, present + nans)
        values = span(copy, 0, present)
    return status


@Entry
def reduce_borrowed(job: Job, x: ReadOnlyFloats, space: Floats) -> int:
    return _reduce_borrowed(job, floats_at(address_of(x), len(x)), space)


@Entry
def reduce_one_borrowed(handle: int, x: ReadOnlyFloats, space: Floats) -> float | None:
    """`reduce_one`, for values that are read in place."""
    quick = read_record(_QUICK, ints_at(handle, len(_QUICK)), 1)
    job = Job(quick.rows, 0, floats_at(quick.params, quick.size), WIDTH, 0, quick.omit, 1)
    if _reduce_borrowed(job, floats_at(address_of(x), len(x)), space):
        return None
    return space[len(x) + WIDTH]


ONE_BORROWED_EXTRA = 2 * WIDTH + SPARE_EXTRA  # Its space is this, and twice the values.


@Task
def reduce_long_lanes(
    shard: int,
    worker: int,
    job: Job,
    layouts: IntTables,
    per_shard: int,
    spaces: FloatTable,
    output: Output,
) -> int:
    """There is one layout for all lanes, or, for the columns of a table, one for each."""
    space, status, apart = row_of(spaces, worker), 0, len(layouts) > 1
    for lane in range(shard * per_shard, minimum((shard + 1) * per_shard, output.plane)):
        layout = layouts[lane * apart]
        length = layout[0, LENGTH]
        address = block_address(layout, lane * (not apart), 0, span(space, 0, length))
        status |= _reduce_borrowed(job, floats_at(address, length), space)
        emit(rest(space, length + WIDTH), 1, 1, 1, output, lane)
    return status


@Entry
def reduce_placed(job: Job, values: Floats, results: Floats) -> int:
    """For values whose wanted ranks are in their places."""
    counts = _one_count()
    store(counts, 0, len(values))
    rows = Rows(values, values, 0, counts, as_flag(True), job.omit)
    return call_rows(job.rows, rows, job.params, span(values, 0, 0), results, job.slots)


@Entry
def reduce_weighted(job: Job, x: ReadOnlyFloats, weights: ReadOnlyFloats, space: Floats) -> int:
    """``space`` is for the results, both vectors and the spare."""
    room, counts = len(x) + WIDTH, _one_count()
    kept, factors = span(space, job.slots, room), span(space, job.slots + room, room)
    present, nans, faults = keep_weighted(x, weights, kept, factors)
    counts[0], status = signed_count(job, present, nans > 0, present + nans)
    rows, spare = (
        Rows(kept, factors, 0, counts, as_flag(False), job.omit),
        rest(space, job.slots + 2 * room),
    )
    return faults | status | call_rows(job.rows, rows, job.params, spare, space, job.slots)
