"""Ctrl-C during compiled work that cannot be cut into short calls, such as sorting one huge sample.

Python runs signal handlers only between calls, so such work is left to another thread.
"""

import contextvars
import functools
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

LONG_COST = 200_000_000  # In nanoseconds, roughly.
_GLANCE_SECONDS = 0.1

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

    try:
        threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
        while not wait([outcome], _GLANCE_SECONDS).done:
            pass
    finally:
        abandoned.set()
    return outcome.result()


def interruptible(cost: float, work: Callable[..., Result]) -> Callable[..., Result]:
    """The same, for a plan to keep."""
    return work if cost < LONG_COST else functools.partial(interruptibly, cost, work)
