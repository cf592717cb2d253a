"""Slides an accumulator over a block: one window at a time, or eight strips side by side."""

from typing import Any

from .._jit.compile import kernel
from .._jit.entry import Entry
from .._jit.memory import cell, rest
from .._jit.simd import WIDTH, load, splat, store, where
from .._jit.types import Floats, Real
from .._kernels.missing import NO_RESULT
from .._kernels.moments import has_extremes
from .._kernels.sliding import Accumulator, State
from .._kernels.status import OK, OUT_OF_RANGE
from .binding import Job, Output, emit
from .strips import emit_strips, into_strips, strip_space
from .windows import Block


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


@kernel
def _slide(
    add: Any, finish: Any, fetch: Any, zero: Real, step: int,
    job: Job, block: Block, count: int, suffixes: Floats, results: Floats,
) -> None:  # fmt: skip
    """``fetch`` reads scalars or vectors, which lie ``step`` apart."""
    empty: State = (zero, zero, zero, zero)
    prefix, split, reached = empty, -1, 0
    for i in range(count):
        start, stop = block.starts[i], block.stops[i]
        if start > split:
            suffix, prefix, split, reached = empty, empty, stop, stop
            for length in range(stop - start + 1):
                if length:
                    suffix = add(suffix, fetch(block.values, stop - length))
                at = 4 * length * step
                store(suffixes, at, suffix[0])
                store(suffixes, at + step, suffix[1])
                store(suffixes, at + 2 * step, suffix[2])
                store(suffixes, at + 3 * step, suffix[3])
        while reached < stop:
            prefix, reached = add(prefix, fetch(block.values, reached)), reached + 1
        cells = rest(suffixes, 4 * (split - start) * step)
        suffix = (fetch(cells, 0), fetch(cells, 1), fetch(cells, 2), fetch(cells, 3))
        first, second = finish(suffix, prefix, job.params)
        enough = suffix[0] + prefix[0] >= job.least
        store(results, i * step, where(enough, first, NO_RESULT))
        if job.slots > 1:
            store(results, (count + i) * step, where(enough, second, NO_RESULT))


def bind_sliding(accumulator: Accumulator, in_strips: bool) -> Entry:
    add, finish, squares = accumulator.add, accumulator.finish, accumulator.rescaled is not None

    def singly(job: Job, block: Block, space: Floats, output: Output) -> int:
        count = len(block.starts)
        _slide(add, finish, _scalar_at, 0.0, 1, job, block, count, rest(space, 2 * count), space)
        emit(space, 1, count, count, output, block.at)
        return OUT_OF_RANGE if squares and has_extremes(block.values) else OK

    def by_strips(job: Job, block: Block, space: Floats, output: Output) -> int:
        strips, results, suffixes = into_strips(job, block, space)
        steps = len(strips.starts)
        _slide(add, finish, _vector_at, splat(0.0), WIDTH, job, strips, steps, suffixes, results)
        emit_strips(job, block, steps, space, output)
        return OUT_OF_RANGE if squares and has_extremes(block.values) else OK

    return Entry(by_strips if in_strips else singly, finish.__name__, no_cpython_wrapper=True)
