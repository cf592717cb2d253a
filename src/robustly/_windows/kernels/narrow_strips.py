"""Sorted strips in the data's own width: two or four groups of eight advance as one vector."""

from math import inf, nan
from typing import NamedTuple

import numba
import numpy as np
from numba import types

from ..._core.drivers.binding import Job, Output
from ..._core.drivers.runners import Runner
from ..._jit.compile import kernel
from ..._jit.entry import Entry
from ..._jit.instructions.memory import address_of, array_at, rest, span, stack_array
from ..._jit.instructions.simd import (
    WIDTH,
    lane_max,
    load,
    load_padded,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from ..._jit.instructions.widths import load_widened, store_narrowed
from ..._jit.types import Floats, Real
from ..._kernels.samples.listed import Columns
from .blocks import Block
from .sorted_window import replace_in_columns
from .strips import STRIP_STEP, emit_strips, evaluator, into_strips, strip_space

_count_space = stack_array(types.float64, 4 * WIDTH)


class Cells(NamedTuple):
    dtype: str
    groups: int
    greatest: float  # It also stands for no value.


CELLS = _SINGLES, _SHORTS = Cells("float32", 2, inf), Cells("int16", 4, 32767.0)


def cells_for(dtype: np.dtype) -> Cells | None:
    if not np.can_cast(dtype, np.float32):
        return None
    return _SINGLES if dtype.kind == "f" else _SHORTS


class _NarrowColumns(NamedTuple):
    """As `Columns`, whose values are ``shift`` more than their cells."""

    tile: Floats
    pitch: int
    length: int
    shift: float

    middle, locate, prepare = Columns.middle, Columns.locate, Columns.prepare
    size, order_pair, rank_sum = Columns.size, Columns.order_pair, Columns.rank_sum
    deviation, deviation_pair = Columns.deviation, Columns.deviation_pair
    anticipate, moments, power_sums = Columns.anticipate, Columns.moments, Columns.power_sums

    @kernel
    def slot(self, index: int) -> int:
        return index * WIDTH

    @kernel
    def row(self, rank: int) -> Real:
        return load_widened(self.tile, rank * self.pitch) + self.shift


@kernel
def _of_size(columns: _NarrowColumns, size: int) -> _NarrowColumns:
    return _NarrowColumns(columns.tile, columns.pitch, size, columns.shift)


@kernel
def _shift_for(values: Floats) -> float:
    """Only uint16 needs one to fit int16."""
    highs = splat(0.0)
    for i in range(0, len(values), WIDTH):
        highs = maximum(load_padded(values, i, 0.0), highs)
    return 32768.0 if lane_max(highs) > _SHORTS.greatest else -0.0


@kernel
def _group_of(block: Block, group: int, count: int) -> Block:
    """Groups have the same ``count`` of windows, so the last ones may overlap."""
    first = minimum(group * count, len(block.starts) - count)
    values, starts = (
        span(block.values, first, count + block.stops[0] - 1),
        span(block.starts, 0, count),
    )
    return Block(values, starts, block.stops, block.at + first, block.own, block.step)


def narrow_space(job: Job, cells: Cells, length: int, reach: int) -> int:
    return cells.groups * strip_space(job, length, reach) + (reach + 3 + job.slots) * WIDTH


def bind_narrow_strips(run: Runner, cells: Cells) -> Entry:
    evaluate, (_, groups, greatest), pitch = evaluator(run, _of_size), cells, cells.groups * WIDTH
    cells_at, shifts = array_at(numba.from_dtype(np.dtype(cells.dtype))), cells == _SHORTS

    def by_narrow_strips(job: Job, block: Block, space: Floats, output: Output) -> int:
        size, count = block.stops[0], (len(block.starts) + groups - 1) // groups
        count = minimum((count + STRIP_STEP - 1) & -STRIP_STEP, len(block.starts))
        held = cells_at(address_of(span(space, 0, (size + 3) * WIDTH)), (size + 3) * pitch)
        leaving, entering, windows = held, rest(held, pitch), rest(held, 2 * pitch)
        trial = span(space, (size + 3) * WIDTH, job.slots * WIDTH)
        rooms, counts = rest(space, (size + 3 + job.slots) * WIDTH), _count_space()
        room, shift = len(rooms) // groups & -WIDTH, _shift_for(block.values) if shifts else -0.0
        woven = results = steps = 0
        for group in range(groups):
            own = span(rooms, group * room, room)
            strips, found, _ = into_strips(job, _group_of(block, group, count), own)
            woven, steps = (address_of(strips.values) - address_of(own)) >> 3, len(strips.starts)
            results = (address_of(found) - address_of(own)) >> 3
            store(counts, group * WIDTH, splat(0.0))
        for i in range(0, len(held), WIDTH):
            store_narrowed(held, i, splat(greatest))
        for step in range(1 - size, steps):
            for group in range(groups):
                values, at = rest(rooms, group * room + woven), group * WIDTH
                new = load(values, (step + size - 1) * WIDTH)
                old = load(values, (step - 1) * WIDTH) if step > 0 else splat(nan)
                change = where(new == new, 1.0, 0.0) - where(old == old, 1.0, 0.0)
                store(counts, at, load(counts, at) + change)
                store_narrowed(entering, at, minimum(new - shift, greatest))
                store_narrowed(leaving, at, minimum(old - shift, greatest))
            filled = span(windows, 0, minimum(step + size + 1, size + 1) * pitch)
            replace_in_columns(filled, load(leaving, 0), load(entering, 0))
            for group in range(groups if step >= 0 else 0):
                full = _NarrowColumns(rest(windows, group * WIDTH), pitch, size, shift)
                found = rest(rooms, group * room + results + step * WIDTH)
                evaluate(job, full, load(counts, group * WIDTH), trial, found, steps * WIDTH)
        for group in range(groups):
            own = span(rooms, group * room, room)
            emit_strips(job, _group_of(block, group, count), steps, own, output)
        return 0

    return Entry(by_narrow_strips, f"{run.__name__}_{cells.dtype}")
