"""Passes over *keys*: values, or their distances from a centre, shifted into int16."""

from typing import NamedTuple

import numpy as np
from numba import types

from ..._core.drivers.shards import Task
from ..._jit.compile import kernel
from ..._jit.entry import Entry, family
from ..._jit.instructions.memory import cell, fetch_add, fetch_min, prefetch_at, span, stack_array
from ..._jit.instructions.simd import (
    count_true,
    lane_max,
    lane_min,
    lane_sum,
    load,
    maximum,
    minimum,
    store,
)
from ..._jit.instructions.widths import KEYS, has_masks, key_reader, key_sum
from ..._jit.types import Ints, Shorts, Triple
from ..._jit.words import by_address

COUNTED = [np.dtype(code) for code in "?bBhH"]
LEAST, GREATEST = -(1 << 15), (1 << 15) - 1
BLOCK = 4096  # The last of a lane also takes what is left over.
SHARD_BLOCKS = 16
AT_MOST, NEXT_ABOVE, CLAMPED_SUM, TALLY = range(4)  # What a pass may ask.
key_space = stack_array(types.int16, 2 * BLOCK + KEYS)


class Keying(NamedTuple):
    """A key is max(x, ceiling) - min(x, floor) + `LEAST`."""

    keyer: int
    itemsize: int
    floor: int
    ceiling: int


def _prototype(address: int, count: int, floor: int, ceiling: int, keys: Shorts) -> int:
    """At least a vector of values. The keys are followed by a vector of `GREATEST`."""
    raise NotImplementedError


_call_keyer = by_address(_prototype)


@family(lambda: [(dtype,) for dtype in COUNTED])
def keyer(dtype: np.dtype) -> Entry:
    read, size = key_reader(dtype), dtype.itemsize

    def as_keys(address: int, count: int, floor: int, ceiling: int, keys: Shorts) -> int:
        for i in range(0, count - KEYS, KEYS):
            prefetch_at(address + i * size + 2048)
            store(keys, i, read(address + i * size, floor, ceiling))
        last = read(address + (count - KEYS) * size, floor, ceiling)
        store(keys, count - KEYS, last)
        store(keys, count, maximum(last, GREATEST))
        return 0

    return Entry(as_keys, dtype.name)


@kernel
def read_keys(keying: Keying, address: int, count: int, room: Shorts) -> int:
    """Gives the length of the whole vectors that hold them."""
    _call_keyer(keying.keyer, address, count, keying.floor, keying.ceiling, room)
    return (count + KEYS - 1) & -KEYS


@kernel
def extremes(keys: Shorts, count: int) -> tuple[int, int]:
    lows = highs = load(keys, count - KEYS)
    for i in range(0, count - KEYS, KEYS):
        lows, highs = minimum(load(keys, i), lows), maximum(load(keys, i), highs)
    return np.int64(lane_min(lows)), np.int64(lane_max(highs))  # type: ignore[return-value]


@kernel
def at_most(keys: Shorts, probes: Triple) -> Triple:
    """How many keys are no greater than each probe, which is below `GREATEST`. int16 holds that."""
    if has_masks():
        a = b = c = 0
        for i in range(0, len(keys), KEYS):
            vector = load(keys, i)
            a, b = a + count_true(vector <= probes[0]), b + count_true(vector <= probes[1])
            c += count_true(vector <= probes[2])
        return a, b, c
    first = second = third = load(keys, 0) ^ load(keys, 0)
    for i in range(0, len(keys), KEYS):
        vector = load(keys, i)
        first, second = first + (vector > probes[0]), second + (vector > probes[1])
        third += vector > probes[2]
    return len(keys) - lane_sum(first), len(keys) - lane_sum(second), len(keys) - lane_sum(third)


@kernel
def next_above(keys: Shorts, key: int) -> int:
    """Keys up to ``key`` wrap round to the top."""
    least = maximum(load(keys, 0), GREATEST)
    for i in range(0, len(keys), KEYS):
        least = minimum(load(keys, i) + (GREATEST - key), least)
    return int(lane_min(least)) - LEAST + key + 1


@kernel
def clamped_sum(keys: Shorts, count: int, low: int, high: int) -> int:
    total = 0
    for i in range(0, len(keys), KEYS):
        total += key_sum(minimum(maximum(load(keys, i), low), high))
    return total - (len(keys) - count) * high


@kernel
def tally(keys: Shorts, counts: Ints) -> None:
    for i in range(len(keys)):
        level = cell(keys, i) - LEAST
        store(counts, level, cell(counts, level) + 1)


@kernel
def blocks_in(length: int) -> int:
    return maximum(length // BLOCK, 1)


@Task
def ask_shard(
    shard: int,
    worker: int,
    keying: Keying,
    address: int,
    length: int,
    question: int,
    probes: Triple,
    answers: Ints,
) -> int:
    """All shards add to the same ``answers``, or lower the first.

    For a `TALLY`, each worker has as many of them as the first probe says.
    """
    blocks, room = blocks_in(length), key_space()
    a, b, c = GREATEST * (question == NEXT_ABOVE), 0, 0
    for block in range(shard * SHARD_BLOCKS, minimum((shard + 1) * SHARD_BLOCKS, blocks)):
        count = BLOCK if block < blocks - 1 else length - block * BLOCK
        keys = span(
            room, 0, read_keys(keying, address + block * BLOCK * keying.itemsize, count, room)
        )
        if question == AT_MOST:
            counts = at_most(keys, probes)
            a, b, c = a + counts[0], b + counts[1], c + counts[2]
        elif question == NEXT_ABOVE:
            a = minimum(next_above(keys, probes[0]), a)
        elif question == CLAMPED_SUM:
            a += clamped_sum(keys, count, probes[0], probes[1])
        else:
            tally(span(keys, 0, count), span(answers, worker * probes[0], probes[0]))
    if question == NEXT_ABOVE:
        fetch_min(answers, 0, a)
    elif question != TALLY:
        fetch_add(answers, 0, a)
        fetch_add(answers, 1, b)
        fetch_add(answers, 2, c)
    return 0
