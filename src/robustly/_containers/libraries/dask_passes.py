"""Passes over a dask array, as a task that schedules graphs of its own."""

import contextlib
import contextvars
import sys
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from types import FrameType
from typing import Any

import dask
import dask.local
import dask.threaded
import numpy as np
from dask.base import tokenize
from dask.task_spec import Task, TaskRef

from ..._core.statistic import Statistic
from ..._jit import threads
from ..._passes.sample import run_in_passes
from ..._passes.sources import RereadSource, merge_in_pairs, summarise_chunk
from ..._passes.steps import Pass

_FAN_IN = 16


def on_one_thread(function: Callable[..., Any], *args: object) -> Any:
    """dask already has a task on every core."""
    context = contextvars.copy_context()
    context.run(threads.limit.set, 1)
    with np.errstate(all="ignore"):
        return context.run(function, *args)


def _merge_all(step: Pass, *summaries: object) -> object:
    return on_one_thread(merge_in_pairs, step.merge, summaries)


class Rereading:
    """A task that runs graphs of its own over an array, so that no block waits in memory."""

    def __init__(self, array: Any, *settings: object) -> None:
        self.graph = dict(array.__dask_optimize__(array.dask, array.__dask_keys__()))
        self.keys = list(dask.core.flatten(array.__dask_keys__()))
        self.token = tokenize(type(self).__name__, array, *settings)

    def gathered(
        self,
        get: Callable[..., Any],
        summarise: Callable[..., object],
        merge: Callable[..., object],
    ) -> Any:
        name, graph = f"robustly-pass-{uuid.uuid4().hex}", dict(self.graph)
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

    @staticmethod
    @contextlib.contextmanager
    def scheduler() -> Iterator[Callable[..., Any]]:
        if not _on_worker():
            yield _running_scheduler()
            return
        # Leaves the worker's thread pool while it waits, so passes cannot starve.
        with sys.modules["distributed"].worker_client() as client:
            yield client.get


class Passes(Rereading):
    """It runs one graph a pass, since only the data decides how many there will be."""

    def __init__(self, array: Any, statistic: Statistic, nan_policy: str, dtype: np.dtype) -> None:
        super().__init__(array, statistic, nan_policy, dtype)
        self.statistic, self.nan_policy, self.dtype = statistic, nan_policy, dtype

    def _run_pass(self, get: Callable[..., Any], step: Pass) -> Any:
        summarise = partial(on_one_thread, summarise_chunk, step)
        return self.gathered(get, summarise, partial(_merge_all, step))

    def __call__(self, _: np.ndarray) -> np.ndarray:
        with self.scheduler() as get:
            source = RereadSource(partial(self._run_pass, get))
            omit = self.nan_policy == "omit"
            results, status = on_one_thread(run_in_passes, self.statistic, source, omit)
        self.statistic.report(status, self.nan_policy)
        return on_one_thread(results.astype, self.dtype)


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
