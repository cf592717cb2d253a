"""Missing values. Masked entries reach kernels as `ABSENT`, a NaN with its own bit pattern."""

from math import nan

import numpy as np

from .._jit.compile import kernel
from .._jit.instructions.bits import bits_of, float_of
from .._jit.instructions.shuffles import pack
from .._jit.instructions.simd import WIDTH, count_true, lane_sum, load, load_padded, splat, store
from .._jit.types import Floats, Real

ABSENT_BITS = 0x7FFD_A5C3_96E1_7B2D
# The result for too little data, which polars and Arrow get as null. Its bits outlast arithmetic
# and float32; as input it is a NaN like any other.
NO_RESULT_BITS = 0x7FFC_A5C0_0000_0000
NO_RESULT = np.int64(NO_RESULT_BITS).view(np.float64).item()


def is_no_result(results: np.ndarray) -> np.ndarray:
    words = np.dtype(f"i{results.itemsize}")
    return results.view(words) & np.iinfo(words).max == results.dtype.type(NO_RESULT).view(words)


@kernel
def is_true_nan(vector: Real) -> Real:
    """NaNs that are in the data, and so follow ``nan_policy``."""
    return (vector != vector) & (bits_of(vector) != ABSENT_BITS)


@kernel
def true_nans(values: Floats) -> int:
    count = 0
    for i in range(0, len(values), WIDTH):
        count += count_true(is_true_nan(load_padded(values, i, 0.0)))
    return count


@kernel
def count_present(values: Floats) -> int:
    counts = splat(0)
    for i in range(0, len(values), WIDTH):
        vector = load_padded(values, i, nan)
        counts += vector == vector
    return lane_sum(counts)


@kernel
def keep_present(values: Floats, target: Floats) -> int:
    """Pack the values that are not missing into ``target``, which may be ``values``."""
    count, whole = 0, len(values) & -WIDTH
    for i in range(0, whole, WIDTH):
        vector = load(values, i)
        count = pack(target, count, vector, vector == vector)
    for i in range(whole, len(values)):
        value = values[i]
        store(target, count, value)
        count += value == value
    return count


@kernel
def absent() -> float:
    return float_of(ABSENT_BITS)
