"""Labels become codes from 0, and codes deal positions into their groups.

Labels may be the caller's own, so each is read once and its code is checked before it is used.
The rows are cut into one part for each thread, which changes no result.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numba import from_dtype, types

from ..._jit.compile import kernel
from ..._jit.entry import Entry, family
from ..._jit.instructions.bits import scale_down, scramble
from ..._jit.instructions.memory import (
    AHEAD,
    address_of,
    cell,
    prefetch,
    prefetch_at,
    row_of,
    span,
)
from ..._jit.instructions.simd import maximum, minimum, store, where
from ..._jit.types import Ints, IntTable, ReadOnlyInts, ShortInts, ShortIntTable
from ..drivers.shards import Task

BLOCK = 2048
CACHED_BINS = 1 << 15


@kernel
def bounds_of(part: int, parts: int, rows: int) -> tuple[int, int]:
    return rows * part // parts, rows * (part + 1) // parts


@kernel
def _add_one(counts: Ints, code: int) -> None:
    store(counts, code, cell(counts, code) + 1)


@kernel
def _count(codes: ShortInts, counts: Ints, upcoming: int, step: int) -> None:
    """Meanwhile fetches the next block, from the address ``upcoming``."""
    for i in range(len(codes) if len(counts) > CACHED_BINS else 0):
        prefetch(counts, cell(codes, i))
    for first in range(0, len(codes) & -8, 8):
        prefetch_at(upcoming + first * step)
        for i in range(8):
            _add_one(counts, cell(codes, first + i))
    for i in range(len(codes) & -8, len(codes)):
        _add_one(counts, cell(codes, i))


@kernel
def _replace(codes: ShortInts, new: ShortInts) -> None:
    for i in range(len(codes)):
        store(codes, i, cell(new, cell(codes, i)))


@family(lambda: [(np.dtype(code),) for code in "bBhHiIqQ"])
def encoder(dtype: np.dtype) -> Task:
    labelled = Annotated[np.ndarray, types.Array(from_dtype(dtype), 1, "C", readonly=True)]

    def encode(
        shard: int,
        worker: int,
        labels: labelled,
        low: int,
        bins: int,
        ranks: ShortInts,
        codes: ShortInts,
        counts: IntTable,
    ) -> int:
        """A label's code is how far it is above ``low``; or ``bins`` itself, if that is no bin.

        If there are ``ranks``, it is then replaced by its entry in those.
        """
        own, (start, stop) = row_of(counts, shard), bounds_of(shard, len(counts), len(codes))
        for first in range(start, stop, BLOCK):
            source = span(labels, first, minimum(BLOCK, stop - first))
            target = span(codes, first, len(source))
            for i in range(len(source)):
                code = np.int64(cell(source, i)) - low
                store(target, i, where((code >= 0) & (code < bins), code, bins))
            if len(ranks):
                _replace(target, ranks)
            _count(target, own, address_of(source) + source.itemsize * BLOCK, source.itemsize)
        return 0

    return Task(encode, dtype.name)


@Task
def recode(
    shard: int, worker: int, maps: ShortIntTable, parts: int, codes: ShortInts, counts: IntTable
) -> int:
    """Replace each code by its entry in its part's map; and count those, if there is room to."""
    new, (start, stop) = (
        row_of(maps, minimum(shard, len(maps) - 1)),
        bounds_of(shard, parts, len(codes)),
    )
    for first in range(start, stop, BLOCK):
        block = span(codes, first, minimum(BLOCK, stop - first))
        _replace(block, new)
        if len(counts):
            _count(block, row_of(counts, shard), address_of(block) + 4 * BLOCK, 4)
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
def add_up(counts: IntTable, groups: int) -> int:
    """Replace each count by the sum of those before it. Gives the largest group's size."""
    begun, largest = 0, 0
    for code in range(groups + 1):
        largest = maximum(largest, begun - counts[0, code - 1]) if code else 0
        for part in range(len(counts)):
            counts[part, code], begun = begun, begun + counts[part, code]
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
    count, (start, stop) = 0, bounds_of(part, len(tables.found), len(codes))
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
    own, (start, stop) = row_of(cursors, shard), bounds_of(shard, len(cursors), len(codes))
    for i in range(start, stop):
        at = cell(own, cell(codes, i))
        store(own, cell(codes, i), at + 1)
        store(order, at, i)
    return 0


@Task
def find_places(
    shard: int, worker: int, codes: ShortInts, cursors: IntTable, places: ShortInts
) -> int:
    own, (start, stop) = row_of(cursors, shard), bounds_of(shard, len(cursors), len(codes))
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
    start, stop = bounds_of(shard, parts, len(ticks) - 1)
    edge, before = 0, cell(ticks, start)
    while edge < len(edges) and cell(edges, edge) <= before:
        edge += 1
    for first in range(start + 1, stop + 1, BLOCK):
        last, falls = minimum(first + BLOCK - 1, stop), False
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
