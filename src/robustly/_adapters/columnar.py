"""What polars and Arrow have in common: named columns with nulls, and no row labels."""

from typing import Any

import numpy as np

from .._engine.data import Array, Data, Table
from .._kernels.missing import is_no_result
from .box import Box


class ColumnarBox(Box):
    def columns(self) -> list[Any]:
        """A table's columns, or the one column that the source is."""
        raise NotImplementedError

    def read_column(self, column: Any, name: str) -> Array:
        raise NotImplementedError

    def with_nulls(self, values: np.ndarray, nulls: np.ndarray | None) -> Any:
        raise NotImplementedError

    def table(self, columns: list[Any]) -> Any:
        """These columns, under the source's names."""
        raise NotImplementedError

    def column(self, values: np.ndarray, like: Any = None) -> Any:
        """Null where there was too little data, since polars orders NaN above every number.

        Also where ``like`` is null.
        """
        values = np.ascontiguousarray(values)
        nulls = is_no_result(values) if values.dtype.kind == "f" else np.zeros(len(values), bool)
        if like is not None and self.null_count(like):
            nulls |= np.asarray(like.is_null())
        return self.with_nulls(values, nulls if nulls.any() else None)

    def null_count(self, column: Any) -> int:
        raise NotImplementedError

    def read(self) -> Data:
        if self.column_names is None:
            return self.read_column(self.source, self.name)
        named = zip(self.columns(), self.column_names, strict=True)
        return Table(
            [self.read_column(c, f"column {name!r}") for c, name in named], len(self.source)
        )

    def _rebuilt(self, result: np.ndarray, keep_missing: bool = False) -> Any:
        models = [column if keep_missing else None for column in self.columns()]
        if self.column_names is None:
            return self.column(result, models[0])
        return self.table([self.column(*part) for part in zip(result.T, models, strict=True)])

    def reduced(self, result: Any, axes: tuple[int, ...], keepdims: bool, q: Any) -> Any:
        if self.column_names is not None and axes == (0,):
            return self._rebuilt(result.reshape(1 if q is None else q.size, len(self.column_names)))
        return self.column(result) if np.ndim(result) == 1 else result

    def grouped(self, result: Any, axis: int, keys: Any, key_name: Any, q: Any) -> Any:
        return self._rebuilt(result) if axis == 0 and q is None else result

    def same_shape(self, result: Any, q: Any = None, keep_missing: bool = False) -> Any:
        return self._rebuilt(result, keep_missing) if q is None else result
