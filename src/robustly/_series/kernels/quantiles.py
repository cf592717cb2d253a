"""Exponentially weighted quantiles and MADs.

In place of old weights fading, new ones grow. A batch of values is ranked once, together with the
earlier ones that still count, and each step then adds one weight to a tree.
"""

from math import ceil, floor, pi
from typing import Any, NamedTuple

import numpy as np
from numba import types

from ..._core.drivers.shards import Task
from ..._jit.compile import kernel, routine
from ..._jit.entry import family
from ..._jit.instructions.bits import float_of
from ..._jit.instructions.memory import (
    address_of,
    cell,
    floats_at,
    ints_at,
    rest,
    row_of,
    span,
    stack_array,
)
from ..._jit.instructions.records import as_number
from ..._jit.instructions.simd import absolute, fma, maximum, minimum, store
from ..._jit.types import Floats, Ints, IntTable, LaidOut, Spaces
from ..._kernels.block_order import rank_block
from ..._kernels.missing import NO_RESULT, count_present
from ..._kernels.order import NORMAL_IQR, NORMAL_MAD, median_of, quantile_of, raw_mad_of
from ..._kernels.ranks import AVERAGED
from ..._statistics.scoring.scores import score_of
from . import weight_tree
from .decay import Decay, Sharing, step_space
from .lanes import Target, fetch, write
from .weight_tree import weighed, weightless

# A baseline is of the earlier rows: their scale, centre and size or, in one plane, a row's score.
QUANTILES, MAD, BASELINE = range(3)
SHORTEST_HALFLIFE = 1 / 200  # In rows. With any shorter, only the latest value counts as well.
_LONGEST_GAP, _LONGEST_BATCH = 200, 400  # In half-lives, so that weights stay within float64.
_FORGOTTEN = 2.0**-90
_MOSTLY_NEW = 0.9  # After a value with this share of the weight, there is next to no history.
_BLOCK = 256
_block = stack_array(types.float64, _BLOCK)


class Request(NamedTuple):
    fractions: Floats
    method: int
    scale: float  # The MAD's factor, or the floor of a baseline's scale.
    least: int
    recounts: bool  # Whether the values before a long gap count no more towards ``least``.
    width: int
    batch: int  # The most rows.
    room: int  # The most values that are ranked together.

    def space(self) -> int:
        return (3 + self.width) * self.batch + 4 * self.room + weight_tree.space_for(self.room) + 8


class _Space(NamedTuple):
    nodes: Floats
    values: Floats
    weights: Floats
    ordered: Floats
    ranks: Ints
    growths: Floats  # By the number of rows.
    ends: Floats  # For each row of a batch, the number of values in its window; 0 for too few.
    notes: Floats  # Its own value, for a score; or else how many equal weights would be as good.
    results: Floats


class _Past(NamedTuple):
    held: int
    seen: int
    gap: float  # Since the latest value.
    total: float
    concentration: float  # The sum of the squares of each value's share. Kish (1965).


@kernel
def _no_past() -> _Past:
    return _Past(as_number(0), as_number(0), 0.0, 0.0, 1.0)


@kernel
def _divided(space: Floats, request: Request, decay: Decay) -> _Space:
    room, batch = request.room, request.batch
    nodes = len(space) - 4 * room - (3 + request.width) * batch
    by_value, by_row = rest(space, nodes), rest(space, nodes + 4 * room)
    listed = int(minimum(float(batch), _LONGEST_BATCH * decay.halflife + 1))
    return _Space(
        span(space, 0, nodes),
        span(by_value, 0, room),
        span(by_value, room, room),
        span(by_value, 2 * room, room),
        ints_at(address_of(by_value) + 8 * 3 * room, room),
        span(by_row, 0, 0 if len(decay.ticks) else listed),
        span(by_row, batch, batch),
        span(by_row, 2 * batch, batch),
        rest(by_row, 3 * batch),
    )


