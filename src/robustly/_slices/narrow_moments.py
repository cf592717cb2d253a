"""Moments of lanes of narrow data, which is loaded in its own width and summed as float64.

The corrected two-pass algorithm of Chan, Golub and LeVeque (1983). Its first pass is skipped if a
lane's ends guess its mean well. Squares of such data always fit float64.
"""

from collections.abc import Callable
from math import inf

import numpy as np

from .._core.data.layout import Arrays, Layout
from .._core.drivers.binding import Job, Output, emit
from .._core.drivers.loading import address_at
from .._core.drivers.running_sums import FIELDS, Sums, call_finisher
from .._core.drivers.shards import Task
from .._core.statistic import Form
from .._jit.entry import Entry, family
from .._jit.instructions.memory import reader, rest, row_of, span
from .._jit.instructions.records import write_record
from .._jit.instructions.simd import (
    WIDTH,
    floored,
    lane_max,
    lane_min,
    lane_sum,
    maximum,
    minimum,
    splat,
    store,
)
from .._jit.instructions.widths import row_adder
from .._jit.types import LENGTH, Floats, LaidOut, Spaces
from .._jit.words import by_address
from .._kernels.compensated import Compensated
from .._kernels.status import OK, OUT_OF_RANGE
from .streamed import finisher_of

DTYPES = [np.dtype(code) for code in "f?bBhHiI"]
SHORTEST = 64
_STEP, _BLOCK = 2 * WIDTH, 512
_SHARD_VALUES = 1 << 15


def _prototype(address: int, length: int, sums: Floats) -> int:
    """Writes `Sums`, a vector apart. Gives `OUT_OF_RANGE` instead if a value is not finite."""
    raise NotImplementedError


_call_summer = by_address(_prototype)


@family(lambda: [(dtype,) for dtype in DTYPES])
def _summer(dtype: np.dtype) -> Entry:
    size, eight = dtype.itemsize, row_adder(dtype, 1)
    one, is_whole = reader(dtype.kind, size, False), dtype.kind != "f"

    def sum_lane(address: int, length: int, sums: Floats) -> int:
        whole = length & -_STEP
        anchor = lane_sum(eight(address, 0) + eight(address + (length - WIDTH) * size, 0)) / _STEP
        for _ in range(2):
            lows = highs = eight(address, 0)
            linears = squares = Compensated(0.0, 0.0)
            for start in range(0, whole, _BLOCK):
                linear = square = splat(0.0)
                for i in range(start, minimum(start + _BLOCK, whole), _STEP):
                    a, b = eight(address + i * size, 0), eight(address + (i + WIDTH) * size, 0)
                    lows, highs = minimum(minimum(a, b), lows), maximum(maximum(a, b), highs)
                    a, b = a - anchor, b - anchor
                    linear, square = linear + (a + b), square + (a * a + b * b)
                linears = linears.plus(lane_sum(linear), 0.0)
                squares = squares.plus(lane_sum(square), 0.0)
                if not squares.total < inf:
                    return OUT_OF_RANGE
            low, high = lane_min(lows), lane_max(highs)
            for i in range(whole, length):
                x = one(address, i * size)
                low, high, x = minimum(x, low), maximum(x, high), x - anchor
                linears, squares = linears.plus(x, 0.0), squares.plus(x * x, 0.0)
            found = Sums(float(length), anchor, linears.rounded(), squares.rounded(), low, high)
            write_record(sums, WIDTH, found)
            if 2 * found.linear * found.linear <= length * found.square:
                break
            anchor += found.linear / length
            if is_whole:  # Deviations of few bits have exact squares.
                anchor = floored(anchor * _STEP + 0.5) / _STEP
        return OK if found.square < inf else OUT_OF_RANGE

    return Entry(sum_lane, dtype.name)


@Task
def sum_lanes(
    shard: int,
    worker: int,
    spaces: Spaces,
    summer: int,
    finisher: int,
    per_shard: int,
    job: Job,
    output: Output,
    layout: LaidOut,
) -> tuple[int, float]:
    """Gives the status, and a lone lane's first result, rounded as the output's are."""
    space, status = row_of(spaces, worker), OK
    table, results = span(space, 0, FIELDS * WIDTH), rest(space, FIELDS * WIDTH)
    stop = minimum((shard + 1) * per_shard, output.plane)
    for i in range(0, len(table), WIDTH):
        store(table, i, splat(1.0))
    for first in range(shard * per_shard, stop, WIDTH):
        count = minimum(WIDTH, stop - first)
        for i in range(count):
            address = address_at(layout, first + i, 0)
            if _call_summer(summer, address, layout[0, LENGTH], rest(table, i)):
                return OUT_OF_RANGE, 0.0
        status |= call_finisher(finisher, job, table, WIDTH, count, results)
        emit(results, 1, WIDTH, count, output, first)
    return status, np.float64(np.float32(results[0])) if len(output.singles) else results[0]


def suits(form: Form, layout: Layout) -> bool:
    plain = layout.in_runs and layout.dtype in DTYPES and not form.per_slice
    return plain and layout.length >= SHORTEST and form.estimator.streams


def summing(form: Form, dtype: np.dtype, omit: bool) -> tuple[int, int, int, Job]:
    """The space that `sum_lanes` needs, its two addresses, and its job."""
    addresses = _summer(dtype).address, finisher_of(form.estimator).address
    return (FIELDS + form.slots) * WIDTH, *addresses, Job(0, 0, form.slots, 0, omit, 1)


def by_sums(form: Form, layout: Layout, omit: bool, table: Arrays) -> Callable[..., int]:
    """A `Run`, which leaves data that is not finite to another way."""
    (space, *addresses, job), lanes = summing(form, layout.dtype, omit), layout.lanes
    per_shard = max(_SHARD_VALUES // layout.length, 1)
    cost, fixed = lanes * layout.length // 5, job[:-1]
    launch = sum_lanes.planned(-(-lanes // per_shard), cost, space, *addresses, per_shard)
    return lambda statistic, arrays, _, out: launch((*fixed, statistic.params), out, table + arrays)
