"""Plans how the lanes of an array in memory are reduced, and runs those plans."""

import bisect
import functools
import operator
import typing
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from .._core import checks
from .._core.data.gate import FLOAT64, result_dtype
from .._core.data.layout import (
    CLASS_OF,
    CLASSED,
    MOST_KEPT,
    NO_LAYOUT,
    Arrays,
    Hiding,
    Layout,
    Shape,
    Storage,
    class_of,
    lay_out,
    open_vector,
    order_of,
)
from .._core.drivers.binding import NO_FLOATS, NO_INTS, NO_SINGLES, Job
from .._core.drivers.lanes import SHARD_VALUES, Segments, plan_rows
from .._core.drivers.shards import PARALLEL_COST
from .._core.drivers.tiles import MANY_LANES, SHORT_LANE, plan_tiles
from .._core.estimator import FOR_EACH
from .._core.pointwise import PointFormula, Scorer, plan_scores
from .._core.statistic import Form, Statistic
from .._core.types import Axis, Labelled
from .._core.user_functions import with_function
from .._jit.programs import Vector
from .._kernels.status import OK, OUT_OF_RANGE
from .._passes import compiled
from .._passes.sample import run_in_passes, runs_in_passes
from .._passes.sources import LaneSource
from .._passes.steps import Lane
from .._passes.weighted import weighted_runner
from . import means, narrow_moments, streamed
from .ascending import run_ascending, runs_ascending
from .counting import plans as counted
from .lanes import reduce_each_lane, space_for_one
from .placing import run_placed
from .totals import average, averaging_space

LONG_SAMPLE = 1 << 18  # From here, a lane is read in parallel passes,
LONG_WEIGHTED = 1 << 16  # or from here with weights,
MANY_RANKS = compiled.MOST_FRACTIONS  # unless it has more quantiles: then it is partly sorted,
LONG_PLACED = CLASSED  # in parallel from here.
SMALL, MOST_SMALL_LANES = 1 << 12, 512  # No more values and lanes than this are never tiled.
COUNTED_AMONG_MANY = 96  # Narrow integers are counted instead from this length.
ACROSS_LANES, ACROSS_LENGTH = 8, 8  # From here, moments of interleaved lanes are streamed.
_TOGETHER = np.empty((0, 0, 0), np.int64)

# From a statistic, the arrays of the data, any weights and an `Output`, to a status.
Run: TypeAlias = Callable[[Statistic, Arrays, np.ndarray | None, tuple], int]
LaneRunner: TypeAlias = Callable[[Statistic, Lane, bool], tuple[np.ndarray, int]]


class Plan(NamedTuple):
    run: Run
    shape: Shape  # Of the planes, with their lanes in the order that they are taken.
    dtype: np.dtype
    lanes: int
    order: Shape | None  # What puts those in the order of their axes.


def _in_passes(statistic: Statistic, lane: Lane, omit: bool) -> tuple[np.ndarray, int]:
    short = lane.layout.length <= compiled.LONGEST
    steered = short and statistic.estimator.runs_on(compiled.Scanned)
    found = compiled.run_compiled(statistic, lane, omit) if steered else None
    return found or run_in_passes(statistic, LaneSource(lane), omit)


def lane_runner(form: Form, length: int, weighted: bool = False) -> LaneRunner | None:
    """How a lane is reduced if it is long enough to keep all threads busy by itself."""
    if weighted:
        return weighted_runner(form) if length >= LONG_WEIGHTED else None
    if runs_ascending(form.estimator, length):
        return run_ascending
    if form.estimator.mark == FOR_EACH and form.width > MANY_RANKS:
        return run_placed if length >= LONG_PLACED else None
    return _in_passes if length >= LONG_SAMPLE and runs_in_passes(form.estimator) else None


def _for_each_lane(statistic: Statistic, layout: Layout) -> np.ndarray:
    """The argument that has a value for each slice, in the order of the lanes."""
    if statistic.given is None:
        return NO_FLOATS
    ascending = sorted(layout.kept)
    return np.transpose(statistic.given.values, [ascending.index(a) for a in layout.kept]).flatten()


