"""Reduces the samples of a sparse array, in time and memory that follow its stored entries."""

import functools
import math

import numpy as np

from .._core.data.arrays import Array
from .._core.data.layout import Shape
from .._core.drivers.binding import NO_FLOATS, SPARE_EXTRA, Job, output_for
from .._core.drivers.running_sums import FIELDS, Sums
from .._core.drivers.shards import workspace
from .._core.estimator import Count
from .._core.labels.groups import Grouping, Runs, from_bins
from .._core.statistic import Statistic
from .._core.types import Plane
from .._groups.plans import deal, reduce_groups
from .._jit.instructions.simd import WIDTH
from .._jit.interrupts import interruptibly
from .._kernels.status import BAD_WEIGHT, FRACTIONAL, OUT_OF_RANGE
from .._slices.scope import reduce_array
from .._slices.streamed import finish, padded_table
from . import kernels
from .data import Sparse
from .formulas import SETTLED_BY_ZEROS, counts_zeros, on_padded
from .kernels import BIN, HIGH, LINEAR, LOW, MISSING, SIZE, SQUARE
from .places import batches_of
from .sampling import Division, unbroadcast

MOST_WRITTEN = 1 << 28  # The values of a slice whose zeros must all be written out,
_STRIP = 1 << 18  # and of the slices that are written together.
_SHARD = 1 << 14
_SUMMED, _SUMMED_A_BIN = 1 << 16, 256  # The least entries in a shard, which has its own table.
_MOST_PASSES = 3


