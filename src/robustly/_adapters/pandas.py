"""pandas Series, data frames, indexes and extension arrays."""

import contextlib
import datetime
import functools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._engine import groups
from .._engine.bins import Instants
from .._engine.data import Array, Data, Table
from .._engine.gate import Mask, admit
from .._engine.kinds import LOCATION, Kind
from .box import Box
from .frames import FrameBox, side_by_side
from .times import first_time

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


def _factorized(labels: Any, sort: bool = False) -> tuple[np.ndarray, Any]:
    """pandas hashes Python's strings only up to their first NUL, unless a None is among them."""
    if labels.dtype != object and getattr(labels.dtype, "storage", None) != "python":
        return pd.factorize(labels, sort)
    codes, distinct = pd.factorize(np.append(np.asarray(labels, object), np.array([None])), sort)
    return codes[:-1], pd.Index(distinct, labels.dtype, tupleize_cols=False)


def index_of(keys: Any, name: Hashable = None) -> pd.Index:
    if isinstance(keys, groups.Combinations):
        levels = [pd.Index(level) for level in keys.levels]
        return pd.MultiIndex(levels, keys.codes, names=keys.names, verify_integrity=False)
    if not isinstance(keys, Instants):
        return pd.Index(keys, name=name)
    index = pd.Index(keys.values, name=name)
    index = index if keys.zone is None else index.tz_localize("UTC").tz_convert(keys.zone)
    with contextlib.suppress(ValueError, TypeError):  # It is not one of pandas' spellings.
        index.freq = keys.rule
    return index


def to_frame(name: Hashable, fields: Mapping[str, Any]) -> pd.DataFrame:
    first = next(iter(fields.values()))
    if not isinstance(first, pd.DataFrame):
        return pd.DataFrame(fields, index=None if np.ndim(first) else [0 if name is None else name])
    tables = [
        pd.DataFrame({field: table.iloc[:, i] for field, table in fields.items()})
        for i in range(first.shape[1])
    ]
    return pd.concat(tables, axis=1, keys=first.columns)


