"""How the weights of an exponential window fade, and how its rows are shared out."""

from typing import NamedTuple

from ..._jit.compile import kernel
from ..._jit.instructions.memory import cell
from ..._jit.instructions.simd import minimum
from ..._jit.types import Floats, Ints


class Decay(NamedTuple):
    """A *position* counts the rows in the ``order`` of their groups, if there are groups."""

    halflife: float  # In rows, or in the unit of ``steps``.
    alpha: float  # What a weight loses in one row.
    steps: Floats  # The time from the position before; empty if each row is one step.
    adjust: bool
    ignore_na: bool
    timed: bool  # Without ``adjust``, a value then takes all the weight that the others have lost.
    memory: int  # No more of the latest values than this can move a sum of the weights.
    order: Ints
    edges: Ints  # Where each group begins, and the last ends. None is empty.

    @kernel
    def group_at(self, position: int) -> int:
        low, high = 0, len(self.edges) - 1
        while high - low > 1:
            middle = (low + high) >> 1
            low, high = (middle, high) if cell(self.edges, middle) <= position else (low, middle)
        return low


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
