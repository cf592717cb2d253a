"""Slices along axes, and the way from a public function to whichever scope it was given."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Self

import numpy as np

from .._containers.box import Box
from .._containers.engines import DEFERRED
from .._containers.labeller import Labeller
from .._containers.unwrap import bare_reader, is_plain, unwrap
from .._core import checks
from .._core.checks import NAN_POLICIES
from .._core.data.arrays import Array, Data, Table
from .._core.data.frames import Frames
from .._core.data.layout import CLASS_OF, CLASSED, MOST_KEPT, Shape
from .._core.drivers.binding import NO_SINGLES, output_for
from .._core.pointwise import UNCODED, Pointwise
from .._core.statistic import PerSlice, Statistic
from .._core.types import Axis, Container, Labelled, Plane
from .._kernels.status import OUT_OF_RANGE
from .._passes.sample import runs_in_passes
from .._scopes.scope import Scope
from .._scopes.scoped import HasScope, Scoped
from .plans import Bound, bind_plan, lane_runner, one_at_a_time, plan_whole_scores, reduce_arrays

LONG_COLUMN = 1 << 12  # Shorter columns are quicker stacked than one at a time.
_MOST_BOUND = 64  # Plans that one statistic keeps.
_ARRAY = np.ndarray


def reduce_array(
    statistic: Statistic,
    axes: Shape,
    nan_policy: str,
    dtype: np.dtype,
    data: Array,
    weights: np.ndarray | None = None,
    statuses: list[int] | None = None,
) -> np.ndarray:
    """For a part of a result, the status is added to ``statuses``, to be reported once."""
    (_, _, _, masks), arrays = data.held()
    omit = nan_policy == "omit"
    planes, status = reduce_arrays(statistic, arrays, axes, omit, dtype, masks, weights)
    if statuses is not None:
        statuses.append(status)
    elif status:
        statistic.report(status, nan_policy)
    return planes


def _by_column(statistic: Statistic, nan_policy: str, dtype: np.dtype, table: Table) -> np.ndarray:
    form, (rows, count), statuses = statistic.form, table.shape, list[int]()
    planes = np.empty((form.width, count), dtype)
    together = form.borrows(rows) and not lane_runner(form, rows)
    layouts = [column.lay_out((0,)) for column in table.columns] if together else []
    if len({len(layout.table) for layout in layouts}) == 1:  # They have as many masks.
        apart = np.array([layout.addressed() for layout in layouts])
        first, *arrays = layouts[0].table
        run = one_at_a_time(form, layouts[0]._replace(table=(first,)), nan_policy == "omit", apart)
        statuses.append(run(statistic, tuple(arrays), None, output_for(planes)))
    else:
        for i, column in enumerate(table.columns):
            planes[:, i] = reduce_array(statistic, (0,), nan_policy, dtype, column, None, statuses)
    statistic.report(np.bitwise_or.reduce(statuses), nan_policy)
    return planes


def _by_strip(
    statistic: Statistic, nan_policy: str, dtype: np.dtype, frames: Frames, weights: Plane
) -> np.ndarray:
    planes, statuses = np.empty((statistic.width, *frames.shape[1:]), dtype), list[int]()
    for at, strip in frames.strips():
        own, given = statistic, statistic.given
        if given is not None:
            own = statistic.but(given=PerSlice(given.name, np.asarray(given.values)[at[1:]]))
        factors = None if weights is None else weights[at]
        planes[at] = reduce_array(own, (0,), nan_policy, dtype, strip, factors, statuses)
    statistic.report(np.bitwise_or.reduce(statuses), nan_policy)
    return planes


@dataclass(frozen=True, eq=False)
class Slices(Scope):
    keepdims: bool = False
    ndim: int = 0

    takes_per_slice = True

    def held(self, data: Data, box: Box) -> Data:
        return data

    def reduce(
        self, statistic: Statistic, data: Data, nan_policy: str, dtype: np.dtype, weights: Plane
    ) -> Plane:
        axes, given = self.axes, statistic.given
        if type(data) is Array:
            return reduce_array(statistic, axes, nan_policy, dtype, data, weights)
        if given is not None and data.is_lazy:
            raise TypeError(f"{given.name} must be one number for dask input; got an array")
        if data.is_sparse:
            return data.reduced(statistic, axes, None, nan_policy, dtype, weights)
        pooled = data.is_reread and len(axes) == len(data.shape) and weights is None
        if pooled and runs_in_passes(statistic.estimator):
            return data.in_passes(statistic, nan_policy, dtype)
        if axes == (0,) and isinstance(data, Frames):
            return _by_strip(statistic, nan_policy, dtype, data, weights)
        tall = axes == (0,) and isinstance(data, Table) and data.shape[0] >= LONG_COLUMN
        if tall and isinstance(data, Table) and weights is None and not given:
            return _by_column(statistic, nan_policy, dtype, data)
        work = partial(reduce_array, statistic, axes, nan_policy, dtype)
        others = () if weights is None else (weights,)
        return data.in_lanes(dict.fromkeys(axes), work, statistic.width, dtype, *others)

    def label(self, labeller: Labeller, plane: Plane, q: np.ndarray | None) -> Labelled:
        shaped = self.spread(plane, (1,) * self.ndim) if self.keepdims else plane
        return labeller.reduced(shaped, self.axes, self.keepdims, q)

    def moved(self, before: Box, box: Box, axes: Shape) -> Self:
        return type(self)(axes, self.keepdims, len(box.extent))

    def spread(self, plane: Plane, shape: Shape) -> Plane:
        return plane[(..., *[None if a in self.axes else slice(None) for a in range(len(shape))])]


_slices = lru_cache(MOST_KEPT)(Slices)


def sliced(
    x: Container, axis: Axis, nan_policy: str, keepdims: bool = False, name: str = "x"
) -> Scoped:
    box, keepdims = unwrap(x, name), keepdims is not False and checks.flag("keepdims", keepdims)
    axes = box.axes(axis)
    return Scoped(box, _slices(axes, keepdims, len(box.extent)), nan_policy)


def plain_slices(x: Container, axis: Axis, nan_policy: str) -> Scoped:
    """For what stores its results as plain numbers, so that times are refused."""
    return sliced(unwrap(x).unmeasured(), axis, nan_policy)


def _own_scope(x: HasScope, axis: Axis, keepdims: bool) -> Scoped:
    if axis is not None or keepdims:
        raise TypeError("axis and keepdims do not apply to the statistic of a group or window")
    return x._scoped


def reducing(x: Container, axis: Axis, nan_policy: str, keepdims: bool, name: str = "x") -> Scoped:
    """The scope of a reduction. A function's default policy leaves a scope its own."""
    if not isinstance(x, HasScope):
        return sliced(x, axis, nan_policy, keepdims, name)
    return _own_scope(x, axis, keepdims).under(None if nan_policy == "propagate" else nan_policy)


