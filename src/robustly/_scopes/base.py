"""What every scope can do with a statistic, given how it computes and labels planes."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np

from .._adapters.box import Box
from .._adapters.companions import read_where
from .._engine import statistic as statistics
from .._engine.data import Data, Elementwise
from .._engine.pointwise import Pointwise
from .._engine.statistic import Statistic
from .._engine.types import Container

Results = TypeVar("Results")
Method = TypeVar("Method", bound=Callable[..., object])

FLOAT64 = np.dtype(np.float64)


class Scope(Generic[Results]):
    _box: Box
    _data: Data
    _nan_policy = "omit"

    def _planes(
        self, statistic: Statistic, dtype: np.dtype, data: Data, weights: Container = None
    ) -> Any:
        """One unlabelled plane of results a slot."""
        raise NotImplementedError

    def _label(self, plane: Any, q: np.ndarray | None = None) -> Any:
        raise NotImplementedError

    def _spread(self, plane: Any) -> Any:
        """A plane that broadcasts against the data."""
        return plane

    def _group_codes(self) -> np.ndarray | None:
        return None

    def _under(self, nan_policy: str | None) -> Self:
        """The scope for a reduction with this policy; None is the scope's own."""
        if nan_policy not in (None, "omit"):
            raise TypeError(f"nan_policy does not apply to a {type(self).__name__}: NaN is missing")
        return self

    def _scoring(self, nan_policy: str | None) -> Self:
        """The same for results in the shape of the data, where NaN is left out by default."""
        return self._under(nan_policy or ("raise" if self._nan_policy == "raise" else "omit"))

    def _over(self, data: Data) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _data=data)
        return twin

    def _only(self, where: Container) -> Self:
        return self if where is None else self._over(self._data.only(read_where(self._box, where)))

    def _reduce(
        self,
        statistic: Statistic,
        nan_policy: str | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Any:
        scope = self._under(nan_policy)._only(where)
        data = scope._data
        planes = scope._planes(statistic, statistic.plane_dtype(data.dtype), data, weights)
        return statistic.assemble(planes, data.dtype, scope._label)

    def _exact(self, statistic: Statistic) -> Any:
        """The named results in float64, for scoring or clamping the data with."""
        return statistic.named(self._planes(statistic, FLOAT64, self._data))

    def _report(self, plane: Any) -> Any:
        return self._label(statistics.cast(plane, self._box.data.dtype))

    def _shaped(self, result: Any) -> Any:
        return self._box.same_shape(result, None, result.dtype != bool)

    def _against(self, pointwise: Pointwise, first: Any, second: Any) -> Sequence[Any]:
        """Unlabelled results for each point, from two planes."""
        operands = self._spread(first), self._spread(second)
        return self._data.score(pointwise, self._box.data.dtype, operands)

    def _score(self, pointwise: Pointwise, statistic: Statistic) -> Sequence[Any]:
        """The same, from the two results of a statistic."""
        return self._against(pointwise, *self._exact(statistic))

    def _scored(self, pointwise: Pointwise, statistic: Statistic) -> Any:
        """The same, labelled, for a formula with one result."""
        return self._shaped(*self._score(pointwise, statistic))

    def _map(self, function: Elementwise, dtypes: Sequence[Any], *planes: Any) -> list[Any]:
        """Labelled results in the shape of the data; a dtype of None is the data's."""
        kinds = [dtype or self._box.data.dtype for dtype in dtypes]
        results = self._data.map(function, kinds, *map(self._spread, planes))
        return list(map(self._shaped, results))


def refuse_axes(axis: object, keepdims: object) -> None:
    if axis is not None or keepdims:
        raise TypeError("axis and keepdims do not apply to the statistic of a group or window")


def method(function: Method) -> Method:
    """A scope's method. It lets pass, at their defaults, the keywords that only functions have."""
    weighs = "weights" in inspect.signature(function).parameters

    @functools.wraps(function)
    def checked(self: object, *args: object, **kwargs: object) -> object:
        if kwargs:
            refuse_axes(kwargs.pop("axis", None), kwargs.pop("keepdims", False))
            if not weighs and kwargs.pop("weights", None) is not None:
                raise TypeError(f"weights are not supported in {function.__name__} of this scope")
        return function(self, *args, **kwargs)

    return cast(Method, checked)
