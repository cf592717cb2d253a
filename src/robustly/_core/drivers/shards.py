"""The only ``prange``. Workers draw shards from a counter until none is left.

Shard bounds depend on the data alone and each shard has its own results, so the thread count
never changes an answer.
"""

import functools
import threading
from collections.abc import Callable
from time import perf_counter

import numpy as np
from numba import get_num_threads, prange, threading_layer, types

from ..._jit import interrupts, threads
from ..._jit.compile import kernel
from ..._jit.door import Caller
from ..._jit.entry import Entry, ParallelEntry
from ..._jit.instructions.bits import ticks
from ..._jit.instructions.memory import (
    address_of,
    cell,
    data_address,
    fetch_add,
    fetch_min,
    fetch_or,
    ints_at,
    peek,
    stack_array,
)
from ..._jit.instructions.records import as_number, write_record
from ..._jit.instructions.simd import store
from ..._jit.programs import Vector
from ..._jit.threads import lazy
from ..._jit.types import FloatTable, Remaining
from ..._jit.words import MOST_RESULTS, MOST_WORDS, by_address, call_packed

# Costs are in units of about a nanosecond.
PARALLEL_COST = 40_000  # Less is not worth waking a thread for.
_LARGE_SPACE = 1 << 17  # From here NumPy allocates it, as it asks for huge pages.
_CALL_COST = 100_000_000  # Python looks for Ctrl-C between calls.

# The places in what the workers share.
_NEXT, _STOP, _STATUS, _PACE, _TASK, _ARGUMENTS, _COUNT = range(7)
_NO_PACE = 1 << 62
_shared_state, _own_result = stack_array(types.int64, 8), stack_array(types.int64, MOST_RESULTS)
_own_arguments = stack_array(types.int64, MOST_WORDS)


