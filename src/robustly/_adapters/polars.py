"""polars Series and data frames."""

import datetime
import zoneinfo
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from .._engine import groups
from .._engine.data import Array
from .._engine.gate import Mask
from .columnar import ColumnarBox

_PLAIN = frozenset({pl.Float64, pl.Float32, pl.Int64, pl.Int32})


class PolarsBox(ColumnarBox):
    def __init__(self, source: Any, name: str) -> None:
        if not isinstance(source, pl.Series | pl.DataFrame):
            kind = type(source).__name__
            raise TypeError(
                f"{name} must be a polars Series or DataFrame; got a {kind}: collect it first"
            )
        super().__init__(source, name)
        if isinstance(source, pl.DataFrame):
            self.default_axis, self.column_names = 0, source.columns

    @staticmethod
    def bare_values(source: Any, several: bool) -> np.ndarray | None:
        plain = type(source) is pl.Series and source.dtype in _PLAIN and not source.null_count()
        return source.to_numpy() if plain and not several else None

    def columns(self) -> list[Any]:
        return [self.source] if self.column_names is None else self.source.get_columns()

    def picked(self, positions: Sequence[int]) -> Any:
        return (
            self.source[:, list(positions)] if positions else self.source.drop(self.source.columns)
        )

    def column_at(self, position: int) -> Any:
        return self.source.to_series(position)

    def column_types(self) -> Sequence[Any]:
        return [self.source.dtype] if self.column_names is None else self.source.dtypes

    @staticmethod
    def is_time(column_type: Any) -> bool:
        return isinstance(column_type, pl.Datetime | pl.Duration | pl.Date)

    @staticmethod
    def is_categorical(column: Any) -> bool:
        return column.dtype in (pl.String, pl.Categorical, pl.Enum)

    @property
    def time_zone(self) -> datetime.tzinfo | None:
        name = getattr(self.column_types()[0], "time_zone", None)
        return None if name is None else zoneinfo.ZoneInfo(name)

    @staticmethod
    def from_columns(columns: Mapping[str, Any]) -> Any:
        return pl.DataFrame(dict(columns))

    @staticmethod
    def to_columns(table: Any) -> dict[str, Any] | None:
        return table.to_dict() if isinstance(table, pl.DataFrame) else None

    @staticmethod
    def end_to_end(columns: Sequence[Any]) -> Any:
        return pl.concat(columns) if len({column.dtype for column in columns}) == 1 else None

    def rows_of(self, column: Any, rows: np.ndarray) -> Any:
        return column.gather(rows)

    def first_of(self, column: Any) -> Any:
        return column[0]

    def every(self, axis: int, step: int) -> Any:
        return self.source[:, ::step] if axis else self.source.gather_every(step)

    def as_keys(self) -> Mapping[Hashable, Any] | None:
        if self.column_names is None and self.source.dtype == pl.Struct:
            return self.source.struct.unnest().to_dict()
        return super().as_keys()

    def read_column(self, column: Any, name: str) -> Array:
        if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
            raise TypeError(
                f"{name} must be numeric; got dtype {column.dtype}: leave it out, or cast it"
            )
        if column.dtype.is_decimal() or str(column.dtype) in ("Null", "Int128", "UInt128"):
            column = column.cast(pl.Float64)
        if not column.null_count():
            return Array(column.to_numpy())
        filled = column.fill_null(False if column.dtype == pl.Boolean else 0)
        return Array(filled.to_numpy(), (Mask(column.is_null().to_numpy(), True),))

    def null_count(self, column: Any) -> int:
        return column.null_count()

    def with_nulls(self, values: np.ndarray, nulls: np.ndarray | None) -> Any:
        coarse = values.dtype.kind in "Mm" and values.dtype.str[3:] == "[s]"
        values = values.astype(f"{values.dtype.kind}8[ms]") if coarse else values
        name = getattr(self.source, "name", "")
        if nulls is not None and values.dtype.kind == "f" and (nulls == (values != values)).all():
            return pl.Series(name, values, nan_to_null=True)  # Which copies nothing.
        result = pl.Series(name, values)
        if values.dtype.kind == "M":  # They are in UTC, which is how polars holds them too.
            zone = getattr(self.column_types()[0], "time_zone", None)
            return result.cast(pl.Datetime(result.dtype.time_unit, zone)) if zone else result
        return (
            result
            if nulls is None or values.dtype.kind == "m"
            else result.scatter(np.flatnonzero(nulls), None)
        )

    def table(self, columns: list[Any]) -> Any:
        return pl.DataFrame(dict(zip(self.source.columns, columns, strict=True)))

    def as_array(self) -> Any:
        if str(self.source.dtype) in ("Int128", "UInt128"):
            return np.array(self.source.to_list(), object)
        if self.source.dtype.is_integer():
            return self.data.in_memory().as_masked()
        return self.source.to_numpy()

    def as_groups(self) -> groups.Grouping:
        labels = self.source
        if labels.dtype in (pl.Categorical, pl.Enum):
            return _by_number(labels, labels.to_physical().cast(pl.Int64).fill_null(-1))
        if labels.dtype == pl.String:
            found = _by_number(labels, labels.hash().reinterpret(signed=True))
            if _decodes_to(found, labels):  # Otherwise two hashes clashed.
                return found
            return _by_number(labels, labels.rank("dense").cast(pl.Int64).fill_null(0))
        found, zone = super().as_groups(), getattr(labels.dtype, "time_zone", None)
        if zone is None or (found.keys != found.keys.astype("M8[us]")).any():
            return found  # Python's dates would lose the nanoseconds.
        keys = pl.Series(found.keys).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        return found.with_keys(np.array(keys.to_list(), object))


def _decodes_to(found: groups.Grouping, labels: pl.Series) -> bool:
    keys = pl.lit(pl.Series([*found.keys.tolist(), None], dtype=pl.String))
    rows = pl.LazyFrame({"label": labels, "code": found.codes.view(np.uint32)})
    same = keys.gather(pl.col("code")).eq_missing(pl.col("label"))
    return bool(rows.select(same.all()).collect().item())


def _by_number(labels: pl.Series, numbers: pl.Series) -> groups.Grouping:
    """Groups of the rows with equal ``numbers``, in the order of their labels."""
    if not len(labels):
        return groups.from_labels(np.empty(0, object), False)
    codes, firsts = groups.number_words(np.ascontiguousarray(numbers.to_numpy()), 1)
    distinct = labels.gather(np.concatenate(firsts))
    ranks = distinct.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    count = ranks.max()
    final = np.where(ranks > 0, ranks - 1, count)  # A null's code comes after the last.
    keys = np.empty(count + 1, object)
    keys[final] = distinct.cast(pl.String).to_numpy()
    return groups.from_parts(codes, firsts, keys[:count], final)
