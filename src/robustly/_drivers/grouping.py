"""Labels become codes from 0, and codes deal values or positions into their groups.

Labels may be the caller's own, so each is read once and its code is checked before it is used.
The rows are cut into one part for each thread, which changes no result.
"""

import functools
from typing import Annotated, NamedTuple

import numpy as np
from numba import from_dtype, types

from .._jit.bits import scale_down, scramble
from .._jit.compile import kernel
from .._jit.entry import Entry
from .._jit.memory import (
    AHEAD,
    address_of,
    cell,
    floats_at,
    prefetch,
    prefetch_at,
    rest,
    row_of,
    span,
    stack_array,
)
from .._jit.records import as_flag
from .._jit.simd import maximum, minimum, store, where
from .._jit.types import Floats, FloatTable, Ints, IntTable, ReadOnlyInts, ShortInts, ShortIntTable
from .._kernels.missing import count_present, keep_present, true_nans
from .binding import BACK_TO_BACK, Job, Output, Rows, call_rows, emit, signed_count
from .loading import block_address
from .shards import Task

_BLOCK = 2048
RESULT_BATCH = 64
_CACHED_BINS = 1 << 15
_block_places = stack_array(types.int64, _BLOCK)
_batch_counts = stack_array(types.int64, RESULT_BATCH)
_block_space = stack_array(types.float64, _BLOCK)


@kernel
def _bounds_of(part: int, parts: int, rows: int) -> tuple[int, int]:
    return rows * part // parts, rows * (part + 1) // parts


@kernel
def _count(codes: ShortInts, counts: Ints, upcoming: int, step: int) -> None:
    """Meanwhile fetches the next block, from the address ``upcoming``."""
    for i in range(len(codes) if len(counts) > _CACHED_BINS else 0):
        prefetch(counts, cell(codes, i))
    for i in range(len(codes)):
        prefetch_at(upcoming + i * step)
        store(counts, cell(codes, i), cell(counts, cell(codes, i)) + 1)


@functools.cache
def encoder(dtype: np.dtype) -> Task:
    labelled = Annotated[np.ndarray, types.Array(from_dtype(dtype), 1, "C", readonly=True)]

    def encode(
        shard: int,
        worker: int,
        labels: labelled,
        low: int,
        bins: int,
        codes: ShortInts,
        counts: IntTable,
    ) -> int:
        """A label's code is how far it is above ``low``; or ``bins`` itself, if that is no bin."""
        own, (start, stop) = row_of(counts, shard), _bounds_of(shard, len(counts), len(codes))
        for first in range(start, stop, _BLOCK):
            source = span(labels, first, minimum(_BLOCK, stop - first))
            target = span(codes, first, len(source))
            for i in range(len(source)):
                code = np.int64(cell(source, i)) - low
                store(target, i, where((code >= 0) & (code < bins), code, bins))
            _count(target, own, address_of(source) + source.itemsize * _BLOCK, source.itemsize)
        return 0

    return Task(encode)


@Task
def recode(
    shard: int, worker: int, maps: ShortIntTable, parts: int, codes: ShortInts, counts: IntTable
) -> int:
    """Replace each code by its entry in its part's map; and count those, if there is room to."""
    new, (start, stop) = (
        row_of(maps, minimum(shard, len(maps) - 1)),
        _bounds_of(shard, parts, len(codes)),
    )
    for first in range(start, stop, _BLOCK):
        block = span(codes, first, minimum(_BLOCK, stop - first))
        for i in range(len(block)):
            store(block, i, cell(new, cell(block, i)))
        if len(counts):
            _count(block, row_of(counts, shard), address_of(block) + 4 * _BLOCK, 4)
    return 0


@Entry
def drop_empty(counts: IntTable, ranks: ShortInts, used: Ints) -> int:
    """Close up the bins that have rows, and the one for missing labels. Gives how many have."""
    count = 0
    for code in range(len(ranks)):
        total, ranks[code] = 0, count
        for part in range(len(counts)):
            total += counts[part, code]
            counts[part, count] = counts[part, code]
        if code < len(used):
            used[count] = code
            count += total > 0
    return count


@Entry
def add_up(counts: IntTable, bounds: Ints, cursors: IntTable) -> int:
    """Where each code's rows begin, and each part's among them. Gives the largest group's size."""
    begun, largest = 0, 0
    for code in range(len(bounds)):
        bounds[code] = begun
        largest = maximum(largest, begun - bounds[maximum(code - 1, 0)])
        for part in range(len(counts)):
            cursors[part, code] = begun
            begun += counts[part, code]
    return largest


class Dictionaries(NamedTuple):
    """A hash table for each part."""

    slots: ShortIntTable  # Codes, or -1.
    words: IntTable  # Each code's label.
    firsts: IntTable  # Where each code first appeared.
    found: Ints


