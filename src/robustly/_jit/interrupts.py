"""Ctrl-C during compiled work that cannot be cut into short calls, such as sorting one huge sample.

Python runs signal handlers only between calls, so such work is left to another thread.
"""

import contextvars
import threading
from collections.abc import Callable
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
    results: list[Result] = []
    errors: list[BaseException] = []
    abandoned = threading.Event()

    def run() -> None:
        _abandoned.set(abandoned)
        try:
            results.append(work(*args, **kwargs))
        except BaseException as error:
            errors.append(error)

    helper = threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True)
    try:
        helper.start()
        while helper.is_alive():
            helper.join(_GLANCE_SECONDS)
    finally:
        abandoned.set()
    if errors:
        raise errors[0]
    return results[0]
