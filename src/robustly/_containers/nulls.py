"""Nulls as Arrow holds them, a bit each from the lowest; and which results become nulls."""

from typing import Annotated

import numpy as np
from numba import from_dtype, types

from .._jit.compile import kernel
from .._jit.entry import Entry, family
from .._jit.instructions.bits import bits_of, count_bits
from .._jit.instructions.memory import AHEAD, address_of, cell, prefetch, span, stack_array
from .._jit.instructions.simd import WIDTH, absolute, load, store, true_lanes
from .._jit.instructions.widths import row_adder
from .._jit.types import Bytes, Real
from .._kernels.missing import NO_RESULT_BITS

_MARKED = [np.dtype(code) for code in "df"]
_last_values = stack_array(types.float64, WIDTH)


def packed(flags: np.ndarray) -> np.ndarray:
    return np.packbits(flags, None, "little")


def unpacked(bits: np.ndarray, start: int, stop: int) -> np.ndarray:
    """pyarrow and polars take twenty times as long over this."""
    flags = np.unpackbits(bits[start >> 3 :], None, stop - (start & -8), "little")
    return flags[start & 7 :].view(bool)


@kernel
def _mark(vector: Real, nulls: Bytes, at: int) -> tuple[int, int]:
    """Gives how many of eight are null, and the bits of those that are only null or only NaN."""
    own = cell(nulls, at) | true_lanes(bits_of(absolute(vector)) == NO_RESULT_BITS)
    store(nulls, at, own)
    return count_bits(own), own ^ true_lanes(vector != vector)


@family(lambda: [(dtype,) for dtype in _MARKED])
def _marker(dtype: np.dtype) -> Entry:
    results = Annotated[np.ndarray, types.Array(from_dtype(dtype), 1, "C", readonly=True)]
    widened = row_adder(dtype, 1)

    def mark_nulls(values: results, nulls: Bytes) -> tuple[int, int]:
        count, unlike, whole, last = 0, 0, len(values) & -WIDTH, _last_values()
        for i in range(0, whole, WIDTH):
            prefetch(values, i + AHEAD)
            marked, odd = _mark(widened(address_of(span(values, i, WIDTH)), 0), nulls, i >> 3)
            count, unlike = count + marked, unlike | odd
        if whole == len(values):
            return count, unlike
        for i in range(WIDTH):
            store(last, i, cell(values, whole + i) if whole + i < len(values) else 0.0)
        marked, odd = _mark(load(last, 0), nulls, whole >> 3)
        return count + marked, unlike | odd

    return Entry(mark_nulls, dtype.name)


def nulls_among(values: np.ndarray, given: np.ndarray | None) -> tuple[np.ndarray | None, bool]:
    """The bits, if any, of what is no result or is flagged; and whether those are just the NaNs."""
    if given is not None and given.shape != values.shape:
        raise ValueError("x has changed its length; make its groups or windows again")
    if values.dtype not in _MARKED:
        flags = values != values if given is None else (values != values) | given
        return packed(flags) if flags.any() else None, False
    nulls = np.zeros((values.size + 7) >> 3, np.uint8) if given is None else packed(given)
    count, unlike = _marker(values.dtype).call(values, nulls)
    return nulls if count else None, not unlike
