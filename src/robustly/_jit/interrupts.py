"""Ctrl-C during compiled work that cannot be cut into short calls, such as sorting one huge sample.

Python runs signal handlers only between calls, so such work is left to another thread.
"""

import atexit
import contextvars
import functools
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

LONG_COST = 200_000_000  # In nanoseconds, roughly.
_GLANCE_SECONDS, _EXIT_SECONDS = 0.1, 3.0

_abandoned: contextvars.ContextVar[threading.Event | None] = contextvars.ContextVar(
    "abandoned", default=None
)


def check_abandoned() -> None:
    """End work that nobody is waiting for any longer."""
    event = _abandoned.get()
    if event is not None and event.is_set():
        raise KeyboardInterrupt


def interruptibly(
    cost: float,
    work: Callable[Arguments, Result],
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> Result:
    """Run ``work``, whose longest compiled call takes about ``cost``.

    After Ctrl-C that call runs to its end unseen, so the arguments must own all that it touches.
    """
    if cost < LONG_COST or threading.current_thread() is not threading.main_thread():
        return work(*args, **kwargs)
    outcome, abandoned = Future[Result](), threading.Event()

    def run() -> None:
        _abandoned.set(abandoned)
        try:
            outcome.set_result(work(*args, **kwargs))
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True)
    try:
        thread.start()
        while not wait([outcome], _GLANCE_SECONDS).done:
            pass
    finally:
        abandoned.set()
        if (
            not outcome.done() and thread.is_alive()
        ):  # OpenBLAS can hang at exit while a thread is inside it.
            atexit.register(thread.join, _EXIT_SECONDS)
    return outcome.result()


def interruptible(cost: float, work: Callable[..., Result]) -> Callable[..., Result]:
    """The same, for a plan to keep."""
    return work if cost < LONG_COST else functools.partial(interruptibly, cost, work)