def _summed(statistic: Statistic, division: Division, omit: bool, planes: np.ndarray) -> int:
    """Moments across the lines, with no gathering. A second pass is for means far from 0."""
    data, count = division.data, planes.shape[1]
    places = data.along(division.only_axis or 0)
    sliding, layout = statistic.estimator.sliding, Array(data.values).lay_out((0,))
    per_shard, extremes = max(_SUMMED, _SUMMED_A_BIN * count), not sliding or sliding.extremes
    shards, anchors = -(-len(places) // per_shard), np.zeros(count)
    tables, sizes = workspace(shards, BIN * count), division.sizes()
    for _ in range(_MOST_PASSES):
        arguments = layout.table, places, per_shard, anchors, extremes, tables
        if kernels.summer(places.dtype).run(shards, 0, 2 * len(places), *arguments):
            break
        bins = tables.reshape(shards, count, BIN)
        with np.errstate(all="ignore"):
            sums = bins.sum(0).T
            size = sizes - sums[MISSING]
            zeros = size - sums[SIZE]
            linear, square = sums[LINEAR] - zeros * anchors, sums[SQUARE] + zeros * anchors**2
            means = anchors + linear / size
            far = (2 * linear * (linear / size) > square) & (means != anchors)
        if not np.isfinite(square).all() or (sums[MISSING].any() and not omit):
            break
        if far.any():
            np.copyto(anchors, means, where=far)
            continue
        low = high = np.full(count, np.nan)
        if extremes:
            zero = np.where(zeros > 0, 0.0, np.nan)
            low, high = np.fmin(bins[..., LOW].min(0), zero), np.fmax(bins[..., HIGH].max(0), zero)
        table = padded_table(FIELDS, count)
        table[:, :count] = Sums(size, anchors, linear, square, low, high)
        return finish(statistic, table, planes)
    return OUT_OF_RANGE


def _sums_serve(statistic: Statistic, division: Division) -> bool:
    data, axis = division.data, division.only_axis
    if axis is None or data.places[axis] is None or data.chosen is not None:
        return False
    return statistic.estimator.streams and data.shape[axis] <= len(data.values)


def _chosen(division: Division) -> Grouping:
    """The entries of each sample, less those that ``where`` leaves out."""
    data, entries = division.data, division.entries()
    if data.chosen is None:
        return entries
    return from_bins(np.where(data.at_entries(data.chosen), entries.codes, -1), entries.keys)


def _padded(statistic: Statistic, division: Division, omit: bool, planes: np.ndarray) -> int:
    estimator, entries, values = statistic.estimator, _chosen(division), division.data.values
    if not isinstance(entries, Runs) and len(values):
        values = deal(Array(values).lay_out((0,)), 0, entries)
    bounds, written = entries.bounds, not counts_zeros(estimator)
    stored = np.diff(bounds)
    zeros = np.maximum(division.sizes() - stored, 0)
    if written:
        zeros = np.minimum(zeros, 4 * stored + 4)
    lengths = stored + zeros * written
    longest = int(lengths.max())
    if written:
        job = statistic.job(longest, omit)
    else:
        spare = (estimator.spare * longest + SPARE_EXTRA) & -WIDTH
        rows = on_padded(estimator).address
        job = Job(rows, 0, statistic.slots, spare, omit, 1, statistic.params)
    room, batches = longest + 2 * WIDTH & -WIDTH, batches_of(bounds, _SHARD)
    given = (
        NO_FLOATS if statistic.given is None else np.array(statistic.given.values, float).ravel()
    )
    samples = kernels.Samples(bounds, zeros, batches, room, written)
    arguments = job, samples, Array(values).lay_out((0,)).table, given, output_for(planes)
    space = room + job.spare + job.slots + len(job.params)
    cost = int(lengths.sum()) * estimator.cost + 40 * len(zeros)
    run = functools.partial(kernels.reduce_samples.run, even=False, space=space)
    slowest = longest * statistic.form.sorting_cost
    return interruptibly(slowest, run, len(batches) - 1, 0, cost, *arguments)


def _written_out(
    statistic: Statistic, division: Division, policy: str, planes: np.ndarray
) -> np.ndarray:
    """For what must see each zero, as a user's function does: a few slices at a time."""
    data, axes, groups = division.data, division.axes, division.groups
    if statistic.estimator.slot_of(Count) >= 0:  # It counts what it keeps, and marks the rest.
        data.in_memory()
    spanned = [data.shape[axis] for axis in axes]
    if (length := math.prod(spanned)) > MOST_WRITTEN:
        raise ValueError(
            f"this statistic takes each slice of a sparse x with its zeros written out, so one "
            f"may have {MOST_WRITTEN:,} values; got {length:,}"
        )
    slices, statuses = Division(data, axes).entries(), [0]
    places = np.ravel_multi_index([data.along(axis) for axis in axes], spanned)
    count, step = len(slices.keys), max(_STRIP // max(length, 1), 1)
    by_slice = planes[..., None] if groups is None else np.moveaxis(planes, 1 + axes[0], -1)
    found = np.empty((len(planes), count, by_slice.shape[-1]), planes.dtype)
    chosen = None if data.chosen is None else np.broadcast_to(data.chosen, data.shape)
    for first in range(0, count, step):
        stop = min(first + step, count)
        own = slices.order[slices.bounds[first] : slices.bounds[stop]]
        strip = Array(np.zeros((stop - first, length)))
        strip.values[slices.codes[own] - first, places[own]] = data.values[own]
        if chosen is not None:
            flags = np.moveaxis(chosen, axes, range(-len(axes), 0)).flat
            strip = strip.only(flags[first * length : stop * length].reshape(strip.shape))
        if groups is None:
            part = reduce_array(statistic, (1,), policy, planes.dtype, strip, None, statuses)
        else:
            part = reduce_groups(statistic, 1, groups, policy, planes.dtype, strip)
        found[:, first:stop] = part.reshape(len(planes), stop - first, -1)
    statistic.report(np.bitwise_or.reduce(statuses), policy)
    by_slice[...] = found.reshape(by_slice.shape)
    return planes


def _weighted(
    statistic: Statistic, division: Division, policy: str, dtype: np.dtype, weights: np.ndarray
) -> np.ndarray:
    """One zero stands for all those of its sample, and has their weight."""
    data, weights = division.data, unbroadcast(weights).astype(np.float64)
    if statistic.given is not None:
        raise TypeError(f"{statistic.given.name} must be one number for sparse x with weights")
    if data.chosen is not None:
        weights = np.where(data.chosen, weights, 0.0)
    if not ((weights >= 0) & (weights < np.inf)).all():
        statistic.report(BAD_WEIGHT, policy)
    if (weights != np.floor(weights)).any():
        statistic.report(FRACTIONAL, policy)
    entries, own = division.entries(), data.at_entries(weights)
    count = len(entries.keys)

    def of_zeros(of_all: np.ndarray, of_stored: np.ndarray) -> np.ndarray:
        return division.totals(of_all) - np.bincount(entries.codes, of_stored, count + 1)[:count]

    # Counted too, since a difference of sums may leave a trace of zeros where there are none.
    left = np.maximum(of_zeros(weights, own), 0) * (of_zeros(weights > 0, own > 0) > 0)
    groups = from_bins(np.append(entries.codes, np.arange(count)), entries.keys)
    values = Array(np.append(data.values, np.zeros(count, data.values.dtype)))
    return reduce_groups(statistic, 0, groups, policy, dtype, values, np.append(own, left))


class Reducible(Sparse):
    def reduced(
        self,
        statistic: Statistic,
        axes: Shape,
        groups: Grouping | None,
        nan_policy: str,
        dtype: np.dtype,
        weights: Plane,
    ) -> np.ndarray:
        division = Division(self, axes, groups)
        omit = nan_policy == "omit"
        estimator = statistic.estimator
        planes = np.empty((statistic.width, *division.shape), dtype)
        if not planes.size:
            return planes
        if weights is not None:
            return _weighted(statistic, division, nan_policy, dtype, weights).reshape(planes.shape)
        if not (counts_zeros(estimator) or estimator in SETTLED_BY_ZEROS):
            return _written_out(statistic, division, nan_policy, planes)
        arguments = statistic, division, omit, planes.reshape(statistic.width, -1)
        status = _summed(*arguments) if _sums_serve(statistic, division) else OUT_OF_RANGE
        statistic.report(_padded(*arguments) if status & OUT_OF_RANGE else status, nan_policy)
        return planes
