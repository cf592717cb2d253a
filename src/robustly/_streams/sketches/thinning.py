"""The compaction step of the quantile sketch."""

from ..._core.drivers.shards import Task
from ..._jit.instructions.bits import bits_of, scale_down, scramble
from ..._jit.instructions.memory import row_of, span
from ..._jit.instructions.simd import maximum, minimum
from ..._jit.types import Floats, ReadOnlyFloats, Spaces
from ..._kernels.selection import sort


@Task
def thin(
    shard: int,
    worker: int,
    spaces: Spaces,
    values: ReadOnlyFloats,
    block: int,
    step: int,
    seed: int,
    low: float,
    high: float,
    kept: Floats,
) -> int:
    """Sort a block, and keep one value in every ``step``, from a random start.

    The values may be the caller's, and changing: clamping them keeps NaN out of the sort.
    """
    source, ordered = span(values, shard * block, block), span(row_of(spaces, worker), 0, block)
    for i in range(block):
        ordered[i] = minimum(maximum(source[i], low), high)
    sort(ordered)
    # With the data in it, sketches that were given one seed still toss different coins.
    word = scramble(seed + shard) ^ bits_of(ordered[block >> 1] + 0.0)
    start = scale_down(scramble(word), step)
    target = span(kept, shard * (block // step), block // step)
    for i in range(len(target)):
        target[i] = ordered[start + i * step]
    return 0
