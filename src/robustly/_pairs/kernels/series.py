"""Drivers for samples that are each read by themselves: whole lanes, or the groups along them."""

from math import nan
from typing import NamedTuple

from ..._core.drivers.binding import Output, emit
from ..._core.drivers.loading import gather
from ..._core.drivers.shards import Task
from ..._jit.compile import kernel
from ..._jit.instructions.memory import cell, rest, row_of, span
from ..._jit.instructions.simd import maximum, minimum, store, where
from ..._jit.types import Floats, FloatTable, Ints, LaidOut, Spaces
from ..._kernels.missing import true_nans
from ..._kernels.status import HAS_NAN, OK
from .formulas import PairJob, apply_formula
from .orders import DENSE, SHARD, Ranking, order_of, write_ranks


class Series(NamedTuple):
    """Series ``s`` of a lane is at ``order[starts[s]:stops[s]]``, or that range."""

    order: Ints
    starts: Ints
    stops: Ints


class Shards(NamedTuple):
    batches: Ints  # The series at which shards begin, and the end.
    lanes: int
    per_shard: int  # Lanes,
    together: int  # and how many of them are read at once.
    longest: int  # Longer series are left to the caller.


@kernel
def _share_of(shards: Shards, shard: int) -> tuple[int, int, int, int]:
    """Its range of lanes, and of series."""
    count = len(shards.batches) - 1
    first, batch = shard // count * shards.per_shard, shard % count
    stop = minimum(first + shards.per_shard, shards.lanes)
    return first, stop, shards.batches[batch], shards.batches[batch + 1]


@Task
def reduce_series(
    shard: int,
    worker: int,
    spaces: Spaces,
    job: PairJob,
    series: Series,
    shards: Shards,
    xs: LaidOut,
    ys: LaidOut,
    output: Output,
) -> int:
    space, pitch, status = row_of(spaces, worker), job.room, OK
    held = shards.together * pitch
    x, y, found = span(space, 0, held), span(space, held, held), span(space, 2 * held, job.slots)
    spare, (first, stop, low, high) = rest(space, 2 * held + job.slots), _share_of(shards, shard)
    for number in range(low, high):
        start = series.starts[number]
        length = maximum(series.stops[number] - start, 0)
        for lane in range(first, stop if length <= shards.longest else first, shards.together):
            count = minimum(shards.together, stop - lane)
            gather(xs, (lane, count, pitch), (start, length, 1), series.order, x)
            gather(ys, (lane, count, pitch), (start, length, 1), series.order, y)
            for i in range(count):
                own_x, own_y = span(x, i * pitch, length), span(y, i * pitch, length)
                status |= apply_formula(job, own_x, own_y, spare, found)
                emit(found, 1, 1, 1, output, (lane + i) * len(series.starts) + number)
    return status


@Task
def rank_series(
    shard: int,
    worker: int,
    spaces: Spaces,
    method: int,
    as_share: bool,
    omit: bool,
    series: Series,
    shards: Shards,
    layout: LaidOut,
    ranks: FloatTable,
) -> int:
    space, status, (first, stop, low, high) = row_of(spaces, worker), OK, _share_of(shards, shard)
    for number in range(low, high):
        start = series.starts[number]
        length = series.stops[number] - start
        for lane in range(first, stop if length <= shards.longest else first):
            target = row_of(ranks, lane)
            values = (
                span(space, length, length) if len(series.order) else span(target, start, length)
            )
            gather(layout, (lane, 1, 0), (start, length, 1), series.order, values)
            order, distinct = order_of(values, span(space, 0, length))
            spoilt = len(order) < length and not omit and true_nans(values) > 0
            divisor = float(distinct if method == DENSE else len(order)) if as_share else 1.0
            write_ranks(order, 0, 0, Ranking(method, len(order), divisor), values)
            for i in range(length if len(order) < length else 0):  # A mask's NaN must not get out.
                store(
                    values, i, where(spoilt | (cell(values, i) != cell(values, i)), nan, values[i])
                )
            for i in range(length if len(series.order) else 0):
                store(target, cell(series.order, start + i), cell(values, i))
            status |= HAS_NAN * spoilt
    return status


@Task
def read_series(
    shard: int, worker: int, layout: LaidOut, lane: int, start: int, order: Ints, values: Floats
) -> int:
    """One long series. Gives `HAS_NAN` if it does."""
    own = span(values, shard * SHARD, minimum(SHARD, len(values) - shard * SHARD))
    gather(layout, (lane, 1, 0), (start + shard * SHARD, len(own), 1), order, own)
    return HAS_NAN if true_nans(own) else OK
