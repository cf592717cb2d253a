"""A user's own statistic, as a C function that the drivers can call."""

import ctypes
import functools
from collections.abc import Callable, Generator
from numbers import Real
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import is_jitted

from .._jit import threads
from .._jit.instructions.memory import floats_at
from .._jit.lowering import PINNED
from .._kernels.status import UNCONVERGED
from .checks import brief
from .statistic import Statistic

Work = Callable[..., tuple[np.ndarray, int]]

# The function takes three words: where the values are, their count, and a flag to set on success.
ADDRESS, COUNT, DONE = range(3)
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.POINTER(ctypes.c_int64))


@functools.lru_cache(32)
def _compiled(function: Any) -> Any:
    """None for what Numba compiles in object mode."""
    if function.targetoptions.get("forceobj"):
        return None
    returns = (
        numba.typeof(function)
        .get_call_type(function.typingctx, (types.float64[::1],), {})
        .return_type
    )
    if not isinstance(returns, types.Integer | types.Float | types.Boolean):
        raise TypeError(f"function must return one real number; it returns {returns}")

    def call(request: Any) -> float:
        try:
            result = 1.0 * function(floats_at(request[ADDRESS], request[COUNT]))
        except Exception:
            return 0.0
        request[DONE] = 1
        return result

    return numba.cfunc(types.float64(types.CPointer(types.int64)), **PINNED)(call)


def _serve(
    function: Callable[[np.ndarray], Any], errors: list[BaseException]
) -> Generator[float, Any, None]:
    """A generator resumes inside its ``try``, so not even Ctrl-C can be lost in the callback."""
    result = 0.0
    try:
        while True:
            request = yield result
            values = (ctypes.c_double * request[COUNT]).from_address(request[ADDRESS])
            returned = function(np.frombuffer(values).copy())
            if isinstance(returned, np.ndarray) and returned.ndim == 0:
                returned = returned[()]
            if not isinstance(returned, Real | np.bool_):
                raise TypeError(f"function must return one real number; got {brief(returned)}")
            result, request[DONE] = float(returned), 1
    except GeneratorExit:
        return
    except BaseException as error:
        errors.append(error)
    while True:
        yield 0.0


def _calling(statistic: Statistic, address: int) -> Statistic:
    return statistic.but(params=np.array([address], np.float64), function=None)


def _may_share_threads(function: Any) -> bool:
    """Numba's workqueue layer aborts if the function enters a ``prange`` of its own."""
    try:
        return numba.threading_layer() != "workqueue"
    except ValueError:  # No layer is running, so the function has no parallel loop.
        return True


def with_function(work: Work, statistic: Statistic, *args: object) -> tuple[np.ndarray, int]:
    """``work(statistic, *args)``, with the user's function made an address that it can call."""
    function = statistic.function
    assert function is not None
    if is_jitted(function) and (compiled := _compiled(function)):
        with threads.limited(threads.limit.get() if _may_share_threads(function) else 1):
            planes, status = work(_calling(statistic, compiled.address), *args)
        if not status & UNCONVERGED:
            return planes, status
        # Compiled code cannot hand over what it raised, so Python runs into it again.
    errors: list[BaseException] = []
    server = _serve(function, errors)
    next(server)
    callback = _CALLBACK(server.send)
    with threads.limited(1):
        address = ctypes.cast(callback, ctypes.c_void_p).value or 0
        planes, status = work(_calling(statistic, address), *args)
    if errors:
        raise errors.pop()
    return planes, status
