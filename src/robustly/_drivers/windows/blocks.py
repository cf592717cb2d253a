"""Rolling windows: finds the bounds of a block of windows, reads it, and hands it to a method."""

from math import nan
from typing import NamedTuple

from ..._jit.compile import kernel
from ..._jit.entry import Entry, by_address
from ..._jit.memory import address_of, ints_at, rest, row_of, span
from ..._jit.simd import maximum, minimum
from ..._jit.types import Floats, FloatTable, Ints, IntTable
from ..binding import Job, Output
from ..loading import LENGTH, gather
from ..shards import Task


class Windows(NamedTuple):
    """Window ``i`` holds what lies from ``back`` before it to ``ahead`` after it, inclusive.

    Those are ticks of ``times``, or positions if ``times`` is empty.
    """

    back: int
    ahead: int
    times: Ints
    stops_at_self: bool  # Later points with the same time are left out.


class Block(NamedTuple):
    """Window ``i`` is ``values[starts[i]:stops[i]]``; for counts, ``starts[i]`` is ``i``."""

    values: Floats
    starts: Ints
    stops: Ints
    at: int  # Where its results go in the output.


def _prototype(job: Job, block: Block, space: Floats, output: Output) -> int:
    raise NotImplementedError


_call_method = by_address(_prototype)


@kernel
def _first_within(times: Ints, now: int, back: int) -> int:
    low, high = 0, len(times)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if now - times[middle] > back else (low, middle)
    return low


@kernel
def _advance(windows: Windows, i: int, start: int, stop: int) -> tuple[int, int]:
    """The bounds of duration window ``i``, from bounds that are not later."""
    times = windows.times
    while start < i and times[i] - times[start] > windows.back:
        start += 1
    if windows.stops_at_self:
        return start, i + 1
    while stop < len(times) and times[stop] - times[i] <= windows.ahead:
        stop += 1
    return start, stop


@Entry
def reach_of(windows: Windows) -> tuple[int, int]:
    """The most positions that a duration window reaches back, and ahead."""
    start, stop, back, ahead = 0, 0, 0, 0
    for i in range(len(windows.times)):
        start, stop = _advance(windows, i, start, stop)
        back, ahead = maximum(back, i - start), maximum(ahead, stop - 1 - i)
    return back, ahead


def block_space(length: int, reach: int) -> int:
    """The room for a block of ``length`` windows and their bounds, with slack for whole vectors."""
    return (3 * length + reach + 128) & -8


@Task
def roll(
    shard: int,
    worker: int,
    method: int,
    job: Job,
    windows: Windows,
    layout: IntTable,
    length: int,
    room: int,
    spaces: FloatTable,
    output: Output,
) -> int:
    space, size = row_of(spaces, worker), layout[0, LENGTH]
    blocks = (size + length - 1) // length
    lane, first = shard // blocks, shard % blocks * length
    count = minimum(length, size - first)
    bounds = ints_at(address_of(span(space, room - 2 * count, 2 * count)), 2 * count)
    starts, stops = span(bounds, 0, count), rest(bounds, count)
    if len(windows.times) == 0:
        origin, width = first - windows.back, windows.back + windows.ahead + 1
        for i in range(count):
            starts[i], stops[i] = i, i + width
    else:
        origin = _first_within(windows.times, windows.times[first], windows.back)
        start, stop = origin, origin
        for i in range(count):
            start, stop = _advance(windows, first + i, start, stop)
            starts[i], stops[i] = start - origin, stop - origin
    values = span(space, 0, stops[count - 1])
    # Count windows keep their width at the ends of the series, where they hold missing values.
    lead = minimum(maximum(-origin, 0), len(values))
    inside = maximum(minimum(len(values), size - origin) - lead, 0)
    for i in range(lead):
        values[i] = nan
    for i in range(lead + inside, len(values)):
        values[i] = nan
    gather(layout, (lane, 1, 0), (origin + lead, inside, 1), span(layout, 0, 0), rest(values, lead))
    block = Block(values, starts, stops, lane * size + first)
    return _call_method(method, job, block, rest(space, room), output)
