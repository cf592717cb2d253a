"""dask collections. Results are lazy, and dask schedules all of the work."""

import contextlib
import contextvars
import math
import sys
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from .._drivers.windows import Windows
from .._engine.data import Array, Data, Elementwise
from .._engine.gate import admit, refuse_dtype, result_dtype
from .._engine.multipass import run_in_passes
from .._engine.passes import Pass
from .._engine.sources import RereadSource, merge_in_pairs, summarise_chunk
from .._engine.statistic import Statistic
from .._jit import threads
from .box import Box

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

    def __call__(self) -> np.ndarray:
        with contextlib.ExitStack() as stack:
            if _on_worker():
                # Leaves the worker's thread pool while it waits, so passes cannot starve.
                get = stack.enter_context(sys.modules["distributed"].worker_client()).get
            else:
                get = dask.base.get_scheduler(cls=da.Array)
            source = RereadSource(partial(self._run_pass, get))
            omit = self.nan_policy == "omit"
            results, status = _on_one_thread(run_in_passes, self.statistic, source, omit)
        self.statistic.report(status, self.nan_policy)
        return _on_one_thread(results.astype, self.dtype)


def _on_worker() -> bool:
    worker = sys.modules.get("distributed.worker")
    return worker is not None and hasattr(worker.thread_state, "execution_state")


def _first(result: Any, *_: Any) -> Any:
    return result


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


class DaskData(Data):
    def __init__(self, array: Any) -> None:
        self.array, self.shape, self.dtype = array, array.shape, result_dtype(array.dtype)

    def in_memory(self) -> Array:
        return Array(*admit(self.array.compute()))

    def with_shape(self) -> "DaskData":
        if math.isnan(self.array.size):
            raise ValueError("this needs the chunk sizes of x; call x.compute_chunk_sizes() first")
        return self

    def only(self, where: Any) -> "DaskData":
        hidden = ~da.broadcast_to(da.asarray(where), self.with_shape().array.shape)
        return DaskData(da.ma.masked_array(self.array, hidden.rechunk(self.array.chunks)))

    def with_values(self, values: Any) -> "DaskData":
        return DaskData(da.ma.masked_array(values, da.ma.getmaskarray(self.array)))

    def _reduce_whole(self, statistic: Statistic, nan_policy: str, dtype: np.dtype) -> Any:
        name = f"robustly-{statistic.estimator.formula.__name__}-{uuid.uuid4().hex}"
        result = f"{name}-passes"
        graph: dict[Any, Any] = {result: (_Passes(self.array, statistic, nan_policy, dtype),)}
        # A cluster frees persisted chunks that no task awaits, and it cannot see the passes yet.
        distributed = sys.modules.get("distributed")
        futures = distributed.futures_of(self.array) if distributed else []
        holds = {(f"{name}-hold", i): (_first, result, future) for i, future in enumerate(futures)}
        graph |= holds | {(name, 0): (_first, result, *holds)}
        layers = HighLevelGraph.from_collections(name, graph)
        return da.Array(layers, name, ((statistic.width,),), meta=np.empty(0, dtype))

    def _planes(
        self, work: Callable[..., Any], width: int, dtype: Any, chunks: Any, *arrays: Any
    ) -> Any:
        meta = np.empty((0,) * (1 + len(chunks)), dtype)
        task, name = partial(_on_one_thread, work), f"robustly-{uuid.uuid4().hex}"
        return da.map_blocks(
            task, *arrays, new_axis=0, chunks=((width,), *chunks), meta=meta, name=name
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
            raise TypeError(f"{statistic.given[0]} must be one number for dask input; got an array")
        if len(axes) == self.array.ndim and weights is None and statistic.estimator.in_passes:
            return self._reduce_whole(statistic, nan_policy, dtype)
        array = self.with_shape().array
        if array.size == 0:
            return da.from_array(super().reduce(statistic, axes, nan_policy, dtype, weights))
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
            return da.from_array(super().roll(statistic, axis, windows, least, dtype))
        if len(windows.times) or 2 * depth >= array.shape[axis]:
            array, depth = array.rechunk({axis: -1}), 0
        if depth:
            array = da.overlap.overlap(array, {axis: depth}, "none")
        work = partial(_roll_block, statistic, axis, windows, least, dtype)
        planes = self._planes(work, statistic.width, dtype, array.chunks, array)
        return da.overlap.trim_internal(planes, {axis + 1: depth}, "none") if depth else planes

    def map(self, function: Elementwise, dtypes: Sequence[Any], *operands: Any) -> Sequence[Any]:
        index = tuple(range(self.array.ndim))
        arrays = [self.array, *map(da.asarray, operands)]
        pairs = [item for array in arrays for item in (array, index[len(index) - array.ndim :])]
        return [
            da.blockwise(
                partial(_map_block, function, dtypes, which), index, *pairs,
                meta=np.empty((0,) * len(index), dtype), name=f"robustly-{uuid.uuid4().hex}",
            )
            for which, dtype in enumerate(dtypes)
        ]  # fmt: skip


class DaskBox(Box):
    def read(self) -> Data:
        array = self.source
        if hasattr(array, "to_dask_array"):
            self.default_axis = 0
            array = array.to_dask_array(lengths=True if array.ndim > 1 else None)
        if not isinstance(array, da.Array):
            raise TypeError(f"{self.name} must be a dask array, Series or DataFrame; got {array!r}")
        if array.dtype.kind != "O":
            refuse_dtype(array.dtype, self.name)
        return DaskData(array)
