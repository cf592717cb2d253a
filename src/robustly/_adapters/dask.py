"""dask collections. Results are lazy, and dask schedules all of the work."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from .._engine.checks import brief
from .._engine.data import Data
from .._engine.gate import refuse_dtype
from .._engine.groups import Grouping
from . import measures
from .box import Box
from .dask_data import DaskData
from .measures import Measure
from .unwrap import unwrap


def _partition_values(name: str, partition: Any) -> np.ndarray:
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
        if not self.holds_times():
            return self.data, None
        times = measures.in_even_ticks(self._array())
        ticks, is_date = times.astype(np.int64), times.dtype.kind == "M"
        fine = np.datetime_data(times.dtype)[0] in ("ns", "ps", "fs", "as")
        origin = ticks.max() if is_date and fine and times.size else 0  # NaT is the least.
        data = DaskData(measures.counted_from(ticks, origin))
        return data, Measure(times.dtype, origin, None if is_date else data)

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
