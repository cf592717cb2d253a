"""A sliding window as a set of ranks within a block that is sorted once.

The ranks are bits, under a 16-way tree of running counts, so adding, removing and finding the
k-th value each take one vector operation a level. Sorting blocks follows Suomela (2014), "Median
filtering is equivalent to sorting".
"""

import sys
from math import inf
from typing import Any, NamedTuple

from ..._jit.compile import kernel
from ..._jit.instructions.bits import (
    count_bits,
    lowest_bit,
    nth_set_bit,
    shift_right,
)
from ..._jit.instructions.memory import cell, span
from ..._jit.instructions.records import read_record, write_record
from ..._jit.instructions.simd import (
    WIDTH,
    absolute,
    count_true,
    load,
    maximum,
    minimum,
    step_after,
    store,
    where,
)
from ..._jit.types import Floats, Ints, Real, ShortInts
from .. import ranks
from ..compensated import Compensated
from ..moments import SHRINK, summable_scale
from ..selection import count_below
from .listed import as_it_is, ignore_hint, scalar_slot

_LARGEST = sys.float_info.max
ORIGIN = 0  # A tree's first cell is free. In that of distances, it is what they are from, or NaN.
_WALKED = 32  # In a shorter window, distances are added one by one.


@kernel
def tree_shape(count: int) -> tuple[int, int, int]:
    """The levels, words of bits (one is padding), and counters for ``count`` ranks."""
    words, levels, upper_nodes = (count + 63) >> 6, 2, 1
    while 1 << (4 * levels) < words:
        levels, upper_nodes = levels + 1, 16 * upper_nodes + 1
    return levels, words + 1, 16 * (upper_nodes + (words >> 4) + 1)


@kernel
def _set_leaf(tree: Floats, node: int, total: float) -> None:
    """Sums are rebuilt, never reduced, so a value that has left leaves no rounding behind."""
    while node > 0:
        tree[node] = total
        total, node = total + tree[node ^ 1], node >> 1


@kernel
def _set_compensated_leaf(tree: Floats, node: int, value: float) -> None:
    """The same in a tree that has two cells a node."""
    held = Compensated(value, 0.0)
    while node > 0:
        tree[2 * node], tree[2 * node + 1] = held
        held, node = (
            held.plus(cell(tree, 2 * (node ^ 1)), cell(tree, 2 * (node ^ 1) + 1)),
            node >> 1,
        )


@kernel
def _passes(probed: Real, bound: float, inclusive: bool) -> Real:
    return probed <= bound if inclusive else probed < bound


class _Run(NamedTuple):
    """Of a block's ranks, with the members outside it and the scaled sum of those inside."""

    scale: float = 0.0  # Or 0, once the members have changed.
    first: int = 0
    stop: int = 0
    below: int = 0
    above: int = 0
    total: float = 0.0


_NO_RUN = _Run()
LATEST = len(_NO_RUN)


