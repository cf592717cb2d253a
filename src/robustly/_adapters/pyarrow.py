"""Arrow arrays, chunked arrays, tables and record batches."""

import datetime
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .._engine.data import Array
from .._engine.gate import Mask
from .._engine.groups import Grouping, from_ranks
from .columnar import ColumnarBox

_PLAIN = pa.DoubleArray, pa.FloatArray, pa.Int64Array, pa.Int32Array


def _has_null_entries(column: pa.Array | pa.ChunkedArray) -> bool:
    """Arrow cannot join the chunks of such a dictionary."""
    encoded = isinstance(column, pa.ChunkedArray) and pa.types.is_dictionary(column.type)
    return encoded and any(chunk.dictionary.null_count for chunk in column.chunks)


class PyarrowBox(ColumnarBox):
    def __init__(self, source: Any, name: str) -> None:
        super().__init__(source, name)
        if isinstance(source, pa.Table | pa.RecordBatch):
            self.default_axis, self.column_names = 0, source.schema.names

    def columns(self) -> list[Any]:
        return [self.source] if self.column_names is None else self.source.columns

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.source),) if self.column_names is None else self.source.shape

    def picked(self, positions: Sequence[int]) -> Any:
        return self.source.select(positions)

    def column_types(self) -> Sequence[Any]:
        return [self.source.type] if self.column_names is None else self.source.schema.types

    @staticmethod
    def is_time(column_type: Any) -> bool:
        tests = pa.types.is_timestamp, pa.types.is_duration, pa.types.is_date
        return any(test(column_type) for test in tests)

    @staticmethod
    def is_categorical(column: Any) -> bool:
        """A dictionary of numbers is only a way to store them."""
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        return kind in (pa.string(), pa.large_string(), pa.string_view())

    @staticmethod
    def in_own_order(column: Any, keys: list[Any]) -> list[Any]:
        if not getattr(column.type, "ordered", False):
            return keys
        chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
        return sorted(keys, key=[key for c in chunks for key in c.dictionary.to_pylist()].index)

    @property
    def time_zone(self) -> datetime.tzinfo | None:
        name = getattr(self.column_types()[0], "tz", None)
        return None if name is None else pa.scalar(0, pa.timestamp("s", name)).as_py().tzinfo

    @staticmethod
    def from_columns(columns: Mapping[str, Any]) -> Any:
        return pa.table(dict(columns))

    @staticmethod
    def to_columns(table: Any) -> dict[str, Any] | None:
        is_table = isinstance(table, pa.Table | pa.RecordBatch)
        return dict(zip(table.schema.names, table.columns, strict=True)) if is_table else None

    @staticmethod
    def end_to_end(columns: Sequence[Any]) -> Any:
        alike = len({column.type for column in columns}) == 1
        return pa.concat_tables([pa.table([c], ["all"]) for c in columns])[0] if alike else None

    def rows_of(self, column: Any, rows: np.ndarray) -> Any:
        if column.type == pa.string_view():  # Which Arrow cannot take from.
            return column.cast(pa.large_string()).take(rows).cast(column.type)
        if _has_null_entries(column):
            return column.cast(column.type.value_type).take(rows).dictionary_encode()
        return column.take(rows)

    def first_of(self, column: Any) -> Any:
        return column[0].as_py()

    def every(self, axis: int, step: int) -> Any:
        return self.picked(range(0, self.shape[1], step)) if axis else self.source[::step]

    def as_keys(self) -> Mapping[Hashable, Any] | None:
        if self.column_names is None and pa.types.is_struct(self.source.type):
            return dict(zip(self.source.type.names, self.source.flatten(), strict=True))
        return super().as_keys()

    def read_column(self, column: Any, name: str) -> Array:
        if isinstance(column, pa.ChunkedArray):
            column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        kind = column.type
        if pa.types.is_decimal(kind) or pa.types.is_null(kind):
            return self.read_column(column.cast(pa.float64()), name)
        if pa.types.is_boolean(kind):
            values = column.fill_null(False).to_numpy(zero_copy_only=False)
        elif pa.types.is_integer(kind) or pa.types.is_floating(kind):
            # The value buffer alone, which needs no copy even when there are nulls.
            buffers = [None, column.buffers()[1]]
            values = pa.Array.from_buffers(kind, len(column), buffers, 0, column.offset).to_numpy()
        else:
            raise TypeError(f"{name} must be numeric; got type {kind}: leave it out, or cast it")
        return Array(
            values, (Mask(np.asarray(column.is_null()), True),) if column.null_count else ()
        )

    @staticmethod
    def bare_values(source: Any, several: bool) -> np.ndarray | None:
        plain = isinstance(source, _PLAIN) and not source.null_count
        return source.to_numpy() if plain and not several else None

    def null_count(self, column: Any) -> int:
        return column.null_count

    def with_nulls(self, values: np.ndarray, nulls: np.ndarray | None) -> Any:
        result = pa.array(values, mask=nulls)
        if values.dtype.kind != "M" or values.dtype == "M8[D]":
            return result
        own = self.column_types()[0]
        if own == pa.date64() and self.measure is not None:
            return pa.array(values.astype("M8[D]"), mask=nulls).cast(own)
        return result.cast(pa.timestamp(result.type.unit, getattr(own, "tz", None)))

    def table(self, columns: list[Any]) -> Any:
        return type(self.source).from_arrays(columns, self.column_names)

    def as_groups(self) -> Grouping:
        labels, kind = self.source, self.source.type
        if pa.types.is_dictionary(kind) or kind in (
            pa.string(),
            pa.large_string(),
            pa.string_view(),
        ):
            labels = pa.chunked_array([labels]) if isinstance(labels, pa.Array) else labels
            labels = labels.cast(kind.value_type) if _has_null_entries(labels) else labels
            encoded = labels.dictionary_encode().combine_chunks()
            distinct = PyarrowBox(encoded.dictionary, self.name).as_groups_of_values()
            codes = encoded.indices.cast(pa.int64()) if encoded.null_count else encoded.indices
            codes = codes.fill_null(-1) if encoded.null_count else codes
            return from_ranks(codes.to_numpy(), distinct.codes, distinct.keys)
        return self.as_groups_of_values()

    def as_groups_of_values(self) -> Grouping:
        found, kind = super().as_groups(), self.source.type
        if getattr(kind, "tz", None) is None:
            return found
        return found.with_keys(np.array(pa.array(found.keys).cast(kind).to_pylist(), object))

    def as_array(self) -> Any:
        source = self.source
        if pa.types.is_dictionary(source.type):
            return PyarrowBox(source.cast(source.type.value_type), self.name).as_array()
        return (
            self.data.in_memory().as_masked()
            if pa.types.is_integer(source.type)
            else np.asarray(source)
        )
