"""Ways to give a formula one window at a time: a sorted row, a plain copy, and a rank tree."""

from math import inf, nan

from numba import types

from ..._core.drivers.binding import Job, Output, Rows, blank, call_rows, emit
from ..._core.drivers.runners import Runner
from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.memory import (
    address_of,
    cell,
    ints_at,
    rest,
    short_ints_at,
    span,
    stack_array,
)
from ..._jit.instructions.records import as_flag
from ..._jit.instructions.simd import WIDTH, maximum, minimum
from ..._jit.types import Floats
from ..._kernels.block_order import rank_block
from ..._kernels.missing import NO_RESULT, keep_present
from ..._kernels.moments import summable_scale
from ..._kernels.samples.ranktree import LATEST, ORIGIN, Ranked, RankSet, tree_shape
from ..._kernels.selection import sort
from .blocks import Block
from .sorted_window import replace

_BATCH = 64
_BATCH_VALUES = 3072
_MOST_REPLACEMENTS = 24  # Sorting afresh is quicker than more.
_batch_counts = stack_array(types.int64, _BATCH)


def sorted_row_space(job: Job, reach: int) -> int:
    return _BATCH_VALUES + 2 * (reach + 3 * WIDTH) + _BATCH * job.slots + job.spare + WIDTH


@kernel
def _sort_afresh(window: Floats, row: Floats) -> int:
    count = keep_present(window, row)
    sort(span(row, 0, count))
    for i in range(count, len(row)):
        row[i] = inf
    return count


def _by_sorted_row(job: Job, block: Block, space: Floats, output: Output) -> int:
    values, starts, stops, widest = block.values, block.starts, block.stops, 0
    for i in range(len(starts)):
        widest = maximum(widest, stops[i] - starts[i])
    used = (widest + WIDTH) & -WIDTH
    pitch = used + WIDTH
    batch = maximum(minimum(_BATCH_VALUES // pitch, _BATCH), 1)
    rows, results = span(space, 0, batch * pitch), span(space, batch * pitch, batch * job.slots)
    spare = span(space, len(rows) + len(results), job.spare)
    for i in range(len(rows)):
        rows[i] = inf
    previous, left, entered, present, status = span(rows, 0, pitch), 0, 0, 0, 0
    for first in range(0, len(starts), batch):
        counts = span(_batch_counts(), 0, minimum(batch, len(starts) - first))
        for i in range(len(counts)):
            start, stop, row = starts[first + i], stops[first + i], span(rows, i * pitch, pitch)
            changes = maximum(maximum(start - left, stop - entered), 1)
            if changes > _MOST_REPLACEMENTS or start > entered:
                present = _sort_afresh(span(values, start, stop - start), row)
            else:
                for step in range(changes):
                    old = cell(values, left + step) if left + step < start else nan
                    new = cell(values, entered + step) if entered + step < stop else nan
                    present += int(new == new) - int(old == old)
                    replace(previous, minimum(old, inf), minimum(new, inf), span(row, 0, used))
                    previous = row
            previous, left, entered = row, start, stop
            counts[i] = present if present >= job.least else -present
        windows = Rows(rows, rows, pitch, counts, as_flag(True), job.omit)
        status |= call_rows(job.rows, windows, job.params, spare, results, job.slots)
        emit(results, job.slots, 1, len(counts), output, block.at + first)
    return status


by_sorted_row = Entry(_by_sorted_row)


def copy_space(job: Job, reach: int) -> int:
    return reach + WIDTH + job.slots + job.spare


def _by_copy(job: Job, block: Block, space: Floats, output: Output) -> int:
    """Each window afresh, in the order of the data."""
    results, spare = span(space, 0, job.slots), span(space, job.slots, job.spare)
    row, counts, status = rest(space, job.slots + job.spare), span(_batch_counts(), 0, 1), 0
    for i in range(len(block.starts)):
        window = span(block.values, block.starts[i], block.stops[i] - block.starts[i])
        present = keep_present(window, row)
        counts[0] = present if present >= job.least else -present
        rows = Rows(row, row, 0, counts, as_flag(False), job.omit)
        status |= call_rows(job.rows, rows, job.params, spare, results, job.slots)
        emit(results, job.slots, 1, 1, output, block.at + i)
    return status


by_copy = Entry(_by_copy)


def rank_tree_space(job: Job, values: int) -> int:
    _, words, counters = tree_shape(values)
    return 10 * values + words + counters // 2 + _BATCH * job.slots + 2 * WIDTH + LATEST


@kernel
def empty_set(ordered: Floats, space: Floats, with_sums: bool, with_distances: bool) -> RankSet:
    levels, words, counters = tree_shape(len(ordered))
    huge = len(ordered) > 0 and summable_scale(ordered[0], ordered[len(ordered) - 1]) < 1
    nodes, sums_start = 2 * len(ordered) * with_sums, counters // 2 + words
    used = span(space, 0, sums_start + nodes + nodes * huge + LATEST * with_sums)
    for i in range(len(used)):
        used[i] = 0.0
    bits = ints_at(address_of(rest(used, counters // 2)), words)
    sums, shrunk = span(used, sums_start, nodes), span(used, sums_start + nodes, nodes * huge)
    latest = rest(used, sums_start + nodes + len(shrunk))
    distances = span(space, len(used), 4 * len(ordered) * with_distances)
    if len(distances):
        distances[ORIGIN] = nan
    counted = short_ints_at(address_of(used), counters)
    return RankSet(ordered, bits, counted, levels, sums, shrunk, distances, latest)


def bind_rank_tree(run: Runner, with_sums: bool, with_distances: bool) -> Entry:
    def by_rank_tree(job: Job, block: Block, space: Floats, output: Output) -> int:
        size = (len(block.values) + WIDTH - 1) & -WIDTH
        rank_of = ints_at(address_of(span(space, size, size)), size)
        ordered = span(space, 0, rank_block(block.values, span(space, 0, size), rank_of))
        results = span(space, 2 * size, _BATCH * job.slots)
        members = empty_set(
            ordered, rest(space, 2 * size + len(results)), with_sums, with_distances
        )
        hints, left, entered, present, status = _batch_counts(), 0, 0, 0, 0
        hints[0] = hints[1] = 0
        for first in range(0, len(block.starts), _BATCH):
            count = minimum(_BATCH, len(block.starts) - first)
            starts, stops = span(block.starts, first, count), span(block.stops, first, count)
            for i in range(count):
                while entered < stops[i]:
                    present += toggled(members, cell(rank_of, entered), 1)
                    entered += 1
                while left < starts[i]:
                    present += toggled(members, cell(rank_of, left), -1)
                    left += 1
                out = span(results, i * job.slots, job.slots)
                if present >= job.least:
                    status |= run(Ranked(members, present, hints), job.params, out)
                else:
                    blank(out, -1, 0, NO_RESULT)
            emit(results, job.slots, 1, count, output, block.at + first)
        return status

    return Entry(by_rank_tree, run.__name__)


@kernel
def toggled(members: RankSet, rank: int, change: int) -> int:
    if rank < 0:
        return 0
    members.toggle(rank, change)
    return change
