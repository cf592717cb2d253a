"""What polars and Arrow have in common: named columns with nulls, and no row labels."""

import functools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from .._engine.data import Array, Data, Table
from .._engine.groups import Grouping
from .._engine.kinds import Kind
from .._kernels.missing import is_no_result
from .frames import FrameBox, side_by_side


class ColumnarBox(FrameBox):
    @staticmethod
    def from_columns(columns: Mapping[str, Any]) -> Any:
        """A table; a column may also be a list, or a NumPy array."""
        raise NotImplementedError

    @staticmethod
    def to_columns(table: Any) -> dict[str, Any] | None:
        """None for what is not a table."""
        raise NotImplementedError

    @staticmethod
    def end_to_end(columns: Sequence[Any]) -> Any:
        """One column of them all; None if their types differ."""
        raise NotImplementedError

    def rows_of(self, column: Any, rows: np.ndarray) -> Any:
        raise NotImplementedError

    def first_of(self, column: Any) -> Any:
        """As a Python object."""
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
        nulls = values != values
        if values.dtype.kind == "f" and nulls.any():
            unknown = np.flatnonzero(nulls)
            nulls[unknown] = is_no_result(values[unknown])
        if like is not None and self.null_count(like):
            nulls |= np.asarray(like.is_null())
        return self.with_nulls(values, nulls if nulls.any() else None)

    def null_count(self, column: Any) -> int:
        raise NotImplementedError

    def beside(self, values: np.ndarray, like: Any) -> Any:
        nulls = values != values
        return self.with_nulls(values, nulls if nulls.any() else None)

    def with_columns(self, columns: Mapping[Any, Any]) -> FrameBox:
        return self._box_of(self.from_columns(columns))

    def matrix(self, values: np.ndarray, rows: Sequence[Any], columns: Sequence[Any]) -> Any:
        """With no row labels, a first column names the rows, unless the columns do."""
        named = dict(zip(columns, np.ascontiguousarray(values.T), strict=True))
        return self.from_columns(named if rows == columns else {"term": list(rows), **named})

    def read(self) -> Data:
        if self.column_names is None:
            return self.read_column(self.source, self.name)
        named = zip(self.columns(), self.column_names, strict=True)
        return Table(
            [self.read_column(c, f"column {name!r}") for c, name in named], len(self.source)
        )

    def read_times(self) -> Any:
        if self.column_names is not None:
            return super().read_times()
        times = self.as_times()
        return np.ma.MaskedArray(times, np.isnat(times)) if self.null_count(self.source) else times

    def key_columns(self, names: Sequence[Hashable], found: Grouping) -> dict[str, Any]:
        rows = found.examples()
        return {str(name): self.rows_of(self.named(name), rows) for name in names}

    def after_keys(self, result: Any, keys: Mapping[str, Any]) -> Any:
        own = self.to_columns(result)
        return self.table_of({self.title: result} if own is None else own, keys)

    def joined(self, results: Mapping[Any, Any]) -> Any:
        tables = list(map(self.to_columns, results.values()))
        if tables[0] is None:
            return side_by_side(list(results.values()))
        return self.from_columns({k: v for table in tables for k, v in (table or {}).items()})

    def table_of(self, results: Mapping[str, Any], keys: Mapping[str, Any]) -> Any:
        if clash := keys.keys() & results.keys():
            raise ValueError(f"{clash.pop()!r} is the name of a key column; choose another")
        return self.from_columns({**keys, **results})

    def dressed(self, labelled: Any, kind: Kind) -> Any:
        is_time = isinstance(labelled, np.datetime64 | np.timedelta64)
        return self.first_of(self.column(np.array([labelled]))) if is_time else labelled

    def frame_maker(self, keys: Sequence[str], by_column: bool) -> Any:
        return functools.partial(to_frame, type(self), tuple(keys), by_column)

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


def to_frame(
    library: type[ColumnarBox], keys: Sequence[str], by_column: bool, fields: Mapping[str, Any]
) -> Any:
    """``by_column`` is for fields that are tables of one row, which become columns."""
    tables = {
        field: found for field, value in fields.items() if (found := library.to_columns(value))
    }
    if not tables:
        listed = {k: v if hasattr(v, "__len__") else [v] for k, v in fields.items()}
        return library.from_columns(listed)
    first = next(iter(tables.values()))
    names = [name for name in first if name not in keys]
    if by_column:
        stacked = {field: library.end_to_end(list(own.values())) for field, own in tables.items()}
        if all(column is not None for column in stacked.values()):
            return library.from_columns({"column": names, **stacked})
    columns = {
        field if len(names) == 1 and field not in keys else f"{name}_{field}": table[name]
        for name in names
        for field, table in tables.items()
    }
    return library.from_columns({key: first[key] for key in keys} | columns)