def _whole(layout: Layout) -> Segments:
    return Segments(NO_INTS, np.array([0, layout.length]), np.arange(2))


def _by_rows(form: Form, layout: Layout, omit: bool) -> Run:
    """The general way, which copies out each lane."""
    whole, launch = _whole(layout), plan_rows(form, layout, omit, layout.length, 1)

    def run(statistic: Statistic, arrays: Arrays, weights: np.ndarray | None, out: tuple) -> int:
        weighting = NO_LAYOUT if weights is None else (layout.weights[0], weights)
        given = _for_each_lane(statistic, layout) if form.per_slice else NO_FLOATS
        return launch(statistic.params, layout.table + arrays, weighting, given, whole, out)

    return run


def _or_by_rows(
    form: Form, layout: Layout, omit: bool, attempt: Callable[[Statistic, Layout, np.ndarray], int]
) -> Run:
    """An ``attempt`` to fill flat planes, which leaves extreme values to the general way."""

    def run(statistic: Statistic, arrays: Arrays, weights: np.ndarray | None, out: tuple) -> int:
        planes = (out[0] if out[0].size else out[1]).reshape(form.width, layout.lanes)
        status = attempt(statistic, layout.of(arrays, weights), planes)
        if status & OUT_OF_RANGE:
            return _by_rows(form, layout, omit)(statistic, arrays, weights, out)
        return status

    return run


def _lane_by_lane(
    run: LaneRunner, omit: bool, statistic: Statistic, layout: Layout, planes: np.ndarray
) -> int:
    status, given = OK, _for_each_lane(statistic, layout)
    for lane in range(layout.lanes):
        own = statistic.with_number(given[lane]) if len(given) else statistic
        results, flags = run(own, Lane(layout, lane), omit)
        with np.errstate(over="ignore"):
            planes[:, lane] = results
        status |= flags
    return status


def _job_for_one(form: Form, length: int, omit: bool) -> tuple[Job, bool]:
    borrows = form.borrows(length)
    return form.borrowing_job(length, omit) if borrows else form.job(length, omit), borrows


def _table_of(layout: Layout) -> Arrays:
    """A vector's serves every length in its class."""
    return layout.open_ended() if len(layout.shape) == 1 and not layout.kept else layout.table


