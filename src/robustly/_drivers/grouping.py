"""Turns labels into a stable order by group: a hash table, then a parallel counting sort."""

from .._jit.bits import scale_down, scramble
from .._jit.entry import Entry
from .._jit.memory import row_of, span
from .._jit.simd import minimum, store
from .._jit.types import Ints, IntTable, ReadOnlyInts
from .shards import Task


@Entry
def number_distinct(words: ReadOnlyInts, width: int, table: Ints, firsts: Ints, codes: Ints) -> int:
    """Number labels of ``width`` words by first appearance. Gives the count; -1 if too many."""
    count = 0
    for i in range(len(codes)):
        label, digest = span(words, i * width, width), 0
        for word in range(width):
            digest = scramble(digest ^ label[word])
        slot = scale_down(digest, len(table))
        while table[slot] >= 0:
            other, difference = span(words, firsts[table[slot]] * width, width), 0
            for word in range(width):
                difference |= label[word] ^ other[word]
            if difference == 0:
                break
            slot = slot + 1 if slot + 1 < len(table) else 0
        if table[slot] < 0:
            if count == len(firsts):
                return -1
            table[slot], firsts[count] = count, i
            count += 1
        codes[i] = table[slot]
    return count


@Task
def deal_positions(
    shard: int,
    worker: int,
    codes: ReadOnlyInts,
    low: int,
    part: int,
    cursors: IntTable,
    order: Ints,
) -> int:
    """Advance a shard's cursor for each code, noting the position in ``order`` if it has room."""
    own, first = row_of(cursors, shard), shard * part
    labels = span(codes, first, minimum(part, len(codes) - first))
    for i in range(len(labels)):
        cursor = span(own, labels[i] - low, 1)
        at = cursor[0]
        cursor[0] = at + 1
        if len(order):
            store(order, at, first + i)
    return 0
