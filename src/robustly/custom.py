"""A user's own statistic."""

from typing import Unpack, overload

from ._core.types import (
    Anyhow,
    Axis,
    Container,
    Float,
    FloatArray,
    Foreign,
    Labelled,
    NanPolicy,
    Numbers,
    Whole,
)
from ._slices.scope import reduce
from ._statistics import applied
from ._statistics.applied import UserFunction


@overload
def apply(x: Foreign, function: UserFunction, **options: Unpack[Anyhow]) -> Labelled: ...
@overload
def apply(x: Numbers, function: UserFunction, **options: Unpack[Whole]) -> Float: ...
@overload
def apply(x: Numbers, function: UserFunction, **options: Unpack[Anyhow]) -> FloatArray: ...
def apply(
    x: Container,
    function: UserFunction,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """Your own statistic, with the axes, masks, NaN policies and labels of `median`.

    Parameters
    ----------
    function
        From a 1-D float64 array to a number. It gets a scratch copy of the values present, in their
        original order, and is never given none. A ``numba.njit`` function runs compiled and in
        parallel; any other runs in a loop. Whatever it raises reaches the caller: for that, a
        compiled function that has raised is called again from Python.
    x, axis, keepdims, nan_policy, where
        As in `median`.

    Returns
    -------
    number or array
        Its value for the whole of ``x``, or for each slice, labelled as ``x`` is.

    Examples
    --------
    >>> import numba
    >>> drift = numba.njit(lambda values: values[-1] - values[0])
    >>> rb.apply([[1, 5, 2], [np.nan, 4, 9]], drift, axis=1, nan_policy="omit")
    array([1., 5.])
    """
    return reduce(applied.apply(function), x, axis, keepdims, nan_policy, where)
