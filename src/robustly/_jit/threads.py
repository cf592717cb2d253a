"""When a call may enter ``prange``, and with how many threads.

GNU OpenMP kills a forked child that enters a parallel region, and Numba's workqueue layer aborts
when two threads are in one. Callers that may not enter run the same shards serially. So does
everyone, for a while, once threads have lost more time than they saved.
"""

import contextlib
import functools
import math
import os
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import numba

Value = TypeVar("Value")

_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC, in the ninth field of /proc/self/stat
_CGROUPS = Path("/sys/fs/cgroup")

limit: ContextVar[int] = ContextVar("thread_limit", default=numba.config.NUMBA_NUM_THREADS)
region = threading.RLock()


class lazy(Generic[Value]):
    """A cached property. Python 3.11's holds one lock for all instances while any computes its
    value, which stalls threads, and hangs when that waits for another thread or a fork."""

    def __init__(self, function: Callable[..., Value]) -> None:
        self.function, self.__doc__ = function, function.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self.name] = self.function(instance)
        return value

    if TYPE_CHECKING:

        def __set__(self, instance: object, value: Value) -> None: ...


class Ledger:
    """The seconds that threads have saved. A region waits for its last thread, which a busy
    system may not be running, so there they can lose far more than the work takes."""

    MOST_CREDIT = 0.02  # Enough to ride out a stray hiccup.
    FRESH_CREDIT = 0.002  # After a rest, enough to wake the threads.
    REST_FACTOR = 40  # Each loss buys a serial rest this many times as long,
    LONGEST_REST = 1.0  # up to this.

    def __init__(self) -> None:
        self.credit, self.serial_until, self.is_full = self.MOST_CREDIT, 0.0, True

    def note(self, seconds: float, serial_seconds: float, now: float) -> None:
        self.credit = min(self.credit + serial_seconds - seconds, self.MOST_CREDIT)
        self.is_full = self.credit == self.MOST_CREDIT
        if self.credit < 0:
            rest = (self.FRESH_CREDIT - self.credit) * self.REST_FACTOR
            self.serial_until, self.credit = now + min(rest, self.LONGEST_REST), self.FRESH_CREDIT


ledger = Ledger()


def _imported_in_forked_child() -> bool:
    try:
        stat = Path("/proc/self/stat").read_bytes()
    except OSError:
        return False
    return bool(int(stat.rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)


def _note_fork() -> None:
    global _forked
    _forked = True
    most.cache_clear()


_forked = _imported_in_forked_child()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def _words_in(*paths: Path) -> list[str]:
    try:
        return [word for path in paths for word in path.read_text().split()]
    except OSError:
        return []


def cpu_quota(root: Path, memberships: list[str]) -> float:
    """The cores' worth of time that Linux control groups, of version 2 or 1, allow."""
    own = [Path(line.rpartition(":")[2].lstrip("/")) for line in memberships]
    cores = math.inf
    for group in {Path(), *own, *[parent for path in own for parent in path.parents]}:
        older = [root / "cpu" / group / f"cpu.cfs_{name}_us" for name in ("quota", "period")]
        for words in (_words_in(root / group / "cpu.max"), _words_in(*older)):
            if len(words) == 2 and all(map(str.isdigit, words)):
                quota, period = map(int, words)
                cores = min(cores, quota / period)
    return cores


def cores() -> int:
    """Threads past a quota only spend it on waiting for each other."""
    quota = cpu_quota(_CGROUPS, _words_in(Path("/proc/self/cgroup")))
    return max(1, round(min(quota, numba.config.NUMBA_NUM_THREADS)))


@functools.cache
def most() -> int:
    return 1 if _forked else cores()


@contextlib.contextmanager
def keeping_start_method() -> Iterator[None]:
    """Numba fixes multiprocessing's start method as it starts its threads; that is the user's."""
    import multiprocessing

    chosen = multiprocessing.get_start_method(allow_none=True)
    try:
        yield
    finally:
        if chosen is None:
            multiprocessing.set_start_method(None, force=True)


@contextlib.contextmanager
def limited(count: int) -> Iterator[None]:
    token = limit.set(count)
    try:
        yield
    finally:
        limit.reset(token)
