"""The pass that brackets ranks, for data of 32 bits: only what may be in a bracket is widened."""

from math import inf

import numpy as np
from numba import types

from .._core.data.layout import Layout
from .._core.drivers.loading import address_at
from .._core.drivers.shards import Task
from .._jit.compile import kernel
from .._jit.entry import Entry, family
from .._jit.instructions.bits import count_bits, lowest_bit
from .._jit.instructions.memory import cell, prefetch_at, reader, rest, row_of, span, stack_array
from .._jit.instructions.records import read_record
from .._jit.instructions.simd import absolute, minimum, store
from .._jit.instructions.widths import SCREENED, sides
from .._jit.types import LENGTH, Floats, FloatTable, Ints, LaidOut
from .._jit.words import by_address
from . import scans
from .scans import BLOCK

_DTYPES = [np.dtype(code) for code in "fiI"]
_USUAL = 4  # So many of the values that are screened together are kept without a branch.
_survivor_space = stack_array(types.float64, BLOCK + SCREENED)
_CENTER, _BOUNDS = scans.Center(), scans.Bounds()


def _prototype(
    address: int, count: int, center: float, low: float, high: float, kept: Floats
) -> int:
    """Widen all but the values that are surely outside a bracket.

    Gives how many were kept, and `BLOCK` + 1 for each that was surely below.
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
        below, taken = 0, 0
        for start in range(address, address + 4 * (count & -SCREENED), 4 * SCREENED):
            for line in range(0, 4 * SCREENED, 64):
                prefetch_at(start + 2048 + line)
            under, over = (
                measured(start, center, low, high)
                if center == center
                else plain(start, center, low, high)
            )
            left, at = ~(under | over), taken
            below, taken = below + count_bits(under), taken + count_bits(left)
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
        return taken + (BLOCK + 1) * below

    return Entry(screen, dtype.name)


def screen_for(layout: Layout) -> int:
    """The address that `screen_and_tally` takes, or 0 if it cannot read these lanes."""
    return _screen(layout.dtype).address if layout.dtype in _DTYPES and layout.in_runs else 0


@kernel
def _tally_block(
    screen: int, address: int, count: int, params: Floats, row: Floats, kept: Floats, cursors: Ints
) -> None:
    center, room = cell(params, 0), _survivor_space()
    for bracket in range(len(cursors) >> 1):
        low, high = read_record(_BOUNDS, rest(params, len(_CENTER) + len(_BOUNDS) * bracket), 1)
        counts = _call_screen(screen, address, count, center, low, high, room)
        survivors = span(room, 0, counts % (BLOCK + 1))
        missing = scans.tally_bracket(survivors, bracket, params, row, kept, cursors)
        row[scans.PRESENCE + scans.CENSUS * bracket] += counts // (BLOCK + 1)
        if bracket == 0:
            scans.add_presence(row, count, missing, survivors)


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
    """As `scan` with `tally`."""
    address, stop = (
        address_at(layout, lane, 0),
        minimum((shard + 1) * shard_length, layout[0, LENGTH]),
    )
    for start in range(shard * shard_length, stop, BLOCK):
        count, row = minimum(BLOCK, stop - start), row_of(table, shard)
        _tally_block(screen, address + 4 * start, count, params, row, kept, cursors)
    return 0
