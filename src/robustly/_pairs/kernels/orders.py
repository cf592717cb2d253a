"""The order of a sample, and its ranks.

An *order* lists the values that are present from the least, and equal ones from the first. Each
entry is twice a position, plus 1 if that value equals the one before it in the list.
"""

from math import inf, nan
from typing import NamedTuple

from numba import types

from ..._core.drivers.shards import Task
from ..._jit.compile import Builder, Context, Signature, Value, Values, builtin, kernel, routine
from ..._jit.instructions.memory import WORD, cell, prefetch, span, view_of
from ..._jit.instructions.records import as_number
from ..._jit.instructions.simd import minimum, store, where
from ..._jit.types import Floats, Ints
from ..._kernels.block_order import order_block, position_bits, settle_runs, tagged

# The methods. A centred rank is twice its distance from the mean rank.
AVERAGE, MIN, MAX, DENSE, ORDINAL, CENTRED = range(6)
MOST_RANKED = 1 << 30  # A position and the bits that it displaces must fit one word.
SHARD = 1 << 15
_AHEAD = 24


class Ranking(NamedTuple):
    method: int
    size: int  # Of the whole sample.
    divisor: float


@builtin(types.int64[::1])
def as_ints(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """The memory of some floats, as integers."""
    floats = context.make_array(signature.args[0])(context, builder, args[0])
    data = builder.bitcast(floats.data, WORD.as_pointer())
    return view_of(context, builder, signature.return_type, data, [floats.nitems])


@kernel
def _list_order(values: Floats, keys: Floats, width: int) -> int:
    """Turn sorted keys into an order, in place. Gives the number of distinct values."""
    order, positions, last, ties = as_ints(keys), (1 << width) - 1, nan, 0
    for k in range(len(order)):
        prefetch(values, cell(order, minimum(k + _AHEAD, len(order) - 1)) & positions)
        i = cell(order, k) & positions
        tied, last = cell(values, i) == last, cell(values, i)
        store(order, k, 2 * i + tied)
        ties += tied
    return len(order) - ties


@routine
def order_of(values: Floats, space: Floats) -> tuple[Ints, int]:
    """The order, in ``space``, and the number of distinct values. Zeros lose their signs."""
    for i in range(len(values)):
        store(values, i, cell(values, i) + 0.0)
    keys = span(space, 0, order_block(values, space))
    return as_ints(keys), _list_order(values, keys, position_bits(len(values)))


@routine
def write_ranks(order: Ints, before: int, distinct: int, ranking: Ranking, ranks: Floats) -> None:
    """For a part of an order, with this many values and distinct values before it."""
    method, start = ranking.method, 0
    while start < len(order):
        stop, distinct = start + 1, distinct + 1
        while stop < len(order) and cell(order, stop) & 1:
            stop += 1
        low, high = before + start + 1, before + stop
        twice = where(method == MAX, 2 * high, where(method == AVERAGE, low + high, 2 * low))
        twice = where(method == DENSE, 2 * distinct, twice)
        twice = where(method == CENTRED, 2 * (low + high - 1 - ranking.size), twice)
        prefetch(ranks, cell(order, minimum(start + _AHEAD, len(order) - 1)) >> 1)
        while True:
            store(ranks, cell(order, start) >> 1, twice / (2 * ranking.divisor))
            start, twice = start + 1, twice + 2 * (method == ORDINAL)
            if start == stop:
                break


@kernel
def centred_ranks(values: Floats, ranks: Floats, spare: Floats) -> None:
    order, _ = order_of(values, spare)
    write_ranks(order, 0, 0, Ranking(as_number(CENTRED), len(order), 1.0), ranks)


@Task
def tag_values(shard: int, worker: int, values: Floats, keys: Floats) -> int:
    """Missing values become plain NaN, with keys that sort last."""
    width = position_bits(len(values))
    for i in range(shard * SHARD, minimum((shard + 1) * SHARD, len(values))):
        value = cell(values, i) + 0.0
        store(values, i, where(value == value, value, nan))
        store(keys, i, where(value == value, tagged(value, i, width), inf))
    return 0


@Task
def list_parts(
    shard: int, worker: int, values: Floats, keys: Floats, bounds: Ints, distinct: Ints
) -> int:
    """No bound may part two of the sorted keys that agree above their positions."""
    own = span(keys, bounds[shard], bounds[shard + 1] - bounds[shard])
    width = position_bits(len(values))
    settle_runs(values, own, width)
    distinct[shard] = _list_order(values, own, width)
    return 0


@Task
def rank_parts(
    shard: int,
    worker: int,
    order: Ints,
    bounds: Ints,
    distinct: Ints,
    ranking: Ranking,
    ranks: Floats,
) -> int:
    own = span(order, bounds[shard], bounds[shard + 1] - bounds[shard])
    write_ranks(own, bounds[shard], distinct[shard], ranking, ranks)
    return 0
