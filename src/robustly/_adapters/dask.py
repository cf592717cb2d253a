"""dask collections. Results are lazy, and dask schedules all of the work."""

import contextlib
import contextvars
import math
import sys
import uuid
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from types import FrameType
from typing import Any

import dask
import dask.array as da
import dask.local
import dask.threaded
import numpy as np
from dask.base import tokenize
from dask.task_spec import Task, TaskRef

from .._drivers.windows.blocks import Windows
from .._engine.checks import brief
from .._engine.data import Array, Data, Elementwise
from .._engine.gate import admit, refuse_dtype, result_dtype
from .._engine.groups import Grouping
from .._engine.passes.sample import run_in_passes, runs_in_passes
from .._engine.passes.sources import RereadSource, merge_in_pairs, summarise_chunk
from .._engine.passes.steps import Pass
from .._engine.pointwise import Pointwise
from .._engine.statistic import Statistic
from .._jit import threads
from .box import Box
from .unwrap import unwrap

_FAN_IN = 16


def _on_one_thread(function: Callable[..., Any], *args: Any) -> Any:
    """dask already has a task on every core."""
    context = contextvars.copy_context()
    context.run(threads.limit.set, 1)
    with np.errstate(all="ignore"):
        return context.run(function, *args)


def _merge_all(step: Pass, *summaries: Any) -> Any:
    return _on_one_thread(merge_in_pairs, step.merge, summaries)


class _Passes:
    """A task that runs one graph a pass, since only the data decides how many there will be."""

    def __init__(self, array: Any, statistic: Statistic, nan_policy: str, dtype: np.dtype) -> None:
        self.graph = dict(array.__dask_optimize__(array.dask, array.__dask_keys__()))
        self.keys = list(dask.core.flatten(array.__dask_keys__()))
        self.statistic, self.nan_policy, self.dtype = statistic, nan_policy, dtype
        self.token = tokenize(array, statistic, nan_policy, dtype)

    def _run_pass(self, get: Callable[..., Any], step: Pass) -> Any:
        name, graph = f"robustly-pass-{uuid.uuid4().hex}", dict(self.graph)
        summarise, merge = partial(_on_one_thread, summarise_chunk, step), partial(_merge_all, step)
        calls: list[Any] = [(summarise, [key]) for key in self.keys]
        while True:
            keys = [(name, len(graph) + i) for i in range(len(calls))]
            for key, (function, inputs) in zip(keys, calls, strict=True):
                graph[key] = Task(key, function, *map(TaskRef, inputs))
            if len(keys) == 1:
                return get(graph, keys)[0]
            calls = [(merge, keys[i : i + _FAN_IN]) for i in range(0, len(keys), _FAN_IN)]

    def __dask_tokenize__(self) -> object:
        return self.token

    def __call__(self, _: np.ndarray) -> np.ndarray:
        with contextlib.ExitStack() as stack:
            if _on_worker():
                # Leaves the worker's thread pool while it waits, so passes cannot starve.
                get = stack.enter_context(sys.modules["distributed"].worker_client()).get
            else:
                get = _running_scheduler()
            source = RereadSource(partial(self._run_pass, get))
            omit = self.nan_policy == "omit"
            results, status = _on_one_thread(run_in_passes, self.statistic, source, omit)
        self.statistic.report(status, self.nan_policy)
        return _on_one_thread(results.astype, self.dtype)


def _on_worker() -> bool:
    worker = sys.modules.get("distributed.worker")
    return worker is not None and hasattr(worker.thread_state, "execution_state")


