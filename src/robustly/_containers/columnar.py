"""What polars and Arrow have in common: named columns with nulls, and no row labels."""

from collections.abc import Hashable, Mapping

import numpy as np

from .._core.data.arrays import Array, Data, table_of
from .._core.labels.groups import Grouping
from .._core.types import Labelled
from .box import Box
from .columnar_labeller import ColumnarLabeller
from .frames import FrameBox
from .nulls import packed


class ColumnarBox(FrameBox):
    labeller: ColumnarLabeller

    def at_rows(self, rows: np.ndarray) -> Labelled:
        """Of a lone column, in its own type."""
        raise NotImplementedError

    def key_column(self, found: Grouping, alone: bool) -> Labelled:
        """Its value for each group. If it is their key ``alone``, those are their keys."""
        return self.at_rows(found.examples())

    def key_columns(self, keys: Mapping[Hashable, Box], found: Grouping) -> dict[str, Labelled]:
        columns = {}
        for name, key in keys.items():
            assert isinstance(key, ColumnarBox)
            columns[str(name)] = key.key_column(found, len(keys) == 1)
        return columns

    def read_column(self, column: Labelled, name: str) -> Array:
        raise NotImplementedError

    def beside(self, values: np.ndarray, like: Labelled) -> Labelled:
        if (nans := values != values).any():
            return self.labeller.nans_as_nulls(values, packed(nans))
        return self.labeller.with_nulls(values, None)

    def with_columns(self, columns: Mapping[Labelled, Labelled]) -> FrameBox:
        return self.library(self.labeller.from_columns(columns), self.name)

    def read(self) -> Data:
        if self.column_names is None:
            return self.read_column(self.source, self.name)
        names = map("column {!r}".format, self.column_names)
        return table_of(list(map(self.read_column, self.columns, names)), self.extent[0])

    def read_times(self) -> np.ndarray:
        if self.column_names is not None:
            return super().read_times()
        times = self.as_times()
        has_nulls = self.labeller.null_count(self.source)
        return np.ma.MaskedArray(times, np.isnat(times)) if has_nulls else times
