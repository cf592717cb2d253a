"""A parallel sort or selection in place: pivots cut the values into parts that threads order.

While parts are fewer than threads, each is partitioned in pieces, whose strays then change places.
Francis and Pannan (1992), "A parallel partition for enhanced parallel QuickSort".
"""

import numpy as np

from ..._jit.instructions.memory import cell, span
from ..._jit.instructions.simd import store
from ..._jit.types import Floats, Ints
from ..._kernels.selection import SMALL, _partition, place, split
from .binding import NO_INTS
from .shards import Task, workers_for

LEAST_PART = 1 << 13
PIECE = 1 << 15
_LONGEST_PART = 1 << 20  # Python looks for Ctrl-C between parts.
_PARTS_PER_WORKER = 8  # They differ in size.
_PIVOT_SAMPLE = 255


@Task
def _partition_pieces(
    shard: int, worker: int, values: Floats, starts: Ints, stops: Ints, pivots: Floats, cuts: Ints
) -> int:
    cuts[shard] = _partition(values, starts[shard], stops[shard], pivots[shard])
    return 0


@Task
def _swap_runs(
    shard: int, worker: int, values: Floats, highs: Ints, lows: Ints, sizes: Ints
) -> int:
    ahead, behind = (
        span(values, highs[shard], sizes[shard]),
        span(values, lows[shard], sizes[shard]),
    )
    for i in range(len(ahead)):
        high = cell(ahead, i)
        store(ahead, i, cell(behind, i))
        store(behind, i, high)
    return 0


@Task
def _halve_parts(
    shard: int, worker: int, values: Floats, starts: Ints, stops: Ints, cuts: Ints
) -> int:
    start = starts[shard]
    cuts[shard] = start + split(span(values, start, stops[shard] - start))
    return 0


@Task
def _place_in_parts(
    shard: int, worker: int, values: Floats, starts: Ints, stops: Ints, ranks: Ints, firsts: Ints
) -> int:
    """``firsts`` is where each part's ranks begin, and the last one's end."""
    start, own = starts[shard], span(ranks, firsts[shard], firsts[shard + 1] - firsts[shard])
    for i in range(len(own)):
        own[i] -= start
    place(span(values, start, stops[shard] - start), own)
    return 0


def _swap_strays(values: np.ndarray, highs: np.ndarray, lows: np.ndarray) -> None:
    """Each is a row of starts and a row of stops, of runs that hold as many values in all."""
    passed = [np.maximum(stops - starts, 0).cumsum() for starts, stops in (highs, lows)]
    ends = np.union1d(*passed)
    sizes = np.diff(ends, prepend=0)
    runs = [own.searchsorted(ends) for own in passed]
    places = [
        stops[run] - (own[run] - ends) - sizes
        for (_, stops), own, run in zip((highs, lows), passed, runs, strict=True)
    ]
    _swap_runs.run(len(ends), 0, ends[-1], values, *places, sizes, even=False)


def _halve_together(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Gives each part's cut. Every part is longer than `SMALL`."""
    sizes = stops - starts
    steps = np.arange(_PIVOT_SAMPLE) * 0.6180339887498949 % 1  # They match no period.
    drawn = values[starts[:, None] + (sizes[:, None] * steps).astype(np.int64)]
    pivots, counts = np.sort(drawn)[:, _PIVOT_SAMPLE // 2], -(-sizes // PIECE)
    part, firsts = np.repeat(np.arange(len(sizes)), counts), counts.cumsum() - counts
    number = np.arange(len(part)) - firsts[part]
    begins, ends = (starts[part] + sizes[part] * (number + i) // counts[part] for i in (0, 1))
    own_cuts = np.empty(len(part), np.int64)
    _partition_pieces.run(len(part), 0, sizes.sum(), values, begins, ends, pivots[part], own_cuts)
    cuts = starts + np.add.reduceat(own_cuts - begins, firsts)
    highs = np.array([own_cuts, np.minimum(ends, cuts[part])])
    _swap_strays(values, highs, np.array([np.maximum(begins, cuts[part]), own_cuts]))
    return cuts


def _halve(values: np.ndarray, starts: np.ndarray, stops: np.ndarray, workers: int) -> np.ndarray:
    sizes, cuts = stops - starts, starts.copy()
    if len(sizes) < workers and sizes.max() > 4 * PIECE:
        long = sizes > SMALL
        cuts[long] = _halve_together(values, starts[long], stops[long])
    else:
        _halve_parts.run(len(sizes), 0, sizes.sum(), values, starts, stops, cuts, even=False)
    return cuts


def order_in_parallel(values: np.ndarray, ranks: np.ndarray = NO_INTS, cut: int = 0) -> None:
    """Put each of the ascending ``ranks`` where a sort would; no ranks means all of them.

    ``values`` is float64 of our own with no NaN, and may be partitioned at ``cut`` already. The
    order among zeros of either sign, and between the ranks, depends on the number of threads.
    """
    size = len(values)
    workers = workers_for(size // LEAST_PART, 2 * size)
    shared = min(_PARTS_PER_WORKER * workers, size // LEAST_PART) if workers > 1 else 1
    halvings = (max(shared, size // _LONGEST_PART) - 1).bit_length() - (cut > 0)
    starts, stops = np.array([0, cut]), np.array([cut, size])
    for left in range(max(halvings, 0), -1, -1):
        wanted = stops > starts
        if len(ranks):
            wanted = ranks.searchsorted(stops) > ranks.searchsorted(starts)
        starts, stops = starts[wanted], stops[wanted]
        if left:
            cuts = _halve(values, starts, stops, workers)
            starts, stops = np.ravel([starts, cuts], "F"), np.ravel([cuts, stops], "F")
    cost = (4 if len(ranks) else 15) * (stops - starts).sum()
    arguments = (
        values,
        starts,
        stops,
        ranks.copy(),
        np.append(ranks.searchsorted(starts), len(ranks)),
    )
    _place_in_parts.run(len(starts), 0, cost, *arguments, even=False)
