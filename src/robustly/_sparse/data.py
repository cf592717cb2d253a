"""A sparse array, whose absent entries are zeros. It is never made dense."""

from typing import NamedTuple, NoReturn, Self

import numpy as np

from .._core.data.arrays import Data
from .._core.data.gate import result_dtype
from .._core.data.layout import Shape
from .._core.types import Plane


class Lines(NamedTuple):
    """Entries ``bounds[i]:bounds[i + 1]`` lie at place ``i`` of ``axis``."""

    axis: int
    bounds: np.ndarray  # Our own copy.


class Sparse(Data):
    """No two entries had the same place when it was read. The arrays may be the caller's.

    ``places`` has each entry's place along each axis; or None, for the axis of the ``lines``.
    """

    is_sparse = True

    def __init__(
        self,
        name: str,
        shape: Shape,
        values: np.ndarray,
        places: tuple[np.ndarray | None, ...],
        lines: Lines | None = None,
        chosen: Plane = None,  # Flags that broadcast: where they are false, it has no value.
    ) -> None:
        self.name, self.shape, self.dtype = name, shape, result_dtype(values.dtype)
        self.values, self.places, self.lines, self.chosen = values, places, lines, chosen

    def along(self, axis: int) -> np.ndarray:
        """Each entry's place along an axis."""
        if (places := self.places[axis]) is not None:
            return places
        assert self.lines is not None
        numbers = np.arange(self.shape[axis], dtype=np.min_scalar_type(-self.shape[axis] - 1))
        return np.repeat(numbers, np.diff(self.lines.bounds))

    def at_entries(self, plane: np.ndarray) -> np.ndarray:
        """What an array that broadcasts against it has at each entry."""
        at = [self.along(axis) if size > 1 else 0 for axis, size in enumerate(plane.shape)]
        return np.broadcast_to(plane[tuple(at)], self.values.shape)

    def only(self, where: Plane) -> Self:
        where = np.reshape(where, np.shape(where) or (1,) * len(self.shape))
        chosen = where if self.chosen is None else self.chosen & where
        return type(self)(self.name, self.shape, self.values, self.places, self.lines, chosen)

    def in_memory(self) -> NoReturn:
        raise TypeError(
            f"{self.name} is sparse, and this needs or gives a value for each absent entry: pass "
            ".toarray(), or .data for the stored values alone. Reductions and groupby take it as "
            "it is, and so does rb.Standardize(with_centering=False), which keeps it sparse"
        )
