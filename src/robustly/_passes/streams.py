"""Data that is read piece by piece, as often as a statistic needs."""

import mmap
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from .._core.data.arrays import Array, Data
from .._core.data.gate import admit
from .._core.statistic import Statistic, cast
from .sample import run_in_passes
from .sources import ChunkReader, RereadSource, pieces

LARGE_FILE = 1 << 28  # Bytes. The pages of a larger memory map are given back as they are read.


class Stream(Data):
    """Chunks that can be read any number of times. The dtype is known once they have been."""

    shape, is_reread = (-1,), True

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

    def in_passes(self, statistic: Statistic, nan_policy: str, dtype: np.dtype) -> np.ndarray:
        reader = ChunkReader(self.chunks)
        results, status = run_in_passes(statistic, RereadSource(reader), nan_policy == "omit")
        statistic.report(status, nan_policy)
        self.dtype = reader.dtype
        return results if statistic.result else cast(results, self.dtype)


class MappedFile(Array):
    """A large shared memory map, read so that it does not stay in the process's resident memory."""

    is_reread = True

    def __init__(self, values: np.memmap) -> None:
        super().__init__(*admit(values))
        self._map: mmap.mmap = values._mmap  # type: ignore[attr-defined]

    @staticmethod
    def suits(x: object) -> bool:
        if not isinstance(x, np.memmap) or x.mode not in ("r", "r+", "w+"):
            return False
        return x.nbytes >= LARGE_FILE and hasattr(mmap, "MADV_DONTNEED")

    def _chunks(self) -> Iterator[np.ndarray]:
        for piece in pieces(self.values):
            yield piece
            self._map.madvise(mmap.MADV_DONTNEED)

    def in_passes(self, statistic: Statistic, nan_policy: str, dtype: np.dtype) -> np.ndarray:
        return Stream(self._chunks).in_passes(statistic, nan_policy, dtype).astype(dtype)
