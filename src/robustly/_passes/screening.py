"""The pass that brackets ranks, for data of 32 bits: only what may be in a bracket is widened."""

from math import inf

import numpy as np
from numba import types

from .._core.data.layout import Layout
from .._core.drivers.loading import address_at
from .._core.drivers.shards import Task
from .._jit.entry import Entry, family
from .._jit.instructions.bits import count_bits, lowest_bit
from .._jit.instructions.memory import cell, prefetch_at, reader, rest, row_of, span, stack_array
from .._jit.instructions.records import read_record
from .._jit.instructions.simd import absolute, lane_sum, load, minimum, store
from .._jit.instructions.widths import SCREENED, sides
from .._jit.types import LENGTH, Floats, FloatTable, Ints, LaidOut
from .._jit.words import by_address
from . import scans
from .scans import BLOCK

_DTYPES = [np.dtype(code) for code in "fiI"]
_PART = BLOCK // 2
_USUAL = 4  # So many of the values that are screened together are kept without a branch.
_CROWD = SCREENED // 3  # With more left, as among ties, it is quicker to widen them all.
_survivor_space = stack_array(types.float64, BLOCK + SCREENED)
_left_space = stack_array(types.int64, _PART // SCREENED)
_NONE = np.zeros(16, np.int32)
_CENTER, _BOUNDS = scans.Center(), scans.Bounds()


def _prototype(
    address: int, count: int, center: float, low: float, high: float, kept: Floats
) -> int:
    """Widen up to `_PART` values, but for most of those that are surely outside a bracket.

    Gives how many were kept, and 2**32 for each of the others that was below.
    """
    raise NotImplementedError


_call_screen = by_address(_prototype)


@family(lambda: [(dtype,) for dtype in _DTYPES])
def _screen(dtype: np.dtype) -> Entry:
    read, plain, measured = reader(dtype.kind, 4, False), sides(dtype, False), sides(dtype, True)

    def screen(
        address: int, count: int, center: float, low: float, high: float, kept: Floats
    ) -> int:
        if center == center:  # Values, the centre and their distances are each rounded.
            reach = absolute(center) + (high if high < inf else absolute(low))
            slack = 2.0**-21 * reach + 1e-44 if reach < 1e37 else inf
            low, high = low - slack, high + slack
        below, taken, lefts = load(_NONE, 0), 0, span(_left_space(), 0, count // SCREENED)
        for run in range(len(lefts)):
            start = address + 4 * SCREENED * run
            for line in range(0, 4 * SCREENED, 64):
                prefetch_at(start + 2048 + line)
            under, left = (
                measured(start, center, low, high)
                if center == center
                else plain(start, center, low, high)
            )
            store(lefts, run, left)
            if count_bits(left) <= _CROWD:
                below += under
        for run in range(len(lefts)):  # Apart, so that no load waits for a comparison.
            start, left = address + 4 * SCREENED * run, cell(lefts, run)
            if count_bits(left) > _CROWD:
                for i in range(SCREENED):
                    store(kept, taken + i, read(start, 4 * i))
                taken += SCREENED
                continue
            at, taken = taken, taken + count_bits(left)
            while True:
                for i in range(_USUAL):
                    store(kept, at + i, read(start, 4 * (lowest_bit(left) & (SCREENED - 1))))
                    left &= left - 1
                at += _USUAL
                if not left:
                    break
        for i in range(count & -SCREENED, count):
            store(kept, taken, read(address, 4 * i))
            taken += 1
        return taken + (lane_sum(below) << 32)

    return Entry(screen, dtype.name)


def screen_for(layout: Layout) -> int:
    """The address that `screen_and_tally` takes, or 0 if it cannot read these lanes."""
    return _screen(layout.dtype).address if layout.dtype in _DTYPES and layout.in_runs else 0


@Task
def screen_and_tally(
    shard: int,
    worker: int,
    screen: int,
    layout: LaidOut,
    lane: int,
    shard_length: int,
    params: Floats,
    table: FloatTable,
    kept: Floats,
    cursors: Ints,
) -> int:
    """As `scan` with `tally`. Survivors are saved up, since threads contend to hand them in."""
    address = address_at(layout, lane, 0)
    stop = minimum((shard + 1) * shard_length, layout[0, LENGTH])
    center, room, row = cell(params, 0), _survivor_space(), row_of(table, shard)
    for bracket in range(len(cursors) >> 1):
        low, high = read_record(_BOUNDS, rest(params, len(_CENTER) + len(_BOUNDS) * bracket), 1)
        seen = below = taken = 0
        for start in range(shard * shard_length, stop, _PART):
            count = minimum(_PART, stop - start)
            counts = _call_screen(
                screen, address + 4 * start, count, center, low, high, rest(room, taken)
            )
            seen, below, taken = seen + count, below + (counts >> 32), taken + (counts & 0xFFFFFFFF)
            if taken > BLOCK - _PART or start + count == stop:
                survivors = span(room, 0, taken)
                missing = scans.tally_bracket(survivors, bracket, params, row, kept, cursors)
                if bracket == 0:
                    scans.add_presence(row, seen, missing, survivors)
                seen = taken = 0
        row[scans.PRESENCE + scans.CENSUS * bracket] += below
    return 0
