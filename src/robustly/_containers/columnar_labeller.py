"""Results as columns with nulls and no row labels, as polars and Arrow have them."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from .._core.kinds import Kind
from .._core.types import Keys, Labelled, Plane
from .labeller import Labeller
from .nulls import nulls_among


@dataclasses.dataclass(frozen=True, eq=False)
class ColumnarLabeller(Labeller):
    columns: Sequence[Labelled]  # The data's own.
    names: Sequence[Hashable] | None  # None for a lone column,
    title: Hashable  # which may have been taken from a frame under this name.

    @staticmethod
    def from_columns(columns: Mapping[str, Labelled]) -> Labelled:
        """A table; a column may also be a list, or a NumPy array."""
        raise NotImplementedError

    @staticmethod
    def to_columns(table: Labelled) -> dict[str, Labelled] | None:
        """None for what is not a table."""
        raise NotImplementedError

    @staticmethod
    def end_to_end(columns: Sequence[Labelled]) -> Labelled:
        """One column of them all; None if their types differ."""
        raise NotImplementedError

    def first_of(self, column: Labelled) -> Labelled:
        """As a Python object."""
        raise NotImplementedError

    def null_count(self, column: Labelled) -> int:
        raise NotImplementedError

    @staticmethod
    def nulls_of(column: Labelled) -> np.ndarray:
        """Flags, for a column that has some."""
        raise NotImplementedError

    def with_nulls(self, values: np.ndarray, nulls: np.ndarray | None) -> Labelled:
        """``nulls`` has a bit for each value."""
        raise NotImplementedError

    def nans_as_nulls(self, values: np.ndarray, nans: np.ndarray) -> Labelled:
        """The same, for floats whose NaNs are just those."""
        return self.with_nulls(values, nans)

    def table(self, columns: list[Labelled]) -> Labelled:
        """These columns, under the source's names."""
        raise NotImplementedError

    def column(self, values: np.ndarray, like: Labelled = None) -> Labelled:
        """Null where there was too little data, since polars orders NaN above every number.

        Also where ``like`` is null.
        """
        values = np.ascontiguousarray(values)
        given = self.nulls_of(like) if like is not None and self.null_count(like) else None
        nulls, are_nans = nulls_among(values, given)
        if nulls is not None and are_nans:
            return self.nans_as_nulls(values, nulls)
        return self.with_nulls(values, nulls)

    def _rebuilt(self, result: np.ndarray, keep_missing: bool = False) -> Labelled:
        models = self.columns if keep_missing else [None] * len(self.columns)
        if self.names is None:
            return self.column(result, models[0])
        return self.table(list(map(self.column, result.T, models)))

    def reduced(
        self, result: Plane, axes: tuple[int, ...], keepdims: bool, q: np.ndarray | None
    ) -> Labelled:
        if self.names is not None and axes == (0,):
            return self._rebuilt(result.reshape(1 if q is None else q.size, len(self.names)))
        return self.column(result) if np.ndim(result) == 1 else result

    def grouped(
        self, result: Plane, axis: int, keys: Keys, key_name: Hashable, q: np.ndarray | None
    ) -> Labelled:
        return self._rebuilt(result) if axis == 0 and q is None else result

    def same_shape(
        self, result: Plane, q: np.ndarray | None = None, keep_missing: bool = False
    ) -> Labelled:
        return self._rebuilt(result, keep_missing) if q is None else result

    def dressed(self, labelled: Labelled, kind: Kind) -> Labelled:
        is_time = isinstance(labelled, np.datetime64 | np.timedelta64)
        return self.first_of(self.column(np.array([labelled]))) if is_time else labelled

    def pairwise(self, result: Plane, axis: int) -> Labelled:
        return self._rebuilt(result) if axis == 1 else result

    def matrix(
        self, values: np.ndarray, rows: Sequence[Hashable], columns: Sequence[Hashable]
    ) -> Labelled:
        """With no row labels, a first column names the rows, unless the columns do."""
        named = dict(zip(map(str, columns), np.ascontiguousarray(values.T), strict=True))
        return self.from_columns(named if rows == columns else {"term": list(rows), **named})

    def joined(self, results: Mapping[Hashable, Labelled], axes: tuple[int, ...]) -> Labelled:
        tables = list(map(self.to_columns, results.values()))
        if tables[0] is None:
            return super().joined(results, axes)
        return self.from_columns({k: v for table in tables for k, v in (table or {}).items()})

    def table_of(self, results: Mapping[str, Labelled], keys: Mapping[str, Labelled]) -> Labelled:
        if clash := keys.keys() & results.keys():
            raise ValueError(f"{clash.pop()!r} is the name of a key column; choose another")
        return self.from_columns({**keys, **results})

    def after_keys(self, result: Plane, keys: Mapping[str, Labelled]) -> Labelled:
        own = self.to_columns(result)
        return self.table_of({str(self.title): result} if own is None else own, keys)

    def framing(self, keys: Sequence[str], by_column: bool) -> tuple[object, ...]:
        return type(self).__name__.removesuffix("Labeller").lower(), tuple(keys), by_column

    @classmethod
    def to_frame(
        cls, keys: Sequence[str], by_column: bool, fields: Mapping[str, Labelled]
    ) -> Labelled:
        """``by_column`` is for fields that are tables of one row, which become columns."""
        tables = {
            field: found for field, value in fields.items() if (found := cls.to_columns(value))
        }
        if not tables:
            listed = {k: v if hasattr(v, "__len__") else [v] for k, v in fields.items()}
            return cls.from_columns(listed)
        first = next(iter(tables.values()))
        names = [name for name in first if name not in keys]
        if by_column:
            stacked = {field: cls.end_to_end(list(own.values())) for field, own in tables.items()}
            if all(column is not None for column in stacked.values()):
                return cls.from_columns({"column": names, **stacked})
        columns = {
            field if len(names) == 1 and field not in keys else f"{name}_{field}": table[name]
            for name in names
            for field, table in tables.items()
        }
        return cls.from_columns({key: first[key] for key in keys} | columns)

    def thinned(self, axis: int, step: int) -> Labeller:
        if not axis:
            return dataclasses.replace(self, columns=[column[::step] for column in self.columns])
        names = self.names and self.names[::step]
        return dataclasses.replace(self, columns=self.columns[::step], names=names)
