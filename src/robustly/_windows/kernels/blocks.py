"""Rolling windows: finds the bounds of a block of windows, reads it, and hands it to a method."""

from math import nan
from typing import NamedTuple

import numpy as np

from ..._core.drivers import points
from ..._core.drivers.binding import Job, Output
from ..._core.drivers.loading import block_address, gather
from ..._core.drivers.points import Scoring
from ..._core.drivers.shards import Task
from ..._jit.compile import kernel, routine
from ..._jit.entry import Entry
from ..._jit.instructions.memory import (
    address_of,
    cell,
    floats_at,
    ints_at,
    rest,
    row_of,
    span,
)
from ..._jit.instructions.simd import WIDTH, count_true, load, maximum, minimum, store
from ..._jit.types import (
    LENGTH,
    Floats,
    Ints,
    LaidOut,
    ShortIntTable,
    Spaces,
)
from ..._jit.words import by_address
from .listing import STARTS, STOPS


class Windows(NamedTuple):
    """Window ``i`` holds what lies from ``back`` before it to ``ahead`` after it, inclusive.

    Those are ticks of ``times``, or positions if ``times`` is empty. If the windows are
    ``listed``, they are the most that any reaches.
    """

    back: int
    ahead: int
    times: Ints
    stops_at_self: bool  # Later points with the same time are left out.
    step: int = 1  # Only the points this far apart have one.
    listed: ShortIntTable = np.empty((0, 0), np.int32)  # A row of starts and one of stops.
    expand: bool = False  # Each runs from the start to its own point.

    @property
    def by_count(self) -> bool:
        return not (len(self.times) or len(self.listed) or self.expand)


class Block(NamedTuple):
    """Window ``i`` is ``values[starts[i]:stops[i]]``; for counts, ``starts[i]`` is ``i``."""

    values: Floats
    starts: Ints
    stops: Ints
    at: int  # Where its results go in the output.
    own: int  # Window ``i`` belongs to ``values[own + i * step]``.
    step: int


def _prototype(job: Job, block: Block, space: Floats, output: Output) -> int:
    raise NotImplementedError


call_method = by_address(_prototype)


@kernel
def _first_within(times: Ints, now: int, back: int) -> int:
    low, high = 0, len(times)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if now - times[middle] > back else (low, middle)
    return low


@kernel
def _next_start(times: Ints, i: int, back: int, start: int) -> int:
    """Where duration window ``i`` starts, from a place that is not later."""
    now = cell(times, i)
    while start + WIDTH <= i:  # How far the start moves is random, so it is counted, not tested.
        expired = count_true(now - load(times, start) > back)
        start += expired
        if expired < WIDTH:
            return start
    while start < i and now - cell(times, start) > back:
        start += 1
    return start


@routine
def _find_bounds(windows: Windows, first: int, starts: Ints, stops: Ints) -> int:
    """Of duration windows from ``first`` on, counted from the first one's start, which it gives."""
    times, back, count = windows.times, windows.back, len(starts)
    half = count >> 1
    origin = early = _first_within(times, times[first], back)
    late = _first_within(times, times[first + half], back)
    for i in range(count - half):  # Each step waits for the last, so two halves go side by side.
        early = _next_start(times, first + i, back, early)
        late = _next_start(times, first + half + i, back, late)
        store(starts, i, early - origin)
        store(starts, half + i, late - origin)
    if windows.stops_at_self:
        for i in range(count):
            store(stops, i, first + i + 1 - origin)
        return origin
    stop = origin
    for i in range(count):
        while stop < len(times) and times[stop] - times[first + i] <= windows.ahead:
            stop += 1
        store(stops, i, stop - origin)
    return origin


@kernel
def _copy_bounds(listed: ShortIntTable, first: int, starts: Ints, stops: Ints) -> int:
    """The same for listed windows."""
    origin = int(listed[STARTS, first])
    for i in range(len(starts)):
        store(starts, i, cell(row_of(listed, STARTS), first + i) - origin)
        store(stops, i, cell(row_of(listed, STOPS), first + i) - origin)
    return origin


REACH_STEP = 8


