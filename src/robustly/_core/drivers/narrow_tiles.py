"""Reads a tile and sorts its columns in the data's own width, and only then widens it."""

import numpy as np
from numba import types

from ..._jit.compile import kernel
from ..._jit.entry import Entry, family
from ..._jit.instructions.memory import array_at, prefetch_at, reader, singles_at, span
from ..._jit.instructions.simd import store
from ..._jit.types import HEADER, Floats, Ints, IntTable, Triple
from ..._jit.words import by_address
from ..._kernels.networks import sort_shorts, sort_singles
from .loading import READABLE

_shorts_at = array_at(types.int16)


def _prototype(
    layout: IntTable, first: int, shape: Triple, network: Ints, room: int, tile: Floats
) -> bool:
    """From the address ``first``, with a ``shape`` of (pitch, columns, sample size).

    Gives False, and no tile, if there is a NaN.
    """
    raise NotImplementedError


read_sorted = by_address(_prototype)


@family(lambda: [(dtype,) for dtype in READABLE if np.can_cast(dtype, np.float32)])
def narrow_sorter(dtype: np.dtype) -> Entry:
    """`read_sorted` for a dtype that float32 holds, on data `in_one_block`."""
    step, shift = dtype.itemsize, (1 << 15) * (dtype.char == "H")
    read = reader(dtype.kind, step, not dtype.isnative)

    @kernel
    def as_short(value: float) -> np.int16:
        return np.int16(np.int64(value) - shift)

    @kernel
    def sort_as_shorts(cells: Floats, shape: Triple, network: Ints, tile: Floats) -> None:
        sort_shorts(cells, shape[0], shape[1], shape[2], network, tile, shift)  # type: ignore[arg-type]

    @kernel
    def sort_as_singles(cells: Floats, shape: Triple, network: Ints, tile: Floats) -> None:
        sort_singles(cells, shape[0], shape[1], shape[2], network, tile)  # type: ignore[arg-type]

    floats = dtype.kind == "f"
    cells_at, sort = (singles_at, sort_as_singles) if floats else (_shorts_at, sort_as_shorts)
    narrowed = np.float32 if floats else as_short

    def load(
        layout: IntTable, first: int, shape: Triple, network: Ints, room: int, tile: Floats
    ) -> bool:
        (pitch, lanes, size), missing = shape, False
        cells = cells_at(room, len(tile))
        for row in range(size):
            source, own = first + row * layout[1, HEADER + 1], span(cells, row * pitch, pitch)
            for line in range(0, lanes * step, 64):
                prefetch_at(source + lanes * step + line)
            for i in range(lanes):
                value = narrowed(read(source, i * step))
                store(own, i, value)
                missing |= value != value
            for i in range(lanes, pitch):
                store(own, i, 0)
        if not missing:
            sort(cells, shape, network, tile)
        return not missing

    return Entry(load, f"{dtype.name}_sorted")
