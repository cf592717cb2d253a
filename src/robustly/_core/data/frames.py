"""A list of frames of one shape, which is stacked only a strip at a time."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ..types import Plane
from .arrays import Array, Data, Elementwise, stacked
from .gate import result_dtype

STRIP_BYTES = 1 << 22  # Of all frames together. It stays in cache until it is reduced.
_MOST_STRIP_BYTES = 1 << 27  # A strip grows to this, to read each of a file's chunks only once.

Strip: TypeAlias = tuple[slice, ...]
Frame: TypeAlias = Callable[[Strip], Array]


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
            array = array.only(np.broadcast_to(flags, self.shape)[(slice(None), *strip)])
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

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        whole = self.in_memory()  # Open files cannot be pickled.
        return Array, (whole.values, whole.masks)

    def only(self, where: Plane) -> "Frames":
        return Frames(self._frames, self.shape[1:], self._chunk_rows, (*self._chosen, where))

    def strips(self) -> Iterator[tuple[Strip, Array]]:
        """Each strip of all the frames, and where it is in their stack."""
        return (((slice(None), *strip), self._read(strip)) for strip in self._strips())

    def pointwise(
        self, work: Elementwise, dtypes: Sequence[DTypeLike], *operands: Plane
    ) -> Sequence[Plane]:
        results = [np.empty(self.shape, dtype) for dtype in dtypes]
        for at, strip in self.strips():
            found = work(strip, *[np.broadcast_to(plane, self.shape)[at] for plane in operands])
            for result, part in zip(results, found, strict=True):
                result[at] = part
        return results
