"""Data that is read piece by piece, as often as a statistic needs."""

import mmap
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .data import Array, Data
from .gate import admit
from .passes.sample import run_in_passes, runs_in_passes
from .passes.sources import ChunkReader, RereadSource, pieces
from .statistic import Statistic

LARGE_FILE = 1 << 28  # Bytes. The pages of a larger memory map are given back as they are read.


class Stream(Data):
    """Chunks that can be read any number of times. The dtype is known once they have been."""

    shape = (-1,)

    def __init__(self, chunks: Callable[[], Iterable[np.ndarray]]) -> None:
        self.chunks = chunks
        self.dtype = np.dtype(np.float64)

    def with_shape(self) -> Array:
        return self.in_memory()

    def in_memory(self) -> Array:
        raise TypeError(
            "Chunks work in whole-data quantiles, MAD, trimmed means, M-estimators and moments, "
            "without where or weights; for anything else pass an array or a dask array"
        )

    def reduce(
        self,
        statistic: Statistic,
        axes: tuple[int, ...],
        nan_policy: str,
        dtype: np.dtype,
        weights: Any = None,
    ) -> Any:
        if not (runs_in_passes(statistic) and axes and weights is None):
            return super().reduce(statistic, axes, nan_policy, dtype, weights)
        reader = ChunkReader(self.chunks)
        results, status = run_in_passes(statistic, RereadSource(reader), nan_policy == "omit")
        statistic.report(status, nan_policy)
        self.dtype = reader.dtype
        with np.errstate(over="ignore"):
            return results if statistic.result else results.astype(self.dtype)


class MappedFile(Array):
    """A large shared memory map, read so that it does not stay in the process's resident memory."""

    def __init__(self, values: np.memmap) -> None:
        super().__init__(*admit(values))
        self._map: mmap.mmap = values._mmap  # type: ignore[attr-defined]

    @staticmethod
    def suits(x: Any) -> bool:
        shared = isinstance(x, np.memmap) and x.mode in ("r", "r+", "w+")
        return shared and x.nbytes >= LARGE_FILE and hasattr(mmap, "MADV_DONTNEED")

    def _chunks(self) -> Iterator[np.ndarray]:
        for piece in pieces(self.values):
            yield piece
            self._map.madvise(mmap.MADV_DONTNEED)

    def reduce(
        self,
        statistic: Statistic,
        axes: tuple[int, ...],
        nan_policy: str,
        dtype: np.dtype,
        weights: Any = None,
    ) -> Any:
        if len(axes) < len(self.shape) or weights is not None or not runs_in_passes(statistic):
            return super().reduce(statistic, axes, nan_policy, dtype, weights)
        return Stream(self._chunks).reduce(statistic, (0,), nan_policy, dtype).astype(dtype)
