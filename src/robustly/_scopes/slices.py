"""Slices along axes, and the way from a public function to whichever scope it was given."""

from typing import Any

import numpy as np

from .._adapters.companions import per_slice, read_weights
from .._adapters.unwrap import unwrap
from .._engine import checks
from .._engine.data import Data
from .._engine.reduction import reduce_vector
from .._engine.statistic import Statistic
from .._engine.types import Axis, Container
from .base import Scope, refuse_axes

_PLAIN_DTYPES = "dfe?" + np.typecodes["AllInteger"]


class Slices(Scope[Any]):
    def __init__(
        self, x: Container, axis: Axis, nan_policy: str, keepdims: bool = False, name: str = "x"
    ) -> None:
        self._nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        self._keepdims = checks.flag("keepdims", keepdims)
        self._box = unwrap(x, name)
        self._data = self._box.data
        self._axes = self._box.axes(axis)

    def _planes(
        self, statistic: Statistic, dtype: np.dtype, data: Data, weights: Container = None
    ) -> Any:
        if weights is not None:
            weights = read_weights(self._box, data, weights, self._axes, statistic)
        if statistic.given is not None:
            statistic = per_slice(self._box, statistic, self._axes)
        return data.reduce(statistic, self._axes, self._nan_policy, dtype, weights)

    def _spread(self, plane: Any) -> Any:
        axes = range(len(self._data.shape))
        return plane[(..., *[None if axis in self._axes else slice(None) for axis in axes])]

    def _label(self, plane: Any, q: np.ndarray | None = None) -> Any:
        return self._box.reduced(
            self._spread(plane) if self._keepdims else plane, self._axes, self._keepdims, q
        )


def reducing(x: Container, axis: Axis, nan_policy: str, keepdims: bool) -> Scope[Any]:
    """The scope of a reduction. A function's default policy leaves a scope its own."""
    if not isinstance(x, Scope):
        return Slices(x, axis, nan_policy, keepdims)
    refuse_axes(axis, keepdims)
    return x._under(None if nan_policy == "propagate" else nan_policy)


def scoring(x: Container, axis: Axis, nan_policy: str) -> Scope[Any]:
    """The scope of a function whose result has the shape of the data."""
    if not isinstance(x, Scope):
        return Slices(x, axis, nan_policy)
    refuse_axes(axis, False)
    return x._scoring(None if nan_policy == "omit" else nan_policy)


def reduce(
    statistic: Statistic,
    x: Any,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Container = None,
    weights: Container = None,
) -> Any:
    if (
        axis is None
        and keepdims is False
        and where is None
        and weights is None
        and statistic.width == 1
        and statistic.given is None
        and nan_policy in checks.NAN_POLICIES
        and statistic.function is None
    ):
        if type(x) is list and set(map(type, x)) <= {float, int}:
            x = np.array(x)
        plain = type(x) is np.ndarray and x.ndim == 1 and len(x) and x.dtype.char in _PLAIN_DTYPES
        if plain and (statistic.q is None or statistic.q.ndim == 0):
            result = reduce_vector(statistic, x, nan_policy)
            if result is not None:
                if x.dtype.char not in "ef":
                    return result
                with np.errstate(over="ignore"):
                    return np.float32(result)
    return reducing(x, axis, nan_policy, keepdims)._reduce(statistic, None, where, weights)
