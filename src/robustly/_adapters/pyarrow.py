"""Arrow arrays, chunked arrays, tables and record batches."""

from typing import Any

import numpy as np
import pyarrow as pa

from .._engine.data import Array
from .._engine.gate import Mask
from .._engine.groups import Grouping, from_ranks
from .columnar import ColumnarBox

_PLAIN = pa.DoubleArray, pa.FloatArray, pa.Int64Array, pa.Int32Array


class PyarrowBox(ColumnarBox):
    def __init__(self, source: Any, name: str) -> None:
        super().__init__(source, name)
        if isinstance(source, pa.Table | pa.RecordBatch):
            self.default_axis, self.column_names = 0, source.schema.names

    def columns(self) -> list[Any]:
        return [self.source] if self.column_names is None else self.source.columns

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
        return pa.array(values, mask=nulls)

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
