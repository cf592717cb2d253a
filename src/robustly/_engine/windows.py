"""Window bounds as pandas defines them, and the choice of a method for rolling a statistic."""

import dataclasses
import datetime
import functools
import math
import re
from fractions import Fraction
from typing import Any

import numpy as np

from .._drivers import strips, window_order, window_sums
from .._drivers.binding import Job
from .._drivers.shards import workers_for, workspace
from .._drivers.windows import Windows, block_space, reach_of, roll
from .._jit.interrupts import interruptibly
from .._kernels.moments import NARROW
from .._kernels.status import OUT_OF_RANGE
from .checks import brief
from .layout import Layout, in_axis_order, output_for
from .statistic import NO_INTS, Statistic

SORTED_STRIPS = 224  # Up to here, count windows are kept in order eight at a time.
SORTED_ROW = 64  # Up to here, other windows are kept in order; past both, a rank tree.
SUMMED_STRIPS = 2048  # Up to here, moments slide along eight strips at once.
_BLOCK = 4096

_NANOSECONDS = {"as": Fraction(1, 10**9), "fs": Fraction(1, 10**6), "ps": Fraction(1, 1000)} | {
    unit: Fraction(int(np.timedelta64(1, unit) / np.timedelta64(1, "ns")))
    for unit in ("ns", "us", "ms", "s", "m", "h", "D", "W")
}
_SPELLINGS = {
    "ns": "ns", "us": "us", "ms": "ms", "s": "s", "sec": "s", "second": "s", "min": "m",
    "minute": "m", "h": "h", "H": "h", "hour": "h", "d": "D", "D": "D", "day": "D",
    "W": "W", "week": "W",
}  # fmt: skip
_TERM = re.compile(r"\s*(\d+\.?\d*|\.\d+|)\s*([A-Za-z]+)\s*")

_rank_tree = functools.cache(window_order.bind_rank_tree)
_sorted_strips = functools.cache(strips.bind_sorted_strips)
_sliding = functools.cache(window_sums.bind_sliding)


def _tick(dtype: np.dtype) -> Fraction:
    unit, multiple = np.datetime_data(dtype)
    return _NANOSECONDS.get(unit, Fraction(0)) * multiple


def nanoseconds(window: Any) -> Fraction:
    """The length of a duration window."""
    given, length = window, Fraction(0)
    if hasattr(window, "to_timedelta64"):  # pandas, with its nanoseconds
        window = window.to_timedelta64()
    if isinstance(window, datetime.timedelta):
        length = Fraction(1000 * (window // datetime.timedelta(microseconds=1)))
    elif isinstance(window, np.timedelta64):
        length = int(window.astype(np.int64)) * _tick(window.dtype)
    elif not isinstance(window, str):
        raise TypeError(
            f"window must be a count, a timedelta or a string like '6h'; got {brief(given)}"
        )
    elif not _TERM.sub("", window):
        terms = [
            (n, _SPELLINGS.get(unit) or _SPELLINGS.get(unit.removesuffix("s")))
            for n, unit in _TERM.findall(window)
        ]
        if all(unit for _, unit in terms):
            length = sum((Fraction(n or 1) * _NANOSECONDS[str(unit)] for n, unit in terms), length)
    if length <= 0:
        raise ValueError(
            "window must be a positive, fixed duration in ns, us, ms, s, min, h, D or W; "
            f"got {brief(given)}"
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
    # Kernels index by the times, so what is checked and used is a copy that nobody can change.
    times = np.array(times, times.dtype.newbyteorder("="))
    ticks = times.view(np.int64)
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
    return Windows(back, ahead, ticks, right_closed and not center)


def _plan(
    statistic: Statistic, reach: int, by_count: bool, length: int, least: int
) -> tuple[Any, Job, int, int]:
    """The method, its job, the windows in a block, and the space that it needs."""
    estimator, job = (
        statistic.estimator,
        Job(0, 0, statistic.params, statistic.slots, 0, True, least),
    )
    # A block, or a strip, reads its first window's values too, so it is several windows long.
    block = min(max(_BLOCK, min(4 * reach, max(reach, -(-length // 2)))), length)
    striped = min(max(_BLOCK, strips.STRIP_STEP * reach) | strips.STRIP_STEP, length)
    if estimator.sliding:
        in_strips = by_count and reach <= SUMMED_STRIPS
        job, block = job._replace(slots=statistic.width), striped if in_strips else block
        space = window_sums.sliding_space(job, block, reach, in_strips)
        return _sliding(estimator.sliding, in_strips), job, block, space
    if by_count and estimator.on_columns and 0 < reach <= SORTED_STRIPS:
        space = strips.sorted_strips_space(job, striped, reach)
        return _sorted_strips(estimator.formula), job, striped, space
    if estimator.on_ranks and reach > SORTED_ROW:
        space = window_order.rank_tree_space(job, block + reach)
        return _rank_tree(estimator.formula, estimator.sums_ranks), job, block, space
    job = statistic.job(reach, True, least)
    block = min(max(_BLOCK * 128 // max(reach * estimator.cost // 2, 128), 8), length)
    return window_order.by_sorted_row, job, block, window_order.sorted_row_space(job, reach)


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
        method, job, block, space = _plan(statistic, reach, by_count, length, least)
        shards, room = layout.lanes * -(-length // block), block_space(block, reach)
        incremental = estimator.sliding or estimator.on_ranks
        cost = layout.lanes * length * (20 if incremental else 20 + reach * estimator.cost)
        workers = workers_for(shards, cost)
        status = interruptibly(
            cost / shards, _roll_blocks, shards, workers, cost, method.address, job, windows,
            layout, block, room, workspace(workers, room + space), output_for(planes),
        )  # fmt: skip
    planes = in_axis_order(planes, [*layout.kept, axis])
    if status & OUT_OF_RANGE and estimator.sliding:
        estimator = dataclasses.replace(statistic.estimator, sliding=estimator.sliding.rescaled)
        rescaled, _ = roll_layout(
            statistic._replace(estimator=estimator), layout, axis, windows, least, dtype
        )
        # Windows without extreme values keep the very bits that they would have had.
        in_range = (planes[0] > np.float64(NARROW)) & (planes[0] < np.inf)
        np.copyto(planes, rescaled, where=~in_range)
    return planes, status


def _roll_blocks(
    shards: int, workers: int, cost: float, method: int, job: Job, windows: Windows,
    layout: Layout, *rest: Any,
) -> int:  # fmt: skip
    return roll.run(shards, workers, cost, method, job, windows, layout.table, *rest)