def one_at_a_time(form: Form, layout: Layout, omit: bool, apart: np.ndarray = _TOGETHER) -> Run:
    length, lanes = layout.length, len(apart) or layout.lanes
    job, borrows = _job_for_one(form, length, omit)
    per_shard, cost = max(SHARD_VALUES // max(length, 1), 1), lanes * length * form.estimator.cost
    launch = reduce_each_lane.planned(
        -(-lanes // per_shard), cost // 2, space_for_one(job, length), per_shard, borrows, apart
    )
    fixed, table = job[:-1], _table_of(layout)

    def run(statistic: Statistic, arrays: Arrays, _: np.ndarray | None, out: tuple) -> int:
        return launch(fixed + (statistic.params,), out, table + arrays)

    return run


def _in_tiles(form: Form, layout: Layout, omit: bool) -> Run:
    launch = plan_tiles(form, layout, omit, (layout.length, layout.length), _whole(layout))
    return lambda statistic, arrays, _, out: launch(statistic.params, layout.table + arrays, out)


def _widened(form: Form, layout: Layout, omit: bool, small: bool) -> Run:
    """The ways that take any data, as float64."""
    estimator, lanes, length = form.estimator, layout.lanes, layout.length
    weighted = len(layout.weights) > 0
    plain = not weighted and not form.per_slice and not estimator.keeps_order
    across = layout.interleaved and lanes >= ACROSS_LANES and length >= ACROSS_LENGTH
    if small and lanes > 1:
        return _by_rows(form, layout, omit)
    if plain and across and estimator.streams:
        attempt = functools.partial(streamed.across_lanes, omit=omit)
        return _or_by_rows(form, layout, omit, attempt)
    if run := lane_runner(form, length, weighted):
        return _or_by_rows(form, layout, omit, functools.partial(_lane_by_lane, run, omit))
    if lanes == 1 and length < CLASSED and not weighted and not form.per_slice:
        return one_at_a_time(form, layout, omit)
    if plain and form.borrows(length) and not across:
        return one_at_a_time(form, layout, omit)
    if plain and 0 < length <= SHORT_LANE and lanes >= MANY_LANES:
        return _in_tiles(form, layout, omit)
    return _by_rows(form, layout, omit)


def _counts(form: Form, layout: Layout) -> bool:
    in_tiles = layout.lanes >= MANY_LANES and layout.length < COUNTED_AMONG_MANY
    return not in_tiles and counted.counts(form, layout)


def _way_for(form: Form, layout: Layout, omit: bool, small: bool) -> Run:
    if not layout.lanes * form.width:
        return lambda *_: OK
    if form.estimator.is_mean:
        first = means.by_totals(layout, omit, _table_of(layout))
    elif _counts(form, layout):
        first = counted.by_counts(form, layout, _table_of(layout))
    elif layout.length < LONG_SAMPLE and narrow_moments.suits(form, layout):
        first = narrow_moments.by_sums(form, layout, omit, _table_of(layout))
    else:
        return _widened(form, layout, omit, small)

    def run(statistic: Statistic, arrays: Arrays, weights: np.ndarray | None, out: tuple) -> int:
        status = first(statistic, arrays, weights, out)
        return second()(statistic, arrays, weights, out) if status & OUT_OF_RANGE else status

    second = functools.cache(functools.partial(_widened, form, layout, omit, small))
    return run


@functools.lru_cache(MOST_KEPT)
def _plan(
    form: Form,
    axis: Shape | int | None,
    omit: bool,
    wanted: np.dtype | None,
    weights: Storage | None,
    *storage: Shape | np.dtype | Hiding,
) -> Plan:
    shape, dtype, _, masks = lying = typing.cast(Storage, storage)
    axes = checks.axes(axis, len(shape))
    layout = lay_out(lying, axes, weights, form.estimator.keeps_order)
    few = layout.lanes * layout.length <= SMALL and layout.lanes <= MOST_SMALL_LANES
    small = few and not masks and weights is None and len(axes) in (1, len(shape))
    if small:
        layout = lay_out(lying, axes, in_order=True)
    planes = (form.width, *[shape[axis] for axis in layout.kept])
    run, wanted = (
        _way_for(form, layout, omit, small),
        result_dtype(dtype) if wanted is None else wanted,
    )
    return Plan(run, planes, wanted, layout.lanes, order_of(layout.kept))


def reduce_arrays(
    statistic: Statistic,
    arrays: Arrays,
    axis: Shape | int | None,
    omit: bool,
    dtype: np.dtype | None = None,
    masks: Hiding = (),
    weights: np.ndarray | None = None,
) -> tuple[np.ndarray, int]:
    """One plane of results a slot, and the status. The arrays are views of our own."""
    if statistic.function is not None:
        return with_function(reduce_arrays, statistic, arrays, axis, omit, dtype, masks, weights)
    values, form, weighting = arrays[0], statistic.form, None
    shape = values.shape
    if weights is not None:
        weighting = shape, weights.dtype, weights.strides, ()
    elif len(shape) == 1 and shape[0] < CLASSED and axis != () and not form.per_slice:
        shape = CLASS_OF[shape[0]]
    run, shape, dtype, lanes, order = _plan(
        form, axis, omit, dtype, weighting, shape, values.dtype, values.strides, masks
    )
    planes = np.empty(shape, dtype)
    if planes.itemsize == 8:
        status = run(statistic, arrays, weights, (planes, NO_SINGLES, shape[0], lanes))
    else:
        status = run(statistic, arrays, weights, (NO_FLOATS, planes, shape[0], lanes))
    return planes if order is None else planes.transpose(order), status


@functools.lru_cache(MOST_KEPT)
def plan_whole_scores(
    declared: PointFormula, form: Form, omit: bool, shape: Shape, dtype: np.dtype, strides: Shape
) -> tuple[Run, Scorer]:
    """The two steps of scoring an array against two results of all of it."""
    storage, number = (class_of(shape), dtype, strides, ()), ((), ())
    reduction = _plan(form, None, omit, FLOAT64, None, *storage)
    return reduction.run, plan_scores(declared, result_dtype(dtype), storage, number, number)


class Bound(NamedTuple):
    """A plan with a statistic's arguments in it, for an array whose result needs no labels."""

    run: Callable[[np.ndarray], tuple[int, object] | None]  # Gives the status first.
    finish: Callable[..., Labelled]
    checks_array: bool  # Then ``run`` takes any array, and gives None unless it was made for it.


def _at_once(
    statistic: Statistic, omit: bool, storage: Storage, *given: object
) -> Callable[[np.ndarray], tuple[int, object] | None]:
    """The way for a short vector, which is ``given`` its output and its layout."""
    form, ((longest,), dtype, *_) = statistic.form, storage
    if form.estimator.is_mean:
        plan = means.averaging(lay_out(storage, (0,)), omit)
        return average.at_once((1, averaging_space(plan)), plan, NO_LAYOUT, *given)
    if dtype.itemsize <= 2 and _counts(form, lay_out(storage, (0,))):
        space, *fixed = counted.counting(form, dtype)
        return counted.count_lanes.at_once((1, space), *fixed, 1, (0, 1), statistic.params, *given)
    if dtype.itemsize <= 4 and narrow_moments.suits(form, lay_out(storage, (0,))):
        space, *addresses, job = narrow_moments.summing(form, dtype, omit)
        job = job._replace(params=statistic.params)
        return narrow_moments.sum_lanes.at_once((1, space), *addresses, 1, job, *given)
    job, borrows = _job_for_one(form, longest, omit)
    spaces, job = (1, space_for_one(job, longest)), job._replace(params=statistic.params)
    return reduce_each_lane.at_once(spaces, 1, borrows, _TOGETHER, job, *given)


def bind_plan(
    statistic: Statistic, axis: Axis, omit: bool, dtype: np.dtype, shape: Shape, steps: Shape
) -> Bound:
    wanted, axes, form = result_dtype(dtype), checks.axes(axis, len(shape)), statistic.form
    is_number = statistic.is_lone and len(axes) == len(shape) == 1 and statistic.function is None
    brief = is_number and shape[0] < CLASSED and shape[0] * form.estimator.cost < 2 * PARALLEL_COST
    if brief and dtype.isnative:  # The kernel hands the number back, in no array.
        table = open_vector(dtype, shape, steps, form.estimator.is_mean)
        vector = Vector.of(table, dtype, steps[0], bisect.bisect_left(CLASS_OF, shape), *shape)
        output = NO_FLOATS, np.empty(int(wanted != FLOAT64), np.float32), 0, 1
        run = _at_once(statistic, omit, (shape, dtype, steps, ()), output, vector)
        return Bound(run, wanted.type(1).__mul__, dtype.char not in "lLqQ")
    own = statistic.but()  # A twin, since the statistic keeps this plan and must not be kept by it.

    def planes(values: np.ndarray) -> tuple[int, np.ndarray]:
        dtype = FLOAT64 if own.has_counts else wanted
        return reduce_arrays(own, (values,), axes, omit, dtype)[::-1]

    assemble = functools.partial(own.assemble, dtype=wanted, label=_unlabelled)
    return Bound(planes, operator.itemgetter(0) if own.is_lone else assemble, False)


def _unlabelled(plane: np.ndarray, *_: object) -> np.ndarray:
    return plane