def scoring(x: Container, axis: Axis, nan_policy: str) -> Scoped:
    """The scope of a function whose result has the shape of the data."""
    if not isinstance(x, HasScope):
        return sliced(x, axis, nan_policy)
    return _own_scope(x, axis, False).scoring(None if nan_policy == "omit" else nan_policy)


def _bound_plan(statistic: Statistic, values: np.ndarray, axis: Axis, omit: bool) -> Bound:
    shape = CLASS_OF[size] if values.ndim == 1 and (size := len(values)) < CLASSED else values.shape
    key, plans = (axis, omit, values.dtype, shape, values.strides), statistic.plans
    if (plan := plans.get(key)) is None:
        if len(plans) >= _MOST_BOUND:
            plans.clear()
        plan = plans[key] = bind_plan(statistic, *key)
    if plan.checks_array and axis is None:
        statistic.latest[omit] = plan
    return plan


def reduce(
    statistic: Statistic,
    x: Container,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Container = None,
    weights: Container = None,
) -> Labelled:
    """Where there is nothing to line up or to put back, the plan runs without a box."""
    if where is None and weights is None and keepdims is False and nan_policy in NAN_POLICIES:
        kind: type = type(x)
        values: Plane = x if kind is _ARRAY else None
        if values is None and axis is None and (read := bare_reader(kind)):
            values = read(x, statistic.is_lone)
        plan = statistic.latest[nan_policy == "omit"]  # Trying it is quicker than looking it up.
        found = plan.run(values) if plan is not None and axis is None else None
        simple = found is None and (axis is None or type(axis) is int) and not statistic.given
        if simple and values is not None and is_plain(values := values.view()):
            plan = _bound_plan(statistic, values, axis, nan_policy == "omit")
            found = plan.run(values)
        if found is not None and not found[0]:
            return plan.finish(found[1])
        if found is not None and not found[0] & OUT_OF_RANGE:
            statistic.report(found[0], nan_policy)
            return plan.finish(found[1])
    if defer := DEFERRED[type(x)]:
        return defer(reduce, locals())
    scope_of = reducing if isinstance(x, HasScope) else sliced
    return scope_of(x, axis, nan_policy, keepdims).reduce(statistic, None, where, weights)


def score(
    pointwise: Pointwise, statistic: Statistic, x: Container, axis: Axis, nan_policy: str
) -> Labelled:
    """The one result of a formula of each point and of the statistic's two results."""
    values = x.view() if type(x) is _ARRAY and axis is None else None
    if values is None or nan_policy not in NAN_POLICIES or not is_plain(values):
        if defer := DEFERRED[type(x)]:
            return defer(score, locals())
        return scoring(x, axis, nan_policy).scored(pointwise, statistic)
    arrays, pair, omit = (values,), np.empty(2), nan_policy == "omit"
    run, scorer = plan_whole_scores(
        pointwise.declared, statistic.form, omit, values.shape, values.dtype, values.strides
    )
    if status := run(statistic, arrays, None, (pair, NO_SINGLES, 2, 1)):
        statistic.report(status, nan_policy)
    return scorer(pointwise, arrays, pair, pair[1:], UNCODED)[0]
