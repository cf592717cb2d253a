"""Runs formulas on the stored entries of each sample; and sums entries by their place."""

from math import inf
from typing import NamedTuple

import numpy as np
from numba import types

from .._core.drivers.binding import PER_SLICE_AT, Job, Output, Rows, call_rows, emit, signed_count
from .._core.drivers.loading import block_address
from .._core.drivers.shards import Task
from .._jit.compile import kernel
from .._jit.entry import family
from .._jit.instructions.memory import cell, floats_at, rest, row_of, span, stack_array
from .._jit.instructions.records import as_flag
from .._jit.instructions.simd import WIDTH, maximum, minimum, store
from .._jit.types import Floats, FloatTable, Ints, LaidOut, Spaces
from .._kernels.missing import count_present, keep_present, true_nans
from .._kernels.moments import has_extremes
from .._kernels.status import OUT_OF_RANGE
from .places import INDEX_DTYPES, vector_of

ANCHOR, SIZE, LINEAR, SQUARE, LOW, HIGH, MISSING = range(7)  # The places in a bin,
BIN = 8  # which is a cache line.
_BLOCK = 2048
_one_count, _block_space = stack_array(types.int64, 1), stack_array(types.float64, _BLOCK + WIDTH)


class Samples(NamedTuple):
    """Sample ``i`` has the entries ``bounds[i]:bounds[i + 1]``, and ``zeros[i]`` zeros."""

    bounds: Ints
    zeros: Ints
    batches: Ints  # The samples at which shards begin, and the end.
    room: int  # For the values of one.
    written: bool  # Whether the formula needs the zeros among the values.


@Task
def reduce_samples(
    shard: int,
    worker: int,
    spaces: Spaces,
    job: Job,
    samples: Samples,
    layout: LaidOut,
    given: Floats,
    output: Output,
) -> int:
    """``given``, unless it is empty, has each sample's own first parameter."""
    space, counts, status = row_of(spaces, worker), _one_count(), 0
    copy, spare = span(space, 0, samples.room), span(space, samples.room, job.spare)
    results = span(space, samples.room + job.spare, job.slots)
    params = rest(space, len(space) - len(job.params))
    for i in range(len(params)):
        params[i] = job.params[i]
    for sample in range(samples.batches[shard], samples.batches[shard + 1]):
        start, zeros = samples.bounds[sample], samples.zeros[sample]
        stored, present, nans = samples.bounds[sample + 1] - start, 0, 0
        for first in range(0, stored, _BLOCK):
            buffer = span(_block_space(), 0, minimum(_BLOCK, stored - first))
            block = floats_at(block_address(layout, 0, start + first, buffer), len(buffer))
            kept = keep_present(block, rest(copy, present))
            nans += true_nans(block) if kept < len(block) else 0
            present += kept
        counts[0], flags = signed_count(job, present + zeros, nans > 0, present + zeros + nans)
        for i in range(zeros * samples.written):
            store(copy, present + i, 0.0)
        if len(given):
            params[PER_SLICE_AT] = given[sample]
        values = span(copy, 0, present + zeros * samples.written)
        rows = Rows(values, values, 0, counts, as_flag(False), job.omit)
        status |= flags | call_rows(job.rows, rows, params, spare, results, job.slots)
        emit(results, 1, 1, 1, output, sample)
    return status


@kernel
def _add(bin: Floats, value: float) -> None:
    deviation = value - cell(bin, ANCHOR)
    store(bin, SIZE, cell(bin, SIZE) + 1.0)
    store(bin, LINEAR, cell(bin, LINEAR) + deviation)
    store(bin, SQUARE, cell(bin, SQUARE) + deviation * deviation)


@family(lambda: INDEX_DTYPES)
def summer(dtype: np.dtype) -> Task:
    def sum_by_place(
        shard: int,
        worker: int,
        layout: LaidOut,
        places: vector_of(dtype),  # type: ignore[valid-type]
        per_shard: int,
        anchors: Floats,
        extremes: bool,
        tables: FloatTable,
    ) -> int:
        """Each shard has a table of bins. A place that is out of range counts as the last."""
        bins, last = row_of(tables, shard), np.uint64(len(anchors) - 1)
        for i in range(len(anchors)):
            for field in range(BIN):
                store(bins, BIN * i + field, 0.0)
            bins[BIN * i + ANCHOR] = anchors[i]
            bins[BIN * i + LOW] = inf
            bins[BIN * i + HIGH] = -inf
        stop = minimum((shard + 1) * per_shard, len(places))
        for first in range(shard * per_shard, stop, _BLOCK):
            buffer = span(_block_space(), 0, minimum(_BLOCK, stop - first))
            block = floats_at(block_address(layout, 0, first, buffer), len(buffer))
            own = span(places, first, len(block))
            if has_extremes(block):
                return OUT_OF_RANGE
            plain = count_present(block) == len(block) and not extremes
            for i in range(len(block) if plain else 0):
                place = np.int64(min(np.uint64(cell(own, i)), last))
                _add(span(bins, BIN * place, BIN), cell(block, i))
            for i in range(0 if plain else len(block)):
                place, value = np.int64(min(np.uint64(cell(own, i)), last)), cell(block, i)
                bin = span(bins, BIN * place, BIN)
                if value == value:
                    _add(bin, value)
                    store(bin, LOW, minimum(value, cell(bin, LOW)))
                    store(bin, HIGH, maximum(value, cell(bin, HIGH)))
                else:
                    store(bin, MISSING, cell(bin, MISSING) + 1.0)
        return 0

    return Task(sum_by_place, dtype.name)
