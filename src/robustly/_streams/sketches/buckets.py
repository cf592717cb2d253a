"""Counts of values that are rounded to a few significant bits, which needs no logarithm.

After Masson, Rim and Lee (2019), "DDSketch". A bucket's *key* ascends with its value: 0 for zero,
and otherwise the value's sign times its exponent and mantissa, read as one number.
"""

from typing import NamedTuple

import numpy as np

from ..._core.drivers.shards import Task, workers_for
from ..._jit.instructions.bits import bits_of, shift_right
from ..._jit.instructions.memory import cell, row_of, span
from ..._jit.instructions.simd import minimum, store
from ..._jit.types import IntTable, ReadOnlyFloats

TALLIED_VALUES, TALLIED_BITS = 1 << 13, 10  # With fewer values or more bits, keys are sorted.
_SHARD = 1 << 15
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


@Task
def _tally(
    shard: int, worker: int, values: ReadOnlyFloats, bits: int, opened: IntTable, counts: IntTable
) -> int:
    """A page of counts is cleared when it is first needed, so the rest take no memory."""
    is_open, own, slots = row_of(opened, worker), row_of(counts, worker), (1 << bits) + 1
    shift, tiny = _MANTISSA - bits, 0
    for i in range(shard * _SHARD, minimum((shard + 1) * _SHARD, len(values))):
        word = bits_of(cell(values, i))
        page, mantissa = shift_right(word, _MANTISSA), word & ((1 << _MANTISSA) - 1)
        if cell(is_open, page) <= 0:  # The pages of zero never count as open.
            if cell(is_open, page) == 0:
                span(own, page * slots, slots)[:] = 0
                store(is_open, page, 1 if page & (_PAGES // 2 - 1) else -1)
            tiny |= mantissa * (cell(is_open, page) < 0)
        at = page * slots + ((mantissa + (1 << shift >> 1)) >> shift)
        store(own, at, cell(own, at) + 1)
    return _SUBNORMAL * (tiny != 0)


def _tallied(values: np.ndarray, bits: int) -> Buckets | None:
    """None if a value is subnormal, and so has its significant bits elsewhere."""
    shards, cost, slots = -(-len(values) // _SHARD), 2 * len(values), (1 << bits) + 1
    workers = workers_for(shards, cost)
    opened = np.zeros((workers, _PAGES), np.int64)
    counts = np.empty((workers, _PAGES * slots), np.int64)
    values.flags.writeable = False
    if _tally.run(shards, workers, cost, values, bits, opened, counts):
        return None
    pages = np.flatnonzero(opened)
    used = counts.reshape(-1, slots)[pages]
    rows, steps = np.nonzero(used)
    words = (pages[rows] % _PAGES << _MANTISSA) + (steps << _MANTISSA - bits)
    words -= steps >> bits  # The top of a page stays in it, and so stays finite.
    return summed(keys_of(words.view(np.float64), bits), used[rows, steps])


def buckets_of(values: np.ndarray, bits: int) -> Buckets:
    """``values`` is a view of our own."""
    tallies = len(values) >= TALLIED_VALUES and bits <= TALLIED_BITS
    found = _tallied(values, bits) if tallies else None
    return found or Buckets(*np.unique(keys_of(values, bits), return_counts=True))
