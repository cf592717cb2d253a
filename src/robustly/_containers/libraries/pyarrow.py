"""Arrow arrays, chunked arrays, tables and record batches."""

import dataclasses
import datetime
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from ..._core.data.arrays import Array
from ..._core.data.gate import Mask
from ..._core.labels.groups import Grouping, from_ranks
from ..._core.types import Container
from ..._jit.threads import lazy
from ..columnar import ColumnarBox
from ..columnar_labeller import ColumnarLabeller
from ..nulls import unpacked

Column: TypeAlias = pa.Array | pa.ChunkedArray
_PLAIN = pa.DoubleArray, pa.FloatArray, pa.Int64Array, pa.Int32Array
_CLOCKS = pa.TimestampType, pa.DurationType
_TEXT = pa.string(), pa.large_string(), pa.string_view()
# Arrow can neither sort views nor take from them.
UNVIEWED = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def _whole(column: Column) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def _flags(column: pa.BooleanArray) -> np.ndarray:
    """Under a null there may be either."""
    bits = np.frombuffer(column.buffers()[1] or b"", np.uint8)
    return unpacked(bits, column.offset, column.offset + len(column))


def _has_null_entries(column: Column) -> bool:
    """Arrow cannot join the chunks of such a dictionary."""
    encoded = isinstance(column, pa.ChunkedArray) and pa.types.is_dictionary(column.type)
    return encoded and any(chunk.dictionary.null_count for chunk in column.chunks)


@dataclasses.dataclass(frozen=True, eq=False)
class PyarrowLabeller(ColumnarLabeller):
    container: type[pa.Table]
    measured: bool  # Whether its times are data.

    @staticmethod
    def from_columns(columns: Mapping[str, Container]) -> pa.Table:
        return pa.table(dict(columns))

    @staticmethod
    def to_columns(table: pa.Table) -> dict[str, Column] | None:
        is_table = isinstance(table, pa.Table | pa.RecordBatch)
        return dict(zip(table.schema.names, table.columns, strict=True)) if is_table else None

    @staticmethod
    def end_to_end(columns: Sequence[Column]) -> Column:
        alike = len({column.type for column in columns}) == 1
        return pa.concat_tables([pa.table([c], ["all"]) for c in columns])[0] if alike else None

    def first_of(self, column: Column) -> object:
        return column[0].as_py()

    def null_count(self, column: Column) -> int:
        return column.null_count

    @staticmethod
    def nulls_of(column: Column) -> np.ndarray:
        return _flags(_whole(column.is_null()))

    def with_nulls(self, values: np.ndarray, nulls: np.ndarray | None) -> Column:
        if nulls is not None and values.dtype.kind == "f":  # ``mask=`` sets its bits one by one.
            buffers = [pa.py_buffer(~nulls), pa.py_buffer(np.ascontiguousarray(values))]
            return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)
        nulls = None if nulls is None else unpacked(nulls, 0, len(values))
        result = pa.array(values, mask=nulls)
        if values.dtype.kind != "M" or values.dtype == "M8[D]":
            return result
        own = self.columns[0].type
        if own == pa.date64() and self.measured:
            return pa.array(values.astype("M8[D]"), mask=nulls).cast(own)
        return result.cast(pa.timestamp(result.type.unit, getattr(own, "tz", None)))

    def table(self, columns: list[Column]) -> pa.Table:
        return self.container.from_arrays(columns, self.names)


class PyarrowBox(ColumnarBox):
    def __init__(self, source: Column | pa.Table, name: str) -> None:
        self.source, self.name, self.library = source, name, PyarrowBox
        if isinstance(source, pa.Table | pa.RecordBatch):
            self.default_axis, self.column_names = 0, source.schema.names
            self.columns, self.column_types = source.columns, source.schema.types
            self.extent = source.shape
        else:
            self.columns, self.column_types, self.extent = [source], [source.type], (len(source),)

    @lazy
    def labeller(self) -> PyarrowLabeller:  # type: ignore[override]
        own = type(self.source), self.measure is not None
        return PyarrowLabeller(self.columns, self.column_names, self.title, *own)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.extent

    def picked(self, positions: Sequence[int]) -> "PyarrowBox":
        return PyarrowBox(self.source.select(positions), self.name)

    @staticmethod
    def is_time(column_type: pa.DataType) -> bool:
        return isinstance(column_type, _CLOCKS) or pa.types.is_date(column_type)

    @staticmethod
    def is_categorical(column: Column) -> bool:
        """A dictionary of numbers is only a way to store them."""
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        return kind in _TEXT

    @staticmethod
    def in_own_order(column: Column, keys: list[Hashable]) -> list[Hashable]:
        if not getattr(column.type, "ordered", False):
            return keys
        chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
        return sorted(keys, key=[key for c in chunks for key in c.dictionary.to_pylist()].index)

    @property
    def time_zone(self) -> datetime.tzinfo | None:
        name = getattr(self.column_types[0], "tz", None)
        return None if name is None else pa.scalar(0, pa.timestamp("s", name)).as_py().tzinfo

    def at_rows(self, rows: np.ndarray) -> Column:
        column = self.source
        if column.type in UNVIEWED:
            return column.cast(UNVIEWED[column.type]).take(rows).cast(column.type)
        if _has_null_entries(column):
            return column.cast(column.type.value_type).take(rows).dictionary_encode()
        return column.take(rows)

    def as_keys(self) -> Mapping[Hashable, Container] | None:
        if self.column_names is None and pa.types.is_struct(self.source.type):
            return dict(zip(self.source.type.names, self.source.flatten(), strict=True))
        return super().as_keys()

    def read_column(self, column: Column, name: str) -> Array:
        column, kind = _whole(column), column.type
        if pa.types.is_floating(kind) or pa.types.is_integer(kind):
            # The value buffer alone, which needs no copy even when there are nulls.
            buffers = [None, column.buffers()[1]]
            values = pa.Array.from_buffers(kind, len(column), buffers, 0, column.offset).to_numpy()
        elif pa.types.is_boolean(kind):
            values = _flags(column)
        elif pa.types.is_decimal(kind) or pa.types.is_null(kind):
            return self.read_column(column.cast(pa.float64()), name)
        else:
            raise TypeError(f"{name} must be numeric; got type {kind}: leave it out, or cast it")
        return Array(values, (Mask(_flags(column.is_null()), True),) if column.null_count else ())

    @staticmethod
    def bare_values(source: Column, lone: bool) -> np.ndarray | None:
        plain = isinstance(source, _PLAIN) and not source.null_count
        return source.to_numpy() if plain and lone else None

    def as_groups(self) -> Grouping:
        labels, kind = self.source, self.source.type
        if len(labels) and (pa.types.is_dictionary(kind) or kind in _TEXT):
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

    def as_array(self) -> np.ndarray:
        source = self.source
        if pa.types.is_dictionary(source.type):
            return PyarrowBox(source.cast(source.type.value_type), self.name).as_array()
        if pa.types.is_integer(source.type):
            return self.data.in_memory().as_masked()
        return np.asarray(source)
