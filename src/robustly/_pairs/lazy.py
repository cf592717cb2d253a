"""Statistics of two variables as dask graphs. This is imported only for dask's arrays."""

from collections.abc import Callable
from functools import partial

import dask.array as da
import numpy as np

from .._containers.libraries.dask_data import DaskData, blockwise
from .._containers.libraries.dask_passes import on_one_thread
from .._core.data.arrays import Array, Work
from .._core.data.gate import FLOAT64, admit
from .._core.data.layout import Shape
from .._core.diagnostics import report
from .._core.statistic import cast
from .._core.types import Plane
from .._kernels.status import TOO_FEW
from .declaration import PairStatistic
from .kernels.comoments import FIELDS
from .matrix import matrix_of, settled
from .merging import COMOMENTS, finished, merge_last_axis
from .plans import in_shape, reduce_pairs


def _in_shape_of(block: np.ndarray, values: np.ndarray) -> np.ndarray:
    return in_shape(values, block.shape)


def in_chunks_of(x: DaskData, y: Plane) -> Plane:
    """``y``, which broadcasts against ``x``, in its shape and chunks."""
    if not isinstance(y, da.Array):
        y = da.from_array(y, -1, asarray=False)
    sides = zip(x.array.chunks, y.shape, x.shape, strict=True)
    y = y.rechunk(tuple(chunks if own == size else -1 for chunks, own, size in sides))
    if y.shape == x.shape:
        return y
    shapes = da.zeros(x.shape, bool, chunks=x.array.chunks)
    return blockwise(_in_shape_of, y.dtype, shapes, y)


def _merge(planes: np.ndarray, axis: Shape, keepdims: bool) -> np.ndarray:
    last = np.moveaxis(planes, axis, range(-len(axis), 0))
    totals = merge_last_axis(last.reshape(*last.shape[: last.ndim - len(axis)], -1))
    return np.expand_dims(totals, axis) if keepdims else totals


def _as_it_is(planes: np.ndarray, **_: object) -> np.ndarray:
    return planes


def _finish(statistic: PairStatistic, dtype: np.dtype, totals: np.ndarray) -> np.ndarray:
    results, status = finished(statistic, totals)
    report(status, "omit")
    return cast(results[None], dtype)


def _merged_and_finished(
    statistic: PairStatistic, dtype: np.dtype, pieces: Plane, axes: Shape
) -> Plane:
    """One plane of results, from planes of co-moments that have a piece for each chunk."""
    meta = np.empty((0,) * (pieces.ndim - len(axes)))
    totals = da.reduction(pieces, _as_it_is, _merge, axes, dtype=FLOAT64, meta=meta)
    finish, chunks = partial(_finish, statistic, dtype), ((1,), *totals.chunks[1:])
    return da.map_blocks(finish, totals, chunks=chunks, meta=meta.astype(dtype), token="robustly")


def _of_blocks(
    work: Work, shape: Callable[..., np.ndarray], x: np.ndarray, *others: np.ndarray
) -> np.ndarray:
    return shape(on_one_thread(work, Array(*admit(x)), *others))


def merge_slices(
    statistic: PairStatistic, axes: Shape, nan_policy: str, dtype: np.dtype, x: DaskData, y: Plane
) -> Plane:
    """No chunk is joined to another."""
    work = partial(reduce_pairs, COMOMENTS, axes, None, nan_policy, TOO_FEW, FLOAT64)
    after = tuple(axis + 1 for axis in axes)
    chunks = [(1,) * len(own) if a in axes else own for a, own in enumerate(x.array.chunks)]
    pieces = da.map_blocks(
        partial(_of_blocks, work, partial(np.expand_dims, axis=after)),
        x.array,
        y,
        new_axis=0,
        chunks=((FIELDS,), *chunks),
        meta=np.empty((0,) * (1 + len(chunks))),
        token="robustly",
    )
    return _merged_and_finished(statistic, dtype, pieces, after)


def lazy_matrix(statistic: PairStatistic, nan_policy: str, dtype: np.dtype, table: Plane) -> Plane:
    """What does not merge needs the whole table in one chunk."""
    merges, count = statistic.declared.takes_products, table.shape[1]
    table = table.rechunk({1: -1} if merges else -1)
    own = COMOMENTS if merges else statistic
    work = partial(matrix_of, own, nan_policy, TOO_FEW * merges)
    pieces = da.blockwise(
        partial(_of_blocks, work, partial(np.expand_dims, axis=1)),
        "srij",
        table,
        "ri",
        new_axes={"s": own.declared.slots, "j": count},
        adjust_chunks={"r": 1},
        meta=np.empty((0,) * 4),
        token="robustly",
    )
    matrix = _merged_and_finished(statistic, FLOAT64, pieces, (1,))[0] if merges else pieces[0, 0]
    return da.map_blocks(partial(settled, statistic, dtype), matrix, meta=np.empty((0, 0), dtype))
