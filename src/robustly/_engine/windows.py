"""Window bounds as pandas defines them, and the choice of a method for rolling a statistic."""

import datetime
import functools
import math
import re
from fractions import Fraction
from typing import Any

import numpy as np

from .._drivers import window_order, window_sums
from .._drivers.binding import Job
from .._drivers.shards import workers_for, workspace
from .._drivers.tiles import Tiling, tile_space
from .._drivers.windows import Windows, block_space, reach_of, roll
from .layout import Layout, in_axis_order, output_for
from .reduction import tiling_for
from .statistic import NO_INTS, Statistic

TINY_WINDOW = 32  # Up to here, sorting networks.
SMALL_WINDOW = 128  # Up to here, a sorted row; past it, a rank tree.
STRIP_WINDOW = 2048  # Up to here, eight strips at once.
_BLOCK = 4096

_NANOSECONDS = {"as": Fraction(1, 10**9), "fs": Fraction(1, 10**6), "ps": Fraction(1, 1000)} | {
    unit: Fraction(int(np.timedelta64(1, unit) / np.timedelta64(1, "ns")))  # type: ignore[call-overload]
    for unit in ("ns", "us", "ms", "s", "m", "h", "D", "W")
}
_SPELLINGS = {
    "ns": "ns", "us": "us", "ms": "ms", "s": "s", "sec": "s", "second": "s", "min": "m",
    "minute": "m", "h": "h", "H": "h", "hour": "h", "d": "D", "D": "D", "day": "D", "W": "W", "week": "W",
}  # fmt: skip
_TERM = re.compile(r"\s*(\d+\.?\d*|\.\d+|)\s*([A-Za-z]+)\s*")

_rank_tree = functools.cache(window_order.bind_rank_tree)
_sliding = functools.cache(window_sums.bind_sliding)


def _tick(dtype: np.dtype) -> Fraction:
    unit, multiple = np.datetime_data(dtype)
    return _NANOSECONDS.get(unit, Fraction(0)) * multiple


def nanoseconds(window: Any) -> Fraction:
    """The length of a duration window."""
    given, length = window, Fraction(0)
    if hasattr(window, "to_timedelta64"):  # pandas, with its nanoseconds
        window = window.to_timedelta64()
    elif isinstance(window, datetime.timedelta):
        window = np.timedelta64(window)
    if isinstance(window, np.timedelta64):
        length = int(window.astype(np.int64)) * _tick(window.dtype)
    elif not isinstance(window, str):
        raise TypeError(f"window must be a count, a timedelta or a string like '6h'; got {given!r}")
    elif not _TERM.sub("", window):
        terms = [
            (n, _SPELLINGS.get(unit) or _SPELLINGS.get(unit.removesuffix("s")))
            for n, unit in _TERM.findall(window)
        ]
        if all(unit for _, unit in terms):
            length = sum((Fraction(n or 1) * _NANOSECONDS[str(unit)] for n, unit in terms), length)
    if length <= 0:
        raise ValueError(
            f"window must be a positive, fixed duration in ns, us, ms, s, min, h, D or W; got {given!r}"
        )
    return length


def count_windows(size: int, center: bool, closed: str, length: int) -> Windows:
    ahead = (size - 1) // 2 if center else 0
    back = size - 1 - ahead + (closed in ("left", "both"))
    ahead -= closed in ("left", "neither")
    return Windows(min(back, length), min(ahead, length), NO_INTS, False)


def duration_windows(duration: Fraction, center: bool, closed: str, times: np.ndarray) -> Windows:
    if not _tick(times.dtype):
        times = times.astype(f"{times.dtype.kind}8[D]")
    ticks = np.ascontiguousarray(times, times.dtype.newbyteorder("=")).view(np.int64)
    faults = np.isnat(times)
    faults[1:] |= ticks[1:] < ticks[:-1]
    if faults.any():
        at = int(faults.argmax())
        problem = (
            "is NaT"
            if np.isnat(times[at])
            else f"steps backwards from {times[at - 1]} to {times[at]}"
        )
        raise ValueError(f"times must ascend, but position {at} {problem}; sort or drop such rows")
    if len(ticks) and int(ticks[-1]) - int(ticks[0]) >= 2**63:
        raise ValueError(f"times span too long for dtype {times.dtype}; use a coarser unit")
    reach = min(duration / _tick(times.dtype) / (2 if center else 1), Fraction(2**63 - 1))
    back = math.floor(reach) if closed in ("left", "both") else math.ceil(reach) - 1
    right_closed = closed in ("right", "both")
    ahead = (math.floor(reach) if right_closed else math.ceil(reach) - 1) if center else -1
    return Windows(back, ahead, np.require(ticks, requirements="AW"), right_closed and not center)


def _plan(
    statistic: Statistic, reach: int, by_count: bool, length: int, least: int
) -> tuple[Any, Job, Tiling, int, int]:
    """The method, its job and tiling, the windows in a block, and the space that it needs."""
    estimator, tiling = statistic.estimator, tiling_for(1, True)
    # A block reads its first window's values too, so it should be several windows long.
    block = min(max(_BLOCK, min(4 * reach, max(reach, -(-length // 2)))), length)
    inline = Job(0, 0, statistic.params, statistic.slots, 0, True, least)
    if estimator.sliding:
        in_strips = by_count and reach <= STRIP_WINDOW
        block = (
            min(max(_BLOCK, 32 * reach) & -window_sums.STRIP_STEP, length) if in_strips else block
        )
        space = window_sums.sliding_space(block, reach, in_strips)
        return (
            _sliding(estimator.sliding, in_strips),
            inline._replace(slots=statistic.width),
            tiling,
            block,
            space,
        )
    if estimator.on_ranks and reach > SMALL_WINDOW:
        space = window_order.rank_tree_space(inline, block + reach)
        return _rank_tree(estimator.formula, estimator.sums_ranks), inline, tiling, block, space
    if by_count and estimator.on_columns and 0 < reach <= TINY_WINDOW:
        job, tiling = statistic.job(reach, True, least, tiled=True), tiling_for(reach, True)
        return window_order.by_network, job, tiling, block, tile_space(job, tiling)
    job = statistic.job(reach, True, least)
    block = min(
        max(_BLOCK * SMALL_WINDOW // max(reach * estimator.cost // 2, SMALL_WINDOW), 8), length
    )
    return window_order.by_sorted_row, job, tiling, block, window_order.sorted_row_space(job, reach)


def roll_layout(
    statistic: Statistic, layout: Layout, axis: int, windows: Windows, least: int, dtype: np.dtype
) -> tuple[np.ndarray, int]:
    """One plane a slot, each in the shape of the data, and the status."""
    shape, length, status = layout.arrays[0].shape, layout.length, 0
    planes = np.empty((statistic.width, *[shape[a] for a in layout.kept], length), dtype)
    if planes.size:
        by_count = len(windows.times) == 0
        back, ahead = windows[:2] if by_count else reach_of.call(windows)
        reach, estimator = back + ahead + 1, statistic.estimator
        method, job, tiling, block, space = _plan(statistic, reach, by_count, length, least)
        shards, room = layout.lanes * -(-length // block), block_space(block, reach)
        incremental = estimator.sliding or estimator.on_ranks
        cost = layout.lanes * length * (20 if incremental else 20 + reach * estimator.cost)
        workers = workers_for(shards, cost)
        status = roll.run(
            shards, workers, cost, method.address, job, tiling, windows, layout.table,
            block, room, workspace(workers, room + space), output_for(planes),
        )  # fmt: skip
    return in_axis_order(planes, [*layout.kept, axis]), status
