"""A sample of items that shards only count, such as pairs. Which are drawn depends on the shards
alone; their order depends on the threads.
"""

from math import inf
from typing import NamedTuple

from numba import types

from ..._jit.compile import kernel
from ..._jit.instructions.bits import scale_down, scramble
from ..._jit.instructions.memory import cell, fetch_add, stack_array
from ..._jit.instructions.simd import minimum, store
from ..._jit.types import Floats, Ints

_BATCH = 256
batch_space = stack_array(types.float64, _BATCH)


class Sampler(NamedTuple):
    """Each shard draws a random one from each run of ``stride`` items, and hands on batches."""

    stride: float
    seed: int
    values: Floats  # Without room, nothing is drawn.
    size: Ints  # How many have been drawn, even if they did not fit.

    @kernel
    def due(self, shard: int, drawn: int) -> float:
        """Which of a shard's items is next."""
        jitter = scale_down(scramble(self.seed + (shard << 32) + drawn), 1 << 16) / (1 << 16)
        return (drawn + jitter) * self.stride if len(self.values) else inf

    @kernel
    def _hand_on(self, batch: Floats, count: int) -> None:
        at = fetch_add(self.size, 0, count)
        for i in range(minimum(count, len(self.values) - at)):
            store(self.values, at + i, cell(batch, i))

    @kernel
    def add(self, batch: Floats, drawn: int, value: float) -> int:
        """Gives how many the shard has then drawn."""
        store(batch, drawn & _BATCH - 1, value)
        if (drawn + 1) & _BATCH - 1 == 0:
            self._hand_on(batch, len(batch))
        return drawn + 1

    @kernel
    def finish(self, batch: Floats, drawn: int) -> None:
        self._hand_on(batch, drawn & _BATCH - 1)