class RankSet(NamedTuple):
    ordered: Floats
    bits: Ints
    counters: ShortInts  # For each node, the members before each of its 16 children.
    levels: int
    sums: Floats  # A binary tree of the members' values; empty if not wanted.
    shrunk_sums: Floats  # The same times `SHRINK`; empty unless a sum might overflow.
    distances: Floats  # Compensated, of finite distances from `ORIGIN`, once that is set.
    latest: Floats  # The last `_Run` that was asked for.

    @kernel
    def _count_below(self, node: int, child: int, change: int) -> int:
        counts, step = load(self.counters, 16 * node), step_after(child & 15)
        store(self.counters, 16 * node, counts + step if change > 0 else counts - step)
        return 16 * node + 1 + (child & 15)

    @kernel
    def toggle(self, rank: int, change: int) -> None:
        store(self.bits, rank >> 6, cell(self.bits, rank >> 6) ^ 1 << (rank & 63))
        node, shift = 0, 2 + 4 * self.levels
        while shift > 10:  # The last two levels are written out, since most trees have no more.
            node, shift = self._count_below(node, rank >> shift, change), shift - 4
        self._count_below(self._count_below(node, rank >> 10, change), rank >> 6, change)
        if len(self.sums):
            leaf, value = len(self.ordered) + rank, self.ordered[rank] if change > 0 else 0.0
            _set_leaf(self.sums, leaf, value)
            store(self.latest, 0, 0.0)
            if len(self.shrunk_sums):
                _set_leaf(self.shrunk_sums, leaf, value * SHRINK)
        if len(self.distances):
            distance = absolute(self.ordered[rank] - self.distances[ORIGIN])
            if 0 < distance < inf:
                leaf = len(self.ordered) + rank
                _set_compensated_leaf(self.distances, leaf, distance if change > 0 else 0.0)

    @kernel
    def _descend(self, node: int, k: int) -> tuple[int, int]:
        child = 16 * node + 16 - count_true(load(self.counters, 16 * node) > k)
        return child, k - cell(self.counters, child - 1)

    @kernel
    def rank(self, k: int) -> int:
        """The rank in the block of member number ``k``."""
        node, first_leaf = 0, 17
        while first_leaf >> (4 * self.levels - 4) == 0:
            (node, k), first_leaf = self._descend(node, k), 16 * first_leaf + 1
        node, k = self._descend(node, k)
        node, k = self._descend(node, k)
        word = node - first_leaf
        return 64 * word + nth_set_bit(cell(self.bits, word), k)

    @kernel
    def value(self, k: int) -> float:
        return cell(self.ordered, self.rank(k))

    @kernel
    def four_values(self, k: int) -> tuple[float, float, float, float]:
        """Members ``k`` to ``k + 3``, which are nearly always within the next 64 ranks."""
        first = self.rank(k)
        words, shift = span(self.bits, first >> 6, 2), first & 63
        after_one = (shift_right(words[0], shift) | (words[1] << 1) << (63 - shift)) - 1
        after_two = after_one & (after_one - 1)
        after_three = after_two & (after_two - 1)
        if after_three == 0:
            second, third, fourth = self.rank(k + 1), self.rank(k + 2), self.rank(k + 3)
        else:
            second, third = first + lowest_bit(after_one), first + lowest_bit(after_two)
            fourth = first + lowest_bit(after_three)
        at = self.ordered
        return cell(at, first), cell(at, second), cell(at, third), cell(at, fourth)

    @kernel
    def sum_of_ranks(self, first: int, stop: int, scale: float) -> float:
        """Of the members among a run of the block's ranks."""
        sums = self.sums if scale == 1 else self.shrunk_sums
        left, right, total = len(self.ordered) + first, len(self.ordered) + stop, 0.0
        while left < right:
            # The first cell is 0. A choice between cells, unlike one of values, makes no branch.
            total += cell(sums, left * (left & 1)) + cell(sums, (right - 1) * (right & 1))
            left, right = (left + 1) >> 1, right >> 1
        return total

    @kernel
    def ranks_below(self, value: float, inclusive: bool) -> int:
        return count_below(self.ordered, value, inclusive)

    @kernel
    def _is_cut_within(self, first: int, stop: int, value: float, inclusive: bool) -> bool:
        """Whether `ranks_below` lies from ``first`` to ``stop``, away from the block's ends."""
        if not (first > 0 and stop < len(self.ordered)):
            return False
        before, after = cell(self.ordered, first - 1), cell(self.ordered, stop)
        return _passes(before, value, inclusive) and not _passes(after, value, inclusive)

    @kernel
    def _ranks_below_near(self, guess: int, value: float, inclusive: bool) -> int:
        """Probes that do not wait for each other, as those of a binary search do."""
        ordered, step, passed = self.ordered, 2 * WIDTH, 0
        first = guess - 4 * step
        if not self._is_cut_within(first, first + 8 * step, value, inclusive):
            return self.ranks_below(value, inclusive)
        for i in range(1, 8):
            passed += _passes(cell(ordered, first + i * step - 1), value, inclusive)
        first += passed * step
        passed = count_true(_passes(load(ordered, first), value, inclusive))
        return first + passed + count_true(_passes(load(ordered, first + WIDTH), value, inclusive))

    @kernel
    def run_between(self, low: float, high: float, population: int, scale: float) -> _Run:
        """The bounds of an iteration move little, and at its end seldom pass a value."""
        run = read_record(_NO_RUN, self.latest, 1)
        first, stop = run.first, run.stop
        if (
            run.scale == scale
            and self._is_cut_within(first, first, low, False)
            and self._is_cut_within(stop, stop, high, True)
        ):
            return run
        first, stop = (
            self._ranks_below_near(first, low, False),
            self._ranks_below_near(stop, high, True),
        )
        below, above = (
            self.members_below(first, population),
            population - self.members_below(stop, population),
        )
        run = _Run(scale, first, stop, below, above, self.sum_of_ranks(first, stop, scale))
        write_record(self.latest, 1, run)
        return run

    @kernel
    def members_below(self, rank: int, population: int) -> int:
        if rank == len(self.ordered):
            return population
        count, node = count_bits(cell(self.bits, rank >> 6) & ((1 << (rank & 63)) - 1)), 0
        for shift in range(2 + 4 * self.levels, 2, -4):
            child = 16 * node + ((rank >> shift) & 15)
            count, node = count + cell(self.counters, child), child + 1
        return count

    @kernel
    def total_distance(self, center: float) -> float:
        """The tree is rebuilt for a new centre, which is rare: half of a window must be equal."""
        tree, size = self.distances, len(self.ordered)
        if tree[ORIGIN] != center:
            for rank in range(size):
                distance = absolute(self.ordered[rank] - center)
                counts = ((self.bits[rank >> 6] >> (rank & 63)) & 1 == 1) & (distance < inf)
                tree[2 * (size + rank)] = where(counts, distance, 0.0)
                tree[2 * (size + rank) + 1] = 0.0
            for at in range(2 * size - 2, 0, -2):
                left = Compensated(tree[2 * at], tree[2 * at + 1])
                tree[at], tree[at + 1] = left.plus(tree[2 * at + 2], tree[2 * at + 3])
            tree[ORIGIN] = center
        return Compensated(tree[2], tree[3]).rounded()


