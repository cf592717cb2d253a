"""polars Series and data frames."""

import datetime
import zoneinfo
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import polars as pl

from ..._core.data.arrays import Array
from ..._core.data.gate import Mask
from ..._core.labels import groups
from ..._core.labels.texts import LABEL_WORDS, number_texts
from ..._core.types import Container, Labelled
from ..._jit.threads import lazy
from ..columnar import ColumnarBox
from ..columnar_labeller import ColumnarLabeller
from ..nulls import unpacked
from .arrow_streams import chunks_of

_INTEGERS = {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64}
_FEW_TEXTS = 1 << 12  # Python has sorted this many by the time that polars has planned its queries.
_PLAIN = {pl.Float64, pl.Float32, *_INTEGERS}
_POSITION = pl.Series(dtype=pl.get_index_type()).to_numpy().dtype
# Gives None where a copy is needed. `to_numpy` takes as long as a small median.
_view_of = getattr(type(pl.Series()._s), "to_numpy_view", lambda _: None)
_nulls_in = getattr(type(pl.Series()._s), "null_count", lambda _: 1)


def _frame(first: pl.Series, *others: pl.Series) -> pl.DataFrame:
    """In a third of the time of the constructor."""
    return first.to_frame().hstack(list(others)) if others else first.to_frame()


def _at(column: pl.Series, rows: np.ndarray) -> pl.Series:
    """``gather`` goes through polars' query engine, and other indexes than its own are slow."""
    return column[pl.Series(rows.astype(_POSITION))]


class PolarsLabeller(ColumnarLabeller):
    @staticmethod
    def from_columns(columns: Mapping[str, Labelled]) -> pl.DataFrame:
        if set(map(type, columns.values())) == {pl.Series}:
            return _frame(*map(pl.Series.alias, columns.values(), columns))
        return pl.DataFrame(dict(columns))

    def after_keys(self, result: Labelled, keys: Mapping[str, Labelled]) -> Labelled:
        if isinstance(result, pl.DataFrame) and keys.keys().isdisjoint(result.columns):
            for at, column in enumerate(keys.values()):
                result.insert_column(at, column)  # In place, as the frame is our own.
            return result
        return super().after_keys(result, keys)

    def table(self, columns: list[pl.Series]) -> pl.DataFrame:
        named = list(map(pl.Series.alias, columns, self.names or ()))
        return _frame(*named) if named else pl.DataFrame()

    @staticmethod
    def to_columns(table: object) -> dict[str, pl.Series] | None:
        return table.to_dict() if isinstance(table, pl.DataFrame) else None

    @staticmethod
    def end_to_end(columns: Sequence[pl.Series]) -> pl.Series | None:
        return pl.concat(columns) if len({column.dtype for column in columns}) == 1 else None

    def first_of(self, column: pl.Series) -> object:
        return column[0]

    def null_count(self, column: pl.Series) -> int:
        return column.null_count()

    @staticmethod
    def nulls_of(column: pl.Series) -> np.ndarray:
        """``is_null`` goes through polars' query engine."""
        flags = [chunk.nulls() for chunk in chunks_of(column)]
        return flags[0] if len(flags) == 1 else np.concatenate(flags)

    def with_nulls(self, values: np.ndarray, nulls: np.ndarray | None) -> pl.Series:
        coarse = values.dtype.kind in "Mm" and values.dtype.str[3:] == "[s]"
        values = values.astype(f"{values.dtype.kind}8[ms]") if coarse else values
        name = self.columns[0].name if self.names is None else ""
        result = pl.Series(name, values)
        if values.dtype.kind == "M":  # They are in UTC, which is how polars holds them too.
            zone = getattr(self.columns[0].dtype, "time_zone", None)
            return result.cast(pl.Datetime(result.dtype.time_unit, zone)) if zone else result
        if nulls is None or values.dtype.kind == "m":
            return result
        return result.scatter(np.flatnonzero(unpacked(nulls, 0, len(values))), None)

    def nans_as_nulls(self, values: np.ndarray, nans: np.ndarray) -> pl.Series:
        name = self.columns[0].name if self.names is None else ""
        return pl.Series(name, values, nan_to_null=True)  # Which copies nothing.


