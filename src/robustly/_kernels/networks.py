"""Sorting many short samples at once: a network run across the columns of a tile."""

from math import inf

from .._jit.compile import kernel
from .._jit.memory import span
from .._jit.shuffles import transpose_block
from .._jit.simd import WIDTH, load, maximum, minimum, splat, store, where
from .._jit.types import Floats, Ints
from .missing import is_true_nan

TILE_STEP = 4 * WIDTH  # Tiles have a multiple of this many columns.


def comparators(size: int) -> list[int]:
    """Batcher's merge exchange (Knuth, The Art of Computer Programming, 5.2.2 M), flattened."""
    pairs: list[int] = []
    top = 1 << max((size - 1).bit_length() - 1, 0)
    p = top
    while p:
        q, r, distance = top, 0, p
        while True:
            for i in range(size - distance):
                if i & p == r:
                    pairs += (i, i + distance)
            if q == p:
                break
            q, r, distance = q >> 1, p, q - p
        p >>= 1
    return pairs


@kernel
def sort_columns(tile: Floats, pitch: int, columns: int, network: Ints) -> None:
    for pair in range(0, len(network), 2):
        lows = span(tile, network[pair] * pitch, columns)
        highs = span(tile, network[pair + 1] * pitch, columns)
        for start in range(0, columns, TILE_STEP):
            for offset in range(0, TILE_STEP, WIDTH):
                a, b = load(lows, start + offset), load(highs, start + offset)
                store(lows, start + offset, minimum(a, b))
                store(highs, start + offset, maximum(b, a))


@kernel
def rank_missing_last(tile: Floats, pitch: int, columns: int, size: int, counts: Floats) -> None:
    """Turn missing values into infinity, and tally each column: 1 a value, and 2**16 a true NaN."""
    for column in range(0, columns, WIDTH):
        tally = splat(0.0)
        for at in range(column, column + size * pitch, pitch):
            vector = load(tile, at)
            tally += where(vector == vector, 1.0, where(is_true_nan(vector), 65536.0, 0.0))
            store(tile, at, minimum(vector, inf))
        store(counts, column, tally)


@kernel
def columns_to_rows(
    tile: Floats, pitch: int, columns: int, size: int, rows: Floats, row_pitch: int
) -> None:
    for column in range(0, columns, WIDTH):
        for rank in range(0, size, WIDTH):
            target = column * row_pitch + rank
            transpose_block(tile, rank * pitch + column, pitch, rows, target, row_pitch)
