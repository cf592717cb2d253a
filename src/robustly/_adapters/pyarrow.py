"""Arrow arrays, chunked arrays, tables and record batches."""

from typing import Any

import numpy as np
import pyarrow as pa

from .._engine.data import Array
from .._engine.gate import Mask
from .columnar import ColumnarBox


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

    def column(self, values: np.ndarray, like: Any = None) -> Any:
        nulls = np.asarray(like.is_null()) if like is not None and like.null_count else None
        return pa.array(np.ascontiguousarray(values), mask=nulls)

    def table(self, columns: dict[str, Any]) -> Any:
        return type(self.source).from_pydict(columns)

    def as_array(self) -> Any:
        source = self.source
        if pa.types.is_dictionary(source.type):
            return PyarrowBox(source.cast(source.type.value_type), self.name).as_array()
        return (
            self.data.in_memory().as_masked()
            if pa.types.is_integer(source.type)
            else np.asarray(source)
        )
