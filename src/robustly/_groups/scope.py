"""Groups of rows along one axis."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence
from functools import partial

import numpy as np

from .._containers.box import Box
from .._containers.labeller import Labeller
from .._core.data.arrays import Array, Data
from .._core.data.layout import Shape
from .._core.drivers.points import Coded
from .._core.labels.groups import Grouping
from .._core.pointwise import Pointwise, score_array
from .._core.statistic import Statistic
from .._core.types import Labelled, Plane
from .._kernels.missing import NO_RESULT
from .._kernels.status import TOO_FEW
from .._scopes.scope import Scope
from .._scopes.scoped import Scoped
from .keys import Keyed
from .plans import reduce_groups, reduce_together


def _quiet(statistic: Statistic) -> Statistic:
    """A bin of time may well be empty."""
    return statistic.without_warning(TOO_FEW)


@dataclasses.dataclass(frozen=True, eq=False)
class Grouped(Scope):
    groups: Grouping = dataclasses.field()
    key_name: Hashable = None
    key_columns: Mapping[str, Labelled] = dataclasses.field(default_factory=dict)
    clock: Box | None = None  # If the groups are bins of it, some of which may be empty.

    name = "groups"

    def held(self, data: Data, box: Box) -> Data:
        return data.with_shape() if box.groups_lazily else data.in_memory()

    def reduce(
        self, statistic: Statistic, data: Data, nan_policy: str, dtype: np.dtype, weights: Plane
    ) -> Plane:
        (axis,), ready = self.axes, statistic if self.clock is None else _quiet(statistic)
        if type(data) is Array:
            return reduce_groups(ready, axis, self.groups, nan_policy, dtype, data, weights)
        if data.is_sparse:
            return data.reduced(ready, self.axes, self.groups, nan_policy, dtype, weights)
        work = partial(reduce_groups, ready, axis, self.groups, nan_policy, dtype)
        others = () if weights is None else (weights,)
        return data.in_lanes({axis: len(self.groups.keys)}, work, ready.width, dtype, *others)

    def label(self, labeller: Labeller, plane: Plane, q: np.ndarray | None) -> Labelled:
        return labeller.grouped(plane, self.axes[0], self.groups.keys, self.key_name, q)

    def spread(self, plane: Plane, shape: Shape) -> Plane:
        # The code of a missing label picks the NaN at the end.
        (axis,) = self.axes
        end = np.full([1 if a == axis else size for a, size in enumerate(plane.shape)], NO_RESULT)
        return np.take(np.concatenate([plane, end], axis), self.groups.codes, axis)

    def against(
        self, pointwise: Pointwise, data: Data, dtype: np.dtype, first: Plane, second: Plane
    ) -> Sequence[Plane]:
        if data.shape != (self.groups.rows,) or data.is_lazy:
            return super().against(pointwise, data, dtype, first, second)
        pairs = np.full((len(first) + 1, 2), NO_RESULT)
        pairs[:-1].T[:] = first, second
        coded = Coded(self.groups.codes, pairs)
        return score_array(pointwise, dtype, data.in_memory(), 0.0, 0.0, coded=coded)

    @property
    def key_names(self) -> Sequence[Hashable]:
        return getattr(self.groups.keys, "names", [self.key_name])


def grouped(keyed: Keyed, nan_policy: str) -> Scoped:
    scope = Grouped((keyed.axis,), keyed.groups, keyed.name, keyed.columns, keyed.clock)
    keyed.box.is_loaded = True
    return Scoped(keyed.box, scope, nan_policy)


def reduce_each(scoped: Scoped, statistics: Sequence[Statistic]) -> list[Labelled]:
    """The labelled results of several statistics, which share the work of gathering groups."""
    scope, data = scoped.scope, scoped.data
    plain = scoped.box.measure is None and all(one.given is None for one in statistics)
    if (
        not (isinstance(scope, Grouped) and plain and data.shape == (scope.groups.rows,))
        or data.is_lazy
        or data.is_sparse
    ):
        return [scoped.reduce(statistic) for statistic in statistics]
    ready = statistics if scope.clock is None else list(map(_quiet, statistics))
    found = reduce_together(ready, scope.groups, scoped.nan_policy, data.in_memory())
    return list(map(scoped.assembled, ready, found))
