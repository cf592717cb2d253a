"""What a statistic is taken over: slices along axes here; groups and windows subclass `Scope`."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from .._engine import checks
from .._engine.data import Data, Elementwise
from .._engine.reduction import reduce_vector
from .._engine.statistic import Statistic
from .box import Box
from .companions import per_slice, read_weights, read_where
from .unwrap import unwrap

Function = TypeVar("Function", bound=Callable[..., Any])
Axis = int | str | tuple[int | str, ...] | None

FLOAT64 = np.dtype(np.float64)
_PLAIN_DTYPES = "dfe?" + np.typecodes["AllInteger"]
REDUCTIONS: list[Callable[..., Any]] = []


class Scope:
    """Public functions take a scope in place of data, which makes each of them a method of it."""

    _box: Box
    _data: Data
    _nan_policy = "omit"

    def _planes(
        self, statistic: Statistic, dtype: np.dtype, data: Data, weights: Any = None
    ) -> Any:
        """One unlabelled plane of results a slot."""
        raise NotImplementedError

    def _label(self, plane: Any, q: Any = None) -> Any:
        raise NotImplementedError

    def _spread(self, plane: Any) -> Any:
        """A plane that broadcasts against the data."""
        return plane

    def _group_codes(self) -> np.ndarray | None:
        return None

    def _reduce(self, statistic: Statistic, where: Any = None, weights: Any = None) -> Any:
        data = self._only(where)._data
        planes = self._planes(statistic, statistic.plane_dtype(data.dtype), data, weights)
        return statistic.assemble(planes, data.dtype, self._label)

    def _over(self, data: Data) -> Self:
        twin = copy.copy(self)
        twin._data = data
        return twin

    def _under(self, nan_policy: str, default: str) -> "Scope":
        """The scope for a method that was given ``nan_policy``, and has that ``default``."""
        if nan_policy not in (default, "omit"):
            raise TypeError(f"nan_policy does not apply to a {type(self).__name__}: NaN is missing")
        return self

    def _only(self, where: Any) -> "Scope":
        return self if where is None else self._over(self._data.only(read_where(self._box, where)))

    def _exact(self, statistic: Statistic) -> Any:
        """Planes in float64, for scoring or clamping the data with."""
        return self._planes(statistic, FLOAT64, self._data)

    def _report(self, plane: Any) -> Any:
        with np.errstate(over="ignore"):
            return self._label(plane.astype(self._box.data.dtype))

    def _map(self, function: Elementwise, dtypes: Sequence[Any], *planes: Any) -> list[Any]:
        """Labelled results in the shape of the data; a dtype of None is the data's."""
        kinds = [dtype or self._box.data.dtype for dtype in dtypes]
        results = self._data.map(function, kinds, *map(self._spread, planes))
        return [self._box.same_shape(result, None, result.dtype != bool) for result in results]

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Any]: ...


class Slices(Scope):
    def __init__(
        self, x: Any, axis: Axis, nan_policy: str, keepdims: bool = False, name: str = "x"
    ) -> None:
        self._nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        self._keepdims = checks.flag("keepdims", keepdims)
        self._box = unwrap(x, name)
        self._data = self._box.data
        self._axes = self._box.axes(axis)

    def _planes(
        self, statistic: Statistic, dtype: np.dtype, data: Data, weights: Any = None
    ) -> Any:
        if weights is not None:
            weights = read_weights(self._box, data, weights, self._axes, statistic)
        if statistic.given is not None:
            statistic = per_slice(self._box, statistic, self._axes)
        return data.reduce(statistic, self._axes, self._nan_policy, dtype, weights)

    def _spread(self, plane: Any) -> Any:
        axes = range(len(self._data.shape))
        return plane[(..., *[None if axis in self._axes else slice(None) for axis in axes])]

    def _label(self, plane: Any, q: Any = None) -> Any:
        return self._box.reduced(
            self._spread(plane) if self._keepdims else plane, self._axes, self._keepdims, q
        )


def scope_of(
    x: Any, axis: Axis, nan_policy: str, keepdims: bool = False, default_policy: str = "omit"
) -> Scope:
    if not isinstance(x, Scope):
        return Slices(x, axis, nan_policy, keepdims)
    if axis is not None or keepdims:
        raise TypeError(
            "axis and keepdims do not apply to the statistic of a group, window or resample"
        )
    return x._under(nan_policy, default_policy)


def reduce(
    statistic: Statistic,
    x: Any,
    axis: Axis,
    keepdims: bool,
    nan_policy: str,
    where: Any,
    weights: Any = None,
) -> Any:
    if (
        axis is None and keepdims is False and where is None and weights is None
        and statistic.width == 1 and statistic.given is None and nan_policy in checks.NAN_POLICIES
    ):  # fmt: skip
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
    return scope_of(x, axis, nan_policy, keepdims, "propagate")._reduce(statistic, where, weights)


def method_of_scopes(function: Function) -> Function:
    """Offer a public function as a method of `GroupBy` and `Rolling`."""

    @functools.wraps(function)
    def method(self: Scope, *args: Any, **kwargs: Any) -> Any:
        if "nan_policy" in kwargs:  # Given outright, so it counts even if it equals the default.
            self = self._under(kwargs["nan_policy"], "")
        return function(self, *args, **kwargs)

    setattr(Scope, function.__name__, method)
    return function


def reduction(function: Function) -> Function:
    """Mark a public function that ends in one call of `reduce`."""
    REDUCTIONS.append(function)
    return method_of_scopes(function)
