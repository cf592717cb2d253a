"""Windows within groups: the groups are laid end to end, rolled as one lane, and put back."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.checks import brief
from .._core.data.arrays import Array, Work
from .._core.data.gate import FLOAT64
from .._core.data.layout import Layout, in_axis_order
from .._core.drivers.shards import Task
from .._core.labels import coding
from .._core.labels.groups import Grouping
from .._jit.instructions.memory import data_address
from .._kernels.missing import NO_RESULT
from . import bounds
from .kernels import arranging
from .kernels.blocks import Windows
from .plans import Rolled, roll_array

_MOST_GAPS = 2  # Beside the rows. With more missing values between groups, bounds are listed.


class Arrangement(NamedTuple):
    places: np.ndarray  # Of each row. Those with no group come last.
    length: int
    grouped: int  # Where those begin.
    gaps: np.ndarray  # The places between groups, which hold missing values.


def arranged(groups: Grouping, gap: int = 0) -> Arrangement:
    rows, count = len(groups.codes), len(groups.keys)
    if rows + gap * count > bounds.MOST_LISTED:
        raise ValueError(f"windows within groups take at most {bounds.MOST_LISTED:,} rows")
    edges, cursors = groups.bounds, groups.starts.copy()
    shifts, places = gap * np.arange(count + 1), np.empty(rows, np.int32)
    cursors[:, : count + 1] += shifts
    coding.find_places.run(len(cursors), 0, 2 * rows, groups.codes, cursors, places)
    gaps = (edges[1:] + shifts[:-1])[:, None] + np.arange(gap)
    return Arrangement(places, rows + gap * count, int(edges[-1]) + gap * count, gaps.ravel())


def _edges(groups: Grouping) -> np.ndarray:
    """Each row with no group is a run of its own."""
    return np.append(groups.bounds[:-1], np.arange(groups.bounds[-1], len(groups.codes) + 1))


def by_count(groups: Grouping, windows: Windows) -> tuple[Arrangement, Windows]:
    """Missing values between the groups keep them apart, and windows on their quickest path."""
    longest = groups.largest
    windows = windows._replace(back=min(windows.back, longest), ahead=min(windows.ahead, longest))
    gap = max(windows.back, windows.ahead)
    if gap < longest and gap * len(groups.keys) <= _MOST_GAPS * len(groups.codes):
        return arranged(groups, gap), windows
    return arranged(groups), bounds.within(windows, _edges(groups))


def by_time(groups: Grouping, times: np.ndarray) -> tuple[Arrangement, np.ndarray, bounds.Runs]:
    arrangement, dealt = arranged(groups), np.empty_like(times)
    dealt[arrangement.places] = times
    dealt[arrangement.grouped :] = dealt[0] if arrangement.grouped else 0

    def describe(place: int) -> str:
        row = int((arrangement.places == place).argmax())
        key = np.asarray(groups.keys)[groups.codes[row]]
        shown = key if isinstance(key, np.datetime64) else getattr(key, "item", lambda: key)()
        return f"row {row}, in group {brief(shown)},"

    return arrangement, dealt, bounds.Runs(_edges(groups), describe)


def _run(task: Task, lanes: int, rows: int, *args: object) -> None:
    shards, cost = lanes * -(-rows // arranging.SHARD), 3 * lanes * rows
    task.run(shards, 0, cost, *args)


def _end_to_end(layout: Layout, arrangement: Arrangement) -> Array:
    places, length, grouped, gaps = arrangement
    lanes = np.empty((layout.lanes, length))
    _run(arranging.arrange, layout.lanes, len(places), layout.table, places, lanes)
    lanes[:, gaps] = lanes[:, grouped:] = np.nan
    return Array(lanes)


def roll_arranged(
    work: Work,
    axis: int,
    arrangement: Arrangement,
    width: int,
    dtype: np.dtype,
    layouts: Sequence[Layout],
) -> np.ndarray:
    """``work`` gets the values of each layout, with a lane in each row, and gives their planes."""
    (places, length, grouped, _), layout = arrangement, layouts[0]
    if layout.length != len(places):
        raise ValueError("x has changed its length; make its groups again")
    shape = width, *[layout.shape[a] for a in layout.kept], len(places)
    if 0 in shape:
        return in_axis_order(np.empty(shape, dtype), [*layout.kept, axis])
    planes = work(*[_end_to_end(own, arrangement) for own in layouts])
    planes = np.ascontiguousarray(planes).reshape(-1, length)
    planes[:, grouped:] = NO_RESULT
    results = np.empty(shape, dtype)
    target = data_address(results), results.itemsize
    _run(arranging.collect, len(planes), len(places), planes, places, *target)
    return in_axis_order(results, [*layout.kept, axis])


def roll(
    statistic: Rolled,
    axis: int,
    arrangement: Arrangement,
    windows: Windows,
    least: int,
    dtype: np.dtype,
    data: Array,
) -> np.ndarray:
    """Like `roll_array`."""
    work = functools.partial(roll_array, statistic, 1, windows, least, FLOAT64)
    return roll_arranged(work, axis, arrangement, statistic.width, dtype, [data.lay_out((axis,))])
