"""The order and the ranks of a block's values, from a sort of floats that carry their positions."""

from .._jit.compile import kernel, routine
from .._jit.instructions.bits import bits_of, float_of, shift_right
from .._jit.instructions.memory import cell, span
from .._jit.instructions.simd import store
from .._jit.types import Floats, Ints
from .selection import ordered_bits, sort

_KEY_BITS = 62
_NORMAL_FLOAT = 1 << 52  # Added to a key, so that its bits are a positive normal float.
_SIGN = -(1 << 63)


@kernel
def _key(value: float) -> int:
    """An unsigned word that sorts as the value does."""
    return ordered_bits(bits_of(value)) ^ _SIGN


@kernel
def position_bits(count: int) -> int:
    width = 1
    while (1 << width) < count:
        width += 1
    return width


@kernel
def tagged(value: float, position: int, width: int) -> float:
    """The vector sort moves single floats: this is the top of a key, with a position below it."""
    top = shift_right(_key(value), 64 - _KEY_BITS + width)
    return float_of((top << width | position) + _NORMAL_FLOAT)


@kernel
def settle_runs(values: Floats, ordered: Floats, width: int) -> None:
    """Sort the runs of `tagged` values that agree in their top bits again, by the other bits."""
    positions, dropped, count = (1 << width) - 1, 64 - _KEY_BITS + width, len(ordered)
    start = 0
    while start < count - 1:
        top, stop = bits_of(cell(ordered, start)) >> width, start + 1
        while stop < count and bits_of(cell(ordered, stop)) >> width == top:
            stop += 1
        if stop - start > 1:
            previous, shuffled = 0, False
            for rank in range(start, stop):
                i = bits_of(ordered[rank]) & positions
                packed = (_key(values[i]) & ((1 << dropped) - 1)) << width | i
                ordered[rank] = float_of(packed + _NORMAL_FLOAT)
                shuffled, previous = shuffled | (packed < previous), packed
            if shuffled:
                sort(span(ordered, start, stop - start))
        start = stop


@routine
def order_block(values: Floats, ordered: Floats) -> int:
    """Order the positions of the values present, as the low bits of floats. Gives their count."""
    width, count = position_bits(len(values)), 0
    for i in range(len(values)):
        store(ordered, count, tagged(cell(values, i), i, width))
        count += cell(values, i) == cell(values, i)
    sort(span(ordered, 0, count))
    settle_runs(values, span(ordered, 0, count), width)
    return count


@kernel
def rank_block(values: Floats, ordered: Floats, rank_of: Ints) -> int:
    """Sort the values present into ``ordered``, note each one's rank or -1, and count them."""
    count, positions = order_block(values, ordered), (1 << position_bits(len(values))) - 1
    for i in range(len(values) if count < len(values) else 0):
        store(rank_of, i, -1)
    for rank in range(count):
        i = bits_of(cell(ordered, rank)) & positions
        store(ordered, rank, cell(values, i))
        store(rank_of, i, rank)
    return count
