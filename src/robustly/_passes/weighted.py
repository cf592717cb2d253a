"""A long weighted lane, read in passes: a weighted subsample brackets each rank."""

import math
from collections.abc import Callable

import numpy as np

from .._core.drivers.shards import Task
from .._core.statistic import Form, Statistic
from .._jit.threads import lazy
from .._kernels.missing import NO_RESULT
from .._kernels.moments import FIELDS, Moments
from .._kernels.samples.listed import as_it_is, scalar_slot
from .._kernels.samples.weighted import GREATEST_TOTAL, LEAST_TOTAL, SPARE, locate, middle
from .._kernels.status import BAD_WEIGHT, HAS_NAN, OUT_OF_RANGE, TOO_FEW
from . import scans, steps, weighted_scans
from .steps import Lane
from .weighted_buckets import run_in_buckets, runs_in_buckets
from .weighted_scans import TERMS, WEIGHING_ROW, Weighing

MOST_QUANTILES = 6  # Each takes a pass, so more are quicker from buckets.
MARGINS = (3.0, 12.0)  # Standard deviations of the subsample, for the first try and the second.
_ENDS = 3  # Places kept free for the weight at and below a bracket's bounds.


class _NoResult(Exception):
    """Holds the status that says why."""


def _crossings(
    values: np.ndarray, weights: np.ndarray, low: float, high: float
) -> tuple[float, float]:
    spare = np.empty(SPARE * len(values) + 64)
    return weighted_scans.weighted_pair.call(values, weights, spare, low, high)


class WeightedPasses:
    """The questions of `Weighted`. Whatever is out of the ordinary is left to that."""

    anticipate, middle, slot = as_it_is, middle, scalar_slot

    def __init__(self, lane: Lane, omit: bool) -> None:
        self._lane, self._omit = lane, omit
        self._latest: tuple[float, scans.Bounds, Weighing, np.ndarray, np.ndarray] | None = None
        self.total, self.status = 0.0, 0

    @lazy
    def _drawn(self) -> tuple[np.ndarray, np.ndarray]:
        values, weights = steps.draw_pairs(self._lane)
        usable = (values == values) & (weights > 0) & (weights < math.inf)
        if not usable.any():
            raise _NoResult(OUT_OF_RANGE)
        return values[usable], weights[usable] / weights[usable].max()

    def _scan(self, task: Task, width: int, *args: object) -> tuple[np.ndarray, int]:
        (layout, lane), (shards, shard_length) = self._lane, self._lane.shards()
        table, cost = np.zeros((shards, width)), 2 * layout.length
        arguments = layout.table, layout.weights, lane, shard_length, table, *args
        return table, task.run(shards, 0, cost, *arguments)

    def _note(self, total: float, nans: float, status: int) -> None:
        self.total, self.status = total, self.status | status
        if nans and not self._omit:
            raise _NoResult(HAS_NAN)
        if not LEAST_TOTAL <= total <= GREATEST_TOTAL:
            raise _NoResult(OUT_OF_RANGE if total else TOO_FEW)

    def _bracket(self, center: float, fraction: float, margin: float) -> tuple[scans.Bounds, float]:
        """Bounds that probably hold that fraction of the weight, and their share of the points."""
        values, weights = self._drawn
        values, total = (values if math.isnan(center) else abs(values - center)), weights.sum()
        effective = total * total / (weights * weights).sum()
        reach = margin * (math.sqrt(fraction * (1 - fraction) / effective) + 1 / effective)
        ends = (fraction - reach) * total, (fraction + reach) * total
        low, high = _crossings(values, weights, *ends)
        low, high = low if ends[0] > 0 else -math.inf, high if ends[1] < total else math.inf
        inside = np.count_nonzero((values > low) & (values < high))
        return scans.Bounds(low, high), (1.25 * inside + 64) / len(values)

    def _weigh(self, center: float, fraction: float, margin: float) -> None:
        bounds, share = self._bracket(center, fraction, margin)
        kept = np.empty((2, _ENDS + int(min(share, 1) * self._lane.layout.length)))
        cursor = np.full(1, _ENDS)
        table, status = self._scan(
            weighted_scans.weigh_bracket, WEIGHING_ROW, center, bounds, kept, cursor
        )
        if status & BAD_WEIGHT:
            raise _NoResult(status)
        weighted_scans.merge_weighings.call(table)
        terms = table[0].reshape(-1, TERMS)
        if cursor.item() > kept.shape[1] or not abs(terms).max() <= GREATEST_TOTAL:
            raise _NoResult(OUT_OF_RANGE)
        found = Weighing(*map(math.fsum, terms.tolist()))
        # What is below cannot be the answer, so it may as well lie at the lower bound.
        ends = (bounds.low, found.below), (bounds.low, found.at_low), (bounds.high, found.at_high)
        first = _ENDS
        for value, weight in ends:
            if weight > 0:
                first -= 1
                kept[:, first] = value, weight
        values, weights = kept[:, first : cursor.item()]
        self._note(found.total, found.nans, status)
        self._latest = center, bounds, found, values, weights

    def locate(self, q: float, method: int) -> tuple[float, float, float]:
        if not self.total:
            self._weigh(math.nan, q, MARGINS[0])
        return locate(self, q, method)

    def _found(self, center: float, low: float, high: float) -> tuple[float, float] | None:
        assert self._latest is not None
        measured_from, bounds, found, values, weights = self._latest
        inside = math.fsum([found.below, found.at_low, found.inside, found.at_high])
        slack = 1e-9 * self.total  # Near its edges, rounding could mistake the bracket's reach.
        within_low = bounds.low == -math.inf or low > found.below + slack
        within_high = bounds.high == math.inf or high < inside - slack
        current = repr(measured_from) == repr(center)  # Also if both are NaN.
        if not (current and within_low and within_high and inside > found.below):
            return None
        first, last = _crossings(values, weights, low, high)
        return first + 0.0, last + 0.0  # Which zero is found depends on thread timing.

    def deviation_pair(self, center: float, low: float, high: float) -> tuple[float, float]:
        margins = iter(MARGINS)
        while (pair := self._found(float(center), low, high)) is None:
            margin = next(margins, None)
            if margin is None:
                raise _NoResult(OUT_OF_RANGE)
            self._weigh(float(center), min(low / self.total, 1.0), margin)
        return pair

    def order_pair(self, low: float, high: float) -> tuple[float, float]:
        return self.deviation_pair(math.nan, low, high)

    def moments(self) -> Moments:
        table, status = self._scan(weighted_scans.add_weighted_moments, FIELDS + 2)
        *fields, nans = scans.merge_shards.call(table)
        moments = Moments(*fields)
        self._note(moments.size, nans, status)
        return moments


def run_weighted(statistic: Statistic, lane: Lane, omit: bool) -> tuple[np.ndarray, int]:
    out, sample = np.empty(statistic.slots), WeightedPasses(lane, omit)
    try:
        with np.errstate(all="ignore"):
            status = statistic.estimator.run(sample, statistic.params, out)
    except _NoResult as stop:
        (status,) = stop.args
        out[:] = NO_RESULT if status == TOO_FEW else np.nan
    return out[: statistic.width], status | sample.status


def weighted_runner(form: Form) -> Callable[[Statistic, Lane, bool], tuple[np.ndarray, int]] | None:
    estimator = form.estimator
    if form.width > MOST_QUANTILES:
        return run_in_buckets if runs_in_buckets(estimator) else None
    return run_weighted if estimator.runs_in_python and estimator.runs_on(WeightedPasses) else None
