"""The only ``prange``. Workers draw shards from a counter until none is left.

Shard bounds depend on the data alone and each shard has its own results, so the thread count
never changes an answer.
"""

import functools
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
from numba import prange, types

from .._jit import interrupts, threads
from .._jit.bits import ticks
from .._jit.compile import kernel
from .._jit.entry import Entry, by_address, call_erased, erase_types
from .._jit.memory import data_address, fetch_add, fetch_min, fetch_or, stack_array
from .._jit.types import FloatTable, Ints, parameter_types

# Costs are in units of about a nanosecond.
PARALLEL_COST = 40_000  # Less is not worth waking a thread for.
_CALL_COST = 100_000_000  # Python looks for Ctrl-C between calls.

_NEXT, _STOP, _STATUS, _PACE = range(4)
_NO_PACE = 1 << 62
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
    status, done, began = 0, 0, ticks()
    while True:
        shard = fetch_add(state, _NEXT, 1)
        if shard >= state[_STOP]:
            break
        status |= function(shard, worker, *args)
        done += shard + 1 < state[_STOP]  # The last may be short.
    fetch_or(state, _STATUS, status)
    if done:  # The least disturbed worker shows what a shard costs.
        fetch_min(state, _PACE, (ticks() - began) // done)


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
    skip = -data_address(space) % 64 // 8
    return space[skip : skip + workers * size].reshape(workers, size)


@kernel
def run_shards(
    function: Any, pool: int, workers: int, first: int, stop: int, args: Any
) -> tuple[int, float, float]:
    """The status, the ticks that one thread would have taken, and those that it did take."""
    state, began = _shared_state(), ticks()
    state[_NEXT], state[_STOP], state[_STATUS], state[_PACE] = first, stop, 0, _NO_PACE
    work, arguments = erase_types(_work, (function, state, args))
    failed = _call_pool(pool, work, arguments, workers) if pool else call_erased(work, arguments, 0)
    elapsed = float(ticks() - began)
    serial = float(state[_PACE] * (stop - first)) if state[_PACE] < _NO_PACE else elapsed
    return -1 if failed else state[_STATUS], serial, elapsed


def in_pool(
    work: Callable[[int], tuple[int, float, float]], workers: int, even: bool = True
) -> int:
    """Give ``work`` the pool's address, or 0 to run serially. It answers as `run_shards` does.

    Only if its shards are ``even`` in size does their timing tell whether threads pay.
    """
    if workers == 1:
        status, _, _ = work(0)
        return status
    pool = start_pool()
    try:  # Claimed inside, so that Ctrl-C cannot leave the pool claimed for good.
        pool, began = pool * threads.enter(), perf_counter()
        status, serial, elapsed = work(pool)
        if pool and even and elapsed > 0:
            now = perf_counter()
            threads.ledger.note(now - began, (now - began) * serial / elapsed, now)
    finally:
        threads.leave()
    return status


class Task:
    """Compiles ``function(shard, worker, *args) -> status`` to be run over many shards."""

    def __init__(self, function: Callable[..., int]) -> None:
        self.function = kernel(function)

        def launch(
            workers: int, first: int, stop: int, args: Any, pool: int
        ) -> tuple[int, float, float]:
            return run_shards(function, pool, workers, first, stop, args)

        packed = types.BaseTuple.from_types(parameter_types(function)[2:])
        self.entry = Entry(launch, function.__name__, (*[types.int64] * 3, packed, types.int64))

    def run(self, shards: int, workers: int, cost: float, *args: object, even: bool = True) -> int:
        """Run every shard, and return their statuses combined."""
        status, batch = 0, max(workers, int(shards * _CALL_COST / (cost + 1)))
        for first in range(0, shards, batch):
            interrupts.check_abandoned()
            work = functools.partial(
                self.entry.call, workers, first, min(first + batch, shards), args
            )
            status |= in_pool(work, workers, even)
        if status < 0:
            raise IndexError(f"a bounds check failed in {self.function.__name__}")
        return status
