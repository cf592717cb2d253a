"""When a call may enter ``prange``, and with how many threads.

GNU OpenMP kills a forked child that enters a parallel region, and Numba's workqueue layer aborts
when two threads are in one. Callers that may not enter run the same shards serially.
"""

import contextlib
import os
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

import numba

_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC, in the ninth field of /proc/self/stat

limit: ContextVar[int] = ContextVar("thread_limit", default=numba.config.NUMBA_NUM_THREADS)
_region = threading.RLock()


def _imported_in_forked_child() -> bool:
    try:
        stat = Path("/proc/self/stat").read_bytes()
    except OSError:
        return False
    return bool(int(stat.rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)


def _note_fork() -> None:
    global _forked
    _forked = True


_forked = _imported_in_forked_child()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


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


def available() -> int:
    return 1 if _forked else min(limit.get(), numba.config.NUMBA_NUM_THREADS)


def enter() -> bool:
    """Claim the thread pool, which must be running. Call `leave` whether or not this succeeds."""
    if numba.threading_layer() == "workqueue" and threading.active_count() > 1:
        return False
    return _region.acquire(blocking=False)


def leave() -> None:
    with contextlib.suppress(RuntimeError):  # Another thread holds it, or none does.
        _region.release()
