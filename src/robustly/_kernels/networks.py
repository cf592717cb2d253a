"""Sorting many short samples at once: a network run across the columns of a tile."""

from math import inf

from .._jit.bits import small_floats
from .._jit.compile import kernel
from .._jit.shuffles import transpose_block
from .._jit.simd import WIDTH, load, minimum, splat, store
from .._jit.sorters import across_rows, comparators
from .._jit.types import Floats, Ints
from .missing import is_true_nan

NAN_TALLY = 1 << 16
_MERGE = ((0, 4), (2, 6), (1, 5), (3, 7), (2, 4), (3, 5), (1, 2), (3, 4), (5, 6))
_sort_four_rows = across_rows(comparators(4))
_merge_four_with_four = across_rows(_MERGE)


def block_network(size: int) -> list[int]:
    """The flattened pairs of first rows for `sort_columns`."""
    return [4 * block for pair in comparators(-(-size // 4)) for block in pair]


@kernel
def sort_columns(tile: Floats, pitch: int, columns: int, size: int, network: Ints) -> None:
    """A network stays one when its wires are sorted blocks and its comparators merge them.

    Blocks of four rows halve the stores. Knuth, The Art of Computer Programming, exercise 5.3.4-38.
    """
    for at in range(size * pitch, ((size + 3) & -4) * pitch, WIDTH):
        store(tile, at, splat(inf))
    for row in range(0, size, 4):
        for column in range(0, columns, WIDTH):
            _sort_four_rows(tile, pitch, row * pitch + column)
    for pair in range(0, len(network), 2):
        lows, highs = network[pair] * pitch, network[pair + 1] * pitch
        for column in range(0, columns, WIDTH):
            _merge_four_with_four(tile, pitch, lows + column, highs + column)


@kernel
def rank_missing_last(tile: Floats, pitch: int, size: int, tallies: Floats) -> None:
    """Turn missing values into infinity, and tally each column: 1 a value, `NAN_TALLY` a NaN."""
    for column in range(0, len(tallies), WIDTH):
        present, nans = splat(0), splat(0)
        for at in range(column, column + size * pitch, pitch):
            vector = load(tile, at)
            present, nans = present + (vector == vector), nans + is_true_nan(vector)
            store(tile, at, minimum(vector, inf))
        store(tallies, column, small_floats(present) + small_floats(nans) * NAN_TALLY)


@kernel
def columns_to_rows(
    tile: Floats, pitch: int, columns: int, size: int, rows: Floats, row_pitch: int
) -> None:
    for column in range(0, columns, WIDTH):
        for rank in range(0, size, WIDTH):
            target = column * row_pitch + rank
            transpose_block(tile, rank * pitch + column, pitch, rows, target, row_pitch)
