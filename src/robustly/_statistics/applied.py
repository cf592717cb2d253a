"""A user's own function as a statistic."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from .._core.checks import brief
from .._core.estimator import Converged, declare
from .._core.statistic import Statistic, bind
from .._core.types import Number
from .._core.user_functions import ADDRESS, COUNT, DONE
from .._jit.instructions.memory import address_of, stack_array
from .._jit.words import call_c
from .._kernels.protocols import Listed

UserFunction = Callable[[NDArray[np.float64]], Number]
_request = stack_array(types.int64, 3)


class _Returned(NamedTuple):
    value: float
    done: Converged  # False if the function raised.


@declare(cost=30)
def _apply(sample: Listed, address: int) -> _Returned:
    values, request = sample.as_given().values, _request()
    request[ADDRESS], request[COUNT], request[DONE] = address_of(values), len(values), 0
    value = call_c(address, request)
    return _Returned(value, request[DONE] != 0)


def apply(function: UserFunction) -> Statistic:
    if not callable(function):
        raise TypeError(f"function must take a vector and return a number; got {brief(function)}")
    return bind(_apply, address=0).first().but(function=function)
