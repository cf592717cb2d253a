"""The operations on data, as lazy dask graphs."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from .._drivers.windows.blocks import Windows
from .._engine.data import Array, Data, Elementwise, Planes
from .._engine.footprints import Footprint
from .._engine.gate import admit, result_dtype
from .._engine.groups import Grouping
from .._engine.passes.sample import runs_in_passes
from .._engine.pointwise import Pointwise
from .._engine.statistic import Statistic
from .._engine.windows import Rolled
from .dask_passes import Passes, on_one_thread


def _beside(results: np.ndarray, block: np.ndarray) -> np.ndarray:
    return results.reshape(-1, *[1] * block.ndim)


def _masked(values: np.ndarray, flags: np.ndarray) -> np.ndarray:
    return np.ma.MaskedArray(values, ~np.broadcast_to(flags, values.shape))


def _masked_like(values: np.ndarray, block: np.ndarray) -> np.ndarray:
    return np.ma.MaskedArray(values, np.ma.getmaskarray(block))


def _lazy(array: Any) -> Any:
    """dask divides by zero when it chooses chunks for an empty array."""
    if 0 in getattr(array, "shape", ()):
        return da.from_array(np.empty(array.shape, array.dtype), -1)
    return da.asarray(array)


def blockwise(function: Callable[..., Any], dtype: Any, *arrays: Any) -> Any:
    """Apply a function to blocks that broadcast against those of the first array."""
    index = tuple(range(arrays[0].ndim))
    pairs = [item for array in arrays for item in (array, index[len(index) - array.ndim :])]
    meta = np.empty((0,) * len(index), dtype)
    return da.blockwise(function, index, *pairs, dtype=dtype, meta=meta, token="robustly")


def _reduce_block(
    statistic: Statistic, axes: Any, nan_policy: str, dtype: Any, block: Any, weights: Any = None
) -> Any:
    planes = Array(*admit(block)).reduce(statistic, axes, nan_policy, dtype, weights)
    return np.expand_dims(planes, [axis + 1 for axis in axes])


def _group_block(
    statistic: Statistic,
    axis: int,
    groups: Grouping,
    nan_policy: str,
    dtype: Any,
    block: Any,
    weights: Any = None,
) -> Any:
    return Array(*admit(block)).reduce_groups(statistic, axis, groups, nan_policy, dtype, weights)


def _whole_block(function: Callable[..., np.ndarray], block: Any, *others: Any) -> Any:
    return function(Array(*admit(block)), *others)


def _roll_block(
    statistic: Rolled, axis: int, windows: Windows, least: int, dtype: Any, block: Any
) -> Any:
    return Array(*admit(block)).roll(statistic, axis, windows, least, dtype)


def _map_block(
    function: Elementwise, dtypes: Sequence[Any], which: int, block: Any, *operands: Any
) -> Any:
    return Array(*admit(block)).map(function, dtypes, *operands)[which]


def _score_block(
    pointwise: Pointwise, dtype: np.dtype, which: int, block: Any, *operands: Any
) -> Any:
    return on_one_thread(Array(*admit(block)).score, pointwise, dtype, operands)[which]


class DaskData(Data):
    is_lazy = True

    def __init__(self, array: Any) -> None:
        if array.size == 0:  # dask cannot line up or recut the chunks of nothing.
            array = _lazy(np.empty(array.shape, array.dtype))
        self.array, self.shape, self.dtype = array, array.shape, result_dtype(array.dtype)

    def in_memory(self) -> Array:
        return Array(*admit(self.array.compute()))

    def with_shape(self) -> "DaskData":
        if math.isnan(self.array.size):
            raise ValueError("this needs the chunk sizes of x; call x.compute_chunk_sizes() first")
        return self

    def blocks(self) -> Iterable[Array]:
        return (DaskData(block).in_memory() for block in self.array.blocks.ravel())

    def only(self, where: Any) -> "DaskData":
        array = self.with_shape().array
        return DaskData(blockwise(_masked, array.dtype, array, _lazy(where)))

    def with_values(self, values: Any) -> "DaskData":
        return DaskData(blockwise(_masked_like, values.dtype, values, self.array))

    def _reduce_whole(self, statistic: Statistic, nan_policy: str, dtype: np.dtype) -> Any:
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
        self, work: Callable[..., Any], width: int, dtype: Any, chunks: Any, *arrays: Any
    ) -> Any:
        meta = np.empty((0,) * (1 + len(chunks)), dtype)
        task = partial(on_one_thread, work)
        return da.map_blocks(
            task,
            *arrays,
            new_axis=0,
            chunks=((width,), *chunks),
            dtype=dtype,
            meta=meta,
            token="robustly",
        )

    def reduce(
        self,
        statistic: Statistic,
        axes: tuple[int, ...],
        nan_policy: str,
        dtype: np.dtype,
        weights: Any = None,
    ) -> Any:
        if statistic.given is not None:
            raise TypeError(
                f"{statistic.given.name} must be one number for dask input; got an array"
            )
        if len(axes) == self.array.ndim and weights is None and runs_in_passes(statistic):
            return self._reduce_whole(statistic, nan_policy, dtype)
        array = self.with_shape().array
        if array.size == 0:
            return da.from_array(super().reduce(statistic, axes, nan_policy, dtype, weights), -1)
        if any(array.numblocks[axis] > 1 for axis in axes):
            array = array.rechunk({a: -1 if a in axes else "auto" for a in range(array.ndim)})
        arrays = [array] if weights is None else [array, da.asarray(weights).rechunk(array.chunks)]
        chunks = [(1,) if axis in axes else sizes for axis, sizes in enumerate(array.chunks)]
        work = partial(_reduce_block, statistic, axes, nan_policy, dtype)
        planes = self._planes(work, statistic.width, dtype, chunks, *arrays)
        return planes[
            (slice(None), *[0 if axis in axes else slice(None) for axis in range(array.ndim)])
        ]

    def _in_whole_lanes(self, axis: int) -> Any:
        array = self.with_shape().array
        sizes = {a: -1 if a == axis else "auto" for a in range(array.ndim)}
        return array.rechunk(sizes) if array.numblocks[axis] > 1 else array

    def reduce_groups(
        self,
        statistic: Statistic,
        axis: int,
        groups: Grouping,
        nan_policy: str,
        dtype: np.dtype,
        weights: Any = None,
    ) -> Any:
        if not (self.with_shape().array.size and len(groups.keys)):
            planes = super().reduce_groups(statistic, axis, groups, nan_policy, dtype, weights)
            return da.from_array(planes, -1)
        array = self._in_whole_lanes(axis)
        arrays = [array] if weights is None else [array, da.asarray(weights).rechunk(array.chunks)]
        chunks = [(len(groups.keys),) if a == axis else own for a, own in enumerate(array.chunks)]
        work = partial(_group_block, statistic, axis, groups, nan_policy, dtype)
        return self._planes(work, statistic.width, dtype, chunks, *arrays)

    def along(
        self, axis: int, function: Callable[[Array], np.ndarray], width: int, dtype: np.dtype
    ) -> Any:
        if not self.with_shape().array.size:
            return da.from_array(super().along(axis, function, width, dtype), -1)
        array = self._in_whole_lanes(axis)
        return self._planes(partial(_whole_block, function), width, dtype, array.chunks, array)

    def condensed(
        self, sides: Mapping[int, int], function: Callable[..., Any], planes: Planes, *others: Any
    ) -> Any:
        array = self.with_shape().array
        if not array.size or not planes.per_box:
            others = tuple(map(np.asarray, others))
            return da.from_array(super().condensed(sides, function, planes, *others), -1)
        cut = [a for a, side in sides.items() if any(n % side for n in array.chunks[a][:-1])]
        if cut:
            sizes = {a: max(array.chunksize[a] // sides[a], 1) * sides[a] for a in cut}
            free = [axis for axis in range(array.ndim) if axis not in sides]
            array = array.rechunk(dict.fromkeys(free, "auto") | sizes)
        chunks = [
            tuple(-(-n // sides[a]) * planes.per_box for n in own) if a in sides else own
            for a, own in enumerate(array.chunks)
        ]
        arrays = [array, *[da.asarray(other).rechunk(array.chunks) for other in others]]
        work = partial(_whole_block, function)
        return self._planes(work, planes.width, planes.dtype, chunks, *arrays)

    def overlapping(
        self, footprint: Footprint, function: Callable[[Array], Any], width: int, dtype: np.dtype
    ) -> Any:
        array = self.with_shape().array
        if not array.size:
            return da.from_array(super().overlapping(footprint, function, width, dtype), -1)
        depths = {axis: side // 2 for axis, side in enumerate(footprint.flags.shape)}
        array = array.rechunk({a: -1 for a in depths if 2 * depths[a] >= array.shape[a]})
        depths = {axis: depth * (array.numblocks[axis] > 1) for axis, depth in depths.items()}
        boundary = "periodic" if footprint.wraps else "none"
        array = da.overlap.overlap(array, depths, boundary)
        planes = self._planes(partial(_whole_block, function), width, dtype, array.chunks, array)
        margins = {0: 0} | {axis + 1: depth for axis, depth in depths.items()}
        return da.overlap.trim_internal(planes, margins, boundary)

    def thinned(self, axis: int, step: int) -> "DaskData":
        return DaskData(self.array[(*[slice(None)] * axis, slice(None, None, step))])

    def roll(
        self, statistic: Rolled, axis: int, windows: Windows, least: int, dtype: np.dtype
    ) -> Any:
        array, depth = self.with_shape().array, max(windows.back, windows.ahead, 0)
        if array.size == 0:
            return da.from_array(super().roll(statistic, axis, windows, least, dtype), -1)
        if windows.step > 1:
            array, count = self._in_whole_lanes(axis), -(-array.shape[axis] // windows.step)
            chunks = [(count,) if a == axis else own for a, own in enumerate(array.chunks)]
            work = partial(_roll_block, statistic, axis, windows, least, dtype)
            return self._planes(work, statistic.width, dtype, chunks, array)
        if not windows.by_count or 2 * depth >= array.shape[axis]:
            array, depth = array.rechunk({axis: -1}), 0
        if depth:
            array = da.overlap.overlap(array, {axis: depth}, "none")
        work = partial(_roll_block, statistic, axis, windows, least, dtype)
        planes = self._planes(work, statistic.width, dtype, array.chunks, array)
        return da.overlap.trim_internal(planes, {axis + 1: depth}, "none") if depth else planes

    def score(
        self, pointwise: Pointwise, dtype: np.dtype, operands: Sequence[Any]
    ) -> Sequence[Any]:
        arrays = [self.array, *map(_lazy, operands)]
        return [
            blockwise(partial(_score_block, pointwise, dtype, which), kind, *arrays)
            for which, kind in enumerate(pointwise.dtypes(dtype))
        ]

    def map(self, function: Elementwise, dtypes: Sequence[Any], *operands: Any) -> Sequence[Any]:
        arrays = [self.array, *map(_lazy, operands)]
        return [
            blockwise(partial(_map_block, function, dtypes, which), dtype, *arrays)
            for which, dtype in enumerate(dtypes)
        ]
