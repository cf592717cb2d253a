"""Statistics of the boxes that tile an array in memory."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._core.data.arrays import Array
from .._core.statistic import Statistic
from .._slices.scope import reduce_array


class _Stretch(NamedTuple):
    """Boxes of one size along an axis."""

    values: slice
    boxes: slice
    split: tuple[int, int]  # Their number and their side.


def _stretches(length: int, side: int) -> Iterator[_Stretch]:
    whole, rest = divmod(length, side)
    if whole:
        yield _Stretch(slice(whole * side), slice(whole), (whole, side))
    if rest:
        yield _Stretch(slice(whole * side, length), slice(whole, whole + 1), (1, rest))


def _split(stretches: Sequence[_Stretch], array: np.ndarray) -> np.ndarray:
    part = array[tuple(stretch.values for stretch in stretches)]
    return part.reshape([size for stretch in stretches for size in stretch.split])


def reduce_boxes(
    statistic: Statistic,
    sides: Sequence[int],
    nan_policy: str,
    dtype: np.dtype,
    data: Array,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Boxes of one shape are a view with two axes for each of the data's."""
    counts = [-(-length // side) for length, side in zip(data.shape, sides, strict=True)]
    planes, statuses = np.empty((statistic.width, *counts), dtype), [0]
    within = tuple(range(1, 2 * len(sides), 2))
    for stretches in itertools.product(*map(_stretches, data.shape, sides)):
        view = functools.partial(_split, stretches)
        factors = None if weights is None else view(weights)
        boxes = data.viewed(view)
        found = reduce_array(statistic, within, nan_policy, dtype, boxes, factors, statuses)
        planes[(slice(None), *[stretch.boxes for stretch in stretches])] = found
    statistic.report(np.bitwise_or.reduce(statuses), nan_policy)
    return planes
