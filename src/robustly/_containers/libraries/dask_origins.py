"""Lazy times and integers, counted from an origin that a task finds."""

from functools import partial

import dask.array as da
import numpy as np

from ..._core.data.arrays import Data
from .. import measures, rounding
from ..measures import Measure, Span
from ..rounding import NAT
from .dask_data import DaskData, blockwise
from .dask_passes import Rereading


def _span(block: np.ndarray) -> Span | None:
    return measures.span_of(measures.present_in(block))


class _Origin(Rereading):
    """Reads every block only if the first leaves it open, and holds none while it does."""

    def __call__(self, first: np.ndarray) -> np.ndarray:
        span, is_date = _span(first), first.dtype.kind == "M"
        if span is None or (not is_date and span.origin(False)):
            with self.scheduler() as get:
                span = self.gathered(get, _span, measures.joined_spans)
        origin = 0 if span is None else span.origin(is_date)
        return np.array(origin, np.uint64 if first.dtype.kind == "u" else np.int64)


def _origin_of(array: da.Array) -> da.Array:
    dtype = np.uint64 if array.dtype.kind == "u" else np.int64
    first = array.blocks[(0,) * array.ndim] if array.ndim else array
    index, meta = tuple(range(array.ndim)), np.empty((), dtype)
    return da.blockwise(_Origin(array), (), first, index, meta=meta, concatenate=True)


def _counted(block: np.ndarray, origin: np.ndarray) -> np.ndarray:
    if block.dtype.kind in "iu":
        return block - origin if origin else block
    floats = measures.counted_from(np.asarray(block).view(np.int64), int(origin))
    return np.ma.MaskedArray(floats, block.mask) if np.ma.isMaskedArray(block) else floats


def _outermost(plane: np.ndarray, block: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Inverted below the origin, so that the greatest over all blocks is the outermost."""
    ordered = rounding.candidates(measures.present_in(block), int(origin), plane)
    found = rounding.matched(ordered, int(origin), plane)
    outward = np.where(found.mask, NAT, np.where(plane < 0, ~found.data, found.data))
    return outward.reshape(plane.shape + (1,) * block.ndim)


def _chosen(results: np.ndarray, plane: np.ndarray, outward: np.ndarray) -> np.ndarray:
    return np.where(outward == NAT, results, np.where(plane < 0, ~outward, outward))


class _LazyTimes:
    """Every block of results is looked for in every block of times."""

    def __init__(self, times: da.Array, origin: da.Array) -> None:
        self._times, self._origin = times, origin

    def exact(self, results: da.Array, plane: da.Array) -> da.Array:
        if not plane.size:
            return results
        own = tuple(range(plane.ndim))
        theirs = tuple(range(plane.ndim, plane.ndim + self._times.ndim))
        inputs = da.asarray(plane).rechunk("auto"), own, self._times, theirs, self._origin, ()
        found = da.blockwise(
            _outermost,
            own + theirs,
            *inputs,
            adjust_chunks=dict.fromkeys(theirs, 1),
            meta=np.empty((0,) * len(own + theirs), np.int64),
        )
        return blockwise(_chosen, np.int64, results, plane, found.max(axis=theirs))


def measured(array: da.Array) -> tuple[Data, Measure]:
    """For dates, durations and 64-bit integers."""
    is_time = array.dtype.kind in "Mm"
    array = measures.in_even_ticks(array) if is_time else array
    count = partial(blockwise, _counted, np.float64 if is_time else array.dtype, array)
    origin = _origin_of(array)
    from_zero = None if array.dtype.kind == "M" else DaskData(count(da.zeros((), dtype=int)))
    if not is_time:
        return DaskData(count(origin)), Measure(array.dtype, origin, DaskData(array))
    fine = np.datetime_data(array.dtype)[0] in ("us", "ns", "ps", "fs", "as")
    originals = _LazyTimes(array, origin) if fine else None
    return DaskData(count(origin)), Measure(array.dtype, origin, from_zero, originals)