@kernel
def _growth(age: float, halflife: float) -> float:
    """Whole half-lives are taken out first, so that the error does not grow with the age."""
    whole = floor(age / halflife)
    return np.exp2(fma(-whole, halflife, age) / halflife) * float_of((whole + 1023) << 52)


@kernel
def _first_needed(layout: IntTable, lane: int, start: int, decay: Decay, wanted: int) -> int:
    """A position from which there are enough values before ``start``, or its group's first."""
    first = cell(decay.edges, decay.group_at(start))
    while start > first and wanted > 0:
        count = minimum(_BLOCK, start - first)
        start -= count
        address = fetch(layout, lane, start, decay.order, span(_block(), 0, count))
        wanted -= count_present(floats_at(address, count))
    return start


@kernel
def _weigh_batch(
    layout: IntTable,
    lane: int,
    start: int,
    stop: int,
    decay: Decay,
    request: Request,
    past: _Past,
    space: _Space,
    earlier_only: bool,
) -> tuple[_Past, int, float]:
    """Append values and their weights. Also gives where it stopped, and how far weights grew."""
    held, count, gap, total, concentration = past
    halflife, uneven = decay.halflife, len(decay.ticks) > 0
    longest = _LONGEST_GAP * halflife if uneven else float(ceil(_LONGEST_GAP * halflife))
    age, drift, grown, row, values, steps = 0.0, 1.0, 1.0, 0, _block(), step_space()
    while start + row < stop and age <= _LONGEST_BATCH * halflife:
        if row % _BLOCK == 0:
            buffer = span(_block(), 0, minimum(_BLOCK, stop - start - row))
            values = floats_at(fetch(layout, lane, start + row, decay.order, buffer), len(buffer))
            if uneven:
                decay.read_steps(start + row, span(steps, 0, len(buffer)))
        value = cell(values, row % _BLOCK)
        if earlier_only:
            store(space.ends, row, held * (count >= request.least))
            store(space.notes, row, value if request.width == 1 else 1 / concentration)
        if value == value or not decay.ignore_na:
            gap += cell(steps, row % _BLOCK) if uneven else 1.0
        if value == value:
            age += minimum(gap, longest)
            listed = age < len(space.growths)
            grown = cell(space.growths, int(age)) if listed else _growth(age, halflife)
            share = 1.0
            if held and not decay.adjust:
                fading = np.exp2(-gap / halflife) if uneven or gap != 1 else 1 - decay.alpha
                share = 1 - fading if decay.timed else decay.alpha / (fading + decay.alpha)
                if gap != 1 and not decay.timed:
                    drift *= fading + decay.alpha
            grown *= drift
            store(space.values, held, value)
            store(space.weights, held, grown * share)
            held, count, gap = held + 1, count + 1, 0.0
            if earlier_only:
                total += grown * share
                share *= grown / total
                concentration = (1 - share) * (1 - share) * concentration + share * share
                count = 1 if request.recounts and share > _MOSTLY_NEW else count
        if not earlier_only:
            store(space.ends, row, held * (count >= request.least))
        row += 1
    return _Past(held, count, gap, total, concentration), start + row, grown


@kernel
def _carried(past: _Past, space: _Space, memory: int, grown: float) -> _Past:
    """Only the values that still count, with the latest back at a weight of about 1."""
    first = maximum(past.held - memory, 0)
    while first < past.held - 1 and cell(space.weights, first) < _FORGOTTEN * grown:
        first += 1
    for i in range(past.held - first):
        store(space.values, i, cell(space.values, first + i))
        store(space.weights, i, cell(space.weights, first + i) / grown)
    return _Past(past.held - first, past.seen, past.gap, past.total / grown, past.concentration)


