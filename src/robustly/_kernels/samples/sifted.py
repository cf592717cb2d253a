"""A long sample that is only read: a bracket from a subsample leaves few values to select among.

Floyd and Rivest (1975), "Expected time bounds for selection". The values may be the caller's own,
so only what is copied out of them is ever trusted.
"""

from math import inf, nan
from typing import NamedTuple

from ..._jit.compile import kernel, routine
from ..._jit.instructions.bits import scale_down, scramble
from ..._jit.instructions.memory import cell, rest, span
from ..._jit.instructions.simd import WIDTH, absolute, maximum, minimum, sqrt, store
from ..._jit.types import Floats
from .. import ranks
from ..brackets import drop_ties, sift, sum_between, sum_inside
from ..moments import Moments, moments_of
from ..selection import place_pair
from .listed import Scratch, as_it_is, ignore_hint, scalar_slot

SAW_NAN, _KEPT = 0, WIDTH  # Places in the working space, which is a sample length and a little.
_BLOCK = 2048
_MARGIN = 2.7  # Standard deviations of a subsample's rank. A miss costs one plain selection.


@kernel
def _measured(value: float, center: float) -> float:
    """Never NaN, which a selection must not meet."""
    return minimum(absolute(value - center) if center == center else value, inf)


@kernel
def _bracket(values: Floats, center: float, rank: int, room: Floats) -> tuple[float, float]:
    n = len(values)
    size = minimum(int(sqrt(float(n)) * 2) + (n >> 8), n)
    drawn, stretch, word = span(room, 0, size), n // size, scramble(n)
    for i in range(size):
        at = i * stretch + scale_down(word, stretch)
        store(drawn, i, _measured(cell(values, at), center))
        word += 0x61C8864680B583EB  # Golden-ratio steps spread evenly and match no period.
    place = minimum(rank / stretch, size - 1.0)
    reach = _MARGIN * sqrt(place * (size - place) / size) + 2
    first, last = int(place - reach + 1) - 1, int(place + reach) + 1
    place_pair(drawn, maximum(first, 0), minimum(last, size - 1))
    return drawn[first] if first >= 0 else -inf, drawn[last] if last < size else inf


@routine
def _neighbours(
    values: Floats, center: float, low: int, high: int, space: Floats
) -> tuple[float, float]:
    """Two equal or adjacent ranks, of the distances from ``center`` unless that is NaN."""
    kept = rest(space, _KEPT)
    least, greatest = _bracket(values, center, low, kept)
    below, at_least, inside, bracketed = 0, 0, 0, 0
    for start in range(0, len(values), _BLOCK):
        block, free = span(values, start, minimum(_BLOCK, len(values) - start)), rest(kept, inside)
        lower, between = sift(block, center, least, greatest, free)
        missing, ties, found = drop_ties(span(free, 0, between), least, greatest, free)
        if missing:
            space[SAW_NAN] = 1
            return nan, nan
        below, at_least, inside = below + lower, at_least + ties, inside + found
        bracketed += between
    first = below + at_least
    if low < below or high >= below + bracketed:
        first, inside = 0, len(values)
        for i in range(inside):
            store(kept, i, _measured(cell(values, i), center))
    low, high = low - first, high - first
    if high >= 0 and low < inside and inside > 0:
        place_pair(span(kept, 0, inside), maximum(low, 0), minimum(high, inside - 1))
    a = least if low < 0 else greatest if low >= inside else kept[low]
    return a, least if high < 0 else greatest if high >= inside else kept[high]


class Sifted(NamedTuple):
    """If a question meets a NaN, it sets `SAW_NAN`, and the results mean nothing."""

    values: Floats
    space: Floats

    middle, locate, slot = ranks.middle, ranks.locate, scalar_slot
    prepare, anticipate = ignore_hint, as_it_is
    # These only read the values.
    power_sums, loss_sums, clamped_sum = Scratch.power_sums, Scratch.loss_sums, Scratch.clamped_sum
    mean_deviation, tied_shares = Scratch.mean_deviation, Scratch.tied_shares

    @kernel
    def size(self) -> int:
        return len(self.values)

    @kernel
    def order_pair(self, low: int, high: int) -> tuple[float, float]:
        if high - low <= 1:
            return _neighbours(self.values, nan, low, high, self.space)
        first, _ = _neighbours(self.values, nan, low, low, self.space)
        last, _ = _neighbours(self.values, nan, high, high, self.space)
        return first, last

    @kernel
    def deviation_pair(self, center: float, low: int, high: int) -> tuple[float, float]:
        return _neighbours(self.values, center, low, high, self.space)

    @kernel
    def rank_sum(self, low: int, high: int, first: float, last: float, scale: float) -> float:
        inside, above_first, below_last = sum_inside(self.values, first, last, scale)
        ties = self.size() - above_first - low, high + 1 - below_last
        return sum_between(inside, high - low + 1, (first, last), ties, scale)

    @kernel
    def moments(self) -> Moments:
        moments = moments_of(self.values)
        if moments.anchor != moments.anchor:
            self.space[SAW_NAN] = 1
        return moments
