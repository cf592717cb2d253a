"""SciPy's sparse arrays and matrices.

SciPy's own compiled code trusts the index arrays, so it sees only copies that have been checked.
"""

import math
from typing import NoReturn

import numpy as np
from scipy import sparse

from .._containers.box import Box
from .._core.data.gate import admit
from .._core.types import Labelled
from . import places as checking
from .data import Lines, Sparse
from .plans import Reducible

_MOST_VALUES = 2**53  # Counts and ranks are exact in float64 up to here.
_FEW_LINES = 1 << 16  # Or as many as the entries: then their bounds cost no more than they do.

Matrix = Labelled


class SparseBox(Box):
    def __init__(self, source: Matrix, name: str) -> None:
        super().__init__(source, name)
        self.extent, self.groups_lazily = tuple(map(int, source.shape)), True

    def holds_times(self) -> bool:
        return False

    def as_array(self) -> NoReturn:
        self.data.in_memory()
        raise AssertionError

    def _refuse(self, fault: str) -> NoReturn:
        raise ValueError(f"{self.name} is a broken {self.source.format.upper()} array: {fault}")

    def _integers(self, name: str, array: np.ndarray, length: int) -> np.ndarray:
        """The first ``length`` of them, as kernels take them."""
        array = np.asarray(array).view()
        if array.ndim != 1 or array.dtype.kind not in "iu" or len(array) < length:
            self._refuse(f"{name} must be {length} integers; got {array.dtype} of {array.shape}")
        kind = np.int32 if array.dtype == np.int32 else np.int64
        return np.require(array[:length], kind, ["C", "A"])

    def _stored(self, matrix: Matrix) -> np.ndarray:
        values, _ = admit(np.asarray(matrix.data).view(), self.name)
        if values.ndim != 1:
            self._refuse(f"data must be a vector; got shape {values.shape}")
        return values

    def _compressed(self, matrix: Matrix) -> Sparse:
        shape, values, axis = self.extent, self._stored(matrix), int(matrix.format == "csc")
        count, length = (shape[axis], shape[1 - axis]) if len(shape) == 2 else (1, *shape)
        bounds = np.array(self._integers("indptr", matrix.indptr, len(matrix.indptr)), np.int64)
        if len(bounds) != count + 1 or bounds[0] or (bounds[1:] < bounds[:-1]).any():
            self._refuse(f"indptr must be {count + 1} numbers that rise from 0")
        if bounds[-1] > len(values):
            self._refuse(f"indptr ends at {bounds[-1]}, and data has {len(values)} values")
        indices = self._integers("indices", matrix.indices, bounds[-1])
        values = values[: bounds[-1]]
        if faults := checking.faults_of(bounds, indices, length):
            indices = indices.copy()
            if faults & checking.OUTSIDE or not checking.within(indices, length):
                self._refuse(f"indices must be from 0 to {length - 1}")
            summed = sparse.csr_array((_summable(values), indices, bounds), (count, length))
            summed.sum_duplicates()
            values, indices, bounds = summed.data, summed.indices, summed.indptr.astype(np.int64)
        if len(shape) == 1:
            return Reducible(self.name, shape, values, (indices,))
        places = (indices, None) if axis else (None, indices)
        return Reducible(self.name, shape, values, places, Lines(axis, bounds))

    def _listed(self, matrix: Matrix) -> Sparse:
        shape, values = self.extent, self._stored(matrix)
        if [np.size(own) for own in matrix.coords] != [len(values)] * len(shape):
            self._refuse(f"each axis must have a coordinate for each of {len(values)} values")
        places = [self._integers("coords", own, len(values)).copy() for own in matrix.coords]
        for axis, size in enumerate(shape):
            if not checking.within(places[axis], size):
                self._refuse(f"coordinates along axis {axis} must be from 0 to {size - 1}")
        own = sparse.coo_array((_summable(values), tuple(places)), shape)
        if len(shape) == 2 and min(shape) <= max(len(values), _FEW_LINES):
            return self._compressed(own.tocsc() if shape[1] <= shape[0] else own.tocsr())
        own.sum_duplicates()
        return Reducible(self.name, shape, own.data, own.coords)

    def read(self) -> Sparse:
        matrix = self.source
        if math.prod(self.extent) > _MOST_VALUES:
            raise ValueError(f"{self.name} must have at most 2**53 places; got shape {self.extent}")
        if matrix.format in ("csr", "csc"):
            return self._compressed(matrix)
        if matrix.format == "bsr":
            matrix = matrix.copy()
            matrix.check_format()
        return self._listed(matrix if matrix.format == "coo" else matrix.tocoo())

    def with_entries(self, values: np.ndarray) -> Matrix:
        """One of its kind with other values, which shares no memory with it."""
        data = self.data
        assert isinstance(data, Sparse)
        places = [own.copy() for own in data.places if own is not None]
        if data.lines is None:
            return type(self.source)(sparse.coo_array((values, tuple(places)), data.shape))
        make = sparse.csc_array if data.lines.axis else sparse.csr_array
        return type(self.source)(make((values, *places, data.lines.bounds.copy()), data.shape))


def _summable(values: np.ndarray) -> np.ndarray:
    """A copy that SciPy takes. It sums duplicates in their own dtype, as ``toarray`` does."""
    return values.astype(np.float32 if values.dtype.char == "e" else values.dtype.newbyteorder("="))