@routine
def _scale_without_mad(sample: Any, center: float, latest: float) -> float:
    """As for other scores of flat data. No one value, which may weigh ``latest``, decides it."""
    if 4 * latest < sample.total:
        spread = quantile_of(sample, 0.75, AVERAGED) - quantile_of(sample, 0.25, AVERAGED)
        if spread > 0:
            return spread / NORMAL_IQR
    tied = sample.weight_at(center)
    off = sample.total - tied
    if off <= latest * (1 + 1e-9):
        return 0.0
    middle = tied + 0.5 * (off - latest)
    return sample.deviation_pair(center, middle, middle)[0] * off / sample.total * (pi / 2) ** 0.5


@kernel
def _answer(
    sample: Any, request: Request, latest: float, note: float, results: Floats, kind: int
) -> None:
    if kind == QUANTILES:
        for slot in range(request.width):
            quantile = quantile_of(sample, cell(request.fractions, slot), request.method)
            store(results, slot * request.batch, quantile)
        return
    center = median_of(sample)
    mad = absolute(raw_mad_of(sample, center))
    if kind == MAD:
        store(results, 0, mad * request.scale)
        return
    scale = maximum(request.scale, mad * NORMAL_MAD)
    if request.recounts and request.scale == 0 and 2 * latest > (1 - 1e-9) * sample.total:
        scale = NO_RESULT  # One value outweighs the rest, so the MAD says nothing.
    elif scale == 0:
        scale = _scale_without_mad(sample, center, latest)
    if request.width == 1:
        store(results, 0, score_of(note, scale, center))
    else:
        store(results, 0, scale)
        store(results, request.batch, center)
        store(results, 2 * request.batch, note)


@kernel
def _answer_batch(
    space: _Space, held: int, first: int, stop: int, request: Request, kind: int
) -> None:
    """For these of its rows."""
    ordered = span(space.ordered, 0, held)
    rank_block(span(space.values, 0, held), ordered, space.ranks)
    tree, added, results = weightless(ordered, space.nodes), 0, space.results
    for row in range(first, stop):
        end = int(cell(space.ends, row))
        for i in range(added, end):
            tree.add(cell(space.ranks, i), cell(space.weights, i))
        if end:
            added, latest, note = end, cell(space.weights, end - 1), cell(space.notes, row)
            _answer(weighed(tree), request, latest, note, rest(results, row), kind)
        else:
            for slot in range(request.width):
                store(results, slot * request.batch + row, NO_RESULT)


@family(lambda: [(kind,) for kind in (QUANTILES, MAD, BASELINE)])
def ranker(kind: int) -> Task:
    def rank(
        shard: int,
        worker: int,
        spaces: Spaces,
        layout: LaidOut,
        decay: Decay,
        sharing: Sharing,
        request: Request,
        target: Target,
    ) -> int:
        (start, stop), (first, last) = sharing.positions_of(shard), sharing.lanes_of(shard)
        space, edges = _divided(row_of(spaces, worker), request, decay), decay.edges
        for rows in range(len(space.growths)):
            store(space.growths, rows, _growth(float(rows), decay.halflife))
        for lane in range(first, last):
            at = _first_needed(layout, lane, start, decay, maximum(decay.memory, request.least))
            group, past = decay.group_at(at), _no_past()
            while at < stop:
                if cell(edges, group + 1) == at:
                    group, past = group + 1, _no_past()
                end = minimum(minimum(stop, cell(edges, group + 1)), at + request.batch)
                past, end, grown = _weigh_batch(
                    layout, lane, at, end, decay, request, past, space, kind == BASELINE
                )
                skipped = maximum(start - at, 0)
                if at + skipped < end:
                    _answer_batch(space, past.held, skipped, end - at, request, kind)
                    for slot in range(request.width):
                        own = span(
                            space.results, slot * request.batch + skipped, end - at - skipped
                        )
                        write(target, slot, lane, at + skipped, decay.order, own)
                past, at = _carried(past, space, decay.memory, grown), end
        return 0

    return Task(rank, ("quantiles", "mad", "baseline")[kind])
