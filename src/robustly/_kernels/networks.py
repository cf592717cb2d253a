"""Sorting many short samples at once: a network run across the columns of a tile."""

from math import inf
from typing import Any

import numpy as np

from .._jit.compile import kernel, routine
from .._jit.instructions.bits import small_floats
from .._jit.instructions.memory import cell, span
from .._jit.instructions.shuffles import transpose_block
from .._jit.instructions.simd import WIDTH, load, minimum, splat, store
from .._jit.instructions.sorters import across_rows, comparators
from .._jit.types import Floats, Ints, Shorts, Singles, Triple
from .missing import is_true_nan

NAN_TALLY = 1 << 16
_MERGE = ((0, 4), (2, 6), (1, 5), (3, 7), (2, 4), (3, 5), (1, 2), (3, 4), (5, 6))
_sort_four_rows = across_rows(comparators(4))
_merge_four_with_four = across_rows(_MERGE)


def block_network(size: int) -> list[int]:
    """The flattened pairs of first rows for `sort_columns`."""
    return [4 * block for pair in comparators(-(-size // 4)) for block in pair]


@kernel
def _run_network(tile: Any, pitch: int, columns: int, step: int, network: Ints) -> None:
    """A network stays one when its wires are sorted blocks and its comparators merge them.

    Blocks of four rows halve the stores. Knuth, The Art of Computer Programming, exercise 5.3.4-38.
    """
    for start in range(0, len(tile), 4 * pitch):
        for column in range(0, columns, step):
            _sort_four_rows(tile, pitch, start + column)
    for pair in range(0, len(network), 2):
        lows, highs = network[pair] * pitch, network[pair + 1] * pitch
        for column in range(0, columns, step):
            _merge_four_with_four(tile, pitch, lows + column, highs + column)


@routine
def sort_singles(
    singles: Singles, pitch: int, columns: int, size: int, network: Ints, tile: Floats
) -> None:
    """Sort twice as many columns at a time, and widen them into ``tile``."""
    cells = ((size + 3) & -4) * pitch
    for i in range(size * pitch, cells):
        store(singles, i, inf)
    _run_network(span(singles, 0, cells), pitch, columns, 2 * WIDTH, network)
    for i in range(size * pitch):
        store(tile, i, cell(singles, i))


@routine
def sort_shorts(
    shorts: Shorts, pitch: int, columns: int, size: int, network: Ints, tile: Floats, shift: int
) -> None:
    """The same, in half the bytes again. The values are ``shift`` more than the ``shorts``."""
    cells = ((size + 3) & -4) * pitch
    for i in range(size * pitch, cells):
        store(shorts, i, (1 << 15) - 1)
    _run_network(span(shorts, 0, cells), pitch, columns, 2 * WIDTH, network)
    for i in range(size * pitch):
        store(tile, i, np.int32(cell(shorts, i) + shift))


@kernel
def sort_columns(
    tile: Floats, shape: Triple, network: Ints, singles: Singles, complete: bool
) -> None:
    """Missing values become infinity. If float32 can hold the data, ``singles`` is room for it."""
    pitch, columns, size = shape
    cells, values = ((size + 3) & -4) * pitch, span(tile, 0, size * pitch)
    if len(singles):
        for i in range(len(values)):
            singles[i] = minimum(values[i], inf)
        sort_singles(singles, pitch, columns, size, network, tile)
    else:
        for i in range(len(values) * complete, cells, WIDTH):
            store(tile, i, minimum(load(tile, i), inf) if i < len(values) else splat(inf))
        _run_network(span(tile, 0, cells), pitch, columns, WIDTH, network)


@kernel
def tally_columns(tile: Floats, pitch: int, size: int, count_nans: bool, tallies: Floats) -> None:
    """Add up each column: 1 for a value and, if asked, `NAN_TALLY` for a NaN."""
    for column in range(0, len(tallies), WIDTH):
        present, nans = splat(0), splat(0)
        for row in range(size):
            vector = load(tile, column + row * pitch)
            present += vector == vector
        for row in range(size * count_nans):
            nans += is_true_nan(load(tile, column + row * pitch))
        store(tallies, column, small_floats(present) + small_floats(nans) * NAN_TALLY)


@kernel
def columns_to_rows(
    tile: Floats, pitch: int, columns: int, size: int, rows: Floats, row_pitch: int
) -> None:
    for column in range(0, columns, WIDTH):
        for rank in range(0, size, WIDTH):
            target = column * row_pitch + rank
            transpose_block(tile, rank * pitch + column, pitch, rows, target, row_pitch)
