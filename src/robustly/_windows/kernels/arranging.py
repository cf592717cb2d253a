"""Moves each row's value to its place among its group's, and results back again."""

from numba import types

from ..._core.drivers.loading import block_address
from ..._core.drivers.shards import Task
from ..._jit.instructions.memory import (
    cell,
    floats_at,
    prefetch,
    row_of,
    singles_at,
    span,
    stack_array,
)
from ..._jit.instructions.simd import minimum, store
from ..._jit.types import FloatTable, LaidOut, ShortInts

SHARD = 1 << 16
_BLOCK = 2048
_AHEAD = 32
_block_space = stack_array(types.float64, _BLOCK)


@Task
def arrange(shard: int, worker: int, layout: LaidOut, places: ShortInts, lanes: FloatTable) -> int:
    cuts = (len(places) + SHARD - 1) // SHARD
    lane, start = shard // cuts, shard % cuts * SHARD
    target = row_of(lanes, lane)
    for first in range(start, minimum(start + SHARD, len(places)), _BLOCK):
        own = span(places, first, minimum(_BLOCK, len(places) - first))
        buffer = span(_block_space(), 0, len(own))
        values = floats_at(block_address(layout, lane, first, buffer), len(own))
        for i in range(len(own)):
            prefetch(target, cell(own, minimum(i + _AHEAD, len(own) - 1)))
            store(target, cell(own, i), cell(values, i))
    return 0


@Task
def collect(
    shard: int, worker: int, lanes: FloatTable, places: ShortInts, address: int, itemsize: int
) -> int:
    """The results at ``address`` have a row for each lane."""
    cuts = (len(places) + SHARD - 1) // SHARD
    lane, start = shard // cuts, shard % cuts * SHARD
    own, source = span(places, start, minimum(SHARD, len(places) - start)), row_of(lanes, lane)
    address += (lane * len(places) + start) * itemsize
    doubles, singles = floats_at(address, len(own)), singles_at(address, len(own))
    for i in range(len(own)):
        prefetch(source, cell(own, minimum(i + _AHEAD, len(own) - 1)))
        if itemsize == 8:
            store(doubles, i, cell(source, cell(own, i)))
        else:
            store(singles, i, cell(source, cell(own, i)))
    return 0
