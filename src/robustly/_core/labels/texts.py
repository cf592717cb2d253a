"""Numbers text where it lies, in Arrow's string views, which their owner never changes.

A view is two words. The first is a length and four bytes of the text. The second is eight more
bytes or, for a longer text, the number of a buffer and a place in it.
"""

from ..._jit.compile import kernel
from ..._jit.instructions.bits import scale_down, scramble
from ..._jit.instructions.memory import bytes_at, cell, peek, prefetch_at, row_of, span
from ..._jit.instructions.simd import maximum, minimum, store, where
from ..._jit.types import Ints, IntTable, ShortInts, Triple
from ..drivers.shards import Task
from .coding import Dictionaries, bounds_of

LENGTH, OFFSET, BUFFERS, RELEASE, ARRAY_WORDS = 0, 2, 5, 8, 10  # In an ``ArrowArray``.
LABEL_WORDS = 3
_INLINE, _HALF = 12, 0xFFFFFFFF
_NULL = -1 << 32  # No length, and yet some text.


@kernel
def _mixed(digest: int, word: int) -> int:
    product = digest * 0x61C8864680B583EB
    return product ^ (product >> 29 & 0x7FFFFFFFF) ^ word


@kernel
def _label_at(buffers: int, at: int) -> Triple:
    """A view, and 0; or its first word, a hash of the text, and where that is."""
    validity, view = peek(buffers), peek(buffers + 8) + 16 * at
    if validity and not cell(bytes_at(validity + (at >> 3), 1), 0) >> (at & 7) & 1:
        return _NULL, 0, 0
    prefetch_at(view + 1024)
    head, tail, size = peek(view), peek(view + 8), peek(view) & _HALF
    if size <= _INLINE:
        return head, tail, 0
    text = peek(buffers + 16 + 8 * (tail & _HALF)) + (tail >> 32)
    digest, done = peek(text + size - 8), 4
    while done < size - 8:
        digest, done = _mixed(digest, peek(text + done)), done + 8
    return head, digest, text


@kernel
def _differs(label: Triple, known: Ints) -> bool:
    head, tail, text = label
    difference, size = (head ^ cell(known, 0)) | (tail ^ cell(known, 1)), head & _HALF
    while (difference == 0) & (text != 0) & (size > 4):  # From the end, up to what the head has.
        size = maximum(size - 8, 4)
        difference = peek(text + size) ^ peek(cell(known, 2) + size)
    return difference != 0


@Task
def number_texts(
    shard: int, worker: int, chunks: IntTable, tables: Dictionaries, codes: ShortInts
) -> int:
    """As `number_distinct`. Each row of ``chunks`` is an ``ArrowArray``."""
    slots, words = row_of(tables.slots, shard), row_of(tables.words, shard)
    start, stop = bounds_of(shard, len(tables.found), len(codes))
    count = first = 0
    for number in range(len(chunks)):
        chunk = row_of(chunks, number)
        for row in range(maximum(start, first), minimum(stop, first + chunk[LENGTH])):
            label = _label_at(chunk[BUFFERS], row - first + chunk[OFFSET])
            slot = scale_down(scramble(_mixed(label[0], label[1])), len(slots))
            while cell(slots, slot) >= 0:
                if not _differs(label, span(words, cell(slots, slot) * LABEL_WORDS, LABEL_WORDS)):
                    break
                slot = where(slot + 1 < len(slots), slot + 1, 0)
            if cell(slots, slot) < 0:
                if count == tables.firsts.shape[1]:
                    return 1
                for word in range(LABEL_WORDS):
                    store(words, count * LABEL_WORDS + word, label[word])
                slots[slot], tables.firsts[shard, count], count = count, row, count + 1
            store(codes, row, cell(slots, slot))
        first += chunk[LENGTH]
    tables.found[shard] = count
    return 0
