"""The rank of each point in its window, from 1."""

from math import nan

from ..._core.drivers.binding import Job, Output, emit
from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.bits import small_floats
from ..._jit.instructions.memory import address_of, cell, ints_at, rest, span
from ..._jit.instructions.simd import WIDTH, count_true, load, load_padded, splat, store, where
from ..._jit.types import Floats, Ints, Real
from ..._kernels.block_order import rank_block
from ..._kernels.missing import NO_RESULT, count_present
from .blocks import Block
from .ordered import empty_set, toggled

# The parameters: whether to divide by the count; and how far along its ties a point stands.
AS_SHARE, ALONG_TIES = range(2)


@kernel
def _rank(job: Job, point: Real, below: Real, at_most: Real, count: Real, added: float) -> Real:
    """``added`` is 1 for a point that its window leaves out, which is ranked as if it were in."""
    rank = below + 1 + job.params[ALONG_TIES] * (at_most - below + (added - 1))
    rank = rank / (count + added) if job.params[AS_SHARE] else rank
    return where(count >= job.least, where(point == point, rank, nan), NO_RESULT)


@kernel
def _left_out(block: Block, i: int) -> float:
    return where(block.own + i * block.step < cell(block.stops, i), 0.0, 1.0)


@kernel
def _count_one(job: Job, block: Block, i: int) -> float:
    point = cell(block.values, block.own + i * block.step)
    window = span(block.values, block.starts[i], block.stops[i] - block.starts[i])
    below, at_most, count = 0, 0, 0
    for at in range(0, len(window), WIDTH):
        others = load_padded(window, at, nan)
        below, at_most = below + count_true(others < point), at_most + count_true(others <= point)
        count += count_true(others == others)
    return _rank(job, point, float(below), float(at_most), float(count), _left_out(block, i))


def _by_counting(job: Job, block: Block, space: Floats, output: Output) -> int:
    for i in range(len(block.starts)):
        store(space, i, _count_one(job, block, i))
    emit(space, 1, 1, len(block.starts), output, block.at)
    return 0


def _by_counting_together(job: Job, block: Block, space: Floats, output: Output) -> int:
    """Count windows, eight neighbours at a time."""
    values, width, whole = block.values, block.stops[0], len(block.starts) & -WIDTH
    complete, added = count_present(values) == len(values), _left_out(block, 0)
    for i in range(0, whole, WIDTH):
        points = load(values, block.own + i)
        below, at_most, count = splat(0), splat(0), splat(width if complete else 0)
        for at in range(i, i + width):
            others = load(values, at)
            below += others < points
            at_most += others <= points
        for at in range(i, i if complete else i + width):
            count += load(values, at) == load(values, at)
        counts = small_floats(below), small_floats(at_most), small_floats(count)
        store(space, i, _rank(job, points, counts[0], counts[1], counts[2], added))
    for i in range(whole, len(block.starts)):
        store(space, i, _count_one(job, block, i))
    emit(space, 1, 1, len(block.starts), output, block.at)
    return 0


@kernel
def _find_ties(ordered: Floats, starts: Ints, stops: Ints) -> bool:
    """Whether any values are equal; if so, the run of ranks that shares each rank's value."""
    count, ties = len(ordered), 0
    for rank in range(1, count):
        ties += cell(ordered, rank) == cell(ordered, rank - 1)
    if not ties:
        return False
    start, stop = 0, count
    starts[0], stops[count - 1] = start, stop
    for rank in range(1, count):
        mirrored = count - rank
        start = where(cell(ordered, rank) == cell(ordered, rank - 1), start, rank)
        stop = where(cell(ordered, mirrored) == cell(ordered, mirrored - 1), stop, mirrored)
        store(starts, rank, start)
        store(stops, mirrored - 1, stop)
    return True


def _by_rank_tree(job: Job, block: Block, space: Floats, output: Output) -> int:
    size = (len(block.values) + WIDTH - 1) & -WIDTH
    rank_of = ints_at(address_of(span(space, size, size)), size)
    ordered = span(space, 0, rank_block(block.values, span(space, 0, size), rank_of))
    results = span(space, 2 * size, len(block.starts))
    tie_starts = ints_at(address_of(span(space, 3 * size, size)), size)
    tie_stops = ints_at(address_of(span(space, 4 * size, size)), size)
    tied = _find_ties(ordered, tie_starts, tie_stops)
    members = empty_set(ordered, rest(space, 5 * size), False, False)
    left, entered, count = 0, 0, 0
    for i in range(len(results)):
        while entered < cell(block.stops, i):
            count, entered = count + toggled(members, cell(rank_of, entered), 1), entered + 1
        while left < cell(block.starts, i):
            count, left = count + toggled(members, cell(rank_of, left), -1), left + 1
        at, added = block.own + i * block.step, _left_out(block, i)
        point, rank, below, at_most = cell(block.values, at), cell(rank_of, at), 0, 0
        if rank >= 0:
            below = members.members_below(cell(tie_starts, rank) if tied else rank, count)
            at_most = below + 1 - int(added)
            if tied:
                at_most = members.members_below(cell(tie_stops, rank), count)
        store(results, i, _rank(job, point, float(below), float(at_most), float(count), added))
    emit(results, 1, 1, len(results), output, block.at)
    return 0


def _by_distinct_values(job: Job, block: Block, space: Floats, output: Output) -> int:
    """Dense ranks: only the first of equal values is a member, while the window holds any."""
    size = (len(block.values) + WIDTH - 1) & -WIDTH
    integers = ints_at(address_of(span(space, size, 3 * size)), 3 * size)
    rank_of, firsts, held = span(integers, 0, size), rest(integers, size), rest(integers, 2 * size)
    ordered = span(space, 0, rank_block(block.values, span(space, 0, size), rank_of))
    for rank in range(len(ordered)):
        tied = rank > 0 and ordered[rank] == ordered[rank - 1]
        firsts[rank], held[rank] = firsts[rank - 1] if tied else rank, 0
    results = span(space, 4 * size, len(block.starts))
    members = empty_set(ordered, rest(space, 5 * size), False, False)
    left, entered, count, distinct = 0, 0, 0, 0
    for i in range(len(results)):
        while entered < block.stops[i] or left < block.starts[i]:
            comes = entered < block.stops[i]
            rank, change = rank_of[entered if comes else left], 1 if comes else -1
            entered, left = entered + comes, left + (not comes)
            if rank >= 0:
                count, held[firsts[rank]] = count + change, held[firsts[rank]] + change
                if held[firsts[rank]] == comes:
                    distinct += toggled(members, firsts[rank], change)
        rank, dense = rank_of[block.own + i * block.step], nan
        if rank >= 0:
            dense = 1.0 + members.members_below(firsts[rank], distinct)
            dense /= distinct + (held[firsts[rank]] == 0) if job.params[AS_SHARE] else 1
        results[i] = dense if count >= job.least else NO_RESULT
    emit(results, 1, 1, len(results), output, block.at)
    return 0


by_distinct_values = Entry(_by_distinct_values)
by_counting = Entry(_by_counting)
by_counting_together = Entry(_by_counting_together)
by_rank_tree = Entry(_by_rank_tree, "points")