class Ranked(NamedTuple):
    """A sample whose ``members`` can give ``value(k)``, the k-th in order."""

    members: Any  # A RankSet or a Treap.
    length: int
    hints: Ints  # Where the nearest values began last time, for the middle rank and a higher one.

    middle, locate, slot = ranks.middle, ranks.locate, scalar_slot
    prepare, anticipate = ignore_hint, as_it_is

    @kernel
    def size(self) -> int:
        return self.length

    @kernel
    def order_pair(self, low: int, high: int) -> tuple[float, float]:
        first = self.members.value(low)
        return first, first if low == high else self.members.value(high)

    @kernel
    def deviation(self, center: float, rank: int, hint: int) -> float:
        """Gallop from the last answer to the first run that reaches further up than down."""
        failed, passed, least = -1, self.length - rank, inf
        probe, stride = minimum(self.hints[hint], passed - 1), 1
        if 2 <= probe < passed - 1:  # The answer seldom moves far, so look around it, branch-free.
            lows = self.members.four_values(probe - 2)
            highs, short = self.members.four_values(probe - 2 + rank), 0
            for i in range(4):
                down, up = center - lows[i], highs[i] - center
                least, short = minimum(maximum(down, up), least), short + (up < down)
            if 0 < short < 4:
                self.hints[hint] = probe - 2 + short
                return least
            failed, passed, probe = (
                (probe + 1, passed, probe + 2) if short else (-1, probe - 2, probe - 3)
            )
        while passed - failed > 1:
            down, up = center - self.members.value(probe), self.members.value(probe + rank) - center
            least = minimum(maximum(down, up), least)
            failed, passed = (failed, probe) if up >= down else (probe, passed)
            probe, stride = probe - stride if up >= down else probe + stride, 2 * stride
            if not failed < probe < passed:
                probe = (failed + passed) >> 1
        self.hints[hint] = passed
        return least

    @kernel
    def deviation_pair(self, center: float, low: int, high: int) -> tuple[float, float]:
        hint = int(2 * low > self.length)  # A rank above the middle must not spoil the MAD's.
        first = second = self.deviation(center, low, hint)
        if low != high:
            kept = self.hints[hint]
            second = self.deviation(center, high, hint)
            self.hints[hint] = kept
        return first, second

    @kernel
    def rank_sum(self, low: int, high: int, first: float, last: float, scale: float) -> float:
        return self.members.sum_of_ranks(self.members.rank(low), self.members.rank(high) + 1, scale)

    @kernel
    def clamped_sum(self, center: float, scale: float, k: float) -> tuple[float, float]:
        members, reach = self.members, minimum(k * scale, _LARGEST)
        low, high = maximum(center - reach, -_LARGEST), minimum(center + reach, _LARGEST)
        shrink = summable_scale(low, high) if len(members.shrunk_sums) else 1.0
        run = members.run_between(low, high, self.length, shrink)
        inside = self.length - run.below - run.above
        residuals = (run.total - inside * (center * shrink)) / scale
        unshrunk = residuals if shrink == 1 else residuals * (1 / SHRINK)
        return unshrunk + k * (run.above - run.below), float(inside)

    @kernel
    def mean_deviation(self, center: float) -> float:
        members, total, count = self.members, Compensated(0.0, 0.0), self.length
        if count >= _WALKED:
            if maximum(-members.ordered[0], members.ordered[len(members.ordered) - 1]) == inf:
                count = members.members_below(members.ranks_below(inf, False), count)
                count -= members.members_below(members.ranks_below(-inf, True), self.length)
            return members.total_distance(center) / count
        for k, step in ((0, 1), (self.length - 1, -1)):
            distance = absolute(self.members.value(k) - center)
            while distance > 0:
                total = total.plus(where(distance < inf, distance, 0.0), 0.0)
                count -= distance == inf
                k += step
                distance = absolute(self.members.value(k) - center)
        return total.rounded() / count

    @kernel
    def _below(self, value: float, inclusive: bool) -> int:
        return self.members.members_below(self.members.ranks_below(value, inclusive), self.length)

    @kernel
    def tied_shares(self, center: float) -> tuple[float, float, int]:
        ordered, finite = self.members.ordered, self.length
        if maximum(-ordered[0], ordered[len(ordered) - 1]) == inf:
            finite = self._below(inf, False) - self._below(-inf, True)
        tied = self._below(center, True) - self._below(center, False)
        return tied / self.length, (finite - tied) / self.length, finite - tied
