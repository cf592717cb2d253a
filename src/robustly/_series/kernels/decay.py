"""How the weights of an exponential window fade, and how its rows are shared out."""

from math import inf, nan
from typing import NamedTuple

import numpy as np
from numba import types

from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.bits import float_of, scramble
from ..._jit.instructions.memory import cell, span, stack_array
from ..._jit.instructions.simd import (
    WIDTH,
    absolute,
    lane_sum,
    load_padded,
    maximum,
    minimum,
    splat,
    store,
)
from ..._jit.types import Floats, Ints, ReadOnlyInts

# The half-lives after which all older values together cannot move a sum of the weights. Over
# uneven times there may be many of those to one that is recent.
EVEN_MEMORY, UNEVEN_MEMORY = 56, 80
SAMPLED, _BLOCK = 64, 1024
_NAT = -(2**63)
step_space = stack_array(types.float64, _BLOCK)


class Decay(NamedTuple):
    """A *position* counts the rows in the ``order`` of their groups, if there are groups."""

    halflife: float  # In rows, or in the unit of ``ticks``.
    alpha: float  # What a weight loses in one row.
    ticks: ReadOnlyInts  # Each row's time, which may be the caller's; empty if a row is one step.
    floating: bool  # Whether those are the bits of floats.
    adjust: bool
    ignore_na: bool
    timed: bool  # Without ``adjust``, a value then takes all the weight that the others have lost.
    memory: int  # No more of the latest values than this can move a sum of the weights.
    order: Ints
    edges: Ints  # Where each group begins, and the last ends. None is empty.
    checksum: int = 0  # Of the ticks that its memory was found from.

    @kernel
    def group_at(self, position: int) -> int:
        low, high = 0, len(self.edges) - 1
        while high - low > 1:
            middle = (low + high) >> 1
            low, high = (middle, high) if cell(self.edges, middle) <= position else (low, middle)
        return low

    @kernel
    def _tick_at(self, position: int) -> int:
        return cell(self.ticks, cell(self.order, position) if len(self.order) else position)

    @kernel
    def read_steps(self, start: int, steps: Floats) -> int:
        """The time from each position before. Gives how many are missing or run back, and are 0."""
        group, before, faults = self.group_at(start), self._tick_at(maximum(start - 1, 0)), 0
        for i in range(len(steps)):
            now = self._tick_at(start + i)
            if self.floating:
                step, known = float_of(now) - float_of(before), absolute(float_of(now)) < inf
            else:
                step, known = float(np.uint64(now - before)) if now >= before else nan, now != _NAT
            group += cell(self.edges, group + 1) == start + i
            if cell(self.edges, group) == start + i:
                step = np.ceil(2 * UNEVEN_MEMORY * self.halflife)
            store(steps, i, maximum(step, 0.0))
            before, faults = now, faults + (not (known & (step >= 0)))
        return faults


@Entry
def checksum_of(ticks: ReadOnlyInts) -> int:
    total = 0
    for i in range(len(ticks)):
        total += scramble(cell(ticks, i) + i * 0x61C8864680B583EB)
    return total


@Entry
def survey_steps(decay: Decay, sums: Floats) -> tuple[int, float, float]:
    """The faults, and the least and greatest step within groups. Sums each `SAMPLED` steps."""
    faults, least, greatest, group, length = 0, inf, 0.0, 0, decay.edges[-1]
    for start in range(0, length, _BLOCK):
        steps = span(step_space(), 0, minimum(_BLOCK, length - start))
        faults += decay.read_steps(start, steps)
        for i in range(len(steps)):
            if cell(decay.edges, group) == start + i:
                group += 1
            else:
                least, greatest = minimum(steps[i], least), maximum(steps[i], greatest)
        for i in range(0, len(steps), SAMPLED):
            total = splat(0.0)
            for at in range(i, minimum(i + SAMPLED, len(steps)), WIDTH):
                total += load_padded(steps, at, 0.0)
            sums[(start + i) // SAMPLED] = lane_sum(total)
    return faults, least, greatest


class Sharing(NamedTuple):
    """A shard has several whole lanes, or one piece of a lane."""

    lanes: int
    together: int
    pieces: int
    length: int  # Of the rows that have a group.

    @kernel
    def lanes_of(self, shard: int) -> tuple[int, int]:
        first = shard // self.pieces * self.together
        return first, minimum(first + self.together, self.lanes)

    @kernel
    def positions_of(self, shard: int) -> tuple[int, int]:
        piece = shard % self.pieces
        return self.length * piece // self.pieces, self.length * (piece + 1) // self.pieces
