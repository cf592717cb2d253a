"""Quickselect over a branch-free vector partition. No value may be NaN.

Hoare (1961), "Algorithm 65: Find"; the in-place partition follows Bramas (2017), "A novel hybrid
quicksort algorithm vectorized using AVX-512 on Intel Skylake".
"""

from math import inf

from numba import types

from .._jit.compile import kernel, routine
from .._jit.instructions.bits import bits_of, float_of, scale_down, scramble
from .._jit.instructions.memory import cell, span, stack_array
from .._jit.instructions.shuffles import deal
from .._jit.instructions.simd import WIDTH, load, maximum, minimum, store, where
from .._jit.instructions.sorters import register_sorter
from .._jit.types import Floats, Ints, Real

SMALL = 64  # This many values are ordered inside registers.
_STRIDE = 4 * WIDTH
_POOR_SPLITS = 6
_MAGNITUDE_BITS = (1 << 63) - 1

_sort_16 = register_sorter(16)
_sort_32 = register_sorter(32)
_sort_64 = register_sorter(SMALL)
_held_values = stack_array(types.float64, 3 * _STRIDE)
_sorted_values = stack_array(types.float64, SMALL)
_pivot_sample = stack_array(types.float64, SMALL)
_pending_ranges = stack_array(types.int64, 5 * 64)
_two_ranks = stack_array(types.int64, 2)


@routine
def _sort_small(values: Floats, start: int, count: int) -> None:
    ordered = _sorted_values()
    if count <= 16:
        _sort_16(values, start, count, ordered)
    elif count <= 32:
        _sort_32(values, start, count, ordered)
    else:
        _sort_64(values, start, count, ordered)
    # Copies that overlap at the end, because masked stores are slow on AMD.
    if count < WIDTH:
        for i in range(WIDTH - 1):
            at = minimum(i, count - 1)
            store(values, start + at, cell(ordered, at))
    else:
        for i in range(0, SMALL, WIDTH):
            at = minimum(i, count - WIDTH)
            store(values, start + at, load(ordered, at))


@kernel
def _deal(values: Floats, vector: Real, pivot: float, left: int, right: int) -> tuple[int, int]:
    return deal(values, left, right, vector, vector < pivot)


@kernel
def _partition(values: Floats, start: int, stop: int, pivot: float) -> int:
    """Move the values below ``pivot`` to the front, and return where they end."""
    # Setting both ends aside opens the gaps that whole vectors are written into.
    held = _held_values()
    spare = (stop - start) & (_STRIDE - 1)
    for offset in range(0, _STRIDE, WIDTH):
        store(held, offset, load(values, stop - _STRIDE + offset))
    for offset in range(0, 2 * _STRIDE, WIDTH):
        store(held, _STRIDE + offset, load(values, start + offset))
    left, right = start, stop
    front, back = start + _STRIDE + spare, stop - _STRIDE
    while front < back:
        step = _STRIDE * (front - left <= right - back)
        at = where(step > 0, front, back - _STRIDE)
        front, back = front + step, back - _STRIDE + step
        a, b = load(values, at), load(values, at + WIDTH)
        c, d = load(values, at + 2 * WIDTH), load(values, at + 3 * WIDTH)
        left, right = _deal(values, a, pivot, left, right)
        left, right = _deal(values, b, pivot, left, right)
        left, right = _deal(values, c, pivot, left, right)
        left, right = _deal(values, d, pivot, left, right)
    whole = 2 * _STRIDE + (spare & -WIDTH)
    for i in range(whole, 2 * _STRIDE + spare):
        value = held[i]
        store(values, left, value)
        store(values, right - 1, value)
        left += value < pivot
        right -= value >= pivot
    for i in range(0, whole, WIDTH):
        left, right = _deal(values, load(held, i), pivot, left, right)
    return left


@kernel
def ordered_bits(bits: int) -> int:
    """Turn a float's bits into an integer that sorts as the float does, or back."""
    return bits ^ ((bits >> 63) & _MAGNITUDE_BITS)


@kernel
def _bisecting_pivot(values: Floats, start: int, stop: int) -> float:
    """Halve the range of bit patterns, which can be done 64 times: the linear worst case."""
    low, high = inf, -inf
    for i in range(start, stop):
        low, high = minimum(values[i], low), maximum(values[i], high)
    middle = (ordered_bits(bits_of(low)) >> 1) + (ordered_bits(bits_of(high)) >> 1)
    return maximum(float_of(ordered_bits(middle + 1)), low) if low < high else low


