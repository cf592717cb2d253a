"""Many quantiles of one long lane, for at most the cost of a parallel sort."""

import numpy as np

from .._core.drivers.binding import NO_INTS
from .._core.drivers.ordering import order_in_parallel
from .._core.statistic import Statistic
from .._kernels.missing import NO_RESULT
from .._kernels.status import HAS_NAN, TOO_FEW
from .._passes.steps import Lane, draw_few
from . import partitions
from .lanes import reduce_placed

_PIVOT_SAMPLE = 1024
_SORTED_SPACING = 64  # With a quantile for every so many values, it is as quick to sort them all.


def ranks_near(fractions: np.ndarray, size: int) -> np.ndarray:
    """All the ranks that any method may ask for at these fractions, in order."""
    near = np.floor(np.sort(fractions, axis=None) * (size - 1)).astype(np.int64)
    ranks = np.maximum.accumulate(np.clip(near[:, None] + np.arange(-1, 3), 0, size - 1).ravel())
    return ranks[np.append(True, ranks[1:] > ranks[:-1])]


def _pivot(lane: Lane) -> float:
    drawn = np.sort(draw_few(lane, _PIVOT_SAMPLE))
    present = drawn[drawn == drawn]
    return present[len(present) // 2] if len(present) else 0.0


def halved_copy(lane: Lane) -> tuple[np.ndarray, int, int]:
    """The values that are present, where they are partitioned, and the number of NaNs."""
    length, shards = lane.layout.length, -(-lane.layout.length // partitions.SHARD)
    values, counts = np.empty(length), np.array([0, length, 0])
    arguments = lane.layout.table, lane.number, _pivot(lane), values, counts
    partitions.copy_in_halves.run(shards, 0, length, *arguments)
    cut, resumes, nans = counts.tolist()
    moved = min(resumes - cut, length - resumes)  # Missing values leave a gap between the halves.
    values[cut : cut + moved] = values[length - moved :]
    return values[: cut + length - resumes], cut, nans


def run_placed(statistic: Statistic, lane: Lane, omit: bool) -> tuple[np.ndarray, int]:
    assert statistic.q is not None
    (values, cut, nans), results = halved_copy(lane), np.empty(statistic.slots)
    if nans and not omit:
        return np.full(statistic.width, np.nan), HAS_NAN
    if not len(values):
        return np.full(statistic.width, NO_RESULT), TOO_FEW
    few = statistic.width * _SORTED_SPACING < len(values)
    order_in_parallel(values, ranks_near(statistic.q, len(values)) if few else NO_INTS, cut)
    status = reduce_placed.call(statistic.job(0, omit), values, results)
    return results + 0.0, status  # Which zero is found depends on thread timing.
