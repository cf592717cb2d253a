"""A window of an image as flags on the ranks of a patch that is sorted once.

A whole edge enters at each step, so flags are only stored, and members are counted just below a
few cursors, which then walk to the rank that is asked for. After Huang, Yang and Tang (1979), "A
fast two-dimensional median filtering algorithm", on ranks in place of levels.
"""

from math import inf
from typing import NamedTuple

from ..._jit.compile import kernel
from ..._jit.instructions.bits import as_word, count_bits, lowest_bit, nth_set_bit
from ..._jit.instructions.memory import cell
from ..._jit.instructions.simd import absolute, count_true, load, minimum, step_after, store
from ..._jit.types import Bytes, Floats, Ints, ShortInts
from ..._kernels.selection import count_below

RANKS_AT_ONCE = 16


class Flagged(NamedTuple):
    """The members of a `Ranked` sample. A missing value has the rank after the last."""

    ordered: Floats
    flags: Bytes
    pivots: Ints  # A multiple of 64 for each cursor; and last, the end of the ranks.
    below: Ints  # The members below each.

    @kernel
    def ranks_below(self, value: float, inclusive: bool) -> int:
        return count_below(self.ordered, value, inclusive)

    @kernel
    def population(self) -> int:
        return cell(self.below, len(self.below) - 1)

    @kernel
    def set_run(self, ranks: ShortInts, start: int, count: int, change: int) -> None:
        """Add or remove some ranks. A whole vector may be read past them."""
        for i in range(start, start + count):
            store(self.flags, cell(ranks, i), change > 0)
        for i in range(0, count, RANKS_AT_ONCE):
            vector = load(ranks, start + i)
            inside = step_after(minimum(count - i, RANKS_AT_ONCE) - 1) == 0
            for cursor in range(len(self.pivots)):
                passed = count_true((vector < cell(self.pivots, cursor)) & inside)
                store(self.below, cursor, cell(self.below, cursor) + change * passed)

    @kernel
    def _word(self, start: int) -> int:
        return as_word(load(self.flags, start) != 0)

    @kernel
    def value(self, k: int) -> float:
        cursors = len(self.pivots) - 1
        cursor = int(k * cursors / self.population()) if cursors > 1 else 0
        pivot, below = cell(self.pivots, cursor), cell(self.below, cursor)
        word = self._word(pivot)
        while below > k:
            pivot -= 64
            word = self._word(pivot)
            below -= count_bits(word)
        while below + count_bits(word) <= k:
            pivot, below = pivot + 64, below + count_bits(word)
            word = self._word(pivot)
        store(self.pivots, cursor, pivot)
        store(self.below, cursor, below)
        return cell(self.ordered, pivot + nth_set_bit(word, k - below))

    @kernel
    def four_values(self, k: int) -> tuple[float, float, float, float]:
        return self.value(k), self.value(k + 1), self.value(k + 2), self.value(k + 3)

    @kernel
    def members_below(self, rank: int, population: int) -> int:
        count = count_bits(self._word(rank & -64) & ((1 << (rank & 63)) - 1))
        for start in range(0, rank & -64, 64):
            count += count_bits(self._word(start))
        return count

    @kernel
    def _distances(self, first: int, stop: int, center: float) -> float:
        total = 0.0
        for start in range(first, stop, 64):
            word = self._word(start)
            word &= (1 << (stop - start)) - 1 if stop - start < 64 else -1
            while word:
                total += absolute(cell(self.ordered, start + lowest_bit(word)) - center)
                word &= word - 1
        return total

    @kernel
    def total_distance(self, center: float) -> float:
        """Of the finite members; most of them equal the centre, and are skipped."""
        lower = self.ranks_below(-inf, True), self.ranks_below(center, False)
        upper = self.ranks_below(center, True), self.ranks_below(inf, False)
        return self._distances(lower[0], lower[1], center) + self._distances(
            upper[0], upper[1], center
        )
