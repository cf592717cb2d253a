"""Reads a tile and sorts its columns in the data's own width, and only then widens it."""

import numpy as np
from numba import types

from ..._jit.compile import kernel
from ..._jit.entry import Entry, family
from ..._jit.instructions.memory import address_of, array_at, cell, prefetch_at, reader, span
from ..._jit.instructions.simd import WIDTH, store
from ..._jit.types import Floats, Ints, Triple
from ..._jit.words import by_address
from ..._kernels.networks import run_network
from .loading import READABLE

_AHEAD = 6  # Rows.


def _prototype(source: Triple, shape: Triple, network: Ints, room: int, tile: Floats) -> bool:
    """``source`` is its address, the next tile's, and the stride of their rows.

    ``shape`` is (pitch, columns, sample size). Gives False, and no tile, if there is a NaN.
    """
    raise NotImplementedError


read_sorted = by_address(_prototype)


@family(lambda: [(dtype,) for dtype in READABLE])
def tile_sorter(dtype: np.dtype) -> Entry:
    """`read_sorted` for data `in_one_block`."""
    step, read = dtype.itemsize, reader(dtype.kind, dtype.itemsize, not dtype.isnative)
    wide, shift = not np.can_cast(dtype, np.float32), (1 << 15) * (dtype.char == "H")

    @kernel
    def as_short(value: float) -> np.int16:
        return np.int16(np.int64(value) - shift)

    if wide or dtype.kind == "f":
        narrowed, greatest = np.float64 if wide else np.float32, np.inf
        cells_at = array_at(types.float64 if wide else types.float32)
    else:
        narrowed, greatest, cells_at = as_short, (1 << 15) - 1, array_at(types.int16)  # type: ignore[assignment]
    together = WIDTH if wide else 2 * WIDTH
    tally = np.int64 if wide else np.int32  # As wide as a value, or AVX2 repacks each comparison.

    def load(source: Triple, shape: Triple, network: Ints, room: int, tile: Floats) -> bool:
        (first, upcoming, stride), (pitch, lanes, size), missing = source, shape, tally(0)
        cells = cells_at(address_of(tile) if wide else room, ((size + 3) & -4) * pitch)
        for row in range(size):
            own = span(cells, row * pitch, (lanes + together - 1) & -together)
            for line in range(0, pitch * step, 64):  # What the last network did not fetch, or lost.
                prefetch_at(first + (row + _AHEAD) * stride + line)
            for i in range(lanes, len(own)):
                store(own, i, 0)
            for i in range(lanes):
                value = narrowed(read(first + row * stride, i * step))
                store(own, i, value)
                missing = tally(missing + (value != value))
        if missing:
            return False
        for i in range(size * pitch, len(cells)):
            store(cells, i, greatest)
        run_network(cells, shape, together, network, (upcoming, stride, step))
        for i in range(0 if wide else size * pitch):
            store(tile, i, np.int32(cell(cells, i) + shift) if shift else cell(cells, i))
        return True

    return Entry(load, f"{dtype.name}_sorted")
