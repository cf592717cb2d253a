"""What every scope can do with a statistic, given how it computes and labels planes."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, Self, TypeVar, cast

import numpy as np

from .._adapters.box import Box
from .._adapters.companions import read_where
from .._adapters.rounding import Held
from .._display.results import Result, Tabular
from .._engine import statistic as statistics
from .._engine.data import Data, Elementwise
from .._engine.kinds import LOCATION, NUMBER, Kind
from .._engine.pointwise import Pointwise
from .._engine.statistic import Statistic
from .._engine.types import Container

Results = TypeVar("Results")
Method = TypeVar("Method", bound=Callable[..., object])

S = TypeVar("S", bound="Scope[Any]")
R = TypeVar("R")
Arguments = ParamSpec("Arguments")
FLOAT64 = np.dtype(np.float64)


class Stretches(NamedTuple):
    """Group or window ``i`` is the rows ``order[starts[i]:stops[i]]``, or that range of rows."""

    order: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    least: int = 1
    may_be_short: bool = False  # Without a warning.


def by_part(
    function: Callable[Concatenate[S, Arguments], R],
) -> Callable[Concatenate[S, Arguments], R]:
    """Work on a scope's data, which is done piece by piece where the pieces differ in kind."""

    @functools.wraps(function)
    def divided(scope: S, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> R:
        box = scope._box
        parts = None if box.is_open else box.parts(scope._along)
        if parts is None:
            return function(scope, *args, **kwargs)
        results = {
            key: function(scope._on(*part), *[box.share_of(a, key) for a in args], **kwargs)
            for key, part in parts.items()
        }
        return scope._framed(_joined(scope._labels_box, results))

    return divided


def _joined(box: Box, results: dict[Any, Any]) -> Any:
    """Results with several fields are joined field by field."""
    first = next(iter(results.values()))
    if not isinstance(first, Result | tuple):
        return box.joined(results)
    fields = first._asdict() if isinstance(first, tuple) else dict(vars(first))  # type: ignore[attr-defined]
    for name in fields:
        if name[0] != "_":
            fields[name] = box.joined({key: getattr(own, name) for key, own in results.items()})
    if "_values" in fields:
        fields["_values"] = box.source
    return type(first)(**fields)


class Scope(Generic[Results]):
    _box: Box
    _nan_policy = "omit"
    _clock: Box | None = None  # The times that its windows or bins follow.

    def _open(self, box: Box, axes: tuple[int, ...]) -> None:
        """A frame's columns are read only when they are needed, as some may be text."""
        if box.is_open or not box.divides(axes):
            self._box = box.opened()
            self._data = self._held(box.data)
        else:
            self._box = box

    @functools.cached_property
    def _data(self) -> Data:
        return self._held(self._box.data)

    def _held(self, data: Data) -> Data:
        return data

    @property
    def _along(self) -> tuple[int, ...]:
        raise NotImplementedError

    @property
    def _labels_box(self) -> Box:
        return self._box

    def _on(self, box: Box, axes: tuple[int, ...]) -> Self:
        """The same scope over some of the columns or variables."""
        return self._reopened(box.opened(), axes)

    def _reopened(self, box: Box, axes: tuple[int, ...]) -> Self:
        twin = self._twin()
        vars(twin).pop("_data", None)
        twin._open(box, axes)
        return twin

    def _planes(
        self, statistic: Statistic, dtype: np.dtype, data: Data, weights: Container = None
    ) -> Any:
        """One unlabelled plane of results a slot."""
        raise NotImplementedError

    def _placed(self, plane: Any, kind: Kind, q: np.ndarray | None) -> Any:
        """A plane in the caller's container."""
        raise NotImplementedError

    def _label(self, plane: Any, kind: Kind, q: np.ndarray | None = None) -> Any:
        measure = self._box.measure
        return self._placed(plane if measure is None else measure.restored(plane, kind), kind, q)

    def _assembled(self, statistic: Statistic, planes: Any, weights: Container = None) -> Any:
        """The public result. Times that round to one float are told apart by their ranks."""
        measure, data = self._box.measure, self._data
        held = measure.originals if measure is not None and measure.is_time else None
        if not (
            isinstance(held, Held) and LOCATION in statistic.kinds and held.is_ambiguous(planes)
        ):
            return statistic.assemble(planes, data.dtype, self._label)
        quiet, ranked = statistic.without_warning(-1), data.with_values(held.ranks())
        found = self._planes(quiet, FLOAT64, ranked, weights)
        ranks = iter(found if statistic.result else [found])

        def label(plane: np.ndarray, kind: Kind, q: np.ndarray | None = None) -> object:
            assert measure is not None
            own = np.reshape(next(ranks), plane.shape)
            return self._placed(measure.restored(plane, kind, own), kind, q)

        return statistic.assemble(planes, data.dtype, label)

    def _frame_maker(self) -> Any:
        return self._box.frame_maker((), False)

    def _framed(self, result: R) -> R:
        if isinstance(result, Tabular):
            result._framed_by(self._frame_maker())
        return result

    def _spread(self, plane: Any) -> Any:
        """A plane that broadcasts against the points that get a result."""
        return plane

    @property
    def _points(self) -> Data:
        return self._data

    @property
    def _holds_its_points(self) -> bool:
        """Whether each point is among the values that it is scored against."""
        return True

    def _group_codes(self) -> np.ndarray | None:
        return None

    def _stretches(self) -> Stretches | None:
        """For what pairs the values with others. None stands for whole slices."""
        return None

    def _under(self, nan_policy: str | None) -> Self:
        """The scope for a reduction with this policy; None is the scope's own."""
        if nan_policy not in (None, "omit"):
            raise TypeError(f"nan_policy does not apply to a {type(self).__name__}: NaN is missing")
        return self

    def _scoring(self, nan_policy: str | None) -> Self:
        """The same for results in the shape of the data, where NaN is left out by default."""
        return self._under(nan_policy or ("raise" if self._nan_policy == "raise" else "omit"))

    def _twin(self, **changes: object) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), **changes)
        return twin

    def _over(self, data: Data) -> Self:
        return self._twin(_data=data)

    def _only(self, where: Container) -> Self:
        return self if where is None else self._over(self._data.only(read_where(self._box, where)))

    def _giving(self, kind: Kind) -> Self:
        """The scope for a result of this kind, which may mean nothing for the data."""
        measure = self._box.measure
        if measure is None or not measure.needs_zero(kind):
            return self
        return self._from_zero()

    def _from_zero(self) -> Self:
        return self._on(self._box.from_zero(), self._along)

    @by_part
    def _reduce(
        self,
        statistic: Statistic,
        nan_policy: str | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Any:
        scope = self._giving(statistic.kinds[0])._under(nan_policy)._only(where)
        data = scope._data
        planes = scope._planes(statistic, statistic.plane_dtype(data.dtype), data, weights)
        self._giving(statistic.kinds[0])  # Chunks turn out to be times only as they are read.
        return scope._framed(scope._assembled(statistic, planes, weights))

    def _exact(self, statistic: Statistic) -> Any:
        """The named results in float64, for scoring or clamping the data with."""
        return statistic.named(self._planes(statistic, FLOAT64, self._data))

    def _report(self, plane: Any, kind: Kind) -> Any:
        return self._label(statistics.cast(plane, self._box.data.dtype), kind)

    def _shaped(self, result: Any, kind: Kind = NUMBER, keep_missing: bool = True) -> Any:
        box = self._labels_box
        if box.measure is not None:
            held = box.measure.originals if kind is LOCATION else None
            ranks = held.own_ranks(result) if isinstance(held, Held) else None
            result = box.measure.restored(result, kind, ranks)
        labelled = box.same_shape(result, None, keep_missing and result.dtype != bool)
        return box.dressed(labelled, kind)

    def _against(self, pointwise: Pointwise, first: Any, second: Any) -> Sequence[Any]:
        """Unlabelled results for each point, from two planes."""
        operands = self._spread(first), self._spread(second)
        return self._points.score(pointwise, self._box.data.dtype, operands)

    def _score(self, pointwise: Pointwise, statistic: Statistic) -> Sequence[Any]:
        """The same, from the two results of a statistic."""
        return self._against(pointwise, *self._exact(statistic))

    @by_part
    def _scored(self, pointwise: Pointwise, statistic: Statistic, kind: Kind = NUMBER) -> Any:
        """The same, labelled, for a formula with one result."""
        (result,) = self._score(pointwise, statistic)
        return self._shaped(result, kind)

    def _map(self, function: Elementwise, dtypes: Sequence[Any], *planes: Any) -> list[Any]:
        """Labelled numbers in the shape of the data; a dtype of None is the data's."""
        kinds = [dtype or self._box.data.dtype for dtype in dtypes]
        results = self._points.map(function, kinds, *map(self._spread, planes))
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
