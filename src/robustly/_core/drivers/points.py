"""Formulas that turn each point, with its sample's statistics, into results of the same shape."""

from collections.abc import Callable
from math import nan
from typing import NamedTuple

from numba import types

from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.memory import (
    address_of,
    bytes_at,
    cell,
    floats_at,
    prefetch,
    prefetch_at,
    rest,
    row_of,
    singles_at,
    span,
    stack_array,
)
from ..._jit.instructions.records import read_record, write_record
from ..._jit.instructions.simd import WIDTH, count_true, load_padded, maximum, minimum, store, where
from ..._jit.types import LENGTH, Floats, FloatTable, IntTable, LaidOut, ShortInts, Singles, Spaces
from ..._jit.words import by_address
from ..._kernels.status import ALARM, OK
from .loading import block_address, gather
from .shards import Task

BLOCK = 512
BLOCKS_PER_SHARD = 64
MOST_RESULTS = 6
ADDRESS, ITEMSIZE = range(2)  # The columns of `Scoring.targets`.
ALARMS = 0  # In its first row: whether a last result, which is not kept, is an alarm.
_point_space = stack_array(types.float64, 3 * BLOCK)
_result_space = stack_array(types.float64, MOST_RESULTS * BLOCK)


class Scoring(NamedTuple):
    formula: int  # Its address, or 0 for none.
    params: Floats
    targets: LaidOut  # A row for each flat array of results, after one that may ask for `ALARM`.


def _prototype(
    x: Floats, first: Floats, second: Floats, params: Floats, target: int, results: Floats
) -> int:
    """``target`` is where the first result is bound for, which is fetched meanwhile."""
    raise NotImplementedError


_call_formula = by_address(_prototype)


def bind_points(formula: Callable[..., object], like: tuple[float, ...]) -> Entry:
    def points(
        x: Floats, first: Floats, second: Floats, params: Floats, target: int, results: Floats
    ) -> int:
        others = read_record(like, params, 1)
        for i in range(0, len(x), WIDTH):
            prefetch(x, i + BLOCK)
            prefetch_at(target + 8 * i)
            value = load_padded(x, i, 0.0)
            value = where(value == value, value, nan)  # A mask's own NaN must not get out.
            given = value, load_padded(first, i, 1.0), load_padded(second, i, 0.0)
            write_record(rest(results, i), BLOCK, formula(*given, *others))
        return OK

    return Entry(points, formula.__name__)


@kernel
def score_block(scoring: Scoring, x: Floats, first: Floats, second: Floats, at: int) -> int:
    """Score up to `BLOCK` points, and write their results from position ``at``."""
    results, status, count = _result_space(), OK, len(x)
    target = scoring.targets[1, ADDRESS] + at * scoring.targets[1, ITEMSIZE]
    _call_formula(scoring.formula, x, first, second, scoring.params, target, results)
    for slot in range(len(scoring.targets) - 1):
        source, size = span(results, slot * BLOCK, count), scoring.targets[slot + 1, ITEMSIZE]
        address = scoring.targets[slot + 1, ADDRESS] + at * size
        if size == 8:
            _convert(source, floats_at(address, count))
        elif size == 4:
            _convert(source, singles_at(address, count))
        else:
            flags = bytes_at(address, count)
            for i in range(count):
                store(flags, i, cell(source, i) != 0)
    alarms = span(results, (len(scoring.targets) - 1) * BLOCK, count * scoring.targets[0, ALARMS])
    for i in range(0, len(alarms), WIDTH):
        status |= ALARM * (count_true(load_padded(alarms, i, 0.0) != 0) > 0)
    return status


@kernel
def _convert(source: Floats, target: Floats | Singles) -> None:
    for i in range(len(source)):
        store(target, i, cell(source, i))


@kernel
def _read(layout: IntTable, lane: int, lanes: int, start: int, buffer: Floats) -> int:
    """Where a block is: part of one lane, or several whole ones."""
    if lanes == 1:
        return block_address(layout, lane, start, buffer)
    length = layout[0, LENGTH]
    gather(layout, (lane, lanes, length), (0, length, 1), span(layout, 0, 0), buffer)
    return address_of(buffer)


class Coded(NamedTuple):
    """Operands for a vector whose points each belong to a group."""

    codes: ShortInts
    pairs: FloatTable  # A row for each code.


@Task
def score_points(
    shard: int,
    worker: int,
    _: Spaces,
    lanes: int,
    scoring: Scoring,
    layout: LaidOut,
    firsts: LaidOut,
    seconds: LaidOut,
    coded: Coded,
) -> int:
    """Each point has two numbers: from layouts like the data's, or else by its code."""
    length, space, status = layout[0, LENGTH], _point_space(), OK
    together, cuts = maximum(BLOCK // length, 1), (length + BLOCK - 1) // BLOCK
    even = firsts[1, -1] == 0 and seconds[1, -1] == 0  # Along a lane, so they are read once.
    blocks = (lanes + together - 1) // together * cuts
    for block in range(shard * BLOCKS_PER_SHARD, minimum((shard + 1) * BLOCKS_PER_SHARD, blocks)):
        lane, start = block // cuts * together, block % cuts * BLOCK
        taken = minimum(together, lanes - lane)
        count, at = taken * minimum(BLOCK, length - start), lane * length + start
        x = floats_at(_read(layout, lane, taken, start, span(space, 0, count)), count)
        first, second = span(space, BLOCK, count), span(space, 2 * BLOCK, count)
        if len(coded.codes):
            for i in range(count):
                pair = row_of(coded.pairs, cell(coded.codes, at + i))
                first[i], second[i] = cell(pair, 0), cell(pair, 1)
        elif start == 0 or block == shard * BLOCKS_PER_SHARD or not even:
            first = floats_at(_read(firsts, lane, taken, start, first), count)
            second = floats_at(_read(seconds, lane, taken, start, second), count)
        status |= score_block(scoring, x, first, second, at)
    return status