@kernel
def _number_part(
    labels: ReadOnlyInts, width: int, tables: Dictionaries, part: int, codes: ShortInts
) -> int:
    slots, words, firsts = (
        row_of(tables.slots, part),
        row_of(tables.words, part),
        row_of(tables.firsts, part),
    )
    count, (start, stop) = 0, _bounds_of(part, len(tables.found), len(codes))
    for i in range(start, stop):
        if count == len(firsts):
            return 1
        prefetch(labels, i * width + AHEAD)
        label, digest = span(words, count * width, width), 0  # As if it were new.
        for word in range(width):
            store(label, word, cell(labels, i * width + word))
            digest = scramble(digest ^ cell(label, word))
        slot = scale_down(digest, len(slots))
        while cell(slots, slot) >= 0:
            difference = 0
            for word in range(width):
                difference |= cell(label, word) ^ cell(words, cell(slots, slot) * width + word)
            if difference == 0:
                break
            slot = where(slot + 1 < len(slots), slot + 1, 0)
        if cell(slots, slot) < 0:
            slots[slot], firsts[count], count = count, i, count + 1
        store(codes, i, cell(slots, slot))
    tables.found[part] = count
    return 0


@Task
def number_distinct(
    shard: int,
    worker: int,
    labels: ReadOnlyInts,
    width: int,
    tables: Dictionaries,
    codes: ShortInts,
) -> int:
    """Number a part's labels of ``width`` words by first appearance. Gives 1 if out of room."""
    if width == 1:  # A constant width leaves no inner loops.
        return _number_part(labels, 1, tables, shard, codes)
    return _number_part(labels, width, tables, shard, codes)


@Task
def deal_positions(
    shard: int, worker: int, codes: ShortInts, cursors: IntTable, order: Ints
) -> int:
    own, (start, stop) = row_of(cursors, shard), _bounds_of(shard, len(cursors), len(codes))
    for i in range(start, stop):
        at = cell(own, cell(codes, i))
        store(own, cell(codes, i), at + 1)
        store(order, at, i)
    return 0


@Task
def find_places(
    shard: int, worker: int, codes: ShortInts, cursors: IntTable, places: ShortInts
) -> int:
    own, (start, stop) = row_of(cursors, shard), _bounds_of(shard, len(cursors), len(codes))
    for i in range(start, stop):
        at = cell(own, cell(codes, i))
        store(own, cell(codes, i), at + 1)
        store(places, i, at)
    return 0


@Entry
def find_examples(codes: ShortInts, rows: Ints) -> int:
    """Fill ``rows``, which comes full of -1, with the first row of each code."""
    missing = len(rows)
    for i in range(len(codes)):
        if cell(codes, i) < len(rows) and cell(rows, cell(codes, i)) < 0:
            rows[cell(codes, i)], missing = i, missing - 1
            if missing == 0:
                break
    return missing


@Task
def find_starts(
    shard: int, worker: int, ticks: ReadOnlyInts, parts: int, edges: Ints, starts: Ints
) -> int:
    """Where the ticks first reach each of the ascending edges. Gives 1 if they do not ascend."""
    start, stop = _bounds_of(shard, parts, len(ticks) - 1)
    edge, before = 0, cell(ticks, start)
    while edge < len(edges) and cell(edges, edge) <= before:
        edge += 1
    for first in range(start + 1, stop + 1, _BLOCK):
        last, falls = minimum(first + _BLOCK - 1, stop), False
        for i in range(first, last + 1):
            falls |= cell(ticks, i) < cell(ticks, i - 1)
        if falls:
            return 1
        while edge < len(edges) and cell(edges, edge) <= cell(ticks, last):
            low, count = first, last - first
            while count:
                half = count >> 1
                passed = cell(ticks, low + half) < cell(edges, edge)
                low, count = low + where(passed, count - half, 0), half
            starts[edge], edge = low, edge + 1
    return 0


@Task
def deal_values(
    shard: int,
    worker: int,
    layout: IntTable,
    lane: int,
    codes: ShortInts,
    cursors: IntTable,
    dealt: Floats,
) -> int:
    own, (start, stop) = row_of(cursors, shard), _bounds_of(shard, len(cursors), len(codes))
    for first in range(start, stop, _BLOCK):
        buffer = span(_block_space(), 0, minimum(_BLOCK, stop - first))
        values = floats_at(block_address(layout, lane, first, buffer), len(buffer))
        block, places = span(codes, first, len(values)), _block_places()
        # Three simple loops let many cache misses overlap, where one would wait for each in turn.
        for i in range(len(values) if len(own) > _CACHED_BINS else 0):
            prefetch(own, cell(block, i))
        for i in range(len(values)):
            prefetch(values, i + _BLOCK)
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
    job: Job,
    dealt: Floats,
    bounds: Ints,
    batches: Ints,
    spaces: FloatTable,
    output: Output,
) -> int:
    """Group ``g`` is ``dealt[bounds[g]:bounds[g + 1]]``, and is reduced where it lies."""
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
