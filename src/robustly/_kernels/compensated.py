"""Sums of positive terms in twice the precision, so that their order does not show once rounded.

Ogita, Rump and Oishi (2005), "Accurate sum and dot product".
"""

from math import inf
from typing import NamedTuple

from numba import types

from .._jit.compile import kernel
from .._jit.instructions.memory import stack_array
from .._jit.instructions.simd import WIDTH, lane_sum, store
from .._jit.types import Real

_lanes = stack_array(types.float64, WIDTH)


class Compensated(NamedTuple):
    total: Real
    lost: Real  # To rounding.

    @kernel
    def plus(self, term: Real, lost: Real) -> "Compensated":
        total = self.total + term
        taken = total - self.total
        return Compensated(
            total, self.lost + lost + ((self.total - (total - taken)) + (term - taken))
        )

    @kernel
    def rounded(self) -> float:
        return self.total + self.lost if self.total < inf else self.total


@kernel
def across_lanes(vectors: Compensated) -> Compensated:
    totals, joined = _lanes(), Compensated(0.0, lane_sum(vectors.lost))
    store(totals, 0, vectors.total)
    for lane in range(WIDTH):
        joined = joined.plus(totals[lane], 0.0)
    return joined