class PolarsBox(ColumnarBox):
    def __init__(self, source: pl.Series | pl.DataFrame, name: str) -> None:
        if isinstance(source, pl.DataFrame):
            self.default_axis, self.column_names = 0, source.columns
            self.columns, self.column_types = source.get_columns(), source.dtypes
        elif isinstance(source, pl.Series):
            self.columns, self.column_types = [source], [source.dtype]
        else:
            raise TypeError(
                f"{name} must be a polars Series or DataFrame; got a {type(source).__name__}: "
                "collect it first. Inside a query, reductions, scores and windows take an "
                'expression as their data, as in frame.select(rb.mad(pl.col("v")))'
            )
        self.source, self.name, self.extent, self.library = source, name, source.shape, PolarsBox

    @lazy
    def labeller(self) -> PolarsLabeller:  # type: ignore[override]
        return PolarsLabeller(self.columns, self.column_names, self.title)

    @staticmethod
    def bare_values(source: pl.Series, lone: bool) -> np.ndarray | None:
        whole = lone and type(source) is pl.Series and not _nulls_in(source._s)
        values = _view_of(source._s) if whole else None
        return values if values is not None and values.ndim == 1 else None

    def picked(self, positions: Sequence[int]) -> "PolarsBox":
        if not positions:
            return PolarsBox(self.source.drop(self.source.columns), self.name)
        return _Picked(self, positions)

    def at_rows(self, rows: np.ndarray) -> pl.Series:
        return _at(self.source, rows)

    def key_column(self, found: groups.Grouping, alone: bool) -> pl.Series:
        column, kind = self.source, type(self.column_types[0])
        if alone and kind in _PLAIN:
            return pl.Series(column.name, found.keys)
        if alone and kind is pl.String:
            return pl.Series(column.name, found.keys.tolist(), pl.String)
        return _at(column, found.examples())

    @staticmethod
    def is_time(column_type: object) -> bool:
        return isinstance(column_type, pl.Datetime | pl.Duration | pl.Date)

    @staticmethod
    def is_categorical(column: pl.Series) -> bool:
        return column.dtype in (pl.String, pl.Categorical, pl.Enum)

    @property
    def time_zone(self) -> datetime.tzinfo | None:
        name = getattr(self.column_types[0], "time_zone", None)
        return None if name is None else zoneinfo.ZoneInfo(name)

    def as_keys(self) -> Mapping[Hashable, Container] | None:
        if self.column_names is None and self.source.dtype == pl.Struct:
            return self.source.struct.unnest().to_dict()
        return super().as_keys()

    def read_column(self, column: pl.Series, name: str) -> Array:
        if type(dtype := column.dtype) not in _PLAIN:
            if not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
                raise TypeError(
                    f"{name} must be numeric; got dtype {dtype}: leave it out, or cast it"
                )
            if dtype.is_decimal() or str(dtype) in ("Null", "Int128", "UInt128"):
                column = column.cast(pl.Float64)
        if not column.null_count():
            return Array(column.to_numpy())
        (chunk,) = chunks_of(column.rechunk())
        return Array(chunk.values(), (Mask(chunk.nulls(), True),))

    def as_array(self) -> np.ndarray:
        if str(self.source.dtype) in ("Int128", "UInt128"):
            return np.array(self.source.to_list(), object)
        if self.source.dtype.is_integer():
            return self.data.in_memory().as_masked()
        return self.source.to_numpy()

    def as_groups(self) -> groups.Grouping:
        labels, dtype = self.source, self.column_types[0]  # Asking for it builds it anew.
        if type(dtype) in _PLAIN and not labels.null_count():
            return groups.from_labels(labels.to_numpy())
        if type(dtype) is pl.Enum:
            return groups.from_codes(_category_numbers(labels), dtype.categories.to_numpy())
        if type(dtype) is pl.Categorical:
            found = groups.from_labels(_category_numbers(labels))
            keys, ranks = _sorted_texts(_at(labels, found.examples()).cast(pl.String))
            return groups.from_ranks(found.codes, ranks, keys, into=found.codes)
        if type(dtype) is pl.String and len(labels):
            return _groups_of_text(labels.clone())  # Whose length no other thread can change.
        found, zone = super().as_groups(), getattr(dtype, "time_zone", None)
        if zone is None or (found.keys != found.keys.astype("M8[us]")).any():
            return found  # Python's dates would lose the nanoseconds.
        keys = pl.Series(found.keys).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        return found.with_keys(np.array(keys.to_list(), object))


class _Picked(PolarsBox):
    """Some columns of a frame, which become a frame again only if they must."""

    def __init__(self, whole: PolarsBox, at: Sequence[int]) -> None:
        self.name, self.library = whole.name, PolarsBox
        self.default_axis, self.extent = 0, (whole.extent[0], len(at))
        self.columns = list(map(whole.columns.__getitem__, at))
        self.column_names = list(map((whole.column_names or []).__getitem__, at))
        self.column_types = list(map(whole.column_types.__getitem__, at))

    @lazy
    def source(self) -> pl.DataFrame:
        return _frame(*self.columns)


def _category_numbers(labels: pl.Series) -> np.ndarray:
    numbers = labels.to_physical()
    return (numbers.cast(pl.Int64).fill_null(-1) if numbers.null_count() else numbers).to_numpy()


def _ranks(texts: pl.Series) -> np.ndarray:
    """From 0, and a null's comes after the last."""
    ranks = texts.rank("dense").cast(pl.Int64)
    return ranks.fill_null(ranks.fill_null(0).max() + 1).to_numpy() - 1


def _sorted_texts(texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The keys, and the `_ranks` of the texts."""
    if len(texts) <= _FEW_TEXTS:
        return groups.sorted_objects(texts.to_list())
    ranks = _ranks(texts)
    examples = np.empty(ranks.max() + 1, np.int64)
    examples[ranks] = np.arange(len(ranks))
    return _at(texts, examples).drop_nulls().to_numpy(), ranks


def _groups_of_text(labels: pl.Series) -> groups.Grouping:
    chunks = chunks_of(labels)
    if chunks[0].form != "vu":  # Arrow's name for string views.
        keys, ranks = _sorted_texts(labels)
        return groups.from_bins(ranks, keys)
    codes = np.empty(len(labels), np.int32)
    firsts, in_use = groups.numbered(number_texts, LABEL_WORDS, codes, np.array(chunks))
    return groups.from_parts(codes, in_use, *_sorted_texts(_at(labels, firsts)))
