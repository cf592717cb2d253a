"""A block of count windows cut into eight strips, which then advance together as one vector."""

from collections.abc import Callable
from math import inf, nan

from numba import types

from ..._core.drivers.binding import Job, Output, emit
from ..._core.drivers.runners import Runner
from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.memory import rest, span, stack_array
from ..._jit.instructions.shuffles import transpose_block
from ..._jit.instructions.simd import (
    WIDTH,
    count_true,
    lane_max,
    load,
    load_padded,
    minimum,
    splat,
    store,
    where,
)
from ..._jit.types import Floats, Real
from ..._kernels.missing import NO_RESULT
from ..._kernels.samples.listed import Columns
from .blocks import Block
from .sorted_window import replace_in_columns

STRIP_STEP = WIDTH * WIDTH
_square = stack_array(types.float64, STRIP_STEP)


@kernel
def _padded(count: int) -> int:
    return (count + STRIP_STEP - 1) & -STRIP_STEP


def strip_space(job: Job, length: int, reach: int) -> int:
    return (2 + job.slots) * _padded(length) + (reach + WIDTH) * WIDTH


@kernel
def into_strips(job: Job, block: Block, space: Floats) -> tuple[Block, Floats, Floats]:
    """The block as vectors, the room for a plane of results a slot, and the space left over.

    Lane ``j`` of vector ``i`` is ``values[j * strip + i]``, or NaN past their end.
    """
    values, padded = block.values, _padded(len(block.starts))
    strip, used = padded >> 3, (1 + job.slots) * padded
    woven = span(space, used, ((strip + block.stops[0] + 7) & -8) * WIDTH)
    for i in range(0, len(woven) >> 3, WIDTH):
        if (WIDTH - 1) * strip + i + WIDTH <= len(values):
            transpose_block(values, i, strip, woven, i * WIDTH, WIDTH)
        else:
            square = _square()
            for lane in range(WIDTH):
                at = minimum(lane * strip + i, len(values))
                store(square, lane * WIDTH, load_padded(values, at, nan))
            transpose_block(square, 0, WIDTH, woven, i * WIDTH, WIDTH)
    starts = span(block.starts, 0, minimum(strip, len(block.starts)))
    strips = Block(woven, starts, block.stops, block.at, block.own, block.step)
    return strips, span(space, padded, job.slots * padded), rest(space, used + len(woven))


@kernel
def emit_strips(job: Job, block: Block, steps: int, space: Floats, output: Output) -> None:
    padded = _padded(len(block.starts))
    direct = len(output.doubles) > 0 and padded == len(block.starts)
    for slot in range(output.width):
        at = slot * output.plane + block.at
        target = rest(output.doubles, at) if direct else space
        for i in range(0, padded >> 3, WIDTH):
            source = padded + (slot * steps + i) * WIDTH
            transpose_block(space, source, WIDTH, target, i, padded >> 3)
        if not direct:
            emit(space, 1, 0, len(block.starts), Output(output.doubles, output.singles, 1, 0), at)


def sorted_strips_space(job: Job, length: int, reach: int) -> int:
    return strip_space(job, length, reach) + (reach + 1 + job.slots) * WIDTH


@kernel
def _of_size(columns: Columns, size: int) -> Columns:
    return Columns(columns.tile, columns.pitch, size)


def evaluator(run: Runner, of_size: Callable[..., object]) -> Callable[..., None]:
    @kernel
    def evaluate(
        job: Job, full: Columns, counts: Real, trial: Floats, results: Floats, pitch: int
    ) -> None:
        """Once for each distinct count of eight sorted windows; with nothing missing, just once."""
        for slot in range(job.slots):
            store(results, slot * pitch, splat(NO_RESULT))
        waiting, size = where(counts >= job.least, counts, 0.0), full.length
        while count_true(waiting > 0):
            count = size if count_true(waiting == size) else int(lane_max(waiting))
            run(of_size(full, count), job.params, trial)
            for slot in range(job.slots):
                earlier = load(results, slot * pitch)
                store(
                    results,
                    slot * pitch,
                    where(counts == count, load(trial, slot * WIDTH), earlier),
                )
            waiting = where(counts == count, 0.0, waiting)

    return evaluate


def bind_sorted_strips(run: Runner) -> Entry:
    evaluate = evaluator(run, _of_size)

    def by_sorted_strips(job: Job, block: Block, space: Floats, output: Output) -> int:
        strips, results, spare = into_strips(job, block, space)
        steps, size = len(strips.starts), block.stops[0]
        windows = span(spare, 0, (size + 1) * WIDTH)
        trial, full = span(spare, len(windows), job.slots * WIDTH), Columns(windows, WIDTH, size)
        for i in range(0, len(windows), WIDTH):
            store(windows, i, splat(inf))
        counts, old = splat(0.0), splat(nan)
        for step in range(1 - size, steps):
            new = load(strips.values, (step + size - 1) * WIDTH)
            counts += where(new == new, 1.0, 0.0) - where(old == old, 1.0, 0.0)
            filled = span(windows, 0, minimum(step + size + 1, size + 1) * WIDTH)
            replace_in_columns(filled, minimum(old, inf), minimum(new, inf))
            if step >= 0:
                old = load(strips.values, step * WIDTH)
                evaluate(job, full, counts, trial, rest(results, step * WIDTH), steps * WIDTH)
        emit_strips(job, block, steps, space, output)
        return 0

    return Entry(by_sorted_strips, run.__name__)