@kernel
def _sampled_pivot(values: Floats, start: int, count: int, target: int) -> float:
    """A value that probably falls a little inward of position ``target``."""
    sample = _pivot_sample()
    size = 5 if count < 256 else 15 if count < 4096 else 63
    word = scramble(start + count)
    for i in range(size):
        sample[i] = values[start + scale_down(word, count)]
        word += 0x61C8864680B583EB  # Golden-ratio steps spread evenly and match no period.
    _sort_small(sample, 0, size)
    return sample[size * (5 * target + count) // (7 * count)]


@kernel
def choose_pivot(values: Floats, start: int, count: int, target: int, poor_splits: int) -> float:
    if poor_splits < _POOR_SPLITS:
        return _sampled_pivot(values, start, count, target)
    return _bisecting_pivot(values, start, start + count)


@routine
def place(values: Floats, ranks: Ints) -> None:
    """Put each of the ascending ``ranks`` where a sort would; no ranks means all of them."""
    pending, depth = _pending_ranges(), 0
    start, stop, first, last, poor = 0, len(values), 0, len(ranks), 0
    while True:
        count = stop - start
        if count <= SMALL or (first == last and len(ranks) > 0):
            if 1 < count <= SMALL and (first < last or len(ranks) == 0):
                _sort_small(values, start, count)
            if depth == 0:
                return
            depth -= 5
            start, stop, poor = pending[depth], pending[depth + 1], pending[depth + 2]
            first, last = pending[depth + 3], pending[depth + 4]
            continue
        target = ranks[(first + last) >> 1] - start if first < last else count >> 1
        pivot = choose_pivot(values, start, count, target, poor)
        tied = False
        while True:
            cut = _partition(values, start, stop, pivot)
            if cut > start or pivot == inf:
                break
            # Nothing is below the pivot, so split off the values that equal it.
            pivot, tied = float_of(ordered_bits(ordered_bits(bits_of(pivot + 0.0)) + 1)), True
        middle = first
        while middle < last and ranks[middle] < cut:
            middle += 1
        poor += 8 * maximum(cut - start, stop - cut) > 7 * count
        if cut == start:
            stop = start
        elif tied:
            start, first = cut, middle
        else:
            # The larger side waits, which bounds the stack by log2(n).
            if cut - start < stop - cut:
                waiting = (cut, stop, poor, middle, last)
                stop, last = cut, middle
            else:
                waiting = (start, cut, poor, first, middle)
                start, first = cut, middle
            for field in range(5):
                pending[depth + field] = waiting[field]
            depth += 5


@kernel
def split(values: Floats) -> int:
    """Partition about a value near the median, and give where the lower part ends."""
    if len(values) <= SMALL:
        return 0
    return _partition(
        values, 0, len(values), _sampled_pivot(values, 0, len(values), len(values) >> 1)
    )


@kernel
def _sort_three(values: Floats) -> None:
    """Or fewer."""
    middle, last = len(values) >> 1, len(values) - 1
    a, b, c = cell(values, 0), cell(values, middle), cell(values, last)
    low, high = minimum(a, c), maximum(c, a)
    store(values, middle, maximum(low, minimum(b, high)))
    store(values, 0, minimum(low, b))
    store(values, last, maximum(high, b))


@kernel
def place_pair(values: Floats, low: int, high: int) -> None:
    if len(values) <= 3:  # The commonest sizes among very many groups.
        _sort_three(values)
        return
    ranks = _two_ranks()
    store(ranks, 0, low)
    store(ranks, 1, high)
    place(values, ranks)


@kernel
def sort(values: Floats) -> None:
    place(values, span(_two_ranks(), 0, 0))


@kernel
def count_below(ordered: Floats, bound: float, inclusive: bool) -> int:
    """How many of the ascending values are less than ``bound``, or no more."""
    first, count = 0, len(ordered)
    while count:
        half = count >> 1
        probed = cell(ordered, first + half)
        passes = probed <= bound if inclusive else probed < bound
        first, count = first + where(passes, count - half, 0), half
    return first
