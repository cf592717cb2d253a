"""The driver for windows: it reads a block of them at once, and slides a formula along it."""

from math import nan
from typing import NamedTuple

from ..._core.drivers.binding import Output, emit
from ..._core.drivers.loading import gather
from ..._core.drivers.shards import Task
from ..._jit.compile import kernel, routine
from ..._jit.instructions.memory import cell, rest, row_of, span
from ..._jit.instructions.simd import maximum, minimum, store
from ..._jit.types import LENGTH, Floats, Ints, IntTable, LaidOut, Spaces
from ..._jit.words import by_address
from ..._windows.kernels.blocks import Block, Windows
from ..._windows.kernels.listing import STARTS, STOPS
from .formulas import PairJob, apply_formula, are_complete
from .orders import as_ints

DECLINED = -1


class Sliding(NamedTuple):
    method: int  # Its address, or 0 to take each window afresh.
    windows: int  # In a block,
    rows: int  # and the most rows that those span.


def _prototype(job: PairJob, block: Block, y: Floats, space: Floats, output: Output) -> int:
    """The block holds x. A method may change it and ``y``, unless it gives `DECLINED`."""
    raise NotImplementedError


_call_method = by_address(_prototype)


@routine
def close_gaps(block: Block, y: Floats, spare: Floats) -> int:
    """Keep the complete pairs, and move the windows' bounds with them. Gives their count."""
    x, count = block.values, 0
    if are_complete(x, y):
        return len(x)
    places = as_ints(span(spare, 0, len(x) + 1))
    for i in range(len(x)):
        a, b = cell(x, i), cell(y, i)
        store(places, i, count)
        store(x, count, a)
        store(y, count, b)
        count += (a == a) & (b == b)
    places[len(x)] = count
    for i in range(len(block.starts)):
        store(block.starts, i, cell(places, cell(block.starts, i)))
        store(block.stops, i, cell(places, cell(block.stops, i)))
    return count


@kernel
def _find_bounds(windows: Windows, first: int, starts: Ints, stops: Ints) -> int:
    """Counted from the first window's start, which it gives. Those of counts may pass the ends."""
    if len(windows.listed):
        lows, highs = row_of(windows.listed, STARTS), row_of(windows.listed, STOPS)
        origin = int(lows[first])
        for i in range(len(starts)):
            store(starts, i, cell(lows, first + i) - origin)
            store(stops, i, maximum(cell(highs, first + i), cell(lows, first + i)) - origin)
        return origin
    if windows.expand:
        for i in range(len(starts)):
            starts[i], stops[i] = 0, (first + i) * windows.step + 1
        return 0
    for i in range(len(starts)):
        store(starts, i, i)
        store(stops, i, i + windows.back + windows.ahead + 1)
    return first - windows.back


@routine
def _read_rows(layout: IntTable, lane: int, origin: int, values: Floats) -> None:
    """Rows beyond the ends are missing."""
    start = minimum(maximum(-origin, 0), len(values))
    stop = maximum(minimum(len(values), layout[0, LENGTH] - origin), start)
    for i in range(start):
        store(values, i, nan)
    for i in range(stop, len(values)):
        store(values, i, nan)
    inside = origin + start, stop - start, 1
    gather(layout, (lane, 1, 0), inside, span(layout, 0, 0), rest(values, start))


@Task
def roll_pairs(
    shard: int,
    worker: int,
    spaces: Spaces,
    sliding: Sliding,
    job: PairJob,
    windows: Windows,
    xs: LaidOut,
    ys: LaidOut,
    output: Output,
) -> int:
    """Windows of more than ``job.room`` rows are left to the caller."""
    space, total = row_of(spaces, worker), (xs[0, LENGTH] + windows.step - 1) // windows.step
    blocks = (total + sliding.windows - 1) // sliding.windows
    lane, first = shard // blocks, shard % blocks * sliding.windows
    count, at = minimum(sliding.windows, total - first), lane * total + first
    bounds = as_ints(span(space, 2 * sliding.rows, 2 * count))
    starts, stops = span(bounds, 0, count), rest(bounds, count)
    origin = _find_bounds(windows, first, starts, stops)
    x, y = span(space, 0, stops[count - 1]), span(space, sliding.rows, stops[count - 1])
    _read_rows(xs, lane, origin, x)
    _read_rows(ys, lane, origin, y)
    spare = rest(space, 2 * (sliding.rows + sliding.windows))
    block = Block(x, starts, stops, at, first * windows.step - origin, windows.step)
    status = (
        _call_method(sliding.method, job, block, y, spare, output) if sliding.method else DECLINED
    )
    if status != DECLINED:
        return status
    found, spare = span(spare, 0, job.slots), rest(spare, job.slots)
    for i in range(count):
        length = stops[i] - starts[i]
        if length <= job.room:
            apply_formula(job, span(x, starts[i], length), span(y, starts[i], length), spare, found)
            emit(found, 1, 1, 1, output, at + i)
    return 0
