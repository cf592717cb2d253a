"""A list of frames of one shape, which is stacked only a strip at a time."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from .data import Array, Data, Elementwise
from .gate import Mask, result_dtype
from .pointwise import Pointwise
from .statistic import PerSlice, Statistic

STRIP_BYTES = 1 << 22  # Of all frames together. It stays in cache until it is reduced.
_MOST_STRIP_BYTES = 1 << 27  # A strip grows to this, to read each of a file's chunks only once.

Strip: TypeAlias = tuple[slice, ...]
Frame: TypeAlias = Callable[[Strip], Array]


def stacked(arrays: Sequence[Array]) -> Array:
    values = np.stack([array.values for array in arrays])
    if not any(array.masks for array in arrays):
        return Array(values)
    hidden = np.stack([np.broadcast_to(array.hidden(), array.shape) for array in arrays])
    return Array(values, (Mask(hidden, True),))


def _within(plane: Any, shape: tuple[int, ...], strip: Strip) -> np.ndarray:
    """The strip of an operand that broadcasts against the stack."""
    return np.broadcast_to(plane, shape)[(slice(None), *strip)]


class Frames(Data):
    def __init__(
        self,
        frames: Sequence[Frame],
        shape: tuple[int, ...],
        chunk_rows: int = 1,
        chosen: tuple[np.ndarray, ...] = (),
    ) -> None:
        self._frames, self._chunk_rows, self._chosen = frames, chunk_rows, chosen
        self.shape = (len(frames), *shape)
        self.corner = self._read((slice(1),) * len(shape))
        self.dtype = result_dtype(self.corner.values.dtype)

    def _read(self, strip: Strip) -> Array:
        array = stacked([frame(strip) for frame in self._frames])
        for flags in self._chosen:
            array = array.only(_within(flags, self.shape, strip))
        return array

    def _strips(self) -> Iterator[Strip]:
        """Rows, or parts of a row where that is too large."""
        _, *shape = self.shape
        pixel = len(self._frames) * self.corner.values.itemsize
        sizes = [pixel * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        chunked = self._chunk_rows > 1 and sizes[0] <= _MOST_STRIP_BYTES
        budget = min(self._chunk_rows * sizes[0], _MOST_STRIP_BYTES) if chunked else 1
        budget = max(budget * max(STRIP_BYTES // budget, 1), pixel)
        axis = next(axis for axis, size in enumerate(sizes) if size <= budget)
        step = budget // sizes[axis]
        for *outer, start in itertools.product(
            *map(range, shape[:axis]), range(0, shape[axis], step)
        ):
            yield (*[slice(i, i + 1) for i in outer], slice(start, start + step))

    def in_memory(self) -> Array:
        return self._read((slice(None),))

    def __reduce__(self) -> tuple[Any, ...]:
        whole = self.in_memory()  # Open files cannot be pickled.
        return Array, (whole.values, whole.masks)

    def only(self, where: Any) -> "Frames":
        return Frames(self._frames, self.shape[1:], self._chunk_rows, (*self._chosen, where))

    def reduce(
        self,
        statistic: Statistic,
        axes: tuple[int, ...],
        nan_policy: str,
        dtype: np.dtype,
        weights: Any = None,
    ) -> Any:
        if axes != (0,):
            return super().reduce(statistic, axes, nan_policy, dtype, weights)
        planes, status = np.empty((statistic.width, *self.shape[1:]), dtype), 0
        for strip in self._strips():
            own, given = statistic, statistic.given
            if given is not None:
                own = statistic.but(given=PerSlice(given.name, given.values[strip]))
            factors = None if weights is None else _within(weights, self.shape, strip)
            found, flags = self._read(strip).reduce_quietly(own, axes, nan_policy, dtype, factors)
            planes[(slice(None), *strip)] = found
            status |= flags
        statistic.report(status, nan_policy)
        return planes

    def _by_strip(
        self, work: Callable[..., Sequence[Any]], dtypes: Sequence[Any], operands: Sequence[Any]
    ) -> Sequence[Any]:
        results = [np.empty(self.shape, dtype) for dtype in dtypes]
        for strip in self._strips():
            found = work(self._read(strip), [_within(o, self.shape, strip) for o in operands])
            for result, part in zip(results, found, strict=True):
                result[(slice(None), *strip)] = part
        return results

    def score(
        self, pointwise: Pointwise, dtype: np.dtype, operands: Sequence[Any]
    ) -> Sequence[Any]:
        return self._by_strip(
            lambda array, own: array.score(pointwise, dtype, own), pointwise.dtypes(dtype), operands
        )

    def map(self, function: Elementwise, dtypes: Sequence[Any], *operands: Any) -> Sequence[Any]:
        return self._by_strip(
            lambda array, own: array.map(function, dtypes, *own), dtypes, operands
        )
