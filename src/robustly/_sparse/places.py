"""Checks the places of a sparse array's entries: that they lie within it, and that none repeats."""

from typing import Annotated

import numpy as np
from numba import from_dtype, types

from .._core.drivers.shards import Task
from .._jit.entry import family
from .._jit.instructions.memory import cell, row_of, span
from .._jit.instructions.simd import store
from .._jit.types import Ints, IntTable

OUTSIDE, MAY_REPEAT = 1, 2
INDEX_DTYPES = [(np.dtype(np.int32),), (np.dtype(np.int64),)]
_SHARD = 1 << 16
_STAMPED_SHARDS = 8


def vector_of(dtype: np.dtype) -> object:
    """The annotation for indices that are the caller's."""
    return Annotated[np.ndarray, types.Array(from_dtype(dtype), 1, "C", readonly=True)]


def batches_of(bounds: np.ndarray, entries: int) -> np.ndarray:
    """The lines at which shards of about this many entries, or lines, begin; and the end."""
    count = len(bounds) - 1
    marks = bounds.searchsorted(np.arange(entries, bounds[-1], entries))
    return np.union1d(marks, [*range(0, count, entries), count])


@family(lambda: INDEX_DTYPES)
def _checker(dtype: np.dtype) -> Task:
    def check_lines(
        shard: int,
        worker: int,
        batches: Ints,
        bounds: Ints,
        indices: vector_of(dtype),  # type: ignore[valid-type]
        length: int,
        stamps: IntTable,
    ) -> int:
        """With ``stamps``, in which each place notes its last line, the order is no matter."""
        status = 0
        for line in range(batches[shard], batches[shard + 1]):
            own = span(indices, bounds[line], bounds[line + 1] - bounds[line])
            if len(stamps):
                seen = row_of(stamps, shard)
                for i in range(len(own)):
                    place = np.int64(cell(own, i))
                    if not 0 <= place < length:
                        return OUTSIDE
                    status |= MAY_REPEAT * (cell(seen, place) == line + 1)
                    store(seen, place, line + 1)
            elif len(own):
                falls = False
                for i in range(1, len(own)):
                    falls |= cell(own, i) <= cell(own, i - 1)
                outside = cell(own, 0) < 0 or cell(own, len(own) - 1) >= length
                status |= MAY_REPEAT * falls | OUTSIDE * outside
        return status

    return Task(check_lines, dtype.name)


def faults_of(bounds: np.ndarray, indices: np.ndarray, length: int) -> int:
    """Without `MAY_REPEAT` or `OUTSIDE`, each line has distinct places below ``length``."""
    check, count = _checker(indices.dtype), len(indices)
    if not count:
        return 0
    batches, stamps = batches_of(bounds, _SHARD), np.empty((0, 0), np.int64)
    faults = check.run(len(batches) - 1, 0, count // 2, batches, bounds, indices, length, stamps)
    if faults != MAY_REPEAT or length > count:
        return faults
    shards = min(_STAMPED_SHARDS, count // length, len(batches) - 1)
    batches = batches[np.arange(shards + 1) * (len(batches) - 1) // shards]
    stamps = np.zeros((shards, length), np.int64)
    return check.run(shards, 0, count, batches, bounds, indices, length, stamps)


def within(places: np.ndarray, length: int) -> bool:
    return not len(places) or bool(places.min() >= 0 and places.max() < length)
