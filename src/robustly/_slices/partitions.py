"""Copies one long lane in parallel, and partitions it on the way."""

from math import nan

from numba import types

from .._core.drivers.loading import block_address
from .._core.drivers.shards import Task
from .._jit.instructions.memory import (
    AHEAD,
    cell,
    fetch_add,
    floats_at,
    prefetch,
    rest,
    span,
    stack_array,
)
from .._jit.instructions.shuffles import pack
from .._jit.instructions.simd import WIDTH, load_padded, minimum, store
from .._jit.types import Floats, Ints, LaidOut
from .._kernels.missing import true_nans

SHARD = 1 << 15
_BLOCK = 1024
_block_space = stack_array(types.float64, 3 * (_BLOCK + WIDTH))
LOW_END, HIGH_START, NANS = range(3)  # The places in the shared counts.


@Task
def copy_in_halves(
    shard: int, worker: int, layout: LaidOut, lane: int, pivot: float, values: Floats, counts: Ints
) -> int:
    """Fill ``values`` from the front with those below ``pivot``, and from the back with others."""
    space, stop = _block_space(), minimum((shard + 1) * SHARD, len(values))
    lows, highs = rest(space, _BLOCK + WIDTH), rest(space, 2 * (_BLOCK + WIDTH))
    for start in range(shard * SHARD, stop, _BLOCK):
        count, below, others = minimum(_BLOCK, stop - start), 0, 0
        block = floats_at(block_address(layout, lane, start, span(space, 0, count)), count)
        for i in range(0, count, WIDTH):
            prefetch(block, i + AHEAD)
            vector = load_padded(block, i, nan)
            below = pack(lows, below, vector, vector < pivot)
            others = pack(highs, others, vector, vector >= pivot)
        front = span(values, fetch_add(counts, LOW_END, below), below)
        back = span(values, fetch_add(counts, HIGH_START, -others) - others, others)
        for i in range(below):
            store(front, i, cell(lows, i))
        for i in range(others):
            store(back, i, cell(highs, i))
        if below + others < count:
            fetch_add(counts, NANS, true_nans(block))
    return 0
