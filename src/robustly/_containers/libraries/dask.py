"""dask collections. Results are lazy, and dask schedules all of the work."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from ..._core.checks import brief
from ..._core.data.arrays import Data
from ..._core.data.gate import refuse_dtype
from ..._core.labels.groups import Grouping
from ..._jit.threads import lazy
from .. import measures
from ..box import Box, Parts
from ..measures import Measure
from ..unwrap import unwrap
from . import dask_origins
from .dask_data import DaskData


def _partition_values(name: str, partition: object) -> np.ndarray:
    return unwrap(partition, name).data.in_memory().as_masked()


class DaskBox(Box):
    def __init__(self, source: Any, name: str) -> None:
        super().__init__(source, name)
        if hasattr(source, "to_dask_array"):
            self.default_axis = 0
            self.column_names = list(source.columns) if source.ndim > 1 else None

    def labels_along(self, axis: int) -> Any:
        if axis == 0 and hasattr(self.source, "to_dask_array"):
            return self.source.index.compute()
        return super().labels_along(axis)

    def divides(self, axes: tuple[int, ...]) -> bool:
        return axes == (0,) and self._has_large_integers

    @lazy
    def _has_large_integers(self) -> bool:
        """Whether it is a frame with a column that needs an origin of its own."""
        if len(self.column_names or ()) < 2:
            return False
        wide = self.source.select_dtypes(["int64", "uint64"])
        if not len(wide.columns):
            return False
        return measures.has_large_integers(unwrap(wide.partitions[0].compute(), self.name).data)

    def parts(self, axes: tuple[int, ...]) -> Parts | None:
        if not self.divides(axes):
            return None
        boxes = [DaskBox(self.source[[name]], self.name) for name in self.column_names or ()]
        for box in boxes:
            box.is_loaded = self.is_loaded
        return {i: (box, axes) for i, box in enumerate(boxes)}

    def share_of(self, companion: Any, part: Hashable) -> Any:
        whole = getattr(companion, "shape", ())[1:] == (len(self.column_names or ()),)
        return getattr(companion, "iloc", companion)[:, [part]] if whole else companion

    def _computed(self) -> Box:
        return unwrap(self.source.compute(), self.name)

    def as_groups(self) -> Grouping:
        return self._computed().as_groups()

    def as_times(self) -> np.ndarray:
        return self._computed().as_times()

    def as_clock(self) -> np.ndarray:
        return self._computed().as_clock()

    def holds_times(self) -> bool:
        dtype = getattr(self.source, "dtype", None)
        return isinstance(dtype, np.dtype) and dtype.kind in "Mm"

    @property
    def extent(self) -> tuple[int, ...]:
        return self._array().shape if self.holds_times() else self.data.shape

    def _array(self) -> Any:
        return self.source.to_dask_array() if hasattr(self.source, "to_dask_array") else self.source

    def read_measured(self) -> tuple[Data, Measure | None]:
        array = self._array() if self.holds_times() else self.data.array  # type: ignore[attr-defined]
        if array.dtype.char not in "MmlLqQ":
            return self.data, None
        if self.is_loaded:
            return unwrap(array.compute()).read_measured()
        return dask_origins.measured(array)

    def without(self, names: Sequence[Hashable]) -> Box:
        """Lazy again, as windows within loaded groups are."""
        return DaskBox(self.source, self.name) if self.is_loaded else self

    def _frame_values(self) -> Any:
        """Each partition is read as pandas is, so nulls are masked and text is refused by name."""
        frame, read = self.source, partial(_partition_values, self.name)
        array = frame.map_partitions(read, meta=np.asarray(read(frame._meta)))
        return array.compute_chunk_sizes() if frame.ndim > 1 else array

    def read(self) -> Data:
        array = self._frame_values() if hasattr(self.source, "to_dask_array") else self.source
        if not isinstance(array, da.Array):
            raise TypeError(
                f"{self.name} must be a dask array, Series or DataFrame; got {brief(array)}"
            )
        if array.dtype.kind != "O":
            refuse_dtype(array.dtype, self.name)
        return DaskData(array)
