"""Slides an accumulator over a block: one window at a time, or eight strips side by side."""

from collections.abc import Callable

from ..._core.drivers.binding import Job, Output, emit
from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.memory import cell, rest
from ..._jit.instructions.records import as_flag, flattened, read_record, write_record
from ..._jit.instructions.simd import (
    WIDTH,
    absolute,
    count_true,
    lane_max,
    load,
    load_padded,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from ..._jit.types import Floats, Real
from ..._kernels.missing import NO_RESULT
from ..._kernels.moments import has_extremes
from ..._kernels.protocols import Accumulator
from ..._kernels.status import OK, OUT_OF_RANGE
from .blocks import Block
from .strips import emit_strips, into_strips, strip_space


def _fields(accumulator: Accumulator) -> int:
    return len(list(flattened(accumulator.empty(0.0))))


def sliding_space(
    accumulator: Accumulator, job: Job, length: int, reach: int, in_strips: bool
) -> int:
    suffixes = _fields(accumulator) * (reach + 2)
    return (
        strip_space(job, length, reach) + suffixes * WIDTH if in_strips else 2 * length + suffixes
    )


@kernel
def _scalar_at(cells: Floats, index: int) -> float:
    return cell(cells, index)


@kernel
def _vector_at(cells: Floats, index: int) -> Real:
    return load(cells, index * WIDTH)


@kernel
def _decline(job: Job, block: Block, strips: Block, suffixes: Floats, results: Floats) -> bool:
    return as_flag(False)


@kernel
def _screened(values: Floats) -> tuple[bool, bool]:
    """Whether no sum of the values could overflow, and whether any is missing."""
    total = greatest = splat(0.0)
    whole = len(values) & -2 * WIDTH
    for i in range(0, whole, 2 * WIDTH):
        first, second = load(values, i), load(values, i + WIDTH)
        total += first + second
        greatest = maximum(absolute(first), maximum(absolute(second), greatest))
    for i in range(whole, len(values), WIDTH):
        last = load_padded(values, i, 0.0)
        total, greatest = total + last, maximum(absolute(last), greatest)
    return lane_max(greatest) * len(values) < 1e300, count_true(total != total) > 0


def _complete_slider(
    accumulator: Accumulator, like: tuple[object, ...], sums: bool
) -> Callable[..., bool]:
    """A gap spoils the ``sums`` of just those windows that hold it."""
    empty, add, finish, *_ = accumulator
    pitch = len(empty(0.0)) * WIDTH

    @kernel
    def slide_complete(
        job: Job, block: Block, strips: Block, suffixes: Floats, results: Floats
    ) -> bool:
        """Gives False, and does nothing, unless the block suits it."""
        width, steps, params = block.stops[0], len(strips.starts), read_record(like, job.params, 1)
        moderate, gaps = _screened(block.values)
        suits = moderate and (not gaps or (sums and width == job.least))
        if width < maximum(job.least, 1) or not suits:
            return as_flag(False)
        period = width + gaps  # With gaps it splits where `slide` does, and so rounds alike.
        write_record(rest(suffixes, width * pitch), WIDTH, empty(splat(0.0)))
        for first in range(0, steps, period):
            suffix = prefix = empty(splat(0.0))
            for i in range(width - 1, -1, -1):
                suffix = add(suffix, _vector_at(strips.values, first + i))
                write_record(rest(suffixes, i * pitch), WIDTH, suffix)
            for i in range(minimum(period, steps - first)):
                if i:
                    prefix = add(prefix, _vector_at(strips.values, first + i + width - 1))
                suffix = read_record(prefix, rest(suffixes, i * pitch), WIDTH)
                result = finish(suffix, prefix, float(width), *params)
                if gaps:
                    result = where(result == result, result, NO_RESULT)
                store(results, (first + i) * WIDTH, result)
        return as_flag(True)

    return slide_complete


def bind_sliding(accumulator: Accumulator, like: tuple[object, ...], in_strips: bool) -> Entry:
    """``like`` has a value of each parameter's type."""
    empty, add, finish, rescaled, complete, extremes, _ = accumulator
    slide_complete = (
        _complete_slider(complete, like, not extremes) if complete and in_strips else _decline
    )
    squares, fields = rescaled is not None, _fields(accumulator)
    fetch, step = (_vector_at, WIDTH) if in_strips else (_scalar_at, 1)

    @kernel
    def slide(zero: Real, job: Job, block: Block, suffixes: Floats, results: Floats) -> None:
        params, count = read_record(like, job.params, 1), len(block.starts)
        prefix, split, reached = empty(zero), -1, 0
        for i in range(count):
            start, stop = cell(block.starts, i), cell(block.stops, i)
            if start > split:
                suffix, prefix, split, reached = empty(zero), empty(zero), stop, stop
                write_record(suffixes, step, suffix)
                for length in range(1, stop - start + 1):
                    suffix = add(suffix, fetch(block.values, stop - length))
                    write_record(rest(suffixes, fields * length * step), step, suffix)
            while reached < stop:
                prefix, reached = add(prefix, fetch(block.values, reached)), reached + 1
            suffix = read_record(prefix, rest(suffixes, fields * (split - start) * step), step)
            first, second = finish(suffix, prefix, *params)
            enough = suffix.size + prefix.size >= job.least
            store(results, i * step, where(enough, first, NO_RESULT))
            if job.slots > 1:
                store(results, (count + i) * step, where(enough, second, NO_RESULT))

    def singly(job: Job, block: Block, space: Floats, output: Output) -> int:
        count = len(block.starts)
        slide(0.0, job, block, rest(space, 2 * count), space)
        emit(space, 1, count, count, output, block.at)
        return OUT_OF_RANGE if squares and has_extremes(block.values) else OK

    def by_strips(job: Job, block: Block, space: Floats, output: Output) -> int:
        strips, results, suffixes = into_strips(job, block, space)
        if not slide_complete(job, block, strips, suffixes, results):
            slide(splat(0.0), job, strips, suffixes, results)
        emit_strips(job, block, len(strips.starts), space, output)
        return OUT_OF_RANGE if squares and has_extremes(block.values) else OK

    return Entry(by_strips if in_strips else singly, finish.__name__)
