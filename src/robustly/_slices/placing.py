"""Many quantiles of one long lane, for at most the cost of a parallel sort."""

import numpy as np

from .._core.drivers.binding import NO_INTS
from .._core.drivers.shards import workers_for
from .._core.statistic import Statistic
from .._jit.interrupts import interruptibly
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


def _place(values: np.ndarray, cut: int, ranks: np.ndarray) -> None:
    bounds, cost = np.array([0, cut, len(values)]), 2 * len(values)
    workers = workers_for(len(values), cost)
    while len(bounds) <= 3 * (workers - 1) + 1:
        parts, cuts = len(bounds) - 1, np.empty(len(bounds) - 1, np.int64)
        partitions.halve_parts.run(
            parts, min(workers, parts), cost, values, bounds, cuts, even=False
        )
        bounds = np.sort(np.append(bounds, cuts))
    arguments = values, bounds, ranks, np.searchsorted(ranks, bounds)
    partitions.place_in_parts.run(len(bounds) - 1, workers, 5 * cost, *arguments, even=False)


def _pivot(lane: Lane) -> float:
    drawn = np.sort(draw_few(lane, _PIVOT_SAMPLE))
    present = drawn[drawn == drawn]
    return present[len(present) // 2] if len(present) else 0.0


def run_placed(statistic: Statistic, lane: Lane, omit: bool) -> tuple[np.ndarray, int]:
    assert statistic.q is not None
    length, shards = lane.layout.length, -(-lane.layout.length // partitions.SHARD)
    values, counts, results = np.empty(length), np.array([0, length, 0]), np.empty(statistic.slots)
    arguments = lane.layout.table, lane.number, _pivot(lane), values, counts
    partitions.copy_in_halves.run(shards, 0, length, *arguments)
    cut, resumes, nans = counts.tolist()
    present = cut + length - resumes
    if nans and not omit:
        return np.full(statistic.width, np.nan), HAS_NAN
    if not present:
        return np.full(statistic.width, NO_RESULT), TOO_FEW
    moved = min(resumes - cut, length - resumes)  # Missing values leave a gap between the halves.
    values[cut : cut + moved] = values[length - moved :]
    ranks = (
        ranks_near(statistic.q, present) if statistic.width * _SORTED_SPACING < present else NO_INTS
    )
    interruptibly(10 * present, _place, values[:present], cut, ranks)
    status = reduce_placed.call(statistic.job(0, omit), values[:present], results)
    return results + 0.0, status  # Which zero is found depends on thread timing.
