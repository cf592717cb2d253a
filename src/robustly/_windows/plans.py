"""Plans how a statistic is rolled along the lanes of an array in memory, and runs those plans."""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from .._core.data.arrays import Array
from .._core.data.layout import CLASS_OF, MOST_KEPT, Arrays, Shape, Storage, lay_out, order_of
from .._core.diagnostics import report
from .._core.drivers.binding import NO_FLOATS, NO_SINGLES, Job
from .._core.estimator import ESTIMATORS, FOR_EACH, Estimator, those
from .._core.pointwise import NO_SCORING, Pointwise
from .._core.statistic import Form, Statistic
from .._core.types import Plane
from .._core.user_functions import with_function
from .._jit.entry import Entry, family
from .._jit.interrupts import interruptible
from .._kernels.moments import NARROW
from .._kernels.samples.ranktree import Ranked
from .._kernels.status import OK, OUT_OF_RANGE, UNCONVERGED
from . import bounds
from .kernels import band, narrow_strips, ordered, ranking, strips, sums
from .kernels.blocks import Cut, Windows, block_space, reach_of, roll

SORTED_STRIPS = 224  # Up to here, count windows are kept in order eight at a time.
NARROW_STRIPS = 16  # From here, narrow data is kept so in its own width, and up to longer ones.
SORTED_ROW = 80  # Up to here, other windows are kept in order; past both, a rank tree.
ITERATED_ROW = 600  # The same for a formula that iterates, as the tree's sums cost more.
SUMMED_STRIPS = 2048  # Up to here, moments slide along eight strips at once.
COUNTED_TOGETHER, COUNTED = 400, 160  # Up to here, a point is ranked by comparing it with all.
THINNED = 16  # Up to this step, it is quicker to roll strips in full and then drop results.
AFRESH = 12  # Windows of fewer steps than this share too little to slide.
BANDED, BANDS = 1 << 15, 12  # From this length, an expanding quantile is found in this many bands.
BLOCK = 4096  # The least windows in a block. Shorter vectors of near lengths share a plan.
_RAMP = np.arange(1 << 15)


@family(those(lambda estimator: estimator.runs_on(Ranked) and not estimator.sliding))
def _rank_tree(estimator: Estimator) -> Entry:
    with_sums = bool(estimator.questions & {"rank_sum", "clamped_sum"})
    return ordered.bind_rank_tree(estimator.run, with_sums, "mean_deviation" in estimator.questions)


_in_strips = those(lambda estimator: estimator.branch_free and not estimator.sliding)


@family(lambda: [(*one, cells) for one in _in_strips() for cells in narrow_strips.CELLS])
def _narrow_strips(estimator: Estimator, cells: narrow_strips.Cells) -> Entry:
    return narrow_strips.bind_narrow_strips(estimator.run, cells)


@family(_in_strips)
def _sorted_strips(estimator: Estimator) -> Entry:
    return strips.bind_sorted_strips(estimator.run)


@family(those(lambda estimator: Form(estimator, 1, 0, False).is_one_quantile))
def _band(estimator: Estimator) -> Entry:
    return band.bind_band(estimator.run, estimator.mark == FOR_EACH)


def _slidings() -> list[tuple[Estimator, bool, bool]]:
    slides = [(one, False) for one in ESTIMATORS if one.sliding]
    slides += [(one, True) for one in ESTIMATORS if one.sliding and one.sliding.rescaled]
    return [(*slide, in_strips) for slide in slides for in_strips in (False, True)]


@family(_slidings)
def _sliding(estimator: Estimator, rescaled: bool, in_strips: bool) -> Entry:
    assert estimator.sliding is not None
    accumulator = rescaled and estimator.sliding.rescaled or estimator.sliding
    return sums.bind_sliding(accumulator, estimator.like, in_strips)


class _Ranks(NamedTuple):
    """Stands for a `Form`."""

    dense: bool
    width: int = 1


class PointRanks:
    """Rolled as a `Statistic` is, but it also depends on the window's own point."""

    width, function = 1, None

    def __init__(self, method: str, as_share: bool) -> None:
        self.form = _Ranks(method == "dense")
        self.params = np.array([as_share, {"min": 0.0, "max": 1.0}.get(method, 0.5)])


Rolled: TypeAlias = Statistic | PointRanks
RolledForm: TypeAlias = Form | _Ranks


class _Method(NamedTuple):
    entry: Entry
    job: Job
    block: int  # The windows that it takes at once.
    space: int
    cost: int  # Of a window.
    borrows: bool = False


