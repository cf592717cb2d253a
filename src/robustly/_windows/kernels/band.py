"""One quantile of windows that all start at the beginning.

Over a block it can move only as many ranks as the block has values, so all that came before is
cut down to that band of ranks, and a count of what lies below it.
"""

from math import inf, nan
from typing import NamedTuple

from ..._core.drivers.binding import Job, Output, emit
from ..._core.drivers.runners import Runner
from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.memory import address_of, cell, ints_at, rest, span
from ..._jit.instructions.simd import WIDTH, maximum, minimum, store, where
from ..._jit.types import Floats
from ..._kernels.block_order import rank_block
from ..._kernels.missing import NO_RESULT, keep_present
from ..._kernels.samples.ranktree import Ranked, RankSet
from ..._kernels.selection import place_pair
from .blocks import Block
from .ordered import empty_set, rank_tree_space, toggled

_MARGIN = 3  # Ranks by which the methods of quantiles differ.


class _Band(NamedTuple):
    members: RankSet
    below: int

    @kernel
    def value(self, k: int) -> float:
        return self.members.value(k - self.below)


def band_space(job: Job, length: int, reach: int) -> int:
    most = 2 * (length + _MARGIN + WIDTH)
    return reach + 2 * most + rank_tree_space(job, most)


@kernel
def _narrowed(earlier: Floats, fraction: float, coming: int) -> tuple[int, int, float, float]:
    """The band's first rank, its size, and the least and greatest value that can join it."""
    rank = fraction * len(earlier)
    first = maximum(int(rank - (1 - fraction) * coming) - _MARGIN, 0)
    last = minimum(int(rank + fraction * coming) + _MARGIN, len(earlier) - 1)
    if len(earlier):
        place_pair(earlier, first, last)
    low = earlier[first] if first > 0 else -inf
    return first, last - first + 1, low, earlier[last] if last < len(earlier) - 1 else inf


def bind_band(run: Runner, has_fraction: bool) -> Entry:
    """A fraction and its slot are the last parameters; without one, it is the median."""

    def by_band(job: Job, block: Block, space: Floats, output: Output) -> int:
        count, begun = len(block.stops), block.stops[0]
        coming = block.stops[count - 1] - begun
        present = keep_present(span(block.values, 0, begun), space)
        fraction = cell(job.params, len(job.params) - 2) if has_fraction else 0.5
        below, size, low, high = _narrowed(span(space, 0, present), fraction, coming)
        room, free = (size + coming + WIDTH - 1) & -WIDTH, rest(space, begun + coming)
        candidates, later = span(space, below, size + coming), span(free, 0, coming)
        for i in range(coming):
            value = cell(block.values, begun + i)
            store(later, i, value)
            store(candidates, size + i, where((value >= low) & (value <= high), value, nan))
        rank_of = ints_at(address_of(span(free, coming, room)), room)
        ordered, results = span(free, coming + room, room), span(free, coming + 2 * room, count)
        ordered = span(ordered, 0, rank_block(candidates, ordered, rank_of))
        members = empty_set(ordered, rest(free, coming + 2 * room + count), False, False)
        for i in range(size):
            toggled(members, cell(rank_of, i), 1)
        entered = 0
        for i in range(count):
            while begun + entered < cell(block.stops, i):
                toggled(members, cell(rank_of, size + entered), 1)
                value, entered = cell(later, entered), entered + 1
                below, present = below + (value < low), present + (value == value)
            store(results, i, NO_RESULT)
            if present >= job.least:
                run(Ranked(_Band(members, below), present, rank_of), job.params, rest(results, i))
        emit(results, 1, 1, count, output, block.at)
        return 0

    return Entry(by_band, run.__name__)
