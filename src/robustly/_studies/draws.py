"""Runs an estimator on bootstrap and jackknife samples, one at a time in each worker's space."""

from numba import types

from .._core.drivers.binding import Job, Rows, call_rows
from .._core.drivers.shards import Task
from .._jit.compile import kernel
from .._jit.entry import Entry
from .._jit.instructions.bits import scale_down, scramble
from .._jit.instructions.memory import cell, row_of, span, stack_array
from .._jit.instructions.records import as_flag
from .._jit.instructions.simd import minimum, store, where
from .._jit.types import Floats, Ints, Spaces

_one_count = stack_array(types.int64, 1)


@kernel
def _draw(values: Floats, block: int, seed: int, number: int, out: Floats) -> None:
    """Resample ``number``, in circular blocks. It depends on no other, and so on no thread."""
    n, stream = len(values), scramble(seed + number)
    if block == 1:
        for i in range(n):
            store(out, i, cell(values, scale_down(scramble(stream + i), n)))
        return
    for start in range(0, n, block):
        first = scale_down(scramble(stream + start), n)
        for i in range(minimum(block, n - start)):
            store(out, start + i, cell(values, where(first + i < n, first + i, first + i - n)))


draw = Entry(_draw)


@Task
def replicate(
    shard: int,
    worker: int,
    spaces: Spaces,
    job: Job,
    values: Floats,
    block: int,
    seed: int,
    left_out: Ints,
    out: Floats,
) -> int:
    """The estimate on one resample; or, if there is ``left_out``, without one of those values."""
    space, counts, n = row_of(spaces, worker), _one_count(), len(values)
    spare, sample = span(space, 0, job.spare), span(space, job.spare, n)
    results = span(space, job.spare + n, job.slots)
    counts[0] = n
    if len(left_out):
        counts[0], skipped = n - 1, left_out[shard]
        for i in range(n - 1):
            store(sample, i, cell(values, i + (i >= skipped)))
    else:
        _draw(values, block, seed, shard, sample)
    rows = Rows(sample, sample, n, counts, as_flag(False), job.omit)
    status = call_rows(job.rows, rows, job.params, spare, results, job.slots)
    out[shard] = results[0]
    return status
