"""Sorted values under an eight-way tree of running sums of their weights, as a weighted sample.

Weights are only ever added, by Kahan's compensated summation, so that a tie is still a tie.
"""

from math import inf
from typing import Any, NamedTuple

import numpy as np

from ..._jit.compile import kernel, routine
from ..._jit.instructions.bits import as_word, lowest_bit
from ..._jit.instructions.memory import cell
from ..._jit.instructions.simd import WIDTH, load, maximum, minimum, splat, store, where
from ..._jit.types import Floats
from ..._kernels.ranks import EPSILON
from ..._kernels.samples.weighted import locate, middle
from ..._kernels.selection import count_below

_NODE = 2 * WIDTH  # The running sums over its children, and what each has lost to rounding.
_FROM_CHILD = np.repeat([0.0, 1.0], WIDTH)
NEGLIGIBLE = 2.0**-56  # Of the total weight.


def space_for(count: int) -> int:
    return _NODE * (count // 7 + count // WIDTH + 3)


class Tree(NamedTuple):
    """The children of node ``n`` are ``8 n + 1`` and on."""

    ordered: Floats
    nodes: Floats
    levels: int
    first_leaf: int

    @kernel
    def add(self, rank: int, weight: float) -> None:
        below = WIDTH * self.first_leaf + rank
        for _ in range(self.levels):
            at = _NODE * (below >> 3)
            sums = load(self.nodes, at)
            term = load(_FROM_CHILD, WIDTH - (below & 7)) * weight + load(self.nodes, at + WIDTH)
            store(self.nodes, at, sums + term)
            store(self.nodes, at + WIDTH, term - ((sums + term) - sums))
            below = (below >> 3) - 1

    @kernel
    def _before_child(self, node: int, child: int) -> float:
        return where(child > 0, cell(self.nodes, _NODE * node + maximum(child - 1, 0)), 0.0)

    @kernel
    def weight_below(self, rank: int) -> float:
        below, total = WIDTH * self.first_leaf + rank, 0.0
        for _ in range(self.levels):
            total += self._before_child(below >> 3, below & 7)
            below = (below >> 3) - 1
        return total

    @kernel
    def crossing(self, target: float) -> tuple[float, float]:
        """The least value whose cumulative weight passes a target, and by how much it does."""
        node, beyond, last = 0, 0.0, self.first_leaf + ((len(self.ordered) - 1) >> 3)
        for _ in range(self.levels):
            node = minimum(node, last)  # Whatever rounding does.
            at = _NODE * node
            reachable = minimum(target, cell(self.nodes, at + WIDTH - 1) * (1 - EPSILON))
            child = lowest_bit(as_word(load(self.nodes, at) > reachable) | 1 << (WIDTH - 1))
            beyond = cell(self.nodes, at + child) - target
            target -= self._before_child(node, child)
            node = WIDTH * node + 1 + child
        rank = node - 1 - WIDTH * self.first_leaf
        return cell(self.ordered, minimum(rank, len(self.ordered) - 1)), beyond


@kernel
def weightless(ordered: Floats, nodes: Floats) -> Tree:
    levels, first = 1, 0
    while 1 << (3 * levels) < len(ordered):
        levels += 1
    for level in range(levels):
        first = WIDTH * first + (level > 0)
        used = ((len(ordered) - 1) >> (3 * (levels - level))) + 1
        for at in range(_NODE * first, _NODE * (first + used), WIDTH):
            store(nodes, at, splat(0.0))
    return Tree(ordered, nodes, levels, first)


@routine
def _reach(tree: Tree, total: float, center: float, target: float) -> tuple[float, float]:
    """The least distance that holds more than a weight, and how far the target could rise.

    As an interval's low end moves up to the centre, its high end has to move away.
    """
    low, high, above, leeway = 0, count_below(tree.ordered, center, False), inf, inf
    known = False
    while low < high or not known:
        rank = (low + high) >> 1
        needed = tree.weight_below(minimum(rank, len(tree.ordered) - 1)) + target
        value, beyond = tree.crossing(needed)
        distance = value - center if needed < total else inf
        leeway = minimum(leeway, beyond) if needed < total else leeway
        if rank == high or distance >= center - cell(tree.ordered, rank):
            high, above, known = rank, distance, True
        else:
            low = rank + 1
    return minimum(above, center - cell(tree.ordered, low - 1) if low else inf), leeway


class Weighed(NamedTuple):
    tree: Tree
    total: float

    locate, middle = locate, middle  # type: ignore[misc]

    @kernel
    def order_pair(self, low: float, high: float) -> tuple[float, float]:
        first, beyond = self.tree.crossing(maximum(low, NEGLIGIBLE * self.total))
        return first, self.tree.crossing(high)[0] if 0 < beyond <= high - low else first

    @kernel
    def deviation_pair(self, center: float, low: float, high: float) -> tuple[float, float]:
        first, leeway = _reach(self.tree, self.total, center, low)
        if leeway > high - low:
            return first, first
        return first, _reach(self.tree, self.total, center, high)[0]

    @kernel
    def weight_at(self, value: float) -> float:
        tree = self.tree
        first = count_below(tree.ordered, value, False)
        stop = count_below(tree.ordered, value, True)
        up_to = tree.weight_below(stop) if stop < len(tree.ordered) else self.total
        return up_to - tree.weight_below(minimum(first, len(tree.ordered) - 1))


@kernel
def weighed(tree: Tree) -> Any:
    """It answers as much of a `Sample` as quantiles and the MAD ask."""
    return Weighed(tree, cell(tree.nodes, WIDTH - 1))
