"""Slices along axes, and the way from a public function to whichever scope it was given."""

from typing import Any

import numpy as np

from .._adapters.box import Box
from .._adapters.companions import from_origin, per_slice, read_weights
from .._adapters.measures import starts_large
from .._adapters.unwrap import bare_values, unwrap
from .._engine import checks
from .._engine.data import Data
from .._engine.gate import PLAIN_DTYPES, result_dtype
from .._engine.kinds import Kind
from .._engine.pointwise import SHORT_VECTOR, Pointwise, score_vector
from .._engine.shortcuts import reduce_in_place, reduce_plain
from .._engine.statistic import Statistic, cast
from .._engine.types import Axis, Container
from .base import FLOAT64, Scope, refuse_axes

_ARRAY, _ONE = np.ndarray, np.float64(1)
_LARGEST_SINGLE = float(np.finfo(np.float32).max)


class Slices(Scope[Any]):
    def __init__(
        self, x: Container, axis: Axis, nan_policy: str, keepdims: bool = False, name: str = "x"
    ) -> None:
        self._nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        self._keepdims = checks.flag("keepdims", keepdims)
        box = unwrap(x, name)
        self._open(box, box.axes(axis))

    def _open(self, box: Box, axes: tuple[int, ...]) -> None:
        self._axes = axes
        super()._open(box, axes)

    @property
    def _along(self) -> tuple[int, ...]:
        return self._axes

    def _frame_maker(self) -> Any:
        return self._box.frame_maker((), self._axes == (0,))

    def _planes(
        self, statistic: Statistic, dtype: np.dtype, data: Data, weights: Container = None
    ) -> Any:
        if weights is not None:
            weights = read_weights(self._box, weights, self._axes)
        statistic = from_origin(self._box, statistic)
        if statistic.given is not None:
            statistic = per_slice(self._box, statistic, self._axes)
        return data.reduce(statistic, self._axes, self._nan_policy, dtype, weights)

    def _spread(self, plane: Any) -> Any:
        axes = range(len(self._data.shape))
        return plane[(..., *[None if axis in self._axes else slice(None) for axis in axes])]

    def _placed(self, plane: Any, kind: Kind, q: np.ndarray | None) -> Any:
        shaped = self._spread(plane) if self._keepdims else plane
        return self._box.dressed(self._box.reduced(shaped, self._axes, self._keepdims, q), kind)


def plain_slices(x: Container, axis: Axis, nan_policy: str) -> Slices:
    """For what stores its results as plain numbers, so that times are refused."""
    return Slices(unwrap(x).unmeasured(), axis, nan_policy)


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


def _unlabelled(plane: Any, kind: Kind, q: np.ndarray | None = None) -> Any:
    return plane


def _is_plain(x: np.ndarray) -> bool:
    code = x.dtype.char
    return code in PLAIN_DTYPES and not (code in "lLqQ" and starts_large(x))


def _reduce_bare(statistic: Statistic, x: Any, axis: Any, nan_policy: str) -> Any:
    """For input whose result needs no labels; None if it is other input."""
    if type(x) is not np.ndarray:
        several = statistic.q.ndim > 0 if statistic.q is not None else statistic.result is not None
        x = None if axis is not None else bare_values(x, several)
    if x is None or nan_policy not in checks.NAN_POLICIES:
        return None
    x = x.view()  # Its own shape and dtype, which the caller could set.
    if not _is_plain(x):
        return None
    dtype = result_dtype(x.dtype)
    if axis is None and x.size <= statistic.quick_size and nan_policy != "raise":
        quick = statistic.quick_omitting if nan_policy == "omit" else statistic.quick
        result = quick(np.asarray(x, FLOAT64).ravel())
        if result is not None and not abs(result) > _LARGEST_SINGLE:
            return dtype.type(result)
    elif axis is None and x.dtype is FLOAT64 and x.ndim == 1 and x.flags.aligned:
        result = reduce_in_place(statistic, x)
        if result is not None:
            return _ONE * result
    planes = reduce_plain(statistic, x, checks.axes(axis, x.ndim), nan_policy)
    if planes is None:
        return None
    return statistic.assemble(cast(planes, statistic.plane_dtype(dtype)), dtype, _unlabelled)


def reduce(
    statistic: Statistic,
    x: Any,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Container = None,
    weights: Container = None,
) -> Any:
    if where is None and weights is None and keepdims is False:
        # The commonest small call of all, where every line of Python shows in the time.
        if type(x) is _ARRAY and axis is None and x.size <= statistic.quick_size:
            flat = x.ravel()  # A view of our own, or a copy.
            if flat.dtype is FLOAT64 and nan_policy == "propagate":
                result = statistic.quick(flat)
                if result is not None:
                    return _ONE * result  # The quickest way to a NumPy scalar.
        result = _reduce_bare(statistic, x, axis, nan_policy)
        if result is not None:
            return result
    return reducing(x, axis, nan_policy, keepdims)._reduce(statistic, None, where, weights)


def score(pointwise: Pointwise, statistic: Statistic, x: Any, axis: Axis, nan_policy: str) -> Any:
    """The one result of a formula of each point and of the statistic's two results."""
    if type(x) is np.ndarray and axis is None and nan_policy in checks.NAN_POLICIES:
        x = x.view()  # Its own shape and dtype, which the caller could set.
        short = x.ndim == 1 and len(x) <= SHORT_VECTOR and _is_plain(x)
        planes = reduce_plain(statistic, x, (0,), nan_policy) if short else None
        if planes is not None:
            (result,) = score_vector(pointwise, x, [result_dtype(x.dtype)], *planes.tolist())
            return result
    return scoring(x, axis, nan_policy)._scored(pointwise, statistic)
