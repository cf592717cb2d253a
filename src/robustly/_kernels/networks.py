"""Sorting many short samples at once: a network run across the columns of a tile."""

from math import inf
from typing import Any

from .._jit.compile import kernel
from .._jit.instructions.bits import small_floats
from .._jit.instructions.memory import address_of, cell, prefetch_at, span
from .._jit.instructions.shuffles import transpose_block
from .._jit.instructions.simd import WIDTH, load, minimum, splat, store
from .._jit.instructions.sorters import across_rows, comparators
from .._jit.types import Floats, Ints, Singles, Triple
from .missing import is_true_nan

NAN_TALLY = 1 << 16
_MERGE = ((0, 4), (2, 6), (1, 5), (3, 7), (2, 4), (3, 5), (1, 2), (3, 4), (5, 6))
_sort_four_rows = across_rows(comparators(4))
_merge_four_with_four = across_rows(_MERGE)


def block_network(size: int) -> list[int]:
    """The flattened pairs of first rows for `sort_columns`."""
    return [4 * block for pair in comparators(-(-size // 4)) for block in pair]


@kernel
def _fetch(upcoming: Triple, first: int, second: int, column: int) -> None:
    address, stride, itemsize = upcoming
    prefetch_at(address + first * stride + column * itemsize)
    prefetch_at(address + second * stride + column * itemsize)


@kernel
def run_network(tile: Any, shape: Triple, step: int, network: Ints, upcoming: Triple) -> None:
    """A network stays one when its wires are sorted blocks and its comparators merge them.

    Blocks of four rows halve the stores. Knuth, The Art of Computer Programming, exercise 5.3.4-38.
    Meanwhile the ``upcoming`` tile arrives, from its address, the stride of its rows and itemsize.
    """
    (pitch, columns, size), row = shape, 0
    for start in range(0, len(tile), 4 * pitch):
        for column in range(0, columns, step):
            _fetch(upcoming, row, row, column)
            _sort_four_rows(tile, pitch, start + column)
        row += 1
    for pair in range(0, len(network), 2):
        lows, highs = cell(network, pair) * pitch, cell(network, pair + 1) * pitch
        for column in range(0, columns, step):
            _fetch(upcoming, minimum(row, size - 1), minimum(row + 1, size - 1), column)
            _merge_four_with_four(tile, pitch, lows + column, highs + column)
        row += 2


@kernel
def sort_columns(
    tile: Floats, shape: Triple, network: Ints, singles: Singles, complete: bool
) -> None:
    """Missing values become infinity. If float32 can hold the data, ``singles`` is room for it."""
    (pitch, _, size), nothing = shape, (address_of(tile), 0, 0)
    cells, values = ((size + 3) & -4) * pitch, span(tile, 0, size * pitch)
    if len(singles):
        for i in range(len(values)):
            store(singles, i, minimum(cell(values, i), inf))
        for i in range(len(values), cells):
            store(singles, i, inf)
        run_network(span(singles, 0, cells), shape, 2 * WIDTH, network, nothing)
        for i in range(len(values)):
            store(tile, i, cell(singles, i))
    else:
        for i in range(len(values) * complete, cells, WIDTH):
            store(tile, i, minimum(load(tile, i), inf) if i < len(values) else splat(inf))
        run_network(span(tile, 0, cells), shape, WIDTH, network, nothing)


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
