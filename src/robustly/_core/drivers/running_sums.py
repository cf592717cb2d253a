"""Moments that are summed as the values stream by: across neighbouring lanes.

Sums are of deviations from an anchor near the mean, and are corrected at the end (Chan, Golub and
LeVeque 1983). Data whose squares could leave float64 is reported, and left to the general path.
"""

from math import inf, nan
from typing import NamedTuple

from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.bits import bits_of
from ..._jit.instructions.memory import (
    cell,
    floats_at,
    prefetch_at,
    rest,
    row_of,
    span,
)
from ..._jit.instructions.records import read_record, write_record
from ..._jit.instructions.simd import (
    WIDTH,
    count_true,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from ..._jit.types import Floats, FloatTable, Ints, LaidOut, Real, Spaces
from ..._jit.words import by_address
from ..._kernels.missing import NO_RESULT, NO_RESULT_BITS, is_true_nan
from ..._kernels.moments import WIDE, Moments, corrected, square_scale
from ..._kernels.status import HAS_NAN, OK, OUT_OF_RANGE, TOO_FEW
from .binding import Job, Output, emit
from .loading import address_at, gather
from .runners import Runner
from .shards import Task

MOST_LANES = 248  # In a tile: an odd number of cache lines, so its rows use different sets.
BLOCK = 2048
_ROWS = 8  # At least this many are summed in registers.
_ATTEMPTS = 4


class Sums(NamedTuple):
    """For one sample, or a vector of them. A table of these has a row for each field."""

    size: Real
    anchor: Real
    linear: Real  # NaN if a NaN propagates.
    square: Real
    low: Real  # These two are NaN where they were not tracked.
    high: Real


FIELDS = len(Sums._fields)


@kernel
def _no_sums() -> Sums:
    return Sums(splat(0.0), splat(0.0), splat(0.0), splat(0.0), splat(inf), splat(-inf))


class Summed(NamedTuple):
    """Eight samples of which only the moments are known."""

    sums: Sums
    pitch: int

    @kernel
    def moments(self) -> Moments:
        size, anchor, linear, square, low, high = self.sums
        return corrected(size, anchor, linear, square, low, high)

    @kernel
    def slot(self, index: int) -> int:
        return index * self.pitch


def _finisher(job: Job, table: Floats, pitch: int, count: int, results: Floats) -> int:
    raise NotImplementedError


call_finisher = by_address(_finisher)


def bind_sums(run: Runner, count_slot: int) -> Entry:
    def from_sums(job: Job, table: Floats, pitch: int, count: int, results: Floats) -> int:
        status = OK
        for i in range(0, count, WIDTH):
            sums = read_record(_no_sums(), rest(table, i), pitch)
            run(Summed(sums, pitch), job.params, rest(results, i))
            first = load(results, i)
            usual = (first == first) & (sums.size > 0) & (sums.linear == sums.linear)
            for lane in range(i, minimum(i + WIDTH, count) if count_true(usual) < WIDTH else i):
                status |= _explain(table, pitch, lane, results, job.slots, count_slot)
        return status

    return Entry(from_sums, run.__name__)


_ONE = Sums(*[0.0] * FIELDS)


@kernel
def _explain(
    table: Floats, pitch: int, lane: int, results: Floats, slots: int, count_slot: int
) -> int:
    """Mend the results of a sample that is empty or has a NaN, and give its status."""
    sums = read_record(_ONE, rest(table, lane), pitch)
    if sums.size > 0 and sums.linear == sums.linear:
        first = cell(results, lane)
        return (
            OK if first == first else TOO_FEW if bits_of(first) == NO_RESULT_BITS else OUT_OF_RANGE
        )
    for slot in range(slots):
        if slot != count_slot:
            store(results, slot * pitch + lane, nan if sums.size > 0 else NO_RESULT)
    return HAS_NAN if sums.size > 0 else TOO_FEW


@kernel
def _about(sums: Sums, anchor: Real) -> Sums:
    """The same sums about another anchor."""
    shift = anchor - sums.anchor
    linear = sums.linear - sums.size * shift
    square = sums.square - shift * (sums.linear + linear)
    return Sums(sums.size, anchor, linear, square, sums.low, sums.high)


@kernel
def _mean_of(sums: Sums) -> Real:
    mean = sums.anchor + sums.linear / sums.size
    return where(mean == mean, mean, sums.anchor)


@kernel
def _add_rows(sums: Sums, tile: Floats, pitch: int, rows: int, careful: bool, omit: bool) -> Sums:
    """Unless it is ``careful``, every value counts, and a missing one spoils the sums."""
    size, anchor, _, _, low, high = sums
    linear, square = splat(0.0), splat(0.0)
    if careful:
        for row in range(rows):
            x = load(tile, row * pitch)
            counts = x == x if omit else (x == x) | is_true_nan(x)
            size, deviation = where(counts, size + 1, size), where(counts, x - anchor, 0.0)
            linear, square = linear + deviation, square + deviation * deviation
            low, high = minimum(x, low), maximum(x, high)
    else:
        size += rows
        for row in range(rows):
            x = load(tile, row * pitch)
            linear, square = linear + (x - anchor), square + (x - anchor) * (x - anchor)
            low, high = minimum(x, low), maximum(x, high)
    return Sums(size, anchor, sums.linear + linear, sums.square + square, low, high)


@kernel
def _add_block(
    cells: Floats, pitch: int, tile: Floats, row_pitch: int, rows: int, careful: bool, omit: bool
) -> bool:
    """Add a few rows to a vector of lanes. Gives whether care was needed.

    The anchor moves to the mean whenever the new rows have shifted that by much, and they are then
    added again, so the final correction cancels few bits.
    """
    before = read_record(_no_sums(), cells, pitch)
    for attempt in range(_ATTEMPTS):
        after = _add_rows(before, tile, row_pitch, rows, careful, omit)
        far = 4 * after.linear * after.linear > after.size * after.square
        if not careful and count_true(after.linear != after.linear):
            careful = True
        elif attempt < _ATTEMPTS - 1 and count_true(far):
            before = _about(before, where(far, _mean_of(after), before.anchor))
        else:
            break
    write_record(cells, pitch, after)
    return careful


class Pieces(NamedTuple):
    """Piece ``p`` is the rows ``order[bounds[p]:bounds[p + 1]]``, or that range with no order."""

    order: Ints
    bounds: Ints
    lanes: int
    pitch: int  # The lanes in a tile.
    row_pitch: int = 0  # Of the data itself, in values, if its rows can be read in place.


def across_space(job: Job, pitch: int) -> int:
    return BLOCK + (FIELDS + job.slots) * pitch


@kernel
def _sum_tile(
    layout: LaidOut, pieces: Pieces, piece: int, lane: int, omit: bool, space: Floats
) -> int:
    """Leaves a table of `Sums` at the start of ``space``."""
    pitch, count = pieces.pitch, minimum(pieces.pitch, pieces.lanes - lane)
    tile, stop = span(space, FIELDS * pitch, BLOCK), pieces.bounds[piece + 1]
    depth, careful, status = BLOCK // pitch & -_ROWS, len(layout) > 2, OK
    for i in range(0, count, WIDTH):
        write_record(rest(space, i), pitch, _no_sums())
    for row in range(depth if count & (WIDTH - 1) else 0):
        store(tile, row * pitch + (count & -WIDTH), splat(0.0))
    for start in range(pieces.bounds[piece], stop, depth):
        rows, no_index = minimum(depth, stop - start), span(pieces.order, 0, 0)
        source, row_pitch = tile, pitch
        if pieces.row_pitch and count & (WIDTH - 1) == 0:
            row_pitch = pieces.row_pitch
            source = floats_at(address_at(layout, lane, start), (rows - 1) * row_pitch + count)
        elif len(pieces.order):
            for row in range(rows):
                places = pieces.order[start + row], 1, pitch
                gather(layout, (lane, count, 1), places, no_index, rest(tile, row * pitch))
        else:
            gather(layout, (lane, count, 1), (start, rows, pitch), no_index, tile)
        ahead = start + depth
        if len(pieces.order):
            ahead = pieces.order[minimum(ahead, stop - 1)]
        first = address_at(layout, lane, ahead)
        across = address_at(layout, lane + 1, ahead) - first
        down = address_at(layout, lane, ahead + 1) - first
        for i in range(0, count, WIDTH):
            for row in range(rows):  # The next rows arrive while these are summed.
                prefetch_at(first + i * across + row * down)
            careful = _add_block(
                rest(space, i), pitch, rest(source, i), row_pitch, rows, careful, omit
            )
    for i in range(0, count, WIDTH):
        sums = read_record(_no_sums(), rest(space, i), pitch)
        usual = (square_scale(sums.low, sums.high) == 1) & (sums.high < WIDE) & (sums.low > -WIDE)
        status |= OUT_OF_RANGE * (count_true(usual) < WIDTH)
    return status


@Task
def sum_across(
    shard: int,
    worker: int,
    spaces: Spaces,
    finisher: int,
    job: Job,
    layout: LaidOut,
    pieces: Pieces,
    output: Output,
) -> int:
    """With no ``finisher``, the output gets the sums themselves, for `merge_pieces`."""
    tiles = (pieces.lanes + pieces.pitch - 1) // pieces.pitch
    piece, lane, pitch = shard // tiles, shard % tiles * pieces.pitch, pieces.pitch
    space, count = row_of(spaces, worker), minimum(pitch, pieces.lanes - lane)
    status = _sum_tile(layout, pieces, piece, lane, job.omit, space)
    results = rest(space, FIELDS * pitch) if finisher else space
    if finisher:
        status |= call_finisher(finisher, job, space, pitch, count, results)
    emit(results, 1, pitch, count, output, piece * pieces.lanes + lane)
    return status


@Entry
def merge_pieces(sums: Floats, pieces: int, lanes: int, table: FloatTable) -> None:
    """Chan's merge of each lane's pieces, as sums about their common mean."""
    for lane in range(lanes):
        total = Sums(0.0, 0.0, 0.0, 0.0, inf, -inf)
        for piece in range(pieces):
            new = read_record(_ONE, rest(sums, piece * lanes + lane), pieces * lanes)
            if new.size > 0:
                share = new.size / (total.size + new.size)
                anchor = _mean_of(total) + (_mean_of(new) - _mean_of(total)) * share
                a, b = _about(total, anchor), _about(new, anchor)
                low, high = minimum(a.low, b.low), maximum(a.high, b.high)
                total = Sums(
                    a.size + b.size, anchor, a.linear + b.linear, a.square + b.square, low, high
                )
        write_record(span(table, lane, table.size - lane), table.shape[1], total)


@Entry
def finish_sums(finisher: int, job: Job, table: FloatTable, count: int, results: Floats) -> int:
    return call_finisher(finisher, job, span(table, 0, table.size), table.shape[1], count, results)
