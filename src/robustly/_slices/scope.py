"""Slices along axes, and the way from a public function to whichever scope it was given."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._containers.box import Box
from .._containers.labeller import Labeller
from .._containers.unwrap import bare_values, is_plain, unwrap
from .._core import checks
from .._core.checks import NAN_POLICIES
from .._core.data.arrays import Array, Data, Table
from .._core.data.frames import Frames
from .._core.data.gate import FLOAT64, result_dtype
from .._core.data.layout import Shape
from .._core.drivers.binding import output_for
from .._core.pointwise import Pointwise, score_arrays
from .._core.statistic import PerSlice, Statistic
from .._core.types import Axis, Container, Labelled, Plane
from .._passes.sample import runs_in_passes
from .._scopes.scope import Scope
from .._scopes.scoped import HasScope, Scoped
from .plans import lane_runner, one_at_a_time, reduce_arrays

LONG_COLUMN = 1 << 12  # Shorter columns are quicker stacked than one at a time.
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
    alike = len({len(column.masks) for column in table.columns}) == 1
    if alike and form.borrows(rows) and not lane_runner(form, rows):
        layouts = [column.lay_out((0,)) for column in table.columns]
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
        if given is not None and data.is_lazy:
            raise TypeError(f"{given.name} must be one number for dask input; got an array")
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

    def spread(self, plane: Plane, shape: Shape) -> Plane:
        return plane[(..., *[None if a in self.axes else slice(None) for a in range(len(shape))])]


def sliced(
    x: Container, axis: Axis, nan_policy: str, keepdims: bool = False, name: str = "x"
) -> Scoped:
    box, keepdims = unwrap(x, name), keepdims is not False and checks.flag("keepdims", keepdims)
    axes = box.axes(axis)
    return Scoped(box, Slices(axes, keepdims, len(box.extent)), nan_policy)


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


def _unlabelled(plane: np.ndarray, *_: object) -> np.ndarray:
    return plane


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
    if type(x) is _ARRAY:
        values: np.ndarray | None = x.view()
    else:
        values = bare_values(x, statistic.is_lone) if axis is None else None
    if (
        values is None
        or not (where is None and weights is None and keepdims is False and statistic.given is None)
        or not ((axis is None or type(axis) is int) and nan_policy in NAN_POLICIES)
        or not (values.dtype is FLOAT64 or is_plain(values))
    ):
        return reducing(x, axis, nan_policy, keepdims).reduce(statistic, None, where, weights)
    dtype = FLOAT64 if statistic.has_counts else None
    planes, status = reduce_arrays(statistic, (values,), axis, nan_policy == "omit", dtype)
    if status:
        statistic.report(status, nan_policy)
    if statistic.is_lone:
        return planes[0]
    return statistic.assemble(planes, result_dtype(values.dtype), _unlabelled)


def score(
    pointwise: Pointwise, statistic: Statistic, x: Container, axis: Axis, nan_policy: str
) -> Labelled:
    """The one result of a formula of each point and of the statistic's two results."""
    values = x.view() if type(x) is _ARRAY and axis is None else None
    if values is None or nan_policy not in NAN_POLICIES or not is_plain(values):
        return scoring(x, axis, nan_policy).scored(pointwise, statistic)
    planes, status = reduce_arrays(statistic, (values,), None, nan_policy == "omit", FLOAT64)
    if status:
        statistic.report(status, nan_policy)
    dtype = result_dtype(values.dtype)
    return score_arrays(pointwise, dtype, (values,), (), planes[0, ...], planes[1, ...])[0]