def _ranking_method(dense: bool, reach: int, by_count: bool, block: int, least: int) -> _Method:
    job = Job(0, 0, 1, 0, True, least)
    space = ordered.rank_tree_space(job, block + reach)
    if dense:
        return _Method(ranking.by_distinct_values, job, block, space, 50)
    if by_count and reach <= COUNTED_TOGETHER:
        return _Method(ranking.by_counting_together, job, block, block, 5 + reach // 8, True)
    if reach <= COUNTED:
        return _Method(ranking.by_counting, job, block, block, 20 + reach // 4, True)
    return _Method(ranking.by_rank_tree, job, block, space, 50)


def _band_method(estimator: Estimator, length: int, least: int) -> _Method:
    """For a median or one quantile, of long windows that all start at the beginning."""
    job, block = Job(0, 0, 1, 0, True, least), -(-length // BANDS)
    return _Method(_band(estimator), job, block, band.band_space(job, block, length), 60, True)


def _method(
    form: RolledForm,
    reach: int,
    by_count: bool,
    length: int,
    least: int,
    step: int,
    rescaled: bool,
    dtype: np.dtype,
) -> _Method:
    # A block, or a strip, reads its first window's values too, so it is several windows long.
    block = min(max(BLOCK, min(4 * reach, max(reach, -(-length // 2)))), length)
    if isinstance(form, _Ranks):
        return _ranking_method(form.dense, reach, by_count, block, least)
    estimator, job = form.estimator, Job(0, 0, form.slots, 0, True, least)
    afresh = estimator.keeps_order or (step > 3 and reach < AFRESH * step and least > 0)
    striped = min(max(BLOCK, strips.STRIP_STEP * reach) | strips.STRIP_STEP, length)
    if estimator.sliding and not afresh:
        accumulator = rescaled and estimator.sliding.rescaled or estimator.sliding
        in_strips = by_count and reach <= SUMMED_STRIPS
        job, block = job._replace(slots=form.width), striped if in_strips else block
        space = sums.sliding_space(accumulator, job, block, reach, in_strips)
        return _Method(_sliding(estimator, rescaled, in_strips), job, block, space, 5, True)
    cells = narrow_strips.cells_for(dtype)
    picks = not estimator.questions & {"rank_sum", "deviation_pair"}  # Those read every row.
    narrow = cells and NARROW_STRIPS <= reach <= SORTED_STRIPS * (cells.groups if picks else 1)
    if cells and narrow and by_count and estimator.branch_free and length >= cells.groups * striped:
        space, block = (
            narrow_strips.narrow_space(job, cells, striped, reach),
            cells.groups * striped,
        )
        return _Method(_narrow_strips(estimator, cells), job, block, space, 12, True)
    if by_count and estimator.branch_free and 0 < reach <= SORTED_STRIPS:
        space = strips.sorted_strips_space(job, striped, reach)
        return _Method(_sorted_strips(estimator), job, striped, space, 20, True)
    longest_row = ITERATED_ROW if "clamped_sum" in estimator.questions else SORTED_ROW
    if estimator.runs_on(Ranked) and reach > longest_row and not afresh:
        space = ordered.rank_tree_space(job, block + reach)
        return _Method(_rank_tree(estimator), job, block, space, 20 * estimator.cost)
    job, cost = form.job(reach, True, least), 20 + reach * estimator.cost
    block = min(max(BLOCK * 128 // max(reach * estimator.cost // 2, 128), 8) * step, length)
    if afresh:
        block = min(block, max(step, 16 * BLOCK))
        return _Method(ordered.by_copy, job, block, ordered.copy_space(job, reach), cost, True)
    return _Method(ordered.by_sorted_row, job, block, ordered.sorted_row_space(job, reach), cost)


class _Plan(NamedTuple):
    prepare: Callable[..., Callable[..., int]]  # From a ramp, the job and the windows, a launch.
    job: Job
    longest: int  # The cost of a shard.
    table: tuple[np.ndarray, ...]
    leading: Shape  # Of the planes: the slots, then the other axes in the order of the lanes.
    lanes: int
    order: Shape | None  # What puts planes in the order of their axes.
    ramp: int  # The length of the ramp that it needs, if `_RAMP` is too short.

    def bound_to(self, windows: Windows) -> Callable[..., int]:
        ramp = np.arange(self.ramp) if self.ramp else _RAMP
        return interruptible(self.longest, self.prepare(ramp, self.job, windows))


@functools.lru_cache(MOST_KEPT)
def _plan(
    form: RolledForm,
    storage: Storage,
    axis: int,
    reach: int,
    by_count: bool,
    expands: bool,
    least: int,
    step: int,
    rescaled: bool,
) -> _Plan:
    layout = lay_out(storage, (axis,))
    length = max(layout.length, 1)
    if expands and length >= BANDED and isinstance(form, Form) and form.is_one_quantile:
        method = _band_method(form.estimator, length, least)
    else:
        method = _method(form, reach, by_count, length, least, step, rescaled, layout.dtype)
    room, count = block_space(method.block, reach), -(-length // step)
    cut = Cut(method.entry.address, -(-method.block // step), room, method.borrows)
    shards, cost = layout.lanes * -(-count // cut.length), layout.lanes * count * method.cost
    prepare = functools.partial(roll.planned, shards, cost, room + method.space, cut)
    table = layout.table if layout.kept else layout.open_ended()
    kept, order = tuple(layout.shape[a] for a in layout.kept), order_of((*layout.kept, axis))
    ramp = (method.block + reach) * (by_count and method.block + reach > len(_RAMP))
    leading, longest = (form.width, *kept), cut.length * method.cost
    return _Plan(prepare, method.job, longest, table, leading, layout.lanes, order, ramp)


class Roller:
    """A plan with its windows in it, for data that lies in one way. A scope keeps it."""

    def __init__(
        self,
        form: RolledForm,
        storage: Storage,
        axis: int,
        windows: Windows,
        least: int,
        dtype: np.dtype,
        rescaled: bool = False,
    ) -> None:
        length, self.thinning = storage[0][axis], None
        if windows.step > 1 and _quicker_in_full(form, windows):
            self.thinning, windows = windows.step, windows._replace(step=1)
        self.given = form, storage, axis, windows, least, dtype
        windows = bounds.stepped(windows, length) if windows.step > 1 else windows
        (back, ahead, times, _, step, listed, expands), by_count = windows, windows.by_count
        count = -(-length // step)
        if not (by_count or expands) and count != (len(times) or listed.shape[1]):
            raise ValueError("x has changed its length; make its windows again")
        reach = reach_of.call(windows) if len(times) else (length if expands else back) + ahead + 1
        if length < BLOCK and len(storage[0]) == 1:
            storage = CLASS_OF[length], storage[1], storage[2], storage[3]
        plan = _plan(form, storage, axis, reach, by_count, expands, least, step, rescaled)
        size = plan.lanes * count
        self.launch = plan.bound_to(windows) if form.width * size else lambda *_: OK
        self.table, self.order, self.dtype = plan.table, plan.order, dtype
        self.shape, self.width, self.size = (*plan.leading, count), form.width, size
        self.is_wide = dtype.itemsize == 8
        self.is_small = step == 1 and not plan.ramp  # Otherwise what it holds grows with the data.

    def filled(self, statistic: Rolled, arrays: Arrays) -> tuple[np.ndarray, int]:
        planes = np.empty(self.shape, self.dtype)
        if self.is_wide:
            output = planes, NO_SINGLES, self.width, self.size
        else:
            output = NO_FLOATS, planes, self.width, self.size
        return planes, self.launch(statistic.params, self.table + arrays, output, NO_SCORING)

    def planes(self, statistic: Rolled, arrays: Arrays) -> np.ndarray:
        """One plane a slot, each with a result for every window."""
        if statistic.function is None:
            planes, status = self.filled(statistic, arrays)
        else:
            planes, status = with_function(self.filled, statistic, arrays)
        if status & OUT_OF_RANGE:
            others, _ = Roller(*self.given, rescaled=True).filled(statistic, arrays)
            # Windows without extreme values keep the very bits that they would have had.
            spreads = planes[0]
            np.copyto(planes, others, where=~((spreads > np.float64(NARROW)) & (spreads < np.inf)))
        if status & UNCONVERGED:
            report(UNCONVERGED, "omit")
        planes = planes if self.thinning is None else planes[..., :: self.thinning].copy()
        return planes if self.order is None else planes.transpose(self.order)

    def scores(self, statistic: Statistic, pointwise: Pointwise, arrays: Arrays) -> list[Plane]:
        """Each block is scored as soon as it is rolled. Gives nothing if some value is extreme."""
        scoring, scores = pointwise.scoring(self.dtype, (1, *self.shape[1:]))
        output, order = (NO_FLOATS, NO_SINGLES, self.width, self.size), self.order
        status = self.launch(statistic.params, self.table + arrays, output, scoring)
        if status & OUT_OF_RANGE:
            return []
        pointwise.report(status)
        return [(one if order is None else one.transpose(order))[0] for one in scores]


def _quicker_in_full(form: RolledForm, windows: Windows) -> bool:
    if not windows.by_count or windows.step > THINNED or isinstance(form, _Ranks):
        return False
    estimator, reach = form.estimator, windows.back + windows.ahead + 1
    return reach <= (SUMMED_STRIPS if estimator.sliding else SORTED_STRIPS * estimator.branch_free)


def roll_array(
    statistic: Rolled, axis: int, windows: Windows, least: int, dtype: np.dtype, data: Array
) -> np.ndarray:
    storage, arrays = data.held()
    return Roller(statistic.form, storage, axis, windows, least, dtype).planes(statistic, arrays)
