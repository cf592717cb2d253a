"""A search tree that finds its k-th value in logarithmic time.

Seidel and Aragon (1996), "Randomized search trees". Priorities are hashes of the node numbers.
"""

from typing import NamedTuple

from .._jit.compile import kernel
from .._jit.instructions.bits import scramble
from .._jit.types import Floats, Ints

_LEFT, _RIGHT, _SIZE, NODE_WORDS = range(4)
_ROOT = 0  # Node 0 means none, so its left link is free.


class Treap(NamedTuple):
    """A *link* is a position in ``words``, which holds each node's children and subtree size."""

    values: Floats
    words: Ints

    @kernel
    def child(self, node: int, side: int) -> int:
        return self.words[NODE_WORDS * node + side]

    @kernel
    def size(self, node: int) -> int:
        return self.words[NODE_WORDS * node + _SIZE]

    @kernel
    def resize(self, node: int, size: int) -> None:
        self.words[NODE_WORDS * node + _SIZE] = size

    @kernel
    def population(self) -> int:
        return self.size(self.words[_ROOT])

    @kernel
    def side_for(self, node: int, other: int) -> int:
        own, theirs = self.values[node], self.values[other]
        return int((own < theirs) | ((own == theirs) & (node < other)))

    @kernel
    def insert(self, new: int) -> None:
        link, node = _ROOT, self.words[_ROOT]
        while node and scramble(node) > scramble(new):
            self.resize(node, self.size(node) + 1)
            link = NODE_WORDS * node + self.side_for(node, new)
            node = self.words[link]
        self.words[link] = new
        self.resize(new, self.size(node) + 1)
        lower, probe = 0, node
        while probe:
            side = self.side_for(probe, new)
            lower += side * (self.size(self.child(probe, _LEFT)) + 1)
            probe = self.child(probe, side)
        # Split the displaced subtree into the two children of the new node.
        higher = self.size(node) - lower
        low_link, high_link = NODE_WORDS * new + _LEFT, NODE_WORDS * new + _RIGHT
        while node:
            side = self.side_for(node, new)
            taken = self.size(self.child(node, 1 - side)) + 1
            self.resize(node, lower if side else higher)
            if side:
                self.words[low_link], low_link = node, NODE_WORDS * node + _RIGHT
                lower -= taken
            else:
                self.words[high_link], high_link = node, NODE_WORDS * node + _LEFT
                higher -= taken
            node = self.child(node, side)
        self.words[low_link] = self.words[high_link] = 0

    @kernel
    def remove(self, old: int) -> None:
        link = _ROOT
        while self.words[link] != old:
            node = self.words[link]
            self.resize(node, self.size(node) - 1)
            link = NODE_WORDS * node + self.side_for(node, old)
        low, high = self.child(old, _LEFT), self.child(old, _RIGHT)
        while low and high:
            side = int(scramble(low) > scramble(high))
            top = low if side else high
            self.resize(top, self.size(low) + self.size(high))
            self.words[link], link = top, NODE_WORDS * top + side
            low, high = (self.words[link], high) if side else (low, self.words[link])
        self.words[link] = low + high

    @kernel
    def value(self, k: int) -> float:
        node = self.words[_ROOT]
        while True:
            before = self.size(self.child(node, _LEFT))
            if k == before:
                return self.values[node]
            node, k = self.child(node, int(k > before)), k - (before + 1) * (k > before)

    @kernel
    def four_values(self, k: int) -> tuple[float, float, float, float]:
        return self.value(k), self.value(k + 1), self.value(k + 2), self.value(k + 3)