@Entry
def reach_of(windows: Windows) -> int:
    """The most places that a duration window reaches back plus the most ahead, or a few more."""
    times, start, stop, back, ahead = windows.times, 0, 0, 0, 0
    for first in range(0, len(times), REACH_STEP):
        last = minimum(first + REACH_STEP, len(times)) - 1
        while (
            start + REACH_STEP <= first and times[first] - times[start + REACH_STEP] > windows.back
        ):
            start += REACH_STEP
        stop = maximum(stop, last + 1)
        while (
            not windows.stops_at_self
            and stop < len(times)
            and times[stop] - times[last] <= windows.ahead
        ):
            stop += REACH_STEP
        back, ahead = maximum(back, last - start), maximum(ahead, stop - first)
    return back + ahead


class Cut(NamedTuple):
    """How lanes are cut into blocks, and what is done with each."""

    method: int  # Its address.
    length: int
    room: int  # At the start of a worker's space, for `block_space`.
    borrows: bool  # Whether the method only reads the values, and trusts none of them.


def block_space(length: int, reach: int) -> int:
    """The room for a block's values, and for two bounds and two results a window."""
    return (5 * length + reach + 128) & -8


@kernel
def _pad(values: Floats, origin: int, size: int) -> tuple[int, int]:
    """Count windows keep their width at the ends of the series, where they hold missing values.

    Gives where the others begin, and their number.
    """
    lead = minimum(maximum(-origin, 0), len(values))
    inside = maximum(minimum(len(values), size - origin) - lead, 0)
    for i in range(lead):
        values[i] = nan
    for i in range(lead + inside, len(values)):
        values[i] = nan
    return lead, inside


@Task
def roll(
    shard: int,
    worker: int,
    spaces: Spaces,
    cut: Cut,
    ramp: Ints,
    job: Job,
    windows: Windows,
    params: Floats,
    layout: LaidOut,
    output: Output,
    scoring: Scoring,
) -> int:
    """With a ``scoring``, each point is scored against its window, in place of the ``output``.

    ``ramp`` is 0, 1, 2, ...: the bounds of count windows. The ``job`` lacks its ``params``.
    """
    space, size = row_of(spaces, worker), layout[0, LENGTH]
    total = (size + windows.step - 1) // windows.step
    blocks = (total + cut.length - 1) // cut.length
    lane, first = shard // blocks, shard % blocks * cut.length
    count = minimum(cut.length, total - first)
    if lane * total + first >= output.plane:  # Its plan was made for a longer vector.
        return 0
    if len(windows.times) + len(windows.listed) == 0 and not windows.expand:
        origin, width = first - windows.back, windows.back + windows.ahead + 1
        starts, stops = span(ramp, 0, count), span(ramp, width, count)
    else:
        bounds = ints_at(address_of(span(space, cut.room - 4 * count, 2 * count)), 2 * count)
        starts, stops = span(bounds, 0, count), rest(bounds, count)
        if windows.expand:
            origin = 0
            for i in range(count):
                starts[i], stops[i] = 0, (first + i) * windows.step + 1
        elif len(windows.listed):
            origin = _copy_bounds(windows.listed, first, starts, stops)
        else:
            origin = _find_bounds(windows, first, starts, stops)
    own = first * windows.step - origin
    values = span(space, 0, maximum(stops[count - 1], own + (count - 1) * windows.step + 1))
    lead, inside = _pad(values, origin, size)
    if cut.borrows and inside == len(values):
        values = floats_at(block_address(layout, lane, origin, values), inside)
    else:
        gather(
            layout, (lane, 1, 0), (origin + lead, inside, 1), span(layout, 0, 0), rest(values, lead)
        )
    at, planes = lane * total + first, span(space, cut.room - 2 * count, 2 * count)
    if scoring.formula:
        output = Output(planes, output.singles, 2, count)
    block = Block(values, starts, stops, 0 if scoring.formula else at, own, windows.step)
    job = Job(job.rows, job.columns, job.slots, job.spare, job.omit, job.least, params)
    status = call_method(cut.method, job, block, rest(space, cut.room), output)
    for done in range(0, count if scoring.formula else 0, points.BLOCK):
        part = minimum(points.BLOCK, count - done)
        x = floats_at(block_address(layout, lane, first + done, span(space, 0, part)), part)
        ones, others = span(planes, done, part), span(planes, count + done, part)
        status |= points.score_block(scoring, x, ones, others, at + done)
    return status
