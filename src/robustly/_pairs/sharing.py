"""How the series of some lanes are shared among threads."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._core.data.layout import MOST_KEPT, Layout
from .._core.drivers.binding import NO_INTS
from .._core.labels.groups import Grouping, Runs
from .kernels.orders import SHARD
from .kernels.series import Series, Shards, read_series

_SHARD_COST = 50_000
_SERIES_COST = 100  # Beside that of its values.
_READ_TOGETHER, _MOST_TOGETHER, _MOST_HELD = 1 << 11, 64, 1 << 19
_CACHE_LINE_LANES = 8
_ONE_BATCH = np.arange(2)


class Sharing(NamedTuple):
    series: Series
    shards: Shards
    shard_count: int
    cost: int
    room: int  # For the longest series that is in a shard.
    long: Sequence[int]  # The series that are not.


def _sharing(
    series: Series, lanes: int, interleaved: bool, longest: int, cost_of: Callable[[int], int]
) -> Sharing:
    lengths = np.maximum(series.stops - series.starts, 0)
    long = np.flatnonzero(lengths > longest)
    lengths[long] = 0
    room, costs = int(lengths.max(initial=0)), np.cumsum(cost_of(lengths) + _SERIES_COST)
    together = min(_READ_TOGETHER // (room + 1), _MOST_TOGETHER)
    if interleaved:  # Neighbouring lanes share cache lines.
        together = max(together, min(_CACHE_LINE_LANES, _MOST_HELD // (room + 1), -(-lanes // 2)))
    together, cost = max(min(together, lanes), 1), int(costs[-1])
    per_shard = together * max(_SHARD_COST // (together * cost), 1)
    batches = _ONE_BATCH
    if len(costs) > 1:
        cuts = np.flatnonzero(np.diff(costs // max(_SHARD_COST // together, 1))) + 1
        batches = np.concatenate([[0], cuts, [len(costs)]])
    shards = Shards(batches, lanes, per_shard, together, longest)
    count = -(-lanes // per_shard) * (len(batches) - 1) * (len(long) < len(lengths))
    return Sharing(series, shards, count, lanes * cost, room, long.tolist())


@functools.lru_cache(MOST_KEPT)
def _of_whole_lanes(
    length: int, lanes: int, interleaved: bool, longest: int, cost_of: Callable[[int], int]
) -> Sharing:
    whole = Series(NO_INTS, np.array([0]), np.array([length]))
    return _sharing(whole, lanes, interleaved, longest, cost_of)


def shared(
    layout: Layout, series: Series | None, longest: int, cost_of: Callable[[int], int]
) -> Sharing:
    """There is at least one series. None stands for the whole of each lane."""
    if series is None:
        return _of_whole_lanes(layout.length, layout.lanes, layout.interleaved, longest, cost_of)
    return _sharing(series, layout.lanes, layout.interleaved, longest, cost_of)


def series_of(groups: Grouping | None, layout: Layout) -> Series | None:
    if groups is None:
        return None
    if layout.length != groups.rows:
        raise ValueError("x has changed its length; make its groups again")
    order = NO_INTS if isinstance(groups, Runs) else groups.order
    return Series(order, groups.bounds[:-1], groups.bounds[1:])


def read_long(layout: Layout, lane: int, series: Series, number: int, values: np.ndarray) -> int:
    """Copy one series on all threads. Gives `HAS_NAN` if it does."""
    arguments = layout.table, lane, int(series.starts[number]), series.order, values
    return read_series.run(-(-len(values) // SHARD), 0, len(values), *arguments)
