"""Slides an accumulator over a block: one window at a time, or eight strips side by side."""

from typing import Any

from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.memory import cell, rest
from ..._jit.records import read_record, write_record
from ..._jit.simd import WIDTH, load, splat, store, where
from ..._jit.types import Floats, Real
from ..._kernels.missing import NO_RESULT
from ..._kernels.moments import has_extremes
from ..._kernels.status import OK, OUT_OF_RANGE
from ..binding import Job, Output, emit
from .blocks import Block
from .sliding import Accumulator
from .strips import emit_strips, into_strips, strip_space


def sliding_space(job: Job, length: int, reach: int, in_strips: bool) -> int:
    if in_strips:
        return strip_space(job, length, reach) + 4 * (reach + 2) * WIDTH
    return 2 * length + 4 * (reach + 2)


@kernel
def _scalar_at(cells: Floats, index: int) -> float:
    return cell(cells, index)


@kernel
def _vector_at(cells: Floats, index: int) -> Real:
    return load(cells, index * WIDTH)


def bind_sliding(accumulator: Accumulator, like: tuple[Any, ...], in_strips: bool) -> Entry:
    """``like`` has a value of each parameter's type."""
    empty, add, finish, rescaled = accumulator
    squares, fields = rescaled is not None, len(empty(0.0))
    fetch, step = (_vector_at, WIDTH) if in_strips else (_scalar_at, 1)

    @kernel
    def slide(zero: Real, job: Job, block: Block, suffixes: Floats, results: Floats) -> None:
        params, count = read_record(like, job.params, 1), len(block.starts)
        prefix, split, reached = empty(zero), -1, 0
        for i in range(count):
            start, stop = block.starts[i], block.stops[i]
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
        slide(splat(0.0), job, strips, suffixes, results)
        emit_strips(job, block, len(strips.starts), space, output)
        return OUT_OF_RANGE if squares and has_extremes(block.values) else OK

    return Entry(by_strips if in_strips else singly, finish.__name__, no_cpython_wrapper=True)
