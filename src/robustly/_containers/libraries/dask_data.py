"""The operations on data, as lazy dask graphs."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import dask.array as da
import numpy as np
from numpy.typing import DTypeLike

from ..._core.data.arrays import Array, Data, Elementwise, Planes, Work
from ..._core.data.gate import admit, result_dtype
from ..._core.data.layout import Shape
from ..._core.statistic import Statistic
from ..._core.types import Plane
from .dask_passes import Passes, on_one_thread


def _beside(results: np.ndarray, block: np.ndarray) -> np.ndarray:
    return results.reshape(-1, *[1] * block.ndim)


def _masked(values: np.ndarray, flags: np.ndarray) -> np.ndarray:
    return np.ma.MaskedArray(values, ~np.broadcast_to(flags, values.shape))


def _masked_like(values: np.ndarray, block: np.ndarray) -> np.ndarray:
    return np.ma.MaskedArray(values, np.ma.getmaskarray(block))


def _lazy(array: Plane) -> Plane:
    """dask divides by zero when it chooses chunks for an empty array."""
    if 0 in getattr(array, "shape", ()):
        return da.from_array(np.empty(array.shape, array.dtype), -1)
    return da.asarray(array)


def blockwise(function: Callable[..., object], dtype: DTypeLike, *arrays: Plane) -> Plane:
    """Apply a function to blocks that broadcast against those of the first array."""
    index = tuple(range(arrays[0].ndim))
    pairs = [item for array in arrays for item in (array, index[len(index) - array.ndim :])]
    meta = np.empty((0,) * len(index), dtype)
    return da.blockwise(function, index, *pairs, dtype=dtype, meta=meta, token="robustly")


def _whole_block(work: Work, block: np.ndarray, *others: np.ndarray) -> np.ndarray:
    return work(Array(*admit(block)), *others)


def _with_axes(axes: Sequence[int], work: Work, *arrays: object) -> np.ndarray:
    return np.expand_dims(work(*arrays), [axis + 1 for axis in axes])


def _one_result(work: Elementwise, which: int, block: np.ndarray, *operands: Plane) -> np.ndarray:
    return on_one_thread(work, Array(*admit(block)), *operands)[which]


class DaskData(Data):
    is_lazy = is_reread = True

    def __init__(self, array: Plane) -> None:
        if array.size == 0:  # dask cannot line up or recut the chunks of nothing.
            array = _lazy(np.empty(array.shape, array.dtype))
        self.array, self.shape, self.dtype = array, array.shape, result_dtype(array.dtype)

    def in_memory(self) -> Array:
        return Array(*admit(self.array.compute()))

    def with_shape(self) -> "DaskData":
        if math.isnan(self.array.size):
            raise ValueError(
                "this needs the chunk sizes of x; call x.compute_chunk_sizes() first, or pass a "
                "Series as x.to_dask_array(lengths=True)"
            )
        return self

    def blocks(self) -> Iterable[Array]:
        return (DaskData(block).in_memory() for block in self.array.blocks.ravel())

    def only(self, where: Plane) -> "DaskData":
        array = self.with_shape().array
        return DaskData(blockwise(_masked, array.dtype, array, _lazy(where)))

    def with_values(self, values: Plane) -> "DaskData":
        return DaskData(blockwise(_masked_like, values.dtype, values, self.array))

    def in_passes(self, statistic: Statistic, nan_policy: str, dtype: np.dtype) -> Plane:
        array, meta = self.array, np.empty(0, dtype)
        passes, seed = Passes(array, statistic, nan_policy, dtype), np.zeros(statistic.width)
        results = da.map_blocks(passes, da.from_array(seed, -1), meta=meta, token="robustly")
        distributed = sys.modules.get("distributed")
        if distributed is None or not distributed.futures_of(array):
            return results
        # A cluster frees persisted chunks that no task awaits, and it cannot see the passes yet.
        index = tuple(range(1, array.ndim + 1))
        copies = da.blockwise(
            _beside,
            (0, *index),
            results,
            (0,),
            array,
            index,
            dtype=dtype,
            adjust_chunks=dict.fromkeys(index, 1),
            meta=np.empty((0,) * (array.ndim + 1), dtype),
        )
        return copies.max(axis=index)

    def _planes(
        self, work: Work, width: int, dtype: np.dtype, chunks: Sequence[Shape], *arrays: Plane
    ) -> Plane:
        first, *others = arrays
        return da.map_blocks(
            partial(on_one_thread, _whole_block, work),
            first,
            *[da.asarray(other).rechunk(first.chunks) for other in others],
            new_axis=0,
            chunks=((width,), *chunks),
            dtype=dtype,
            meta=np.empty((0,) * (1 + len(chunks)), dtype),
            token="robustly",
        )

    def in_lanes(
        self,
        lengths: Mapping[int, int | None],
        work: Work,
        width: int,
        dtype: np.dtype,
        *others: Plane,
    ) -> Plane:
        array = self.with_shape().array
        if not array.size or 0 in lengths.values():
            return da.from_array(work(self.in_memory(), *map(np.asarray, others)), -1)
        if any(array.numblocks[axis] > 1 for axis in lengths):
            array = array.rechunk({a: -1 if a in lengths else "auto" for a in range(array.ndim)})
        gone = [axis for axis, length in lengths.items() if length is None]
        chunks = [(lengths[a] or 1,) if a in lengths else own for a, own in enumerate(array.chunks)]
        work = partial(_with_axes, gone, work)
        planes = self._planes(work, width, dtype, chunks, array, *others)
        return planes[(slice(None), *[0 if a in gone else slice(None) for a in range(array.ndim)])]

    def condensed(
        self, sides: Mapping[int, int], work: Work, planes: Planes, *others: Plane
    ) -> Plane:
        array = self.with_shape().array
        if not array.size or not planes.per_box:
            return da.from_array(work(self.in_memory(), *map(np.asarray, others)), -1)
        cut = [a for a, side in sides.items() if any(n % side for n in array.chunks[a][:-1])]
        if cut:
            sizes = {a: max(array.chunksize[a] // sides[a], 1) * sides[a] for a in cut}
            free = [axis for axis in range(array.ndim) if axis not in sides]
            array = array.rechunk(dict.fromkeys(free, "auto") | sizes)
        chunks = [
            tuple(-(-n // sides[a]) * planes.per_box for n in own) if a in sides else own
            for a, own in enumerate(array.chunks)
        ]
        return self._planes(work, planes.width, planes.dtype, chunks, array, *others)

    def overlapping(
        self,
        depths: Mapping[int, int],
        work: Work,
        width: int,
        dtype: np.dtype,
        wraps: bool,
        *others: Plane,
    ) -> Plane:
        array = self.with_shape().array
        if not array.size:
            return da.from_array(work(self.in_memory(), *others), -1)
        array = array.rechunk({a: -1 for a in depths if 2 * depths[a] >= array.shape[a]})
        depths = {a: depths.get(a, 0) * (count > 1) for a, count in enumerate(array.numblocks)}
        boundary = "periodic" if wraps else "none"
        alike = [array, *[other.rechunk(array.chunks) for other in others]]
        arrays = [da.overlap.overlap(own, depths, boundary) for own in alike]
        planes = self._planes(work, width, dtype, arrays[0].chunks, *arrays)
        margins = {0: 0} | {axis + 1: depth for axis, depth in depths.items()}
        return da.overlap.trim_internal(planes, margins, boundary)

    def thinned(self, axis: int, step: int) -> "DaskData":
        return DaskData(self.array[(*[slice(None)] * axis, slice(None, None, step))])

    def pointwise(
        self, work: Elementwise, dtypes: Sequence[DTypeLike], *operands: Plane
    ) -> Sequence[Plane]:
        arrays = [self.array, *map(_lazy, operands)]
        return [
            blockwise(partial(_one_result, work, which), dtype, *arrays)
            for which, dtype in enumerate(dtypes)
        ]
