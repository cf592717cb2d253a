"""Counts of values that are rounded to a few significant bits, which needs no logarithm.

After Masson, Rim and Lee (2019), "DDSketch". A bucket's *key* ascends with its value: 0 for zero,
and otherwise the value's sign times its exponent and mantissa, read as one number.
"""

from math import inf, nan
from typing import NamedTuple

import numpy as np
from numba import types

from ..._core.data.arrays import Array
from ..._core.data.gate import admit
from ..._core.drivers.binding import NO_INTS
from ..._core.drivers.loading import block_address
from ..._core.drivers.shards import Task, workers_for
from ..._jit.compile import kernel
from ..._jit.instructions.bits import bits_of, shift_right
from ..._jit.instructions.memory import AHEAD, cell, floats_at, prefetch, row_of, span, stack_array
from ..._jit.instructions.shuffles import pack
from ..._jit.instructions.simd import (
    WIDTH,
    lane_max,
    lane_min,
    load_padded,
    maximum,
    minimum,
    splat,
    store,
)
from ..._jit.types import LENGTH, Floats, FloatTable, Ints, IntTable, LaidOut
from ..._kernels.missing import true_nans

TALLIED_VALUES, TALLIED_BITS = 1 << 13, 10  # With fewer values or more bits, keys are sorted.
_SHARD, _BLOCK = 1 << 15, 1 << 10
_block_space = stack_array(types.float64, _BLOCK + WIDTH)
_MANTISSA = 52
_PAGES = 1 << 12  # One for each sign and exponent.
_LEAST_EXPONENT, _INFINITE_EXPONENT = -1074, 1025  # As in frexp, and one less than the least.
_SUBNORMAL = 1


class Buckets(NamedTuple):
    keys: np.ndarray  # Ascending.
    counts: np.ndarray


def infinite_key(bits: int) -> int:
    return (_INFINITE_EXPONENT - _LEAST_EXPONENT) << bits


def keys_of(values: np.ndarray, bits: int) -> np.ndarray:
    """Halves round away from zero, and nothing rounds to infinity."""
    finite = np.isfinite(values)
    fractions, exponents = np.frexp(np.where(finite, abs(values), 1.0))
    steps = (np.ldexp(fractions, bits + 2).astype(np.int64) + 1 >> 1) - (1 << bits)
    keys = ((exponents.astype(np.int64) - _LEAST_EXPONENT) << bits) + steps
    keys = np.where(finite, np.minimum(keys, infinite_key(bits) - 1), infinite_key(bits))
    return np.where(values > 0, keys, np.where(values < 0, -keys, 0))


def values_of(keys: np.ndarray, bits: int) -> np.ndarray:
    exponents, steps = np.divmod(abs(keys), 1 << bits)
    powers = (exponents + _LEAST_EXPONENT - bits - 1).astype(np.int32)
    with np.errstate(over="ignore", under="ignore"):
        return np.sign(keys) * np.ldexp(steps + float(1 << bits), powers)


def summed(keys: np.ndarray, counts: np.ndarray) -> Buckets:
    """Of keys in any order, which may repeat."""
    order = keys.argsort(kind="stable")
    keys = keys[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1))
    return Buckets(keys[firsts], np.add.reduceat(counts[order], firsts))


def joined(a: Buckets, b: Buckets) -> Buckets:
    if len(a.keys) and len(b.keys):
        return summed(*map(np.concatenate, zip(a, b, strict=True)))
    return a if len(a.keys) else b


def buckets_of(values: np.ndarray, bits: int) -> Buckets:
    if not len(values):
        return Buckets(NO_INTS, NO_INTS)
    return Buckets(*np.unique(keys_of(values, bits), return_counts=True))


@kernel
def _count(values: Floats, bits: int, is_open: Ints, counts: Ints) -> int:
    """A page of counts is cleared when it is first needed, so the rest take no memory."""
    slots, shift, tiny = (1 << bits) + 1, _MANTISSA - bits, 0
    for i in range(len(values)):
        word = bits_of(cell(values, i))
        page, mantissa = shift_right(word, _MANTISSA), word & ((1 << _MANTISSA) - 1)
        if cell(is_open, page) <= 0:  # The pages of zero never count as open.
            if cell(is_open, page) == 0:
                span(counts, page * slots, slots)[:] = 0
                store(is_open, page, 1 if page & (_PAGES // 2 - 1) else -1)
            tiny |= mantissa * (cell(is_open, page) < 0)
        at = page * slots + ((mantissa + (1 << shift >> 1)) >> shift)
        store(counts, at, cell(counts, at) + 1)
    return _SUBNORMAL * (tiny != 0)


@Task
def _tally(
    shard: int,
    worker: int,
    layout: LaidOut,
    bits: int,
    opened: IntTable,
    counts: IntTable,
    seen: FloatTable,
) -> int:
    """A shard's row of ``seen`` gets its least and greatest values, and its number of NaNs."""
    buffer, kept = _block_space(), _block_space()
    stop, lows, highs = minimum((shard + 1) * _SHARD, layout[0, LENGTH]), splat(inf), splat(-inf)
    status, nans = 0, 0
    for start in range(shard * _SHARD, stop, _BLOCK):
        size, present = minimum(_BLOCK, stop - start), 0
        block = floats_at(block_address(layout, 0, start, span(buffer, 0, size)), size)
        for i in range(0, size, WIDTH):  # Each is read once, so the extremes suit the counts.
            prefetch(block, i + AHEAD)
            vector = load_padded(block, i, nan)
            lows, highs = minimum(vector, lows), maximum(vector, highs)
            present = pack(kept, present, vector, vector == vector)
        nans += true_nans(block) if present < size else 0
        own = row_of(opened, worker), row_of(counts, worker)
        status |= _count(span(kept, 0, present), bits, *own)
    seen[shard, 0], seen[shard, 1], seen[shard, 2] = lane_min(lows), lane_max(highs), nans
    return status


def tallied(batch: np.ndarray, bits: int) -> tuple[Buckets, float, float, int] | None:
    """The buckets of a large batch, its extremes and its number of NaNs.

    None if its keys should be sorted, as when a subnormal value has its significant bits elsewhere.
    """
    if batch.size < TALLIED_VALUES or bits > TALLIED_BITS:
        return None
    layout = Array(*admit(batch)).lay_out(tuple(range(batch.ndim)))
    shards, cost, slots = -(-layout.length // _SHARD), 2 * layout.length, (1 << bits) + 1
    workers, seen = workers_for(shards, cost), np.empty((shards, 3))
    opened = np.zeros((workers, _PAGES), np.int64)
    counts = np.empty((workers, _PAGES * slots), np.int64)
    if _tally.run(shards, workers, cost, layout.table, bits, opened, counts, seen):
        return None
    pages = np.flatnonzero(opened.any(axis=0))
    used = counts.reshape(workers, _PAGES, slots)[:, pages]
    used = np.einsum("wps,wp->ps", used, abs(opened[:, pages]))  # The others were never cleared.
    rows, steps = np.nonzero(used)
    words = (pages[rows] << _MANTISSA) + (steps << _MANTISSA - bits)
    words -= steps >> bits  # The top of a page stays in it, and so stays finite.
    found = summed(keys_of(words.view(np.float64), bits), used[rows, steps])
    return found, seen[:, 0].min().item(), seen[:, 1].max().item(), int(seen[:, 2].sum())
