"""Slides an accumulator over a block: one window at a time, or eight strips side by side."""

from math import nan
from typing import Any

from .._jit.compile import kernel
from .._jit.entry import Entry
from .._jit.memory import rest, span
from .._jit.shuffles import transpose_block
from .._jit.simd import WIDTH, load, splat, store, where
from .._jit.types import Floats, Real
from .._kernels.sliding import Accumulator, State
from .binding import Job, Output, emit
from .tiles import Tiling
from .windows import Block

STRIP_STEP = WIDTH * WIDTH  # Blocks that are cut into strips have a multiple of this length.


def sliding_space(length: int, reach: int, in_strips: bool) -> int:
    return 5 * (length + STRIP_STEP) + 5 * (reach + 2 * WIDTH) * (WIDTH if in_strips else 1)


@kernel
def _scalar_at(cells: Floats, index: int) -> float:
    return span(cells, index, 1)[0]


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
        store(results, i * step, where(enough, first, nan))
        if job.slots > 1:
            store(results, (count + i) * step, where(enough, second, nan))


@kernel
def _interleave(values: Floats, strip: int, woven: Floats) -> None:
    """Lane ``j`` of vector ``i`` becomes ``values[j * strip + i]``, or NaN past their end."""
    for i in range(0, len(woven) >> 3, WIDTH):
        if (WIDTH - 1) * strip + i + WIDTH <= len(values):
            transpose_block(values, i, strip, woven, i * WIDTH, WIDTH)
        else:
            for cell in range(i * WIDTH, (i + WIDTH) * WIDTH):
                at = (cell & 7) * strip + (cell >> 3)
                woven[cell] = values[at] if at < len(values) else nan


def bind_sliding(accumulator: Accumulator, in_strips: bool) -> Entry:
    add, finish = accumulator

    def singly(job: Job, tiling: Tiling, block: Block, space: Floats, output: Output) -> int:
        count = len(block.starts)
        _slide(add, finish, _scalar_at, 0.0, 1, job, block, count, rest(space, 2 * count), space)
        emit(space, 1, count, count, output, block.at)
        return 0

    def by_strips(job: Job, tiling: Tiling, block: Block, space: Floats, output: Output) -> int:
        count = len(block.starts)
        padded = (count + STRIP_STEP - 1) & -STRIP_STEP
        strip = padded >> 3
        results, plain = span(space, 0, 2 * padded), span(space, 2 * padded, 2 * padded)
        woven = span(space, 4 * padded, ((strip + block.stops[0] + 7) & -8) * WIDTH)
        _interleave(block.values, strip, woven)
        strips = Block(woven, block.starts, block.stops, block.by_count, block.at)
        suffixes, steps = rest(space, 4 * padded + len(woven)), strip if strip < count else count
        _slide(add, finish, _vector_at, splat(0.0), WIDTH, job, strips, steps, suffixes, results)
        for slot in range(output.width):
            for i in range(0, strip, WIDTH):
                source = (slot * steps + i) * WIDTH
                transpose_block(results, source, WIDTH, plain, slot * padded + i, strip)
        emit(plain, 1, padded, count, output, block.at)
        return 0

    return Entry(by_strips if in_strips else singly, finish.__name__, no_cpython_wrapper=True)
