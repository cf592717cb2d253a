"""Rank correlations in windows. A point that comes or goes is compared with each of the others.

All that is added or subtracted is a whole number, so a point leaves no rounding behind.
"""

from math import nan

from ..._core.drivers.binding import Output, emit
from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.memory import cell, rest, span
from ..._jit.instructions.records import as_number
from ..._jit.instructions.simd import WIDTH, lane_sum, load, load_padded, maximum, splat, store
from ..._jit.types import Floats
from ..._kernels.missing import NO_RESULT
from ..._windows.kernels.blocks import Block
from .concordance import (
    Concordance,
    against_point,
    concordance_of,
    concordance_space,
    sign_of,
    tau_b,
)
from .formulas import PairJob
from .orders import centred_ranks
from .scores import cosine
from .windows import close_gaps

MOST_MOVES = 48  # When more points come or go at once, sorting the window is quicker.


@kernel
def _is_leap(left: int, entered: int, start: int, stop: int) -> bool:
    return start > entered or (start - left) + (stop - entered) > MOST_MOVES


@kernel
def _replace(values: Floats, ranks: Floats, old: float, new: float) -> float:
    """Move the others' centred ranks, and give the new point's. NaN stands for no point."""
    own = splat(0.0)
    for i in range(0, len(values), WIDTH):
        others = load_padded(values, i, nan)
        above = sign_of(others, new)
        store(ranks, i, load(ranks, i) + (above - sign_of(others, old)))
        own -= above
    return lane_sum(own)


def spearman_space(windows: int, rows: int, reach: int) -> int:
    return windows + 2 * (rows + WIDTH) + reach


def _slide_spearman(job: PairJob, block: Block, y: Floats, space: Floats, output: Output) -> int:
    x, count, room = block.values, len(block.starts), len(block.values) + WIDTH
    close_gaps(block, y, space)
    x_ranks, y_ranks = span(space, count, room), span(space, count + room, room)
    spare, left, entered = rest(space, count + 2 * room), 0, 0
    for i in range(count, count + 2 * room):
        store(space, i, 0.0)  # Vectors reach past a window, where a denormal would be slow.
    for i in range(count):
        start, stop = cell(block.starts, i), cell(block.stops, i)
        if _is_leap(left, entered, start, stop):
            left, entered = start, stop
            centred_ranks(span(x, start, stop - start), rest(x_ranks, start), spare)
            centred_ranks(span(y, start, stop - start), rest(y_ranks, start), spare)
        while left < start or entered < stop:
            goes, comes, left = left < start, entered < stop, left + (left < start)
            for values, ranks in ((x, x_ranks), (y, y_ranks)):
                old = cell(values, left - 1) if goes else nan
                new = cell(values, entered) if comes else nan
                others = span(values, left, entered - left)
                store(ranks, entered, _replace(others, rest(ranks, left), old, new))
            entered += comes
        size = stop - start
        rho = cosine(span(x_ranks, start, size), span(y_ranks, start, size))
        store(space, i, rho if size >= maximum(job.least, 2) else NO_RESULT)
    emit(space, 1, 1, count, output, block.at)
    return 0


def kendall_space(windows: int, rows: int, reach: int) -> int:
    return max(windows + concordance_space(reach), rows + 1)


@kernel
def _with_point(
    counts: Concordance, x: Floats, y: Floats, point: int, start: int, stop: int, sign: int
) -> Concordance:
    others = span(x, start, stop - start), span(y, start, stop - start)
    own = against_point(others[0], others[1], cell(x, point), cell(y, point))
    return Concordance(
        counts.score + sign * own.score,
        counts.x_apart + sign * own.x_apart,
        counts.y_apart + sign * own.y_apart,
    )


def _slide_kendall(job: PairJob, block: Block, y: Floats, space: Floats, output: Output) -> int:
    x, count, left, entered = block.values, len(block.starts), 0, 0
    close_gaps(block, y, space)
    counts = Concordance(as_number(0), as_number(0), as_number(0))
    for i in range(count):
        start, stop = cell(block.starts, i), cell(block.stops, i)
        size = stop - start
        if _is_leap(left, entered, start, stop):
            counts = concordance_of(span(x, start, size), span(y, start, size), rest(space, count))
        else:
            for point in range(left, start):
                counts = _with_point(counts, x, y, point, point + 1, entered, -1)
            for point in range(entered, stop):
                counts = _with_point(counts, x, y, point, start, point, 1)
        left, entered = start, stop
        store(space, i, tau_b(counts) if size >= maximum(job.least, 2) else NO_RESULT)
    emit(space, 1, 1, count, output, block.at)
    return 0


slide_spearman, slide_kendall = Entry(_slide_spearman), Entry(_slide_kendall)
