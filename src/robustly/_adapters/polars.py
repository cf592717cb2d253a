"""polars Series and data frames."""

from typing import Any

import numpy as np
import polars as pl

from .._engine import groups
from .._engine.data import Array
from .._engine.gate import Mask
from .columnar import ColumnarBox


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

    def columns(self) -> list[Any]:
        return [self.source] if self.column_names is None else self.source.get_columns()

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
        result = pl.Series(getattr(self.source, "name", ""), values)
        return result if nulls is None else result.scatter(np.flatnonzero(nulls), None)

    def table(self, columns: list[Any]) -> Any:
        return pl.DataFrame(dict(zip(self.source.columns, columns, strict=True)))

    def as_array(self) -> Any:
        if str(self.source.dtype) in ("Int128", "UInt128"):
            return np.array(self.source.to_list(), object)
        if self.source.dtype.is_integer():
            return self.data.in_memory().as_masked()
        return self.source.to_numpy()

    def as_groups(self) -> groups.Groups:
        labels = self.source
        if labels.dtype not in (pl.String, pl.Categorical, pl.Enum):
            found, zone = super().as_groups(), getattr(labels.dtype, "time_zone", None)
            if zone is None:
                return found
            keys = pl.Series(found.keys).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
            return found._replace(keys=np.array(keys.to_list(), object))
        keys = labels.drop_nulls().unique().sort().cast(pl.String)
        codes = (
            labels.cast(pl.String).cast(pl.Enum(keys)).to_physical().cast(pl.Int64).fill_null(-1)
        )
        return groups.from_codes(codes.to_numpy(), keys.to_numpy())
