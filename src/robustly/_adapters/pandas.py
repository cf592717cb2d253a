"""pandas Series, data frames, indexes and extension arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._engine import groups
from .._engine.data import Array, Data, Table
from .._engine.gate import Mask, admit
from .box import Box

_AXIS_NAMES = {"index": 0, "rows": 0, "columns": 1}


def _read_column(column: Any, name: str) -> Array:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return Array(*admit(column.to_numpy(), name))
    if isinstance(dtype, pd.SparseDtype):
        return Array(*admit(np.asarray(column), name))
    if (
        not (pd.api.types.is_numeric_dtype(dtype) or pd.api.types.is_bool_dtype(dtype))
        or dtype == "category"
    ):
        raise TypeError(
            f"{name} must be numeric; got dtype {dtype}: "
            "leave it out, or convert it with .astype(float)"
        )
    if isinstance(dtype, pd.ArrowDtype):
        from .pyarrow import PyarrowBox

        return PyarrowBox(pd.array(column, copy=False).__arrow_array__(), name).data.in_memory()
    nulls = np.asarray(column.isna())
    storage = np.float64 if dtype.kind == "O" else dtype.numpy_dtype
    if not nulls.any():
        return Array(column.to_numpy(dtype=storage))
    return Array(
        column.to_numpy(dtype=storage, na_value=np.dtype(storage).type(0)), (Mask(nulls, True),)
    )


class PandasBox(Box):
    def __init__(self, source: Any, name: str) -> None:
        super().__init__(source, name)
        if isinstance(source, pd.DataFrame):
            self.default_axis, self.column_names = 0, list(source.columns)

    @staticmethod
    def bare_values(source: Any, several: bool) -> np.ndarray | None:
        values = source.values if type(source) is pd.Series and not several else None
        return values if type(values) is np.ndarray else None

    def read(self) -> Data:
        source = self.source
        if not isinstance(source, pd.DataFrame):
            return _read_column(source, self.name)
        dtypes = set(source.dtypes)
        alike = len(dtypes) == 1 and all(
            isinstance(d, np.dtype) and d.kind in "biuf" for d in dtypes
        )
        # The first row tells, without copying the rest, whether the columns share one block.
        if alike and (
            len(source) == 0
            or np.may_share_memory(source.iloc[:1].to_numpy(), source.iloc[:, 0].to_numpy())
        ):
            return Array(*admit(source.to_numpy(), self.name))
        columns = [_read_column(column, f"column {name!r}") for name, column in source.items()]
        return Table(columns, len(source))

    @property
    def indexes(self) -> Sequence[Any]:
        return getattr(self.source, "axes", ())

    def axes(self, axis: Any) -> tuple[int, ...]:
        return super().axes(_AXIS_NAMES.get(axis, axis) if isinstance(axis, str) else axis)

    def as_array(self) -> Any:
        dtype = getattr(self.source, "dtype", None)
        if isinstance(dtype, pd.ArrowDtype) and dtype.kind in "Mm":
            return np.asarray(
                self.source.astype(dtype.numpy_dtype)
                if getattr(dtype.pyarrow_dtype, "tz", None) is None
                else pd.DatetimeIndex(self.source).tz_convert(None)
            )
        if isinstance(dtype, pd.DatetimeTZDtype):
            return pd.DatetimeIndex(self.source).tz_convert(None).to_numpy()
        if isinstance(dtype, pd.PeriodDtype):
            return pd.PeriodIndex(self.source).to_timestamp().to_numpy()
        return np.asarray(self.source)

    def as_groups(self) -> groups.Grouping:
        if isinstance(self.source.dtype, np.dtype) and self.source.dtype.kind != "O":
            return super().as_groups()
        if isinstance(self.source.dtype, pd.CategoricalDtype):
            labels = self.source.array if hasattr(self.source, "array") else self.source
            keys = pd.Categorical.from_codes(range(len(labels.categories)), dtype=labels.dtype)
            return groups.from_codes(labels.codes, keys)
        codes, distinct = pd.factorize(self.source)
        present, ranks = np.ones(len(distinct), bool), np.full(len(distinct), -1)
        if self.source.dtype == object:  # Such as tuples, of which a part may be missing.
            present[:] = [not groups.is_missing(key) for key in distinct]
        ranks[present], keys = pd.factorize(distinct[present], sort=True)
        return groups.from_ranks(codes, ranks, keys)

    def _labelled(self, result: Any, indexes: list[Any]) -> Any:
        if not self.indexes or len(indexes) != np.ndim(result) or len(indexes) not in (1, 2):
            return result
        if len(indexes) == 2:
            return pd.DataFrame(result, *indexes, copy=False)
        return pd.Series(
            result, indexes[0], name=self.source.name if self.source.ndim == 1 else None, copy=False
        )

    def reduced(self, result: Any, axes: tuple[int, ...], keepdims: bool, q: Any) -> Any:
        kept = [
            None if a in axes else index
            for a, index in enumerate(self.indexes)
            if keepdims or a not in axes
        ]
        return self._labelled(result, kept if q is None else [pd.Index(q.ravel()), *kept])

    def square(self, result: np.ndarray) -> Any:
        return self._labelled(result, [self.source.columns] * 2)

    def _with_quantiles(self, result: Any, indexes: list[Any], q: Any) -> Any:
        if q is None or q.ndim > 1 or not indexes:
            return self._labelled(result, indexes)
        if len(indexes) == 1:
            return self._labelled(result, [pd.Index(q), *indexes])
        rows = pd.MultiIndex.from_product([q, indexes[0]])
        return self._labelled(result.reshape(len(rows), len(indexes[1])), [rows, indexes[1]])

    def grouped(self, result: Any, axis: int, keys: Any, key_name: Any, q: Any) -> Any:
        indexes = [
            pd.Index(keys, name=key_name) if a == axis else own
            for a, own in enumerate(self.indexes)
        ]
        return self._with_quantiles(result, indexes, q)

    def same_shape(self, result: Any, q: Any = None, keep_missing: bool = False) -> Any:
        return self._with_quantiles(result, list(self.indexes), q)


def series(values: np.ndarray, index: Any) -> Any:
    return pd.Series(values, index)