class PandasBox(FrameBox):
    def __init__(self, source: Any, name: str) -> None:
        super().__init__(source, name)
        if isinstance(source, pd.DataFrame):
            self.default_axis, self.column_names = 0, list(source.columns)

    @staticmethod
    def bare_values(source: Any, several: bool) -> np.ndarray | None:
        bare = type(source) is pd.Series and not several and isinstance(source.dtype, np.dtype)
        return source.values if bare else None

    def columns(self) -> list[Any]:
        return [column for _, column in self.source.items()]

    def picked(self, positions: Sequence[int]) -> Any:
        return self.source.iloc[:, list(positions)]

    def column_at(self, position: int) -> Any:
        return self.source.iloc[:, position]

    def column_types(self) -> Sequence[Any]:
        if self.column_names is None:
            return [getattr(self.source, "dtype", None)]
        return self.source.dtypes.tolist()

    @staticmethod
    def is_time(column_type: Any) -> bool:
        return getattr(column_type, "kind", None) in ("M", "m")

    @staticmethod
    def is_categorical(column: Any) -> bool:
        if column.dtype == object:
            return any(isinstance(value, str) for value in column.dropna()[:1])
        if isinstance(column.dtype, pd.ArrowDtype):
            from .pyarrow import PyarrowBox

            return PyarrowBox.is_categorical(column.array.__arrow_array__())
        return isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype)

    def beside(self, values: np.ndarray, like: Any) -> Any:
        nullable = getattr(like.dtype, "na_value", None) is pd.NA
        return pd.arrays.FloatingArray(values, values != values) if nullable else values

    def with_columns(self, columns: Mapping[Any, Any]) -> FrameBox:
        bare = {name: getattr(column, "array", column) for name, column in columns.items()}
        return self._box_of(pd.DataFrame(bare, self.source.index))

    def matrix(self, values: np.ndarray, rows: Sequence[Any], columns: Sequence[Any]) -> Any:
        return pd.DataFrame(values, list(rows), list(columns))

    def holds_times(self) -> bool:
        if self.column_names is None and getattr(self.source, "dtype", None) == np.dtype("O"):
            return first_time(np.asarray(self.source)) is not None
        return super().holds_times()

    @property
    def time_zone(self) -> datetime.tzinfo | None:
        column = self.source if self.column_names is None else self.column_at(0)
        if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind == "M":
            return pd.DatetimeIndex(pd.array(column)[:0]).tz
        return getattr(column.dtype, "tz", None)

    def read_times(self) -> Any:
        times = super().read_times()
        nullable = isinstance(getattr(self.source, "dtype", None), pd.ArrowDtype)
        return np.ma.MaskedArray(times, np.isnat(times)) if nullable else times

    def named(self, name: Hashable) -> Any:
        if name not in (self.column_names or ()):
            for index in self.indexes:
                if name is not None and name in index.names:
                    return index.get_level_values(name)
        return super().named(name)

    def without(self, names: Sequence[Hashable]) -> Box:
        if self.column_names is None or any(name in self.column_names for name in names):
            return super().without(names)
        return self._box_of(self.source.copy(deep=False))

    def as_keys(self) -> Mapping[Hashable, Any] | None:
        if not isinstance(self.source, pd.MultiIndex):
            return super().as_keys()
        names = self.source.names
        distinct = len(set(names)) == len(names)
        return {
            name if distinct else groups.Unnamed(name): self.source.get_level_values(i)
            for i, name in enumerate(names)
        }

    def every(self, axis: int, step: int) -> Any:
        at = (*[slice(None)] * axis, slice(None, None, step))
        return self.source.iloc[at] if self.indexes else self.source

    def joined(self, results: Mapping[Any, Any]) -> Any:
        pieces = list(results.values())
        if isinstance(pieces[0], np.ndarray):
            return side_by_side(pieces)
        return pd.concat(pieces, axis=pieces[0].ndim - 1)

    def table_of(self, results: Mapping[str, Any], keys: Mapping[str, Any]) -> Any:
        return pd.DataFrame(results, copy=False)

    def dressed(self, labelled: Any, kind: Kind) -> Any:
        if self.measure is None or not self.measure.is_time:
            return labelled
        zone = self.time_zone if kind is LOCATION else None
        if isinstance(labelled, np.datetime64 | np.timedelta64):
            return self.dressed(pd.Series([labelled]), kind).iloc[0]
        if zone is None or isinstance(labelled, np.ndarray):
            return labelled
        if isinstance(labelled, pd.DataFrame):
            return labelled.apply(self.dressed, kind=kind)
        return labelled.dt.tz_localize("UTC").dt.tz_convert(zone)

    def frame_maker(self, keys: Sequence[str], by_column: bool) -> Any:
        return functools.partial(
            to_frame, self.source.name if self.source.ndim == 1 and self.indexes else None
        )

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
        if isinstance(self.source.dtype, pd.ArrowDtype) and (found := self._encoded_groups()):
            return found
        codes, distinct = _factorized(self.source)
        present, ranks = np.ones(len(distinct), bool), np.full(len(distinct), -1)
        if self.source.dtype == object:  # Such as tuples, of which a part may be missing.
            present[:] = [not groups.is_missing(key) for key in distinct]
        ranks[present], keys = _factorized(distinct[present], sort=True)
        return groups.from_ranks(codes, ranks, keys)

    def _encoded_groups(self) -> groups.Grouping | None:
        """pandas cannot sort Arrow's dictionaries, or join those that hold a null."""
        from .pyarrow import PyarrowBox

        if not hasattr(self.source.dtype.pyarrow_dtype, "index_type"):
            return None
        return PyarrowBox(pd.array(self.source).__arrow_array__(), self.name).as_groups()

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
        own = indexes[0]
        if isinstance(own, pd.MultiIndex):
            repeats = np.tile(np.arange(len(own)), len(q))
            levels = [own.get_level_values(i).take(repeats) for i in range(own.nlevels)]
            rows = pd.MultiIndex.from_arrays([q.repeat(len(own)), *levels])
        else:
            rows = pd.MultiIndex.from_product([q, own])
        return self._labelled(result.reshape(len(rows), len(indexes[1])), [rows, indexes[1]])

    def grouped(self, result: Any, axis: int, keys: Any, key_name: Any, q: Any) -> Any:
        indexes = [
            index_of(keys, key_name) if a == axis else own for a, own in enumerate(self.indexes)
        ]
        return self._with_quantiles(result, indexes, q)

    def same_shape(self, result: Any, q: Any = None, keep_missing: bool = False) -> Any:
        return self._with_quantiles(result, list(self.indexes), q)


def series(values: np.ndarray, index: Any) -> Any:
    return pd.Series(values, index)
