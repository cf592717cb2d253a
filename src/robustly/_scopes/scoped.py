"""Data in a scope, and all that statistics do with it, whichever the scope."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from .._containers.box import Box, Parts
from .._containers.companions import read_weights, read_where, with_own_argument
from .._containers.labeller import PLAIN, Labeller
from .._containers.rounding import Held
from .._core import checks
from .._core.data.arrays import Array, Data, Elementwise
from .._core.data.gate import FLOAT64
from .._core.data.layout import Shape
from .._core.estimator import PER_SLICE
from .._core.kinds import LOCATION, NUMBER, Kind
from .._core.pointwise import Pointwise
from .._core.statistic import Statistic, cast
from .._core.types import Container, Labelled, Plane
from .._display.results import Result, Tabular
from .._jit.threads import lazy
from .scope import Scope

Results = TypeVar("Results")
R = TypeVar("R")
Arguments = ParamSpec("Arguments")


def by_part(
    function: Callable[Concatenate["Scoped", Arguments], R],
) -> Callable[Concatenate["Scoped", Arguments], R]:
    """Work that is done piece by piece where a frame's pieces differ in kind."""

    @functools.wraps(function)
    def divided(scoped: "Scoped", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> R:
        parts = None if scoped.box.is_open else scoped.box.parts(scoped.scope.axes)
        if parts is None:
            return function(scoped, *args, **kwargs)
        return _for_each(parts, scoped, functools.partial(function, **kwargs), *args)

    return divided


def _for_each(parts: Parts, scoped: "Scoped", function: Callable[..., R], *args: object) -> R:
    results = {
        key: function(scoped.on(own.opened(), axes), *[scoped.box.share_of(a, key) for a in args])
        for key, (own, axes) in parts.items()
    }
    return scoped.framed(_joined(scoped, results))


def _joined(scoped: "Scoped", results: Mapping[Hashable, Labelled]) -> Labelled:
    """Results with several fields are joined field by field."""
    first, labeller, axes = next(iter(results.values())), scoped.labeller, scoped.scope.axes
    if not isinstance(first, Result | tuple):
        return labeller.joined(results, axes)
    fields = first._asdict() if isinstance(first, tuple) else dict(vars(first))  # type: ignore[attr-defined]
    for name in fields:
        if name[0] != "_":
            field = {key: getattr(own, name) for key, own in results.items()}
            fields[name] = labeller.joined(field, axes)
    if "_values" in fields:
        fields["_values"] = scoped.box.source
    return type(first)(**fields)


class Scoped:
    """A box, a scope and a NaN policy. It never changes: its methods make others."""

    def __init__(
        self, box: Box, scope: Scope, nan_policy: str = "omit", data: Data | None = None
    ) -> None:
        if type(nan_policy) is not str or nan_policy not in checks.NAN_POLICIES:
            checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        self.box, self.scope, self.nan_policy = box, scope, nan_policy
        # A frame's columns are read only when they are needed, as some may be text.
        if data is None and (box.is_open or not box.divides(scope.axes)):
            data = box.data if box.is_open else box.opened().data
            data = data if type(data) is Array else scope.held(data, box)
        if data is not None:
            self.data = data

    @lazy
    def data(self) -> Data:
        data = self.box.data
        return data if type(data) is Array else self.scope.held(data, self.box)

    @property
    def points(self) -> Data:
        """The values that get a result in the shape of the data."""
        step = self.scope.step
        return self.data if step == 1 else self.data.thinned(self.scope.axes[0], step)

    @property
    def labeller(self) -> Labeller:
        step, whole = self.scope.step, self.box.labeller
        return whole if step == 1 else whole.thinned(self.scope.axes[0], step)

    def within(self, scope: Scope) -> "Scoped":
        return Scoped(self.box, scope, self.nan_policy, vars(self).get("data"))

    def over(self, data: Data) -> "Scoped":
        return Scoped(self.box, self.scope, self.nan_policy, data)

    def on(self, box: Box, axes: Shape) -> "Scoped":
        """The same scope over some of the columns or variables."""
        return Scoped(box, self.scope.moved(self.box, box, axes), self.nan_policy)

    def member(self, name: Hashable) -> "Scoped":
        box = self.box.member(name)
        axes = self.box.axes_in(box, self.scope.axes)
        if not axes or not self.box.divides(self.scope.axes):
            raise ValueError(f"{box.name} does not lie along the axis of the groups or windows")
        return self.on(box.opened(), axes)

    def members(self, names: Sequence[Hashable]) -> "Scoped":
        box = self.box.members(names)
        return self.on(box, self.box.axes_in(box, self.scope.axes) or self.scope.axes)

    def under(self, nan_policy: str | None) -> "Scoped":
        """For a reduction with this policy; None is its own."""
        if nan_policy is None:
            return self
        if self.scope.omits_nan and nan_policy != "omit":
            raise TypeError(f"nan_policy does not apply to {self.scope.name}: NaN is missing")
        return Scoped(self.box, self.scope, nan_policy, vars(self).get("data"))

    def scoring(self, nan_policy: str | None) -> "Scoped":
        """The same for results in the shape of the data, where NaN is left out by default."""
        policy = nan_policy or ("raise" if self.nan_policy == "raise" else "omit")
        return self.within(self.scope.for_scores()).under(policy)

    def only(self, where: Container) -> "Scoped":
        return self if where is None else self.over(self.data.only(read_where(self.box, where)))

    def from_zero(self) -> "Scoped":
        return self.on(self.box.from_zero().opened(), self.scope.axes)

    def giving(self, kind: Kind) -> "Scoped":
        """For a result of this kind, which may mean nothing for the data."""
        measure = self.box.measure
        return self.from_zero() if measure is not None and measure.needs_zero(kind) else self

    def planes(self, statistic: Statistic, dtype: np.dtype, weights: Container = None) -> Plane:
        """One unlabelled plane of results a slot."""
        box, scope = self.box, self.scope
        if weights is not None:
            if not scope.weighs:
                raise TypeError(f"weights are not supported in {scope.name}")
            weights = read_weights(box, weights, scope.axes)
        if statistic.estimator.mark == PER_SLICE:
            axes = scope.axes if scope.takes_per_slice else None
            statistic = with_own_argument(box, statistic, axes, scope.name)
        if box.measure is not None:
            scope = scope.counted_from(box.measure.origin)
        return scope.reduce(statistic, self.data, self.nan_policy, dtype, weights)

    def reduce(
        self,
        statistic: Statistic,
        nan_policy: str | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Labelled:
        """The public result of a statistic."""
        box, scope = self.box, self.scope
        if not box.is_open and (parts := box.parts(scope.axes)):
            return _for_each(parts, self, Scoped.reduce, statistic, nan_policy, where, weights)
        scoped, kind = self, statistic.kinds[0]
        if not (box.measure is None and nan_policy is None and where is None):
            scoped = self.giving(kind).under(nan_policy).only(where)
        dtype = FLOAT64 if statistic.has_counts else scoped.data.dtype
        planes = scoped.planes(statistic, dtype, weights)
        if box.measure is None and statistic.is_lone:
            bare = box.labeller is PLAIN and not scope.keepdims
            return planes[0] if bare else scoped.placed(planes[0], kind)
        self.giving(kind)  # Chunks turn out to be times only as they are read.
        return scoped.framed(scoped.assembled(statistic, planes, weights))

    def assembled(self, statistic: Statistic, planes: Plane, weights: Container = None) -> Labelled:
        """Times that round to one float are told apart by their ranks."""
        measure, data = self.box.measure, self.data
        held = measure.originals if measure is not None and measure.is_time else None
        if not (
            isinstance(held, Held) and LOCATION in statistic.kinds and held.is_ambiguous(planes)
        ):
            return statistic.assemble(planes, data.dtype, self.label)
        quiet, ranked = statistic.without_warning(-1), self.over(data.with_values(held.ranks()))
        found = ranked.planes(quiet, FLOAT64, weights)
        ranks = iter(found if statistic.result else [found])

        def label(plane: np.ndarray, kind: Kind, q: np.ndarray | None = None) -> Labelled:
            assert measure is not None
            own = np.reshape(next(ranks), plane.shape)
            return self.placed(measure.restored(plane, kind, own), kind, q)

        return statistic.assemble(planes, data.dtype, label)

    def placed(self, plane: Plane, kind: Kind, q: np.ndarray | None = None) -> Labelled:
        """A plane that is in the data's own unit already, in the caller's container."""
        box, scope = self.box, self.scope
        labeller = box.labeller if scope.step == 1 else self.labeller
        result = scope.label(labeller, plane, q)
        if box.measure is not None or labeller.has_attributes:
            result = labeller.dressed(result, kind)
        keyed = scope.key_columns and q is None
        return labeller.after_keys(result, scope.key_columns) if keyed else result

    def label(self, plane: Plane, kind: Kind, q: np.ndarray | None = None) -> Labelled:
        measure = self.box.measure
        return self.placed(plane if measure is None else measure.restored(plane, kind), kind, q)

    def report(self, plane: Plane, kind: Kind) -> Labelled:
        """`label`, in the dtype of the data's results."""
        return self.label(cast(plane, self.box.data.dtype), kind)

    def shaped(self, result: Plane, kind: Kind = NUMBER, keep_missing: bool = True) -> Labelled:
        """Label a result in the shape of the data."""
        box, labeller = self.box, self.labeller
        if box.measure is not None:
            held = box.measure.originals if kind is LOCATION else None
            ranks = held.own_ranks(result) if isinstance(held, Held) else None
            result = box.measure.restored(result, kind, ranks)
        labelled = labeller.same_shape(result, None, keep_missing and result.dtype != bool)
        return labeller.dressed(labelled, kind)

    def framed(self, result: R) -> R:
        if isinstance(result, Tabular):
            scope = self.scope
            by_column = scope.takes_per_slice and scope.axes == (0,)
            result._framed_by(self.box.labeller.framing(list(scope.key_columns), by_column))
        return result

    def exact(self, statistic: Statistic) -> Any:
        """The named results in float64, for scoring or clamping the data with."""
        return statistic.named(self.planes(statistic, FLOAT64))

    def against(self, pointwise: Pointwise, first: Plane, second: Plane) -> Sequence[Plane]:
        """Unlabelled results for each point, from two planes."""
        return self.scope.against(pointwise, self.data, self.box.data.dtype, first, second)

    def score(self, pointwise: Pointwise, statistic: Statistic) -> Sequence[Plane]:
        """The same, from the two results of a statistic."""
        measure, dtype = self.box.measure, self.box.data.dtype
        scope = self.scope if measure is None else self.scope.counted_from(measure.origin)
        return scope.score(pointwise, statistic, self.data, self.nan_policy, dtype)

    @by_part
    def scored(self, pointwise: Pointwise, statistic: Statistic, kind: Kind = NUMBER) -> Labelled:
        """The same, labelled, for a formula with one result."""
        (result,) = self.score(pointwise, statistic)
        return self.shaped(result, kind)

    def spread(self, plane: Plane) -> Plane:
        return self.scope.spread(plane, self.data.shape)

    def map(
        self, function: Elementwise, dtypes: Sequence[DTypeLike | None], *planes: Plane
    ) -> list[Labelled]:
        """Labelled numbers in the shape of the data; a dtype of None is the data's."""
        kinds = [dtype or self.box.data.dtype for dtype in dtypes]
        return list(map(self.shaped, self.points.map(function, kinds, *map(self.spread, planes))))

    @by_part
    def counts(self, count: Statistic) -> Labelled:
        return self.label(self.under("omit").planes(count, FLOAT64)[0].astype(np.int64), NUMBER)

    @property
    def group_codes(self) -> np.ndarray | None:
        return None if self.scope.groups is None else self.scope.groups.codes


class HasScope(Generic[Results]):
    """The base of the public scopes. ``whole`` is the frame that its columns were picked from."""

    def __init__(self, scoped: Scoped, whole: Box | None = None) -> None:
        self._scoped, self._whole = scoped, whole