def _running_scheduler() -> Callable[..., Any]:
    """The local scheduler that is running this task. dask tells a task only by its stack."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code is dask.local.get_async.__code__:
            return dask.local.get_sync
        if pool := frame.f_locals.get("executor_reference"):
            return partial(dask.threaded.get, num_workers=getattr(pool(), "_max_workers", None))
        frame = frame.f_back
    return dask.threaded.get


def _beside(results: np.ndarray, block: np.ndarray) -> np.ndarray:
    return results.reshape(-1, *[1] * block.ndim)


def _masked(values: np.ndarray, flags: np.ndarray) -> np.ndarray:
    return np.ma.MaskedArray(values, ~np.broadcast_to(flags, values.shape))


def _masked_like(values: np.ndarray, block: np.ndarray) -> np.ndarray:
    return np.ma.MaskedArray(values, np.ma.getmaskarray(block))


def _partition_values(name: str, partition: Any) -> np.ndarray:
    return unwrap(partition, name).data.in_memory().as_masked()


def _blockwise(function: Callable[..., Any], dtype: Any, *arrays: Any) -> Any:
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


def _roll_block(
    statistic: Statistic, axis: int, windows: Windows, least: int, dtype: Any, block: Any
) -> Any:
    return Array(*admit(block)).roll(statistic, axis, windows, least, dtype)


def _map_block(
    function: Elementwise, dtypes: Sequence[Any], which: int, block: Any, *operands: Any
) -> Any:
    return Array(*admit(block)).map(function, dtypes, *operands)[which]


def _score_block(
    pointwise: Pointwise, dtype: np.dtype, which: int, block: Any, *operands: Any
) -> Any:
    return _on_one_thread(Array(*admit(block)).score, pointwise, dtype, operands)[which]


class DaskData(Data):
    def __init__(self, array: Any) -> None:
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
        return DaskData(_blockwise(_masked, array.dtype, array, da.asarray(where)))

    def with_values(self, values: Any) -> "DaskData":
        return DaskData(_blockwise(_masked_like, values.dtype, values, self.array))

    def _reduce_whole(self, statistic: Statistic, nan_policy: str, dtype: np.dtype) -> Any:
        array, meta = self.array, np.empty(0, dtype)
        passes, seed = _Passes(array, statistic, nan_policy, dtype), np.zeros(statistic.width)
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
        task = partial(_on_one_thread, work)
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

    def roll(
        self, statistic: Statistic, axis: int, windows: Windows, least: int, dtype: np.dtype
    ) -> Any:
        array, depth = self.with_shape().array, max(windows.back, windows.ahead, 0)
        if array.size == 0:
            return da.from_array(super().roll(statistic, axis, windows, least, dtype), -1)
        if len(windows.times) or 2 * depth >= array.shape[axis]:
            array, depth = array.rechunk({axis: -1}), 0
        if depth:
            array = da.overlap.overlap(array, {axis: depth}, "none")
        work = partial(_roll_block, statistic, axis, windows, least, dtype)
        planes = self._planes(work, statistic.width, dtype, array.chunks, array)
        return da.overlap.trim_internal(planes, {axis + 1: depth}, "none") if depth else planes

    def score(
        self, pointwise: Pointwise, dtype: np.dtype, operands: Sequence[Any]
    ) -> Sequence[Any]:
        arrays = [self.array, *map(da.asarray, operands)]
        return [
            _blockwise(partial(_score_block, pointwise, dtype, which), kind, *arrays)
            for which, kind in enumerate(pointwise.dtypes(dtype))
        ]

    def map(self, function: Elementwise, dtypes: Sequence[Any], *operands: Any) -> Sequence[Any]:
        arrays = [self.array, *map(da.asarray, operands)]
        return [
            _blockwise(partial(_map_block, function, dtypes, which), dtype, *arrays)
            for which, dtype in enumerate(dtypes)
        ]


class DaskBox(Box):
    def __init__(self, source: Any, name: str) -> None:
        super().__init__(source, name)
        if hasattr(source, "to_dask_array"):
            self.default_axis = 0
            self.column_names = list(source.columns) if source.ndim > 1 else None

    def labels_along(self, axis: int) -> Any:
        if axis == 0 and hasattr(self.source, "to_dask_array"):
            return self.source.index.compute()
        return super().labels_along(axis)

    def _computed(self) -> Box:
        return unwrap(self.source.compute(), self.name)

    def as_groups(self) -> Grouping:
        return self._computed().as_groups()

    def as_times(self) -> np.ndarray:
        return self._computed().as_times()

    def _frame_values(self) -> Any:
        """Each partition is read as pandas is, so nulls are masked and text is refused by name."""
        frame, read = self.source, partial(_partition_values, self.name)
        array = frame.map_partitions(read, meta=np.asarray(read(frame._meta)))
        return array.compute_chunk_sizes() if frame.ndim > 1 else array

    def read(self) -> Data:
        array = self._frame_values() if hasattr(self.source, "to_dask_array") else self.source
        if not isinstance(array, da.Array):
            raise TypeError(
                f"{self.name} must be a dask array, Series or DataFrame; got {brief(array)}"
            )
        if array.dtype.kind != "O":
            refuse_dtype(array.dtype, self.name)
        return DaskData(array)
