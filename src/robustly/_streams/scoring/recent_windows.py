"""A statistic of the windows of only the last few points of each run."""

import numpy as np

from ..._core.data.arrays import Array
from ..._core.drivers.binding import Job, Output, output_for
from ..._core.drivers.shards import Task
from ..._core.statistic import Statistic
from ..._jit.instructions.memory import row_of, span
from ..._jit.instructions.simd import minimum
from ..._jit.types import Floats, Ints, Spaces
from ..._windows.kernels import ordered
from ..._windows.kernels.blocks import Block, Windows, call_method
from ..._windows.plans import roll_array

_SHARD = 256
ROLLED_COST = 300  # Rolling past a point costs as much as this many values of a sorted row.


@Task
def _roll_sorted_rows(
    shard: int,
    worker: int,
    spaces: Spaces,
    method: int,
    job: Job,
    values: Floats,
    starts: Ints,
    stops: Ints,
    output: Output,
) -> int:
    first = shard * _SHARD
    count = minimum(_SHARD, len(starts) - first)
    block = Block(values, span(starts, first, count), span(stops, first, count), first, 0, 1)
    return call_method(method, job, block, row_of(spaces, worker), output)


def of_recent(
    statistic: Statistic, values: np.ndarray, windows: Windows, places: np.ndarray, least: int
) -> np.ndarray:
    """Planes for the ``places``, which ascend. The windows of all values are listed."""
    reach = windows.back + 1
    if len(places) * reach > ROLLED_COST * len(values):
        return roll_array(statistic, 0, windows, least, values.dtype, Array(values))[:, places]
    starts, stops = np.ascontiguousarray(windows.listed[:, places], np.int64)
    planes, job = np.empty((statistic.width, len(places))), statistic.job(reach, True, least)
    shards, cost = -(-len(places) // _SHARD), len(places) * (20 + reach) + 5 * len(values)
    space = ordered.sorted_row_space(job, reach)
    arguments = ordered.by_sorted_row.address, job, values, starts, stops, output_for(planes)
    _roll_sorted_rows.run(shards, 0, cost, *arguments, even=False, space=space)
    return planes