@kernel
def _work(shared: int, worker: int) -> None:
    state, arguments, result = ints_at(shared, 8), _own_arguments(), _own_result()
    for i in range(cell(state, _COUNT)):
        store(arguments, i, peek(cell(state, _ARGUMENTS) + 8 * i))
    store(arguments, 1, worker)
    status, done, began = 0, 0, ticks()
    while True:
        shard = fetch_add(state, _NEXT, 1)
        if shard >= cell(state, _STOP):
            break
        store(arguments, 0, shard)
        status |= -call_packed(cell(state, _TASK), arguments, result) | cell(result, 0)
        done += shard + 1 < cell(state, _STOP)  # The last may be short.
    fetch_or(state, _STATUS, status)
    if done:  # The least disturbed worker shows what a shard costs.
        fetch_min(state, _PACE, (ticks() - began) // done)


def _run_workers(shared: int, workers: int) -> int:
    for worker in prange(workers):
        _work(shared, np.int64(worker))  # type: ignore[arg-type]
    return 0


_pool = ParallelEntry(_run_workers)
_call_pool = by_address(_run_workers)


@functools.cache
def start_pool() -> tuple[int, bool]:
    """Start Numba's threads. Gives the parallel loop, and whether it brooks no other thread."""
    with threads.keeping_start_method():
        get_num_threads()
        return _pool.address, threading_layer() == "workqueue"


def workers_for(shards: int, cost: float) -> int:
    if shards < 2 or cost < PARALLEL_COST or perf_counter() < threads.ledger.serial_until:
        return 1
    return min(threads.limit.get(), threads.most(), shards)


def workspace(workers: int, size: int) -> FloatTable:
    """Uninitialised floats for each worker, starting on cache lines."""
    size += -size % 8
    space = np.empty(workers * size + 8)
    skip = -data_address(space) % 64 // 8
    return space[skip : skip + workers * size].reshape(workers, size)


@kernel
def run_shards(
    pool: int, task: int, workers: int, first: int, stop: int, arguments: Remaining
) -> tuple[int, float, float]:
    """The status, the ticks that one thread would have taken, and those that it did take.

    The status is negative if a bounds check failed.
    """
    state, began = _shared_state(), ticks()
    write_record(state, 1, (first, stop, 0, _NO_PACE, task, address_of(arguments), len(arguments)))
    if pool:
        _call_pool(pool, address_of(state), workers)
    else:
        _work(address_of(state), as_number(0))
    elapsed, pace = float(ticks() - began), cell(state, _PACE)
    return (
        cell(state, _STATUS),
        float(pace * (stop - first)) if pace < _NO_PACE else elapsed,
        elapsed,
    )


_launch = Entry(run_shards)


def in_pool(
    work: Callable[..., tuple[int, float, float]], workers: int, even: bool, *args: object
) -> int:
    """``work(pool, *args)``, with the pool's address or 0. It answers as `run_shards` does.

    Only if its shards are ``even`` in size does their timing tell whether threads pay.
    """
    pool, alone = start_pool() if workers > 1 else (0, False)
    if not pool or (alone and threading.active_count() > 1):
        return work(0, *args)[0]
    try:  # Claimed inside, so that Ctrl-C cannot leave the pool claimed for good.
        pool, began = pool * threads.region.acquire(False), perf_counter()
        status, serial, elapsed = work(pool, *args)
        if pool and even and elapsed > 0 and (serial < elapsed or not threads.ledger.is_full):
            now = perf_counter()
            threads.ledger.note(now - began, (now - began) * serial / elapsed, now)
    finally:
        try:  # noqa: SIM105 (suppress costs a microsecond)
            threads.region.release()
        except RuntimeError:  # Another thread holds it, or none does.
            pass
    return status


class Task(Entry):
    """``function(shard, worker, *args) -> status``, to be run over many shards.

    Any further results are only for `alone` and `at_once`.
    """

    returns = int

    @functools.cache  # noqa: B019 (entries are never freed)
    def _binder(self, count: int, returns: object, holds_gil: bool) -> Callable[..., Caller]:
        return self.binder(self.parameters[:count], self.parameters[count:], returns, holds_gil)

    def alone(self, *given: object) -> Caller:
        """A function for the only shard, which is ``given`` its first arguments."""
        return self._binder(2 + len(given), self.hints["return"], False)(0, 0, *given)

    def at_once(self, *given: object) -> Caller:
        """The same for brief work, which is given all: the last is a `Vector`."""
        return self._vector_binder(0, 0, *given)

    @lazy
    def _vector_binder(self) -> Callable[..., Caller]:
        return self.binder([*self.parameters[:-1], Vector], (), self.hints["return"], True)

    @lazy
    def _launcher(self) -> Callable[..., tuple[int, float, float]]:
        return _launch.binder((), [*_launch.parameters, *self.parameters], _launch.returns, False)()

    def run(
        self,
        shards: int,
        workers: int,
        cost: float,
        *args: object,
        even: bool = True,
        space: int | None = None,
    ) -> int:
        """Run every shard, and return their statuses combined.

        No ``workers`` means as many as pay. With a ``space``, the task first takes its `Spaces`.
        """
        workers = workers or (1 if shards == 1 else workers_for(shards, cost))
        if space is not None:
            args = (workers, space) if space < _LARGE_SPACE else workspace(workers, space), *args
        if shards == 1:
            return self.call(0, 0, *args)
        status, batch = 0, max(workers, int(shards * _CALL_COST / (cost + 1)))
        for first in range(0, shards, batch):
            if first:
                interrupts.check_abandoned()
            shared = self.address, workers, first, min(first + batch, shards)
            status |= in_pool(self._launcher, workers, even, *shared, 0, 0, *args)
        if status < 0:
            raise IndexError(f"a bounds check failed in {self.name}")
        return status

    def planned(
        self, shards: int, cost: float, space: int, *fixed: object, even: bool = True
    ) -> Callable[..., int]:
        """`run` with its first arguments, for a plan to keep."""
        if shards == 1 and cost < PARALLEL_COST and space < _LARGE_SPACE:
            return self._binder(3 + len(fixed), int, True)(0, 0, (1, space), *fixed)
        return functools.partial(self.run, shards, 0, cost, *fixed, even=even, space=space)
