"""The only ``prange``. Workers draw shards from a counter until none is left.

Shard bounds depend on the data alone and each shard has its own results, so the thread count
never changes an answer.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import prange, types

from .._jit import interrupts, threads
from .._jit.compile import kernel
from .._jit.entry import Entry, by_address, call_erased, erase_types
from .._jit.memory import fetch_add, fetch_or, stack_array
from .._jit.types import FloatTable, Ints, parameter_types

# Costs are in units of about a nanosecond.
PARALLEL_COST = 40_000  # Less is not worth waking a thread for.
_CALL_COST = 100_000_000  # Python looks for Ctrl-C between calls.

_NEXT, _STOP, _STATUS = range(3)
_shared_state = stack_array(types.int64, 8)


def _run_workers(function: int, arguments: int, workers: int) -> int:
    failures = 0
    for worker in prange(workers):
        failures += call_erased(function, arguments, np.int64(worker))
    return failures


_pool = Entry(_run_workers, parallel=True, _nrt=True, no_rewrites=False)
_call_pool = by_address(_run_workers)


@kernel
def _work(worker: int, function: Any, state: Ints, args: Any) -> None:
    status = 0
    while True:
        shard = fetch_add(state, _NEXT, 1)
        if shard >= state[_STOP]:
            break
        status |= function(shard, worker, *args)
    fetch_or(state, _STATUS, status)


@functools.cache
def start_pool() -> int:
    """Start Numba's threads, and give the address of the parallel loop."""
    with threads.keeping_start_method():
        return _pool.address


def workers_for(shards: int, cost: float) -> int:
    return max(1, min(threads.available(), shards)) if cost >= PARALLEL_COST else 1


def workspace(workers: int, size: int) -> FloatTable:
    """Uninitialised floats for each worker, starting on cache lines."""
    size += -size % 8
    space = np.empty(workers * size + 8)
    skip = -space.ctypes.data % 64 // 8
    return space[skip : skip + workers * size].reshape(workers, size)


class Task:
    """Compiles ``function(shard, worker, *args) -> status`` to be run over many shards."""

    def __init__(self, function: Callable[..., int]) -> None:
        self._function = kernel(function)

        def launch(pool: int, workers: int, first: int, stop: int, args: Any) -> int:
            state = _shared_state()
            state[_NEXT], state[_STOP], state[_STATUS] = first, stop, 0
            work, arguments = erase_types(_work, (function, state, args))
            if pool:
                failed = _call_pool(pool, work, arguments, workers)
            else:
                failed = call_erased(work, arguments, 0)
            return -1 if failed else state[_STATUS]

        packed = types.BaseTuple.from_types(parameter_types(function)[2:])
        self.entry = Entry(launch, function.__name__, (*[types.int64] * 4, packed))

    def run(self, shards: int, workers: int, cost: float, *args: Any) -> int:
        """Run every shard, and return their statuses combined."""
        launch, status = self.entry.call, 0
        batch = max(workers, int(shards * _CALL_COST / (cost + 1)))
        for first in range(0, shards, batch):
            interrupts.check_abandoned()
            pool = start_pool() if workers > 1 else 0
            stop = min(first + batch, shards)
            if not pool:
                status |= launch(0, 1, first, stop, args)
                continue
            try:  # Claimed inside, so that Ctrl-C cannot leave the pool claimed for good.
                status |= launch(pool if threads.enter() else 0, workers, first, stop, args)
            finally:
                threads.leave()
        if status < 0:
            raise IndexError(f"a bounds check failed in {self._function.__name__}")
        return status
